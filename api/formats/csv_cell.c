/* Classifies the cells of a text table, and rewrites unusual numbers as number_read() takes them.
 */
#include "api/formats/csv_cell.h"

#include <math.h>
#include <stdlib.h>
#include <unictype.h>
#include <unistr.h>

#define TYPOGRAPHIC_MINUS "\xe2\x88\x92"

text cell_unquoted(text cell)
{
    cell = text_trim(cell);
    bool quoted = cell.size >= 2 && cell.data[0] == '"' && text_end(cell)[-1] == '"';
    return quoted ? text_trim((text){cell.data + 1, cell.size - 2}) : cell;
}

/* Removes the cell's sign, and returns whether it was a minus. */
static bool take_sign(text *cell)
{
    bool is_plus = text_starts(*cell, "+");
    size_t size = is_plus || text_starts(*cell, "-") ? 1 : 0;
    if (text_starts(*cell, TYPOGRAPHIC_MINUS))
        size = strlen(TYPOGRAPHIC_MINUS);
    *cell = text_between(cell->data + size, text_end(*cell));
    return size > 0 && !is_plus;
}

/* The exponent is required. Without one, 0x3f800000 is more likely a float's bits than its value.
 */
static number_status read_hexadecimal(const char *number, sp_dtype dtype, sp_scalar *value_out)
{
    char *rest;
    value_out->f = strtod(number, &rest);
    if (*rest || !strpbrk(number, "pP"))
        return NUMBER_NONE;
    bool fits = isfinite(value_out->f) && number_convert(value_out, SP_FLOAT64, dtype);
    return fits ? NUMBER_OK : NUMBER_UNFIT;
}

number_status cell_read(text cell, sp_dtype dtype, sp_scalar *value_out)
{
    char plain[LONGEST_CELL + 2] = "-";
    char *digits = plain + take_sign(&cell);
    while (cell.size >= 2 && cell.data[0] == '0' && is_digit(cell.data[1]))
        cell = text_between(cell.data + 1, text_end(cell));
    if (cell.size == 0 || cell.size > LONGEST_CELL || strchr("+-\"", cell.data[0]))
        return NUMBER_NONE;
    char *end = mempcpy(digits, cell.data, cell.size), *comma = memchr(digits, ',', cell.size);
    *end = '\0';
    if (comma)
        *comma = '.';
    if (strncasecmp(digits, "0x", 2) == 0)
        return strlen(digits) == cell.size ? read_hexadecimal(plain, dtype, value_out)
                                           : NUMBER_NONE;
    const char *at = plain;
    number_status status = number_read(&at, end, dtype, value_out);
    return at == end ? status : NUMBER_NONE;
}

bool cell_is_error(text rest)
{
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?",  "#NULL!"};
    for (int i = 0; i < COUNT_OF(errors); i++)
        if (text_starts(rest, errors[i]))
            return true;
    return false;
}

/* Digits and letters of any script count. A byte that is not UTF-8 is taken as Latin-1. */
static bool has_digit_before_letters(text cell)
{
    const uint8_t *at = (const uint8_t *)cell.data, *end = at + cell.size;
    while (at < end) {
        ucs4_t c;
        int size = u8_mbtoucr(&c, at, (size_t)(end - at));
        c = size > 0 ? c : *at;
        if (uc_decimal_value(c) >= 0)
            return true;
        if (uc_is_alpha(c))
            return false;
        at += size > 0 ? size : 1;
    }
    return false;
}

bool cell_is_value(text cell)
{
    static const char *const words[] = {"na", "n/a", "null", "none", "true", "false", "-", "?"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (text_equals_ignoring_case(cell, text_of(words[i])))
            return true;
    if (cell_is_error(cell) || cell_read(cell, SP_FLOAT64, &(sp_scalar){0}) != NUMBER_NONE)
        return true;
    return !text_starts(cell, "#") && has_digit_before_letters(cell);
}

bool cell_may_be_grouped(text cell)
{
    take_sign(&cell);
    if (cell.size < strlen("1,234") || cell.size > strlen("123,456") || cell.data[0] == '0')
        return false;
    const char *mark = text_end(cell) - strlen(",234");
    for (const char *at = cell.data; at < text_end(cell); at++)
        if (at == mark ? *at != ',' && *at != '.' : !is_digit(*at))
            return false;
    return true;
}
