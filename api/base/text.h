/* Bytes that someone else owns, and small helpers for reading them. */
#ifndef API_BASE_TEXT_H
#define API_BASE_TEXT_H

#include "api/base/arena.h"

#include <string.h>
#include <strings.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct text {
    const char *data;
    size_t size;
} text;

static inline text text_of(const char *string)
{
    return (text){string, strlen(string)};
}

static inline text text_between(const char *begin, const char *end)
{
    return (text){begin, (size_t)(end - begin)};
}

static inline const char *text_end(text t)
{
    return t.data + t.size;
}

static inline bool text_starts(text t, const char *prefix)
{
    return t.size >= strlen(prefix) && memcmp(t.data, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends(text t, const char *suffix)
{
    size_t size = strlen(suffix);
    return t.size >= size && memcmp(text_end(t) - size, suffix, size) == 0;
}

static inline bool text_is(text t, const char *string)
{
    return t.size == strlen(string) && text_starts(t, string);
}

static inline bool text_equals_ignoring_case(text a, text b)
{
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

static inline bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline const char *skip_space(const char *at, const char *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

/* Returns `t` without the white space at either end. */
text text_trim(text t);

static inline text text_without_bom(text t)
{
    return text_starts(t, "\xef\xbb\xbf") ? text_between(t.data + 3, text_end(t)) : t;
}

/* Whether the text begins with ASCII characters in UTF-16, which Windows tools write by default. */
bool text_is_utf16(text t);

/* Returns what precedes the first `separator`, or all, and leaves the remainder in `rest`. */
text text_split(text *rest, char separator);

/* These allocate from the arena. If that fails they return "", and the arena remembers. */
const char *text_copy(arena *a, text t);
const char *text_format(arena *a, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns a copy for a message, cut to a few dozen bytes. */
const char *text_excerpt(arena *a, text t);

/* Returns "a, b or c" for a list of words that ends with NULL. */
const char *text_choices(arena *a, const char *const *words);

/* Returns the sizes as "[1, 2, 3]". */
const char *text_sizes(arena *a, const int64_t *sizes, int count);

/* Copies `from` as printable ASCII, writing other bytes as \xNN, and cuts it to fit. */
void text_printable(char *to, size_t room, const char *from);

#endif
