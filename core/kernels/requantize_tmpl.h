/* The output stage of quantized convolutions. sp_stage_form describes its forms. */
#ifndef SP_REQUANTIZE_TMPL_H
#define SP_REQUANTIZE_TMPL_H

#include "core/kernels/quantized_vector.h"

/* The constants of one vector of columns. A form has only those that it needs. */
typedef struct constants {
    vec multiplier, left, right, ties_away;
    vec_pairs addends[2];
    vec_float scale, bias, factor, zero_point;
} constants;

INLINE constants load_constants(const sp_vector_stage *stage, int64_t column, sp_stage_form form)
{
    constants c = {0};
    if (form == SP_FORM_UP || form == SP_FORM_AWAY || form == SP_FORM_GENERAL) {
        c.multiplier = load(stage->multipliers + column);
        c.left = load(stage->left + column);
        c.right = load(stage->right + column);
        c.ties_away = load(stage->ties_away + column);
        c.addends[0] = (vec_pairs)load_any(stage->addends + column);
        c.addends[1] = (vec_pairs)load_any(stage->addends + column + LANES / 2);
    } else if (form != SP_FORM_RAW) {
        c.scale = (vec_float)load_any(stage->scales + column);
        c.bias = (vec_float)load_any(stage->biases + column);
        c.factor = (vec_float)load_any(stage->factors + column);
        c.zero_point += stage->float_zero_point;
    }
    return c;
}

INLINE vec round_in_general(vec sum, const constants *c)
{
    const lane_bits top = (lane_bits)1 << 31;
    vec_bits shifted = (((vec_bits)sum ^ top) << (vec_bits)c->left) ^ top;
    vec high = multiply_high((vec)shifted, c->multiplier, c->addends);
    vec mask = (vec)(((vec_bits)splat(1) << (vec_bits)c->right) - 1);
    vec below_half = (mask >> 1) + ((high >> 31) & c->ties_away);
    return (high >> c->right) - ((high & mask) > below_half); /* true is -1 */
}

/* Returns R. */
INLINE vec round_sums(vec sum, const constants *c, sp_stage_form form)
{
    switch (form) {
    case SP_FORM_UP:
        return multiply_high(sum, c->multiplier, c->addends) >> c->right;
    case SP_FORM_AWAY:
        return add(multiply_high(sum, c->multiplier, c->addends), (vec)((vec_bits)sum >> 31)) >>
               c->right;
    case SP_FORM_GENERAL:
        return round_in_general(sum, c);
    case SP_FORM_FLOAT:
        return round_to_even(to_floats(sum) * c->scale);
    case SP_FORM_FBGEMM:
        return round_to_even(fused_multiply_add(c->bias, c->factor, to_floats(sum)) * c->scale);
    case SP_FORM_ONEDNN:
        return round_to_even((to_floats(sum) * c->scale + c->bias) * c->factor + c->zero_point);
    default:
        return sum;
    }
}

/* Narrows `vectors` of R, and stores them as one row of the strip. */
INLINE void store_row(const sp_strip *s, int64_t row, const vec *rounded, int vectors,
                      byte_format format, bool is_shuffled)
{
    vec block[SP_BLOCK_VECTORS];
    UNROLL
    for (int v = 0; v < SP_BLOCK_VECTORS; v++)
        block[v] = rounded[v % vectors];
    vec bytes = narrow_block(block, format, is_shuffled);
    store_bytes(s->outputs[row] + s->output_offset, bytes, s->count);
}

/* A register block of sums. Each vector of constants is loaded once for all its rows. */
enum { MOST_ROWS = 8 };
typedef vec register_block[MOST_ROWS][SP_BLOCK_VECTORS];

INLINE void round_block(const sp_vector_stage *stage, int64_t column, register_block sums, int rows,
                        int vectors, sp_stage_form form)
{
    UNROLL
    for (int v = 0; v < vectors; v++) {
        constants c = load_constants(stage, column + v * LANES, form);
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i][v] = round_sums(sums[i][v], &c, form);
    }
}

/* Stores the block as the strip's rows from `first` on. The outputs are bytes. */
INLINE void requantize_block(const sp_vector_stage *stage, const sp_strip *s, int64_t first,
                             register_block sums, int rows, int vectors, byte_format format,
                             bool is_shuffled)
{
    if (stage->form == SP_FORM_UP)
        round_block(stage, s->column, sums, rows, vectors, SP_FORM_UP);
    else if (stage->form == SP_FORM_AWAY)
        round_block(stage, s->column, sums, rows, vectors, SP_FORM_AWAY);
    else if (stage->form == SP_FORM_GENERAL)
        round_block(stage, s->column, sums, rows, vectors, SP_FORM_GENERAL);
    else if (stage->form == SP_FORM_FLOAT)
        round_block(stage, s->column, sums, rows, vectors, SP_FORM_FLOAT);
    else if (stage->form == SP_FORM_FBGEMM)
        round_block(stage, s->column, sums, rows, vectors, SP_FORM_FBGEMM);
    else
        round_block(stage, s->column, sums, rows, vectors, SP_FORM_ONEDNN);
    const sp_strip strip = *s; /* a copy, which no store can change */
    UNROLL
    for (int i = 0; i < rows; i++)
        store_row(&strip, first + i, sums[i], vectors, format, is_shuffled);
}

INLINE void requantize_to_bytes(const sp_vector_stage *stage, sp_strip s, int vectors,
                                sp_stage_form form)
{
    const byte_format format = byte_format_of(&stage->output);
    constants columns[SP_BLOCK_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        columns[v] = load_constants(stage, s.column + v * LANES, form);
    const lane *sums = s.sums;
    for (int64_t row = 0; row < s.rows; row++, sums += s.width) {
        vec rounded[SP_BLOCK_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            rounded[v] = round_sums(load_once(sums + v * LANES), &columns[v], form);
        store_row(&s, row, rounded, vectors, format, false);
    }
}

INLINE void requantize_to_wider(const sp_vector_stage *stage, sp_strip s, sp_stage_form form)
{
    const sp_output_format output = stage->output;
    for (int64_t done = 0; done < s.count; done += LANES) {
        constants c = load_constants(stage, s.column + done, form);
        int64_t count = s.count - done < LANES ? s.count - done : LANES;
        const lane *sums = (const lane *)s.sums + done;
        for (int64_t row = 0; row < s.rows; row++, sums += s.width)
            store_outputs(&output, s.outputs[row] + s.output_offset + done * output.size,
                          round_sums(load(sums), &c, form), count);
    }
}

INLINE void requantize_in_form(const sp_vector_stage *stage, const sp_strip *strip,
                               sp_stage_form form)
{
    if (form == SP_FORM_RAW || stage->output.size > 1) {
        requantize_to_wider(stage, *strip, form);
        return;
    }
    UNROLL
    for (int vectors = 1; vectors <= SP_BLOCK_VECTORS; vectors++)
        if ((strip->count + LANES - 1) / LANES == vectors)
            requantize_to_bytes(stage, *strip, vectors, form);
}

static void add_to_totals(int64_t *restrict totals, const int32_t *restrict sums, int64_t count,
                          bool first)
{
    if (first)
        memset(totals, 0, (size_t)count * sizeof *totals);
    for (int64_t i = 0; i < count; i++)
        totals[i] += sums[i];
}

/* The output is int16, or int64 for raw accumulators. */
static void requantize_totals(const sp_vector_stage *stage, sp_strip s)
{
    const int64_t *addends = stage->addends + s.column, *totals = s.sums;
    const int32_t *multipliers = stage->multipliers + s.column, *right = stage->right + s.column;
    const sp_bounds clamp = stage->output.clamp;
    for (int64_t row = 0; row < s.rows; row++, totals += s.width) {
        int64_t values[BLOCK];
        for (int64_t i = 0; i < s.count; i++) {
            int64_t twice = 2 * (totals[i] + addends[i]) * multipliers[i] >> right[i];
            int64_t value = (twice + 1) >> 1;
            value = value > clamp.low ? value : clamp.low;
            values[i] = value < clamp.high ? value : clamp.high;
        }
        void *to = s.outputs[row] + s.output_offset;
        if (stage->output.size == sizeof(int64_t))
            memcpy(to, values, (size_t)s.count * sizeof *values);
        else
            for (int64_t i = 0; i < s.count; i++)
                ((int16_t *)to)[i] = (int16_t)values[i];
    }
}

static void requantize(const sp_vector_stage *stage, const sp_strip *strip)
{
    UNROLL
    for (int form = SP_FORM_RAW; form <= SP_FORM_ONEDNN; form++)
        if ((int)stage->form == form)
            requantize_in_form(stage, strip, (sp_stage_form)form);
    if (stage->form == SP_FORM_WIDE)
        requantize_totals(stage, *strip);
}

#endif
