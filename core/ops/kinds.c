#include "core/ops/kinds.h"

#include <assert.h>
#include <math.h>

static bool check_no_fill(const sp_op *op, sp_error *error)
{
    if (op->fill != SP_FILL_IGNORED)
        return sp_fail(error, SP_VALUE_ERROR, "fill",
                       "a transposed convolution crops its output and has no cells to fill");
    return true;
}

static bool check_adaptive_pool(const sp_op *op, sp_error *error)
{
    if (op->pad_mode != SP_PAD_VALID)
        return sp_fail(error, SP_VALUE_ERROR, "pad_mode", "an adaptive pool takes no padding");
    if (op->fill != SP_FILL_IGNORED)
        return sp_fail(error, SP_VALUE_ERROR, "fill", "an adaptive pool has no cells to fill");
    return true;
}

static bool check_norm(const sp_op *op, sp_error *error)
{
    if (!isfinite(op->norm.p) || op->norm.p <= 0)
        return sp_fail(error, SP_VALUE_ERROR, "p", "p must be finite and above 0, got %g",
                       op->norm.p);
    return true;
}

static bool check_unpool(const sp_op *op, sp_error *error)
{
    if (op->index_order == SP_INDEX_NONE)
        return sp_fail(error, SP_VALUE_ERROR, "index_order",
                       "unpooling needs an index_order, which says how to read its indices");
    if (op->fill != SP_FILL_IGNORED)
        return sp_fail(error, SP_VALUE_ERROR, "fill", "unpooling has no padded cells to fill");
    return true;
}

#define USE(algorithm) (1U << SP_ALGORITHM_##algorithm)

static const sp_kind_info kinds[SP_KIND_COUNT] = {
    [SP_CONV] =
        {
            .name = "convolution",
            .reduction = SP_WINDOW_SUM,
            .has_filter = true,
            .is_convolution = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_add_product,
            .reduce_quantized = sp_add_quantized_product,
            .algorithms = USE(DENSE) | USE(STENCIL) | USE(DOTS) | USE(PLANES) | USE(WINOGRAD) |
                          USE(SEPARABLE) | USE(FFT) | USE(BANDS) | USE(POOLING),
            .quantized_algorithms = USE(QUANTIZED_DENSE) | USE(QUANTIZED_DEPTHWISE),
        },
    [SP_CONV_TRANSPOSE] =
        {
            .name = "convolution",
            .reduction = SP_WINDOW_SUM,
            .has_filter = true,
            .is_convolution = true,
            .is_transposed = true,
            .check = check_no_fill,
            .resolve_axis = sp_resolve_transposed_axis,
            .reduce = sp_add_product,
            .reduce_quantized = sp_add_quantized_product,
            .algorithms = USE(DENSE) | USE(STENCIL) | USE(DOTS) | USE(PLANES),
            .quantized_algorithms = USE(QUANTIZED_DENSE) | USE(QUANTIZED_DEPTHWISE),
        },
    [SP_MAX_POOL] =
        {
            .name = "max pooling",
            .reduction = SP_WINDOW_MAX,
            .takes_indices = true,
            .takes_nan_rule = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_keep_maximum,
            .reduce_quantized = sp_keep_maximum,
            .algorithms = USE(POOLING) | USE(ROWS) | USE(SCANNING) | USE(REGIONS),
            .quantized_algorithms = USE(POOLING) | USE(ROWS) | USE(SCANNING) | USE(REGIONS),
        },
    [SP_AVG_POOL] =
        {
            .name = "average pooling",
            .reduction = SP_WINDOW_SUM,
            .takes_divisor = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_add_input,
            .conclude = sp_divide_sum,
            .reduce_quantized = sp_add_quantized_input,
            .algorithms = USE(POOLING) | USE(ROWS) | USE(REGIONS),
            .quantized_algorithms = USE(QUANTIZED_AVERAGE),
        },
    [SP_DILATION] =
        {
            .name = "dilation",
            .reduction = SP_WINDOW_MAX,
            .has_filter = true,
            .takes_footprint = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_dilate_term,
            .algorithms = USE(STENCIL) | USE(POOLING) | USE(ROWS) | USE(FOOTPRINT),
        },
    [SP_EROSION] =
        {
            .name = "erosion",
            .reduction = SP_WINDOW_MIN,
            .has_filter = true,
            .reverses_filter = true,
            .takes_footprint = true,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_erode_term,
            .algorithms = USE(STENCIL) | USE(POOLING) | USE(ROWS) | USE(FOOTPRINT),
        },
    [SP_ADAPTIVE_MAX_POOL] =
        {
            .name = "adaptive max pooling",
            .reduction = SP_WINDOW_MAX,
            .is_adaptive = true,
            .even_kind = SP_MAX_POOL,
            .takes_indices = true,
            .takes_nan_rule = true,
            .check = check_adaptive_pool,
            .resolve_axis = sp_resolve_adaptive_axis,
            .reduce = sp_keep_maximum,
            .reduce_quantized = sp_keep_maximum,
            .algorithms = USE(REGIONS),
            .quantized_algorithms = USE(REGIONS),
        },
    [SP_ADAPTIVE_AVG_POOL] =
        {
            .name = "adaptive average pooling",
            .reduction = SP_WINDOW_SUM,
            .is_adaptive = true,
            .even_kind = SP_AVG_POOL,
            .check = check_adaptive_pool,
            .resolve_axis = sp_resolve_adaptive_axis,
            .reduce = sp_add_input,
            .conclude = sp_divide_sum,
            .reduce_quantized = sp_add_quantized_input,
            .algorithms = USE(REGIONS),
        },
    [SP_LP_POOL] =
        {
            .name = "Lp pooling",
            .reduction = SP_WINDOW_SUM,
            .takes_norm = true,
            .check = check_norm,
            .resolve_axis = sp_resolve_forward_axis,
            .reduce = sp_add_power,
            .conclude = sp_take_root,
            .algorithms = USE(POOLING) | USE(ROWS) | USE(REGIONS),
        },
    [SP_MAX_UNPOOL] =
        {
            .name = "unpooling",
            .reduction = SP_WINDOW_LAST,
            .is_transposed = true,
            .reads_indices = true,
            .takes_indices = true,
            .check = check_unpool,
            .resolve_axis = sp_resolve_transposed_axis,
            .reduce = sp_keep_last,
            .algorithms = USE(SCATTER),
        },
};

const sp_kind_info *sp_kind_info_of(sp_kind kind)
{
    assert((unsigned)kind < SP_KIND_COUNT);
    return &kinds[kind];
}
