#include "api/ports/fit.h"

#include <math.h>

/* Two cells fit any line, so a channel must have more to be evidence. */
enum { LEAST_CELLS = 4, PROBED_CHANNELS = 3, PROBED_CELLS = 16, WORK_PER_CELL = 200 };

/* Our tensor as (before, channels, after). */
typedef struct channels {
    int64_t count, step, cells;
} channels;

static channels channels_of(const tensor *t, int axis)
{
    channels c = {axis < 0 ? 1 : t->shape[axis], 1};
    for (int i = axis + 1; i < t->rank; i++)
        c.step *= t->shape[i];
    c.cells = c.count > 0 ? t->count / c.count : 0;
    return c;
}

bool fit_probe(const reading *ours, const reading *theirs, arrangement a, int axis)
{
    channels c = channels_of(&ours->stored, axis);
    if (c.cells < LEAST_CELLS)
        return false;
    for (int64_t channel = 0; channel < c.count && channel < PROBED_CHANNELS; channel++) {
        moments m = {0};
        for (int64_t i = 0; i < PROBED_CELLS; i++) {
            int64_t cell = i * (c.cells - 1) / (PROBED_CELLS - 1);
            int64_t index = (cell / c.step * c.count + channel) * c.step + cell % c.step;
            moments_add(&m, ours->values[index],
                        theirs->values[arrangement_locate(&ours->stored, a, index)]);
        }
        if (fabs(moments_correlation(&m)) < 0.99)
            return false;
    }
    return true;
}

typedef struct line {
    moments m;
    bool is_known;
    double factor, offset;
} line;

static bool may_be_clipped(double x)
{
    return x == 0 || x == 6;
}

/* Follows the channel from cell to cell, without dividing. */
typedef struct cursor {
    int64_t channel, within;
} cursor;

static int64_t next_channel(const channels *c, cursor *at)
{
    int64_t channel = at->channel;
    if (++at->within == c->step) {
        at->within = 0;
        at->channel = channel + 1 == c->count ? 0 : channel + 1;
    }
    return channel;
}

static void fit_lines(api_job *job, const reading *ours, const reading *theirs, const channels *c,
                      line *lines)
{
    cursor at = {0};
    for (slice s = {0}; job_next_slice(job, &s, ours->stored.count);) {
        for (int64_t i = s.first; i < s.end; i++) {
            double x = reading_at(ours, i), y = reading_at(theirs, i);
            line *l = &lines[next_channel(c, &at)];
            if (!may_be_clipped(x) && !may_be_clipped(y))
                moments_add(&l->m, x, y);
        }
    }
    for (line *l = lines; l < lines + c->count && job_tick(job, 8); l++) {
        const moments *m = &l->m;
        l->is_known = m->count >= LEAST_CELLS && !isnan(moments_correlation(m));
        if (!l->is_known)
            continue;
        l->factor = (m->count * m->xy - m->x * m->y) / (m->count * m->xx - m->x * m->x);
        l->offset = (m->y - l->factor * m->x) / m->count;
    }
}

/* Where theirs is clipped, the line must reach the clip. Where only ours is, nothing is known. */
static bool lines_hold(api_job *job, const reading *ours, const reading *theirs, const channels *c,
                       const line *lines, const allowance *allowed)
{
    cursor at = {0};
    int64_t confirmed = 0;
    for (slice s = {0}; job_next_slice(job, &s, ours->stored.count);) {
        for (int64_t i = s.first; i < s.end; i++) {
            double x = reading_at(ours, i), y = reading_at(theirs, i);
            const line *l = &lines[next_channel(c, &at)];
            if (!l->is_known && may_be_clipped(y) && fabs(x - y) > ours->rms / 2)
                return false;
            if (!l->is_known || may_be_clipped(x))
                continue;
            double error = x * l->factor + l->offset - y;
            double room = fmax(fabs(l->factor), 1) * (allowed->floor + allowed->of_value * fabs(x));
            bool is_clipped = x > 0 && (y == 0 ? error < 0 : y == 6 && x < 6 && error > 0);
            if (!(fabs(error) <= 2 * room) && !is_clipped)
                return false;
            confirmed++;
        }
    }
    return confirmed * 8 > ours->stored.count;
}

static void summarize(const reading *ours, const channels *c, const line *lines,
                      const allowance *allowed, channel_fit *fit)
{
    double near = 2 * (allowed->floor / ours->rms / 4 + allowed->of_value);
    const line *first = NULL;
    fit->has_one_factor = fit->has_one_offset = true;
    for (const line *l = lines; l < lines + c->count; l++) {
        if (!l->is_known)
            continue;
        if (!first) {
            first = l;
            fit->least_factor = fit->most_factor = l->factor;
        }
        fit->has_one_factor &= fabs(l->factor - first->factor) <= near * fabs(first->factor);
        fit->has_one_offset &=
            fabs(l->offset - first->offset) <= allowed->floor * fmax(fabs(l->factor), 1);
        fit->least_factor = fmin(fit->least_factor, l->factor);
        fit->most_factor = fmax(fit->most_factor, l->factor);
    }
    fit->factor = !first || fabs(first->factor - 1) <= near ? 1 : first->factor;
    fit->offset = !first || fabs(first->offset) <= allowed->floor ? 0 : first->offset;
}

bool fit_channels(api_job *job, const reading *ours, const reading *theirs, arrangement a, int axis,
                  const allowance *allowed, channel_fit *out)
{
    channels c = channels_of(&ours->stored, axis);
    reading arranged;
    line *lines;
    *out = (channel_fit){0};
    if (c.cells < LEAST_CELLS)
        return true;
    if (!job_charge_work(job, (double)ours->stored.count * WORK_PER_CELL))
        return false;
    if (!reading_rearrange(job, theirs, &ours->stored, a, &arranged) ||
        !ALLOCATE(job, lines, c.count))
        return false;
    fit_lines(job, ours, &arranged, &c, lines);
    out->holds = lines_hold(job, ours, &arranged, &c, lines, allowed);
    if (out->holds)
        summarize(ours, &c, lines, allowed, out);
    arena_free(job->arena, lines);
    reading_close_rearranged(job, theirs, &arranged);
    return !job->stopped;
}
