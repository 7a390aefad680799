/* The arguments of each kind of step. Those that mix cells become calls of a neutral op. */
#include "../codecs/json_tensor.h"
#include "../dialects/dialect.h"
#include "../layout.h"
#include "../spelling.h"
#include "pipeline.h"

#include <math.h>

static bool read_windowed(pipeline *p, node *n, const op_info *info, form *arguments)
{
    exchange *x = p->x;
    if (info->rank != p->rank)
        return fail(x, SP_VALUE_ERROR, "op", "the pipeline has %d spatial axes, and this op %d",
                    p->rank, info->rank);
    for (int i = 0; i < arguments->count; i++) {
        field *f = &arguments->fields[i];
        role r = dialect_role(p->dialect, info, f->name);
        if ((r == ROLE_FILTER || r == ROLE_BIAS) &&
            !pipeline_find_tensor(p, f, r == ROLE_FILTER ? &n->filter_field : NULL))
            return false;
    }
    const field *shared[] = {p->dtype_field, p->precision};
    for (int i = 0; i < 2; i++)
        if (shared[i] && !form_find(arguments, shared[i]->name) &&
            !form_add(x, arguments, *shared[i]))
            return false;
    if (!form_add(x, arguments, (field){.name = "input", .binary = &n->input->value}) ||
        !allocate(x, n->call, 1) || !call_describe(x, info, p->dialect, arguments, n->call))
        return false;
    if (n->call->returns_indices)
        return refuse_value(x, n->call->args[ROLE_RETURN_INDICES], "false in a pipeline");
    if (n->call->op.dtype != p->dtype)
        return refuse_value(x, n->call->args[ROLE_DTYPE],
                            text_format(x->arena, "the pipeline's, %s", sp_dtype_name(p->dtype)));
    n->pads = true;
    n->value = n->call->output;
    return true;
}

/* ---- Steps that are a neutral op in disguise ---- */

static call *open_call(pipeline *p, node *n, sp_kind kind)
{
    bool opened =
        allocate(p->x, n->call, 1) &&
        call_open(p->x, op_of_kind(kind, p->rank), p->dialect, &n->input->value, NULL, n->call);
    return opened ? n->call : NULL;
}

static bool close_call(node *n)
{
    bool closed = call_close(n->call);
    n->value = n->call->output;
    return closed;
}

/* The maximum of a single cell is that cell. */
static bool read_pad(pipeline *p, node *n, form *arguments)
{
    call *c = open_call(p, n, SP_MAX_POOL);
    integers pairs;
    if (!c ||
        !form_allow(p->x, arguments, "pad", (const char *const[]){"padding", "pad_fill", NULL}))
        return false;
    const field *padding = c->args[ROLE_PADDING] = form_find(arguments, "padding");
    c->args[ROLE_PAD_FILL] = form_find(arguments, "pad_fill");
    c->op.fill = SP_FILL_CONSTANT;
    c->op.nan_rule = SP_NAN_PROPAGATES;
    c->op.unbounded = n->pads = true;
    if (!padding)
        return fail(p->x, SP_VALUE_ERROR, "padding",
                    "pad needs padding, a [before, after] pair for each spatial axis");
    if (!read_pairs(p->x, padding, &pairs))
        return false;
    if (pairs.count != 2 * p->rank)
        return refuse_value(p->x, padding, "a [before, after] pair for each spatial axis");
    if (!set_pads(c, pairs.values, 2, 1) || !close_call(n))
        return false;
    return c->op.fill != SP_FILL_IGNORED ||
           refuse_value(p->x, c->args[ROLE_PAD_FILL], "a number, reflect, symmetric, edge or wrap");
}

static bool read_global_pool(pipeline *p, node *n, form *arguments)
{
    call *c = open_call(p, n, SP_AVG_POOL);
    if (!c || !form_allow(p->x, arguments, n->op, (const char *const[]){NULL}))
        return false;
    for (int i = 0; i < p->rank; i++)
        c->op.axes[i].kernel = c->op.axes[i].input;
    return close_call(n);
}

static bool read_norm_tensor(pipeline *p, field *f, int64_t channels, tensor *t)
{
    if (t->name)
        return fail(p->x, SP_VALUE_ERROR, f->name, "%s and %s are one argument, given twice",
                    t->name, f->name);
    if (!pipeline_find_tensor(p, f, NULL) || !json_tensor_read(p->x, f, t))
        return false;
    return (t->rank == 1 && t->count == channels) ||
           fail(p->x, SP_VALUE_ERROR, f->name,
                "%s must have shape [%" PRId64 "], a value for each channel, got %s", f->name,
                channels, tensor_shape_text(p->x, t));
}

/* Alone, it is a convolution of one tap per channel. */
static bool read_batch_norm(pipeline *p, node *n, form *arguments)
{
    /* In groups of NORM_TENSORS + 1: ours, PyTorch's and Keras's. */
    static const char *const names[] = {
        "scale",  "bias", "mean",         "variance",        "epsilon",
        "weight", "bias", "running_mean", "running_var",     "eps",
        "gamma",  "beta", "moving_mean",  "moving_variance", NULL};
    call *c = open_call(p, n, SP_CONV);
    sp_scalar epsilon = {.f = p->dialect == &tensorflow_dialect ? 1e-3 : 1e-5};
    if (!c || !allocate(p->x, n->norm, 1) || !form_allow(p->x, arguments, n->op, names))
        return false;
    if (form_find(arguments, "epsilon") && form_find(arguments, "eps"))
        return fail(p->x, SP_VALUE_ERROR, "eps", "epsilon and eps are one argument, given twice");
    for (int i = 0; i < arguments->count; i++) {
        field *f = &arguments->fields[i];
        int which = 0;
        while (strcmp(names[which], f->name) != 0)
            which++;
        which %= NORM_TENSORS + 1;
        if (!field_is_null(f) &&
            !(which == NORM_TENSORS
                  ? read_number(p->x, f, SP_FLOAT64, &epsilon)
                  : read_norm_tensor(p, f, c->op.channels, &n->norm->tensors[which])))
            return false;
    }
    n->norm->epsilon = epsilon.f;
    c->op.groups = c->op.out_channels = c->op.channels;
    c->op.filter_layout = SP_TAPS_LAST;
    if (sp_dtype_kind(p->dtype) != 'f')
        return fail(p->x, SP_TYPE_ERROR, NULL, "it takes floats, got %s; set dtype to convert",
                    sp_dtype_name(p->dtype));
    return close_call(n);
}

/* ---- Element-wise steps ---- */

/* As in NumPy, but only `other` may stretch. */
static bool broadcasts(const tensor *other, const tensor *to)
{
    bool fits =
        other->rank <= to->rank && (!other->layout || strcmp(other->layout, to->layout) == 0);
    for (int i = 1; fits && i <= other->rank; i++)
        fits = other->shape[other->rank - i] == 1 ||
               other->shape[other->rank - i] == to->shape[to->rank - i];
    return fits;
}

static bool read_sum(pipeline *p, node *n, form *arguments)
{
    const field *other = form_find(arguments, "other");
    if (!form_allow(p->x, arguments, n->op, (const char *const[]){"other", NULL}))
        return false;
    if (!other)
        return fail(p->x, SP_VALUE_ERROR, "other",
                    "%s needs other: a step's name, a tensor or a number", n->op);
    n->epilogue.subtracts = strcmp(n->op, "subtract") == 0;
    n->other = pipeline_find_operand(p, other, false);
    return n->other && (broadcasts(&n->other->value, &n->value) ||
                        fail(p->x, SP_VALUE_ERROR, "other",
                             "other has shape %s, which does not broadcast to the input's %s (%s)",
                             tensor_shape_text(p->x, &n->other->value),
                             tensor_shape_text(p->x, &n->value), n->value.layout));
}

static bool read_clip(pipeline *p, node *n, form *arguments)
{
    static const char *const names[] = {"min", "max", NULL};
    bool is_relu = strcmp(n->op, "relu") == 0;
    char kind = sp_dtype_kind(p->dtype);
    sp_epilogue *e = &n->epilogue;
    e->clips = true;
    if (!is_relu)
        e->low = kind == 'f' ? (sp_scalar){.f = -INFINITY} : sp_dtype_lowest(p->dtype);
    e->high = kind == 'f' ? (sp_scalar){.f = INFINITY} : sp_dtype_highest(p->dtype);
    if (!form_allow(p->x, arguments, n->op, is_relu ? names + 2 : names) ||
        !read_number(p->x, form_find(arguments, "min"), p->dtype, &e->low) ||
        !read_number(p->x, form_find(arguments, "max"), p->dtype, &e->high))
        return false;
    bool ordered = kind == 'f'   ? e->low.f <= e->high.f
                   : kind == 'i' ? e->low.i <= e->high.i
                                 : e->low.u <= e->high.u;
    return ordered || fail(p->x, SP_VALUE_ERROR, "min", "min must be a number no greater than max");
}

bool step_read(pipeline *p, node *n, const field *op, form *arguments)
{
    static const struct {
        const char *name;
        bool (*read)(pipeline *p, node *n, form *arguments);
    } kinds[] = {
        {"pad", read_pad},
        {"add", read_sum},
        {"subtract", read_sum},
        {"batch_norm", read_batch_norm},
        {"relu", read_clip},
        {"clip", read_clip},
        {"global_avg_pool", read_global_pool},
    };
    const char *name = "";
    if (!op || !read_string(p->x, op, &name))
        return op ? false : fail(p->x, SP_VALUE_ERROR, "op", "a step needs an op");
    n->value = n->input->value;
    const op_info *known = op_find(text_of(name));
    if (known) {
        n->op = known->name;
        return read_windowed(p, n, known, arguments);
    }
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(name, kinds[i].name) == 0) {
            n->op = kinds[i].name;
            return kinds[i].read(p, n, arguments);
        }
    }
    spelling guess = {.typed = text_of(name)};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        spelling_offer(&guess, kinds[i].name);
    for (const op_info *info = ops; info->name; info++)
        spelling_offer(&guess, info->name);
    return refuse_value(
        p->x, op,
        guess.nearest
            ? text_format(p->x->arena, "a known op, such as %s", guess.nearest)
            : "one of /v1/ops, or pad, add, subtract, batch_norm, relu, clip or global_avg_pool");
}
