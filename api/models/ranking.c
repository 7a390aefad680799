#include "api/models/ranking.h"

#include "api/base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_RANKED = 1024, WORK_PER_SCORE = 200, WORK_PER_RANKED_CLASS = 10000 };

/* Returns 0 unless each item of the batch is a list of scores, with any other axes of size 1. */
static int64_t count_classes(const tensor *scores, bool has_batch)
{
    int64_t classes = 1;
    for (int i = has_batch; i < scores->rank; i++) {
        if (scores->shape[i] != 1 && classes != 1)
            return 0;
        classes *= scores->shape[i];
    }
    return classes;
}

/* One label too many or too few would shift every name. Of several outputs, the labels may be those
 * of another. */
static bool check_labels(const evaluation *e, const char *argument, const ranking *r)
{
    const labels *l = &e->p->labels;
    if (l->fault)
        return FAIL(e->job, SP_VALUE_ERROR, argument, "%s", l->fault);
    if (l->count == 0 || l->count == r->classes || e->wanted[r->result] != e->p->outputs[0])
        return true;
    return FAIL(e->job, SP_VALUE_ERROR, argument,
                "the model has %" PRId64 " labels, but its output has %" PRId64 " classes%s",
                l->count, r->classes,
                llabs(l->count - r->classes) == 1 ? "; some models begin with a background class"
                                                  : "");
}

bool ranking_open(const evaluation *e, int result, const char *argument, int64_t count, ranking *r)
{
    api_job *job = e->job;
    const tensor *scores = &e->results[result];
    bool has_batch = scores->rank >= 2 && (!scores->layout || scores->layout[0] == 'N');
    *r = (ranking){result, has_batch, has_batch ? scores->shape[0] : 1,
                   count_classes(scores, has_batch)};
    if (count < 1 || count > MOST_RANKED)
        return FAIL(job, SP_VALUE_ERROR, argument, "%s must be in 1..%d, got %" PRId64, argument,
                    MOST_RANKED, count);
    if (r->classes <= 0)
        return FAIL(job, SP_VALUE_ERROR, argument,
                    "%s needs one score for each class, but the output has the shape %s", argument,
                    tensor_shape_text(job, scores));
    if (!check_labels(e, argument, r))
        return false;
    r->count = count < r->classes ? count : r->classes;
    double work = (double)r->classes * WORK_PER_SCORE + (double)r->count * WORK_PER_RANKED_CLASS;
    return job_charge_work(job, (double)r->batch * work);
}

static bool outranks(double score, double other)
{
    return score > other || (isnan(other) && !isnan(score));
}

static double score_at(const tensor *scores, int64_t index)
{
    sp_scalar value = tensor_at(scores, index);
    number_convert(&value, scores->dtype, SP_FLOAT64);
    return value.f;
}

/* Keeps the best classes so far in order, and inserts each one that belongs among them. */
static bool rank_item(api_job *job, const tensor *scores, const ranking *r, int64_t item)
{
    ranked_class *best = r->best + item * r->count;
    for (int64_t index = 0; index < r->classes; index++) {
        double score = score_at(scores, item * r->classes + index);
        int64_t kept = index < r->count ? index : r->count, place = kept;
        for (; place > 0 && outranks(score, best[place - 1].score); place--)
            if (place < r->count)
                best[place] = best[place - 1];
        if (place < r->count)
            best[place] = (ranked_class){index, score};
        if (!job_tick(job, 1 + kept - place))
            return false;
    }
    return true;
}

bool ranking_find(const evaluation *e, ranking *r)
{
    api_job *job = e->job;
    const labels *l = &e->p->labels;
    sp_scaling scaling = e->wanted[r->result]->scaling;
    if (!ALLOCATE(job, r->best, r->batch * r->count))
        return false;
    for (int64_t item = 0; item < r->batch; item++)
        if (!rank_item(job, &e->results[r->result], r, item))
            return false;
    for (ranked_class *c = r->best; c < r->best + r->batch * r->count; c++) {
        if (scaling.scale != 0)
            c->score = (c->score - scaling.zero_point) * scaling.scale;
        c->score = sp_narrow(SP_FLOAT32, (sp_scalar){.f = c->score}).f;
        c->label = l->count == r->classes ? l->names[c->index] : NULL;
        if (!job_tick(job, 1))
            return false;
    }
    return true;
}
