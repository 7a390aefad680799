/* Each output of each operator becomes a step. One that cannot run becomes an opaque step, so that
 * the layers around it can still be reported. */
#include "api/models/tflite/reader.h"

#include "api/frameworks/tflite/dialect.h"
#include "api/models/tflite/dilation.h"
#include "api/models/tflite/ops.h"

bool tflite_detect(text bytes)
{
    return bytes.size >= 8 && memcmp(bytes.data + 4, "TFL3", 4) == 0;
}

static const char *shown_name(api_job *job, const net_tensor *t)
{
    return text_excerpt(job->arena, text_of(t->name));
}

/* ---- Tensors ---- */

/* Adds a constant to the graph when it is first needed. */
static bool require(builder *b, net_tensor *t)
{
    if (t->value || t->obstacle)
        return true;
    if (!t->data)
        return FAIL(
            b->job, SP_VALUE_ERROR, NULL,
            "the tensor \"%s\" is read, but has no data and no earlier operator computes it",
            shown_name(b->job, t));
    t->value = builder_constant(b, t->type.dtype, t->type.shape, t->data);
    return builder_check(b);
}

static bool check_new(api_job *job, const net_tensor *t)
{
    if (!t->value)
        return true;
    return FAIL(job, SP_VALUE_ERROR, NULL, "the tensor \"%s\" gets its values twice",
                shown_name(job, t));
}

static bool refuse_end(api_job *job, const char *end, const net_tensor *t)
{
    return FAIL(job, SP_VALUE_ERROR, NULL, "the model's %s \"%s\" %s, which is not supported", end,
                shown_name(job, t), t->obstacle);
}

static bool add_input(builder *b, net_tensor *t)
{
    if (t->obstacle)
        return refuse_end(b->job, "input", t);
    if (!check_new(b->job, t))
        return false;
    t->value = builder_input(b, t->name, t->type.dtype, t->type.shape);
    if (!builder_check(b))
        return false;
    b->p->steps[b->p->count - 1].scaling = net_tensor_scaling(t);
    return true;
}

static bool add_output(builder *b, net_tensor *t)
{
    if (!require(b, t))
        return false;
    return t->value ? builder_output(b, t->name, t->value) : refuse_end(b->job, "output", t);
}

/* ---- What an operator needs ---- */

static void check_operand(lowering *o, const net_tensor *t)
{
    if (t->obstacle)
        lowering_refuse(o, "the tensor \"%s\" %s, which is not supported", shown_name(o->job, t),
                        t->obstacle);
    else if (t->scale_count > 0 && o->row->arithmetic == FLOATS)
        lowering_refuse(o, "%s is not supported for quantized tensors", o->row->name);
}

/* Sets o->refusal if the op's reader cannot be called. */
static void check_operands(lowering *o)
{
    const op_row *row = o->row;
    int count = o->inputs.count;
    int required = row->most_inputs == ANY_NUMBER && count > 0 ? count : row->least_inputs;
    for (int i = 0; i < required; i++)
        if (!lowering_tensor(o, i))
            lowering_refuse(o, "%s lacks its input %d", row->name, i);
    if (count > row->most_inputs || (o->parts > 1 && !row->has_many_outputs))
        lowering_refuse(o, "%s has too many inputs or outputs", row->name);
    for (int i = 0; i < count; i++)
        if (o->inputs.items[i])
            check_operand(o, o->inputs.items[i]);
    check_operand(o, o->output);
    if (o->output->scale_count > 1)
        lowering_refuse(o, "an output with a scale for each channel is not supported");
}

/* Without its scale, arithmetic on a quantized input would give plausible but wrong integers. */
static void check_scales_are_kept(lowering *o)
{
    bool gives_integers = sp_dtype_kind(o->output->type.dtype) != 'f';
    if (o->row->arithmetic != FIXED_POINT || lowering_is_quantized(o) || !gives_integers)
        return;
    for (int i = 0; i < o->inputs.count; i++)
        if (o->inputs.items[i] && o->inputs.items[i]->scale_count > 0)
            lowering_refuse(o, "its input is quantized, but its output has no scale");
}

static bool knows_input_ranks(const lowering *o)
{
    for (int i = 0; i < o->inputs.count; i++)
        if (lowering_input(o, i) && lowering_rank(o, lowering_input(o, i)) < 0)
            return false;
    return true;
}

/* ---- Steps ---- */

/* Files declare no shape for an output that their converter knew nothing of. */
static sp_value add_opaque(const lowering *o)
{
    sp_value inputs[ANY_NUMBER];
    int count = 0;
    for (int i = 0; i < o->inputs.count; i++)
        if (lowering_input(o, i))
            inputs[count++] = lowering_input(o, i);
    sp_tensor_type type = o->output->type;
    type.shape.rank = type.shape.rank == 0 ? -1 : type.shape.rank;
    return builder_opaque(o->b, o->refusal, type, inputs, count);
}

static sp_value add_nodes(lowering *o, const net_operator *op)
{
    if (!o->row) {
        lowering_refuse(o, "samepad does not compute the op %s", op->name);
        return add_opaque(o);
    }
    check_operands(o);
    check_scales_are_kept(o);
    if (o->refusal || !knows_input_ranks(o))
        return add_opaque(o);
    sp_value y = o->row->read(o);
    sp_dtype dtype = y ? builder_type(o->b, y).dtype : o->output->type.dtype;
    if (dtype != o->output->type.dtype)
        lowering_refuse(o, "%s gives %s here, and an output of %s is not supported", op->name,
                        sp_dtype_name(dtype), sp_dtype_name(o->output->type.dtype));
    return o->refusal ? add_opaque(o) : y;
}

static bool add_step(lowering o, const net_operator *op)
{
    builder *b = o.b;
    net_tensor *t = o.output;
    if (!check_new(o.job, t))
        return false;
    builder_begin(b, (step){.op = o.row ? o.row->our_name : op->name,
                            .file_op = op->name,
                            .tensor_name = t->name});
    b->current->scaling = net_tensor_scaling(t);
    t->value = add_nodes(&o, op);
    if (!t->value)
        return builder_check(b) && builder_blame(b);
    return builder_end(b, t->value);
}

static bool add_operator(builder *b, const net_operator *op, const field *rounding)
{
    lowering o = {b->job,       b,        tflite_find_op(op->name),  op->inputs, &op->options,
                  op->dilation, rounding, .parts = op->outputs.count};
    for (int i = 0; i < op->inputs.count; i++)
        if (op->inputs.items[i] && !require(b, op->inputs.items[i]))
            return false;
    for (; o.part < o.parts; o.part++) {
        o.output = op->outputs.items[o.part];
        if (!job_may_proceed(b->job) || !add_step(o, op))
            return false;
    }
    return true;
}

/* ---- The whole ---- */

static bool count_steps(api_job *job, const network *net, int *count_out)
{
    int layers = 0;
    for (int i = 0; i < net->operator_count; i++)
        layers += net->operators[i].outputs.count;
    *count_out = net->inputs.count + layers + net->outputs.count;
    if (net->inputs.count == 0 || net->outputs.count == 0)
        return FAIL(job, SP_VALUE_ERROR, NULL, "the model needs an input and an output");
    if (layers > MOST_FILE_NODES)
        return FAIL(job, SP_TOO_LARGE, NULL, "the model has %d layers, and may have %d", layers,
                    MOST_FILE_NODES);
    return true;
}

static bool check_rounding(api_job *job, const network *net, const field *rounding)
{
    if (!rounding)
        return true;
    for (const net_operator *op = net->operators; op < net->operators + net->operator_count; op++)
        if (op->outputs.count > 0 && op->outputs.items[0]->scale_count > 0)
            return true;
    return FAIL(job, SP_VALUE_ERROR, rounding->name,
                "rounding is for quantized layers, and the model has none");
}

bool tflite_read(api_job *job, const model_file *file, builder *b, pipeline *p)
{
    network net;
    int steps;
    if (!network_read(job, file->bytes, &net) || !count_steps(job, &net, &steps))
        return false;
    if (!check_rounding(job, &net, file->rounding))
        return false;
    if (!builder_open(job, &tflite_dialect, steps, p, b))
        return false;
    for (int i = 0; i < net.inputs.count; i++)
        if (!add_input(b, net.inputs.items[i]))
            return false;
    for (net_operator *op = net.operators; op < net.operators + net.operator_count; op++) {
        dilation_unwrap(op);
        if (!op->is_merged && !add_operator(b, op, file->rounding))
            return false;
    }
    for (int i = 0; i < net.outputs.count; i++)
        if (!add_output(b, net.outputs.items[i]))
            return false;
    return true;
}
