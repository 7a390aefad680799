#include "core/graph/nodes/quantized.h"

#include "core/base/arith.h"
#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/fixed_point.h"
#include "core/graph/nodes/parameters.h"
#include "core/graph/nodes/scalars.h"

#include <math.h>

/* ---- Checks ---- */

static bool holds(sp_dtype dtype, int64_t integer)
{
    return sp_narrow(dtype, (sp_scalar){.i = integer}).i == integer;
}

static bool check_scaling(sp_dtype dtype, sp_scaling scaling, sp_error *error)
{
    if (!sp_is_byte(dtype) && dtype != SP_INT16)
        return sp_fail(error, SP_TYPE_ERROR, "dtype",
                       "a quantized value must be int8, uint8 or int16, got %s",
                       sp_dtype_name(dtype));
    if (!(scaling.scale > 0) || isinf(scaling.scale))
        return sp_fail(error, SP_VALUE_ERROR, "scale", "a scale must be finite and above 0, got %g",
                       scaling.scale);
    if (dtype == SP_INT16 ? scaling.zero_point != 0 : !holds(dtype, scaling.zero_point))
        return sp_fail(error, SP_VALUE_ERROR, "zero_point", "%d is no zero point for %s",
                       scaling.zero_point, sp_dtype_name(dtype));
    return true;
}

/* Whether runtimes agree on a fixed-point form of the node, and that is the one here. */
static bool has_fixed_form(const sp_node *def, sp_dtype dtype)
{
    const sp_scaling *output = &def->quantized.output;
    switch (def->kind) {
    case SP_NODE_FUNCTION:
        if (def->function.kind == SP_FUNCTION_RSQRT)
            return false;
        return sp_is_byte(dtype) || def->function.kind == SP_FUNCTION_LEAKY_RELU;
    case SP_NODE_SOFTMAX:
        if (!sp_is_byte(dtype) || def->softmax.takes_log || !(def->softmax.beta >= 0))
            return false;
        return fabsf(output->scale * 256 - 1) < 1e-3F &&
               output->zero_point == sp_dtype_lowest(dtype).i;
    case SP_NODE_DIVIDE:
    case SP_NODE_MODULO:
    case SP_NODE_POWER:
        return false;
    default:
        return true;
    }
}

bool sp_check_quantized(const sp_node_entry *node, const sp_inference *facts, int inputs,
                        sp_error *error)
{
    const sp_node *def = &node->def;
    const sp_quantized *q = &def->quantized;
    sp_dtype dtype = facts->types[node->output].dtype;
    if (!check_scaling(dtype, q->output, error))
        return false;
    if (q->clamps && (q->low > q->high || !holds(dtype, q->low) || !holds(dtype, q->high)))
        return sp_fail(error, SP_VALUE_ERROR, "clamp", "%d..%d is no range of %s", q->low, q->high,
                       sp_dtype_name(dtype));
    bool only_copies =
        def->kind == SP_NODE_RESIZE || (def->kind == SP_NODE_CONCAT && !sp_is_byte(dtype));
    for (int i = 0; i < inputs; i++) {
        if (!check_scaling(sp_input_type(node, facts, i)->dtype, q->inputs[i], error))
            return false;
        if (only_copies && sp_is_rescaled(def, i))
            return sp_fail(error, SP_VALUE_ERROR, "scale",
                           "the output must keep the input's scale and zero point, with no clamp");
    }
    if (def->kind == SP_NODE_REDUCE && def->reduce.kind == SP_REDUCE_PRODUCT)
        return sp_fail(error, SP_VALUE_ERROR, "kind", "a product cannot be quantized");
    if (q->rule == SP_IN_FIXED_POINT && !has_fixed_form(def, dtype))
        return sp_fail(error, SP_VALUE_ERROR, "rule",
                       "it has no fixed-point form for %s with this output scale and zero point",
                       sp_dtype_name(dtype));
    return true;
}

bool sp_is_rescaled(const sp_node *def, int input)
{
    const sp_quantized *q = &def->quantized;
    return q->clamps || q->inputs[input].scale != q->output.scale ||
           q->inputs[input].zero_point != q->output.zero_point;
}

/* ---- Steps ---- */

static bool is_fixed(const sp_node *def)
{
    return def->quantized.rule == SP_IN_FIXED_POINT;
}

static int64_t scale_by(int64_t integer, double real)
{
    sp_multiplier m = sp_split_multiplier(fabs(real));
    return sp_fixed_scale(real < 0 ? -integer : integer, m);
}

float sp_dequantize(sp_scaling scaling, int64_t integer)
{
    return (float)(integer - scaling.zero_point) * scaling.scale;
}

int64_t sp_finish_quantized(const sp_node *def, sp_dtype dtype, int64_t result)
{
    const sp_quantized *q = &def->quantized;
    int64_t low = q->clamps ? q->low : sp_dtype_lowest(dtype).i;
    int64_t high = q->clamps ? q->high : sp_dtype_highest(dtype).i;
    return sp_min(sp_max(result + q->output.zero_point, low), high);
}

int64_t sp_round_quantized(const sp_node *def, sp_dtype dtype, float result)
{
    sp_scalar rounded = {is_fixed(def) ? roundf(result) : nearbyintf(result)};
    return sp_finish_quantized(def, dtype, sp_cast_scalar(SP_INT32, SP_FLOAT32, rounded).i);
}

/* ---- One input ---- */

/* Its float steps are those of the runtimes that have a fixed-point rule. */
static int64_t map_fixed(const sp_node *def, sp_scaling from, sp_dtype to, int64_t integer)
{
    float scale = def->quantized.output.scale, inverse = 1 / scale;
    int64_t x = integer - from.zero_point;
    if (def->kind == SP_NODE_CAST)
        return sp_finish_quantized(def, to, scale_by(x, (double)from.scale / scale));
    if (def->kind == SP_NODE_CONCAT) {
        float ratio = from.scale * inverse;
        return sp_round_quantized(def, to, (float)integer * ratio - (float)from.zero_point * ratio);
    }
    switch (def->function.kind) {
    case SP_FUNCTION_HARD_SWISH:
        return sp_finish_quantized(def, to, sp_fixed_hard_swish((int32_t)x, from.scale, scale));
    case SP_FUNCTION_LEAKY_RELU: {
        float slope = x < 0 ? (float)def->function.alpha : 1;
        return sp_finish_quantized(def, to, scale_by(x, from.scale * slope / scale));
    }
    case SP_FUNCTION_ABS:
        return sp_finish_quantized(def, to, scale_by(x < 0 ? -x : x, from.scale / scale));
    default: {
        sp_scalar real =
            sp_apply_function(def, SP_FLOAT32, (sp_scalar){sp_dequantize(from, integer)});
        return sp_round_quantized(def, to, (float)real.f * inverse);
    }
    }
}

int64_t sp_map_quantized(const sp_node *def, int input, sp_dtype to, int64_t integer)
{
    sp_scaling from = def->quantized.inputs[input];
    if (is_fixed(def))
        return map_fixed(def, from, to, integer);
    sp_scalar real = {sp_dequantize(from, integer)};
    if (def->kind == SP_NODE_FUNCTION)
        real = sp_apply_function(def, SP_FLOAT32, real);
    return sp_round_quantized(def, to, (float)real.f / def->quantized.output.scale);
}

void sp_fill_table(const sp_node *def, int input, sp_dtype from, sp_dtype to, sp_byte_table *table)
{
    int64_t lowest = sp_dtype_lowest(from).i;
    for (int64_t integer = lowest; integer < lowest + 256; integer++)
        table->entries[(uint8_t)integer] = (uint8_t)sp_map_quantized(def, input, to, integer);
}

/* ---- Two inputs ---- */

bool sp_find_combination(const sp_node *def, sp_dtype dtype, sp_combination *combination_out)
{
    if (def->kind != SP_NODE_ADD && def->kind != SP_NODE_SUBTRACT && def->kind != SP_NODE_MULTIPLY)
        return false;
    const sp_scaling a = def->quantized.inputs[0], b = def->quantized.inputs[1];
    const sp_scaling y = def->quantized.output;
    sp_combination c = {.dtype = dtype,
                        .multiplies = def->kind == SP_NODE_MULTIPLY,
                        .subtracts = def->kind == SP_NODE_SUBTRACT,
                        .in_float = !is_fixed(def),
                        .zero_points = {a.zero_point, b.zero_point, y.zero_point},
                        .low = (int32_t)sp_finish_quantized(def, dtype, INT32_MIN),
                        .high = (int32_t)sp_finish_quantized(def, dtype, INT32_MAX),
                        .headroom = dtype == SP_INT16 ? 15 : 20,
                        .offset = (float)y.zero_point};
    if (c.multiplies) {
        c.ratios[0] = a.scale * b.scale / y.scale;
        c.multipliers[2] = sp_split_multiplier(c.ratios[0]);
    } else {
        double common = 2.0 * fmaxf(a.scale, b.scale);
        c.multipliers[0] = sp_split_multiplier(a.scale / common);
        c.multipliers[1] = sp_split_multiplier(b.scale / common);
        c.multipliers[2] = sp_split_multiplier(common / ldexp(y.scale, c.headroom));
        c.ratios[0] = a.scale / y.scale;
        c.ratios[1] = (c.subtracts ? -b.scale : b.scale) / y.scale;
        c.offset -= fmaf(c.ratios[0], (float)a.zero_point, c.ratios[1] * (float)b.zero_point);
    }
    *combination_out = c;
    return true;
}

int64_t sp_combine_quantized(const sp_node *def, sp_dtype dtype, int64_t a, int64_t b)
{
    const sp_scaling *from = def->quantized.inputs;
    float scale = def->quantized.output.scale;
    if (is_fixed(def) && def->kind == SP_NODE_PRELU) {
        int64_t x = a - from[0].zero_point, slope = b - from[1].zero_point;
        return sp_finish_quantized(def, dtype,
                                   x < 0
                                       ? scale_by(x * slope, from[0].scale * from[1].scale / scale)
                                       : scale_by(x, from[0].scale / scale));
    }
    sp_scalar real = sp_apply_binary(def->kind, SP_FLOAT32, (sp_scalar){sp_dequantize(from[0], a)},
                                     (sp_scalar){sp_dequantize(from[1], b)});
    return sp_round_quantized(def, dtype, (float)real.f / scale);
}

/* ---- Reductions ---- */

sp_conclusion sp_plan_conclusion(const sp_node *def, int64_t count)
{
    const sp_scaling from = def->quantized.inputs[0];
    float scale = def->quantized.output.scale;
    sp_reduce_kind kind = def->reduce.kind;
    int64_t terms = kind == SP_REDUCE_MAX || kind == SP_REDUCE_MIN ? 1 : count;
    int64_t divisor = kind == SP_REDUCE_MEAN ? sp_max(count, 1) : 1;
    /* The divisor joins the multiplier, which first gains as many bits as it will lose. */
    sp_multiplier m = sp_split_multiplier((double)from.scale / scale);
    int64_t bits =
        sp_min(sp_min(63 - __builtin_clzll((uint64_t)divisor), 32), m.shift - SP_LEAST_SHIFT);
    m = (sp_multiplier){(int32_t)(((int64_t)m.multiplier << bits) / divisor),
                        m.shift - (int32_t)bits};
    return (sp_conclusion){from.zero_point * terms, from.scale / (scale * (float)divisor), m};
}

int64_t sp_conclude_reduction(const sp_node *def, sp_dtype dtype, const sp_conclusion *conclusion,
                              int64_t folded)
{
    int64_t total = folded - conclusion->offset;
    if (!is_fixed(def))
        return sp_round_quantized(def, dtype, (float)total * conclusion->ratio);
    return sp_finish_quantized(def, dtype, sp_fixed_scale(total, conclusion->multiplier));
}
