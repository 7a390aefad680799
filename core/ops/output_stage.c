#include "core/ops/output_stage.h"

#include "core/base/arith.h"
#include "core/ops/quantization.h"

#include <math.h>

sp_scalar sp_apply_bias(const sp_problem *problem, const void *bias, int64_t channel,
                        sp_scalar result)
{
    if (bias && problem->kind->is_convolution)
        result.f += sp_load_operand(problem, &problem->op.bias, bias, channel).f;
    return sp_narrow(problem->value_type, result);
}

sp_stages sp_conclude_quantized(const sp_problem *problem, const void *bias, int64_t channel,
                                const sp_accumulator *accumulator)
{
    const sp_op *op = &problem->op;
    int64_t result = accumulator->result.i, cells = accumulator->cells;
    if (problem->kind->is_convolution)
        return sp_requantize(op, channel, result,
                             bias ? sp_load(op->bias.dtype, bias, channel) : (sp_scalar){0});
    if (problem->kind->reduction == SP_WINDOW_SUM)
        return sp_requantize_average(op, (sp_window_sum){result, accumulator->dequantized, cells,
                                                         op->divisor ? op->divisor : cells});
    sp_bounds clamp = sp_clamp_of(op);
    return (sp_stages){.unclamped = result, .output = sp_clamp(result, clamp.low, clamp.high)};
}

sp_scalar sp_output_of_no_taps(const sp_problem *problem, const void *bias, int64_t channel)
{
    if (!sp_is_quantized(&problem->op))
        return sp_apply_bias(problem, bias, channel, problem->identity);
    const sp_accumulator empty = {.result = problem->identity};
    return (sp_scalar){.i = sp_conclude_quantized(problem, bias, channel, &empty).output};
}

static sp_scalar apply_epilogue(sp_dtype dtype, const sp_epilogue *epilogue, int64_t cell,
                                sp_scalar value)
{
    if (epilogue->other) {
        sp_scalar other = sp_load(dtype, epilogue->other, cell);
        value = epilogue->subtracts ? sp_scalar_subtract(dtype, value, other)
                                    : sp_scalar_add(dtype, value, other);
    }
    if (!epilogue->clips)
        return value;
    sp_scalar low = sp_narrow(dtype, epilogue->low), high = sp_narrow(dtype, epilogue->high);
    if (sp_is_greater(dtype, low, value))
        value = low;
    return sp_is_greater(dtype, value, high) ? high : value;
}

void sp_store_output(const sp_problem *problem, const sp_epilogue *epilogue, void *output,
                     int64_t cell, sp_scalar value)
{
    const sp_op *op = &problem->op;
    sp_dtype dtype = sp_is_quantized(op) ? op->output.dtype : op->dtype;
    if (epilogue)
        value = apply_epilogue(dtype, epilogue, cell, value);
    if (op->output.dtype == SP_UINT8 && dtype != SP_UINT8) /* fmax() turns NaN into 0 */
        value.u = (uint64_t)nearbyint(fmin(fmax(value.f, 0), UINT8_MAX));
    sp_store(op->output.dtype, output, cell, value);
}
