#include "api/ports/weights.h"

#include "api/ports/reading.h"

#include <math.h>

enum { SAMPLED_CHANNELS = 16, SAMPLED_WEIGHTS = 64, WORK_PER_WEIGHT = 600 };

bool weights_view(const network *n, sp_value value, filter_view *out)
{
    const sp_node *node = n->vertices[value].node;
    const tensor *filter = network_filter(n, value);
    bool is_window = filter && node->kind == SP_NODE_WINDOW;
    if (!filter || (is_window && node->window.filter_layout == SP_TAPS_ONLY))
        return false;
    bool has_out_first =
        is_window ? node->window.filter_layout == SP_TAPS_LAST : node->matmul.transposes_b;
    *out = (filter_view){filter,
                         {BLOCK_OUT, BLOCK_IN, BLOCK_TAPS},
                         {1, 1, 1},
                         .first_tap_axis = has_out_first ? 2 : 0,
                         .tap_axes = filter->rank - 2};
    if (!has_out_first)
        memcpy(out->order, (int[]){BLOCK_TAPS, BLOCK_IN, BLOCK_OUT}, sizeof out->order);
    if (is_window && node->window.kind == SP_CONV_TRANSPOSE) {
        out->order[1] = BLOCK_OUT;
        out->order[has_out_first ? 0 : 2] = BLOCK_IN;
    }
    int axis = filter->rank;
    int64_t pitch = 1;
    for (int i = BLOCK_COUNT - 1; i >= 0; i--) {
        int block = out->order[i];
        for (int axes = block == BLOCK_TAPS ? out->tap_axes : 1; axes > 0; axes--)
            out->sizes[block] *= filter->shape[--axis];
        out->steps[block] = pitch;
        pitch *= out->sizes[block];
    }
    return true;
}

static int64_t weights_per_channel(const filter_view *f)
{
    return f->sizes[BLOCK_IN] * f->sizes[BLOCK_TAPS];
}

static double weight_at(const filter_view *f, int64_t channel, int64_t index)
{
    int64_t taps = f->sizes[BLOCK_TAPS];
    sp_scalar w =
        tensor_at(f->values, channel * f->steps[BLOCK_OUT] + index / taps * f->steps[BLOCK_IN] +
                                 index % taps * f->steps[BLOCK_TAPS]);
    return sp_dtype_kind(f->values->dtype) == 'f' ? w.f : (double)w.i;
}

static bool have_one_shape(const filter_view *a, const filter_view *b)
{
    return memcmp(a->sizes, b->sizes, sizeof a->sizes) == 0;
}

bool weights_are_alike(const filter_view *ours, const filter_view *theirs)
{
    int64_t count = weights_per_channel(ours);
    int alike = 0, sampled = 0;
    if (!have_one_shape(ours, theirs) || count < 3)
        return false;
    for (; sampled < ours->sizes[BLOCK_OUT] && sampled < SAMPLED_CHANNELS; sampled++) {
        moments m = {0};
        for (int64_t i = 0; i < count && i < SAMPLED_WEIGHTS; i++)
            moments_add(&m, weight_at(ours, sampled, i), weight_at(theirs, sampled, i));
        alike += fabs(moments_correlation(&m)) > 0.99;
    }
    return 2 * alike > sampled;
}

/* Sums that do not depend on the order of the weights. */
typedef struct totals {
    double sum, magnitudes, squares;
} totals;

static void add_to_totals(totals *t, double w)
{
    t->sum += w;
    t->magnitudes += fabs(w);
    t->squares += w * w;
}

/* Integers may have a zero point, so for them an offset is allowed too. */
static bool is_proportional(const moments *m, bool allows_offset, double unit)
{
    if (m->xx == 0 || m->yy == 0)
        return m->xx == m->yy;
    double cosine = allows_offset ? moments_correlation(m) : m->xy / sqrt(m->xx * m->yy);
    return !(1 - cosine * cosine > unit * unit);
}

bool weights_compare(api_job *job, const filter_view *ours, const filter_view *theirs, double unit,
                     weights_difference *out)
{
    *out = (weights_difference){.has_other_shape = !have_one_shape(ours, theirs)};
    if (out->has_other_shape)
        return true;
    if (!job_charge_work(job, (double)ours->values->count * WORK_PER_WEIGHT))
        return false;
    bool has_offset = ours->values->dtype == SP_UINT8 || theirs->values->dtype == SP_UINT8;
    totals own = {0}, other = {0};
    for (int64_t channel = 0; channel < ours->sizes[BLOCK_OUT]; channel++) {
        moments m = {0};
        for (int64_t i = 0; i < weights_per_channel(ours); i++) {
            double x = weight_at(ours, channel, i), y = weight_at(theirs, channel, i);
            moments_add(&m, x, y);
            add_to_totals(&own, x);
            add_to_totals(&other, y);
            if (!job_tick(job, 8))
                return false;
        }
        if (!is_proportional(&m, has_offset, unit) && out->changed++ == 0)
            out->first = channel;
    }
    double near = 1e-9 * own.magnitudes;
    out->is_reordered = out->changed > 0 && fabs(own.sum - other.sum) <= near &&
                        fabs(own.magnitudes - other.magnitudes) <= near &&
                        fabs(own.squares - other.squares) <= 1e-9 * own.squares;
    return true;
}
