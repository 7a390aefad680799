/* Reads the body of an inference request: its inputs, and the outputs that it asks for. */
#include "api/formats/inference.h"

#include "api/base/numbers.h"
#include "api/formats/json_list.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

enum { MOST_OUTPUTS = 1025 };

static const char *const datatypes[SP_DTYPE_COUNT + 1] = {
    [SP_FLOAT16] = "FP16",  [SP_FLOAT32] = "FP32",  [SP_FLOAT64] = "FP64",  [SP_INT8] = "INT8",
    [SP_INT16] = "INT16",   [SP_INT32] = "INT32",   [SP_INT64] = "INT64",   [SP_UINT8] = "UINT8",
    [SP_UINT16] = "UINT16", [SP_UINT32] = "UINT32", [SP_UINT64] = "UINT64", [SP_BFLOAT16] = "BF16",
};

const char *inference_datatype(sp_dtype dtype)
{
    return datatypes[dtype];
}

/* Unknown parameters are ignored, except one that asks for another kind of answer. */
static bool read_parameters(api_job *job, const form *object, form *parameters)
{
    const field *f = form_find(object, "parameters");
    *parameters = (form){0};
    if (f && !json_read_members(job, f, parameters))
        return false;
    if (!form_find(parameters, "shared_memory_region"))
        return true;
    return FAIL(job, SP_VALUE_ERROR, "shared_memory_region",
                "this server does not have the parameter shared_memory_region");
}

/* ---- Inputs ---- */

static bool refuse_binary_size(api_job *job, int64_t stated, size_t present)
{
    return FAIL(job, API_BAD_REQUEST, "inputs",
                "the inputs have %" PRId64
                " bytes of binary data, but %zu follow the JSON, whose length " INFERENCE_HEADER
                " gives",
                stated, present);
}

/* Binary tensors follow each other in `binary`. *used is how many of its bytes have been taken. */
static bool read_input(api_job *job, const form *members, text binary, size_t *used, tensor *t)
{
    form parameters;
    int dtype = 0;
    int64_t size = 0;
    const field *shape = form_find(members, "shape"), *datatype = form_find(members, "datatype"),
                *data = form_find(members, "data");
    if (!read_parameters(job, members, &parameters))
        return false;
    const field *binary_size = form_find(&parameters, "binary_data_size");
    if (!shape || !datatype || (data != NULL) == (binary_size != NULL))
        return FAIL(
            job, SP_VALUE_ERROR, "inputs",
            "%s needs a shape, a datatype, and either data or the parameter binary_data_size",
            t->name);
    if (!tensor_read_shape(job, t, shape))
        return false;
    if (!read_word(job, datatype, datatypes, &dtype))
        return false;
    if (!read_integer(job, binary_size, &size))
        return false;
    t->dtype = (sp_dtype)dtype;
    if (size < 0 || size >= (int64_t)1 << 56)
        return refuse_value(job, binary_size, "a number of bytes");
    if ((size_t)size > binary.size - *used)
        return refuse_binary_size(job, (int64_t)*used + size, binary.size);
    text bytes = {binary.data + *used, (size_t)size};
    *used += bytes.size;
    return data ? json_list_read(job, data, true, t) : tensor_set_bytes(job, t, bytes);
}

/* Returns the place of the input of that name, or -1. An only input may also be called "input". */
static int find_input(const tensor *declared, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(declared[i].name, name) == 0)
            return i;
    return count == 1 && strcmp(name, "input") == 0 ? 0 : -1;
}

static bool read_inputs(api_job *job, const field *list, text binary, const tensor *declared,
                        int count, tensor *inputs)
{
    form entries = {0};
    size_t used = 0;
    if (list && !json_read_elements(job, list, MOST_OUTPUTS, &entries))
        return false;
    for (int i = 0; i < entries.count; i++) {
        form members = {0};
        const char *name = "";
        if (!json_read_members(job, &entries.fields[i], &members))
            return false;
        if (!read_string(job, form_find(&members, "name"), &name))
            return false;
        int place = find_input(declared, count, name);
        if (place < 0)
            return FAIL(job, SP_VALUE_ERROR, "inputs",
                        "the model has no input \"%s\"; its %s is named \"%s\"",
                        text_excerpt(job->arena, text_of(name)), count > 1 ? "first" : "input",
                        declared[0].name);
        if (inputs[place].name)
            return FAIL(job, SP_VALUE_ERROR, "inputs", "inputs holds \"%s\" twice", name);
        inputs[place] = (tensor){.name = declared[place].name, .typed = true};
        if (!read_input(job, &members, binary, &used, &inputs[place]))
            return false;
    }
    for (int i = 0; i < count; i++)
        if (!inputs[i].name)
            return FAIL(job, SP_VALUE_ERROR, "inputs", "inputs must hold a tensor named \"%s\"",
                        declared[i].name);
    return used == binary.size || refuse_binary_size(job, (int64_t)used, binary.size);
}

/* ---- The request ---- */

static bool read_outputs(api_job *job, const field *list, inference *request)
{
    form outputs = {0};
    if (list && !json_read_elements(job, list, MOST_OUTPUTS, &outputs))
        return false;
    if (!ALLOCATE(job, request->outputs, outputs.count))
        return false;
    request->output_count = outputs.count;
    for (int i = 0; i < outputs.count; i++) {
        wanted_output *wanted = &request->outputs[i];
        form members = {0}, parameters;
        *wanted = (wanted_output){"", request->binary};
        if (!json_read_members(job, &outputs.fields[i], &members))
            return false;
        if (!read_string(job, form_find(&members, "name"), &wanted->name))
            return false;
        if (!read_parameters(job, &members, &parameters))
            return false;
        if (!read_flag(job, form_find(&parameters, "binary_data"), &wanted->binary))
            return false;
        if (!read_integer(job, form_find(&parameters, "classification"), &wanted->classes))
            return false;
    }
    return true;
}

/* The body is the tensor alone, so its length must settle the shape. */
static bool read_raw(api_job *job, const tensor *declared, text body, inference *request)
{
    tensor *t = request->inputs;
    int open_axis = -1;
    *t = *declared;
    t->layout = NULL;
    request->binary = true;
    for (int i = 0; i < t->rank; i++) {
        if (t->shape[i] == -1 && open_axis >= 0)
            return FAIL(job, API_BAD_REQUEST, NULL,
                        "with an " INFERENCE_HEADER
                        " of 0, only one size of the input's %s may be open",
                        tensor_shape_text(job, declared));
        if (t->shape[i] == -1) {
            open_axis = i;
            t->shape[i] = 1;
        }
    }
    if (!tensor_check_shape(job, t))
        return false;
    if (open_axis >= 0)
        t->shape[open_axis] = (int64_t)(body.size / tensor_bytes(t).size);
    if (!tensor_check_shape(job, t))
        return false;
    return tensor_set_bytes(job, t, body);
}

/* Whether `header` is a whole number of at most `most`. */
static bool parse_length(const char *header, size_t most, sp_scalar *length_out)
{
    const char *at = header, *end = strchr(header, '\0');
    number_status status = number_read(&at, end, SP_UINT64, length_out);
    return status == NUMBER_OK && at == end && length_out->u <= most;
}

bool inference_read(api_job *job, text body, const char *header, const tensor *declared, int count,
                    inference *request)
{
    *request = (inference){0};
    if (!ALLOCATE(job, request->inputs, count))
        return false;
    sp_scalar length = {.u = body.size};
    if (header && !parse_length(header, body.size, &length))
        return FAIL(job, API_BAD_REQUEST, NULL,
                    INFERENCE_HEADER " must be a length within the body's %zu bytes, got \"%s\"",
                    body.size, text_excerpt(job->arena, text_of(header)));
    if (header && length.u == 0 && count > 1)
        return FAIL(job, API_BAD_REQUEST, NULL,
                    "with an " INFERENCE_HEADER " of 0 the body is one input, but the model has %d",
                    count);
    if (header && length.u == 0)
        return read_raw(job, declared, body, request);

    field whole = {.name = "the body", .value = {body.data, length.u}, .origin = body.data};
    form members = {0}, parameters;
    if (!job_charge_work(job, (double)length.u * WORK_PER_SCANNED_BYTE))
        return false;
    if (!strip_text_file(job, NULL, &whole.value))
        return false;
    if (!text_starts(whole.value, "{"))
        return json_refuse(job, &whole, whole.value.data, "'{'");
    if (!json_read_members(job, &whole, &members))
        return false;
    if (!read_string(job, form_find(&members, "id"), &request->id))
        return false;
    if (!read_parameters(job, &members, &parameters))
        return false;
    if (!read_flag(job, form_find(&parameters, "binary_data_output"), &request->binary))
        return false;
    text binary = text_between(body.data + length.u, text_end(body));
    if (!read_inputs(job, form_find(&members, "inputs"), binary, declared, count, request->inputs))
        return false;
    return read_outputs(job, form_find(&members, "outputs"), request);
}
