/* POST /v1/OP/translate */
#include "api/frameworks/translate.h"
#include "api/calls/padding.h"
#include "api/frameworks/conversion.h"
#include "api/frameworks/frameworks.h"
#include "api/frameworks/script.h"
#include "api/frameworks/size_rule.h"
#include "api/layers/layer.h"
#include "api/layers/line.h"
#include "api/request/json.h"
#include "api/routes/route.h"

enum { WORK_PER_TRANSLATION = 3000000 };

static const char *rule_text(arena *a, const size_rule *rule)
{
    if (rule->most)
        return text_format(a, "%" PRId64 " only", rule->most);
    const char *kind =
        rule->modulus == 1 ? "any size"
        : rule->modulus != 2
            ? text_format(a, "sizes that leave one of %s when divided by %" PRId64 ",",
                          text_sizes(a, rule->remainders, rule->count), rule->modulus)
        : rule->remainders[0] ? "odd sizes"
                              : "even sizes";
    return text_format(a, "%s from %" PRId64 " up", kind, rule->least);
}

static const char *add_sizes(cJSON *parent, const translation *t)
{
    cJSON *holds_for = json_add(parent, "holds_for", cJSON_CreateObject());
    cJSON *axes = json_add(holds_for, "axes", cJSON_CreateArray());
    const char *words = "";
    for (int i = 0; i < t->op.rank; i++) {
        size_rule rule = translation_sizes(t, i);
        cJSON *axis = json_add(axes, NULL, cJSON_CreateObject());
        json_add_string(axis, "name", sp_axis_name(&t->op, i));
        json_add_integer(axis, "least", rule.least);
        if (rule.most)
            json_add_integer(axis, "most", rule.most);
        json_add_integer(axis, "modulus", rule.modulus);
        json_add_integers(axis, "remainders", rule.remainders, rule.count);
        words = text_format(t->arena, "%s%s%s: %s", words, i ? "; " : "", sp_axis_name(&t->op, i),
                            rule_text(t->arena, &rule));
    }
    json_add_string(holds_for, "text", words);
    return words;
}

/* The pairs `more` + `sign` x `other`, unless all are 0. */
static void add_sides(cJSON *parent, const char *name, int rank, const sides *more, int sign,
                      const sides *other)
{
    if (sides_are_empty(more) && sides_are_empty(other))
        return;
    cJSON *pairs = json_add(parent, name, cJSON_CreateArray());
    for (int i = 0; i < rank; i++) {
        const int64_t *a = more->axes[i], *b = other->axes[i];
        json_add_integers(pairs, NULL, (int64_t[]){a[0] + sign * b[0], a[1] + sign * b[1]}, 2);
    }
}

/* What even a right translation does not carry over, or NULL. */
static const char *caveat(const translation *t)
{
    if (call_is_quantized(t->source))
        return conversion_note(t);
    sp_precision precision = t->source->op.precision;
    writer w = {.arena = t->arena};
    if (t->source->returns_indices)
        writer_puts(&w, " The indices are left out.");
    if (is_maximum(t) && t->target->dialect != t->source->dialect)
        writer_puts(&w, " NaN and -inf follow this framework's own rule.");
    if (precision != SP_PRECISION_NATIVE && precision != SP_PRECISION_EXACT)
        writer_puts(&w, " The rounding that precision asks for is left out.");
    return w.size ? writer_join(&w).data + 1 : NULL;
}

/* With no code to show them, the text lists the members that say what to do. */
static void describe_conversion(cJSON *entry, const translation *t, writer *w)
{
    static const char *const shown[] = {"pad", "crop", "input_permutation", "filter_permutation",
                                        "quantization"};
    conversion_add_members(t, entry);
    for (int i = 0; i < COUNT_OF(shown); i++) {
        const cJSON *member = cJSON_GetObjectItemCaseSensitive(entry, shown[i]);
        if (member)
            writer_printf(w, "  %s: %s\n", shown[i], json_print(member));
    }
}

static void describe(cJSON *entry, translation *t, bool has_bias, writer *w)
{
    writer_printf(w, "%s## %s\n\n", w->size ? "\n" : "", t->target->dialect->title);
    bool is_quantized = call_is_quantized(t->source);
    bool shows_arguments = !t->refusal && (t->arguments_suffice || is_quantized);
    json_add(entry, "args", shows_arguments ? t->args : cJSON_CreateNull());
    const char *line = line_write(t, has_bias);
    json_add(entry, "layer", line ? cJSON_CreateStringReference(line) : cJSON_CreateNull());
    if (t->refusal) {
        json_add(entry, "code", cJSON_CreateNull());
        json_add(entry, "holds_for", cJSON_CreateNull());
        json_add_string(entry, "note", t->refusal);
        writer_printf(w, "No translation: %s.\n", t->refusal);
        return;
    }
    int64_t order[TENSOR_MAX_RANK];
    json_add_string(entry, "op", t->name);
    add_sides(entry, "pad", t->op.rank, &t->filled, 1, &t->ignored);
    add_sides(entry, "crop", t->op.rank, &t->cropped, -1, &t->extended);
    json_add_integers(entry, "input_permutation", order, script_input_order(t, order));
    if (t->source->filter.name)
        json_add_integers(entry, "filter_permutation", order, script_filter_order(t, order));
    if (line)
        writer_printf(w, "Layer: %s\n", line);
    if (shows_arguments)
        writer_printf(w, "Arguments: %s\n", script_arguments(t, "[]"));
    else
        writer_puts(w, "No arguments alone can say it.\n");
    if (is_quantized)
        describe_conversion(entry, t, w);
    const char *code = is_quantized ? NULL : script_write(t), *note = caveat(t);
    json_add(entry, "code", code ? cJSON_CreateStringReference(code) : cJSON_CreateNull());
    writer_printf(w, "Holds for %s.\n", add_sizes(entry, t));
    if (note) {
        json_add_string(entry, "note", note);
        writer_printf(w, "%s\n", note);
    }
    if (code)
        writer_printf(w, "\n%s", code);
}

bool answer_translate(api_job *job, route_input *in, api_reply *out)
{
    const dialect *only = NULL;
    call c;
    if (!dialect_read(job, form_take(&in->fields, "to"), &only) ||
        !route_describe_call(job, in, &c) ||
        !job_charge_work(job, DIALECT_COUNT * WORK_PER_TRANSLATION))
        return false;
    job_add_time(job, &job->decode);

    bool has_bias = c.args[ROLE_BIAS] || (in->layer && in->layer->has_bias);
    if (!read_flag(job, c.args[ROLE_HAS_BIAS], &has_bias))
        return false;
    cJSON *reply = cJSON_CreateObject();
    writer words = {.arena = job->arena};
    for (int i = 0; i < DIALECT_COUNT; i++) {
        if (only && only != frameworks[i]->dialect)
            continue;
        translation made = translate(&c, frameworks[i]);
        describe(json_add(reply, frameworks[i]->dialect->name, cJSON_CreateObject()), &made,
                 has_bias, &words);
    }
    json_add(reply, "padding", padding_to_json(&c));
    job_add_time(job, &job->compute);
    if (in->style.format == FORMAT_JSON)
        return reply_json(reply, out);
    out->body = words;
    return true;
}
