#include "api/request/json.h"

#include "api/base/numbers.h"
#include "api/request/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistr.h>

/* cJSON takes over 32 bytes of memory for each byte of text, and recurses. */
enum { MOST_DEPTH = 32, LONGEST_PARSED = 64 << 10, WORK_PER_PARSED_BYTE = 2048 };

static _Thread_local arena *current_arena;

static void *hooked_malloc(size_t bytes)
{
    return current_arena ? arena_alloc(current_arena, bytes) : malloc(bytes);
}

static void hooked_free(void *memory)
{
    if (!current_arena)
        free(memory);
}

void json_init(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){hooked_malloc, hooked_free});
}

void json_use_arena(arena *a)
{
    current_arena = a;
}

/* ---- Reading ---- */

bool json_refuse(api_job *job, const field *f, const char *at, const char *expected)
{
    const char *end = text_end(f->value);
    const char *found =
        at >= end ? "the end"
                  : text_format(job->arena, "'%.*s'", end - at < 16 ? (int)(end - at) : 16, at);
    bool whole = strcmp(f->name, "the body") == 0;
    return FAIL(job, API_BAD_REQUEST,
                whole      ? NULL
                : f->owner ? f->owner
                           : f->name,
                "invalid JSON in %s at byte %td: expected %s, found %s",
                text_excerpt(job->arena, text_of(f->owner ? f->owner : f->name)), at - f->origin,
                expected, found);
}

/* cJSON would cut a string at a NUL, and so at any \u that it reads as one. */
static bool skip_escape(api_job *job, const field *f, const char **at)
{
    text rest = text_between(*at, text_end(f->value));
    if (text_starts(rest, "\\u0000"))
        return FAIL(job, SP_VALUE_ERROR, NULL, "no name or word may hold the NUL at byte %td",
                    *at - f->origin);
    for (size_t i = 2; text_starts(rest, "\\u") && i < 6; i++)
        if (i == rest.size || !isxdigit((unsigned char)rest.data[i]))
            return json_refuse(job, f, *at, "text or a closing quote");
    *at += rest.size > 1 ? 2 : 1;
    return true;
}

static bool skip_character(api_job *job, const field *f, const char **at)
{
    if (**at == '\\')
        return skip_escape(job, f, at);
    if ((unsigned char)**at < ' ')
        return json_refuse(job, f, *at, "text or a closing quote");
    int length = u8_mblen((const uint8_t *)*at, (size_t)(text_end(f->value) - *at));
    if (length < 1)
        return json_refuse(job, f, *at, "text in UTF-8");
    *at += length;
    return true;
}

static bool skip_string(api_job *job, const field *f, const char **at)
{
    const char *end = text_end(f->value);
    for (++*at; *at < end && **at != '"';)
        if (!skip_character(job, f, at) || !job_tick(job, 1))
            return false;
    if (*at == end)
        return json_refuse(job, f, end, "a closing quote");
    ++*at;
    return true;
}

/* Finds the end of an array or object by its brackets alone. */
static bool skip_nested(api_job *job, const field *f, const char **at)
{
    const char *end = text_end(f->value);
    char closers[MOST_DEPTH];
    int depth = 0;
    do {
        *at = scan_to_bracket(job, *at, end, &(int64_t){0});
        if (*at < end && **at == '"') {
            if (!skip_string(job, f, at))
                return false;
        } else if (*at < end && (**at == '[' || **at == '{')) {
            if (depth == MOST_DEPTH)
                return json_refuse(job, f, *at, "at most 32 levels of nesting");
            closers[depth++] = *(*at)++ == '[' ? ']' : '}';
        } else if (depth > 0 && *at < end && **at == closers[depth - 1]) {
            depth--;
            ++*at;
        } else {
            return json_refuse(job, f, *at < end ? *at : end,
                               depth > 0 && closers[depth - 1] == ']' ? "']'" : "'}'");
        }
    } while (depth > 0);
    return true;
}

static bool take_value(api_job *job, const field *f, const char **at, text *value_out)
{
    const char *end = text_end(f->value), *start = *at = scan_past_space(job, *at, end);
    if (start < end && *start == '"') {
        if (!skip_string(job, f, at))
            return false;
    } else if (start < end && (*start == '[' || *start == '{')) {
        if (!skip_nested(job, f, at))
            return false;
    } else {
        while (*at < end && *at - start <= LONGEST_NUMBER && !is_space(**at) && **at != ',' &&
               **at != ']' && **at != '}')
            ++*at;
        text word = text_between(start, *at);
        if (!text_is_number(word) && !text_is(word, "true") && !text_is(word, "false") &&
            !text_is(word, "null"))
            return json_refuse(job, f, start, "a value");
    }
    *value_out = text_between(start, *at);
    return true;
}

static bool take_mark(api_job *job, const field *f, const char **at, char mark)
{
    *at = scan_past_space(job, *at, text_end(f->value));
    bool found = *at < text_end(f->value) && **at == mark;
    *at += found;
    return found;
}

static bool take_name(api_job *job, const field *object, const char **at, const char **name_out)
{
    field key = *object;
    *at = scan_past_space(job, *at, text_end(object->value));
    if (*at == text_end(object->value) || **at != '"')
        return json_refuse(job, object, *at, "a name in double quotes");
    if (!take_value(job, object, at, &key.value))
        return false;
    if (key.value.size > LONGEST_PARSED)
        return FAIL(job, SP_TOO_LARGE, NULL, "the name at byte %td has more than %d bytes",
                    key.value.data - key.origin, LONGEST_PARSED);
    const cJSON *unescaped = NULL;
    if (memchr(key.value.data, '\\', key.value.size) && !json_parse(job, &key, &unescaped))
        return false;
    *name_out = unescaped ? unescaped->valuestring
                          : text_copy(job->arena, (text){key.value.data + 1, key.value.size - 2});
    return take_mark(job, object, at, ':') || json_refuse(job, object, *at, "':'");
}

/* Calls form_add() for each member or element; elements are named by their index. */
static bool split(api_job *job, const field *whole, const char brackets[2], int most, form *f)
{
    const char *at = whole->value.data;
    bool is_object = brackets[0] == '{';
    if (whole->binary || !take_mark(job, whole, &at, brackets[0]))
        return FAIL(job, SP_TYPE_ERROR, whole->name, "%s must be %s, got %s", whole->name,
                    is_object ? "an object" : "a list",
                    whole->binary       ? "a binary tensor"
                    : whole->value.size ? text_excerpt(job->arena, whole->value)
                                        : "nothing");
    for (int i = 0; !take_mark(job, whole, &at, brackets[1]); i++) {
        field member = {.origin = whole->origin};
        if (i > 0 && !take_mark(job, whole, &at, ','))
            return json_refuse(job, whole, at, is_object ? "',' or '}'" : "',' or ']'");
        if (i == most)
            return FAIL(job, SP_TOO_LARGE, whole->name, "%s may have at most %d entries",
                        whole->name, most);
        if (!is_object)
            member.name = text_format(job->arena, "%s[%d]", whole->name, i);
        if ((is_object && !take_name(job, whole, &at, &member.name)) ||
            !take_value(job, whole, &at, &member.value) || !form_add(job, f, member))
            return false;
    }
    at = scan_past_space(job, at, text_end(whole->value));
    return at == text_end(whole->value) || json_refuse(job, whole, at, "nothing more");
}

bool json_read_members(api_job *job, const field *object, form *f)
{
    return split(job, object, "{}", INT32_MAX, f);
}

bool json_read_elements(api_job *job, const field *array, int most, form *f)
{
    return split(job, array, "[]", most, f);
}

bool json_parse(api_job *job, const field *f, const cJSON **value_out)
{
    if (f->value.size > LONGEST_PARSED)
        return FAIL(job, SP_TOO_LARGE, f->name, "%s takes %zu bytes, and only a tensor may pass %d",
                    f->name, f->value.size, LONGEST_PARSED);
    const char *at = f->value.data, *end = text_end(f->value);
    text checked;
    if (!job_charge_work(job, (double)f->value.size * WORK_PER_PARSED_BYTE) ||
        !take_value(job, f, &at, &checked))
        return false;
    *value_out = cJSON_ParseWithLengthOpts(checked.data, checked.size, &at, false);
    if (!*value_out && text_is_number(checked)) { /* a bare NaN: readable, but wrong */
        *value_out = cJSON_CreateNull();
        return *value_out != NULL;
    }
    return (*value_out && at == end) ||
           json_refuse(job, f, at, *value_out ? "nothing more" : "a value");
}

/* ---- Writing ---- */

cJSON *json_add(cJSON *parent, const char *name, cJSON *item)
{
    if (name)
        cJSON_AddItemToObjectCS(parent, name, item);
    else
        cJSON_AddItemToArray(parent, item);
    return item;
}

void json_add_string(cJSON *parent, const char *name, const char *lasting_string)
{
    json_add(parent, name, cJSON_CreateStringReference(lasting_string));
}

void json_add_number(cJSON *parent, const char *name, sp_dtype dtype, sp_scalar value)
{
    char written[NUMBER_TEXT_BYTES + 1];
    *number_write(written, dtype, value) = '\0';
    json_add(parent, name, cJSON_CreateRaw(written));
}

void json_add_integer(cJSON *parent, const char *name, int64_t value)
{
    json_add_number(parent, name, SP_INT64, (sp_scalar){.i = value});
}

void json_add_integers(cJSON *parent, const char *name, const int64_t *values, int count)
{
    cJSON *list = json_add(parent, name, cJSON_CreateArray());
    for (int i = 0; i < count; i++)
        json_add_integer(list, NULL, values[i]);
}

const char *json_print(const cJSON *item)
{
    const char *printed = item ? cJSON_PrintBuffered(item, 1024, false) : NULL;
    return printed ? printed : "";
}

void json_write_open(writer *w, const cJSON *object)
{
    text printed = text_of(json_print(object));
    writer_put(w, (text){printed.data, printed.size - (printed.size > 0)});
}
