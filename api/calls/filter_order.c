#include "api/calls/filter_order.h"

enum { WORK_PER_GATHERED_WEIGHT = 32 };

typedef struct rearrangement {
    tensor sent;
    int64_t steps[TENSOR_MAX_RANK]; /* in `sent`, along each axis of the copy */
} rearrangement;

static bool fill_rearranged(api_job *job, tensor *t)
{
    rearrangement *r = (rearrangement *)t->reader; /* filter_rearrange() allocated it */
    if (!tensor_load(job, &r->sent, t->dtype))
        return false;
    if (!job_charge_work(job, (double)t->count * WORK_PER_GATHERED_WEIGHT))
        return false;
    void *data = tensor_allocate(job, t);
    return data && tensor_gather(job, t->dtype, data, r->sent.data, t->rank, t->shape, r->steps);
}

bool filter_rearrange(call *c)
{
    tensor *filter = &c->filter;
    if (!c->dialect->filter_order || !filter->name || filter->rank != c->op.rank + 2)
        return true;
    rearrangement *r;
    if (!ALLOCATE(c->job, r, 1))
        return false;
    r->sent = *filter;
    c->sent_filter = &r->sent;

    const int *order = c->dialect->filter_order(c->info->family);
    for (int i = 0; i < filter->rank; i++) {
        filter->shape[i] = r->sent.shape[order[i]];
        r->steps[i] = 1;
        for (int later = order[i] + 1; later < filter->rank; later++)
            r->steps[i] *= r->sent.shape[later];
    }
    filter->dtype = sp_operand_dtype(&c->op, &c->op.filter);
    filter->typed = true;
    filter->data = NULL;
    filter->picture = NULL;
    filter->reader = r;
    filter->fill = r->sent.fill || r->sent.data ? fill_rearranged : NULL;
    return true;
}

int64_t filter_sent_index(const call *c, int64_t weight)
{
    if (!c->sent_filter)
        return weight;
    const rearrangement *r = c->filter.reader;
    int64_t index[TENSOR_MAX_RANK], flat = 0;
    tensor_locate(&c->filter, weight, index);
    for (int i = 0; i < c->filter.rank; i++)
        flat += index[i] * r->steps[i];
    return flat;
}
