#include "api/calls/dialect.h"

#include "api/base/numbers.h"
#include "api/calls/activation.h"

#include <assert.h>

static const keyword precisions[] = {
    {"native", SP_PRECISION_NATIVE},   {"exact", SP_PRECISION_EXACT},
    {"float16", SP_PRECISION_FLOAT16}, {"bfloat16", SP_PRECISION_BFLOAT16},
    {"tf32", SP_PRECISION_TF32},       {0},
};

const parameter common_parameters[] = {
    {"input", "The tensor that the window moves over.", ROLE_INPUT, ALL_FAMILIES, VALUE_TENSOR,
     REQUIRED, .aliases = {"x", "X", "value"}},
    {"filter", "The weights, in the dialect's layout or with spatial axes alone.", ROLE_FILTER,
     CONVS | MORPHOLOGY, VALUE_FILTER, REQUIRED, .aliases = {"filters", "weight", "W"}},
    {"depthwise_filter", "The weights of the first stage, which keeps the channels apart.",
     ROLE_FILTER, SEPARABLE, VALUE_FILTER, REQUIRED, .aliases = {"depthwise_kernel"}},
    {"pointwise_filter", "The weights of the second stage, which mixes the channels of each cell.",
     ROLE_POINTWISE_FILTER, SEPARABLE, VALUE_TENSOR, REQUIRED, .aliases = {"pointwise_kernel"}},
    {"bias", "A value to add to each output channel.", ROLE_BIAS, CONV_LAYERS, VALUE_TENSOR,
     .aliases = {"B"}},
    {"footprint", "A mask of the taps that count, beside the filter or in its place.",
     ROLE_FOOTPRINT, MORPHOLOGY, VALUE_FILTER},
    {"indices", "The place in the output of each input cell.", ROLE_INDICES, UNPOOL, VALUE_TENSOR,
     REQUIRED, .aliases = {"I"}},
    {"activation", "A function to apply to each output cell, after the bias.", ROLE_ACTIVATION,
     CONV_LAYERS, VALUE_WORD, DEFAULT(ACTIVATION_LINEAR), .keywords = activation_words},
    {"name", "The layer's name, which changes nothing.", ROLE_NAME, ALL_FAMILIES, VALUE_WORD},
    {"dtype", "The element type to convert every tensor to first, such as float32.", ROLE_DTYPE,
     ALL_FAMILIES, VALUE_WORD},
    {"data_format", "The input's axes, such as NHWC, NCHW, HWC, NHW or channels_last.",
     ROLE_DATA_FORMAT, ALL_FAMILIES, VALUE_WORD},
    {"pad_fill", "What padded cells hold: a number, ignored, reflect, symmetric, edge or wrap.",
     ROLE_PAD_FILL, FORWARD_CONVS | SEPARABLE | POOLS | MORPHOLOGY, VALUE_FILL},
    {"precision", "How precisely floats are computed.", ROLE_PRECISION, ALL_FAMILIES, VALUE_WORD,
     DEFAULT(SP_PRECISION_NATIVE), .keywords = precisions},
    {"return_indices", "Whether the reply also gives the place of each maximum.",
     ROLE_RETURN_INDICES, MAX_POOL | ADAPTIVE_MAX, VALUE_FLAG, DEFAULT(false)},
    {0},
};

static const keyword convolution_rules[] = {
    {"double", SP_ROUND_DOUBLE},   {"double_up", SP_ROUND_DOUBLE_UP},
    {"single", SP_ROUND_SINGLE},   {"single16", SP_ROUND_SINGLE16},
    {"float", SP_ROUND_FLOAT},     {"fbgemm", SP_ROUND_FBGEMM},
    {"qnnpack", SP_ROUND_QNNPACK}, {"onednn", SP_ROUND_ONEDNN},
    {"none", SP_ROUND_NONE},       {0},
};

static const keyword average_rules[] = {
    {"away", SP_ROUND_AWAY},
    {"float", SP_ROUND_FLOAT},
    {"float_global", SP_ROUND_FLOAT_GLOBAL},
    {"float_offset", SP_ROUND_FLOAT_OFFSET},
    {"dequantized", SP_ROUND_DEQUANTIZED},
    {"none", SP_ROUND_NONE},
    {0},
};

static const parameter quantization_parameters[] = {
    {"input_scale", "The real value of one step of a quantized input.", ROLE_INPUT_SCALE,
     QUANTIZED_FAMILIES, VALUE_NUMBER, .aliases = {"x_scale"}},
    {"filter_scale", "The real value of one step of the filter, for all output channels or each.",
     ROLE_FILTER_SCALE, CONVS, VALUE_NUMBERS, .aliases = {"w_scale", "weight_scale"}},
    {"output_scale",
     "The real value of one step of the output. A pool's is by default the input's.",
     ROLE_OUTPUT_SCALE, QUANTIZED_FAMILIES, VALUE_NUMBER, .aliases = {"y_scale", "scale"}},
    {"input_zero_point", "The integer that stands for 0 in a quantized input, by default 0.",
     ROLE_INPUT_ZERO_POINT, QUANTIZED_FAMILIES, VALUE_INTEGER, .aliases = {"x_zero_point"}},
    {"filter_zero_point", "The filter's zero point, for all output channels or each, by default 0.",
     ROLE_FILTER_ZERO_POINT, CONVS, VALUE_NUMBERS,
     .aliases = {"w_zero_point", "weight_zero_point"}},
    {"output_zero_point", "The output's zero point: by default 0, or for a pool the input's.",
     ROLE_OUTPUT_ZERO_POINT, QUANTIZED_FAMILIES, VALUE_INTEGER,
     .aliases = {"y_zero_point", "zero_point"}},
    {"output_multiplier", "A 31-bit multiplier in place of the scales, for all channels or each.",
     ROLE_OUTPUT_MULTIPLIER, CONVS, VALUE_NUMBERS},
    {"output_shift", "The power of two that goes with output_multiplier. Below 0 it shifts right.",
     ROLE_OUTPUT_SHIFT, CONVS, VALUE_NUMBERS},
    {"activation_min", "The lowest integer that a quantized output may be.", ROLE_ACTIVATION_MIN,
     QUANTIZED_FAMILIES, VALUE_INTEGER},
    {"activation_max", "The highest integer that a quantized output may be.", ROLE_ACTIVATION_MAX,
     QUANTIZED_FAMILIES, VALUE_INTEGER},
    {"output_dtype", "The type of a quantized output, int8 or uint8, if it is not the input's.",
     ROLE_OUTPUT_DTYPE, CONVS, VALUE_WORD},
    {"rounding", "The rule that turns an accumulator into an output, by default the runtime's own.",
     ROLE_ROUNDING, CONVS, VALUE_WORD, .keywords = convolution_rules},
    {"rounding", "The rule that rounds a quantized average, by default the runtime's own.",
     ROLE_ROUNDING, AVERAGES, VALUE_WORD, .keywords = average_rules},
    {0},
};

bool dialect_has(const dialect *d, const op_info *info)
{
    return (d->families & info->family) && (!d->only_2d || info->rank == 2 || info->rank == 0);
}

const parameter *dialect_next_parameter(const dialect *d, unsigned families, const parameter *p)
{
    const parameter *common_end = common_parameters + COUNT_OF(common_parameters) - 1;
    const parameter *quantization_end =
        quantization_parameters + COUNT_OF(quantization_parameters) - 1;
    for (p = p ? p + 1 : d->parameters; p != common_end;) {
        if (!p->name)
            p = d->quantization && p != quantization_end ? quantization_parameters
                                                         : common_parameters;
        else if (p->families & families)
            return p;
        else
            p++;
    }
    return NULL;
}

/* Returns the first row of that name after `p`. */
static const parameter *next_named(const dialect *d, unsigned families, const char *name,
                                   const parameter *p)
{
    do
        p = dialect_next_parameter(d, families, p);
    while (p && !parameter_has_name(p, name));
    return p;
}

static bool may_share_name(const parameter *p)
{
    return p->role == ROLE_OUT_CHANNELS || p->role == ROLE_HAS_BIAS;
}

const parameter *dialect_find_parameter(const dialect *d, unsigned families, const char *name)
{
    const parameter *first = next_named(d, families, name, NULL);
    if (!first || !may_share_name(first))
        return first;
    const parameter *common = next_named(d, families, name, first);
    return common ? common : first;
}

const parameter *dialect_match_field(const dialect *d, unsigned families, const field *f)
{
    const parameter *first = next_named(d, families, f->name, NULL);
    if (!first || !may_share_name(first))
        return first;
    /* A bias of 1 must not pass for a flag, which would leave the bias zero. */
    bool suits = first->kind == VALUE_FLAG ? text_is(f->value, "true") || text_is(f->value, "false")
                                           : text_is_number(f->value);
    return !f->binary && suits ? first : dialect_find_parameter(d, families, f->name);
}

const parameter *dialect_parameter_for(const dialect *d, unsigned families, role r)
{
    const parameter *p = dialect_next_parameter(d, families, NULL);
    while (p && p->role != r)
        p = dialect_next_parameter(d, families, p);
    return p;
}

void dialect_list_parameters(const dialect *d, const op_info *info,
                             const parameter *by_role[ROLE_COUNT])
{
    for (const parameter *p = NULL; (p = dialect_next_parameter(d, info->family, p));) {
        assert(!by_role[p->role]);
        by_role[p->role] = p;
    }
}

role dialect_role(const dialect *d, const op_info *info, const char *name)
{
    const parameter *p = dialect_find_parameter(d, info->family, name);
    return p ? p->role : ROLE_COUNT;
}
