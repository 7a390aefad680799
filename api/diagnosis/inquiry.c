#include "api/diagnosis/inquiry.h"

#include "api/calls/compute.h"
#include "api/diagnosis/rounding.h"
#include "api/request/arguments.h"

#include <math.h>

bool inquiry_charge_work(inquiry *q, double work)
{
    if (!q->failed && !job_charge_work(q->call->job, work))
        q->failed = true;
    return !q->failed;
}

void *inquiry_allocate(inquiry *q, tensor *t, sp_dtype dtype, int64_t count)
{
    *t = (tensor){.dtype = dtype, .count = count};
    size_t bytes = tensor_bytes(t).size;
    if (!inquiry_charge_work(q, (double)bytes * WORK_PER_BYTE_MOVED))
        return NULL;
    void *data = arena_alloc(q->call->job->arena, bytes);
    q->failed = !data;
    t->data = data;
    return data;
}

void inquiry_release(inquiry *q, tensor *t)
{
    if (t->data)
        arena_free(q->call->job->arena, (void *)t->data);
    t->data = NULL;
}

int inquiry_read(inquiry *q, const tensor *t, int64_t first, double *out)
{
    int64_t left = t->data ? t->count - first : 0;
    int count = left < CELLS_PER_READ ? (int)left : CELLS_PER_READ;
    if (count == 0 || !inquiry_charge_cells(q, count))
        return 0;
    doubles_read(t, first, 1, count, out);
    return count;
}

/* Returns the largest finite magnitude, and clears `whole` on meeting a fraction. */
static double survey(inquiry *q, const tensor *t, bool *whole)
{
    double largest = 0, values[CELLS_PER_READ];
    int count;
    for (int64_t first = 0; (count = inquiry_read(q, t, first, values)) > 0; first += count) {
        for (int i = 0; i < count; i++)
            if (fabs(values[i]) > largest && isfinite(values[i]))
                largest = fabs(values[i]);
        for (int i = 0; *whole && i < count; i++)
            *whole = !(values[i] > floor(values[i]));
    }
    return largest;
}

static bool read_tolerance(api_job *job, const field *f, inquiry *q)
{
    sp_scalar given = {0};
    if (!read_number(job, f, SP_FLOAT64, &given))
        return false;
    if (given.f < 0 || !isfinite(given.f))
        return refuse_value(job, f, "finite and at least 0");
    q->has_tolerance = f != NULL;
    q->tolerance = given.f;
    return true;
}

bool inquiry_open(call *c, const field *values, const field *tolerance, inquiry *q)
{
    const sp_op *op = &c->op;
    bool halved = op->precision == SP_PRECISION_FLOAT16 && sp_dtype_kind(op->dtype) == 'f';
    *q = (inquiry){.call = c,
                   .value_type = halved ? SP_FLOAT16 : op->dtype,
                   .sums = c->info->family & (CONVS | AVG_POOL),
                   .work_limit = INFINITY};
    if (!call_load(c) || !tensor_load(c->job, &c->input, op->dtype))
        return false;
    if (!candidate_read(c, values, &q->theirs) || !read_tolerance(c->job, tolerance, q))
        return false;

    exact fill = op->fill == SP_FILL_CONSTANT ? exact_of(op->dtype, op->fill_value) : 0;
    q->whole = fill == floorl(fill);
    q->largest_input = fmax(survey(q, &c->input, &q->whole), fabs((double)fill));
    q->largest_weight = survey(q, &c->filter, &q->whole);
    survey(q, &c->bias, &q->whole);
    if (q->whole) {
        bool stays_whole = true;
        survey(q, &q->theirs.values, &stays_whole);
        q->has_fractions = !stays_whole;
    }
    return !q->failed;
}
