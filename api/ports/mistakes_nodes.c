/* Mistakes that give a node other options, or leave it out. */
#include "api/ports/attempt.h"

#include "api/ports/geometry.h"
#include "api/request/json.h"

#include <math.h>

/* ---- Windows ---- */

static run_status alter_window(attempt *a, int variant, const call *theirs)
{
    if (!a->vertex->window)
        return RUN_MISFITS;
    call c = *a->vertex->window;
    sp_op op;
    if (!geometry_resize(&c, a->operands[0]))
        return RUN_MISFITS;
    if (theirs ? !geometry_adopt(&c, theirs, &op, a->causes)
               : !geometry_vary(&c, variant, &op, a->causes))
        return RUN_MISFITS;
    network_copy_geometry(&a->node.window, &op);
    return attempt_run(a);
}

static run_status make_window(attempt *a, int variant)
{
    return alter_window(a, variant, NULL);
}

static run_status make_their_window(attempt *a, int variant)
{
    return a->how->theirs ? alter_window(a, variant, a->how->theirs) : RUN_MISFITS;
}

const mistake mistake_their_window = {1, make_their_window, .is_likely = true};
const mistake mistake_window = {GEOMETRY_VARIANTS, make_window, .habits = GEOMETRY_VARIANTS,
                                .is_likely = true};

/* ---- Epsilon ---- */

static const struct {
    double value;
    const char *whose;
} epsilons[] = {{1e-3, ", as Keras does by default"},
                {1e-5, ", as PyTorch does by default"},
                {1e-6, ""},
                {1e-4, ""}};

static run_status make_epsilon(attempt *a, int variant)
{
    double *epsilon = a->node.kind == SP_NODE_BATCH_NORM   ? &a->node.batch_norm.epsilon
                      : a->node.kind == SP_NODE_LAYER_NORM ? &a->node.layer_norm.epsilon
                                                           : NULL;
    double theirs = epsilons[variant].value;
    if (!epsilon || fabs(*epsilon - theirs) < theirs / 100)
        return RUN_MISFITS;
    cJSON *cause = causes_add(a->w->job, a->causes, "epsilon",
                              "your output adds %g to the variance%s; the model adds %g", theirs,
                              epsilons[variant].whose, *epsilon);
    if (cause)
        json_add_number(cause, "value", SP_FLOAT64, (sp_scalar){.f = theirs});
    *epsilon = theirs;
    return attempt_run(a);
}

const mistake mistake_epsilon = {COUNT_OF(epsilons), make_epsilon, .habits = 2,
                                 .only_rescales = true};

/* ---- The options of other nodes ---- */

static const struct {
    sp_interpolation interpolation;
    sp_coordinates coordinates;
    sp_nearest_rule nearest;
} resizes[] = {
    {SP_LINEAR, SP_HALF_PIXEL},
    {SP_LINEAR, SP_ALIGN_CORNERS},
    {SP_LINEAR, SP_ASYMMETRIC},
    {SP_NEAREST, SP_ASYMMETRIC, SP_FLOOR},
    {SP_NEAREST, SP_HALF_PIXEL_UNSHIFTED, SP_FLOOR},
    {SP_NEAREST, SP_ALIGN_CORNERS, SP_TIES_UP},
};

static const char *describe_resize(arena *a, const sp_resize *r)
{
    static const char *const interpolations[] = {"to the nearest cell", "linearly", "cubically"};
    const char *coordinates = r->coordinates == SP_ALIGN_CORNERS   ? "with aligned corners"
                              : r->coordinates == SP_ASYMMETRIC    ? "without half-pixel centres"
                              : r->coordinates == SP_WITHIN_REGION ? "within a region"
                                                                   : "with half-pixel centres";
    return text_format(a, "%s, %s", interpolations[r->interpolation], coordinates);
}

static bool alter_resize(attempt *a, int variant)
{
    api_job *job = a->w->job;
    sp_resize *theirs = &a->node.resize;
    theirs->interpolation = resizes[variant].interpolation;
    theirs->coordinates = resizes[variant].coordinates;
    theirs->nearest = resizes[variant].nearest;
    const char *words = describe_resize(job->arena, theirs);
    const char *ours = describe_resize(job->arena, &a->vertex->node->resize);
    causes_add(job, a->causes, "resize", "your output resizes %s; the model resizes %s", words,
               ours);
    return strcmp(words, ours) != 0;
}

static bool alter_blocks(attempt *a)
{
    static const char *const modes[] = {"DCR, as TensorFlow does", "CRD, as PyTorch does"};
    bool theirs = a->node.blocks.channels_outermost = !a->node.blocks.channels_outermost;
    causes_add(a->w->job, a->causes, "channel_order",
               "your output orders the channels of a block as %s; the model orders them as %s",
               modes[theirs], modes[!theirs]);
    return true;
}

static bool alter_softmax(attempt *a, int axis)
{
    int rank = a->operands[0]->rank;
    sp_axis_list *axes = &a->node.axes;
    if (axis >= rank || (axes->count == 1 && (axes->items[0] + rank) % rank == axis))
        return false;
    *axes = (sp_axis_list){1, {axis}};
    causes_add(a->w->job, a->causes, "axis", "your output takes the softmax along axis %d of %s",
               axis, tensor_shape_text(a->w->job, a->operands[0]));
    return true;
}

static bool alter_concat(attempt *a)
{
    if (a->node.quantized.rule != SP_NOT_QUANTIZED)
        return false;
    for (int i = 0, j = a->node.input_count - 1; i < j; i++, j--) {
        const tensor *first = a->operands[i];
        a->operands[i] = a->operands[j];
        a->operands[j] = first;
    }
    causes_add(a->w->job, a->causes, "channel_order",
               "your output joins the inputs in the opposite order");
    return a->node.input_count > 1;
}

static run_status make_option(attempt *a, int variant)
{
    bool is_altered = false;
    if (a->node.kind == SP_NODE_RESIZE)
        is_altered = alter_resize(a, variant);
    else if (a->node.kind == SP_NODE_SOFTMAX)
        is_altered = alter_softmax(a, variant);
    else if (a->node.kind == SP_NODE_BLOCKS && variant == 0)
        is_altered = alter_blocks(a);
    else if (a->node.kind == SP_NODE_CONCAT && variant == 0)
        is_altered = alter_concat(a);
    return is_altered ? attempt_run(a) : RUN_MISFITS;
}

const mistake mistake_option = {COUNT_OF(resizes), make_option, .habits = COUNT_OF(resizes),
                                .is_likely = true};

/* ---- A node that is left out ---- */

/* The variant is the operand that passes through. */
static run_status make_omission(attempt *a, int variant)
{
    sp_node_kind kind = a->node.kind;
    bool may_be_omitted = kind == SP_NODE_BATCH_NORM || kind == SP_NODE_LAYER_NORM ||
                          kind == SP_NODE_LOCAL_NORM || kind == SP_NODE_SOFTMAX ||
                          (kind >= SP_NODE_DIVIDE && !a->vertex->is_activation);
    if (!may_be_omitted || variant >= a->node.input_count)
        return RUN_MISFITS;
    const vertex *kept = &a->w->net->vertices[a->node.inputs[variant]];
    const tensor *own = &a->w->findings[a->value].value;
    if (!kept->varies || kept->scaling.scale > 0 || is_missing(a->operands[variant]))
        return RUN_MISFITS;
    if (!is_missing(own) && own->count != a->operands[variant]->count)
        return RUN_MISFITS;
    causes_add(a->w->job, a->causes, "missing_layer", "your output leaves out this %s",
               sp_node_kind_name(kind));
    a->result = *a->operands[variant];
    return RUN_DONE;
}

const mistake mistake_omission = {2, make_omission, .only_rescales = true};
