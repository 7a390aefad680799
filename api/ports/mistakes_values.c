/* Mistakes that pass a value through another function: the input's scaling, and activations. */
#include "api/ports/attempt.h"

#include "api/request/json.h"

#include <math.h>

/* Gives the numbers that a value stands for, as float32. */
static bool read_numbers(const attempt *a, sp_value value, const tensor *t, tensor *out)
{
    reading r;
    if (!reading_open(a->w->job, t, a->w->net->vertices[value].scaling, &r))
        return false;
    return reading_store(a->w->job, &r, SP_FLOAT32, (sp_scaling){0}, out);
}

static run_status set_result(attempt *a, const tensor *numbers)
{
    sp_dtype dtype = a->w->net->e->inference.types[a->value].dtype;
    reading r = {*numbers, numbers->data, .scale = 1};
    return reading_store(a->w->job, &r, dtype, a->vertex->scaling, &a->result) ? RUN_DONE
                                                                               : RUN_FAILS;
}

/* ---- The input ---- */

#define EACH(x)                                                                                    \
    {                                                                                              \
        x, x, x                                                                                    \
    }
#define IMAGENET_MEAN(x)                                                                           \
    {                                                                                              \
        0.485 * (x), 0.456 * (x), 0.406 * (x)                                                      \
    }
#define IMAGENET_STD(x)                                                                            \
    {                                                                                              \
        0.229 * (x), 0.224 * (x), 0.225 * (x)                                                      \
    }

/* The port's network sees (x - mean) / std, or the inverse of that. */
static const struct {
    const char *words;
    double mean[3], std[3];
} scalings[] = {
    {"x / 255", EACH(0), EACH(255)},
    {"2x - 1", EACH(0.5), EACH(0.5)},
    {"x / 127.5 - 1", EACH(127.5), EACH(127.5)},
    {"x - 128", EACH(128), EACH(1)},
    {"(x - mean) / std, with ImageNet's values for 0 to 1", IMAGENET_MEAN(1), IMAGENET_STD(1)},
    {"(x - mean) / std, with ImageNet's values for 0 to 255", IMAGENET_MEAN(255),
     IMAGENET_STD(255)},
};

/* Each scaling is tried forward and backward, after the channels in reverse. */
static run_status make_input(attempt *a, int variant)
{
    api_job *job = a->w->job;
    const tensor *given = &a->vertex->given;
    if (a->vertex->node || given->rank < 2)
        return RUN_MISFITS;
    int axis = given->shape[1] == 3 ? 1 : given->rank - 1, row = variant ? (variant - 1) / 2 : 0;
    bool has_colours = given->shape[axis] == 3, is_inverse = variant % 2 == 0;
    if (!has_colours && (variant == 0 || scalings[row].mean[0] != scalings[row].mean[1]))
        return RUN_MISFITS;
    int64_t pitch = 1;
    for (int i = axis + 1; i < given->rank; i++)
        pitch *= given->shape[i];
    tensor numbers, altered;
    if (!read_numbers(a, a->value, given, &numbers))
        return RUN_FAILS;
    altered = numbers;
    const float *from = numbers.data;
    float *to = tensor_allocate(job, &altered);
    for (int64_t i = 0; to && i < given->count && job_tick(job, 4); i++) {
        int64_t channel = has_colours ? i / pitch % 3 : 0;
        double mean = scalings[row].mean[channel], std = scalings[row].std[channel];
        if (variant == 0)
            to[i] = from[i + (2 - 2 * channel) * pitch];
        else
            to[i] = (float)(is_inverse ? from[i] * std + mean : (from[i] - mean) / std);
    }
    if (!to || job->stopped)
        return RUN_FAILS;
    if (variant == 0)
        causes_add(job, a->causes, "channel_order",
                   "your output reads the input's channels in reverse, as BGR for RGB");
    else
        causes_add(job, a->causes, "input_scaling",
                   is_inverse ? "your output lacks a scaling that the model's input has: %s"
                              : "your output scales the input first, as %s; the model does not",
                   scalings[row].words);
    return set_result(a, &altered);
}

const mistake mistake_input = {1 + 2 * COUNT_OF(scalings), make_input, .is_likely = true,
                               .only_rescales = true, .follows_value = true};

/* ---- Activations ---- */

#define CLIP(from, to)                                                                             \
    {                                                                                              \
        SP_NODE_CLIP, .clip = { {.f = (from)}, {.f = (to)} }                                       \
    }
#define FUNCTION(name, ...)                                                                        \
    {                                                                                              \
        SP_NODE_FUNCTION, .function = { SP_FUNCTION_##name, __VA_ARGS__ }                          \
    }

/* A function comes before those that a file may compute on the way to it. */
static const sp_node activations[] = {
    CLIP(-INFINITY, INFINITY),
    CLIP(0, INFINITY),
    CLIP(0, 6),
    FUNCTION(LEAKY_RELU, 0.01),
    FUNCTION(LEAKY_RELU, 0.1),
    FUNCTION(LEAKY_RELU, 0.2),
    FUNCTION(LEAKY_RELU, 0.3),
    FUNCTION(SWISH, 0),
    FUNCTION(HARD_SWISH, 0),
    FUNCTION(GELU, 0),
    FUNCTION(GELU_TANH, 0),
    FUNCTION(ELU, 1),
    FUNCTION(SIGMOID, 0),
    FUNCTION(HARD_SIGMOID, 1 / 6.0, 0.5),
    FUNCTION(HARD_SIGMOID, 0.2, 0.5),
    FUNCTION(TANH, 0),
};

/* Only those that people add by default are tried where the model has none. */
enum { ADDED_ACTIVATIONS = 2 };

static const char *name_node(arena *a, const sp_node *node, sp_dtype dtype)
{
    if (node->kind == SP_NODE_FUNCTION) {
        sp_function kind = node->function.kind;
        if (kind != SP_FUNCTION_LEAKY_RELU && kind != SP_FUNCTION_HARD_SIGMOID)
            return sp_function_name(kind);
        return text_format(a, "%s with a slope of %.3g", sp_function_name(kind),
                           node->function.alpha);
    }
    if (node->kind != SP_NODE_CLIP || sp_dtype_kind(dtype) != 'f')
        return sp_node_kind_name(node->kind);
    double low = node->clip.low.f, high = node->clip.high.f;
    bool is_open = high >= sp_dtype_highest(dtype).f;
    if (low == 0 && (is_open || high == 6))
        return is_open ? "relu" : "relu6";
    return is_open && isinf(low) ? "no activation" : text_format(a, "a clip to %g..%g", low, high);
}

const char *mistakes_name_activation(const network *n, sp_value value)
{
    const vertex *v = &n->vertices[value];
    bool is_one_node = v->node->inputs[0] == v->argument && v->node->kind != SP_NODE_MULTIPLY;
    if (is_one_node)
        return name_node(n->job->arena, v->node, n->e->inference.types[value].dtype);
    for (int i = 0; v->node->kind == SP_NODE_MULTIPLY && i < 2; i++) {
        const sp_node *gate = n->vertices[v->node->inputs[i]].node;
        if (gate && gate->kind == SP_NODE_FUNCTION && v->node->inputs[1 - i] == v->argument)
            return text_format(n->job->arena, "x times %s(x)",
                               sp_function_name(gate->function.kind));
    }
    return "an activation of several nodes";
}

static run_status activate(attempt *a, sp_value argument, const tensor *x, int variant,
                           const char *ours)
{
    api_job *job = a->w->job;
    const char *theirs = name_node(job->arena, &activations[variant], SP_FLOAT32);
    tensor numbers, activated;
    if (is_missing(x) || strcmp(theirs, ours) == 0)
        return RUN_MISFITS;
    if (!read_numbers(a, argument, x, &numbers))
        return RUN_FAILS;
    run_status status = network_run_alone(job, activations[variant], &numbers, &activated);
    if (status != RUN_DONE)
        return status;
    cJSON *cause = causes_add(job, a->causes, "activation",
                              "your output has %s here; the model has %s", theirs, ours);
    if (cause)
        json_add_string(cause, "value", variant == 0 ? "linear" : theirs);
    return set_result(a, &activated);
}

static run_status make_other_activation(attempt *a, int variant)
{
    const vertex *v = a->vertex;
    if (!v->is_activation || !v->ends_function)
        return RUN_MISFITS;
    return activate(a, v->argument, walk_value(a->w, a->trial, v->argument), variant,
                    mistakes_name_activation(a->w->net, a->value));
}

/* Such as the sigmoid of x times sigmoid(x). */
static run_status make_inner_activation(attempt *a, int variant)
{
    const vertex *v = a->vertex;
    if (!v->is_activation || v->ends_function || a->node.input_count != 1)
        return RUN_MISFITS;
    sp_dtype dtype = a->operands[0]->dtype;
    return activate(a, a->node.inputs[0], a->operands[0], variant,
                    name_node(a->w->job->arena, &a->node, dtype));
}

static run_status make_added_activation(attempt *a, int variant)
{
    const vertex *v = a->vertex;
    bool may_have_one = network_filter(a->w->net, a->value) || a->node.kind == SP_NODE_BATCH_NORM ||
                        a->node.kind == SP_NODE_ADD;
    if (!may_have_one || !v->ends_function || v->is_activation)
        return RUN_MISFITS;
    run_status status = attempt_run(a);
    tensor plain = a->result;
    return status == RUN_DONE ? activate(a, a->value, &plain, variant + 1, "none") : status;
}

const mistake mistake_other_activation = {COUNT_OF(activations), make_other_activation,
                                          .habits = COUNT_OF(activations)};
const mistake mistake_inner_activation = {COUNT_OF(activations), make_inner_activation};
const mistake mistake_added_activation = {ADDED_ACTIVATIONS, make_added_activation,
                                          .follows_value = true};
