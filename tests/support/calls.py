"""Seeded random calls in each dialect, with the plain op that each should mean.

The ranges reach past what the frameworks accept, so some calls are invalid.
"""

import dataclasses
import random
from typing import Optional

import numpy as np

from . import plain

FLOATS = ["float32"] * 4 + ["float64", "float16"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
KINDS = {
    "tensorflow": ["conv"] * 3 + ["depthwise", "conv_transpose", "conv_transpose", "max_pool", "max_pool", "avg_pool", "dilation", "erosion"],
    "mindspore": ["conv", "max_pool", "avg_pool", "dilation"],
    "pytorch": ["conv", "conv_transpose", "max_pool", "avg_pool"],
    "onnx": ["conv", "conv_transpose", "max_pool", "avg_pool"],
}  # fmt: skip


@dataclasses.dataclass
class Call:
    dialect: str
    route: str
    op: plain.Op
    x: np.ndarray  # these three are in the layouts of plain.py
    w: Optional[np.ndarray]
    bias: Optional[np.ndarray]
    taste: str  # whole, real or special
    arguments: dict = dataclasses.field(default_factory=dict)

    @property
    def sizes(self):
        return list(self.x.shape[2:])

    @property
    def channels_last(self):
        return self.dialect == "tensorflow" and "data_format" not in self.arguments

    def laid_out(self, tensor):
        return np.moveaxis(tensor, 1, -1) if self.channels_last else tensor

    def filter_laid_out(self, w):
        if self.dialect != "tensorflow":
            return w
        if self.route == "depthwise_conv2d":
            return np.moveaxis(w, (0, 1), (-1, -2)).reshape(*self.op.kernel, self.op.groups, -1)
        return np.moveaxis(w, (0, 1), (-1, -2)) if "conv" in self.route else np.moveaxis(w, 0, -1)

    @property
    def request(self):
        tensors = {"input": self.laid_out(self.x), "bias": self.bias}
        if self.w is not None:
            tensors["filter"] = self.filter_laid_out(self.w)
        given = {k: np.ascontiguousarray(v) for k, v in tensors.items() if v is not None}
        return {"dialect": self.dialect} | given | self.arguments

    def plainly(self):
        unbounded = self.dialect in ("pytorch", "onnx") and self.x.dtype.kind == "f"
        return self.laid_out(
            plain.run(self.op, self.x, self.w, self.bias, -np.inf if unbounded else None)
        )


def draw_values(r, shape, dtype, taste):
    values = np.random.default_rng(r.getrandbits(32))
    if np.dtype(dtype).kind != "f":
        limits = np.iinfo(dtype)
        low, high = (limits.min, limits.max) if taste == "special" else (max(limits.min, -9), 9)
        return values.integers(low, high, shape, dtype, endpoint=True)
    if taste == "real":
        return values.standard_normal(shape).astype(dtype)
    array = values.integers(-4, 5, shape).astype(dtype)
    if taste == "special":
        odd = values.random(shape) < 0.25
        array[odd] = values.choice([np.nan, -np.inf, -np.inf, np.inf], odd.sum())
    return array


def draw_window(r, kind, rank, large):
    """Returns the input's sizes, the kernel, the strides and the dilations."""

    def each(choices):
        return [r.choice(choices) for _ in range(rank)]

    if not large:
        longest = [0, 14, 9, 6][rank]
        return (
            each(range(1, longest + 1)),
            each([1, 2, 2, 3, 3, 4]),
            each([1, 1, 2, 2, 3, 4]),
            each([1, 1, 1, 2, 3]) if r.random() < 0.4 else [1] * rank,
        )
    sizes = each([[], range(200, 3000), range(24, 100), range(6, 20)][rank])
    kernel = r.choice([1, 3, 3, 3, 5] if "conv" in kind or rank == 3 else [2, 3, 3, 7, 13])
    return sizes, [kernel] * rank, [r.choice([1, 1, 1, 2])] * rank, [r.choice([1, 1, 1, 2])] * rank


def draw_call(r: random.Random, dialect, large=False, tastes=("whole", "whole", "real", "special")):
    kind = r.choice(KINDS[dialect])
    only_2d = dialect == "mindspore" or kind in ("depthwise", "dilation", "erosion")
    rank = 2 if only_2d else r.choice([1, 2, 2, 3])
    sizes, kernel, stride, dilation = draw_window(r, kind, rank, large)
    weighted = kind in ("conv", "depthwise", "conv_transpose")
    route = "depthwise_conv2d" if kind == "depthwise" else f"{kind}{rank}d"

    counts = [1, 3, 8, 16, 24, 32, 40] if large else [1, 1, 2, 3]
    groups, ins, outs = r.choice([1, 1, 1, 2]), r.choice(counts), r.choice(counts)
    if not weighted or kind == "depthwise" or r.random() < 0.1:
        groups, ins, outs = r.choice(counts), 1, r.choice([1, 1, 2]) if weighted else 1
    if dialect == "tensorflow" and kind == "conv_transpose":
        groups = 1
    filter_shape = {
        "conv": (groups * outs, ins),
        "depthwise": (groups * outs, ins),
        "conv_transpose": (groups * ins, outs),
        "dilation": (groups,),
        "erosion": (groups,),
    }.get(kind)

    sums = weighted or kind == "avg_pool"
    dtype = r.choice(FLOATS if sums or r.random() < 0.6 else INTEGERS)
    taste = r.choice([t for t in tastes if t != "special" or not sums])
    x = draw_values(r, (r.choice([1, 1, 2]), groups * ins, *sizes), dtype, taste)
    w = draw_values(r, (*filter_shape, *kernel), dtype, taste) if filter_shape else None
    if not sums and w is not None and r.random() < 0.3:
        w[...] = 0
    bias = draw_values(r, groups * outs, dtype, taste) if weighted and r.random() < 0.4 else None

    op = plain.Op(
        "conv" if kind == "depthwise" else kind, kernel, stride, dilation, [[0, 0]] * rank, groups
    )
    op.fill = 0 if op.kind == "conv" else "ignored"
    call = Call(dialect, route, op, x, w, bias, taste)
    SPELLERS[dialect](r, call)
    if kind == "max_pool" and r.random() < 0.4 and (dialect != "tensorflow" or rank == 2):
        call.arguments["return_indices"] = True
    return call


def draw_valid(server, r, **options):
    """Yields calls that the server takes, each with its reply, without end."""
    while True:
        call = draw_call(r, r.choice(list(KINDS)), **options)
        reply = server.post_binary(call.route, **call.request)
        if reply.status == 200:
            yield call, reply


def pad_same(call, lower=False):
    op = call.op
    op.pads = [plain.same_pads(*axis, lower) for axis in zip(call.sizes, op.spans, op.stride)]


def pad_explicitly(r, call, even=False):
    pads = [[r.choice([0, 0, 1, 1, 1, 2, 3]) for _ in range(2)] for _ in call.sizes]
    call.op.pads = [[before, before if even else after] for before, after in pads]
    return call.op.pads


def crop_to(call, outputs, befores):
    op = call.op
    axes = zip(call.sizes, op.stride, op.spans, befores, outputs)
    op.pads = [[before, (n - 1) * s + span - before - o] for n, s, span, before, o in axes]


def extend(r, call):
    """Draws output_padding, now and then too much of it."""
    op = call.op
    extra = [r.randrange(max(s, d) + (r.random() < 0.05)) for s, d in zip(op.stride, op.dilation)]
    op.pads = [[before, after - q] for (before, after), q in zip(op.pads, extra)]
    call.arguments["output_padding"] = extra
    return extra


def spell_tensorflow(r, call):
    op, arguments, rank = call.op, call.arguments, len(call.sizes)
    if r.random() < 0.2 and op.kind not in ("dilation", "erosion"):
        arguments["data_format"] = "NC" + "DHW"[-rank:]

    def full(sizes, others):
        return [others, *sizes, others] if call.channels_last else [others, others, *sizes]

    arguments["strides"] = r.choice([op.stride, full(op.stride, 1)])
    if "pool" in op.kind:
        arguments["ksize"], op.dilation = r.choice([op.kernel, full(op.kernel, 1)]), [1] * rank
        if op.kind == "max_pool" and rank == 2:
            arguments["include_batch_in_index"] = r.random() < 0.5
    else:
        arguments["dilations"] = op.dilation
    modes = (
        ["VALID", "SAME", "SAME"]
        + ["EXPLICIT"] * (rank == 2)
        + ["CAUSAL"] * (call.route == "conv1d")
    )
    mode = arguments["padding"] = r.choice(modes)
    if mode == "EXPLICIT":
        arguments["padding"] = full(pad_explicitly(r, call), [0, 0])
    elif mode == "CAUSAL":
        op.pads = [[op.spans[0] - 1, 0]]
    elif mode == "SAME" and op.kind != "conv_transpose":
        pad_same(call)
    if op.kind != "conv_transpose":
        return

    axes = list(zip(call.sizes, op.stride, op.spans, op.pads))
    outputs = [n * s if mode == "SAME" else (n - 1) * s + max(span, s) for n, s, span, _ in axes]
    if mode == "EXPLICIT" or r.random() < 0.7:
        least = [
            (n - 1) * s + (1 if mode == "SAME" else span - sum(pads)) for n, s, span, pads in axes
        ]
        outputs = [o + r.randrange(s + (r.random() < 0.05)) for o, s in zip(least, op.stride)]
        shape = [len(call.x), call.w.shape[1], *outputs]
        arguments["output_shape"] = [shape[0], *outputs, shape[1]] if call.channels_last else shape
    if mode == "SAME":
        op.pads = [plain.same_pads(*axis) for axis in zip(outputs, op.spans, op.stride)]
    crop_to(call, outputs, [before for before, _ in op.pads])


def spell_mindspore(r, call):
    op, arguments = call.op, call.arguments
    mode = r.choice(["valid", "same", "same"] + ["pad"] * (op.kind == "conv"))
    if "pool" in op.kind:
        op.dilation = [1, 1]
        arguments |= {"kernel_size": op.kernel, "strides": op.stride}
    else:
        if r.random() < 0.03:
            op.stride = [r.choice([255, 256]), 1]
        arguments |= {"stride": r.choice([op.stride, [1, 1, *op.stride]]), "dilation": op.dilation}
    if op.kind == "conv":
        arguments["group"] = op.groups
    if mode == "pad" or (op.kind == "conv" and r.random() < 0.03):
        arguments["pad"] = sum(pad_explicitly(r, call), [])
    if mode == "same":
        pad_same(call)
    arguments["pad_mode"] = (
        r.choice([mode] * 8 + [mode.upper(), mode.title()]) if op.kind == "dilation" else mode
    )


def spell_pytorch(r, call):
    op, arguments, rank = call.op, call.arguments, len(call.sizes)
    arguments["padding"] = [before for before, _ in pad_explicitly(r, call, even=True)]
    if op.kind == "avg_pool":
        op.dilation, op.fill = [1] * rank, r.choice([0, "ignored"])
        arguments["count_include_pad"] = op.fill == 0
        if rank > 1 and r.random() < 0.25:
            arguments["divisor_override"] = op.divisor = r.choice([-2, 0, 1, 3, 8])
    else:
        arguments["dilation"] = op.dilation
    if "pool" in op.kind:
        if r.random() < 0.8:
            op.pads = [[min(before, k // 2)] * 2 for (before, _), k in zip(op.pads, op.kernel)]
        op.ceil_mode = r.random() < 0.5
        arguments |= {
            "kernel_size": op.kernel,
            "ceil_mode": op.ceil_mode,
            "padding": [p[0] for p in op.pads],
        }
        if r.random() < 0.2:
            op.stride = op.kernel
            return
    else:
        arguments["groups"] = op.groups
    if op.kind == "conv_transpose":
        extend(r, call)
    elif op.kind == "conv":
        fills = {"zeros": 0, "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
        arguments["padding_mode"] = r.choice(["zeros", *fills])
        op.fill = fills[arguments["padding_mode"]]
        if r.random() < 0.3:
            op.stride = op.stride if r.random() < 0.1 else [1] * rank
            arguments["padding"] = "same"
            pad_same(call)
    arguments["stride"] = op.stride


def spell_onnx(r, call):
    op, arguments = call.op, call.arguments
    arguments |= {"kernel_shape": op.kernel, "strides": op.stride, "dilations": op.dilation}
    mode = r.choice(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
    if mode != "NOTSET":
        arguments["auto_pad"] = mode
    if mode == "NOTSET" or r.random() < 0.02:
        arguments["pads"] = [
            pair[side] for side in (0, 1) for pair in (op.pads if side else pad_explicitly(r, call))
        ]
    if "pool" in op.kind:
        arguments["ceil_mode"] = r.randrange(2)
        op.ceil_mode = mode == "NOTSET" and arguments["ceil_mode"] == 1
        option = "count_include_pad" if op.kind == "avg_pool" else "storage_order"
        arguments[option] = r.randrange(2)
        op.fill = 0 if arguments.get("count_include_pad") else "ignored"
    else:
        arguments["group"] = op.groups
    if op.kind != "conv_transpose":
        if "SAME" in mode:
            pad_same(call, lower=mode == "SAME_LOWER")
        return

    extra = extend(r, call)
    full = [(n - 1) * s + span + q for n, s, span, q in zip(call.sizes, op.stride, op.spans, extra)]
    outputs = [n * s for n, s in zip(call.sizes, op.stride)] if "SAME" in mode else None
    if r.random() < 0.25:
        outputs = arguments["output_shape"] = [max(size - r.randrange(4), 1) for size in full]
    if outputs:
        crop_to(
            call,
            outputs,
            [(max(size - o, 0) + (mode != "SAME_UPPER")) // 2 for size, o in zip(full, outputs)],
        )


SPELLERS = {
    "tensorflow": spell_tensorflow,
    "mindspore": spell_mindspore,
    "pytorch": spell_pytorch,
    "onnx": spell_onnx,
}
