/* Checks an evaluation against the limits, plans it and runs it. */
#include "api/calls/compute.h"
#include "api/models/evaluation.h"

bool evaluation_check_sizes(const evaluation *e)
{
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++) {
        const outcome *o = evaluation_outcome(e, s);
        bool is_computed = s->op || s->file_op;
        const char *name = is_computed ? NULL : s->name ? s->name : "input";
        if (o->window && !call_check_tensor_sizes(o->window))
            return pipeline_name_step_in_error(e->job, s);
        if (!o->is_unknown && !job_check_tensor_size(e->job, name, name ? name : "the output",
                                                     o->value.count, o->value.dtype))
            return pipeline_name_step_in_error(e->job, s);
    }
    return true;
}

/* Blames the step with the largest output. */
static bool check_memory(const evaluation *e)
{
    const arena *a = e->job->arena;
    double needed = (double)a->held + (double)sp_runtime_memory(e->runtime);
    for (int i = 0; i < e->result_count; i++)
        needed += (double)tensor_bytes(&e->results[i]).size;
    if (needed <= (double)budget_request_limit(a->budget))
        return true;
    int largest = e->p->count - 1;
    for (int i = largest; i > 0; i--)
        if (e->p->steps[i].op && e->outcomes[i].value.count >= e->outcomes[largest].value.count)
            largest = i;
    arena_explain_failure(a->budget, ARENA_TOO_LARGE, &e->job->error);
    return pipeline_name_step_in_error(e->job, &e->p->steps[largest]);
}

/* Returns the place of a step among the pipeline's outputs, or -1. */
static int find_output(const pipeline *p, const step *s)
{
    for (int i = 0; i < p->output_count; i++)
        if (p->outputs[i] == s)
            return i;
    return -1;
}

static bool wants_only_outputs(const evaluation *e)
{
    for (int i = 0; i < e->result_count; i++)
        if (find_output(e->p, e->wanted[i]) < 0)
            return false;
    return true;
}

static bool has_usual_shapes(const evaluation *e)
{
    bool is_usual = e->uses_compiled && e->p->usual_runtime;
    for (int i = 0; i < e->p->input_count && is_usual; i++)
        for (int axis = 0; axis < e->shapes[i].rank; axis++)
            is_usual &= e->shapes[i].sizes[axis] == e->p->usual_shapes[i].sizes[axis];
    return is_usual;
}

bool evaluation_plan(evaluation *e)
{
    api_job *job = e->job;
    const pipeline *p = e->p;
    e->uses_compiled = p->compiled && wants_only_outputs(e);
    const sp_graph *graph = p->compiled;
    if (!e->uses_compiled)
        graph = pipeline_compile_for(job, p, &e->inference, e->wanted, e->result_count);
    if (!graph)
        return false;
    sp_plan_options options = call_plan_options(job);
    e->runtime = has_usual_shapes(e) ? p->usual_runtime
                                     : sp_graph_reshape(graph, e->shapes, &options, &job->error);
    job_add_time(job, &job->compute);
    if (!e->runtime)
        return pipeline_blame_node(job, p);
    if (!check_memory(e))
        return false;
    return job_charge_work(job, sp_runtime_work(e->runtime));
}

static bool run(evaluation *e, tensor *outputs, int count)
{
    api_job *job = e->job;
    const pipeline *p = e->p;
    const void **from = job_allocate_zeroed(job, (size_t)p->input_count * sizeof(void *));
    void **to = job_allocate_zeroed(job, (size_t)count * sizeof(void *));
    if (!from || !to)
        return false;
    for (int i = 0; i < p->input_count; i++) {
        if (!tensor_load(job, &e->inputs[i], e->outcomes[i].value.dtype))
            return false;
        from[i] = e->inputs[i].data;
    }
    job_add_time(job, &job->decode);
    for (int i = 0; i < count; i++) {
        to[i] = tensor_allocate(job, &outputs[i]);
        if (!to[i])
            return false;
    }
    sp_run_options options = call_run_options(job);
    bool ran = sp_runtime_run(e->runtime, from, to, &options, &job->error);
    job_add_time(job, &job->compute);
    return ran || pipeline_blame_node(job, p);
}

/* A compiled pipeline computes all its outputs, whichever are wanted. */
static bool run_compiled(evaluation *e)
{
    const pipeline *p = e->p;
    tensor *outputs;
    if (!ALLOCATE(e->job, outputs, p->output_count))
        return false;
    for (int i = 0; i < p->output_count; i++) {
        outputs[i] = evaluation_outcome(e, p->outputs[i])->value;
        outputs[i].name = p->output_names[i];
    }
    if (!run(e, outputs, p->output_count))
        return false;
    for (int i = 0; i < e->result_count; i++)
        e->results[i].data = outputs[find_output(p, e->wanted[i])].data;
    return true;
}

bool evaluation_run(evaluation *e)
{
    return e->uses_compiled ? run_compiled(e) : run(e, e->results, e->result_count);
}
