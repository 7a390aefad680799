/* Creating and resizing plans. */
#include "core/engine/create.h"

#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/engine/select.h"
#include "core/engine/tiling/passes.h"
#include "core/engine/weights.h"
#include "core/kernels/isa.h"
#include "core/ops/precision.h"
#include "core/ops/quantization.h"

#include <math.h>
#include <string.h>

static bool prepare_reference(sp_plan *plan, const void *filter)
{
    const sp_problem *problem = &plan->problem;
    plan->work = sp_reference_taps(problem) * SP_WORK_PER_TRACED_TAP;
    plan->operands.filter =
        sp_plan_copy(plan, problem->op.filter.dtype, filter, problem->geometry.filter_count);
    return plan->operands.filter != NULL;
}

static bool prepare_passes(sp_plan *plan, const sp_weights *weights)
{
    const sp_algorithm *algorithm = plan->algorithm;
    if (!(algorithm->lower ? algorithm->lower(plan) : sp_lower(plan)))
        return false;
    char *states = sp_plan_allocate(plan, plan->pass_count, (int64_t)algorithm->state_size);
    if (!states)
        return false;
    for (int64_t i = 0; i < plan->pass_count; i++) {
        sp_pass *pass = &plan->passes[i];
        pass->state = memset(states + (size_t)i * algorithm->state_size, 0, algorithm->state_size);
        if (plan->meter->stopped || !algorithm->prepare(plan, pass, weights))
            return false;
        plan->tiles += pass->tiles;
        if (pass->slots.end > plan->scratch_bytes)
            plan->scratch_bytes = pass->slots.end;
    }
    return true;
}

static sp_storage storage_of(const sp_plan *plan, sp_dtype type, bool rounded, sp_isa isa)
{
    return (sp_storage){type, (int64_t)sp_dtype_size(type), sp_kernels_for(type, isa), rounded,
                        rounded || type != plan->lane_type};
}

static void choose_kernels(sp_plan *plan, sp_isa isa)
{
    sp_dtype dtype = plan->problem.op.dtype;
    plan->lane_type = sp_is_short_float(dtype) ? SP_FLOAT32 : dtype;
    plan->lane_size = (int64_t)sp_dtype_size(plan->lane_type);

    plan->kernels = sp_kernels_for(plan->lane_type, isa);
    sp_precision rounding = plan->problem.rounding;
    plan->input =
        storage_of(plan, plan->problem.op.input.dtype, rounding != SP_PRECISION_NATIVE, isa);
    plan->output = storage_of(plan, plan->problem.op.output.dtype, sp_rounds_values(rounding), isa);
    plan->ignored = plan->problem.identity;
    if (!sp_is_quantized(&plan->problem.op))
        return;
    plan->quantized_kernels = sp_quantized_kernels_for(isa);
    plan->output.converted = false; /* those kernels write the output's own type */
    if (plan->problem.kind->reduction == SP_WINDOW_SUM)
        plan->ignored.i = plan->problem.op.quantization.input_zero_point;
}

/* Whether a plan that was made from the same filter has packed it as `plan` would. */
static bool packs_alike(const sp_plan *plan, const sp_plan *donor)
{
    const sp_problem *a = &plan->problem, *b = &donor->problem;
    if (!plan->resizable || !donor->resizable)
        return false;
    /* A quantized filter is packed together with its bias and its zero points. */
    if (plan->quantized_kernels || donor->quantized_kernels)
        return false;
    /* The passes of a transposed convolution split the filter by the stride. */
    if (a->kind->is_transposed || b->kind->is_transposed)
        return false;
    if (plan->algorithm != donor->algorithm || plan->kernels != donor->kernels)
        return false;
    if (a->value_type != b->value_type || a->rounding != b->rounding)
        return false;
    if (a->op.filter_layout != b->op.filter_layout)
        return false;
    return a->geometry.groups == b->geometry.groups;
}

static bool padding_has_no_effect(const sp_problem *problem, const sp_weights *weights)
{
    const sp_op *op = &problem->op;
    /* A stencil needs a tap, and all that its mask leaves might lie on padding. */
    if (weights->leaves_taps_out && !weights->is_footprint)
        return false;
    bool fills_with_zero = sp_is_quantized(op)
                               ? op->fill_value.i == op->quantization.input_zero_point
                               : op->fill_value.f == 0;
    if (op->fill == SP_FILL_CONSTANT && fills_with_zero && problem->kind->is_convolution)
        return isfinite(weights->stats.largest); /* 0 x infinity is NaN */
    return op->fill == SP_FILL_IGNORED;
}

static bool prepare(sp_plan *plan, const void *filter, const void *bias,
                    const sp_plan_options *options, const sp_plan_choices *choices)
{
    sp_weights weights;
    choose_kernels(plan, options->isa);
    if (!sp_load_weights(plan, filter, bias, &weights))
        return false;
    plan->padding_has_no_effect = padding_has_no_effect(&plan->problem, &weights);
    plan->algorithm = sp_select(plan, &weights, ~choices->excluded);
    if (!plan->algorithm)
        return prepare_reference(plan, filter);
    if (plan->algorithm->rewrite && !plan->algorithm->rewrite(plan, &weights))
        return false;
    plan->cold = options->cold;
    plan->resizable = options->resizable && plan->algorithm->shares_weights;
    for (int i = 0; i < choices->donor_count; i++)
        if (packs_alike(plan, choices->donors[i]))
            plan->weights_owner = choices->donors[i];
    if (!prepare_passes(plan, &weights))
        return false;
    /* A small transposed convolution may have no output for some of its taps. */
    if (plan->problem.kind->is_transposed)
        plan->resizable &= plan->pass_count == sp_count_passes(&plan->problem.op);
    return true;
}

/* Gives a copy of `model` the options' memory and threads, and starts the meter. */
static sp_plan *allocate_plan(const sp_plan *model, const sp_plan_options *options, sp_meter *meter)
{
    *meter = (sp_meter){options->proceed, options->context};
    sp_plan *plan = sp_may_proceed(meter) ? sp_allocate(&options->allocator, sizeof *plan) : NULL;
    if (plan) {
        *plan = *model;
        plan->meter = meter;
        plan->allocator = options->allocator;
        plan->threads = options->threads > 1 ? options->threads : 1;
    }
    return plan;
}

/* Returns the plan if it is complete. Otherwise destroys it and says why. */
static sp_plan *finish_plan(sp_plan *plan, bool prepared, const sp_meter *meter, sp_error *error)
{
    if (prepared && !meter->stopped) {
        plan->meter = NULL;
        return plan;
    }
    sp_plan_destroy(plan);
    if (meter->stopped)
        sp_fail(error, SP_STOPPED, NULL, "the planning was stopped");
    else
        sp_fail(error, SP_NO_MEMORY, NULL, "out of memory while planning");
    return NULL;
}

sp_plan *sp_plan_create_with(const sp_op *op, const void *filter, const void *bias,
                             const sp_plan_options *options, const sp_plan_choices *choices,
                             sp_error *error)
{
    sp_plan_options chosen = options ? *options : (sp_plan_options){0};
    sp_plan blank = {0};
    if (!sp_problem_init(&blank.problem, op, error))
        return NULL;
    if (!sp_check_weights(&blank.problem, filter, bias, error))
        return NULL;
    sp_meter meter;
    sp_plan *plan = allocate_plan(&blank, &chosen, &meter);
    bool prepared = plan != NULL;
    if (prepared)
        prepared = prepare(plan, filter, bias, &chosen, choices);
    return finish_plan(plan, prepared, &meter, error);
}

sp_plan *sp_plan_create(const sp_op *op, const void *filter, const void *bias,
                        const sp_plan_options *options, sp_error *error)
{
    return sp_plan_create_with(op, filter, bias, options, &(sp_plan_choices){0}, error);
}

bool sp_plan_shares_filter(const sp_plan *plan)
{
    return plan->weights_owner != NULL;
}

bool sp_plan_is_resizable(const sp_plan *plan)
{
    return plan->resizable;
}

sp_plan *sp_plan_resize(const sp_plan *plan, int64_t batch, const int64_t *sizes,
                        const sp_plan_options *options, sp_error *error)
{
    if (!plan->resizable) {
        sp_fail(error, SP_VALUE_ERROR, NULL, "this plan is not resizable");
        return NULL;
    }
    sp_op op = sp_uncropped_op(&plan->problem);
    op.batch = batch;
    for (int i = 0; i < op.rank; i++)
        op.axes[i].input = sizes[i];
    sp_plan blank = *plan;
    blank.is_resized = true;
    blank.weights_owner = plan->is_resized ? plan->weights_owner : plan;
    blank.blocks = blank.passes = NULL;
    blank.pass_count = blank.tiles = 0;
    blank.scratch_bytes = 0;
    blank.work = 0;
    if (!sp_problem_init(&blank.problem, &op, error))
        return NULL;
    sp_meter meter;
    sp_plan *resized = allocate_plan(&blank, options ? options : &(sp_plan_options){0}, &meter);
    bool prepared = resized != NULL;
    if (prepared && batch > 0)
        prepared = prepare_passes(resized, NULL);
    return finish_plan(resized, prepared, &meter, error);
}

const char *sp_plan_kernel(const sp_plan *plan)
{
    return plan->algorithm ? plan->algorithm->name : "reference";
}

double sp_plan_work(const sp_plan *plan)
{
    return plan->work;
}
