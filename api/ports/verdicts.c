#include "api/ports/verdicts.h"

#include "api/request/json.h"

#include <math.h>

static void add_finding(layer_verdict *layer, const finding *f)
{
    if (!layer->shown || f->verdict >= layer->verdict) {
        layer->shown = f;
        layer->verdict = f->verdict;
    }
    while (f->causes && f->causes->child)
        json_add(layer->causes, NULL, cJSON_DetachItemViaPointer(f->causes, f->causes->child));
}

static bool reaches_every_output(const walk *w)
{
    const pipeline *p = w->net->e->p;
    for (int i = 0; i < (w->port->net ? p->output_count : w->port->is_lone_output); i++)
        if (!w->findings[p->outputs[i]->value].partner)
            return false;
    return true;
}

bool verdicts_gather(const walk *w, const drift *drifts, verdicts *out)
{
    const pipeline *p = w->net->e->p;
    *out = (verdicts){w, drifts};
    if (!ALLOCATE(w->job, out->layers, p->count))
        return false;
    for (int i = 0; i < p->count; i++)
        out->layers[i] =
            (layer_verdict){&p->steps[i], VERDICT_NOT_COMPARED, NULL, cJSON_CreateArray()};
    for (int i = 0; i < w->net->count; i++) {
        sp_value value = w->net->order[i];
        add_finding(&out->layers[w->net->vertices[value].step - p->steps], &w->findings[value]);
    }
    for (int i = 0; i < p->count; i++) {
        if (!p->steps[i].op && out->layers[i].verdict != VERDICT_DIFFERS)
            continue;
        layer_verdict *layer = &out->layers[out->count++];
        *layer = out->layers[i];
        out->counts[layer->verdict]++;
        if (layer->verdict == VERDICT_DIFFERS && !out->first)
            out->first = layer;
    }
    bool has_evidence = out->counts[VERDICT_MATCHES] + out->counts[VERDICT_IMPLIED] > 0;
    out->matches = has_evidence && !out->first && out->counts[VERDICT_QUANTIZED] == 0;
    out->matches &= reaches_every_output(w);
    return w->job->arena->state == ARENA_OK;
}

double verdicts_decibels(double rms, const distance *d)
{
    return rms > 0 && d->rms > 0 ? 20 * log10(rms / d->rms) : NAN;
}

bool verdicts_is_unpaired(const walk *w, const dump *d)
{
    return w->port->net ? d->is_output && !d->is_covered : !d->partner && !d->rescales;
}
