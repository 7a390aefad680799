/* Convolution from many channels to very few, as in the last layer of a network that makes an
 * image. Vectors run along the input channels. */
#include "core/base/arith.h"
#include "core/engine/algorithms/dense.h"
#include "core/engine/tiling/totals.h"
#include "core/kernels/box.h"

/* Packs pass->weights as [output channel][tap][input channel]. */
static bool pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_line *z = &pass->lines[SP_Z], *y = &pass->lines[SP_Y], *x = &pass->lines[SP_X];
    int64_t size = plan->lane_size, tap = problem->group_in, depth = sp_pass_taps(pass) * tap;
    void *packed = sp_plan_allocate(plan, sp_times(problem->geometry.out_channels, depth), size);
    const sp_span spans[] = {
        {problem->geometry.groups, problem->group_out * depth, problem->filter.group},
        {problem->group_out, depth, problem->filter.out},
        {z->taps, y->taps * x->taps * tap, z->filter_step},
        {y->taps, x->taps * tap, y->filter_step},
        {x->taps, tap, x->filter_step},
        {tap, 1, problem->filter.in},
    };
    if (packed)
        sp_copy_box(plan->meter, plan->kernels, size, packed,
                    (const char *)weights->filter + pass->filter_offset * size, spans, 6);
    pass->weights = packed;
    pass->bias = weights->bias; /* the plan's own copy */
    return packed != NULL;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    return sp_dense_prepare(plan, pass, weights, pack);
}

static void compute(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas,
                    const sp_pixels *pixels)
{
    const sp_plan *plan = tile->plan;
    int64_t size = plan->lane_size, total = tile->count[SP_OUT];
    int64_t first = tile->first[SP_GROUP] * plan->problem.group_out + tile->first[SP_OUT];
    int64_t lanes = plan->kernels->lanes;
    /* Each lane has a sum of its own, of up to twice its share when the channels are ragged.
     * Whether taps could be joined depends on the tile, and the order of a sum must not. */
    const sp_multiplier multiplier = {plan->kernels->dots, SP_LONGEST_SUM / 2 * lanes, lanes,
                                      false};
    sp_product product = {.weight_step = sp_pass_taps(tile->pass) * plan->problem.group_in};
    for (int64_t done = 0; done < total; done += product.channels) {
        product.channels = total - done == 4 ? 2 : sp_min(total - done, SP_DOT_CHANNELS);
        product.out = canvas->data + done * size;
        product.weights =
            (const char *)tile->pass->weights + (first + done) * product.weight_step * size;
        product.bias = (const char *)tile->pass->bias + (first + done) * size;
        sp_dense_multiply(tile, patch, pixels, &multiplier, product);
    }
}

static void run(const sp_tile *tile)
{
    sp_dense_visit(tile, compute);
}

const sp_algorithm sp_dots = {.name = "dots", .prepare = prepare, .run = run, .lends = true};
