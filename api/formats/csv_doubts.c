/* Looks for signs that a text table was meant another way than it was read. */
#include "api/formats/csv_doubts.h"

#include "api/formats/csv_cell.h"
#include "api/request/scan.h"

enum { MOST_COLUMNS_COMPARED = 16 };

bool csv_refuse_cell(const csv_survey *seen, int code, csv_place p, const char *complaint)
{
    return FAIL(seen->job, code, seen->name, "line %" PRId64 " of %s has '%s', %s", p.line,
                seen->name, text_excerpt(seen->job->arena, p.cell), complaint);
}

static bool refuse_doubt(const csv_survey *seen, csv_place p, const char *doubt,
                         const char *choices)
{
    return csv_refuse_cell(seen, API_BAD_REQUEST, p,
                           text_format(seen->job->arena, "where %s; set %s.decimal to %s", doubt,
                                       seen->name, choices));
}

static int64_t count_cells(text line, char separator)
{
    int64_t count = 0;
    for (int64_t column = 1; line.size > 0; column++)
        count = csv_take_cell(&line, separator).size > 0 ? column : count;
    return count;
}

static bool has_points(const csv_survey *seen)
{
    return scan_for(seen->job, seen->style->rows, text_of("."));
}

/* Whether two columns of integers show signs of being one column with decimal commas. */
static bool may_be_one_column(const csv_survey *seen)
{
    const csv_style *s = seen->style;
    if (s->separator != ',' || seen->columns != 2 || seen->comma.cell.data)
        return false;
    bool has_one_name = count_cells(s->header, ',') == 1;
    bool ends_in_semicolon = memchr(s->first_row.data, ';', s->first_row.size);
    return (has_one_name || ends_in_semicolon || seen->has_minus_zero) && !has_points(seen);
}

bool csv_check_marks(const csv_survey *seen)
{
    const csv_style *s = seen->style;
    bool has_commas = seen->comma.cell.data;
    if (has_commas && s->decimal == DECIMAL_POINT)
        return csv_refuse_cell(seen, API_BAD_REQUEST, seen->comma, "which is not a number");
    if (has_commas && has_points(seen))
        return csv_refuse_cell(
            seen, API_BAD_REQUEST, seen->comma,
            "but there are points too; write numbers with one kind of decimal mark "
            "and no thousands separators");
    if (s->decimal == DECIMAL_COMMA && has_points(seen))
        return FAIL(seen->job, API_BAD_REQUEST, seen->name,
                    "%s.decimal is comma, but %s has points; write it without thousands separators",
                    seen->name, seen->name);
    if (s->decimal != DECIMAL_UNSTATED)
        return true;

    bool is_one_line = seen->count == seen->columns;
    bool is_quoted =
        has_commas && seen->comma.cell.data > s->rows.data && seen->comma.cell.data[-1] == '"';
    if (has_commas && !is_quoted && (s->separator == ' ' || (s->separator == ';' && is_one_line)))
        return refuse_doubt(seen, seen->comma, "the comma may be a decimal mark or a separator",
                            "comma, or use one kind of separator and a line for each row");
    if (has_commas && !seen->has_fraction)
        return refuse_doubt(seen, seen->comma, "the comma may be a decimal mark or group thousands",
                            "comma, or remove the thousands separators");
    if (seen->point.cell.data && seen->has_unmarked && !seen->has_fraction)
        return refuse_doubt(seen, seen->point, "the point may be a decimal mark or group thousands",
                            "point, or remove the thousands separators");
    if (seen->leading_zero.cell.data)
        return refuse_doubt(seen, seen->leading_zero, "the comma before it may be part of a number",
                            "point if commas only separate, or to comma");
    if (may_be_one_column(seen))
        return refuse_doubt(seen, (csv_place){text_trim(s->first_row), s->first_line},
                            "the comma may be a decimal mark or a separator", "comma or point");
    return true;
}

/* Whether the first row is 0, 1, 2 and so on, above a row that has a point in each cell. pandas
 * writes that for an array of floats. */
static bool has_numbered_columns(const csv_survey *seen)
{
    const csv_style *s = seen->style;
    text rest = s->rows, first = csv_take_line(seen->job, s, &rest);
    text second = csv_take_line(seen->job, s, &rest);
    int64_t column = 0;
    for (; first.size > 0 && column < MOST_COLUMNS_COMPARED; column++) {
        char number[NUMBER_TEXT_BYTES];
        *integer_write(number, column) = '\0';
        text below = csv_take_cell(&second, s->separator);
        if (!text_is(csv_take_cell(&first, s->separator), number))
            return false;
        if (!memchr(below.data, '.', below.size))
            return false;
    }
    return column > 1;
}

bool csv_check_names(const csv_survey *seen)
{
    const csv_style *s = seen->style;
    const char *name = seen->name;
    text header = s->header;
    int64_t names = s->separator == ' ' ? 0 : count_cells(header, s->separator);
    if (names > 1 && csv_take_cell(&header, s->separator).size == 0)
        return FAIL(seen->job, API_BAD_REQUEST, name,
                    "the first column of %s has no name, and may be an index; remove it (in "
                    "pandas, index=False), or remove the header",
                    name);
    if (names > 1 && names != seen->columns && s->header.size < LONGEST_LINE_EXAMINED)
        return FAIL(seen->job, API_BAD_REQUEST, name,
                    "the header of %s has %" PRId64 " names, but line %" PRId64 " has %" PRId64
                    " numbers; if the header is a title, begin it with #",
                    name, names, s->first_line, seen->columns);
    if (s->header.size == 0 && has_numbered_columns(seen))
        return FAIL(seen->job, API_BAD_REQUEST, name,
                    "line %" PRId64 " of %s may be values or the numbers of the columns; remove it "
                    "(in pandas, header=False), or set %s.shape",
                    s->first_line, name, name);
    return true;
}
