/* Compares a mistyped name with known names by edit distance. */
#include "api/base/spelling.h"

#include <ctype.h>

enum { LONGEST_NAME = 64 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Returns the Levenshtein distance, ignoring case. */
static size_t edit_distance(text a, text b)
{
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= b.size; j++)
        row[j] = j;
    for (size_t i = 1; i <= a.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size; j++) {
            bool differ =
                tolower((unsigned char)a.data[i - 1]) != tolower((unsigned char)b.data[j - 1]);
            size_t replaced = diagonal + differ;
            diagonal = row[j];
            row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[b.size];
}

void spelling_offer(spelling *s, const char *known)
{
    text name = text_of(known);
    if (s->typed.size > LONGEST_NAME || name.size > LONGEST_NAME)
        return;
    size_t distance = edit_distance(s->typed, name);
    size_t longer = name.size > s->typed.size ? name.size : s->typed.size;
    if (2 * distance <= longer && (!s->nearest || distance < s->distance)) {
        s->nearest = known;
        s->distance = distance;
    }
}
