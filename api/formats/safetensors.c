/* safetensors: the length of a JSON index, the index, and the raw values. */
#include "api/formats/safetensors.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

#include <stdlib.h>

enum { INDEX_AT = 8, LONGEST_INDEX = 4 << 20 };

static const char *const type_names[SP_DTYPE_COUNT] = {
    [SP_FLOAT16] = "F16", [SP_FLOAT32] = "F32", [SP_FLOAT64] = "F64", [SP_INT8] = "I8",
    [SP_INT16] = "I16",   [SP_INT32] = "I32",   [SP_INT64] = "I64",   [SP_UINT8] = "U8",
    [SP_UINT16] = "U16",  [SP_UINT32] = "U32",  [SP_UINT64] = "U64",  [SP_BFLOAT16] = "BF16",
};

/* The format has no magic number. But the top four bytes of the index's length are zeros, which no
 * text has. */
bool safetensors_detect(text bytes)
{
    return bytes.size > INDEX_AT && memcmp(bytes.data + 4, "\0\0\0\0{", 5) == 0;
}

static bool read_type(api_job *job, const field *f, tensor *t)
{
    const char *name = "";
    if (!read_string(job, f, &name))
        return false;
    t->is_bool = strcmp(name, "BOOL") == 0;
    for (int i = 0; i < SP_DTYPE_COUNT; i++) {
        t->dtype = (sp_dtype)i;
        if (strcmp(t->is_bool ? "U8" : name, type_names[i]) == 0)
            return true;
    }
    t->unknown_type = name; /* a file may hold tensors that nothing uses */
    return true;
}

static bool read_entry(api_job *job, const field *entry, text data, tensor *t)
{
    form members = {0};
    integers range;
    t->name = entry->name;
    if (!json_read_members(job, entry, &members))
        return false;
    for (int i = 0; i < members.count; i++)
        members.fields[i].owner = t->name;
    const field *dtype = form_find(&members, "dtype"), *shape = form_find(&members, "shape");
    const field *offsets = form_find(&members, "data_offsets");
    if (!dtype || !shape || !offsets)
        return FAIL(job, API_BAD_REQUEST, t->name,
                    "the safetensors entry at byte %td needs dtype, shape and data_offsets",
                    entry->value.data - entry->origin);
    if (!read_type(job, dtype, t))
        return false;
    if (!tensor_read_shape(job, t, shape))
        return false;
    if (!read_integers(job, offsets, &range))
        return false;
    int64_t begin = range.values[0], end = range.values[1];
    if (range.count != 2 || begin < 0 || end < begin || (size_t)end > data.size)
        return FAIL(job, API_BAD_REQUEST, t->name,
                    "%s has data_offsets %s, but the safetensors data has %zu bytes", t->name,
                    text_sizes(job->arena, range.values, range.count), data.size);
    t->source.value = text_between(data.data + begin, data.data + end);
    return t->unknown_type || tensor_set_bytes(job, t, t->source.value);
}

static int compare_ranges(const void *a, const void *b)
{
    const text *first = a, *second = b;
    if (first->data != second->data)
        return first->data < second->data ? -1 : 1;
    return (first->size > second->size) - (first->size < second->size);
}

/* Checks that the tensors' ranges cover the data exactly once. Sorts `ranges`. */
static bool check_coverage(api_job *job, text *ranges, int count, text data, const char *origin)
{
    qsort(ranges, (size_t)count, sizeof *ranges, compare_ranges);
    const char *next = data.data;
    int i = 0;
    for (; i < count && ranges[i].data == next; i++)
        next += ranges[i].size;
    if (i == count && next == text_end(data))
        return true;
    return FAIL(job, API_BAD_REQUEST, NULL,
                "the safetensors data has a gap, an overlap or unused bytes at byte %td",
                next - origin);
}

bool safetensors_read(api_job *job, form *f, const char *name, text bytes)
{
    uint64_t length;
    memcpy(&length, bytes.data, sizeof length);
    if (length > bytes.size - INDEX_AT || length > LONGEST_INDEX)
        return FAIL(job, API_BAD_REQUEST, NULL,
                    "byte 0 gives a safetensors index of %" PRIu64
                    " bytes, but %zu follow and at most %d are read",
                    length, bytes.size - INDEX_AT, LONGEST_INDEX);
    field index = {.name = "the safetensors index",
                   .value = {bytes.data + INDEX_AT, length},
                   .origin = bytes.data};
    text data = text_between(text_end(index.value), text_end(bytes)), *ranges;
    form entries = {0};
    tensor *tensors;
    if (!job_charge_work(job, (double)length * WORK_PER_SCANNED_BYTE))
        return false;
    if (!json_read_members(job, &index, &entries))
        return false;
    form_take(&entries, "__metadata__");
    if (!ALLOCATE(job, tensors, entries.count))
        return false;
    if (!ALLOCATE(job, ranges, entries.count))
        return false;
    for (int i = 0; i < entries.count; i++) {
        if (!read_entry(job, &entries.fields[i], data, &tensors[i]))
            return false;
        if (!form_add(job, f,
                      (field){.name = tensors[i].name, .archive = name, .binary = &tensors[i]}))
            return false;
        ranges[i] = tensors[i].source.value;
    }
    return check_coverage(job, ranges, entries.count, data, bytes.data);
}

/* The index is padded to 8 bytes and the widest types come first, so that every tensor is aligned.
 */
void safetensors_write(writer *w, const tensor *tensors, int count)
{
    const tensor **order = arena_alloc(w->arena, (size_t)count * sizeof(const tensor *));
    if (!order)
        return;
    int placed = 0;
    for (size_t size = 8; size > 0; size /= 2)
        for (int i = 0; i < count; i++)
            if (sp_dtype_size(tensors[i].dtype) == size)
                order[placed++] = &tensors[i];

    cJSON *index = cJSON_CreateObject();
    int64_t range[2] = {0, 0};
    for (int i = 0; i < placed; i++) {
        cJSON *entry = json_add(index, order[i]->name, cJSON_CreateObject());
        range[0] = range[1];
        range[1] += (int64_t)tensor_bytes(order[i]).size;
        json_add_string(entry, "dtype", type_names[order[i]->dtype]);
        json_add_integers(entry, "shape", order[i]->shape, order[i]->rank);
        json_add_integers(entry, "data_offsets", range, 2);
    }
    const char *printed = json_print(index);
    uint64_t length = (strlen(printed) + 7) / 8 * 8;
    writer_put(w, (text){(const char *)&length, sizeof length});
    writer_printf(w, "%-*s", (int)length, printed);
    for (int i = 0; i < placed; i++)
        writer_borrow(w, tensor_bytes(order[i]));
}
