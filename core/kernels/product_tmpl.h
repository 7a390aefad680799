/* The matrix product behind dense convolution. Six pixels by one panel of channels stay in
 * registers: each step loads a row of weights and broadcasts one input per pixel. */
#ifndef SP_PRODUCT_TMPL_H
#define SP_PRODUCT_TMPL_H

#include "core/kernels/finish_tmpl.h"

enum { PRODUCT_PIXELS = 8, PRODUCT_VECTORS = VECTOR_REGISTERS / 8 };

typedef vec product_block[PRODUCT_PIXELS][PRODUCT_VECTORS];

/* What is constant in one instance of the loops. */
typedef struct product_form {
    int pixels, vectors;
    bool in_parts;
} product_form;

INLINE void product_store(const sp_product *p, lane *out, const vec *sums, product_form form)
{
    int whole = form.vectors - !form.in_parts;
    UNROLL
    for (int v = 0; v < whole; v++)
        store(out + v * LANES, sums[v]);
    if (!form.in_parts)
        store_some(out + whole * LANES, sums[whole], p->channels - whole * LANES);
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

INLINE void product_steps(product_block sums, const lane *const *in, int64_t k, int64_t end,
                          const lane *weight, int64_t ahead, product_form form)
{
#pragma GCC unroll 2
    for (; k < end; k++, weight += form.vectors * LANES) {
        product_step(sums, in, k, weight, form.pixels, form.vectors);
        if (form.vectors == PRODUCT_VECTORS && !form.in_parts)
            __builtin_prefetch(weight + ahead, 0, 2);
    }
}

/* The first blocks of pixels each fetch a share of the weights that follow this product's, which
 * the next would otherwise wait for. */
INLINE void product_prefetch_next(const sp_product *p, int64_t first, int64_t k, product_form form)
{
    const int64_t row = form.vectors * VECTOR_BYTES, share = first / form.pixels;
    if (share * SP_ALIGNMENT >= row)
        return;
    const char *ahead =
        (const char *)p->weights + p->run_length * (row + share * SP_ALIGNMENT) + k * SP_ALIGNMENT;
    UNROLL
    for (int line = 0; line < SP_PART_LENGTH; line++)
        __builtin_prefetch(ahead + line * SP_ALIGNMENT, 0, 2);
}

/* Sums a single run in short parts, whose totals are kept in memory. */
INLINE void product_in_parts(product_block sums, const lane *const *in, const sp_product *p,
                             int64_t first, product_form form)
{
    volatile product_block totals;
    for (int64_t k = 0;; k += SP_PART_LENGTH) {
        bool last = k + SP_PART_LENGTH >= p->run_length;
        if (p->prefetches_next)
            product_prefetch_next(p, first, k, form);
        product_steps(sums, in, k, last ? p->run_length : k + SP_PART_LENGTH,
                      (const lane *)p->weights + k * form.vectors * LANES, 0, form);
        if (k > 0) {
            UNROLL
            for (int i = 0; i < form.pixels * form.vectors; i++)
                sums[i / form.vectors][i % form.vectors] +=
                    totals[i / form.vectors][i % form.vectors];
        }
        if (last)
            return;
        UNROLL
        for (int i = 0; i < form.pixels * form.vectors; i++) {
            totals[i / form.vectors][i % form.vectors] = sums[i / form.vectors][i % form.vectors];
            sums[i / form.vectors][i % form.vectors] = splat(0);
        }
    }
}

INLINE const lane *product_other(const sp_product *p, int64_t pixel)
{
    return (const lane *)p->epilogue->other + p->pixel_out[clamp_start(pixel, 1, p->pixels)];
}

INLINE void product_prefetch_other(const sp_product *p, int64_t first, product_form form)
{
    UNROLL
    for (int i = 0; i < form.pixels; i++) {
        UNROLL
        for (int at = 0; at < form.vectors * VECTOR_BYTES; at += SP_ALIGNMENT)
            __builtin_prefetch((const char *)product_other(p, first + i) + at);
    }
}

INLINE void product_finish(product_block sums, const sp_product *p, int64_t first,
                           product_form form)
{
    const sp_epilogue *e = p->epilogue;
    if (e->other) {
        const vec sign = splat(e->subtracts ? -1 : 1);
        UNROLL
        for (int i = 0; i < form.pixels; i++) {
            const lane *other = product_other(p, first + i);
            UNROLL
            for (int v = 0; v < form.vectors; v++) {
                int64_t count = v + 1 < form.vectors ? LANES : p->channels - v * LANES;
                sums[i][v] =
                    multiply_add(load_first(other + v * LANES, count, splat(0)), sign, sums[i][v]);
            }
        }
    }
    if (e->clips) {
        const vec low = splat_scalar(e->low), high = splat_scalar(e->high);
        UNROLL
        for (int i = 0; i < form.pixels; i++) {
            UNROLL
            for (int v = 0; v < form.vectors; v++)
                sums[i][v] = minimum(high, maximum(low, sums[i][v]));
        }
    }
}

/* Rows of the block that lie past the last pixel repeat it. */
INLINE void product_run_block(const sp_product *p, int64_t first, product_form form)
{
    product_block sums;
    const lane *in[PRODUCT_PIXELS];
    UNROLL
    for (int i = 0; i < form.pixels; i++) {
        in[i] = (const lane *)p->in + p->pixel_in[clamp_start(first + i, 1, p->pixels)];
        UNROLL
        for (int v = 0; v < form.vectors; v++)
            sums[i][v] = form.in_parts ? splat(0) : load((const lane *)p->bias + v * LANES);
    }

    /* Each block fetches other cache lines of the next panel. */
    int64_t ahead = p->next_panel + (int64_t)((uint32_t)first / form.pixels % form.vectors) * LANES;
    if (!form.in_parts && p->epilogue && p->epilogue->other)
        product_prefetch_other(p, first, form);
    if (form.in_parts)
        product_in_parts(sums, in, p, first, form);
    for (int64_t run = 0; !form.in_parts && run < p->runs; run++)
        product_steps(sums, in, p->run_offsets[run], p->run_offsets[run] + p->run_length,
                      (const lane *)p->weights + p->run_weights[run] * form.vectors * LANES, ahead,
                      form);
    if (!form.in_parts && p->epilogue)
        product_finish(sums, p, first, form);

    UNROLL
    for (int i = 0; i < form.pixels; i++) {
        if (form.in_parts && first + i >= p->pixels)
            break;
        product_store(p, (lane *)p->out + p->pixel_out[clamp_start(first + i, 1, p->pixels)],
                      sums[i], form);
    }
}

/* Ends with blocks of five and four rather than a smaller one, which would wait on latency. */
INLINE void product_run(const sp_product *product, int vectors, bool in_parts)
{
    const sp_product p = *product; /* a copy that no store can alias */
    for (int64_t first = 0; first < p.pixels;) {
        int64_t left = p.pixels - first;
        if (vectors == 1 && (left == 8 || left >= 12)) { /* six sums cannot hide the latency */
            product_run_block(&p, first, (product_form){8, 1, in_parts});
            first += 8;
        } else if (left == 6 || left >= 10) {
            product_run_block(&p, first, (product_form){6, vectors, in_parts});
            first += 6;
        } else if (left == 5 || left == 9) {
            product_run_block(&p, first, (product_form){5, vectors, in_parts});
            first += 5;
        } else {
            product_run_block(&p, first, (product_form){4, vectors, in_parts});
            first += 4;
        }
    }
}

INLINE void product_of_any_width(const sp_product *p, bool in_parts)
{
    if (p->channels <= LANES)
        product_run(p, 1, in_parts);
    else if (PRODUCT_VECTORS > 2 && p->channels <= 2 * LANES)
        product_run(p, 2, in_parts);
    else if (PRODUCT_VECTORS > 2 && p->channels <= 3 * LANES)
        product_run(p, PRODUCT_VECTORS - 1, in_parts);
    else
        product_run(p, PRODUCT_VECTORS, in_parts);
}

static void product(const sp_product *p)
{
    product_of_any_width(p, false);
}

#endif
