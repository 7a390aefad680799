/* Weighted windows whose lanes are independent: depthwise and thin convolutions, dilation and
 * erosion. A block of rows x cells outputs stays in registers. When consecutive output rows read
 * consecutive input rows, each loaded vector serves up to five of them. */
#include "core/kernels/vector.h"

enum { STENCIL_ROWS = 4, STENCIL_CELLS = 6, STENCIL_REUSE = 5 };

/* What is constant in one instance of the loops. */
typedef struct stencil_form {
    sp_stencil_op op;
    bool shared; /* one weight for all lanes */
    bool masked;
    bool reuses; /* a loaded vector serves several rows */
    int rows, cells;
    lane sign; /* of the weights, in a dilation or erosion */
} stencil_form;

typedef vec stencil_block[STENCIL_ROWS][STENCIL_CELLS];

INLINE vec stencil_weight(stencil_form form, const lane *weight)
{
    return form.shared ? splat(*weight) : load(weight);
}

INLINE vec stencil_combine(sp_stencil_op op, vec value, vec weight, vec sign, vec result)
{
    if (op == SP_MULTIPLY_ADD)
        return multiply_add(value, weight, result);
#ifdef NATIVE_FMA
    /* Multiplying by 1 changes nothing, but on AMD it moves the sum off the units that compare. */
    vec sum = multiply_add(weight, sign, value);
#else
    (void)sign;
    vec sum = op == SP_ADD_MAX ? add(value, weight) : subtract(value, weight);
#endif
    return op == SP_ADD_MAX ? maximum(sum, result) : minimum(sum, result);
}

/* Applies `taps` vertically adjacent taps; `in` is the first one's cell for the first output. */
INLINE void stencil_taps(stencil_form form, const sp_stencil *s, stencil_block block,
                         const lane *in, const lane *weight, int taps)
{
    vec sign = splat(form.sign), weights[STENCIL_REUSE];
    UNROLL
    for (int t = 0; t < taps; t++)
        weights[t] = stencil_weight(form, weight + t * (form.shared ? 1 : s->weight_step));
    UNROLL
    for (int row = 0; row < form.rows + taps - 1; row++, in += s->sweep.in.row) {
        IN_REGISTER(in);
        UNROLL
        for (int cell = 0; cell < form.cells; cell++) {
            const lane *at = in + cell * (form.shared ? LANES : s->sweep.in.cell);
            vec value = taps > 1 ? load_once(at) : load(at);
            UNROLL
            for (int t = 0; t < taps; t++) {
                if (row - t < 0 || row - t >= form.rows)
                    continue;
                vec *result = &block[row - t][cell];
                vec combined = stencil_combine(form.op, value, weights[t], sign, *result);
                if (form.masked) {
                    const lane *mask =
                        (const lane *)s->sweep.mask + (at - (const lane *)s->sweep.in.data);
                    combined = blend((vec_bits)load(mask), combined, *result);
                }
                *result = combined;
            }
        }
    }
}

/* Applies a band of the filter, `height` taps tall, column by column: `at_once` taps at a time. */
INLINE void stencil_band(stencil_form form, const sp_stencil *s, stencil_block block,
                         const lane *in, const lane *weight, int64_t height, int at_once)
{
    const int64_t *offset = s->sweep.offsets, *end = offset + s->sweep.count;
    do {
        for (int64_t t = 0; t < height; t += at_once)
            stencil_taps(form, s, block, in + *offset + t * s->tap_row, weight + t * s->weight_step,
                         at_once);
        weight += s->height * s->weight_step;
    } while (++offset < end);
}

/* Every form takes the taps in the same order, so sums do not depend on how tiles are cut. */
INLINE void stencil_run_block(stencil_form form, const sp_stencil *s, const lane *in, lane *out,
                              int64_t lane_index)
{
    vec start = form.op == SP_MULTIPLY_ADD
                    ? stencil_weight(form, (const lane *)s->bias + lane_index)
                    : splat_scalar(s->sweep.start);
    stencil_block block;
    UNROLL
    for (int i = 0; i < form.rows * form.cells; i++)
        block[i / form.cells][i % form.cells] = start;

    const lane *weight = (const lane *)s->weights + lane_index;
    int64_t left = s->height, tallest = form.op == SP_MULTIPLY_ADD ? STENCIL_REUSE : 3;
    do {
        int64_t height = left <= tallest ? left : left < 2 * tallest - 1 ? (left + 1) / 2 : tallest;
        if (!form.reuses)
            stencil_band(form, s, block, in, weight, height, 1);
        else if (tallest > 3 && height == 5)
            stencil_band(form, s, block, in, weight, 5, 5);
        else if (tallest > 3 && height == 4)
            stencil_band(form, s, block, in, weight, 4, 4);
        else if (height == 3)
            stencil_band(form, s, block, in, weight, 3, 3);
        else
            stencil_band(form, s, block, in, weight, 2, 2);
        in += height * s->tap_row;
        weight += height * s->weight_step;
        left -= height;
    } while (left > 0);

    if (form.op == SP_MULTIPLY_ADD && s->clip) {
        const vec low = splat_scalar(s->clip->low), high = splat_scalar(s->clip->high);
        UNROLL
        for (int i = 0; i < form.rows * form.cells; i++) {
            vec *result = &block[i / form.cells][i % form.cells];
            *result = minimum(high, maximum(low, *result));
        }
    }
    UNROLL
    for (int row = 0; row < form.rows; row++, out += s->sweep.out.row) {
        IN_REGISTER(out);
        UNROLL
        for (int cell = 0; cell < form.cells; cell++)
            store(out + cell * (form.shared ? LANES : s->sweep.out.cell), block[row][cell]);
    }
}

/* Covers the cells from `first` with whole blocks and returns where they end. */
INLINE int64_t stencil_run_cells(stencil_form form, const sp_stencil *s, int64_t row, int64_t first)
{
    int64_t cell = first, length = form.shared ? LANES : s->sweep.length;
    int64_t in_step = form.shared ? LANES : s->sweep.in.cell;
    int64_t out_step = form.shared ? LANES : s->sweep.out.cell;
    /* A last block that lacks only one cell moves back, which is quicker than two single cells. */
    int64_t end = s->sweep.cells + (form.cells > 2 && s->sweep.cells > form.cells);
    for (; cell + form.cells <= end; cell += form.cells) {
        cell = clamp_start(cell, form.cells, s->sweep.cells);
        const lane *in = grid_at(s->sweep.in, row, 0) + cell * in_step;
        lane *out = grid_at(s->sweep.out, row, 0) + cell * out_step;
        for (int64_t next = 0; next < length; next += LANES) {
            int64_t at = clamp_start(next, LANES, length);
            stencil_run_block(form, s, in + at, out + at, at);
        }
    }
    return cell;
}

INLINE void stencil_run_rows(stencil_form form, const sp_stencil *s)
{
    /* Volatile, or the compiler would see through the multiplication by it. */
    volatile lane sign = (lane)(form.op == SP_ADD_MAX ? 1 : -1);
    form.sign = sign;
    stencil_form narrow = form;
    narrow.cells = 1;
    for (int64_t next = 0; next < s->sweep.rows; next += form.rows) {
        int64_t row = clamp_start(next, form.rows, s->sweep.rows);
        stencil_run_cells(narrow, s, row, stencil_run_cells(form, s, row, 0));
    }
}

INLINE void stencil_run(sp_stencil_op op, bool shared, const sp_stencil *stencil)
{
    const sp_stencil s = *stencil; /* a copy that no store can alias */
    const int cells = VECTOR_REGISTERS == 32 ? 3 : 2;
    /* It is the largest form, and wider integers are rare. */
    const bool has_reusing_form = LANE_KIND == 'f' || LANE_BITS == 8;
    if (LANE_KIND != 'f' && s.sweep.mask)
        stencil_run_rows((stencil_form){op, shared, .masked = true, .rows = 1, .cells = 4}, &s);
    else if (s.sweep.rows < STENCIL_ROWS)
        stencil_run_rows((stencil_form){op, shared, .rows = 1, .cells = STENCIL_CELLS}, &s);
    else if (has_reusing_form && s.height > 1 && s.tap_row == s.sweep.in.row)
        stencil_run_rows(
            (stencil_form){op, shared, .reuses = true, .rows = STENCIL_ROWS, .cells = cells}, &s);
    else
        stencil_run_rows((stencil_form){op, shared, .rows = STENCIL_ROWS, .cells = 2}, &s);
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
