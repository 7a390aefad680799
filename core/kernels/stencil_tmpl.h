/* Weighted windows whose lanes are independent: depthwise and thin convolutions, dilation and
 * erosion. A block of rows x cells outputs stays in registers. When consecutive output rows read
 * consecutive input rows, each loaded vector serves up to three of them. */
#include "vector.h"

enum { STENCIL_ROWS = 4, STENCIL_CELLS = 6, STENCIL_REUSE = 3 };

/* What is constant in one instance of the loops. */
typedef struct stencil_form {
    sp_stencil_op op;
    bool shared; /* one weight for all lanes */
    bool masked;
    int rows, cells;
} stencil_form;

typedef vec stencil_block[STENCIL_ROWS][STENCIL_CELLS];

INLINE vec stencil_weight(stencil_form form, const lane *weight)
{
    return form.shared ? splat(*weight) : load(weight);
}

INLINE vec stencil_combine(sp_stencil_op op, vec value, vec weight, vec result)
{
    if (op == SP_MULTIPLY_ADD)
        return multiply_add(value, weight, result);
    return op == SP_ADD_MAX ? maximum(add(value, weight), result)
                            : minimum(subtract(value, weight), result);
}

/* Applies `taps` vertically adjacent taps; `at` is the first one's place for the first output. */
INLINE void stencil_taps(stencil_form form, const sp_stencil *s, stencil_block block, int64_t at,
                         const lane *weight, int taps)
{
    vec weights[STENCIL_REUSE];
    UNROLL
    for (int t = 0; t < taps; t++)
        weights[t] = stencil_weight(form, weight + t * (form.shared ? 1 : s->weight_step));
    const lane *in = (const lane *)s->sweep.in.data + at;
    UNROLL
    for (int row = 0; row < form.rows + taps - 1; row++, in += s->sweep.in.row) {
        UNROLL
        for (int cell = 0; cell < form.cells; cell++) {
            int64_t across = cell * (form.shared ? LANES : s->sweep.in.cell);
            vec value = load(in + across);
            UNROLL
            for (int t = 0; t < taps; t++) {
                if (row - t < 0 || row - t >= form.rows)
                    continue;
                vec *result = &block[row - t][cell];
                vec combined = stencil_combine(form.op, value, weights[t], *result);
                if (form.masked) {
                    const lane *mask = (const lane *)s->sweep.mask + at + row * s->sweep.in.row;
                    combined = pick((vec_bits)load(mask + across), combined, *result);
                }
                *result = combined;
            }
        }
    }
}

INLINE void stencil_run_block(stencil_form form, const sp_stencil *s, int64_t row, int64_t cell,
                              int64_t element)
{
    int64_t lane_index = form.shared ? 0 : element;
    vec start = form.op == SP_MULTIPLY_ADD
                    ? stencil_weight(form, (const lane *)s->bias + lane_index)
                    : splat_scalar(s->sweep.start);
    stencil_block block;
    UNROLL
    for (int i = 0; i < form.rows * form.cells; i++)
        block[i / form.cells][i % form.cells] = start;

    const lane *weight = (const lane *)s->weights + lane_index;
    int64_t corner = row * s->sweep.in.row + cell * s->sweep.in.cell + element;
    bool reuses = form.rows > 1 && !form.masked && s->tap_row == s->sweep.in.row;
    for (int64_t column = 0; column < s->sweep.count; column++) {
        int64_t at = corner + s->sweep.offsets[column], left = s->height;
        for (; reuses && left >= 3 && left != 4; left -= 3) {
            stencil_taps(form, s, block, at, weight, 3);
            at += 3 * s->tap_row;
            weight += 3 * s->weight_step;
        }
        for (; reuses && left >= 2; left -= 2) {
            stencil_taps(form, s, block, at, weight, 2);
            at += 2 * s->tap_row;
            weight += 2 * s->weight_step;
        }
        for (; left > 0; left--) {
            stencil_taps(form, s, block, at, weight, 1);
            at += s->tap_row;
            weight += s->weight_step;
        }
    }

    UNROLL
    for (int i = 0; i < form.rows * form.cells; i++)
        store(grid_at(s->sweep.out, row + i / form.cells, cell + i % form.cells) + element,
              block[i / form.cells][i % form.cells]);
}

/* Covers the cells from `first` with whole blocks and returns where they end. */
INLINE int64_t stencil_run_cells(stencil_form form, const sp_stencil *s, int64_t row, int64_t first)
{
    int64_t cell = first, length = form.shared ? LANES : s->sweep.length;
    for (; cell + form.cells <= s->sweep.cells; cell += form.cells)
        for (int64_t at = 0; at < length; at += LANES)
            stencil_run_block(form, s, row, cell, pulled_back(at, LANES, length));
    return cell;
}

INLINE void stencil_run_rows(stencil_form form, const sp_stencil *s)
{
    stencil_form narrow = form;
    narrow.cells = 1;
    for (int64_t next = 0; next < s->sweep.rows; next += form.rows) {
        int64_t row = pulled_back(next, form.rows, s->sweep.rows);
        stencil_run_cells(narrow, s, row, stencil_run_cells(form, s, row, 0));
    }
}

INLINE void stencil_run(sp_stencil_op op, bool shared, const sp_stencil *stencil)
{
    const sp_stencil s = *stencil; /* a copy that no store can alias */
#ifdef NATIVE_FMA
    /* A fused multiply-add needs no register for its product, which leaves room for a third cell.
     */
    int cells = op == SP_MULTIPLY_ADD || VECTOR_REGISTERS == 32 ? 3 : 2;
#else
    int cells = 2;
#endif
    if (LANE_KIND != 'f' && s.sweep.mask)
        stencil_run_rows((stencil_form){op, shared, true, 1, 4}, &s);
    else if (s.sweep.rows >= STENCIL_ROWS)
        stencil_run_rows((stencil_form){op, shared, false, STENCIL_ROWS, cells}, &s);
    else
        stencil_run_rows((stencil_form){op, shared, false, 1, STENCIL_CELLS}, &s);
}

INLINE void stencil_run_op(sp_stencil_op op, const sp_stencil *s)
{
    if (s->weight_step == 1)
        stencil_run(op, true, s);
    else
        stencil_run(op, false, s);
}

/* With a weight_step of 1, cells must be consecutive single vectors. Floats take no mask: a NaN in
 * an ignored cell does the same. */
static void stencil(const sp_stencil *s)
{
    if (LANE_KIND == 'f' && s->op == SP_MULTIPLY_ADD)
        stencil_run_op(SP_MULTIPLY_ADD, s);
    else if (s->op == SP_ADD_MAX)
        stencil_run_op(SP_ADD_MAX, s);
    else
        stencil_run_op(SP_SUBTRACT_MIN, s);
}
