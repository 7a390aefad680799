/* Replaces nodes, and short chains of them, by cheaper ones that do the same. */
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/elementwise.h"
#include "core/graph/nodes/matmul.h"
#include "core/graph/nodes/movement.h"
#include "core/graph/nodes/quantized.h"
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"

#include <math.h>

/* ---- Parameters that do not change ---- */

static void settle_parameters(const sp_graph *graph, sp_node_entry *node)
{
    const sp_inference facts = sp_facts_of(graph);
    sp_node settled;
    if (node->def.kind == SP_NODE_PAD && sp_resolve_pad(node, &facts, &settled))
        node->def = settled;
    if (node->def.kind != SP_NODE_WINDOW || !sp_input_of(node, SP_WINDOW_SIZES))
        return;
    sp_op op;
    sp_window_op(node, &facts, &op, NULL);
    for (int i = 0; i < op.rank; i++)
        if (graph->types[node->output].shape.sizes[sp_first_spatial_axis(op.layout) + i] ==
            SP_ANY_SIZE)
            return;
    for (int i = 0; i < op.rank; i++)
        node->def.window.axes[i].output = op.axes[i].output;
    node->def.input_count = SP_WINDOW_SIZES;
}

bool sp_can_lower_matmul(const sp_graph *graph, const sp_node_entry *node)
{
    if (node->def.kind != SP_NODE_MATMUL)
        return false;
    const sp_shape *b = &graph->types[node->inputs[1]].shape;
    return b->rank == 2 && sp_shape_count(b) > 0;
}

/* ---- Activations that were written out ---- */

static bool is_plain(const sp_node_entry *node, sp_node_kind kind)
{
    return node && node->def.kind == kind && !node->def.precision && !node->def.quantized.rule;
}

/* Whether the value is the one float `number`, as near as float32 comes to it. */
static bool is_number(const sp_graph *graph, sp_value value, double number)
{
    const sp_tensor_type *type = &graph->types[value];
    if (!sp_is_constant(graph, value) || sp_dtype_kind(type->dtype) != 'f' ||
        sp_shape_count(&type->shape) != 1)
        return false;
    return fabs(sp_load(type->dtype, graph->values[value].data, 0).f - number) <=
           0x1p-23 * fabs(number);
}

/* The other input of a node of that kind that has `number` as one input, or SP_NO_VALUE. */
static sp_value beside_number(const sp_graph *graph, const sp_node_entry *node, sp_node_kind kind,
                              double number)
{
    if (kind == SP_NODE_MULTIPLY && is_plain(node, SP_NODE_DIVIDE))
        return is_number(graph, node->inputs[1], 1 / number) ? node->inputs[0] : SP_NO_VALUE;
    for (int i = 0; is_plain(node, kind) && i < 2; i++)
        if (is_number(graph, node->inputs[i], number))
            return node->inputs[1 - i];
    return SP_NO_VALUE;
}

/* The same for the node that computes `value` for one reader alone. */
static sp_value before_number(const sp_graph *graph, sp_value value, sp_node_kind kind,
                              double number)
{
    return beside_number(graph, sp_private_producer(graph, value), kind, number);
}

/* The input of the node that computes `value` by that function for one reader, or SP_NO_VALUE. */
static sp_value before_function(const sp_graph *graph, sp_value value, sp_function function)
{
    const sp_node_entry *node = sp_private_producer(graph, value);
    if (!is_plain(node, SP_NODE_FUNCTION) || node->def.function.kind != function)
        return SP_NO_VALUE;
    bool is_usual = (float)node->def.function.alpha == 1.0F / 6 && node->def.function.beta == 0.5;
    return function != SP_FUNCTION_HARD_SIGMOID || is_usual ? node->inputs[0] : SP_NO_VALUE;
}

/* Finds x in relu6(x + 3). */
static sp_value before_hard_gate(const sp_graph *graph, sp_value value)
{
    const sp_node_entry *clip = sp_private_producer(graph, value);
    if (!is_plain(clip, SP_NODE_CLIP) || clip->def.clip.low.f != 0 || clip->def.clip.high.f != 6)
        return SP_NO_VALUE;
    return before_number(graph, clip->inputs[0], SP_NODE_ADD, 3);
}

/* Finds x in 1 + erf(x / sqrt(2)). */
static sp_value before_normal_gate(const sp_graph *graph, sp_value value)
{
    sp_value scaled =
        before_function(graph, before_number(graph, value, SP_NODE_ADD, 1), SP_FUNCTION_ERF);
    return before_number(graph, scaled, SP_NODE_MULTIPLY, M_SQRT1_2);
}

/* A number of a higher rank than x would change the shape. */
static bool become_function(const sp_graph *graph, sp_node_entry *node, sp_function function,
                            sp_value x)
{
    if (!x || graph->types[x].shape.rank != graph->types[node->output].shape.rank)
        return false;
    node->def.kind = SP_NODE_FUNCTION;
    node->def.function.kind = function;
    node->def.function.alpha = 1.0F / 6; /* only a hard sigmoid reads these */
    node->def.function.beta = 0.5;
    node->def.input_count = 1;
    node->inputs[0] = x;
    return true;
}

/* The node multiplies `x` by `gate`. */
static bool find_gated(const sp_graph *graph, sp_node_entry *node, sp_value x, sp_value gate)
{
    if (before_function(graph, gate, SP_FUNCTION_SIGMOID) == x)
        return become_function(graph, node, SP_FUNCTION_SWISH, x);
    if (before_function(graph, gate, SP_FUNCTION_HARD_SIGMOID) == x)
        return become_function(graph, node, SP_FUNCTION_HARD_SWISH, x);
    if (before_normal_gate(graph, before_number(graph, gate, SP_NODE_MULTIPLY, 0.5)) == x)
        return become_function(graph, node, SP_FUNCTION_GELU, x);
    sp_value whole = before_number(graph, x, SP_NODE_MULTIPLY, 0.5);
    return before_normal_gate(graph, gate) == whole &&
           become_function(graph, node, SP_FUNCTION_GELU, whole);
}

/* The node scales a gate, or a product with one. */
static bool find_scaled(const sp_graph *graph, sp_node_entry *node)
{
    sp_value sixth = beside_number(graph, node, SP_NODE_MULTIPLY, 1.0 / 6);
    if (become_function(graph, node, SP_FUNCTION_HARD_SIGMOID, before_hard_gate(graph, sixth)))
        return true;
    const sp_node_entry *product = sp_private_producer(
        graph, sixth ? sixth : beside_number(graph, node, SP_NODE_MULTIPLY, 0.5));
    for (int i = 0; is_plain(product, SP_NODE_MULTIPLY) && i < 2; i++) {
        sp_value x = product->inputs[i], gate = product->inputs[1 - i];
        if ((sixth ? before_hard_gate : before_normal_gate)(graph, gate) == x)
            return become_function(graph, node, sixth ? SP_FUNCTION_HARD_SWISH : SP_FUNCTION_GELU,
                                   x);
    }
    return false;
}

static void find_activation(const sp_graph *graph, sp_node_entry *node)
{
    if (graph->types[node->output].dtype != SP_FLOAT32 || find_scaled(graph, node))
        return;
    for (int i = 0; is_plain(node, SP_NODE_MULTIPLY) && i < 2; i++)
        if (find_gated(graph, node, node->inputs[i], node->inputs[1 - i]))
            return;
    bool squares =
        is_plain(node, SP_NODE_POWER) && is_number(graph, node->inputs[1], 2) &&
        graph->types[node->inputs[0]].shape.rank == graph->types[node->output].shape.rank;
    if (squares && sp_load(SP_FLOAT32, graph->values[node->inputs[1]].data, 0).f == 2) {
        node->def.kind = SP_NODE_MULTIPLY;
        node->inputs[1] = node->inputs[0];
    }
}

/* A quantized sum or product of a byte and a function of that byte is one table. */
static bool tabulate_gate(sp_graph *graph, sp_node_entry *node)
{
    sp_dtype dtype = graph->types[node->output].dtype;
    sp_combination combination;
    if (!node->def.quantized.rule || !sp_is_byte(dtype) ||
        !sp_find_combination(&node->def, dtype, &combination))
        return true;
    for (int i = 0; i < 2; i++) {
        sp_value x = node->inputs[1 - i];
        const sp_node_entry *gate = sp_private_producer(graph, node->inputs[i]);
        if (!gate || gate->def.kind != SP_NODE_FUNCTION || !gate->def.quantized.rule ||
            gate->inputs[0] != x)
            continue;
        sp_byte_table *table = sp_keep(graph, NULL, 1, sizeof *table);
        if (!table)
            return false;
        sp_byte_table operands[2];
        for (int k = 0; k < 256; k++)
            operands[1 - i].entries[k] = (uint8_t)k;
        sp_fill_table(&gate->def, 0, dtype, dtype, &operands[i]);
        sp_math_kernels()->combine(&combination, table, (const void *[]){operands, operands + 1},
                                   256);
        node->table = table;
        node->def.kind = SP_NODE_CAST;
        node->def.input_count = 1;
        node->inputs[0] = x;
        break;
    }
    return true;
}

/* ---- Constants for each channel ---- */

/* Whether the constant has one finite float for each channel of a convolution's output. */
static bool is_for_channels(sp_compiler *compiler, sp_value constant, const sp_shape *output,
                            int axis)
{
    const sp_graph *graph = compiler->graph;
    const sp_tensor_type *type = &graph->types[constant];
    int own = axis - (output->rank - type->shape.rank);
    int64_t count = sp_shape_count(&type->shape);
    if (!sp_is_constant(graph, constant) || type->shape.rank > output->rank || own < 0)
        return false;
    if (type->shape.sizes[own] != count || count != output->sizes[axis])
        return false;
    for (int64_t i = 0; i < count && sp_spend(&compiler->meter, 8); i++)
        if (!isfinite(sp_load(type->dtype, graph->values[constant].data, i).f))
            return false;
    return true;
}

/* The channel axis of `value`, if a convolution makes it and batch norms alone follow. Else -1. */
static int find_channel_axis(const sp_graph *graph, sp_value value)
{
    const sp_node_entry *node = sp_private_producer(graph, value);
    if (is_plain(node, SP_NODE_BATCH_NORM))
        return node->def.batch_norm.axis;
    sp_linear_source source = sp_find_convolution(graph, value);
    return source.conv ? source.axis : -1;
}

/* A product or a sum with such a constant becomes a batch norm, which a later pass folds. */
static void find_batch_norm(sp_compiler *compiler, sp_node_entry *node)
{
    const sp_graph *graph = compiler->graph;
    bool scales = is_plain(node, SP_NODE_MULTIPLY);
    if ((!scales && !is_plain(node, SP_NODE_ADD)) || graph->types[node->output].dtype != SP_FLOAT32)
        return;
    for (int i = 0; i < 2; i++) {
        sp_value x = node->inputs[i], constant = node->inputs[1 - i];
        int axis = find_channel_axis(graph, x);
        if (axis < 0 || !is_for_channels(compiler, constant, &graph->types[x].shape, axis))
            continue;
        node->def.kind = SP_NODE_BATCH_NORM;
        node->def.batch_norm.axis = axis;
        node->def.input_count = SP_NORM_BIAS + 1;
        node->inputs[SP_NORM_INPUT] = x;
        node->inputs[SP_NORM_SCALE] = scales ? constant : SP_NO_VALUE;
        node->inputs[SP_NORM_BIAS] = scales ? SP_NO_VALUE : constant;
        return;
    }
}

bool sp_simplify_nodes(sp_compiler *compiler)
{
    sp_graph *graph = compiler->graph;
    for (int i = 0; i < graph->program.count; i++) {
        sp_node_entry *node = &graph->program.items[i];
        settle_parameters(graph, node);
        if (sp_can_lower_matmul(graph, node) && sp_is_constant(graph, node->inputs[1]) &&
            sp_is_constant(graph, sp_input_of(node, 2)))
            sp_lower_matmul(node);
        find_activation(graph, node);
        if (!tabulate_gate(graph, node))
            return false;
        if (!graph->options.single_use)
            find_batch_norm(compiler, node);
    }
    return true;
}
