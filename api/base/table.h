/* Columns of text, aligned for a terminal. */
#ifndef API_BASE_TABLE_H
#define API_BASE_TABLE_H

#include "api/base/writer.h"

enum { TABLE_MOST_COLUMNS = 40 };

typedef struct table {
    arena *arena;
    int left_columns; /* these first ones are aligned left, and the rest right */
    struct table_cell *first, *last;
    int column, widths[TABLE_MOST_COLUMNS];
} table;

/* The string must last until the table is written. */
void table_add(table *t, const char *cell);
void table_add_integer(table *t, int64_t value);
void table_end_row(table *t);

/* Writes the table indented by two spaces, with `gap` spaces between columns. */
void table_write(const table *t, writer *w, int gap);

#endif
