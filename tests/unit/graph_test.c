/* Graphs, against a plain evaluation of each node in turn. */
#include "core/base/arith.h"
#include "graph_plain.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static sp_value add_integers(network *n, int64_t count, const int64_t *items)
{
    int64_t *kept = n->integers[sp_graph_value_count(n->graph)];
    memcpy(kept, items, (size_t)count * sizeof *items);
    sp_value value = sp_graph_constant(n->graph, SP_INT64, (sp_shape){1, {count}}, kept);
    n->shapes[value] = (sp_shape){1, {0}};
    return value;
}

/* A node whose output would be large is left out. */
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
    for (int64_t i = 0; i < count_of(&shape); i++)
        data[i] = plain_element(n, node, &shape, i);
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

/* A node of one input so far, and the shape of that. */
typedef struct draft {
    sp_node node;
    sp_value inputs[5];
    sp_shape shape;
} draft;

static void draw_pad(network *n, draft *d)
{
    d->node.pad.fill = (sp_fill)draw_between(&n->r, SP_FILL_CONSTANT, SP_FILL_WRAP);
    d->node.pad.fill_value.f = 2;
    for (int i = 0; i < 4; i++) {
        int64_t most = (i > 0 && i != channel_axis(n)) || draw_one_in(&n->r, 8) ? 4 : 0;
        int64_t least = most > 0 && d->shape.sizes[i] > 2 ? -1 : 0;
        d->shape.sizes[i] += d->node.pad.before[i] = draw_between(&n->r, least, most);
        d->shape.sizes[i] += d->node.pad.after[i] = draw_between(&n->r, least, most / 2);
    }
}

static void draw_batch_norm(network *n, draft *d)
{
    d->node.batch_norm.axis = draw_one_in(&n->r, 8) ? 2 : channel_axis(n);
    d->node.batch_norm.epsilon = 2;
    while (d->node.input_count < 5)
        d->inputs[d->node.input_count++] =
            add_constant(n, (sp_shape){1, {d->shape.sizes[d->node.batch_norm.axis]}});
}

static void draw_clip(network *n, draft *d)
{
    d->node.clip.low.f = -0.25;
    d->node.clip.high.f = (double)draw_between(&n->r, 1, 2);
}

static void draw_concat(network *n, draft *d)
{
    int axis = d->node.concat.axis = (int)draw_between(&n->r, 0, 3);
    while (d->node.input_count < 3) {
        sp_value next = d->inputs[d->node.input_count++] =
            draw_partner(n, n->shapes[d->inputs[0]], axis);
        d->shape.sizes[axis] += n->shapes[next].sizes[axis];
    }
}

static void draw_reordering(network *n, draft *d)
{
    static const int orders[][4] = {{0, 2, 3, 1}, {0, 3, 1, 2}, {3, 1, 0, 2}};
    const int *order = orders[draw_between(&n->r, 0, 2)];
    for (int i = 0; i < 4; i++)
        d->shape.sizes[i] = n->shapes[d->inputs[0]].sizes[order[i]];
    if (d->node.kind == SP_NODE_TRANSPOSE) {
        memcpy(d->node.transpose.order, order, sizeof *orders);
        return;
    }
    if (draw_one_in(&n->r, 2)) {
        d->shape = n->shapes[d->inputs[0]];
        d->shape.sizes[2] *= d->shape.sizes[3];
        d->shape.sizes[3] = 1;
    }
    d->node.reshape = d->shape;
    d->node.reshape.sizes[0] = SP_ANY_SIZE;
}

static void draw_binary(network *n, draft *d)
{
    int side = draw_one_in(&n->r, 2);
    d->inputs[side] = d->inputs[0];
    d->inputs[!side] = draw_partner(n, d->shape, -1);
    d->node.input_count = 2;
}

/* A sigmoid, and sometimes its product with its input. */
static void draw_gate(network *n, draft *d)
{
    if (draw_one_in(&n->r, 2))
        return;
    add_node(n, &d->node, d->shape);
    d->node.kind = SP_NODE_MULTIPLY;
    d->inputs[d->node.input_count++] = n->images[n->image_count - 1];
}

static void draw_slice(network *n, draft *d)
{
    int64_t starts[4], ends[4], steps[4];
    for (int i = 0; i < 4; i++) {
        int64_t size = d->shape.sizes[i];
        bool is_whole = draw_one_in(&n->r, 2), goes_back = !is_whole && draw_one_in(&n->r, 2);
        int64_t skipped = is_whole ? 0 : draw_between(&n->r, 0, size / 2),
                step = is_whole ? 1 : draw_between(&n->r, 1, 2);
        starts[i] = goes_back ? size - 1 - skipped : skipped;
        ends[i] = goes_back ? INT64_MIN : INT64_MAX;
        steps[i] = goes_back ? -step : step;
        d->shape.sizes[i] = sp_ceil_div(size - skipped, step);
    }
    d->inputs[d->node.input_count++] = add_integers(n, 4, starts);
    d->inputs[d->node.input_count++] = add_integers(n, 4, ends);
    d->inputs[d->node.input_count++] = add_integers(n, 4, steps);
}

static void draw_split(network *n, draft *d)
{
    int64_t *size = &d->shape.sizes[d->node.split.axis = channel_axis(n)];
    d->node.split.parts = 2;
    d->node.split.part = *size > 1 && draw_one_in(&n->r, 2);
    *size = (*size + !d->node.split.part) / 2;
}

static void draw_gather(network *n, draft *d)
{
    int64_t *size = &d->shape.sizes[d->node.gather.axis = (int)draw_between(&n->r, 0, 3)];
    d->inputs[d->node.input_count++] =
        add_integers(n, 3, (int64_t[]){-1, draw_between(&n->r, 0, *size - 1), 0});
    *size = 3;
}

static void draw_new_sizes(network *n, draft *d)
{
    bool expands = d->node.kind == SP_NODE_EXPAND;
    for (int i = 0; i < 4; i++)
        if (expands ? d->shape.sizes[i] == 1 : draw_one_in(&n->r, 2))
            d->shape.sizes[i] = draw_between(&n->r, 1, 2 * d->shape.sizes[i] + 1);
    d->node.resize.interpolation = SP_LINEAR;
    d->node.input_count = expands ? 2 : 3;
    d->inputs[d->node.input_count - 1] = add_integers(n, 4, d->shape.sizes);
}

static void draw_axes(network *n, draft *d)
{
    int64_t bits = draw_between(&n->r, 1, 15), length = 1;
    for (int i = 0; i < 4; i++) {
        if (!(bits >> i & 1) || (length > 20 && d->node.kind != SP_NODE_REDUCE))
            continue;
        d->node.axes.items[d->node.axes.count++] = i;
        length *= d->shape.sizes[i];
        d->shape.sizes[i] = d->node.kind == SP_NODE_REDUCE ? 1 : d->shape.sizes[i];
    }
    if (d->node.kind == SP_NODE_REDUCE) {
        d->node.reduce.kind =
            draw_one_in(&n->r, 3) ? SP_REDUCE_MAX : (sp_reduce_kind)draw_between(&n->r, 0, 1);
        d->node.reduce.keeps_axes = true;
    } else if (d->node.kind == SP_NODE_LAYER_NORM) {
        d->node.layer_norm.epsilon = 1;
        d->inputs[d->node.input_count++] = add_constant(n, (sp_shape){1, {d->shape.sizes[3]}});
    }
}

static void draw_blocks(network *n, draft *d)
{
    sp_blocks_kind kind = d->node.blocks.kind =
        (sp_blocks_kind)draw_between(&n->r, 0, SP_SPACE_TO_BATCH);
    int64_t *rows = &d->shape.sizes[n->layout == SP_CHANNELS_FIRST ? 2 : 1];
    int64_t *deep = &d->shape.sizes[kind >= SP_BATCH_TO_SPACE ? 0 : channel_axis(n)];
    bool grows = kind == SP_DEPTH_TO_SPACE || kind == SP_BATCH_TO_SPACE;
    d->node.blocks.layout = n->layout;
    d->node.blocks.sizes[0] = 2;
    d->node.blocks.sizes[1] = 1;
    d->node.blocks.channels_outermost = draw_one_in(&n->r, 2);
    if (*(grows ? deep : rows) % 2 != 0) {
        d->node = (sp_node){SP_NODE_FUNCTION, d->inputs, 1};
        return;
    }
    *(grows ? deep : rows) /= 2;
    *(grows ? rows : deep) *= 2;
}

/* By a constant matrix, or by its own transpose. */
static void draw_matmul(network *n, draft *d)
{
    bool squares = draw_one_in(&n->r, 3), transposes = squares || draw_one_in(&n->r, 2);
    int64_t depth = d->shape.sizes[3],
            columns = squares ? d->shape.sizes[2] : draw_between(&n->r, 1, 20);
    d->node.matmul.transposes_b = transposes;
    d->node.input_count = 3;
    d->inputs[1] = squares ? d->inputs[0]
                           : add_constant(n, transposes ? (sp_shape){2, {columns, depth}}
                                                        : (sp_shape){2, {depth, columns}});
    d->inputs[2] = draw_one_in(&n->r, 2) ? add_constant(n, (sp_shape){1, {columns}}) : SP_NO_VALUE;
    d->shape.sizes[3] = columns;
}

static void draw_node(network *n)
{
    static const struct {
        sp_node_kind kind;
        void (*draw)(network *n, draft *d);
    } kinds[] = {
        {SP_NODE_PAD, draw_pad},
        {SP_NODE_BATCH_NORM, draw_batch_norm},
        {SP_NODE_CLIP, draw_clip},
        {SP_NODE_CONCAT, draw_concat},
        {SP_NODE_TRANSPOSE, draw_reordering},
        {SP_NODE_RESHAPE, draw_reordering},
        {SP_NODE_ADD, draw_binary},
        {SP_NODE_SUBTRACT, draw_binary},
        {SP_NODE_MULTIPLY, draw_binary},
        {SP_NODE_MINIMUM, draw_binary},
        {SP_NODE_MAXIMUM, draw_binary},
        {SP_NODE_PRELU, draw_binary},
        {SP_NODE_FUNCTION, draw_gate},
        {SP_NODE_SLICE, draw_slice},
        {SP_NODE_SPLIT, draw_split},
        {SP_NODE_GATHER, draw_gather},
        {SP_NODE_EXPAND, draw_new_sizes},
        {SP_NODE_RESIZE, draw_new_sizes},
        {SP_NODE_REDUCE, draw_axes},
        {SP_NODE_SOFTMAX, draw_axes},
        {SP_NODE_LAYER_NORM, draw_axes},
        {SP_NODE_BLOCKS, draw_blocks},
        {SP_NODE_MATMUL, draw_matmul},
    };
    rng *r = &n->r;
    sp_value x =
        n->images[draw_one_in(r, 4) ? draw_between(r, 0, n->image_count - 1) : n->image_count - 1];
    if (draw_one_in(r, 3)) {
        draw_window(n, x);
        return;
    }
    /* A third of the networks keep to the first kinds, which fold into each other most often. */
    int64_t row = draw_between(r, 0, n->is_simple ? 8 : sizeof kinds / sizeof *kinds - 1);
    draft d = {{kinds[row].kind, d.inputs, 1}, {x}, n->shapes[x]};
    kinds[row].draw(n, &d);
    add_node(n, &d.node, d.shape);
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
    n.is_simple = draw_one_in(&n.r, 3);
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
    for (int round = 0; round < from_environment("TEST_ROUNDS", 600); round++)
        check_drawn_graph(round);
}
