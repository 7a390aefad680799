#include "json_tensor.h"

#include "../arguments.h"
#include "json.h"
#include "singles.h"

enum { NUMBERS_PER_PIECE = 256, NUMBERS_PER_DEADLINE_CHECK = 1 << 16 };

/* ---- The shape of nested arrays ---- */

typedef struct outline {
    exchange *x;
    const field *source;
    const char *name, *at, *end;
    int rank;
    int64_t shape[TENSOR_MAX_RANK]; /* -1 until the first array of that depth has ended */
} outline;

static int64_t count_commas(const char *at, const char *end)
{
    int64_t commas = 0;
    /* A fixed number of bytes into a byte counter is what compilers vectorise best. */
    for (; end - at >= 128; at += 128) {
        unsigned char found = 0;
        for (int i = 0; i < 128; i++)
            found += at[i] == ',';
        commas += found;
    }
    for (; at < end; at++)
        commas += *at == ',';
    return commas;
}

static bool refuse_ragged(outline *o, const char *what)
{
    return fail(o->x, SP_VALUE_ERROR, o->name, "%s is ragged at byte %td: %s", o->name,
                o->at - o->source->origin, what);
}

/* The innermost arrays are counted by their commas, and their elements checked when read. */
static bool outline_row(outline *o, int64_t *count_out)
{
    const char *stop = o->at + strcspn(o->at, "[]");
    if (stop >= o->end)
        return json_refuse(o->x, o->source, o->end, "']'");
    *count_out = stop == o->at ? 0 : count_commas(o->at, stop) + 1;
    o->at = stop;
    return *stop == ']' || refuse_ragged(o, "a list stands among numbers");
}

static bool outline_array(outline *o, int depth)
{
    if (o->at == o->end || *o->at == ']' || *o->at == ',')
        return json_refuse(o->x, o->source, o->at, "a value");
    if (*o->at != '[')
        return refuse_ragged(o, "a single value stands among lists");
    o->at = skip_space(o->at + 1, o->end);
    int64_t count = 0;
    if (depth == o->rank - 1 && !outline_row(o, &count))
        return false;
    for (; o->at == o->end || *o->at != ']'; count++) {
        if (count > 0 && (o->at == o->end || *o->at != ','))
            return json_refuse(o->x, o->source, o->at, "',' or ']'");
        o->at = skip_space(o->at + (count > 0), o->end);
        if (!outline_array(o, depth + 1))
            return false;
    }
    if (o->shape[depth] >= 0 && o->shape[depth] != count)
        return refuse_ragged(o, text_format(o->x->arena,
                                            "a list has length %" PRId64 ", and the first %" PRId64,
                                            count, o->shape[depth]));
    o->shape[depth] = count;
    o->at = skip_space(o->at + 1, o->end);
    return true;
}

static bool outline_tensor(exchange *x, const field *data, tensor *t)
{
    outline o = {x, data, t->name, data->value.data, text_end(data->value), 0, {0}};
    if (data->binary || !text_starts(data->value, "["))
        return refuse_type(x, data, "a list of numbers");
    for (const char *at = o.at; at < o.end && *at == '['; at = skip_space(at + 1, o.end)) {
        if (o.rank == TENSOR_MAX_RANK)
            return fail(x, SP_VALUE_ERROR, t->name, "%s is nested more than %d deep", t->name,
                        TENSOR_MAX_RANK);
        o.shape[o.rank++] = -1;
    }
    if (!outline_array(&o, 0))
        return false;
    if (o.at != o.end)
        return json_refuse(x, data, o.at, "nothing more");
    t->rank = o.rank;
    memcpy(t->shape, o.shape, sizeof t->shape);
    return tensor_count(x, t);
}

/* ---- Values ---- */

static bool refuse_element(exchange *x, const tensor *t, int64_t index, const char *at,
                           number_status status)
{
    text value = {at, strcspn(at, ",]} \t\r\n")};
    bool other_kind = text_is(value, "null") || text_is(value, "true") || text_is(value, "false") ||
                      *at == '"' || *at == '{';
    if (status == NUMBER_NONE && !other_kind)
        return json_refuse(x, &t->source, at, "a number");
    const char *element =
        text_format(x->arena, "%s%s is %s", t->name, tensor_index_text(x, t, index),
                    text_excerpt(x->arena, value));
    if (status == NUMBER_NONE)
        return fail(x, SP_TYPE_ERROR, t->name, "%s, but must be a number", element);
    if (status == NUMBER_ROUNDED)
        return fail(x, SP_VALUE_ERROR, t->name,
                    "%s, which the default type float32 would round; state a dtype", element);
    return fail(x, SP_VALUE_ERROR, t->name, "%s, which %s cannot hold", element,
                sp_dtype_name(t->dtype));
}

static inline bool read_element(exchange *x, const tensor *t, int64_t index, const char **at,
                                void *data)
{
    const char *start = *at;
    sp_scalar value;
    number_status status = number_read(at, text_end(t->source.value), t->dtype, &value);
    if (status != NUMBER_OK && (status != NUMBER_ROUNDED || t->defaulted))
        return refuse_element(x, t, index, start, status);
    sp_store(t->dtype, data, index, value);
    return true;
}

/* The outline has checked all but the insides of the innermost arrays. */
static bool fill_from_arrays(exchange *x, tensor *t)
{
    void *data = tensor_allocate(x, t);
    if (!data || !exchange_afford(x, (double)t->count * WORK_PER_NUMBER_AS_TEXT))
        return false;
    const char *at = t->source.value.data;
    for (int64_t i = 0; i < t->count; i++) {
        if (t->dtype == SP_FLOAT32) {
            int64_t due = i | (NUMBERS_PER_DEADLINE_CHECK - 1);
            i += singles_read(&at, text_end(t->source.value), (float *)data + i,
                              (due < t->count ? due : t->count - 1) - i);
        }
        while (is_space(*at) || *at == '[')
            at++;
        if (!read_element(x, t, i, &at, data))
            return false;
        while (is_space(*at))
            at++;
        if (*at != ',' && *at != ']')
            return json_refuse(x, &t->source, at, "',' or ']'");
        while (at < text_end(t->source.value) && *at++ != ',')
            ;
        if (i % NUMBERS_PER_DEADLINE_CHECK == NUMBERS_PER_DEADLINE_CHECK - 1 &&
            !exchange_continue(x))
            return false;
    }
    return true;
}

static bool fill_with_constant(exchange *x, tensor *t)
{
    sp_scalar element;
    const char *at = t->source.value.data;
    if (!read_element(x, t, 0, &at, &element))
        return false;
    char *data = tensor_allocate(x, t);
    if (!data)
        return false;
    size_t total = tensor_bytes(t).size, done = total ? sp_dtype_size(t->dtype) : 0;
    memcpy(data, &element, done);
    for (size_t more; done < total; done += more) {
        more = done < total - done ? done : total - done;
        memcpy(data + done, data, more);
    }
    return true;
}

bool json_tensor_set_data(exchange *x, const field *data, bool shaped, tensor *t)
{
    tensor found = {.name = t->name};
    if (!outline_tensor(x, data, shaped ? &found : t))
        return false;
    bool same = found.rank == t->rank && memcmp(found.shape, t->shape, sizeof t->shape) == 0;
    if (shaped && !same && (found.rank > 1 || found.count != t->count))
        return fail(x, SP_VALUE_ERROR, t->name,
                    "%s has shape %s, which is %" PRId64 " values, but its data has shape %s",
                    t->name, tensor_shape_text(x, t), t->count, tensor_shape_text(x, &found));
    t->source = *data;
    t->fill = fill_from_arrays;
    return true;
}

static bool read_object(exchange *x, const field *f, tensor *t)
{
    /* "layout" is there so that an output can be sent back as it came. */
    static const char *const names[] = {"dtype", "shape", "data", "fill", "layout", NULL};
    form members = {0};
    if (!json_read_members(x, f, &members))
        return false;
    for (int i = 0; i < members.count; i++)
        members.fields[i].owner = t->name;
    const field *dtype = form_find(&members, "dtype"), *shape = form_find(&members, "shape");
    const field *data = form_find(&members, "data"), *fill = form_find(&members, "fill");
    t->typed = dtype != NULL;
    if (!form_allow(x, &members, t->name, names) ||
        (dtype && !tensor_parse_dtype(x, dtype, &t->dtype)) ||
        (shape && !tensor_read_shape(x, t, shape)) ||
        !read_string(x, form_find(&members, "layout"), &t->layout))
        return false;
    if (data && fill)
        return fail(x, SP_VALUE_ERROR, t->name, "%s has both data and fill; keep one", t->name);
    if (data)
        return json_tensor_set_data(x, data, shape != NULL, t);
    if (!shape)
        return fail(x, SP_VALUE_ERROR, t->name, "%s needs a shape, or data", t->name);
    if (fill && !number_is_whole_text(fill->value))
        return refuse_type(x, fill, "a number");
    if (fill) {
        t->source = *fill;
        t->fill = fill_with_constant;
    }
    return true;
}

bool json_tensor_read(exchange *x, const field *f, tensor *t)
{
    *t = f->binary ? *f->binary : (tensor){0};
    t->name = f->name;
    if (f->binary)
        return true;
    if (text_starts(f->value, "{"))
        return read_object(x, f, t);
    if (text_starts(f->value, "["))
        return json_tensor_set_data(x, f, false, t);
    return refuse_type(x, f, "a tensor: nested lists, or an object with a shape and data");
}

/* ---- Writing ---- */

static bool write_row(exchange *x, const tensor *t, int64_t first, int64_t count)
{
    writer *w = &x->response->body;
    for (int64_t i = first, end = first + count; i < end;) {
        int64_t stop = end - i < NUMBERS_PER_PIECE ? end : i + NUMBERS_PER_PIECE;
        char *to = writer_reserve(w, (size_t)(stop - i) * (NUMBER_TEXT_BYTES + 1));
        bool due = i / NUMBERS_PER_DEADLINE_CHECK != stop / NUMBERS_PER_DEADLINE_CHECK;
        if (!to || (due && !exchange_continue(x)))
            return false;
        if (t->dtype == SP_FLOAT32) {
            to = singles_write(to, (const float *)t->data + i, stop - i);
            i = stop;
        }
        for (; i < stop; i++) {
            to = number_write(to, t->dtype, tensor_at(t, i));
            *to++ = ',';
        }
        writer_commit(w, to - (i == end));
    }
    return true;
}

/* Writes `count` elements from `first`, nested by the last `axes` axes. */
static bool write_array(exchange *x, const tensor *t, int axes, int64_t first, int64_t count)
{
    writer *w = &x->response->body;
    writer_puts(w, "[");
    int64_t size = axes > 1 ? t->shape[t->rank - axes] : 0;
    for (int64_t i = 0; i < size; i++) {
        if (i > 0)
            writer_puts(w, ",");
        if (!write_array(x, t, axes - 1, first + i * (count / size), count / size))
            return false;
    }
    if (axes <= 1 && !write_row(x, t, first, count))
        return false;
    writer_puts(w, "]");
    return true;
}

bool json_tensor_write_data(exchange *x, const tensor *t, bool nested)
{
    return write_array(x, t, nested ? t->rank : 1, 0, t->count);
}

bool json_tensor_write(exchange *x, const tensor *t, bool nested)
{
    writer *w = &x->response->body;
    cJSON *object = cJSON_CreateObject();
    json_add_string(object, "dtype", sp_dtype_name(t->dtype));
    json_add_integers(object, "shape", t->shape, t->rank);
    if (t->layout)
        json_add_string(object, "layout", t->layout);
    json_write_open(w, object);
    if (t->data)
        writer_puts(w, ",\"data\":");
    if (t->data && !json_tensor_write_data(x, t, nested))
        return false;
    writer_puts(w, "}");
    return true;
}
