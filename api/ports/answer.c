#include "api/ports/answer.h"

#include "api/base/table.h"
#include "api/models/report.h"
#include "api/ports/summary.h"
#include "api/request/json.h"

#include <math.h>

enum { NOISIEST_LAYERS = 5 };

static double decibels_of(const layer_verdict *layer)
{
    if (!layer->shown || layer->verdict != VERDICT_QUANTIZED)
        return NAN;
    return verdicts_decibels(layer->shown->rms, &layer->shown->distance);
}

/* ---- JSON ---- */

/* NaN means that there is no such number. */
static void add_measure(cJSON *parent, const char *name, double value)
{
    if (isnan(value))
        json_add(parent, name, cJSON_CreateNull());
    else
        json_add_number(parent, name, SP_FLOAT32, (sp_scalar){.f = (float)value});
}

static void add_name(cJSON *parent, const char *member, const dump *d)
{
    if (d && d->name)
        json_add_string(parent, member, d->name);
    else
        json_add(parent, member, cJSON_CreateNull());
}

static const char *name_of(api_job *job, const step *s)
{
    return s->name ? s->name : text_format(job->arena, "%d", s->index);
}

static void add_layer(const verdicts *v, const layer_verdict *layer, cJSON *entry)
{
    static const char *const words[] = {"implied",      "matches", "quantized",
                                        "not_compared", "suspect", "differs"};
    api_job *job = v->w->job;
    const finding *f = layer->shown;
    const dump *counterpart = f ? f->counterpart : NULL;
    bool is_judged = layer->verdict != VERDICT_NOT_COMPARED && layer->verdict != VERDICT_SUSPECT;
    json_add_string(entry, "name", name_of(job, layer->step));
    json_add_string(entry, "op", layer->step->op ? layer->step->op : "input");
    add_name(entry, "candidate", counterpart);
    json_add(entry, "matches",
             is_judged ? cJSON_CreateBool(layer->verdict != VERDICT_DIFFERS) : cJSON_CreateNull());
    json_add_string(entry, "verdict", words[layer->verdict]);
    add_measure(entry, "largest_error", counterpart && is_judged ? f->distance.largest : NAN);
    if (!isnan(decibels_of(layer)))
        add_measure(entry, "snr_db", round(10 * decibels_of(layer)) / 10);
    json_add(entry, "causes", layer->causes);
    if (f && f->remark)
        json_add_string(entry, "summary", f->remark);
    report_add_geometry(v->w->net->e, layer->step, entry);
}

static void add_outputs(const verdicts *v, cJSON *list)
{
    const pipeline *p = v->w->net->e->p;
    for (int i = 0; i < p->output_count; i++) {
        const drift *d = &v->drifts[i];
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        json_add_string(entry, "name", p->output_names[i]);
        add_name(entry, "candidate", d->theirs);
        add_measure(entry, "largest_error", d->is_known ? d->distance.largest : NAN);
        add_measure(entry, "largest_value", d->is_known ? d->largest_value : NAN);
    }
}

cJSON *answer_to_json(const verdicts *v)
{
    const walk *w = v->w;
    cJSON *reply = cJSON_CreateObject();
    json_add(reply, "matches", cJSON_CreateBool(v->matches));
    json_add_string(reply, "summary", summary_of(v));
    json_add(reply, "first",
             v->first ? cJSON_CreateStringReference(name_of(w->job, v->first->step))
                      : cJSON_CreateNull());
    json_add_integer(reply, "compared", v->count - v->counts[VERDICT_NOT_COMPARED]);
    json_add_integer(reply, "differing", v->counts[VERDICT_DIFFERS]);
    add_outputs(v, json_add(reply, "outputs", cJSON_CreateArray()));
    cJSON *unpaired = json_add(reply, "unpaired", cJSON_CreateArray());
    for (const dump *d = w->port->dumps; d < w->port->dumps + w->port->count; d++)
        if (verdicts_is_unpaired(w, d))
            add_name(unpaired, NULL, d);
    cJSON *steps = json_add(reply, "steps", cJSON_CreateArray());
    for (int i = 0; i < v->count; i++)
        add_layer(v, &v->layers[i], json_add(steps, NULL, cJSON_CreateObject()));
    return reply;
}

/* ---- Text ---- */

static void write_difference(const verdicts *v, const layer_verdict *layer, writer *out)
{
    api_job *job = v->w->job;
    const dump *theirs = layer->shown->counterpart;
    const char *name = report_name(job, layer->step);
    const cJSON *cause;
    writer_printf(out, "\n%s (%s)", name, layer->step->op ? layer->step->op : "input");
    if (theirs && !v->w->port->is_lone_output &&
        strcmp(report_shorten(job, theirs->name), name) != 0)
        writer_printf(out, ", seen in your %s", report_shorten(job, theirs->name));
    writer_puts(out, "\n");
    cJSON_ArrayForEach (cause, layer->causes)
        report_write_paragraph(out, "  ",
                               text_format(job->arena, "%s: %s.",
                                           cJSON_GetObjectItem(cause, "cause")->valuestring,
                                           cJSON_GetObjectItem(cause, "text")->valuestring));
    if (layer->shown->remark)
        report_write_paragraph(out, "  ", layer->shown->remark);
}

/* Returns the noisiest layer that is less noisy than `after`, or NULL. */
static const layer_verdict *next_noisiest(const verdicts *v, const layer_verdict *after)
{
    const layer_verdict *found = NULL;
    for (const layer_verdict *layer = v->layers; layer < v->layers + v->count; layer++) {
        double own = decibels_of(layer);
        if (!isnan(own) && (!after || own > decibels_of(after)) &&
            (!found || own < decibels_of(found)))
            found = layer;
    }
    return found;
}

static void write_noisiest(const verdicts *v, writer *out)
{
    api_job *job = v->w->job;
    table t = {.arena = job->arena, .left_columns = 2};
    const layer_verdict *layer = NULL;
    for (int i = 0; i < NOISIEST_LAYERS && (layer = next_noisiest(v, layer)); i++) {
        table_end_row(&t);
        table_add(&t, report_name(job, layer->step));
        table_add(&t, layer->step->op);
        table_add(&t, text_format(job->arena, "%.1f dB", decibels_of(layer)));
    }
    if (!t.first)
        return;
    writer_puts(out, "\nThe noisiest layers, each on the candidate's own input to it:\n");
    table_write(&t, out, 2);
}

void answer_write_text(const verdicts *v, writer *out)
{
    report_write_paragraph(out, "", summary_of(v));
    if (v->w->job->arena->state != ARENA_OK)
        return;
    for (const layer_verdict *layer = v->layers; layer < v->layers + v->count; layer++)
        if (layer->verdict == VERDICT_DIFFERS)
            write_difference(v, layer, out);
    write_noisiest(v, out);
}
