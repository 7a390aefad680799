/* An operator counts the axes that the user sees. So the axes that a step's input hides are taken
 * out before the operator, and put back after it. */
#include "api/models/steps/operator_step.h"

#include "api/formats/json_tensor.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

enum { MOST_OTHERS = 1024 };

typedef struct step_operands {
    draft *d;
    bool keeps_all_axes;
} step_operands;

/* The axes of a step's value that its user does not see. */
static sp_axis_list hidden_axes(const builder *b, const step *s)
{
    sp_axis_list hidden = {0};
    if (!s->has_form)
        return hidden;
    sp_tensor_type type = builder_type(b, s->value);
    const char *shown = step_describe(s, &type, s->axes).layout;
    const char *all =
        tensor_layout_name(type.shape.rank - 2, (axes_form){s->axes.order, true, true});
    for (int i = 0; all[i]; i++)
        if (!strchr(shown, all[i]))
            hidden.items[hidden.count++] = i;
    return hidden;
}

static sp_value value_of_step(operation *o, const step *s)
{
    const step_operands *operands = o->context;
    sp_node squeeze = {.kind = SP_NODE_SQUEEZE, .axes = hidden_axes(o->b, s)};
    if (operands->keeps_all_axes || squeeze.axes.count == 0)
        return s->value;
    return BUILD(o->b, squeeze, s->value);
}

/* Shapes may depend on a small tensor's values, so those are loaded at once. */
static sp_value value_of_tensor(operation *o, const field *f, sp_dtype dtype)
{
    reader *r = ((const step_operands *)o->context)->d->r;
    tensor t;
    if (!operation_note(o, json_tensor_read(r->job, f, &t)))
        return SP_NO_VALUE;
    if (t.rank > SP_MAX_AXES)
        return operation_fail(o, f->name, "%s has more than %d axes", f->name, SP_MAX_AXES);
    if (t.count <= SP_MOST_KNOWN && (t.fill || t.data)) {
        if (!operation_note(o, tensor_load(r->job, &t, dtype)))
            return SP_NO_VALUE;
        return builder_constant(o->b, dtype, shape_of_tensor(&t), t.data);
    }
    sp_value value = reader_add_constant(r, f, &t, dtype, shape_of_tensor(&t));
    operation_note(o, value != SP_NO_VALUE);
    return value;
}

static sp_value resolve(operation *o, const field *f, sp_dtype dtype)
{
    const step *s;
    field source;
    if (!operation_note(o,
                        reader_find_operand(((step_operands *)o->context)->d->r, f, &s, &source)))
        return SP_NO_VALUE;
    return s ? value_of_step(o, s) : value_of_tensor(o, &source, dtype);
}

/* An operator with any number of inputs takes the others as one operand, or as a list of names. */
static bool read_inputs(draft *d, operation *o)
{
    form others = {0};
    const field *f = o->row->most_inputs == MANY ? operation_take(o, "other") : NULL;
    if (!f && o->row->most_inputs == MANY)
        return FAIL(d->job, SP_VALUE_ERROR, "other",
                    "%s needs other: a step's name, a list of them or a tensor", o->row->name);
    bool lists_names = f && text_starts(f->value, "[") && memchr(f->value.data, '"', f->value.size);
    if (lists_names ? !json_read_elements(d->job, f, MOST_OTHERS, &others)
                    : f && !form_add(d->job, &others, *f))
        return false;
    sp_value *inputs;
    if (!ALLOCATE(d->job, inputs, 1 + others.count))
        return false;
    inputs[0] = value_of_step(o, d->source);
    for (int i = 0; i < others.count && !o->b->has_failed; i++)
        inputs[1 + i] = resolve(o, &others.fields[i], d->input.dtype);
    o->inputs = inputs;
    o->input_count = 1 + others.count;
    return true;
}

/* Without a form, the input is taken to have a batch, and its channels where the pipeline's are. */
static void locate_axes(const draft *d, operation *o, bool keeps_all_axes)
{
    int rank = operation_input_type(o).shape.rank;
    const char *layout = keeps_all_axes ? NULL : d->input.layout;
    if (!layout && rank > 2 && rank <= SP_MAX_RANK + 2)
        layout = tensor_layout_name(rank - 2, (axes_form){d->s->axes.order, true, true});
    o->channel_axis = d->s->axes.order == SP_CHANNELS_FIRST && rank > 1 ? 1 : rank - 1;
    for (int i = 0; layout && layout[i]; i++) {
        if (layout[i] == 'C')
            o->channel_axis = i;
        else if (layout[i] != 'N')
            o->spatial_axes.items[o->spatial_axes.count++] = i;
    }
}

/* A step has one output, so it says which of several it is. */
static void choose_output(operation *o)
{
    if (o->row->more_outputs != MANY)
        return;
    int64_t part = operation_integer(o, "part", 0);
    if (part < 0 || part >= MOST_FILE_TENSORS)
        operation_fail(o, "part", "part must count from 0");
    o->output = (int)part;
}

sp_value operator_step_read(draft *d, const operator_row *row)
{
    builder *b = &d->r->b;
    bool has_form = d->source->has_form && !d->source->drops_axes;
    bool joins_channels = strcmp(row->name, "concat") == 0 && !form_find(d->arguments, "axis");
    step_operands operands = {d, has_form && (row->keeps_all_axes || joins_channels)};
    operation o = {b, row, NEWEST_OPSET, *d->arguments, .output_count = 2, .resolve = resolve};
    o.context = &operands;
    o.precision = d->node.precision;
    if (!operation_note(&o, read_inputs(d, &o)))
        return SP_NO_VALUE;
    locate_axes(d, &o, operands.keeps_all_axes);
    choose_output(&o);
    sp_value value = operation_build(&o);

    bool keeps_rank = builder_type(b, value).shape.rank == operation_input_type(&o).shape.rank;
    d->s->has_form = value && has_form && keeps_rank && strcmp(row->name, "transpose") != 0;
    sp_node unsqueeze = {.kind = SP_NODE_UNSQUEEZE, .axes = hidden_axes(b, d->source)};
    if (!d->s->has_form || operands.keeps_all_axes || unsqueeze.axes.count == 0)
        return value;
    return BUILD(b, unsqueeze, value);
}
