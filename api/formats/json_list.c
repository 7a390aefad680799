/* Finds the shape of nested JSON lists, parses their numbers, names the mistakes in them, and
 * writes them. */
#include "api/formats/json_list.h"

#include "api/base/numbers.h"
#include "api/base/singles.h"
#include "api/request/arguments.h"
#include "api/request/json.h"
#include "api/request/scan.h"

enum { NUMBERS_PER_PIECE = 256, NUMBERS_PER_RUN = 4096 };

typedef struct json_list {
    field source;
    const char *name; /* of its tensor */
    sp_dtype dtype;   /* that its numbers must fit */
    bool parsed;
    struct json_list *next;
} json_list;

/* ---- The shape ---- */

typedef struct shape_scan {
    api_job *job;
    const field *source;
    const char *name, *at, *end;
    int rank;
    int64_t shape[TENSOR_MAX_RANK]; /* -1 until the first list of that depth has ended */
} shape_scan;

static bool refuse_ragged(shape_scan *o, const char *what)
{
    return FAIL(o->job, SP_VALUE_ERROR, o->name, "%s is ragged at byte %td: %s", o->name,
                o->at - o->source->origin, what);
}

/* Counts the elements of an innermost list by its commas. */
static bool scan_row(shape_scan *o, int64_t *count_out)
{
    int64_t commas = 0;
    const char *stop = scan_to_bracket(o->job, o->at, o->end, &commas);
    while (stop < o->end && *stop != '[' && *stop != ']')
        stop = scan_to_bracket(o->job, stop + 1, o->end, &commas);
    if (stop == o->end)
        return json_refuse(o->job, o->source, o->end, "']'");
    *count_out = stop == o->at ? 0 : commas + 1;
    o->at = stop;
    if (*stop == ']')
        return true;
    return refuse_ragged(o, "a list stands among numbers");
}

/* Moves past one list at this depth, and checks its length against that of the first such list. */
static bool scan_list(shape_scan *o, int depth)
{
    if (o->at == o->end || *o->at == ']' || *o->at == ',')
        return json_refuse(o->job, o->source, o->at, "a value");
    if (*o->at != '[')
        return refuse_ragged(o, "a single value stands among lists");
    o->at = scan_past_space(o->job, o->at + 1, o->end);
    int64_t count = 0;
    if (depth == o->rank - 1 && !scan_row(o, &count))
        return false;
    for (; o->at == o->end || *o->at != ']'; count++) {
        if (count > 0 && (o->at == o->end || *o->at != ','))
            return json_refuse(o->job, o->source, o->at, "',' or ']'");
        o->at = scan_past_space(o->job, o->at + (count > 0), o->end);
        if (!scan_list(o, depth + 1))
            return false;
    }
    if (o->shape[depth] >= 0 && o->shape[depth] != count)
        return refuse_ragged(o, text_format(o->job->arena,
                                            "a list has length %" PRId64 ", and the first %" PRId64,
                                            count, o->shape[depth]));
    o->shape[depth] = count;
    o->at = scan_past_space(o->job, o->at + 1, o->end);
    return true;
}

static bool scan_shape(api_job *job, const field *data, tensor *t)
{
    shape_scan o = {job, data, t->name, data->value.data, text_end(data->value), 0, {0}};
    for (const char *at = o.at; at < o.end && *at == '[';
         at = scan_past_space(job, at + 1, o.end)) {
        if (o.rank == TENSOR_MAX_RANK)
            return FAIL(job, SP_VALUE_ERROR, t->name, "%s is nested more than %d deep", t->name,
                        TENSOR_MAX_RANK);
        o.shape[o.rank++] = -1;
    }
    if (!scan_list(&o, 0))
        return false;
    if (o.at != o.end)
        return json_refuse(job, data, o.at, "nothing more");
    t->rank = o.rank;
    memcpy(t->shape, o.shape, sizeof t->shape);
    return tensor_check_shape(job, t);
}

/* ---- Mistakes ---- */

static bool is_ellipsis(text t)
{
    return text_starts(t, "..") || text_starts(t, "\xe2\x80\xa6");
}

/* Names the mistakes that pasting a list makes. `previous` is the last mark before `at`, or 0 if a
 * number came last. */
static bool refuse_syntax(api_job *job, const field *source, const char *at, char previous)
{
    text rest = text_between(at, text_end(source->value));
    bool after_value = previous != '[' && previous != ',';
    const char *cause = NULL;
    if (is_ellipsis(rest))
        cause = "the list is abridged; send every value, or only {\"shape\": [...]}";
    else if (previous == ',' && text_starts(rest, "]"))
        cause = "remove the trailing comma";
    else if (after_value && rest.size > 0 && strchr("0123456789-.[", *at))
        cause = "put a comma between values";
    json_refuse(job, source, at, after_value ? "',' or ']'" : "a number");
    if (!cause)
        return false;
    return FAIL(job, job->error.code, job->error.field, "%s; %s", job->error.message, cause);
}

/* The element at `at`, or enough of it for a message. */
static text element_text(const field *source, const char *at)
{
    const char *end = text_end(source->value), *stop = at;
    while (stop < end && stop - at < 64 && !is_space(*stop) && !strchr(",]}", *stop))
        stop++;
    return text_between(at, stop);
}

/* Whether the element is valid JSON, though no number. */
static bool is_other_value(text element)
{
    return text_is(element, "null") || text_is(element, "true") || text_is(element, "false") ||
           text_starts(element, "\"") || text_starts(element, "{");
}

/* `place` says where in the tensor `name` the element lies. */
static bool refuse_element(api_job *job, const char *name, const char *place, text element,
                           sp_dtype dtype, number_status status)
{
    const char *found =
        text_format(job->arena, "%s%s is %s", name, place, text_excerpt(job->arena, element));
    if (status == NUMBER_NONE)
        return FAIL(job, SP_TYPE_ERROR, name, "%s, but must be a number", found);
    if (status == NUMBER_ROUNDED)
        return FAIL(job, SP_VALUE_ERROR, name,
                    "%s, which the default type float32 would round; state a dtype", found);
    return FAIL(job, SP_VALUE_ERROR, name, "%s, which %s cannot hold", found, sp_dtype_name(dtype));
}

static bool check_number(api_job *job, const json_list *list, const char **at, char previous)
{
    const char *start = *at;
    sp_scalar value;
    number_status status = number_read(at, text_end(list->source.value), list->dtype, &value);
    if (status == NUMBER_OK || status == NUMBER_ROUNDED)
        return true;
    text element = element_text(&list->source, start);
    if (status == NUMBER_NONE && !is_other_value(element))
        return refuse_syntax(job, &list->source, start, previous);
    const char *place = text_format(job->arena, " at byte %td", start - list->source.origin);
    return refuse_element(job, list->name, place, element, list->dtype, status);
}

/* Checks that values and commas alternate, and that each value is a list or a number. */
static bool check_list(api_job *job, const json_list *list)
{
    const char *at = list->source.value.data, *end = text_end(list->source.value);
    char previous = ',';
    for (at = scan_past_space(job, at, end); at < end; at = scan_past_space(job, at, end)) {
        const char *start = at;
        bool after_value = previous != '[' && previous != ',';
        bool is_mark =
            after_value ? *at == ',' || *at == ']' : *at == '[' || (*at == ']' && previous == '[');
        if (is_mark)
            previous = *at++;
        else if (after_value)
            return refuse_syntax(job, &list->source, at, previous);
        else if (check_number(job, list, &at, previous))
            previous = 0;
        else
            return false;
        if (!job_tick(job, at - start))
            return false;
    }
    return true;
}

bool json_list_check_unread(api_job *job)
{
    for (const json_list *list = job->lists; list; list = list->next)
        if (!list->parsed && !check_list(job, list))
            return false;
    return true;
}

/* ---- Reading values ---- */

bool json_list_read_element(api_job *job, const tensor *t, int64_t index, const char **at,
                            void *data)
{
    const char *start = *at;
    sp_scalar value;
    number_status status = number_read(at, text_end(t->source.value), t->dtype, &value);
    if (status == NUMBER_OK || (status == NUMBER_ROUNDED && !t->defaulted)) {
        sp_store(t->dtype, data, index, value);
        return true;
    }
    text element = element_text(&t->source, start);
    if (status == NUMBER_NONE && !is_other_value(element))
        return json_refuse(job, &t->source, start, "a number");
    return refuse_element(job, t->name, tensor_index_text(job, t, index), element, t->dtype,
                          status);
}

/* Moves past white space and any of one kind of bracket. */
static inline const char *skip_brackets(api_job *job, const char *at, const char *end, char bracket)
{
    at = scan_past_space(job, at, end);
    while (at < end && *at == bracket)
        at = scan_past_space(job, at + 1, end);
    return at;
}

/* Parses every number into `data`. scan_shape() has checked everything except the insides of the
 * innermost lists. */
static bool parse_values(api_job *job, const tensor *t, void *data)
{
    const char *at = t->source.value.data, *end = text_end(t->source.value);
    for (int64_t i = 0; i < t->count; i++) {
        const char *start = at;
        if (t->dtype == SP_FLOAT32) {
            int64_t before_last = t->count - 1 - i;
            i += singles_read(&at, end, (float *)data + i,
                              before_last < NUMBERS_PER_RUN ? before_last : NUMBERS_PER_RUN);
        }
        at = skip_brackets(job, at, end, '[');
        if (!json_list_read_element(job, t, i, &at, data))
            return false;
        at = skip_brackets(job, at, end, ']');
        if (at < end && *at++ != ',')
            return json_refuse(job, &t->source, at - 1, "',' or ']'");
        if (!job_tick(job, at - start))
            return false;
    }
    return true;
}

static bool fill(api_job *job, tensor *t)
{
    void *data = tensor_allocate(job, t);
    if (!data)
        return false;
    if (!job_charge_work(job, (double)t->count * WORK_PER_NUMBER_AS_TEXT))
        return false;
    bool read = parse_values(job, t, data);
    /* After a syntax error the list stays unread, so that the final check names the mistake. */
    for (json_list *list = job->lists; list; list = list->next)
        if (list->source.value.data == t->source.value.data)
            list->parsed = read || job->error.code != API_BAD_REQUEST;
    return read;
}

/* Adds the list to those that json_list_check_unread() will check, unless it is there already. */
static bool register_list(api_job *job, const field *data, const tensor *t)
{
    json_list **link = &job->lists;
    while (*link && (*link)->source.value.data != data->value.data)
        link = &(*link)->next;
    if (*link)
        return true;
    if (!ALLOCATE(job, *link, 1))
        return false;
    **link = (json_list){*data, t->name, t->typed ? t->dtype : SP_FLOAT64};
    return true;
}

bool json_list_read(api_job *job, const field *data, bool shaped, tensor *t)
{
    if (data->binary || !text_starts(data->value, "["))
        return refuse_type(job, data, "a list of numbers");
    tensor found = {.name = t->name};
    if (!register_list(job, data, t))
        return false;
    if (!scan_shape(job, data, shaped ? &found : t))
        return false;
    bool same = found.rank == t->rank && memcmp(found.shape, t->shape, sizeof t->shape) == 0;
    if (shaped && !same && (found.rank > 1 || found.count != t->count))
        return FAIL(job, SP_VALUE_ERROR, t->name,
                    "%s has shape %s, which is %" PRId64 " values, but its data has shape %s",
                    t->name, tensor_shape_text(job, t), t->count, tensor_shape_text(job, &found));
    t->source = *data;
    t->fill = fill;
    return true;
}

/* ---- Writing ---- */

static bool write_row(api_job *job, writer *w, const tensor *t, int64_t first, int64_t count)
{
    for (int64_t i = first, end = first + count; i < end;) {
        int64_t stop = end - i < NUMBERS_PER_PIECE ? end : i + NUMBERS_PER_PIECE;
        char *to = writer_reserve(w, (size_t)(stop - i) * (NUMBER_TEXT_BYTES + 1));
        if (!to)
            return false;
        if (!job_tick(job, 8 * (stop - i)))
            return false;
        if (t->dtype == SP_FLOAT32) {
            to = singles_write(to, (const float *)t->data + i, stop - i);
            i = stop;
        }
        for (; i < stop; i++) {
            to = number_write(to, t->dtype, tensor_at(t, i));
            *to++ = ',';
        }
        writer_commit(w, i == end ? to - 1 : to); /* the last number has no comma */
    }
    return true;
}

/* Writes `count` elements from `first`, nested by the last `axes` axes. */
static bool write_list(api_job *job, writer *w, const tensor *t, int axes, int64_t first,
                       int64_t count)
{
    writer_puts(w, "[");
    int64_t size = axes > 1 ? t->shape[t->rank - axes] : 0;
    for (int64_t i = 0; i < size; i++) {
        if (i > 0)
            writer_puts(w, ",");
        if (!write_list(job, w, t, axes - 1, first + i * (count / size), count / size))
            return false;
    }
    if (axes <= 1 && !write_row(job, w, t, first, count))
        return false;
    writer_puts(w, "]");
    return job_tick(job, 4);
}

bool json_list_write(api_job *job, writer *w, const tensor *t, bool nested)
{
    return write_list(job, w, t, nested ? t->rank : 1, 0, t->count);
}
