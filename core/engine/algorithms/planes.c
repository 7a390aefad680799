/* Direct convolution with vectors along the rows of each plane. Channels-first tensors need no
 * transposing, and a few output channels waste no lanes. */
#include "core/base/arith.h"
#include "core/base/parts.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/dense.h"
#include "core/engine/tiling/tiles.h"
#include "core/engine/tiling/totals.h"

#include <math.h>

enum {
    TILE_BYTES = 256 << 10, /* measured, like the next two */
    LEAST_TILE_VECTORS = 16,
    CROWDING_STEP = 1024, /* planes that lie a multiple of so many bytes apart share cache sets */
    VECTOR_GRAIN = 4,     /* multiples of the kernel's register block */
    CHANNEL_GRAIN = 24,
};

/* Packs the filter as [output channel][input channel][tap]. */
static bool pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    sp_dense_state *state = pass->state;
    state->bias = weights->bias; /* the plan's own copy */
    return state->weights ? true : sp_pack_by_output(plan, pass, weights, SP_CHANNELS_FIRST);
}

static bool is_pointwise(const sp_line *line)
{
    return line->taps == 1 && line->stride == 1 && line->origin == 0 &&
           line->outputs == line->input;
}

/* The rows of a pointwise convolution become one long row, if they lie end to end. */
static void join_rows(sp_pass *pass)
{
    sp_line *x = &pass->lines[SP_X];
    for (sp_line *outer = x - 1; outer >= pass->lines; outer--) {
        if (!is_pointwise(x) || !is_pointwise(outer))
            return;
        if (outer->input_step != x->input * x->input_step ||
            outer->output_step != x->outputs * x->output_step)
            return;
        x->input = x->outputs *= outer->outputs;
        outer->input = outer->outputs = 1;
    }
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    int64_t lanes = plan->kernels->lanes, terms = sp_pass_taps(pass) * problem->group_in;
    join_rows(pass);
    pass->planar = pass->contiguous_rows = true;
    pass->min_width = lanes;
    pass->always_copies = problem->group_in > lanes && problem->group_out > CHANNEL_GRAIN &&
                          problem->input.channel * plan->lane_size % CROWDING_STEP == 0;
    sp_tiling tiling = {.bytes = TILE_BYTES,
                        .align[SP_X] = VECTOR_GRAIN * lanes,
                        .align[SP_OUT] = CHANNEL_GRAIN,
                        .least[SP_Y] = pass->lines[SP_Y].taps > 1 ? 4 : 1,
                        .least_pixels = LEAST_TILE_VECTORS * lanes,
                        .one_group = true,
                        .work = (double)(terms * plan->lane_size) / 4};
    sp_cut(plan, pass, &tiling);

    sp_dense_state *state = pass->state;
    int64_t vectors = pass->cuts[SP_Z].largest * pass->cuts[SP_Y].largest *
                      sp_ceil_div(pass->cuts[SP_X].largest, lanes);
    state->pixels_in = sp_reserve(pass, vectors, sizeof(int64_t));
    state->pixels_out = sp_reserve(pass, vectors, sizeof(int64_t));
    pass->slots.offsets = sp_reserve(pass, terms, sizeof(int64_t));
    if (plan->weights_owner)
        sp_dense_share(plan, pass, plan->weights_owner);
    return plan->is_resized ? true : pack(plan, pass, weights);
}

/* Lists the first pixel of each vector. A row's last vector may overlap the one before it. */
static sp_pixels list_vectors(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas)
{
    const sp_view in = sp_patch_by_output(patch);
    int64_t lanes = tile->plan->kernels->lanes, width = canvas->size[SP_X];
    sp_pixels vectors = sp_pixels_empty(tile);
    int64_t at[SP_MAX_RANK + 1] = {0};
    for (at[SP_Z] = 0; at[SP_Z] < canvas->size[SP_Z]; at[SP_Z]++) {
        for (at[SP_Y] = 0; at[SP_Y] < canvas->size[SP_Y]; at[SP_Y]++) {
            for (int64_t next = 0; next < width; next += lanes, vectors.count++) {
                at[SP_X] = sp_min(next, width - lanes);
                vectors.in[vectors.count] = sp_view_offset(&in, at);
                vectors.out[vectors.count] = sp_view_offset(canvas, at);
            }
        }
    }
    return vectors;
}

static void run(const sp_tile *tile)
{
    const sp_plan *plan = tile->plan;
    const sp_line *lines = tile->pass->lines;
    const sp_dense_state *state = tile->pass->state;
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile);
    sp_pixels vectors = list_vectors(tile, &patch, &canvas);
    int64_t *offsets = (int64_t *)(tile->scratch + tile->pass->slots.offsets);
    const int64_t taps[] = {lines[SP_Z].taps, lines[SP_Y].taps, lines[SP_X].taps};
    int64_t terms = sp_patch_terms(tile, &patch, taps, offsets), size = plan->lane_size;
    if (tile->meter->stopped)
        return;

    int64_t first = tile->first[SP_GROUP] * plan->problem.group_out + tile->first[SP_OUT];
    sp_parts part = sp_parts_of(2, (int64_t[]){vectors.count, canvas.channels},
                                (int64_t[]){VECTOR_GRAIN, CHANNEL_GRAIN},
                                sp_max(SP_STEPS_PER_CALL / (terms + plan->kernels->lanes), 1));
    while (sp_next_part(&part)) {
        int64_t channel = first + part.first[1];
        if (!sp_spend(tile->meter, part.count[0] * part.count[1] * (terms + plan->kernels->lanes)))
            return;
        plan->kernels->multiply_planes(
            &(sp_plane_product){.in = patch.view.data,
                                .out = canvas.data + part.first[1] * canvas.channel_step * size,
                                .vector_in = vectors.in + part.first[0],
                                .vector_out = vectors.out + part.first[0],
                                .offsets = offsets,
                                .vectors = part.count[0],
                                .terms = terms,
                                .channels = part.count[1],
                                .out_step = canvas.channel_step,
                                .weights = (const char *)state->weights + channel * terms * size,
                                .bias = (const char *)state->bias + channel * size});
    }
    sp_canvas_close(tile, &canvas);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    double terms = sp_measure_window(&plan->problem).taps * (double)plan->problem.group_in;
    /* A dilated transposed convolution may give one pass all the taps. */
    for (int i = 0; i < plan->problem.op.rank && plan->problem.kind->is_transposed; i++)
        terms *= (double)sp_gcd(plan->problem.op.axes[i].stride, plan->problem.op.axes[i].dilation);
    return terms <= SP_LONGEST_SUM && sp_can_tile_convolution(plan, weights);
}

/* Measured, in cycles. */
#define CYCLES_PER_PRODUCT 0.6 /* of two vectors */
#define CYCLES_PER_LOAD 1.6    /* of an unaligned vector */
#define CYCLES_PER_STORE 3.0

static double cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    if (problem->group_out == 1)
        return INFINITY; /* a stencil uses each vector that it loads for several rows */
    sp_window_size window = sp_measure_window(problem);
    const sp_axis *x = &problem->op.axes[problem->op.rank - 1];
    bool joins = window.taps == 1 && problem->geometry.input_count / problem->op.channels ==
                                         problem->geometry.output_count / problem->op.out_channels;
    int64_t row = sp_outputs_in_row(problem);
    if (joins)
        row = problem->output.batch / problem->geometry.out_channels;
    double outputs = (double)problem->group_out, inputs = (double)problem->group_in;
    double per_vector = window.taps * fmax(CYCLES_PER_PRODUCT * outputs, CYCLES_PER_LOAD) +
                        CYCLES_PER_STORE * outputs / inputs;
    double cycles = per_vector * (double)sp_ceil_div(row, plan->kernels->lanes) / (double)row;
    if (joins && row < VECTOR_GRAIN * plan->kernels->lanes)
        cycles *= 2; /* lone vectors wait on their loads */
    bool is_in_place = joins && x->stride == 1 && problem->op.input.layout == SP_CHANNELS_FIRST;
    return cycles + (is_in_place ? 0 : sp_cost_of_planar_patch(problem)) +
           sp_cost_of_planar_canvas(problem);
}

const sp_algorithm sp_planes = {
    .name = "planes",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(sp_dense_state),
    .shares_weights = true,
    .prepare = prepare,
    .run = run,
};
