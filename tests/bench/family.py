"""The rest of the windowed family: the C library against the fastest peer that has each op.

Times are CPU time on one thread. Every contender's output is checked against the first peer's.
"""

import contextlib
import dataclasses
import functools
import sys
import time

import cv2
import ml_dtypes
import numpy as np
import tensorflow as tf
import torch
from onnx import numpy_helper
from scipy import ndimage
from torch.nn import functional

from . import peers
from .library import aligned, describe, shim
from .timing import Form, fastest, print_heading, print_row, race

RANDOM = np.random.default_rng(4)
ROWS = {}


def row(name, *arguments):
    """Registers a function that returns our forms and the peers', each as a list."""

    def register(make):
        ROWS[name] = functools.partial(make, *arguments)
        return make

    return register


def normal(*shape):
    return RANDOM.standard_normal(shape, "float32")


def window(kernel, stride=1, pad=0):
    return (kernel, stride, 1, pad, pad, 0)


# ---- Our side ----

cleanup = contextlib.ExitStack()  # what the current row has created in the library


@dataclasses.dataclass
class Stage:
    """One plan. Its tensors are channels first."""

    kind: str
    shape: tuple  # of its output
    axes: list
    filter: np.ndarray = None
    groups: int = 1
    p: int = 0
    mask: np.ndarray = None
    indices: np.ndarray = None


def address(array):
    return None if array is None else array.ctypes.data


def placed(array, last):
    return None if array is None else aligned(np.moveaxis(array, 1, -1) if last else array)


def planned(stage, x, last):
    w = stage.filter
    if last and w is not None:
        w = np.moveaxis(w, (0, 1), (-1, -2)) if stage.kind == "conv" else np.moveaxis(w, 0, -1)
    w = None if w is None else aligned(w)
    numbers = describe(stage.kind, x, last, stage.shape[1], stage.groups, stage.axes, stage.p)
    plan = shim.bench_plan(address(numbers), address(w), address(stage.mask), 1, False)
    assert plan, stage.kind
    cleanup.callback(shim.sp_plan_destroy, plan)
    return plan


def our_form(x, stages, last):
    tensors, runs, given = [placed(x, last)], [], x
    for stage in stages:
        plan, source = planned(stage, given, last), tensors[-1]
        given = np.zeros(stage.shape, x.dtype)
        tensors += [placed(stage.indices, last), placed(given, last)]
        runs.append((plan, address(source), address(tensors[-1]), address(tensors[-2]), None, None))

    def run():
        for arguments in runs:
            shim.bench_run(*arguments)

    return Form("samepad", run, lambda _: np.moveaxis(tensors[-1], -1, 1) if last else tensors[-1])


def ours(x, *stages):
    return [our_form(x, stages, last) for last in (True, False)]


# ---- The peers ----


def pytorch(function, *arrays, dtype=None):
    tensors = [torch.from_numpy(a).clone().to(dtype) for a in arrays]
    layouts = [tensors]
    if arrays[0].ndim > 3:
        last = torch.channels_last if arrays[0].ndim == 4 else torch.channels_last_3d
        layouts.append([t.contiguous(memory_format=last) for t in tensors])
    return [
        Form("PyTorch", functools.partial(function, *t), lambda y: y.float().numpy())
        for t in layouts
    ]


def tensorflow(function, x, *constants):
    tensors = map(tf.constant, (peers.channels_last(x), *constants))
    return [Form("TensorFlow", functools.partial(function, *tensors), peers.from_channels_last)]


def onnx(x, shape, *steps):
    """ONNX Runtime, and OpenVINO if it has the ops."""

    def model(given, last):
        return peers.chain(steps, given, last, opset=18)

    forms = [peers.runtime_form(model(x, False), x, shape)]
    try:
        forms += peers.vino_forms(model, x)
    except Exception as refusal:
        print("OpenVINO refuses", steps[0][0], type(refusal).__name__, file=sys.stderr)
    return forms


def planar(name, function, x):
    """A peer that takes one plane, without a batch or a channel axis."""
    source, target = aligned(x[0, 0]), aligned(x[0, 0])
    return [Form(name, lambda: function(source, target), lambda _: target[None, None])]


def constant(name, array):
    return numpy_helper.from_array(array, name)


def taps_first(w):
    return np.moveaxis(w, (0, 1), (-1, -2))


# ---- The rows ----


@row("separable 3x3, 56x56, 128 to 128", (1, 128, 56, 56), 128)
def separable(shape, outputs):
    channels, result = shape[1], (shape[0], outputs, *shape[2:])
    x, depth, point = normal(*shape), normal(channels, 1, 3, 3), normal(outputs, channels, 1, 1)
    stages = [
        Stage("conv", shape, [window(3, 1, 1)] * 2, depth, channels),
        Stage("conv", result, [window(1)] * 2, point),
    ]
    theirs = pytorch(
        lambda x, d, p: functional.conv2d(functional.conv2d(x, d, None, 1, 1, 1, channels), p),
        *(x, depth, point),
    )
    theirs += tensorflow(
        lambda x, d, p: tf.nn.separable_conv2d(x, d, p, [1] * 4, "SAME"),
        *(x, taps_first(depth).swapaxes(-1, -2), taps_first(point)),
    )
    first = ("Conv", [constant("depth", depth)], {"pads": [1] * 4, "group": channels})
    theirs += onnx(x, result, first, ("Conv", [constant("point", point)], {}))
    return ours(x, *stages), theirs


@row("depthwise 1-D 31, 1,000x256", (1, 256, 1000), 31)
def depthwise_1d(shape, kernel):
    channels, pad = shape[1], kernel // 2
    x, w = normal(*shape), normal(channels, 1, kernel)
    theirs = pytorch(lambda x, w: functional.conv1d(x, w, None, 1, pad, 1, channels), x, w)
    theirs += onnx(x, shape, ("Conv", [constant("w", w)], {"pads": [pad] * 2, "group": channels}))
    return ours(x, Stage("conv", shape, [window(kernel, 1, pad)], w, channels)), theirs


@row("adaptive max 38x50 to 7x7, 512 channels", "max", (1, 512, 38, 50), 7)
@row("adaptive average 65x65 to 6x6, 512 channels", "avg", (1, 512, 65, 65), 6)
def adaptive(which, shape, size):
    x, function = normal(*shape), getattr(functional, f"adaptive_{which}_pool2d")
    stage = Stage(f"adaptive_{which}_pool", (*shape[:2], size, size), [(1, 1, 1, 0, 0, size)] * 2)
    return ours(x, stage), pytorch(lambda x: function(x, size), x)


@row("global max, 56x56x256", "max", (1, 256, 56, 56))
@row("global average, 8x7x7x2048", "avg", (8, 2048, 7, 7))
def global_pool(which, shape):
    x, result, is_max = normal(*shape), (*shape[:2], 1, 1), which == "max"
    theirs = pytorch(lambda x: (torch.amax if is_max else torch.mean)(x, (2, 3), True), x)
    theirs += pytorch(lambda x: getattr(functional, f"adaptive_{which}_pool2d")(x, 1), x)
    theirs += tensorflow(
        lambda x: (tf.reduce_max if is_max else tf.reduce_mean)(x, (1, 2), True), x
    )
    theirs += onnx(x, result, ("GlobalMaxPool" if is_max else "GlobalAveragePool", [], {}))
    return ours(x, Stage(f"{which}_pool", result, [window(size) for size in shape[2:]])), theirs


@row("L2 pool 3x3 stride 2, 113x113x64", (1, 64, 113, 113))
def lp_pool(shape):
    x, result = normal(*shape), (*shape[:2], *(size // 2 for size in shape[2:]))
    theirs = pytorch(lambda x: functional.lp_pool2d(x, 2, 3, 2), x)
    theirs += onnx(x, result, ("LpPool", [], {"kernel_shape": [3, 3], "strides": [2, 2], "p": 2}))
    return ours(x, Stage("lp_pool", result, [window(3, 2)] * 2, p=2)), theirs


@row("unpool 2x2, to 180x240x64", (1, 64, 180, 240))
def unpool(shape):
    pooled = functional.max_pool2d(torch.from_numpy(normal(*shape)), 2, return_indices=True)
    x, indices = (t.numpy() for t in pooled)
    theirs = pytorch(lambda x, indices: functional.max_unpool2d(x, indices, 2), x, indices)
    flat = indices + np.arange(shape[1]).reshape(-1, 1, 1) * shape[2] * shape[3]
    sizes = {"kernel_shape": [2, 2], "strides": [2, 2]}
    theirs += onnx(x, shape, ("MaxUnpool", [constant("indices", flat)], sizes))
    return ours(x, Stage("max_unpool", shape, [window(2, 2)] * 2, indices=indices)), theirs


@row("flat dilation 3x3x3, 128x128x128", (1, 1, 128, 128, 128), 3)
@row("flat dilation 1-D 71, a million samples", (1, 1, 10**6), 71)
def flat_dilation(shape, kernel):
    x, rank, pad = normal(*shape), len(shape) - 2, kernel // 2
    pool = getattr(functional, f"max_pool{rank}d")
    theirs = planar("SciPy", lambda x, y: ndimage.maximum_filter(x, kernel, None, y, "nearest"), x)
    theirs += pytorch(lambda x: pool(x, kernel, 1, pad), x)[:1]
    sizes = {"kernel_shape": [kernel] * rank, "pads": [pad] * 2 * rank}
    theirs += onnx(x, shape, ("MaxPool", [], sizes))
    if rank == 1:
        line = np.ones((1, kernel), "uint8")
        theirs += planar("OpenCV", lambda x, y: cv2.dilate(x[None], line, y[None]), x)
    w = np.zeros((1, *[kernel] * rank), "float32")
    return ours(x, Stage("dilation", shape, [window(kernel, 1, pad)] * rank, w)), theirs


@row("dilation by a disk of 15, 1080p, uint8", "uint8", 15)
@row("dilation by a disk of 7, 1080p", "float32", 7)
def footprint(dtype, size):
    x = RANDOM.integers(0, 256, (1, 1, 1080, 1920)).astype(dtype)
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    stage = Stage("dilation", x.shape, [window(size, 1, size // 2)] * 2, mask=disk)
    return ours(x, stage), planar("OpenCV", lambda x, y: cv2.dilate(x, disk, y), x)


def our_crop(x, margin, last):
    source = placed(x, last)
    target = placed(x[..., margin:-margin, margin:-margin] * 0, last)
    sizes = np.array(source.shape, "int64")
    margins = (sizes - target.shape) // 2
    graph = shim.bench_crop(address(sizes), address(margins), 1)
    assert graph
    cleanup.callback(shim.sp_graph_destroy, graph)
    runtime = shim.bench_reshape(graph, 1)
    assert runtime
    cleanup.callback(shim.sp_runtime_destroy, runtime)
    run = functools.partial(shim.bench_run_graph, runtime, address(source), address(target), None)
    return Form(
        "samepad", run, lambda _, kept=source: np.moveaxis(target, -1, 1) if last else target
    )


@row("crop 136x136 to 104x104, 256 channels", (1, 256, 136, 136), 16)
def crop(shape, margin):
    x, result = normal(*shape), (*shape[:2], *(size - 2 * margin for size in shape[2:]))
    theirs = pytorch(lambda x: functional.pad(x, [-margin] * 4), x)
    theirs += tensorflow(lambda x: x[:, margin:-margin, margin:-margin], x)
    ends = {"starts": [margin] * 2, "ends": [-margin] * 2, "axes": [2, 3]}
    theirs += onnx(x, result, ("Slice", [constant(k, np.array(v)) for k, v in ends.items()], {}))
    return [our_crop(x, margin, last) for last in (True, False)], theirs


@row("bfloat16 conv 3x3, 56x56, 64 to 64", (1, 64, 56, 56))
def bfloat16_conv(shape):
    x, w = (t.astype(ml_dtypes.bfloat16) for t in (normal(*shape), normal(64, 64, 3, 3)))
    wide = [t.astype("float32") for t in (x, w)]
    theirs = pytorch(lambda x, w: functional.conv2d(x, w, padding=1), *wide, dtype=torch.bfloat16)
    theirs += tensorflow(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), x, taps_first(w))
    return ours(x, Stage("conv", shape, [window(3, 1, 1)] * 2, w)), theirs


def check(name, forms):
    """The first form gives the reference."""
    reference, *others = (np.array(form.read(form.run()), "float32") for form in forms)
    share = 2e-2 if "bfloat16" in name else 1e-5
    for form, output in zip(forms[1:], others):
        assert output.shape == reference.shape, (name, form.name)
        assert np.abs(output - reference).max() <= share * np.abs(reference).max(), (
            name,
            form.name,
        )


def run(only):
    peers.use_threads(1)
    print_heading(
        f"The windowed family: one thread, {shim.sp_isa_name(shim.sp_default_isa()).decode()}; "
        "CPU time in ms",
        *("Workload", "Fastest peer", "Peer", "Channels last", "Channels first", "Ratio"),
    )
    for name, make in ROWS.items():
        if only not in name:
            continue
        with cleanup:
            own, theirs = make()
            check(name, theirs + own)
            race(own + theirs, clock=time.process_time)
        peer, times = fastest(theirs), [form.seconds * 1e3 for form in own]
        ratio = peer.seconds / fastest(own).seconds
        print_row(name, peer.name, peer.seconds * 1e3, *times, f"{ratio:.2f}")
