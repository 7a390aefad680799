/* Tells words, lists, lines of code and tables apart, and turns the first three into JSON. */
#include "api/formats/typed.h"

#include "api/base/numbers.h"
#include "api/formats/csv_cell.h"
#include "api/request/json.h"
#include "api/request/scan.h"

#include <ctype.h>

enum { LONGEST_TYPED_VALUE = 4096, WORK_PER_TYPED_BYTE = 4096 };

/* A table may begin with a quote too, but has more after the next one. */
static bool is_json_string(api_job *job, text value)
{
    if (!text_starts(value, "\""))
        return false;
    const char *quote = scan_for(job, (text){value.data + 1, value.size - 1}, text_of("\""));
    return !quote || quote + 1 == text_end(value) || quote[-1] == '\\';
}

static bool is_json(api_job *job, text value)
{
    return text_starts(value, "[") || text_starts(value, "{") || is_json_string(job, value);
}

/* Whether the text has a call, such as Conv2D(64, 3), and does not end in a row of numbers. */
static bool is_code(text value)
{
    const char *last_line = memrchr(value.data, '\n', value.size);
    if (last_line && cell_is_value(text_trim(text_between(last_line, text_end(value)))) &&
        !text_ends(value, ")"))
        return false;
    for (size_t i = 1; i < value.size; i++) {
        bool is_call = value.data[i] == '(' && isalnum((unsigned char)value.data[i - 1]);
        if (is_call && !text_ends((text){value.data, i}, "nan")) /* MSVC prints -nan(ind) */
            return true;
    }
    return false;
}

/* Whether one line holds numbers that are not simply JSON's with commas between them. */
static bool is_row(text line)
{
    if (text_starts(line, "("))
        return false;
    for (bool is_first = true; line.size > 0; is_first = false) {
        text item = text_trim(text_split(&line, ','));
        if (text_is_number(item) && !text_starts(item, "\""))
            continue;
        size_t size = 0;
        while (size < item.size && !strchr(" \t;", item.data[size]))
            size++;
        text cell = cell_unquoted((text){item.data, size});
        if (cell_read(cell, SP_FLOAT64, &(sp_scalar){0}) != NUMBER_NONE)
            return true;
        if (is_first)
            return false;
    }
    return false;
}

bool typed_is_table(api_job *job, text value)
{
    if (is_json(job, value))
        return false;
    if (value.size > LONGEST_TYPED_VALUE || memchr(value.data, '\0', value.size))
        return true;
    if (is_code(value))
        return false;
    bool has_lines = memchr(value.data, '\n', value.size) || memchr(value.data, '\r', value.size);
    return has_lines || is_row(value);
}

static const char *word_to_json(api_job *job, text value)
{
    static const char *const literals[] = {"true", "false", "null"};
    if (value.size == 0 || text_is(value, "None"))
        return "null";
    const char *word = text_copy(job->arena, value);
    for (int i = 0; i < COUNT_OF(literals); i++)
        if (strcasecmp(word, literals[i]) == 0)
            return literals[i];
    return text_is_number(value) ? word : json_print(cJSON_CreateString(word));
}

static const char *list_to_json(api_job *job, text items)
{
    if (text_starts(items, "(") && text_ends(items, ")")) /* a Python tuple */
        items = (text){items.data + 1, items.size - 2};
    writer list = {.arena = job->arena};
    while (items.size > 0) {
        writer_puts(&list, list.size ? "," : "[");
        writer_puts(&list, word_to_json(job, text_trim(text_split(&items, ','))));
    }
    writer_puts(&list, "]");
    return writer_join(&list).data;
}

bool typed_to_json(api_job *job, text value, text *json_out)
{
    *json_out = value;
    if (is_json(job, value))
        return true;
    if (!job_charge_work(job, (double)value.size * WORK_PER_TYPED_BYTE))
        return false;
    bool is_list = memchr(value.data, ',', value.size) && !is_code(value);
    *json_out = text_of(is_list ? list_to_json(job, value) : word_to_json(job, value));
    return true;
}
