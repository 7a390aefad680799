#include "api/diagnosis/cause.h"

#include "api/request/json.h"

#include <assert.h>
#include <math.h>

hypothesis *variants_add(variants *v)
{
    assert(v->count < MOST_VARIANTS);
    hypothesis *h = &v->list[v->count++];
    memset(h, 0, sizeof *h);
    hypothesis_add(h, v->current);
    return h;
}

bool variants_fit(const variants *v, const number_format *format)
{
    inquiry *q = v->truth->inquiry;
    const tensor *values = &q->theirs.values;
    for (int64_t i = 0; inquiry_step(q, i, values->count); i++) {
        exact value = exact_at(values, i);
        exact rounded = rounding_apply((rounding){format, TO_NEAREST_EVEN}, value);
        /* Text has been through decimal digits, of which it may have kept as few as seven. */
        if (fabsl(rounded - value) > (values->typed ? 0 : 0x1p-21 * fabsl(value)))
            return false;
    }
    return true;
}

const sp_dtype narrow_types[3] = {SP_UINT8, SP_INT8, SP_INT16};

bool variants_are_of_type(const variants *v, sp_dtype dtype)
{
    return v->lowest >= exact_of(dtype, sp_dtype_lowest(dtype)) &&
           v->highest <= exact_of(dtype, sp_dtype_highest(dtype)) && variants_fit(v, &format_whole);
}

const char *causes_name_axes(const call *c, unsigned axes, cJSON *names)
{
    const char *list = "";
    for (int i = 0; i < c->op.rank; i++) {
        if (axes >> i & 1) {
            json_add_string(names, NULL, sp_axis_name(&c->op, i));
            list = SAY(c, "%s%s%s", list, list[0] ? " and " : "", sp_axis_name(&c->op, i));
        }
    }
    return list;
}
