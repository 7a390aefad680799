#include "api/calls/quantized_types.h"

#include "api/request/arguments.h"

/* Returns NULL if the call has no argument of quantization. */
static const field *first_argument(const call *c)
{
    for (role r = 0; r < ROLE_COUNT; r++)
        if (role_is_quantization(r) && c->args[r])
            return c->args[r];
    return NULL;
}

static bool is_byte(sp_dtype dtype)
{
    return dtype == SP_INT8 || dtype == SP_UINT8;
}

bool quantized_types_apply(const call *c, sp_dtype input)
{
    if (!is_byte(input) && input != SP_INT16)
        return false;
    if (c->info->family == MAX_POOL)
        return first_argument(c) || c->args[ROLE_FUSED_ACTIVATION];
    return c->info->family & QUANTIZED_FAMILIES;
}

bool quantized_types_refuse_arguments(const call *c)
{
    const field *given = first_argument(c);
    if (!given)
        return true;
    return FAIL(c->job, SP_TYPE_ERROR, given->name,
                "%s is for quantized calls, whose input is int8, uint8 or int16, but %s is %s%s",
                given->name, c->input.name, sp_dtype_name(c->op.dtype),
                c->input.defaulted ? "; set dtype to its type" : "");
}

/* The tensor keeps its stated type if that is `allowed`. Otherwise the argument dtype asks for it
 * to be converted to the `usual` one. */
static bool choose_operand(call *c, const tensor *t, bool allowed, sp_dtype usual, const char *rule,
                           sp_operand *operand_out)
{
    bool is_stated = t->name && t->typed;
    allowed &= !t->is_bool;
    if (is_stated && !allowed && !c->args[ROLE_DTYPE])
        return FAIL(c->job, SP_TYPE_ERROR, t->name,
                    "%s is %s, but with an input of %s in the %s dialect it must be %s; set dtype "
                    "to %s if its values are of that type",
                    t->name, t->is_bool ? "bool" : sp_dtype_name(t->dtype),
                    sp_dtype_name(c->op.dtype), c->dialect->name, rule, sp_dtype_name(c->op.dtype));
    *operand_out =
        (sp_operand){.has_dtype = true, .dtype = is_stated && allowed ? t->dtype : usual};
    return true;
}

static bool choose_bias(call *c)
{
    bool is_wide = c->op.dtype == SP_INT16;
    bool may_be_float = c->dialect->quantization->has_float_bias && c->args[ROLE_OUTPUT_SCALE];
    sp_dtype stated = c->bias.dtype, usual = is_wide ? SP_INT64 : SP_INT32;
    bool allowed = stated == SP_INT32 || stated == usual || (stated == SP_FLOAT32 && may_be_float);
    const char *rule = is_wide ? "int64 or int32" : "int32";
    if (c->dialect->quantization->has_float_bias)
        rule = text_format(c->job->arena, "%s, or float32 if there are scales", rule);
    return choose_operand(c, &c->bias, allowed, may_be_float ? SP_FLOAT32 : usual, rule,
                          &c->op.bias);
}

static bool choose_output(call *c)
{
    const field *f = c->args[ROLE_OUTPUT_DTYPE];
    sp_operand *output = &c->op.output;
    if (!f)
        return true;
    output->has_dtype = true;
    if (!tensor_parse_dtype(c->job, f, &output->dtype))
        return false;
    if (is_byte(c->op.dtype) && !is_byte(output->dtype))
        return refuse_value(c->job, f, "int8 or uint8");
    if (!is_byte(c->op.dtype) && output->dtype != c->op.dtype)
        return refuse_value(c->job, f, "int16, as the input is");
    return true;
}

bool quantized_types_choose(call *c)
{
    if (!c->dialect->quantization)
        return FAIL(c->job, SP_TYPE_ERROR, c->args[ROLE_DTYPE] ? "dtype" : c->input.name,
                    "%s of %s is quantized, which the %s dialect lacks; set dialect to tflite, or "
                    "set dtype to float16, float32 or float64 to convert",
                    c->info->name, sp_dtype_name(c->op.dtype), c->dialect->name);
    if (!(c->info->family & CONVS))
        return true;
    if (!choose_operand(c, &c->filter, is_byte(c->filter.dtype), SP_INT8, "int8 or uint8",
                        &c->op.filter))
        return false;
    if (!choose_bias(c))
        return false;
    return choose_output(c);
}
