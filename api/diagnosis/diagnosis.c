#include "api/diagnosis/diagnosis.h"

bool diagnosis_open(call *c, const field *values, const field *tolerance, diagnosis *d)
{
    *d = (diagnosis){0};
    if (!inquiry_open(c, values, tolerance, &d->inquiry))
        return false;
    if (d->inquiry.theirs.layout != c->op.layout) {
        d->evident.layout.written = d->evident.layout.shaped = true;
        hypothesis_add(&d->evident, &cause_data_layout);
    }
    return true;
}

bool diagnosis_run(diagnosis *d)
{
    if (!computation_begin(&d->inquiry, &d->evident, &d->truth))
        return false;
    if (!evaluation_compute(&d->truth, &d->inquiry.truth))
        return false;
    if (!comparison_make(&d->truth, &d->found))
        return false;
    return d->found.matches || search_causes(&d->truth, &d->found, &d->explained);
}
