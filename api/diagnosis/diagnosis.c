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

bool diagnosis_find_tolerance(call *c, double *tolerance_out)
{
    *tolerance_out = 0;
    if (sp_dtype_kind(c->op.dtype) != 'f')
        return true;
    diagnosis d;
    if (!diagnosis_open(c, &(field){.name = "candidate", .binary = &c->output}, NULL, &d))
        return false;
    d.inquiry.has_fractions = true; /* The kernel may use Winograd's method. */
    if (!computation_begin(&d.inquiry, &d.evident, &d.truth))
        return false;
    judge j = judge_begin(&d.truth, NULL); /* Traced windows do not depend on the CPU. */
    double largest = 0;
    for (int64_t i = 0; inquiry_step(&d.inquiry, i, c->output.count); i++) {
        cell each = grid_locate(&d.truth.output, i);
        ruling r;
        judge_cell(&j, &each, &r);
        if (isfinite(r.allowed))
            largest = fmax(largest, r.allowed);
    }
    *tolerance_out = largest > 0 ? ldexp(1, ilogb(largest) + 1) : 0;
    return !d.inquiry.failed;
}
