/* Quantized convolution with vectors along the output channels.
 *
 * A step takes its terms from neighbouring input channels. A run is the terms that lie end to end
 * in a patch, and it is filled up to whole steps with weights of 0. It is one tap, or for a few
 * channels a whole row of taps. The weights are packed as [panel][step][column]. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/quantized/convolution.h"
#include "core/engine/quantized/words.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/tiles.h"
#include "core/ops/requantize.h"

#include <assert.h>

enum { MOST_STEPS = 4096 /* in one call of the kernel */ };

/* Measured. */
enum { TILE_BYTES = 192 << 10, LEAST_TILE_PIXELS = 96 };

typedef struct dense_state {
    sp_convolution_state common;
    int64_t run_taps, run_steps;
} dense_state;

static int64_t most_steps(const sp_plan *plan)
{
    return sp_has_wide_sums(&plan->problem.op) ? SP_MOST_WIDE_TERMS / SP_WORD_TERMS : MOST_STEPS;
}

static int64_t group_width(const sp_plan *plan)
{
    return sp_round_up(plan->problem.group_out, plan->quantized_kernels->lanes);
}

/* ---- Planning ---- */

static void choose_runs(const sp_plan *plan, sp_pass *pass)
{
    dense_state *state = pass->state;
    sp_packed_filter *filter = &state->common.filter;
    const sp_line *x = &pass->lines[SP_X];
    int64_t channels = plan->problem.group_in;
    bool fills_steps = channels % filter->terms == 0;
    /* A patch leaves out the cells between windows, and may then hold a row tap by tap. */
    bool taps_touch = x->dilation == 1 && sp_stride_of_line(plan, SP_X) <= x->taps;
    state->run_taps = !fills_steps && taps_touch ? x->taps : 1;
    state->run_steps = sp_ceil_div(state->run_taps * channels, filter->terms);
    filter->steps = sp_pass_taps(pass) / state->run_taps * state->run_steps;
    bool widens = filter->terms == SP_WORD_TERMS && plan->input.size == 1;
    pass->always_copies = !fills_steps || widens;
}

static bool pack_panel(sp_plan *plan, const sp_pass *pass, const void *weights, int64_t group,
                       int64_t first)
{
    const sp_problem *problem = &plan->problem;
    const dense_state *state = pass->state;
    const sp_packed_filter *filter = &state->common.filter;
    const sp_line *y = &pass->lines[SP_Y], *x = &pass->lines[SP_X];
    sp_term_place place = {.step = problem->filter.out,
                           .column = group * group_width(plan) + first,
                           .count =
                               sp_min(plan->quantized_kernels->panel, problem->group_out - first)};
    int64_t width = sp_round_up(place.count, plan->quantized_kernels->lanes);
    place.packed = filter->weights + place.column * filter->steps;
    for (int64_t tap = 0; tap < sp_pass_taps(pass); tap++) {
        const int64_t at[] = {tap / x->taps / y->taps, tap / x->taps % y->taps, tap % x->taps};
        place.weight = sp_weight_of_tap(pass, at) + group * problem->filter.group +
                       first * problem->filter.out;
        bool ends_run = (tap + 1) % state->run_taps == 0;
        for (int64_t left = problem->group_in; left > 0; left--) {
            if (!sp_pack_term(plan, pass, weights, place))
                return false;
            place.weight += problem->filter.in;
            if (++place.term == filter->terms || (ends_run && left == 1)) {
                place.term = 0;
                place.packed += width;
            }
        }
    }
    return true;
}

static bool pack(sp_plan *plan, sp_pass *pass, const void *weights)
{
    const sp_problem *problem = &plan->problem;
    sp_columns columns = {problem->geometry.groups, group_width(plan), problem->group_out};
    /* All passes share a stage, so this asks about the longest that any of them can be. */
    int terms = ((const dense_state *)pass->state)->common.filter.terms;
    int64_t steps = sp_times(problem->filter_taps, sp_ceil_div(problem->group_in, terms));
    if (!sp_begin_packing(plan, pass, columns, 1, steps > most_steps(plan)))
        return false;
    for (int64_t group = 0; group < columns.groups; group++)
        for (int64_t first = 0; first < columns.channels; first += plan->quantized_kernels->panel)
            if (!pack_panel(plan, pass, weights, group, first))
                return false;
    return sp_end_packing(plan, pass);
}

/* In units of sp_plan_work(), for one vector of columns. */
static double work_of_vector(const sp_plan *plan, int64_t steps)
{
    enum { STEPS_OF_STAGE = 6 };
    return (double)((steps + STEPS_OF_STAGE) * plan->quantized_kernels->lanes);
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_packed_filter *filter = &((const dense_state *)pass->state)->common.filter;
    sp_choose_steps(plan, pass);
    choose_runs(plan, pass);
    if (!plan->is_resized && !pack(plan, pass, weights->filter))
        return false;
    int64_t vectors = group_width(plan) / plan->quantized_kernels->lanes;
    sp_tiling tiling = {
        .bytes = TILE_BYTES,
        .align[SP_OUT] = plan->quantized_kernels->panel,
        .least[SP_Y] = pass->lines[SP_Y].taps > 1 ? 4 : 1,
        .least_pixels = LEAST_TILE_PIXELS,
        .one_group = true,
        .work =
            work_of_vector(plan, filter->steps) * (double)vectors / (double)plan->problem.group_out,
    };
    sp_cut(plan, pass, &tiling);
    const sp_cuts *cuts = pass->cuts;
    sp_reserve_convolution(plan, pass, cuts[SP_Z].largest * cuts[SP_Y].largest * cuts[SP_X].largest,
                           1);
    pass->slots.offsets = sp_reserve(pass, filter->steps, sizeof(int64_t));
    sp_reserve_slack(pass, SP_BYTE_TERMS);
    return true;
}

/* ---- Running ---- */

/* Lists each step's offset. `size` is that of the patch's elements. */
static const int64_t *list_steps(const sp_tile *tile, const sp_patch *patch, int64_t size)
{
    const sp_pass *pass = tile->pass;
    const dense_state *state = pass->state;
    assert(state->run_taps == 1 || patch->tracks[SP_X].per_tap == 1);
    int64_t *offsets = (int64_t *)(tile->scratch + pass->slots.offsets);
    const int64_t taps[] = {pass->lines[SP_Z].taps, pass->lines[SP_Y].taps,
                            pass->lines[SP_X].taps / state->run_taps};
    /* Each run's offset becomes those of its steps, from the last so that none is overwritten. */
    for (int64_t run = sp_patch_offsets(tile, patch, taps, offsets) - 1; run >= 0; run--) {
        int64_t first = offsets[run] * size, *steps = offsets + run * state->run_steps;
        for (int64_t done = 0, batch; (batch = sp_next_batch(tile->meter, state->run_steps - done));
             done += batch)
            for (int64_t step = done; step < done + batch; step++)
                steps[step] = first + step * (int64_t)sizeof(int32_t);
    }
    return offsets;
}

static int64_t list_pixels(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas,
                           int64_t size)
{
    const sp_convolution_state *state = tile->pass->state;
    int64_t *in = (int64_t *)(tile->scratch + state->pixels_in), count = 0;
    char **out = (char **)(tile->scratch + state->pixels_out);
    const sp_view windows = sp_patch_by_output(patch);
    int64_t cells = tile->count[SP_X], out_size = tile->plan->output.size;
    int64_t in_step = windows.step[SP_X] * size, out_step = canvas->step[SP_X] * out_size;
    for (int64_t z = 0; z < tile->count[SP_Z]; z++) {
        for (int64_t y = 0; y < tile->count[SP_Y]; y++) {
            const int64_t row[] = {z, y, 0, 0};
            int64_t from = sp_view_offset(&windows, row) * size;
            char *to = canvas->data + sp_view_offset(canvas, row) * out_size;
            for (int64_t x = 0; x < cells; x++, count++) {
                in[count] = from + x * in_step;
                out[count] = to + x * out_step;
            }
        }
    }
    return count;
}

static void run(const sp_tile *tile)
{
    const sp_plan *plan = tile->plan;
    const sp_quantized_kernels *kernels = plan->quantized_kernels;
    const sp_convolution_state *state = tile->pass->state;
    const sp_packed_filter *filter = &state->filter;
    sp_patch patch = sp_patch_open(tile);
    if (filter->terms == SP_WORD_TERMS)
        sp_widen_patch(tile, &patch, state->words);
    sp_view canvas = sp_canvas_open(tile);
    int64_t size = (int64_t)sizeof(int32_t) / filter->terms, most = most_steps(plan);
    int64_t pixels = list_pixels(tile, &patch, &canvas, size);
    sp_integer_sums sums = {.terms = filter->terms,
                            .in = patch.view.data,
                            .steps = filter->steps,
                            .offsets = list_steps(tile, &patch, size),
                            .rows = 1,
                            .flips = filter->flips};
    for (int64_t done = 0; done < tile->count[SP_OUT]; done += kernels->panel) {
        sp_strip strip = {
            .column = tile->first[SP_GROUP] * group_width(plan) + tile->first[SP_OUT] + done,
            .count = sp_min(kernels->panel, tile->count[SP_OUT] - done),
            .output_offset = done * plan->output.size,
        };
        sums.width = sp_round_up(strip.count, kernels->lanes);
        sums.weights = filter->weights + strip.column * filter->steps;
        sums.start = filter->start + strip.column;
        for (int64_t first = 0; first < pixels; first += SP_STRIP_ROWS) {
            if (tile->meter->stopped)
                return;
            sums.pixels = sp_min(pixels - first, SP_STRIP_ROWS);
            sums.pixel_in = (const int64_t *)(tile->scratch + state->pixels_in) + first;
            strip.outputs = (char **)(tile->scratch + state->pixels_out) + first;
            sp_compute_strip(tile, kernels->product, sums, most, strip);
        }
    }
    sp_canvas_close(tile, &canvas);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    (void)weights;
    return sp_count_passes(&plan->problem.op) <= SP_MAX_PASSES;
}

/* It is compared only with the depthwise algorithm, which is quicker wherever it applies. */
static double cost(const sp_plan *plan)
{
    return sp_measure_window(&plan->problem).taps;
}

const sp_algorithm sp_quantized_dense = {
    .name = "quantized dense",
    .applies = applies,
    .cost = cost,
    .state_size = sizeof(dense_state),
    .shares_weights = true,
    .prepare = prepare,
    .run = run,
};
