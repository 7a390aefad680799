/* Tells a file's format. A raw dump has no signature, and may begin with any other format's. So it
 * is known by its size, and a file of that size is refused if it can be read another way too. */
#include "api/formats/contents.h"

#include "api/formats/csv.h"
#include "api/formats/foreign.h"
#include "api/formats/hex.h"
#include "api/formats/npy.h"
#include "api/formats/npz.h"
#include "api/formats/picture.h"
#include "api/formats/safetensors.h"
#include "api/formats/zip.h"
#include "api/request/scan.h"

enum { HEAD_BYTES = 4096, TAIL_BYTES = 256 };

/* ---- Formats with a signature ---- */

/* Each has one of the two readers. */
typedef struct binary_format {
    const char *name;
    bool (*detect)(text bytes);
    bool (*read_tensor)(api_job *job, tensor *t, text bytes);
    bool (*read_archive)(api_job *job, form *f, const char *name, text bytes);
} binary_format;

static const binary_format binary_formats[] = {
    {"a .npy file", npy_detect, npy_read},
    {"an image", picture_detect, picture_read},
    {"an .npz file", zip_detect, .read_archive = npz_read},
    {"a safetensors file", safetensors_detect, .read_archive = safetensors_read},
};

static const binary_format *find_binary_format(text bytes)
{
    for (int i = 0; i < COUNT_OF(binary_formats); i++)
        if (binary_formats[i].detect(bytes))
            return &binary_formats[i];
    return NULL;
}

bool contents_have_signature(text bytes)
{
    return find_binary_format(bytes) != NULL;
}

bool contents_are_archive(text bytes)
{
    const binary_format *format = find_binary_format(bytes);
    return format && format->read_archive;
}

static bool add_tensor(api_job *job, const tensor *t, form *found)
{
    tensor *kept;
    if (!ALLOCATE(job, kept, 1))
        return false;
    *kept = *t;
    return form_add(job, found, (field){.name = t->name, .binary = kept});
}

static bool read_binary(api_job *job, const binary_format *format, const char *name, text bytes,
                        form *found)
{
    if (format->read_archive)
        return format->read_archive(job, found, name, bytes);
    tensor t = {.name = name};
    return format->read_tensor(job, &t, bytes) && add_tensor(job, &t, found);
}

/* ---- Text ---- */

static text head_of(text bytes)
{
    return (text){bytes.data, bytes.size < HEAD_BYTES ? bytes.size : HEAD_BYTES};
}

static bool is_ascii(text t)
{
    t = text_without_bom(t);
    for (size_t i = 0; i < t.size; i++)
        if ((unsigned char)t.data[i] > '~')
            return false;
    return true;
}

bool contents_are_text(text bytes)
{
    for (size_t i = 0; i < head_of(bytes).size; i++)
        if ((unsigned char)bytes.data[i] < ' ' && !is_space(bytes.data[i]))
            return false;
    return true;
}

bool contents_resemble_numbers(text bytes)
{
    size_t size = bytes.size < TAIL_BYTES ? bytes.size : TAIL_BYTES, digits = 0, marks = 0;
    for (const char *at = text_end(bytes) - size; at < text_end(bytes); at++) {
        digits += is_digit(*at);
        marks += is_space(*at) || (*at && strchr(".,;+-eE\"[]", *at));
    }
    return digits > 0 && 4 * (digits + marks) >= 3 * size && contents_are_text(bytes);
}

static bool is_json(text bytes)
{
    text head = text_trim(text_without_bom(head_of(bytes)));
    return text_starts(head, "[") || text_starts(head, "{");
}

static bool is_object(api_job *job, text bytes)
{
    text trimmed = scan_trim(job, bytes);
    return text_starts(trimmed, "{") && text_ends(trimmed, "}");
}

static bool read_text(api_job *job, const description *d, text bytes, form *found)
{
    const char *name = d->stated.name;
    field json = {.name = name, .value = bytes, .origin = bytes.data};
    if (!strip_text_file(job, name, &json.value))
        return false;
    if (is_json(json.value))
        return form_add(job, found, json);
    tensor t = {.name = name, .dtype = d->stated.dtype, .typed = d->stated.typed};
    int64_t expected = d->has_shape ? d->stated.count : d->usual ? d->usual->count : -1;
    return csv_read(job, &t, bytes, d->decimal, expected) && add_tensor(job, &t, found);
}

static bool read_hex(api_job *job, const description *d, text bytes, form *found)
{
    const char *name = d->stated.name;
    if (!d->stated.typed && !d->usual)
        return FAIL(job, API_BAD_REQUEST, name, "%s is hex, which needs %s.dtype", name, name);
    tensor t = {.name = name, .dtype = d->stated.typed ? d->stated.dtype : d->usual->dtype};
    return hex_read(job, &t, bytes) && add_tensor(job, &t, found);
}

/* ---- Raw dumps ---- */

/* Returns false if the dump's type or shape is unknown. */
static bool describe_dump(const description *d, tensor *dump)
{
    *dump = d->stated;
    if (!d->usual)
        return dump->typed && d->has_shape;
    if (!dump->typed)
        dump->dtype = d->usual->dtype;
    if (!d->has_shape) {
        dump->rank = 1; /* its order of axes is not known */
        dump->shape[0] = dump->count = d->usual->count;
    }
    return true;
}

static bool read_dump(api_job *job, const description *d, text bytes, form *found)
{
    const char *name = d->stated.name;
    tensor dump;
    if (!describe_dump(d, &dump))
        return FAIL(job, API_BAD_REQUEST, name,
                    "%s is %s; to read its %zu bytes as raw values, give %s.dtype and %s.shape",
                    name,
                    d->reading == READ_AS_RAW
                        ? "raw"
                        : "not text, JSON, .npy, .npz, safetensors, PNG, JPEG or WebP",
                    bytes.size, name, name);
    size_t needed = tensor_bytes(&dump).size;
    if (bytes.size == needed)
        return tensor_set_bytes(job, &dump, bytes) && add_tensor(job, &dump, found);
    const char *advice =
        d->stated.typed && d->has_shape
            ? ""
            : text_format(job->arena, "; if it differs from the output, give %s.dtype or %s.shape",
                          name, name);
    return FAIL(job, API_BAD_REQUEST, name,
                "%s has %zu bytes, but raw %s values of shape %s take %zu%s", name, bytes.size,
                sp_dtype_name(dump.dtype), tensor_shape_text(job, d->has_shape ? &dump : d->usual),
                needed, advice);
}

/* Reads a file that has just the size of the dump. A file that describes itself outranks a dump
 * that was only a default. */
static bool read_dump_or_rival(api_job *job, const description *d, text bytes, form *found)
{
    const char *name = d->stated.name;
    const binary_format *format = find_binary_format(bytes);
    form rival = {0};
    bool is_binary = format && read_binary(job, format, name, bytes, &rival);
    bool is_text = !format && contents_are_text(bytes) &&
                   (contents_resemble_numbers(bytes) || is_object(job, bytes) ||
                    (!is_json(bytes) && read_text(job, d, bytes, &rival)));
    if (!is_binary && !is_text)
        return read_dump(job, d, bytes, found);
    bool is_default = !d->stated.typed && !d->has_shape;
    if (is_default && is_binary)
        return read_binary(job, format, name, bytes, found);
    if (is_default && is_json(bytes))
        return read_text(job, d, bytes, found);
    return FAIL(job, API_BAD_REQUEST, name,
                "%s could be %s, but its %zu bytes could also be raw values; set %s.format to %s",
                name, is_binary ? format->name : "text", bytes.size, name,
                is_binary ? "raw, or leave out its dtype and shape" : "text or raw");
}

bool contents_read(api_job *job, const description *d, text bytes, form *found)
{
    const char *name = d->stated.name;
    if (d->reading == READ_AS_HEX)
        return read_hex(job, d, bytes, found);
    if (d->reading != READ_ANY_FORMAT)
        return (d->reading == READ_AS_RAW ? read_dump : read_text)(job, d, bytes, found);
    tensor dump;
    bool may_be_dump = describe_dump(d, &dump);
    if (may_be_dump && bytes.size == tensor_bytes(&dump).size)
        return read_dump_or_rival(job, d, bytes, found);
    if (bytes.size == 0)
        return FAIL(job, API_BAD_REQUEST, name, "%s is an empty file", name);

    const binary_format *format = find_binary_format(bytes);
    if (format) {
        if (read_binary(job, format, name, bytes, found))
            return true;
        bool was_promised = d->stated.typed && d->has_shape;
        return was_promised && job->error.code == API_BAD_REQUEST &&
               read_dump(job, d, bytes, found);
    }
    const foreign_format *known = foreign_find(bytes);
    if (known)
        return foreign_refuse(job, name, known);
    if (text_is_utf16(bytes))
        return read_text(job, d, bytes, found);
    if (!contents_are_text(bytes))
        return read_dump(job, d, bytes, found);
    if (read_text(job, d, bytes, found))
        return true;
    /* A short or constant dump may have no control character. */
    if (is_ascii(head_of(bytes)) || contents_resemble_numbers(bytes))
        return false;
    return may_be_dump && read_dump(job, d, bytes, found);
}
