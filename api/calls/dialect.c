#include "api/calls/dialect.h"

#include <assert.h>

static const keyword precisions[] = {
    {"native", SP_PRECISION_NATIVE},
    {"exact", SP_PRECISION_EXACT},
    {"float16", SP_PRECISION_FLOAT16},
    {0},
};

const parameter common_parameters[] = {
    {"input", "The tensor that the window moves over.", ROLE_INPUT, ALL_FAMILIES, VALUE_TENSOR,
     REQUIRED, .aliases = {"x", "X", "value"}},
    {"filter", "The weights, in the dialect's layout or with spatial axes alone.", ROLE_FILTER,
     CONVS | MORPHOLOGY, VALUE_FILTER, REQUIRED, .aliases = {"filters", "weight", "W"}},
    {"bias", "A value to add to each output channel.", ROLE_BIAS, CONVS, VALUE_TENSOR,
     .aliases = {"B"}},
    {"dtype", "The element type to convert every tensor to first, such as float32.", ROLE_DTYPE,
     ALL_FAMILIES, VALUE_WORD},
    {"data_format", "The input's axes, such as NHWC, NCHW, HWC or NHW.", ROLE_DATA_FORMAT,
     ALL_FAMILIES, VALUE_WORD},
    {"pad_fill", "What padded cells hold: a number, ignored, reflect, symmetric, edge or wrap.",
     ROLE_PAD_FILL, ALL_FAMILIES & ~TRANSPOSED, VALUE_FILL},
    {"precision", "How precisely floats are computed.", ROLE_PRECISION, ALL_FAMILIES, VALUE_WORD,
     DEFAULT(SP_PRECISION_NATIVE), .keywords = precisions},
    {"return_indices", "Whether the reply also gives the place of each maximum.",
     ROLE_RETURN_INDICES, MAX_POOL, VALUE_FLAG, DEFAULT(false)},
    {0},
};

bool dialect_has(const dialect *d, const op_info *info)
{
    return (d->families & info->family) && (!d->only_2d || info->rank == 2);
}

const parameter *dialect_next_parameter(const dialect *d, unsigned families, const parameter *p)
{
    const parameter *common_end = common_parameters + COUNT_OF(common_parameters) - 1;
    for (p = p ? p + 1 : d->parameters; p != common_end;) {
        if (!p->name)
            p = common_parameters;
        else if (p->families & families)
            return p;
        else
            p++;
    }
    return NULL;
}

const parameter *dialect_find_parameter(const dialect *d, unsigned families, const char *name)
{
    const parameter *p = dialect_next_parameter(d, families, NULL);
    while (p && !parameter_has_name(p, name))
        p = dialect_next_parameter(d, families, p);
    return p;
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
