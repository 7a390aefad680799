#include "api/models/steps/window_steps.h"

#include "api/calls/layout.h"
#include "api/calls/setup.h"
#include "api/frameworks/frameworks.h"
#include "api/models/windows.h"

/* A TensorFlow depthwise filter, (kH, kW, C, M), is laid out as one of (kH, kW, 1, C x M). */
static sp_shape filter_shape(const call *c)
{
    sp_shape shape = shape_of_tensor(&c->filter);
    if (c->info->family & PER_CHANNEL_CONVS && c->op.filter_layout == SP_TAPS_FIRST) {
        shape.sizes[shape.rank - 1] *= shape.sizes[shape.rank - 2];
        shape.sizes[shape.rank - 2] = 1;
    }
    return shape;
}

/* Makes `t` the node's input at `index`. Without a field, no other step shares it. */
static bool set_constant(draft *d, int index, const field *f, tensor *t, sp_dtype dtype,
                         sp_shape shape)
{
    const field implied = {.name = t->name, .binary = t};
    d->inputs[index] = reader_add_constant(d->r, f ? f : &implied, t, dtype, shape);
    d->node.input_count = index + 1;
    return d->inputs[index] != SP_NO_VALUE;
}

static bool set_filter(draft *d, call *c)
{
    if (!c->filter.name || c->is_flat)
        return true;
    const field *source = c->sent_filter ? NULL : c->args[ROLE_FILTER];
    sp_dtype dtype = sp_operand_dtype(&c->op, &c->op.filter);
    return set_constant(d, 1, source, &c->filter, dtype, filter_shape(c));
}

static bool set_bias(draft *d, call *c)
{
    if (!c->bias.name)
        return true;
    if (c->bias.rank != 1)
        return refuse_value(d->job, c->args[ROLE_BIAS],
                            "a list with a value for each output channel");
    return set_constant(d, 2, c->args[ROLE_BIAS], &c->bias, sp_operand_dtype(&c->op, &c->op.bias),
                        shape_of_tensor(&c->bias));
}

static bool set_footprint(draft *d, call *c)
{
    tensor *mask = &c->footprint;
    return !mask->name || set_constant(d, 2, NULL, mask, SP_UINT8, shape_of_tensor(mask));
}

/* A max pool's indices are its node's second output. */
static bool set_places(draft *d, call *c)
{
    if (!c->places.name)
        return true;
    if (d->s->pool) {
        d->inputs[d->node.input_count++] = d->s->pool->value + 1;
        return true;
    }
    if (c->places.rank != d->input.rank)
        return refuse_value(d->job, c->args[ROLE_INDICES], "of the input's shape");
    tensor arranged = c->places;
    arranged.layout = d->input.layout;
    return set_constant(d, 1, c->args[ROLE_INDICES], &c->places, SP_INT64,
                        layout_full_shape(&arranged, c->op.rank, c->op.layout));
}

/* Makes d->node one stage of the call, with its tensors. */
static bool set_window(draft *d, call *c)
{
    d->node.kind = SP_NODE_WINDOW;
    d->node.window = window_node(c).window;
    if (!set_filter(d, c) || !set_bias(d, c))
        return false;
    return set_footprint(d, c) && set_places(d, c);
}

static bool add_nodes(draft *d, call *c)
{
    if (!set_window(d, c))
        return false;
    d->s->filter = c->filter.name ? d->inputs[1] : SP_NO_VALUE;
    d->s->bias = c->bias.name ? d->inputs[2] : SP_NO_VALUE;
    d->s->activation = c->activation;
    if (c->pointwise) {
        d->s->window_output = draft_add_node(d);
        if (!set_window(d, c->pointwise))
            return false;
    }
    if (c->activation) {
        sp_epilogue clip = activation_epilogue(c->activation, c->op.dtype);
        sp_value unclipped = draft_add_node(d);
        d->s->window_output = c->pointwise ? d->s->window_output : unclipped;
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

/* Makes `f` hold the shape of the indices that d->s->pool gives. */
static bool describe_indices(const draft *d, field *f)
{
    const step *pool = d->s->pool;
    tensor *indices;
    if (!pool->window || !pool->window->returns_indices)
        return FAIL(d->job, SP_VALUE_ERROR, f->name,
                    "%s must be a tensor, or come from a step with return_indices", f->name);
    if (!ALLOCATE(d->job, indices, 1))
        return false;
    sp_shape shape = sp_graph_value_type(d->r->p->graph, pool->value).shape;
    *indices = layout_describe(f->name, SP_INT64, &shape, pool->axes);
    *f = (field){.name = f->name, .binary = indices};
    return true;
}

static bool resolve_indices(draft *d, field *f)
{
    const field given = *f;
    if (field_is_null(f))
        return true;
    if (!reader_find_operand(d->r, &given, &d->s->pool, f))
        return false;
    return !d->s->pool || describe_indices(d, f);
}

static bool resolve_tensor(draft *d, role r, field *f)
{
    if (r == ROLE_INDICES)
        return resolve_indices(d, f);
    bool is_quantization = role_is_quantization(r) && r != ROLE_ROUNDING && r != ROLE_OUTPUT_DTYPE;
    if (r == ROLE_FOOTPRINT || window_step_takes_weights(r) || is_quantization)
        return reader_resolve(d->r, f, r == ROLE_FILTER || r == ROLE_FOOTPRINT);
    return true;
}

/* Makes the step's arguments those of a call. */
static bool complete_arguments(draft *d, const op_info *info)
{
    for (int i = 0; i < d->arguments->count; i++) {
        field *f = &d->arguments->fields[i];
        if (!resolve_tensor(d, dialect_role(d->dialect, info, f->name), f))
            return false;
    }
    if (d->layer && d->s->pool && !form_find(d->arguments, "indices")) {
        field indices = {.name = "indices"};
        if (!describe_indices(d, &indices) || !form_add(d->job, d->arguments, indices))
            return false;
    }
    if (d->r->dtype && d->input.dtype == d->r->p->dtype && !form_find(d->arguments, "dtype")) {
        form_take(d->arguments, "dtype"); /* it may be there as null */
        if (!form_add(d->job, d->arguments, *d->r->dtype))
            return false;
    }
    return form_add(d->job, d->arguments, (field){.name = "input", .binary = &d->input});
}

/* Unlike Keras's layers, a step keeps the spatial axes by default, so that others can follow. */
static bool keep_axes_by_default(draft *d, const op_info *info)
{
    const parameter *p = dialect_parameter_for(d->dialect, info->family, ROLE_KEEP_AXES);
    if (!p || form_find(d->arguments, p->name))
        return true;
    form_take(d->arguments, p->name); /* It may be there as null. */
    return form_add(d->job, d->arguments, (field){.name = p->name, .value = text_of("true")});
}

bool window_step_read(draft *d, const op_info *info)
{
    const pipeline *p = d->r->p;
    if (info->rank && info->rank != p->rank)
        return FAIL(d->job, SP_VALUE_ERROR, "op",
                    "the pipeline has %d spatial axes, and this op %d", p->rank, info->rank);
    if (!keep_axes_by_default(d, info) || !complete_arguments(d, info))
        return false;
    if (!ALLOCATE(d->job, d->s->window, 1))
        return false;
    call *c = d->s->window;
    if (!call_read(d->job, info, d->dialect, d->arguments, c))
        return false;
    if (c->op.dtype != d->input.dtype)
        return refuse_value(
            d->job, c->args[ROLE_DTYPE],
            text_format(d->job->arena, "the pipeline's, %s", sp_dtype_name(d->input.dtype)));
    d->s->reports_padding = !(info->family & GLOBAL_POOLS);
    d->s->drops_axes = c->drops_axes;
    return settle_window(d) && add_nodes(d, c);
}
