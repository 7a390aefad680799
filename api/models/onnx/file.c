#include "api/models/onnx/file.h"

#include "api/models/onnx/tensors.h"
#include "api/request/scan.h"

/* The messages of a real file take about its own size. A crafted one could ask for a hundred times
 * as much. */
enum { MOST_BYTES_PER_BYTE = 2, MOST_BYTES_BESIDES = 32 << 20 };

enum { LONGEST_FILE_NAME = 255 };

/* ---- Detecting ---- */

/* The format has no signature. A file begins with its version, has a few short fields such as the
 * producer's name, and then has the graph, whose own first field has a length too. */
bool onnx_detect(text bytes)
{
    enum { NUMBER = 0, SIZED = 2, VERSION = 1, GRAPH = 7, LAST_VERSION = 32 };
    uint64_t tag, value, last = 0;
    while (onnx_take_varint(&bytes, &tag) && onnx_take_varint(&bytes, &value)) {
        uint64_t number = tag >> 3, wire_type = tag & 7;
        bool is_sized = number != VERSION && number != 5;
        if (number <= last || number > GRAPH || wire_type != (is_sized ? SIZED : NUMBER))
            return false;
        if (last == 0 && (number != VERSION || value == 0 || value > LAST_VERSION))
            return false;
        if (number == GRAPH)
            return bytes.size > 0 && (bytes.data[0] & 7) == SIZED;
        if (is_sized && value > bytes.size)
            return false;
        bytes = text_between(bytes.data + (is_sized ? value : 0), text_end(bytes));
        last = number;
    }
    return false;
}

/* ---- Parsing ---- */

typedef struct allowance {
    api_job *job;
    size_t left;
    bool is_spent;
} allowance;

static void *allocate(void *context, size_t size)
{
    enum { OVERHEAD = 16 };
    allowance *a = context;
    a->is_spent |= size + OVERHEAD > a->left;
    if (a->is_spent)
        return NULL;
    a->left -= size + OVERHEAD;
    return arena_alloc_resident(a->job->arena, size);
}

static void leave_to_arena(void *context, void *memory)
{
    (void)context, (void)memory;
}

bool onnx_parse(api_job *job, text bytes, const Onnx__Model **model_out)
{
    allowance a = {job, bytes.size * MOST_BYTES_PER_BYTE + MOST_BYTES_BESIDES};
    if (!job_charge_work(job, (double)bytes.size * WORK_PER_BYTE_MOVED))
        return false;
    const Onnx__Model *parsed =
        onnx__model__unpack(&(ProtobufCAllocator){allocate, leave_to_arena, &a}, bytes.size,
                            (const uint8_t *)bytes.data);
    if (a.is_spent)
        return FAIL(job, SP_TOO_LARGE, NULL,
                    "the ONNX file has more parts than are read from one of %zu bytes", bytes.size);
    if (!parsed || !parsed->graph)
        return FAIL(job, API_BAD_REQUEST, NULL,
                    "the ONNX file is damaged, or was cut short at %zu bytes", bytes.size);
    *model_out = parsed;
    return true;
}

/* ---- External data ---- */

static bool note_location(api_job *job, const Onnx__Tensor *t, const char **location)
{
    if (!t || !t->is_external)
        return job_tick(job, 1);
    const char *own = onnx_external_entry(t, "location");
    own = own ? own : "";
    if (*location && strcmp(*location, own) != 0)
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "the model's weights are in several files; save it with "
                    "all_tensors_to_one_file=True");
    *location = own;
    return job_tick(job, (int64_t)(t->n_external + strlen(own)));
}

bool onnx_locate_data(api_job *job, const Onnx__Model *parsed, const char **location_out)
{
    const Onnx__Graph *g = parsed->graph;
    *location_out = NULL;
    for (size_t i = 0; i < g->n_initializers; i++)
        if (!note_location(job, g->initializers[i], location_out))
            return false;
    for (size_t i = 0; i < g->n_nodes; i++)
        for (size_t k = 0; k < g->nodes[i]->n_attributes; k++)
            if (!note_location(job, g->nodes[i]->attributes[k]->tensor, location_out))
                return false;
    return true;
}

static bool is_plain_file_name(const char *name)
{
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '/' || *c == '\\')
            return false;
    return name[0] && name[0] != '.' && strlen(name) <= LONGEST_FILE_NAME;
}

bool onnx_name_data(api_job *job, text bytes, const char **name_out)
{
    const Onnx__Model *parsed;
    const char *name;
    *name_out = NULL;
    /* Most files have no such key, and searching for it is quicker than parsing them. */
    if (!scan_for(job, bytes, text_of("\x0a\x08location")))
        return job_may_proceed(job);
    if (!onnx_parse(job, bytes, &parsed) || !onnx_locate_data(job, parsed, &name))
        return false;
    if (name && text_starts(text_of(name), "./"))
        name += 2;
    if (name && !is_plain_file_name(name))
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "the model's weights must be in a file beside it, not in \"%s\"",
                    text_excerpt(job->arena, text_of(name)));
    *name_out = name;
    return true;
}
