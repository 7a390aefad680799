/* Creating and resizing plans. */
#include "core/engine/tiling/plan.h"

#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/engine/tiling/convert.h"
#include "core/engine/tiling/passes.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"

#include <math.h>

/* A copy of `count` of the op's elements, or zeros if `values` is NULL. */
static const void *keep(sp_plan *plan, const void *values, int64_t count)
{
    void *copy = sp_plan_allocate(plan, count, plan->element_size);
    if (!copy)
        return NULL;
    const sp_kernels *movers = sp_kernels_for(plan->problem.op.dtype, SP_ISA_DEFAULT);
    return sp_copy_run(plan->meter, movers, plan->element_size, copy, values, count) ? copy : NULL;
}

/* `values` as the kernels take them: rounded to half if the op asks, in the lane type. */
static const void *to_lanes(sp_plan *plan, const void *values, int64_t count)
{
    if (!values || plan->problem.value_type != SP_FLOAT16)
        return values;
    char *lanes = sp_plan_allocate(plan, count, plan->lane_size);
    if (!lanes)
        return NULL;
    if (plan->problem.op.dtype == SP_FLOAT16)
        sp_widen(plan->meter, plan, SP_FLOAT16, lanes, values, count);
    else
        sp_round_to_half(plan->meter, plan, lanes, values, count);
    return plan->meter->stopped ? NULL : lanes;
}

static sp_survey survey(const sp_plan *plan, const char *lanes, int64_t count)
{
    sp_survey all = {.smallest = INFINITY, .coarse = true};
    for (int64_t done = 0, batch; (batch = sp_next_batch(plan->meter, count - done));
         done += batch) {
        sp_survey part = plan->kernels->survey(lanes + done * plan->lane_size, batch);
        all.largest = fmax(all.largest, part.largest);
        all.smallest = fmin(all.smallest, part.smallest);
        all.coarse &= part.coarse;
    }
    return all;
}

static bool load_weights(sp_plan *plan, const void *filter, const void *bias, sp_weights *weights)
{
    const sp_geometry *geometry = &plan->problem.geometry;
    if (sp_is_pool(plan->problem.op.kind))
        return true;
    weights->filter = to_lanes(plan, filter, geometry->filter_count);
    if (!weights->filter || !sp_is_conv(plan->problem.op.kind))
        return weights->filter != NULL;
    weights->survey = survey(plan, weights->filter, geometry->filter_count);
    plan->operands.bias = keep(plan, bias, geometry->out_channels);
    weights->bias = to_lanes(plan, plan->operands.bias, geometry->out_channels);
    return weights->bias != NULL;
}

static bool prepare_reference(sp_plan *plan, const void *filter)
{
    const sp_problem *problem = &plan->problem;
    plan->work = sp_reference_taps(problem) * SP_WORK_PER_TRACED_TAP;
    plan->operands.filter = keep(plan, filter, problem->geometry.filter_count);
    return plan->operands.filter != NULL;
}

static bool prepare_passes(sp_plan *plan, const sp_weights *weights)
{
    const sp_algorithm *algorithm = plan->algorithm;
    if (!(algorithm->lower ? algorithm->lower(plan) : sp_lower(plan)))
        return false;
    for (int64_t i = 0; i < plan->pass_count; i++) {
        sp_pass *pass = &plan->passes[i];
        if (plan->meter->stopped || !algorithm->prepare(plan, pass, weights))
            return false;
        plan->tiles += pass->tiles;
        if (pass->slots.end > plan->scratch_bytes)
            plan->scratch_bytes = pass->slots.end;
    }
    return true;
}

static sp_storage storage_of(const sp_plan *plan, sp_dtype type, sp_isa isa)
{
    return (sp_storage){type, (int64_t)sp_dtype_size(type), sp_kernels_for(type, isa),
                        type != plan->lane_type || plan->problem.value_type == SP_FLOAT16};
}

static void choose_kernels(sp_plan *plan, sp_isa isa)
{
    sp_dtype dtype = plan->problem.op.dtype;
    plan->lane_type = dtype == SP_FLOAT16 ? SP_FLOAT32 : dtype;
    plan->lane_size = (int64_t)sp_dtype_size(plan->lane_type);
    plan->element_size = (int64_t)sp_dtype_size(dtype);
    plan->kernels = sp_kernels_for(plan->lane_type, isa);
    plan->input = storage_of(plan, plan->problem.input_type, isa);
    plan->output = storage_of(plan, plan->problem.output_type, isa);
    plan->ignored = plan->problem.identity;
}

static bool prepare(sp_plan *plan, const void *filter, const void *bias,
                    const sp_plan_options *options)
{
    sp_weights weights = {0};
    choose_kernels(plan, options->isa);
    if (!load_weights(plan, filter, bias, &weights))
        return false;
    const sp_op *op = &plan->problem.op;
    bool adds_zeros = op->kind == SP_CONV && op->fill == SP_FILL_CONSTANT && op->fill_value.f == 0;
    plan->padding_is_idle =
        op->fill == SP_FILL_IGNORED || (adds_zeros && isfinite(weights.survey.largest));
    plan->algorithm = sp_select(plan, &weights);
    if (!plan->algorithm)
        return prepare_reference(plan, filter);
    plan->cold = options->cold;
    plan->resizable = options->resizable && plan->algorithm->lends;
    if (!prepare_passes(plan, &weights))
        return false;
    /* A small transposed convolution may have no output for some of its taps. */
    plan->resizable &= op->kind == SP_CONV || plan->pass_count == sp_count_passes(op);
    return true;
}

/* Gives a copy of `model` the options' memory and threads, and starts the meter. */
static sp_plan *begin(const sp_plan *model, const sp_plan_options *options, sp_meter *meter)
{
    *meter = (sp_meter){options->proceed, options->context};
    sp_plan *plan = sp_ask(meter) ? sp_allocate(&options->allocator, sizeof *plan) : NULL;
    if (plan) {
        *plan = *model;
        plan->meter = meter;
        plan->allocator = options->allocator;
        plan->threads = options->threads > 1 ? options->threads : 1;
    }
    return plan;
}

/* Returns the plan if it is complete. Otherwise destroys it and says why. */
static sp_plan *conclude(sp_plan *plan, bool prepared, const sp_meter *meter, sp_error *error)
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

sp_plan *sp_plan_create(const sp_op *op, const void *filter, const void *bias,
                        const sp_plan_options *options, sp_error *error)
{
    sp_plan_options chosen = options ? *options : (sp_plan_options){0};
    sp_plan blank = {0};
    if (!sp_problem_init(&blank.problem, op, error))
        return NULL;
    if (!filter && !sp_is_pool(op->kind)) {
        sp_fail(error, SP_VALUE_ERROR, "filter", "this op needs a filter");
        return NULL;
    }
    sp_meter meter;
    sp_plan *plan = begin(&blank, &chosen, &meter);
    bool prepared = plan && prepare(plan, filter, bias, &chosen);
    return conclude(plan, prepared, &meter, error);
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
    sp_op op = plan->problem.op;
    op.batch = batch;
    for (int i = 0; i < op.rank; i++)
        op.axes[i].input = sizes[i];
    sp_plan blank = *plan;
    blank.lender = plan->lender ? plan->lender : plan;
    blank.blocks = blank.passes = NULL;
    blank.pass_count = blank.tiles = 0;
    blank.scratch_bytes = 0;
    blank.work = 0;
    if (!sp_problem_init(&blank.problem, &op, error))
        return NULL;
    sp_meter meter;
    sp_plan *resized = begin(&blank, options ? options : &(sp_plan_options){0}, &meter);
    bool prepared = resized && (batch == 0 || prepare_passes(resized, NULL));
    return conclude(resized, prepared, &meter, error);
}

const char *sp_plan_kernel(const sp_plan *plan)
{
    return plan->algorithm ? plan->algorithm->name : "reference";
}

double sp_plan_work(const sp_plan *plan)
{
    return plan->work;
}
