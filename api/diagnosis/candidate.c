#include "candidate.h"

#include "../arguments.h"
#include "../codecs/json_tensor.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 1021, WORK_PER_COMPARISON = 300 };

exact exact_of(sp_dtype dtype, sp_scalar value)
{
    char kind = sp_dtype_kind(dtype);
    return kind == 'f' ? (exact)value.f : kind == 'i' ? (exact)value.i : (exact)value.u;
}

exact exact_at(const tensor *t, int64_t index)
{
    return t->dtype == SP_FLOAT32 ? ((const float *)t->data)[index]
                                  : exact_of(t->dtype, tensor_at(t, index));
}

bool candidate_agrees(const candidate *theirs, int64_t index, exact expected)
{
    exact got = exact_at(&theirs->values, index);
    if (!isfinite(expected) || !isfinite(got))
        return got == expected || (isnan(got) && isnan(expected));
    return fabsl(got - expected) <= theirs->absolute + theirs->relative * fabsl(expected);
}

/* ---- Tolerance ---- */

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median magnitude of a sample, zeros aside, so that no outlier can hide errors elsewhere. */
static double typical_magnitude(const tensor *t)
{
    double sample[SAMPLES];
    size_t count = 0;
    for (int64_t i = 0, step = (t->count / SAMPLES + 1) | 1; i < t->count; i += step) {
        sample[count] = fabs((double)exact_at(t, i));
        count += sample[count] > 0 && isfinite(sample[count]);
    }
    qsort(sample, count, sizeof *sample, ascending);
    return count ? sample[count / 2] : 0;
}

/* A sum's rounding errors scale with its terms, however much they cancel. */
static void choose_tolerance(const call *c, candidate *theirs)
{
    sp_dtype own = c->op.dtype, other = theirs->values.dtype;
    if (sp_dtype_kind(own) != 'f')
        return;
    bool halves =
        own == SP_FLOAT16 || other == SP_FLOAT16 || c->op.precision == SP_PRECISION_FLOAT16;
    theirs->relative = halves ? 2e-3 : own == SP_FLOAT32 || other == SP_FLOAT32 ? 2e-5 : 1e-12;
    theirs->absolute = theirs->relative * typical_magnitude(&c->input);
    if (c->info->family & CONVS)
        theirs->absolute *= typical_magnitude(&c->filter) * sqrt(call_taps(c));
}

/* ---- Shape ---- */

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

bool candidate_read(const call *c, const field *values, const field *tolerance, candidate *out)
{
    exchange *x = c->x;
    *out = (candidate){0};
    if (!values)
        return fail(x, SP_VALUE_ERROR, "candidate", "diagnose needs candidate, your own output");
    if (!json_tensor_read(x, values, &out->values))
        return false;
    bool wide = c->op.dtype == SP_INT64 || c->op.dtype == SP_UINT64;
    sp_dtype dtype = out->values.typed ? out->values.dtype : wide ? c->op.dtype : SP_FLOAT64;
    if (!tensor_load(x, &out->values, dtype) ||
        !exchange_afford(x, (double)c->output.count * WORK_PER_COMPARISON))
        return false;
    for (sp_layout order = SP_CHANNELS_LAST; order <= SP_CHANNELS_FIRST; order++)
        out->readable[order] = read_shape(c, &out->values, order, out->sizes[order]);

    sp_scalar given = {0};
    if (!read_number(x, tolerance, SP_FLOAT64, &given))
        return false;
    out->absolute = given.f;
    if (!tolerance)
        choose_tolerance(c, out);
    return !tolerance || (given.f >= 0 && isfinite(given.f)) ||
           refuse_value(x, tolerance, "finite and at least 0");
}

/* ---- Comparing ---- */

/* Whether the output is the first or last on the axis, or its window reaches past the input. */
static bool is_border(const call *c, int axis, int64_t position)
{
    const sp_axis *a = &c->op.axes[axis];
    const sp_extent *e = &c->geometry.axes[axis];
    int64_t start = position * a->stride - e->before, size = a->input;
    if (c->op.kind == SP_CONV_TRANSPOSE) {
        start = position + e->before - (e->effective_kernel - 1);
        size = (a->input - 1) * a->stride + 1;
    }
    return position == 0 || position == e->output - 1 || start < 0 ||
           start + e->effective_kernel > size;
}

typedef struct walk {
    const call *call;
    const candidate *theirs;
    comparison found;
} walk;

/* `ours` and `theirs` count the rows before this one, over the axes so far. */
static void compare_axis(walk *w, const char *axis, int spatial, int64_t ours, int64_t theirs,
                         bool border)
{
    const call *c = w->call;
    int64_t size = c->output.shape[axis - c->output.layout];
    bool is_spatial = *axis != 'N' && *axis != 'C';
    int64_t their_size = is_spatial ? w->theirs->sizes[c->op.layout][spatial] : size;
    for (int64_t i = 0; i < size && i < their_size; i++) {
        int64_t at = ours * size + i, their_at = theirs * their_size + i;
        if (!axis[1] && candidate_agrees(w->theirs, their_at, exact_at(&c->output, at)))
            continue;
        bool on_border = border || (is_spatial && is_border(c, spatial, i));
        if (axis[1]) {
            compare_axis(w, axis + 1, spatial + is_spatial, at, their_at, on_border);
            continue;
        }
        double error =
            (double)fabsl(exact_at(&w->theirs->values, their_at) - exact_at(&c->output, at));
        w->found.largest_error = error > w->found.largest_error ? error : w->found.largest_error;
        ++*(on_border ? &w->found.on_border : &w->found.inside);
        if (w->found.first < 0) {
            w->found.first = at;
            w->found.first_theirs = their_at;
        }
    }
}

comparison candidate_compare(const call *c, const candidate *theirs)
{
    walk w = {
        c, theirs, {.same_shape = theirs->readable[c->op.layout], .first = -1, .first_theirs = -1}};
    int64_t shared = w.found.same_shape ? c->op.batch * c->geometry.out_channels : 0;
    if (w.found.same_shape)
        compare_axis(&w, c->output.layout, 0, 0, 0, false);
    for (int i = 0; i < c->op.rank; i++) {
        int64_t size = c->geometry.axes[i].output, their_size = theirs->sizes[c->op.layout][i];
        w.found.same_shape &= size == their_size;
        shared *= size < their_size ? size : their_size;
    }
    w.found.unpaired = c->output.count + theirs->values.count - 2 * shared;
    return w.found;
}
