#include "core/engine/quantized/stage.h"

#include "core/base/arith.h"
#include "core/ops/quantization.h"

#include <math.h>

enum { STEPS_PER_CHANNEL = 128, STEPS_PER_SCALAR_OUTPUT = 32 };

/* Measured. */
enum { VECTOR_WORK = 8, WIDE_WORK = 24, SCALAR_WORK = 1024 };

/* Below this, a value leaves room in an int32 for the half that rounds it. */
#define ROOMY 0x1p30

sp_output_format sp_output_format_of(const sp_op *op)
{
    sp_dtype dtype = sp_operand_dtype(op, &op->output);
    return (sp_output_format){(int64_t)sp_dtype_size(dtype), sp_dtype_kind(dtype) == 'i',
                              op->quantization.output_zero_point, sp_clamp_of(op)};
}

static int64_t channel_of(sp_columns columns, int64_t column)
{
    return column / columns.width * columns.channels + column % columns.width % columns.channels;
}

/* ---- Choosing the form ---- */

/* No S is larger than this in magnitude. */
static double largest_sum(const sp_problem *problem)
{
    double input = problem->op.dtype == SP_INT16 ? -INT16_MIN : UINT8_MAX;
    return (double)problem->filter_taps * (double)problem->group_in * input * UINT8_MAX;
}

static bool rounds_twice(sp_rounding rounding)
{
    return rounding == SP_ROUND_DOUBLE || rounding == SP_ROUND_DOUBLE_UP;
}

/* Ties of negative values do not matter if the clamp cuts those off, as a ReLU does. */
static bool rounds_ties_away(const sp_op *op)
{
    const sp_quantization *q = &op->quantization;
    return q->rounding == SP_ROUND_DOUBLE && sp_clamp_of(op).low < q->output_zero_point;
}

/* In each of these, `largest` bounds the channel's accumulator. */
static sp_stage_form integer_form(const sp_op *op, const sp_channel_rule *rule, double largest)
{
    int shift = rule->scaling.multiplier.shift;
    if (shift > 0) {
        bool may_wrap = ldexp(largest, shift) >= ROOMY;
        bool should_wrap = rounds_twice(op->quantization.rounding);
        return may_wrap && !should_wrap ? SP_FORM_SCALAR : SP_FORM_GENERAL;
    }
    if (largest >= ROOMY)
        return SP_FORM_GENERAL;
    if (!rounds_ties_away(op))
        return SP_FORM_UP;
    return shift < 0 ? SP_FORM_AWAY : SP_FORM_GENERAL;
}

static sp_stage_form float_form(const sp_op *op, const sp_channel_rule *rule, double largest)
{
    const sp_quantization *q = &op->quantization;
    double bias = fabs((double)rule->float_bias * rule->bias_factor), scale = rule->scaling.scale;
    largest = fmin(largest, 0x1p31);
    /* The comparisons fail for NaN, and where a step on the way would be infinite. */
    if (q->rounding == SP_ROUND_ONEDNN) {
        float real = (float)(2 * (largest * scale + bias));
        return real / q->output_scale < 2 * ROOMY ? SP_FORM_ONEDNN : SP_FORM_SCALAR;
    }
    float sum = (float)(2 * (largest + bias));
    if (!(sum * scale < 2 * ROOMY))
        return SP_FORM_SCALAR;
    return q->rounding == SP_ROUND_FBGEMM ? SP_FORM_FBGEMM : SP_FORM_FLOAT;
}

static sp_stage_form wide_form(const sp_op *op, const sp_channel_rule *rule, double largest)
{
    sp_rounding rounding = op->quantization.rounding;
    bool shifts_right = rounding == SP_ROUND_SINGLE16 && rule->scaling.multiplier.shift <= 15;
    bool has_kernel = rounding == SP_ROUND_NONE || shifts_right;
    return has_kernel && largest < 0x1p46 ? SP_FORM_WIDE : SP_FORM_SCALAR;
}

static sp_stage_form form_of_channel(const sp_problem *problem, const sp_channel_rule *rule)
{
    const sp_op *op = &problem->op;
    double largest = largest_sum(problem) + fabs((double)rule->bias);
    if (sp_has_wide_sums(op))
        return wide_form(op, rule, largest);
    if (op->quantization.rounding == SP_ROUND_NONE)
        return SP_FORM_RAW;
    if (sp_rounding_info_of(op->quantization.rounding).has_multiplier)
        return integer_form(op, rule, largest);
    return float_form(op, rule, largest);
}

/* Of the forms that the channels of one op can have, a later one covers an earlier one. */
static bool choose_form(sp_plan *plan, sp_stage *stage)
{
    const sp_op *op = &plan->problem.op;
    int64_t channels = plan->problem.geometry.out_channels;
    stage->rules = sp_plan_allocate(plan, channels, sizeof *stage->rules);
    if (!stage->rules)
        return false;
    for (int64_t i = 0; i < channels; i++) {
        if (!sp_spend(plan->meter, STEPS_PER_CHANNEL))
            return false;
        stage->rules[i] =
            sp_channel_rule_of(op, i, sp_load(op->bias.dtype, plan->operands.bias, i));
        sp_stage_form form = form_of_channel(&plan->problem, &stage->rules[i]);
        if (form > stage->vector.form)
            stage->vector.form = form;
    }
    return true;
}

/* ---- The constants ---- */

/* With u = 2m, the product (A + 2^31) x u is 2^32 x (A x m / 2^31 + m). The addend takes the m
 * away again, and adds the halves by which the rule rounds. */
static void set_integer_column(const sp_plan *plan, sp_vector_stage *v, int64_t column,
                               sp_multiplier m)
{
    const sp_op *op = &plan->problem.op;
    if (op->quantization.rounding == SP_ROUND_SINGLE16)
        m.multiplier = sp_shorten_multiplier(m.multiplier) << 16;
    int right = (int)sp_max(-m.shift, 0);
    bool ties_away = right > 0 && rounds_ties_away(op);
    int64_t upper = -(int64_t)m.multiplier;
    if (v->form != SP_FORM_GENERAL)
        upper += ((int64_t)1 << right) / 2 - ties_away;
    bool rounds_product = right == 0 || rounds_twice(op->quantization.rounding);

    int64_t lanes = plan->quantized_kernels->lanes, lane = column % lanes;
    v->addends[column - lane + lane % 2 * (lanes / 2) + lane / 2] =
        (int64_t)((uint64_t)upper << 32 | (uint64_t)rounds_product << 31);
    v->multipliers[column] = (int32_t)(2 * (uint32_t)m.multiplier);
    v->left[column] = (int32_t)sp_max(m.shift, 0);
    v->right[column] = right;
    v->ties_away[column] = ties_away;
}

static void set_wide_column(const sp_op *op, sp_vector_stage *v, int64_t column,
                            const sp_channel_rule *rule)
{
    bool is_raw = op->quantization.rounding == SP_ROUND_NONE;
    sp_multiplier m = rule->scaling.multiplier;
    v->addends[column] = rule->bias;
    v->multipliers[column] = is_raw ? 1 : sp_shorten_multiplier(m.multiplier);
    v->right[column] = is_raw ? 0 : 15 - m.shift;
}

static void set_column(const sp_plan *plan, sp_stage *stage, int64_t column, const int32_t *places)
{
    const sp_op *op = &plan->problem.op;
    const sp_channel_rule *rule = &stage->rules[channel_of(stage->columns, column)];
    sp_vector_stage *v = &stage->vector;
    stage->zero_points[column] = rule->scaling.filter_zero_point;
    stage->start[column] = sp_takes_totals(stage) ? 0 : (int32_t)rule->bias;
    int64_t within = column % (SP_BLOCK_VECTORS * plan->quantized_kernels->lanes);
    int64_t place = places ? column - within + places[within] : column;
    if (v->form >= SP_FORM_UP && v->form <= SP_FORM_GENERAL) {
        stage->start[column] ^= INT32_MIN;
        set_integer_column(plan, v, place, rule->scaling.multiplier);
    } else if (v->form >= SP_FORM_FLOAT && v->form <= SP_FORM_ONEDNN) {
        v->scales[place] = rule->scaling.scale;
        v->biases[place] = rule->float_bias;
        v->factors[place] =
            v->form == SP_FORM_ONEDNN ? 1 / op->quantization.output_scale : rule->bias_factor;
    } else if (v->form == SP_FORM_WIDE) {
        set_wide_column(op, v, place, rule);
    }
}

/* A form is an integer or a float one, so the arrays of the two share their memory. */
static bool allocate_columns(sp_plan *plan, sp_stage *stage, int64_t count)
{
    enum { LANES_PER_COLUMN = 8 };
    int32_t *lanes = sp_plan_allocate(plan, count, LANES_PER_COLUMN * sizeof *lanes);
    if (!lanes)
        return false;
    sp_vector_stage *v = &stage->vector;
    stage->start = lanes;
    stage->zero_points = lanes + count;
    v->scales = (float *)(v->multipliers = lanes + 2 * count);
    v->biases = (float *)(v->left = lanes + 3 * count);
    v->factors = (float *)(v->right = lanes + 4 * count);
    v->ties_away = lanes + 5 * count;
    v->addends = (int64_t *)(lanes + 6 * count);
    return true;
}

const sp_stage *sp_stage_create(sp_plan *plan, sp_columns columns, bool needs_totals)
{
    sp_stage *stage = sp_plan_allocate(plan, 1, sizeof *stage);
    if (!stage)
        return NULL;
    *stage = (sp_stage){columns, {.output = sp_output_format_of(&plan->problem.op)}};
    stage->columns.places = NULL; /* they are the caller's */
    int64_t count = columns.groups * columns.width;
    if (!choose_form(plan, stage) || !allocate_columns(plan, stage, count))
        return NULL;
    sp_vector_stage *v = &stage->vector;
    if (needs_totals && !sp_takes_totals(stage))
        v->form = SP_FORM_SCALAR;
    if (v->form == SP_FORM_ONEDNN) {
        v->float_zero_point = (float)v->output.zero_point;
        v->output.zero_point = 0;
    }
    for (int64_t column = 0; column < count; column++) {
        if (!sp_spend(plan->meter, STEPS_PER_CHANNEL))
            return NULL;
        set_column(plan, stage, column, columns.places);
    }
    return stage;
}

double sp_work_of_stage(const sp_stage *stage)
{
    if (stage->vector.form == SP_FORM_SCALAR)
        return SCALAR_WORK;
    return sp_takes_totals(stage) ? WIDE_WORK : VECTOR_WORK;
}

/* ---- Running ---- */

static void run_scalars(const sp_op *op, const sp_stage *stage, const sp_strip *strip)
{
    const int64_t *totals = strip->sums;
    for (int64_t i = 0; i < strip->count; i++) {
        const sp_channel_rule *rule = &stage->rules[channel_of(stage->columns, strip->column + i)];
        for (int64_t row = 0; row < strip->rows; row++) {
            sp_stages stages = sp_apply_channel_rule(op, rule, totals[row * strip->width + i]);
            sp_store(op->output.dtype, strip->outputs[row] + strip->output_offset, i,
                     (sp_scalar){.i = stages.output});
        }
    }
}

void sp_finish_totals(const sp_tile *tile, const sp_stage *stage, const sp_strip *strip)
{
    bool is_scalar = stage->vector.form == SP_FORM_SCALAR;
    int64_t outputs = strip->rows * strip->count;
    if (!sp_spend(tile->meter, is_scalar ? outputs * STEPS_PER_SCALAR_OUTPUT : outputs))
        return;
    if (is_scalar)
        run_scalars(&tile->plan->problem.op, stage, strip);
    else
        tile->plan->quantized_kernels->requantize(&stage->vector, strip);
}
