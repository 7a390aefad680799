/* Each spatial axis of the input is followed on its own, as a thread through the values. */
#include "api/models/fields.h"

#include <math.h>

enum { NO_AXIS = -1 };

typedef enum thread_state {
    THREAD_ABSENT, /* the value does not depend on the input's values */
    THREAD_REGULAR,
    THREAD_TANGLED, /* each cell sees a part of the field, but no rule says which */
    THREAD_LOST,
} thread_state;

typedef struct thread {
    thread_state state;
    int axis; /* of the value; with NO_AXIS all cells have one field, whose stride is 0 */
    receptive_field field;
} thread;

/* One node, and the thread in the operand that is being followed. */
typedef struct crossing {
    const evaluation *e;
    sp_value value;
    const sp_node *node;
    const sp_shape *from, *to;
    thread t;
} crossing;

static const sp_shape *shape_of(const evaluation *e, sp_value value)
{
    return &e->inference.types[value].shape;
}

/* ---- What nodes do to a thread ---- */

/* The field of all the axis's cells together. */
static thread gather(const crossing *c)
{
    thread t = c->t;
    if (t.axis != NO_AXIS)
        t.field.size += (double)(c->from->sizes[t.axis] - 1) * t.field.stride;
    t.field.stride = 0;
    t.axis = NO_AXIS;
    return t;
}

static thread tangle(const crossing *c)
{
    thread t = gather(c);
    if (c->t.field.stride != 0 && c->t.axis != NO_AXIS && c->from->sizes[c->t.axis] > 1)
        t.state = THREAD_TANGLED;
    return t;
}

/* Output j reads from j x stride + first to j x stride + last. */
static thread sample(thread t, double stride, double first, double last)
{
    receptive_field in = t.field;
    t.field = (receptive_field){in.size + (last - first) * in.stride, in.stride * stride,
                                in.offset + first * in.stride,
                                in.centre + (first + last) / 2 * in.stride};
    return t;
}

static thread repeat(thread t, double times)
{
    return sample(t, 1 / times, 1 / times - 1, 0);
}

static bool is_axis(int listed, int axis, int rank)
{
    return (listed < 0 ? listed + rank : listed) == axis;
}

/* Returns the axis's place among the node's axes, or -1. An empty list means all. */
static int place_of(const crossing *c, int axis)
{
    const sp_axis_list *axes = &c->node->axes;
    for (int i = 0; i < axes->count; i++)
        if (is_axis(axes->items[i], axis, c->from->rank))
            return i;
    return axes->count == 0 ? axis : -1;
}

static bool keeps_size(const crossing *c)
{
    return c->to->rank == c->from->rank && c->to->sizes[c->t.axis] == c->from->sizes[c->t.axis];
}

static thread cross_op(const crossing *c, const sp_op *op, int axis)
{
    sp_geometry geometry;
    thread t = c->t;
    if (!sp_resolve(op, &geometry, NULL))
        return tangle(c);
    t.field = receptive_field_through(t.field, op, &geometry, axis);
    return t;
}

static thread cross_window(const crossing *c)
{
    sp_node node;
    if (!sp_graph_resolve(c->e->p->graph, &c->e->inference, c->value, &node))
        return tangle(c);
    int axis = c->t.axis - (node.window.layout == SP_CHANNELS_FIRST ? 2 : 1);
    if (axis >= 0 && axis < node.window.rank)
        return cross_op(c, &node.window, axis);
    bool mixes_channels = node.window.kind == SP_CONV || node.window.kind == SP_CONV_TRANSPOSE;
    if (c->t.axis == 0 || !mixes_channels)
        return c->t;
    return node.window.groups == 1 ? gather(c) : tangle(c);
}

static thread cross_pad(const crossing *c)
{
    sp_node node;
    if (!sp_graph_resolve(c->e->p->graph, &c->e->inference, c->value, &node))
        return tangle(c);
    sp_op op = {
        SP_MAX_POOL,          .rank = 1, .batch = 1, .channels = 1, .pad_mode = SP_PAD_EXPLICIT,
        .fill = node.pad.fill};
    op.axes[0] = (sp_axis){c->from->sizes[c->t.axis], 1, 1, 1, node.pad.before[c->t.axis],
                           node.pad.after[c->t.axis]};
    return cross_op(c, &op, 0);
}

/* An axis lives on where as many cells come before it. It may take in the axes after it. */
static thread cross_reshape(const crossing *c)
{
    int64_t before = 1, size = c->from->sizes[c->t.axis];
    thread t = c->t;
    if (size == 1)
        return keeps_size(c) ? t : gather(c);
    for (int i = 0; i < c->t.axis; i++)
        before *= c->from->sizes[i];
    int64_t passed = 1;
    for (t.axis = 0; t.axis < c->to->rank && passed <= before; passed *= c->to->sizes[t.axis++]) {
        int64_t merged = c->to->sizes[t.axis];
        if (passed == before && size > 0 && merged >= size && merged % size == 0)
            return repeat(t, (double)merged / (double)size);
    }
    return tangle(c);
}

static int64_t parameter_at(const crossing *c, int input, int index, int64_t otherwise)
{
    sp_value value = input < c->node->input_count ? c->node->inputs[input] : SP_NO_VALUE;
    if (!value || index < 0 || index >= shape_of(c->e, value)->sizes[0])
        return otherwise;
    return sp_load(c->e->inference.types[value].dtype, c->e->inference.contents[value].data, index)
        .i;
}

static thread cross_slice(const crossing *c)
{
    int place = place_of(c, c->t.axis);
    int64_t size = c->from->sizes[c->t.axis];
    int64_t start = parameter_at(c, 1, place, 0), stride = parameter_at(c, 3, place, 1);
    if (stride < 0)
        return tangle(c);
    double first = fmax(start < 0 ? (double)start + (double)size : (double)start, 0);
    return sample(c->t, (double)stride, first, first);
}

/* Output j lies at j x stride + shift, and the interpolation reaches some way around that. */
static thread cross_resize(const crossing *c)
{
    const sp_resize *r = &c->node->resize;
    int64_t inputs = c->from->sizes[c->t.axis], outputs = c->to->sizes[c->t.axis];
    if (r->coordinates == SP_WITHIN_REGION || outputs < 1 || inputs < 1)
        return tangle(c);
    if (inputs == outputs)
        return c->t;
    double stride = (double)inputs / (double)outputs, shift = stride / 2 - 0.5;
    if (r->coordinates == SP_ALIGN_CORNERS)
        stride = outputs > 1 ? (double)(inputs - 1) / (double)(outputs - 1) : 0;
    if (r->coordinates == SP_ALIGN_CORNERS || r->coordinates == SP_ASYMMETRIC)
        shift = 0;
    if (r->coordinates == SP_HALF_PIXEL_OR_FIRST && outputs == 1)
        shift = 0;
    if (r->coordinates == SP_HALF_PIXEL_UNSHIFTED)
        shift = stride / 2;
    bool is_nearest = r->interpolation == SP_NEAREST;
    bool rounds_down = is_nearest && r->nearest == SP_FLOOR && shift >= 0;
    if (rounds_down && outputs % inputs == 0 && r->coordinates != SP_ALIGN_CORNERS)
        return repeat(c->t, (double)outputs / (double)inputs);
    double reach = r->interpolation == SP_CUBIC ? 2 : 1;
    if (r->antialiases && !is_nearest)
        reach *= fmax(stride, 1);
    /* A scale that the sizes do not show exactly moves the last output by less than this. */
    bool has_scales = c->node->input_count > 1 && c->node->inputs[1];
    double slack =
        (has_scales || r->aspect != SP_STRETCH) && outputs % inputs ? fmax(stride, 1) : 0;
    return sample(c->t, stride, shift - reach - slack, shift + (rounds_down ? 0 : reach) + slack);
}

static thread cross_blocks(const crossing *c)
{
    int axis = c->t.axis - (c->node->blocks.layout == SP_CHANNELS_FIRST ? 2 : 1);
    sp_blocks_kind kind = c->node->blocks.kind;
    if (axis < 0 || axis >= c->from->rank - 2)
        return tangle(c);
    double size = (double)c->node->blocks.sizes[axis];
    if (kind == SP_DEPTH_TO_SPACE || kind == SP_BATCH_TO_SPACE)
        return repeat(c->t, size);
    return sample(c->t, size, 0, size - 1);
}

static thread cross_reduction(const crossing *c)
{
    thread t = c->t;
    if (place_of(c, t.axis) >= 0)
        return gather(c);
    for (int i = 0; i < c->t.axis && c->to->rank < c->from->rank; i++)
        t.axis -= place_of(c, i) >= 0;
    return t;
}

static thread cross_broadcast(const crossing *c)
{
    thread t = c->t;
    t.axis += c->to->rank - c->from->rank;
    if (c->from->sizes[c->t.axis] != c->to->sizes[t.axis])
        t.field.stride = 0;
    return t;
}

static thread cross_transpose(const crossing *c)
{
    thread t = c->t;
    for (t.axis = 0; t.axis < c->to->rank; t.axis++)
        if (is_axis(c->node->transpose.order[t.axis], c->t.axis, c->from->rank))
            return t;
    return tangle(c);
}

static thread cross_product(const crossing *c, int operand)
{
    if (operand == 0 && c->t.axis == c->from->rank - 1)
        return gather(c);
    return operand == 0 && keeps_size(c) ? c->t : tangle(c);
}

static thread cross(const crossing *c, int operand)
{
    const sp_node *node = c->node;
    switch (node->kind) {
    case SP_NODE_WINDOW:
        return cross_window(c);
    case SP_NODE_PAD:
        return cross_pad(c);
    case SP_NODE_TRANSPOSE:
        return cross_transpose(c);
    case SP_NODE_RESHAPE:
    case SP_NODE_FLATTEN:
    case SP_NODE_SQUEEZE:
    case SP_NODE_UNSQUEEZE:
        return cross_reshape(c);
    case SP_NODE_SLICE:
        return cross_slice(c);
    case SP_NODE_RESIZE:
        return cross_resize(c);
    case SP_NODE_BLOCKS:
        return cross_blocks(c);
    case SP_NODE_REDUCE:
    case SP_NODE_SOFTMAX:
    case SP_NODE_LAYER_NORM:
        return cross_reduction(c);
    case SP_NODE_MATMUL:
        return cross_product(c, operand);
    case SP_NODE_CONCAT:
    case SP_NODE_SPLIT:
        return keeps_size(c) ? c->t : tangle(c);
    case SP_NODE_GATHER:
        if (operand > 0 || is_axis(node->gather.axis, c->t.axis, c->from->rank))
            return tangle(c);
        return c->to->rank == c->from->rank ? c->t : tangle(c);
    case SP_NODE_LOCAL_NORM:
        return is_axis(node->local_norm.axis, c->t.axis, c->from->rank) ? tangle(c) : c->t;
    default: /* The other kinds work cell by cell. */
        return cross_broadcast(c);
    }
}

/* ---- The graph ---- */

static thread join(const crossing *c, thread a, thread b)
{
    if (a.state == THREAD_ABSENT || b.state == THREAD_LOST)
        return b;
    if (b.state == THREAD_ABSENT || a.state == THREAD_LOST)
        return a;
    if (a.axis != b.axis && a.axis != NO_AXIS && b.axis != NO_AXIS) {
        a = tangle(&(crossing){.from = c->to, .t = a});
        b = tangle(&(crossing){.from = c->to, .t = b});
    }
    if (a.axis == NO_AXIS || (a.field.stride == 0 && b.field.stride != 0)) {
        thread first = b;
        b = a;
        a = first;
    }
    a.state = a.state > b.state ? a.state : b.state;
    a.field = receptive_field_union(a.field, b.field, a.axis == NO_AXIS ? 1 : c->to->sizes[a.axis]);
    return a;
}

static thread trace_node(const evaluation *e, sp_value value, const thread *threads)
{
    crossing c = {e, value, sp_graph_producer(e->p->graph, value), .to = shape_of(e, value)};
    thread joined = {THREAD_ABSENT};
    for (int i = 0; c.node && c.node->kind != SP_NODE_SHAPE && i < c.node->input_count; i++) {
        c.t = threads[c.node->inputs[i]];
        c.from = shape_of(e, c.node->inputs[i]);
        if (c.t.state == THREAD_ABSENT)
            continue;
        bool is_sized = c.to->rank >= 0;
        for (int axis = 0; axis < c.to->rank; axis++)
            is_sized &= c.to->sizes[axis] >= 0;
        if (c.t.state == THREAD_LOST || c.node->kind == SP_NODE_OPAQUE || !is_sized)
            return (thread){THREAD_LOST};
        joined = join(&c, joined, c.t.axis == NO_AXIS ? c.t : cross(&c, i));
    }
    /* A dense layer reads every cell of a row, wherever they came from. */
    if (joined.state == THREAD_TANGLED && c.node->kind == SP_NODE_MATMUL && c.to->rank == 2 &&
        c.to->sizes[0] == e->shapes[0].sizes[0])
        joined.state = THREAD_REGULAR;
    return joined;
}

static const char *find_layout(const outcome *o, int rank, const int *axes)
{
    for (int i = 1; i < rank; i++)
        if (axes[i] != axes[0] + i)
            return NULL;
    if (o->value.rank != rank + 2 || axes[0] < 1 || axes[0] > 2)
        return NULL;
    sp_layout order = axes[0] == 2 ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST;
    return tensor_layout_name(rank, (axes_form){order, true, true});
}

static void describe(const step *s, outcome *o, int rank, thread *const *threads)
{
    int axes[SP_MAX_RANK];
    bool is_regular = true;
    for (int i = 0; i < rank; i++) {
        const thread *t = &threads[i][s->value];
        axes[i] = t->state == THREAD_REGULAR ? t->axis : NO_AXIS;
        is_regular &= t->state == THREAD_REGULAR;
        o->field[i] = t->field;
    }
    if (!is_regular)
        memset(o->field, 0, sizeof o->field);
    if (!s->has_form && !o->value.layout && is_regular)
        o->value.layout = find_layout(o, rank, axes);
}

bool fields_trace(evaluation *e)
{
    const pipeline *p = e->p;
    int count = sp_graph_value_count(p->graph), rank = p->rank;
    int first_axis =
        e->outcomes[0].value.layout && text_ends(text_of(e->outcomes[0].value.layout), "C") ? 1 : 2;
    if (p->steps[0].has_form)
        first_axis = p->steps[0].axes.order == SP_CHANNELS_LAST ? 1 : 2;
    thread *threads[SP_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        if (!ALLOCATE(e->job, threads[i], count))
            return false;
        threads[i][p->steps[0].value] =
            (thread){THREAD_REGULAR, first_axis + i, RECEPTIVE_FIELD_OF_INPUT};
        for (sp_value value = p->steps[0].value + 1; value < count; value++) {
            threads[i][value] = trace_node(e, value, threads[i]);
            if (!job_tick(e->job, 256))
                return false;
        }
    }
    for (int i = 0; i < p->count && rank > 0; i++)
        describe(&p->steps[i], &e->outcomes[i], rank, threads);
    return true;
}
