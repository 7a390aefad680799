/* Reads the arguments of each kind of step into a node of the graph. */
#include "api/models/steps/steps.h"

#include "api/calls/layout.h"
#include "api/calls/setup.h"
#include "api/formats/json_tensor.h"
#include "api/layers/hints.h"
#include "api/models/steps/pad_step.h"
#include "api/models/steps/window_steps.h"

#include <math.h>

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
    if (sp_dtype_kind(p->dtype) != 'f')
        return FAIL(d->job, SP_TYPE_ERROR, NULL, "it takes floats, got %s; set dtype to convert",
                    sp_dtype_name(p->dtype));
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
    const pipeline *p = d->r->p;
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
        shape = sp_graph_value_type(p->graph, other->value).shape;
        t = layout_describe("other", p->dtype, &shape, other->axes);
        aligned = other->axes.order == d->s->axes.order && !other->drops_axes;
    } else if (json_tensor_read(d->job, &f, &t)) {
        aligned = align_with_input(d, &t, &shape);
    } else {
        return false;
    }
    if (!aligned || !broadcasts_to(&shape, &d->shape))
        return step_refuse_other(d->job, &t, &d->input);
    d->node.input_count = 2;
    d->inputs[1] = other ? other->value : reader_add_constant(d->r, &f, &t, p->dtype, shape);
    d->s->operand = d->inputs[1];
    return d->inputs[1] != SP_NO_VALUE;
}

static sp_scalar bound_of(sp_dtype dtype, bool upper)
{
    if (sp_dtype_kind(dtype) == 'f')
        return (sp_scalar){.f = upper ? INFINITY : -INFINITY};
    return upper ? sp_dtype_highest(dtype) : sp_dtype_lowest(dtype);
}

static bool read_relu(draft *d)
{
    d->node.clip.high = bound_of(d->r->p->dtype, true);
    return draft_allow(d, (const char *const[]){NULL});
}

/* A clip without bounds changes nothing, and the graph fuses it into the node before. */
static bool read_identity(draft *d)
{
    d->node.clip.low = bound_of(d->r->p->dtype, false);
    return read_relu(d);
}

static bool read_clip(draft *d)
{
    sp_dtype dtype = d->r->p->dtype;
    sp_scalar low = bound_of(dtype, false), high = bound_of(dtype, true);
    if (!draft_allow(d, (const char *const[]){"min", "max", NULL}))
        return false;
    if (!read_number(d->job, form_find(d->arguments, "min"), dtype, &low))
        return false;
    if (!read_number(d->job, form_find(d->arguments, "max"), dtype, &high))
        return false;
    d->node.clip.low = low;
    d->node.clip.high = high;
    char kind = sp_dtype_kind(dtype);
    bool ordered = kind == 'f' ? low.f <= high.f : kind == 'i' ? low.i <= high.i : low.u <= high.u;
    if (ordered)
        return true;
    return FAIL(d->job, SP_VALUE_ERROR, "min", "min must be a number no greater than max");
}

/* ---- The table ---- */

typedef struct step_kind {
    const char *name;
    sp_node_kind node;
    bool (*read)(draft *d);
} step_kind;

/* The steps that are neither an op with a route nor the library's arithmetic on two values. */
static const step_kind other_kinds[] = {
    {"pad", SP_NODE_PAD, pad_step_read}, {"batch_norm", SP_NODE_BATCH_NORM, read_batch_norm},
    {"relu", SP_NODE_CLIP, read_relu},   {"identity", SP_NODE_CLIP, read_identity},
    {"clip", SP_NODE_CLIP, read_clip},
};

enum { KIND_COUNT = COUNT_OF(other_kinds) + SP_NODE_KIND_COUNT - SP_NODE_ADD };

static step_kind kind_at(int index)
{
    if (index < COUNT_OF(other_kinds))
        return other_kinds[index];
    sp_node_kind node = (sp_node_kind)(SP_NODE_ADD + index - COUNT_OF(other_kinds));
    return (step_kind){sp_node_kind_name(node), node, read_binary};
}

static bool refuse_op(api_job *job, const field *op, const char *name)
{
    const char *names[KIND_COUNT + 1] = {0};
    for (int i = 0; i < KIND_COUNT; i++)
        names[i] = kind_at(i).name;
    const char *hint = hint_for_op(job->arena, text_of(name), names);
    const char *shown = text_excerpt(job->arena, text_of(name));
    if (hint)
        return FAIL(job, SP_VALUE_ERROR, op->name, "there is no op \"%s\"; did you mean %s?", shown,
                    hint);
    return FAIL(job, SP_VALUE_ERROR, op->name,
                "there is no op \"%s\"; a step is a line of code, a convolution, a pool, a "
                "dilation or erosion, or %s",
                shown, text_choices(job->arena, names));
}

/* Reads the arguments into d->node, which is the step's last. */
static bool read_nodes(draft *d, const field *op)
{
    const char *name = "";
    if (!op)
        return FAIL(d->job, SP_VALUE_ERROR, "op", "a step needs an op");
    if (!read_string(d->job, op, &name))
        return false;
    for (int i = 0; i < KIND_COUNT; i++) {
        step_kind kind = kind_at(i);
        if (strcmp(name, kind.name) == 0) {
            d->s->op = kind.name;
            d->s->label = pipeline_label(d->job, d->s);
            d->node.kind = kind.node;
            return kind.read(d);
        }
    }
    const op_info *info = op_find(text_of(name));
    if (!info)
        return refuse_op(d->job, op, name);
    d->s->op = info->name;
    d->s->label = pipeline_label(d->job, d->s);
    return window_step_read(d, info);
}

bool step_read(reader *r, const step *input, entry *e, sp_value *value_out)
{
    const field *op = form_take(&e->arguments, "op"), *own = form_take(&e->arguments, "precision");
    draft d = {r, r->job, r->b.current, &e->arguments, e->layer, .node.input_count = 1};
    if (!call_parse_precision(r->job, own ? own : r->precision, &d.node.precision))
        return false;
    if (input->drops_axes)
        return FAIL(r->job, SP_VALUE_ERROR, "input",
                    "its input has no spatial axes; set keepdims in the global pool before it");
    sp_tensor_type type = builder_type(&r->b, input->value);
    d.dialect = e->layer ? e->layer->expansion.dialect : r->p->dialect;
    d.shape = type.shape;
    d.input = layout_describe("input", type.dtype, &d.shape, d.s->axes);
    d.inputs[0] = input->value;
    d.s->has_form = true;
    if (!read_nodes(&d, op))
        return false;
    *value_out = draft_add_node(&d);
    if (d.s->window && !d.s->window_output)
        d.s->window_output = *value_out;
    if (d.s->window)
        d.s->window_input = input->value;
    return true;
}
