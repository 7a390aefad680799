/* A batch norm is (x - mean) x factor + bias, where factor = scale / sqrt(variance + epsilon). That
 * is linear in x, so a convolution that makes x can do it with other weights. Any other batch norm
 * becomes an affine node. */
#include "core/base/arith.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/elementwise.h"
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"
#include "core/ops/kinds.h"
#include "core/ops/precision.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

enum { STEPS_PER_ELEMENT = 8 };

static double element(const sp_graph *graph, sp_value constant, int64_t index)
{
    return sp_load(graph->types[constant].dtype, graph->values[constant].data, index).f;
}

static double statistic(const sp_graph *graph, const sp_node_entry *norm, int which,
                        int64_t channel)
{
    sp_value given = sp_input_of(norm, which);
    sp_scalar value = {.f = given ? element(graph, given, channel) : which == SP_NORM_SCALE};
    return sp_narrow(sp_value_type(SP_FLOAT64, norm->def.precision), value).f;
}

static double variance_of(const sp_graph *graph, const sp_node_entry *norm, int64_t channel)
{
    if (!sp_input_of(norm, SP_NORM_VARIANCE))
        return 1;
    return statistic(graph, norm, SP_NORM_VARIANCE, channel) + norm->def.batch_norm.epsilon;
}

static double factor_of(const sp_graph *graph, const sp_node_entry *norm, int64_t channel)
{
    return statistic(graph, norm, SP_NORM_SCALE, channel) / sqrt(variance_of(graph, norm, channel));
}

/* 1 if it has no statistics, and so treats all channels alike. */
static int64_t count_channels(const sp_graph *graph, const sp_node_entry *norm)
{
    for (int i = SP_NORM_SCALE; i <= SP_NORM_VARIANCE; i++)
        if (sp_input_of(norm, i))
            return sp_shape_count(&graph->types[norm->inputs[i]].shape);
    return 1;
}

static bool check_variances(sp_compiler *compiler, const sp_node_entry *norm)
{
    sp_graph *graph = compiler->graph;
    int64_t channels = count_channels(graph, norm);
    for (int64_t i = 0; i < channels && sp_spend(&compiler->meter, STEPS_PER_ELEMENT); i++) {
        if (variance_of(graph, norm, i) > 0)
            continue;
        sp_fail(&graph->failure, SP_VALUE_ERROR, "variance",
                "variance[%" PRId64 "] + epsilon must be above 0, got %g", i,
                variance_of(graph, norm, i));
        return sp_name_node_in_error(norm, &graph->failure);
    }
    return true;
}

/* Returns the data of a new constant, or NULL. */
static void *add_constant(sp_graph *graph, sp_tensor_type type, sp_value *value_out)
{
    *value_out = sp_add_value(graph, SP_CONSTANT, type);
    return *value_out ? sp_allocate_constant(graph, *value_out) : NULL;
}

/* ---- Alone ---- */

static bool make_affine(sp_compiler *compiler, sp_node_entry *norm)
{
    sp_graph *graph = compiler->graph;
    const sp_tensor_type *x = &graph->types[norm->inputs[SP_NORM_INPUT]];
    /* The constants broadcast along the axes after the channels. */
    sp_tensor_type type = {sp_lane_type(x->dtype, norm->def.precision),
                           {x->shape.rank - norm->def.batch_norm.axis}};
    for (int i = 0; i < type.shape.rank; i++)
        type.shape.sizes[i] = i == 0 ? count_channels(graph, norm) : 1;

    enum { MEAN, FACTOR, BIAS, CONSTANTS };
    sp_value values[CONSTANTS];
    void *data[CONSTANTS];
    for (int i = 0; i < CONSTANTS; i++) {
        data[i] = add_constant(graph, type, &values[i]);
        if (!data[i])
            return false;
    }
    for (int64_t c = 0; c < type.shape.sizes[0] && sp_spend(&compiler->meter, 32); c++) {
        sp_store(type.dtype, data[MEAN], c, (sp_scalar){statistic(graph, norm, SP_NORM_MEAN, c)});
        sp_store(type.dtype, data[FACTOR], c, (sp_scalar){factor_of(graph, norm, c)});
        sp_store(type.dtype, data[BIAS], c, (sp_scalar){statistic(graph, norm, SP_NORM_BIAS, c)});
    }
    norm->def.kind = SP_NODE_AFFINE;
    norm->def.input_count = 1 + CONSTANTS;
    for (int i = 0; i < CONSTANTS; i++)
        norm->inputs[1 + i] = values[i];
    return true;
}

/* ---- Into a convolution ---- */

sp_linear_source sp_find_convolution(const sp_graph *graph, sp_value value)
{
    sp_node_entry *node = sp_private_producer(graph, value);
    const sp_node_entry *transpose = NULL;
    if (node && node->def.kind == SP_NODE_TRANSPOSE && !node->def.precision) {
        transpose = node;
        node = sp_private_producer(graph, node->inputs[0]);
    }
    if (!node || node->def.kind != SP_NODE_WINDOW ||
        !sp_kind_info_of(node->def.window.kind)->is_convolution)
        return (sp_linear_source){0};
    int channels = sp_channel_axis(node->def.window.layout, graph->types[value].shape.rank),
        axis = 0;
    while ((transpose ? transpose->def.transpose.order[axis] : axis) != channels)
        axis++;
    return (sp_linear_source){node, transpose, axis};
}

/* 16-bit floats would lose too much in the rewritten weights, and a shared filter would need a
 * copy. */
static bool can_fold(const sp_graph *graph, const sp_linear_source *source,
                     const sp_node_entry *norm)
{
    const sp_node_entry *conv = source->conv;
    if (!conv)
        return false;
    const sp_op *op = &conv->def.window;
    const sp_tensor_type *y = &graph->types[norm->inputs[SP_NORM_INPUT]];
    if (op->filter_layout == SP_TAPS_ONLY || norm->def.batch_norm.axis != source->axis ||
        count_channels(graph, norm) != y->shape.sizes[source->axis])
        return false;
    bool native = !op->precision && !conv->def.precision && !norm->def.precision;
    return native && !sp_is_short_float(y->dtype) &&
           graph->values[conv->inputs[SP_WINDOW_FILTER]].readers == 1;
}

/* How many consecutive weights belong to one output channel. */
static int64_t run_length(const sp_op *op, int64_t weights)
{
    bool taps_last = op->filter_layout == SP_TAPS_LAST;
    if (!sp_kind_info_of(op->kind)->is_transposed)
        return taps_last ? weights / op->out_channels : 1;
    return taps_last ? weights / op->channels / (op->out_channels / op->groups) : 1;
}

static int64_t channel_of_run(const sp_op *op, int64_t run)
{
    if (!sp_kind_info_of(op->kind)->is_transposed)
        return run % op->out_channels;
    int64_t group_out = op->out_channels / op->groups, group_in = op->channels / op->groups;
    if (op->filter_layout == SP_TAPS_FIRST)
        return run % op->channels / group_in * group_out + run / op->channels % group_out;
    return run / group_out / group_in * group_out + run % group_out;
}

static void scale_filter(sp_compiler *compiler, const sp_op *op, sp_value filter,
                         const double *factors, void *scaled)
{
    const sp_graph *graph = compiler->graph;
    const void *weights = graph->values[filter].data;
    int64_t count = sp_shape_count(&graph->types[filter].shape), length = run_length(op, count);
    for (int64_t run = 0, i = 0; i < count && !compiler->meter.stopped; run++) {
        double factor = factors[channel_of_run(op, run)];
        for (int64_t end = i + length; i < end && sp_spend(&compiler->meter, 2); i++) {
            if (op->dtype == SP_FLOAT32)
                ((float *)scaled)[i] = (float)(((const float *)weights)[i] * factor);
            else
                ((double *)scaled)[i] = ((const double *)weights)[i] * factor;
        }
    }
}

static bool replace_filter(sp_compiler *compiler, sp_node_entry *conv, const sp_op *op,
                           const double *factors)
{
    sp_graph *graph = compiler->graph;
    sp_value old = conv->inputs[SP_WINDOW_FILTER], filter;
    void *weights = add_constant(graph, graph->types[old], &filter);
    if (!weights)
        return false;
    scale_filter(compiler, op, old, factors, weights);
    sp_drop_data(graph, old);
    graph->values[filter].readers = 1;
    conv->inputs[SP_WINDOW_FILTER] = filter;
    return true;
}

static bool replace_weights(sp_compiler *compiler, sp_node_entry *conv, const sp_node_entry *norm)
{
    sp_graph *graph = compiler->graph;
    sp_value old_bias = sp_input_of(conv, SP_WINDOW_BIAS), bias, factor_list;
    sp_op op;
    const sp_inference facts = sp_facts_of(graph);
    sp_window_op(conv, &facts, &op, NULL);
    const sp_shape channels = {1, {op.out_channels}};
    void *biases = add_constant(graph, (sp_tensor_type){op.dtype, channels}, &bias);
    double *factors = add_constant(graph, (sp_tensor_type){SP_FLOAT64, channels}, &factor_list);
    if (!biases || !factors)
        return false;
    bool scales = false;
    for (int64_t c = 0; c < op.out_channels && sp_spend(&compiler->meter, 32); c++) {
        double shifted =
            (old_bias ? element(graph, old_bias, c) : 0) - statistic(graph, norm, SP_NORM_MEAN, c);
        factors[c] = factor_of(graph, norm, c);
        scales |= factors[c] != 1;
        sp_store(op.dtype, biases, c,
                 (sp_scalar){shifted * factors[c] + statistic(graph, norm, SP_NORM_BIAS, c)});
    }
    conv->inputs[SP_WINDOW_BIAS] = bias;
    conv->def.input_count = (int)sp_max(conv->def.input_count, SP_WINDOW_BIAS + 1);
    return !scales || replace_filter(compiler, conv, &op, factors);
}

/* The batch norm's node becomes the one before it, and nothing reads the old one any more. */
static bool fold(sp_compiler *compiler, const sp_linear_source *source, sp_node_entry *norm)
{
    assert(source->conv);
    if (!replace_weights(compiler, source->conv, norm))
        return false;
    const sp_node_entry *before = source->transpose ? source->transpose : source->conv;
    norm->def = before->def;
    norm->def.inputs = norm->inputs;
    norm->is_matmul = before->is_matmul;
    for (int i = 0; i < before->def.input_count; i++)
        norm->inputs[i] = before->inputs[i];
    return true;
}

bool sp_lower_batch_norms(sp_compiler *compiler)
{
    const sp_graph *graph = compiler->graph;
    for (int i = 0; i < graph->program.count && !compiler->meter.stopped; i++) {
        sp_node_entry *norm = &graph->program.items[i];
        if (norm->def.kind != SP_NODE_BATCH_NORM)
            continue;
        if (!check_variances(compiler, norm))
            return false;
        norm->def.batch_norm.axis =
            (int)sp_mod(norm->def.batch_norm.axis, graph->types[norm->output].shape.rank);
        const sp_linear_source source = sp_find_convolution(graph, norm->inputs[SP_NORM_INPUT]);
        bool lowered = can_fold(graph, &source, norm) ? fold(compiler, &source, norm)
                                                      : make_affine(compiler, norm);
        if (!lowered)
            return false;
    }
    return true;
}
