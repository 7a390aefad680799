/* Trims, splits, copies and formats text. */
#include "api/base/text.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { EXCERPT_BYTES = 48, UTF16_BYTES_EXAMINED = 64 };

text text_trim(text t)
{
    const char *end = text_end(t), *begin = skip_space(t.data, end);
    while (end > begin && is_space(end[-1]))
        end--;
    return text_between(begin, end);
}

bool text_is_utf16(text t)
{
    size_t first = text_starts(t, "\xff\xfe") || text_starts(t, "\xfe\xff") ? 2 : 0;
    if (t.size < 4)
        return false;
    size_t low = t.data[first] == 0; /* which byte of each pair holds the character */
    for (size_t i = first; i + 1 < t.size && i < UTF16_BYTES_EXAMINED; i += 2) {
        char c = t.data[i + low];
        if (t.data[i + !low] != 0 || !(is_space(c) || (c >= ' ' && c <= '~')))
            return first > 0 && i > first + 2;
    }
    return true;
}

text text_split(text *rest, char separator)
{
    const char *found = memchr(rest->data, separator, rest->size), *end = text_end(*rest);
    text head = text_between(rest->data, found ? found : end);
    *rest = text_between(found ? found + 1 : end, end);
    return head;
}

const char *text_copy(arena *a, text t)
{
    char *copy = arena_alloc(a, t.size + 1);
    if (!copy)
        return "";
    memcpy(copy, t.data, t.size);
    copy[t.size] = '\0';
    return copy;
}

const char *text_format(arena *a, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *formatted = arena_alloc(a, size);
    if (formatted)
        vsnprintf(formatted, size, format, again);
    va_end(again);
    va_end(arguments);
    return formatted ? formatted : "";
}

const char *text_excerpt(arena *a, text t)
{
    return t.size <= EXCERPT_BYTES ? text_copy(a, t)
                                   : text_format(a, "%.*s...", EXCERPT_BYTES, t.data);
}

const char *text_choices(arena *a, const char *const *words)
{
    const char *list = words[0];
    for (int i = 1; words[i]; i++)
        list = text_format(a, "%s%s%s", list, words[i + 1] ? ", " : " or ", words[i]);
    return list;
}

const char *text_sizes(arena *a, const int64_t *sizes, int count)
{
    const char *list = "";
    for (int i = 0; i < count; i++)
        list = text_format(a, "%s%s%" PRId64, list, i ? ", " : "", sizes[i]);
    return text_format(a, "[%s]", list);
}

void text_printable(char *to, size_t room, const char *from)
{
    assert(room >= sizeof "\\xNN");
    const char *last = to + room - sizeof "\\xNN";
    for (; *from && to <= last; from++) {
        if (*from >= ' ' && *from <= '~')
            *to++ = *from;
        else if (is_space(*from))
            *to++ = ' ';
        else
            to += snprintf(to, sizeof "\\xNN", "\\x%02X", (unsigned char)*from);
    }
    *to = '\0';
}
