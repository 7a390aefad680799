/* Runs a planned pipeline. A value's memory goes back to the pool after its last reader, so the
 * next step finds it there, still in cache. */
#include "pipeline.h"

/* The tensor's axes from the slowest in memory to the fastest. */
static void list_axes(const tensor *t, bool swapped, int order[TENSOR_MAX_RANK])
{
    const char *channels = swapped ? strchr(t->layout, 'C') : NULL;
    int moved = channels ? (int)(channels - t->layout) : t->rank - 1;
    for (int i = 0; i < t->rank; i++)
        order[i] = i == t->rank - 1 ? moved : i + (i >= moved);
}

/* The node's values, stretched to the shape of `like` and in the order asked for. Sets *copy_out if
 * that takes a copy. */
static const void *fetch(pipeline *p, node *n, const tensor *like, bool swapped, void **copy_out)
{
    const tensor *from = &n->value;
    if (!n->op) {
        exchange_time(p->x, &p->x->compute);
        if (!tensor_load(p->x, n->given, p->dtype))
            return NULL;
        n->value.data = n->given->data;
        exchange_time(p->x, &p->x->decode);
    }
    int order[TENSOR_MAX_RANK] = {0};
    int64_t by_axis[TENSOR_MAX_RANK] = {0}, shape[TENSOR_MAX_RANK], steps[TENSOR_MAX_RANK],
            step = 1;
    list_axes(from, n->swapped, order);
    for (int i = from->rank - 1; i >= 0; step *= from->shape[order[i--]])
        by_axis[order[i] + like->rank - from->rank] = from->shape[order[i]] > 1 ? step : 0;

    bool in_order = true;
    list_axes(like, swapped, order);
    step = 1;
    for (int i = like->rank - 1; i >= 0; step *= shape[i--]) {
        shape[i] = like->shape[order[i]];
        steps[i] = by_axis[order[i]];
        in_order &= shape[i] == 1 || steps[i] == step;
    }
    if (in_order)
        return from->data;
    *copy_out = arena_alloc(p->x->arena, tensor_bytes(like).size);
    if (!*copy_out ||
        !tensor_gather(p->x, p->dtype, *copy_out, from->data, like->rank, shape, steps))
        return NULL;
    return *copy_out;
}

static void release(const pipeline *p, node *operand, const node *host)
{
    if (operand && operand->op && !operand->wanted && operand->last_reader == host) {
        arena_free(p->x->arena, (void *)operand->value.data);
        operand->value.data = NULL;
    }
}

static bool finish(pipeline *p, const node *n, char *output, const char *input)
{
    int64_t size = (int64_t)sp_dtype_size(p->dtype);
    for (slice s = {0}; exchange_next_slice(p->x, &s, n->value.count);) {
        sp_epilogue part = n->epilogue;
        part.other = part.other ? (const char *)part.other + s.first * size : NULL;
        sp_finish(p->dtype, output + s.first * size, input + s.first * size, s.end - s.first,
                  &part);
    }
    return !p->x->stopped;
}

static bool run_host(pipeline *p, node *n)
{
    exchange *x = p->x;
    void *copies[2] = {0}, *output = arena_alloc_resident(x->arena, tensor_bytes(&n->value).size);
    const void *input =
        output ? fetch(p, n->input, &n->input->value, p->swapped, &copies[0]) : NULL;
    if (!input || !exchange_continue(x) ||
        (n->other && !(n->epilogue.other = fetch(p, n->other, &n->value, p->swapped, &copies[1]))))
        return false;

    sp_run_options options = call_run_options(x);
    options.epilogue = n->other || n->epilogue.clips ? &n->epilogue : NULL;
    if (n->call ? !sp_plan_run(n->call->plan, input, output, NULL, &options, &x->error)
                : !finish(p, n, output, input))
        return false;
    n->result->value.data = output;
    n->result->swapped = p->swapped;
    arena_free(x->arena, copies[0]);
    arena_free(x->arena, copies[1]);
    release(p, n->input, n);
    release(p, n->other, n);
    return true;
}

bool pipeline_run(pipeline *p)
{
    for (node *n = p->nodes; n < p->nodes + p->count; n++)
        if (n->op && n->host == n && !run_host(p, n))
            return pipeline_blame(p, n);
    for (int i = 0; i < p->output_count; i++) {
        node *n = p->outputs[i];
        void *copy = NULL;
        if (!fetch(p, n, &n->value, false, &copy))
            return false;
        if (copy) {
            arena_free(p->x->arena, (void *)n->value.data);
            n->value.data = copy;
        }
        n->swapped = false;
    }
    exchange_time(p->x, &p->x->compute);
    return true;
}

tensor *pipeline_results(const pipeline *p)
{
    tensor *results;
    if (!allocate(p->x, results, p->output_count))
        return NULL;
    for (int i = 0; i < p->output_count; i++)
        results[i] = p->outputs[i]->value;
    results[0].name = "output";
    return results;
}
