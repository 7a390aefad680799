/* Sums, maxima and minima over a list of offsets. */
#ifndef SP_FOLD_TMPL_H
#define SP_FOLD_TMPL_H

#include "core/kernels/vector.h"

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

INLINE void fold_taps(sp_fold_op op, const fold_run *run, const int64_t *offsets, int64_t count,
                      int64_t at, vec *results, int vectors)
{
    UNROLL
    for (int v = 0; v < vectors; v++)
        results[v] = run->start;
    for (int64_t tap = 0; tap < count; tap++) {
        const lane *in = run->in + at + offsets[tap];
        UNROLL
        for (int v = 0; v < vectors; v++)
            results[v] = fold_in(op, load(in + v * LANES), results[v]);
    }
}

INLINE void fold_store(sp_fold_op op, const fold_run *run, int64_t at, vec *results, int vectors)
{
    if (op == SP_FOLD_SUM && run->divisors) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            results[v] /= run->row_divisor * load(run->divisors + at + v * LANES);
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        store(run->out + at + v * LANES, results[v]);
}

INLINE void fold_vectors(sp_fold_op op, const fold_run *run, const sp_sweep *s, int64_t at,
                         int vectors)
{
    vec results[FOLD_VECTORS];
    fold_taps(op, run, s->offsets, s->count, at, results, vectors);
    fold_store(op, run, at, results, vectors);
}

INLINE fold_run fold_begin(sp_fold_op op, const sp_fold *f, int64_t row, int64_t cell)
{
    const sp_sweep *s = &f->sweep;
    fold_run run = {.in = grid_at(s->in, row, cell),
                    .out = grid_at(s->out, row, cell),
                    .start = splat_scalar(s->start)};
    if (op == SP_FOLD_SUM && f->row_divisors) {
        run.divisors = grid_at(f->divisors, 0, cell);
        run.row_divisor = splat(((const lane *)f->row_divisors)[row]);
    }
    return run;
}

INLINE void fold_with(sp_fold_op op, const sp_fold *fold)
{
    const sp_fold f = *fold; /* a copy that no store can alias */
    const sp_sweep *s = &f.sweep;
    for (int64_t row = 0; row < s->rows; row++) {
        for (int64_t cell = 0; cell < s->cells; cell++) {
            fold_run run = fold_begin(op, &f, row, cell);
            int64_t at = 0;
            for (; at + FOLD_VECTORS * LANES <= s->length; at += FOLD_VECTORS * LANES)
                fold_vectors(op, &run, s, at, FOLD_VECTORS);
            for (; at + LANES < s->length && s->length >= 4 * LANES; at += 4 * LANES)
                fold_vectors(op, &run, s, clamp_start(at, 4 * LANES, s->length), 4);
            for (; at < s->length; at += LANES)
                fold_vectors(op, &run, s, clamp_start(at, LANES, s->length), 1);
        }
    }
}

/* Walks along a row with the last column's fold, and that of the last two, in registers. */
INLINE void three_column_vectors(sp_fold_op op, const sp_fold *f, int64_t row, int64_t at,
                                 int vectors)
{
    const sp_sweep *s = &f->sweep;
    fold_run run = fold_begin(op, f, row, 0);
    vec column[FOLD_VECTORS], last[FOLD_VECTORS], pair[FOLD_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        last[v] = pair[v] = run.start;
    for (int64_t cell = -2; cell < s->cells; cell++) {
        int64_t source = cell + 2 - f->omitted;
        bool present = source >= 0 && source < f->stored;
        vec results[FOLD_VECTORS];
        fold_taps(op, &run, s->offsets, present ? s->count : 0, at + source * s->in.cell, column,
                  vectors);
        UNROLL
        for (int v = 0; v < vectors; v++) {
            results[v] = fold_in(op, column[v], pair[v]);
            pair[v] = fold_in(op, column[v], last[v]);
            last[v] = column[v];
        }
        if (cell >= 0) {
            fold_store(op, &run, at, results, vectors);
            run.out += s->out.cell;
            if (op == SP_FOLD_SUM && run.divisors)
                run.divisors += f->divisors.cell;
        }
    }
}

INLINE void three_columns_with(sp_fold_op op, const sp_fold *fold)
{
    enum { WIDE = VECTOR_REGISTERS / 4 };
    const sp_fold f = *fold;
    const int64_t length = f.sweep.length, step = LANES * (length >= WIDE * LANES       ? WIDE
                                                           : length >= WIDE / 2 * LANES ? WIDE / 2
                                                                                        : 1);
    for (int64_t row = 0; row < f.sweep.rows; row++) {
        for (int64_t next = 0; next < length; next += step) {
            if (step == LANES)
                three_column_vectors(op, &f, row, clamp_start(next, step, length), 1);
            else if (step == WIDE / 2 * LANES)
                three_column_vectors(op, &f, row, clamp_start(next, step, length), WIDE / 2);
            else
                three_column_vectors(op, &f, row, clamp_start(next, step, length), WIDE);
        }
    }
}

INLINE void slide_row(sp_fold_op op, const sp_fold *f, const lane *in, int64_t row, vec *running,
                      int vectors)
{
    if (row < 0 || row >= f->stored)
        return;
    UNROLL
    for (int v = 0; v < vectors; v++)
        running[v] = fold_in(op, load(in + row * f->sweep.in.row + v * LANES), running[v]);
}

/* After van Herk: the windows of up to count / spacing consecutive outputs all meet at one row. One
 * sweep goes up from there and one down, and each output joins a value of each. */
INLINE void slide_vectors(sp_fold_op op, const sp_fold *f, const lane *in, lane *out, int64_t top,
                          int64_t outputs, int vectors)
{
    const sp_sweep *s = &f->sweep;
    vec start = splat_scalar(s->start), running[SLIDE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        running[v] = start;
    int64_t row = top + s->count - 1;
    for (int64_t output = outputs - 1; output >= 0; output--) {
        for (; row >= top + output * f->spacing; row--)
            slide_row(op, f, in, row, running, vectors);
        UNROLL
        for (int v = 0; v < vectors; v++)
            store(out + output * s->out.row + v * LANES, running[v]);
    }

    UNROLL
    for (int v = 0; v < vectors; v++)
        running[v] = start;
    row = top + s->count;
    for (int64_t output = 1; output < outputs; output++) {
        for (int64_t i = 0; i < f->spacing; i++)
            slide_row(op, f, in, row++, running, vectors);
        UNROLL
        for (int v = 0; v < vectors; v++) {
            lane *result = out + output * s->out.row + v * LANES;
            store(result, fold_in(op, load(result), running[v]));
        }
    }
}

INLINE void slide_with(sp_fold_op op, const sp_fold *fold)
{
    const sp_fold f = *fold; /* a copy that no store can alias */
    const sp_sweep *s = &f.sweep;
    const int64_t step = s->length < SLIDE_VECTORS * LANES ? LANES : SLIDE_VECTORS * LANES;
    const int64_t together = s->count / f.spacing;
    for (int64_t cell = 0; cell < s->cells; cell++) {
        for (int64_t row = 0; row < s->rows; row += together) {
            const lane *in = grid_at(s->in, 0, cell);
            lane *out = grid_at(s->out, row, cell);
            int64_t outputs = s->rows - row < together ? s->rows - row : together;
            int64_t top = row * f.spacing - f.omitted;
            for (int64_t next = 0; next < s->length; next += step) {
                int64_t at = clamp_start(next, step, s->length);
                if (step == LANES)
                    slide_vectors(op, &f, in + at, out + at, top, outputs, 1);
                else
                    slide_vectors(op, &f, in + at, out + at, top, outputs, SLIDE_VECTORS);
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
    if (f->three_columns)
        with_constant_op(f, three_columns_with);
    else
        with_constant_op(f, fold_with);
}

static void slide(const sp_fold *f)
{
    with_constant_op(f, slide_with);
}

#endif
