/* Folds and searches along a run of consecutive elements, across the lanes of a vector. */
#include "core/kernels/fold_tmpl.h"

#include <math.h>

enum { RUN_VECTORS = 4 };

/* The scalar form of fold_in(). */
INLINE lane fold_lane(sp_fold_op op, lane value, lane result)
{
    if (op == SP_FOLD_SUM)
        return (lane)(value + result);
    lane larger = value > result ? value : result;
    return op == SP_FOLD_MAX_OR_NAN && isnan((double)value) ? value : larger;
}

/* Folds the upper half of the lanes onto the lower, until one is left. */
INLINE lane fold_across(sp_fold_op op, vec value)
{
    lane lanes[LANES];
    memcpy(lanes, &value, sizeof lanes);
    UNROLL
    for (int round = 1; round <= __builtin_ctz(LANES); round++) {
        for (int64_t i = 0; i < LANES >> round; i++)
            lanes[i] = fold_lane(op, lanes[i + (LANES >> round)], lanes[i]);
    }
    return lanes[0];
}

INLINE vec_bits lane_numbers(void)
{
    vec_bits numbers = {0};
    for (int64_t i = 0; i < LANES; i++)
        numbers[i] = (lane_bits)i;
    return numbers;
}

INLINE lane fold_run_of(sp_fold_op op, const lane *in, int64_t count, vec start, vec_bits numbers)
{
    if (count < LANES) {
        lane result = start[0];
        for (int64_t i = 0; i < count; i++)
            result = fold_lane(op, in[i], result);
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
    return fold_across(op, result);
}

INLINE void fold_runs_with(sp_fold_op op, const sp_runs *runs)
{
    const sp_runs r = *runs; /* a copy that no store can alias */
    const vec start = splat_scalar(r.start);
    const vec_bits numbers = lane_numbers();
    for (int64_t row = 0; row < r.rows; row++) {
        for (int64_t i = 0; i < r.count; i++) {
            sp_cells run = r.runs[i];
            lane result =
                fold_run_of(op, grid_at(r.in, row, 0) + run.first, run.count, start, numbers);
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
