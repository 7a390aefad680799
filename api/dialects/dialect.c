/* Matches a request's names to a dialect's. */
#include "dialect.h"

#include "../spelling.h"

const dialect *const dialects[DIALECT_COUNT] = {&tensorflow_dialect, &mindspore_dialect,
                                                &pytorch_dialect, &onnx_dialect};

const parameter common_parameters[] = {
    {"input", ROLE_INPUT, ALL_FAMILIES},
    {"x", ROLE_INPUT, ALL_FAMILIES},
    {"X", ROLE_INPUT, ALL_FAMILIES},
    {"value", ROLE_INPUT, ALL_FAMILIES},
    {"filter", ROLE_FILTER, CONVS | MORPHOLOGY},
    {"filters", ROLE_FILTER, CONVS | MORPHOLOGY},
    {"weight", ROLE_FILTER, CONVS | MORPHOLOGY},
    {"W", ROLE_FILTER, CONVS | MORPHOLOGY},
    {"bias", ROLE_BIAS, CONVS},
    {"B", ROLE_BIAS, CONVS},
    {"dtype", ROLE_DTYPE, ALL_FAMILIES},
    {"data_format", ROLE_DATA_FORMAT, ALL_FAMILIES},
    {"pad_fill", ROLE_PAD_FILL, ALL_FAMILIES & ~TRANSPOSED},
    {"precision", ROLE_PRECISION, ALL_FAMILIES},
    {"return_indices", ROLE_RETURN_INDICES, MAX_POOL},
    {0},
};

bool dialect_read(exchange *x, const field *f, const dialect **chosen)
{
    const char *names[DIALECT_COUNT + 1] = {0};
    for (int i = 0; i < DIALECT_COUNT; i++)
        names[i] = dialects[i]->name;
    int index = -1;
    if (!read_word(x, f, names, &index))
        return false;
    *chosen = index < 0 ? *chosen : dialects[index];
    return true;
}

bool dialect_has(const dialect *d, const op_info *info)
{
    return (d->families & info->family) && (!d->only_2d || info->rank == 2);
}

/* The parameter after `p`, or the first for NULL, among the dialect's and then the common ones. */
static const parameter *next_parameter(const dialect *d, unsigned families, const parameter *p)
{
    const parameter *common_end = common_parameters + COUNT_OF(common_parameters) - 1;
    for (p = p ? p + 1 : d->parameters; p != common_end;) {
        if (!p->name)
            p = common_parameters;
        else if (p->families & families)
            return p;
        else
            p++;
    }
    return NULL;
}

static const parameter *find_parameter(const dialect *d, unsigned families, const char *name)
{
    const parameter *p = NULL;
    while ((p = next_parameter(d, families, p)) && strcmp(p->name, name) != 0)
        ;
    return p;
}

const char *dialect_argument_name(const dialect *d, const op_info *info, role r)
{
    const parameter *p = NULL;
    while ((p = next_parameter(d, info->family, p)) && p->role != r)
        ;
    return p ? p->name : NULL;
}

role dialect_role(const dialect *d, const op_info *info, const char *name)
{
    const parameter *p = find_parameter(d, info->family, name);
    return p ? p->role : ROLE_COUNT;
}

/* The names of the dialects that have the op and, unless it is NULL, the argument. */
static const char *dialects_with(const call *c, const char *argument)
{
    const char *names[DIALECT_COUNT + 1] = {0};
    for (int i = 0, count = 0; i < DIALECT_COUNT; i++)
        if (dialect_has(dialects[i], c->info) &&
            (!argument || find_parameter(dialects[i], c->info->family, argument)))
            names[count++] = dialects[i]->name;
    return names[0] ? text_choices(c->x->arena, names) : NULL;
}

/* What this dialect calls the argument that another calls `name`, or NULL. */
static const char *own_word_for(const call *c, const char *name)
{
    for (int i = 0; i < DIALECT_COUNT; i++) {
        const parameter *p = find_parameter(dialects[i], c->info->family, name);
        if (!p)
            continue;
        const char *own = dialect_argument_name(c->dialect, c->info, p->role);
        if (own || (p->role != ROLE_PAD_MODE && p->role != ROLE_BORDER))
            return own;
        return p->role == ROLE_BORDER && c->info->family != TRANSPOSED
                   ? "pad_fill"
                   : call_argument_name(c, ROLE_PADDING);
    }
    return NULL;
}

static bool refuse_name(const call *c, const char *name)
{
    arena *a = c->x->arena;
    spelling guess = {.typed = text_of(name)};
    const char *all = NULL;
    for (const parameter *p = NULL; (p = next_parameter(c->dialect, c->info->family, p));) {
        spelling_offer(&guess, p->name);
        if (p->name == dialect_argument_name(c->dialect, c->info, p->role))
            all = all ? text_format(a, "%s, %s", all, p->name) : p->name;
    }
    spelling_offer(&guess, "dialect");
    spelling_offer(&guess, "nested");
    spelling_offer(&guess, "format");

    const char *owners = dialects_with(c, name), *own = own_word_for(c, name);
    const char *advice = text_format(a, "it takes %s", all);
    if (owners)
        advice =
            text_format(a, "set dialect to %s%s%s", owners, own ? ", or use " : "", own ? own : "");
    else if (guess.nearest && !find_parameter(c->dialect, ALL_FAMILIES, name))
        advice = text_format(a, "did you mean %s?", guess.nearest);
    return fail(c->x, SP_VALUE_ERROR, name, "%s has no argument \"%s\" in the %s dialect; %s",
                c->info->name, text_excerpt(a, text_of(name)), c->dialect->name, advice);
}

bool dialect_bind(call *c, const form *f)
{
    if (!dialect_has(c->dialect, c->info))
        return fail(c->x, SP_VALUE_ERROR, "dialect", "the %s dialect has no %s; set dialect to %s",
                    c->dialect->name, c->info->name, dialects_with(c, NULL));
    for (int i = 0; i < f->count; i++) {
        const field *given = &f->fields[i];
        if (field_is_null(given))
            continue;
        const parameter *p = find_parameter(c->dialect, c->info->family, given->name);
        if (!p)
            return refuse_name(c, given->name);
        if (c->args[p->role])
            return fail(c->x, SP_VALUE_ERROR, given->name,
                        "%s and %s are one argument, given twice", c->args[p->role]->name,
                        given->name);
        c->args[p->role] = given;
    }
    return true;
}
