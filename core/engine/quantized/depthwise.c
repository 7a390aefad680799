/* Quantized depthwise convolution. A step takes its terms from several taps of one channel.
 *
 * The vectors run along a span: the channels of as many neighbouring cells as it takes to fill
 * whole blocks of columns. Two rows of outputs are summed together where their windows overlap, as
 * one taller window in which each row has weights of 0 for the other's taps. The weights are packed
 * as [block][step][row][column]. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/quantized/convolution.h"
#include "core/engine/quantized/words.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/tiles.h"
#include "core/ops/requantize.h"

#include <string.h>

enum { MOST_TAPS = 2048 };

/* Measured. */
enum { TILE_BYTES = 256 << 10, LEAST_TILE_ROWS = 8 };

typedef struct depthwise_state {
    sp_convolution_state common;
    int64_t span; /* cells */
    int rows;
    int64_t taps[SP_MAX_RANK]; /* of the window that covers all the rows */
    size_t spare_row;          /* scratch for the outputs of a row past the tile's last */
} depthwise_state;

static int64_t block_of(const sp_plan *plan)
{
    return SP_BLOCK_VECTORS * plan->quantized_kernels->lanes;
}

/* ---- Planning ---- */

/* The fewest cells, as a power of 2, that leave at most a 16th of their blocks empty. */
static int64_t choose_span(const sp_plan *plan)
{
    int64_t span = 1, columns = plan->problem.op.channels;
    for (; sp_round_up(columns, block_of(plan)) - columns > columns / 16; columns *= 2)
        span *= 2;
    return span;
}

static void choose_window(const sp_plan *plan, sp_pass *pass)
{
    depthwise_state *state = pass->state;
    sp_packed_filter *filter = &state->common.filter;
    const sp_line *y = &pass->lines[SP_Y];
    int64_t stride = sp_stride_of_line(plan, SP_Y);
    bool rows_overlap = y->dilation == 1 && stride <= 2 && stride < y->taps;
    state->rows = rows_overlap && filter->terms == SP_BYTE_TERMS ? 2 : 1;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        state->taps[axis] = pass->lines[axis].taps;
    state->taps[SP_Y] += (state->rows - 1) * stride;
    filter->steps =
        sp_ceil_div(state->taps[SP_Z] * state->taps[SP_Y] * state->taps[SP_X], filter->terms);
    state->span = choose_span(plan);
    pass->min_width = state->span;
    pass->contiguous_rows = state->span > 1;
    pass->always_copies = true;
}

/* Packs one tap for one row, in all the columns of the span. */
static bool pack_tap(sp_plan *plan, const sp_pass *pass, const void *weights,
                     const int64_t tap[SP_MAX_RANK], int row)
{
    const depthwise_state *state = pass->state;
    const sp_packed_filter *filter = &state->common.filter;
    int64_t block = block_of(plan), channels = plan->problem.op.channels;
    int64_t y = tap[SP_Y] + row * sp_stride_of_line(plan, SP_Y);
    int64_t number = (tap[SP_Z] * state->taps[SP_Y] + y) * state->taps[SP_X] + tap[SP_X];
    sp_term_place place = {.step = plan->problem.filter.group,
                           .term = (int)(number % filter->terms),
                           .is_repeated = row > 0};
    for (; place.column < state->span * channels; place.column += place.count) {
        int64_t channel = place.column % channels, within = place.column % block;
        int64_t step = place.column / block * filter->steps + number / filter->terms;
        place.count = sp_min(channels - channel, block - within);
        place.weight = sp_weight_of_tap(pass, tap) + channel * place.step;
        place.packed = filter->weights + (step * state->rows + row) * block + within;
        if (!sp_pack_term(plan, pass, weights, place))
            return false;
    }
    return true;
}

static bool shuffle_blocks(sp_plan *plan, int32_t *lanes, int64_t blocks, const int32_t *places)
{
    int64_t block = block_of(plan);
    int32_t columns[SP_WIDEST_BLOCK];
    for (int32_t *at = lanes; at < lanes + blocks * block; at += block) {
        if (!sp_spend(plan->meter, block))
            return false;
        memcpy(columns, at, (size_t)block * sizeof *at);
        for (int64_t i = 0; i < block; i++)
            at[places[i]] = columns[i];
    }
    return true;
}

static bool pack(sp_plan *plan, sp_pass *pass, const void *weights)
{
    const depthwise_state *state = pass->state;
    const sp_packed_filter *filter = &state->common.filter;
    const sp_line *y = &pass->lines[SP_Y], *x = &pass->lines[SP_X];
    int64_t channels = plan->problem.op.channels;
    int64_t blocks = sp_ceil_div(state->span * channels, block_of(plan));
    int32_t places[SP_WIDEST_BLOCK];
    plan->quantized_kernels->place_columns(places, filter->terms);
    sp_output_format output = sp_output_format_of(&plan->problem.op);
    sp_columns columns = {1, blocks * block_of(plan), channels,
                          sp_fuses_stage(filter->terms, &output) ? places : NULL};
    if (!sp_begin_packing(plan, pass, columns, state->rows, false))
        return false;
    for (int64_t tap = 0; tap < sp_pass_taps(pass); tap++) {
        const int64_t at[] = {tap / x->taps / y->taps, tap / x->taps % y->taps, tap % x->taps};
        for (int row = 0; row < state->rows; row++)
            if (!pack_tap(plan, pass, weights, at, row))
                return false;
    }
    if (!sp_end_packing(plan, pass))
        return false;
    if (!shuffle_blocks(plan, filter->start, blocks, places))
        return false;
    return shuffle_blocks(plan, filter->weights, blocks * filter->steps * state->rows, places);
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    depthwise_state *state = pass->state;
    const sp_packed_filter *filter = &state->common.filter;
    sp_choose_steps(plan, pass);
    choose_window(plan, pass);
    if (!plan->is_resized && !pack(plan, pass, weights->filter))
        return false;
    sp_tiling tiling = {
        .bytes = TILE_BYTES,
        .align = {[SP_Y] = state->rows, [SP_X] = state->span, [SP_GROUP] = block_of(plan)},
        .least[SP_Y] = pass->lines[SP_Y].taps > 1 ? LEAST_TILE_ROWS : 1,
        .least[SP_X] = 2 * pass->lines[SP_X].taps,
        .least[SP_GROUP] = state->span > 1 ? plan->problem.op.channels : 1,
        .work = (double)(2 * filter->steps) + sp_work_of_stage(filter->stage),
    };
    sp_cut(plan, pass, &tiling);
    const sp_cuts *cuts = pass->cuts;
    int64_t pixels = cuts[SP_Z].largest * sp_ceil_div(cuts[SP_Y].largest, state->rows) *
                     sp_ceil_div(cuts[SP_X].largest, state->span);
    sp_reserve_convolution(plan, pass, pixels, state->rows);
    pass->slots.offsets = sp_reserve(pass, filter->steps * filter->terms, sizeof(int64_t));
    state->spare_row = sp_reserve(pass, state->span * cuts[SP_GROUP].largest, plan->output.size);
    int64_t spare_taps = state->taps[SP_Y] - pass->lines[SP_Y].taps;
    sp_reserve_slack(pass, spare_taps * sp_largest_row(plan, pass) + block_of(plan));
    return true;
}

/* ---- Running ---- */

/* Lists each term's offset. `size` is that of the patch's elements. */
static const int64_t *list_terms(const sp_tile *tile, const sp_patch *patch, int64_t size)
{
    const depthwise_state *state = tile->pass->state;
    int64_t *offsets = (int64_t *)(tile->scratch + tile->pass->slots.offsets);
    int64_t taps = sp_patch_offsets(tile, patch, state->taps, offsets);
    for (int64_t i = 0; i < state->common.filter.steps * state->common.filter.terms; i++)
        offsets[i] = i < taps ? offsets[i] * size : 0;
    return offsets;
}

/* A row's last span is moved back to end with the row, and so computes some outputs again. */
static int64_t list_spans(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas,
                          int64_t size)
{
    const depthwise_state *state = tile->pass->state;
    int64_t *in = (int64_t *)(tile->scratch + state->common.pixels_in), count = 0;
    char **out = (char **)(tile->scratch + state->common.pixels_out);
    char *spare = tile->scratch + state->spare_row;
    const sp_view windows = sp_patch_by_output(patch);
    int64_t span = state->span, last = canvas->size[SP_X] - span,
            out_size = tile->plan->output.size;
    int64_t in_step = windows.step[SP_X] * size, out_step = canvas->step[SP_X] * out_size;
    int64_t out_row = canvas->step[SP_Y] * out_size, rows = state->rows;
    for (int64_t z = 0; z < tile->count[SP_Z]; z++) {
        for (int64_t y = 0; y < tile->count[SP_Y]; y += rows) {
            const int64_t row[] = {z, y, 0, 0};
            int64_t from = sp_view_offset(&windows, row) * size;
            char *to = canvas->data + sp_view_offset(canvas, row) * out_size;
            bool has_second = y + 1 < tile->count[SP_Y];
            char *second = has_second ? to + out_row : spare;
            int64_t second_step = has_second ? out_step : 0;
            for (int64_t x = 0; x < last; x += span, out += rows) {
                in[count++] = from + x * in_step;
                out[rows - 1] = second + x * second_step;
                out[0] = to + x * out_step;
            }
            in[count++] = from + last * in_step;
            out[rows - 1] = second + last * second_step;
            out[0] = to + last * out_step;
            out += rows;
        }
    }
    return count;
}

static void run(const sp_tile *tile)
{
    const sp_plan *plan = tile->plan;
    const depthwise_state *state = tile->pass->state;
    const sp_packed_filter *filter = &state->common.filter;
    bool flips; /* never, since the patch is a copy */
    sp_patch patch = sp_open_steps(tile, &flips);
    sp_view canvas = sp_canvas_open(tile);
    int64_t size = (int64_t)sizeof(int32_t) / filter->terms, block = block_of(plan);
    int64_t spans = list_spans(tile, &patch, &canvas, size), at_once = SP_STRIP_ROWS / state->rows;
    int64_t columns = state->span * tile->count[SP_GROUP];
    sp_integer_sums sums = {.terms = filter->terms,
                            .steps = filter->steps,
                            .offsets = list_terms(tile, &patch, size),
                            .width = block,
                            .rows = state->rows};
    for (int64_t first = 0; first < spans; first += at_once) {
        sums.pixels = sp_min(spans - first, at_once);
        sums.pixel_in = (const int64_t *)(tile->scratch + state->common.pixels_in) + first;
        char **outputs = (char **)(tile->scratch + state->common.pixels_out) + first * state->rows;
        for (int64_t done = 0; done < columns; done += block) {
            if (tile->meter->stopped)
                return;
            sp_strip strip = {.column = tile->first[SP_GROUP] + done,
                              .count = sp_min(block, columns - done),
                              .outputs = outputs,
                              .output_offset = done * plan->output.size};
            sums.in = patch.view.data + done * size;
            sums.weights = filter->weights + strip.column * filter->steps * state->rows;
            sums.start = filter->start + strip.column;
            sp_compute_strip(tile, plan->quantized_kernels->depthwise, &sums, sums.steps, &strip);
        }
    }
    sp_canvas_close(tile, &canvas);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    (void)weights;
    const sp_problem *problem = &plan->problem;
    if (problem->group_in > 1 || problem->group_out > 1)
        return false;
    return problem->filter_taps <=
           (sp_has_wide_sums(&problem->op) ? SP_MOST_WIDE_TERMS : MOST_TAPS);
}

static double cost(const sp_plan *plan)
{
    return sp_measure_window(&plan->problem).taps / (double)plan->quantized_kernels->lanes;
}

const sp_algorithm sp_quantized_depthwise = {
    .name = "quantized depthwise",
    .applies = applies,
    .cost = cost,
    .state_size = sizeof(depthwise_state),
    .shares_weights = true,
    .prepare = prepare,
    .run = run,
};
