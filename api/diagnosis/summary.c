/* A diagnosis in words. */
#include "api/diagnosis/diagnosis.h"

#include "api/base/numbers.h"
#include "api/calls/dialect.h"

#include <math.h>

enum { MOST_RUNS_IN_WORDS = 4 };

static void write_count(const diagnosis *d, writer *w)
{
    const call *c = d->inquiry.call;
    const comparison *found = &d->found;
    const char *title = c->dialect->title;
    if (!found->same_shape)
        writer_printf(w, "Your output has shape %s, and %s's has %s.",
                      tensor_shape_text(c->job, &d->inquiry.theirs.values), title,
                      tensor_shape_text(c->job, &c->output));
    if (found->paired == 0)
        return;
    const char *border = found->on_border == found->wrong ? "all on the border"
                         : found->on_border == 0          ? "none on the border"
                                                          : "on the border and inside";
    if (found->same_shape) {
        writer_printf(w, "%" PRId64 " of %" PRId64 " cells differ from %s's, %s.", found->wrong,
                      found->paired, title, border);
        return;
    }
    writer_printf(w, " Of the %" PRId64 " cells that both have%s, ", found->paired,
                  d->evident.layout.written ? ", with the channel axis moved" : "");
    if (found->wrong > 0)
        writer_printf(w, "%" PRId64 " differ, %s.", found->wrong, border);
    else
        writer_puts(w, "none differs.");
}

/* ---- Where ---- */

static const char *axis_noun(const sp_op *op, int axis)
{
    static const char *const spatial[SP_MAX_RANK] = {"slice", "row", "column"};
    if (axis < AXIS_SPATIAL)
        return axis == AXIS_IMAGE ? "image" : "channel";
    return op->rank == 1 ? "position" : spatial[SP_MAX_RANK - op->rank + axis - AXIS_SPATIAL];
}

/* Such as "channels 8 to 9". NULL if the wrong cells are all over the axis. */
static const char *indices_text(const diagnosis *d, int axis)
{
    const call *c = d->inquiry.call;
    const char *noun = axis_noun(&c->op, axis), *list = "";
    int64_t runs[MOST_RUNS_IN_WORDS + 1][2], last = d->truth.output.size[axis] - 1;
    int count = 0;
    while (count <= MOST_RUNS_IN_WORDS &&
           comparison_next_run(&d->truth, &d->found, axis, count ? runs[count - 1][1] + 1 : 0,
                               runs[count]))
        count++;
    if (count == 0 || count > MOST_RUNS_IN_WORDS || runs[0][1] - runs[0][0] == last)
        return NULL;
    bool is_one = count == 1 && runs[0][0] == runs[0][1];
    if (is_one && (runs[0][0] == 0 || runs[0][0] == last))
        return SAY(c, "the %s %s", runs[0][0] == 0 ? "first" : "last", noun);
    for (int i = 0; i < count; i++) {
        list = SAY(c, "%s%s%" PRId64, list,
                   i == 0          ? ""
                   : i < count - 1 ? ", "
                                   : " and ",
                   runs[i][0]);
        if (runs[i][1] > runs[i][0])
            list = SAY(c, "%s to %" PRId64, list, runs[i][1]);
    }
    return SAY(c, "%s%s %s", noun, is_one ? "" : "s", list);
}

static void write_places(const diagnosis *d, writer *w)
{
    bool has_begun = false;
    for (int i = 0; i < d->truth.output.axes; i++) {
        const char *indices = indices_text(d, d->truth.output.order[i]);
        if (indices)
            writer_printf(w, "%s only %s", has_begun ? ", and in" : " The errors lie in", indices);
        has_begun |= indices != NULL;
    }
    writer_puts(w, has_begun ? "." : "");
}

/* ---- What the wrong cells have in common ---- */

static double middle(interval i)
{
    return i.low / 2 + i.high / 2;
}

/* It takes two wrong cells to a channel, on average, to show that their offset is constant. */
static bool is_off_per_channel(const diagnosis *d)
{
    int64_t wrong_channels = 0;
    for (int64_t i = 0; inquiry_step(d->truth.inquiry, i, d->truth.geometry.out_channels); i++) {
        if (interval_is_empty(d->found.offsets[i]))
            return false;
        wrong_channels += d->found.wrong_at[AXIS_CHANNEL][i];
    }
    return d->found.wrong >= 2 * wrong_channels;
}

/* NULL if they have nothing in common. */
static const char *common_trait(const diagnosis *d)
{
    const call *c = d->inquiry.call;
    const comparison *found = &d->found;
    if (found->wrong < 2 || found->nans || found->infinities)
        return NULL;
    if (found->same_value && found->first.ruling.got == 0)
        return "all zero";
    if (found->same_value)
        return SAY(c, "all %.7Lg", found->first.ruling.got);
    if (found->small)
        return NULL;
    if (!interval_is_empty(found->offset))
        return SAY(c, "all off by a constant, %.4g", middle(found->offset));
    if (!interval_is_empty(found->factor))
        return SAY(c, "all %.4g times the right value", middle(found->factor));
    return is_off_per_channel(d) ? "off by a constant per channel" : NULL;
}

static void write_traits(const diagnosis *d, writer *w)
{
    const char *trait = common_trait(d);
    if (trait)
        writer_printf(w, " The wrong cells are %s.", trait);
    const int64_t counts[] = {d->found.nans, d->found.infinities};
    for (int i = 0; i < COUNT_OF(counts); i++)
        if (counts[i] > 0)
            writer_printf(w, " Of the wrong cells, %" PRId64 " %s %s.", counts[i],
                          counts[i] == 1 ? "is" : "are", i == 0 ? "NaN" : "infinite");
}

/* ---- The rest ---- */

static void write_first(const diagnosis *d, writer *w)
{
    const call *c = d->inquiry.call;
    const example *first = &d->found.first;
    const tensor *theirs = &d->inquiry.theirs.values;
    sp_scalar expected = exact_to_scalar(c->op.dtype, first->ruling.expected.value);
    writer_printf(
        w, " The first wrong cell is %s: expected %s, got %s.",
        tensor_index_text(c->job, &c->output, grid_offset(&d->truth.output, &first->cell)),
        number_text(w->arena, c->op.dtype, expected),
        number_text(w->arena, theirs->dtype, exact_to_scalar(theirs->dtype, first->ruling.got)));
}

static void write_error(const diagnosis *d, writer *w)
{
    const ruling *worst = &d->found.worst.ruling;
    if (isinf(worst->error))
        writer_printf(w, " The largest error is infinite, where the tolerance is %.3g.",
                      worst->allowed);
    else
        writer_printf(w, " The largest error is %.3g, where the tolerance is %.3g.", worst->error,
                      worst->allowed);
}

static void write_outcome(const diagnosis *d, writer *w)
{
    const explanations *explained = &d->explained;
    if (explained->count > 1)
        writer_printf(
            w, " This data cannot tell %d explanations apart, since each reproduces every cell.",
            explained->count);
    if (explained->cut_short)
        writer_puts(w, " The search for causes was cut short; a smaller call would let it finish.");
    else if (explained->count == 0)
        writer_puts(w, " No known cause reproduces it.");
    if (explained->count == 0 && d->found.wrong > 0 && d->found.small)
        writer_puts(w, " Errors this small may be only rounding; to accept them, set tolerance.");
}

const char *diagnosis_summary(const diagnosis *d)
{
    const call *c = d->inquiry.call;
    writer w = {.arena = c->job->arena};
    if (d->found.matches)
        writer_printf(&w, "Your output matches %s's.", c->dialect->title);
    else
        write_count(d, &w);
    if (d->found.wrong > 0) {
        write_places(d, &w);
        write_traits(d, &w);
        write_first(d, &w);
    }
    if (d->found.paired > 0)
        write_error(d, &w);
    if (!d->found.matches)
        write_outcome(d, &w);
    return writer_join(&w).data;
}
