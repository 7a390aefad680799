#include "api/models/pads.h"

#include "api/calls/layout.h"
#include "api/calls/padding.h"
#include "api/calls/setup.h"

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
    bool crops = false;
    for (int i = 0; i < SP_MAX_AXES; i++)
        crops |= pad->pad.before[i] < 0 || pad->pad.after[i] < 0;
    if (pad->input_count < 2 || !pad->inputs[1])
        return !crops;
    sp_tensor_type type = sp_graph_value_type(p->graph, pad->inputs[1]);
    tensor amounts = tensor_of_type("amounts", &type);
    amounts.data = sp_graph_known_data(p->graph, pad->inputs[1]);
    for (int i = 0; amounts.data && i < amounts.count; i++)
        crops |= tensor_at(&amounts, i).i < 0;
    return amounts.data && !crops;
}

/* Ceil mode drops a window that starts in the padding, and indices do not count padded cells. */
static bool can_merge(const pipeline *p, const step *pad, const call *c)
{
    const sp_node *node = pad_node(p, pad);
    if (!node || !(c->info->family & (FORWARD_CONVS | POOLS)))
        return false;
    if (c->op.ceil_mode || c->returns_indices)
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
        if (!s->window || s->input_count != 1 || s->inputs[0]->value != s->window_input)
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

/* Makes `c`, whose geometry has its own padding, a call on the Pad node's input. */
static bool pad_call(const evaluation *e, const sp_node *pad, call *c)
{
    const sp_tensor_type *type = &e->inference.types[pad->inputs[0]];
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
    if (pads_only_space(&pad, c->op.layout, c->op.rank) && pad_call(e, &pad, &merged))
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
    if (!pad_call(e, &pad, c))
        return true;
    layout_describe_output(c);
    o->window = c;
    o->reports_padding = true;
    return true;
}
