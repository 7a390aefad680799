"""The ops in NumPy, written from their definitions and sharing nothing with the server.

Tensors are channels first. A convolution's filter is (out, in/groups, taps...), a transposed one's
(in, out/groups, taps...), and a dilation's (channels, taps...).
"""

import dataclasses
import itertools
from typing import Optional, Union

import numpy as np


@dataclasses.dataclass
class Op:
    kind: str  # conv, conv_transpose, max_pool, avg_pool, dilation or erosion
    kernel: list
    stride: list
    dilation: list
    pads: list  # [before, after] per axis; cropped, for a transposed convolution
    groups: int = 1
    ceil_mode: bool = False
    fill: Union[str, float] = "ignored"  # or a number, or a mode of np.pad
    divisor: Optional[int] = None

    @property
    def spans(self):
        return [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation)]

    def output_sizes(self, sizes):
        axes = zip(sizes, self.spans, self.stride, self.pads)
        if self.kind == "conv_transpose":
            return [(n - 1) * s + span - sum(pads) for n, span, s, pads in axes]
        counts = []
        for n, span, s, (before, after) in axes:
            last = (n + before + after - span + (s - 1) * self.ceil_mode) // s
            counts.append(last + (not self.ceil_mode or last * s < n + before))
        return counts


def same_pads(size, span, stride, lower=False):
    total = max((-(-size // stride) - 1) * stride + span - size, 0)
    return [(total + lower) // 2, total - (total + lower) // 2]


def taps(op, x):
    """Yields each tap, the cells that it shows to every output, and which of them count."""
    sizes = op.output_sizes(x.shape[2:])
    pads = [[0, 0], [0, 0], *op.pads]
    counted = np.pad(
        np.ones((1, 1, *x.shape[2:]), bool), pads, constant_values=op.fill != "ignored"
    )
    if op.fill == "ignored" or not isinstance(op.fill, str):
        x = np.pad(x, pads, constant_values=0 if op.fill == "ignored" else op.fill)
    else:
        x = np.pad(x, pads, op.fill)
    overhang = [[0, 0], [0, 0], *([0, s] for s in op.stride)]
    x, counted = np.pad(x, overhang), np.pad(counted, overhang)
    for tap in itertools.product(*map(range, op.kernel)):
        steps = zip(tap, op.dilation, op.stride, sizes)
        cells = (..., *(slice(t * d, t * d + (o - 1) * s + 1, s) for t, d, s, o in steps))
        yield tap, x[cells], counted[cells]


def by_group(x, groups):
    return x.reshape(x.shape[0], groups, x.shape[1] // groups, *x.shape[2:])


def convolve(op, x, w):
    w = w.reshape(op.groups, -1, *w.shape[1:])
    total = sum(
        np.einsum("ngi...,goi->ngo...", by_group(cells, op.groups), w[(..., *tap)], optimize=True)
        for tap, cells, _ in taps(op, x)
    )
    return total.reshape(len(x), w.shape[0] * w.shape[1], *total.shape[3:])


def scatter(op, x, w):
    w = w.reshape(op.groups, -1, *w.shape[1:])
    sizes = op.output_sizes(x.shape[2:])
    room = [
        n * s + span + abs(after)
        for n, s, span, (_, after) in zip(x.shape[2:], op.stride, op.spans, op.pads)
    ]
    full = np.zeros((len(x), op.groups, w.shape[2], *room))
    for tap in itertools.product(*map(range, op.kernel)):
        steps = zip(tap, op.dilation, op.stride, x.shape[2:])
        cells = (..., *(slice(t * d, t * d + n * s, s) for t, d, s, n in steps))
        full[cells] += np.einsum("ngi...,gio->ngo...", by_group(x, op.groups), w[(..., *tap)])
    kept = full[(..., *(slice(pads[0], pads[0] + o) for pads, o in zip(op.pads, sizes)))]
    return kept.reshape(len(x), op.groups * w.shape[2], *sizes)


def average(op, x):
    total = count = 0
    for _, cells, counted in taps(op, x):
        total, count = total + cells, count + counted
    return total / (op.divisor or np.maximum(count, 1))


def extreme(op, x, w, lowest):
    """NaN is ignored."""
    limits = (np.finfo if x.dtype.kind == "f" else np.iinfo)(x.dtype)
    erodes = op.kind == "erosion"
    best = x.dtype.type(limits.max if erodes else limits.min if lowest is None else lowest)
    for tap, cells, counted in taps(op, x):
        if w is not None:
            weight = w[(..., *(-1 - t if erodes else t for t in tap))].reshape(-1, *[1] * len(tap))
            cells = cells - weight if erodes else cells + weight
        best = np.where(counted & (cells < best if erodes else cells > best), cells, best)
    return best.astype(x.dtype)


# Whether a tap's cell replaces the best so far, under each way to treat NaN.
NAN_RULES = {
    "ignored": lambda cell, best, is_first: cell > best,
    "wins": lambda cell, best, is_first: is_first | (cell > best) | (cell != cell),
    "wins if first": lambda cell, best, is_first: is_first | (cell > best),
    "restarts": lambda cell, best, is_first: ~(best > cell),
}


def max_pool(op, x, nan_rule, start):
    """Returns each window's maximum, and the winner's row-major place in its channel, or -1."""
    places = np.arange(np.prod(x.shape[2:])).reshape(1, 1, *x.shape[2:])
    best, winner = x.dtype.type(start), np.int64(-1)
    for (_, cells, counted), (_, place, _) in zip(taps(op, x), taps(op, places)):
        wins = counted & NAN_RULES[nan_rule](cells, best, winner < 0)
        best, winner = np.where(wins, cells, best), np.where(wins, place, winner)
    return best.astype(x.dtype), winner


def run(op, x, w=None, bias=None, lowest=None):
    """`lowest` is what a maximum of no cells gives, if not the type's lowest finite value."""
    with np.errstate(all="ignore"):
        if op.kind in ("max_pool", "dilation", "erosion"):
            return extreme(op, x, w, lowest)
        if op.kind == "avg_pool":
            return average(op, x.astype(float)).astype(x.dtype)
        y = (convolve if op.kind == "conv" else scatter)(op, x.astype(float), w.astype(float))
        if bias is not None:
            y = y + bias.reshape(-1, *[1] * len(op.kernel))
        return y.astype(x.dtype)
