"""What each dialect should answer, worked out in NumPy from the call alone.

The padding and the output's size come from calls.py, which applies each framework's rule as it
draws the call. This file adds the dialects' rules for max pools, which docs/dialects.md lists.
"""

import numpy as np

from support import plain

from .differences import FLOAT16_SHARE


def nan_rule(call):
    if call.dialect in ("pytorch", "onnx"):
        return "wins"
    if call.arguments.get("return_indices"):
        return "wins if first"
    return "restarts" if call.dialect == "mindspore" else "ignored"


def start_of_maximum(call):
    dtype = call.x.dtype
    if dtype.kind != "f":
        return np.iinfo(dtype).min
    starts_finite = {"tensorflow": len(call.sizes) < 3, "mindspore": dtype != "float16"}
    return np.finfo(dtype).min if starts_finite.get(call.dialect) else -np.inf


def numbered(call, places):
    """Turns row-major places within a channel into the dialect's indices."""
    channels, cells = call.x.shape[1], np.prod(call.sizes)
    image, channel = np.indices(places.shape)[:2]
    if call.dialect == "tensorflow":
        first = image * cells if call.arguments.get("include_batch_in_index") else 0
        return (first + places) * channels + channel
    if call.dialect == "mindspore":
        return channel * cells + places
    if call.dialect == "pytorch":
        return places
    if call.arguments.get("storage_order"):
        places = np.ravel_multi_index(np.unravel_index(places, call.sizes), call.sizes, order="F")
    return (image * channels + channel) * cells + places


def tensors_of(call):
    """Returns the reply's tensors by name."""
    if call.op.kind != "max_pool":
        return {"output": call.plainly()}
    output, places = plain.max_pool(call.op, call.x, nan_rule(call), start_of_maximum(call))
    results = {"output": output}
    if call.arguments.get("return_indices"):
        results["indices"] = np.where(places < 0, -1, numbered(call, np.maximum(places, 0)))
    return {name: call.laid_out(tensor) for name, tensor in results.items()}


def close(call, a, b, float16_share=FLOAT16_SHARE):
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if call.op.kind in ("max_pool", "dilation", "erosion"):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    share = {"float16": float16_share, "float32": 2e-5, "float64": 1e-12}[a.dtype.name]
    if call.taste == "whole" and "conv" in call.route and a.dtype != "float16":
        share = 0
    return np.allclose(a, b, 0, share * max(np.abs(b).max(initial=0), 1))


def fault_of(call, reply):
    """Returns what is wrong with a 200 by the definitions alone, or None."""
    if reply.pads != call.op.pads:
        return f"reported padding {reply.pads}, not {call.op.pads}"
    sizes = [axis["output"] for axis in reply.padding["axes"]]
    if sizes != call.op.output_sizes(call.sizes):
        return f"reported sizes {sizes}, not {call.op.output_sizes(call.sizes)}"
    ours, expected = reply.tensors, tensors_of(call)
    if ours.keys() != expected.keys():
        return f"replied with {list(ours)}, not {list(expected)}"
    for name in expected:
        if not close(call, ours[name], expected[name], float16_share=1e-3):
            return f"{name} differs from NumPy's"
    return None
