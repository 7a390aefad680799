#include "core/ops/geometry.h"

#include "core/base/arith.h"

#include <inttypes.h>

const char *sp_axis_name(const sp_op *op, int index)
{
    static const char *const names[SP_MAX_RANK] = {"depth", "height", "width"};
    if (op->rank > SP_MAX_RANK || index < 0 || index >= op->rank)
        return "unknown";
    return names[SP_MAX_RANK - op->rank + index];
}

static bool check_ranges(const sp_op *op, int index, int64_t least_padding, sp_error *error)
{
    const sp_axis *axis = &op->axes[index];
    const struct {
        const char *field;
        int64_t value, least;
    } sizes[] = {
        {"input", axis->input, 1},
        {"kernel", axis->kernel, 1},
        {"stride", axis->stride, 1},
        {"dilation", axis->dilation, 1},
        {"padding", axis->before, least_padding},
        {"padding", axis->after, least_padding},
        {"output_padding", axis->output_padding, 0},
        {"output", axis->output, 0},
    };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (sizes[i].value < sizes[i].least)
            return sp_fail(error, SP_VALUE_ERROR, sizes[i].field,
                           "%s must be at least %" PRId64 ", got %" PRId64 " on %s", sizes[i].field,
                           sizes[i].least, sizes[i].value, sp_axis_name(op, index));
        if (sizes[i].value >= SP_SIZE_LIMIT)
            return sp_fail(error, SP_TOO_LARGE, sizes[i].field,
                           "%s must be below 2^56, got %" PRId64 " on %s", sizes[i].field,
                           sizes[i].value, sp_axis_name(op, index));
    }
    return true;
}

/* Checks what all shape rules ask of an axis, and sets the effective kernel. */
static bool start_extent(const sp_op *op, int index, int64_t least_padding, sp_extent *extent,
                         sp_error *error)
{
    if (!check_ranges(op, index, least_padding, error))
        return false;
    const sp_axis *axis = &op->axes[index];
    /* A size that the op would ignore means that the caller expects another result. */
    if (op->pad_mode != SP_PAD_EXPLICIT && (axis->before != 0 || axis->after != 0))
        return sp_fail(error, SP_VALUE_ERROR, "pad_mode",
                       "before and after are %" PRId64 " and %" PRId64
                       " on %s, which needs the pad_mode SP_PAD_EXPLICIT",
                       axis->before, axis->after, sp_axis_name(op, index));
    *extent = (sp_extent){.effective_kernel = sp_times(axis->kernel - 1, axis->dilation) + 1};
    if (extent->effective_kernel > SP_SIZE_LIMIT)
        return sp_fail(error, SP_TOO_LARGE, "dilation", "kernel x dilation overflows on %s",
                       sp_axis_name(op, index));
    return true;
}

/* `same_total` is what the SAME modes would have to add; below zero they add nothing. */
static void split_padding(sp_pad_mode mode, const sp_axis *axis, int64_t same_total,
                          sp_extent *extent)
{
    int64_t total = sp_max(same_total, 0);
    switch (mode) {
    case SP_PAD_VALID:
        break;
    case SP_PAD_SAME:
    case SP_PAD_SAME_LOWER:
        extent->before = (total + (mode == SP_PAD_SAME_LOWER)) / 2;
        extent->after = total - extent->before;
        break;
    case SP_PAD_CAUSAL:
        extent->before = extent->effective_kernel - 1;
        break;
    case SP_PAD_EXPLICIT:
        extent->before = axis->before;
        extent->after = axis->after;
        break;
    }
}

bool sp_resolve_forward_axis(const sp_op *op, int index, sp_extent *extent, sp_error *error)
{
    if (!start_extent(op, index, -SP_SIZE_LIMIT, extent, error))
        return false;
    const sp_axis *axis = &op->axes[index];
    if (axis->output_padding != 0 || axis->output != 0) {
        const char *field = axis->output != 0 ? "output" : "output_padding";
        return sp_fail(error, SP_VALUE_ERROR, field,
                       "%s is set on %s, but only a transposed convolution takes it", field,
                       sp_axis_name(op, index));
    }
    int64_t cropped = -sp_min(axis->before, 0) - sp_min(axis->after, 0);
    if (cropped >= axis->input)
        return sp_fail(error, SP_VALUE_ERROR, "padding",
                       "negative padding crops %" PRId64
                       " cells on %s, but the input has only %" PRId64 ", and one must remain",
                       cropped, sp_axis_name(op, index), axis->input);
    int64_t window = extent->effective_kernel;
    int64_t same_end = (sp_ceil_div(axis->input, axis->stride) - 1) * axis->stride + window;
    split_padding(op->pad_mode, axis, same_end - axis->input, extent);
    extent->padded = extent->before + axis->input + extent->after;

    int64_t slack = extent->padded - window;
    int64_t last = sp_floor_div(slack, axis->stride);
    if (op->ceil_mode) {
        /* Round up, but never to a window that starts after the input's last cell. */
        last = sp_ceil_div(slack, axis->stride);
        last -= last * axis->stride >= extent->padded - sp_max(extent->after, 0);
    }
    if (last < 0)
        return sp_fail(
            error, SP_VALUE_ERROR, "kernel",
            "the window spans %" PRId64 " cells on %s (kernel %" PRId64 ", dilation %" PRId64
            "), but the padded input has only %" PRId64 "; pad the input or shrink the window",
            window, sp_axis_name(op, index), axis->kernel, axis->dilation, extent->padded);

    int64_t end = last * axis->stride + window;
    extent->output = last + 1;
    extent->overhang = sp_max(end - extent->padded, 0);
    extent->dropped = sp_min(sp_max(extent->before + axis->input - end, 0), axis->input);
    return true;
}

bool sp_resolve_transposed_axis(const sp_op *op, int index, sp_extent *extent, sp_error *error)
{
    if (!start_extent(op, index, 0, extent, error))
        return false;
    const sp_axis *axis = &op->axes[index];
    int64_t same_output = sp_times(axis->input, axis->stride);
    if (same_output == SP_SIZE_LIMIT)
        return sp_fail(error, SP_TOO_LARGE, "stride", "input x stride overflows on %s",
                       sp_axis_name(op, index));
    extent->padded = same_output - axis->stride + extent->effective_kernel;
    int64_t extended = extent->padded + axis->output_padding;

    int64_t output = axis->output;
    if (output == 0 && (op->pad_mode == SP_PAD_SAME || op->pad_mode == SP_PAD_SAME_LOWER))
        output = same_output;
    split_padding(op->pad_mode, axis, extended - output, extent);
    if (output == 0)
        output = extended - extent->before - extent->after;
    if (output < 1)
        return sp_fail(error, SP_VALUE_ERROR, "padding",
                       "the padding crops %" PRId64
                       " cells on %s, but the result has only %" PRId64,
                       extent->before + extent->after, sp_axis_name(op, index), extended);
    extent->output = output;
    extent->after = extent->padded - extent->before - output;
    return true;
}

int64_t sp_longest_adaptive_window(int64_t input, int64_t output)
{
    /* A window starts at most (output - gcd) / output past the edge of a cell. */
    return sp_ceil_div(input + output - sp_gcd(input, output), output);
}

bool sp_resolve_adaptive_axis(const sp_op *op, int index, sp_extent *extent, sp_error *error)
{
    if (!start_extent(op, index, 0, extent, error))
        return false;
    const sp_axis *axis = &op->axes[index];
    if (axis->kernel != 1 || axis->stride != 1 || axis->dilation != 1 || axis->output_padding != 0)
        return sp_fail(error, SP_VALUE_ERROR, "kernel",
                       "an adaptive pool's windows follow from its output, so on %s its kernel, "
                       "stride and dilation must be 1, and its output_padding 0",
                       sp_axis_name(op, index));
    int64_t output = axis->output ? axis->output : axis->input;
    int64_t longest = sp_longest_adaptive_window(axis->input, output);
    *extent = (sp_extent){.effective_kernel = longest, .padded = axis->input, .output = output};
    return true;
}

sp_cells sp_adaptive_window(int64_t input, int64_t output, int64_t index)
{
    if (input < 1 || index < 0 || index >= output)
        return (sp_cells){0, 0};
    __int128 start = (__int128)index * input;
    int64_t first = (int64_t)(start / output), last = (int64_t)((start + input - 1) / output);
    return (sp_cells){first, last - first + 1};
}

int64_t sp_locate(int64_t position, int64_t input, int64_t after, sp_fill fill)
{
    if (position >= 0 && position < input)
        return position;
    if (input < 1 || position >= input + after)
        return SP_IGNORED_CELL;
    switch (fill) {
    case SP_FILL_CONSTANT:
        return SP_CONSTANT_CELL;
    case SP_FILL_REFLECT: {
        int64_t phase = sp_mod(position, sp_max(2 * input - 2, 1));
        return phase < input ? phase : 2 * input - 2 - phase;
    }
    case SP_FILL_SYMMETRIC: {
        int64_t phase = sp_mod(position, 2 * input);
        return phase < input ? phase : 2 * input - 1 - phase;
    }
    case SP_FILL_EDGE:
        return position < 0 ? 0 : input - 1;
    case SP_FILL_WRAP:
        return sp_mod(position, input);
    default:
        return SP_IGNORED_CELL;
    }
}
