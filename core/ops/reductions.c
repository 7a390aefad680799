#include "core/ops/reductions.h"

#include "core/ops/quantization.h"

#include <math.h>

bool sp_is_greater(sp_dtype type, sp_scalar a, sp_scalar b)
{
    char kind = sp_dtype_kind(type);
    return kind == 'f' ? a.f > b.f : kind == 'i' ? a.i > b.i : a.u > b.u;
}

sp_scalar sp_scalar_add(sp_dtype type, sp_scalar a, sp_scalar b)
{
    if (sp_dtype_kind(type) == 'f')
        return sp_narrow(type, (sp_scalar){.f = a.f + b.f});
    return sp_narrow(type, (sp_scalar){.u = a.u + b.u});
}

sp_scalar sp_scalar_subtract(sp_dtype type, sp_scalar a, sp_scalar b)
{
    if (sp_dtype_kind(type) == 'f')
        return sp_narrow(type, (sp_scalar){.f = a.f - b.f});
    return sp_narrow(type, (sp_scalar){.u = a.u - b.u});
}

void sp_add_product(sp_accumulator *accumulator, sp_term term)
{
    accumulator->result.f += term.input.f * term.weight.f;
}

void sp_add_input(sp_accumulator *accumulator, sp_term term)
{
    accumulator->result.f += term.input.f;
}

void sp_add_quantized_product(sp_accumulator *accumulator, sp_term term)
{
    int64_t input = term.input.i - accumulator->op->quantization.input_zero_point;
    accumulator->result.u += (uint64_t)(input * (term.weight.i - accumulator->filter_zero_point));
}

void sp_add_quantized_input(sp_accumulator *accumulator, sp_term term)
{
    const sp_quantization *q = &accumulator->op->quantization;
    int64_t input = term.input.i - q->input_zero_point;
    accumulator->result.u += (uint64_t)input;
    accumulator->dequantized += (float)input * sp_scale_or_one(q->input_scale);
}

void sp_divide_sum(sp_accumulator *accumulator)
{
    int64_t divisor = accumulator->op->divisor;
    if (accumulator->cells > 0)
        accumulator->result.f /= (double)(divisor ? divisor : accumulator->cells);
}

/* The last bit of pow() differs between C libraries and CPUs. So the usual powers and their roots
 * take only operations whose results IEEE 754 fixes. */
static bool is_small_whole(double p)
{
    return p >= 1 && p <= 8 && p == floor(p);
}

static double power_of(double x, double p)
{
    if (!is_small_whole(p))
        return pow(x, p);
    double power = x;
    for (int i = 1; i < (int)p; i++)
        power *= x;
    return power;
}

static double root_of(double x, double p)
{
    if (p == 1)
        return x;
    if (!is_small_whole(p) || x <= 0 || !isfinite(x))
        return pow(x, 1 / p);
    if (p == 2)
        return sqrt(x);
    /* Newton's method starts above the root, and descends until rounding stops it. */
    int exponent;
    frexp(x, &exponent);
    double root, next = ldexp(1, (int)ceil(exponent / p));
    do {
        root = next;
        next = root - (root - x / power_of(root, p - 1)) / p;
    } while (next < root);
    return root;
}

void sp_add_power(sp_accumulator *accumulator, sp_term term)
{
    const sp_norm *norm = &accumulator->op->norm;
    double base = norm->keeps_signs ? term.input.f : fabs(term.input.f);
    accumulator->result.f += power_of(base, norm->p);
}

void sp_take_root(sp_accumulator *accumulator)
{
    const sp_op *op = accumulator->op;
    double sum = accumulator->result.f, taps = 1;
    for (int i = 0; i < op->rank; i++)
        taps *= (double)op->axes[i].kernel;
    if (op->norm.rescales && accumulator->cells > 0)
        sum *= taps / (double)accumulator->cells;
    accumulator->result.f = root_of(sum, op->norm.p);
}

void sp_keep_last(sp_accumulator *accumulator, sp_term term)
{
    accumulator->result = term.input;
}

void sp_keep_maximum(sp_accumulator *accumulator, sp_term term)
{
    sp_nan_rule rule = accumulator->op->nan_rule;
    bool is_float = sp_dtype_kind(accumulator->type) == 'f';
    bool is_first = accumulator->cells == 0;

    bool wins = sp_is_greater(accumulator->type, term.input, accumulator->result);
    if (rule == SP_NAN_PROPAGATES)
        wins |= is_float && isnan(term.input.f);
    else if (rule == SP_NAN_IF_FIRST)
        wins |= is_first;
    else if (rule == SP_NAN_RESTARTS)
        wins |= is_float && (isnan(term.input.f) || isnan(accumulator->result.f));
    if (wins)
        accumulator->result = term.input;
    if (wins || is_first)
        accumulator->index = term.index;
}

void sp_dilate_term(sp_accumulator *accumulator, sp_term term)
{
    sp_scalar sum = sp_scalar_add(accumulator->type, term.input, term.weight);
    if (sp_is_greater(accumulator->type, sum, accumulator->result))
        accumulator->result = sum;
}

void sp_erode_term(sp_accumulator *accumulator, sp_term term)
{
    sp_scalar difference = sp_scalar_subtract(accumulator->type, term.input, term.weight);
    if (sp_is_greater(accumulator->type, accumulator->result, difference))
        accumulator->result = difference;
}
