/* Folds a window over rows that lack their padding. Each row of outputs is first folded down
 * into a buffer whose margins stand for the padding, and then across from there. */
#include "core/kernels/runs_tmpl.h"
#include "core/kernels/square.h"

/* Blocks of rows take much code, which only the common types are worth. */
enum { ROWS_AT_ONCE = 4, HAS_BLOCKS = LANE_KIND == 'f' || LANE_BITS == 8 };

/* Folds `taps` of `rows` windows, from the input's row `in` on. If they `are_adjacent`, they lie
 * side by side in one row. */
INLINE void fold_down_vector(sp_fold_op op, const sp_row_fold *f, const lane *in, lane *out,
                             int64_t taps, int rows, bool are_adjacent, int64_t present)
{
    const int64_t next_output = are_adjacent ? LANES : f->y.per_output * f->in.row;
    vec start = splat_scalar(f->start), results[ROWS_AT_ONCE];
    UNROLL
    for (int r = 0; r < rows; r++)
        results[r] = start;
    for (int64_t layer = 0; layer < f->layers; layer++) {
        const lane *tap = in + layer * f->layer_step;
        for (int64_t t = 0; t < taps; t++, tap += f->y.per_tap * f->in.row) {
            UNROLL
            for (int r = 0; r < rows; r++)
                results[r] =
                    fold_in(op, load_first(tap + r * next_output, present, start), results[r]);
        }
    }
    UNROLL
    for (int r = 0; r < rows; r++)
        store(out + r * (are_adjacent ? LANES : f->buffer.row), results[r]);
}

INLINE void fold_down(sp_fold_op op, const sp_row_fold *f, int64_t top, int64_t taps, lane *out,
                      int rows)
{
    const lane *in = grid_at(f->in, top, 0);
    const int64_t length = f->x.stored * f->cell;
    if (length < LANES) {
        fold_down_vector(op, f, in, out, taps, rows, false, length);
        return;
    }
    int64_t next = 0;
    for (; HAS_BLOCKS && rows == 1 && next + ROWS_AT_ONCE * LANES <= length;
         next += ROWS_AT_ONCE * LANES)
        fold_down_vector(op, f, in + next, out + next, taps, ROWS_AT_ONCE, true, LANES);
    for (; next < length; next += LANES) {
        int64_t at = clamp_start(next, LANES, length);
        fold_down_vector(op, f, in + at, out + at, taps, rows, false, LANES);
    }
}

/* The taps of a row near the border are those that lie on the input. */
INLINE void fold_down_alone(sp_fold_op op, const sp_row_fold *f, int64_t row, lane *out)
{
    const sp_window_axis *y = &f->y;
    int64_t top = row * y->per_output - y->omitted, taps = y->taps;
    for (; taps > 0 && top < 0; taps--)
        top += y->per_tap;
    while (taps > 0 && top + (taps - 1) * y->per_tap >= y->stored)
        taps--;
    fold_down(op, f, taps > 0 ? top : 0, taps, out, 1);
}

INLINE void fill_buffer(sp_fold_op op, const sp_row_fold *f, int64_t first, int64_t end)
{
    const sp_window_axis *y = &f->y;
    const int64_t last_top = y->stored - 1 - (y->taps - 1) * y->per_tap;
    int64_t inner = first, outer = end; /* the rows between them have all their taps */
    while (inner < end && inner * y->per_output < y->omitted)
        inner++;
    while (outer > inner && (outer - 1) * y->per_output - y->omitted > last_top)
        outer--;
    const bool has_blocks = HAS_BLOCKS && outer - inner >= ROWS_AT_ONCE;
    for (int64_t next = first; next < end;) {
        bool is_block = has_blocks && next >= inner && next < outer;
        int64_t row = is_block ? clamp_start(next, ROWS_AT_ONCE, outer) : next;
        lane *out = grid_at(f->buffer, row - first, 0) + f->x.omitted * f->cell;
        if (is_block)
            fold_down(op, f, row * y->per_output - y->omitted, y->taps, out, ROWS_AT_ONCE);
        else
            fold_down_alone(op, f, row, out);
        next = row + (is_block ? ROWS_AT_ONCE : 1);
    }
}

/* Folds the windows that begin at `in` and at the lanes after it, and keeps every `spacing`th.
 * Those are the outputs from element `at` on. */
INLINE void fold_across_vector(sp_fold_op op, const sp_row_fold *f, const lane *in, int64_t row,
                               int64_t at, int64_t count, int rows, int spacing)
{
    vec results[ROWS_AT_ONCE][2];
    UNROLL
    for (int i = 0; i < rows * spacing; i++)
        results[i / spacing][i % spacing] = splat_scalar(f->start);
    for (int64_t t = 0; t < f->x.taps; t++, in += f->x.per_tap * f->cell) {
        UNROLL
        for (int i = 0; i < rows * spacing; i++) {
            vec *result = &results[i / spacing][i % spacing];
            *result =
                fold_in(op, load(in + i / spacing * f->buffer.row + i % spacing * LANES), *result);
        }
    }
    UNROLL
    for (int r = 0; r < rows; r++) {
        vec result = spacing == 2 ? even_lanes(results[r][0], results[r][1]) : results[r][0];
        if (op == SP_FOLD_SUM)
            result /= load((const lane *)f->divisors + at) *
                      splat(((const lane *)f->row_divisors)[row + r]);
        store_some(grid_at(f->out, row + r, 0) + at, result, count);
    }
}

INLINE void fold_across_row(sp_fold_op op, const sp_row_fold *f, const lane *in, int64_t row,
                            int rows, int spacing)
{
    const int64_t length = f->x.outputs * f->cell;
    for (int64_t next = 0; next < length; next += LANES) {
        int64_t at = length < LANES ? 0 : clamp_start(next, LANES, length);
        fold_across_vector(op, f, in + at * spacing, row, at, length, rows, spacing);
    }
}

/* A cell's last vector spills into the cells after it, which are written later. */
INLINE void fold_across_cells(sp_fold_op op, const sp_row_fold *f, const lane *in, int64_t row,
                              int rows)
{
    const int64_t length = f->x.outputs * f->cell;
    for (int64_t cell = 0; cell < length; cell += f->cell, in += f->x.per_output * f->cell)
        for (int64_t i = 0; i < f->cell; i += LANES)
            fold_across_vector(op, f, in + i, row, cell + i, length - cell - i, rows, 1);
}

/* A window that is a long run of lanes is folded along that run. */
INLINE void fold_across_runs(sp_fold_op op, const sp_row_fold *f, const lane *in, int64_t row)
{
    const vec_bits numbers = lane_numbers();
    const lane *row_divisors = f->row_divisors, *divisors = f->divisors;
    for (int64_t x = 0; x < f->x.outputs; x++, in += f->x.per_output) {
        lane result = fold_run_of(op, in, 1, f->x.taps, splat_scalar(f->start), numbers);
        if (op == SP_FOLD_SUM)
            result = (lane)(result / (divisors[x] * row_divisors[row]));
        grid_at(f->out, row, 0)[x] = result;
    }
}

INLINE void drain_rows(sp_fold_op op, const sp_row_fold *f, const lane *in, int64_t row, int rows)
{
    if (f->x.per_output == 1)
        fold_across_row(op, f, in, row, rows, 1);
    else if (f->x.per_output == 2 && f->cell == 1)
        fold_across_row(op, f, in, row, rows, 2);
    else
        fold_across_cells(op, f, in, row, rows);
}

INLINE void fold_rows_with(sp_fold_op op, const sp_row_fold *fold)
{
    const sp_row_fold f = *fold; /* a copy that no store can alias */
    bool has_runs = f.cell * f.x.per_tap == 1 && f.x.per_output > 2 && f.x.taps >= LANES;
    for (int64_t first = 0; first < f.y.outputs; first += f.buffer_rows) {
        int64_t end = first + f.buffer_rows < f.y.outputs ? first + f.buffer_rows : f.y.outputs;
        fill_buffer(op, &f, first, end);
        int64_t row = first;
        for (; has_runs && row < end; row++)
            fold_across_runs(op, &f, grid_at(f.buffer, row - first, 0), row);
        for (; HAS_BLOCKS && row < end && end - first >= ROWS_AT_ONCE; row += ROWS_AT_ONCE) {
            row = clamp_start(row, ROWS_AT_ONCE, end);
            drain_rows(op, &f, grid_at(f.buffer, row - first, 0), row, ROWS_AT_ONCE);
        }
        for (; row < end; row++)
            drain_rows(op, &f, grid_at(f.buffer, row - first, 0), row, 1);
    }
}

static void fold_rows(const sp_row_fold *f)
{
    if (LANE_KIND == 'f' && f->op == SP_FOLD_SUM)
        fold_rows_with(SP_FOLD_SUM, f);
    else if (LANE_KIND == 'f' && f->op == SP_FOLD_MAX_OR_NAN)
        fold_rows_with(SP_FOLD_MAX_OR_NAN, f);
    else if (f->op == SP_FOLD_MIN)
        fold_rows_with(SP_FOLD_MIN, f);
    else
        fold_rows_with(SP_FOLD_MAX, f);
}
