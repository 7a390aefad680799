/* (y - mean) x scale / sqrt(variance + epsilon) + bias is linear in y, so a convolution can do it.
 */
#include "pipeline.h"

#include <math.h>

enum { WORK_PER_FOLDED_WEIGHT = 200 };

static double parameter(const batch_norm *norm, int which, int64_t channel)
{
    const tensor *t = &norm->tensors[which];
    return t->name ? tensor_at(t, channel).f : which == NORM_SCALE;
}

/* How many consecutive weights belong to one output channel. */
static int64_t run_length(const call *c)
{
    int64_t count = c->geometry.filter_count;
    bool taps_last = c->op.filter_layout == SP_TAPS_LAST;
    if (c->op.kind == SP_CONV)
        return taps_last ? count / c->op.out_channels : 1;
    return taps_last ? count / c->op.channels / (c->op.out_channels / c->op.groups)
                     : c->op.channels;
}

static int64_t channel_of_run(const call *c, int64_t run)
{
    if (c->op.kind == SP_CONV || c->op.filter_layout == SP_TAPS_FIRST)
        return run % c->op.out_channels;
    int64_t group_out = c->op.out_channels / c->op.groups, group_in = c->op.channels / c->op.groups;
    return run / group_out / group_in * group_out + run % group_out;
}

static bool find_factors(const call *c, batch_norm *norm, double *factors)
{
    for (int i = 0; i < NORM_TENSORS; i++)
        if (norm->tensors[i].name && !tensor_load(c->x, &norm->tensors[i], SP_FLOAT64))
            return false;
    const char *name = norm->tensors[NORM_VARIANCE].name;
    for (int64_t i = 0; i < c->op.out_channels; i++) {
        double variance = name ? parameter(norm, NORM_VARIANCE, i) + norm->epsilon : 1;
        if (!(variance > 0))
            return fail(c->x, SP_VALUE_ERROR, name,
                        "%s[%" PRId64 "] + epsilon must be above 0, got %g", name, i, variance);
        factors[i] = parameter(norm, NORM_SCALE, i) / sqrt(variance);
        if (!exchange_tick(c->x, 1))
            return false;
    }
    return true;
}

bool batch_norm_fold(call *c, batch_norm *norm)
{
    exchange *x = c->x;
    sp_dtype dtype = c->op.dtype;
    tensor filter = {
        .name = "filter", .dtype = dtype, .typed = true, .count = c->geometry.filter_count};
    tensor bias = {.name = "bias", .dtype = dtype, .typed = true, .count = c->op.out_channels};
    double *factors;
    if (!exchange_afford(x, (double)filter.count * WORK_PER_FOLDED_WEIGHT) ||
        !tensor_allocate(x, &filter) || !tensor_allocate(x, &bias) ||
        !allocate(x, factors, bias.count) || !find_factors(c, norm, factors))
        return false;
    for (int64_t i = 0; i < bias.count && exchange_tick(x, 1); i++) {
        double shifted =
            (c->bias.name ? tensor_at(&c->bias, i).f : 0) - parameter(norm, NORM_MEAN, i);
        sp_store(dtype, (void *)bias.data, i,
                 (sp_scalar){.f = shifted * factors[i] + parameter(norm, NORM_BIAS, i)});
    }
    for (int64_t length = run_length(c), run = 0, i = 0; i < filter.count && !x->stopped; run++) {
        double factor = factors[channel_of_run(c, run)];
        for (int64_t end = i + length; i < end && exchange_tick(x, 1); i++)
            sp_store(dtype, (void *)filter.data, i,
                     (sp_scalar){.f = (c->filter.name ? tensor_at(&c->filter, i).f : 1) * factor});
    }
    c->filter = filter;
    c->bias = bias;
    return !x->stopped;
}
