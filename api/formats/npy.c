/* NumPy's .npy: a prefix, a Python dict literal, and the raw values. */
#include "api/formats/npy.h"
#include "api/base/numbers.h"

#include <assert.h>
#include <stdio.h>

#define MAGIC "\x93NUMPY"
enum { VERSION_AT = 6, LENGTH_AT = 8, HEADER_ALIGNMENT = 64, LONGEST_HEADER = 1 << 20 };

typedef struct header {
    api_job *job;
    tensor *t;
    const char *origin, *at, *end;
} header;

bool npy_detect(text bytes)
{
    return text_starts(bytes, MAGIC);
}

bool npy_can_hold(sp_dtype dtype)
{
    return dtype != SP_BFLOAT16;
}

static bool refuse(const header *h, const char *expected)
{
    return FAIL(h->job, API_BAD_REQUEST, h->t->name,
                "%s is a damaged .npy file: expected %s at byte %td", h->t->name, expected,
                h->at - h->origin);
}

/* Moves past white space, and past `word` if that comes next. Returns whether it did. */
static bool take(header *h, const char *word)
{
    h->at = skip_space(h->at, h->end);
    bool found = text_starts(text_between(h->at, h->end), word);
    h->at += found ? strlen(word) : 0;
    return found;
}

static bool take_string(header *h, text *string_out)
{
    if (!take(h, "'") && !take(h, "\""))
        return refuse(h, "a string");
    const char *close = memchr(h->at, h->at[-1], (size_t)(h->end - h->at));
    if (!close)
        return refuse(h, "a closing quote");
    *string_out = text_between(h->at, close);
    h->at = close + 1;
    return true;
}

/* Writes NumPy's code for the type, such as "f4", without the mark for the byte order. */
static const char *type_code(sp_dtype dtype, char code[3])
{
    snprintf(code, 3, "%c%c", sp_dtype_kind(dtype), (char)('0' + sp_dtype_size(dtype)));
    return code;
}

static bool read_descr(header *h)
{
    tensor *t = h->t;
    text descr = text_of("a structured type");
    if (!take(h, "[") && !take_string(h, &descr))
        return false;
    bool marked = descr.size > 0 && strchr("<>|=", descr.data[0]);
    text code = {descr.data + marked, descr.size - marked};
    t->big_endian = text_starts(descr, ">");
    t->is_bool = text_is(code, "b1");
    for (int i = 0; i < SP_DTYPE_COUNT; i++) {
        t->dtype = (sp_dtype)i;
        if (!npy_can_hold(t->dtype))
            continue;
        if (t->is_bool ? i == SP_UINT8 : text_is(code, type_code(t->dtype, (char[3]){0})))
            return true;
    }
    /* NumPy saves the bfloat16 of ml_dtypes as two opaque bytes. */
    t->unknown_type = text_is(code, "V2") ? "V2 (perhaps bfloat16, which needs safetensors)"
                                          : text_excerpt(h->job->arena, descr);
    return true;
}

static bool read_order(header *h)
{
    h->t->column_major = take(h, "True");
    if (h->t->column_major || take(h, "False"))
        return true;
    return refuse(h, "True or False");
}

static bool read_shape(header *h)
{
    tensor *t = h->t;
    if (!take(h, "("))
        return refuse(h, "a shape");
    for (t->rank = 0; !take(h, ")"); t->rank++) {
        sp_scalar size;
        if (t->rank == TENSOR_MAX_RANK)
            return FAIL(h->job, SP_VALUE_ERROR, t->name, "%s has more than %d axes", t->name,
                        TENSOR_MAX_RANK);
        if (number_read(&h->at, h->end, SP_INT64, &size) != NUMBER_OK)
            return refuse(h, "a size");
        t->shape[t->rank] = size.i;
        take(h, "L"); /* Python 2 */
        take(h, ",");
    }
    return tensor_check_shape(h->job, t);
}

static bool read_header(header *h)
{
    static const struct {
        const char *name;
        bool (*read)(header *);
    } keys[] = {{"descr", read_descr}, {"fortran_order", read_order}, {"shape", read_shape}};
    if (!take(h, "{"))
        return refuse(h, "'{'");
    for (unsigned seen = 0; seen != (1U << COUNT_OF(keys)) - 1;) {
        text name;
        int key = 0;
        if (!take_string(h, &name))
            return false;
        while (key < COUNT_OF(keys) && !text_is(name, keys[key].name))
            key++;
        if (key == COUNT_OF(keys) || seen & 1U << key || !take(h, ":"))
            return refuse(h, "descr, fortran_order and shape, once each");
        if (!keys[key].read(h))
            return false;
        if (h->t->unknown_type)
            return true; /* a structured type cannot be skipped */
        seen |= 1U << key;
        take(h, ",");
    }
    if (take(h, "}"))
        return true;
    return refuse(h, "'}'");
}

bool npy_read_header(api_job *job, tensor *t, text bytes, size_t *size_out)
{
    header h = {job, t, bytes.data, bytes.data, NULL};
    if (!npy_detect(bytes))
        return refuse(&h, "NUMPY");
    h.at += VERSION_AT;
    if (bytes.size < LENGTH_AT + 4 || h.at[0] < 1 || h.at[0] > 3 || h.at[1] != 0)
        return refuse(&h, "version 1.0, 2.0 or 3.0");
    uint32_t length = 0;
    size_t length_size = h.at[0] == 1 ? 2 : 4;
    memcpy(&length, bytes.data + LENGTH_AT, length_size);
    h.at = bytes.data + LENGTH_AT + length_size;
    if (length > (size_t)(text_end(bytes) - h.at))
        return refuse(&h, text_format(job->arena, "a header of %" PRIu32 " bytes", length));
    if (length > LONGEST_HEADER)
        return FAIL(job, SP_TOO_LARGE, t->name, "%s has a .npy header of more than %d bytes",
                    t->name, LONGEST_HEADER);
    h.end = h.at + length;
    *size_out = (size_t)(h.end - bytes.data);
    return read_header(&h);
}

bool npy_read(api_job *job, tensor *t, text bytes)
{
    size_t header_size = 0;
    if (!npy_read_header(job, t, bytes, &header_size))
        return false;
    if (t->unknown_type)
        return tensor_refuse_type(job, t);
    return tensor_set_bytes(job, t, text_between(bytes.data + header_size, text_end(bytes)));
}

void npy_write(writer *w, const tensor *t)
{
    assert(npy_can_hold(t->dtype));
    text sizes = text_of(text_sizes(w->arena, t->shape, t->rank));
    if (sizes.size == 0)
        return;
    const char *dict =
        text_format(w->arena, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%.*s%s), }",
                    sp_dtype_size(t->dtype) == 1 ? '|' : '<', type_code(t->dtype, (char[3]){0}),
                    (int)sizes.size - 2, sizes.data + 1, t->rank == 1 ? "," : "");
    size_t unpadded = LENGTH_AT + 2 + strlen(dict) + 1;
    uint16_t length = (uint16_t)(strlen(dict) + 1 + -unpadded % HEADER_ALIGNMENT);
    writer_put(w, (text){MAGIC "\x01", LENGTH_AT});
    writer_put(w, (text){(const char *)&length, sizeof length});
    writer_printf(w, "%-*s\n", length - 1, dict);
    writer_borrow(w, tensor_bytes(t));
}
