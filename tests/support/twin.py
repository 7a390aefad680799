"""Runs the int8 twin of the planted kernel on a case of the tflite dialect, and lists its bugs."""

import ctypes
import dataclasses

import numpy as np

from . import planted, suites


class Quantization(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_void_p) for name in ("multipliers", "shifts")),
        *((name, ctypes.c_int32) for name in ("input_offset", "output_offset", "low", "high")),
    ]


def output(case, bug=None):
    x, op = case.tensors["input"], case.request["op"]
    report, channels = case.reply["quantization"], case.output.shape[3]
    lists = [np.resize(np.int32(report.get(name, 0)), channels) for name in ("multiplier", "shift")]
    zero_point = case.request["input_zero_point"]
    quantization = Quantization(
        *(values.ctypes.data for values in lists),
        -zero_point,
        case.request.get("output_zero_point", zero_point),
        report["activation_min"],
        report["activation_max"],
    )
    groups = x.shape[3] // case.tensors["filter"].shape[3] if op == "conv2d" else 1
    layer = suites.layer_of(case, x, channels, groups, bug)
    pointers = [tensor.ctypes for tensor in case.operands.values()]
    return suites.run(f"{op}_int8", layer, "int8", ctypes.byref(quantization), *pointers)


@dataclasses.dataclass
class Bug:
    causes: tuple  # Each would be a right name for it.
    value: object = None  # The value of the cause, if the test should check that.
    op: str = "conv2d"


OWN_BUGS = {
    "pads_with_zero": Bug(("zero_point",), "padding"),
    "input_offset_negated": Bug(("zero_point",), "input_sign"),
    "input_offset_forgotten": Bug(("zero_point",), "input_left_out"),
    "output_offset_negated": Bug(("zero_point",), "output_sign"),
    "output_offset_forgotten": Bug(("zero_point",), "output_left_out"),
    "rounds_once": Bug(("rounding",), "single"),
    "ties_round_up": Bug(("rounding",), "double_up"),
    "rounds_in_float": Bug(("rounding",), "float"),
    "shift_truncates": Bug(("rounding",), "down"),
    "division_truncates": Bug(("rounding",), "toward_zero"),
    "average_truncates": Bug(("rounding",), "toward_zero", "avg_pool2d"),
    "average_ties_round_up": Bug(("rounding",), "ties_up", "avg_pool2d"),
    "multiplier_cut_to_16_bits": Bug(("multiplier",), "upper_half"),
    "multiplier_too_small": Bug(("multiplier",)),
    "first_scale_for_all": Bug(("multiplier",), "first_channel"),
    "first_shift_for_all": Bug(("multiplier",), "first_shift"),
    "shift_negated": Bug(("multiplier",), "shift_sign"),
    "shift_off_by_one": Bug(("multiplier",), "shift_minus_one"),
    "left_shift_ignored": Bug(("multiplier",), "no_left_shift"),
    "pairs_saturate": Bug(("saturation",), "pairs"),
    "clamp_forgotten": Bug(("saturation",), "wraps"),
    "activation_ignored": Bug(("activation",), "linear"),
    "relu_clamps_at_zero": Bug(("activation",)),
}

SHARED_BUGS = {
    "same_odd_cell_first": Bug(planted.PADS),
    "same_forgets_dilation": Bug(planted.PADS),
    "one_stride_for_both_axes": Bug(("stride",)),
    "dilation_ignored": Bug(("dilation",)),
    "coordinates_clamped": Bug(("pad_fill",), "edge"),
    "last_input_row_excluded": Bug(("row_bounds",)),
    "last_output_column_skipped": Bug(("row_bounds",)),
    "input_read_as_planes": Bug(("data_layout",)),
    "output_written_by_columns": Bug(("axes_swapped",)),
    "filter_flipped": Bug(("kernel_flipped",)),
    "filter_read_as_oihw": Bug(("filter_layout",), [0, 3, 1, 2]),
    "channels_read_as_bgr": Bug(("channel_order",), "input_reversed"),
    "group_offset_forgotten": Bug(("channel_order",), "first_group"),
    "input_channel_tail_dropped": Bug(("channels_dropped",)),
    "output_channel_tail_dropped": Bug(("channels_dropped",)),
    "sum_kept_between_channels": Bug(("accumulator",), "across_channels"),
    "sum_overwritten": Bug(("accumulator",), "last_channel"),
    "bias_forgotten": Bug(("bias",), 0),
    "bias_added_twice": Bug(("bias",), 2),
    "max_starts_at_zero": Bug(("start_value", "activation"), op="max_pool2d"),
    "average_counts_padding": Bug(("divisor", "pad_fill"), op="avg_pool2d"),
}

BUGS = OWN_BUGS | SHARED_BUGS
