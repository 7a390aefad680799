#include "server/cli/command.h"

#include "api/base/spelling.h"
#include "api/calls/ops.h"
#include "server/settings/config.h"

const command_flag *command_find_flag(const command *c, const char *name)
{
    for (const command_flag *f = c->flags; f < c->flags + c->flag_count; f++) {
        text whole = text_of(f->name);
        if (text_is(whole, name) || text_is(text_split(&whole, '.'), name))
            return f;
    }
    return NULL;
}

static bool refuse_verb(const char *word, sp_error *error)
{
    if (op_find(text_of(word)) || strchr(word, '('))
        return sp_fail(error, SP_VALUE_ERROR, NULL,
                       "a verb comes before the subject, as in samepad run '%s'", word);
    spelling guess = {.typed = text_of(word)};
    for (const verb *v = verbs; v->name; v++)
        spelling_offer(&guess, v->name);
    spelling_offer(&guess, "serve");
    spelling_offer(&guess, "--help");
    spelling_offer(&guess, "--version");
    if (guess.nearest)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "there is no command \"%s\"; did you mean %s?",
                       word, guess.nearest);
    return sp_fail(error, SP_VALUE_ERROR, NULL,
                   "there is no command \"%s\"; samepad --help lists them", word);
}

/* A value may begin with one hyphen, as -1 and -inf do. */
static bool is_flag(const char *word)
{
    return text_starts(text_of(word), "--") || strcmp(word, "-o") == 0 || strcmp(word, "-h") == 0;
}

static const char *with_underscores(arena *a, text name)
{
    char *copy = (char *)text_copy(a, name);
    for (char *hyphen = strchr(copy, '-'); hyphen; hyphen = strchr(hyphen, '-'))
        *hyphen = '_';
    return copy;
}

/* Over HTTP a repeated name makes a list. Here it is more likely a slip in a script. */
static bool add_flag(command *c, command_flag added, sp_error *error)
{
    for (const command_flag *f = c->flags; f < c->flags + c->flag_count; f++)
        if (strcmp(f->name, added.name) == 0)
            return sp_fail(error, SP_VALUE_ERROR, NULL, "%s is given twice", added.typed);
    c->flags[c->flag_count++] = added;
    return true;
}

static bool set_output(command *c, const char *typed, const char *path, sp_error *error)
{
    if (!path || !*path)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "%s needs the name of a file", typed);
    if (c->output)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "%s is given twice", typed);
    c->output = strcmp(path, "-") == 0 ? NULL : path;
    return true;
}

/* Reads the flag at *cursor with its value, and moves the cursor to the last word that it used. */
static bool read_flag(arena *a, char ***cursor, command *c, sp_error *error)
{
    char **first = *cursor;
    if (strcmp(*first, "--help") == 0 || strcmp(*first, "-h") == 0) {
        c->wants_help = true;
        return true;
    }
    const char *equals = strchr(*first, '='), *value = equals ? equals + 1 : NULL;
    if (!equals && first[1] && !is_flag(first[1]))
        value = *++*cursor;
    const char *typed = equals ? text_copy(a, text_between(*first, equals)) : *first;
    if (strcmp(typed, "-o") == 0 || strcmp(typed, "--output") == 0)
        return set_output(c, typed, value, error);

    text name = text_of(typed + strspn(typed, "-"));
    if (name.size == 0)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "a name must follow --");
    if (!config_is_command_setting(name))
        return add_flag(c, (command_flag){with_underscores(a, name), typed, value}, error);
    if (!value)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "%s needs a value", typed);
    for (char **word = first; word <= *cursor; word++)
        c->settings[c->setting_count++] = *word;
    return true;
}

static bool refuse_stray_word(const command *c, char **word, sp_error *error)
{
    const command_flag *last = c->flag_count ? &c->flags[c->flag_count - 1] : NULL;
    bool continues_list = last && last->value == word[-1] && is_digit(word[0][0]);
    if (continues_list)
        return sp_fail(error, SP_VALUE_ERROR, NULL,
                       "\"%s\" follows the value of %s; write a list with commas and no spaces",
                       *word, last->typed);
    return sp_fail(error, SP_VALUE_ERROR, NULL,
                   "\"%s\" is neither a flag nor a flag's value; flags are written --NAME VALUE",
                   *word);
}

bool command_parse(arena *a, int argc, char **argv, command *c, sp_error *error)
{
    *c = (command){.verb = verb_find(argv[1]),
                   .flags = arena_alloc(a, (size_t)argc * sizeof *c->flags),
                   .settings = arena_alloc(a, (size_t)argc * sizeof *c->settings)};
    if (!c->verb)
        return refuse_verb(argv[1], error);
    if (!c->flags || !c->settings)
        return sp_fail(error, SP_NO_MEMORY, NULL, "out of memory");
    c->settings[c->setting_count++] = argv[0];
    for (char **word = argv + 2; *word; word++) {
        if (is_flag(*word)) {
            if (!read_flag(a, &word, c, error))
                return false;
        } else if (c->subject) {
            return refuse_stray_word(c, word, error);
        } else {
            c->subject = *word;
        }
    }
    if (!c->subject && !c->wants_help)
        return sp_fail(error, SP_VALUE_ERROR, NULL,
                       "%s needs an op, a line of code, a request's file or a model; see samepad "
                       "%s --help",
                       c->verb->name, c->verb->name);
    return true;
}
