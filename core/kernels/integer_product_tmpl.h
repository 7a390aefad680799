/* The sums of a dense quantized convolution. */
#include "core/kernels/requantize_tmpl.h"

/* The register block: a panel by 6 pixels, or a narrower one by MOST_ROWS. */
#define PANEL_VECTORS (VECTOR_REGISTERS / 8)
enum { PANEL_PIXELS = 6 };

INLINE void add_steps(const sp_integer_sums *p, const char *const *in, register_block sums,
                      int64_t ahead, int pixels, int vectors, int terms, bool flips)
{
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
        if (vectors == PANEL_VECTORS)
            __builtin_prefetch(weights + ahead, 0, 2);
        weights += vectors * LANES;
    } while (++offset < end);
}

INLINE void multiply_block(const sp_integer_sums *p, int64_t first, register_block sums, int pixels,
                           int vectors, int terms)
{
    const char *in[MOST_ROWS];
    UNROLL
    for (int i = 0; i < pixels; i++) {
        in[i] = p->in + p->pixel_in[first + i];
        IN_REGISTER(in[i]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[i][v] = load(p->start + v * LANES);
    }
    /* Each block fetches other cache lines of the next panel. */
    int64_t ahead = p->next_panel + (int64_t)((uint32_t)first / pixels % vectors) * LANES;
    if (terms == SP_BYTE_TERMS && p->flips)
        add_steps(p, in, sums, ahead, pixels, vectors, terms, true);
    else
        add_steps(p, in, sums, ahead, pixels, vectors, terms, false);
}

/* A block must not leave one pixel behind, whose few sums would each wait for their last step. */
INLINE bool fits(const sp_integer_sums *p, int64_t first, int pixels)
{
    int64_t left = p->pixels - first - pixels;
    return left >= 0 && (left != 1 || pixels == 1);
}

/* Sums as many blocks of `pixels` as fit from `first` on. Returns the pixel after them. */
INLINE int64_t store_sums(const sp_integer_sums *p, int64_t first, int pixels, int vectors,
                          int terms)
{
    for (; fits(p, first, pixels); first += pixels) {
        register_block sums;
        multiply_block(p, first, sums, pixels, vectors, terms);
        lane *to = p->sums + first * vectors * LANES;
        UNROLL
        for (int v = 0; v < pixels * vectors; v++)
            store(to + v * LANES, sums[v / vectors][v % vectors]);
    }
    return first;
}

/* Only whole register blocks are fused, which keeps the code small. Returns their pixels. */
INLINE int64_t multiply_pixels(const sp_integer_sums *p, const sp_vector_stage *stage,
                               const sp_strip *strip, int vectors, int terms)
{
    const int pixels = vectors == PANEL_VECTORS ? PANEL_PIXELS : MOST_ROWS;
    int64_t fused = 0;
    if (stage && sp_fuses_stage(terms, &stage->output)) {
        const byte_format format = byte_format_of(&stage->output);
        for (; fits(p, fused, pixels); fused += pixels) {
            register_block sums;
            multiply_block(p, fused, sums, pixels, vectors, terms);
            requantize_block(stage, strip, fused, sums, pixels, vectors, format, false);
        }
    }
    int64_t done = store_sums(p, fused, pixels, vectors, terms);
    done = store_sums(p, done, 4, vectors, terms);
    done = store_sums(p, done, 3, vectors, terms);
    done = store_sums(p, done, 2, vectors, terms);
    store_sums(p, done, 1, vectors, terms);
    return fused;
}

INLINE int64_t multiply_panel(const sp_integer_sums *p, const sp_vector_stage *stage,
                              const sp_strip *strip, int terms)
{
    if (p->width == LANES)
        return multiply_pixels(p, stage, strip, 1, terms);
#if PANEL_VECTORS == 4
    if (p->width == 2 * LANES)
        return multiply_pixels(p, stage, strip, 2, terms);
    if (p->width == 3 * LANES)
        return multiply_pixels(p, stage, strip, 3, terms);
#endif
    return multiply_pixels(p, stage, strip, PANEL_VECTORS, terms);
}

static void product(const sp_integer_sums *sums, const sp_vector_stage *stage,
                    const sp_strip *strip)
{
    int64_t fused = HAS_BYTE_STEPS && sums->terms == SP_BYTE_TERMS
                        ? multiply_panel(sums, stage, strip, SP_BYTE_TERMS)
                        : multiply_panel(sums, stage, strip, SP_WORD_TERMS);
    if (!stage || fused == strip->rows)
        return;
    sp_strip rest = *strip;
    rest.sums = sums->sums + fused * sums->width;
    rest.outputs += fused;
    rest.rows -= fused;
    requantize(stage, &rest);
}
