#include "api/ports/network.h"

#include "api/calls/compute.h"
#include "api/models/excerpt.h"

enum { WORK_PER_NODE = 200000, WORK_PER_PACKED_WEIGHT = 160 };

bool vertex_only_moves(const vertex *v)
{
    switch (v->node ? v->node->kind : SP_NODE_OPAQUE) {
    case SP_NODE_CAST:
    case SP_NODE_TRANSPOSE:
    case SP_NODE_RESHAPE:
    case SP_NODE_FLATTEN:
    case SP_NODE_SQUEEZE:
    case SP_NODE_UNSQUEEZE:
    case SP_NODE_QUANTIZE:
    case SP_NODE_DEQUANTIZE:
        return true;
    default:
        return false;
    }
}

const tensor *network_filter(const network *n, sp_value value)
{
    const sp_node *node = n->vertices[value].node;
    if (!node || node->input_count < 2)
        return NULL;
    bool convolves = node->kind == SP_NODE_WINDOW &&
                     (node->window.kind == SP_CONV || node->window.kind == SP_CONV_TRANSPOSE);
    const tensor *filter = &n->vertices[node->inputs[1]].given;
    if (n->vertices[node->inputs[1]].varies || filter->count == 0)
        return NULL;
    return convolves || (node->kind == SP_NODE_MATMUL && filter->rank == 2) ? filter : NULL;
}

void network_copy_geometry(sp_op *to, const sp_op *from)
{
    to->pad_mode = from->pad_mode;
    to->ceil_mode = from->ceil_mode;
    to->fill = from->fill;
    to->fill_value = from->fill_value;
    to->divisor = from->divisor;
    memcpy(to->axes, from->axes, sizeof to->axes);
}

/* ---- Opening ---- */

static grade grade_of(const vertex *v, sp_dtype dtype)
{
    sp_precision precision = v->node ? v->node->precision : SP_PRECISION_NATIVE;
    if (v->node && v->node->kind == SP_NODE_WINDOW) {
        if (v->node->window.quantization.rounding != SP_UNQUANTIZED)
            return GRADE_QUANTIZED;
        precision = precision == SP_PRECISION_NATIVE ? v->node->window.precision : precision;
    }
    if (v->node && v->node->kind == (v->varies ? SP_NODE_QUANTIZE : SP_NODE_DEQUANTIZE))
        return GRADE_QUANTIZED;
    if (dtype == SP_BFLOAT16 || precision == SP_PRECISION_BFLOAT16)
        return GRADE_BFLOAT16;
    if (dtype == SP_FLOAT16 || precision == SP_PRECISION_FLOAT16 || precision == SP_PRECISION_TF32)
        return GRADE_FLOAT16;
    return GRADE_FLOAT32;
}

static void read_nodes(network *n)
{
    const sp_graph *graph = n->e->p->graph;
    for (sp_value value = 1; value < n->vertex_count; value++) {
        vertex *v = &n->vertices[value];
        v->node = sp_graph_producer(graph, value);
        if (v->node && v->node == v[-1].node)
            v->output = v[-1].output + 1;
        for (int i = 0; i < vertex_input_count(v) && v->node->kind != SP_NODE_SHAPE; i++)
            v->varies |= n->vertices[v->node->inputs[i]].varies;
        grade own = grade_of(v, n->e->inference.types[value].dtype);
        n->grade = own > n->grade ? own : n->grade;
    }
}

/* Makes the window read what its Pad node does, and pad it itself. */
static bool merge_pad(network *n, const step *s, vertex *v)
{
    const sp_node *pad = n->vertices[s->pad->value].node;
    if (!pad || pad->kind != SP_NODE_PAD || v->node->inputs[0] != s->pad->value) {
        v->window = NULL; /* The call has padding that the node lacks. */
        return true;
    }
    sp_node *merged;
    sp_value *inputs;
    if (!ALLOCATE(n->job, merged, 1) || !ALLOCATE(n->job, inputs, v->node->input_count))
        return false;
    memcpy(inputs, v->node->inputs, (size_t)v->node->input_count * sizeof *inputs);
    inputs[0] = pad->inputs[0];
    *merged = *v->node;
    merged->inputs = inputs;
    network_copy_geometry(&merged->window, &v->window->op);
    v->node = merged;
    return true;
}

static bool read_steps(network *n)
{
    const pipeline *p = n->e->p;
    for (const step *s = p->steps; s < p->steps + p->count; s++) {
        if (!s->op && s >= p->steps + p->input_count)
            continue;
        n->vertices[s->value].step = s;
        n->vertices[s->value].scaling = s->scaling;
        vertex *v = &n->vertices[s->window_output];
        if (!v->node || v->node->kind != SP_NODE_WINDOW)
            continue;
        v->window = evaluation_outcome(n->e, s)->window;
        if (s->pad && v->window && !merge_pad(n, s, v))
            return false;
    }
    for (int i = 0; i < p->output_count; i++)
        n->vertices[p->outputs[i]->value].is_output = true;
    return true;
}

/* Gives each value that a layer needs a step, and fetches the constants. */
static bool follow_needs(network *n)
{
    for (sp_value value = n->vertex_count - 1; value > 0; value--) {
        const vertex *v = &n->vertices[value];
        for (int i = 0; v->varies && v->step && i < vertex_input_count(v); i++) {
            sp_value input = v->node->inputs[i];
            vertex *read = &n->vertices[input];
            if (input == SP_NO_VALUE)
                continue;
            read->step = read->step ? read->step : v->step;
            read->last_reader = read->readers++ ? read->last_reader : value;
            bool has_shape = n->e->inference.types[input].shape.rank >= 0;
            if (read->varies || read->readers > 1 || !has_shape || v->node->kind == SP_NODE_OPAQUE)
                continue;
            if (!excerpt_fetch(n->e, input, &read->given))
                return false;
        }
    }
    return true;
}

static void find_scaling(network *n, sp_value value)
{
    vertex *v = &n->vertices[value];
    if (!v->node || sp_dtype_kind(n->e->inference.types[value].dtype) == 'f')
        return;
    const sp_quantization *q = &v->node->window.quantization;
    if (v->node->kind == SP_NODE_WINDOW && q->output_scale > 0)
        v->scaling = (sp_scaling){q->output_scale, q->output_zero_point};
    else if (v->node->quantized.rule != SP_NOT_QUANTIZED)
        v->scaling = v->node->quantized.output;
    else if (v->scaling.scale == 0 && v->output == 0)
        v->scaling = n->vertices[v->node->inputs[0]].scaling;
}

/* Files spell one activation as several nodes, such as x times sigmoid(x). */
static void find_argument(network *n, sp_value value)
{
    vertex *v = &n->vertices[value];
    sp_node_kind kind = v->node ? v->node->kind : SP_NODE_OPAQUE;
    sp_value argument = SP_NO_VALUE;
    bool is_function = kind == SP_NODE_CLIP || kind == SP_NODE_FUNCTION || kind >= SP_NODE_DIVIDE;
    bool bends = kind != SP_NODE_ADD && kind != SP_NODE_SUBTRACT && kind != SP_NODE_MULTIPLY &&
                 kind != SP_NODE_DIVIDE;
    for (int i = 0; i < vertex_input_count(v) && is_function; i++) {
        const vertex *read = &n->vertices[v->node->inputs[i]];
        if (!read->varies) {
            is_function = read->given.count == 1 || kind == SP_NODE_PRELU;
            continue;
        }
        is_function = argument == SP_NO_VALUE || argument == read->argument;
        argument = read->argument;
        bends |= read->is_activation;
    }
    v->argument = is_function ? argument : value;
    v->is_activation = is_function && bends;
    v->ends_function = v->is_output;
    for (int i = 0; i < vertex_input_count(v); i++)
        n->vertices[v->node->inputs[i]].ends_function |= !is_function;
}

static bool load_inputs(evaluation *e, network *n)
{
    for (int i = 0; i < e->p->input_count; i++) {
        vertex *v = &n->vertices[e->p->steps[i].value];
        if (!tensor_load(n->job, &e->inputs[i], e->inference.types[e->p->steps[i].value].dtype))
            return false;
        v->varies = true;
        v->given = e->inputs[i];
        v->given.rank = e->shapes[i].rank;
        memcpy(v->given.shape, e->shapes[i].sizes, sizeof e->shapes[i].sizes);
    }
    return true;
}

bool network_open(evaluation *e, network *n)
{
    api_job *job = e->job;
    *n = (network){job, e, .vertex_count = sp_graph_value_count(e->p->graph)};
    if (!ALLOCATE(job, n->vertices, n->vertex_count) || !ALLOCATE(job, n->order, n->vertex_count))
        return false;
    if (e->p->refusal)
        return FAIL(job, SP_VALUE_ERROR, e->p->file_field, "%s", e->p->refusal);
    if (!evaluation_check_sizes(e) || !pipeline_load(job, e->p))
        return false;
    if (!load_inputs(e, n))
        return false;
    read_nodes(n);
    if (!read_steps(n) || !follow_needs(n))
        return false;
    for (sp_value value = 1; value < n->vertex_count; value++) {
        vertex *v = &n->vertices[value];
        if (!v->varies || !v->step)
            continue;
        n->order[n->count++] = value;
        find_scaling(n, value);
        find_argument(n, value);
        if (v->node && v->readers == 1 && !v->is_output)
            v->is_about_to_be_rounded = n->vertices[v->last_reader].node->kind == SP_NODE_QUANTIZE;
    }
    return true;
}

/* ---- Running ---- */

/* One node in a graph of its own. */
typedef struct trial_graph {
    api_job *job;
    arena scratch; /* holds all but the output */
    sp_graph *graph;
    const void **inputs;
    int input_count;
    double packing; /* the work of it */
} trial_graph;

static bool begin_graph(api_job *job, int operands, trial_graph *g)
{
    const arena *a = job->arena;
    *g = (trial_graph){job, {a->budget, .held = a->held, .may_grow = a->may_grow, a->context}};
    g->graph = sp_graph_create(
        &(sp_graph_options){.allocator = arena_allocator(&g->scratch), .single_use = true});
    g->inputs = arena_alloc(&g->scratch, (size_t)operands * sizeof(void *));
    return g->inputs != NULL;
}

static sp_value add_operand(trial_graph *g, const tensor *t, bool varies)
{
    sp_shape shape = {t->rank};
    memcpy(shape.sizes, t->shape, sizeof shape.sizes);
    if (varies) {
        g->inputs[g->input_count++] = t->data;
        return sp_graph_input(g->graph, t->dtype, shape);
    }
    g->packing += (double)t->count * WORK_PER_PACKED_WEIGHT;
    return sp_graph_constant(g->graph, t->dtype, shape, t->data);
}

static bool run_graph(trial_graph *g, sp_value output, tensor *out, sp_error *error)
{
    api_job *job = g->job;
    sp_plan_options planning = call_plan_options(job);
    sp_run_options running = call_run_options(job);
    planning.allocator = running.allocator = arena_allocator(&g->scratch);
    sp_graph_output(g->graph, output);
    if (!job_charge_work(job, WORK_PER_NODE + g->packing))
        return false;
    if (!sp_graph_compile(g->graph, &planning, error))
        return false;
    sp_runtime *runtime = sp_graph_reshape(g->graph, NULL, &planning, error);
    if (!runtime || !job_charge_work(job, sp_runtime_work(runtime)))
        return false;
    sp_tensor_type type = sp_runtime_output_type(runtime, 0);
    *out = (tensor){.name = "the output", .dtype = type.dtype, .typed = true, .count = 1};
    for (; out->rank < type.shape.rank; out->rank++)
        out->count *= out->shape[out->rank] = type.shape.sizes[out->rank];
    void *data = tensor_allocate(job, out);
    return data && sp_runtime_run(runtime, g->inputs, &data, &running, error);
}

static run_status finish_graph(trial_graph *g, bool is_defined, sp_value output, tensor *out)
{
    sp_error error = {0};
    tensor result;
    bool ran = is_defined && run_graph(g, output, &result, &error);
    if (g->scratch.state != ARENA_OK)
        g->job->arena->state = g->scratch.state;
    arena_clear(&g->scratch);
    if (ran) {
        *out = result;
        return RUN_DONE;
    }
    if (error.code == SP_VALUE_ERROR || error.code == SP_TYPE_ERROR)
        return g->job->arena->state == ARENA_OK ? RUN_MISFITS : RUN_FAILS;
    if (error.code != SP_OK)
        g->job->error = error;
    return RUN_FAILS;
}

run_status network_run_node(const network *n, sp_value value, const sp_node *node,
                            const tensor *const *operands, tensor *output_out)
{
    if (node->kind == SP_NODE_OPAQUE)
        return RUN_MISFITS;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] != SP_NO_VALUE && is_missing(operands[i]))
            return RUN_MISFITS;
    trial_graph g;
    sp_value *inputs = NULL;
    if (begin_graph(n->job, node->input_count, &g))
        inputs = arena_alloc(&g.scratch, (size_t)node->input_count * sizeof *inputs);
    for (int i = 0; inputs && i < node->input_count; i++) {
        sp_value input = node->inputs[i];
        inputs[i] = input ? add_operand(&g, operands[i], n->vertices[input].varies) : SP_NO_VALUE;
    }
    sp_node copy = *node;
    copy.inputs = inputs;
    sp_value first = inputs ? sp_graph_node(g.graph, &copy) : SP_NO_VALUE;
    return finish_graph(&g, inputs != NULL, first + n->vertices[value].output, output_out);
}

run_status network_run_alone(api_job *job, sp_node node, const tensor *x, tensor *output_out)
{
    trial_graph g;
    bool has_begun = begin_graph(job, 1, &g);
    sp_value input = has_begun ? add_operand(&g, x, true) : SP_NO_VALUE;
    node.inputs = &input;
    node.input_count = 1;
    return finish_graph(&g, has_begun, sp_graph_node(g.graph, &node), output_out);
}

bool network_compute(const network *n, sp_value value, tensor *values)
{
    const sp_node *node = n->vertices[value].node;
    const tensor **operands =
        job_allocate_zeroed(n->job, (size_t)node->input_count * sizeof(tensor *));
    if (!operands)
        return false;
    for (int i = 0; i < node->input_count; i++)
        operands[i] = &values[node->inputs[i]];
    return network_run_node(n, value, node, operands, &values[value]) != RUN_FAILS;
}

static void release_operands(const network *n, sp_value value, tensor *values)
{
    const sp_node *node = n->vertices[value].node;
    for (int i = 0; i < node->input_count; i++) {
        const vertex *read = &n->vertices[node->inputs[i]];
        if (!read->varies || !read->node || read->is_output || read->last_reader != value)
            continue;
        arena_free(n->job->arena, (void *)values[node->inputs[i]].data);
        values[node->inputs[i]] = (tensor){0};
    }
}

tensor *network_begin_values(const network *n)
{
    tensor *values;
    if (!ALLOCATE(n->job, values, n->vertex_count))
        return NULL;
    for (sp_value value = 1; value < n->vertex_count; value++)
        values[value] = n->vertices[value].given;
    return values;
}

tensor *network_run(const network *n, bool keeps_all)
{
    tensor *values = network_begin_values(n);
    for (int i = 0; values && i < n->count; i++) {
        if (!n->vertices[n->order[i]].node)
            continue;
        if (!network_compute(n, n->order[i], values))
            return NULL;
        if (!keeps_all)
            release_operands(n, n->order[i], values);
    }
    return values;
}
