/* Appends bytes to a list of parts in an arena. */
#include "api/base/writer.h"

#include <assert.h>
#include <stdio.h>

/* Each part is as large as all before it, between these sizes. */
enum { SMALLEST_PART = 8 << 10, LARGEST_PART = (1 << 20) - sizeof(budget_block) };

static bool add_part(writer *w, const char *start)
{
    if (w->count == w->capacity) {
        int capacity = 2 * w->capacity + 4;
        text *parts = arena_alloc(w->arena, (size_t)capacity * sizeof *parts);
        if (!parts)
            return false;
        for (int i = 0; i < w->count; i++)
            parts[i] = w->parts[i];
        w->parts = parts;
        w->capacity = capacity;
    }
    w->parts[w->count++] = (text){start, 0};
    return true;
}

char *writer_reserve(writer *w, size_t bytes)
{
    if (w->next && (size_t)(w->end - w->next) >= bytes)
        return w->next;
    size_t room = w->size < LARGEST_PART ? w->size : LARGEST_PART;
    room = room < SMALLEST_PART ? SMALLEST_PART : room;
    room = room < bytes ? bytes : room;
    char *start = arena_alloc(w->arena, room);
    if (!start)
        return NULL;
    if (!add_part(w, start))
        return NULL;
    w->end = start + room;
    w->next = start;
    return start;
}

void writer_commit(writer *w, char *end)
{
    assert(w->next && end >= w->next && end <= w->end);
    size_t written = (size_t)(end - w->next);
    w->parts[w->count - 1].size += written;
    w->size += written;
    w->next = end;
}

void writer_put(writer *w, text bytes)
{
    char *to = writer_reserve(w, bytes.size);
    if (to)
        writer_commit(w, mempcpy(to, bytes.data, bytes.size));
}

void writer_puts(writer *w, const char *string)
{
    writer_put(w, text_of(string));
}

void writer_vprintf(writer *w, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *to = writer_reserve(w, size);
    if (to)
        writer_commit(w, to + vsnprintf(to, size, format, again));
    va_end(again);
}

void writer_printf(writer *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    writer_vprintf(w, format, arguments);
    va_end(arguments);
}

void writer_borrow(writer *w, text bytes)
{
    /* A body of one part leaves with its headers in one packet, which is worth a small copy. */
    if (bytes.size <= SMALLEST_PART / 2) {
        writer_put(w, bytes);
    } else if (add_part(w, bytes.data)) {
        w->parts[w->count - 1].size = bytes.size;
        w->size += bytes.size;
        w->next = NULL;
    }
}

writer writer_after(writer *previous)
{
    writer w = {.arena = previous->arena};
    if (previous->next && add_part(&w, previous->next)) {
        w.next = previous->next;
        w.end = previous->end;
        previous->next = NULL;
    }
    return w;
}

text writer_join(const writer *w)
{
    char *whole = arena_alloc(w->arena, w->size + 1), *end = whole;
    if (!whole)
        return text_of("");
    for (int i = 0; i < w->count; i++)
        end = mempcpy(end, w->parts[i].data, w->parts[i].size);
    *end = '\0';
    return text_between(whole, end);
}
