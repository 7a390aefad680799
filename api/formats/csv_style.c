/* Skips the titles and names above a text table, and tells its separator from its first row. */
#include "api/formats/csv_style.h"

#include "api/formats/csv_cell.h"
#include "api/request/scan.h"

#include <ctype.h>

enum { MOST_LINES_BEFORE_ROWS = 1000, TICKS_PER_BYTE = 8 };

text csv_take_line(api_job *job, const csv_style *style, text *rest)
{
    const char *end = text_end(*rest), *newline = scan_for(job, *rest, (text){&style->newline, 1});
    text line = text_between(rest->data, newline ? newline : end);
    *rest = text_between(newline ? newline + 1 : end, end);
    line.size = line.size < LONGEST_LINE_EXAMINED ? line.size : LONGEST_LINE_EXAMINED;
    job_tick(job, TICKS_PER_BYTE * (int64_t)line.size);
    return line;
}

/* Takes the text before the first of `separators` that is outside quotes. */
static text take_until(text *line, const char *separators)
{
    const char *start = line->data, *at = start, *end = text_end(*line);
    for (bool quoted = false; at < end && (quoted || !strchr(separators, *at)); at++)
        quoted ^= *at == '"';
    *line = text_between(at + (at < end), end);
    return text_between(start, at);
}

text csv_take_cell(text *line, char separator)
{
    return cell_unquoted(take_until(line, separator == ' ' ? " \t" : (char[]){separator, '\0'}));
}

bool csv_is_label(text line)
{
    line = text_trim(line);
    return line.size > 0 && isalpha((unsigned char)line.data[0]) && text_end(line)[-1] == ':';
}

/* Returns the line's first word that is not empty, whatever the separator is. */
static text first_word(text line)
{
    text word = {line.data, 0};
    while (word.size == 0 && line.size > 0)
        word = cell_unquoted(take_until(&line, ",; \t"));
    return word;
}

static bool is_comment_or_empty(text line)
{
    text word = first_word(line);
    return word.size == 0 || (word.data[0] == '#' && !cell_is_error(word));
}

/* Separators at the end of the row do not count. A semicolon or a tab outranks a comma, which is
 * then a decimal mark, unless the comma ends a cell, as printf("%d,\t") makes it. */
static char find_separator(text row, decimal_mark stated)
{
    row = text_trim(text_split(&row, '#'));
    while (row.size > 0 && strchr(",; \t", text_end(row)[-1]))
        row.size--;
    bool has_comma = false, has_tab = false, has_space = false, quoted = false;
    for (const char *at = row.data; at < text_end(row); at++) {
        quoted ^= *at == '"';
        if (quoted)
            continue;
        if (*at == ';')
            return ';';
        if (*at == ',' && (at == row.data || !is_digit(at[-1]) || !is_digit(at[1])))
            return ',';
        has_comma |= *at == ',';
        has_tab |= *at == '\t';
        has_space |= *at == ' ';
    }
    if (has_tab)
        return '\t';
    return has_comma && !has_space && stated != DECIMAL_COMMA ? ',' : ' ';
}

/* Checks that no line before the rows holds a value, and sets the header. */
static bool read_names(api_job *job, const char *name, text lines, csv_style *style)
{
    for (int number = 1; lines.size > 0; number++) {
        text line = csv_take_line(job, style, &lines);
        bool is_excel_hint = text_starts(line, "sep=");
        if (is_comment_or_empty(line) || csv_is_label(line) || is_excel_hint)
            continue;
        style->header = line;
        for (text cells = line; cells.size > 0;)
            if (cell_is_value(csv_take_cell(&cells, style->separator)))
                return FAIL(job, API_BAD_REQUEST, name,
                            "line %d of %s has both words and numbers: '%s'; if it is a title, "
                            "begin it with #",
                            number, name, text_excerpt(job->arena, text_trim(line)));
    }
    return true;
}

bool csv_style_find(api_job *job, const char *name, text file, decimal_mark stated, csv_style *out)
{
    *out =
        (csv_style){.newline = scan_for(job, file, text_of("\n")) ? '\n' : '\r', .decimal = stated};
    text rest = file;
    while (rest.size > 0 && ++out->first_line <= MOST_LINES_BEFORE_ROWS) {
        out->rows = rest;
        out->first_row = csv_take_line(job, out, &rest);
        bool is_missing_value = text_is(text_trim(out->first_row), "\"\"");
        if (is_missing_value || cell_is_value(first_word(out->first_row))) {
            out->separator = find_separator(out->first_row, stated);
            return read_names(job, name, text_between(file.data, out->rows.data), out);
        }
    }
    return FAIL(job, API_BAD_REQUEST, name, "%s is text, but %s begins with a number", name,
                rest.size > 0
                    ? text_format(job->arena, "none of its first %d lines", MOST_LINES_BEFORE_ROWS)
                    : "no line of it");
}
