/* Reads the arguments of each kind of step into a node of the graph. */
#include "api/models/steps/steps.h"

#include "api/calls/layout.h"
#include "api/calls/setup.h"
#include "api/formats/json_tensor.h"
#include "api/layers/hints.h"
#include "api/models/operators/operators.h"
#include "api/models/steps/operator_step.h"
#include "api/models/steps/pad_step.h"
#include "api/models/steps/window_steps.h"

/* ---- Batch norm ---- */

/* Each row has one argument under our name, PyTorch's and Keras's. The tensors are in the order of
 * the node's inputs. */
enum { NORM_TENSORS = 4, NORM_EPSILON = NORM_TENSORS, NORM_SPELLINGS = 3 };
static const char *const norm_names[] = {"scale",    "weight",       "gamma",           /* */
                                         "bias",     "bias",         "beta",            /* */
                                         "mean",     "running_mean", "moving_mean",     /* */
                                         "variance", "running_var",  "moving_variance", /* */
                                         "epsilon",  "eps",          NULL};

/* Sets *found_out to NULL if the argument is absent. */
static bool find_norm_argument(const draft *d, int row, const field **found_out)
{
    *found_out = NULL;
    for (int i = row * NORM_SPELLINGS; i < (row + 1) * NORM_SPELLINGS && norm_names[i]; i++) {
        const field *f = form_find(d->arguments, norm_names[i]);
        if (f && *found_out && f != *found_out)
            return FAIL(d->job, SP_VALUE_ERROR, f->name, "%s and %s are one argument, given twice",
                        (*found_out)->name, f->name);
        *found_out = f ? f : *found_out;
    }
    return true;
}

static bool read_statistic(const draft *d, field f, sp_value *value_out)
{
    tensor t;
    if (!reader_resolve(d->r, &f, false))
        return false;
    if (!json_tensor_read(d->job, &f, &t))
        return false;
    int64_t channels = d->shape.sizes[d->node.batch_norm.axis];
    if (t.rank != 1 || (channels != SP_ANY_SIZE && t.count != channels))
        return FAIL(d->job, SP_VALUE_ERROR, f.name,
                    "%s must have shape [%" PRId64 "], a value for each channel, got %s", f.name,
                    channels, tensor_shape_text(d->job, &t));
    *value_out = reader_add_constant(d->r, &f, &t, SP_FLOAT64, shape_of_tensor(&t));
    return *value_out != SP_NO_VALUE;
}

/* A layer always has a variance. With a shape and no values, it can be reported but not run. */
static bool declare_variance(draft *d)
{
    int64_t channels = d->shape.sizes[d->node.batch_norm.axis];
    if (channels == SP_ANY_SIZE)
        return FAIL(d->job, SP_VALUE_ERROR, "variance", "batch_norm needs a variance");
    const char *json = text_format(d->job->arena, "{\"shape\": [%" PRId64 "]}", channels);
    return read_statistic(d, (field){.name = "variance", .value = text_of(json), .origin = json},
                          &d->inputs[NORM_TENSORS]);
}

static bool read_batch_norm(draft *d)
{
    const pipeline *p = d->r->p;
    if (!draft_allow(d, norm_names))
        return false;
    if (sp_dtype_kind(d->input.dtype) != 'f')
        return FAIL(d->job, SP_TYPE_ERROR, NULL, "it takes floats, got %s; set dtype to convert",
                    sp_dtype_name(d->input.dtype));
    if (d->layer && d->input.rank < 3) /* The layer would take the first axis for the batch. */
        return FAIL(d->job, SP_VALUE_ERROR, "input",
                    "the input needs a batch, channels and a spatial axis, got shape %s",
                    tensor_shape_text(d->job, &d->input));
    d->node.batch_norm.axis = d->s->axes.order == SP_CHANNELS_FIRST ? 1 : p->rank + 1;
    d->node.input_count = 1 + NORM_TENSORS;
    const field *f;
    for (int row = 0; row < NORM_TENSORS; row++) {
        if (!find_norm_argument(d, row, &f))
            return false;
        if (f && !read_statistic(d, *f, &d->inputs[1 + row]))
            return false;
    }
    if (d->layer && !d->inputs[NORM_TENSORS] && !declare_variance(d))
        return false;
    sp_scalar epsilon = {.f = p->dialect->batch_norm_epsilon};
    if (!find_norm_argument(d, NORM_EPSILON, &f))
        return false;
    if (!read_number(d->job, f, SP_FLOAT64, &epsilon))
        return false;
    d->node.batch_norm.epsilon = epsilon.f;
    return true;
}

/* ---- Element-wise steps ---- */

/* Lines up the tensor's axes with the input's last ones, as NumPy does, and adds the axes that the
 * input omits. Returns false if it has more axes than the input. */
static bool align_with_input(const draft *d, const tensor *t, sp_shape *shape_out)
{
    const char *all = tensor_layout_name(d->r->p->rank, (axes_form){d->s->axes.order, true, true});
    int skipped = d->input.rank - t->rank;
    if (skipped < 0)
        return false;
    *shape_out = (sp_shape){d->shape.rank};
    for (int i = 0; i < d->shape.rank; i++) {
        const char *shown = strchr(d->input.layout + skipped, all[i]);
        shape_out->sizes[i] = shown ? t->shape[shown - d->input.layout - skipped] : 1;
    }
    return true;
}

/* Whether `other` broadcasts to `input`. The input itself is never broadcast. */
static bool broadcasts_to(const sp_shape *other, const sp_shape *input)
{
    for (int i = 0; i < input->rank; i++) {
        bool is_open = other->sizes[i] == SP_ANY_SIZE || input->sizes[i] == SP_ANY_SIZE;
        if (!is_open && other->sizes[i] != 1 && other->sizes[i] != input->sizes[i])
            return false;
    }
    return true;
}

static bool read_binary(draft *d)
{
    const field *named = form_find(d->arguments, "other");
    if (!draft_allow(d, (const char *const[]){"other", NULL}))
        return false;
    if (!named)
        return FAIL(d->job, SP_VALUE_ERROR, "other",
                    "%s needs other: a step's name, a tensor or a number", d->s->op);
    field f;
    const step *other;
    if (!reader_find_operand(d->r, named, &other, &f))
        return false;
    tensor t;
    sp_shape shape;
    bool aligned;
    if (other) {
        sp_tensor_type type = builder_type(&d->r->b, other->value);
        shape = type.shape;
        t = step_describe(other, &type, other->axes);
        aligned = other->has_form ? other->axes.order == d->s->axes.order && !other->drops_axes
                                  : shape.rank == d->shape.rank;
    } else if (json_tensor_read(d->job, &f, &t)) {
        aligned = align_with_input(d, &t, &shape);
    } else {
        return false;
    }
    if (!aligned || !broadcasts_to(&shape, &d->shape))
        return step_refuse_other(d->job, &t, &d->input);
    d->node.input_count = 2;
    d->inputs[1] = other ? other->value : reader_add_constant(d->r, &f, &t, d->input.dtype, shape);
    d->s->operand = d->inputs[1];
    return d->inputs[1] != SP_NO_VALUE;
}

/* ---- The table ---- */

typedef struct step_kind {
    const char *name;
    sp_node_kind node;
    bool (*read)(draft *d);
} step_kind;

/* On an input that has a form, these take the place of the operators of the same names. They have
 * other spellings of arguments, and can check sizes against the axes that the user sees. */
static const step_kind formed_kinds[] = {
    {"pad", SP_NODE_PAD, pad_step_read},
    {"batch_norm", SP_NODE_BATCH_NORM, read_batch_norm},
    {"add", SP_NODE_ADD, read_binary},
    {"subtract", SP_NODE_SUBTRACT, read_binary},
    {"multiply", SP_NODE_MULTIPLY, read_binary},
};

static bool refuse_op(api_job *job, const field *op, const char *name)
{
    const char **names;
    const char *shown = text_excerpt(job->arena, text_of(name));
    int rows = 0, count = 0;
    while (operator_at(rows))
        rows++;
    if (!ALLOCATE(job, names, rows + 1))
        return false;
    for (int i = 0; i < rows; i++)
        if (!operator_at(i)->only_in_files)
            names[count++] = operator_at(i)->name;
    const operator_row *in_onnx = operator_of_node("", name);
    const char *hint = in_onnx && !in_onnx->only_in_files
                           ? in_onnx->name
                           : hint_for_op(job->arena, text_of(name), names);
    if (hint)
        return FAIL(job, SP_VALUE_ERROR, op->name, "there is no op \"%s\"; did you mean %s?", shown,
                    hint);
    return FAIL(job, SP_VALUE_ERROR, op->name,
                "there is no op \"%s\"; a step is a line of code, a convolution, a pool, a "
                "dilation or erosion, or another op of the manual's table, such as pad, add, "
                "batch_norm, relu, concat, resize or dense",
                shown);
}

static void name_op(draft *d, const char *op)
{
    d->s->op = op;
    d->s->label = pipeline_label(d->job, d->s);
}

/* Adds d->node, which is the step's last. */
static sp_value finish_formed(draft *d)
{
    step *s = d->s;
    sp_value value = draft_add_node(d);
    s->has_form = true;
    s->window_input = s->window ? d->source->value : SP_NO_VALUE;
    if (s->window && !s->window_output)
        s->window_output = value;
    return value;
}

/* A value without a form has one again for a window, if it has all the axes. */
static bool read_window(draft *d, const op_info *info, sp_value *value_out)
{
    int rank = d->r->p->rank;
    name_op(d, info->name);
    if (d->source->drops_axes)
        return FAIL(d->job, SP_VALUE_ERROR, "input",
                    "its input has no spatial axes; set keepdims in the global pool before it");
    if (!d->source->has_form) {
        d->s->axes.has_batch = d->s->axes.has_channels = true;
        d->input.layout = tensor_layout_name(rank, d->s->axes);
    }
    if (d->shape.rank != rank + 2)
        return FAIL(d->job, SP_VALUE_ERROR, "input",
                    "its input must have the axes %s, got shape %s", d->input.layout,
                    tensor_shape_text(d->job, &d->input));
    if (!window_step_read(d, info))
        return false;
    *value_out = finish_formed(d);
    return true;
}

static bool read_nodes(draft *d, const field *op, sp_value *value_out)
{
    const char *name = "";
    if (!op)
        return FAIL(d->job, SP_VALUE_ERROR, "op", "a step needs an op");
    if (!read_string(d->job, op, &name))
        return false;
    const op_info *info = op_find(text_of(name));
    if (info)
        return read_window(d, info, value_out);
    bool has_form = d->source->has_form && !d->source->drops_axes;
    for (int i = 0; i < COUNT_OF(formed_kinds) && has_form; i++) {
        if (strcmp(name, formed_kinds[i].name) != 0)
            continue;
        name_op(d, formed_kinds[i].name);
        d->node.kind = formed_kinds[i].node;
        if (!formed_kinds[i].read(d))
            return false;
        *value_out = finish_formed(d);
        return true;
    }
    const operator_row *row = operator_of_step(name);
    if (!row)
        return refuse_op(d->job, op, name);
    name_op(d, row->name);
    *value_out = operator_step_read(d, row);
    return true;
}

bool step_read(reader *r, const step *input, entry *e, sp_value *value_out)
{
    const field *op = form_take(&e->arguments, "op"), *own = form_take(&e->arguments, "precision");
    draft d = {r, r->job, r->b.current, &e->arguments, e->layer, .source = input};
    d.node.input_count = 1;
    if (!call_parse_precision(r->job, own ? own : r->precision, &d.node.precision))
        return false;
    sp_tensor_type type = builder_type(&r->b, input->value);
    d.dialect = e->layer ? e->layer->expansion.dialect : r->p->dialect;
    d.shape = type.shape;
    d.input = step_describe(input, &type, input->axes);
    d.input.name = "input";
    d.inputs[0] = input->value;
    return read_nodes(&d, op, value_out);
}
