/* Binds a line's arguments to its callable's parameters, by Python's rules. */
#include "api/layers/layer.h"

#include "api/base/spelling.h"
#include "api/layers/serialized.h"

enum { WORK_PER_LAYER = 300000 };

/* The parameters of a signature are read as arguments: one without a default is a bare name. */
static const char *parameter_name(const python_argument *declared)
{
    return declared->keyword ? declared->keyword : declared->name;
}

static int find_parameter(const python_arguments *parameters, const char *name)
{
    for (int i = 0; i < parameters->count; i++)
        if (strcmp(parameter_name(&parameters->items[i]), name) == 0)
            return i;
    return -1;
}

static bool read_parameters(api_job *job, const callable *c, python_arguments *parameters_out)
{
    if (!python_read_arguments(job, text_of(c->row->parameters), parameters_out))
        return false;
    return job->arena->state == ARENA_OK;
}

static const char *shown(const layer *l, text source)
{
    return text_excerpt(l->expansion.job->arena, source);
}

/* ---- Values ---- */

/* Returns what follows the last dot, if the name has a dot. */
static const char *last_part(const char *name)
{
    const char *dot = name ? strrchr(name, '.') : NULL;
    return dot && !text_starts(text_of(name), "self.") ? dot + 1 : NULL;
}

/* Returns the argument as JSON, or NULL. Besides literals, a few names stand for words. */
static const char *value_of(const layer *l, const char *argument, const python_argument *given)
{
    static const char activations[] =
        "*nn.relu *nn.relu6 *activations.relu *activations.relu6 *activations.linear";
    arena *a = l->expansion.job->arena;
    if (!given->name)
        return given->json;
    text name = text_of(given->name);
    if (!l->expansion.has_prefix && words_include(l->callable.module->printed_words, name))
        return text_format(a, "\"%s\"", given->name);
    bool is_activation = strcmp(argument, "activation") == 0 && words_include(activations, name);
    if ((is_activation || strcmp(argument, "dtype") == 0) && last_part(given->name))
        return text_format(a, "\"%s\"", last_part(given->name));
    return NULL;
}

/* Returns our name for an element type, or for the type that a Keras policy computes in. */
static const char *usual_dtype(const char *json)
{
    static const char *const names[][2] = {
        {"\"half\"", "\"float16\""},
        {"\"float\"", "\"float32\""},
        {"\"double\"", "\"float64\""},
        {"\"mixed_float16\"", "\"float16\""},
        {"\"mixed_bfloat16\"", "\"bfloat16\""},
    };
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strcmp(json, names[i][0]) == 0)
            return names[i][1];
    return json;
}

static bool set_given(layer *l, const char *argument, const python_argument *given)
{
    expansion *e = &l->expansion;
    if (strcmp(argument, "name") == 0 && given->json && given->json[0] == '"') {
        text name = field_unquoted(&(field){.value = text_of(given->json)});
        l->label = text_copy(e->job->arena, name);
    }
    if (words_include(l->callable.module->unused, text_of(argument)))
        return true;
    const char *json = value_of(l, argument, given);
    if (!json)
        return FAIL(e->job, SP_VALUE_ERROR, "layer",
                    "%s is %s, which is not a literal; nothing is evaluated, so write its value",
                    shown(l, text_of(argument)), shown(l, given->source));
    if (form_find(&e->arguments, argument))
        return FAIL(e->job, SP_VALUE_ERROR, "layer", "%s is given twice",
                    shown(l, text_of(argument)));
    return expansion_set(e, argument, strcmp(argument, "dtype") == 0 ? usual_dtype(json) : json);
}

/* The request's own tensors have a type and a layout, so those two defaults are left to them. */
static bool set_default(layer *l, const python_argument *declared, form *fields)
{
    expansion *e = &l->expansion;
    const char *name = declared->keyword;
    if (words_include(l->callable.module->unused, text_of(name)) ||
        words_include("dtype data_format", text_of(name)))
        return true;
    const field *beside = form_find(fields, name);
    if (beside && strcmp(name, "bias") != 0)
        return form_add(e->job, &e->arguments, *form_take(fields, name));
    return expansion_set(e, name, declared->json);
}

/* ---- Tensors ---- */

/* Returns the request's name for the callable's tensor at `index`, or NULL past the last. */
static const char *tensor_argument(const layer *l, int index)
{
    text rest = text_of(l->callable.row->tensors), word = {0};
    for (int i = 0; i <= index; i++)
        word = text_split(&rest, ' ');
    return word.size > 0 ? text_copy(l->expansion.job->arena, word) : NULL;
}

static bool set_tensor(layer *l, const char *argument, const python_argument *given)
{
    bool is_bias = strcmp(argument, "bias") == 0;
    if (is_bias && text_is(given->source, "None"))
        return true;
    if (!given->name)
        return FAIL(l->expansion.job, SP_VALUE_ERROR, "layer",
                    "the %s is %s, which is not a name; nothing is evaluated, so write a name "
                    "there, and give the tensor as %s",
                    argument, shown(l, given->source), argument);
    l->has_bias |= is_bias;
    l->tensors[l->tensor_count++] = (tensor_name){argument, given->name};
    return true;
}

const char *layer_tensor_name(const layer *l, const char *argument)
{
    for (int i = 0; i < l->tensor_count; i++)
        if (strcmp(l->tensors[i].argument, argument) == 0)
            return l->tensors[i].name;
    return NULL;
}

/* Reads the second call of `Conv2D(...)(x)`. Its keywords are arguments of the op. */
static bool bind_applied(layer *l)
{
    const python_arguments *applied = &l->source.applied;
    for (int i = 0; i < applied->count; i++) {
        const python_argument *given = &applied->items[i];
        const char *argument = tensor_argument(l, i);
        if (!callable_is_class(&l->callable) || (!given->keyword && !argument))
            return FAIL(l->expansion.job, SP_VALUE_ERROR, "layer",
                        "the result of %s cannot be called with %s", l->source.callee,
                        shown(l, given->source));
        bool bound =
            given->keyword ? set_given(l, given->keyword, given) : set_tensor(l, argument, given);
        if (!bound)
            return false;
    }
    return true;
}

/* ---- Binding ---- */

/* Returns the parameter that print(model) shows as `name`. */
static const char *undo_printing(const layer *l, const python_module *module, const char *name)
{
    text pairs = text_of(module->printed_names ? module->printed_names : "");
    while (pairs.size > 0 && !l->expansion.has_prefix) {
        text printed = text_split(&pairs, ' '), declared = text_split(&pairs, ' ');
        if (text_is(printed, name))
            return text_copy(l->expansion.job->arena, declared);
    }
    return name;
}

static bool refuse_keyword(const layer *l, const python_arguments *parameters, const char *name)
{
    api_job *job = l->expansion.job;
    const char *advice = "";
    spelling guess = {.typed = text_of(name)};
    for (int i = 0; i < parameters->count; i++)
        spelling_offer(&guess, parameter_name(&parameters->items[i]));
    if (guess.nearest && guess.distance <= 2)
        advice = text_format(job->arena, "; did you mean %s?", guess.nearest);

    callable other;
    python_arguments theirs;
    if (callable_find_namesake(l->source.callee, &l->callable, &other) &&
        read_parameters(job, &other, &theirs) &&
        find_parameter(&theirs, undo_printing(l, other.module, name)) >= 0)
        advice = text_format(job->arena, "%s%s %s's has, and dialect %s reads the line as that",
                             advice, *advice ? "" : ";", other.module->dialect->title,
                             other.module->dialect->name);
    return FAIL(job, SP_VALUE_ERROR, "layer", "%s's %s has no parameter %s%s", l->dialect->title,
                l->callable.name, shown(l, text_of(name)), advice);
}

/* Sets given[i] to the line's argument for parameter i, and reads those that **kwargs takes
 * or that print(model) adds. */
static bool match_arguments(layer *l, const python_arguments *parameters,
                            const python_argument **given)
{
    api_job *job = l->expansion.job;
    const python_module *module = l->callable.module;
    const python_arguments *arguments = &l->source.arguments;
    for (int i = 0; i < arguments->count; i++) {
        const python_argument *argument = &arguments->items[i];
        const char *name = argument->keyword;
        if (!name && argument->source.data[0] == '*')
            return FAIL(job, SP_VALUE_ERROR, "layer",
                        "%s is not a literal; nothing is evaluated, so write its arguments out",
                        shown(l, argument->source));
        if (!name && i > 0 && arguments->items[i - 1].keyword)
            return FAIL(job, SP_VALUE_ERROR, "layer", "%s has no keyword, but follows one",
                        shown(l, argument->source));
        if (!name && i >= parameters->count)
            return FAIL(job, SP_VALUE_ERROR, "layer", "%s takes at most %d argument%s, got %d",
                        l->source.callee, parameters->count, parameters->count == 1 ? "" : "s",
                        arguments->count);
        int index = name ? find_parameter(parameters, undo_printing(l, module, name)) : i;
        if (index >= 0 && given[index])
            return FAIL(job, SP_VALUE_ERROR, "layer", "%s is given twice", name);
        if (index >= 0) {
            given[index] = argument;
            continue;
        }
        bool is_common = words_include(module->unused, text_of(name)) || strcmp(name, "dtype") == 0;
        bool is_lenient = module->takes_any_unused || !l->expansion.has_prefix;
        if (!is_lenient || !is_common)
            return refuse_keyword(l, parameters, name);
        if (!set_given(l, name, argument))
            return false;
    }
    return true;
}

/* Elsewhere None would pass for an absent argument, and get a default that is not the callable's.
 */
static bool takes_none(const layer *l, const python_argument *declared)
{
    text name = text_of(parameter_name(declared));
    if (text_is(declared->source, "None") || words_include(l->callable.module->unused, name))
        return true;
    return words_include("strides stride dilations data_format activation bias", name);
}

static bool bind_parameter(layer *l, const python_argument *declared, int index,
                           const python_argument *given, form *fields)
{
    const char *tensor = callable_is_class(&l->callable) ? NULL : tensor_argument(l, index);
    if (!declared->keyword && !given)
        return FAIL(l->expansion.job, SP_VALUE_ERROR, "layer", "%s needs %s", l->source.callee,
                    declared->name);
    if (tensor)
        return !given || set_tensor(l, tensor, given);
    if (!given)
        return set_default(l, declared, fields);
    if (text_is(given->source, "None") && !takes_none(l, declared))
        return FAIL(l->expansion.job, SP_VALUE_ERROR, "layer", "%s cannot be None in %s",
                    parameter_name(declared), l->source.callee);
    return set_given(l, parameter_name(declared), given);
}

static bool bind(layer *l, form *fields)
{
    expansion *e = &l->expansion;
    python_arguments parameters;
    const python_argument *given[PYTHON_MOST_ARGUMENTS] = {0};
    if (!read_parameters(e->job, &l->callable, &parameters))
        return false;
    if (!match_arguments(l, &parameters, given))
        return false;
    for (int i = 0; i < parameters.count; i++)
        if (!bind_parameter(l, &parameters.items[i], i, given[i], fields))
            return false;
    const char *flag = l->callable.module->bias_flag;
    if (flag && !read_flag(e->job, form_take(&e->arguments, flag), &l->has_bias))
        return false;
    return bind_applied(l);
}

static bool read_source(api_job *job, const field *f, python_call *call_out)
{
    const char *line = "";
    if (!f->binary && text_starts(f->value, "{"))
        return serialized_read_call(job, f, call_out);
    if (!field_is_string(f))
        return refuse_type(job, f, "a line of code, or a serialized Keras layer");
    if (!read_string(job, f, &line))
        return false;
    field inner = {.name = f->name, .value = text_trim(text_of(line)), .origin = line};
    if (text_starts(inner.value, "{"))
        return serialized_read_call(job, &inner, call_out);
    return python_read_call(job, text_of(line), call_out);
}

bool layer_read(api_job *job, const field *f, const dialect *stated, form *fields, layer *l)
{
    *l = (layer){0};
    if (!job_charge_work(job, WORK_PER_LAYER) || !read_source(job, f, &l->source))
        return false;
    if (!callable_find(job, l->source.callee, stated, &l->callable))
        return false;
    l->dialect = l->callable.module->dialect;
    l->label = l->source.label;
    l->expansion = (expansion){.job = job,
                               .has_prefix = l->callable.name != l->source.callee,
                               .op = l->callable.row->op,
                               .dialect = l->dialect};
    return bind(l, fields);
}

/* ---- Expanding ---- */

static bool add_argument(const layer *l, const field *argument, form *fields)
{
    api_job *job = l->expansion.job;
    const field *beside = form_find(fields, argument->name);
    if (beside && strcmp(argument->name, "dtype") == 0)
        return true; /* The request converts the layer, as .to() would. */
    if (beside)
        return FAIL(job, SP_VALUE_ERROR, beside->name,
                    "%s is given twice: in the layer, and beside it", beside->name);
    form_take(fields, argument->name); /* It may be there as null. */
    return form_add(job, fields, *argument);
}

bool layer_expand(layer *l, int input_rank, form *fields)
{
    expansion *e = &l->expansion;
    e->input_rank = input_rank;
    e->rank = l->callable.rank ? l->callable.rank : input_rank;
    if (l->callable.row->adapt && !l->callable.row->adapt(e))
        return false;
    e->op = with_rank(e->job->arena, text_of(e->op), e->rank);
    for (int i = 0; i < e->arguments.count; i++) {
        const field *argument = &e->arguments.fields[i];
        if (!field_is_null(argument) && !add_argument(l, argument, fields))
            return false;
    }
    return true;
}

bool layer_check_bias(const layer *l, const form *fields)
{
    const field *bias = form_find(fields, form_find(fields, "bias") ? "bias" : "B");
    if (!bias || l->has_bias || !strstr(l->expansion.op, "conv"))
        return true;
    return FAIL(l->expansion.job, SP_VALUE_ERROR, bias->name,
                "a bias is given, but %s adds none as the line calls it", l->source.callee);
}
