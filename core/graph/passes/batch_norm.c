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

/* 16-bit floats would lose too much in the rewritten weights, and a shared filter would need a
 * copy. */
static bool can_fold(const sp_graph *graph, const sp_node_entry *conv, const sp_node_entry *norm)
{
    if (!conv || conv->def.kind != SP_NODE_WINDOW ||
        !sp_kind_info_of(conv->def.window.kind)->is_convolution)
        return false;
    const sp_op *op = &conv->def.window;
    const sp_tensor_type *y = &graph->types[conv->output];
    int axis = sp_channel_axis(op->layout, y->shape.rank);
    if (op->filter_layout == SP_TAPS_ONLY || norm->def.batch_norm.axis != axis ||
        count_channels(graph, norm) != y->shape.sizes[axis])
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
    int64_t count = sp_shape_count(&graph->types[filter].shape), length = run_length(op, count);
    for (int64_t run = 0, i = 0; i < count && !compiler->meter.stopped; run++) {
        double factor = factors[channel_of_run(op, run)];
        for (int64_t end = i + length; i < end && sp_spend(&compiler->meter, STEPS_PER_ELEMENT);
             i++)
            sp_store(op->dtype, scaled, i, (sp_scalar){element(graph, filter, i) * factor});
    }
}

/* The batch norm's node becomes the convolution, and nothing reads the old one any more. */
static bool fold(sp_compiler *compiler, const sp_node_entry *conv, sp_node_entry *norm)
{
    sp_graph *graph = compiler->graph;
    sp_value old_filter = conv->inputs[SP_WINDOW_FILTER],
             old_bias = sp_input_of(conv, SP_WINDOW_BIAS);
    sp_value filter, bias, factor_list;
    sp_op op;
    const sp_inference facts = sp_facts_of(graph);
    sp_window_op(conv, &facts, &op, NULL);
    const sp_shape channels = {1, {op.out_channels}};
    void *weights = add_constant(graph, graph->types[old_filter], &filter);
    void *biases = add_constant(graph, (sp_tensor_type){op.dtype, channels}, &bias);
    double *factors = add_constant(graph, (sp_tensor_type){SP_FLOAT64, channels}, &factor_list);
    if (!weights || !biases || !factors)
        return false;
    for (int64_t c = 0; c < op.out_channels && sp_spend(&compiler->meter, 32); c++) {
        double shifted =
            (old_bias ? element(graph, old_bias, c) : 0) - statistic(graph, norm, SP_NORM_MEAN, c);
        factors[c] = factor_of(graph, norm, c);
        sp_store(op.dtype, biases, c,
                 (sp_scalar){shifted * factors[c] + statistic(graph, norm, SP_NORM_BIAS, c)});
    }
    scale_filter(compiler, &op, old_filter, factors, weights);
    sp_drop_data(graph, old_filter);
    graph->values[filter].readers = 1;

    norm->def = conv->def;
    norm->def.inputs = norm->inputs;
    norm->def.input_count = SP_WINDOW_SIZES + 1;
    norm->is_matmul = conv->is_matmul;
    norm->inputs[SP_WINDOW_SIZES] = sp_input_of(conv, SP_WINDOW_SIZES);
    norm->inputs[SP_WINDOW_INPUT] = conv->inputs[SP_WINDOW_INPUT];
    norm->inputs[SP_WINDOW_FILTER] = filter;
    norm->inputs[SP_WINDOW_BIAS] = bias;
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
        const sp_node_entry *conv = sp_private_producer(graph, norm->inputs[SP_NORM_INPUT]);
        bool lowered =
            can_fold(graph, conv, norm) ? fold(compiler, conv, norm) : make_affine(compiler, norm);
        if (!lowered)
            return false;
    }
    return true;
}
