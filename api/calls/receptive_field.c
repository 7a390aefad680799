#include "api/calls/receptive_field.h"

#include <math.h>

/* Output j reads the op's input from j x stride + first to j x stride + last. */
typedef struct span {
    double first, last;
} span;

/* How far into the input the sources of `padded` cells of padding may lie, counted from the end
 * that they adjoin. */
static double depth_of_sources(sp_fill fill, double padded, double input)
{
    double depth = fill == SP_FILL_WRAP        ? input
                   : fill == SP_FILL_REFLECT   ? padded
                   : fill == SP_FILL_SYMMETRIC ? padded - 1
                                               : 0;
    return fmin(depth, input - 1);
}

/* Padding that repeats input cells makes the first and last windows read cells outside them. */
static span forward_span(const sp_op *op, const sp_axis *a, const sp_extent *e)
{
    double input = (double)a->input, before = (double)e->before;
    span s = {-before, (double)e->effective_kernel - 1 - before};
    if (op->fill == SP_FILL_IGNORED || op->fill == SP_FILL_CONSTANT)
        return s;
    double last_start = (double)((e->output - 1) * a->stride);
    double after = fmin(last_start + s.last - (input - 1), (double)e->after);
    if (before > 0)
        s.last = fmax(s.last, depth_of_sources(op->fill, before, input));
    if (after > 0)
        s.first = fmin(s.first, input - 1 - depth_of_sources(op->fill, after, input) - last_start);
    return s;
}

receptive_field receptive_field_through(receptive_field input, const sp_op *op,
                                        const sp_geometry *geometry, int axis)
{
    const sp_extent *e = &geometry->axes[axis];
    double stride = (double)op->axes[axis].stride, before = (double)e->before;
    double extra = (double)(e->effective_kernel - 1), middle = extra / 2 - before;
    span s;
    if (op->kind == SP_ADAPTIVE_AVG_POOL || op->kind == SP_ADAPTIVE_MAX_POOL) {
        /* A window's ends are rounded outwards, each by less than a cell. */
        bool is_even = op->axes[axis].input % e->output == 0;
        double rounding = is_even ? 0 : 1 - 1 / (double)e->output;
        stride = (double)op->axes[axis].input / (double)e->output;
        s = (span){-rounding, stride - 1 + rounding};
        middle = (stride - 1) / 2;
    } else if (op->kind == SP_CONV_TRANSPOSE || op->kind == SP_MAX_UNPOOL) {
        s = (span){(before - extra) / stride, before / stride};
        middle = -middle / stride;
        stride = 1 / stride;
    } else {
        s = forward_span(op, &op->axes[axis], e);
    }
    return (receptive_field){.size = input.size + (s.last - s.first) * input.stride,
                             .stride = input.stride * stride,
                             .offset = input.offset + s.first * input.stride,
                             .centre = input.centre + middle * input.stride};
}

receptive_field receptive_field_union(receptive_field first, receptive_field second,
                                      int64_t outputs)
{
    /* With unequal strides, the second field drifts against the first from output to output. */
    double drift = (double)(outputs - 1) * (second.stride - first.stride);
    double begin = fmin(first.offset, second.offset + fmin(drift, 0));
    double end = fmax(first.offset + first.size, second.offset + second.size + fmax(drift, 0));
    return (receptive_field){end - begin, first.stride, begin, first.centre};
}
