/* Sums, maxima and minima over a list of offsets. */
#include "vector.h"

enum { FOLD_VECTORS = 8 };

/* One contiguous run of a fold. */
typedef struct fold_run {
    const lane *in, *seed, *divisors;
    lane *out;
    vec start, row_divisor;
} fold_run;

INLINE vec fold_in(sp_fold_op op, vec value, vec result)
{
    switch (op) {
    case SP_FOLD_SUM:
        return add(value, result);
    case SP_FOLD_MAX_OR_NAN: /* a lane of all ones is a NaN, and maximum() keeps it */
        return (vec)((vec_bits)maximum(value, result) | is_nan(value));
    case SP_FOLD_MIN:
        return minimum(value, result);
    default:
        return maximum(value, result);
    }
}

INLINE void fold_vectors(sp_fold_op op, const fold_run *run, const int64_t *offsets, int64_t count,
                         int64_t at, int vectors)
{
    vec results[FOLD_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        results[v] = op == SP_FOLD_SUM && run->seed ? load(run->seed + at + v * LANES) : run->start;
    for (int64_t tap = 0; tap < count; tap++) {
        const lane *in = run->in + at + offsets[tap];
        UNROLL
        for (int v = 0; v < vectors; v++)
            results[v] = fold_in(op, load(in + v * LANES), results[v]);
    }
    if (op == SP_FOLD_SUM && run->divisors) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            results[v] /= run->row_divisor * load(run->divisors + at + v * LANES);
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        store(run->out + at + v * LANES, results[v]);
}

INLINE void fold_with(sp_fold_op op, const sp_fold *fold)
{
    const sp_fold f = *fold; /* a copy that no store can alias */
    const sp_sweep *s = &f.sweep;
    fold_run run = {.start = splat_scalar(s->start)};
    for (int64_t row = 0; row < s->rows; row++) {
        for (int64_t cell = 0; cell < s->cells; cell++) {
            run.in = grid_at(s->in, row, cell);
            run.out = grid_at(s->out, row, cell);
            if (op == SP_FOLD_SUM && f.seed.data)
                run.seed = grid_at(f.seed, row, cell);
            if (op == SP_FOLD_SUM && f.divisors) {
                run.divisors = (const lane *)f.divisors + cell * s->length;
                run.row_divisor = splat(((const lane *)f.row_divisors)[row]);
            }
            int64_t at = 0;
            for (; at + FOLD_VECTORS * LANES <= s->length; at += FOLD_VECTORS * LANES)
                fold_vectors(op, &run, s->offsets, s->count, at, FOLD_VECTORS);
            for (; at + LANES < s->length && s->length >= 4 * LANES; at += 4 * LANES)
                fold_vectors(op, &run, s->offsets, s->count, pulled_back(at, 4 * LANES, s->length),
                             4);
            for (; at < s->length; at += LANES)
                fold_vectors(op, &run, s->offsets, s->count, pulled_back(at, LANES, s->length), 1);
        }
    }
}

static void fold(const sp_fold *f)
{
    if (LANE_KIND == 'f' && f->op == SP_FOLD_SUM)
        fold_with(SP_FOLD_SUM, f);
    else if (LANE_KIND == 'f' && f->op == SP_FOLD_MAX_OR_NAN)
        fold_with(SP_FOLD_MAX_OR_NAN, f);
    else if (f->op == SP_FOLD_MIN)
        fold_with(SP_FOLD_MIN, f);
    else
        fold_with(SP_FOLD_MAX, f);
}
