#include "api/calls/compute.h"

#include "api/calls/footprint.h"

#include <assert.h>

enum { WORK_PER_PACKED_WEIGHT = 64 };

bool call_check_tensor_sizes(const call *c)
{
    api_job *job = c->job;
    sp_dtype dtype = c->op.dtype;
    sp_dtype output = call_is_quantized(c) ? c->output.dtype : dtype;
    const sp_geometry *geometry = &c->geometry;
    return job_check_tensor_size(job, c->input.name, c->input.name, geometry->input_count, dtype) &&
           job_check_tensor_size(job, NULL, "the padded input", geometry->padded_count, dtype) &&
           job_check_tensor_size(job, NULL, "the output", geometry->output_count,
                                 c->returns_indices ? SP_INT64 : output);
}

bool call_load(call *c)
{
    const sp_op *op = &c->op;
    if (c->implies_filter)
        return FAIL(c->job, SP_VALUE_ERROR, c->filter.name,
                    "computing needs a %s of shape %s; only padding and translate do without one",
                    c->filter.name, tensor_shape_text(c->job, &c->filter));
    if (!call_check_tensor_sizes(c))
        return false;
    if (c->filter.name && !tensor_load(c->job, &c->filter, sp_operand_dtype(op, &op->filter)))
        return false;
    if (c->bias.name && !tensor_load(c->job, &c->bias, sp_operand_dtype(op, &op->bias)))
        return false;
    if (c->places.name && !tensor_load(c->job, &c->places, SP_INT64))
        return false;
    if (!footprint_load(c))
        return false;
    return !c->pointwise || call_load(c->pointwise);
}

static bool may_proceed(void *context, int worker)
{
    api_job *job = context;
    return worker == 0 ? job_may_proceed(job) : job->control.may_help(job->control.context, worker);
}

sp_plan_options call_plan_options(api_job *job)
{
    return (sp_plan_options){.allocator = arena_allocator(job->arena),
                             .threads = job->limits->thread_count,
                             .cold = true,
                             .proceed = may_proceed,
                             .context = job};
}

bool call_trace(api_job *job, const sp_op *op, const void *input, const void *filter,
                const void *bias, int64_t cell, sp_trace *trace)
{
    assert(!trace->visit);
    trace->proceed = may_proceed;
    trace->context = job;
    return sp_trace_cell(op, input, filter, bias, cell, trace, &job->error);
}

sp_plan *call_make_plan(api_job *job, const sp_op *op, const sp_geometry *geometry,
                        const void *filter, const void *bias)
{
    if (!job_charge_work(job, (double)geometry->filter_count * WORK_PER_PACKED_WEIGHT))
        return NULL;
    sp_plan_options options = call_plan_options(job);
    sp_plan *plan = sp_plan_create(op, filter, bias, &options, &job->error);
    return plan && job_charge_work(job, sp_plan_work(plan)) ? plan : NULL;
}

bool call_plan(call *c)
{
    api_job *job = c->job;
    if (!call_load(c))
        return false;
    job_add_time(job, &job->decode);
    c->plan = call_make_plan(job, &c->op, &c->geometry, c->filter.data, c->bias.data);
    job_add_time(job, &job->compute);
    if (!c->plan)
        return false;
    return !c->pointwise || call_plan(c->pointwise);
}

sp_run_options call_run_options(api_job *job)
{
    return (sp_run_options){.allocator = arena_allocator(job->arena),
                            .threads = job->control.may_help ? job->limits->threads : NULL,
                            .proceed = may_proceed,
                            .context = job,
                            .progress = &job->progress};
}

/* Fills `output` from the input of `c`, which is loaded. */
static bool run_stage(call *c, const activation *last, tensor *output)
{
    api_job *job = c->job;
    void *values = tensor_allocate(job, output);
    if (!values)
        return false;
    int64_t *indices = c->returns_indices ? tensor_allocate(job, &c->indices) : NULL;
    if (c->returns_indices && !indices)
        return false;
    if (c->places.name) /* The library only reads these. */
        indices = (int64_t *)c->places.data;
    sp_epilogue epilogue = activation_epilogue(last, c->op.dtype);
    sp_run_options options = call_run_options(job);
    options.epilogue = last ? &epilogue : NULL;
    return sp_plan_run(c->plan, c->input.data, values, indices, &options, &job->error);
}

static bool run_stages(call *c)
{
    call *second = c->pointwise;
    if (!second)
        return run_stage(c, c->activation, &c->output);
    if (!run_stage(c, NULL, &second->input))
        return false;
    return run_stage(second, c->activation, &c->output);
}

bool call_run(call *c)
{
    api_job *job = c->job;
    if (!tensor_load(job, &c->input, sp_operand_dtype(&c->op, &c->op.input)))
        return false;
    job_add_time(job, &job->decode);
    bool ran = run_stages(c);
    job_add_time(job, &job->compute);
    return ran;
}
