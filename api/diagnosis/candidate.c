#include "api/diagnosis/candidate.h"

#include "api/formats/json_tensor.h"

/* A batch or a channel axis of 1 may be left out. */
static bool read_shape(const call *c, const tensor *t, sp_layout order, int64_t sizes[SP_MAX_RANK])
{
    for (int missing = 0; missing < 4; missing++) {
        int has_batch = !(missing & 1), has_channels = !(missing & 2), rank = c->op.rank;
        if (t->rank != has_batch + has_channels + rank)
            continue;
        int64_t channels =
            has_channels ? t->shape[order == SP_CHANNELS_FIRST ? has_batch : t->rank - 1] : 1;
        if ((has_batch ? t->shape[0] : 1) != c->op.batch || channels != c->geometry.out_channels)
            continue;
        memcpy(sizes, t->shape + has_batch + (has_channels && order == SP_CHANNELS_FIRST),
               (size_t)rank * sizeof *sizes);
        return true;
    }
    for (int i = 0; i < c->op.rank; i++) /* a flat dump of the right length */
        sizes[i] = c->geometry.axes[i].output;
    return t->rank == 1 && t->count == c->output.count;
}

bool candidate_has_sizes(const call *c, const candidate *theirs, sp_layout layout)
{
    bool same = theirs->readable[layout];
    for (int i = 0; i < c->op.rank; i++)
        same &= theirs->sizes[layout][i] == c->geometry.axes[i].output;
    return same;
}

/* Whether the shape is the right one with height and width exchanged. */
static bool is_transposed(const call *c, const candidate *theirs)
{
    int width = c->op.rank - 1, height = width - 1;
    const int64_t *sizes = theirs->sizes[c->op.layout];
    return height >= 0 && sizes[height] == c->geometry.axes[width].output &&
           sizes[width] == c->geometry.axes[height].output;
}

static sp_layout evident_layout(const call *c, const candidate *theirs)
{
    sp_layout own = c->op.layout, other = other_layout(own);
    if (candidate_has_sizes(c, theirs, own) || !theirs->readable[other])
        return own;
    if (!theirs->readable[own])
        return other;
    return candidate_has_sizes(c, theirs, other) && !is_transposed(c, theirs) ? other : own;
}

static void read_shapes(const call *c, candidate *theirs)
{
    for (sp_layout order = SP_CHANNELS_LAST; order <= SP_CHANNELS_FIRST; order++)
        theirs->readable[order] = read_shape(c, &theirs->values, order, theirs->sizes[order]);
}

/* Whether the candidate has the right number of values, in lines of text that are not its axes. A
 * program may print a pixel or eight values on each line. */
static bool has_only_lines(const call *c, const candidate *theirs)
{
    if (!theirs->values.shaped_by_lines || theirs->values.count != c->output.count)
        return false;
    if (theirs->readable[c->op.layout] && is_transposed(c, theirs))
        return false;
    return !candidate_has_sizes(c, theirs, SP_CHANNELS_LAST) &&
           !candidate_has_sizes(c, theirs, SP_CHANNELS_FIRST);
}

bool candidate_read(const call *c, const field *values, candidate *out)
{
    api_job *job = c->job;
    *out = (candidate){0};
    if (!values)
        return FAIL(job, SP_VALUE_ERROR, "candidate", "diagnose needs candidate, your own output");
    if (!json_tensor_read_like(job, values, &c->output, &out->values))
        return false;
    bool wide = c->output.dtype == SP_INT64 || c->output.dtype == SP_UINT64;
    sp_dtype dtype = out->values.typed ? out->values.dtype : wide ? c->output.dtype : SP_FLOAT64;
    if (!tensor_load(job, &out->values, dtype))
        return false;
    read_shapes(c, out);
    if (has_only_lines(c, out)) {
        out->values.rank = 1;
        out->values.shape[0] = out->values.count;
        read_shapes(c, out);
    }
    out->layout = evident_layout(c, out);
    return true;
}
