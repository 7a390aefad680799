#include "core/engine/select.h"

#include "core/ops/quantization.h"

#include <math.h>

/* Each is defined by a file in algorithms/. */
extern const sp_algorithm sp_dense, sp_stencils, sp_dots, sp_planes, sp_bands, sp_winograd,
    sp_separable, sp_fft, sp_pooling, sp_rows, sp_scanning, sp_footprints, sp_regions, sp_scatter;
/* And these by a file in quantized/. */
extern const sp_algorithm sp_quantized_dense, sp_quantized_depthwise, sp_quantized_average;

static const sp_algorithm *const algorithms[SP_ALGORITHM_COUNT] = {
    [SP_ALGORITHM_DENSE] = &sp_dense,
    [SP_ALGORITHM_STENCIL] = &sp_stencils,
    [SP_ALGORITHM_DOTS] = &sp_dots,
    [SP_ALGORITHM_PLANES] = &sp_planes,
    [SP_ALGORITHM_BANDS] = &sp_bands,
    [SP_ALGORITHM_WINOGRAD] = &sp_winograd,
    [SP_ALGORITHM_SEPARABLE] = &sp_separable,
    [SP_ALGORITHM_FFT] = &sp_fft,
    [SP_ALGORITHM_POOLING] = &sp_pooling,
    [SP_ALGORITHM_ROWS] = &sp_rows,
    [SP_ALGORITHM_SCANNING] = &sp_scanning,
    [SP_ALGORITHM_FOOTPRINT] = &sp_footprints,
    [SP_ALGORITHM_REGIONS] = &sp_regions,
    [SP_ALGORITHM_SCATTER] = &sp_scatter,
    [SP_ALGORITHM_QUANTIZED_DENSE] = &sp_quantized_dense,
    [SP_ALGORITHM_QUANTIZED_DEPTHWISE] = &sp_quantized_depthwise,
    [SP_ALGORITHM_QUANTIZED_AVERAGE] = &sp_quantized_average,
};

/* A patch is padded before it is widened, so the input's type must hold the padding's value. */
static bool input_holds_fill(const sp_op *op)
{
    double fill = op->fill_value.f;
    if (op->input.dtype == SP_UINT8)
        return fill >= 0 && fill <= UINT8_MAX && fill == floor(fill);
    return fill == sp_narrow(op->input.dtype, op->fill_value).f;
}

/* Whether patches and canvases can convert between the op's type and those of its tensors. */
static bool tiles_can_convert(const sp_problem *problem)
{
    const sp_op *op = &problem->op;
    if (sp_is_quantized(op) || (op->input.dtype == op->dtype && op->output.dtype == op->dtype))
        return true;
    if (problem->kind->is_transposed || op->precision != SP_PRECISION_NATIVE)
        return false;
    /* Only a sum's ignored cells hold a value, 0, that every type has. */
    return op->input.dtype == op->dtype ||
           (problem->kind->reduction == SP_WINDOW_SUM && input_holds_fill(op));
}

static bool needs_reference(const sp_problem *problem)
{
    if (problem->op.batch == 0)
        return true;
    /* Unpooling has no padding and no arithmetic, so its algorithm is always exact. */
    if (problem->kind->reads_indices)
        return false;
    return problem->op.precision == SP_PRECISION_EXACT || !tiles_can_convert(problem);
}

const sp_algorithm *sp_select(const sp_plan *plan, const sp_weights *weights, unsigned allowed)
{
    const sp_problem *problem = &plan->problem;
    if (needs_reference(problem))
        return NULL;
    const sp_kind_info *kind = problem->kind;
    allowed &= sp_is_quantized(&problem->op) ? kind->quantized_algorithms : kind->algorithms;
    const sp_algorithm *cheapest = NULL;
    double least = INFINITY;
    for (int id = 0; id < SP_ALGORITHM_COUNT; id++) {
        bool is_candidate = allowed & (1U << id);
        if (!is_candidate || !algorithms[id]->applies(plan, weights))
            continue;
        double cost = algorithms[id]->cost(plan);
        if (!cheapest || cost < least) {
            cheapest = algorithms[id];
            least = cost;
        }
    }
    return cheapest;
}
