#include "api/vectors/layers.h"

#include "api/calls/quantization_report.h"
#include "api/models/excerpt.h"
#include "api/models/restate.h"
#include "api/ports/reading.h"
#include "api/request/json.h"

#include <math.h>

/* What rounding may do to a float layer that is no window, as a share of its largest value. */
#define ROUNDING_SHARE 2e-5

typedef struct exporter {
    api_job *job;
    const network *net;
    tensor *values; /* by sp_value */
    int next;       /* the first place in the network's order that has not been computed */
} exporter;

/* ---- Windows ---- */

static bool make_window_case(exporter *x, const step *s, test_case *t)
{
    const evaluation *e = x->net->e;
    call *c;
    field *padding;
    if (!ALLOCATE(x->job, c, 1) || !ALLOCATE(x->job, padding, 2))
        return false;
    if (!excerpt_call(e, s, &x->values[s->inputs[0]->value], c))
        return false;
    restate_padding(s, c, padding);
    c->args[ROLE_NAME] = NULL;
    if (!case_from_call_at(c, SP_PRECISION_NATIVE, t))
        return false;
    x->values[s->value] = tensor_of_type("output", &e->inference.types[s->value]);
    x->values[s->value].data = c->output.data;
    return true;
}

/* Whether the step's call turns its one input into its output, with no other node's help. */
static bool is_plain_window(const exporter *x, const step *s)
{
    const evaluation *e = x->net->e;
    if (!restate_is_call(e, s) || s->input_count != 1 || !x->net->vertices[s->value].varies)
        return false;
    const call *c = evaluation_outcome(e, s)->window;
    const tensor *input = &x->values[s->inputs[0]->value],
                 *output = &evaluation_outcome(e, s)->value;
    bool reads_input = s->window_input == (s->pad ? s->pad : s->inputs[0])->value;
    if (c->op.precision != SP_PRECISION_NATIVE || c->op.footprint || c->returns_indices)
        return false;
    return reads_input && input->dtype == c->op.dtype && input->count == c->input.count &&
           output->dtype == c->output.dtype && output->count == c->output.count;
}

/* ---- Other layers ---- */

static bool compute_step(exporter *x, const step *s)
{
    const network *n = x->net;
    for (int i = x->next; i < n->count && n->order[i] <= s->value; i++) {
        const vertex *v = &n->vertices[n->order[i]];
        if (v->node && is_missing(&x->values[n->order[i]]) &&
            !network_compute(n, n->order[i], x->values))
            return false;
    }
    if (!n->vertices[s->value].varies)
        return excerpt_fetch(n->e, s->value, &x->values[s->value]);
    if (!is_missing(&x->values[s->value]))
        return true;
    return FAIL(x->job, SP_VALUE_ERROR, n->e->p->file_field, "%s cannot run: %s",
                pipeline_label(x->job, s), s->refusal ? s->refusal : "its operands do not fit");
}

static void add_number(cJSON *parent, const char *name, double number)
{
    json_add_number(parent, name, SP_FLOAT32, (sp_scalar){.f = (float)number});
}

static void add_axes(cJSON *parent, const char *name, const int *axes, int count)
{
    cJSON *list = json_add(parent, name, cJSON_CreateArray());
    for (int i = 0; i < count; i++)
        json_add_integer(list, NULL, axes[i]);
}

/* What a kernel needs to know of a node, beside its tensors. */
static void describe_node(const exporter *x, sp_value value, cJSON *entry)
{
    static const char *const interpolations[] = {"nearest", "linear", "cubic"};
    static const char *const coordinates[] = {
        "half_pixel",    "pytorch_half_pixel", "half_pixel_symmetric", "tf_half_pixel_for_nn",
        "align_corners", "asymmetric",         "tf_crop_and_resize"};
    const evaluation *e = x->net->e;
    const sp_tensor_type *type = &e->inference.types[value];
    sp_node node = *x->net->vertices[value].node;
    bool is_function = node.kind == SP_NODE_FUNCTION;
    json_add_string(entry, "node",
                    is_function ? sp_function_name(node.function.kind)
                                : sp_node_kind_name(node.kind));
    if (node.axes.count > 0)
        add_axes(entry, "axes", node.axes.items, node.axes.count);
    if (node.kind == SP_NODE_CLIP) {
        json_add_number(entry, "min", type->dtype, node.clip.low);
        json_add_number(entry, "max", type->dtype, node.clip.high);
    } else if (node.kind == SP_NODE_CONCAT || node.kind == SP_NODE_GATHER) {
        json_add_integer(entry, "axis", node.concat.axis);
    } else if (node.kind == SP_NODE_TRANSPOSE) {
        add_axes(entry, "order", node.transpose.order, type->shape.rank);
    } else if (node.kind == SP_NODE_BATCH_NORM) {
        add_number(entry, "epsilon", node.batch_norm.epsilon);
    } else if (node.kind == SP_NODE_LAYER_NORM) {
        add_number(entry, "epsilon", node.layer_norm.epsilon);
    } else if (node.kind == SP_NODE_MATMUL) {
        json_add(entry, "transposes_filter", cJSON_CreateBool(node.matmul.transposes_b));
    } else if (node.kind == SP_NODE_RESIZE) {
        json_add_string(entry, "mode", interpolations[node.resize.interpolation]);
        json_add_string(entry, "coordinates", coordinates[node.resize.coordinates]);
    } else if (is_function && node.function.alpha != 0) {
        add_number(entry, "alpha", node.function.alpha);
        add_number(entry, "beta", node.function.beta);
    } else if (node.kind == SP_NODE_WINDOW &&
               sp_graph_resolve(e->p->graph, &e->inference, value, &node)) {
        call c = {x->job, .op = node.window};
        if (call_is_quantized(&c) && sp_resolve(&c.op, &c.geometry, NULL))
            json_add(entry, "quantization", quantization_to_json(&c));
    }
    if (node.quantized.clamps) {
        json_add_integer(entry, "activation_min", node.quantized.low);
        json_add_integer(entry, "activation_max", node.quantized.high);
    }
}

static void add_scaling(api_job *job, cJSON *request, const char *name, sp_scaling scaling)
{
    if (scaling.scale == 0)
        return;
    add_number(request, text_format(job->arena, "%s_scale", name), scaling.scale);
    json_add_integer(request, text_format(job->arena, "%s_zero_point", name), scaling.zero_point);
}

static const char *number_name(api_job *job, const char *stem, int index)
{
    return index == 0 ? stem : text_format(job->arena, "%s_%d", stem, index);
}

/* The last place is kept for the output. A wide concat's further inputs are in their own cases. */
static void add_tensor(test_case *t, const char *name, tensor values, bool is_output)
{
    values.name = name;
    values.layout = NULL;
    if (is_output || t->tensor_count < MOST_CASE_TENSORS - 1)
        t->tensors[t->tensor_count++] = values;
}

static tensor shown_value(const exporter *x, const step *s)
{
    tensor t = evaluation_outcome(x->net->e, s)->value;
    t.data = x->values[s->value].data;
    return t;
}

static bool add_operands(exporter *x, const step *s, test_case *t)
{
    const evaluation *e = x->net->e;
    for (int i = 0; i < s->input_count; i++) {
        const step *read = s->inputs[i];
        if (!x->values[read->value].data && !excerpt_fetch(e, read->value, &x->values[read->value]))
            return false;
        add_tensor(t, number_name(x->job, "input", i), shown_value(x, read), false);
        add_scaling(x->job, t->request, number_name(x->job, "input", i), read->scaling);
    }
    const sp_value learned[] = {s->filter, s->bias};
    int count = s->filter ? 1 + (s->bias != SP_NO_VALUE) : s->constant_count;
    for (int i = 0, others = 0; i < count; i++) {
        sp_value value = s->filter ? learned[i] : s->constants[i];
        tensor fetched;
        if (!excerpt_fetch(e, value, &fetched))
            return false;
        const char *name = value == s->filter ? "filter" : value == s->bias ? "bias" : NULL;
        if (fetched.count > 0)
            add_tensor(t, name ? name : number_name(x->job, "constant", others++), fetched, false);
    }
    t->operand_count = t->tensor_count;
    return true;
}

static bool find_tolerance(api_job *job, const tensor *output, double *tolerance_out)
{
    reading r;
    double largest = 0;
    if (sp_dtype_kind(output->dtype) != 'f')
        return true;
    if (!reading_open(job, output, (sp_scaling){0}, &r))
        return false;
    for (int64_t i = 0; i < output->count && job_tick(job, 1); i++)
        largest = isfinite(r.values[i]) ? fmax(largest, fabsf(r.values[i])) : largest;
    reading_close(job, &r);
    double spacing = output->dtype == SP_FLOAT16    ? 0x1p-10
                     : output->dtype == SP_BFLOAT16 ? 0x1p-7
                                                    : 0;
    *tolerance_out = largest * (ROUNDING_SHARE + 2 * spacing);
    return !job->stopped;
}

static bool make_other_case(exporter *x, const step *s, test_case *t)
{
    const network *n = x->net;
    *t = (test_case){s->op, .request = cJSON_CreateObject(), .reply = cJSON_CreateObject()};
    json_add_string(t->request, "op", s->op);
    if (!compute_step(x, s) || !add_operands(x, s, t))
        return false;
    add_tensor(t, "output", shown_value(x, s), true);
    add_scaling(x->job, t->request, "output", s->scaling);
    cJSON *nodes = json_add(t->request, "nodes", cJSON_CreateArray());
    for (int i = x->next; i < n->count && n->order[i] <= s->value; i++)
        if (n->vertices[n->order[i]].step == s)
            describe_node(x, n->order[i], json_add(nodes, NULL, cJSON_CreateObject()));
    return find_tolerance(x->job, &x->values[s->value], &t->tolerance);
}

/* ---- The suite ---- */

static void add_sources(const step *s, cJSON *reply)
{
    cJSON *sources = json_add(reply, "inputs_from", cJSON_CreateArray());
    for (int i = 0; i < s->input_count; i++) {
        if (s->inputs[i]->op)
            json_add_integer(sources, NULL, s->inputs[i]->index);
        else
            json_add(sources, NULL, cJSON_CreateNull());
    }
}

bool layers_add_cases(const network *n, suite *cases)
{
    const pipeline *p = n->e->p;
    exporter x = {n->job, n, network_begin_values(n)};
    if (!x.values)
        return false;
    for (const step *s = p->steps; s < p->steps + p->count; s++) {
        test_case t;
        if (!s->op)
            continue;
        if (s->index >= MOST_CASES)
            return FAIL(x.job, SP_TOO_LARGE, p->file_field, "a suite holds at most %d layers",
                        MOST_CASES);
        if (is_plain_window(&x, s) ? !make_window_case(&x, s, &t) : !make_other_case(&x, s, &t))
            return false;
        while (x.next < n->count && n->order[x.next] <= s->value)
            x.next++;
        t.label = s->name;
        if (s->name)
            json_add_string(t.request, "name", s->name);
        add_sources(s, t.reply);
        if (!suite_add(cases, &t))
            return false;
    }
    return cases->case_count > 0 ||
           FAIL(x.job, SP_VALUE_ERROR, p->file_field, "the model has no layer");
}
