/* The transforms of Winograd F(4x4, 3x3) and F(4, 3), across channels.
 *
 * A row is read as a polynomial and evaluated at 0, +-P, +-Q and infinity. The textbook's 1 and 2
 * magnify rounding errors several times more than this pair, whose product is near 1 and whose
 * powers are all exact in float32. */
#ifndef SP_WINOGRAD_TMPL_H
#define SP_WINOGRAD_TMPL_H

#include "core/kernels/product_tmpl.h"

#define P 0.625F
#define Q 1.5F

INLINE vec scaled_add(float scale, vec value, vec sum)
{
    return multiply_add(splat(scale), value, sum);
}

/* Each of these three is one dimension of a transform. */
INLINE void filter_to_points(vec *to, const vec *taps)
{
    const float at_p = 1 / (2 * P * P * (P * P - Q * Q)), at_q = 1 / (2 * Q * Q * (Q * Q - P * P));
    vec even_p = scaled_add(P * P, taps[2], taps[0]), even_q = scaled_add(Q * Q, taps[2], taps[0]);
    to[0] = taps[0] * (1 / (P * P * Q * Q));
    to[1] = scaled_add(P, taps[1], even_p) * at_p;
    to[2] = scaled_add(-P, taps[1], even_p) * at_p;
    to[3] = scaled_add(Q, taps[1], even_q) * at_q;
    to[4] = scaled_add(-Q, taps[1], even_q) * at_q;
    to[5] = taps[2];
}

INLINE void input_to_points(vec *to, const vec *in)
{
    vec even_p = scaled_add(-Q * Q, in[2], in[4]), odd_p = scaled_add(-Q * Q, in[1], in[3]);
    vec even_q = scaled_add(-P * P, in[2], in[4]), odd_q = scaled_add(-P * P, in[1], in[3]);
    to[0] = scaled_add(P * P * Q * Q, in[0], scaled_add(-P * P, in[2], even_p));
    to[1] = scaled_add(P, odd_p, even_p);
    to[2] = scaled_add(-P, odd_p, even_p);
    to[3] = scaled_add(Q, odd_q, even_q);
    to[4] = scaled_add(-Q, odd_q, even_q);
    to[5] = scaled_add(P * P * Q * Q, in[1], scaled_add(-(P * P + Q * Q), in[3], in[5]));
}

INLINE void points_to_output(vec *to, const vec *points)
{
    vec even_p = points[1] + points[2], odd_p = points[1] - points[2];
    vec even_q = points[3] + points[4], odd_q = points[3] - points[4];
    to[0] = points[0] + even_p + even_q;
    to[1] = scaled_add(P, odd_p, odd_q * Q);
    to[2] = scaled_add(P * P, even_p, even_q * (Q * Q));
    to[3] = scaled_add(P * P * P, odd_p, scaled_add(Q * Q * Q, odd_q, points[5]));
}

#undef P
#undef Q

/* What is constant in one instance of the loops. */
typedef struct block_form {
    int rows, cells;
    bool is_partial; /* cells past the transform's own rows and cells are 0 */
} block_form;

/* Applies `line` down the columns of a block that has several rows, then along the rows. */
INLINE void block_to_points(const sp_transform *transform, block_form form,
                            void line(vec *, const vec *))
{
    const sp_transform t = *transform; /* a copy that no store can alias */
    const int point_rows = form.rows > 1 ? SP_BLOCK_IN : 1;
    for (int64_t next = 0; next < t.channels; next += LANES) {
        int64_t channel = clamp_start(next, LANES, t.channels);
        vec columns[SP_BLOCK_IN][SP_BLOCK_IN], in[SP_BLOCK_IN], out[SP_BLOCK_IN];
        UNROLL
        for (int x = 0; x < form.cells; x++) {
            UNROLL
            for (int y = 0; y < form.rows; y++) {
                bool is_absent = form.is_partial && (y >= t.rows || x >= t.cells);
                in[y] = is_absent ? splat(0) : load(grid_at(t.block, y, x) + channel);
            }
            if (form.rows > 1)
                line(columns[x], in);
            else
                columns[x][0] = in[0];
        }
        float *point = t.points + channel;
        UNROLL
        for (int y = 0; y < point_rows; y++) {
            UNROLL
            for (int x = 0; x < form.cells; x++)
                in[x] = columns[x][y];
            line(out, in);
            UNROLL
            for (int x = 0; x < SP_BLOCK_IN; x++, point += t.point_step)
                store(point, out[x]);
        }
    }
}

static void multiply_points(const sp_product *p)
{
    product_of_any_width(p, true);
}

static void transform_filter(const sp_transform *transform)
{
    enum { TAPS = SP_PIECE_TAPS };
    if (transform->is_row)
        block_to_points(transform, (block_form){1, TAPS, true}, filter_to_points);
    else if (transform->rows * transform->cells < TAPS * TAPS)
        block_to_points(transform, (block_form){TAPS, TAPS, true}, filter_to_points);
    else
        block_to_points(transform, (block_form){TAPS, TAPS}, filter_to_points);
}

static void transform_input(const sp_transform *transform)
{
    if (transform->is_row)
        block_to_points(transform, (block_form){1, SP_BLOCK_IN}, input_to_points);
    else
        block_to_points(transform, (block_form){SP_BLOCK_IN, SP_BLOCK_IN}, input_to_points);
}

/* Reads points and bias in whole vectors, and writes only the channels that exist. */
INLINE void points_to_block(const sp_transform *transform, bool is_row)
{
    const int point_rows = is_row ? 1 : SP_BLOCK_IN, rows = is_row ? 1 : SP_BLOCK_OUT;
    const sp_transform t = *transform;
    const sp_epilogue e = t.epilogue ? *t.epilogue : (sp_epilogue){0};
    const sp_grid others = {(void *)e.other, t.block.row, t.block.cell};
    for (int64_t channel = 0; channel < t.channels; channel += LANES) {
        vec columns[SP_BLOCK_IN][SP_BLOCK_OUT], in[SP_BLOCK_IN], out[SP_BLOCK_OUT];
        UNROLL
        for (int x = 0; x < SP_BLOCK_IN; x++) {
            UNROLL
            for (int y = 0; y < point_rows; y++)
                in[y] = load(t.points + (y * SP_BLOCK_IN + x) * t.point_step + channel);
            if (is_row)
                columns[x][0] = in[0];
            else
                points_to_output(columns[x], in);
        }
        vec bias = load(t.bias + channel);
        UNROLL
        for (int y = 0; y < rows; y++) {
            if (y >= t.rows)
                break;
            UNROLL
            for (int x = 0; x < SP_BLOCK_IN; x++)
                in[x] = columns[x][y];
            points_to_output(out, in);
            UNROLL
            for (int x = 0; x < SP_BLOCK_OUT; x++) {
                if (x >= t.cells)
                    break;
                int64_t count = t.channels - channel;
                vec other = splat(0);
                if (e.other)
                    other = load_first(grid_at(others, y, x) + channel, count, other);
                store_some(grid_at(t.block, y, x) + channel,
                           finish_vector(&e, out[x] + bias, other), count);
            }
        }
    }
}

static void transform_output(const sp_transform *transform)
{
    if (transform->is_row)
        points_to_block(transform, true);
    else
        points_to_block(transform, false);
}

static void magnitudes(uint32_t *to, sp_grid from, int64_t rows, int64_t cells, int64_t channels)
{
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t cell = 0; cell < cells; cell++) {
            /* As integers, magnitudes keep their order and NaN is the largest. The compiler
             * vectorises this form of the loop. */
            const float *values = grid_at(from, row, cell);
            int32_t largest = 0;
            for (int64_t i = 0; i < channels; i++) {
                int32_t bits;
                memcpy(&bits, values + i, sizeof bits);
                bits &= INT32_MAX;
                largest = bits > largest ? bits : largest;
            }
            *to++ = (uint32_t)largest;
        }
    }
}

/* Where the last vector overlaps the one before it, some channels count twice. */
static float sum_channel_peaks(const sp_transform *block, float scale)
{
    int64_t channels = block->channels;
    vec sums = splat(0);
    for (int64_t next = 0; next < channels; next += LANES) {
        int64_t channel = clamp_start(next, LANES, channels);
        vec peaks = splat(0);
        for (int y = 0; y < block->rows; y++) {
            vec row = splat(0);
            UNROLL
            for (int x = 0; x < SP_BLOCK_IN; x++)
                row = maximum(magnitude(load(grid_at(block->block, y, x) + channel)), row);
            peaks = maximum(row, peaks);
        }
        peaks *= scale;
        sums = multiply_add(peaks, peaks, sums);
    }
    float total = 0;
    for (int64_t i = 0; i < LANES; i++)
        total += sums[i];
    return total;
}

static void weigh_channels(const sp_transform *piece, int64_t width, double *restrict sums,
                           double *restrict squares)
{
    const sp_transform t = *piece;
    for (int64_t row = 0; row < t.channels; row += width) {
        for (int64_t out = 0; out < width; out += LANES) {
            vec weight = splat(0);
            UNROLL
            for (int tap = 0; tap < SP_PIECE_TAPS * SP_PIECE_TAPS; tap++) {
                int y = tap / SP_PIECE_TAPS, x = tap % SP_PIECE_TAPS;
                if (y < t.rows && x < t.cells)
                    weight += magnitude(load(grid_at(t.block, y, x) + row + out));
            }
            float weights[LANES];
            store(weights, weight);
            for (int64_t i = 0; i < LANES; i++) {
                sums[out + i] += weights[i];
                squares[out + i] += (double)weights[i] * weights[i];
            }
        }
    }
}

#endif
