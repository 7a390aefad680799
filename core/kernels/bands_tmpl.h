/* A small filter over one plane that lacks its padding. A band of rows stays in registers, and each
 * loaded vector serves a whole column of the filter. Lanes beyond a row's ends are read from the
 * neighbouring row and cleared. */
#include "core/kernels/runs_tmpl.h"

/* `in` has the band's rows of input, each from the padding before it on. */
INLINE void convolve_band_vector(const sp_band_filter *f, const lane *const *in, lane *out,
                                 int64_t at, int height, bool has_padding)
{
    vec sums[SP_BAND_ROWS];
    UNROLL
    for (int r = 0; r < SP_BAND_ROWS; r++)
        sums[r] = splat(*(const lane *)f->bias);
    vec_bits cells = lane_numbers() + (lane_bits)(at - f->x.omitted);
    int64_t column = 0;
    do {
        vec weights[SP_TALLEST_BAND_FILTER];
        UNROLL
        for (int t = 0; t < height; t++)
            weights[t] = splat(((const lane *)f->weights)[t * f->x.taps + column]);
        vec_bits is_stored = (vec_bits)(cells + (lane_bits)column < (lane_bits)f->x.stored);
        UNROLL
        for (int row = 0; row < SP_BAND_ROWS + height - 1; row++) {
            vec value = load_once(in[row] + at + column);
            if (has_padding)
                value = (vec)((vec_bits)value & is_stored);
            UNROLL
            for (int t = 0; t < height; t++)
                if (row - t >= 0 && row - t < SP_BAND_ROWS)
                    sums[row - t] = multiply_add(value, weights[t], sums[row - t]);
        }
    } while (++column < f->x.taps);
    UNROLL
    for (int r = 0; r < SP_BAND_ROWS; r++, out += f->out.row) {
        IN_REGISTER(out);
        store(out + at, sums[r]);
    }
}

/* The first and the last row have no neighbour to read from, so they are spare rows 1 and 2. */
INLINE const lane *band_input_row(const sp_band_filter *f, int64_t row)
{
    int64_t last = f->y.stored - 1;
    if (row > 0 && row < last)
        return grid_at(f->in, row, 0) - f->x.omitted;
    return grid_at(f->spare, row == 0 ? 1 : row == last ? 2 : 0, 0);
}

INLINE void convolve_bands_of_height(const sp_band_filter *f, int height)
{
    const int64_t last_inner = f->x.omitted + f->x.stored - (f->x.taps - 1) - LANES;
    for (int64_t band = 0; band < f->y.outputs; band += SP_BAND_ROWS) {
        int64_t top = clamp_start(band, SP_BAND_ROWS, f->y.outputs);
        const lane *in[SP_BAND_ROWS + SP_TALLEST_BAND_FILTER - 1];
        UNROLL
        for (int row = 0; row < SP_BAND_ROWS + height - 1; row++)
            in[row] = band_input_row(f, top + row - f->y.omitted);
        for (int64_t next = 0; next < f->x.outputs; next += LANES) {
            int64_t at = clamp_start(next, LANES, f->x.outputs);
            if (at < f->x.omitted || at > last_inner)
                convolve_band_vector(f, in, grid_at(f->out, top, 0), at, height, true);
            else
                convolve_band_vector(f, in, grid_at(f->out, top, 0), at, height, false);
        }
    }
}

static void convolve_bands(const sp_band_filter *filter)
{
    const sp_band_filter f = *filter; /* a copy that no store can alias */
    size_t bytes = (size_t)f.x.stored * sizeof(lane);
    memcpy(grid_at(f.spare, 1, 0) + f.x.omitted, grid_at(f.in, 0, 0), bytes);
    memcpy(grid_at(f.spare, 2, 0) + f.x.omitted, grid_at(f.in, f.y.stored - 1, 0), bytes);
    UNROLL
    for (int height = 2; height <= SP_TALLEST_BAND_FILTER; height++)
        if (f.y.taps == height)
            convolve_bands_of_height(&f, height);
}
