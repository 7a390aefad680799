"""Seeded random quantized calls, of the kinds that each framework's runtime has.

Half of the calls have scales that are powers of two and small values, so that many outputs are
ties. The others have arbitrary scales and use the whole range of their types.
"""

import dataclasses
import math

import numpy as np


@dataclasses.dataclass
class Window:
    sizes: list
    kernel: list
    stride: list
    dilation: list

    @property
    def spans(self):
        return [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation)]


class Drawer:
    """Draws the parts of one call."""

    def __init__(self, r, dtype):
        self.r, self.dtype, self.has_ties = r, dtype, r.random() < 0.5
        self.is_large = r.random() < 0.05
        self.values = np.random.default_rng(r.getrandbits(32))

    def window(self, rank, dilates):
        def each(choices):
            return [self.r.choice(choices) for _ in range(rank)]

        kernel = [3] * rank if self.r.random() < 0.25 else each([1, 2, 3, 4])
        dilation = each([1, 2, 3]) if dilates and self.r.random() < 0.25 else [1] * rank
        window = Window([], kernel, each([1, 1, 2, 3]), dilation)
        most = 24 if self.is_large and rank < 3 else 5
        window.sizes = [span + self.r.randrange(most) for span in window.spans]
        return window

    def channels(self):
        return self.r.choice([8, 16, 19, 32, 40] if self.is_large else [1, 1, 2, 3, 4, 8, 9])

    def zero_point(self, dtype):
        if dtype == "int16":
            return 0
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        return self.r.choice([low, (low + high + 1) // 2, *[self.r.randint(low, high)] * 2])

    def spread(self, dtype):
        """How far values lie from their zero point at most."""
        return 9 if self.has_ties else 2 ** (8 * np.dtype(dtype).itemsize)

    def tensor(self, shape, dtype, zero_point):
        limits, spread = np.iinfo(dtype), self.spread(dtype)
        low, high = max(limits.min, zero_point - spread), min(limits.max, zero_point + spread)
        return self.values.integers(low, high, shape, dtype, endpoint=True)

    def scale(self, about):
        if self.has_ties:
            return 2.0 ** round(math.log2(about) + self.r.uniform(-1, 1))
        return float(np.float32(about * 2 ** self.r.uniform(-1, 1)))

    def input(self, shape):
        zero_point = self.zero_point(self.dtype)
        return {
            "input": self.tensor(shape, self.dtype, zero_point),
            "input_scale": self.scale(0.05 if self.dtype != "int16" else 0.001),
            "input_zero_point": zero_point,
        }

    def weights(self, request, shape, outputs, dtype, zero_point, per_channel):
        """Adds a filter, an integer bias, and scales that spread the outputs over their type."""
        typical = math.sqrt(math.prod(shape) / outputs)
        typical *= self.spread(self.dtype) * self.spread(dtype) / 8
        factor = 1 / 4 if self.has_ties else self.spread(self.dtype) / 4 / typical
        scales = [self.scale(0.01) for _ in range(outputs)]
        request |= {
            "filter": self.tensor(shape, dtype, zero_point),
            "filter_scale": scales if per_channel else scales[0],
            "filter_zero_point": zero_point,
            "output_scale": self.scale(request["input_scale"] * 0.01 / factor),
            "output_zero_point": self.zero_point(self.dtype),
            "bias": self.values.integers(-int(typical), int(typical), outputs, "int32"),
        }

    def groups(self, kind):
        """Returns the groups, and the input and output channels of each."""
        if kind == "depthwise":
            return self.channels(), 1, self.r.choice([1, 1, 2])
        return self.r.choice([1, 1, 1, 2]), self.channels(), self.channels()


def draw_tflite_padding(d, kind, window, outputs, request):
    request["padding"] = d.r.choice(["SAME", "SAME", "VALID"])
    if kind == "conv_transpose":
        firsts = window.kernel if request["padding"] == "VALID" else [1, 1]
        axes = zip(window.sizes, window.stride, firsts)
        sizes = [(n - 1) * s + first + d.r.randrange(s) for n, s, first in axes]
        request["output_shape"] = [len(request["input"]), *sizes, outputs]
    elif d.r.random() < 0.15:
        pairs = [[d.r.randrange(3), d.r.randrange(3)] for _ in range(2)]
        request["padding"] = [[0, 0], *pairs, [0, 0]]


def draw_tflite(r, dtypes=("int8", "int8", "int8", "uint8", "int16")):
    d = Drawer(r, r.choice(dtypes))
    kind = r.choice(["conv"] * 3 + ["depthwise"] * 2 + ["conv_transpose", "avg_pool", "max_pool"])
    window = d.window(2, dilates=kind in ("conv", "depthwise"))
    groups, ins, outs = d.groups(kind)
    groups = 1 if kind == "conv_transpose" else groups
    request = d.input((r.choice([1, 1, 2]), *window.sizes, groups * ins))
    request |= dict(zip(["stride_h", "stride_w"], window.stride))
    request["fused_activation_function"] = r.choice(
        ["NONE"] * 3 + ["RELU", "RELU6", "RELU_N1_TO_1"]
    )
    draw_tflite_padding(d, kind, window, outs, request)
    if "pool" in kind:
        return f"{kind}2d", request | dict(zip(["filter_height", "filter_width"], window.kernel))

    outputs = groups * outs
    shape = (1, *window.kernel, outputs) if kind == "depthwise" else (outputs, *window.kernel, ins)
    if d.dtype == "uint8":
        d.weights(request, shape, outputs, "uint8", d.zero_point("uint8"), per_channel=False)
    else:
        d.weights(request, shape, outputs, "int8", 0, per_channel=r.random() < 0.7)
        request["filter"] = request["filter"].clip(-127, 127)  # as the specification asks
    if d.dtype == "int16" and (kind == "depthwise" or r.random() < 0.7):
        request["bias"] = request["bias"].astype("int64")
    if kind != "conv_transpose":
        request |= dict(zip(["dilation_h_factor", "dilation_w_factor"], window.dilation))
    return ("depthwise_conv2d" if kind == "depthwise" else f"{kind}2d"), request


def draw_float_tflite(r):
    """The values are multiples of 1/8, so that every sum is exact."""
    route, request = draw_tflite(r, ["int8"])
    for name in {"input", "filter", "bias"} & set(request):
        request[name] = (request[name] % 19 - 9).astype("float32") / 8
    return route, {k: v for k, v in request.items() if not k.endswith(("_scale", "_zero_point"))}


def draw_onnx(r):
    d = Drawer(r, r.choice(["uint8", "uint8", "int8"]))
    kind = r.choice(["conv"] * 4 + ["depthwise", "avg_pool", "avg_pool", "max_pool", "global"])
    rank = r.choice([1, 2, 2, 2, 3])
    window = d.window(rank, dilates=kind != "avg_pool")
    groups, ins, outs = d.groups(kind)
    request = d.input((r.choice([1, 1, 2]), groups * ins, *window.sizes))
    if kind in ("avg_pool", "global") and r.random() < 0.7:
        request["output_scale"] = d.scale(request["input_scale"])
        request["output_zero_point"] = d.zero_point(d.dtype)
    if kind == "global":
        return "global_avg_pool", request

    request |= {"kernel_shape": window.kernel, "strides": window.stride}
    # The runtime departs from the specification for SAME with a dilation or with skipped cells.
    steps = zip(window.kernel, window.stride, window.dilation)
    if all(s <= k and step == 1 for k, s, step in steps) and r.random() < 0.5:
        request["auto_pad"] = r.choice(["SAME_UPPER", "SAME_LOWER"])
    elif r.random() < 0.8:
        request["pads"] = [r.randrange(k) for k in window.kernel * 2]
    if kind == "avg_pool":
        return f"avg_pool{rank}d", request | {"count_include_pad": r.randrange(2)}
    request["dilations"] = window.dilation
    if kind == "max_pool":
        return f"max_pool{rank}d", request

    dtype = r.choice(["int8", d.dtype])
    shape = (groups * outs, ins, *window.kernel)
    zero_point = r.choice([0, d.zero_point(dtype)])
    d.weights(request, shape, shape[0], dtype, zero_point, per_channel=r.random() < 0.5)
    if r.random() < 0.25:  # ConvInteger
        for name in ("input_scale", "filter_scale", "output_scale", "output_zero_point", "bias"):
            del request[name]
    return f"conv{rank}d", request | {"group": groups}


def draw_pytorch_pool(d, kind, window, request):
    r = d.r
    if kind == "adaptive_avg_pool":
        return request | {"output_size": [r.randint(1, n) for n in window.sizes]}
    request |= {"kernel_size": window.kernel, "stride": window.stride}
    request["padding"] = [r.randint(0, k // 2) for k in window.kernel]
    request["ceil_mode"] = r.random() < 0.3
    if kind == "avg_pool":
        request["count_include_pad"] = r.random() < 0.5
    if kind == "avg_pool" and r.random() < 0.1:
        request["divisor_override"] = r.randint(1, 9)
    return request


def draw_pytorch(r):
    d = Drawer(r, "uint8")
    kinds = ["depthwise", "conv_transpose", "avg_pool", "max_pool", "adaptive_avg_pool"]
    kind = r.choice(["conv"] * 4 + kinds)
    rank = r.choice([1, 2, 2, 2, 3]) if kind in ("conv", "depthwise") else 2
    window = d.window(rank, dilates=kind in ("conv", "depthwise"))
    groups, ins, outs = d.groups(kind)
    request = d.input((r.choice([1, 1, 2]), groups * ins, *window.sizes))
    if "pool" in kind:
        return f"{kind}2d", draw_pytorch_pool(d, kind, window, request)

    transposes = kind == "conv_transpose"
    shape = (groups * ins, outs) if transposes else (groups * outs, ins)
    zero_point = 0 if r.random() < 0.7 else r.randint(-20, 20)
    per_channel = not transposes and r.random() < 0.5
    d.weights(request, (*shape, *window.kernel), groups * outs, "int8", zero_point, per_channel)
    step = request["input_scale"] * np.asarray(request["filter_scale"])
    halves = d.values.integers(0, 2, groups * outs) / 2
    request["bias"] = ((request["bias"] + halves) * step).astype("float32")
    request |= {"stride": window.stride, "dilation": window.dilation, "groups": groups}
    request["padding"] = [r.randint(0, (k - 1) // 2 if transposes else 2) for k in window.kernel]
    if transposes:
        request["output_padding"] = [r.randrange(s) for s in window.stride]
    elif r.random() < 0.3:
        request["activation"] = "relu"
    return f"conv{'_transpose' * transposes}{rank}d", request


DRAWERS = {"tflite": draw_tflite, "onnx": draw_onnx, "pytorch": draw_pytorch}
