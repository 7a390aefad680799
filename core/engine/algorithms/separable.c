/* Depthwise convolution by a filter of rank 1, such as a Gaussian or a box. That is the product of
 * one factor for each axis, so the axes are filtered in turn, and an output costs the sum of the
 * filter's sizes and not their product. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/stencils.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/passes.h"
#include "core/kernels/box.h"

#include <assert.h>
#include <math.h>

enum {
    LONGEST_FACTOR = 336, /* the roundings of three such sums stay within the promise */
    STEPS_PER_WEIGHT = 4,
};

/* How far a weight may lie from the product of its factors, relative to its size. It allows for the
 * roundings of a filter that was itself made as a product. */
#define MOST_MISMATCH 0x1p-20

/* ---- Factors ---- */

/* One channel's filter, over the three axes of a pass. */
typedef struct box_filter {
    const float *weights;
    int64_t taps[SP_MAX_RANK], step[SP_MAX_RANK];
} box_filter;

typedef struct factors {
    double of[SP_MAX_RANK][LONGEST_FACTOR];
} factors;

static box_filter filter_of(const sp_problem *problem, const sp_weights *weights, int64_t channel)
{
    box_filter f = {(const float *)weights->filter + channel * problem->filter.group, {1, 1, 1}};
    for (int i = 0, axis = SP_MAX_RANK - problem->op.rank; i < problem->op.rank; i++, axis++) {
        f.taps[axis] = problem->op.axes[i].kernel;
        f.step[axis] = problem->filter.axes[i];
    }
    return f;
}

static const float *row_of(const box_filter *f, int64_t row)
{
    return f->weights + row / f->taps[SP_Y] * f->step[SP_Z] + row % f->taps[SP_Y] * f->step[SP_Y];
}

/* Finds the largest weight, through which the factors are read. */
static const float *find_pivot(const box_filter *f, sp_meter *meter, int64_t tap_out[SP_MAX_RANK])
{
    const float *pivot = f->weights;
    for (int64_t row = 0; row < f->taps[SP_Z] * f->taps[SP_Y]; row++) {
        const float *weight = row_of(f, row);
        if (!sp_spend(meter, STEPS_PER_WEIGHT * f->taps[SP_X]))
            break;
        for (int64_t x = 0; x < f->taps[SP_X]; x++, weight += f->step[SP_X]) {
            if (fabsf(*weight) <= fabsf(*pivot))
                continue;
            pivot = weight;
            tap_out[SP_Z] = row / f->taps[SP_Y];
            tap_out[SP_Y] = row % f->taps[SP_Y];
            tap_out[SP_X] = x;
        }
    }
    return pivot;
}

static double greatest_common_divisor(const double *values, int64_t count)
{
    double divisor = 0;
    for (int64_t i = 0; i < count; i++) {
        for (double other = fabs(values[i]); other > 0;) {
            double rest = fmod(divisor, other);
            divisor = other;
            other = rest;
        }
    }
    return divisor;
}

/* Scales a factor that is not the last, so that its magnitudes add up to at most 1 and its sums
 * cannot overflow. If `exactly`, it ends as whole numbers times a power of two, so that sums of
 * whole numbers stay exact. */
static void normalize(double *factor, int64_t taps, bool exactly)
{
    double divisor = exactly ? greatest_common_divisor(factor, taps) : 1, sum = 0;
    for (int64_t i = 0; i < taps; i++)
        sum += fabs(factor[i]);
    int exponent;
    frexp(sum / divisor, &exponent);
    for (int64_t i = 0; i < taps; i++)
        factor[i] = (float)ldexp(factor[i] / divisor, -exponent);
}

/* Reads the factors as if the filter had rank 1. */
static void find_factors(const box_filter *f, bool exactly, sp_meter *meter, factors *found)
{
    int64_t at[SP_MAX_RANK] = {0};
    const float *pivot = find_pivot(f, meter, at);
    double others = 1; /* the product of the earlier factors, at the pivot */
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        double *factor = found->of[axis];
        for (int64_t i = 0; i < f->taps[axis]; i++)
            factor[i] = pivot[(i - at[axis]) * f->step[axis]];
        if (axis == SP_X) {
            for (int64_t i = 0; i < f->taps[axis]; i++)
                factor[i] = (float)(factor[i] / others);
        } else if (f->taps[axis] == 1 || *pivot == 0) {
            factor[0] = 1;
        } else {
            normalize(factor, f->taps[axis], exactly);
        }
        assert(at[axis] < f->taps[axis]);
        others *= factor[at[axis]];
    }
}

/* Every weight must match by its own size. Then zeros and signs agree too, and an infinite input
 * gives what it does in the direct method. */
static bool is_product(const box_filter *f, const factors *found, double mismatch, sp_meter *meter)
{
    for (int64_t row = 0; row < f->taps[SP_Z] * f->taps[SP_Y]; row++) {
        const float *weight = row_of(f, row);
        double outer = found->of[SP_Z][row / f->taps[SP_Y]] * found->of[SP_Y][row % f->taps[SP_Y]];
        if (!sp_spend(meter, STEPS_PER_WEIGHT * f->taps[SP_X]))
            return false;
        for (int64_t x = 0; x < f->taps[SP_X]; x++, weight += f->step[SP_X])
            if (!(fabs(outer * found->of[SP_X][x] - *weight) <= mismatch * fabsf(*weight)))
                return false;
    }
    return true;
}

/* ---- Planning ---- */

typedef struct separable_state {
    sp_stencil_state stencil; /* it must come first, and stays empty */
    /* For each axis. Planar: [channel][tap]. Otherwise [tap][cell][channel], repeated for min_width
     * cells. */
    const float *factors[SP_MAX_RANK];
    const float *bias, *zeros; /* like one tap of those */
    size_t between[2];         /* scratch memory for the results along z and y */
} separable_state;

static int64_t count_repeats(const sp_pass *pass)
{
    return pass->planar ? 1 : pass->min_width;
}

static bool pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    separable_state *state = pass->state;
    int64_t channels = plan->problem.op.channels, tap = count_repeats(pass) * channels;
    float *packed[SP_MAX_RANK], *bias = sp_plan_allocate(plan, 2 * tap, sizeof(float));
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        state->factors[axis] = packed[axis] =
            sp_plan_allocate(plan, sp_times(pass->lines[axis].taps, tap), sizeof(float));
        if (!packed[axis] || !bias)
            return false;
    }
    state->bias = bias;
    state->zeros = bias + tap;
    factors found;
    for (int64_t channel = 0; channel < channels; channel++) {
        box_filter f = filter_of(&plan->problem, weights, channel);
        if (channel == 0 || plan->problem.filter.group != 0)
            find_factors(&f, weights->stats.has_few_bits, plan->meter, &found);
        for (int64_t lane = channel; lane < tap; lane += channels) {
            if (!sp_spend(plan->meter, STEPS_PER_WEIGHT * (f.taps[0] + f.taps[1] + f.taps[2])))
                return false;
            bias[lane] = ((const float *)weights->bias)[channel];
            bias[tap + lane] = 0;
            for (int axis = SP_Z; axis <= SP_X; axis++)
                for (int64_t i = 0; i < f.taps[axis]; i++)
                    packed[axis][pass->planar ? channel * f.taps[axis] + i : i * tap + lane] =
                        (float)found.of[axis][i];
        }
    }
    return true;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_line *lines = pass->lines;
    separable_state *state = pass->state;
    sp_tiling tiling = sp_choose_lane_axis(plan, pass);
    /* Neighbouring tiles both filter the cells that lie between them. */
    for (int axis = SP_Y; axis <= SP_X; axis++)
        if (axis == SP_X || lines[SP_Z].taps > 1)
            tiling.least[axis] = sp_max(tiling.least[axis], 4 * lines[axis].taps);
    tiling.least[SP_Y] = sp_max(tiling.least[SP_Y], sp_min(lines[SP_Y].taps, 32));
    tiling.work = 2 * (double)(lines[SP_Z].taps + lines[SP_Y].taps + lines[SP_X].taps);
    sp_cut(plan, pass, &tiling);
    pass->slots.offsets = sp_reserve(pass, LONGEST_FACTOR, sizeof(int64_t));
    for (int axis = SP_Z; axis <= SP_Y; axis++)
        if (lines[axis].taps > 1)
            state->between[axis] = sp_reserve(pass, sp_largest_patch(plan, pass), sizeof(float));
    return pack(plan, pass, weights);
}

/* ---- Running ---- */

/* Filters `in` along one axis into `out`. On entry, `in` steps along that axis from cell to cell of
 * the patch. */
static void filter_axis(const sp_tile *tile, const sp_track *track, int axis, sp_view in,
                        const sp_view *out)
{
    const sp_pass *pass = tile->pass;
    const separable_state *state = pass->state;
    int64_t taps = pass->lines[axis].taps, *offsets = (void *)(tile->scratch + pass->slots.offsets);
    for (int64_t tap = 0; tap < taps; tap++)
        offsets[tap] = sp_track_tap(track, tap) * in.step[axis];
    sp_stencil stencil = {
        .sweep = {.rows = out->size[SP_Y],
                  .length = pass->min_width * (pass->planar ? 1 : out->channels),
                  .offsets = offsets,
                  .count = axis == SP_Y ? 1 : taps},
        .op = SP_MULTIPLY_ADD,
        .height = axis == SP_Y ? taps : 1,
        .tap_row = axis == SP_Y ? track->per_tap * in.step[SP_Y] : 0,
        .weight_step = pass->planar ? 1 : pass->min_width * tile->plan->problem.op.channels,
    };
    in.step[axis] *= track->per_output;
    int64_t depth = out->size[SP_Z], slices = sp_count_slices(tile, out);
    for (int64_t slice = 0; slice < slices && !tile->meter->stopped; slice++) {
        int64_t channel = tile->first[SP_GROUP] + slice / depth;
        stencil.weights = state->factors[axis] + channel * (pass->planar ? taps : 1);
        stencil.bias = (axis == SP_X ? state->bias : state->zeros) + channel;
        sp_stencil_sweep(tile, &stencil, sp_slice(tile, &in, depth, slice),
                         sp_slice(tile, out, depth, slice), out->size[SP_X], NULL);
    }
}

static void run(const sp_tile *tile)
{
    const separable_state *state = tile->pass->state;
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile), in = patch.view;
    for (int axis = SP_Z; axis <= SP_Y; axis++) {
        sp_view out = in;
        out.size[axis] = tile->count[axis];
        if (tile->pass->lines[axis].taps == 1) {
            out.step[axis] *= patch.tracks[axis].per_output;
        } else {
            out.data = tile->scratch + state->between[axis];
            sp_view_pack(&out, tile->pass);
            filter_axis(tile, &patch.tracks[axis], axis, in, &out);
        }
        in = out;
    }
    filter_axis(tile, &patch.tracks[SP_X], SP_X, in, &canvas);
    sp_canvas_close(tile, &canvas);
}

/* ---- When to use it ---- */

/* No factor of such a filter overflows. */
#define LARGEST_WEIGHT 0x1p100

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    if (plan->lane_type != SP_FLOAT32 || problem->group_in > 1 || problem->group_out > 1)
        return false;
    if (problem->op.rank == 1 || !(weights->stats.largest < LARGEST_WEIGHT))
        return false;
    for (int i = 0; i < problem->op.rank; i++)
        if (problem->op.axes[i].kernel > LONGEST_FACTOR)
            return false;
    bool exactly = weights->stats.has_few_bits;
    int64_t filters = problem->filter.group == 0 ? 1 : problem->op.channels;
    for (int64_t channel = 0; channel < filters; channel++) {
        box_filter f = filter_of(problem, weights, channel);
        factors found;
        find_factors(&f, exactly, plan->meter, &found);
        if (!is_product(&f, &found, exactly ? 0 : MOST_MISMATCH, plan->meter))
            return false;
    }
    return true;
}

/* Measured, in cycles for one vector. */
#define CYCLES_PER_TAP 1.0
#define CYCLES_PER_AXIS 6.0

static double cost(const sp_plan *plan)
{
    const sp_op *op = &plan->problem.op;
    double cycles = 0, cells = 1; /* that are filtered along an axis, for each output */
    for (int i = op->rank - 1; i >= 0; i--) {
        const sp_axis *axis = &op->axes[i];
        const sp_extent *extent = &plan->problem.geometry.axes[i];
        cycles += cells * (CYCLES_PER_TAP * (double)axis->kernel + CYCLES_PER_AXIS);
        cells *= fmin((double)extent->padded / (double)extent->output, (double)axis->kernel);
    }
    return cycles / (double)plan->kernels->lanes;
}

const sp_algorithm sp_separable = {
    .name = "separable",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(separable_state),
    .lower = sp_lower_with_all_taps,
    .prepare = prepare,
    .run = run,
};
