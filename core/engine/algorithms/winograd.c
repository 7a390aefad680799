/* 3x3 convolution by Winograd F(4x4): 36 multiplications for 16 outputs instead of 144.
 *
 * Its rounding errors scale with the largest input of a 6x6 block, while the accuracy promise
 * scales with the largest in each output's own 3x3 window. A guard compares the two for every
 * block, and leaves the block to the direct method if they are too far apart. NaN, infinity and
 * the edge of an all-zero region always are. */
#include "core/base/arith.h"
#include "core/base/bfloat.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/algorithms/dense.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/tiles.h"

#include <assert.h>
#include <float.h>
#include <math.h>

typedef struct winograd_state {
    sp_dense_state dense; /* for the blocks that the guard turns away; it must come first */
    const float *points;  /* the transformed filter, or NULL if it is transformed as it is used */
    float unevenness;     /* of the filter; see measure_unevenness() */
    /* Offsets into scratch memory. */
    size_t points_in, points_out, magnitudes, corners, rows_in, rows_out, filter_points;
} winograd_state;

static winograd_state *state_of(const sp_pass *pass)
{
    return pass->state;
}

/* Keeps the 36 arrays of points out of each other's cache sets. */
enum { STAGGER = SP_ALIGNMENT / sizeof(float) };

#define LARGEST_INPUT 0x1p60F /* with LARGEST_WEIGHT, no point can overflow */

/* Measured: up to this many outputs per channel, a large filter is best transformed as it is used.
 */
enum { FEW_OUTPUTS = 128, FEW_COLD_OUTPUTS = 512 };

/* Measured. */
enum { TILE_BYTES = 128 << 10, LEAST_TILE_BLOCKS = 20 };

typedef struct corner {
    int64_t at[SP_MAX_RANK];
} corner;

static int64_t most_blocks(const sp_pass *pass)
{
    return pass->cuts[SP_Z].largest * sp_ceil_div(pass->cuts[SP_Y].largest, SP_BLOCK_OUT) *
           sp_ceil_div(pass->cuts[SP_X].largest, SP_BLOCK_OUT);
}

/* A transformed filter is four times the size. If few outputs share it, making it anew, a few
 * input channels at a time, is quicker than fetching it. */
static bool keeps_points(const sp_plan *plan)
{
    const sp_geometry *geometry = &plan->problem.geometry;
    if (plan->weights_owner)
        return state_of(plan->weights_owner->passes)->points != NULL;
    return geometry->filter_count <= SP_LARGE_FILTER ||
           geometry->output_count / geometry->out_channels >
               (plan->cold ? FEW_COLD_OUTPUTS : FEW_OUTPUTS);
}

/* Each point of a panel holds [input channel][width] weights and one spare row, for a stagger. */
static int64_t point_rows(const sp_plan *plan)
{
    return (keeps_points(plan) ? plan->problem.group_in : SP_PART_LENGTH) + 1;
}

/* Describes the transform of `count` input channels of the packed filter, from `first` on. */
static sp_transform filter_transform(const sp_plan *plan, const sp_pass *pass, sp_panel panel,
                                     int64_t first, int64_t count, float *points)
{
    int64_t channels = plan->problem.group_in, tap = channels * panel.width;
    float *taps =
        (float *)state_of(pass)->dense.weights + 9 * channels * panel.place + first * panel.width;
    return (sp_transform){.block = {taps, 3 * tap, tap},
                          .points = points,
                          .point_step = point_rows(plan) * panel.width,
                          .channels = count * panel.width};
}

static bool pack_panel(const sp_plan *plan, const sp_pass *pass, sp_panel panel, float *points)
{
    enum { AT_ONCE = 64 }; /* input channels */
    for (int64_t first = 0; first < plan->problem.group_in; first += AT_ONCE) {
        int64_t count = sp_min(plan->problem.group_in - first, AT_ONCE);
        if (!sp_spend(plan->meter, SP_POINTS * count * panel.width))
            return false;
        sp_transform part =
            filter_transform(plan, pass, panel, first, count, points + first * panel.width);
        plan->kernels->transform_filter(&part);
    }
    return true;
}

/* Packs the transformed filter as [panel][point][input channel][width]. */
static bool pack_points(sp_plan *plan, sp_pass *pass)
{
    const sp_problem *problem = &plan->problem;
    int64_t columns = sp_panel_at(plan, problem->geometry.groups, 0).place;
    float *points =
        sp_plan_allocate(plan, sp_times(columns, SP_POINTS * point_rows(plan)), sizeof(float));
    for (int64_t group = 0; points && group < problem->geometry.groups; group++) {
        for (int64_t first = 0; first < problem->group_out; first += plan->kernels->panel) {
            sp_panel panel = sp_panel_at(plan, group, first);
            if (!pack_panel(plan, pass, panel, points + SP_POINTS * point_rows(plan) * panel.place))
                return false;
        }
    }
    state_of(pass)->points = points;
    return points != NULL;
}

/* The largest, over the outputs, of rms(W) / mean(W), where W holds the sum of the weights'
 * magnitudes for each input channel. It is 1 if all input channels weigh the same. */
static float measure_unevenness(const sp_plan *plan, const sp_pass *pass, sp_panel panel)
{
    enum { WIDEST_PANEL = 128 };
    assert(panel.width <= WIDEST_PANEL);
    double sums[WIDEST_PANEL] = {0}, squares[WIDEST_PANEL] = {0}, worst = 1;
    int64_t channels = plan->problem.group_in;
    if (sp_spend(plan->meter, channels * panel.width))
        plan->kernels->weigh_channels(filter_transform(plan, pass, panel, 0, channels, NULL).block,
                                      channels, panel.width, sums, squares);
    for (int64_t out = 0; out < panel.channels; out++)
        if (sums[out] > 0)
            worst = fmax(worst, sqrt((double)channels * squares[out]) / sums[out]);
    return (float)worst;
}

static void measure_filter(const sp_plan *plan, const sp_pass *pass)
{
    winograd_state *state = pass->state;
    for (int64_t group = 0; group < plan->problem.geometry.groups && !plan->meter->stopped; group++)
        for (int64_t first = 0; first < plan->problem.group_out; first += plan->kernels->panel)
            state->unevenness = fmaxf(
                state->unevenness, measure_unevenness(plan, pass, sp_panel_at(plan, group, first)));
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    int64_t channels = plan->problem.group_in, panel = plan->kernels->panel;
    /* Each tile streams the whole transformed filter, so it needs enough blocks to hide that. */
    sp_tiling tiling = {
        .bytes = TILE_BYTES,
        .align = {[SP_Y] = SP_BLOCK_OUT, [SP_X] = SP_BLOCK_OUT, [SP_OUT] = panel},
        .least[SP_OUT] = 2 * panel,
        .least_pixels = LEAST_TILE_BLOCKS * SP_BLOCK_OUT * SP_BLOCK_OUT,
        .one_group = true,
        .work = 3 * (double)channels,
    };
    pass->block = SP_BLOCK_OUT;
    sp_cut(plan, pass, &tiling);
    sp_dense_reserve(plan, pass);

    winograd_state *state = pass->state;
    int64_t blocks = most_blocks(pass);
    state->points_in = sp_reserve(pass, SP_POINTS * (blocks * channels + STAGGER), sizeof(float));
    state->points_out = sp_reserve(pass, SP_POINTS * (blocks * panel + STAGGER), sizeof(float));
    state->magnitudes = sp_reserve(pass, blocks * SP_POINTS, sizeof(uint32_t));
    state->corners = sp_reserve(pass, blocks, sizeof(corner));
    state->rows_in = sp_reserve(pass, blocks, sizeof(int64_t));
    state->rows_out = sp_reserve(pass, blocks, sizeof(int64_t));
    if (!keeps_points(plan))
        state->filter_points =
            sp_reserve(pass, SP_POINTS * point_rows(plan) * panel, sizeof(float));

    /* The passes of a dilated op all use what the first one has. */
    bool is_first = pass == plan->passes;
    const sp_plan *owner = is_first ? plan->weights_owner : plan;
    if (owner) {
        sp_dense_share(plan, pass, owner);
        state->points = state_of(owner->passes)->points;
        state->unevenness = state_of(owner->passes)->unevenness;
    }
    if (!is_first || plan->is_resized)
        return true;
    if (!sp_dense_pack(plan, pass, weights))
        return false;
    if (owner)
        return true;
    measure_filter(plan, pass);
    return !keeps_points(plan) || pack_points(plan, pass);
}

/* ---- The guard ---- */

/* How many times a block's largest magnitude may exceed a window's. The promise allows an error of
 * 168 + min(9 x channels, 1024) roundings of scale. The worst that
 * tests/unit/winograd_test.c can provoke is under two thirds of ERROR_GROWTH roundings of the
 * block's scale. */
#define ERROR_GROWTH(channels) (100 + (channels) / 2)

static float allowed_ratio(int64_t channels)
{
    return (168 + (float)sp_min(9 * channels, 1024)) / ERROR_GROWTH((float)channels);
}

static uint32_t largest_of_three(const uint32_t *bits, int64_t step)
{
    uint32_t larger = bits[0] > bits[step] ? bits[0] : bits[step];
    return larger > bits[2 * step] ? larger : bits[2 * step];
}

/* The largest magnitude in a block, and in the quietest of its windows. */
typedef struct peaks {
    float block, window;
} peaks;

/* `bits` are the magnitudes of the block's cells. The block has rows x cells outputs. */
static peaks find_peaks(const uint32_t *bits, int64_t pitch, int64_t rows, int64_t cells)
{
    uint32_t across[SP_BLOCK_IN][SP_BLOCK_OUT], most = 0, least = UINT32_MAX;
    for (int y = 0; y < SP_BLOCK_IN; y++) {
        for (int x = 0; x < SP_BLOCK_OUT; x++) {
            across[y][x] = largest_of_three(bits + y * pitch + x, 1);
            most = across[y][x] > most ? across[y][x] : most;
        }
    }
    for (int y = 0; y < rows; y++) {
        for (int x = 0; x < cells; x++) {
            uint32_t window =
                largest_of_three((const uint32_t *)across + y * SP_BLOCK_OUT + x, SP_BLOCK_OUT);
            least = window < least ? window : least;
        }
    }
    return (peaks){sp_float_of_bits(most), sp_float_of_bits(least)};
}

/* An output's error scales with the sum over the input channels of the channel's peak in the block
 * times its W, as in measure_unevenness(). That is at most the largest peak x the sum of W. By the
 * Cauchy-Schwarz inequality it is also at most rms(peaks) x unevenness x the sum of W. The second
 * bound takes longer to find, and is far lower if few channels are loud, as after a ReLU. */
static bool passes_guard(const sp_tile *tile, sp_grid block, peaks found)
{
    int64_t channels = tile->plan->problem.group_in;
    float allowed = allowed_ratio(channels) * found.window;
    if (!(found.block <= LARGEST_INPUT))
        return false;
    if (found.block <= allowed)
        return true;
    if (found.window < FLT_MIN)
        return false;
    float squares = tile->plan->kernels->sum_channel_peaks(block, channels, 1 / found.block);
    float rms = found.block * sqrtf(squares / (float)channels);
    return rms * state_of(tile->pass)->unevenness <= allowed;
}

/* ---- Running ---- */

typedef struct block_lists {
    corner *corners; /* of the blocks that passed the guard */
    int64_t count;
    sp_pixels direct; /* the outputs of the others */
} block_lists;

static sp_grid grid_from(const sp_view *view, corner c, int64_t channel)
{
    int64_t offset = channel;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        offset += c.at[axis] * view->step[axis];
    return (sp_grid){(float *)view->data + offset, view->step[SP_Y], view->step[SP_X]};
}

static int64_t block_size(const sp_tile *tile, corner c, int axis)
{
    return sp_min(SP_BLOCK_OUT, tile->count[axis] - c.at[axis]);
}

static block_lists sort_blocks(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas)
{
    const sp_view *in = &patch->view;
    block_lists sorted = {(void *)(tile->scratch + state_of(tile->pass)->corners), 0,
                          sp_pixels_empty(tile)};
    uint32_t *bits = (void *)(tile->scratch + state_of(tile->pass)->magnitudes);
    int64_t pitch = in->size[SP_X];
    for (int64_t z = 0; z < tile->count[SP_Z]; z++) {
        if (!sp_spend(tile->meter, in->size[SP_Y] * pitch * in->channels))
            break;
        tile->plan->kernels->magnitudes(bits, grid_from(in, (corner){{z, 0, 0}}, 0), in->size[SP_Y],
                                        pitch, in->channels);
        for (int64_t y = 0; y < tile->count[SP_Y]; y += SP_BLOCK_OUT) {
            for (int64_t x = 0; x < tile->count[SP_X]; x += SP_BLOCK_OUT) {
                corner c = {{z, y, x}};
                int64_t rows = block_size(tile, c, SP_Y), cells = block_size(tile, c, SP_X);
                peaks found = find_peaks(bits + y * pitch + x, pitch, rows, cells);
                bool passed = passes_guard(tile, grid_from(in, c, 0), found);
                if (passed)
                    sorted.corners[sorted.count++] = c;
                else
                    sp_pixels_add(&sorted.direct, patch, canvas, c.at, rows, cells);
                tile->stats->guarded++;
                tile->stats->fell_back += !passed;
            }
        }
    }
    return sorted;
}

/* One point's share of the taps that follow `done`. GCC would drop a call that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_taps(const sp_transform *done, int point)
{
    enum { SHARES = SP_POINTS / 9 };
    int64_t length = done->channels / SHARES;
    const float *next = (const float *)done->block.data + done->channels +
                        point / SHARES * done->block.cell + point % SHARES * length;
    for (int64_t i = 0; i < length; i += SP_ALIGNMENT / sizeof(float))
        __builtin_prefetch(next + i, 0, 2);
}

/* `product` is that of the first point, and each next one lies `steps` further on. */
static void multiply_panel(const sp_tile *tile, sp_panel panel, sp_product product, sp_span steps)
{
    const sp_plan *plan = tile->plan;
    const float *in = product.in, *kept = state_of(tile->pass)->points;
    float *out = product.out, *made = (void *)(tile->scratch + state_of(tile->pass)->filter_points);
    int64_t channels = plan->problem.group_in, rows = point_rows(plan);
    const float *weights = kept ? kept + SP_POINTS * rows * panel.place : made;
    product.channels = panel.width;
    for (int64_t first = 0; first < channels; first += product.run_length) {
        product.run_length = sp_min(rows - 1, channels - first);
        product.accumulates = first > 0;
        sp_transform part =
            filter_transform(plan, tile->pass, panel, first, product.run_length, made);
        if (!kept)
            plan->kernels->transform_filter(&part);
        for (int point = 0; point < SP_POINTS; point++) {
            if (!sp_spend(tile->meter, product.pixels * product.run_length))
                return;
            if (first + 2 * product.run_length <= channels)
                prefetch_taps(&part, point);
            product.in = in + point * steps.from + first;
            product.out = out + point * steps.to;
            product.weights = weights + point * rows * panel.width;
            product.prefetches_next = kept && plan->cold && point < SP_POINTS - 1;
            plan->kernels->multiply_points(&product);
        }
    }
}

static void compute_blocks(const sp_tile *tile, const sp_view *in, const sp_view *canvas,
                           const block_lists *sorted)
{
    const sp_kernels *kernels = tile->plan->kernels;
    int64_t channels = in->channels, blocks = sorted->count;
    int64_t in_step = blocks * channels + STAGGER, out_step = blocks * kernels->panel + STAGGER;
    float *points_in = (void *)(tile->scratch + state_of(tile->pass)->points_in),
          *points_out = (void *)(tile->scratch + state_of(tile->pass)->points_out);
    int64_t *rows_in = (void *)(tile->scratch + state_of(tile->pass)->rows_in),
            *rows_out = (void *)(tile->scratch + state_of(tile->pass)->rows_out);
    for (int64_t b = 0; b < blocks; b++) {
        if (!sp_spend(tile->meter, SP_POINTS * channels))
            return;
        rows_in[b] = b * channels;
        rows_out[b] = b * kernels->panel;
        kernels->transform_input(&(sp_transform){.block = grid_from(in, sorted->corners[b], 0),
                                                 .points = points_in + rows_in[b],
                                                 .point_step = in_step,
                                                 .channels = channels});
    }

    sp_product product = {.in = points_in,
                          .out = points_out,
                          .pixel_in = rows_in,
                          .pixel_out = rows_out,
                          .pixels = blocks};
    for (int64_t done = 0; done < tile->count[SP_OUT]; done += kernels->panel) {
        sp_panel panel = sp_panel_at(tile->plan, tile->first[SP_GROUP], tile->first[SP_OUT] + done);
        multiply_panel(tile, panel, product, (sp_span){.to = out_step, .from = in_step});
        if (!sp_spend(tile->meter, blocks * SP_POINTS * panel.width))
            return;
        for (int64_t b = 0; b < blocks; b++)
            kernels->transform_output(&(sp_transform){
                .block = grid_from(canvas, sorted->corners[b], done),
                .points = points_out + rows_out[b],
                .point_step = out_step,
                .channels = panel.channels,
                .rows = block_size(tile, sorted->corners[b], SP_Y),
                .cells = block_size(tile, sorted->corners[b], SP_X),
                .bias = (const float *)state_of(tile->pass)->dense.bias + panel.place,
            });
    }
}

static void run(const sp_tile *tile)
{
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile);
    block_lists sorted = sort_blocks(tile, &patch, &canvas);
    if (sorted.count > 0)
        compute_blocks(tile, &patch.view, &canvas, &sorted);
    if (sorted.direct.count > 0)
        sp_dense_compute(tile, &patch, &canvas, &sorted.direct);
    sp_canvas_close(tile, &canvas);
}

/* ---- When to use it ---- */

enum {
    LEAST_CHANNELS = 16,        /* the transforms cost the same for few channels as for many */
    MOST_INPUT_CHANNELS = 1280, /* with more, the guard would turn away ordinary data */
    MOST_DILATION = 32,
};

/* Transformed weights must neither overflow nor lose bits as subnormal numbers. */
#define LARGEST_WEIGHT 0x1p40
#define SMALLEST_WEIGHT 0x1p-110

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    if (op->rank != 2 || plan->lane_type != SP_FLOAT32)
        return false;
    for (const sp_axis *axis = op->axes; axis < op->axes + op->rank; axis++)
        if (axis->kernel != 3 || axis->stride != 1 || axis->dilation > MOST_DILATION)
            return false;
    if (sp_min(problem->group_in, problem->group_out) < LEAST_CHANNELS ||
        problem->group_in > MOST_INPUT_CHANNELS)
        return false;
    /* The transforms are not exact, and whole numbers must stay whole. */
    if (weights->stats.has_few_bits)
        return false;
    return weights->stats.largest < LARGEST_WEIGHT && weights->stats.smallest >= SMALLEST_WEIGHT;
}

/* Measured. The transformed filter is four times the size, and pays only if enough well-filled
 * blocks share it. With a large filter the direct method waits on memory too, so fewer will do. */
enum { LEAST_BLOCKS = 8, LEAST_BLOCKS_OF_LARGE_FILTER = 4, LEAST_OUTPUTS_PER_BLOCK = 8 };

static double cost(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    int64_t outputs = problem->op.batch, blocks = problem->op.batch, phases = 1;
    for (int i = 0; i < problem->op.rank; i++) {
        int64_t size = problem->geometry.axes[i].output, dilation = problem->op.axes[i].dilation;
        outputs *= size;
        phases *= dilation;
        blocks = sp_times(blocks, sp_ceil_div(sp_ceil_div(size, dilation), SP_BLOCK_OUT));
    }
    bool is_large = problem->geometry.filter_count > SP_LARGE_FILTER;
    if (blocks < (is_large ? LEAST_BLOCKS_OF_LARGE_FILTER : LEAST_BLOCKS))
        return INFINITY;
    if (outputs / phases < LEAST_OUTPUTS_PER_BLOCK * blocks)
        return INFINITY;
    double direct_products = 9 * (double)outputs / (double)phases;
    return sp_dense_cost(plan) * SP_POINTS * (double)blocks / direct_products;
}

const sp_algorithm sp_winograd = {
    .name = "winograd",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(winograd_state),
    .shares_weights = true,
    .lower = sp_lower_by_dilation,
    .prepare = prepare,
    .run = run,
};
