#include "api/calls/dialect.h"

const parameter common_parameters[] = {
    {"input", ROLE_INPUT, ALL_FAMILIES},
    {"x", ROLE_INPUT, ALL_FAMILIES},
    {"X", ROLE_INPUT, ALL_FAMILIES},
    {"value", ROLE_INPUT, ALL_FAMILIES},
    {"filter", ROLE_FILTER, CONVS | MORPHOLOGY},
    {"filters", ROLE_FILTER, CONVS | MORPHOLOGY},
    {"weight", ROLE_FILTER, CONVS | MORPHOLOGY},
    {"W", ROLE_FILTER, CONVS | MORPHOLOGY},
    {"bias", ROLE_BIAS, CONVS},
    {"B", ROLE_BIAS, CONVS},
    {"dtype", ROLE_DTYPE, ALL_FAMILIES},
    {"data_format", ROLE_DATA_FORMAT, ALL_FAMILIES},
    {"pad_fill", ROLE_PAD_FILL, ALL_FAMILIES & ~TRANSPOSED},
    {"precision", ROLE_PRECISION, ALL_FAMILIES},
    {"return_indices", ROLE_RETURN_INDICES, MAX_POOL},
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
    const parameter *p = NULL;
    while ((p = dialect_next_parameter(d, families, p)) && strcmp(p->name, name) != 0)
        ;
    return p;
}

const char *dialect_argument_name(const dialect *d, const op_info *info, role r)
{
    const parameter *p = NULL;
    while ((p = dialect_next_parameter(d, info->family, p)) && p->role != r)
        ;
    return p ? p->name : NULL;
}

role dialect_role(const dialect *d, const op_info *info, const char *name)
{
    const parameter *p = dialect_find_parameter(d, info->family, name);
    return p ? p->role : ROLE_COUNT;
}
