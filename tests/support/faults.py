"""Outputs with planted mistakes, computed in NumPy alone."""

import copy
import dataclasses

import numpy as np

from . import plain


@dataclasses.dataclass
class Kernel:
    """Someone's implementation of a call."""

    op: plain.Op
    flipped: tuple = ()  # spatial axes
    filter_order: list = None  # how it takes the filter's axes to lie in memory
    misreads: bool = False  # it reads the input in the other layout
    miswrites: bool = False
    overflow: dict = None

    def output(self, call):
        x, w, op = call.laid_out(call.x), call.w, self.op
        last = call.channels_last
        if last != self.misreads:
            x = np.moveaxis(x.reshape(np.moveaxis(call.x, 1, -1).shape), -1, 1)
        else:
            x = x.reshape(call.x.shape)
        if self.filter_order:
            places = call.filter_laid_out(np.arange(w.size).reshape(w.shape))
            values = call.filter_laid_out(w).reshape([places.shape[i] for i in self.filter_order])
            w = np.empty_like(w)
            w.flat[places] = values.transpose(np.argsort(self.filter_order))
        if self.flipped:
            w = np.flip(w, [axis - len(op.kernel) for axis in self.flipped])
        if self.overflow and x.dtype.kind != "f":
            x, w = x.astype("int64"), w.astype("int64")
        unbounded = call.dialect in ("pytorch", "onnx") and x.dtype.kind == "f"
        y = plain.run(op, x, w, call.bias, -np.inf if unbounded else None)
        if self.overflow and self.overflow["mode"] != "widens":
            limits = np.iinfo(self.overflow["dtype"])
            if self.overflow["mode"] == "saturates":
                y = y.clip(limits.min, limits.max)
            else:
                y = (y - limits.min) % (limits.max - limits.min + 1) + limits.min
        return np.ascontiguousarray(np.moveaxis(y, 1, -1) if last != self.miswrites else y)


def causes_for(call):
    kind, wraps = call.op.kind, call.x.dtype.kind != "f" and call.x.itemsize < 8
    return [
        *["stride", "dilation", "pad_split", "pad_amount", "data_layout"],
        *["pad_fill"] * (kind != "conv_transpose"),
        *["ceil_mode"] * ("pool" in kind),
        *["divisor"] * (kind == "avg_pool"),
        *["kernel_flipped", "filter_layout"] * (call.w is not None),
        *["overflow"] * 3 * (call.w is not None and wraps),
    ]


def draw_filter_order(r, call):
    axes, rank = list(range(call.filter_laid_out(call.w).ndim)), len(call.sizes)
    taps = axes[:rank] if call.dialect == "tensorflow" else axes[-rank:]
    blocks = [r.choice([taps, taps, taps[::-1]]), *([axis] for axis in axes if axis not in taps)]
    return sum(r.sample(blocks, len(blocks)), [])


def plant(r, call, kernel, cause):
    op, rank = kernel.op, len(call.sizes)
    if cause in ("stride", "dilation"):
        own = getattr(op, cause)
        setattr(
            op,
            cause,
            r.choice([[1] * rank, own[::-1], [n + 1 for n in own], [r.randint(1, 3)] * rank]),
        )
        forward_same = "same" in str(call.arguments).lower() and op.kind != "conv_transpose"
        if forward_same and r.random() < 0.5:
            lower = "LOWER" in str(call.arguments)
            op.pads = [
                plain.same_pads(*axis, lower) for axis in zip(call.sizes, op.spans, op.stride)
            ]
    elif cause == "pad_split":
        befores = [r.randint(0, max(sum(pads), 0)) for pads in op.pads]
        op.pads = [[before, sum(pads) - before] for before, pads in zip(befores, op.pads)]
    elif cause == "pad_amount":
        op.pads = [
            r.choice([[r.randint(0, span)] * 2, [r.randrange(span), r.randrange(span)]])
            for span in op.spans
        ]
    elif cause == "pad_fill":
        op.fill = r.choice(
            [0, 0, "ignored", "reflect", "symmetric", "edge", "wrap", r.randint(1, 127)]
        )
    elif cause == "divisor":
        if op.fill in (0, "ignored") and not op.divisor and r.random() < 0.6:
            op.fill = "ignored" if op.fill == 0 else 0
        else:
            op.divisor = r.choice([1, int(np.prod(op.kernel)), r.randint(2, 20)])
    elif cause == "ceil_mode":
        op.ceil_mode = not op.ceil_mode
    elif cause == "kernel_flipped":
        kernel.flipped = r.choice([tuple(range(rank)), (r.randrange(rank),)])
    elif cause == "filter_layout":
        kernel.filter_order = draw_filter_order(r, call)
    elif cause == "data_layout":
        kernel.misreads, kernel.miswrites = r.choice([(True, True), (True, False), (False, True)])
    else:
        kernel.overflow = {
            "dtype": call.x.dtype.name,
            "mode": r.choice(["saturates", "saturates", "wraps", "widens"]),
        }


def same(a, b):
    share = {2: 1e-2, 4: 1e-4, 8: 1e-10}[a.itemsize] if a.dtype.kind == "f" else 0
    scale = np.nan_to_num(a).astype(float).clip(-100, 100).std()
    return a.shape == b.shape and (
        np.allclose(a, b, share, share * scale, True) if share else np.array_equal(a, b)
    )


def draw_faulty(r, call, count):
    """The causes and the output, or None unless each of the causes changes it."""
    causes = sorted(set(r.sample(causes_for(call), count)), key=causes_for(call).index)
    if len(causes) < count or {"pad_split", "pad_amount"} <= set(causes):
        return None
    seeds, outputs = [r.random() for _ in causes], []
    for left_out in [None, *causes]:
        kernel = Kernel(copy.deepcopy(call.op))
        for cause, seed in zip(causes, seeds):
            if cause != left_out:
                plant(type(r)(seed), call, kernel, cause)
        if min(kernel.op.output_sizes(call.sizes)) < 1:
            return None
        outputs.append(kernel.output(call))
    return None if any(same(outputs[0], other) for other in outputs[1:]) else (causes, outputs[0])


def is_replayable(call, reply):
    """Whether Kernel has every cause that a diagnosis names."""
    padding = reply["candidate_padding"]
    laps = any(max(axis["before"], axis["after"]) > axis["input"] for axis in padding["axes"])
    if padding.get("fill") == "wrap" and laps and np.lib.NumpyVersion(np.__version__) < "1.25.0":
        return False  # Its np.pad goes wrong on the second lap.
    return all(entry["cause"] in causes_for(call) for entry in reply["causes"])


def as_diagnosed(call, reply):
    """The implementation that a diagnosis describes."""
    kernel = Kernel(copy.deepcopy(call.op))
    op, axes = kernel.op, reply["candidate_padding"]["axes"]
    op.pads = [[axis["before"], axis["after"]] for axis in axes]
    for entry in reply["causes"]:
        cause, value = entry["cause"], entry["value"]
        if cause in ("stride", "dilation", "ceil_mode"):
            setattr(op, cause, value)
        elif cause == "pad_fill":
            op.fill = value
        elif cause == "divisor" and isinstance(value, str):
            op.divisor, op.fill = None, reply["candidate_padding"]["fill"]
        elif cause == "divisor":
            op.divisor = value
        elif cause == "kernel_flipped":
            kernel.flipped = [i for i, axis in enumerate(axes) if axis["name"] in value]
        elif cause == "filter_layout":
            kernel.filter_order = value
        elif cause == "data_layout":
            kernel.misreads, kernel.miswrites = (
                value[k].endswith("C") != call.channels_last for k in ("input", "output")
            )
        elif cause == "overflow":
            kernel.overflow = value
    return kernel
