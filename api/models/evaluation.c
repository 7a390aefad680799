/* Works out each step's shape and receptive field for one input, checks the limits, and runs the
 * graph. */
#include "api/models/evaluation.h"

#include "api/calls/compute.h"
#include "api/calls/layout.h"
#include "api/calls/setup.h"
#include "api/models/steps.h"

/* ---- Shapes ---- */

static bool check_input(const evaluation *e, axes_form axes)
{
    const tensor *declared = &e->p->input, *given = &e->input;
    bool fits = axes.order == e->p->steps[0].axes.order;
    for (const char *axis = "NCDHW"; *axis; axis++)
        fits &= tensor_axis_size(declared, *axis) == SP_ANY_SIZE ||
                tensor_axis_size(declared, *axis) == tensor_axis_size(given, *axis);
    if (fits)
        return true;
    return FAIL(e->job, SP_VALUE_ERROR, "input",
                "the model takes an input of shape %s (%s), got %s (%s)",
                tensor_shape_text(e->job, declared), declared->layout,
                tensor_shape_text(e->job, given), given->layout);
}

static bool resize_window(const evaluation *e, const step *s, outcome *o)
{
    const outcome *input = evaluation_outcome(e, s->input);
    if (!ALLOCATE(e->job, o->window, 1))
        return false;
    call *c = o->window;
    *c = *s->window;
    c->job = e->job;
    if (!call_resize(c, &input->value))
        return false;
    if (s->pool) {
        c->places = evaluation_outcome(e, s->pool)->value;
        c->places.name = "indices";
        c->places.dtype = SP_INT64;
    }
    return call_settle(c);
}

static void find_receptive_fields(const evaluation *e, const step *s, outcome *o)
{
    const char *letters = &"DHW"[SP_MAX_RANK - e->p->rank];
    for (int i = 0; i < e->p->rank; i++) {
        o->field[i] =
            s->input ? evaluation_outcome(e, s->input)->field[i] : RECEPTIVE_FIELD_OF_INPUT;
        if (o->window)
            o->field[i] =
                receptive_field_through(o->field[i], &o->window->op, &o->window->geometry, i);
        if (!s->other)
            continue;
        const outcome *other = evaluation_outcome(e, s->other);
        receptive_field second = other->field[i];
        second.stride = tensor_axis_size(&other->value, letters[i]) == 1 ? 0 : second.stride;
        o->field[i] =
            receptive_field_union(o->field[i], second, tensor_axis_size(&o->value, letters[i]));
    }
}

/* The graph lets both operands of a sum stretch, but a step's input may not. */
static bool check_other(const evaluation *e, const step *s, const sp_tensor_type *types)
{
    const sp_shape *input = &types[s->input->value].shape, *other = &types[s->operand].shape;
    for (int i = 0; i < input->rank; i++) {
        if (other->sizes[i] == 1 || other->sizes[i] == input->sizes[i])
            continue;
        tensor shown = layout_describe("other", e->p->dtype, other, s->axes);
        return step_refuse_other(e->job, &shown, &evaluation_outcome(e, s->input)->value);
    }
    return true;
}

/* The step's own checks come before the graph's error, since they can name the user's arguments. */
static bool describe_step(evaluation *e, const step *s, const sp_tensor_type *types,
                          const sp_error *graph_error)
{
    outcome *o = &e->outcomes[s - e->p->steps];
    if (s->window && !resize_window(e, s, o))
        return pipeline_name_step_in_error(e->job, s);
    if (s->operand && !check_other(e, s, types))
        return pipeline_name_step_in_error(e->job, s);
    const sp_shape *shape = &types[s->value].shape;
    if (shape->rank < 0) {
        e->job->error = *graph_error;
        return pipeline_blame_node(e->job, e->p);
    }
    if (s != e->p->steps)
        o->axes = s->input ? layout_form_of_output(evaluation_outcome(e, s->input)->axes, shape)
                           : s->axes;
    o->value = layout_describe(s->name, e->p->dtype, shape, o->axes);
    find_receptive_fields(e, s, o);
    if (s->drops_axes)
        layout_drop_spatial_axes(&o->value);
    return job_tick(e->job, 256);
}

bool evaluation_open(api_job *job, const pipeline *p, const tensor *input, evaluation *e)
{
    *e = (evaluation){job, p, *input};
    sp_tensor_type *types;
    if (!ALLOCATE(job, e->outcomes, p->count))
        return false;
    if (!ALLOCATE(job, e->results, p->output_count))
        return false;
    if (!ALLOCATE(job, types, sp_graph_value_count(p->graph)))
        return false;
    axes_form *axes = &e->outcomes[0].axes;
    if (!pipeline_arrange(job, p, &e->input, axes, &e->shape))
        return false;
    if (!check_input(e, *axes))
        return false;
    sp_error graph_error = {0};
    sp_graph_infer(p->graph, &e->shape, types, &graph_error);
    for (const step *s = p->steps; s < p->steps + p->count; s++)
        if (!describe_step(e, s, types, &graph_error))
            return false;
    for (int i = 0; i < p->output_count; i++)
        e->results[i] = evaluation_outcome(e, p->outputs[i])->value;
    e->results[0].name = "output";
    return true;
}

/* ---- Limits and plans ---- */

bool evaluation_check_sizes(const evaluation *e)
{
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++) {
        const outcome *o = evaluation_outcome(e, s);
        if (o->window ? !call_check_tensor_sizes(o->window)
                      : !job_check_tensor_size(e->job, s->op ? NULL : "input",
                                               s->op ? "the output" : "input", o->value.count,
                                               e->p->dtype))
            return pipeline_name_step_in_error(e->job, s);
    }
    return true;
}

/* Blames the step with the largest output. */
static bool check_memory(const evaluation *e)
{
    const arena *a = e->job->arena;
    double needed = (double)a->held + (double)sp_runtime_memory(e->runtime);
    for (int i = 0; i < e->p->output_count; i++)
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

bool evaluation_plan(evaluation *e)
{
    api_job *job = e->job;
    sp_plan_options options = call_plan_options(job);
    e->runtime = sp_graph_reshape(e->p->graph, &e->shape, &options, &job->error);
    job_add_time(job, &job->compute);
    if (!e->runtime)
        return false;
    if (!check_memory(e))
        return false;
    return job_charge_work(job, sp_runtime_work(e->runtime));
}

bool evaluation_run(evaluation *e)
{
    api_job *job = e->job;
    void **outputs = job_allocate_zeroed(job, (size_t)e->p->output_count * sizeof(void *));
    if (!outputs)
        return false;
    if (!tensor_load(job, &e->input, e->p->dtype))
        return false;
    job_add_time(job, &job->decode);
    for (int i = 0; i < e->p->output_count; i++) {
        outputs[i] = tensor_allocate(job, &e->results[i]);
        if (!outputs[i])
            return false;
    }
    sp_run_options options = call_run_options(job);
    bool ran = sp_runtime_run(e->runtime, &e->input.data, outputs, &options, &job->error);
    job_add_time(job, &job->compute);
    return ran;
}
