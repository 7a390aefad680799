#include "core/graph/nodes/scalars.h"

#include <math.h>

/* ---- Functions ---- */

static double clip_to_unit(double x)
{
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double hard_swish(double x)
{
    return x * clip_to_unit(x / 6 + 0.5);
}

static double swish(double x)
{
    return x * sigmoid(x);
}

static double softplus(double x)
{
    return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

static double gelu(double x)
{
    return 0.5 * x * erfc(-x * M_SQRT1_2);
}

static double gelu_tanh(double x)
{
    return 0.5 * x * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
}

static double rsqrt_of(double x)
{
    return 1 / sqrt(x);
}

static double reciprocal(double x)
{
    return 1 / x;
}

static double negate(double x)
{
    return -x;
}

static double sign(double x)
{
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

/* Those with an alpha have no entry of their own. */
static const struct {
    const char *name;
    double (*apply)(double x);
} functions[SP_FUNCTION_COUNT] = {
    [SP_FUNCTION_SIGMOID] = {"sigmoid", sigmoid},
    [SP_FUNCTION_TANH] = {"tanh", tanh},
    [SP_FUNCTION_HARD_SIGMOID] = {"hard_sigmoid"},
    [SP_FUNCTION_HARD_SWISH] = {"hard_swish", hard_swish},
    [SP_FUNCTION_SWISH] = {"swish", swish},
    [SP_FUNCTION_LEAKY_RELU] = {"leaky_relu"},
    [SP_FUNCTION_ELU] = {"elu"},
    [SP_FUNCTION_SOFTPLUS] = {"softplus", softplus},
    [SP_FUNCTION_GELU] = {"gelu", gelu},
    [SP_FUNCTION_GELU_TANH] = {"gelu_tanh", gelu_tanh},
    [SP_FUNCTION_ERF] = {"erf", erf},
    [SP_FUNCTION_EXP] = {"exp", exp},
    [SP_FUNCTION_LOG] = {"log", log},
    [SP_FUNCTION_SQRT] = {"sqrt", sqrt},
    [SP_FUNCTION_RSQRT] = {"rsqrt", rsqrt_of},
    [SP_FUNCTION_RECIPROCAL] = {"reciprocal", reciprocal},
    [SP_FUNCTION_CEIL] = {"ceil", ceil},
    [SP_FUNCTION_FLOOR] = {"floor", floor},
    [SP_FUNCTION_ROUND] = {"round", nearbyint},
    [SP_FUNCTION_ABS] = {"abs", fabs},
    [SP_FUNCTION_NEGATE] = {"negate", negate},
    [SP_FUNCTION_SIGN] = {"sign", sign},
};

const char *sp_function_name(sp_function function)
{
    return (unsigned)function < SP_FUNCTION_COUNT ? functions[function].name : "unknown";
}

bool sp_function_takes_integers(sp_function function)
{
    return function == SP_FUNCTION_ABS || function == SP_FUNCTION_NEGATE ||
           function == SP_FUNCTION_SIGN;
}

static double apply_to_float(const sp_node *def, double x)
{
    double alpha = def->function.alpha;
    switch (def->function.kind) {
    case SP_FUNCTION_HARD_SIGMOID:
        return clip_to_unit(alpha * x + def->function.beta);
    case SP_FUNCTION_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case SP_FUNCTION_ELU:
        return x < 0 ? alpha * expm1(x) : x;
    default:
        return functions[def->function.kind].apply(x);
    }
}

static bool is_negative(sp_dtype dtype, sp_scalar integer)
{
    return sp_dtype_kind(dtype) == 'i' && integer.i < 0;
}

sp_scalar sp_apply_function(const sp_node *def, sp_dtype dtype, sp_scalar x)
{
    if (sp_dtype_kind(dtype) == 'f')
        return (sp_scalar){.f = apply_to_float(def, x.f)};
    if (def->function.kind == SP_FUNCTION_SIGN)
        return (sp_scalar){.i = is_negative(dtype, x) ? -1 : x.u != 0};
    bool negates = def->function.kind == SP_FUNCTION_NEGATE || is_negative(dtype, x);
    return (sp_scalar){.u = negates ? 0 - x.u : x.u};
}

/* ---- Arithmetic ---- */

static double combine_floats(sp_node_kind kind, double a, double b)
{
    switch (kind) {
    case SP_NODE_ADD:
        return a + b;
    case SP_NODE_SUBTRACT:
        return a - b;
    case SP_NODE_MULTIPLY:
        return a * b;
    case SP_NODE_DIVIDE:
        return a / b;
    case SP_NODE_MODULO: {
        double rest = fmod(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case SP_NODE_POWER:
        return pow(a, b);
    case SP_NODE_PRELU:
        return a < 0 ? a * b : a;
    case SP_NODE_MINIMUM:
        return isnan(a) || a < b ? a : b;
    default:
        return isnan(a) || a > b ? a : b;
    }
}

/* A negative power is truncated, and so is 0 unless the base is 1 or -1. */
static uint64_t raise_integer(__int128 base, __int128 exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, square = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits != 0; bits >>= 1, square *= square)
        result *= bits & 1 ? square : 1;
    return result;
}

/* 128 bits hold both kinds of 64-bit integer, and the quotient of the lowest one by -1. */
static uint64_t combine_integers(sp_node_kind kind, __int128 a, __int128 b)
{
    switch (kind) {
    case SP_NODE_ADD:
        return (uint64_t)(a + b);
    case SP_NODE_SUBTRACT:
        return (uint64_t)(a - b);
    case SP_NODE_MULTIPLY:
        return (uint64_t)a * (uint64_t)b;
    case SP_NODE_DIVIDE:
        return b == 0 ? 0 : (uint64_t)(a / b);
    case SP_NODE_MODULO:
        return b == 0 ? 0 : (uint64_t)((a % b + b) % b);
    case SP_NODE_POWER:
        return raise_integer(a, b);
    case SP_NODE_PRELU:
        return (uint64_t)a * (a < 0 ? (uint64_t)b : 1);
    case SP_NODE_MINIMUM:
        return (uint64_t)(a < b ? a : b);
    default:
        return (uint64_t)(a > b ? a : b);
    }
}

sp_scalar sp_apply_binary(sp_node_kind kind, sp_dtype dtype, sp_scalar a, sp_scalar b)
{
    char type = sp_dtype_kind(dtype);
    if (type == 'f')
        return (sp_scalar){.f = combine_floats(kind, a.f, b.f)};
    return (sp_scalar){.u = type == 'i' ? combine_integers(kind, a.i, b.i)
                                        : combine_integers(kind, a.u, b.u)};
}
