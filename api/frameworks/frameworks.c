#include "api/frameworks/frameworks.h"

#include "api/base/spelling.h"
#include "api/calls/setup.h"
#include "api/frameworks/mindspore/port.h"
#include "api/frameworks/onnx/port.h"
#include "api/frameworks/pytorch/port.h"
#include "api/frameworks/tensorflow/port.h"
#include "api/frameworks/tflite/port.h"
#include "api/request/arguments.h"

#include <strings.h>

const framework *const frameworks[DIALECT_COUNT] = {&tensorflow_framework, &mindspore_framework,
                                                    &pytorch_framework, &onnx_framework,
                                                    &tflite_framework};

static const dialect *dialect_with_alias(const field *f)
{
    text word = field_unquoted(f);
    for (int i = 0; i < DIALECT_COUNT; i++)
        for (const char *const *alias = frameworks[i]->dialect->aliases; *alias; alias++)
            if (word.size == strlen(*alias) && strncasecmp(word.data, *alias, word.size) == 0)
                return frameworks[i]->dialect;
    return NULL;
}

bool dialect_read(api_job *job, const field *f, const dialect **chosen)
{
    const dialect *aliased = dialect_with_alias(f);
    if (aliased) {
        *chosen = aliased;
        return true;
    }
    const char *names[DIALECT_COUNT + 1] = {0};
    for (int i = 0; i < DIALECT_COUNT; i++)
        names[i] = frameworks[i]->dialect->name;
    int index = -1;
    if (!read_word(job, f, names, &index))
        return false;
    *chosen = index < 0 ? *chosen : frameworks[index]->dialect;
    return true;
}

/* The names of the dialects that have the op and, unless it is NULL, the argument. */
static const char *dialects_with(const call *c, const char *argument)
{
    const char *names[DIALECT_COUNT + 1] = {0};
    for (int i = 0, count = 0; i < DIALECT_COUNT; i++)
        if (dialect_has(frameworks[i]->dialect, c->info) &&
            (!argument ||
             dialect_find_parameter(frameworks[i]->dialect, c->info->family, argument)))
            names[count++] = frameworks[i]->dialect->name;
    return names[0] ? text_choices(c->job->arena, names) : NULL;
}

/* What this dialect calls the argument that another calls `name`, or NULL. */
static const char *equivalent_name(const call *c, const char *name)
{
    for (int i = 0; i < DIALECT_COUNT; i++) {
        const parameter *p = dialect_find_parameter(frameworks[i]->dialect, c->info->family, name);
        if (!p)
            continue;
        if (c->parameters[p->role])
            return c->parameters[p->role]->name;
        if (p->role != ROLE_PAD_MODE && p->role != ROLE_BORDER)
            return NULL;
        return p->role == ROLE_BORDER && c->info->family != TRANSPOSED
                   ? "pad_fill"
                   : call_argument_name(c, ROLE_PADDING);
    }
    return NULL;
}

/* Returns the argument that `name` is a slip of the keyboard for, or NULL. A name that differs by
 * more is likely to mean something else. */
static const char *nearest_name(const call *c, const char *name)
{
    enum { MOST_SLIPS = 2, LETTERS_PER_SLIP = 3 };
    spelling guess = {.typed = text_of(name)};
    for (const parameter *p = NULL; (p = dialect_next_parameter(c->dialect, c->info->family, p));) {
        spelling_offer(&guess, p->name);
        for (const char *const *alias = p->aliases; *alias; alias++)
            spelling_offer(&guess, *alias);
    }
    spelling_offer(&guess, "dialect");
    spelling_offer(&guess, "nested");
    spelling_offer(&guess, "format");
    if (guess.distance > MOST_SLIPS || LETTERS_PER_SLIP * guess.distance > guess.typed.size)
        return NULL;
    return dialect_find_parameter(c->dialect, ALL_FAMILIES, name) ? NULL : guess.nearest;
}

/* Returns a callable of the call's own framework that has the keyword, or NULL. */
static const char *callable_with(const call *c, const char *name)
{
    for (const layer_keyword *k = c->dialect->layer_keywords; k && k->name; k++)
        if (k->families & c->info->family && strcmp(k->name, name) == 0)
            return k->callable;
    return NULL;
}

/* What the kernels of TensorFlow Lite and CMSIS-NN, and our own replies and suites, call the
 * arguments of a quantized call. Returns NULL for any other name. */
static const char *advice_on_kernel_name(const call *c, const char *name)
{
    static const struct {
        const char *name;
        role role;
        const char *remark;
    } rows[] = {
        {"input_offset", ROLE_INPUT_ZERO_POINT, ", which is minus that offset"},
        {"filter_offset", ROLE_FILTER_ZERO_POINT, ", which is minus that offset"},
        {"weights_offset", ROLE_FILTER_ZERO_POINT, ", which is minus that offset"},
        {"output_offset", ROLE_OUTPUT_ZERO_POINT, ", which is that offset"},
        {"multiplier", ROLE_OUTPUT_MULTIPLIER, ""},
        {"shift", ROLE_OUTPUT_SHIFT, ", which is negative for a right shift"},
        {"quantized_activation_min", ROLE_ACTIVATION_MIN, ""},
        {"quantized_activation_max", ROLE_ACTIVATION_MAX, ""},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const parameter *p = c->parameters[rows[i].role];
        if (p && strcmp(rows[i].name, name) == 0)
            return text_format(c->job->arena, "use %s%s", p->name, rows[i].remark);
    }
    return NULL;
}

static const char *advice_on_name(const call *c, const char *name)
{
    arena *a = c->job->arena;
    const char *callable = callable_with(c, name);
    if (callable)
        return text_format(a, "it belongs to %s, so give that line of code as layer", callable);
    const char *owners = dialects_with(c, name), *own = equivalent_name(c, name);
    if (owners)
        return text_format(a, "set dialect to %s%s%s", owners, own ? ", or use " : "",
                           own ? own : "");
    const char *advice = advice_on_kernel_name(c, name);
    if (advice)
        return advice;
    const char *nearest = nearest_name(c, name);
    if (nearest)
        return text_format(a, "did you mean %s?", nearest);
    const char *all = NULL;
    for (const parameter *p = NULL; (p = dialect_next_parameter(c->dialect, c->info->family, p));)
        if (!role_is_quantization(p->role)) /* The message has no room for these. */
            all = all ? text_format(a, "%s, %s", all, p->name) : p->name;
    return text_format(a, "it takes %s", all);
}

static bool refuse_name(const call *c, const char *name)
{
    return FAIL(c->job, SP_VALUE_ERROR, name, "%s has no argument \"%s\" in the %s dialect; %s",
                c->info->name, text_excerpt(c->job->arena, text_of(name)), c->dialect->name,
                advice_on_name(c, name));
}

/* Fills c->args. Refuses an op or a name that the dialect lacks, and a role given twice. */
static bool bind(call *c, const form *f)
{
    if (!dialect_has(c->dialect, c->info))
        return FAIL(c->job, SP_VALUE_ERROR, "dialect",
                    "the %s dialect has no %s; set dialect to %s", c->dialect->name, c->info->name,
                    dialects_with(c, NULL));
    for (int i = 0; i < f->count; i++) {
        const field *given = &f->fields[i];
        if (field_is_null(given))
            continue;
        const parameter *p = dialect_match_field(c->dialect, c->info->family, given);
        if (!p)
            return refuse_name(c, given->name);
        if (c->args[p->role])
            return FAIL(c->job, SP_VALUE_ERROR, given->name,
                        "%s and %s are one argument, given twice", c->args[p->role]->name,
                        given->name);
        c->args[p->role] = given;
    }
    return true;
}

bool call_read(api_job *job, const op_info *info, const dialect *d, const form *f, call *c)
{
    call_begin(job, info, d, c);
    return bind(c, f) && call_read_arguments(c);
}

bool call_describe(api_job *job, const op_info *info, const dialect *d, const form *f, call *c)
{
    return call_read(job, info, d, f, c) && call_settle(c);
}
