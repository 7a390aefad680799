#include "api/models/operators/operation.h"

#include "api/base/numbers.h"
#include "api/formats/json_tensor.h"
#include "api/request/arguments.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

/* ---- Element types ---- */

/* By ONNX's number. Those that the library has bear its names. */
static const char *const type_names[] = {
    "undefined", "float32",    "uint8",    "int8",    "uint16",  "int16",  "int32",
    "int64",     "string",     "bool",     "float16", "float64", "uint32", "uint64",
    "complex64", "complex128", "bfloat16", "float8",  "float8",  "float8", "float8",
    "uint4",     "int4",       "float4",   "float8",  "uint2",   "int2"};

const char *onnx_code_name(int64_t code)
{
    return code >= 0 && code < COUNT_OF(type_names) ? type_names[code] : "an unknown type";
}

bool dtype_of_onnx_code(int64_t code, sp_dtype *dtype_out)
{
    for (int dtype = 0; dtype < SP_DTYPE_COUNT; dtype++) {
        if (strcmp(sp_dtype_name((sp_dtype)dtype), onnx_code_name(code)) == 0) {
            *dtype_out = (sp_dtype)dtype;
            return true;
        }
    }
    return false;
}

/* ---- Failures ---- */

bool operation_note(operation *o, bool succeeded)
{
    o->b->has_failed |= !succeeded;
    return succeeded;
}

/* A failure of the graph comes first, since later checks then see values without a type. */
static bool has_failed(const operation *o)
{
    return o->b->has_failed || !sp_graph_check(o->b->p->graph, NULL);
}

sp_value operation_fail(operation *o, const char *argument, const char *format, ...)
{
    sp_error *error = &o->b->job->error;
    char message[sizeof error->message];
    if (has_failed(o))
        return SP_NO_VALUE;
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    operation_note(o, sp_fail(error, SP_VALUE_ERROR, argument, "%s", message));
    return SP_NO_VALUE;
}

sp_value operation_decline(operation *o, const char *what)
{
    o->is_declined |= !has_failed(o);
    return operation_fail(o, NULL, "samepad does not compute %s", what);
}

sp_value operation_build(operation *o)
{
    int most = o->row->most_inputs;
    if (most != MANY && o->input_count > most)
        return operation_fail(o, NULL, "it has %d inputs, and its op takes at most %d",
                              o->input_count, most);
    if (most != 0 && (o->input_count == 0 || !o->inputs[0]))
        return operation_fail(o, NULL, "it has no input");
    sp_value value = o->row->build(o);
    if (has_failed(o))
        return SP_NO_VALUE;
    const step *s = o->b->current;
    const char *what = s->file_op ? s->file_op : s->op;
    bool is_read = form_check_names(o->b->job, &o->arguments, what, o->asked);
    return operation_note(o, is_read) ? value : SP_NO_VALUE;
}

/* ---- Arguments ---- */

const field *operation_take(operation *o, const char *name)
{
    assert(o->asked_count < MOST_ASKED);
    o->asked[o->asked_count++] = name;
    return has_failed(o) ? NULL : form_take(&o->arguments, name);
}

int64_t operation_integer(operation *o, const char *name, int64_t absent)
{
    int64_t value = absent;
    return operation_note(o, read_integer(o->b->job, operation_take(o, name), &value)) ? value
                                                                                       : absent;
}

static int check_axis(operation *o, const char *name, int64_t axis)
{
    if (axis >= -SP_MAX_AXES && axis <= SP_MAX_AXES)
        return (int)axis;
    operation_fail(o, name, "%s has %" PRId64 ", and a tensor has at most %d axes", name, axis,
                   SP_MAX_AXES);
    return 0;
}

int operation_axis(operation *o, const char *name, int absent)
{
    return check_axis(o, name, operation_integer(o, name, absent));
}

bool operation_flag(operation *o, const char *name, bool absent)
{
    bool value = absent;
    operation_note(o, read_flag(o->b->job, operation_take(o, name), &value));
    return value;
}

double operation_number(operation *o, const char *name, double absent)
{
    sp_scalar value = {.f = absent};
    operation_note(o, read_number(o->b->job, operation_take(o, name), SP_FLOAT64, &value));
    return value.f;
}

int operation_word(operation *o, const char *name, const char *const *words)
{
    int chosen = 0;
    operation_note(o, read_word(o->b->job, operation_take(o, name), words, &chosen));
    return chosen;
}

sp_dtype operation_dtype(operation *o, const char *name, sp_dtype absent)
{
    const field *f = operation_take(o, name);
    sp_dtype dtype = absent;
    int64_t code = 0;
    if (field_is_string(f))
        operation_note(o, tensor_parse_dtype(o->b->job, f, &dtype));
    else if (operation_note(o, read_integer(o->b->job, f, &code)) && code != 0)
        if (!dtype_of_onnx_code(code, &dtype))
            operation_decline(o, text_format(o->b->job->arena, "in %s", onnx_code_name(code)));
    return dtype;
}

/* ---- Operands ---- */

static sp_value add_literal(operation *o, const field *f, sp_dtype dtype)
{
    api_job *job = o->b->job;
    if (!f->binary && text_is_number(f->value)) {
        sp_scalar number;
        dtype = dtype == OWN_DTYPE ? SP_FLOAT32 : dtype;
        operation_note(o, read_number(job, f, dtype, &number));
        return has_failed(o) ? SP_NO_VALUE : builder_scalar(o->b, dtype, number);
    }
    tensor t;
    if (!operation_note(o, json_tensor_read(job, f, &t)))
        return SP_NO_VALUE;
    if (t.rank > SP_MAX_AXES)
        return operation_fail(o, f->name, "%s has more than %d axes", f->name, SP_MAX_AXES);
    bool is_ready = t.typed && !t.fill && (dtype == OWN_DTYPE || dtype == t.dtype);
    if (!is_ready && !operation_note(o, tensor_load(job, &t, dtype == OWN_DTYPE ? t.dtype : dtype)))
        return SP_NO_VALUE;
    return builder_constant(o->b, t.dtype, shape_of_tensor(&t), t.data);
}

sp_value operation_operand(operation *o, int index, const char *name, sp_dtype dtype)
{
    if (index >= 0 && index < o->input_count && o->inputs[index])
        return o->inputs[index];
    const field *f = operation_take(o, name);
    if (!f)
        return SP_NO_VALUE;
    bool is_number = !f->binary && text_is_number(f->value);
    return o->resolve && !is_number ? o->resolve(o, f, dtype) : add_literal(o, f, dtype);
}

sp_value operation_required(operation *o, int index, const char *name, sp_dtype dtype)
{
    sp_value value = operation_operand(o, index, name, dtype);
    return value ? value : operation_fail(o, name, "it needs %s", name);
}

sp_value operation_static(operation *o, sp_value operand, const char *name)
{
    if (!operand || builder_is_static(o->b, operand))
        return operand;
    return operation_decline(
        o, text_format(o->b->job->arena, "it when %s depends on the values of an input", name));
}

sp_value operation_parameter(operation *o, int index, const char *name, sp_dtype dtype)
{
    sp_value value = operation_operand(o, index, name, dtype);
    if (value && operation_tensor(o, value).count == 0)
        return SP_NO_VALUE;
    return operation_static(o, value, name);
}

tensor operation_tensor(const operation *o, sp_value value)
{
    sp_tensor_type type = builder_type(o->b, value);
    tensor t = tensor_of_type("", &type);
    if (!value)
        return t;
    t.data = o->b->p->values[value].data;
    const void *known = t.data ? NULL : sp_graph_known_data(o->b->p->graph, value);
    void *copy = known ? arena_alloc(o->b->job->arena, sizeof(sp_contents)) : NULL;
    if (copy)
        t.data = memcpy(copy, known, tensor_bytes(&t).size);
    return t;
}

sp_axis_list operation_axes(operation *o, int index, const char *name)
{
    sp_value value = operation_parameter(o, index, name, SP_INT64);
    tensor t = operation_tensor(o, value);
    sp_axis_list axes = {0};
    if (!value)
        return axes;
    if (sp_dtype_kind(t.dtype) != 'i' || t.count > SP_MAX_AXES)
        operation_fail(o, name, "%s must be a list of up to %d integers", name, SP_MAX_AXES);
    else if (!t.data)
        operation_decline(o, text_format(o->b->job->arena, "it when %s depends on a size", name));
    for (; axes.count < t.count && !has_failed(o); axes.count++)
        axes.items[axes.count] = check_axis(o, name, tensor_at(&t, axes.count).i);
    return axes;
}

sp_axis_list operation_axes_from(operation *o, int first)
{
    int rank = operation_input_type(o).shape.rank;
    sp_axis_list axes = {0};
    if (first < -rank || first >= rank)
        operation_fail(o, "axis", "the input has %d axes, and so no axis %d", rank, first);
    else
        for (int axis = first < 0 ? first + rank : first; axis < rank; axis++)
            axes.items[axes.count++] = axis;
    return axes;
}
