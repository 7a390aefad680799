/* Compiles a pipeline's graph, or the part of it that some steps need. */
#include "api/calls/compute.h"
#include "api/models/pipeline.h"

enum { WORK_PER_WEIGHT = 200 };

bool pipeline_load(api_job *job, const pipeline *p)
{
    for (constant *c = p->constants; c; c = c->next) {
        if (c->is_loaded)
            continue;
        sp_dtype dtype = sp_graph_value_type(p->graph, c->value).dtype;
        if (!tensor_load(job, &c->values, dtype) ||
            !job_charge_work(job, (double)c->values.count * WORK_PER_WEIGHT))
            return pipeline_name_step_in_error(job, c->reader);
        sp_graph_set_data(p->graph, c->value, c->values.data);
        p->values[c->value].data = c->values.data;
        c->is_loaded = true;
    }
    job_add_time(job, &job->decode);
    return true;
}

const pipeline *pipeline_with_weights(api_job *job, const pipeline *p)
{
    return p->origin ? p->read_again(job, p->origin) : p;
}

/* Fails with the first step that cannot run, among those that `wanted` need. */
static bool check_runnable(api_job *job, const pipeline *p, const step *const *wanted, int count)
{
    bool *needed;
    const step *culprit = NULL;
    if (!ALLOCATE(job, needed, p->count))
        return false;
    for (int i = 0; i < count; i++)
        needed[wanted[i] - p->steps] = true;
    for (int at = p->count - 1; at >= 0; at--) {
        const step *s = &p->steps[at];
        for (int i = 0; i < s->input_count && needed[at]; i++)
            needed[s->inputs[i] - p->steps] = true;
        culprit = needed[at] && s->refusal ? s : culprit;
    }
    if (!culprit)
        return true;
    sp_fail(&job->error, SP_VALUE_ERROR, NULL, "%s", culprit->refusal);
    return pipeline_name_step_in_error(job, culprit);
}

sp_graph *pipeline_compile_part(api_job *job, const pipeline *p, const sp_inference *sizes,
                                const sp_subgraph *part)
{
    if (p->refusal) {
        sp_fail(&job->error, SP_VALUE_ERROR, p->file_field, "%s", p->refusal);
        return NULL;
    }
    p = pipeline_with_weights(job, p);
    if (!p || !pipeline_load(job, p))
        return NULL;
    sp_graph_options options = {arena_allocator(job->arena), .single_use = sizes != NULL};
    options.most_folded_bytes = (size_t)job->limits->max_tensor;
    sp_graph *graph = sp_graph_create(&options);
    sp_graph_extract(graph, p->graph, sizes, part);
    sp_plan_options planning = call_plan_options(job);
    if (sp_graph_compile(graph, &planning, &job->error))
        return graph;
    pipeline_blame_node(job, p);
    return NULL;
}

sp_graph *pipeline_compile_for(api_job *job, const pipeline *p, const sp_inference *sizes,
                               const step *const *wanted, int count)
{
    sp_value *inputs, *outputs;
    if (!check_runnable(job, p, wanted, count))
        return NULL;
    if (!ALLOCATE(job, inputs, p->input_count) || !ALLOCATE(job, outputs, count))
        return NULL;
    for (int i = 0; i < p->input_count; i++)
        inputs[i] = p->steps[i].value;
    for (int i = 0; i < count; i++)
        outputs[i] = wanted[i]->value;
    return pipeline_compile_part(job, p, sizes,
                                 &(sp_subgraph){inputs, outputs, p->input_count, count});
}

/* Planning takes as long as running a small network. A failure is left for a request to meet. */
static bool plan_usual_sizes(api_job *job, pipeline *p)
{
    sp_shape *shapes;
    if (!ALLOCATE(job, shapes, p->input_count))
        return false;
    for (int i = 0; i < p->input_count; i++) {
        sp_shape *shape = &shapes[i];
        *shape = sp_graph_value_type(p->graph, p->steps[i].value).shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            if (shape->sizes[axis] == SP_ANY_SIZE && axis > 0)
                return true;
            shape->sizes[axis] = shape->sizes[axis] == SP_ANY_SIZE ? 1 : shape->sizes[axis];
        }
    }
    sp_plan_options options = call_plan_options(job);
    p->usual_runtime = sp_graph_reshape(p->compiled, shapes, &options, NULL);
    p->usual_shapes = shapes;
    return true;
}

bool pipeline_compile(api_job *job, pipeline *p)
{
    p->compiled = pipeline_compile_for(job, p, NULL, p->outputs, p->output_count);
    return p->compiled && plan_usual_sizes(job, p);
}
