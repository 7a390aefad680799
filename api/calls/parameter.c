#include "api/calls/parameter.h"

#include "api/request/arguments.h"

#include <assert.h>

/* Most names differ in their first letter, and testing it saves a call. */
static bool is_same_name(const char *a, const char *b)
{
    return a[0] == b[0] && strcmp(a, b) == 0;
}

bool parameter_has_name(const parameter *p, const char *name)
{
    for (const char *const *alias = p->aliases; *alias; alias++)
        if (is_same_name(*alias, name))
            return true;
    return is_same_name(p->name, name);
}

const char *parameter_word_for(const parameter *p, int meaning)
{
    for (const keyword *k = p->keywords; k && k->word; k++)
        if (k->meaning == meaning)
            return k->word;
    return NULL;
}

void parameter_list_words(const parameter *p, const char *words[MOST_KEYWORDS + 1])
{
    int count = 0;
    for (const keyword *k = p->keywords; k && k->word; k++) {
        assert(count < MOST_KEYWORDS);
        words[count++] = k->word;
    }
    words[count] = NULL;
}

bool parameter_read_keyword(api_job *job, const parameter *p, const field *f,
                            const keyword **chosen_out)
{
    if (!f)
        return true;
    const char *words[MOST_KEYWORDS + 1];
    parameter_list_words(p, words);
    int index = 0;
    if (!read_word(job, f, words, &index))
        return false;
    *chosen_out = &p->keywords[index];
    return true;
}

bool keyword_suits(const keyword *k, const op_info *info)
{
    if (!k->rule)
        return true;
    return (k->families & info->family) && (k->rank == 0 || k->rank == info->rank);
}
