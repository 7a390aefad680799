#include "core/ops/kinds.h"

#include <assert.h>

static bool check_no_fill(const sp_op *op, sp_error *error)
{
    if (op->fill != SP_FILL_IGNORED)
        return sp_fail(error, SP_VALUE_ERROR, "fill",
                       "a transposed convolution crops its output and has no cells to fill");
    return true;
}

#define USE(algorithm) (1U << SP_ALGORITHM_##algorithm)

static const sp_kind_info kinds[SP_KIND_COUNT] = {
    [SP_CONV] =
        {
            .name = "convolution",
            .reduction = SP_REDUCE_SUM,
            .has_filter = true,
            .is_convolution = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_add_product,
            .algorithms = USE(DENSE) | USE(STENCIL) | USE(DOTS) | USE(WINOGRAD),
        },
    [SP_CONV_TRANSPOSE] =
        {
            .name = "convolution",
            .reduction = SP_REDUCE_SUM,
            .has_filter = true,
            .is_convolution = true,
            .is_transposed = true,
            .check = check_no_fill,
            .resolve_axis = sp_resolve_transposed_axis,
            .reduce = sp_add_product,
            .algorithms = USE(DENSE) | USE(STENCIL) | USE(DOTS),
        },
    [SP_MAX_POOL] =
        {
            .name = "max pooling",
            .reduction = SP_REDUCE_MAX,
            .takes_indices = true,
            .takes_nan_rule = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_keep_maximum,
            .algorithms = USE(POOLING) | USE(SCANNING),
        },
    [SP_AVG_POOL] =
        {
            .name = "average pooling",
            .reduction = SP_REDUCE_SUM,
            .takes_divisor = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_add_input,
            .conclude = sp_divide_sum,
            .algorithms = USE(POOLING),
        },
    [SP_DILATION] =
        {
            .name = "dilation",
            .reduction = SP_REDUCE_MAX,
            .has_filter = true,
            .takes_footprint = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_dilate_term,
            .algorithms = USE(STENCIL) | USE(POOLING) | USE(FOOTPRINT),
        },
    [SP_EROSION] =
        {
            .name = "erosion",
            .reduction = SP_REDUCE_MIN,
            .has_filter = true,
            .reverses_filter = true,
            .takes_footprint = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_erode_term,
            .algorithms = USE(STENCIL) | USE(POOLING) | USE(FOOTPRINT),
        },
};

const sp_kind_info *sp_kind_info_of(sp_kind kind)
{
    assert((unsigned)kind < SP_KIND_COUNT);
    return &kinds[kind];
}
