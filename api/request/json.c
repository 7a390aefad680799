/* Splits JSON objects and arrays into fields, parses small values with cJSON, and builds the trees
 * of replies. */
#include "api/request/json.h"

#include "api/base/numbers.h"
#include "api/request/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistr.h>

/* cJSON takes over 32 bytes of memory for each byte of text, and recurses. */
enum { MOST_DEPTH = 32, MOST_PARSED_BYTES = 64 << 10, WORK_PER_PARSED_BYTE = 2048 };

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
    const char *name = f->owner ? f->owner : f->name;
    bool is_body = strcmp(f->name, "the body") == 0;
    return FAIL(job, API_BAD_REQUEST, is_body ? NULL : name,
                "invalid JSON in %s at byte %td: expected %s, found %s",
                text_excerpt(job->arena, text_of(name)), at - f->origin, expected, found);
}

/* Moves *at past an escape. A NUL or a malformed \u is refused, because cJSON would end the string
 * there. */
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
    for (*at = scan_past_plain_text(job, *at + 1, end); *at < end && **at != '"';) {
        if (!skip_character(job, f, at))
            return false;
        *at = scan_past_plain_text(job, *at, end);
    }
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
            closers[depth++] = **at == '[' ? ']' : '}';
            ++*at;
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

/* Sets *value_out to the text of the next value, and moves *at past it. */
static bool take_value(api_job *job, const field *f, const char **at, text *value_out)
{
    const char *end = text_end(f->value), *start = scan_past_space(job, *at, end);
    *at = start;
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

/* Moves *at past white space, and past `mark` if that comes next. Returns whether it did. */
static bool take_punctuation(api_job *job, const field *f, const char **at, char mark)
{
    *at = scan_past_space(job, *at, text_end(f->value));
    bool found = *at < text_end(f->value) && **at == mark;
    *at += found;
    return found;
}

/* Reads a member's name and the colon after it. */
static bool take_name(api_job *job, const field *object, const char **at, const char **name_out)
{
    field key = *object;
    *at = scan_past_space(job, *at, text_end(object->value));
    if (*at == text_end(object->value) || **at != '"')
        return json_refuse(job, object, *at, "a name in double quotes");
    if (!take_value(job, object, at, &key.value))
        return false;
    if (key.value.size > MOST_PARSED_BYTES)
        return FAIL(job, SP_TOO_LARGE, NULL, "the name at byte %td has more than %d bytes",
                    key.value.data - key.origin, MOST_PARSED_BYTES);
    const cJSON *unescaped = NULL;
    if (memchr(key.value.data, '\\', key.value.size) && !json_parse(job, &key, &unescaped))
        return false;
    *name_out = unescaped ? unescaped->valuestring
                          : text_copy(job->arena, (text){key.value.data + 1, key.value.size - 2});
    if (take_punctuation(job, object, at, ':'))
        return true;
    return json_refuse(job, object, *at, "':'");
}

/* Calls form_add() for each member or element; elements are named by their index. */
static bool split_container(api_job *job, const field *whole, const char brackets[2], int most,
                            form *f)
{
    const char *at = whole->value.data;
    bool is_object = brackets[0] == '{';
    if (whole->binary || !take_punctuation(job, whole, &at, brackets[0]))
        return FAIL(job, SP_TYPE_ERROR, whole->name, "%s must be %s, got %s", whole->name,
                    is_object ? "an object" : "a list",
                    whole->binary       ? "a tensor"
                    : whole->value.size ? text_excerpt(job->arena, whole->value)
                                        : "nothing");
    for (int i = 0; !take_punctuation(job, whole, &at, brackets[1]); i++) {
        field member = {.origin = whole->origin};
        if (i > 0 && !take_punctuation(job, whole, &at, ','))
            return json_refuse(job, whole, at, is_object ? "',' or '}'" : "',' or ']'");
        if (i == most)
            return FAIL(job, SP_TOO_LARGE, whole->name, "%s may have at most %d entries",
                        whole->name, most);
        if (!is_object)
            member.name = text_format(job->arena, "%s[%d]", whole->name, i);
        if (is_object && !take_name(job, whole, &at, &member.name))
            return false;
        if (!take_value(job, whole, &at, &member.value))
            return false;
        if (!form_add(job, f, member))
            return false;
    }
    at = scan_past_space(job, at, text_end(whole->value));
    if (at == text_end(whole->value))
        return true;
    return json_refuse(job, whole, at, "nothing more");
}

bool json_read_members(api_job *job, const field *object, form *f)
{
    return split_container(job, object, "{}", INT32_MAX, f);
}

bool json_read_elements(api_job *job, const field *array, int most, form *f)
{
    return split_container(job, array, "[]", most, f);
}

bool json_parse(api_job *job, const field *f, const cJSON **value_out)
{
    if (f->value.size > MOST_PARSED_BYTES)
        return FAIL(job, SP_TOO_LARGE, f->name, "%s takes %zu bytes, and only a tensor may pass %d",
                    f->name, f->value.size, MOST_PARSED_BYTES);
    const char *at = f->value.data, *end = text_end(f->value);
    text checked;
    if (!job_charge_work(job, (double)f->value.size * WORK_PER_PARSED_BYTE))
        return false;
    if (!take_value(job, f, &at, &checked))
        return false;
    *value_out = cJSON_ParseWithLengthOpts(checked.data, checked.size, &at, false);
    if (!*value_out && text_is_number(checked)) { /* a bare NaN: readable, but wrong */
        *value_out = cJSON_CreateNull();
        return *value_out != NULL;
    }
    if (*value_out && at == end)
        return true;
    return json_refuse(job, f, at, *value_out ? "nothing more" : "a value");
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
