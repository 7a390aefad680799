/* The sums of a depthwise quantized convolution. */
#include "core/kernels/requantize_tmpl.h"

/* Pixels that share each load of the weights. */
#define DEPTHWISE_PIXELS (VECTOR_REGISTERS / 16)

static void place_columns(int32_t places[SP_WIDEST_BLOCK], int terms)
{
    vec block[SP_BLOCK_VECTORS];
    for (int i = 0; i < BLOCK; i++)
        places[i] = i;
    memcpy(block, places, sizeof block);
    unshuffle_block(block, terms);
    memcpy(places, block, sizeof block);
}

/* Brings each column's terms together in one lane. */
INLINE void load_step(vec block[SP_BLOCK_VECTORS], const char *in, const int64_t *offsets,
                      int terms)
{
    vec loaded[SP_BLOCK_VECTORS];
    UNROLL
    for (int i = 0; i < SP_BLOCK_VECTORS; i++) {
        loaded[i] = load_any(in + offsets[i % terms] + i / terms * sizeof(vec));
        IN_VECTOR_REGISTER(loaded[i]);
    }
    UNROLL
    for (int i = 0; i < SP_BLOCK_VECTORS; i += 2) {
        vec first = terms == SP_BYTE_TERMS ? zip_bytes(loaded[0], loaded[1], i) : loaded[i];
        vec second = terms == SP_BYTE_TERMS ? zip_bytes(loaded[2], loaded[3], i) : loaded[i + 1];
        block[i] = zip_words(first, second, false);
        block[i + 1] = zip_words(first, second, true);
    }
}

INLINE void sum_blocks(const sp_integer_sums *p, int64_t first, register_block sums, int pixels,
                       int rows, int terms)
{
    const char *in[DEPTHWISE_PIXELS];
    UNROLL
    for (int i = 0; i < pixels; i++)
        in[i] = p->in + p->pixel_in[first + i];
    UNROLL
    for (int v = 0; v < pixels * rows * SP_BLOCK_VECTORS; v++)
        sums[v / SP_BLOCK_VECTORS][v % SP_BLOCK_VECTORS] =
            load(p->start + v % SP_BLOCK_VECTORS * LANES);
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
            for (int i = 0; i < pixels; i++) {
                vec *sum = &sums[i * rows + row][part];
                *sum = dot(terms, *sum, inputs[i][part], weight);
            }
        }
        offsets += terms;
    } while (offsets < end);
}

/* `fused` is the stage, or NULL to store the sums. */
INLINE void compute_blocks(const sp_integer_sums *p, const sp_vector_stage *fused,
                           const sp_strip *strip, byte_format format, int64_t first, int pixels,
                           int rows, int terms)
{
    register_block sums;
    sum_blocks(p, first, sums, pixels, rows, terms);
    if (terms == SP_BYTE_TERMS && fused) {
        requantize_block(fused, strip, first * rows, sums, pixels * rows, SP_BLOCK_VECTORS, format,
                         true);
        return;
    }
    lane *to = p->sums + first * rows * BLOCK;
    UNROLL
    for (int i = 0; i < pixels * rows; i++) {
        unshuffle_block(sums[i], terms);
        UNROLL
        for (int v = 0; v < SP_BLOCK_VECTORS; v++, to += LANES)
            store(to, sums[i][v]);
    }
}

INLINE void compute_pixels(const sp_integer_sums *p, const sp_vector_stage *fused,
                           const sp_strip *strip, int rows, int terms)
{
    const byte_format format = fused ? byte_format_of(&fused->output) : (byte_format){0};
    int64_t done = 0;
    for (; done + DEPTHWISE_PIXELS <= p->pixels; done += DEPTHWISE_PIXELS)
        compute_blocks(p, fused, strip, format, done, DEPTHWISE_PIXELS, rows, terms);
    if (DEPTHWISE_PIXELS > 1 && done < p->pixels)
        compute_blocks(p, fused, strip, format, done, 1, rows, terms);
}

static void depthwise(const sp_integer_sums *sums, const sp_vector_stage *stage,
                      const sp_strip *strip)
{
    bool fuses = stage && sp_fuses_stage(sums->terms, &stage->output);
    if (!HAS_BYTE_STEPS || sums->terms == SP_WORD_TERMS)
        compute_pixels(sums, NULL, strip, 1, SP_WORD_TERMS);
    else if (sums->rows == 2)
        compute_pixels(sums, fuses ? stage : NULL, strip, 2, SP_BYTE_TERMS);
    else
        compute_pixels(sums, fuses ? stage : NULL, strip, 1, SP_BYTE_TERMS);
    if (stage && !fuses)
        requantize(stage, strip);
}
