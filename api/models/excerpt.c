#include "api/models/excerpt.h"

#include "api/calls/compute.h"

static bool compute_static(const evaluation *e, sp_value value, tensor *t)
{
    api_job *job = e->job;
    void *data = tensor_allocate(job, t);
    if (!data)
        return false;
    const sp_subgraph part = {.outputs = &value, .output_count = 1};
    sp_graph *graph = pipeline_compile_part(job, e->p, &e->inference, &part);
    if (!graph)
        return false;
    sp_plan_options planning = call_plan_options(job);
    sp_run_options running = call_run_options(job);
    sp_runtime *runtime = sp_graph_reshape(graph, NULL, &planning, &job->error);
    bool ran = runtime && job_charge_work(job, sp_runtime_work(runtime)) &&
               sp_runtime_run(runtime, NULL, &data, &running, &job->error);
    sp_runtime_destroy(runtime);
    sp_graph_destroy(graph);
    return ran;
}

bool excerpt_fetch(const evaluation *e, sp_value value, tensor *values_out)
{
    const pipeline *p = e->p;
    *values_out = tensor_of_type("a constant", &e->inference.types[value]);
    if (e->inference.contents[value].is_known) {
        values_out->data = e->inference.contents[value].data;
        return true;
    }
    if (!p->values[value].data && !pipeline_load(e->job, p))
        return false;
    values_out->data = p->values[value].data;
    return values_out->data || compute_static(e, value, values_out);
}

/* The call's tensor keeps its shape, which may differ from that of the graph's value. */
static bool supply(const evaluation *e, sp_value value, tensor *t)
{
    tensor fetched;
    if (!value || !t->name)
        return true;
    if (!excerpt_fetch(e, value, &fetched))
        return false;
    t->dtype = fetched.dtype;
    t->typed = true;
    t->data = fetched.data;
    return true;
}

bool excerpt_call(const evaluation *e, const step *s, const tensor *input, call *call_out)
{
    call *c = call_out;
    *c = *evaluation_outcome(e, s)->window;
    c->input.dtype = input->dtype;
    c->input.data = input->data;
    if (!supply(e, s->filter, &c->filter) || !supply(e, s->bias, &c->bias))
        return false;
    if (!c->sent_filter)
        return true;
    const sp_node *rearranging = sp_graph_producer(e->p->graph, s->filter);
    const tensor sent = *c->sent_filter;
    if (!ALLOCATE(e->job, c->sent_filter, 1))
        return false;
    *c->sent_filter = sent;
    if (!s->file_op)
        return tensor_load(e->job, c->sent_filter, c->filter.dtype);
    return supply(e, rearranging->inputs[0], c->sent_filter);
}
