#include "api/frameworks/signature.h"

bool expansion_set(expansion *e, const char *name, const char *json)
{
    form_take(&e->arguments, name);
    return form_add(e->job, &e->arguments,
                    (field){.name = name, .value = text_of(json), .origin = json});
}

void expansion_rename(expansion *e, const char *from, const char *to)
{
    for (int i = 0; i < e->arguments.count; i++)
        if (strcmp(e->arguments.fields[i].name, from) == 0)
            e->arguments.fields[i].name = to;
}

bool expansion_is(const expansion *e, const char *name, const char *json)
{
    const field *f = form_find(&e->arguments, name);
    if (!f)
        return true;
    if (!text_starts(f->value, "["))
        return text_is(f->value, json);
    text items = {f->value.data + 1, f->value.size - 2};
    while (items.size > 0)
        if (!text_is(text_trim(text_split(&items, ',')), json))
            return false;
    return true;
}

bool expansion_require(expansion *e, const char *name, const char *json, const char *when)
{
    bool holds = expansion_is(e, name, json);
    const field *f = form_take(&e->arguments, name);
    return holds || refuse_value(e->job, f, text_format(e->job->arena, "%s %s", json, when));
}

bool expansion_set_pairs(expansion *e, const int64_t *sides, int count)
{
    arena *a = e->job->arena;
    const char *pairs = "";
    for (int i = 0; i < count; i += 2)
        pairs = text_format(a, "%s%s%s", pairs, i ? ", " : "", text_sizes(a, sides + i, 2));
    return expansion_set(e, "padding", text_format(a, "[%s]", pairs));
}

bool expansion_set_fill(expansion *e, const char *value)
{
    static const char *const modes[] = {"constant",  "reflect",  "symmetric",
                                        "replicate", "circular", NULL};
    static const char *const fills[] = {NULL, "\"reflect\"", "\"symmetric\"", "\"edge\"",
                                        "\"wrap\""};
    int mode = 0;
    if (!read_word(e->job, form_take(&e->arguments, "mode"), modes, &mode))
        return false;
    if (!fills[mode]) {
        expansion_rename(e, value, "pad_fill");
        return true;
    }
    form_take(&e->arguments, value);
    return expansion_set(e, "pad_fill", fills[mode]);
}

bool adapt_pad(expansion *e)
{
    const field *f = form_take(&e->arguments, form_find(&e->arguments, "pad") ? "pad" : "padding");
    integers given = {0};
    if (!read_integers(e->job, f, &given))
        return false;
    if (!given.is_list)
        for (given.count = 1; given.count < 2 * e->rank; given.count++)
            given.values[given.count] = given.values[0];
    if (given.count % 2 != 0)
        return refuse_value(e->job, f, "two amounts for each axis, from the last one back");

    int64_t sides[2 * SP_MAX_RANK] = {0};
    for (int i = 0; i < given.count; i++) {
        int axis = e->input_rank - 1 - i / 2;
        if (axis >= 0)
            sides[2 * axis + i % 2] = given.values[i];
        else if (given.values[i] != 0)
            return refuse_value(e->job, f, "0 on the batch and channel axes");
    }
    return expansion_set_pairs(e, sides, 2 * e->input_rank) && expansion_set_fill(e, "value");
}

bool adapt_reflection_pad(expansion *e)
{
    return expansion_set(e, "mode", "\"reflect\"") && adapt_pad(e);
}

bool adapt_replication_pad(expansion *e)
{
    return expansion_set(e, "mode", "\"replicate\"") && adapt_pad(e);
}

bool adapt_circular_pad(expansion *e)
{
    return expansion_set(e, "mode", "\"circular\"") && adapt_pad(e);
}

bool adapt_lp_pool(expansion *e)
{
    expansion_rename(e, "norm_type", "p");
    return true;
}

bool adapt_relu6(expansion *e)
{
    return expansion_set(e, "min", "0") && expansion_set(e, "max", "6");
}

bool adapt_identity(expansion *e)
{
    e->arguments.count = 0;
    return true;
}
