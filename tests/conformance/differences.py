"""Where samepad knowingly differs from a framework. docs/dialects.md gives the reasons.

Each rule sees the call, samepad's tensors (None if it refused) and the framework's (a Refusal if it
did). Whatever samepad answers has already been checked against NumPy.
"""

import re

import numpy as np

from .frameworks import Refusal

# A framework may round every step of a sum to float16. Its answer counts as right within this share
# of the output's largest value.
FLOAT16_SHARE = 2e-2


def refuses(pattern):
    """The framework refuses in these words, and samepad answers."""
    return lambda call, ours, theirs: isinstance(theirs, Refusal) and re.search(pattern, theirs)


def accepts(condition):
    """samepad refuses a call that meets the condition, and the framework answers."""
    return lambda call, ours, theirs: not ours and condition(call)


def differs(condition):
    """Both answer a call that meets the condition."""
    return lambda call, ours, theirs: ours and not isinstance(theirs, Refusal) and condition(call)


def is_same(call):
    if call.dialect == "tensorflow" and "padding" not in call.arguments:
        return output_fits_same(call)
    return "SAME" in str(call.arguments.get("padding") or call.arguments.get("auto_pad"))


def is_dilated(call):
    return any(k > 1 and d > 1 for k, d in zip(call.op.kernel, call.op.dilation))


def has_no_output(call):
    return min(call.op.output_sizes(call.sizes)) < 1


def has_negative_same_total(call):
    axes = zip(call.sizes, call.op.stride, call.op.spans)
    return is_same(call) and any((-(-n // s) - 1) * s + span - n < -1 for n, s, span in axes)


def has_empty_window(call):
    sizes = call.op.output_sizes(call.sizes)
    axes = zip(call.sizes, sizes, call.op.kernel, call.op.stride, call.op.dilation, call.op.pads)
    return any(
        all(not 0 <= j * s - before + t * d < n for t in range(k))
        for n, outputs, k, s, d, (before, _) in axes
        for j in range(outputs)
    )


def has_non_finite(call):
    return not np.isfinite(call.x).all()


def differs_only_where(cells):
    """Both answer, and all else is equal. `cells` sees the call and both outputs."""

    def applies(call, ours, theirs):
        if not differs(lambda _: ours["output"].shape == theirs["output"].shape)(
            call, ours, theirs
        ):
            return False
        excused = cells(call, ours["output"], theirs["output"])
        return all(
            np.array_equal(ours[k][~excused], theirs[k][~excused], equal_nan=True) for k in ours
        )

    return applies


def float32_inside(call, ours, theirs):
    if not differs(lambda _: call.x.dtype == "float64" and "pool" in call.route)(
        call, ours, theirs
    ):
        return False
    a, b = (np.maximum(t["output"], np.finfo("float32").min) for t in (ours, theirs))
    return a.shape == b.shape and np.allclose(a, b, 1e-5, 1e-6, equal_nan=True)


def erodes_to_the_minimum(call):
    return (
        call.op.kind == "erosion"
        and call.x.dtype.kind == "i"
        and (call.taste == "special" or has_empty_window(call))
    )


def has_wrong_strides(call):
    return 0 in call.arguments["strides"] or len(call.arguments["strides"]) > 5


def output_fits_same(call):
    """Whether a SAME convolution takes a transposed one's output back to its input's size."""
    outputs = call.op.output_sizes(call.sizes)
    return [-(-size // s) for size, s in zip(outputs, call.op.stride)] == call.sizes


def defaults_to_valid(call, ours, theirs):
    """The call names no padding, and its `output_shape` does not fit TensorFlow's default, SAME."""
    return (
        "padding" not in call.arguments
        and not output_fits_same(call)
        and isinstance(theirs, Refusal)
    )


def has_too_much_output_padding(call):
    axes = zip(call.arguments.get("output_padding", []), call.op.stride, call.op.dilation)
    return any(q >= max(s, d) for q, s, d in axes)


def transposed_same_extends(call):
    axes = zip(call.arguments.get("output_padding", []), call.op.stride, call.op.spans)
    return (
        is_same(call)
        and "output_shape" not in call.arguments
        and any(span + q < s for q, s, span in axes)
    )


def has_output_padding_past_stride(call):
    return any(q >= s for q, s in zip(call.arguments.get("output_padding", []), call.op.stride))


def argmax_pads_otherwise(call):
    axes = zip(call.op.kernel, call.op.stride, call.op.pads)
    return call.arguments.get("return_indices") and any(
        max(k - s, 0) // 2 < p[0] for k, s, p in axes
    )


def both_at_minimum(call, a, b):
    return (a == b) & (a == (-np.inf if a.dtype.kind == "f" else np.iinfo(a.dtype).min))


NO_WINDOW = ("a window that fits nowhere is refused", accepts(has_no_output))
LACKS_TYPE = "the framework lacks the element type"

KNOWN = {
    "tensorflow": [
        NO_WINDOW,
        (LACKS_TYPE, refuses("not in the list of allowed values|Could not find device for node")),
        (
            "not implemented on TensorFlow's CPU",
            refuses(
                "only supports dilated rates of 1|not yet support dilation|equal length strides|Number of channels in filter .*Conv3D"
            ),
        ),
        ("an output_shape that fits only VALID needs no padding argument", defaults_to_valid),
        ("Keras accepts a list of strides that is too long", accepts(has_wrong_strides)),
        ("stride with dilation", refuses("`strides > 1` not supported in conjunction")),
        (
            "stride with dilation",
            differs(
                lambda c: (
                    c.route == "depthwise_conv2d" and max(c.op.stride) > 1 < max(c.op.dilation)
                )
            ),
        ),
        ("explicit padding with indices", refuses("Expected string for argument 'padding'")),
        (
            "3-D SAME shifts when the total is negative",
            differs(lambda c: "3d" in c.route and has_negative_same_total(c)),
        ),
        (
            "max_pool3d ignores NaN",
            differs(lambda c: c.route == "max_pool3d" and np.isnan(c.x).any()),
        ),
        ("erosion at a signed type's minimum", differs(erodes_to_the_minimum)),
    ],
    "mindspore": [
        NO_WINDOW,
        (LACKS_TYPE, refuses("must be a type of|Unsupported data type")),
        ("MaxPoolWithArgmax pads SAME without the input's size", differs(argmax_pads_otherwise)),
        ("float64 pools run in float32", float32_inside),
    ],
    "pytorch": [
        NO_WINDOW,
        (LACKS_TYPE, refuses("not implemented for '")),
        (
            "an empty window has index -1",
            differs_only_where(lambda c, a, b: has_empty_window(c) & both_at_minimum(c, a, b)),
        ),
    ],
    "onnx": [
        NO_WINDOW,
        (LACKS_TYPE, refuses("Could not find an implementation|Type Error: Type 'tensor")),
        ("the runtime refuses pads as large as the kernel", refuses(r"pads\[dim\] < kernel_shape")),
        (
            "the runtime pads SAME without the dilation",
            refuses("Dilation not supported for AutoPadType"),
        ),
        (
            "the runtime pads SAME without the dilation",
            lambda call, ours, _: (
                ours and "pool" in call.route and is_same(call) and is_dilated(call)
            ),
        ),
        (
            "the runtime shifts SAME when the total is negative",
            differs(lambda c: "transpose" not in c.route and has_negative_same_total(c)),
        ),
        (
            "the runtime garbles output_padding from the stride up",
            differs(has_output_padding_past_stride),
        ),
        ("the runtime shortens a transposed SAME", differs(transposed_same_extends)),
        (
            "the runtime applies ceil_mode to auto_pad",
            differs(
                lambda c: c.arguments.get("ceil_mode") and c.arguments.get("auto_pad") == "VALID"
            ),
        ),
        (
            "NaN, -inf and empty windows follow PyTorch",
            differs(
                lambda c: c.op.kind == "max_pool" and (has_non_finite(c) or has_empty_window(c))
            ),
        ),
        ("the runtime gives no index for a type's minimum", differs_only_where(both_at_minimum)),
        (
            "the runtime accepts what the specification forbids",
            accepts(
                lambda c: (
                    has_wrong_strides(c)
                    or has_too_much_output_padding(c)
                    or {"pads", "auto_pad"} <= c.arguments.keys()
                )
            ),
        ),
    ],
}


def lacks_type(call, refusal):
    return dict(KNOWN[call.dialect])[LACKS_TYPE](call, None, refusal)
