/* Fuses steps, plans those that are left, and holds the whole against the limits. */
#include "pipeline.h"

enum { WIDE_GROUP = 16 };

static bool can_fold_into(const node *host)
{
    const sp_op *op = host->call && !host->norm ? &host->call->op : NULL;
    return op && host->result == host && (op->kind == SP_CONV || op->kind == SP_CONV_TRANSPOSE) &&
           op->filter_layout != SP_TAPS_ONLY && op->dtype != SP_FLOAT16 &&
           op->precision == SP_PRECISION_NATIVE;
}

/* A host does its own op, then batch norm, then a sum, then a clip. */
static bool can_fuse(const node *n)
{
    const node *host = n->input->host;
    if (!host->op || n->input->readers > 1 || n->input->wanted)
        return false;
    if (n->call)
        return n->norm && can_fold_into(host);
    return !host->epilogue.clips &&
           (!n->other || (!host->other && (!n->other->op || n->other->host < host)));
}

static void fuse(node *n)
{
    n->result = n->host = n;
    if (n->op && can_fuse(n)) {
        node *host = n->host = n->input->host;
        host->result = n;
        host->norm = n->norm ? n->norm : host->norm;
        if (n->other) {
            host->other = n->other;
            host->epilogue.subtracts = n->epilogue.subtracts;
        } else if (n->epilogue.clips) {
            host->epilogue.clips = true;
            host->epilogue.low = n->epilogue.low;
            host->epilogue.high = n->epilogue.high;
        }
    }
}

/* The kernels of wide convolutions want channels last. Transposing once beats doing so per tile. */
static bool should_swap(const pipeline *p)
{
    int wide = 0;
    for (const node *n = p->nodes; n < p->nodes + p->count; n++)
        wide += n->call && n->call->op.layout == SP_CHANNELS_FIRST &&
                n->call->op.channels / n->call->geometry.groups >= WIDE_GROUP;
    return wide > 1;
}

static bool borrow_plan(call *c, const sp_plan *lender)
{
    int64_t sizes[SP_MAX_RANK];
    for (int i = 0; i < c->op.rank; i++)
        sizes[i] = c->op.axes[i].input;
    sp_plan_options options = call_plan_options(c->x);
    c->plan = sp_plan_resize(lender, c->op.batch, sizes, &options, &c->x->error);
    return c->plan && exchange_afford(c->x, sp_plan_work(c->plan));
}

static bool plan_host(pipeline *p, node *n, const sp_plan *lender, arena *keeper)
{
    exchange *x = p->x;
    call *c = n->call;
    if (!exchange_admit(x, NULL, n->op ? "the output" : n->value.name, n->value.count, p->dtype) ||
        !exchange_afford(x, (double)tensor_bytes(&n->value).size * WORK_PER_BYTE_MOVED *
                                (n->other ? 3 : 1)) ||
        !exchange_continue(x))
        return false;
    if (!c)
        return n->op || n->given->fill || n->given->data ||
               tensor_load(x, n->given, p->dtype); /* says that there are no values */
    if (p->swapped)
        c->op.layout = SP_CHANNELS_LAST;
    if (lender)
        return call_admit(c) && borrow_plan(c, lender);
    if (!call_load(c) || (n->norm && !batch_norm_fold(c, n->norm)))
        return false;
    c->plan = call_make_plan(x, &c->op, &c->geometry, c->filter.data, c->bias.data, keeper);
    if (n->norm)
        arena_free(x->arena, (void *)c->filter.data);
    return c->plan != NULL;
}

static size_t bytes_released(const node *operand, const node *host)
{
    return operand && operand->op && !operand->wanted && operand->last_reader == host
               ? tensor_bytes(&operand->value).size
               : 0;
}

/* What the steps' values alone need at once. */
static bool admit_memory(const pipeline *p)
{
    arena *a = p->x->arena;
    size_t held = a->held, limit = pool_request_limit(a->pool);
    for (const node *n = p->nodes; n < p->nodes + p->count; n++) {
        if (!n->op || n->host != n)
            continue;
        held += tensor_bytes(&n->value).size;
        if (held > limit) {
            api_out_of_memory(&(arena){.pool = a->pool, .state = ARENA_TOO_LARGE}, &p->x->error);
            return pipeline_blame(p, n);
        }
        held -=
            bytes_released(n->input, n) + (n->other == n->input ? 0 : bytes_released(n->other, n));
    }
    return true;
}

bool pipeline_plan(pipeline *p, sp_plan *const *lenders, arena *keeper)
{
    node *end = p->nodes + p->count;
    exchange_time(p->x, &p->x->decode);
    p->swapped = should_swap(p);
    for (node *n = p->nodes; n < end; n++)
        fuse(n);
    for (node *n = p->nodes; n < end; n++) {
        if (n->host != n)
            continue;
        if (n->input)
            n->input->last_reader = n;
        if (n->other)
            n->other->last_reader = n;
        if (!plan_host(p, n, lenders && n->op ? lenders[n->step] : NULL, keeper))
            return pipeline_blame(p, n);
    }
    exchange_time(p->x, &p->x->compute);
    return admit_memory(p);
}
