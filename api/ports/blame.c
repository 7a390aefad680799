#include "api/ports/blame.h"

#include "api/models/excerpt.h"
#include "api/models/report.h"
#include "api/ports/advance.h"
#include "api/ports/attempt.h"
#include "api/ports/geometry.h"
#include "api/ports/matching.h"
#include "api/ports/weights.h"
#include "api/request/json.h"

#include <math.h>
#include <stdio.h>

#define SAY(w, ...) text_format((w)->job->arena, __VA_ARGS__)

/* Lists the axes that may be the value's channels, after -1 for none. Pools scale no channel, and
 * neither does a window whose output is only a factor of the value. */
static int list_channel_axes(const walk *w, sp_value value, int axes[3])
{
    const finding *f = &w->findings[value];
    const tensor *own = &f->value, *mixed = &w->findings[f->head].value;
    axes[0] = -1;
    axes[1] = 1;
    axes[2] = own->rank - 1;
    if (f->head && (!network_filter(w->net, f->head) || mixed->count != own->count))
        return 0;
    return own->rank > 2 ? 3 : 1;
}

bool blame_contrast(walk *w, const pair *p, contrast *out)
{
    api_job *job = w->job;
    const tensor *value = &w->findings[p->value].value;
    reading ours, arranged;
    *out = (contrast){value->count == p->dump->numbers.stored.count};
    if (!out->has_shape)
        return true;
    if (!reading_open(job, value, w->net->vertices[p->value].scaling, &ours))
        return false;
    reading theirs = matching_read(p->dump, &ours);
    allowance allowed = matching_allow(w, p->value, &ours, p->dump);
    out->tolerance = allowed.floor + allowed.of_value * 4 * ours.rms;
    if (!reading_rearrange(job, &theirs, value, p->arrangement, &arranged))
        return false;
    if (!reading_measure(job, &ours, &arranged, &allowed, &out->distance))
        return false;
    int axes[3], count = list_channel_axes(w, p->value, axes);
    for (int i = 0; i < count && !out->fit.holds; i++)
        if (!fit_channels(job, &ours, &arranged, AS_OURS, axes[i], &allowed, &out->fit))
            return false;
    /* A fit that changes nothing holds only because it leaves out the clipped cells. */
    const channel_fit *fit = &out->fit;
    if (fit->has_one_factor && fit->has_one_offset && fit->factor == 1 && fit->offset == 0)
        out->fit.holds = false;
    reading_close_rearranged(job, &theirs, &arranged);
    reading_close(job, &ours);
    return true;
}

/* ---- From the values ---- */

static bool reads_input(const walk *w, sp_value value)
{
    const vertex *v = &w->net->vertices[value];
    if (v->node)
        v = &w->net->vertices[v->node->inputs[0]];
    while (vertex_only_moves(v))
        v = &w->net->vertices[v->node->inputs[0]];
    return !v->node;
}

static void explain_fit(walk *w, sp_value value, const channel_fit *fit, cJSON *causes)
{
    api_job *job = w->job;
    bool is_input = !w->net->vertices[value].node;
    if (is_input && fit->has_one_factor && fit->has_one_offset)
        causes_add(job, causes, "input_scaling", "your input is the model's times %.6g, plus %.6g",
                   fit->factor, fit->offset);
    else if (is_input)
        causes_add(job, causes, "input_scaling",
                   "your input has each channel scaled and shifted, by factors from %.6g to %.6g",
                   fit->least_factor, fit->most_factor);
    else if (fit->has_one_factor && fit->factor == 1)
        causes_add(job, causes, "bias", "your output is off by %s",
                   fit->has_one_offset
                       ? SAY(w, "%.6g in every cell", fit->offset)
                       : "a constant in each channel, as another bias would make it");
    else if (fit->has_one_factor)
        causes_add(job, causes, reads_input(w, value) ? "input_scaling" : "channel_scale",
                   "your output is the model's times %.6g%s, so this layer's input or its weights "
                   "are scaled",
                   fit->factor, fit->has_one_offset && fit->offset == 0 ? "" : " plus a constant");
    else
        causes_add(
            job, causes, "channel_scale",
            "your output has each channel scaled and shifted, by factors from %.6g to %.6g. %s",
            fit->least_factor, fit->most_factor,
            fit->least_factor > 0.5 && fit->most_factor < 1
                ? "A batch norm with a larger epsilon does that: Keras's is 0.001 and "
                  "PyTorch's 0.00001"
                : "A batch norm does that if it has another epsilon or other statistics, is "
                  "in training mode, or comes after the tensor that you dumped");
}

/* Sets the activation that lies between the window and the value. False if something else does. */
static bool find_activation(const walk *w, sp_value window, sp_value value, call *c)
{
    const vertex *v = &w->net->vertices[value];
    if (value == window && value != v->step->value)
        c->activation = NULL;
    if (value == window || value == w->net->vertices[window].step->value)
        return true;
    if (v->node->kind != SP_NODE_CLIP || v->node->inputs[0] != window)
        return false;
    for (activation_kind kind = ACTIVATION_RELU; kind < ACTIVATION_COUNT; kind++) {
        c->activation = activation_of_kind(kind);
        if (strcmp(c->activation->name, mistakes_name_activation(w->net, value)) == 0)
            return true;
    }
    return false;
}

static bool diagnose(walk *w, const pair *p, sp_value window, const contrast *c, cJSON *causes)
{
    const vertex *v = &w->net->vertices[window];
    const tensor *input = walk_value(w, NULL, v->node->inputs[0]);
    tensor theirs;
    call op;
    if (input->count != v->window->input.count)
        return true;
    if (!excerpt_call(w->net->e, v->step, input, &op))
        return false;
    if (!find_activation(w, window, p->value, &op))
        return true;
    if (!matching_convert(w, p->value, &w->findings[p->value].value, p->dump, p->arrangement,
                          &theirs))
        return false;
    double allowed = c->has_shape ? c->tolerance : 1e-4 * w->findings[p->value].rms;
    field tolerance = {"tolerance", .value = text_of(SAY(w, "%.17g", allowed))};
    bool is_float = sp_dtype_kind(theirs.dtype) == 'f';
    return geometry_diagnose(&op, &theirs, is_float && isfinite(allowed) ? &tolerance : NULL,
                             causes);
}

/* A diagnosis takes much memory, so its causes are carried over as text while that is given back.
 */
static bool explain_window(walk *w, const pair *p, sp_value window, const contrast *c,
                           cJSON *causes)
{
    const arena *a = w->job->arena, mark = *a;
    char printed[4096];
    if (!w->net->vertices[window].window || w->findings[window].variation.mistake)
        return true;
    if (!walk_may_search(w))
        return true;
    cJSON *found = cJSON_CreateArray();
    if (!diagnose(w, p, window, c, found) || a->state != ARENA_OK)
        return false;
    snprintf(printed, sizeof printed, "%s", json_print(found));
    job_rewind(w->job, &mark);
    found = cJSON_Parse(printed);
    while (found && found->child)
        json_add(causes, NULL, cJSON_DetachItemViaPointer(found, found->child));
    return true;
}

/* ---- From the port's own network ---- */

static const char *op_of(const network *n, sp_value value)
{
    const vertex *v = &n->vertices[value];
    if (v->is_activation)
        return mistakes_name_activation(n, value);
    return v->step->op ? v->step->op : "input";
}

static bool explain_weights(walk *w, const filter_view *ours, const filter_view *theirs,
                            cJSON *causes)
{
    static const double units[] = {[GRADE_FLOAT32] = 1e-5,
                                   [GRADE_FLOAT16] = 1e-2,
                                   [GRADE_BFLOAT16] = 2e-2,
                                   [GRADE_QUANTIZED] = 0.2};
    api_job *job = w->job;
    weights_difference d;
    if (!weights_compare(job, ours, theirs, units[w->grade], &d))
        return false;
    if (d.has_other_shape)
        causes_add(job, causes, "weights", "your weights have shape %s; the model's have %s",
                   tensor_shape_text(job, theirs->values), tensor_shape_text(job, ours->values));
    else if (d.is_reordered)
        causes_add(job, causes, "filter_layout",
                   "your weights are the model's, but in another order");
    else if (d.changed > (w->grade == GRADE_QUANTIZED ? ours->sizes[BLOCK_OUT] / 2 : 0))
        causes_add(job, causes, "weights",
                   "your weights differ from the model's in %" PRId64 " of %" PRId64
                   " output channels, first in channel %" PRId64,
                   d.changed, ours->sizes[BLOCK_OUT], d.first);
    return true;
}

/* Looks for a node of the port that changes the values on their way to `value`. */
static void explain_extra_node(walk *w, sp_value value, cJSON *causes)
{
    const network *theirs = w->port->net;
    do
        value = theirs->vertices[value].node->inputs[0];
    while (vertex_only_moves(&theirs->vertices[value]) && w->port->by_value[value] &&
           !w->port->by_value[value]->is_covered);
    const dump *d = w->port->by_value[value];
    if (d && !d->is_covered)
        causes_add(w->job, causes, "extra_layer", "your model has %s (%s) before this layer",
                   op_of(theirs, value), report_name(w->job, theirs->vertices[value].step));
}

/* A Pad node that has other readers too is no part of the window. */
static bool shows_its_padding(const network *n, sp_value value)
{
    const vertex *v = &n->vertices[value];
    if (!v->window)
        return false;
    do
        v = &n->vertices[v->node->inputs[0]];
    while (vertex_only_moves(v));
    return !v->node || v->node->kind != SP_NODE_PAD;
}

static bool explain_heads(walk *w, sp_value head, sp_value their_head, cJSON *causes)
{
    const network *other = w->port->net;
    const vertex *ours = &w->net->vertices[head], *theirs = &other->vertices[their_head];
    filter_view own_filter, other_filter;
    bool show_padding = shows_its_padding(w->net, head) && shows_its_padding(other, their_head);
    if (show_padding && !w->findings[head].variation.mistake) {
        call c = *ours->window;
        sp_op op;
        if (geometry_resize(&c, walk_value(w, NULL, ours->node->inputs[0])))
            geometry_adopt(&c, theirs->window, &op, causes);
    }
    if (weights_view(w->net, head, &own_filter) && weights_view(other, their_head, &other_filter))
        return explain_weights(w, &own_filter, &other_filter, causes);
    if (!ours->window || !theirs->window || causes->child)
        return true;
    if (ours->window->op.kind != theirs->window->op.kind)
        causes_add(w->job, causes, "op", "your model has %s here; the model has %s",
                   op_of(other, their_head), op_of(w->net, head));
    return true;
}

/* For a pair that no node which mixes leads to. */
static void explain_other_node(walk *w, const pair *p, cJSON *causes)
{
    const vertex *v = &w->net->vertices[p->value];
    const char *ours = op_of(w->net, p->value);
    const char *theirs = w->port->net ? op_of(w->port->net, p->dump->value) : ours;
    if (strcmp(ours, theirs) != 0 && v->node)
        causes_add(w->job, causes, v->is_activation ? "activation" : "op",
                   "your model has %s here; the model has %s", theirs, ours);
    else if (v->is_activation && !walk_is_open(w, v->argument))
        causes_add(w->job, causes, "activation",
                   "your output has another function here than the model's %s", v->step->op);
}

/* ---- Blaming ---- */

static const char *describe(walk *w, const pair *p, const contrast *c)
{
    const finding *f = &w->findings[p->value];
    if (!c->has_shape)
        return SAY(w, "Your tensor has shape %s, where the model has %s.",
                   tensor_shape_text(w->job, &p->dump->numbers.stored),
                   tensor_shape_text(w->job, &f->value));
    const char *cells =
        SAY(w, "%" PRId64 " of %" PRId64 " cells differ", c->distance.wrong, f->value.count);
    sp_scaling scaling = w->net->vertices[p->value].scaling;
    if (!isfinite(c->distance.largest))
        return SAY(w, "%s, and some are NaN or infinite on one side only.", cells);
    if (scaling.scale > 0 && p->dump->is_whole)
        return SAY(w, "%s, by at most %.0f in the integers.", cells,
                   c->distance.largest / scaling.scale);
    bool is_small = c->distance.rms < 2e-3 * f->rms && c->distance.wrong * 8 > f->value.count;
    return SAY(w, "%s, by at most %.3g, where a typical value is %.3g.%s", cells,
               c->distance.largest, f->rms,
               is_small && !c->fit.holds ? " TF32 or float16 makes errors of that size." : "");
}

static finding *record(walk *w, sp_value value, const pair *p, const contrast *c)
{
    finding *f = walk_blame(w, value);
    f->counterpart = p->dump;
    f->distance = c->distance;
    f->distance.largest = c->has_shape ? c->distance.largest : NAN;
    f->remark = describe(w, p, c);
    return f;
}

void blame_dump(walk *w, const pair *p, const contrast *c)
{
    finding *f = record(w, p->value, p, c);
    p->dump->partner = p->value;
    f->remark =
        SAY(w, "%s Your later tensors agree, so this one may only have been dumped wrongly.",
            f->remark);
    if (c->fit.holds)
        explain_fit(w, p->value, &c->fit, f->causes);
}

/* The open values that lead to a pair. */
typedef struct region {
    int mixers;
    sp_value first; /* the earliest that does more than move values */
} region;

static region survey_region(walk *w, sp_value value)
{
    region r = {.first = value};
    for (int i = 0, count = walk_list_open(w, value); i < count; i++) {
        const vertex *v = &w->net->vertices[w->listed[i]];
        r.mixers += vertex_mixes(v);
        r.first = v->node && !vertex_only_moves(v) ? w->listed[i] : r.first;
    }
    return r;
}

/* Quantization can be noisier than its allowance, in a layer that is carried over rightly. */
static bool is_only_noisy(const walk *w, const pair *p, const contrast *c)
{
    bool are_integers = p->dump->is_whole && w->net->vertices[p->value].scaling.scale > 0;
    if (w->grade != GRADE_QUANTIZED || w->tolerance || are_integers || !c->has_shape)
        return false;
    return c->distance.rms < 0.5 * w->findings[p->value].rms;
}

static bool explain(walk *w, const pair *p, const contrast *c, sp_value blamed, cJSON *causes)
{
    bool has_heads = w->findings[p->value].head && p->their_head;
    if (has_heads && !explain_heads(w, blamed, p->their_head, causes))
        return false;
    if (has_heads && !causes->child && w->grade != GRADE_QUANTIZED)
        explain_extra_node(w, p->their_head, causes);
    if (!causes->child && c->fit.holds)
        explain_fit(w, blamed, &c->fit, causes);
    if (!causes->child && !w->findings[p->value].head && !is_only_noisy(w, p, c))
        explain_other_node(w, p, causes);
    return causes->child || w->port->net || explain_window(w, p, blamed, c, causes);
}

bool blame_pair(walk *w, const pair *p, const contrast *c)
{
    finding *own = &w->findings[p->value];
    region r = survey_region(w, p->value);
    bool is_located = r.mixers <= 1 || c->fit.holds;
    sp_value blamed = is_located && own->head ? own->head : p->value;
    cJSON *causes = cJSON_CreateArray();
    if (!causes || (is_located && !explain(w, p, c, blamed, causes)))
        return false;
    if (!causes->child && is_only_noisy(w, p, c)) {
        own->distance = c->distance;
        return advance_adopt(w, p->value, p->dump, p->arrangement, VERDICT_QUANTIZED);
    }
    finding *f = record(w, blamed, p, c);
    bool has_cause = causes->child != NULL;
    const step *first = w->net->vertices[r.first].step, *last = w->net->vertices[p->value].step;
    if (!has_cause && first != last)
        f->remark = SAY(w,
                        "%s The fault lies between %s and %s, and the candidate has no tensor from "
                        "in between.",
                        f->remark, report_name(w->job, first), report_name(w->job, last));
    while (causes->child)
        json_add(f->causes, NULL, cJSON_DetachItemViaPointer(causes, causes->child));
    return advance_adopt(w, p->value, p->dump, p->arrangement,
                         has_cause ? VERDICT_NOT_COMPARED : VERDICT_SUSPECT);
}
