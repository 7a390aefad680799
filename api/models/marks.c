#include "api/models/marks.h"

#include "api/calls/padding.h"

#define SAY(c, ...) text_format((c)->job->arena, __VA_ARGS__)

/* How many nodes are searched for a proof that a value is never negative. */
enum { MOST_SEARCHED_NODES = 256 };

static bool slides(const call *c)
{
    return !(c->info->family & (TRANSPOSED | UNPOOL | ADAPTIVE_POOLS | GLOBAL_POOLS));
}

static bool is_padded(const call *c)
{
    for (int i = 0; i < c->op.rank; i++)
        if (c->geometry.axes[i].before > 0 || c->geometry.axes[i].after > 0)
            return true;
    return false;
}

/* Returns "2 on height and 1 on width" for a member of sp_extent, or NULL if all are 0. */
static const char *list_counts(const call *c, size_t member)
{
    const char *list = NULL;
    for (int i = 0; i < c->op.rank; i++) {
        int64_t count = *(const int64_t *)((const char *)&c->geometry.axes[i] + member);
        if (count > 0)
            list = SAY(c, "%s%s%" PRId64 " on %s", list ? list : "", list ? " and " : "", count,
                       sp_axis_name(&c->op, i));
    }
    return list;
}

/* ---- Amounts ---- */

static bool pads_as(const call *c, sp_pad_mode mode)
{
    sp_op op = c->op;
    op.pad_mode = mode;
    op.ceil_mode = false;
    for (int i = 0; i < op.rank; i++) {
        sp_extent e;
        if (!padding_resolve_axis(op, i, op.axes[i].input, &e))
            return false;
        if (e.before != c->geometry.axes[i].before || e.after != c->geometry.axes[i].after)
            return false;
    }
    return true;
}

static const char *find_uneven(const evaluation *e, const step *s, const call *c)
{
    const char *list = NULL;
    (void)e, (void)s;
    for (int i = 0; i < c->op.rank; i++) {
        const sp_extent *x = &c->geometry.axes[i];
        if (x->before != x->after)
            list = SAY(c, "%s%s%" PRId64 " before and %" PRId64 " after on %s", list ? list : "",
                       list ? ", and " : "", x->before, x->after, sp_axis_name(&c->op, i));
    }
    if (!list)
        return NULL;
    return SAY(c, "It %s %s%s.", c->info->family == TRANSPOSED ? "crops" : "pads", list,
               slides(c) && pads_as(c, SP_PAD_SAME) ? ", as SAME does at this size" : "");
}

static bool computes_its_pad(const evaluation *e, const step *s)
{
    const sp_node *pad = s->pad ? sp_graph_producer(e->p->graph, s->pad->value) : NULL;
    if (!pad || pad->kind != SP_NODE_PAD || pad->input_count < 2 || !pad->inputs[1])
        return false;
    return !sp_graph_known_data(e->p->graph, pad->inputs[1]);
}

/* Uneven amounts that are SAME's count as SAME, however the file spells them. */
static const char *find_size_dependence(const evaluation *e, const step *s, const call *c)
{
    sp_op op = c->op;
    bool says_same = op.pad_mode == SP_PAD_SAME || op.pad_mode == SP_PAD_SAME_LOWER;
    bool is_computed = computes_its_pad(e, s);
    if (!slides(c))
        return NULL;
    if (!says_same) {
        op.pad_mode = SP_PAD_SAME;
        op.ceil_mode = false;
        if (!pads_as(c, SP_PAD_SAME) || (!is_computed && !find_uneven(e, s, c)))
            return NULL;
    }
    for (int i = 0; i < op.rank; i++) {
        /* SAME pads most just past a multiple of the stride, and least at one. */
        const sp_extent *now = &c->geometry.axes[i];
        int64_t multiple = (op.axes[i].input - 1) / op.axes[i].stride * op.axes[i].stride;
        for (int turn = 0; turn < 2; turn++) {
            int64_t size = turn ? multiple + op.axes[i].stride : multiple + 1;
            sp_extent other;
            if (!padding_resolve_axis(op, i, size, &other))
                continue;
            if (other.before + other.after == now->before + now->after)
                continue;
            return SAY(
                c, "At a %s of %" PRId64 ", SAME pads %" PRId64 " before and %" PRId64 " after.%s",
                sp_axis_name(&op, i), size, other.before, other.after,
                says_same || is_computed ? "" : " This model has fixed its amounts.");
        }
    }
    return NULL;
}

static const char *find_dropped(const evaluation *e, const step *s, const call *c)
{
    const char *list = list_counts(c, offsetof(sp_extent, dropped));
    (void)e, (void)s;
    return list ? SAY(c, "No window reads the last cells of its input: %s.", list) : NULL;
}

static const char *find_overhang(const evaluation *e, const step *s, const call *c)
{
    const char *list = list_counts(c, offsetof(sp_extent, overhang));
    (void)e, (void)s;
    return list ? SAY(c, "Ceil mode keeps a last window that reaches past the end: %s.", list)
                : NULL;
}

/* ---- What padded cells hold ---- */

static bool pads_with_zeros(const step *s, const call *c)
{
    if (c->op.fill != SP_FILL_CONSTANT || !is_padded(c))
        return false;
    if (sp_dtype_kind(c->op.dtype) == 'f')
        return c->op.fill_value.f == 0;
    return c->op.fill_value.i == c->op.quantization.input_zero_point ||
           (s->input_count > 0 && c->op.fill_value.i == s->inputs[0]->scaling.zero_point);
}

static bool is_never_negative(const evaluation *e, sp_value value, int *nodes_left)
{
    const sp_node *node = sp_graph_producer(e->p->graph, value);
    if (!node || --*nodes_left < 0)
        return false;
    switch (node->kind) {
    case SP_NODE_CLIP:
        return sp_dtype_kind(e->inference.types[value].dtype) == 'f' && node->clip.low.f >= 0;
    case SP_NODE_FUNCTION:
        return node->function.kind == SP_FUNCTION_SIGMOID ||
               node->function.kind == SP_FUNCTION_ABS ||
               node->function.kind == SP_FUNCTION_HARD_SIGMOID;
    case SP_NODE_WINDOW:
        if (node->window.kind != SP_MAX_POOL)
            return false;
        /* fall through */
    case SP_NODE_TRANSPOSE:
    case SP_NODE_RESHAPE:
    case SP_NODE_SLICE:
    case SP_NODE_SPLIT:
    case SP_NODE_QUANTIZE:
    case SP_NODE_DEQUANTIZE:
        return is_never_negative(e, node->inputs[0], nodes_left);
    case SP_NODE_CONCAT:
        for (int i = 0; i < node->input_count; i++)
            if (!is_never_negative(e, node->inputs[i], nodes_left))
                return false;
        return true;
    default:
        return false;
    }
}

static bool reads_no_negatives(const evaluation *e, const step *s, const call *c)
{
    int nodes_left = MOST_SEARCHED_NODES;
    if (s->input_count == 0)
        return false;
    if (sp_dtype_kind(c->op.dtype) != 'f' && c->op.fill_value.i == sp_dtype_lowest(c->op.dtype).i)
        return true;
    const activation *fused = s->inputs[0]->activation;
    return (fused && fused->low >= 0) || is_never_negative(e, s->inputs[0]->value, &nodes_left);
}

static bool is_zero_padded_maximum(const step *s, const call *c)
{
    return c->info->family == MAX_POOL && strcmp(s->op, "pad") != 0 && pads_with_zeros(s, c);
}

static const char *find_zero_pad(const evaluation *e, const step *s, const call *c)
{
    if (!is_zero_padded_maximum(s, c) || reads_no_negatives(e, s, c))
        return NULL;
    return "It pads with zeros, which win wherever a window's real cells are all negative.";
}

static const char *find_harmless_zero_pad(const evaluation *e, const step *s, const call *c)
{
    if (!is_zero_padded_maximum(s, c) || !reads_no_negatives(e, s, c))
        return NULL;
    return "It pads with zeros, but its input is never negative, so they change nothing.";
}

static const char *find_divisor(const evaluation *e, const step *s, const call *c)
{
    if (c->info->family != AVG_POOL || strcmp(s->op, "pad") == 0)
        return NULL;
    if (c->op.divisor)
        return SAY(c, "It divides each sum by %" PRId64 ".", c->op.divisor);
    if (!is_padded(c) && !find_overhang(e, s, c))
        return NULL;
    return c->op.fill == SP_FILL_IGNORED || !is_padded(c)
               ? "It divides each sum by the number of real cells."
               : "It divides each sum by the number of cells, padding included.";
}

static const char *find_fill(const evaluation *e, const step *s, const call *c)
{
    (void)e;
    if (!slides(c) || !is_padded(c) || c->op.fill == SP_FILL_IGNORED || pads_with_zeros(s, c))
        return NULL;
    return SAY(c, c->op.fill == SP_FILL_CONSTANT ? "It pads with %s." : "It pads in %s mode.",
               padding_fill_text(c->job->arena, &c->op));
}

const mark marks[MARK_COUNT] = {
    {"uneven", 'U', "One side gets more padding, which a single number of cells cannot say.",
     find_uneven},
    {"size_dependent", 'S', "These are SAME's amounts, which change with the input's size.",
     find_size_dependence},
    {"dropped", 'D', "No window reads the last cells. Ceil mode or SAME may add one that does.",
     find_dropped},
    {"overhang", 'O', "Ceil mode keeps a last window that reaches past the end.", find_overhang},
    {"divisor", 'A', "Frameworks differ in whether an average counts the cells outside its input.",
     find_divisor},
    {"zero_pad", 'Z', "Zeros come before a max pool and can win. A pool's own padding never does.",
     find_zero_pad},
    {"harmless_zero_pad", 'z', "Zeros come before a max pool, but its input is never negative.",
     find_harmless_zero_pad},
    {"fill", 'F', "The padding is not zeros.", find_fill},
};

const char *marks_find(const evaluation *e, const step *s, const mark *m)
{
    const outcome *o = evaluation_outcome(e, s);
    return o->reports_padding && o->window ? m->find(e, s, o->window) : NULL;
}
