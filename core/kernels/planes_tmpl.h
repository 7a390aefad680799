/* The matrix product with vectors along the pixels. Six output channels by a few vectors stay in
 * registers: each step loads those vectors of input and broadcasts one weight per channel. */
#include "core/kernels/vector.h"

enum { PLANE_CHANNELS = 6, PLANE_VECTORS = VECTOR_REGISTERS / 8 };

INLINE void multiply_plane_block(const sp_plane_product *p, int64_t first, int vectors,
                                 int64_t channel, int channels)
{
    vec sums[PLANE_CHANNELS][PLANE_VECTORS];
    const lane *in[PLANE_VECTORS], *weights = (const lane *)p->weights + channel * p->terms;
    UNROLL
    for (int v = 0; v < vectors; v++) {
        in[v] = (const lane *)p->in + p->vector_in[first + v];
        IN_REGISTER(in[v]);
        UNROLL
        for (int c = 0; c < channels; c++)
            sums[c][v] = splat(((const lane *)p->bias)[channel + c]);
    }
    int64_t term = 0;
    do {
        vec values[PLANE_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            values[v] = load_once(in[v] + p->offsets[term]);
        UNROLL
        for (int c = 0; c < channels; c++) {
            vec weight = splat(weights[c * p->terms + term]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[c][v] = multiply_add(values[v], weight, sums[c][v]);
        }
    } while (++term < p->terms);
    lane *out = (lane *)p->out + channel * p->out_step;
    UNROLL
    for (int c = 0; c < channels; c++, out += p->out_step) {
        IN_REGISTER(out);
        UNROLL
        for (int v = 0; v < vectors; v++)
            store(out + p->vector_out[first + v], sums[c][v]);
    }
}

/* Ends with two blocks of three or four channels, since a smaller one would wait on its loads. */
INLINE void multiply_plane_vectors(const sp_plane_product *p, int64_t first, int vectors)
{
    for (int64_t channel = 0, count; channel < p->channels; channel += count) {
        int64_t left = p->channels - channel;
        count = left == 7 || left == 8 ? 4 : left < PLANE_CHANNELS ? left : PLANE_CHANNELS;
        UNROLL
        for (int channels = 1; channels <= PLANE_CHANNELS; channels++)
            if (count == channels)
                multiply_plane_block(p, first, vectors, channel, channels);
    }
}

static void multiply_planes(const sp_plane_product *product)
{
    const sp_plane_product p = *product; /* a copy that no store can alias */
    int64_t first = 0;
    for (; first + PLANE_VECTORS <= p.vectors; first += PLANE_VECTORS)
        multiply_plane_vectors(&p, first, PLANE_VECTORS);
    for (; first < p.vectors; first++)
        multiply_plane_vectors(&p, first, 1);
}
