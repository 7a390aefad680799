#include "api/ports/matching.h"

#include "api/ports/fit.h"

#include <math.h>

/* ---- Allowances ---- */

/* What one layer's rounding may do, as a share of a cell's magnitude plus four times the tensor's
 * root mean square. */
static const double units[] = {[GRADE_FLOAT32] = 2e-5,
                               [GRADE_FLOAT16] = 2e-3,
                               [GRADE_BFLOAT16] = 1.6e-2,
                               [GRADE_QUANTIZED] = 2e-5};
enum { RMS_MULTIPLE = 4 };

/* The noise that 8-bit weights add to a layer, as a share of its deviation, and how many times as
 * large one cell's error may be. */
#define WEIGHT_NOISE 0.06
enum { NOISE_PEAK = 12 };

/* The correlation from which a dump is taken for one of a value. */
#define NEAR_MISS 0.9999
#define NEAR_MISS_OF_INTEGERS 0.99

/* How much the factors of a batch norm differ between its channels, at the least. */
#define LEAST_FOLDED_SPREAD 0.02

/* The errors of open layers add up as independent ones do. */
static double growth_of(const finding *f)
{
    return sqrt(f->depth > 1 ? f->depth : 1);
}

static bool is_integer(const reading *r)
{
    return sp_dtype_kind(r->stored.dtype) != 'f';
}

allowance matching_allow(const walk *w, sp_value value, const reading *ours, const dump *d)
{
    const finding *f = &w->findings[value];
    const sp_node *node = w->net->vertices[value].node;
    allowance a = {.floor = w->given_tolerance, .low = -INFINITY, .high = INFINITY};
    if (w->tolerance || (is_integer(ours) && d->is_whole))
        return a;
    double unit = units[w->grade] * growth_of(f);
    if (node && node->kind == SP_NODE_SOFTMAX) { /* It turns an error into a relative one. */
        a.floor = unit * ours->rms;
        a.of_value = unit * (1 + RMS_MULTIPLE * f->inherited);
    } else {
        a.floor = unit * RMS_MULTIPLE * fmax(ours->rms, f->inherited);
        a.of_value = unit;
    }
    return a;
}

/* A range that begins at 0 is an activation's, and must not hide that a value lacks one. */
static void allow_saturation(const reading *r, allowance *a)
{
    if (!r->is_quantized || !is_integer(r))
        return;
    double low = ((double)sp_dtype_lowest(r->stored.dtype).i - r->zero) * r->scale;
    double high = ((double)sp_dtype_highest(r->stored.dtype).u - r->zero) * r->scale;
    a->low = low < 0 ? fmax(a->low, low) : a->low;
    a->high = fmin(a->high, high);
}

static allowance allow_noise(const walk *w, sp_value value, const reading *ours,
                             const reading *theirs)
{
    const finding *f = &w->findings[value];
    double level =
        fmaxf(ours->is_quantized ? ours->scale : 0, theirs->is_quantized ? theirs->scale : 0);
    allowance a = {.of_value = WEIGHT_NOISE, .low = -INFINITY, .high = INFINITY};
    a.rms = growth_of(f) * (WEIGHT_NOISE * fmax(ours->deviation, f->inherited / 2) + level * 0.6);
    a.floor = NOISE_PEAK * a.rms;
    allow_saturation(ours, &a);
    allow_saturation(theirs, &a);
    return a;
}

reading matching_read(const dump *d, const reading *ours)
{
    reading theirs = d->numbers;
    if (!d->is_whole || !ours->is_quantized)
        return theirs;
    sp_dtype own = ours->stored.dtype, other = theirs.stored.dtype;
    theirs.is_quantized = true;
    theirs.scale = ours->scale;
    theirs.zero = ours->zero;
    if (own == SP_INT8 && other == SP_UINT8)
        theirs.zero += 128;
    if (own == SP_UINT8 && other == SP_INT8)
        theirs.zero -= 128;
    return theirs;
}

/* ---- Shapes and names ---- */

static int squeeze(const tensor *t, int64_t sizes[TENSOR_MAX_RANK])
{
    int count = 0;
    for (int i = 0; i < t->rank; i++)
        if (t->shape[i] != 1)
            sizes[count++] = t->shape[i];
    return count;
}

bool matching_has_shape(const tensor *ours, const dump *d, arrangement a)
{
    const tensor *theirs = &d->numbers.stored;
    if (theirs->count != ours->count || !arrangement_is_distinct(ours, a))
        return false;
    tensor arranged = arrangement_apply(ours, a);
    int64_t own[TENSOR_MAX_RANK], other[TENSOR_MAX_RANK];
    int rank = squeeze(&arranged, own), other_rank = squeeze(theirs, other);
    if (other_rank <= 1 || theirs->shaped_by_lines)
        return true;
    return rank == other_rank && memcmp(own, other, (size_t)rank * sizeof *own) == 0;
}

bool matching_has_channels(const tensor *ours, const dump *d, arrangement a, tensor *shape_out)
{
    const tensor *theirs = &d->numbers.stored;
    int missing = ours->rank - theirs->rank;
    if (ours->rank < 3 || missing < 0 || missing > 1 || theirs->count == ours->count)
        return false;
    tensor arranged = arrangement_apply(ours, a);
    bool keeps_second = true, keeps_last = true;
    for (int i = 0; i < ours->rank; i++) {
        int64_t own = arranged.shape[i], other = i < missing ? 1 : theirs->shape[i - missing];
        if (other != own && (i == 0 || other > 2 * own + 1 || own > 2 * other + 1))
            return false;
        keeps_second &= i != 1 || other == own;
        keeps_last &= i != ours->rank - 1 || other == own;
        arranged.shape[i] = other;
    }
    arranged.count = theirs->count;
    *shape_out = arrangement_apply(&arranged, arrangement_invert(a));
    return a == AS_OURS            ? keeps_second || keeps_last
           : a == SECOND_AXIS_LAST ? keeps_last
                                   : keeps_second;
}

bool matching_has_name(const step *s, const dump *d)
{
    if (!d->name)
        return false;
    return (s->name && strcmp(s->name, d->name) == 0) ||
           (s->tensor_name && strcmp(s->tensor_name, d->name) == 0);
}

bool matching_convert(const walk *w, sp_value value, const tensor *ours, const dump *d,
                      arrangement a, tensor *out)
{
    sp_scaling scaling = w->net->vertices[value].scaling;
    reading own = {*ours, .scale = scaling.scale, (float)scaling.zero_point, scaling.scale > 0};
    reading theirs = matching_read(d, &own), arranged;
    tensor shape;
    if (!matching_has_channels(ours, d, a, &shape))
        shape = *ours;
    if (!reading_rearrange(w->job, &theirs, &shape, a, &arranged))
        return false;
    if (!reading_store(w->job, &arranged, ours->dtype, scaling, out))
        return false;
    out->layout = NULL;
    if (out->data != arranged.values)
        reading_close_rearranged(w->job, &theirs, &arranged);
    return true;
}

lead *matching_measure_leads(const walk *w)
{
    const port *p = w->port;
    lead *leads;
    if (!ALLOCATE(w->job, leads, p->count + 1) || !job_tick(w->job, 8 * (int64_t)p->count))
        return NULL;
    for (int i = 0; i < p->count && p->net; i++) {
        const vertex *v = &p->net->vertices[p->dumps[i].value];
        if (p->dumps[i].is_covered)
            continue;
        for (int j = 0; j < vertex_input_count(v); j++) {
            const dump *operand = p->by_value[v->node->inputs[j]];
            if (operand && leads[operand - p->dumps].depth > leads[i].depth)
                leads[i] = leads[operand - p->dumps];
        }
        if (vertex_mixes(v))
            leads[i] = (lead){leads[i].depth + 1, p->dumps[i].value};
    }
    return leads;
}

/* ---- Searching ---- */

/* Sets out->dump to `d` if it agrees in some arrangement. */
static bool compare(const walk *w, const reading *ours, dump *d, const allowance *allowed,
                    match *out)
{
    reading theirs = matching_read(d, ours), arranged;
    *out = (match){0};
    for (arrangement a = AS_OURS; a < ARRANGEMENT_COUNT && !out->dump; a++) {
        if (!arrangement_is_distinct(&ours->stored, a) || !reading_probe(ours, &theirs, a, allowed))
            continue;
        if (!reading_rearrange(w->job, &theirs, &ours->stored, a, &arranged))
            return false;
        if (!reading_measure(w->job, ours, &arranged, allowed, &out->distance))
            return false;
        reading_close_rearranged(w->job, &theirs, &arranged);
        out->dump = out->distance.agrees ? d : NULL;
        out->arrangement = a;
    }
    return job_tick(w->job, 256);
}

static bool are_both_outputs(const walk *w, sp_value value, const dump *d)
{
    return d->is_output && w->net->vertices[value].is_output;
}

bool matching_is_free(const walk *w, sp_value value, const dump *d)
{
    return !d->is_covered || (are_both_outputs(w, value, d) && !d->pairs_with_output);
}

/* Any two dead layers agree, so a constant tensor pairs only where more speaks for it. */
static bool may_pair(const walk *w, sp_value value, const reading *ours, const dump *d)
{
    const vertex *v = &w->net->vertices[value];
    if (d->numbers.stored.count != ours->stored.count)
        return false;
    /* A value that the port rounds next must not pass for one that stays as it is. */
    if (w->port->net && w->port->net->vertices[d->value].is_about_to_be_rounded &&
        !v->is_about_to_be_rounded && v->node && !vertex_only_moves(v))
        return false;
    if (ours->deviation > 0 || ours->stored.count == 1 || !v->node)
        return true;
    return are_both_outputs(w, value, d) || matching_has_name(v->step, d);
}

static int preference_for(const walk *w, sp_value value, const dump *d)
{
    const vertex *v = &w->net->vertices[value];
    return 4 * are_both_outputs(w, value, d) + 2 * matching_has_name(v->step, d) + !d->partner;
}

static bool resembles(const walk *w, const reading *ours, const dump *d)
{
    double enough = is_integer(ours) ? NEAR_MISS_OF_INTEGERS : NEAR_MISS;
    if (d->is_covered || d->rescales || is_integer(ours) != d->is_whole)
        return false;
    for (arrangement a = AS_OURS; a < ARRANGEMENT_COUNT; a++)
        if (matching_has_shape(&ours->stored, d, a) && job_tick(w->job, 4096) &&
            reading_correlate(ours, &d->numbers, a) > enough)
            return true;
    return false;
}

/* Whether an open value before this one looks like a dump that it does not agree with. A failure
 * shows in the job. */
static bool follows_near_miss(walk *w, sp_value value, const dump *agreeing)
{
    const port *p = w->port;
    bool found = false;
    for (int i = walk_list_open(w, value) - 1; i > 0 && !found; i--) {
        const tensor *t = &w->findings[w->listed[i]].value;
        reading ours;
        if (is_missing(t) || !reading_open(w->job, t, (sp_scaling){0}, &ours))
            continue;
        for (const dump *d = p->dumps; d < p->dumps + p->count && !found; d++)
            found = d != agreeing && resembles(w, &ours, d);
        reading_close(w->job, &ours);
    }
    return found;
}

/* Later layers can shrink a fault until it passes for rounding, or round it away. So an agreement
 * that is only just one, or one of integers, does not settle a value whose own dump differs. */
static bool may_hide_fault(walk *w, sp_value value, const match *m, const allowance *allowed)
{
    double usual = allowed->floor / (RMS_MULTIPLE * growth_of(&w->findings[value]));
    if (w->port->net || w->tolerance || w->findings[value].depth == 0)
        return false;
    bool is_doubtful = m->distance.largest > usual || w->grade == GRADE_QUANTIZED;
    return is_doubtful && follows_near_miss(w, value, m->dump);
}

static bool find_close(walk *w, sp_value value, const reading *ours, match *out)
{
    int best = -1;
    for (dump *d = w->port->dumps; d < w->port->dumps + w->port->count; d++) {
        match m;
        if (!may_pair(w, value, ours, d) || (d->partner && preference_for(w, value, d) <= best))
            continue;
        allowance allowed = matching_allow(w, value, ours, d);
        if (!compare(w, ours, d, &allowed, &m))
            return false;
        if (!m.dump || may_hide_fault(w, value, &m, &allowed))
            continue;
        m.is_close = true;
        if (preference_for(w, value, d) > best) {
            best = preference_for(w, value, d);
            *out = m;
        }
        d->partner = d->partner ? d->partner : value;
        port_cover(w->port, d);
    }
    return job_tick(w->job, w->port->count);
}

/* Of a value, its integers and their numbers, only the integers tell the range and the step. */
static bool is_first_rounded(const port *p, const dump *d)
{
    const vertex *v = &p->net->vertices[d->value];
    if (v->node && v->node->kind == SP_NODE_DEQUANTIZE)
        return p->by_value[v->node->inputs[0]]->is_covered;
    return !v->is_about_to_be_rounded;
}

/* The allowance for noise is wide. So only the nearest dump pairs, and in a model it must be as far
 * from what is settled as the value is. */
static bool find_noisy(walk *w, sp_value value, const reading *ours, match *out)
{
    const port *p = w->port;
    if (w->grade != GRADE_QUANTIZED || w->tolerance ||
        w->net->vertices[value].is_about_to_be_rounded)
        return true;
    lead *leads = matching_measure_leads(w);
    for (int i = 0; leads && i < p->count; i++) {
        dump *d = &p->dumps[i];
        match m;
        if (d->numbers.stored.count != ours->stored.count)
            continue;
        if (!matching_is_free(w, value, d) || (is_integer(ours) && d->is_whole))
            continue;
        if (p->net && (leads[i].depth != w->findings[value].depth || !is_first_rounded(p, d)))
            continue;
        reading theirs = matching_read(d, ours);
        allowance allowed = allow_noise(w, value, ours, &theirs);
        if (!compare(w, ours, d, &allowed, &m))
            return false;
        /* Where much is clamped, or one step is as large as the signal, anything would agree. */
        bool is_telling = m.distance.rms < ours->deviation / 2 || ours->deviation == 0;
        if (m.dump && is_telling && (!out->dump || m.distance.rms < out->distance.rms))
            *out = m;
    }
    arena_free(w->job->arena, leads);
    return leads != NULL;
}

static bool find_unfolded(walk *w, sp_value value, const reading *ours, match *out)
{
    const sp_node *node = w->net->vertices[value].node;
    if (w->port->net || !network_filter(w->net, value) || node->kind != SP_NODE_WINDOW)
        return true;
    const sp_node *next = w->net->vertices[w->net->vertices[value].last_reader].node;
    if (next && (next->kind == SP_NODE_BATCH_NORM || next->kind == SP_NODE_MULTIPLY))
        return true; /* Ours is not folded either. */
    int axis = node->window.layout == SP_CHANNELS_FIRST ? 1 : ours->stored.rank - 1;
    for (dump *d = w->port->dumps; d < w->port->dumps + w->port->count; d++) {
        for (arrangement a = AS_OURS; a < ARRANGEMENT_COUNT && !d->partner; a++) {
            if (!matching_has_shape(&ours->stored, d, a) || !fit_probe(ours, &d->numbers, a, axis))
                continue;
            allowance allowed = matching_allow(w, value, ours, d);
            channel_fit fit;
            if (!fit_channels(w->job, ours, &d->numbers, a, axis, &allowed, &fit))
                return false;
            /* A small error in the input can pass for factors that are all near 1. */
            if (fit.holds && fit.most_factor - fit.least_factor > LEAST_FOLDED_SPREAD)
                out->unfolded = d;
            else
                w->sees_norms |= fit.holds;
        }
    }
    return job_tick(w->job, 64 * (int64_t)w->port->count);
}

bool matching_find(walk *w, sp_value value, const reading *ours, match *out)
{
    *out = (match){0};
    if (!find_close(w, value, ours, out))
        return false;
    if (!out->dump && !find_noisy(w, value, ours, out))
        return false;
    return find_unfolded(w, value, ours, out);
}

/* What a port computes on the way through an activation confirms no mistake. */
static bool is_wanted(const walk *w, sp_value value, const tensor *t, const dump *d)
{
    const vertex *theirs = w->port->net ? &w->port->net->vertices[d->value] : NULL;
    if (theirs && theirs->is_activation && !theirs->ends_function)
        return false;
    return d->numbers.stored.count == t->count && matching_is_free(w, value, d);
}

bool matching_try(walk *w, sp_value value, const tensor *t, bool may_rescale, bool *found_out)
{
    dump *d = w->port->dumps, *end = d + w->port->count;
    *found_out = false;
    while (d < end && !is_wanted(w, value, t, d))
        d++;
    if (d == end)
        return job_tick(w->job, w->port->count);
    reading ours;
    match m = {0};
    if (!reading_open(w->job, t, w->net->vertices[value].scaling, &ours))
        return false;
    for (; d < end && !m.dump; d++) {
        if (!is_wanted(w, value, t, d) || !may_pair(w, value, &ours, d))
            continue;
        allowance allowed = matching_allow(w, value, &ours, d);
        if (!compare(w, &ours, d, &allowed, &m))
            return false;
        if (m.dump && may_hide_fault(w, value, &m, &allowed))
            m.dump = NULL;
    }
    if (!m.dump && ours.deviation > 0 && !find_noisy(w, value, &ours, &m))
        return false;
    if (!m.dump && may_rescale && !find_unfolded(w, value, &ours, &m))
        return false;
    reading_close(w->job, &ours);
    *found_out = m.dump || (m.unfolded && !m.unfolded->rescales);
    return true;
}
