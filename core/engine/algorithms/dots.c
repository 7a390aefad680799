/* Convolution from many channels to very few, as in the last layer of a network that makes an
 * image. Vectors run along the input channels. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/dense.h"
#include "core/engine/tiling/totals.h"

#include <math.h>

/* Packs the filter as [output channel][tap][input channel]. */
static bool pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    sp_dense_state *state = pass->state;
    state->bias = weights->bias; /* the plan's own copy */
    return state->weights ? true : sp_pack_by_output(plan, pass, weights, SP_CHANNELS_LAST);
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    return sp_dense_prepare(plan, pass, weights, pack);
}

static void compute(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas,
                    const sp_pixels *pixels)
{
    const sp_plan *plan = tile->plan;
    const sp_dense_state *state = tile->pass->state;
    int64_t size = plan->lane_size, total = tile->count[SP_OUT];
    int64_t first = tile->first[SP_GROUP] * plan->problem.group_out + tile->first[SP_OUT];
    int64_t lanes = plan->kernels->lanes;
    /* Each lane has a sum of its own, of up to twice its share if the channels end in part of a
     * vector. Whether taps could be joined depends on the tile, and the order of a sum must not. */
    const sp_product_method method = {plan->kernels->dots, SP_LONGEST_SUM / 2 * lanes, lanes,
                                      false};
    sp_product product = {.weight_step = sp_pass_taps(tile->pass) * plan->problem.group_in};
    for (int64_t done = 0; done < total; done += product.channels) {
        product.channels = total - done == 4 ? 2 : sp_min(total - done, SP_DOT_CHANNELS);
        product.out = canvas->data + done * size;
        product.weights =
            (const char *)state->weights + (first + done) * product.weight_step * size;
        product.bias = (const char *)state->bias + (first + done) * size;
        sp_dense_multiply(tile, patch, pixels, &method, product);
    }
}

static void run(const sp_tile *tile)
{
    sp_dense_visit(tile, compute);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    return plan->problem.group_in >= plan->kernels->lanes && sp_can_tile_convolution(plan, weights);
}

/* Measured, in cycles. */
#define CYCLES_PER_PRODUCT 0.45 /* of two vectors */
#define CYCLES_PER_LOAD 1.1     /* of a vector, which serves SP_DOT_CHANNELS outputs */
#define CYCLES_PER_OUTPUT 7.0   /* to add up its lanes */
#define CYCLES_PER_INPUT 0.2
#define CYCLES_PER_TRANSPOSED_CELL 0.25

static double cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    if (problem->group_out >= plan->kernels->lanes)
        return INFINITY; /* the dense algorithm fills its vectors */
    sp_window_size window = sp_measure_window(problem);
    double inputs = (double)problem->group_in, outputs = (double)problem->group_out;
    double vectors = window.taps * ceil(inputs / (double)plan->kernels->lanes);
    double per_vector =
        CYCLES_PER_PRODUCT * outputs + CYCLES_PER_LOAD * ceil(outputs / SP_DOT_CHANNELS);
    double cycles =
        (vectors * per_vector + CYCLES_PER_OUTPUT * outputs) / inputs + CYCLES_PER_INPUT;
    if (problem->op.input.layout == SP_CHANNELS_FIRST)
        cycles += CYCLES_PER_TRANSPOSED_CELL * window.new_cells;
    return cycles;
}

const sp_algorithm sp_dots = {
    .name = "dots",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(sp_dense_state),
    .shares_weights = true,
    .prepare = prepare,
    .run = run,
};
