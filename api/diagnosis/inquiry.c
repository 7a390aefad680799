#include "api/diagnosis/inquiry.h"

#include "api/calls/compute.h"
#include "api/diagnosis/hypothesis.h"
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

const uint8_t *inquiry_mask(inquiry *q, unsigned flipped)
{
    const sp_op *op = &q->call->op;
    if (!op->mask || !flipped)
        return op->mask;
    if (q->masks[flipped])
        return q->masks[flipped];
    tensor copy;
    uint8_t *mask = inquiry_allocate(q, &copy, SP_UINT8, (int64_t)call_taps(q->call));
    for (int64_t tap = 0; inquiry_step(q, tap, copy.count); tap++) {
        int64_t source = 0, step = 1;
        for (int i = op->rank - 1; i >= 0; step *= op->axes[i--].kernel) {
            int64_t size = op->axes[i].kernel, at = tap / step % size;
            source += (flipped >> i & 1 ? size - 1 - at : at) * step;
        }
        mask[tap] = op->mask[source];
    }
    q->masks[flipped] = q->failed ? NULL : mask;
    return q->masks[flipped];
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

static void describe_precision(inquiry *q)
{
    const sp_op *op = &q->call->op;
    q->value_type = op->dtype;
    if (sp_dtype_kind(op->dtype) != 'f')
        return;
    if (op->precision == SP_PRECISION_FLOAT16)
        q->value_type = SP_FLOAT16;
    if (op->precision == SP_PRECISION_BFLOAT16)
        q->value_type = SP_BFLOAT16;
    bool can_be_tf32 = q->call->info->family & CONV_LAYERS && !is_short_float(op->dtype);
    if (q->value_type != op->dtype)
        q->factors.format = format_of(q->value_type);
    else if (op->precision == SP_PRECISION_TF32 && can_be_tf32)
        q->factors.format = &format_tf32;
}

/* Whether the candidate is a row of channels for each image, as a global pool's output may be. */
static bool lacks_spatial_axes(const call *c, const tensor *t)
{
    if (!(c->info->family & GLOBAL_POOLS) || t->count != c->output.count)
        return false;
    return t->rank < 2 || (t->rank == 2 && t->shape[0] == c->op.batch);
}

static bool read_candidate(const call *c, const field *values, candidate *out)
{
    call whole = *c;
    whole.geometry.out_channels = last_stage(c)->geometry.out_channels;
    if (!candidate_read(&whole, values, out))
        return false;
    if (!lacks_spatial_axes(c, &out->values))
        return true;
    out->layout = c->op.layout;
    out->readable[out->layout] = true;
    for (int i = 0; i < c->op.rank; i++)
        out->sizes[out->layout][i] = 1;
    return true;
}

bool inquiry_open(call *c, const field *values, const field *tolerance, inquiry *q)
{
    const sp_op *op = &c->op;
    *q = (inquiry){.call = c,
                   .sums = c->info->family &
                           (CONV_LAYERS | AVG_POOL | ADAPTIVE_AVG | GLOBAL_AVG | LP_POOL),
                   .work_before = c->job->work,
                   .work_limit = INFINITY};
    describe_precision(q);
    if (!call_load(c) || !tensor_load(c->job, &c->input, op->dtype))
        return false;
    if (!read_candidate(c, values, &q->theirs) || !read_tolerance(c->job, tolerance, q))
        return false;

    exact fill = op->fill == SP_FILL_CONSTANT ? exact_of(op->dtype, op->fill_value) : 0;
    q->whole = fill == floorl(fill);
    q->largest_input = fmax(survey(q, &c->input, &q->whole), fabs((double)fill));
    q->largest_weight = survey(q, &c->filter, &q->whole);
    if (c->pointwise)
        q->largest_weight = fmax(q->largest_weight, survey(q, &c->pointwise->filter, &q->whole));
    survey(q, &last_stage(c)->bias, &q->whole);
    sp_channel_integers zeros = op->quantization.filter_zero_points;
    for (int64_t i = 0; inquiry_step(q, i, zeros.count); i++)
        q->filter_zeros_vary |= zeros.values[i] != zeros.values[0];
    if (q->whole) {
        bool stays_whole = true;
        survey(q, &q->theirs.values, &stays_whole);
        q->has_fractions = !stays_whole;
    }
    return !q->failed;
}
