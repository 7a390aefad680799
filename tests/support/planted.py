"""Runs the C kernel in tests/planted, and lists its bugs with a call that exposes each.

for bug in planted.BUGS:
    call = bug.call()  # post call.request to call.route
    candidate = planted.output(call, bug.name)
"""

import ctypes
import dataclasses
import functools
import itertools
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np

from . import calls, plain
from .server import ROOT

ROUTES = ("conv2d", "depthwise_conv2d", "max_pool2d", "avg_pool2d")
EXPLICIT, SAME_UPPER, SAME_LOWER = range(3)


class Axis(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_long)
        for name in ("input", "kernel", "stride", "dilation", "before", "after", "output")
    ]


class Layer(ctypes.Structure):
    _fields_ = [
        *((name, Axis) for name in ("height", "width")),
        *((name, ctypes.c_long) for name in ("batch", "in_channels", "out_channels", "groups")),
        *((name, ctypes.c_int) for name in ("padding", "bug")),
        *((name, ctypes.c_bool) for name in ("ceil_mode", "count_padding")),
    ]


@functools.cache
def library():
    sources = sorted(ROOT.glob("tests/planted/*.c"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "planted.so")
        command = ["cc", "-std=c11", "-O2", "-shared", "-fPIC", "-o", path, *sources, "-lm"]
        subprocess.run(command, check=True)
        loaded = ctypes.CDLL(str(path))
    loaded.bug_name.restype = ctypes.c_char_p
    return loaded


@functools.cache
def switches():
    """Returns the kernel's number for each bug, by the bug's name in lower case."""
    names = itertools.takewhile(bool, map(library().bug_name, itertools.count(1)))
    return {name.decode().lower(): number for number, name in enumerate(names, 1)}


def supports(call):
    """Whether the kernel has the call's op, element type and options. Any dialect will do."""
    fills = [0] if call.op.kind == "conv" else [0, "ignored"]
    is_float32 = call.x.dtype == "float32"
    return call.route in ROUTES and is_float32 and call.op.fill in fills and not call.op.divisor


def padding_of(call):
    given = [call.arguments.get(name) for name in ("padding", "pad_mode", "auto_pad")]
    words = {value.upper() for value in given if isinstance(value, str)}
    if "SAME_LOWER" in words:
        return SAME_LOWER
    return SAME_UPPER if words & {"SAME", "SAME_UPPER"} else EXPLICIT


def layer_of(call, bug):
    op, padding = call.op, padding_of(call)
    pads = op.pads if padding == EXPLICIT else [[0, 0]] * 2  # The kernel works out SAME itself.
    axes = zip(call.sizes, op.kernel, op.stride, op.dilation, pads)
    layer = Layer(
        *(Axis(*sizes, *pair) for *sizes, pair in axes),
        batch=len(call.x),
        in_channels=call.x.shape[1],
        out_channels=call.x.shape[1] if call.w is None else len(call.w),
        groups=op.groups,
        padding=padding,
        bug=switches()[bug] if bug else 0,
        ceil_mode=op.ceil_mode,
        count_padding=op.fill == 0,
    )
    library().layer_prepare(ctypes.byref(layer))
    return layer


def output(call, bug=None):
    """Runs a calls.Call with the named bug or none. The result is in the call's own layout.

    The kernel is channels last, so the tensors of a channels-first call are transposed around it.
    """
    assert supports(call), call.route
    layer = layer_of(call, bug)
    shape = (layer.batch, layer.height.output, layer.width.output, layer.out_channels)
    y = np.zeros(shape, "float32")
    tensors = [call.x.transpose(0, 2, 3, 1)]
    if call.op.kind == "conv":
        tensors += [call.w.transpose(2, 3, 1, 0), call.bias]
    tensors = [t if t is None else np.ascontiguousarray(t, "float32") for t in tensors]
    pointers = [t if t is None else t.ctypes for t in [*tensors, y]]
    getattr(library(), f"{call.op.kind}2d")(ctypes.byref(layer), *pointers)
    return y if call.channels_last else np.ascontiguousarray(y.transpose(0, 3, 1, 2))


def draw_call(
    seed,
    kind="conv",
    batch=1,
    sizes=(9, 12),
    ins=3,
    outs=4,
    groups=1,
    kernel=(3, 3),
    stride=(1, 1),
    dilation=(1, 1),
    padding="SAME",
    ceil_mode=False,
):
    """Returns a call on normally distributed values. `padding` is SAME, VALID or two pairs.

    The dialect is TensorFlow, unless the call asks for ceil mode, which TensorFlow lacks.
    """
    values = np.random.default_rng(seed)
    x = values.standard_normal((batch, ins, *sizes), "float32")
    pads = [[0, 0]] * 2 if isinstance(padding, str) else padding
    op = plain.Op(kind, list(kernel), list(stride), list(dilation), pads, groups, ceil_mode)
    call = calls.Call("onnx" if ceil_mode else "tensorflow", f"{kind}2d", op, x, None, None, "real")
    call.arguments["strides"] = op.stride
    if ceil_mode:
        begins, ends = zip(*pads)
        call.arguments |= {"kernel_shape": op.kernel, "pads": [*begins, *ends], "ceil_mode": 1}
        return call

    call.arguments["padding"] = padding if isinstance(padding, str) else [[0, 0], *pads, [0, 0]]
    if padding == "SAME":
        calls.pad_same(call)
    if kind == "conv":
        op.fill = 0
        call.w = values.standard_normal((outs, ins // groups, *kernel), "float32")
        call.bias = values.standard_normal(outs, "float32")
        call.arguments["dilations"] = op.dilation
    else:
        call.arguments["ksize"] = op.kernel
    return call


@dataclasses.dataclass
class Bug:
    name: str
    causes: (
        frozenset  # Each would be a right name for it. If there is none, it can only be located.
    )
    options: dict  # These go to draw_call().

    def call(self, seed=0):
        """Returns a call that exposes the bug. Another seed gives other values."""
        return draw_call([zlib.crc32(self.name.encode()), seed], **self.options)


def bug(name, *causes, **options):
    return Bug(name, frozenset(causes), options)


# A diagnosis sees only where the windows start, so misplaced padding has two right names.
PADS = ("pad_split", "pad_amount")

BUGS = [
    bug("same_odd_cell_first", *PADS, sizes=(10, 12), stride=(2, 2)),
    bug("same_pads_half_the_kernel", *PADS, sizes=(16, 12), kernel=(7, 7), stride=(2, 2)),
    bug("same_forgets_dilation", *PADS, dilation=(2, 2)),
    bug("top_and_left_swapped", *PADS, kernel=(3, 5), padding=[[1, 1], [2, 2]]),
    bug("ceil_mode_ignored", "ceil_mode", kind="max_pool", sizes=(10, 12), stride=(2, 2), padding="VALID", ceil_mode=True),
    bug("one_stride_for_both_axes", "stride", stride=(1, 2), padding="VALID"),
    bug("dilation_ignored", "dilation", dilation=(2, 2), padding="VALID"),
    bug("coordinates_clamped", "pad_fill"),
    bug("column_unchecked", "row_bounds"),
    bug("column_bound_inclusive", "row_bounds"),
    bug("last_input_row_excluded", "row_bounds"),
    bug("last_output_column_skipped", "row_bounds"),
    bug("input_read_as_planes", "data_layout"),
    bug("input_read_by_columns", "axes_swapped", sizes=(10, 10)),
    bug("output_written_as_planes", "data_layout"),
    bug("output_written_by_columns", "axes_swapped"),
    bug("row_pitch_is_height"),
    bug("batch_offset_forgotten", batch=3),
    bug("filter_flipped", "kernel_flipped"),
    bug("filter_read_as_oihw", "filter_layout"),
    # Transposing the taps is the same as transposing both the input and the output.
    bug("filter_taps_transposed", "filter_layout", "axes_swapped"),
    bug("channels_read_as_bgr", "channel_order"),
    bug("groups_interleaved", "channel_order", ins=4, outs=6, groups=2),
    bug("group_offset_forgotten", ins=6, outs=6, groups=3),
    bug("input_channel_tail_dropped", "channels_dropped", ins=10),
    bug("output_channel_tail_dropped", "channels_dropped", outs=10),
    bug("break_at_padding"),
    bug("sum_kept_between_channels", "accumulator"),
    bug("sum_overwritten", "accumulator"),
    bug("bias_forgotten", "bias"),
    bug("bias_added_twice", "bias"),
    bug("bias_per_input_channel", "bias"),
    bug("bias_indexed_within_group", "bias", ins=4, outs=6, groups=2),
    bug("relu_left_on", "activation"),
    bug("relu6_left_on", "activation"),
    bug("operands_cut_to_bfloat16", "precision"),
    bug("result_truncated", "precision"),
    # A maximum that starts from 0 is also a ReLU after the right maximum.
    bug("max_starts_at_zero", "start_value", "activation", kind="max_pool", kernel=(2, 2), stride=(2, 2), padding="VALID"),
    bug("max_starts_at_flt_min", "start_value", "activation", kind="max_pool", kernel=(2, 2), stride=(2, 2), padding="VALID"),
    bug("max_pads_with_zero", "pad_fill", kind="max_pool", ins=8, kernel=(2, 2)),
    bug("max_of_magnitudes", kind="max_pool", stride=(2, 2)),
    # Counting the padded cells is the same as filling them with 0.
    bug("average_counts_padding", "divisor", "pad_fill", kind="avg_pool"),
    bug("average_assumes_square", "divisor", kind="avg_pool", kernel=(2, 3), stride=(2, 3), padding="VALID"),
]  # fmt: skip
