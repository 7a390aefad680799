/* Mistakes in carrying weights over: their order, and a bias that is lost. */
#include "api/ports/attempt.h"

#include "api/ports/weights.h"
#include "api/request/json.h"

/* Where the elements of a new tensor come from. */
typedef struct gathering {
    int axes;
    int64_t first, shape[TENSOR_MAX_RANK], steps[TENSOR_MAX_RANK];
} gathering;

/* Runs the node with one operand gathered anew, unless that leaves it as it was. */
static run_status run_gathered(attempt *a, int operand, const gathering *g)
{
    api_job *job = a->w->job;
    const tensor *from = a->operands[operand];
    bool moves = false;
    int64_t pitch = 1;
    for (int i = g->axes - 1; i >= 0; pitch *= g->shape[i--])
        moves |= g->shape[i] > 1 && g->steps[i] != pitch;
    if (!moves || is_missing(a->operands[0]))
        return RUN_MISFITS;
    tensor gathered = *from;
    const char *first = (const char *)from->data + (size_t)g->first * sp_dtype_size(from->dtype);
    if (!job_charge_work(job, (double)from->count * 64))
        return RUN_FAILS;
    void *data = tensor_allocate(job, &gathered);
    if (!data || !tensor_gather(job, from->dtype, data, first, g->axes, g->shape, g->steps))
        return RUN_FAILS;
    a->operands[operand] = &gathered;
    run_status status = attempt_run(a);
    a->operands[operand] = from;
    arena_free(job->arena, data);
    return status;
}

/* ---- The filter ---- */

static gathering gather_as_it_is(const tensor *t)
{
    gathering g = {t->rank};
    int64_t pitch = 1;
    for (int i = t->rank - 1; i >= 0; pitch *= t->shape[i--]) {
        g.shape[i] = t->shape[i];
        g.steps[i] = pitch;
    }
    return g;
}

static run_status flip_taps(attempt *a, const filter_view *f)
{
    gathering g = gather_as_it_is(f->values);
    for (int i = f->first_tap_axis; i < f->first_tap_axis + f->tap_axes; i++) {
        g.first += (g.shape[i] - 1) * g.steps[i];
        g.steps[i] = -g.steps[i];
    }
    causes_add(a->w->job, a->causes, "kernel_flipped",
               "your output reverses the filter on every spatial axis; the model does not");
    return run_gathered(a, 1, &g);
}

static run_status swap_taps(attempt *a, const filter_view *f)
{
    gathering g = gather_as_it_is(f->values);
    int width = f->first_tap_axis + f->tap_axes - 1, height = width - 1;
    if (f->tap_axes < 2 || g.shape[height] != g.shape[width])
        return RUN_MISFITS;
    int64_t pitch = g.steps[height];
    g.steps[height] = g.steps[width];
    g.steps[width] = pitch;
    causes_add(a->w->job, a->causes, "filter_layout",
               "your output has the filter's height and width in each other's place, as reversing "
               "all of its axes leaves them");
    return run_gathered(a, 1, &g);
}

static const char *name_blocks(arena *a, const filter_view *f, const int *order)
{
    static const char *const names[] = {"out", "in", "taps"};
    const char *list = "";
    for (int i = 0; i < BLOCK_COUNT; i++)
        if (order[i] != BLOCK_TAPS || f->tap_axes > 0)
            list = text_format(a, "%s%s%s", list, list[0] ? ", " : "", names[order[i]]);
    return list;
}

/* The port either reads our bytes in another order, or reads in our order what it stored in
 * another. */
static run_status reorder_blocks(attempt *a, const filter_view *f, const int *order, bool stores)
{
    api_job *job = a->w->job;
    gathering g = {BLOCK_COUNT};
    int64_t steps[BLOCK_COUNT], pitch = 1;
    for (int i = BLOCK_COUNT - 1; i >= 0; pitch *= f->sizes[order[i--]])
        steps[order[i]] = pitch;
    for (int i = 0; i < BLOCK_COUNT; i++) {
        int block = stores ? order[i] : f->order[i];
        g.shape[i] = f->sizes[block];
        g.steps[i] = stores ? f->steps[block] : steps[block];
    }
    causes_add(job, a->causes, "filter_layout",
               "your output reads the weights as (%s), though they are stored as (%s)",
               name_blocks(job->arena, f, stores ? f->order : order),
               name_blocks(job->arena, f, stores ? order : f->order));
    return run_gathered(a, 1, &g);
}

static const int block_orders[][BLOCK_COUNT] = {
    {BLOCK_TAPS, BLOCK_IN, BLOCK_OUT}, {BLOCK_OUT, BLOCK_IN, BLOCK_TAPS},
    {BLOCK_OUT, BLOCK_TAPS, BLOCK_IN}, {BLOCK_IN, BLOCK_OUT, BLOCK_TAPS},
    {BLOCK_TAPS, BLOCK_OUT, BLOCK_IN}, {BLOCK_IN, BLOCK_TAPS, BLOCK_OUT},
};

enum { TAP_VARIANTS = 2 };

static run_status make_filter_order(attempt *a, int variant)
{
    filter_view f;
    if (!weights_view(a->w->net, a->value, &f))
        return RUN_MISFITS;
    if (variant < TAP_VARIANTS)
        return variant == 0 ? swap_taps(a, &f) : flip_taps(a, &f);
    const int *order = block_orders[(variant - TAP_VARIANTS) / 2];
    /* With one tap, only the order of the other two blocks matters. */
    if (f.sizes[BLOCK_TAPS] == 1 && (variant - TAP_VARIANTS) / 2 >= 2)
        return RUN_MISFITS;
    return reorder_blocks(a, &f, order, variant % 2);
}

const mistake mistake_filter_order = {TAP_VARIANTS + 2 * COUNT_OF(block_orders), make_filter_order,
                                      .habits = TAP_VARIANTS};

/* ---- A dense layer after a flattening ---- */

static run_status make_flatten_order(attempt *a, int variant)
{
    const vertex *vertices = a->w->net->vertices;
    if (!network_filter(a->w->net, a->value) || a->node.kind != SP_NODE_MATMUL)
        return RUN_MISFITS;
    sp_value source = a->node.inputs[0];
    while (walk_value(a->w, a->trial, source)->rank < 3 && vertex_only_moves(&vertices[source]))
        source = vertices[source].node->inputs[0];
    const tensor *image = walk_value(a->w, a->trial, source);
    if (image->rank < 3 || a->operands[0]->rank != 2 || image->count != a->operands[0]->count)
        return RUN_MISFITS;
    int64_t size = image->count / image->shape[0];
    int64_t rows = variant == 0 ? image->shape[1] : size / image->shape[image->rank - 1];
    gathering g = {3, 0, {image->shape[0], size / rows, rows}, {size, 1, size / rows}};
    causes_add(a->w->job, a->causes, "flatten_order",
               "your output flattens this layer's input with its channels %s, but has weights for "
               "the model's order; reorder the weights, or transpose before flattening",
               variant == 0 ? "last" : "first");
    return run_gathered(a, 0, &g);
}

const mistake mistake_flatten_order = {2, make_flatten_order, .is_likely = true};

/* ---- The bias ---- */

static run_status make_no_bias(attempt *a, int variant)
{
    (void)variant;
    if (!network_filter(a->w->net, a->value) || a->node.input_count != 3 || !a->node.inputs[2])
        return RUN_MISFITS;
    a->node.input_count = 2;
    causes_add(a->w->job, a->causes, "bias", "your output leaves out the bias");
    return attempt_run(a);
}

const mistake mistake_no_bias = {1, make_no_bias, .only_rescales = true};
