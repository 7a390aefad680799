"""The causes that lie in a kernel's loops and values, on calls of every op, rank and dialect.

Each fault is a function that returns the faulty output, channels first, or None if the call cannot
have it.
"""

import collections
import dataclasses
import itertools
import random

import numpy as np
import pytest

from support import calls, faults, plain, planted


def run(call, **changes):
    call = dataclasses.replace(call, **changes)
    y = call.plainly()
    return np.moveaxis(y, -1, 1) if call.channels_last else y


def bias(r, call):
    if call.bias is None:
        return None
    return run(call, bias=r.choice([0 * call.bias, 2 * call.bias, np.roll(call.bias, 1)]))


def activation(r, call):
    return run(call).clip(*r.choice([(0, None), (0, 6)]))


def to_bfloat16(t):
    bits = t.view("uint32")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).astype("uint32").view("float32")


def precision(r, call):
    if call.x.dtype != "float32":
        return None
    narrow = r.choice([to_bfloat16, lambda t: t.astype("float16").astype("float32"), np.trunc])
    if r.random() < 0.5:
        return narrow(run(call))
    return run(call, x=narrow(call.x), w=None if call.w is None else narrow(call.w))


def channel_order(r, call):
    return run(call, x=call.x[:, ::-1]) if r.random() < 0.5 else run(call)[:, ::-1]


def only_channels(call, kept):
    """The input, with the channels of each group zeroed unless `kept` says so of their index."""
    index = np.arange(call.x.shape[1]) % (call.x.shape[1] // call.op.groups)
    return call.x * kept(index).reshape(-1, *[1] * len(call.sizes)).astype(call.x.dtype)


def channels_dropped(r, call):
    if "conv" in call.op.kind and call.x.shape[1] == 3 * call.op.groups:
        return run(call, x=only_channels(call, lambda index: index < 2))
    y = run(call).copy()
    y[:, y.shape[1] // 2 * 2 :] = 0
    return y if y.shape[1] > 2 else None


def accumulator(r, call):
    if "conv" not in call.op.kind:
        pick = np.minimum if call.op.kind == "erosion" else np.maximum
        return None if call.op.kind == "avg_pool" else pick.accumulate(run(call), r.choice([1, -1]))
    if r.random() < 0.5:
        return run(call, x=only_channels(call, lambda index: index == index.max()))
    return run(call).cumsum(r.choice([1, -1]))


def axes_swapped(r, call):
    if len(call.sizes) < 2:
        return None
    if r.random() < 0.5:
        return run(call).swapaxes(-1, -2)
    *outer, height, width = call.x.shape
    return run(call, x=call.x.reshape(*outer, width, height).swapaxes(-1, -2))


def row_bounds(r, call):
    op, (before, after), width = call.op, call.op.pads[-1], call.sizes[-1]
    if op.kind != "conv" or op.fill != 0 or len(call.sizes) != 2 or before + after == 0:
        y = run(call).copy()
        y[..., -1] = 0
        return y
    flat = np.pad(call.x.reshape(*call.x.shape[:2], -1), [(0, 0), (0, 0), (before, after)])
    rows = np.lib.stride_tricks.sliding_window_view(flat, before + width + after, 2)[:, :, ::width]
    return run(call, x=rows, op=dataclasses.replace(op, pads=[op.pads[0], [0, 0]]))


def start_value(r, call):
    return np.maximum(run(call), 0) if call.op.kind in ("max_pool", "dilation") else None


def footprint(r, call):
    if call.op.kind not in ("dilation", "erosion") or call.x.dtype.kind != "f":
        return None
    call.w = (call.w > -0.5).astype(call.w.dtype)
    return plain.run(call.op, call.x, np.where(call.w, 0, -np.inf).astype(call.w.dtype))


FAULTS = [
    bias, activation, precision, channel_order, channels_dropped, accumulator, axes_swapped,
    row_bounds, start_value, footprint,
]  # fmt: skip


def draw_faulty(server, r, fault):
    for call, reply in calls.draw_valid(server, r, tastes=["real"]):
        if reply.output.size < 12 or np.abs(reply.output.astype(float)).max() > 6e4:
            continue  # Some windows are empty.
        theirs = fault(r, call)
        if theirs is None:
            continue
        right = run(call)
        if (
            fault is precision
            and not np.array_equal(theirs, right)
            or not faults.same(theirs, right)
        ):
            yield call, np.ascontiguousarray(call.laid_out(theirs))


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_a_fault_is_named_or_given_as_an_alternative(server, fault):
    missed, count = collections.Counter(), 15 if fault is footprint else 60
    for call, theirs in itertools.islice(draw_faulty(server, random.Random(7), fault), count):
        request = call.request | {"candidate": theirs, "format": "json"}
        reply = server.post_binary(f"{call.route}/diagnose", **request).json
        given = [[entry["cause"] for entry in c] for c in [reply["causes"], *reply["alternatives"]]]
        if [fault.__name__] not in given:
            missed[call.route, call.x.dtype.name, str(given), reply["summary"]] += 1
    assert not missed


def named(server, call, theirs):
    request = call.request | {"candidate": np.ascontiguousarray(call.laid_out(theirs))}
    reply = server.post_binary(f"{call.route}/diagnose", **request, format="json").json
    return {entry["cause"] for entry in reply["causes"]}


@pytest.mark.parametrize(
    "fault", [bias, activation, channel_order, channels_dropped, axes_swapped, row_bounds]
)
@pytest.mark.parametrize("rounds_results", [False, True])
def test_a_lower_precision_combines_with_another_cause(server, fault, rounds_results):
    call = planted.draw_call(1)
    rounded = dataclasses.replace(call, x=to_bfloat16(call.x), w=to_bfloat16(call.w))
    theirs = np.ascontiguousarray(fault(random.Random(1), rounded))
    theirs = to_bfloat16(theirs) if rounds_results else theirs
    assert named(server, call, theirs) == {fault.__name__, "precision"}


def test_a_depth_multiplier_in_the_other_order(server):
    call = planted.draw_call(1, ins=3, outs=6, groups=3)
    call.route, call.bias = "depthwise_conv2d", None
    assert named(server, call, run(call)[:, [0, 2, 4, 1, 3, 5]]) == {"channel_order"}
