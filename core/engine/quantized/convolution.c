#include "core/engine/quantized/convolution.h"

#include "core/base/arith.h"
#include "core/engine/quantized/words.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/tiling/tiles.h"
#include "core/kernels/box.h"
#include "core/ops/quantization.h"

enum { STEPS_PER_TERM = 16, STEPS_PER_COLUMN = 4, STEPS_PER_ROW = 8 };

/* ---- Packing ---- */

/* Whether each weight less its zero point is sure to fit a signed byte. */
static bool has_centred_weights(const sp_plan *plan)
{
    const sp_op *op = &plan->problem.op;
    sp_channel_integers zero_points = op->quantization.filter_zero_points;
    int32_t centre = op->filter.dtype == SP_UINT8 ? SP_SIGN_BIT : 0;
    for (int64_t i = 0; i < sp_max(zero_points.count, 1) && sp_spend(plan->meter, 1); i++)
        if (sp_integer_of(zero_points, i) != centre)
            return false;
    return true;
}

static int32_t kernel_zero_point(const sp_plan *plan, const sp_packed_filter *filter)
{
    int32_t zero_point = plan->problem.op.quantization.input_zero_point;
    if (filter->terms == SP_WORD_TERMS)
        return 0;
    if (!filter->flips)
        return zero_point;
    return plan->input.type == SP_INT8 ? zero_point + SP_SIGN_BIT : zero_point - SP_SIGN_BIT;
}

void sp_choose_steps(const sp_plan *plan, sp_pass *pass)
{
    sp_packed_filter *filter = &((sp_convolution_state *)pass->state)->filter;
    if (plan->is_resized) {
        const sp_pass *same = sp_pass_with_same_taps(plan, pass, plan->weights_owner);
        *filter = ((const sp_convolution_state *)same->state)->filter;
        return;
    }
    const sp_quantized_kernels *kernels = plan->quantized_kernels;
    bool has_bytes = kernels->has_byte_steps && plan->input.size == 1;
    filter->terms = has_bytes && has_centred_weights(plan) ? SP_BYTE_TERMS : SP_WORD_TERMS;
    filter->flips = filter->terms == SP_BYTE_TERMS &&
                    (plan->input.type == SP_INT8) != kernels->takes_signed_bytes;
    filter->zero_point = kernel_zero_point(plan, filter);
}

int64_t sp_stride_of_line(const sp_plan *plan, int axis)
{
    const sp_op *op = &plan->problem.op;
    int index = axis - (SP_MAX_RANK - op->rank);
    return index < 0 || plan->problem.kind->is_transposed ? 1 : op->axes[index].stride;
}

static int32_t *allocate_zeros(sp_plan *plan, int64_t count)
{
    int32_t *lanes = sp_plan_allocate(plan, count, sizeof *lanes);
    if (!lanes)
        return NULL;
    int64_t elements = count * (int64_t)sizeof *lanes / plan->lane_size;
    bool cleared = sp_copy_run(plan->meter, plan->kernels, plan->lane_size, lanes, NULL, elements);
    return cleared ? lanes : NULL;
}

/* Until the packing ends, a column's start is the total of its weights. */
bool sp_begin_packing(sp_plan *plan, sp_pass *pass, sp_columns columns, int rows, bool needs_totals)
{
    sp_packed_filter *filter = &((sp_convolution_state *)pass->state)->filter;
    const sp_convolution_state *first = plan->passes->state;
    filter->stage =
        pass == plan->passes ? sp_stage_create(plan, columns, needs_totals) : first->filter.stage;
    if (!filter->stage)
        return false;
    int64_t count = columns.groups * columns.width;
    filter->start = allocate_zeros(plan, count);
    if (!filter->start)
        return false;
    filter->weights = allocate_zeros(plan, sp_times(count, rows * filter->steps));
    return filter->weights != NULL;
}

bool sp_pack_term(sp_plan *plan, const sp_pass *pass, const void *filter, sp_term_place place)
{
    const sp_packed_filter *packed = &((const sp_convolution_state *)pass->state)->filter;
    if (!sp_spend(plan->meter, STEPS_PER_TERM + place.count * (place.step == 1 ? 1 : 8)))
        return false;
    int32_t uncounted[SP_WIDEST_BLOCK];
    plan->quantized_kernels->pack_term(&(sp_term_weights){
        .terms = packed->terms,
        .term = place.term,
        .is_whole_step = place.is_whole_step,
        .filter = (const char *)filter + place.weight,
        .step = place.step,
        .count = place.count,
        .is_signed = plan->problem.op.filter.dtype == SP_INT8,
        .zero_points = packed->stage->zero_points + place.column,
        .packed = place.packed,
        .totals = place.is_repeated ? uncounted : packed->start + place.column,
    });
    return true;
}

bool sp_end_packing(sp_plan *plan, sp_pass *pass)
{
    const sp_packed_filter *filter = &((const sp_convolution_state *)pass->state)->filter;
    const sp_stage *stage = filter->stage;
    uint32_t zero_point = (uint32_t)filter->zero_point;
    for (int64_t i = 0; i < stage->columns.groups * stage->columns.width; i++) {
        if (!sp_spend(plan->meter, STEPS_PER_COLUMN))
            return false;
        filter->start[i] =
            (int32_t)((uint32_t)stage->start[i] - zero_point * (uint32_t)filter->start[i]);
    }
    return true;
}

/* ---- Running ---- */

void sp_reserve_convolution(const sp_plan *plan, sp_pass *pass, int64_t pixels, int rows)
{
    sp_convolution_state *state = pass->state;
    int64_t sums = sp_min(pixels * rows, SP_STRIP_ROWS) * SP_WIDEST_BLOCK;
    if (state->filter.terms == SP_WORD_TERMS)
        state->words = sp_reserve_words(plan, pass);
    state->pixels_in = sp_reserve(pass, pixels, sizeof(int64_t));
    state->pixels_out = sp_reserve(pass, pixels * rows, sizeof(char *));
    state->sums = sp_reserve(pass, sums, sizeof(int32_t));
    if (sp_takes_totals(state->filter.stage))
        state->totals = sp_reserve(pass, sums, sizeof(int64_t));
}

sp_patch sp_open_steps(const sp_tile *tile, bool *flips_out)
{
    const sp_convolution_state *state = tile->pass->state;
    sp_patch patch = sp_patch_open(tile);
    bool is_copy = patch.view.data == tile->scratch + tile->pass->slots.patch;
    *flips_out = state->filter.flips && !is_copy;
    if (state->filter.terms == SP_WORD_TERMS)
        sp_widen_patch(tile, &patch, state->words);
    if (!state->filter.flips || !is_copy)
        return patch;
    int64_t count = patch.view.size[SP_Z] * patch.view.step[SP_Z];
    for (int64_t done = 0, batch; (batch = sp_next_batch(tile->meter, count - done)); done += batch)
        tile->plan->quantized_kernels->flip_bytes(patch.view.data + done, batch);
    return patch;
}

static void compute_totals(const sp_tile *tile, sp_sum_kernel *kernel, sp_integer_sums sums,
                           int64_t most_steps, sp_strip strip)
{
    static const int32_t no_start[SP_WIDEST_BLOCK];
    const sp_convolution_state *state = tile->pass->state;
    int64_t *totals = (int64_t *)(tile->scratch + state->totals);
    for (int64_t done = 0, steps = sums.steps; done < steps; done += sums.steps) {
        sums.steps = sp_min(steps - done, most_steps);
        if (!sp_spend(tile->meter, strip.rows * (sums.steps + STEPS_PER_ROW)))
            return;
        kernel(&sums, NULL, &strip);
        tile->plan->quantized_kernels->add_to_totals(totals, sums.sums, strip.rows * sums.width,
                                                     done == 0);
        sums.offsets += sums.steps;
        sums.weights += sums.steps * sums.width;
        sums.start = no_start;
    }
    strip.sums = totals;
    sp_finish_totals(tile, state->filter.stage, &strip);
}

void sp_compute_strip(const sp_tile *tile, sp_sum_kernel *kernel, sp_integer_sums *sums,
                      int64_t most_steps, sp_strip *strip)
{
    const sp_convolution_state *state = tile->pass->state;
    const sp_stage *stage = state->filter.stage;
    strip->rows = sums->pixels * sums->rows;
    strip->width = sums->width;
    strip->sums = sums->sums = (int32_t *)(tile->scratch + state->sums);
    if (sp_takes_totals(stage))
        compute_totals(tile, kernel, *sums, most_steps, *strip);
    else if (sp_spend(tile->meter, strip->rows * (sums->steps + STEPS_PER_ROW)))
        kernel(sums, &stage->vector, strip);
}
