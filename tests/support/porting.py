"""Calls to translate, and other inputs for which a translation claims to hold."""

import numpy as np

from . import calls

TARGETS = [*calls.KINDS, "tflite"]


def draw_requests(server, r):
    """Yields float32 calls of every form, each with its request, without end."""
    for call, _ in calls.draw_valid(server, r, tastes=["whole"]):
        request = {
            k: v.astype("float32") if isinstance(v, np.ndarray) else v
            for k, v in call.request.items()
        }
        request.pop("return_indices", None)
        if call.op.kind != "conv_transpose" and r.random() < 0.2:
            request["pad_fill"] = r.choice(
                [0, -1.5, "ignored", "reflect", "symmetric", "edge", "wrap"]
            )
        if call.w is not None and call.w.size == np.prod(call.op.kernel) and r.random() < 0.5:
            request["filter"] = request["filter"].reshape(call.op.kernel)
        if call.x.shape[:2] == (1, 1) and "data_format" not in request and r.random() < 0.5:
            request["input"] = request["input"].reshape(call.sizes)
        if server.post(f"{call.route}/padding", **request).status == 200:
            yield call, request


def allows(rule, size):
    return (
        rule["least"] <= size <= rule.get("most", size)
        and size % rule["modulus"] in rule["remainders"]
    )


def resized(r, call, request, holds_for):
    """The request with an input of another size, or None if the translation holds for one only."""
    sizes = [
        r.choice([n for n in range(1, own + 12) if allows(rule, n) and n != own] or [own])
        for own, rule in zip(call.sizes, holds_for["axes"])
    ]
    if sizes == call.sizes:
        return None
    x = call.laid_out(calls.draw_values(r, (*call.x.shape[:2], *sizes), "float32", "whole"))
    return request | {
        "input": np.ascontiguousarray(x if x.ndim == request["input"].ndim else x.reshape(sizes))
    }
