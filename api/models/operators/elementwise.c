/* The operators that work element by element. */
#include "api/models/operators/tables.h"

#include <math.h>

static sp_value apply(operation *o, sp_function function, double alpha, double beta)
{
    sp_node node = {.kind = SP_NODE_FUNCTION, .function = {function, alpha, beta}};
    node.precision = o->precision;
    return BUILD(o->b, node, o->inputs[0]);
}

static sp_value combine(operation *o, sp_node_kind kind, sp_value a, sp_value b)
{
    return BUILD(o->b, ((sp_node){.kind = kind, .precision = o->precision}), a, b);
}

/* ---- Functions ---- */

static sp_value build_function(operation *o)
{
    return apply(o, (sp_function)o->row->variant, 0, 0);
}

static sp_value build_leaky_relu(operation *o)
{
    return apply(o, SP_FUNCTION_LEAKY_RELU, operation_number(o, "alpha", 0.01F), 0);
}

static sp_value build_elu(operation *o)
{
    return apply(o, SP_FUNCTION_ELU, operation_number(o, "alpha", 1), 0);
}

/* A constant of the input's type, which must be a float. */
static sp_value number(operation *o, double value)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    if (sp_dtype_kind(dtype) != 'f')
        return operation_decline(o, "it on integers");
    return builder_scalar(o->b, dtype, (sp_scalar){.f = value});
}

static sp_value build_selu(operation *o)
{
    sp_value elu = apply(o, SP_FUNCTION_ELU, operation_number(o, "alpha", 1.67326324F), 0);
    return combine(o, SP_NODE_MULTIPLY, elu, number(o, operation_number(o, "gamma", 1.05070099F)));
}

static sp_value build_celu(operation *o)
{
    double alpha = operation_number(o, "alpha", 1);
    if (alpha <= 0)
        return operation_decline(o, "it with an alpha of 0 or less");
    sp_node elu = {.kind = SP_NODE_FUNCTION, .function = {SP_FUNCTION_ELU, 1}};
    sp_value scale = number(o, alpha);
    sp_value bent = BUILD(o->b, elu, combine(o, SP_NODE_DIVIDE, o->inputs[0], scale));
    return combine(o, SP_NODE_MULTIPLY, bent, scale);
}

static sp_value build_softsign(operation *o)
{
    sp_value divisor = combine(o, SP_NODE_ADD, apply(o, SP_FUNCTION_ABS, 0, 0), number(o, 1));
    return combine(o, SP_NODE_DIVIDE, o->inputs[0], divisor);
}

static sp_value build_hard_sigmoid(operation *o)
{
    double alpha = operation_number(o, "alpha", 0.2F);
    return apply(o, SP_FUNCTION_HARD_SIGMOID, alpha, operation_number(o, "beta", 0.5));
}

static sp_value build_gelu(operation *o)
{
    bool uses_tanh = operation_word(o, "approximate", (const char *const[]){"none", "tanh", NULL});
    return apply(o, uses_tanh ? SP_FUNCTION_GELU_TANH : SP_FUNCTION_GELU, 0, 0);
}

static sp_value build_swish(operation *o)
{
    if (operation_number(o, "alpha", 1) != 1)
        return operation_decline(o, "it with an alpha other than 1");
    return apply(o, SP_FUNCTION_SWISH, 0, 0);
}

static sp_value build_mish(operation *o)
{
    sp_node tanh_node = {.kind = SP_NODE_FUNCTION, .function.kind = SP_FUNCTION_TANH};
    sp_value gate = BUILD(o->b, tanh_node, apply(o, SP_FUNCTION_SOFTPLUS, 0, 0));
    return combine(o, SP_NODE_MULTIPLY, o->inputs[0], gate);
}

/* ---- Clips ---- */

static sp_node clip_without_bounds(const operation *o)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    sp_node node = {.kind = SP_NODE_CLIP, .precision = o->precision};
    bool is_float = sp_dtype_kind(dtype) == 'f';
    node.clip.low = is_float ? (sp_scalar){.f = -INFINITY} : sp_dtype_lowest(dtype);
    node.clip.high = is_float ? (sp_scalar){.f = INFINITY} : sp_dtype_highest(dtype);
    return node;
}

static bool is_ordered(sp_scalar low, sp_scalar high, sp_dtype dtype)
{
    char kind = sp_dtype_kind(dtype);
    return kind == 'f' ? low.f <= high.f : kind == 'i' ? low.i <= high.i : low.u <= high.u;
}

static sp_value build_relu(operation *o)
{
    sp_node clip = clip_without_bounds(o);
    clip.clip.low = (sp_scalar){0};
    return BUILD(o->b, clip, o->inputs[0]);
}

/* Leaves *bound alone if the operand is absent. Returns false if it is known only during a run. */
static bool read_bound(operation *o, sp_value operand, sp_scalar *bound)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    tensor t = operation_tensor(o, operand);
    if (!operand || t.count == 0)
        return true;
    if (!t.data || t.count != 1)
        return false;
    sp_scalar value = tensor_at(&t, 0);
    if (sp_dtype_kind(t.dtype) == 'f' && sp_dtype_kind(dtype) == 'f')
        value = sp_narrow(dtype, value);
    else if (t.dtype != dtype)
        return false;
    *bound = value;
    return true;
}

static sp_value build_clip(operation *o)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    /* An old opset's attribute is a float32, whatever the input's type. */
    sp_dtype wide = o->opset < 11 ? SP_FLOAT32 : dtype;
    sp_value low = operation_operand(o, 1, "min", wide),
             high = operation_operand(o, 2, "max", wide);
    sp_node node = clip_without_bounds(o);
    if (!read_bound(o, low, &node.clip.low) || !read_bound(o, high, &node.clip.high)) {
        sp_value raised = low ? combine(o, SP_NODE_MAXIMUM, o->inputs[0], low) : o->inputs[0];
        return high ? combine(o, SP_NODE_MINIMUM, raised, high) : raised;
    }
    if (!is_ordered(node.clip.low, node.clip.high, dtype)) {
        if (operation_is_step(o))
            return operation_fail(o, "min", "min must be a number no greater than max");
        node.clip.low = node.clip.high; /* ONNX makes every output the upper bound. */
    }
    return BUILD(o->b, node, o->inputs[0]);
}

/* ---- Arithmetic ---- */

static sp_value second_operand(operation *o)
{
    return operation_required(o, 1, "other", operation_input_type(o).dtype);
}

static sp_value build_binary(operation *o)
{
    return combine(o, (sp_node_kind)o->row->variant, o->inputs[0], second_operand(o));
}

static sp_value build_chain(operation *o)
{
    sp_value result = o->inputs[0];
    for (int i = 1; i < o->input_count; i++)
        result = combine(o, (sp_node_kind)o->row->variant, result, o->inputs[i]);
    return result;
}

static sp_value build_modulo(operation *o)
{
    if (operation_flag(o, "fmod", false))
        return operation_decline(o, "it with fmod");
    return build_binary(o);
}

static sp_value build_power(operation *o)
{
    sp_dtype dtype = operation_input_type(o).dtype;
    sp_value exponent = second_operand(o);
    if (sp_dtype_kind(dtype) != 'f' && sp_dtype_kind(builder_type(o->b, exponent).dtype) == 'f')
        return operation_decline(o, "an integer to the power of a float");
    return combine(o, SP_NODE_POWER, o->inputs[0], builder_cast(o->b, exponent, dtype));
}

/* ---- Types ---- */

/* These two attributes concern only 8-bit floats. */
static void skip_float8_options(operation *o)
{
    operation_take(o, "saturate");
    operation_take(o, "round_mode");
}

static sp_value build_cast(operation *o)
{
    sp_dtype dtype = operation_dtype(o, "to", OWN_DTYPE);
    skip_float8_options(o);
    if (dtype == OWN_DTYPE)
        return operation_fail(o, "to", "it needs to, an element type");
    return builder_cast(o->b, o->inputs[0], dtype);
}

static sp_value build_cast_like(operation *o)
{
    skip_float8_options(o);
    return builder_cast(o->b, o->inputs[0], builder_type(o->b, second_operand(o)).dtype);
}

/* A JSON step has a value of its own, which its precision may round. */
static sp_value build_identity(operation *o)
{
    return operation_is_step(o) ? BUILD(o->b, clip_without_bounds(o), o->inputs[0]) : o->inputs[0];
}

static sp_value build_dropout(operation *o)
{
    sp_value mode = operation_operand(o, 2, "training_mode", SP_UINT8);
    tensor trains = operation_tensor(o, mode);
    operation_take(o, "ratio");
    operation_take(o, "seed");
    if (mode && (!trains.data || trains.count != 1 || tensor_at(&trains, 0).u != 0))
        return operation_decline(o, "it in training_mode");
    return o->inputs[0];
}

#define UNARY(name, onnx_name, build)                                                              \
    {                                                                                              \
        name, onnx_name, build, 1, .keeps_all_axes = true                                          \
    }
#define FUNCTION(name, onnx_name, function)                                                        \
    {                                                                                              \
        name, onnx_name, build_function, 1, function, .keeps_all_axes = true                       \
    }

static const operator_row rows[] = {
    UNARY("relu", "Relu", build_relu),
    UNARY("leaky_relu", "LeakyRelu", build_leaky_relu),
    UNARY("elu", "Elu", build_elu),
    UNARY("selu", "Selu", build_selu),
    UNARY("celu", "Celu", build_celu),
    UNARY("softsign", "Softsign", build_softsign),
    UNARY("gelu", "Gelu", build_gelu),
    UNARY("swish", "Swish", build_swish),
    UNARY("mish", "Mish", build_mish),
    UNARY("hard_sigmoid", "HardSigmoid", build_hard_sigmoid),
    FUNCTION("hard_swish", "HardSwish", SP_FUNCTION_HARD_SWISH),
    FUNCTION("sigmoid", "Sigmoid", SP_FUNCTION_SIGMOID),
    FUNCTION("tanh", "Tanh", SP_FUNCTION_TANH),
    FUNCTION("softplus", "Softplus", SP_FUNCTION_SOFTPLUS),
    FUNCTION("erf", "Erf", SP_FUNCTION_ERF),
    FUNCTION("exp", "Exp", SP_FUNCTION_EXP),
    FUNCTION("log", "Log", SP_FUNCTION_LOG),
    FUNCTION("sqrt", "Sqrt", SP_FUNCTION_SQRT),
    FUNCTION("reciprocal", "Reciprocal", SP_FUNCTION_RECIPROCAL),
    FUNCTION("ceil", "Ceil", SP_FUNCTION_CEIL),
    FUNCTION("floor", "Floor", SP_FUNCTION_FLOOR),
    FUNCTION("round", "Round", SP_FUNCTION_ROUND),
    FUNCTION("abs", "Abs", SP_FUNCTION_ABS),
    FUNCTION("negate", "Neg", SP_FUNCTION_NEGATE),
    FUNCTION("sign", "Sign", SP_FUNCTION_SIGN),
    {"clip", "Clip", build_clip, 3, .keeps_all_axes = true},
    {"add", "Add", build_binary, 2, SP_NODE_ADD},
    {"add", "Sum", build_chain, MANY, SP_NODE_ADD, .only_in_files = true},
    {"subtract", "Sub", build_binary, 2, SP_NODE_SUBTRACT},
    {"multiply", "Mul", build_binary, 2, SP_NODE_MULTIPLY},
    {"divide", "Div", build_binary, 2, SP_NODE_DIVIDE},
    {"modulo", "Mod", build_modulo, 2, SP_NODE_MODULO},
    {"power", "Pow", build_power, 2},
    {"prelu", "PRelu", build_binary, 2, SP_NODE_PRELU},
    {"minimum", "Min", build_chain, MANY, SP_NODE_MINIMUM},
    {"maximum", "Max", build_chain, MANY, SP_NODE_MAXIMUM},
    UNARY("cast", "Cast", build_cast),
    {"cast", "CastLike", build_cast_like, 2, .only_in_files = true},
    UNARY("identity", "Identity", build_identity),
    {"identity", "Dropout", build_dropout, 3, .only_in_files = true},
};

const operator_table elementwise_operators = {rows, COUNT_OF(rows)};
