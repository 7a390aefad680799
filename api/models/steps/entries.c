#include "api/models/steps/entries.h"

#include "api/request/json.h"

/* ---- Reading ---- */

static bool read_layer(reader *r, field f, entry *e)
{
    f.name = "layer";
    f.owner = NULL;
    if (!ALLOCATE(r->job, e->layer, 1))
        return false;
    if (!layer_read(r->job, &f, r->p->dialect, &e->arguments, e->layer))
        return false;
    r->p->dialect = e->layer->dialect;
    e->name = e->name ? e->name : e->layer->label;
    return true;
}

bool entry_read(reader *r, const field *f, entry *e)
{
    if (field_is_string(f))
        return read_layer(r, *f, e);
    if (!json_read_members(r->job, f, &e->arguments))
        return false;
    if (form_find(&e->arguments, "class_name")) {
        e->arguments = (form){0};
        return read_layer(r, *f, e);
    }
    if (!read_string(r->job, form_find(&e->arguments, "name"), &e->name))
        return false;
    const field *op = form_find(&e->arguments, "op");
    if (op && !text_is(field_unquoted(op), "layer"))
        return true;
    const field *line = form_take(&e->arguments, "layer");
    if (!line)
        return !op || FAIL(r->job, SP_VALUE_ERROR, "layer", "the op layer needs a layer");
    field kept = *line;
    form_take(&e->arguments, "op");
    return read_layer(r, kept, e);
}

int entry_rank(const entry *e)
{
    if (e->layer)
        return e->layer->callable.rank;
    const op_info *info = op_find(field_unquoted(form_find(&e->arguments, "op")));
    return info ? info->rank : 0;
}

/* ---- Names and weights ---- */

/* `word` needs no escapes. An argument that the entry has already stays as it is. */
static bool supply(api_job *job, entry *e, const char *argument, const char *word)
{
    if (form_find(&e->arguments, argument))
        return true;
    form_take(&e->arguments, argument); /* It may be there as null. */
    const char *json = text_format(job->arena, "\"%s\"", word);
    return form_add(job, &e->arguments,
                    (field){.name = argument, .value = text_of(json), .origin = json});
}

/* Blocks repeat their labels, and then a label says neither which step nor which weights. */
static bool has_own_name(const reader *r, const entry *entries, int count, const entry *e)
{
    if (!e->name || !reader_is_plain_name(e->name) || reader_is_reserved_name(r, e->name))
        return false;
    for (const entry *other = entries; other < entries + count; other++)
        if (other != e && other->name && strcmp(other->name, e->name) == 0)
            return false;
    return true;
}

/* What follows a layer's name in a PyTorch or MindSpore checkpoint, or in a Keras weight's path. */
static const struct {
    const char *ops; /* how their names begin */
    const char *argument, *endings;
} saved_weights[] = {
    {"conv", "filter", ".weight /kernel"},
    {"conv", "bias", ".bias /bias"},
    {"depthwise_conv", "filter", "/kernel /depthwise_kernel"},
    {"depthwise_conv", "bias", "/bias"},
    {"separable_conv", "depthwise_filter", "/depthwise_kernel"},
    {"separable_conv", "pointwise_filter", "/pointwise_kernel"},
    {"separable_conv", "bias", "/bias"},
    {"batch_norm", "scale", ".weight .gamma /gamma"},
    {"batch_norm", "bias", ".bias .beta /beta"},
    {"batch_norm", "mean", ".running_mean .moving_mean /moving_mean"},
    {"batch_norm", "variance", ".running_var .moving_variance /moving_variance"},
};

static bool supply_tensor(reader *r, entry *e, const char *argument, const char *name)
{
    if (form_find(&e->arguments, argument) || !reader_find_tensor(r, name))
        return true;
    return supply(r->job, e, argument, name);
}

static bool supply_saved_weights(reader *r, entry *e)
{
    for (int i = 0; i < COUNT_OF(saved_weights); i++) {
        if (!text_starts(text_of(e->layer->expansion.op), saved_weights[i].ops))
            continue;
        for (text rest = text_of(saved_weights[i].endings); rest.size > 0;) {
            text ending = text_split(&rest, ' ');
            const char *name =
                text_format(r->job->arena, "%s%.*s", e->name, (int)ending.size, ending.data);
            if (!supply_tensor(r, e, saved_weights[i].argument, name))
                return false;
        }
    }
    return true;
}

/* ---- What a layer says of the whole pipeline ---- */

/* Takes an argument out of the entry, into memory that stays as it is. */
static bool take_for_good(api_job *job, entry *e, const char *name, const field **taken_out)
{
    const field *taken = form_take(&e->arguments, name);
    field *copy = NULL;
    if (taken && !ALLOCATE(job, copy, 1))
        return false;
    if (taken)
        *copy = *taken;
    *taken_out = copy;
    return true;
}

/* The first layer that has a type gives it to the pipeline, unless the request does. A quantized
 * layer's type is only that of its own input, which an earlier step may have quantized. */
static bool share_dtype(reader *r, entry *e, bool is_first)
{
    const field *own;
    if (!take_for_good(r->job, e, "dtype", &own))
        return false;
    if (own && !is_first && text_is(field_unquoted(own), sp_dtype_name(SP_UINT8)))
        return true;
    if (own && !r->dtype) {
        r->dtype = own;
        r->dtype_is_from_layer = true;
    }
    if (!own || !r->dtype_is_from_layer || text_equals_ignoring_case(own->value, r->dtype->value))
        return true;
    return refuse_value(r->job, own, "that of the layers before, unless the pipeline has a dtype");
}

/* The first step's data_format is the input's, unless the request gives one. */
static bool share_data_format(reader *r, entry *e, bool is_first)
{
    pipeline *p = r->p;
    const char *words[] = {
        "channels_first", tensor_layout_name(p->rank, (axes_form){SP_CHANNELS_FIRST, true, true}),
        "channels_last", tensor_layout_name(p->rank, (axes_form){SP_CHANNELS_LAST, true, true}),
        NULL};
    int word = 0;
    if (!take_for_good(r->job, e, "data_format", &e->data_format))
        return false;
    if (!read_word(r->job, e->data_format, words, &word))
        return false;
    e->order = word < 2 ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST;
    if (is_first && !p->data_format && e->order != p->dialect->layout)
        p->data_format = e->data_format;
    return true;
}

bool entry_check_order(const reader *r, const entry *e, const step *s)
{
    if (!e->data_format || e->order == s->axes.order)
        return true;
    return refuse_value(r->job, e->data_format,
                        text_format(r->job->arena, "that of the step's input, %s",
                                    tensor_layout_name(r->p->rank, s->axes)));
}

bool entry_expand(reader *r, entry *entries, int count, int index)
{
    entry *e = &entries[index];
    layer *l = e->layer;
    if (!l)
        return true;
    if (l->callable.rank && l->callable.rank != r->p->rank)
        return FAIL(r->job, SP_VALUE_ERROR, "layer", "the pipeline has %d spatial axes, and %s %d",
                    r->p->rank, l->source.callee, l->callable.rank);
    if (!layer_expand(l, r->p->rank, &e->arguments))
        return false;
    if (!share_dtype(r, e, index == 0) || !share_data_format(r, e, index == 0))
        return false;
    if (!supply(r->job, e, "op", l->expansion.op))
        return false;
    for (const tensor_name *t = l->tensors; t < l->tensors + l->tensor_count; t++)
        if (strcmp(t->argument, "input") != 0 && !supply_tensor(r, e, t->argument, t->name))
            return false;
    if (has_own_name(r, entries, count, e)) {
        if (!supply(r->job, e, "name", e->name))
            return false;
        if (callable_is_class(&l->callable) && !supply_saved_weights(r, e))
            return false;
    }
    return layer_check_bias(l, &e->arguments);
}

/* ---- Variables ---- */

static bool find_input(reader *r, const entry *e, step *s, const step **input)
{
    step *steps = r->p->steps;
    const char *variable = layer_tensor_name(e->layer, "input");
    s->variable = variable ? e->layer->source.target : NULL;
    s->indices_variable = e->layer->source.second_target;
    if (!variable || form_find(&e->arguments, "input"))
        return true;
    if (*input == steps)
        steps[0].variable = variable;
    if (!(*input)->variable) /* No line named that result, so this name is taken to mean it. */
        return true;
    for (int i = r->p->count - 1; i >= 0; i--) {
        if (steps[i].variable && strcmp(steps[i].variable, variable) == 0) {
            *input = &steps[i];
            return true;
        }
    }
    return FAIL(r->job, SP_VALUE_ERROR, "layer",
                "no earlier line assigns to %s, and the step before assigns to %s",
                text_excerpt(r->job->arena, text_of(variable)),
                text_excerpt(r->job->arena, text_of((*input)->variable)));
}

bool entry_follow_variables(reader *r, const entry *e, step *s, const step **input)
{
    const char *indices = layer_tensor_name(e->layer, "indices");
    for (const step *pool = r->p->steps; indices && pool < r->p->steps + r->p->count; pool++)
        if (pool->indices_variable && strcmp(pool->indices_variable, indices) == 0)
            s->pool = pool;
    return find_input(r, e, s, input);
}
