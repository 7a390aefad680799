/* Sums, maxima and minima over a list of offsets. */
#include "vector.h"

enum { FOLD_VECTORS = 8, SLIDE_VECTORS = 4 };

/* One contiguous run of a fold. */
typedef struct fold_run {
    const lane *in, *divisors;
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
        results[v] = run->start;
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
            if (op == SP_FOLD_SUM && f.row_divisors) {
                run.divisors = grid_at(f.divisors, 0, cell);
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

/* After van Herk: the windows of up to `count` consecutive outputs all meet at one row. One sweep
 * goes up from there and one down, and each output joins a value of each. */
INLINE void slide_vectors(sp_fold_op op, const sp_sweep *s, const lane *in, lane *out,
                          int64_t outputs, int vectors)
{
    vec start = splat_scalar(s->start), running[SLIDE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        running[v] = start;
    for (int64_t row = s->count - 1; row >= 0; row--) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            running[v] = fold_in(op, load(in + row * s->in.row + v * LANES), running[v]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            if (row < outputs)
                store(out + row * s->out.row + v * LANES, running[v]);
    }

    in += (s->count - 1) * s->in.row;
    UNROLL
    for (int v = 0; v < vectors; v++)
        running[v] = start;
    for (int64_t row = 1; row < outputs; row++) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            lane *result = out + row * s->out.row + v * LANES;
            running[v] = fold_in(op, load(in + row * s->in.row + v * LANES), running[v]);
            store(result, fold_in(op, load(result), running[v]));
        }
    }
}

INLINE void slide_with(sp_fold_op op, const sp_fold *fold)
{
    const sp_sweep s = fold->sweep; /* a copy that no store can alias */
    const int64_t wide = SLIDE_VECTORS * LANES;
    for (int64_t cell = 0; cell < s.cells; cell++) {
        for (int64_t row = 0; row < s.rows; row += s.count) {
            const lane *in = grid_at(s.in, row, cell);
            lane *out = grid_at(s.out, row, cell);
            int64_t outputs = s.rows - row < s.count ? s.rows - row : s.count;
            for (int64_t next = 0; next < s.length; next += s.length < wide ? LANES : wide) {
                int64_t at = pulled_back(next, s.length < wide ? LANES : wide, s.length);
                if (s.length < wide)
                    slide_vectors(op, &s, in + at, out + at, outputs, 1);
                else
                    slide_vectors(op, &s, in + at, out + at, outputs, SLIDE_VECTORS);
            }
        }
    }
}

INLINE void with_constant_op(const sp_fold *f, void loops(sp_fold_op, const sp_fold *))
{
    if (LANE_KIND == 'f' && f->op == SP_FOLD_SUM)
        loops(SP_FOLD_SUM, f);
    else if (LANE_KIND == 'f' && f->op == SP_FOLD_MAX_OR_NAN)
        loops(SP_FOLD_MAX_OR_NAN, f);
    else if (f->op == SP_FOLD_MIN)
        loops(SP_FOLD_MIN, f);
    else
        loops(SP_FOLD_MAX, f);
}

static void fold(const sp_fold *f)
{
    with_constant_op(f, fold_with);
}

static void slide(const sp_fold *f)
{
    with_constant_op(f, slide_with);
}
