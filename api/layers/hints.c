#include "api/layers/hints.h"

#include "api/layers/callables.h"

#include <ctype.h>

enum { LONGEST_NAME = 48, SHORTEST_MISTYPED = 5 };

/* Copies a name in lower case, without underscores or hyphens. */
static void fold(text name, char to[LONGEST_NAME + 1])
{
    for (size_t i = 0; i < name.size && i < LONGEST_NAME; i++)
        if (name.data[i] != '_' && name.data[i] != '-')
            *to++ = (char)tolower((unsigned char)name.data[i]);
    *to = '\0';
}

/* Whether one letter was added, left out, replaced, or swapped with the next. Another digit is no
 * slip, but another op. */
static bool differs_by_one_slip(const char *typed, const char *known)
{
    if (strlen(typed) < SHORTEST_MISTYPED)
        return false;
    while (*typed && *typed == *known)
        typed++, known++;
    if (is_digit(*typed) && is_digit(*known))
        return false;
    if (*typed && strcmp(typed + 1, known) == 0)
        return true;
    if (*known && strcmp(typed, known + 1) == 0)
        return true;
    if (!*typed || !*known)
        return false;
    if (strcmp(typed + 1, known + 1) == 0)
        return true;
    return typed[0] == known[1] && typed[1] == known[0] && strcmp(typed + 2, known + 2) == 0;
}

typedef struct guess {
    char typed[LONGEST_NAME + 1];
    const char *same, *near;
    int near_count;
} guess;

static void offer(guess *g, const char *name)
{
    char known[LONGEST_NAME + 1];
    fold(text_of(name), known);
    if (strcmp(g->typed, known) == 0) {
        g->same = name;
    } else if (differs_by_one_slip(g->typed, known)) {
        g->near = name;
        g->near_count++;
    }
}

const char *hint_for_op(arena *a, text typed, const char *const *others)
{
    if (typed.size > LONGEST_NAME)
        return NULL;
    const char *called = callable_op(a, text_copy(a, typed));
    const op_info *info = called ? op_find(text_of(called)) : NULL;
    if (info)
        return info->name;
    guess g = {0};
    fold(typed, g.typed);
    for (info = ops; info->name; info++)
        offer(&g, info->name);
    for (; *others; others++)
        offer(&g, *others);
    if (g.same)
        return g.same;
    return g.near_count == 1 ? g.near : NULL;
}
