/* Reads a field as an integer, a list, a flag, a word or a number, and words the error if it is not
 * one. */
#include "api/request/arguments.h"

#include "api/base/numbers.h"
#include "api/request/json.h"

#include <math.h>
#include <strings.h>

static bool refuse(api_job *job, int code, const field *f, const char *rule)
{
    return FAIL(job, code, f->owner ? f->owner : f->name, "%s%s%s must be %s, got %s",
                f->owner ? f->owner : "", f->owner ? "." : "", f->name, rule,
                f->binary ? "a tensor" : text_excerpt(job->arena, f->value));
}

bool refuse_type(api_job *job, const field *f, const char *rule)
{
    return refuse(job, SP_TYPE_ERROR, f, rule);
}

bool refuse_value(api_job *job, const field *f, const char *rule)
{
    return refuse(job, SP_VALUE_ERROR, f, rule);
}

/* Parses the field as JSON. `rule` says what it must be, for the error if it is a binary tensor. */
static bool parse(api_job *job, const field *f, const char *rule, const cJSON **value_out)
{
    if (!f->binary)
        return json_parse(job, f, value_out);
    refuse_type(job, f, rule);
    return false;
}

static bool append_integer(api_job *job, const field *f, const char *rule, const cJSON *item,
                           integers *list)
{
    if (!cJSON_IsNumber(item) || item->valuedouble != floor(item->valuedouble))
        return refuse_type(job, f, rule);
    if (fabs(item->valuedouble) >= 0x1p53) /* from here on cJSON rounds */
        return refuse_value(job, f, "below 2^53");
    if (list->count == MOST_INTEGERS)
        return refuse_value(job, f, "a shorter list");
    list->values[list->count++] = (int64_t)item->valuedouble;
    return true;
}

/* Appends the digits at *at as one integer, and moves past them. Returns false if there are none,
 * or if they begin with a needless zero. */
static bool take_small_integer(const char **at, const char *end, integers *list)
{
    enum { MOST_DIGITS = 9 };
    const char *start = *at;
    int64_t value = 0;
    for (; *at < end && *at - start < MOST_DIGITS && is_digit(**at); ++*at)
        value = 10 * value + (**at - '0');
    if (*at == start || (*start == '0' && *at > start + 1) || list->count == MOST_INTEGERS)
        return false;
    list->values[list->count++] = value;
    return true;
}

/* Reads text such as 2 or [1, 28, 28, 3] several times faster than cJSON does. Nearly every shape
 * and stride is written so. Returns false for any other text, valid or not. */
static bool read_small_integers(text value, integers *list_out)
{
    const char *at = value.data, *end = text_end(value);
    *list_out = (integers){.is_list = text_starts(value, "[")};
    if (!list_out->is_list)
        return take_small_integer(&at, end, list_out) && at == end;
    do {
        at++; /* past the bracket or a comma */
        if (at < end && *at == ' ')
            at++;
        if (!take_small_integer(&at, end, list_out))
            return false;
    } while (at < end && *at == ',');
    return text_is(text_between(at, end), "]");
}

bool read_integers(api_job *job, const field *f, integers *list_out)
{
    static const char rule[] = "an integer or a list of integers";
    const cJSON *value, *item;
    if (!f)
        return true;
    if (!f->binary && read_small_integers(f->value, list_out))
        return job_charge_work(job, (double)f->value.size * WORK_PER_SCANNED_BYTE);
    if (!parse(job, f, rule, &value))
        return false;
    *list_out = (integers){.is_list = cJSON_IsArray(value)};
    if (!list_out->is_list)
        return append_integer(job, f, rule, value, list_out);
    cJSON_ArrayForEach (item, value)
        if (!append_integer(job, f, rule, item, list_out))
            return false;
    return true;
}

bool read_integer(api_job *job, const field *f, int64_t *value_out)
{
    const cJSON *value;
    integers list = {0};
    if (!f)
        return true;
    if (!parse(job, f, "an integer", &value))
        return false;
    if (!append_integer(job, f, "an integer", value, &list))
        return false;
    *value_out = list.values[0];
    return true;
}

bool read_pairs(api_job *job, const field *f, integers *list_out)
{
    static const char rule[] = "a word or a list of [before, after] pairs";
    const cJSON *value, *pair;
    if (!f)
        return true;
    if (!parse(job, f, rule, &value))
        return false;
    *list_out = (integers){.is_list = true};
    if (!cJSON_IsArray(value))
        return refuse_type(job, f, rule);
    cJSON_ArrayForEach (pair, value) {
        if (!cJSON_IsArray(pair))
            return refuse_type(job, f, rule);
        if (cJSON_GetArraySize(pair) != 2)
            return refuse_value(job, f, rule);
        if (!append_integer(job, f, rule, pair->child, list_out))
            return false;
        if (!append_integer(job, f, rule, pair->child->next, list_out))
            return false;
    }
    return true;
}

bool read_flag(api_job *job, const field *f, bool *value_out)
{
    static const char rule[] = "true or false";
    const cJSON *value;
    if (!f)
        return true;
    if (!parse(job, f, rule, &value))
        return false;
    if (!cJSON_IsBool(value) && !cJSON_IsNumber(value))
        return refuse_type(job, f, rule);
    if (cJSON_IsNumber(value) && value->valuedouble != 0 && value->valuedouble != 1)
        return refuse_value(job, f, "true, false, 1 or 0");
    *value_out = cJSON_IsTrue(value) || value->valuedouble == 1;
    return true;
}

bool read_string(api_job *job, const field *f, const char **string_out)
{
    const cJSON *value;
    if (!f)
        return true;
    if (!parse(job, f, "a string", &value))
        return false;
    if (!cJSON_IsString(value))
        return refuse_type(job, f, "a string");
    *string_out = value->valuestring;
    return true;
}

bool read_word(api_job *job, const field *f, const char *const *words, int *index_out)
{
    const cJSON *value = NULL;
    if (!f)
        return true;
    if (!f->binary && !json_parse(job, f, &value))
        return false;
    if (!value || !cJSON_IsString(value))
        return refuse_type(job, f, text_choices(job->arena, words));
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(value->valuestring, words[i]) == 0) {
            *index_out = i;
            return true;
        }
    }
    return refuse_value(job, f, text_choices(job->arena, words));
}

bool read_number(api_job *job, const field *f, sp_dtype dtype, sp_scalar *value_out)
{
    if (!f)
        return true;
    const char *at = f->value.data;
    number_status status =
        f->binary ? NUMBER_NONE : number_read(&at, text_end(f->value), dtype, value_out);
    if (status == NUMBER_NONE || at != text_end(f->value))
        return refuse_type(job, f, "a number");
    if (status == NUMBER_UNFIT)
        return refuse_value(job, f, text_format(job->arena, "a value of %s", sp_dtype_name(dtype)));
    return true;
}
