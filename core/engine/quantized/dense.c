/* Quantized convolution with vectors along the output channels.
 *
 * A step takes its terms from neighbouring input channels. A run is the terms that lie end to end
 * in a patch, and it is filled up to whole steps with weights of 0. It is one tap, or for a few
 * channels a whole row of taps. The weights are packed as [panel][step][column]. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/quantized/convolution.h"
#include "core/engine/quantized/groups.h"
#include "core/engine/quantized/words.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/tiles.h"
#include "core/ops/requantize.h"

#include <assert.h>

enum { MOST_STEPS = 4096 /* in one call of the kernel */ };

/* Measured. */
enum { TILE_BYTES = 256 << 10, LEAST_TILE_PIXELS = 96, LEAST_SKIPPED_ROW = 4 /* pixels */ };

typedef struct dense_state {
    sp_convolution_state common;
    int64_t run_taps, run_steps;
    bool skips_padded_rows; /* of taps */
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
    bool has_steps_in_filter = filter->terms == SP_BYTE_TERMS && problem->filter.in == 1;
    for (int64_t tap = 0; tap < sp_pass_taps(pass); tap++) {
        const int64_t at[] = {tap / x->taps / y->taps, tap / x->taps % y->taps, tap % x->taps};
        place.weight = sp_weight_of_tap(pass, at) + group * problem->filter.group +
                       first * problem->filter.out;
        bool ends_run = (tap + 1) % state->run_taps == 0;
        for (int64_t left = problem->group_in; left > 0;) {
            place.is_whole_step = has_steps_in_filter && place.term == 0 && left >= SP_BYTE_TERMS;
            if (!sp_pack_term(plan, pass, weights, place))
                return false;
            int taken = place.is_whole_step ? SP_BYTE_TERMS : 1;
            place.weight += taken * problem->filter.in;
            place.term += taken;
            left -= taken;
            if (place.term == filter->terms || (ends_run && left == 0)) {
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

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    dense_state *state = pass->state;
    const sp_packed_filter *filter = &state->common.filter;
    sp_choose_steps(plan, pass);
    choose_runs(plan, pass);
    if (!plan->is_resized && !pack(plan, pass, weights->filter))
        return false;
    /* Taps on padding can be left out if the kernel would multiply their weights by 0. */
    bool pads_with_zeros = plan->padding_has_no_effect && filter->zero_point == 0;
    bool has_long_rows =
        pass->lines[SP_Z].taps == 1 && pass->lines[SP_X].outputs >= LEAST_SKIPPED_ROW;
    state->skips_padded_rows = pads_with_zeros && has_long_rows && pass->lines[SP_Y].taps > 1;
    double filled = (double)plan->problem.group_out / (double)group_width(plan);
    sp_tiling tiling = {
        .bytes = TILE_BYTES,
        .align[SP_OUT] = plan->quantized_kernels->panel,
        .least[SP_Y] = pass->lines[SP_Y].taps > 1 ? 4 : 1,
        .least_pixels = LEAST_TILE_PIXELS,
        .one_group = true,
        .work = (double)filter->steps / filled + sp_work_of_stage(filter->stage),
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

static void list_pixels(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas,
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
}

/* The taps along y that row `y` of the tile needs. There is at least one. */
static sp_range taps_of_row(const sp_tile *tile, int64_t y)
{
    const sp_line *line = &tile->pass->lines[SP_Y];
    sp_range taps = sp_taps_on_input(line, tile->first[SP_Y] + y);
    return taps.first < taps.end ? taps : (sp_range){0, 1};
}

/* How many of the tile's rows from number `first` on need the same steps, and which those are. */
static int64_t count_with_same_steps(const sp_tile *tile, int64_t first, sp_range *steps_out)
{
    const dense_state *state = tile->pass->state;
    int64_t steps = state->common.filter.steps, height = tile->count[SP_Y];
    int64_t rows = tile->count[SP_Z] * height, end = first + 1;
    *steps_out = (sp_range){0, steps};
    if (!state->skips_padded_rows)
        return rows;
    sp_range taps = taps_of_row(tile, first % height);
    for (; end < rows; end++) {
        sp_range next = taps_of_row(tile, end % height);
        if (next.first != taps.first || next.end != taps.end)
            break;
    }
    steps /= tile->pass->lines[SP_Y].taps;
    *steps_out = (sp_range){taps.first * steps, taps.end * steps};
    return end - first;
}

/* Computes one panel of some listed pixels, from some of the steps. */
static void compute_pixels(const sp_tile *tile, sp_integer_sums sums, sp_strip strip,
                           sp_range pixels, sp_range steps)
{
    const sp_convolution_state *state = tile->pass->state;
    int64_t most = most_steps(tile->plan);
    sums.steps = steps.end - steps.first;
    sums.offsets += steps.first;
    sums.weights += steps.first * sums.width;
    for (int64_t first = pixels.first; first < pixels.end && !tile->meter->stopped;
         first += sums.pixels) {
        /* A last strip of a few pixels would not fill a register block. */
        int64_t left = pixels.end - first;
        sums.pixels = left <= SP_STRIP_ROWS          ? left
                      : left < 3 * SP_STRIP_ROWS / 2 ? SP_STRIP_ROWS / 2
                                                     : SP_STRIP_ROWS;
        sums.pixel_in = (const int64_t *)(tile->scratch + state->pixels_in) + first;
        strip.outputs = (char **)(tile->scratch + state->pixels_out) + first;
        sp_compute_strip(tile, tile->plan->quantized_kernels->product, &sums, most, &strip);
    }
}

static void compute_panel(const sp_tile *tile, sp_integer_sums sums, int64_t first)
{
    const sp_plan *plan = tile->plan;
    const sp_packed_filter *filter = &((const dense_state *)tile->pass->state)->common.filter;
    const sp_strip strip = {
        .column = tile->first[SP_GROUP] * group_width(plan) + tile->first[SP_OUT] + first,
        .count = sp_min(plan->quantized_kernels->panel, tile->count[SP_OUT] - first),
        .output_offset = first * plan->output.size,
    };
    sums.width = sp_round_up(strip.count, plan->quantized_kernels->lanes);
    sums.weights = filter->weights + strip.column * filter->steps;
    sums.start = filter->start + strip.column;
    if (first + 2 * sums.width <= tile->count[SP_OUT])
        sums.next_panel = sums.width * filter->steps;
    int64_t cells = tile->count[SP_X];
    for (int64_t row = 0, rows; row < tile->count[SP_Z] * tile->count[SP_Y]; row += rows) {
        sp_range steps;
        rows = count_with_same_steps(tile, row, &steps);
        compute_pixels(tile, sums, strip, (sp_range){row * cells, (row + rows) * cells}, steps);
    }
}

static void run(const sp_tile *tile)
{
    const sp_packed_filter *filter = &((const dense_state *)tile->pass->state)->common.filter;
    sp_integer_sums sums = {.terms = filter->terms, .rows = 1};
    sp_patch patch = sp_open_steps(tile, &sums.flips);
    sp_view canvas = sp_canvas_open(tile);
    int64_t size = (int64_t)sizeof(int32_t) / filter->terms;
    sums.in = patch.view.data;
    sums.offsets = list_steps(tile, &patch, size);
    list_pixels(tile, &patch, &canvas, size);
    for (int64_t first = 0; first < tile->count[SP_OUT] && !tile->meter->stopped;
         first += tile->plan->quantized_kernels->panel)
        compute_panel(tile, sums, first);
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
    .rewrite = sp_merge_groups,
    .prepare = prepare,
    .run = run,
};
