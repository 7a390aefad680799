/* A reply's body, as a list of parts: it grows without moving, and can point at a tensor instead
 * of copying it. After a failed allocation it drops what it is given, and the arena remembers. */
#ifndef API_BASE_WRITER_H
#define API_BASE_WRITER_H

#include "api/base/text.h"

#include <stdarg.h>

typedef struct writer {
    arena *arena;
    text *parts;
    int count, capacity;
    char *next, *end; /* the room that follows the last part */
    size_t size;      /* of all parts */
} writer;

/* Returns room for `bytes`, or NULL. Pass the end of what was written there to writer_commit(). */
char *writer_reserve(writer *w, size_t bytes);
void writer_commit(writer *w, char *end);

void writer_put(writer *w, text bytes);
void writer_puts(writer *w, const char *string);
void writer_printf(writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
void writer_vprintf(writer *w, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Appends `bytes` without copying them, unless they are few. They must last as long as the arena.
 */
void writer_borrow(writer *w, text bytes);

/* Returns an empty writer that takes over the room which `previous` has left, so that many short
 * files need little memory. */
writer writer_after(writer *previous);

/* Returns a copy of all parts in one piece, followed by a NUL. */
text writer_join(const writer *w);

#endif
