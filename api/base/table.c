/* Collects cells in a list, and pads them to their column's width when the table is written. */
#include "api/base/table.h"

#include <inttypes.h>

struct table_cell {
    const char *text;
    int column;
    struct table_cell *next;
};

void table_add(table *t, const char *cell)
{
    struct table_cell *added = arena_alloc(t->arena, sizeof *added);
    if (!added || t->column == TABLE_MOST_COLUMNS)
        return;
    *added = (struct table_cell){cell, t->column++, NULL};
    if (t->last)
        t->last->next = added;
    else
        t->first = added;
    t->last = added;
    if ((int)strlen(cell) > t->widths[added->column])
        t->widths[added->column] = (int)strlen(cell);
}

void table_add_integer(table *t, int64_t value)
{
    table_add(t, text_format(t->arena, "%" PRId64, value));
}

void table_end_row(table *t)
{
    t->column = 0;
}

void table_write(const table *t, writer *w, int gap)
{
    int pending_spaces = 0; /* they are written only if more text follows on the line */
    for (const struct table_cell *cell = t->first; cell; cell = cell->next) {
        text shown = text_of(cell->text);
        int spare = t->widths[cell->column] - (int)shown.size;
        bool left = cell->column < t->left_columns;
        pending_spaces = (cell->column == 0 ? 2 : pending_spaces + gap) + (left ? 0 : spare);
        while (shown.size > 0 && text_end(shown)[-1] == ' ')
            shown.size--;
        if (shown.size > 0) {
            writer_printf(w, "%*s%.*s", pending_spaces, "", (int)shown.size, shown.data);
            pending_spaces = 0;
        }
        pending_spaces += (int)(strlen(cell->text) - shown.size) + (left ? spare : 0);
        if (!cell->next || cell->next->column == 0)
            writer_puts(w, "\n");
    }
}
