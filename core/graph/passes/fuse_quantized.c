/* A float node between dequantize nodes and a quantize node stands for one that works on the
 * integers. This makes it that node, with the float rules. The quantize node becomes it, and
 * nothing reads the old one any more. */
#include "core/base/arith.h"
#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/elementwise.h"
#include "core/graph/nodes/matmul.h"
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"

#include <math.h>

/* A quantize or dequantize node whose scales and zero points are given as constants. */
typedef struct boundary {
    const sp_node_entry *node;
    sp_value integers;
    sp_dtype dtype; /* of the integers */
    const float *scales;
    const void *zero_points; /* may be NULL */
    int64_t count;           /* of the scales, and of the zero points */
} boundary;

static bool read_boundary(const sp_graph *graph, const sp_node_entry *node, sp_node_kind kind,
                          boundary *b)
{
    if (!node || node->def.kind != kind || node->def.precision)
        return false;
    sp_value scale = node->inputs[SP_QUANTIZE_SCALE],
             zero_point = sp_input_of(node, SP_QUANTIZE_ZERO_POINT);
    sp_value integers = kind == SP_NODE_QUANTIZE ? node->output : node->inputs[SP_QUANTIZE_INPUT];
    *b = (boundary){node,
                    integers,
                    graph->types[integers].dtype,
                    graph->values[scale].data,
                    graph->values[zero_point].data,
                    sp_shape_count(&graph->types[scale].shape)};
    if (!b->scales || b->count < 1 || graph->types[scale].dtype != SP_FLOAT32)
        return false;
    return !zero_point ||
           (b->zero_points && sp_shape_count(&graph->types[zero_point].shape) == b->count);
}

static int32_t zero_point_of(const boundary *b, int64_t index)
{
    return b->zero_points ? (int32_t)sp_load(b->dtype, b->zero_points, index).i : 0;
}

static sp_scaling scaling_of(const boundary *b)
{
    return (sp_scaling){b->scales[0], zero_point_of(b, 0)};
}

static bool is_scale(float scale)
{
    return scale > 0 && isfinite(scale);
}

/* Bytes with one scale for the whole tensor. */
static bool is_activation(const boundary *b)
{
    return sp_is_byte(b->dtype) && b->count == 1 && is_scale(b->scales[0]);
}

static bool read_source(const sp_graph *graph, sp_value value, boundary *b)
{
    return read_boundary(graph, sp_producer_of(graph, value), SP_NODE_DEQUANTIZE, b);
}

static bool scales_alike(const boundary *a, const boundary *b)
{
    return a->dtype == b->dtype && a->scales[0] == b->scales[0] &&
           zero_point_of(a, 0) == zero_point_of(b, 0);
}

/* Makes `quantize` the node `fused`, with the integers behind its inputs. It borrows the inputs'
 * array, and gives the old node its own in return, since that is about to go. */
static void replace(const sp_graph *graph, sp_node_entry *quantize, sp_node_entry *old,
                    sp_node_entry fused)
{
    int operands = sp_count_operands(old);
    for (int i = 0; i < operands; i++)
        if (old->inputs[i])
            old->inputs[i] = sp_producer_of(graph, old->inputs[i])->inputs[SP_QUANTIZE_INPUT];
    fused.output = quantize->output;
    old->def = quantize->def;
    old->inputs = quantize->inputs;
    *quantize = fused;
}

/* ---- Convolutions ---- */

/* Whether the scales run along the output channels, where the op needs them. */
static bool read_filter(const sp_graph *graph, const sp_node_entry *conv, boundary *w)
{
    if (!read_source(graph, conv->inputs[SP_WINDOW_FILTER], w) || !sp_is_byte(w->dtype))
        return false;
    int rank = graph->types[w->integers].shape.rank;
    sp_filter_layout layout = conv->def.window.filter_layout;
    if (!sp_is_constant(graph, w->integers) || layout == SP_TAPS_ONLY)
        return false;
    return w->count == 1 ||
           sp_mod(w->node->def.quantize.axis, rank) == (layout == SP_TAPS_LAST ? 0 : rank - 1);
}

/* Its integers are added to the sums as they are, so their scale must be that of the sums. */
static bool suits_sums(sp_compiler *compiler, sp_value bias, const boundary *x, const boundary *w)
{
    boundary b = *w;
    if (bias && (!read_source(compiler->graph, bias, &b) || b.dtype != SP_INT32 ||
                 !sp_is_constant(compiler->graph, b.integers)))
        return false;
    for (int64_t i = 0; i < sp_max(b.count, w->count) && sp_spend(&compiler->meter, 8); i++) {
        float scale = w->scales[i % w->count], product = x->scales[0] * scale;
        if (!is_scale(scale) || !is_scale(product))
            return false;
        if (bias && (zero_point_of(&b, i % b.count) != 0 ||
                     !(fabsf(b.scales[i % b.count] - product) <= 1e-5F * product)))
            return false;
    }
    return !compiler->meter.stopped;
}

static bool fuse_convolution(sp_compiler *compiler, sp_node_entry *quantize, sp_node_entry *old,
                             const boundary *x, const boundary *y)
{
    sp_graph *graph = compiler->graph;
    sp_node_entry conv = *old;
    if (sp_can_lower_matmul(graph, &conv))
        sp_lower_matmul(&conv);
    sp_op *op = &conv.def.window;
    boundary w;
    if (conv.def.kind != SP_NODE_WINDOW || op->kind != SP_CONV || op->precision)
        return true;
    if (op->fill == SP_FILL_CONSTANT && op->fill_value.f != 0)
        return true;
    if (!read_filter(graph, &conv, &w) ||
        !suits_sums(compiler, sp_input_of(&conv, SP_WINDOW_BIAS), x, &w))
        return true;
    const float *scales = sp_keep(graph, w.scales, w.count, sizeof *scales);
    int32_t *zero_points = sp_keep(graph, NULL, w.count, sizeof *zero_points);
    if (!scales || !zero_points)
        return false;
    for (int64_t i = 0; i < w.count && sp_spend(&compiler->meter, 8); i++)
        zero_points[i] = zero_point_of(&w, i);
    if (op->fill == SP_FILL_CONSTANT)
        op->fill_value.i = zero_point_of(x, 0);
    op->output = (sp_operand){.has_dtype = true, .dtype = y->dtype};
    op->quantization = (sp_quantization){.rounding = SP_ROUND_FLOAT,
                                         .input_scale = x->scales[0],
                                         .output_scale = y->scales[0],
                                         .filter_scales = {scales, w.count},
                                         .input_zero_point = zero_point_of(x, 0),
                                         .output_zero_point = zero_point_of(y, 0),
                                         .filter_zero_points = {zero_points, w.count}};
    replace(graph, quantize, old, conv);
    return true;
}

/* ---- Other nodes ---- */

/* Whether each output element is one of the input's. */
static bool only_selects(const sp_node_entry *node)
{
    const sp_node *def = &node->def;
    if (def->kind == SP_NODE_WINDOW)
        return def->window.kind == SP_MAX_POOL && node->output_count == 1 &&
               def->window.fill != SP_FILL_CONSTANT;
    if (def->kind == SP_NODE_RESIZE)
        return def->resize.interpolation == SP_NEAREST &&
               def->resize.coordinates != SP_WITHIN_REGION;
    return sp_class_of(node)->view || def->kind == SP_NODE_BLOCKS;
}

static bool is_global_average(const sp_graph *graph, const sp_node *def, sp_value x)
{
    if (def->kind != SP_NODE_WINDOW || def->window.kind != SP_AVG_POOL || def->window.divisor)
        return false;
    for (int i = 0; i < graph->types[x].shape.rank - 2; i++)
        if (def->window.axes[i].kernel != SP_ANY_SIZE)
            return false;
    return def->window.pad_mode == SP_PAD_VALID && !def->window.precision;
}

static bool has_float_rule(const sp_node *def)
{
    if (def->kind == SP_NODE_REDUCE)
        return def->reduce.kind == SP_REDUCE_MEAN;
    return def->kind == SP_NODE_ADD || def->kind == SP_NODE_MULTIPLY ||
           def->kind == SP_NODE_CONCAT || def->kind == SP_NODE_FUNCTION;
}

static bool fuse_other(sp_graph *graph, sp_node_entry *quantize, sp_node_entry *old,
                       const boundary *y)
{
    sp_node_entry fused = *old;
    boundary x;
    for (int i = 0; i < old->def.input_count; i++)
        if (!read_source(graph, old->inputs[i], &x) || !is_activation(&x) || x.dtype != y->dtype)
            return true;
    sp_scaling *inputs = sp_keep(graph, NULL, old->def.input_count, sizeof *inputs);
    if (!inputs)
        return false;
    for (int i = 0; i < old->def.input_count; i++) {
        read_source(graph, old->inputs[i], &x);
        inputs[i] = scaling_of(&x);
    }
    fused.def.quantized = (sp_quantized){SP_IN_FLOAT, inputs, scaling_of(y)};
    replace(graph, quantize, old, fused);
    return true;
}

static bool fuse(sp_compiler *compiler, sp_node_entry *quantize, const boundary *y)
{
    sp_graph *graph = compiler->graph;
    sp_node_entry *old = sp_private_producer(graph, quantize->inputs[SP_QUANTIZE_INPUT]);
    boundary x;
    if (!old || old->def.precision || quantize->def.quantize.ties_away)
        return true;
    if (!read_source(graph, old->inputs[0], &x) || !is_activation(&x))
        return true;
    if (has_float_rule(&old->def))
        return fuse_other(graph, quantize, old, y);
    sp_node_entry fused = *old;
    if (is_global_average(graph, &old->def, x.integers) && x.dtype == y->dtype)
        fused.def.window.quantization = (sp_quantization){
            SP_ROUND_FLOAT_GLOBAL, x.scales[0], y->scales[0],
            .input_zero_point = zero_point_of(&x, 0), .output_zero_point = zero_point_of(y, 0)};
    else if (!only_selects(old) || !scales_alike(&x, y))
        return fuse_convolution(compiler, quantize, old, &x, y);
    replace(graph, quantize, old, fused);
    return true;
}

bool sp_fuse_quantized(sp_compiler *compiler)
{
    const sp_graph *graph = compiler->graph;
    for (int i = 0; i < graph->program.count; i++) {
        sp_node_entry *node = &graph->program.items[i];
        boundary y;
        bool quantizes = read_boundary(graph, node, SP_NODE_QUANTIZE, &y) && is_activation(&y);
        if (quantizes && !fuse(compiler, node, &y))
            return false;
    }
    return true;
}
