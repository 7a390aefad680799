/* Causes that place the windows elsewhere, or treat their padded cells otherwise. */
#include "api/diagnosis/cause.h"

#include "api/base/numbers.h"
#include "api/calls/dialect.h"
#include "api/calls/padding.h"
#include "api/request/json.h"

#include <math.h>

/* What `h` gives in the first wrong cell, or NaN if too few are wrong to infer anything. */
static double expect_first(const variants *v, const hypothesis *h)
{
    computation k;
    ruling r;
    if (v->found->wrong < LEAST_CELLS_TO_INFER)
        return NAN;
    hypothesis placed = *h;
    placed.layout = v->truth->h->layout;
    if (!computation_begin(v->truth->inquiry, &placed, &k))
        return NAN;
    judge j = judge_begin(&k, NULL);
    judge_cell(&j, &v->found->first.cell, &r);
    return (double)r.expected.value;
}

/* ---- ceil_mode ---- */

static void list_ceil_mode(variants *v)
{
    variants_add(v)->other_ceil_mode = true;
}

static const char *say_ceil_mode(const call *c, const hypothesis *h, cJSON *entry)
{
    static const char *const words[] = {"down", "up (ceil mode)"};
    bool theirs = hypothesis_op(c, h).ceil_mode;
    json_add(entry, "value", cJSON_CreateBool(theirs));
    return SAY(c, "your output rounds the number of windows %s; this %s call rounds it %s",
               words[theirs], c->dialect->title, words[!theirs]);
}

const cause cause_ceil_mode = {
    .name = "ceil_mode",
    .families = POOLS | LP_POOL,
    MEMBER(other_ceil_mode),
    .changes_windows = true,
    .may_keep_padding = true,
    .list = list_ceil_mode,
    .say = say_ceil_mode,
};

/* ---- divisor ---- */

static void list_divisors(variants *v)
{
    const sp_op *op = &v->call->op;
    if (op->divisor || op->fill == SP_FILL_IGNORED)
        variants_add(v)->divisor.cells = COUNT_ALL_CELLS;
    if (op_fill_adds_nothing(op) && (op->divisor || op->fill != SP_FILL_IGNORED))
        variants_add(v)->divisor.cells = COUNT_REAL_CELLS;
    double sum = expect_first(v, &(hypothesis){.divisor.value = 1});
    const double divisors[] = {call_taps(v->call), 1,
                               round(sum / (double)v->found->first.ruling.got)};
    for (int i = 0; i < COUNT_OF(divisors); i++)
        if (fabs(divisors[i]) < 0x1p53 && divisors[i] != 0 && (int64_t)divisors[i] != op->divisor)
            variants_add(v)->divisor.value = (int64_t)divisors[i];
}

static bool overhangs(const sp_op *op)
{
    sp_geometry geometry = {0};
    sp_resolve(op, &geometry, NULL);
    for (int i = 0; i < op->rank; i++)
        if (geometry.axes[i].overhang > 0)
            return true;
    return false;
}

static const char *divisor_text(const call *c, const sp_op *op)
{
    if (op->divisor)
        return SAY(c, "%" PRId64 "%s", op->divisor,
                   overhangs(op) ? ", even where the last window overhangs the padded input" : "");
    if (op->fill == SP_FILL_IGNORED)
        return "the number of real cells";
    return overhangs(op) ? "the number of cells, which includes padding but not the overhang"
                         : "the number of cells, padding included";
}

static const char *say_divisor(const call *c, const hypothesis *h, cJSON *entry)
{
    sp_op op = hypothesis_op(c, h);
    if (op.divisor)
        json_add_integer(entry, "value", op.divisor);
    else
        json_add_string(entry, "value", op.fill == SP_FILL_IGNORED ? "real_cells" : "all_cells");
    return SAY(c, "your output divides each window's sum by %s; %s divides by %s",
               divisor_text(c, &op), c->dialect->title, divisor_text(c, &c->op));
}

const cause cause_divisor = {
    .name = "divisor",
    .families = AVG_POOL | GLOBAL_AVG,
    MEMBER(divisor),
    .changes_windows = true,
    .list = list_divisors,
    .say = say_divisor,
};

/* ---- pad_fill ---- */

static void add_fill(variants *v, sp_fill fill, double number)
{
    const sp_op *op = &v->call->op;
    sp_scalar value = {.f = number};
    if (isnan(number) || !number_convert(&value, SP_FLOAT64, op->dtype))
        return;
    if (fill == op->fill && (fill != SP_FILL_CONSTANT || value.u == op->fill_value.u))
        return;
    /* Between zeros and nothing a sum cannot tell, and an average differs only in its divisor. */
    sp_op filled = *op;
    filled.fill = fill;
    filled.fill_value = value;
    bool sums_nothing = v->truth->inquiry->sums && op_fill_adds_nothing(op);
    if (sums_nothing && op_fill_adds_nothing(&filled))
        return;
    /* A raw 0 in place of the zero point has a cause of its own. */
    if (sums_nothing && op->fill == SP_FILL_CONSTANT && fill == SP_FILL_CONSTANT && number == 0)
        return;
    hypothesis *h = variants_add(v);
    h->fill.given = true;
    h->fill.kind = fill;
    h->fill.value = value;
}

/* A sum is linear in the fill, and a maximum that it changes is the fill itself. */
static double infer_fill(const variants *v)
{
    double got = (double)v->found->first.ruling.got;
    if (v->call->op.kind == SP_MAX_POOL && v->found->wrong >= LEAST_CELLS_TO_INFER)
        return got;
    if (!v->truth->inquiry->sums || v->call->op.kind == SP_LP_POOL || call_is_quantized(v->call))
        return NAN;
    hypothesis h = {.fill = {true, SP_FILL_CONSTANT}};
    double with_zero = expect_first(v, &h);
    h.fill.value.f = 1;
    return round((got - with_zero) / (expect_first(v, &h) - with_zero));
}

static void list_fills(variants *v)
{
    add_fill(v, SP_FILL_CONSTANT, 0);
    if (v->call->op.kind != SP_CONV)
        add_fill(v, SP_FILL_IGNORED, 0);
    add_fill(v, SP_FILL_CONSTANT, 1);
    for (sp_fill fill = SP_FILL_REFLECT; fill <= SP_FILL_WRAP; fill++)
        add_fill(v, fill, 0);
    if (call_is_quantized(v->call) && v->call->op.kind == SP_MAX_POOL)
        add_fill(v, SP_FILL_CONSTANT, v->call->op.quantization.input_zero_point);
    double inferred = infer_fill(v);
    if (inferred != 0)
        add_fill(v, SP_FILL_CONSTANT, inferred);
}

static const char *fill_text(const call *c, const sp_op *op)
{
    if (op->fill == SP_FILL_IGNORED)
        return "ignores padded cells";
    return SAY(c, op->fill == SP_FILL_CONSTANT ? "pads with %s" : "pads as NumPy's %s mode does",
               padding_fill_text(c->job->arena, op));
}

static const char *say_fill(const call *c, const hypothesis *h, cJSON *entry)
{
    sp_op op = hypothesis_op(c, h);
    padding_add_fill(entry, "value", &op);
    return SAY(c, "your output %s; %s %s", fill_text(c, &op), c->dialect->title,
               fill_text(c, &c->op));
}

/* With one cell of padding, for one, the edge and symmetric modes are the same. */
static bool fills_differ(const hypothesis *a, const hypothesis *b)
{
    return a->fill.kind != b->fill.kind || a->fill.value.u != b->fill.value.u;
}

const cause cause_pad_fill = {
    .name = "pad_fill",
    .families = SLIDING_FAMILIES & ~TRANSPOSED,
    MEMBER(fill),
    .changes_windows = true,
    .differ = fills_differ,
    .list = list_fills,
    .say = say_fill,
};

/* ---- stride and dilation ---- */

enum { MOST_VALUES = 6 };

static int64_t step_of(const sp_op *op, int axis, bool strides)
{
    return strides ? op->axes[axis].stride : op->axes[axis].dilation;
}

/* The axis's own value, 1, its neighbours, another axis's, and for a stride the kernel. */
static int list_values(const sp_op *op, int axis, bool strides, int64_t values[MOST_VALUES])
{
    int64_t own = step_of(op, axis, strides), others = step_of(op, op->rank - 1 - axis, strides);
    int64_t kernel = strides ? op->axes[axis].kernel : own;
    const int64_t wanted[] = {own, 1, own + 1, others, kernel, own - 1, 2, 3, 4};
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

static void list_steps(variants *v)
{
    bool strides = v->current == &cause_stride;
    int rank = v->call->op.rank, counts[SP_MAX_RANK], total = 1;
    int64_t values[SP_MAX_RANK][MOST_VALUES];
    for (int i = 0; i < rank; i++) {
        counts[i] = list_values(&v->call->op, i, strides, values[i]);
        total *= counts[i];
    }
    for (int number = 1; number < total; number++) {
        hypothesis *h = variants_add(v);
        for (int i = 0, rest = number; i < rank; rest /= counts[i++])
            (strides ? h->stride : h->dilation)[i] = values[i][rest % counts[i]];
    }
}

static const char *say_steps(const call *c, const hypothesis *h, bool strides, cJSON *entry)
{
    const int64_t *theirs = strides ? h->stride : h->dilation;
    int64_t ours[SP_MAX_RANK];
    for (int i = 0; i < c->op.rank; i++)
        ours[i] = step_of(&c->op, i, strides);
    json_add_integers(entry, "value", theirs, c->op.rank);
    return SAY(c, "your output has a %s of %s%s; this %s call has %s",
               strides ? "stride" : "dilation", text_sizes(c->job->arena, theirs, c->op.rank),
               h->padding.stops_early ? ", though not the size that goes with it" : "",
               c->dialect->title, text_sizes(c->job->arena, ours, c->op.rank));
}

static const char *say_stride(const call *c, const hypothesis *h, cJSON *entry)
{
    return say_steps(c, h, true, entry);
}

static const char *say_dilation(const call *c, const hypothesis *h, cJSON *entry)
{
    return say_steps(c, h, false, entry);
}

const cause cause_stride = {
    .name = "stride",
    .families = SLIDING_FAMILIES,
    MEMBER(stride),
    .changes_windows = true,
    .may_keep_padding = true,
    .list = list_steps,
    .say = say_stride,
};

const cause cause_dilation = {
    .name = "dilation",
    .families = SLIDING_FAMILIES,
    MEMBER(dilation),
    .changes_windows = true,
    .may_keep_padding = true,
    .list = list_steps,
    .say = say_dilation,
};

/* ---- pad_split and pad_amount, whose variants depend on the other causes: see paddings.h ---- */

static const char *say_padding(const call *c, const hypothesis *h, cJSON *entry)
{
    const char *verb = c->op.kind == SP_CONV_TRANSPOSE ? "crops" : "pads", *list = "";
    cJSON *pairs = json_add(entry, "value", cJSON_CreateArray());
    for (int i = 0; i < c->op.rank; i++) {
        const sp_extent *ours = &c->geometry.axes[i];
        const char *axis = sp_axis_name(&c->op, i);
        pads theirs = h->padding.axes[i];
        json_add_integers(pairs, NULL, (int64_t[]){theirs.before, theirs.after}, 2);
        if (theirs.before == ours->before && theirs.after == ours->after)
            continue;
        if (list[0])
            list = SAY(
                c, "%s. On %s it is %" PRId64 " and %" PRId64 ", against %" PRId64 " and %" PRId64,
                list, axis, theirs.before, theirs.after, ours->before, ours->after);
        else
            list = SAY(c,
                       "your output %s %" PRId64 " before and %" PRId64
                       " after on %s; %s %s %" PRId64 " before and %" PRId64 " after",
                       verb, theirs.before, theirs.after, axis, c->dialect->title, verb,
                       ours->before, ours->after);
    }
    return list;
}

const cause cause_pad_split = {
    .name = "pad_split",
    .families = SLIDING_FAMILIES,
    MEMBER(padding),
    .changes_windows = true,
    .say = say_padding,
};

const cause cause_pad_amount = {
    .name = "pad_amount",
    .families = SLIDING_FAMILIES,
    MEMBER(padding),
    .changes_windows = true,
    .say = say_padding,
};
