#include "api/models/pads.h"

#include "api/calls/layout.h"
#include "api/calls/padding.h"
#include "api/calls/setup.h"

enum { MOST_MOVES = 4 }; /* of axes, between a Pad node and its window */

/* The step's Pad node, if that is all that it does. Otherwise NULL. */
static const sp_node *pad_node(const pipeline *p, const step *s)
{
    const sp_node *node = sp_graph_producer(p->graph, s->value);
    bool is_pad = node && node->kind == SP_NODE_PAD && s->file_op && !s->window;
    return is_pad && s->input_count == 1 && s->inputs[0]->value == node->inputs[0] ? node : NULL;
}

static int first_spatial_axis(sp_layout order)
{
    return order == SP_CHANNELS_FIRST ? 2 : 1;
}

static bool pads_only_space(const sp_node *pad, sp_layout order, int rank)
{
    int channels = order == SP_CHANNELS_FIRST ? 1 : rank + 1;
    return !(pad->pad.before[0] | pad->pad.after[0] | pad->pad.before[channels] |
             pad->pad.after[channels]);
}

static bool crops(const sp_node *pad)
{
    for (int i = 0; i < SP_MAX_AXES; i++)
        if (pad->pad.before[i] < 0 || pad->pad.after[i] < 0)
            return true;
    return false;
}

static bool has_own_padding(const sp_op *op)
{
    bool pads = op->pad_mode != SP_PAD_VALID && op->pad_mode != SP_PAD_EXPLICIT;
    for (int i = 0; i < op->rank; i++)
        pads |= op->axes[i].before != 0 || op->axes[i].after != 0;
    return pads;
}

/* ---- At definition ---- */

/* Whether the Pad node is known to fill with the constant that the window's own padding holds. */
static bool fills_alike(const pipeline *p, const sp_node *pad, const sp_op *op)
{
    sp_scalar value = pad->pad.fill_value;
    if (pad->input_count > 2 && pad->inputs[2]) {
        sp_tensor_type type = sp_graph_value_type(p->graph, pad->inputs[2]);
        const void *data = sp_graph_known_data(p->graph, pad->inputs[2]);
        if (!data || type.dtype != op->dtype || tensor_of_type("", &type).count != 1)
            return false;
        value = sp_load(type.dtype, data, 0);
    }
    return pad->pad.fill == SP_FILL_CONSTANT && op->fill == SP_FILL_CONSTANT &&
           value.u == op->fill_value.u;
}

/* Whether the Pad node is known not to crop. */
static bool only_pads(const pipeline *p, const sp_node *pad)
{
    bool is_negative = crops(pad);
    if (pad->input_count < 2 || !pad->inputs[1])
        return !is_negative;
    sp_tensor_type type = sp_graph_value_type(p->graph, pad->inputs[1]);
    tensor amounts = tensor_of_type("amounts", &type);
    amounts.data = sp_graph_known_data(p->graph, pad->inputs[1]);
    for (int i = 0; amounts.data && i < amounts.count; i++)
        is_negative |= tensor_at(&amounts, i).i < 0;
    return amounts.data && !is_negative;
}

/* Ceil mode drops a window that starts in the padding, and indices do not count padded cells. */
static bool can_take_pad(const call *c)
{
    return c->info->family & (FORWARD_CONVS | POOLS) && !c->op.ceil_mode && !c->returns_indices;
}

static bool can_merge(const pipeline *p, const step *pad, const call *c)
{
    const sp_node *node = pad_node(p, pad);
    if (!node || !can_take_pad(c))
        return false;
    sp_shape before = sp_graph_value_type(p->graph, node->inputs[0]).shape;
    sp_shape after = sp_graph_value_type(p->graph, pad->value).shape;
    int channels = c->op.layout == SP_CHANNELS_FIRST ? 1 : c->op.rank + 1;
    bool is_known = after.sizes[channels] != SP_ANY_SIZE;
    if (is_known &&
        (before.sizes[0] != after.sizes[0] || before.sizes[channels] != after.sizes[channels]))
        return false;
    return !has_own_padding(&c->op) || (only_pads(p, node) && fills_alike(p, node, &c->op));
}

static bool only_moves_axes(const sp_node *node)
{
    return node->kind == SP_NODE_TRANSPOSE || node->kind == SP_NODE_UNSQUEEZE ||
           node->kind == SP_NODE_RESHAPE;
}

/* Returns the Pad node that only feeds the window, through nodes that may move its axes. */
static const step *find_distant_pad(const pipeline *p, const step *s, const int *readers)
{
    sp_value value = s->window_input;
    if (!can_take_pad(s->window) || has_own_padding(&s->window->op))
        return NULL;
    for (int moves = 0; moves <= MOST_MOVES; moves++) {
        const step *owner = p->values[value].step;
        const sp_node *node = sp_graph_producer(p->graph, value);
        if (!node || !owner || (owner != s && readers[owner - p->steps] != 1))
            return NULL;
        if (!only_moves_axes(node))
            return moves > 0 && owner->value == value && pad_node(p, owner) ? owner : NULL;
        value = node->inputs[0];
    }
    return NULL;
}

bool pads_attach(api_job *job, pipeline *p)
{
    int *readers, layers = 0;
    if (!ALLOCATE(job, readers, p->count))
        return false;
    for (const step *s = p->steps; s < p->steps + p->count; s++)
        for (int i = 0; i < s->input_count; i++)
            readers[s->inputs[i] - p->steps]++;
    for (int i = 0; i < p->output_count; i++)
        readers[p->outputs[i] - p->steps]++;
    for (step *s = p->steps; s < p->steps + p->count; s++) {
        if (!s->window || s->input_count != 1)
            continue;
        s->distant_pad = find_distant_pad(p, s, readers);
        if (s->inputs[0]->value != s->window_input)
            continue;
        step *pad = &p->steps[s->inputs[0] - p->steps];
        if (readers[pad - p->steps] != 1 || !can_merge(p, pad, s->window))
            continue;
        s->pad = pad;
        s->inputs[0] = pad->inputs[0];
        pad->op = NULL;
    }
    for (step *s = p->steps; s < p->steps + p->count; s++)
        s->index = s->op ? layers++ : -1;
    return true;
}

/* ---- At one size ---- */

/* Makes `c`, whose geometry has its own padding, a call on the Pad node's input, of `type`. */
static bool pad_call(const sp_tensor_type *type, const sp_node *pad, call *c)
{
    tensor input =
        layout_describe("input", type->dtype, &type->shape, (axes_form){c->op.layout, true, true});
    int first = first_spatial_axis(c->op.layout);
    c->op.pad_mode = SP_PAD_EXPLICIT;
    c->op.fill = pad->pad.fill;
    c->op.fill_value = pad->pad.fill_value;
    c->mode = padding_mode_words[SP_PAD_EXPLICIT];
    for (int i = 0; i < c->op.rank; i++) {
        c->op.axes[i].before = c->geometry.axes[i].before + pad->pad.before[first + i];
        c->op.axes[i].after = c->geometry.axes[i].after + pad->pad.after[first + i];
    }
    return call_resize(c, &input) && sp_resolve(&c->op, &c->geometry, NULL);
}

void pads_merge(const evaluation *e, const step *s, call *c)
{
    sp_node pad;
    call merged = *c;
    if (!sp_graph_resolve(e->p->graph, &e->inference, s->pad->value, &pad))
        return;
    if (!pads_only_space(&pad, c->op.layout, c->op.rank))
        return;
    if (pad_call(&e->inference.types[pad.inputs[0]], &pad, &merged))
        *c = merged;
}

bool pads_describe(const evaluation *e, const step *s, outcome *o)
{
    const char *layout = o->value.layout;
    int rank = o->value.rank - 2;
    sp_node pad;
    if (!s->op || !layout || rank < 1 || rank > SP_MAX_RANK || !pad_node(e->p, s))
        return true;
    sp_layout order = layout[1] == 'C' ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST;
    if (!sp_graph_resolve(e->p->graph, &e->inference, s->value, &pad) ||
        !pads_only_space(&pad, order, rank))
        return true;
    call *c;
    if (!ALLOCATE(e->job, c, 1))
        return false;
    call_begin(e->job, op_of_kind(SP_MAX_POOL, rank), e->p->dialect, c);
    c->op.dtype = o->value.dtype;
    c->op.layout = order;
    c->has_batch = c->has_channels = true;
    if (!pad_call(&e->inference.types[pad.inputs[0]], &pad, c))
        return true;
    layout_describe_output(c);
    o->window = c;
    o->reports_padding = true;
    return true;
}

/* ---- Distant pads ---- */

/* Sets the axis of the node's input that each axis of its output is, or -1 for one of size 1.
 * Returns false if the node merges or splits axes. */
static bool trace_axes(const evaluation *e, sp_value value, const sp_node *node, int *sources)
{
    const sp_shape *from = &e->inference.types[node->inputs[0]].shape;
    const sp_shape *to = &e->inference.types[value].shape;
    if (node->kind == SP_NODE_TRANSPOSE) {
        memcpy(sources, node->transpose.order, sizeof node->transpose.order);
        return true;
    }
    for (int axis = 0, source = 0; axis < to->rank; axis++) {
        sources[axis] = -1;
        if (to->sizes[axis] == 1)
            continue;
        while (source < from->rank && from->sizes[source] == 1)
            source++;
        if (source == from->rank || from->sizes[source] != to->sizes[axis])
            return false;
        sources[axis] = source++;
    }
    return true;
}

/* Resolves the Pad node that `value` comes from, with its amounts on the axes of that value. */
static bool carry_pad(const evaluation *e, sp_value value, sp_node *pad_out)
{
    const sp_node *node = sp_graph_producer(e->p->graph, value);
    if (node->kind == SP_NODE_PAD)
        return sp_graph_resolve(e->p->graph, &e->inference, value, pad_out);
    sp_node earlier;
    int sources[SP_MAX_AXES];
    if (!carry_pad(e, node->inputs[0], &earlier) || !trace_axes(e, value, node, sources))
        return false;
    *pad_out = earlier;
    int rank = e->inference.types[value].shape.rank;
    for (int axis = 0; axis < SP_MAX_AXES; axis++) {
        int source = axis < rank ? sources[axis] : -1;
        pad_out->pad.before[axis] = source < 0 ? 0 : earlier.pad.before[source];
        pad_out->pad.after[axis] = source < 0 ? 0 : earlier.pad.after[source];
    }
    return true;
}

/* A cropped axis could have size 1, and get lost in a reshape. */
static bool merge_distant_pad(const evaluation *e, const step *s, call *c)
{
    sp_node pad;
    if (!sp_graph_resolve(e->p->graph, &e->inference, s->distant_pad->value, &pad) || crops(&pad))
        return false;
    if (!carry_pad(e, s->window_input, &pad) || !pads_only_space(&pad, c->op.layout, c->op.rank))
        return false;
    sp_tensor_type type = e->inference.types[s->window_input];
    for (int axis = 0; axis < type.shape.rank; axis++)
        type.shape.sizes[axis] -= pad.pad.before[axis] + pad.pad.after[axis];
    return pad_call(&type, &pad, c);
}

void pads_report_distant(evaluation *e)
{
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++) {
        outcome *o = &e->outcomes[s - e->p->steps];
        if (!s->distant_pad || !o->window)
            continue;
        call merged = *o->window;
        if (!merge_distant_pad(e, s, &merged))
            continue;
        *o->window = merged;
        e->outcomes[s->distant_pad - e->p->steps].reports_padding = false;
    }
}
