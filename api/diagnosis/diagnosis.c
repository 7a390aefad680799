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

/* How many outputs in a row one traced window stands for. Tracing is as slow as exact precision, so
 * a call that avoids that is only sampled. */
static int64_t outputs_per_trace(const call *c, double taps)
{
    enum { TRACED_TAPS = 1 << 19, LEAST_TRACES = 64 };
    if (c->op.precision == SP_PRECISION_EXACT)
        return 1;
    return (int64_t)ceil((double)c->output.count / fmax(TRACED_TAPS / taps, LEAST_TRACES));
}

/* The place of the largest magnitude among `count` elements from `first` on. */
static int64_t find_peak(api_job *job, const tensor *t, int64_t first, int64_t count)
{
    int64_t peak = first;
    double largest = 0;
    for (int64_t i = first; i < first + count && i < t->count && job_tick(job, 1); i++) {
        double magnitude = fabs(tensor_at(t, i).f);
        if (isfinite(magnitude) && magnitude > largest) {
            largest = magnitude;
            peak = i;
        }
    }
    return peak;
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
    int64_t run = outputs_per_trace(c, d.truth.taps);
    for (int64_t i = 0; inquiry_step(&d.inquiry, i, c->output.count); i += run) {
        cell each = grid_locate(&d.truth.output, find_peak(c->job, &c->output, i, run));
        ruling r;
        judge_cell(&j, &each, &r);
        if (isfinite(r.allowed))
            largest = fmax(largest, r.allowed);
    }
    *tolerance_out = largest > 0 ? ldexp(1, ilogb(largest) + 1) : 0;
    return !d.inquiry.failed;
}
