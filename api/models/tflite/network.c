/* Lists in a flatbuffer may be shared, so a small file can describe much. Each is therefore
 * bounded, or paid for, every time that it is used. */
#include "api/models/tflite/network.h"

#include "api/models/builder.h"
#include "api/models/tflite/names.h"

#include <math.h>

enum { SCHEMA_VERSION = 3, MOST_OPERANDS = 256, TICKS_PER_ENTRY = 1024 };
enum { WORK_PER_TENSOR = 20000, WORK_PER_OPERATOR = 200000, WORK_PER_SCALE = 100 };

static bool refuse_tensor(api_job *job, const net_tensor *t, const char *fault)
{
    return FAIL(job, SP_VALUE_ERROR, NULL, "the tensor \"%s\" %s",
                text_excerpt(job->arena, text_of(t->name)), fault);
}

static const char *read_name(api_job *job, tflite_bytes name)
{
    return builder_name(job, (text){name.data, name.size});
}

/* ---- Tensors ---- */

static const char *find_obstacle(api_job *job, const tflite_tensor *from, sp_dtype *dtype_out)
{
    const char *type_name = NULL;
    if (!tflite_find_dtype(from->type, dtype_out, &type_name))
        return text_format(job->arena, "has the type %s", type_name);
    if (from->shape.count > SP_MAX_AXES)
        return text_format(job->arena, "has more than %d axes", SP_MAX_AXES);
    if (from->is_sparse)
        return "is sparse";
    if (from->is_variable)
        return "keeps state between runs";
    if (from->is_external)
        return "is stored in another file";
    return from->has_custom_quantization ? "is quantized in blocks or by a custom rule" : NULL;
}

static bool read_shape(api_job *job, const tflite_tensor *from, net_tensor *t)
{
    sp_shape *shape = &t->type.shape;
    bool has_signature = !t->data && from->signature.count == from->shape.count;
    shape->rank = (int)from->shape.count;
    double bytes = (double)sp_dtype_size(t->type.dtype);
    for (int i = 0; i < shape->rank; i++) {
        int32_t size = from->shape.values[i];
        bool is_free = size == -1 || (has_signature && from->signature.values[i] == -1);
        if (size < (t->data ? 0 : -1))
            return refuse_tensor(job, t, "has a negative size");
        shape->sizes[i] = is_free ? SP_ANY_SIZE : size;
        bytes *= size;
    }
    if (!t->data && shape->rank > 0 && bytes == 0) /* An empty constant has no buffer. */
        t->data = "";
    if (!t->data || bytes <= (double)from->data.size)
        return true;
    return refuse_tensor(job, t,
                         text_format(job->arena, "is %s of shape %s, so %.0f bytes, but has %zu",
                                     sp_dtype_name(t->type.dtype),
                                     text_sizes(job->arena, shape->sizes, shape->rank), bytes,
                                     from->data.size));
}

static int64_t load_zero_point(const net_tensor *t, int64_t index)
{
    int64_t value = 0;
    if (t->zero_point_count > 0)
        memcpy(&value, t->zero_points + index % t->zero_point_count * sizeof value, sizeof value);
    return value;
}

/* A filter's channel of zeros may have a scale of 0. */
static bool check_scales(api_job *job, const net_tensor *t)
{
    int64_t lowest = sp_dtype_lowest(t->type.dtype).i, highest = sp_dtype_highest(t->type.dtype).i;
    if (!job_charge_work(job, (double)t->scale_count * WORK_PER_SCALE))
        return false;
    for (int64_t i = 0; i < t->scale_count; i++) {
        float scale = t->scales[i];
        if (!isfinite(scale) || scale < 0 || (scale == 0 && t->scale_count == 1))
            return refuse_tensor(job, t, "has a scale that is not a positive number");
        if (load_zero_point(t, i) < lowest || load_zero_point(t, i) > highest)
            return refuse_tensor(job, t, "has a zero point outside its type");
        if (!job_tick(job, 1))
            return false;
    }
    return true;
}

/* The scales of other types, such as a bias's, have no effect. */
static bool read_scales(api_job *job, const tflite_tensor *from, net_tensor *t)
{
    sp_dtype dtype = t->type.dtype;
    const sp_shape *shape = &t->type.shape;
    if (from->scale_count == 0 || (dtype != SP_INT8 && dtype != SP_UINT8 && dtype != SP_INT16))
        return true;
    t->scales = from->scales;
    t->scale_count = from->scale_count;
    t->zero_points = from->zero_points.data;
    t->zero_point_count = (int64_t)(from->zero_points.size / sizeof(int64_t));
    if (t->zero_point_count > 1 && t->zero_point_count != t->scale_count)
        return refuse_tensor(job, t, "has unequal numbers of scales and zero points");
    if (t->scale_count > 1) {
        /* Some converters gave a list the axis of the filter that it belongs to. */
        t->axis = shape->rank == 1 ? 0 : from->quantized_axis;
        if (t->axis < 0 || t->axis >= shape->rank || shape->sizes[t->axis] != t->scale_count)
            return refuse_tensor(job, t, "has scales that do not fit its quantized axis");
    }
    return check_scales(job, t);
}

static bool read_tensor(api_job *job, const tflite_file *file, int64_t index, net_tensor *t)
{
    tflite_tensor from;
    if (!tflite_file_tensor(file, index, &from))
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "the data of tensor %" PRId64 " lies outside the file, which may be cut short",
                    index);
    t->name = from.name.size > 0 ? read_name(job, from.name)
                                 : text_format(job->arena, "tensor_%" PRId64, index);
    t->obstacle = find_obstacle(job, &from, &t->type.dtype);
    if (t->obstacle) {
        t->type.shape.rank = -1;
        return true;
    }
    t->data = from.data.size > 0 ? from.data.data : NULL;
    return read_shape(job, &from, t) && read_scales(job, &from, t);
}

int32_t net_tensor_zero_point(const net_tensor *t, int64_t index)
{
    return (int32_t)load_zero_point(t, index);
}

sp_scaling net_tensor_scaling(const net_tensor *t)
{
    return t->scale_count > 0 ? (sp_scaling){t->scales[0], net_tensor_zero_point(t, 0)}
                              : (sp_scaling){0};
}

/* ---- Operators ---- */

typedef struct directory {
    api_job *job;
    net_tensor *tensors;
    int64_t count;
} directory;

/* `what` names the list for messages. */
static bool read_list(const directory *d, tflite_integers indices, const char *what,
                      bool allows_absent, tensor_list *list)
{
    api_job *job = d->job;
    if (indices.count > MOST_OPERANDS)
        return FAIL(job, SP_TOO_LARGE, NULL, "%s are more than %d", what, MOST_OPERANDS);
    list->count = (int)indices.count;
    list->items = job_allocate_zeroed(job, (size_t)list->count * sizeof(net_tensor *));
    if (!list->items)
        return false;
    for (int i = 0; i < list->count; i++) {
        int32_t index = indices.values[i];
        if (index == TFLITE_ABSENT && allows_absent)
            continue;
        if (index < 0 || index >= d->count)
            return FAIL(job, SP_VALUE_ERROR, NULL,
                        "%s name tensor %" PRId32 ", but the file has %" PRId64 " tensors", what,
                        index, d->count);
        list->items[i] = &d->tensors[index];
    }
    return true;
}

static void count_readers(const tensor_list *list, net_operator *reader)
{
    for (int i = 0; i < list->count; i++) {
        if (list->items[i]) {
            list->items[i]->reader_count++;
            list->items[i]->reader = reader;
        }
    }
}

static bool read_operator(const directory *d, const tflite_file *file, int index, net_operator *op)
{
    api_job *job = d->job;
    tflite_operator from;
    if (!tflite_file_operator(file, index, &from))
        return FAIL(job, SP_VALUE_ERROR, NULL, "operator %d has a code that the file does not list",
                    index);
    op->name = tflite_op_name(job->arena, from.code);
    if (net_operator_is(op, "CUSTOM"))
        op->name = text_format(job->arena, "CUSTOM %s", read_name(job, from.custom_name));
    op->options = from.options;
    if (!read_list(d, from.inputs, "an operator's inputs", true, &op->inputs))
        return false;
    count_readers(&op->inputs, op);
    return read_list(d, from.outputs, "an operator's outputs", false, &op->outputs);
}

/* ---- The file ---- */

static bool open_file(api_job *job, text bytes, tflite_file *file)
{
    if ((uintptr_t)bytes.data % TFLITE_ALIGNMENT != 0) {
        char *aligned = arena_alloc(job->arena, bytes.size);
        if (!aligned || !job_copy(job, aligned, bytes))
            return false;
        bytes.data = aligned;
    }
    if (!tflite_file_open((tflite_bytes){bytes.data, bytes.size}, file))
        return FAIL(job, SP_VALUE_ERROR, NULL, "the TFLite file is damaged or cut short");
    if (file->version != SCHEMA_VERSION)
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "the TFLite file has version %" PRIu32 " of the format, and only %d is read",
                    file->version, SCHEMA_VERSION);
    if (file->operator_count > MOST_FILE_NODES || file->tensor_count > MOST_FILE_TENSORS)
        return FAIL(job, SP_TOO_LARGE, NULL,
                    "the model has %" PRId64 " operators and %" PRId64
                    " tensors, and may have %d and %d",
                    file->operator_count, file->tensor_count, MOST_FILE_NODES, MOST_FILE_TENSORS);
    return job_charge_work(job, (double)file->tensor_count * WORK_PER_TENSOR +
                                    (double)file->operator_count * WORK_PER_OPERATOR);
}

bool network_read(api_job *job, text bytes, network *net)
{
    tflite_file file;
    if (!open_file(job, bytes, &file))
        return false;
    directory d = {job, .count = file.tensor_count};
    *net = (network){.operator_count = (int)file.operator_count};
    if (!ALLOCATE(job, d.tensors, d.count) || !ALLOCATE(job, net->operators, net->operator_count))
        return false;
    for (int64_t i = 0; i < d.count; i++)
        if (!read_tensor(job, &file, i, &d.tensors[i]) || !job_tick(job, TICKS_PER_ENTRY))
            return false;
    for (int i = 0; i < net->operator_count; i++)
        if (!read_operator(&d, &file, i, &net->operators[i]) || !job_tick(job, TICKS_PER_ENTRY))
            return false;
    if (!read_list(&d, file.inputs, "the model's inputs", false, &net->inputs))
        return false;
    if (!read_list(&d, file.outputs, "the model's outputs", false, &net->outputs))
        return false;
    count_readers(&net->outputs, NULL);
    return true;
}
