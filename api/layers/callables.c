#include "api/layers/callables.h"

#include "api/frameworks/mindspore/signatures.h"
#include "api/frameworks/pytorch/signatures.h"
#include "api/frameworks/tensorflow/signatures.h"
#include "api/request/json.h"

#include <ctype.h>

/* The first module that has a name wins. */
enum { MODULE_COUNT = 10 };
static const python_module *const modules[MODULE_COUNT] = {
    &torch_nn, &torch_functional, &torch_root,    &keras_layers,    &tf_nn,
    &tf_root,  &mindspore_nn,     &mindspore_ops, &torch_quantized, &torch_fused_quantized};

const char *with_rank(arena *a, text pattern, int rank)
{
    const char *mark = memchr(pattern.data, '#', pattern.size);
    if (!mark)
        return text_copy(a, pattern);
    return text_format(a, "%.*s%d%.*s", (int)(mark - pattern.data), pattern.data, rank,
                       (int)(text_end(pattern) - mark - 1), mark + 1);
}

bool words_include(const char *list, text word)
{
    for (text rest = text_of(list ? list : ""); rest.size > 0;) {
        text entry = text_split(&rest, ' ');
        bool is_ending = entry.data[0] == '*';
        size_t size = entry.size - is_ending;
        bool has_room = is_ending ? word.size > size : word.size == size;
        if (has_room && memcmp(text_end(word) - size, text_end(entry) - size, size) == 0)
            return true;
    }
    return false;
}

bool callable_is_class(const callable *c)
{
    return isupper((unsigned char)c->name[0]);
}

static text full_prefix(const python_module *m)
{
    text prefixes = text_of(m->prefixes);
    return text_split(&prefixes, ' ');
}

/* Returns the rank that `name` has as one of the row's, or -1 if it is none of them. */
static int match_row(const signature *row, const char *name)
{
    for (text rest = text_of(row->names); rest.size > 0;) {
        text pattern = text_split(&rest, ' ');
        int rank = row->ranks ? row->ranks[0] - '0' : 0;
        size_t i = 0;
        for (; i < pattern.size && name[i]; i++) {
            if (pattern.data[i] == '#' && row->ranks && strchr(row->ranks, name[i]))
                rank = name[i] - '0';
            else if (pattern.data[i] != name[i] || name[i] == '#')
                break;
        }
        if (i == pattern.size && !name[i])
            return rank;
    }
    return -1;
}

static const char *without_prefix(const char *callee)
{
    const char *dot = strrchr(callee, '.');
    return dot ? dot + 1 : callee;
}

/* A name without a prefix may be any module's. */
static bool find_in(const python_module *m, const char *callee, callable *found_out)
{
    const char *name = without_prefix(callee);
    if (name != callee && !words_include(m->prefixes, text_between(callee, name - 1)))
        return false;
    const char *printed = name == callee && m->printed_prefix ? m->printed_prefix : "";
    if (!text_starts(text_of(name), printed))
        return false;
    for (const signature *row = m->rows; row->names; row++) {
        int rank = match_row(row, name + strlen(printed));
        if (rank >= 0) {
            *found_out = (callable){m, row, name, rank};
            return true;
        }
    }
    return false;
}

bool callable_find_namesake(const char *callee, const callable *c, callable *found_out)
{
    for (int i = 0; i < MODULE_COUNT; i++)
        if (modules[i]->dialect != c->module->dialect && find_in(modules[i], callee, found_out))
            return true;
    return false;
}

const char *callable_op(arena *a, const char *callee)
{
    callable c;
    for (int i = 0; i < MODULE_COUNT; i++)
        if (find_in(modules[i], callee, &c) && c.rank > 0)
            return with_rank(a, text_of(c.row->op), c.rank);
    return NULL;
}

static bool refuse_callee(api_job *job, const char *callee, const dialect *stated)
{
    arena *a = job->arena;
    const char *shown = text_excerpt(a, text_of(callee)), *name = without_prefix(callee);
    const char *known[MODULE_COUNT + 1] = {0};
    callable c;
    for (int i = 0, count = 0; i < MODULE_COUNT; i++) {
        if (stated && find_in(modules[i], callee, &c))
            return FAIL(job, SP_VALUE_ERROR, "layer", "%s is %s's, but the dialect is %s", shown,
                        modules[i]->dialect->title, stated->name);
        text prefix = full_prefix(modules[i]);
        if (find_in(modules[i], name, &c))
            known[count++] = text_format(a, "%.*s.%s", (int)prefix.size, prefix.data, name);
    }
    if (known[0])
        return FAIL(job, SP_VALUE_ERROR, "layer", "samepad does not know %s; it knows %s", shown,
                    text_choices(a, known));
    return FAIL(job, SP_VALUE_ERROR, "layer",
                "samepad does not know %s; it reads the convolutions, pools and padding layers of "
                "PyTorch, Keras, tf.nn and MindSpore",
                shown);
}

bool callable_find(api_job *job, const char *callee, const dialect *stated, callable *found_out)
{
    for (int i = 0; i < MODULE_COUNT; i++) {
        if ((stated && modules[i]->dialect != stated) || !find_in(modules[i], callee, found_out))
            continue;
        callable other;
        bool is_bare_function = found_out->name == callee && !callable_is_class(found_out);
        if (!stated && is_bare_function && callable_find_namesake(callee, found_out, &other))
            return FAIL(job, SP_VALUE_ERROR, "layer",
                        "%s could be %s's or %s's; give its prefix, or set dialect", callee,
                        found_out->module->dialect->title, other.module->dialect->title);
        return true;
    }
    return refuse_callee(job, callee, stated);
}

static void add_row(arena *a, cJSON *list, const python_module *m, const signature *row)
{
    text prefix = full_prefix(m);
    for (text names = text_of(row->names); names.size > 0;) {
        text pattern = text_split(&names, ' ');
        for (const char *digit = row->ranks ? row->ranks : "0"; *digit; digit++) {
            int rank = *digit - '0';
            cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
            json_add_string(entry, "name",
                            text_format(a, "%.*s.%s", (int)prefix.size, prefix.data,
                                        with_rank(a, pattern, rank)));
            json_add_string(entry, "dialect", m->dialect->name);
            json_add_string(entry, "parameters", row->parameters);
        }
    }
}

cJSON *callables_to_json(arena *a)
{
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < MODULE_COUNT; i++)
        for (const signature *row = modules[i]->rows; row->names; row++)
            add_row(a, list, modules[i], row);
    return list;
}
