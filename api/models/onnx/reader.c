/* Adds an ONNX graph's inputs, nodes and outputs to a pipeline. */
#include "api/models/onnx/reader.h"

#include "api/frameworks/onnx/dialect.h"
#include "api/models/onnx/attributes.h"
#include "api/models/onnx/file.h"
#include "api/models/onnx/names.h"
#include "api/models/operators/operators.h"

typedef struct onnx_reader {
    api_job *job;
    builder *b;
    const model_file *file;
    const Onnx__Graph *graph;
    tensor_names names;
    int opset;
    bool has_fixed_inputs, uses_rounding;
} onnx_reader;

/* One node while it is read. */
typedef struct node_reader {
    const Onnx__Node *node;
    operation o; /* its row is NULL if the op is not known */
    const char *file_op;
    const char *refusal;    /* why none of its outputs can be computed, or NULL */
    bool has_unknown_input; /* one follows an op that cannot run, and has no rank */
    int read_outputs;
} node_reader;

static const char *normal_domain(const char *domain)
{
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

/* ---- The model ---- */

static bool read_opset(onnx_reader *r, const Onnx__Model *parsed)
{
    int64_t version = 0;
    for (size_t i = 0; i < parsed->n_opsets; i++)
        if (!normal_domain(parsed->opsets[i]->domain)[0])
            version = parsed->opsets[i]->version;
    if (parsed->n_opsets == 0)
        return FAIL(r->job, API_BAD_REQUEST, NULL,
                    "the ONNX file names no opset, so it is damaged or was cut short");
    if (version == 0)
        return FAIL(r->job, SP_VALUE_ERROR, NULL, "the model has no opset of ONNX's standard ops");
    if (version < OLDEST_OPSET || version > NEWEST_OPSET)
        return FAIL(r->job, SP_VALUE_ERROR, NULL,
                    "the model has opset %" PRId64 ", and samepad reads %d to %d; convert it with "
                    "onnx.version_converter",
                    version, OLDEST_OPSET, NEWEST_OPSET);
    r->opset = (int)version;
    return true;
}

static bool check_external_data(onnx_reader *r, const Onnx__Model *parsed)
{
    const char *location, *field_name = r->file->field;
    if (!onnx_locate_data(r->job, parsed, &location))
        return false;
    if (!location && r->file->data.data)
        return FAIL(r->job, SP_VALUE_ERROR, NULL,
                    "the model holds all its weights, so it takes no %s_data", field_name);
    if (location && !r->file->data.data)
        r->b->p->refusal = text_format(
            r->job->arena, "the model's weights are in the file %s; send that as %s_data",
            builder_name(r->job, text_of(text_excerpt(r->job->arena, text_of(location)))),
            field_name);
    return true;
}

static bool add_input(onnx_reader *r, const Onnx__Declaration *d, named_tensor *t)
{
    const char *name = builder_name(r->job, text_of(d->name));
    sp_tensor_type type;
    if (r->b->p->input_count == MOST_FILE_ENDS)
        return FAIL(r->job, SP_TOO_LARGE, NULL, "the model has more than %d inputs",
                    MOST_FILE_ENDS);
    if (!onnx_declared_type(d, &type))
        return FAIL(r->job, SP_TYPE_ERROR, NULL,
                    "samepad does not compute with the model's input %s, which is %s", name,
                    d->type && d->type->tensor ? onnx_code_name(d->type->tensor->element)
                                               : "no tensor");
    if (type.shape.rank < 0)
        return FAIL(r->job, SP_VALUE_ERROR, NULL,
                    "the model's input %s must declare a shape of up to %d axes", name,
                    SP_MAX_AXES);
    r->has_fixed_inputs &= tensor_of_type(name, &type).count != SP_ANY_SIZE;
    t->value = builder_input(r->b, name, type.dtype, type.shape);
    return builder_check(r->b);
}

static bool add_inputs(onnx_reader *r)
{
    r->has_fixed_inputs = true;
    for (size_t i = 0; i < r->graph->n_inputs; i++) {
        named_tensor *t = names_find(&r->names, r->graph->inputs[i]->name);
        if (!t || (!t->initializer && !add_input(r, r->graph->inputs[i], t)))
            return false;
    }
    return true;
}

/* Returns the tensor of that name. An initializer enters the pipeline when it is first used. */
static const named_tensor *use_tensor(onnx_reader *r, const char *name)
{
    named_tensor *t = names_find(&r->names, name);
    tensor values;
    if (!t || t->value || t->refusal || !t->initializer)
        return t;
    if (!onnx_read_tensor(r->job, t->initializer, r->file->data, &values))
        return NULL;
    if (values.unknown_type)
        t->refusal = onnx_refusal_of_tensor(r->job, &values);
    else
        t->value = builder_constant(r->b, values.dtype, shape_of_tensor(&values), values.data);
    return t;
}

/* ---- Nodes that cannot run ---- */

static bool keeps_shape(const Onnx__Node *node)
{
    /* clang-format off */
    static const char *const names[] = {
        "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan",
        "Celu", "CumSum", "Hardmax", "Shrink", "ThresholdedRelu", "Trilu", "GroupNormalization",
        "LpNormalization", "MeanVarianceNormalization", "RMSNormalization"};
    /* clang-format on */
    for (int i = 0; i < COUNT_OF(names) && !normal_domain(node->domain)[0]; i++)
        if (strcmp(node->op, names[i]) == 0)
            return true;
    return false;
}

/* The shapes after it can still be worked out if the op is known to keep its input's, or if the
 * file declares one and has a single size. */
static sp_value add_opaque(onnx_reader *r, const node_reader *n, const named_tensor *output,
                           const char *refusal)
{
    builder *b = r->b;
    sp_value *inputs;
    int count = 0;
    if (!ALLOCATE(r->job, inputs, n->o.input_count))
        return SP_NO_VALUE;
    for (int i = 0; i < n->o.input_count; i++)
        if (n->o.inputs[i])
            inputs[count++] = n->o.inputs[i];
    sp_tensor_type type;
    if (keeps_shape(n->node) && count > 0 && !n->has_unknown_input) {
        type = (sp_tensor_type){builder_type(b, inputs[0]).dtype};
        sp_value number = builder_opaque(b, refusal, type, inputs, count);
        return BUILD(b, (sp_node){.kind = SP_NODE_ADD}, inputs[0], number);
    }
    onnx_declared_type(output->declared, &type);
    if (!r->has_fixed_inputs || tensor_of_type("", &type).count == SP_ANY_SIZE)
        type.shape.rank = -1;
    return builder_opaque(b, refusal, type, inputs, count);
}

/* ---- Nodes ---- */

static void begin_step(onnx_reader *r, const node_reader *n, const char *output)
{
    step names = {.op = n->o.row ? n->o.row->name : n->file_op, .file_op = n->file_op};
    names.name = n->read_outputs > 1 ? NULL : builder_name(r->job, text_of(n->node->name));
    names.tensor_name = builder_name(r->job, text_of(output));
    builder_begin(r->b, names);
}

static bool read_inputs(onnx_reader *r, node_reader *n)
{
    operation *o = &n->o;
    sp_value *inputs;
    if (!ALLOCATE(r->job, inputs, n->node->n_inputs + 1))
        return false;
    for (size_t i = 0; i < n->node->n_inputs; i++) {
        if (!n->node->inputs[i][0])
            continue;
        const named_tensor *t = use_tensor(r, n->node->inputs[i]);
        if (!t)
            return false;
        inputs[i] = t->value;
        n->refusal = t->refusal ? t->refusal : n->refusal;
        n->has_unknown_input |= t->value && builder_type(r->b, t->value).shape.rank < 0;
        o->input_count = (int)i + 1;
    }
    o->inputs = inputs;
    o->channel_axis = 1;
    for (int axis = 2; axis < builder_type(r->b, inputs[0]).shape.rank; axis++)
        o->spatial_axes.items[o->spatial_axes.count++] = axis;
    return builder_check(r->b);
}

static bool open_node(onnx_reader *r, const Onnx__Node *node, node_reader *n)
{
    api_job *job = r->job;
    const char *domain = normal_domain(node->domain);
    *n = (node_reader){node, {r->b, operator_of_node(domain, node->op), r->opset}};
    n->file_op = builder_name(job, text_of(node->op));
    n->o.rounding = r->file->rounding;
    for (size_t i = 0; i < node->n_outputs; i++) {
        const named_tensor *t =
            node->outputs[i][0] ? names_find(&r->names, node->outputs[i]) : NULL;
        n->read_outputs += t && t->is_read;
    }
    n->o.output_count = (int)node->n_outputs;
    if (n->read_outputs == 0)
        return true;
    begin_step(r, n, node->outputs[0]);
    if (!read_inputs(r, n))
        return builder_blame(r->b);
    if (n->o.row)
        return onnx_read_attributes(job, node, r->file->data, &n->o.arguments, &n->refusal) ||
               builder_blame(r->b);
    n->refusal = text_format(job->arena, "samepad does not compute the op %s%s%s",
                             builder_name(job, text_of(domain)), domain[0] ? "." : "", n->file_op);
    return true;
}

/* Each output reads the arguments anew. */
static sp_value build_output(onnx_reader *r, node_reader *n, int index, const named_tensor *output)
{
    const operator_row *row = n->o.row;
    if (n->refusal || n->has_unknown_input)
        return add_opaque(r, n, output, n->refusal);
    if (row->more_outputs != MANY && index > row->more_outputs)
        return add_opaque(r, n, output, "samepad computes only its first output");
    operation o = n->o;
    o.output = index;
    o.arguments = (form){0};
    for (int i = 0; i < n->o.arguments.count; i++)
        operation_note(&o, form_add(r->job, &o.arguments, n->o.arguments.fields[i]));
    sp_value value = operation_build(&o);
    r->uses_rounding |= o.uses_rounding;
    if (!o.is_declined) {
        n->o.first_output = index == 0 ? value : n->o.first_output;
        return value;
    }
    r->b->has_failed = false;
    n->refusal = text_copy(r->job->arena, text_of(r->job->error.message));
    r->job->error = (sp_error){0};
    return add_opaque(r, n, output, n->refusal);
}

/* Outputs that nothing reads are left out, except the first of a node that is needed. */
static bool add_node(onnx_reader *r, const Onnx__Node *node)
{
    node_reader n;
    if (!open_node(r, node, &n))
        return false;
    for (int i = 0; i < n.o.output_count && n.read_outputs > 0; i++) {
        named_tensor unnamed = {.name = ""};
        named_tensor *output =
            node->outputs[i][0] ? names_find(&r->names, node->outputs[i]) : &unnamed;
        if (!output)
            return false;
        if (i > 0 && !output->is_read)
            continue;
        begin_step(r, &n, output->name);
        output->value = build_output(r, &n, i, output);
        if (!builder_end(r->b, output->value))
            return false;
    }
    return true;
}

static bool add_nodes(onnx_reader *r)
{
    int *order;
    if (!names_sort_nodes(&r->names, r->graph, &order))
        return false;
    for (size_t i = 0; i < r->graph->n_nodes; i++)
        if (!add_node(r, r->graph->nodes[order[i]]))
            return false;
    r->b->current = NULL;
    if (r->file->rounding && !r->uses_rounding)
        return FAIL(
            r->job, SP_VALUE_ERROR, NULL,
            "rounding applies to an ONNX file's QLinearConv, QLinearMatMul and QGemm nodes, "
            "and this model has none");
    return true;
}

static bool add_outputs(onnx_reader *r)
{
    for (size_t i = 0; i < r->graph->n_outputs; i++) {
        const named_tensor *t = use_tensor(r, r->graph->outputs[i]->name);
        if (!t || !builder_check(r->b))
            return false;
        if (t->refusal)
            return FAIL(r->job, SP_TYPE_ERROR, NULL, "%s", t->refusal);
        if (!builder_output(r->b, builder_name(r->job, text_of(t->name)), t->value))
            return false;
    }
    return true;
}

bool onnx_read(api_job *job, const model_file *file, builder *b, pipeline *p)
{
    const Onnx__Model *parsed;
    if (!onnx_parse(job, file->bytes, &parsed))
        return false;
    onnx_reader r = {job, b, file, parsed->graph};
    if (!read_opset(&r, parsed) || !names_read(job, r.graph, &r.names))
        return false;
    if (!builder_open(job, &onnx_dialect, r.names.count + (int)r.graph->n_outputs, p, b))
        return false;
    if (!check_external_data(&r, parsed) || !add_inputs(&r))
        return false;
    return add_nodes(&r) && add_outputs(&r);
}
