#include "api/ports/summary.h"

#include "api/models/report.h"

#include <math.h>

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static void say_differences(const verdicts *v, writer *out)
{
    api_job *job = v->w->job;
    int count = v->counts[VERDICT_DIFFERS];
    const cJSON *cause = v->first->causes ? v->first->causes->child : NULL;
    const char *name = report_name(job, v->first->step);
    if (count == 1)
        writer_printf(out, "The candidate differs in %s", name);
    else
        writer_printf(out, "The candidate differs in %d layers, first in %s", count, name);
    const cJSON *words = cJSON_GetObjectItem(cause, "text");
    if (words)
        writer_printf(out, ": %s.", words->valuestring);
    else
        writer_printf(out, ". %s", v->first->shown->remark ? v->first->shown->remark : "");
    int agreeing =
        v->counts[VERDICT_MATCHES] + v->counts[VERDICT_IMPLIED] + v->counts[VERDICT_QUANTIZED];
    if (agreeing > 0)
        writer_printf(out, " Allowing for that, %d other layer%s agree%s.", agreeing,
                      plural(agreeing), agreeing == 1 ? "s" : "");
    if (v->w->was_cut_short)
        writer_puts(out, " The search for causes used up its share of work before it had tried "
                         "everything. More of your layers' outputs would shorten it.");
}

static void say_quantized(const verdicts *v, writer *out)
{
    const layer_verdict *noisiest = NULL;
    double least = INFINITY;
    for (const layer_verdict *layer = v->layers; layer < v->layers + v->count; layer++) {
        if (layer->verdict != VERDICT_QUANTIZED)
            continue;
        double decibels = verdicts_decibels(layer->shown->rms, &layer->shown->distance);
        if (decibels < least) {
            least = decibels;
            noisiest = layer;
        }
    }
    writer_puts(out, "The numbers differ, but no layer is further off than quantization explains.");
    if (noisiest)
        writer_printf(out, " The noisiest is %s, with a signal-to-noise ratio of %.1f dB.",
                      report_name(v->w->job, noisiest->step), least);
    if (noisiest && noisiest->shown->distance.clamped > 0)
        writer_printf(out, " There %" PRId64 " cells lie outside the quantized range.",
                      noisiest->shown->distance.clamped);
}

static void say_agreement(const verdicts *v, writer *out)
{
    static const char *const precisions[] = {"float32 rounding", "float16 rounding",
                                             "bfloat16 rounding", "rounding"};
    int direct = v->counts[VERDICT_MATCHES], implied = v->counts[VERDICT_IMPLIED];
    if (direct + implied == 0) {
        writer_puts(out,
                    "Nothing was compared, since no tensor of the candidate pairs with a layer.");
        return;
    }
    writer_printf(out, "%s within %s: %d layer%s directly",
                  v->matches ? "The candidate matches" : "What could be compared agrees",
                  v->w->tolerance ? "the tolerance" : precisions[v->w->grade], direct,
                  plural(direct));
    if (implied > 0)
        writer_printf(out, ", and %d through later ones", implied);
    writer_puts(out, ".");
}

static void say_omissions(const verdicts *v, writer *out)
{
    const walk *w = v->w;
    const layer_verdict *skipped = v->layers;
    int count = v->counts[VERDICT_NOT_COMPARED], unpaired = 0, rescaled = 0;
    while (count > 0 && skipped->verdict != VERDICT_NOT_COMPARED)
        skipped++;
    if (count > 0 && count < v->count)
        writer_printf(out, " %d layer%s not compared, %s %s.", count,
                      count == 1 ? " was" : "s were", count == 1 ? "namely" : "the first being",
                      report_name(w->job, skipped->step));
    const dump *first = NULL;
    for (const dump *d = w->port->dumps; d < w->port->dumps + w->port->count; d++) {
        rescaled += d->rescales && !d->partner;
        if (verdicts_is_unpaired(w, d) && unpaired++ == 0)
            first = d;
    }
    if (first && !w->port->is_lone_output)
        writer_printf(out, " %d of your tensors pair%s with no layer, %s %s.", unpaired,
                      unpaired == 1 ? "s" : "", unpaired == 1 ? "namely" : "the first being",
                      report_shorten(w->job, first->name));
    if (rescaled > 0)
        writer_printf(out,
                      " %d of your tensors come%s before a batch norm that the model has folded "
                      "into its convolution.",
                      rescaled, rescaled == 1 ? "s" : "");
}

static void say_drift(const verdicts *v, writer *out)
{
    const pipeline *p = v->w->net->e->p;
    const drift *worst = NULL;
    for (const drift *d = v->drifts; d < v->drifts + p->output_count; d++)
        if (d->is_known && (!worst || d->distance.largest > worst->distance.largest))
            worst = d;
    if (!worst || !isfinite(worst->distance.largest))
        return;
    if (worst->distance.largest == 0) {
        writer_puts(out, " The outputs are equal.");
        return;
    }
    writer_printf(out, " The outputs differ by at most %.2g, in values up to %.3g",
                  worst->distance.largest, worst->largest_value);
    double decibels = verdicts_decibels(worst->rms, &worst->distance);
    if (v->counts[VERDICT_QUANTIZED] > 0 && !isnan(decibels))
        writer_printf(out, " (%.1f dB)", decibels);
    writer_puts(out, ".");
}

const char *summary_of(const verdicts *v)
{
    writer out = {.arena = v->w->job->arena};
    if (v->first)
        say_differences(v, &out);
    else if (v->counts[VERDICT_QUANTIZED] > 0)
        say_quantized(v, &out);
    else
        say_agreement(v, &out);
    say_drift(v, &out);
    say_omissions(v, &out);
    return writer_join(&out).data;
}
