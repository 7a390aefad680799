/* The matrix product behind dense convolution. Six pixels by one panel of channels stay in
 * registers: each step loads a row of weights and broadcasts one input per pixel. */
#include "vector.h"

enum { PRODUCT_PIXELS = 6, PRODUCT_VECTORS = VECTOR_REGISTERS / 8 };

typedef vec product_block[PRODUCT_PIXELS][PRODUCT_VECTORS];

INLINE void product_store(const sp_product *p, lane *out, const vec *sums, int vectors)
{
    UNROLL
    for (int v = 0; v < vectors - 1; v++)
        store(out + v * LANES, sums[v]);
    int64_t last = (vectors - 1) * LANES;
    store_some(out + last, sums[vectors - 1], p->channels - last);
}

INLINE void product_step(product_block sums, const lane *const *in, int64_t k, const lane *weight,
                         int pixels, int vectors)
{
    vec weights[PRODUCT_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        weights[v] = load(weight + v * LANES);
    UNROLL
    for (int i = 0; i < pixels; i++) {
        vec value = splat(in[i][k]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[i][v] = multiply_add(value, weights[v], sums[i][v]);
    }
}

/* Rows of the block that lie past the last pixel repeat it. */
INLINE void product_run_block(const sp_product *p, int64_t first, int pixels, int vectors)
{
    product_block sums;
    const lane *in[PRODUCT_PIXELS];
    UNROLL
    for (int i = 0; i < pixels; i++) {
        in[i] = (const lane *)p->in + p->pixel_in[pulled_back(first + i, 1, p->pixels)];
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[i][v] = p->bias ? load((const lane *)p->bias + v * LANES) : splat(0);
    }

    const lane *weight = p->weights;
    for (int64_t run = 0; run < p->runs; run++) {
        int64_t k = p->run_offsets[run], end = k + p->run_length;
        do {
            product_step(sums, in, k, weight, pixels, vectors);
            weight += vectors * LANES;
        } while (++k < end);
    }

    UNROLL
    for (int i = 0; i < pixels; i++)
        product_store(p, (lane *)p->out + p->pixel_out[pulled_back(first + i, 1, p->pixels)],
                      sums[i], vectors);
}

/* Ends with blocks of five and four rather than a smaller one, which would wait on latency. */
INLINE void product_run(const sp_product *p, int vectors)
{
    int64_t first = 0;
    while (first < p->pixels) {
        int64_t left = p->pixels - first;
        if (left == 6 || left >= 10) {
            product_run_block(p, first, 6, vectors);
            first += 6;
        } else if (left == 5 || left == 9) {
            product_run_block(p, first, 5, vectors);
            first += 5;
        } else {
            product_run_block(p, first, 4, vectors);
            first += 4;
        }
    }
}

static void product(const sp_product *p)
{
    if (p->channels <= LANES)
        product_run(p, 1);
    else if (PRODUCT_VECTORS > 2 && p->channels <= 2 * LANES)
        product_run(p, 2);
    else if (PRODUCT_VECTORS > 2 && p->channels <= 3 * LANES)
        product_run(p, PRODUCT_VECTORS - 1);
    else
        product_run(p, PRODUCT_VECTORS);
}
