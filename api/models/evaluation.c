/* Works out each step's shape, padding and receptive field for particular inputs. */
#include "api/models/evaluation.h"

#include "api/calls/layout.h"
#include "api/calls/setup.h"
#include "api/formats/picture.h"
#include "api/models/fields.h"
#include "api/models/pads.h"

/* ---- Inputs ---- */

static bool refuse_input(api_job *job, const tensor *declared, const tensor *given)
{
    arena *a = job->arena;
    bool has_own_name = strcmp(given->name, "input") != 0;
    return FAIL(job, SP_VALUE_ERROR, given->name, "the model takes %s of shape %s%s, got %s%s",
                has_own_name ? given->name : "an input", tensor_shape_text(job, declared),
                declared->layout ? text_format(a, " (%s)", declared->layout) : "",
                tensor_shape_text(job, given),
                given->layout ? text_format(a, " (%s)", given->layout) : "");
}

/* An input of JSON steps may leave out axes that have one cell. */
static bool arrange_input(evaluation *e)
{
    const tensor *declared = e->p->inputs, *given = e->inputs;
    axes_form *axes = &e->outcomes[0].axes;
    if (!pipeline_arrange(e->job, e->p, e->inputs, axes, e->shapes))
        return false;
    bool fits = axes->order == e->p->steps[0].axes.order;
    for (const char *axis = "NCDHW"; *axis; axis++)
        fits &= tensor_axis_size(declared, *axis) == SP_ANY_SIZE ||
                tensor_axis_size(declared, *axis) == tensor_axis_size(given, *axis);
    return fits || refuse_input(e->job, declared, given);
}

static bool check_file_input(evaluation *e, int index)
{
    const tensor *declared = &e->p->inputs[index];
    tensor *given = &e->inputs[index];
    if (given->picture && declared->rank == 4)
        picture_arrange(given, e->p->steps[index].axes);
    bool fits = given->rank == declared->rank;
    if (given->layout && declared->layout)
        fits &= strcasecmp(given->layout, declared->layout) == 0;
    for (int i = 0; i < declared->rank && fits; i++)
        fits = declared->shape[i] == SP_ANY_SIZE || declared->shape[i] == given->shape[i];
    if (!fits)
        return refuse_input(e->job, declared, given);
    given->layout = declared->layout;
    e->shapes[index] = shape_of_tensor(given);
    return true;
}

static bool take_inputs(evaluation *e, const tensor *inputs)
{
    const pipeline *p = e->p;
    if (!ALLOCATE(e->job, e->inputs, p->input_count))
        return false;
    if (!ALLOCATE(e->job, e->shapes, p->input_count))
        return false;
    memcpy(e->inputs, inputs, (size_t)p->input_count * sizeof *inputs);
    if (!p->file_field)
        return arrange_input(e);
    for (int i = 0; i < p->input_count; i++)
        if (!check_file_input(e, i))
            return false;
    return true;
}

/* ---- Steps ---- */

/* The form of a JSON step's input, which is the step's own if the input has none. */
static axes_form input_form(const evaluation *e, const step *s)
{
    bool inherits = s->input_count > 0 && s->inputs[0]->has_form;
    return inherits ? evaluation_outcome(e, s->inputs[0])->axes : s->axes;
}

static bool resize_window(const evaluation *e, const step *s, outcome *o)
{
    if (!ALLOCATE(e->job, o->window, 1))
        return false;
    call *c = o->window;
    *c = *s->window;
    c->job = e->job;
    const sp_tensor_type *type = &e->inference.types[s->window_input];
    axes_form axes = s->has_form ? input_form(e, s) : (axes_form){c->op.layout, true, true};
    tensor input = layout_describe("input", type->dtype, &type->shape, axes);
    if (!call_resize(c, &input))
        return false;
    if (s->pool) {
        c->places = evaluation_outcome(e, s->pool)->value;
        c->places.name = "indices";
        c->places.dtype = SP_INT64;
    }
    sp_node node;
    if (c->op.kind == SP_CONV_TRANSPOSE && s->file_op &&
        sp_graph_resolve(e->p->graph, &e->inference, s->window_output, &node))
        for (int i = 0; i < c->op.rank; i++) /* An operand may give these sizes. */
            c->op.axes[i].output = node.window.axes[i].output;
    o->reports_padding = s->reports_padding;
    if (!call_settle(c))
        return false;
    if (s->pad)
        pads_merge(e, s, c);
    return true;
}

/* The graph lets both operands of a sum stretch, but a JSON step's input may not. */
static bool check_other(const evaluation *e, const step *s)
{
    const sp_tensor_type *other = &e->inference.types[s->operand];
    const sp_shape *input = &e->inference.types[s->inputs[0]->value].shape;
    for (int i = 0; i < input->rank; i++) {
        if (other->shape.sizes[i] == 1 || other->shape.sizes[i] == input->sizes[i])
            continue;
        tensor shown = layout_describe("other", other->dtype, &other->shape, s->axes);
        return step_refuse_other(e->job, &shown, &evaluation_outcome(e, s->inputs[0])->value);
    }
    return true;
}

static const char *find_layout(const evaluation *e, const step *s, const outcome *o)
{
    if (s < e->p->steps + e->p->input_count)
        return e->p->inputs[s - e->p->steps].layout;
    if (o->window && o->window->output.rank == o->value.rank)
        return o->window->output.layout;
    return NULL;
}

static bool has_known_inputs(const evaluation *e, const step *s)
{
    return tensor_of_type("", &e->inference.types[s->window_input]).count != SP_ANY_SIZE;
}

/* The step's own checks come before the graph's error, since they can name the user's arguments. */
static bool describe_step(evaluation *e, const step *s, const sp_error *graph_error)
{
    outcome *o = &e->outcomes[s - e->p->steps];
    if (s->window && has_known_inputs(e, s) && !resize_window(e, s, o))
        return pipeline_name_step_in_error(e->job, s);
    if (s->operand && s->input_count > 0 && !check_other(e, s))
        return pipeline_name_step_in_error(e->job, s);
    const sp_tensor_type *type = &e->inference.types[s->value];
    o->is_unknown = sp_graph_value_type(e->p->graph, s->value).shape.rank < 0;
    if (type->shape.rank < 0 && !o->is_unknown) {
        e->job->error = *graph_error;
        return pipeline_blame_node(e->job, e->p);
    }
    if (s->has_form && s != e->p->steps) {
        o->axes = layout_form_of_output(input_form(e, s), &type->shape);
        o->axes.has_batch |= type->shape.sizes[0] != 1;
    }
    o->value = step_describe(s, type, o->axes);
    o->is_unknown |= o->value.count == SP_ANY_SIZE;
    if (!s->has_form)
        o->value.layout = find_layout(e, s, o);
    return job_tick(e->job, 256);
}

bool evaluation_open(api_job *job, const pipeline *p, const tensor *inputs, evaluation *e)
{
    *e = (evaluation){job, p};
    int value_count = sp_graph_value_count(p->graph);
    if (!ALLOCATE(job, e->outcomes, p->count))
        return false;
    if (!ALLOCATE(job, e->inference.types, value_count))
        return false;
    if (!ALLOCATE(job, e->inference.contents, value_count))
        return false;
    if (!take_inputs(e, inputs))
        return false;
    sp_error graph_error = {0};
    bool inferred = sp_graph_infer_contents(p->graph, e->shapes, &e->inference, &graph_error);
    for (const step *s = p->steps; s < p->steps + p->count; s++)
        if (!describe_step(e, s, &graph_error))
            return false;
    if (!inferred) {
        job->error = graph_error;
        return pipeline_blame_node(job, p);
    }
    if (!fields_trace(e))
        return false;
    for (int i = 0; i < p->count; i++)
        if (!pads_describe(e, &p->steps[i], &e->outcomes[i]))
            return false;
    return evaluation_want(e, p->outputs, p->output_names, p->output_count);
}

bool evaluation_want(evaluation *e, const step *const *steps, const char *const *names, int count)
{
    e->wanted = job_allocate_zeroed(e->job, (size_t)count * sizeof(step *));
    if (!e->wanted || !ALLOCATE(e->job, e->results, count))
        return false;
    for (int i = 0; i < count; i++) {
        e->wanted[i] = steps[i];
        e->results[i] = evaluation_outcome(e, steps[i])->value;
        e->results[i].name = names ? names[i] : steps[i]->name;
    }
    e->result_count = count;
    return true;
}
