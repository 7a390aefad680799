/* Reads the arguments of each kind of step into a node of the graph. */
#include "api/models/steps.h"

#include "api/calls/dialect.h"
#include "api/calls/layout.h"
#include "api/calls/setup.h"
#include "api/formats/json_tensor.h"
#include "api/frameworks/arguments.h"
#include "api/frameworks/frameworks.h"
#include "api/layers/hints.h"

#include <math.h>

/* One step while it is read. */
typedef struct draft {
    reader *r;
    api_job *job;
    step *s;
    form *arguments;
    const layer *layer;     /* NULL unless the step is one */
    const dialect *dialect; /* the one that reads the arguments */
    sp_shape shape;         /* the input's, with all its axes */
    tensor input;           /* the same as the user sees it */
    sp_node *node;
    sp_value *inputs;
} draft;

static bool allow(const draft *d, const char *const *names)
{
    return form_allow(d->job, d->arguments, d->s->op, names);
}

static sp_shape shape_of(const tensor *t)
{
    sp_shape shape = {t->rank};
    memcpy(shape.sizes, t->shape, sizeof shape.sizes);
    return shape;
}

/* ---- Windows ---- */

/* A TensorFlow depthwise filter, (kH, kW, C, M), is laid out as one of (kH, kW, 1, C x M). */
static sp_shape filter_shape(const call *c)
{
    sp_shape shape = shape_of(&c->filter);
    if (c->info->family == DEPTHWISE && c->op.filter_layout == SP_TAPS_FIRST) {
        shape.sizes[shape.rank - 1] *= shape.sizes[shape.rank - 2];
        shape.sizes[shape.rank - 2] = 1;
    }
    return shape;
}

static bool add_weights(const draft *d, const call *c)
{
    const tensor *bias = &c->bias;
    if (bias->name && bias->rank != 1)
        return refuse_value(d->job, c->args[ROLE_BIAS],
                            "a list with a value for each output channel");
    if (c->filter.name)
        d->inputs[d->node->input_count++] = reader_add_constant(
            d->r, c->args[ROLE_FILTER], &c->filter, c->op.dtype, filter_shape(c));
    if (!d->inputs[d->node->input_count - 1])
        return false;
    if (bias->name)
        d->inputs[d->node->input_count++] =
            reader_add_constant(d->r, c->args[ROLE_BIAS], bias, c->op.dtype, shape_of(bias));
    return d->inputs[d->node->input_count - 1] != SP_NO_VALUE;
}

/* Checks the sizes now if they are known, so that a message can name the dialect's argument. */
static bool settle_window(const draft *d)
{
    for (int i = 0; i < d->shape.rank; i++)
        if (d->shape.sizes[i] == SP_ANY_SIZE)
            return true;
    return call_settle(d->s->window);
}

/* Makes the step's arguments those of a call. */
static bool complete_arguments(draft *d, const op_info *info)
{
    for (int i = 0; i < d->arguments->count; i++) {
        field *f = &d->arguments->fields[i];
        role r = dialect_role(d->dialect, info, f->name);
        if ((r == ROLE_FILTER || r == ROLE_BIAS) && !reader_resolve(d->r, f, r == ROLE_FILTER))
            return false;
    }
    if (d->r->dtype && !form_find(d->arguments, "dtype")) {
        form_take(d->arguments, "dtype"); /* it may be there as null */
        if (!form_add(d->job, d->arguments, *d->r->dtype))
            return false;
    }
    return form_add(d->job, d->arguments, (field){.name = "input", .binary = &d->input});
}

static bool read_op(draft *d, const op_info *info)
{
    const pipeline *p = d->r->p;
    if (info->rank != p->rank)
        return FAIL(d->job, SP_VALUE_ERROR, "op",
                    "the pipeline has %d spatial axes, and this op %d", p->rank, info->rank);
    if (!complete_arguments(d, info))
        return false;
    if (!ALLOCATE(d->job, d->s->window, 1))
        return false;
    call *c = d->s->window;
    if (!call_read(d->job, info, d->dialect, d->arguments, c))
        return false;
    if (c->returns_indices)
        return refuse_value(d->job, c->args[ROLE_RETURN_INDICES], "false in a pipeline");
    if (c->op.dtype != p->dtype)
        return refuse_value(
            d->job, c->args[ROLE_DTYPE],
            text_format(d->job->arena, "the pipeline's, %s", sp_dtype_name(p->dtype)));
    d->s->reports_padding = true;
    d->node->window = c->op;
    d->node->window.groups = c->args[ROLE_GROUPS] ? c->op.groups : 0;
    if (!settle_window(d))
        return false;
    return add_weights(d, c);
}

static call *open_pool(const draft *d, sp_kind kind)
{
    const pipeline *p = d->r->p;
    if (!ALLOCATE(d->job, d->s->window, 1))
        return NULL;
    bool opened =
        call_open(d->job, op_of_kind(kind, p->rank), p->dialect, &d->input, NULL, d->s->window);
    return opened ? d->s->window : NULL;
}

static bool read_global_pool(draft *d)
{
    call *c = open_pool(d, SP_AVG_POOL);
    if (!c)
        return false;
    if (!allow(d, (const char *const[]){NULL}))
        return false;
    d->s->covers_input = true;
    d->node->window = c->op;
    for (int i = 0; i < c->op.rank; i++)
        d->node->window.axes[i].kernel = SP_ANY_SIZE;
    return true;
}

/* Stores the amounts of the spatial axes, given those of every axis that the input shows. The two
 * sides of axis i are at `spacing` x i, and `after` further on. */
static bool pick_spatial_sides(const draft *d, const field *f, const int64_t *amounts, int spacing,
                               int after, call *c)
{
    sp_axis *axis = c->op.axes;
    for (const char *letter = d->input.layout; *letter; letter++, amounts += spacing) {
        if (!strchr("NC", *letter)) {
            axis->before = amounts[0];
            axis++->after = amounts[after];
        } else if (amounts[0] != 0 || amounts[after] != 0) {
            return refuse_value(d->job, f, "0 on the batch and channel axes");
        }
    }
    return true;
}

/* `padding` has pairs, and ONNX's `pads` all the begins and then all the ends. Either covers the
 * spatial axes, or all of the input's. */
static bool read_sides(const draft *d, call *c)
{
    static const char rule[] = "a [before, after] pair for each spatial axis";
    const field *pairs = form_find(d->arguments, "padding"),
                *pads = form_find(d->arguments, "pads");
    const field *f = c->args[ROLE_PADDING] = pairs ? pairs : pads;
    integers list;
    if (!f)
        return FAIL(d->job, SP_VALUE_ERROR, "padding", "pad needs padding, %s", rule);
    if (pairs && pads)
        return FAIL(d->job, SP_VALUE_ERROR, "pads",
                    "padding and pads are one argument, given twice");
    if (!(pairs ? read_pairs : read_integers)(d->job, f, &list))
        return false;
    int spacing = pairs ? 2 : 1, after = pairs ? 1 : list.count / 2;
    c->op.pad_mode = SP_PAD_EXPLICIT;
    if (list.count == 2 * d->input.rank)
        return pick_spatial_sides(d, f, list.values, spacing, after, c);
    if (list.count != 2 * c->op.rank)
        return refuse_value(d->job, f,
                            pairs ? rule : "a begin for each axis, then an end for each");
    const int64_t *amounts = list.values;
    for (int i = 0; i < c->op.rank; i++, amounts += spacing) {
        c->op.axes[i].before = amounts[0];
        c->op.axes[i].after = amounts[after];
    }
    return true;
}

/* ONNX's `mode` and `constant_value` say together what `pad_fill` does. */
static bool read_fill(const draft *d, call *c)
{
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    static const sp_fill fills[] = {SP_FILL_CONSTANT, SP_FILL_REFLECT, SP_FILL_EDGE, SP_FILL_WRAP};
    const field *mode = form_find(d->arguments, "mode");
    const field *value = form_find(d->arguments, "constant_value");
    const field *own = c->args[ROLE_PAD_FILL] = form_find(d->arguments, "pad_fill");
    int chosen = 0;
    if (own && (mode || value))
        return FAIL(d->job, SP_VALUE_ERROR, "pad_fill", "pad_fill and %s say one thing; keep one",
                    mode ? "mode" : "constant_value");
    if (!read_word(d->job, mode, modes, &chosen))
        return false;
    c->op.fill = fills[chosen];
    if (c->op.fill == SP_FILL_CONSTANT &&
        !read_number(d->job, value, c->op.dtype, &c->op.fill_value))
        return false;
    if (!call_read_pad_fill(c))
        return false;
    return c->op.fill != SP_FILL_IGNORED ||
           refuse_value(d->job, own, "a number, reflect, symmetric, edge or wrap");
}

/* Its padding is reported as that of a window of one cell. */
static bool read_pad(draft *d)
{
    static const char *const names[] = {"padding", "pad_fill",       "pads",
                                        "mode",    "constant_value", NULL};
    call *c = open_pool(d, SP_MAX_POOL);
    if (!c || !allow(d, names))
        return false;
    if (!read_sides(d, c) || !read_fill(d, c))
        return false;

    d->s->reports_padding = true;
    d->node->pad.fill = c->op.fill;
    d->node->pad.fill_value = c->op.fill_value;
    int first_spatial_axis = c->op.layout == SP_CHANNELS_FIRST ? 2 : 1;
    for (int i = 0; i < c->op.rank; i++) {
        d->node->pad.before[first_spatial_axis + i] = c->op.axes[i].before;
        d->node->pad.after[first_spatial_axis + i] = c->op.axes[i].after;
    }
    return true;
}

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
    int64_t channels = d->shape.sizes[d->node->batch_norm.axis];
    if (t.rank != 1 || (channels != SP_ANY_SIZE && t.count != channels))
        return FAIL(d->job, SP_VALUE_ERROR, f.name,
                    "%s must have shape [%" PRId64 "], a value for each channel, got %s", f.name,
                    channels, tensor_shape_text(d->job, &t));
    *value_out = reader_add_constant(d->r, &f, &t, SP_FLOAT64, shape_of(&t));
    return *value_out != SP_NO_VALUE;
}

/* A layer always has a variance. With a shape and no values, it can be reported but not run. */
static bool declare_variance(const draft *d)
{
    int64_t channels = d->shape.sizes[d->node->batch_norm.axis];
    if (channels == SP_ANY_SIZE)
        return FAIL(d->job, SP_VALUE_ERROR, "variance", "batch_norm needs a variance");
    const char *json = text_format(d->job->arena, "{\"shape\": [%" PRId64 "]}", channels);
    return read_statistic(d, (field){.name = "variance", .value = text_of(json), .origin = json},
                          &d->inputs[NORM_TENSORS]);
}

static bool read_batch_norm(draft *d)
{
    const pipeline *p = d->r->p;
    if (!allow(d, norm_names))
        return false;
    if (sp_dtype_kind(p->dtype) != 'f')
        return FAIL(d->job, SP_TYPE_ERROR, NULL, "it takes floats, got %s; set dtype to convert",
                    sp_dtype_name(p->dtype));
    if (d->layer && d->input.rank < 3) /* The layer would take the first axis for the batch. */
        return FAIL(d->job, SP_VALUE_ERROR, "input",
                    "the input needs a batch, channels and a spatial axis, got shape %s",
                    tensor_shape_text(d->job, &d->input));
    d->node->batch_norm.axis = d->s->axes.order == SP_CHANNELS_FIRST ? 1 : p->rank + 1;
    d->node->input_count = 1 + NORM_TENSORS;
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
    d->node->batch_norm.epsilon = epsilon.f;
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
    if (!allow(d, (const char *const[]){"other", NULL}))
        return false;
    if (!named)
        return FAIL(d->job, SP_VALUE_ERROR, "other",
                    "%s needs other: a step's name, a tensor or a number", d->s->op);
    field f;
    if (!reader_find_operand(d->r, named, &d->s->other, &f))
        return false;
    const step *other = d->s->other;
    tensor t;
    sp_shape shape;
    bool aligned;
    if (other) {
        shape = sp_graph_value_type(p->graph, other->value).shape;
        t = layout_describe("other", p->dtype, &shape, other->axes);
        aligned = other->axes.order == d->s->axes.order;
    } else if (json_tensor_read(d->job, &f, &t)) {
        aligned = align_with_input(d, &t, &shape);
    } else {
        return false;
    }
    if (!aligned || !broadcasts_to(&shape, &d->shape))
        return step_refuse_other(d->job, &t, &d->input);
    d->node->input_count = 2;
    d->inputs[1] = other ? other->value : reader_add_constant(d->r, &f, &t, p->dtype, shape);
    d->s->operand = d->inputs[1];
    return d->inputs[1] != SP_NO_VALUE;
}

bool step_refuse_other(api_job *job, const tensor *other, const tensor *input)
{
    return FAIL(job, SP_VALUE_ERROR, "other",
                "other has shape %s, which does not broadcast to the input's %s (%s)",
                tensor_shape_text(job, other), tensor_shape_text(job, input), input->layout);
}

static sp_scalar bound_of(sp_dtype dtype, bool upper)
{
    if (sp_dtype_kind(dtype) == 'f')
        return (sp_scalar){.f = upper ? INFINITY : -INFINITY};
    return upper ? sp_dtype_highest(dtype) : sp_dtype_lowest(dtype);
}

static bool read_relu(draft *d)
{
    d->node->clip.high = bound_of(d->r->p->dtype, true);
    return allow(d, (const char *const[]){NULL});
}

static bool read_clip(draft *d)
{
    sp_dtype dtype = d->r->p->dtype;
    sp_scalar low = bound_of(dtype, false), high = bound_of(dtype, true);
    if (!allow(d, (const char *const[]){"min", "max", NULL}))
        return false;
    if (!read_number(d->job, form_find(d->arguments, "min"), dtype, &low))
        return false;
    if (!read_number(d->job, form_find(d->arguments, "max"), dtype, &high))
        return false;
    d->node->clip.low = low;
    d->node->clip.high = high;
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
    {"pad", SP_NODE_PAD, read_pad},
    {"batch_norm", SP_NODE_BATCH_NORM, read_batch_norm},
    {"relu", SP_NODE_CLIP, read_relu},
    {"clip", SP_NODE_CLIP, read_clip},
    {"global_avg_pool", SP_NODE_WINDOW, read_global_pool},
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

bool step_read(reader *r, step *s, const field *op, entry *e, sp_node *node,
               sp_value inputs[MOST_STEP_INPUTS])
{
    const char *name = "";
    if (!op)
        return FAIL(r->job, SP_VALUE_ERROR, "op", "a step needs an op");
    if (!read_string(r->job, op, &name))
        return false;
    draft d = {r, r->job, s, &e->arguments, e->layer, .node = node, .inputs = inputs};
    d.dialect = e->layer ? e->layer->expansion.dialect : r->p->dialect;
    d.shape = sp_graph_value_type(r->p->graph, s->input->value).shape;
    d.input = layout_describe("input", r->p->dtype, &d.shape, s->axes);
    const op_info *info = op_find(text_of(name));
    if (info) {
        s->op = info->name;
        node->kind = SP_NODE_WINDOW;
        return read_op(&d, info);
    }
    for (int i = 0; i < KIND_COUNT; i++) {
        step_kind kind = kind_at(i);
        if (strcmp(name, kind.name) == 0) {
            s->op = kind.name;
            node->kind = kind.node;
            return kind.read(&d);
        }
    }
    return refuse_op(r->job, op, name);
}
