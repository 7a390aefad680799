/* The sums of quantized convolutions, and the packing of their operands. */
#include "core/kernels/quantized_vector.h"

/* ---- Operands ---- */

static void flip_bytes(char *bytes, int64_t count)
{
    int64_t i = 0;
    for (; i + VECTOR_BYTES <= count; i += VECTOR_BYTES) {
        vec_bytes flipped = (vec_bytes)load_any(bytes + i) ^ SP_SIGN_BIT;
        memcpy(bytes + i, &flipped, sizeof flipped);
    }
    for (; i < count; i++)
        bytes[i] = (char)(bytes[i] ^ SP_SIGN_BIT);
}

static void widen_bytes(int16_t *restrict to, const char *restrict from, int64_t count,
                        bool is_signed, int32_t zero_point)
{
    uint8_t flip = is_signed ? SP_SIGN_BIT : 0;
    for (int64_t i = 0; i < count; i++)
        to[i] = (int16_t)((uint8_t)(from[i] ^ flip) - flip - zero_point);
}

INLINE void pack_term_by_step(const sp_term_weights *t, int64_t step)
{
    const uint8_t *restrict filter = t->filter;
    const int32_t *restrict zero_points = t->zero_points;
    lane_bits *restrict packed = (lane_bits *)t->packed, *restrict totals = (lane_bits *)t->totals;
    int bits = LANE_BITS / t->terms, shift = bits * t->term, flip = t->is_signed ? SP_SIGN_BIT : 0;
    for (int64_t i = 0, count = t->count; i < count; i++) {
        lane_bits weight = (lane_bits)((filter[i * step] ^ flip) - flip - zero_points[i]);
        packed[i] |= (weight & ((1U << bits) - 1)) << shift;
        totals[i] += weight;
    }
}

static void pack_term(const sp_term_weights *term)
{
    if (term->step == 1)
        pack_term_by_step(term, 1);
    else
        pack_term_by_step(term, term->step);
}

static void shuffle_blocks(int32_t *blocks, int64_t count, int terms)
{
    lane places[BLOCK], columns[BLOCK];
    vec block[SP_BLOCK_VECTORS];
    for (int i = 0; i < BLOCK; i++)
        places[i] = i;
    memcpy(block, places, sizeof block);
    unshuffle_block(block, terms);
    memcpy(places, block, sizeof block);
    for (int32_t *at = blocks; at < blocks + count * BLOCK; at += BLOCK) {
        memcpy(columns, at, sizeof columns);
        for (int i = 0; i < BLOCK; i++)
            at[places[i]] = columns[i];
    }
}

/* ---- Products ---- */

/* The register block: a panel by 6 pixels, or a narrower one by 8. */
#define PANEL_VECTORS (VECTOR_REGISTERS / 8)
enum { PANEL_PIXELS = 6, MOST_PIXELS = 8 };

INLINE void multiply_block(const sp_integer_sums *p, int64_t first, int pixels, int vectors,
                           int terms, bool flips)
{
    vec sums[MOST_PIXELS][PANEL_VECTORS];
    const char *in[MOST_PIXELS];
    UNROLL
    for (int i = 0; i < pixels; i++) {
        in[i] = p->in + p->pixel_in[first + i];
        IN_REGISTER(in[i]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[i][v] = load(p->start + v * LANES);
    }
    const lane *weights = p->weights;
    const int64_t *offset = p->offsets, *end = offset + p->steps;
    do {
        vec row[PANEL_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            row[v] = load(weights + v * LANES);
        UNROLL
        for (int i = 0; i < pixels; i++) {
            lane packed;
            memcpy(&packed, in[i] + *offset, sizeof packed);
            vec inputs = (vec)((vec_bytes)splat(packed) ^ (uint8_t)(flips ? SP_SIGN_BIT : 0));
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[i][v] = dot(terms, sums[i][v], inputs, row[v]);
        }
        weights += vectors * LANES;
    } while (++offset < end);
    lane *to = p->sums + first * vectors * LANES;
    UNROLL
    for (int i = 0; i < pixels; i++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            store(to + (i * vectors + v) * LANES, sums[i][v]);
    }
}

INLINE void multiply_pixels(const sp_integer_sums *p, int vectors, int terms, bool flips)
{
    int most = vectors == PANEL_VECTORS ? PANEL_PIXELS : MOST_PIXELS;
    int64_t done = 0;
    for (; done + most <= p->pixels; done += most)
        multiply_block(p, done, most, vectors, terms, flips);
    UNROLL
    for (int pixels = MOST_PIXELS / 2; pixels > 0; pixels /= 2) {
        if (done + pixels <= p->pixels) {
            multiply_block(p, done, pixels, vectors, terms, flips);
            done += pixels;
        }
    }
}

INLINE void multiply_panel(const sp_integer_sums *p, int terms, bool flips)
{
    UNROLL
    for (int vectors = 1; vectors <= PANEL_VECTORS; vectors++)
        if (p->width == vectors * LANES)
            multiply_pixels(p, vectors, terms, flips);
}

static void product(const sp_integer_sums *sums)
{
    const sp_integer_sums p = *sums; /* a copy, which no store can change */
    if (!HAS_BYTE_STEPS || p.terms == SP_WORD_TERMS)
        multiply_panel(&p, SP_WORD_TERMS, false);
    else if (p.flips)
        multiply_panel(&p, SP_BYTE_TERMS, true);
    else
        multiply_panel(&p, SP_BYTE_TERMS, false);
}

/* ---- Depthwise sums ---- */

/* Pixels that share each load of the weights. */
#define DEPTHWISE_PIXELS (VECTOR_REGISTERS / 16)

/* Brings each column's terms together in one lane. */
INLINE void load_step(vec block[SP_BLOCK_VECTORS], const char *in, const int64_t *offsets,
                      int terms)
{
    UNROLL
    for (int half = 0; half < 2; half++) {
        vec first, second;
        if (terms == SP_BYTE_TERMS) {
            first = zip_bytes(load_any(in + offsets[0]), load_any(in + offsets[1]), half);
            second = zip_bytes(load_any(in + offsets[2]), load_any(in + offsets[3]), half);
        } else {
            first = load_any(in + offsets[0] + (int64_t)half * VECTOR_BYTES);
            second = load_any(in + offsets[1] + (int64_t)half * VECTOR_BYTES);
        }
        block[2 * half] = zip_words(first, second, false);
        block[2 * half + 1] = zip_words(first, second, true);
    }
}

INLINE void sum_blocks(const sp_integer_sums *p, int64_t first, int pixels, int rows, int terms)
{
    vec sums[DEPTHWISE_PIXELS][2][SP_BLOCK_VECTORS];
    const char *in[DEPTHWISE_PIXELS];
    UNROLL
    for (int i = 0; i < pixels; i++) {
        in[i] = p->in + p->pixel_in[first + i];
        UNROLL
        for (int v = 0; v < rows * SP_BLOCK_VECTORS; v++)
            sums[i][v / SP_BLOCK_VECTORS][v % SP_BLOCK_VECTORS] =
                load(p->start + v % SP_BLOCK_VECTORS * LANES);
    }
    const lane *weights = p->weights;
    const int64_t *offsets = p->offsets, *end = offsets + p->steps * terms;
    do {
        vec inputs[DEPTHWISE_PIXELS][SP_BLOCK_VECTORS];
        UNROLL
        for (int i = 0; i < pixels; i++)
            load_step(inputs[i], in[i], offsets, terms);
        UNROLL
        for (int v = 0; v < rows * SP_BLOCK_VECTORS; v++, weights += LANES) {
            int row = v / SP_BLOCK_VECTORS, part = v % SP_BLOCK_VECTORS;
            vec weight = load(weights);
            UNROLL
            for (int i = 0; i < pixels; i++)
                sums[i][row][part] = dot(terms, sums[i][row][part], inputs[i][part], weight);
        }
        offsets += terms;
    } while (offsets < end);
    lane *to = p->sums + first * rows * BLOCK;
    UNROLL
    for (int i = 0; i < pixels * rows; i++) {
        vec *block = sums[i / rows][i % rows];
        unshuffle_block(block, terms);
        UNROLL
        for (int v = 0; v < SP_BLOCK_VECTORS; v++, to += LANES)
            store(to, block[v]);
    }
}

INLINE void sum_pixels(const sp_integer_sums *p, int rows, int terms)
{
    int64_t done = 0;
    for (; done + DEPTHWISE_PIXELS <= p->pixels; done += DEPTHWISE_PIXELS)
        sum_blocks(p, done, DEPTHWISE_PIXELS, rows, terms);
    if (DEPTHWISE_PIXELS > 1 && done < p->pixels)
        sum_blocks(p, done, 1, rows, terms);
}

static void depthwise(const sp_integer_sums *sums)
{
    const sp_integer_sums p = *sums;
    if (!HAS_BYTE_STEPS || p.terms == SP_WORD_TERMS)
        sum_pixels(&p, 1, SP_WORD_TERMS);
    else if (p.rows == 2)
        sum_pixels(&p, 2, SP_BYTE_TERMS);
    else
        sum_pixels(&p, 1, SP_BYTE_TERMS);
}

static void add_to_totals(int64_t *restrict totals, const int32_t *restrict sums, int64_t count,
                          bool first)
{
    if (first)
        memset(totals, 0, (size_t)count * sizeof *totals);
    for (int64_t i = 0; i < count; i++)
        totals[i] += sums[i];
}
