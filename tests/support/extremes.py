"""Tiny requests that ask for a lot: most numbers are small, and a few are extreme."""

import json
import struct

import numpy as np

from . import pictures, wire

FAMILIES = ["conv", "conv_transpose", "max_pool", "avg_pool"]
OPS = [f"{family}{rank}d" for family in FAMILIES for rank in (1, 2, 3)]
OPS += ["depthwise_conv2d", "dilation2d", "erosion2d"] * 2
# The names of the kernel, the stride and the dilation.
NAMES = {
    "tensorflow": ("ksize", "strides", "dilations"),
    "pytorch": ("kernel_size", "stride", "dilation"),
    "onnx": ("kernel_shape", "strides", "dilations"),
}
EDGES = [2**16, 2**24, 2**27 - 1, 2**31 - 1, 2**31, 2**32, 2**53 - 1]


def draw_size(r, chance=0.25):
    if r.random() > chance:
        return r.choice([1, 1, 1, 2, 3, 8, 17])
    return r.choice(EDGES) if r.random() < 0.1 else int(10 ** r.uniform(1.5, 8.3))


def constant(r, shape):
    return {"shape": shape, "fill": r.choice([0, 1, 1, 3])}


def draw_padding(r, op, dialect, rank):
    explicit = [draw_size(r) for _ in range(rank)]
    if dialect == "tensorflow":
        pairs = [[size, draw_size(r)] for size in explicit]
        return {"padding": r.choice(["same", "same", "same", "valid", pairs])}
    if dialect == "onnx":
        return r.choice([{"auto_pad": "SAME_LOWER"}, {"pads": explicit * 2}])
    return {"padding": r.choice([0, explicit])} | ({"ceil_mode": True} if "pool" in op else {})


def draw_filter(r, op, dialect, channels, kernel):
    if len(kernel) == 2 and r.random() < 0.3:
        names = ["gaussian", "box"] if "conv" in op else ["disk", "cross", "square"]
        return f"{r.choice(names)}:{kernel[0]}x{kernel[1]}"
    if "conv" not in op or "depthwise" in op or r.random() < 0.4:
        return constant(r, kernel)
    pair = [draw_size(r), channels] if "transpose" in op else [channels, draw_size(r)]
    return constant(r, kernel + pair if dialect == "tensorflow" else pair[::-1] + kernel)


def draw_window(r, op, dialect, channels):
    """The arguments of an op, without its input."""
    rank = int(op[-2])
    kernel_name, stride_name, dilation_name = NAMES[dialect]
    kernel = [draw_size(r, 0.5 / rank) for _ in range(rank)]
    call = draw_padding(r, op, dialect, rank)
    call[stride_name] = [draw_size(r, 0.1) for _ in range(rank)]
    if "pool" in op:
        call[kernel_name] = kernel
    else:
        call["filter"] = draw_filter(r, op, dialect, channels, kernel)
    if "pool" not in op or dialect == "onnx":
        call[dilation_name] = [draw_size(r, 0.1) for _ in range(rank)]
    if "transpose" not in op and r.random() < 0.3:
        call["pad_fill"] = r.choice([2, "ignored", "reflect", "symmetric", "edge", "wrap"])
    if r.random() < 0.2:
        call["precision"] = r.choice(["exact", "float16"])
    return call


def draw_call(r):
    op = r.choice(OPS)
    dialect = "tensorflow" if op[:2] in ("di", "er") else r.choice(list(NAMES))
    rank, batch, channels = int(op[-2]), draw_size(r, 0.1), draw_size(r, 0.15)
    sizes = [draw_size(r, 0.6 / rank) for _ in range(rank)]
    shape = [batch, *sizes, channels] if dialect == "tensorflow" else [batch, channels, *sizes]
    types = ["float32", "float32", "float16", "float64"]
    types += [] if "conv" in op or "avg" in op else ["uint8", "uint8", "int64"]
    outer = {"dialect": dialect, "dtype": r.choice(types), "input": constant(r, shape)}
    return op, outer, draw_window(r, op, dialect, channels), channels


def draw_style(r):
    formats = ["json", "json", "text", "npy", "safetensors", "png", "jpeg", "rgba"]
    return {"format": r.choice(formats), "nested": r.random() < 0.3}


def draw_steps(r, op, window, channels):
    pairs = [[draw_size(r), draw_size(r)] for _ in range(int(op[-2]))]
    choices = [
        {"op": op, **window},
        {"op": "pad", "padding": pairs, "pad_fill": r.choice([0, "reflect", "wrap"])},
        {"op": "batch_norm", "mean": constant(r, [channels])},
        {"op": "add", "other": r.choice([1, "input"])},
        {"op": "relu"},
        {"op": "global_avg_pool"},
    ]
    steps = r.choices(choices, k=r.randint(1, 3))
    return steps + [r.choice(choices[2:])] * r.choice([0, 0, 0, 1000])


def draw_image(r):
    """A header that claims a large picture."""
    width, height = min(draw_size(r, 0.7), 2**31 - 1), min(draw_size(r, 0.7), 2**31 - 1)
    if r.random() < 0.5:
        return pictures.to_png(np.zeros((64, 64, 3), "uint8"), claimed=(width, height))
    jpeg = pictures.save(np.zeros((8, 8, 3), "uint8"), "JPEG", progressive=True)
    frame = jpeg.index(b"\xff\xc2") + 5
    return jpeg[:frame] + struct.pack(">HH", height % 65500, width % 65500) + jpeg[frame + 4 :]


def draw_request(r):
    """Returns a path and a body."""
    op, outer, window, channels = draw_call(r)
    rank = len(outer["input"]["shape"])
    image = constant(r, [1, draw_size(r, 0.7), draw_size(r, 0.7), draw_size(r, 0.1)])
    kind = r.choice(["op"] * 5 + ["shapes", "explain", "pipeline", "pipeline", "model", "file"] + ["diagnose"] * 2)  # fmt: skip
    if kind == "op":
        indices = {"return_indices": r.random() < 0.3} if "max" in op else {}
        route, body = op, outer | window | indices | draw_style(r)
    elif kind == "shapes":
        route = f"{op}/{r.choice(['padding', 'translate'])}"
        body = outer | window | {"format": r.choice(["json", "text"])}
    elif kind == "explain":
        route, body = f"{op}/explain", outer | window | {"cell": [0] * rank}
    elif kind == "diagnose":
        candidate = r.choice([outer["input"], constant(r, [draw_size(r, 0.7)])])
        route, body = f"{op}/diagnose", outer | window | {"candidate": candidate}
    elif kind == "pipeline":
        route = r.choice(["pipeline"] * 3 + ["pipeline/padding"])
        body = outer | {"steps": draw_steps(r, op, window, channels)}
        body |= draw_style(r) if route == "pipeline" else {}
    elif kind == "model":
        route = f"models/{r.choice(['edges', 'gradient', 'opening/padding'])}"
        body = {"input": image} | ({} if "padding" in route else draw_style(r))
    elif r.random() < 0.5:
        return f"/v1/models/edges?{wire.to_query(draw_style(r))}", draw_image(r)
    else:
        entry = {"name": "input", "datatype": "FP32", "shape": image["shape"], "data": [1]}
        return "/v2/models/edges/infer", json.dumps({"inputs": [entry]}).encode()
    return f"/v1/{route}", json.dumps(body).encode()
