/* Folds and searches along a run of consecutive elements, across the lanes of a vector. */
#ifndef SP_RUNS_TMPL_H
#define SP_RUNS_TMPL_H

#include "core/kernels/fold_tmpl.h"

#include <math.h>

enum { RUN_VECTORS = 4 };

/* The scalar form of fold_in(). */
INLINE lane fold_lane(sp_fold_op op, lane value, lane result)
{
    if (op == SP_FOLD_SUM)
        return (lane)(value + result);
    if (op == SP_FOLD_MIN)
        return (lane)(value < result ? value : result);
    lane larger = (lane)(value > result ? value : result);
    return (lane)(op == SP_FOLD_MAX_OR_NAN && isnan((double)value) ? value : larger);
}

INLINE vec_bits lane_numbers(void)
{
    vec_bits numbers = {0};
    for (int64_t i = 0; i < LANES; i++)
        numbers[i] = (lane_bits)i;
    return numbers;
}

/* Lane i trades places with lane i ^ distance. */
INLINE vec swap_lanes(vec value, vec_bits numbers, lane_bits distance)
{
#ifdef __clang__
    vec swapped = value;
    UNROLL
    for (int64_t i = 0; i < LANES; i++)
        swapped[i] = value[numbers[i] ^ distance];
    return swapped;
#else
    return __builtin_shuffle(value, numbers ^ distance);
#endif
}

INLINE lane fold_across(sp_fold_op op, vec value, vec_bits numbers)
{
    UNROLL
    for (int round = 1; round <= __builtin_ctz(LANES); round++)
        value = fold_in(op, swap_lanes(value, numbers, (lane_bits)(LANES >> round)), value);
    return value[0];
}

INLINE lane fold_run_of(sp_fold_op op, const lane *in, int64_t step, int64_t count, vec start,
                        vec_bits numbers)
{
    if (count < LANES || step != 1) {
        lane result = start[0];
        for (int64_t i = 0; i < count; i++)
            result = fold_lane(op, in[i * step], result);
        return result;
    }
    vec results[RUN_VECTORS] = {start, start, start, start};
    int64_t at = 0;
    for (; at + RUN_VECTORS * LANES <= count; at += RUN_VECTORS * LANES) {
        UNROLL
        for (int v = 0; v < RUN_VECTORS; v++)
            results[v] = fold_in(op, load(in + at + v * LANES), results[v]);
    }
    vec result =
        fold_in(op, fold_in(op, results[0], results[1]), fold_in(op, results[2], results[3]));
    for (; at + LANES <= count; at += LANES)
        result = fold_in(op, load(in + at), result);
    /* The last vector overlaps what is done, and those lanes must not count twice. */
    vec_bits is_new = (vec_bits)(numbers >= (lane_bits)(LANES - (count - at)));
    result = fold_in(op, blend(is_new, load(in + count - LANES), start), result);
    return fold_across(op, result, numbers);
}

INLINE void fold_runs_with(sp_fold_op op, const sp_runs *runs)
{
    const sp_runs r = *runs; /* a copy that no store can alias */
    const vec start = splat_scalar(r.start);
    const vec_bits numbers = lane_numbers();
    for (int64_t row = 0; row < r.rows; row++) {
        for (int64_t i = 0; i < r.count; i++) {
            sp_cells run = r.runs[i];
            lane result = fold_run_of(op, grid_at(r.in, row, run.first), r.in.cell, run.count,
                                      start, numbers);
            if (op == SP_FOLD_SUM && r.height != 0)
                result = (lane)(result / (lane)(r.height * (double)run.count));
            *grid_at(r.out, row, i) = result;
        }
    }
}

/* No pool takes a minimum, so this does not either. */
static void fold_runs(const sp_runs *runs)
{
    if (LANE_KIND == 'f' && runs->op == SP_FOLD_SUM)
        fold_runs_with(SP_FOLD_SUM, runs);
    else if (LANE_KIND == 'f' && runs->op == SP_FOLD_MAX_OR_NAN)
        fold_runs_with(SP_FOLD_MAX_OR_NAN, runs);
    else
        fold_runs_with(SP_FOLD_MAX, runs);
}

static int64_t find(const void *values, int64_t count, const void *wanted)
{
    const lane *in = values, value = *(const lane *)wanted;
    int64_t at = 0;
    while (at + LANES <= count && !any_lane((vec_bits)(load(in + at) == value)))
        at += LANES;
    while (at < count && in[at] != value)
        at++;
    return at;
}

#endif
