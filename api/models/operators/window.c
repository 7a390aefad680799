#include "api/models/operators/window.h"

#include "api/frameworks/onnx/dialect.h"
#include "api/models/operators/tables.h"
#include "api/request/arguments.h"

static const op_info *find_op(unsigned family, int rank)
{
    for (const op_info *info = ops; info->name; info++)
        if (info->family == family && (info->rank == rank || info->rank == 0))
            return info;
    return NULL;
}

/* Some exporters write pads of 0 beside an auto_pad, and some an empty auto_pad. */
static void drop_idle_padding(form *arguments)
{
    const field *mode = form_find(arguments, "auto_pad"), *pads = form_find(arguments, "pads");
    if (!mode || text_is(field_unquoted(mode), "NOTSET"))
        return;
    if (text_is(mode->value, "\"\""))
        form_take(arguments, "auto_pad");
    else if (pads && !pads->binary && strspn(pads->value.data, "[0, ]") == pads->value.size)
        form_take(arguments, "pads");
}

/* A call also takes arguments that are samepad's own, which a file cannot mean. */
static void check_attributes(operation *o, unsigned family)
{
    static const role attributes[] = {ROLE_KERNEL,  ROLE_STRIDE,       ROLE_DILATION,
                                      ROLE_PADDING, ROLE_PAD_MODE,     ROLE_BORDER,
                                      ROLE_GROUPS,  ROLE_CEIL_MODE,    ROLE_OUTPUT_PADDING,
                                      ROLE_POWER,   ROLE_OUTPUT_SHAPE, ROLE_INDEX_ORDER};
    const char *names[COUNT_OF(attributes) + 1] = {0};
    for (int i = 0, count = 0; i < COUNT_OF(attributes); i++) {
        const parameter *p = dialect_parameter_for(&onnx_dialect, family, attributes[i]);
        if (p)
            names[count++] = p->name;
    }
    if (!o->b->has_failed)
        operation_note(o, form_check_names(o->b->job, &o->arguments, o->row->onnx_name, names));
}

sp_value operation_window(operation *o, unsigned family, const window_operands *operands,
                          form *more)
{
    builder *b = o->b;
    int rank = builder_type(b, operands->input).shape.rank - 2;
    if (rank < 1)
        return operation_fail(o, NULL, "its input needs a batch, channels and a spatial axis");
    if (rank > SP_MAX_RANK)
        return operation_decline(o, "it with more than 3 spatial axes");
    check_attributes(o, family);
    drop_idle_padding(&o->arguments);
    for (int i = 0; i < o->arguments.count && !b->has_failed; i++)
        operation_note(o, form_add(b->job, more, o->arguments.fields[i]));
    o->arguments = (form){0};
    if (b->has_failed)
        return SP_NO_VALUE;
    if (!window_read(b, find_op(family, rank), &onnx_dialect, more, operands))
        return SP_NO_VALUE;
    return window_add(b, operands);
}

static sp_value build_conv(operation *o)
{
    window_operands operands = {o->inputs[0]};
    operands.filter = operation_static(o, operation_required(o, 1, "W", OWN_DTYPE), "the filter");
    operands.bias = operation_parameter(o, 2, "B", OWN_DTYPE);
    if (builder_type(o->b, operands.filter).shape.rank != operation_input_type(o).shape.rank)
        return operation_fail(o, NULL, "its filter must have as many axes as its input");
    return operation_window(o, (unsigned)o->row->variant, &operands, &(form){0});
}

static sp_value build_pool(operation *o)
{
    return operation_window(o, (unsigned)o->row->variant, &(window_operands){o->inputs[0]},
                            &(form){0});
}

/* The indices are the second output of the same node. */
static sp_value build_max_pool(operation *o)
{
    if (o->output > 0) {
        o->arguments = (form){0};
        o->b->current->op = "indices";
        return o->first_output + 1;
    }
    form more = {0};
    if (o->output_count > 1)
        operation_note(o, arguments_print(o->b->job, &more, "return_indices", "true"));
    return operation_window(o, MAX_POOL, &(window_operands){o->inputs[0]}, &more);
}

static sp_value build_unpool(operation *o)
{
    window_operands operands = {o->inputs[0], .indices = operation_required(o, 1, "I", SP_INT64)};
    if (operation_operand(o, 2, "output_shape", SP_INT64))
        return operation_decline(o, "it with an output_shape");
    return operation_window(o, UNPOOL, &operands, &(form){0});
}

static const operator_row rows[] = {
    {"conv", "Conv", build_conv, 3, CONV, .only_in_files = true},
    {"conv_transpose", "ConvTranspose", build_conv, 3, TRANSPOSED, .only_in_files = true},
    {"max_pool", "MaxPool", build_max_pool, 1, MAX_POOL, .more_outputs = 1, .only_in_files = true},
    {"avg_pool", "AveragePool", build_pool, 1, AVG_POOL, .only_in_files = true},
    {"lp_pool", "LpPool", build_pool, 1, LP_POOL, .only_in_files = true},
    {"global_avg_pool", "GlobalAveragePool", build_pool, 1, GLOBAL_AVG, .only_in_files = true},
    {"global_max_pool", "GlobalMaxPool", build_pool, 1, GLOBAL_MAX, .only_in_files = true},
    {"max_unpool", "MaxUnpool", build_unpool, 3, .only_in_files = true},
};

const operator_table window_operators = {rows, COUNT_OF(rows)};
