/* The single changes of convention that are worth trying. */
#include "hypothesis.h"

#include "../codecs/numbers.h"

#include <math.h>

enum { MOST_VALUES = 6, MOST_CHANGES = 2 * MOST_VALUES * MOST_VALUES * MOST_VALUES + 64 };

/* An inferred number must explain more cells than the one that it came from. */
enum { LEAST_CELLS_TO_INFER = 3 };

typedef struct lister {
    const call *call;
    const candidate *theirs;
    const comparison *found;
    changes *out;
} lister;

hypothesis hypothesis_none(const call *c)
{
    hypothesis h = {.op = c->op, .written = c->op.layout, .shaped = c->op.layout};
    h.op.index_order = SP_INDEX_NONE;
    for (int i = 0; i < TENSOR_MAX_RANK; i++)
        h.filter.order[i] = i;
    return h;
}

static hypothesis *add(const lister *l, cause which)
{
    hypothesis *h = &l->out->list[l->out->count++];
    *h = hypothesis_none(l->call);
    h->causes = 1U << which;
    return h;
}

/* ---- The filter ---- */

static void list_filter_orders(const lister *l)
{
    /* The spatial axes move as one block, and each channel axis as another. */
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const call *c = l->call;
    int rank = c->op.rank, others = c->filter.rank - rank;
    int taps =
        c->op.filter_layout == SP_TAPS_LAST ? others : 0; /* a block's number, and its first axis */
    for (int variant = 1; variant < (rank > 1 ? 12 : 6); variant++) {
        const int *blocks = orders[variant % 6];
        if ((others < 2 && blocks[2] != 2) || (others < 1 && blocks[1] != 1))
            continue;
        int64_t *axis = add(l, CAUSE_FILTER_LAYOUT)->filter.order;
        for (int b = 0; b <= others; b++) {
            if (blocks[b] != taps)
                *axis++ = blocks[b] + (blocks[b] > taps ? rank - 1 : 0);
            for (int i = 0; blocks[b] == taps && i < rank; i++)
                *axis++ = taps + (variant < 6 ? i : rank - 1 - i);
        }
    }
}

static void list_filters(const lister *l)
{
    if (!l->call->filter.name)
        return;
    for (int64_t axes = (1 << l->call->op.rank) - 1; axes > 0; axes--)
        add(l, CAUSE_KERNEL_FLIPPED)->filter.flipped = axes;
    list_filter_orders(l);
}

/* ---- Borders ---- */

/* What `op` gives in the first wrong cell, or NaN if too few are wrong to infer anything. */
static double trace_first(const lister *l, const sp_op *op)
{
    const call *c = l->call;
    sp_trace trace = {0};
    if (l->found->on_border + l->found->inside < LEAST_CELLS_TO_INFER ||
        !sp_trace_cell(op, c->input.data, c->filter.data, c->bias.data, l->found->first, &trace,
                       NULL))
        return NAN;
    return (double)exact_of(op->dtype, trace.value);
}

static double first_of_theirs(const lister *l)
{
    return l->found->first < 0 ? NAN : (double)exact_at(&l->theirs->values, l->found->first_theirs);
}

static void add_fill(const lister *l, cause which, sp_fill fill, double value)
{
    const sp_op *op = &l->call->op;
    sp_scalar held = {.f = value};
    if (isnan(value) || !number_convert(&held, SP_FLOAT64, op->dtype) ||
        (fill == op->fill && (fill != SP_FILL_CONSTANT || held.u == op->fill_value.u)))
        return;
    hypothesis *h = add(l, which);
    h->op.fill = fill;
    h->op.fill_value = held;
}

/* A sum is linear in the fill, and a maximum that it changes is the fill itself. */
static double infer_fill(const lister *l)
{
    sp_op op = l->call->op;
    op.fill = SP_FILL_CONSTANT;
    op.fill_value.u = 0;
    double with_zero = trace_first(l, &op);
    if (op.kind != SP_CONV && op.kind != SP_AVG_POOL)
        return op.kind == SP_MAX_POOL && !isnan(with_zero) ? first_of_theirs(l) : NAN;
    op.fill_value.f = 1;
    return round((first_of_theirs(l) - with_zero) / (trace_first(l, &op) - with_zero));
}

static void list_fills(const lister *l)
{
    if (l->call->op.kind == SP_CONV_TRANSPOSE)
        return;
    add_fill(l, CAUSE_PAD_FILL, SP_FILL_CONSTANT, 0);
    for (sp_fill fill = SP_FILL_IGNORED; fill <= SP_FILL_WRAP; fill++)
        add_fill(l, CAUSE_PAD_FILL, fill, 1);
    add_fill(l, CAUSE_PAD_FILL, SP_FILL_CONSTANT, infer_fill(l));
}

static void list_divisors(const lister *l)
{
    sp_op sum = l->call->op;
    if (sum.kind != SP_AVG_POOL)
        return;
    if (sum.fill == SP_FILL_IGNORED || (sum.fill == SP_FILL_CONSTANT && sum.fill_value.f == 0)) {
        add_fill(l, CAUSE_DIVISOR, SP_FILL_CONSTANT, 0);
        add_fill(l, CAUSE_DIVISOR, SP_FILL_IGNORED, 0);
    }
    sum.divisor = 1;
    const double divisors[] = {0, call_taps(l->call), 1,
                               round(trace_first(l, &sum) / first_of_theirs(l))};
    for (int i = 0; i < COUNT_OF(divisors); i++)
        if (fabs(divisors[i]) < 0x1p53 && (int64_t)divisors[i] != l->call->op.divisor)
            add(l, CAUSE_DIVISOR)->op.divisor = (int64_t)divisors[i];
}

/* ---- Values and their order ---- */

static void list_overflows(const lister *l)
{
    const call *c = l->call;
    bool wraps = c->info->family & MORPHOLOGY && sp_dtype_kind(c->op.dtype) != 'f';
    if (wraps ? sp_dtype_size(c->op.dtype) == 8 : !(c->info->family & CONVS))
        return;
    const sp_dtype types[] = {wraps ? c->op.dtype : SP_UINT8, SP_INT8, SP_INT16};
    for (int i = 0; i < (wraps ? 1 : COUNT_OF(types)); i++) {
        for (narrowing how = wraps ? NARROW_NEVER : NARROW_BY_CLAMPING; how <= NARROW_BY_WRAPPING;
             how++) {
            hypothesis *h = add(l, CAUSE_OVERFLOW);
            h->narrowing = how;
            h->narrow_type = types[i];
        }
    }
}

static void list_layouts(const lister *l)
{
    static const struct {
        bool read, written, shaped;
    } swaps[] = {{0, 1, 1}, {0, 1, 0}, {1, 1, 0}, {1, 1, 1}, {1, 0, 0}};
    sp_layout own = l->call->op.layout,
              other = own == SP_CHANNELS_LAST ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST;
    for (int i = 0; i < COUNT_OF(swaps); i++) {
        hypothesis *h = add(l, CAUSE_DATA_LAYOUT);
        h->op.layout = swaps[i].read ? other : own;
        h->written = swaps[i].written ? other : own;
        h->shaped = swaps[i].shaped ? other : own;
    }
}

/* ---- Stride and dilation ---- */

static int64_t *member_of(sp_op *op, int axis, cause which)
{
    return which == CAUSE_STRIDE ? &op->axes[axis].stride : &op->axes[axis].dilation;
}

/* The axis's own value, 1, its neighbours, another axis's, and for a stride the kernel. */
static int list_values(sp_op op, int axis, cause which, int64_t values[MOST_VALUES])
{
    int64_t own = *member_of(&op, axis, which);
    const int64_t wanted[] = {own,
                              1,
                              own + 1,
                              *member_of(&op, op.rank - 1 - axis, which),
                              which == CAUSE_STRIDE ? op.axes[axis].kernel : own,
                              own - 1,
                              2,
                              3,
                              4};
    int count = 0;
    for (int i = 0; i < COUNT_OF(wanted) && count < MOST_VALUES; i++) {
        int seen = 0;
        while (seen < count && values[seen] != wanted[i])
            seen++;
        if (seen == count && wanted[i] >= 1)
            values[count++] = wanted[i];
    }
    return count;
}

static void list_sizes(const lister *l, cause which)
{
    int rank = l->call->op.rank, counts[SP_MAX_RANK], total = 1;
    int64_t values[SP_MAX_RANK][MOST_VALUES];
    for (int i = 0; i < rank; i++)
        total *= counts[i] = list_values(l->call->op, i, which, values[i]);
    for (int number = 1; number < total; number++) {
        sp_op *op = &add(l, which)->op;
        for (int i = 0, rest = number; i < rank; rest /= counts[i++])
            *member_of(op, i, which) = values[i][rest % counts[i]];
    }
}

bool changes_list(const call *c, const candidate *theirs, const comparison *found, changes *out)
{
    const lister l = {c, theirs, found, out};
    *out = (changes){0};
    if (!allocate(c->x, out->list, MOST_CHANGES))
        return false;
    list_filters(&l);
    if (c->info->family & POOLS)
        add(&l, CAUSE_CEIL_MODE)->op.ceil_mode = !c->op.ceil_mode;
    list_divisors(&l);
    list_fills(&l);
    list_overflows(&l);
    list_layouts(&l);
    list_sizes(&l, CAUSE_STRIDE);
    list_sizes(&l, CAUSE_DILATION);
    return true;
}

hypothesis changes_combine(const call *c, hypothesis first, const hypothesis *second)
{
    cause which = (cause)__builtin_ctz(second->causes);
    sp_op changed = second->op;
    first.causes |= second->causes;
    if (which == CAUSE_FILTER_LAYOUT) {
        memcpy(first.filter.order, second->filter.order, sizeof first.filter.order);
    } else if (which == CAUSE_OVERFLOW) {
        first.narrowing = second->narrowing;
        first.narrow_type = second->narrow_type;
    } else if (which == CAUSE_DATA_LAYOUT) {
        first.op.layout = changed.layout;
        first.written = second->written;
        first.shaped = second->shaped;
    } else if (which == CAUSE_STRIDE || which == CAUSE_DILATION) {
        for (int i = 0; i < changed.rank; i++)
            *member_of(&first.op, i, which) = *member_of(&changed, i, which);
    } else if (which == CAUSE_DIVISOR && changed.divisor != c->op.divisor) {
        first.op.divisor = changed.divisor;
    } else { /* a flip or ceil mode is never the second of a pair */
        first.op.fill = changed.fill;
        first.op.fill_value = changed.fill_value;
    }
    return first;
}
