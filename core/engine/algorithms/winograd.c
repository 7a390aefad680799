/* Plans and runs the convolution that winograd_form.h describes. */
#include "core/base/arith.h"
#include "core/engine/algorithms/winograd_filter.h"
#include "core/engine/algorithms/winograd_guard.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/tiles.h"

#include <math.h>

/* Keeps the arrays of points out of each other's cache sets. */
enum { STAGGER = SP_ALIGNMENT / sizeof(float) };

static sp_winograd_form form_of(const sp_problem *problem)
{
    sp_winograd_form form = {.piece_count = 1, .points = 1};
    for (int axis = SP_Z, i = problem->op.rank - SP_MAX_RANK; axis <= SP_X; axis++, i++) {
        int64_t taps = i < 0 ? 1 : problem->op.axes[i].kernel;
        bool is_transformed = axis != SP_Z && taps > 1;
        form.block[axis] = is_transformed ? SP_BLOCK_OUT : 1;
        form.piece[axis] = is_transformed ? SP_PIECE_TAPS : 1;
        form.pieces[axis] = sp_ceil_div(taps, form.piece[axis]);
        form.piece_count *= form.pieces[axis];
        form.points *= is_transformed ? SP_BLOCK_IN : 1;
    }
    form.depth = sp_times(form.piece_count, problem->group_in);
    return form;
}

/* ---- Planning ---- */

/* Measured. */
enum { TILE_BYTES = 128 << 10, LEAST_TILE_BLOCKS = 20, LEAST_TILE_ROWS = 60 };

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    sp_winograd_state *state = pass->state;
    const sp_winograd_form *form = &state->form;
    state->form = form_of(&plan->problem);
    int64_t panel = plan->kernels->panel, outputs = form->block[SP_Y] * form->block[SP_X];
    /* Each tile streams the whole transformed filter, so it needs enough blocks to hide that. */
    sp_tiling tiling = {
        .bytes = TILE_BYTES,
        .align[SP_OUT] = panel,
        .least[SP_OUT] = 2 * panel,
        .least_pixels = outputs * (form->points == SP_POINTS ? LEAST_TILE_BLOCKS : LEAST_TILE_ROWS),
        .one_group = true,
        .work = (double)(form->depth * form->points) / (double)outputs * 4 / 3,
    };
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        tiling.align[axis] = pass->block[axis] = form->block[axis];
        pass->overreach[axis] = form->pieces[axis] * form->piece[axis] - pass->lines[axis].taps;
    }
    sp_cut(plan, pass, &tiling);
    sp_dense_reserve(plan, pass);

    int64_t blocks = 1;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        blocks *= sp_ceil_div(pass->cuts[axis].largest, form->block[axis]);
    sp_guard_reserve(plan, pass, blocks);
    state->points_in =
        sp_reserve(pass, form->points * (blocks * form->depth + STAGGER), sizeof(float));
    state->points_out = sp_reserve(pass, form->points * (blocks * panel + STAGGER), sizeof(float));
    state->rows_in = sp_reserve(pass, blocks, sizeof(int64_t));
    state->rows_out = sp_reserve(pass, blocks, sizeof(int64_t));
    return sp_winograd_pack(plan, pass, weights);
}

/* ---- Running ---- */

/* `product` is that of the first point, and each next one lies `steps` further on. */
static void multiply_kept_points(const sp_tile *tile, sp_panel panel, sp_product product,
                                 sp_span steps)
{
    const sp_winograd_state *state = tile->pass->state;
    int64_t points = state->form.points, rows = sp_point_rows(tile->pass);
    const float *in = product.in, *weights = state->points + points * rows * panel.place;
    float *out = product.out;
    product.channels = panel.width;
    product.run_length = state->form.depth;
    for (int point = 0; point < points; point++) {
        if (!sp_spend(tile->meter, product.pixels * product.run_length))
            return;
        product.in = in + point * steps.from;
        product.out = out + point * steps.to;
        product.weights = weights + point * rows * panel.width;
        product.prefetches_next = tile->plan->cold && point < points - 1;
        tile->plan->kernels->multiply_points(&product);
    }
}

/* The same for a filter that is transformed as it is used. */
static void multiply_taps(const sp_tile *tile, sp_panel panel, sp_product whole, sp_span steps)
{
    const sp_plan *plan = tile->plan;
    const sp_winograd_form *form = &sp_winograd_state_of(tile->pass)->form;
    sp_tap_product product = {.width = panel.width,
                              .out = {whole.out, steps.to, plan->kernels->panel},
                              .blocks = whole.pixels};
    for (int64_t first = 0; first < form->depth; first += product.depth) {
        int64_t left = plan->problem.group_in - first % plan->problem.group_in;
        product.depth = sp_min(left, SP_PART_LENGTH);
        if (!sp_spend(tile->meter, form->points * product.blocks * product.depth))
            return;
        product.taps = sp_filter_transform(plan, tile->pass, panel, first, product.depth, NULL);
        product.next_taps = sp_min(left - product.depth, product.depth) * panel.width;
        product.in = (sp_grid){(float *)whole.in + first, steps.from, form->depth};
        product.accumulates = first > 0;
        plan->kernels->multiply_taps(&product);
    }
}

/* Writes the points of each block as a row of `points`. The next point's rows lie `step` further.
 */
static void transform_inputs(const sp_tile *tile, const sp_patch *patch,
                             const sp_block_lists *sorted, float *points, int64_t step)
{
    const sp_winograd_form *form = &sp_winograd_state_of(tile->pass)->form;
    for (int64_t piece = 0; piece < form->piece_count; piece++) {
        sp_corner tap = sp_first_tap_of_piece(form, piece);
        for (int64_t b = 0; b < sorted->count; b++) {
            sp_transform t = sp_input_block(form, patch, sorted->corners[b], tap);
            t.points = points + b * form->depth + piece * t.channels;
            t.point_step = step;
            if (!sp_spend(tile->meter, form->points * t.channels))
                return;
            tile->plan->kernels->transform_input(&t);
        }
    }
}

/* The block of the canvas at `corner`, from a channel on. */
static sp_transform output_block(const sp_tile *tile, const sp_view *canvas, sp_corner c,
                                 int64_t channel)
{
    float *first = (float *)canvas->data +
                   sp_view_offset(canvas, (int64_t[]){c.at[SP_Z], c.at[SP_Y], c.at[SP_X], channel});
    return sp_describe_block(&sp_winograd_state_of(tile->pass)->form,
                             (sp_grid){first, canvas->step[SP_Y], canvas->step[SP_X]},
                             sp_block_size(tile, c, SP_Y), sp_block_size(tile, c, SP_X));
}

static void compute_blocks(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas,
                           const sp_block_lists *sorted)
{
    const sp_kernels *kernels = tile->plan->kernels;
    const sp_winograd_state *state = tile->pass->state;
    int64_t blocks = sorted->count, depth = state->form.depth;
    sp_span steps = {.to = blocks * kernels->panel + STAGGER, .from = blocks * depth + STAGGER};
    float *points_in = (void *)(tile->scratch + state->points_in);
    float *points_out = (void *)(tile->scratch + state->points_out);
    int64_t *rows_in = (void *)(tile->scratch + state->rows_in);
    int64_t *rows_out = (void *)(tile->scratch + state->rows_out);
    for (int64_t b = 0; b < blocks; b++) {
        rows_in[b] = b * depth;
        rows_out[b] = b * kernels->panel;
    }
    transform_inputs(tile, patch, sorted, points_in, steps.from);

    sp_product product = {.in = points_in,
                          .out = points_out,
                          .pixel_in = rows_in,
                          .pixel_out = rows_out,
                          .pixels = blocks};
    for (int64_t done = 0; done < tile->count[SP_OUT]; done += kernels->panel) {
        sp_panel panel = sp_panel_at(tile->plan, tile->first[SP_GROUP], tile->first[SP_OUT] + done);
        (state->points ? multiply_kept_points : multiply_taps)(tile, panel, product, steps);
        if (!sp_spend(tile->meter, blocks * state->form.points * panel.width))
            return;
        for (int64_t b = 0; b < blocks; b++) {
            sp_transform t = output_block(tile, canvas, sorted->corners[b], done);
            t.points = points_out + rows_out[b];
            t.point_step = steps.to;
            t.channels = panel.channels;
            t.bias = (const float *)state->dense.bias + panel.place;
            sp_epilogue epilogue;
            t.epilogue = sp_epilogue_at(tile, canvas, t.block.data, &epilogue);
            kernels->transform_output(&t);
        }
    }
}

static void run(const sp_tile *tile)
{
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile);
    sp_block_lists sorted = sp_sort_blocks(tile, &patch, &canvas);
    if (sorted.count > 0)
        compute_blocks(tile, &patch, &canvas, &sorted);
    if (sorted.direct.count > 0)
        sp_dense_compute(tile, &patch, &canvas, &sorted.direct);
    sp_canvas_close(tile, &canvas);
}

/* ---- When to use it ---- */

enum {
    LEAST_CHANNELS = 16, /* the transforms cost the same for few channels as for many */
    MOST_DEPTH = 1280,   /* with more, the guard would turn away ordinary data */
    MOST_PHASES = 1024,  /* of the dilations, each of which is a pass */
};

/* Transformed weights must neither overflow nor lose bits as subnormal numbers. */
#define LARGEST_WEIGHT 0x1p40
#define SMALLEST_WEIGHT 0x1p-110

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    if (plan->lane_type != SP_FLOAT32 ||
        sp_min(problem->group_in, problem->group_out) < LEAST_CHANNELS)
        return false;
    int64_t phases = 1;
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++) {
        if (axis->stride != 1)
            return false;
        phases = sp_times(phases, axis->dilation);
    }
    sp_winograd_form form = form_of(problem);
    if (form.points == 1 || form.depth > MOST_DEPTH || phases > MOST_PHASES)
        return false;
    /* The transforms are not exact, and whole numbers must stay whole. */
    if (weights->stats.has_few_bits)
        return false;
    return weights->stats.largest < LARGEST_WEIGHT && weights->stats.smallest >= SMALLEST_WEIGHT;
}

/* Measured. The transformed filter is larger, and pays only if enough well-filled blocks share it.
 * With a large filter the direct method waits on memory too, so fewer will do. */
enum { LEAST_BLOCKS = 8, LEAST_BLOCKS_OF_LARGE_FILTER = 4 };
#define CHANNELS_OF_TRANSFORM                                                                      \
    10.0 /* a transform costs as much as a product with so many channels */

static double cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    sp_winograd_form form = form_of(problem);
    double outputs = (double)op->batch, blocks = (double)op->batch; /* of one pass */
    for (int i = 0; i < op->rank; i++) {
        int64_t size = problem->geometry.axes[i].output, dilation = op->axes[i].dilation;
        outputs *= (double)size / (double)dilation;
        blocks *= (double)sp_ceil_div(sp_ceil_div(size, dilation),
                                      form.block[SP_MAX_RANK - op->rank + i]);
    }
    bool is_large = problem->geometry.filter_count > SP_LARGE_FILTER;
    if (blocks < (is_large ? LEAST_BLOCKS_OF_LARGE_FILTER : LEAST_BLOCKS))
        return INFINITY;
    double products = (double)(form.points * form.piece_count) * blocks;
    double transforms =
        CHANNELS_OF_TRANSFORM * (1 / (double)problem->group_out + 1 / (double)form.depth);
    return sp_dense_cost(plan) * products * (1.1 + transforms) /
           ((double)problem->filter_taps * outputs);
}

const sp_algorithm sp_winograd = {
    .name = "winograd",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(sp_winograd_state),
    .shares_weights = true,
    .takes_epilogue = sp_takes_any_epilogue,
    .lower = sp_lower_by_dilation,
    .prepare = prepare,
    .run = run,
};
