#include "core/engine/algorithms/winograd_guard.h"

#include "core/base/arith.h"
#include "core/base/bfloat.h"
#include "core/engine/tiling/tiles.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define LARGEST_INPUT 0x1p60F /* with the limit on weights, no point can overflow */

/* The promise allows an error of 168 + min(taps x channels, 1024) roundings of scale. The worst
 * that tests/unit/winograd_test.c can provoke is under two thirds of ERROR_GROWTH roundings of the
 * block's scale. */
#define ERROR_GROWTH(depth) (100 + (depth) / 2)

/* How many times a block's largest magnitude may exceed a window's. */
static float allowed_ratio(const sp_tile *tile)
{
    int64_t terms = sp_pass_taps(tile->pass) * tile->plan->problem.group_in;
    return (168 + (float)sp_min(terms, 1024)) /
           ERROR_GROWTH((float)sp_winograd_state_of(tile->pass)->form.depth);
}

/* ---- Peaks ----
 * They are the bits of magnitudes, which keep their order as integers, with NaN the largest. */

enum { PEAK_MAPS = 3, PEAKS_AT_ONCE = 8 };

/* A value for each cell of the patch. */
typedef struct peak_maps {
    int64_t step[SP_MAX_RANK], count;
    int32_t *cells;   /* over the cell's channels */
    int32_t *windows; /* over the window that begins at the cell */
} peak_maps;

static int64_t map_size(const sp_view *patch)
{
    return patch->size[SP_Z] * patch->size[SP_Y] * patch->size[SP_X] + PEAKS_AT_ONCE;
}

void sp_guard_reserve(const sp_plan *plan, sp_pass *pass, int64_t blocks)
{
    sp_winograd_state *state = pass->state;
    int64_t cells = sp_largest_patch(plan, pass) / plan->problem.group_in + PEAKS_AT_ONCE;
    state->magnitudes = sp_reserve(pass, PEAK_MAPS * cells, sizeof(int32_t));
    state->corners = sp_reserve(pass, blocks, sizeof(sp_corner));
}

/* A fixed count lets the compiler use vectors. */
static void raise_some(int32_t *restrict to, const int32_t *restrict from)
{
    for (int i = 0; i < PEAKS_AT_ONCE; i++)
        to[i] = from[i] > to[i] ? from[i] : to[i];
}

/* Makes each of `to` the largest of `taps` values of `from` that lie `step` apart. The maps are
 * taken as flat arrays, so a cell where no window begins gets a value that means nothing. */
static void spread_peaks(const sp_tile *tile, int32_t *to, const int32_t *from, int64_t count,
                         int64_t taps, int64_t step)
{
    memcpy(to, from, (size_t)(count + PEAKS_AT_ONCE) * sizeof *to);
    for (int64_t tap = 1; tap < taps && sp_spend(tile->meter, count); tap++)
        for (int64_t i = 0; i < count - tap * step; i += PEAKS_AT_ONCE)
            raise_some(to + i, from + i + tap * step);
}

static peak_maps map_peaks(const sp_tile *tile, const sp_view *in)
{
    int64_t width = in->size[SP_X], area = in->size[SP_Y] * width;
    peak_maps m = {{area, width, 1}, in->size[SP_Z] * area};
    m.windows = m.cells = (void *)(tile->scratch + sp_winograd_state_of(tile->pass)->magnitudes);
    memset(m.cells + m.count, 0, PEAKS_AT_ONCE * sizeof *m.cells);
    for (int64_t z = 0; z < in->size[SP_Z] && sp_spend(tile->meter, area * in->channels); z++) {
        sp_grid plane = {(float *)in->data + z * in->step[SP_Z], in->step[SP_Y], in->step[SP_X]};
        tile->plan->kernels->magnitudes((uint32_t *)m.cells + z * area, plane, in->size[SP_Y],
                                        width, in->channels);
    }
    for (int axis = SP_Z, used = 0; axis <= SP_X && !tile->meter->stopped; axis++) {
        if (tile->pass->lines[axis].taps == 1)
            continue;
        int32_t *next = m.cells + (1 + used++ % 2) * map_size(in);
        spread_peaks(tile, next, m.windows, m.count, tile->pass->lines[axis].taps, m.step[axis]);
        m.windows = next;
    }
    return m;
}

/* The largest magnitude that a block reads, and the largest in the quietest of its windows. */
typedef struct peaks {
    float block, window;
} peaks;

static peaks find_peaks(const sp_tile *tile, const peak_maps *m, sp_corner c)
{
    const sp_pass *pass = tile->pass;
    int64_t pitch = m->step[SP_Y], rows = sp_block_size(tile, c, SP_Y),
            cells = sp_block_size(tile, c, SP_X);
    const int32_t *first =
        m->windows + c.at[SP_Z] * m->step[SP_Z] + c.at[SP_Y] * pitch + c.at[SP_X];
    int32_t most = 0, least = INT32_MAX;
    for (int64_t y = 0; y < rows; y++)
        for (int64_t x = 0; x < cells; x++)
            least = first[y * pitch + x] < least ? first[y * pitch + x] : least;
    /* These windows cover all that the block reads, also through the zeros that fill a piece up. */
    for (int64_t y = 0; y < pass->block[SP_Y] + pass->overreach[SP_Y]; y++)
        for (int64_t x = 0; x < pass->block[SP_X] + pass->overreach[SP_X]; x++)
            most = first[y * pitch + x] > most ? first[y * pitch + x] : most;
    return (peaks){sp_float_of_bits((uint32_t)most), sp_float_of_bits((uint32_t)least)};
}

/* ---- Blocks ---- */

/* An output's error scales with the sum over the pieces and input channels of the channel's peak in
 * the block times its W, as in measure_unevenness(). That is at most the largest peak x the sum of
 * W. By the Cauchy-Schwarz inequality it is also at most rms(peaks) x unevenness x the sum of W.
 * The second bound takes longer to find, and is far lower if few channels are loud, as after a
 * ReLU. */
static bool passes_guard(const sp_tile *tile, const sp_patch *patch, sp_corner c, peaks found,
                         float ratio)
{
    const sp_winograd_state *state = tile->pass->state;
    float allowed = ratio * found.window, squares = 0;
    if (!(found.block <= LARGEST_INPUT))
        return false;
    if (found.block <= allowed)
        return true;
    if (found.window < FLT_MIN || !sp_spend(tile->meter, state->form.points * state->form.depth))
        return false;
    for (int64_t piece = 0; piece < state->form.piece_count; piece++) {
        sp_transform block =
            sp_input_block(&state->form, patch, c, sp_first_tap_of_piece(&state->form, piece));
        squares += tile->plan->kernels->sum_channel_peaks(&block, 1 / found.block);
    }
    return found.block * sqrtf(squares / (float)state->form.depth) * state->unevenness <= allowed;
}

sp_block_lists sp_sort_blocks(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas)
{
    const int64_t *block = tile->pass->block;
    sp_block_lists sorted = {(void *)(tile->scratch + sp_winograd_state_of(tile->pass)->corners), 0,
                             sp_pixels_empty(tile)};
    peak_maps maps = map_peaks(tile, &patch->view);
    float ratio = allowed_ratio(tile);
    for (int64_t z = 0; z < tile->count[SP_Z]; z++) {
        for (int64_t y = 0; y < tile->count[SP_Y]; y += block[SP_Y]) {
            for (int64_t x = 0; x < tile->count[SP_X] && sp_spend(tile->meter, SP_POINTS);
                 x += block[SP_X]) {
                sp_corner c = {{z, y, x}};
                bool passed = passes_guard(tile, patch, c, find_peaks(tile, &maps, c), ratio);
                if (passed)
                    sorted.corners[sorted.count++] = c;
                else
                    sp_pixels_add(&sorted.direct, patch, canvas, c.at, sp_block_size(tile, c, SP_Y),
                                  sp_block_size(tile, c, SP_X));
                tile->stats->guarded++;
                tile->stats->fell_back += !passed;
            }
        }
    }
    return sorted;
}
