#include "api/models/window_steps.h"

#include "api/calls/setup.h"
#include "api/frameworks/frameworks.h"

/* A TensorFlow depthwise filter, (kH, kW, C, M), is laid out as one of (kH, kW, 1, C x M). */
static sp_shape filter_shape(const call *c)
{
    sp_shape shape = draft_shape_of(&c->filter);
    if (c->info->family & PER_CHANNEL_CONVS && c->op.filter_layout == SP_TAPS_FIRST) {
        shape.sizes[shape.rank - 1] *= shape.sizes[shape.rank - 2];
        shape.sizes[shape.rank - 2] = 1;
    }
    return shape;
}

/* Makes `t` the node's input at `index`. Without a field, it is a shape that keywords gave. */
static bool set_constant(draft *d, int index, const field *f, tensor *t, sp_dtype dtype,
                         sp_shape shape)
{
    const field implied = {.name = t->name, .binary = t};
    d->inputs[index] = reader_add_constant(d->r, f ? f : &implied, t, dtype, shape);
    d->node.input_count = index + 1;
    return d->inputs[index] != SP_NO_VALUE;
}

/* Makes d->node one stage of the call, with its weights. */
static bool set_window(draft *d, call *c)
{
    tensor *bias = &c->bias;
    d->node.kind = SP_NODE_WINDOW;
    d->node.window = c->op;
    d->node.window.groups = c->args[ROLE_GROUPS] ? c->op.groups : 0;
    if (bias->name && bias->rank != 1)
        return refuse_value(d->job, c->args[ROLE_BIAS],
                            "a list with a value for each output channel");
    if (c->filter.name &&
        !set_constant(d, 1, c->args[ROLE_FILTER], &c->filter, c->op.dtype, filter_shape(c)))
        return false;
    return !bias->name ||
           set_constant(d, 2, c->args[ROLE_BIAS], bias, c->op.dtype, draft_shape_of(bias));
}

static bool add_nodes(draft *d, call *c)
{
    if (!set_window(d, c))
        return false;
    if (c->pointwise) {
        draft_add_node(d);
        if (!set_window(d, c->pointwise))
            return false;
    }
    if (c->activation) {
        sp_epilogue clip = activation_epilogue(c->activation, c->op.dtype);
        draft_add_node(d);
        d->node.kind = SP_NODE_CLIP;
        d->node.clip.low = clip.low;
        d->node.clip.high = clip.high;
    }
    return true;
}

/* Checks the sizes now if they are known, so that a message can name the dialect's argument. */
static bool settle_window(const draft *d)
{
    for (int i = 0; i < d->shape.rank; i++)
        if (d->shape.sizes[i] == SP_ANY_SIZE)
            return true;
    return call_settle(d->s->window);
}

bool window_step_takes_weights(role r)
{
    return r == ROLE_FILTER || r == ROLE_POINTWISE_FILTER || r == ROLE_BIAS;
}

/* Makes the step's arguments those of a call. */
static bool complete_arguments(draft *d, const op_info *info)
{
    for (int i = 0; i < d->arguments->count; i++) {
        field *f = &d->arguments->fields[i];
        role r = dialect_role(d->dialect, info, f->name);
        if (window_step_takes_weights(r) && !reader_resolve(d->r, f, r == ROLE_FILTER))
            return false;
    }
    if (d->r->dtype && !form_find(d->arguments, "dtype")) {
        form_take(d->arguments, "dtype"); /* it may be there as null */
        if (!form_add(d->job, d->arguments, *d->r->dtype))
            return false;
    }
    return form_add(d->job, d->arguments, (field){.name = "input", .binary = &d->input});
}

bool window_step_read(draft *d, const op_info *info)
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
    if (!call_read_step(d->job, info, d->dialect, d->arguments, c))
        return false;
    if ((c->footprint.name || c->places.name) && !call_check_plain(c, "a pipeline"))
        return false;
    if (c->returns_indices)
        return refuse_value(d->job, c->args[ROLE_RETURN_INDICES], "false in a pipeline");
    if (c->op.dtype != p->dtype)
        return refuse_value(
            d->job, c->args[ROLE_DTYPE],
            text_format(d->job->arena, "the pipeline's, %s", sp_dtype_name(p->dtype)));
    d->s->reports_padding = true;
    return settle_window(d) && add_nodes(d, c);
}

/* Unlike Keras's layers, a step keeps the spatial axes by default, so that others can follow. */
static bool read_global_pool(draft *d, sp_kind kind)
{
    bool keeps_axes = true;
    call *c = draft_open_pool(d, kind);
    if (!c || !draft_allow(d, (const char *const[]){"keepdims", NULL}))
        return false;
    if (!read_flag(d->job, form_find(d->arguments, "keepdims"), &keeps_axes))
        return false;
    d->s->covers_input = true;
    d->s->drops_axes = !keeps_axes;
    d->node.window = c->op;
    if (kind == SP_MAX_POOL) {
        d->node.window.nan_rule = d->dialect->max_pool.nan_rule;
        d->node.window.unbounded = d->dialect->max_pool.unbounded;
    }
    for (int i = 0; i < c->op.rank; i++)
        d->node.window.axes[i].kernel = SP_ANY_SIZE;
    return true;
}

bool window_step_read_global_average(draft *d)
{
    return read_global_pool(d, SP_AVG_POOL);
}

bool window_step_read_global_maximum(draft *d)
{
    return read_global_pool(d, SP_MAX_POOL);
}
