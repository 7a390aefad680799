/* A diagnosis in words. */
#include "api/diagnosis/diagnosis.h"

#include "api/base/numbers.h"
#include "api/calls/dialect.h"

#include <math.h>

enum { MOST_RUNS_IN_WORDS = 4 };

static const char *border_text(const comparison *found)
{
    if (found->wrong == 1)
        return found->on_border ? "on the border" : "away from the border";
    if (found->on_border == 0)
        return "none on the border";
    return found->on_border == found->wrong ? "all on the border" : "on the border and inside";
}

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
    const char *differ = found->wrong == 1 ? "differs" : "differ";
    if (found->same_shape && found->paired == 1) {
        writer_printf(w, "The only cell differs from %s's.", title);
        return;
    }
    if (found->same_shape) {
        writer_printf(w, "%" PRId64 " of %" PRId64 " cells %s from %s's, %s.", found->wrong,
                      found->paired, differ, title, border_text(found));
        return;
    }
    const char *moved = d->evident.layout.written ? ", with the channel axis moved" : "";
    if (found->paired == 1) {
        writer_printf(w, " The one cell that both have %s.", found->wrong ? "differs" : "matches");
        return;
    }
    writer_printf(w, " Of the %" PRId64 " cells that both have%s, ", found->paired, moved);
    if (found->wrong > 0)
        writer_printf(w, "%" PRId64 " %s, %s.", found->wrong, differ, border_text(found));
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
    bool is_pair = count == 1 && runs[0][0] + 1 == runs[0][1];
    if (is_one && (runs[0][0] == 0 || runs[0][0] == last))
        return SAY(c, "the %s %s", runs[0][0] == 0 ? "first" : "last", noun);
    for (int i = 0; i < count; i++) {
        list = SAY(c, "%s%s%" PRId64, list,
                   i == 0          ? ""
                   : i < count - 1 ? ", "
                                   : " and ",
                   runs[i][0]);
        if (runs[i][1] > runs[i][0])
            list = SAY(c, "%s %s %" PRId64, list, is_pair ? "and" : "to", runs[i][1]);
    }
    return SAY(c, "%s%s %s", noun, is_one ? "" : "s", list);
}

/* Joins two phrases, either of which may be NULL. */
static const char *part_of(const call *c, const char *part, const char *joint, const char *whole)
{
    if (part && whole)
        return SAY(c, "%s%s%s", part, joint, whole);
    return part ? part : whole;
}

/* Such as "the last column of rows 2 to 3, in channel 4". The index of a lone wrong cell says it
 * better. */
static void write_places(const diagnosis *d, writer *w)
{
    if (d->found.wrong == 1)
        return;
    const call *c = d->inquiry.call;
    const char *spatial = NULL;
    for (int axis = AXIS_SPATIAL; axis < d->truth.output.axes; axis++)
        spatial = part_of(c, indices_text(d, axis), " of ", spatial);
    const char *planes =
        part_of(c, indices_text(d, AXIS_CHANNEL), " of ", indices_text(d, AXIS_IMAGE));
    const char *places = part_of(c, spatial, ", in ", planes);
    if (places)
        writer_printf(w, " The errors are only in %s.", places);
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
    for (int64_t i = 0; inquiry_step(d->truth.inquiry, i, d->truth.output.size[AXIS_CHANNEL]);
         i++) {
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
    if (d->found.wrong == 1)
        return;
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
    sp_scalar expected = exact_to_scalar(c->output.dtype, first->ruling.expected.value);
    writer_printf(
        w, " The %swrong cell is %s: expected %s, got %s.", d->found.wrong > 1 ? "first " : "",
        tensor_index_text(c->job, &c->output, grid_offset(&d->truth.output, &first->cell)),
        number_text(w->arena, c->output.dtype, expected),
        number_text(w->arena, theirs->dtype, exact_to_scalar(theirs->dtype, first->ruling.got)));
}

static void write_error(const diagnosis *d, writer *w)
{
    const ruling *worst = &d->found.worst.ruling;
    const char *size =
        isinf(worst->error) ? "infinite" : SAY(d->inquiry.call, "%.3g", worst->error);
    writer_printf(w, " The %serror is %s, where the tolerance is %.3g.",
                  d->found.wrong == 1 ? "" : "largest ", size, worst->allowed);
}

static bool has_decimals(inquiry *q, int decimals)
{
    const tensor *values = &q->theirs.values;
    double scale = pow(10, decimals);
    for (int64_t i = 0; inquiry_step(q, i, values->count); i++) {
        double scaled = (double)exact_at(values, i) * scale;
        if (fabs(scaled - round(scaled)) > 0x1p-22 * fabs(scaled))
            return false;
    }
    return true;
}

/* The few decimals that a text candidate was printed with, if they allow for its errors. Else 0. */
static int count_printed_decimals(const diagnosis *d)
{
    enum { MOST_DECIMALS = 6 }; /* as printf's %f has */
    inquiry *q = d->truth.inquiry;
    const ruling *worst = &d->found.worst.ruling;
    for (int decimals = 1; decimals <= MOST_DECIMALS && !q->theirs.values.typed; decimals++) {
        if (!(worst->error <= 0.5 * pow(10, -decimals) + worst->allowed))
            break;
        if (has_decimals(q, decimals))
            return decimals;
    }
    return 0;
}

static void write_outcome(const diagnosis *d, writer *w)
{
    const explanations *explained = &d->explained;
    if (explained->count > 1)
        writer_printf(
            w, " This data cannot tell %d explanations apart, since each reproduces every cell.",
            explained->count);
    bool is_lone_and_scant = explained->count == 1 && explained->is_scant;
    if (is_lone_and_scant || (explained->count > 0 && explained->is_thin))
        writer_puts(w, " Other mistakes could give the same few values; confirm the cause on "
                       "larger, random data.");
    if (explained->cut_short)
        writer_puts(w, " The search for causes was cut short; a smaller call would let it finish.");
    else if (explained->count == 0 && explained->is_blank)
        writer_puts(w, " Your output hardly varies, as many mistakes would leave it; try a "
                       "case in which fewer cells saturate.");
    else if (explained->count == 0)
        writer_puts(w, " No known cause reproduces it.");
    if (explained->count > 0 || d->found.wrong == 0)
        return;
    if (call_is_quantized(d->inquiry.call)) {
        if (call_is_requantized(d->inquiry.call) && d->found.worst.ruling.error <= 1)
            writer_puts(w, " No cell is off by more than 1, which suggests a way of rounding that "
                           "none of the known runtimes has; explain shows each step of a cell.");
        return;
    }
    int decimals = count_printed_decimals(d);
    if (decimals > 0)
        writer_printf(w,
                      " Your values end at decimal place %d, which is enough to cause errors of "
                      "this size; print them with %%.17g, or dump them raw.",
                      decimals);
    else if (d->found.small)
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
