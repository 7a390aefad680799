/* Quantized average pools. The vectors run along a row of outputs with all their channels, and each
 * window is summed in row order, which SP_ROUND_DEQUANTIZED needs. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/quantized/stage.h"
#include "core/engine/quantized/words.h"
#include "core/engine/tiling/divisors.h"
#include "core/engine/tiling/tiles.h"
#include "core/ops/quantization.h"

enum { TILE_BYTES = 160 << 10, STEPS_PER_DIVISOR = 32 };
enum { PIECE_LENGTH = 1024, PIECE_TAPS = 1024 }; /* of one call of the kernel */

typedef struct average_state {
    size_t words, divisors, sums; /* offsets into scratch memory */
} average_state;

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    (void)weights;
    average_state *state = pass->state;
    pass->contiguous_rows = pass->always_copies = true;
    int64_t row = pass->lines[SP_X].outputs * plan->problem.op.channels;
    double filled = (double)row / (double)sp_round_up(row, SP_WIDEST_BLOCK);
    sp_tiling tiling = {.bytes = TILE_BYTES,
                        .align[SP_GROUP] = SP_WIDEST_BLOCK,
                        .work = (double)(2 * sp_pass_taps(pass) + 32) / filled};
    for (int axis = SP_Z; axis <= SP_X; axis++)
        tiling.least[axis] = 2 * (pass->lines[axis].taps - 1) / pass->lines[axis].stride;
    tiling.least[SP_X] = sp_max(tiling.least[SP_X], SP_WIDEST_BLOCK / plan->problem.op.channels);
    sp_cut(plan, pass, &tiling);
    int64_t length = pass->cuts[SP_X].largest * pass->cuts[SP_GROUP].largest;
    state->words = sp_reserve_words(plan, pass);
    state->divisors = sp_reserve(pass, length + SP_WIDEST_BLOCK, sizeof(int32_t));
    state->sums = sp_reserve(pass, sp_min(length, PIECE_LENGTH) + SP_WIDEST_BLOCK, sizeof(int32_t));
    pass->slots.offsets = sp_reserve(pass, sp_pass_taps(pass), sizeof(int64_t));
    sp_reserve_slack(pass, SP_WIDEST_BLOCK);
    return true;
}

/* The count along x for each element of a row, and 1 for the lanes past its end. */
static const int32_t *list_divisors(const sp_tile *tile)
{
    const average_state *state = tile->pass->state;
    int32_t *divisors = (int32_t *)(tile->scratch + state->divisors), *next = divisors;
    int64_t channels = tile->count[SP_GROUP];
    for (int64_t x = 0; x < tile->count[SP_X]; x++) {
        if (!sp_spend(tile->meter, STEPS_PER_DIVISOR + channels))
            break;
        int32_t count = (int32_t)sp_count_cells(tile, SP_X, x);
        for (int64_t i = 0; i < channels; i++)
            *next++ = count;
    }
    for (int i = 0; i < SP_WIDEST_BLOCK; i++)
        next[i] = 1;
    return divisors;
}

static void average_row(const sp_tile *tile, sp_word_window row, sp_average_run averages)
{
    const sp_quantized_kernels *kernels = tile->plan->quantized_kernels;
    for (int64_t done = 0; done < row.length; done += PIECE_LENGTH) {
        sp_word_window piece = row;
        piece.in += done;
        piece.length = averages.length = sp_min(row.length - done, PIECE_LENGTH);
        for (int64_t tap = 0; tap < row.count; tap += PIECE_TAPS) {
            piece.offsets = row.offsets + tap;
            piece.count = sp_min(row.count - tap, PIECE_TAPS);
            piece.continues = tap > 0;
            if (!sp_spend(tile->meter, (piece.count + 8) * (piece.length / 8 + 8)))
                return;
            kernels->sum_words(&piece);
        }
        kernels->average(&averages);
        averages.divisors += averages.length;
        averages.out += averages.length * averages.output.size;
    }
}

static void run(const sp_tile *tile)
{
    const sp_pass *pass = tile->pass;
    const sp_op *op = &tile->plan->problem.op;
    const average_state *state = pass->state;
    sp_patch patch = sp_patch_open(tile);
    sp_widen_patch(tile, &patch, state->words);
    sp_view windows = sp_patch_by_output(&patch), canvas = sp_canvas_open(tile);
    int64_t *offsets = (int64_t *)(tile->scratch + pass->slots.offsets);
    const int64_t taps[] = {pass->lines[SP_Z].taps, pass->lines[SP_Y].taps, pass->lines[SP_X].taps};
    sp_word_window row = {.offsets = offsets,
                          .count = sp_patch_offsets(tile, &patch, taps, offsets),
                          .length = tile->count[SP_X] * tile->count[SP_GROUP],
                          .sums = (int32_t *)(tile->scratch + state->sums)};
    sp_average_run averages = {.rule = op->quantization.rounding,
                               .input_scale = sp_scale_or_one(op->quantization.input_scale),
                               .output_scale = sp_scale_or_one(op->quantization.output_scale),
                               .output = sp_output_format_of(op),
                               .sums = row.sums,
                               .divisors = list_divisors(tile)};
    if (averages.rule == SP_ROUND_DEQUANTIZED)
        row.scale = averages.input_scale;
    for (int64_t z = 0; z < tile->count[SP_Z]; z++) {
        for (int64_t y = 0; y < tile->count[SP_Y] && !tile->meter->stopped; y++) {
            const int64_t at[] = {z, y, 0, 0};
            row.in = (const int16_t *)windows.data + sp_view_offset(&windows, at);
            averages.out = canvas.data + sp_view_offset(&canvas, at) * averages.output.size;
            averages.factor =
                (int32_t)(sp_count_cells(tile, SP_Z, z) * sp_count_cells(tile, SP_Y, y));
            average_row(tile, row, averages);
        }
    }
    sp_canvas_close(tile, &canvas);
}

/* Twice a sum must fit an int32, and so must the outputs and the divisor. */
static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    (void)weights;
    const sp_op *op = &plan->problem.op;
    if (plan->output.type == SP_INT64)
        return false;
    if (op->divisor < INT32_MIN || op->divisor > INT32_MAX)
        return false;
    /* The kernel finds the sum of the raw values from T and the divisor. */
    if (op->divisor != 0 && op->quantization.rounding == SP_ROUND_AWAY)
        return false;
    return plan->problem.filter_taps < (op->dtype == SP_INT16 ? 1 << 15 : 1 << 22);
}

static double cost(const sp_plan *plan)
{
    return sp_measure_window(&plan->problem).taps / (double)plan->quantized_kernels->lanes;
}

const sp_algorithm sp_quantized_average = {
    .name = "quantized average",
    .applies = applies,
    .cost = cost,
    .state_size = sizeof(average_state),
    .prepare = prepare,
    .run = run,
};
