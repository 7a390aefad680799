/* Graphs, against a plain evaluation of each node in turn. */
#include "core/base/arith.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = 96, MOST_ELEMENTS = 6000 };

/* A float32 graph, and what each of its values should hold. */
typedef struct network {
    rng r;
    sp_graph *graph;
    sp_layout layout;
    sp_shape shapes[MOST_VALUES];
    float *data[MOST_VALUES];
    sp_value images[MOST_VALUES]; /* the values of rank 4 that later nodes may read */
    int image_count;
} network;

static int64_t count_of(const sp_shape *shape)
{
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= shape->sizes[i];
    return count;
}

static void locate(const sp_shape *shape, int64_t flat, int64_t *index)
{
    for (int i = shape->rank - 1; i >= 0; flat /= shape->sizes[i--])
        index[i] = flat % shape->sizes[i];
}

/* `index` has 4 axes, and the value broadcasts to them. */
static float at(const network *n, sp_value value, const int64_t *index)
{
    const sp_shape *shape = &n->shapes[value];
    int64_t flat = 0;
    for (int i = 0; i < shape->rank; i++)
        flat = flat * shape->sizes[i] + (shape->sizes[i] > 1 ? index[4 - shape->rank + i] : 0);
    return n->data[value][flat];
}

static sp_value add_constant(network *n, sp_shape shape)
{
    float *data = fill_values(SP_FLOAT32, count_of(&shape), 0);
    for (int64_t i = 0; i < count_of(&shape); i++)
        data[i] = (float)draw_signed(&n->r);
    sp_value value = sp_graph_constant(n->graph, SP_FLOAT32, shape, data);
    n->shapes[value] = shape;
    n->data[value] = data;
    return value;
}

static float plain_element(const network *n, const sp_node *node, int64_t *index)
{
    const sp_value *in = node->inputs;
    const int64_t *sizes = n->shapes[in[0]].sizes;
    int64_t other[4] = {0};
    switch (node->kind) {
    case SP_NODE_ADD:
        return at(n, in[0], index) + at(n, in[1], index);
    case SP_NODE_SUBTRACT:
        return at(n, in[0], index) - at(n, in[1], index);
    case SP_NODE_MULTIPLY:
        return at(n, in[0], index) * at(n, in[1], index);
    case SP_NODE_CLIP:
        return fminf(fmaxf(at(n, in[0], index), (float)node->clip.low.f), (float)node->clip.high.f);
    case SP_NODE_BATCH_NORM: {
        int64_t c = index[node->batch_norm.axis];
        return (at(n, in[0], index) - n->data[in[3]][c]) * n->data[in[1]][c] /
                   sqrtf(n->data[in[4]][c] + 2) +
               n->data[in[2]][c];
    }
    case SP_NODE_PAD:
        for (int i = 0; i < 4; i++) {
            int64_t before = node->pad.before[i], after = node->pad.after[i];
            int64_t kept = sizes[i] + sp_min(before, 0) + sp_min(after, 0);
            other[i] =
                sp_locate(index[i] - sp_max(before, 0), kept, sp_max(after, 0), node->pad.fill);
            if (other[i] < 0)
                return (float)node->pad.fill_value.f;
            other[i] -= sp_min(before, 0);
        }
        return at(n, in[0], other);
    case SP_NODE_CONCAT:
        for (; index[node->concat.axis] >= n->shapes[*in].sizes[node->concat.axis]; in++)
            index[node->concat.axis] -= n->shapes[*in].sizes[node->concat.axis];
        return at(n, *in, index);
    default:
        for (int i = 0; i < 4; i++)
            other[node->transpose.order[i]] = index[i];
        return at(n, in[0], other);
    }
}

/* A window's op must be complete. A node whose output would be large is left out. */
static void add_node(network *n, const sp_node *node, sp_shape shape)
{
    if (count_of(&shape) > MOST_ELEMENTS)
        return;
    sp_error error;
    sp_value value = sp_graph_node(n->graph, node);
    cr_assert(sp_graph_check(n->graph, &error), "%s", error.message);
    float *data = n->data[value] = calloc((size_t)count_of(&shape), sizeof *data);
    n->shapes[value] = shape;
    n->images[n->image_count++] = value;
    for (int64_t i = 0; i < count_of(&shape); i++) {
        int64_t index[4] = {0};
        sp_trace trace = {0};
        locate(&shape, i, index);
        if (node->kind == SP_NODE_WINDOW)
            cr_assert(sp_trace_cell(&node->window, n->data[node->inputs[0]],
                                    n->data[node->inputs[1]], n->data[node->inputs[2]], i, &trace,
                                    NULL));
        data[i] = node->kind == SP_NODE_WINDOW    ? (float)trace.value.f
                  : node->kind == SP_NODE_RESHAPE ? n->data[node->inputs[0]][i]
                                                  : plain_element(n, node, index);
    }
}

static int channel_axis(const network *n)
{
    return n->layout == SP_CHANNELS_FIRST ? 1 : 3;
}

static void draw_window(network *n, sp_value x)
{
    sp_shape shape = n->shapes[x];
    int first = n->layout == SP_CHANNELS_FIRST ? 2 : 1;
    int64_t k = draw_between(&n->r, 1, 3), channels = shape.sizes[channel_axis(n)];
    sp_op op = {.kind = (sp_kind)draw_between(&n->r, SP_CONV - 2, SP_AVG_POOL),
                .layout = n->layout,
                .filter_layout = draw_one_in(&n->r, 2) ? SP_TAPS_FIRST : SP_TAPS_LAST,
                .rank = 2,
                .batch = shape.sizes[0],
                .channels = channels,
                .groups = channels % 2 == 0 && draw_one_in(&n->r, 3) ? 2 : 1,
                .pad_mode = draw_one_in(&n->r, 2) ? SP_PAD_SAME : SP_PAD_VALID};
    op.kind = (int)op.kind < 0 ? SP_CONV : op.kind;
    op.out_channels = op.groups * (draw_one_in(&n->r, 2) ? 16 : draw_between(&n->r, 1, 5));
    for (int i = 0; i < 2; i++)
        op.axes[i] = (sp_axis){shape.sizes[first + i], k, draw_between(&n->r, 1, 2), 1};
    sp_geometry geometry;
    if (channels > 40 || !sp_resolve(&op, &geometry, NULL))
        return;
    sp_value inputs[3] = {x};
    if (op.kind <= SP_CONV_TRANSPOSE) {
        int64_t all = op.kind == SP_CONV ? op.out_channels : channels;
        int64_t one = (op.kind == SP_CONV ? channels : op.out_channels) / op.groups;
        inputs[1] =
            add_constant(n, op.filter_layout == SP_TAPS_FIRST ? (sp_shape){4, {k, k, one, all}}
                                                              : (sp_shape){4, {all, one, k, k}});
        inputs[2] = draw_one_in(&n->r, 2) ? add_constant(n, (sp_shape){1, {op.out_channels}}) : 0;
    }
    shape.sizes[channel_axis(n)] = geometry.out_channels;
    for (int i = 0; i < 2; i++)
        shape.sizes[first + i] = geometry.axes[i].output;
    add_node(n, &(sp_node){SP_NODE_WINDOW, inputs, 3, .window = op}, shape);
}

/* An earlier value that equals `shape` on every axis but `free_axis`, or else a new constant. */
static sp_value draw_partner(network *n, sp_shape shape, int free_axis)
{
    for (int i = 0; i < n->image_count; i++) {
        sp_shape other = n->shapes[n->images[i]];
        if (free_axis >= 0)
            other.sizes[free_axis] = shape.sizes[free_axis];
        if (memcmp(other.sizes, shape.sizes, 4 * sizeof *shape.sizes) == 0 && draw_one_in(&n->r, 2))
            return n->images[i];
    }
    for (int i = 0; i < 4 && free_axis < 0; i++)
        shape.sizes[i] = draw_one_in(&n->r, 2) ? 1 : shape.sizes[i];
    return add_constant(n, shape);
}

static void draw_node(network *n)
{
    rng *r = &n->r;
    sp_value x =
        n->images[draw_one_in(r, 4) ? draw_between(r, 0, n->image_count - 1) : n->image_count - 1];
    sp_value inputs[5] = {x};
    sp_shape shape = n->shapes[x];
    static const sp_node_kind kinds[] = {
        SP_NODE_PAD,     SP_NODE_BATCH_NORM, SP_NODE_CLIP,     SP_NODE_CONCAT,  SP_NODE_TRANSPOSE,
        SP_NODE_RESHAPE, SP_NODE_ADD,        SP_NODE_SUBTRACT, SP_NODE_MULTIPLY};
    sp_node node = {kinds[draw_between(r, 0, sizeof kinds / sizeof *kinds - 1)], inputs, 1};
    if (draw_one_in(r, 3)) {
        draw_window(n, x);
        return;
    }
    if (node.kind == SP_NODE_PAD) {
        node.pad.fill = (sp_fill)draw_between(r, SP_FILL_CONSTANT, SP_FILL_WRAP);
        node.pad.fill_value.f = 2;
        for (int i = 0; i < 4; i++) {
            int64_t most = (i > 0 && i != channel_axis(n)) || draw_one_in(r, 8) ? 4 : 0;
            int64_t least = most > 0 && shape.sizes[i] > 2 ? -1 : 0;
            shape.sizes[i] += node.pad.before[i] = draw_between(r, least, most);
            shape.sizes[i] += node.pad.after[i] = draw_between(r, least, most / 2);
        }
    } else if (node.kind == SP_NODE_BATCH_NORM) {
        node.batch_norm.axis = draw_one_in(r, 8) ? 2 : channel_axis(n);
        node.batch_norm.epsilon = 2;
        while (node.input_count < 5)
            inputs[node.input_count++] =
                add_constant(n, (sp_shape){1, {shape.sizes[node.batch_norm.axis]}});
    } else if (node.kind == SP_NODE_CLIP) {
        node.clip.low.f = -0.25;
        node.clip.high.f = 2;
    } else if (node.kind == SP_NODE_CONCAT) {
        node.concat.axis = (int)draw_between(r, 0, 3);
        for (; node.input_count < 3; node.input_count++) {
            inputs[node.input_count] = draw_partner(n, n->shapes[x], node.concat.axis);
            shape.sizes[node.concat.axis] +=
                n->shapes[inputs[node.input_count]].sizes[node.concat.axis];
        }
    } else if (node.kind == SP_NODE_TRANSPOSE || node.kind == SP_NODE_RESHAPE) {
        static const int order[] = {0, 2, 3, 1};
        for (int i = 0; i < 4; i++)
            shape.sizes[i] = n->shapes[x].sizes[order[i]];
        if (node.kind == SP_NODE_TRANSPOSE)
            memcpy(node.transpose.order, order, sizeof order);
        else
            node.reshape =
                (sp_shape){4, {SP_ANY_SIZE, shape.sizes[1], shape.sizes[2], shape.sizes[3]}};
    } else {
        int side = draw_one_in(r, 2);
        inputs[side] = x;
        inputs[!side] = draw_partner(n, shape, -1);
        node.input_count = 2;
    }
    add_node(n, &node, shape);
}

static void check_output(const network *n, sp_value value, const sp_tensor_type *type,
                         const float *got, int round)
{
    cr_assert(memcmp(type->shape.sizes, n->shapes[value].sizes, 4 * sizeof(int64_t)) == 0,
              "round %d", round);
    double largest = 1;
    for (sp_value earlier = 1; earlier <= value; earlier++)
        for (int64_t i = 0; i < count_of(&n->shapes[earlier]); i++)
            largest = fmax(largest, fabsf(n->data[earlier][i]));
    for (int64_t i = 0; i < count_of(&type->shape); i++)
        if (!(fabsf(got[i] - n->data[value][i]) <= 2e-4 * largest))
            cr_assert_fail("round %d, value %d, element %ld: %g for %g", round, value, i, got[i],
                           n->data[value][i]);
}

static void check_drawn_graph(int round)
{
    network n = {.r = {(uint64_t)(from_environment("TEST_SEED", 1) * 100000 + round)}};
    bool single_use = draw_one_in(&n.r, 2);
    n.graph = sp_graph_create(&(sp_graph_options){.single_use = single_use});
    n.layout = draw_one_in(&n.r, 3) ? SP_CHANNELS_LAST : SP_CHANNELS_FIRST;
    sp_shape shape = {4, {draw_between(&n.r, 1, 2), 6, 9, 7}}, declared;
    shape.sizes[channel_axis(&n)] = draw_one_in(&n.r, 2) ? 16 : 3;
    declared = shape;
    for (int i = 0; i < 4; i++)
        declared.sizes[i] = draw_one_in(&n.r, 2) ? SP_ANY_SIZE : shape.sizes[i];
    sp_value input = sp_graph_input(n.graph, SP_FLOAT32, declared);
    n.shapes[input] = shape;
    n.data[input] = draw_values(&n.r, SP_FLOAT32, count_of(&shape), WHOLE);
    n.images[n.image_count++] = add_constant(&n, shape);
    n.images[n.image_count++] = input;
    for (int i = 0; i < 12; i++)
        draw_node(&n);
    const sp_value outputs[] = {n.images[n.image_count - 1],
                                n.images[draw_between(&n.r, 0, n.image_count - 1)]};
    sp_graph_output(n.graph, outputs[0]);
    sp_graph_output(n.graph, outputs[1]);

    sp_error error;
    cr_assert(sp_graph_compile(n.graph, NULL, &error), "round %d: %s", round, error.message);
    sp_runtime *runtime = sp_graph_reshape(n.graph, &shape, NULL, &error);
    cr_assert(runtime, "round %d: %s", round, error.message);
    void *results[2];
    for (int i = 0; i < 2; i++)
        results[i] = fill_values(SP_FLOAT32, count_of(&n.shapes[outputs[i]]), NAN);
    cr_assert(sp_runtime_run(runtime, (const void *[]){n.data[input]}, results, NULL, &error));
    for (int i = 0; i < 2; i++) {
        sp_tensor_type type = sp_runtime_output_type(runtime, i);
        check_output(&n, outputs[i], &type, results[i], round);
        free(results[i]);
    }
    sp_runtime_destroy(runtime);
    sp_graph_destroy(n.graph);
    for (int i = 0; i < MOST_VALUES; i++)
        free(n.data[i]);
}

Test(graph, drawn_graphs_give_what_their_nodes_do_one_by_one)
{
    for (int round = 0; round < from_environment("TEST_ROUNDS", 400); round++)
        check_drawn_graph(round);
}
