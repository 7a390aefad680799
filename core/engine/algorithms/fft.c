/* Depthwise convolution with a large filter, by the FFT of overlapping blocks.
 *
 * Each lane holds two blocks, as the real and the imaginary parts of its points. The filter is
 * real, so they do not mix, though their rounding errors do. Those errors scale with the largest
 * input of the two blocks, while the accuracy promise scales with the largest in each output's own
 * window. A guard compares the two, and the direct method redoes the outputs where they are too far
 * apart. */
#include "core/base/arith.h"
#include "core/base/bfloat.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/fft_blocks.h"
#include "core/engine/algorithms/fft_transform.h"
#include "core/engine/algorithms/stencils.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/tiles.h"
#include "core/kernels/box.h"

#include <math.h>

enum { MOST_BLOCKS = 2 * SP_ALIGNMENT / sizeof(float) }; /* in a batch */
enum { GRAINS_PER_WINDOW = 4 };

typedef struct fft_state {
    sp_stencil_state stencil; /* for the outputs that the guard turns away; it must come first */
    sp_fft_transform transform;
    int64_t channels;     /* in a batch */
    const float *spectra; /* [channel][point][2], or [vector of channels][point][2][lane] */
    bool shares_filter;   /* there is one spectrum, in the first of those forms */
    /* The guard knows the peak of each patch of `grain` cells. A block has `grains` of them. */
    int64_t grain[SP_MAX_RANK], grains[SP_MAX_RANK];
    size_t points, peaks; /* offsets into scratch memory */
} fft_state;

static int64_t product_of(const int64_t sizes[SP_MAX_RANK])
{
    return sizes[SP_Z] * sizes[SP_Y] * sizes[SP_X];
}

/* ---- Planning ---- */

/* Fills `points` with the spectra of a vector of filters, from that of channel `first` on. */
static bool transform_filters(sp_plan *plan, const sp_pass *pass, const sp_weights *weights,
                              int64_t first, int64_t count, float *points)
{
    const sp_fft_transform *t = &((const fft_state *)pass->state)->transform;
    int64_t floats = 2 * plan->kernels->lanes, group = plan->problem.filter.group;
    sp_span spans[SP_MAX_RANK + 1] = {[SP_MAX_RANK] = {count, 1, group}};
    for (int64_t axis = SP_X, step = floats; axis >= SP_Z; step *= t->size[axis--])
        spans[axis] = (sp_span){pass->lines[axis].taps, step, pass->lines[axis].filter_step};
    sp_copy_run(plan->meter, plan->kernels, sizeof(float), points, NULL, t->points * floats);
    sp_copy_box(plan->meter, plan->kernels, sizeof(float), points,
                (const float *)weights->filter + first * group, spans, SP_MAX_RANK + 1);
    sp_fft_run(t, plan->meter, points, NULL);

    /* The conjugate makes a correlation, which is what the frameworks call a convolution. */
    float scale = 1 / (float)t->points;
    for (int64_t i = 0; i < t->points && sp_spend(plan->meter, floats); i++) {
        for (int64_t lane = 0; lane < count; lane++) {
            points[i * floats + lane] *= scale;
            points[i * floats + floats / 2 + lane] *= -scale;
        }
    }
    return !plan->meter->stopped;
}

static bool pack_spectra(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    fft_state *state = pass->state;
    int64_t lanes = plan->kernels->lanes, points = state->transform.points;
    int64_t filters = state->shares_filter ? 1 : plan->problem.op.channels;
    bool by_lanes = !state->shares_filter && state->channels > 1;
    float *spectra = sp_plan_allocate(plan, 2 * points * sp_round_up(filters, by_lanes ? lanes : 1),
                                      sizeof(float));
    float *spare = by_lanes ? spectra : sp_plan_allocate(plan, 2 * points * lanes, sizeof(float));
    if (!spectra || !spare)
        return false;
    for (int64_t first = 0; first < filters; first += lanes) {
        int64_t count = sp_min(lanes, filters - first);
        float *packed = spectra + 2 * points * first;
        if (!transform_filters(plan, pass, weights, first, count, by_lanes ? packed : spare))
            return false;
        const sp_span spans[] = {{count, 2 * points, 1}, {2 * points, 1, lanes}};
        if (!by_lanes)
            sp_copy_box(plan->meter, plan->kernels, sizeof(float), packed, spare, spans, 2);
    }
    state->spectra = spectra;
    return true;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    enum { WORK_PER_CYCLE = 32 };
    fft_state *state = pass->state;
    sp_fft_blocks chosen = sp_choose_fft_blocks(plan);
    if (!sp_fft_plan(plan, chosen.size, &state->transform))
        return false;
    state->channels = chosen.channels;
    state->shares_filter = chosen.shares_filter;
    pass->planar = pass->contiguous_rows = true;
    pass->min_width = plan->kernels->lanes;

    /* The smallest tiles that `least` allows each hold one batch. */
    sp_tiling tiling = {.bytes = 1,
                        .align[SP_GROUP] = chosen.channels,
                        .ignores_threads = true,
                        .work = WORK_PER_CYCLE * chosen.cycles /
                                (double)plan->problem.geometry.output_count};
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        const sp_line *line = &pass->lines[axis];
        int64_t most = chosen.per_tile[axis] * (chosen.size[axis] - line->taps + 1);
        tiling.least[axis] = line->outputs / sp_ceil_div(line->outputs, most);
        state->grain[axis] = sp_max(line->taps / GRAINS_PER_WINDOW, 1);
        state->grains[axis] = sp_ceil_div(chosen.size[axis], state->grain[axis]);
    }
    sp_cut(plan, pass, &tiling);
    int64_t floats = 2 * plan->kernels->lanes;
    state->points = sp_reserve(pass, state->transform.points * floats, sizeof(float));
    state->peaks = sp_reserve(pass, product_of(state->grains) * floats, sizeof(uint32_t));
    return sp_stencil_pack(plan, pass, weights) && pack_spectra(plan, pass, weights);
}

/* ---- Batches ---- */

/* Some outputs of one channel, within a tile. */
typedef struct region {
    int64_t first[SP_MAX_RANK + 1], count[SP_MAX_RANK]; /* first[SP_GROUP] is the channel */
} region;

typedef struct batch {
    const sp_tile *tile;
    const fft_state *state;
    const sp_patch *patch;
    const sp_view *canvas;
    float *points;
    uint32_t *peaks;            /* [grain][block] */
    int64_t count;              /* of blocks */
    region blocks[MOST_BLOCKS]; /* those that are not used have no outputs */
} batch;

/* Finds row `row` of each block in `view`: its input in the patch, or its outputs on the canvas. */
static void find_rows(const batch *b, const sp_view *view, int64_t row, sp_lane_row *rows)
{
    const sp_line *lines = b->tile->pass->lines;
    int64_t height = b->state->transform.size[SP_Y], z = row / height, y = row % height;
    int64_t more[SP_MAX_RANK], offset = z * view->step[SP_Z] + y * view->step[SP_Y];
    for (int axis = SP_Z; axis <= SP_X; axis++)
        more[axis] = view == b->canvas ? 0 : lines[axis].taps - 1;
    const float *bias = (const float *)b->state->stencil.bias + b->tile->first[SP_GROUP];
    for (int64_t i = 0; i < b->count; i++) {
        const region *r = &b->blocks[i];
        rows[i].count = 0;
        if (r->count[SP_X] > 0 && z < r->count[SP_Z] + more[SP_Z] &&
            y < r->count[SP_Y] + more[SP_Y])
            rows[i] = (sp_lane_row){(float *)view->data + sp_view_offset(view, r->first) + offset,
                                    r->count[SP_X] + more[SP_X], bias[r->first[SP_GROUP]]};
    }
}

static void read_blocks(const batch *b)
{
    const fft_state *state = b->state;
    const sp_kernels *kernels = b->tile->plan->kernels;
    const int64_t *size = state->transform.size;
    sp_copy_run(b->tile->meter, kernels, sizeof(uint32_t), b->peaks, NULL,
                product_of(state->grains) * b->count);
    for (int64_t row = 0; row < size[SP_Z] * size[SP_Y]; row++) {
        sp_lane_row rows[MOST_BLOCKS];
        float *points = b->points + row * size[SP_X] * b->count;
        int64_t grains = row / size[SP_Y] / state->grain[SP_Z] * state->grains[SP_Y] +
                         row % size[SP_Y] / state->grain[SP_Y];
        if (!sp_spend(b->tile->meter, 4 * size[SP_X]))
            return;
        find_rows(b, &b->patch->view, row, rows);
        kernels->rows_to_points(points, size[SP_X], rows);
        kernels->raise_peaks(b->peaks + grains * state->grains[SP_X] * b->count, points, size[SP_X],
                             state->grain[SP_X]);
    }
}

static void write_blocks(const batch *b)
{
    const int64_t *size = b->state->transform.size;
    const sp_line *lines = b->tile->pass->lines;
    int64_t width = size[SP_X] - lines[SP_X].taps + 1;
    for (int64_t z = 0; z <= size[SP_Z] - lines[SP_Z].taps; z++) {
        for (int64_t y = 0; y <= size[SP_Y] - lines[SP_Y].taps; y++) {
            sp_lane_row rows[MOST_BLOCKS];
            int64_t row = z * size[SP_Y] + y;
            if (!sp_spend(b->tile->meter, 4 * size[SP_X]))
                return;
            find_rows(b, b->canvas, row, rows);
            b->tile->plan->kernels->points_to_rows(b->points + row * size[SP_X] * b->count, width,
                                                   rows);
        }
    }
}

/* ---- The guard ---- */

/* The promise allows an error of 168 + min(taps, 1024) roundings of a window's scale. The worst
 * that tests/unit/large_filters_test.c can provoke is under half of ERROR_GROWTH roundings of the
 * blocks' scale. */
#define ERROR_GROWTH 32

/* With the limits on weights, no point of such an input overflows or loses bits as a subnormal. */
#define LARGEST_INPUT 0x1p50F
#define SMALLEST_INPUT 0x1p-50F

/* The bits of the peak that each window of a block in this lane must reach. */
static uint32_t least_peak(const batch *b, int64_t lane)
{
    uint32_t bits = 0;
    const uint32_t *end = b->peaks + product_of(b->state->grains) * b->count;
    for (const uint32_t *peak = b->peaks + lane; peak < end; peak += b->count / 2)
        bits = *peak > bits ? *peak : bits;
    float largest = sp_float_of_bits(bits);
    if (bits > 0 && !(largest >= SMALLEST_INPUT && largest <= LARGEST_INPUT))
        return UINT32_MAX;
    int64_t allowed = 168 + sp_min(sp_pass_taps(b->tile->pass), 1024);
    return sp_bits_of_float(largest * ERROR_GROWTH / (float)allowed);
}

/* Whether a grain that lies within the windows of all outputs in grain `at` reaches `least`. */
static bool is_loud(const batch *b, int64_t block, const int64_t at[SP_MAX_RANK], uint32_t least)
{
    const int64_t *grains = b->state->grains;
    int64_t first[SP_MAX_RANK], end[SP_MAX_RANK];
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        int64_t grain = b->state->grain[axis];
        first[axis] = at[axis] + (grain > 1);
        end[axis] = at[axis] + b->tile->pass->lines[axis].taps / grain;
    }
    for (int64_t z = first[SP_Z]; z < end[SP_Z]; z++)
        for (int64_t y = first[SP_Y]; y < end[SP_Y]; y++)
            for (int64_t x = first[SP_X]; x < end[SP_X]; x++)
                if (b->peaks[((z * grains[SP_Y] + y) * grains[SP_X] + x) * b->count + block] >=
                    least)
                    return true;
    return false;
}

/* Computes `count` outputs of a row of grains, from grain `at` on, by the direct method. */
static void redo(const batch *b, const region *block, const int64_t at[SP_MAX_RANK], int64_t count)
{
    sp_view in = b->patch->view, out = *b->canvas;
    region r = *block;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        int64_t grain = b->state->grain[axis];
        r.first[axis] += at[axis] * grain;
        out.size[axis] =
            sp_min((axis == SP_X ? count : 1) * grain, block->count[axis] - at[axis] * grain);
    }
    out.size[SP_X] = sp_max(out.size[SP_X], b->tile->pass->min_width);
    r.first[SP_X] = sp_min(r.first[SP_X], b->canvas->size[SP_X] - out.size[SP_X]);
    out.channels = 1;
    in.data += sp_view_offset(&in, r.first) * (int64_t)sizeof(float);
    out.data += sp_view_offset(&out, r.first) * (int64_t)sizeof(float);
    sp_stencil_compute(b->tile, b->patch, &in, &out, b->tile->first[SP_GROUP] + r.first[SP_GROUP],
                       NULL);
}

static void guard_block(const batch *b, int64_t number, uint32_t least)
{
    enum { STEPS_PER_GRAIN = 64 };
    const region *block = &b->blocks[number];
    int64_t grains[SP_MAX_RANK];
    for (int axis = SP_Z; axis <= SP_X; axis++)
        grains[axis] = sp_ceil_div(block->count[axis], b->state->grain[axis]);
    for (int64_t row = 0; row < grains[SP_Z] * grains[SP_Y]; row++) {
        int64_t at[SP_MAX_RANK] = {row / grains[SP_Y], row % grains[SP_Y]}, quiet = 0;
        for (int64_t x = 0; x <= grains[SP_X] && sp_spend(b->tile->meter, STEPS_PER_GRAIN); x++) {
            at[SP_X] = x;
            if (x < grains[SP_X] && !is_loud(b, number, at, least)) {
                quiet++;
            } else if (quiet > 0) {
                at[SP_X] -= quiet;
                redo(b, block, at, quiet);
                b->tile->stats->fell_back += quiet;
                quiet = 0;
            }
        }
    }
    b->tile->stats->guarded += product_of(grains);
}

/* ---- Running ---- */

static void compute_batch(const batch *b, int64_t channel)
{
    const fft_state *state = b->state;
    sp_spectrum spectrum = {state->spectra, state->shares_filter || state->channels == 1};
    if (!state->shares_filter)
        spectrum.values += 2 * state->transform.points * (b->tile->first[SP_GROUP] + channel);
    read_blocks(b);
    sp_fft_run(&state->transform, b->tile->meter, b->points, &spectrum);
    write_blocks(b);
    for (int64_t lane = 0; lane < b->count / 2; lane++) {
        if (!sp_spend(b->tile->meter, 2 * product_of(state->grains)))
            return;
        uint32_t least = least_peak(b, lane);
        guard_block(b, lane, least);
        guard_block(b, lane + b->count / 2, least);
    }
}

/* Block `number` of a channel, in row-major order. Past the last one, it has no outputs. */
static region find_block(const batch *b, int64_t number, int64_t channel)
{
    region r = {.first[SP_GROUP] = channel};
    for (int axis = SP_X; axis >= SP_Z; axis--) {
        int64_t most = b->state->transform.size[axis] - b->tile->pass->lines[axis].taps + 1;
        int64_t blocks = sp_ceil_div(b->tile->count[axis], most);
        r.first[axis] = number % blocks * most;
        r.count[axis] = sp_min(most, b->tile->count[axis] - r.first[axis]);
        number /= blocks;
    }
    return number == 0 && channel < b->canvas->channels ? r : (region){0};
}

static void run(const sp_tile *tile)
{
    const fft_state *state = tile->pass->state;
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile);
    batch b = {tile, state, &patch, &canvas, .count = 2 * tile->plan->kernels->lanes};
    b.points = (void *)(tile->scratch + state->points);
    b.peaks = (void *)(tile->scratch + state->peaks);
    for (int64_t channel = 0; channel < canvas.channels; channel += state->channels) {
        for (int64_t first = 0; !tile->meter->stopped; first += b.count / state->channels) {
            for (int64_t i = 0; i < b.count; i++)
                b.blocks[i] =
                    find_block(&b, first + i / state->channels, channel + i % state->channels);
            if (b.blocks[0].count[SP_X] == 0)
                break;
            compute_batch(&b, channel);
        }
    }
    sp_canvas_close(tile, &canvas);
}

/* ---- When to use it ---- */

#define LARGEST_WEIGHT 0x1p30
#define SMALLEST_WEIGHT 0x1p-30 /* of each channel's largest */

enum { LEAST_TAPS = 64 };

static bool has_tiny_filter(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    int64_t filters = problem->geometry.filter_count / problem->filter_taps;
    int64_t step = problem->op.filter_layout == SP_TAPS_FIRST ? filters : 1;
    for (int64_t channel = 0; channel < filters; channel++) {
        const float *filter = (const float *)weights->filter + channel * problem->filter.group;
        int64_t tap = 0;
        while (tap < problem->filter_taps && fabsf(filter[tap * step]) < SMALLEST_WEIGHT &&
               sp_spend(plan->meter, 1))
            tap++;
        if (tap == problem->filter_taps)
            return true;
    }
    return false;
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    if (plan->lane_type != SP_FLOAT32 || problem->group_in > 1 || problem->group_out > 1)
        return false;
    for (int i = 0; i < problem->op.rank; i++)
        if (problem->op.axes[i].stride > 1 || problem->op.axes[i].dilation > 1)
            return false;
    /* The transforms are not exact, and whole numbers must stay whole. */
    if (problem->filter_taps < LEAST_TAPS || weights->stats.has_few_bits)
        return false;
    if (!(weights->stats.largest < LARGEST_WEIGHT) || has_tiny_filter(plan, weights))
        return false;
    return isfinite(sp_choose_fft_blocks(plan).cycles);
}

#define GUARD_CYCLES_PER_AXIS 16.0 /* for each grain; measured */

static double cost(const sp_plan *plan)
{
    const sp_op *op = &plan->problem.op;
    double guard = GUARD_CYCLES_PER_AXIS * op->rank;
    for (int i = 0; i < op->rank; i++)
        guard /= (double)sp_max(op->axes[i].kernel / GRAINS_PER_WINDOW, 1);
    return guard + sp_choose_fft_blocks(plan).cycles / (double)plan->problem.geometry.output_count;
}

const sp_algorithm sp_fft = {
    .name = "fft",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(fft_state),
    .lower = sp_lower_with_all_taps,
    .prepare = prepare,
    .run = run,
};
