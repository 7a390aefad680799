/* How a text table is written: where its rows begin, and what separates its cells. */
#ifndef API_FORMATS_CSV_STYLE_H
#define API_FORMATS_CSV_STYLE_H

#include "api/request/job.h"

typedef enum decimal_mark { DECIMAL_UNSTATED, DECIMAL_POINT, DECIMAL_COMMA } decimal_mark;

enum { LONGEST_LINE_EXAMINED = 16 << 10 }; /* bytes */

typedef struct csv_style {
    text rows;          /* from the first line of numbers to the end of the file */
    int64_t first_line; /* the number of that line, from 1 */
    text first_row;     /* that line, or the start of it if it is long */
    text header;        /* the last line of names before it; empty if there is none */
    char newline;       /* '\r' only in a file without '\n' */
    char separator;     /* ',', ';', '\t', or ' ' for any run of blanks */
    decimal_mark decimal;
} csv_style;

/* Finds the style of the file called `name`. Fails if it has no numbers, or if a line before them
 * mixes names and numbers. */
bool csv_style_find(api_job *job, const char *name, text file, decimal_mark stated, csv_style *out);

/* Takes the next line off `rest`. Only the start of a very long line is returned. */
text csv_take_line(api_job *job, const csv_style *style, text *rest);

/* Takes the next cell off `line`, and returns it without quotes. */
text csv_take_cell(text *line, char separator);

/* Whether the line names what follows it, as "channel 2:" does. */
bool csv_is_label(text line);

#endif
