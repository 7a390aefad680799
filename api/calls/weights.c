#include "api/calls/weights.h"

#include "api/calls/sizes.h"
#include "api/request/arguments.h"

/* What a layer declares. */
typedef struct declared {
    int64_t kernel[SP_MAX_RANK];
    int64_t in, out, groups, multiplier;
} declared;

/* Leaves *count_out alone if the argument is absent. */
static bool read_count(const call *c, role r, int64_t *count_out)
{
    if (!read_integer(c->job, c->args[r], count_out))
        return false;
    if (c->args[r] && *count_out < 1)
        return refuse_value(c->job, c->args[r], "at least 1");
    return true;
}

/* `owner` is the tensor that has `actual` of what the argument counts. */
static bool check_count(const call *c, role r, int64_t actual, const char *owner)
{
    int64_t stated = actual;
    if (!read_integer(c->job, c->args[r], &stated))
        return false;
    if (stated == actual)
        return true;
    return refuse_value(c->job, c->args[r],
                        text_format(c->job->arena, "the %s's %" PRId64, owner, actual));
}

static bool check_bias_flag(const call *c)
{
    bool has_bias = true;
    if (!read_flag(c->job, c->args[ROLE_HAS_BIAS], &has_bias))
        return false;
    if (!has_bias && c->args[ROLE_BIAS])
        return refuse_value(c->job, c->args[ROLE_HAS_BIAS], "true when a bias is given");
    return true;
}

bool weights_check_keywords(const call *c)
{
    const sp_op *op = &c->op;
    if (!check_count(c, ROLE_IN_CHANNELS, op->channels, "input"))
        return false;
    if (!c->filter.name)
        return true;
    if (!check_count(c, ROLE_MULTIPLIER, op->out_channels / op->channels, c->filter.name))
        return false;
    if (c->info->family == SEPARABLE) /* The other keywords are the pointwise stage's. */
        return true;
    return check_count(c, ROLE_OUT_CHANNELS, op->out_channels, c->filter.name) &&
           check_bias_flag(c);
}

/* ---- A filter from the keywords ---- */

static bool needs_out_channels(const call *c)
{
    return !(c->info->family & PER_CHANNEL_CONVS);
}

/* A pointwise stage has no kernel argument, since its kernel is always 1. */
static bool declares_filter(const call *c)
{
    if (!(c->info->family & CONV_LAYERS))
        return false;
    bool has_kernel = c->args[ROLE_KERNEL] || !c->parameters[ROLE_KERNEL];
    return has_kernel && (c->args[ROLE_OUT_CHANNELS] || !needs_out_channels(c));
}

static bool refuse_absent_filter(const call *c)
{
    const char *name = call_argument_name(c, ROLE_FILTER);
    const char *kernel = call_argument_name(c, ROLE_KERNEL);
    const char *out = call_argument_name(c, ROLE_OUT_CHANNELS);
    const char *keywords = needs_out_channels(c) ? out : kernel;
    if (needs_out_channels(c) && out && kernel)
        keywords = text_format(c->job->arena, "%s and %s", out, kernel);
    return FAIL(c->job, SP_VALUE_ERROR, name, "%s needs a %s%s", c->info->name, name,
                keywords ? text_format(c->job->arena, ", or %s for its shape alone", keywords)
                         : "");
}

static bool read_declared(call *c, declared *d)
{
    *d = (declared){.kernel = {1, 1, 1}, .in = c->op.channels, .groups = 1, .multiplier = 1};
    if (d->in == SP_ANY_SIZE && !c->args[ROLE_IN_CHANNELS])
        return FAIL(c->job, SP_VALUE_ERROR, call_argument_name(c, ROLE_FILTER),
                    "%s needs a %s, since the input's channels are not known", c->info->name,
                    call_argument_name(c, ROLE_FILTER));
    if (d->in != SP_ANY_SIZE && !check_count(c, ROLE_IN_CHANNELS, d->in, "input"))
        return false;
    if (!read_count(c, ROLE_IN_CHANNELS, &d->in) || !read_sizes(c, ROLE_KERNEL, 1, d->kernel))
        return false;
    d->out = d->in;
    if (c->info->family & PER_CHANNEL_CONVS)
        d->groups = d->in;
    if (c->info->family != SEPARABLE && !read_count(c, ROLE_OUT_CHANNELS, &d->out))
        return false;
    return read_count(c, ROLE_GROUPS, &d->groups) && read_count(c, ROLE_MULTIPLIER, &d->multiplier);
}

static bool check_groups(const call *c, const declared *d)
{
    if (d->in % d->groups == 0 && d->out % d->groups == 0)
        return true;
    arena *a = c->job->arena;
    if (!c->args[ROLE_GROUPS])
        return refuse_value(c->job, c->args[ROLE_OUT_CHANNELS],
                            text_format(a, "a multiple of the input's %" PRId64, d->in));
    return refuse_value(
        c->job, c->args[ROLE_GROUPS],
        text_format(a, "a divisor of the %" PRId64 " input and the %" PRId64 " output channels",
                    d->in, d->out));
}

static void set_shape(const call *c, const declared *d, tensor *filter)
{
    bool taps_last = c->dialect->filter_layout == SP_TAPS_LAST;
    int64_t all = d->out, one = d->in / d->groups; /* the axis over all groups, and the other */
    if (c->info->family == TRANSPOSED) {
        all = d->in;
        one = d->out / d->groups;
    } else if (c->info->family & PER_CHANNEL_CONVS && !taps_last) {
        all = d->multiplier;
        one = d->in;
    }
    int rank = c->op.rank;
    filter->rank = rank + 2;
    filter->shape[taps_last ? 0 : rank + 1] = all;
    filter->shape[taps_last ? 1 : rank] = one;
    for (int i = 0; i < rank; i++)
        filter->shape[i + (taps_last ? 2 : 0)] = d->kernel[i];
}

bool weights_imply_filter(call *c)
{
    if (c->filter.name || !c->parameters[ROLE_FILTER])
        return true;
    if (!declares_filter(c))
        return refuse_absent_filter(c);
    declared d;
    if (!read_declared(c, &d) || !check_groups(c, &d))
        return false;
    tensor filter = {.name = call_argument_name(c, ROLE_FILTER)};
    set_shape(c, &d, &filter);
    if (!tensor_check_shape(c->job, &filter))
        return false;
    c->implies_filter = true;
    return call_supply_filter(c, &filter);
}
