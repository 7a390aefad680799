#include "api/frameworks/translate.h"

#include "api/frameworks/conversion.h"
#include "api/frameworks/size_rule.h"

static void set_usual_fill(sp_op *op)
{
    op->fill = op->kind == SP_CONV ? SP_FILL_CONSTANT : SP_FILL_IGNORED;
    op->fill_value.u = 0;
}

/* Takes `op` if, with the steps as they stand, it gives the call's result and has arguments. */
static bool attempt(translation *t, sp_op op)
{
    bool pads = op.pad_mode != SP_PAD_VALID && op.pad_mode != SP_PAD_EXPLICIT;
    for (int i = 0; i < op.rank && op.pad_mode == SP_PAD_EXPLICIT; i++)
        pads |= op.axes[i].before || op.axes[i].after;
    op.pad_mode = pads ? op.pad_mode : SP_PAD_VALID;
    for (int i = 0; i < op.rank && op.pad_mode != SP_PAD_EXPLICIT; i++)
        op.axes[i].before = op.axes[i].after = 0;
    if (!pads || (op.kind == SP_CONV && op.fill == SP_FILL_IGNORED))
        set_usual_fill(&op);

    translation tried = *t;
    tried.op = op;
    tried.args = cJSON_CreateObject();
    for (int i = 0; i < op.rank; i++)
        if (!holds_at_size(&tried, i, t->source->op.axes[i].input))
            return false;
    if (!t->target->spell(&tried, &op))
        return false;
    *t = tried;
    return true;
}

static bool attempt_mode(translation *t, sp_op op, sp_pad_mode mode)
{
    op.pad_mode = mode;
    op.ceil_mode = false;
    return attempt(t, op);
}

/* The forms that hold for more sizes come first. */
static bool find_forward_arguments(translation *t)
{
    sp_op exact = t->op;
    exact.pad_mode = SP_PAD_EXPLICIT;
    sp_op floored = exact, even = exact;
    for (int i = 0; i < exact.rank; i++) {
        const sp_extent *e = &t->source->geometry.axes[i];
        exact.axes[i].before = floored.axes[i].before = even.axes[i].before = e->before;
        exact.axes[i].after = e->after;
        floored.axes[i].after = e->after + e->overhang;
        even.axes[i].after = e->before;
    }
    sp_op rounded_up = even;
    rounded_up.ceil_mode = t->source->info->family & POOLS;
    floored.ceil_mode = false;
    const sp_op *candidates[] = {&t->op, &exact, &floored, &even, &rounded_up, NULL};
    for (int i = 0; candidates[i]; i++)
        if (attempt(t, *candidates[i]))
            return true;
    return attempt_mode(t, exact, SP_PAD_SAME) || attempt_mode(t, exact, SP_PAD_VALID);
}

/* Moves the padding into a step of its own, ahead of an op that pads nothing. */
static bool pad_first(translation *t)
{
    sp_op op = t->op;
    double taps = call_taps(t->source);
    for (int i = 0; i < op.rank; i++) {
        const sp_extent *e = &t->source->geometry.axes[i];
        int64_t *pair = op.fill == SP_FILL_IGNORED ? t->ignored.axes[i] : t->filled.axes[i];
        pair[0] = e->before;
        pair[1] = e->after;
        t->ignored.axes[i][1] += e->overhang;
    }
    t->divides_by_mask = op.kind == SP_AVG_POOL && !op.divisor && !sides_are_empty(&t->ignored);
    if (attempt_mode(t, op, SP_PAD_VALID))
        return true;
    t->scale = op.divisor ? taps / (double)op.divisor : 0;
    op.divisor = 0;
    return attempt_mode(t, op, SP_PAD_VALID);
}

static bool find_transposed_arguments(translation *t)
{
    sp_op exact = t->op;
    exact.pad_mode = SP_PAD_EXPLICIT;
    sp_op even = exact, sized = exact;
    for (int i = 0; i < exact.rank; i++) {
        const sp_extent *e = &t->source->geometry.axes[i];
        sp_axis plain = {.input = exact.axes[i].input,
                         .kernel = exact.axes[i].kernel,
                         .stride = exact.axes[i].stride,
                         .dilation = exact.axes[i].dilation};
        exact.axes[i] = even.axes[i] = sized.axes[i] = plain;
        exact.axes[i].before = even.axes[i].before = even.axes[i].after = e->before;
        exact.axes[i].after = larger(e->after, 0);
        exact.axes[i].output_padding = larger(-e->after, 0);
        even.axes[i].output_padding = e->before - e->after;
    }
    if (attempt(t, exact) || attempt(t, even) || attempt_mode(t, sized, SP_PAD_SAME))
        return true;
    sp_op whole = sized;
    for (int i = 0; i < exact.rank; i++)
        sized.axes[i].output = t->source->geometry.axes[i].output;
    if (attempt_mode(t, sized, SP_PAD_SAME))
        return true;

    t->arguments_suffice = false;
    for (int i = 0; i < exact.rank; i++) {
        t->cropped.axes[i][0] = exact.axes[i].before;
        t->cropped.axes[i][1] = exact.axes[i].after;
        t->extended.axes[i][1] = exact.axes[i].output_padding;
    }
    return attempt_mode(t, whole, SP_PAD_VALID);
}

static translation begin(const call *source, const framework *target)
{
    arena *a = source->job->arena;
    translation t = {
        .source = source, .target = target, .arena = a, .op = source->op, .code.arena = a};
    t.name = op_of_kind(t.op.kind, t.op.rank)->name;
    t.filter = "w";
    t.op.index_order = SP_INDEX_NONE;
    t.op.layout = target->dialect->layout;
    if (call_is_quantized(source))
        t.op = conversion_real_op(t.op);
    return t;
}

static translation translate_window(const call *source, const framework *target)
{
    translation t = begin(source, target);
    if (source->info->family == LP_POOL && !(target->dialect->families & LP_POOL))
        t.refusal = text_format(t.arena, "samepad knows no Lp pool in %s", target->dialect->title);
    for (int i = 0; i < t.op.rank; i++)
        if (has_empty_window(source, i, t.op.axes[i].input, &source->geometry.axes[i]))
            t.refusal = "a window holds only padding, and the frameworks disagree on its value";
    if (t.op.footprint || (source->footprint.name && sp_dtype_kind(t.op.dtype) != 'f'))
        t.refusal = "an integer filter has no -inf to leave taps out with; set dtype to a float";
    if (!t.refusal)
        target->adapt(&t);
    if (t.refusal)
        return t;

    bool transposed = t.op.kind == SP_CONV_TRANSPOSE;
    t.arguments_suffice = !t.dilates_filter && !t.splits_groups;
    bool found = transposed ? find_transposed_arguments(&t) : find_forward_arguments(&t);
    if (!found && !transposed) {
        t.arguments_suffice = false;
        found = pad_first(&t);
    }
    if (!found)
        t.refusal =
            text_format(t.arena, "%s has no arguments for this call", target->dialect->title);
    return t;
}

/* An adaptive pool's windows have one size and one step if the output divides the input, or leaves
 * one cell over. Makes `c` the ordinary pool that has those windows. */
static bool make_ordinary(call *c)
{
    c->op.kind = c->info->family & (ADAPTIVE_MAX | GLOBAL_MAX) ? SP_MAX_POOL : SP_AVG_POOL;
    c->info = op_of_kind(c->op.kind, c->op.rank);
    for (int i = 0; i < c->op.rank; i++) {
        sp_axis *axis = &c->op.axes[i];
        int64_t output = c->geometry.axes[i].output;
        if (output > axis->input || axis->input % output > 1)
            return false;
        axis->stride = axis->input / output;
        axis->kernel = axis->stride + axis->input % output;
        axis->output = 0;
    }
    return sp_resolve(&c->op, &c->geometry, NULL);
}

static translation translate_whole(const call *source, const framework *target)
{
    translation t = begin(source, target);
    t.args = cJSON_CreateObject();
    t.is_whole = true;
    t.arguments_suffice = !source->drops_axes;
    if (target->spell_whole(&t))
        return t;
    const char *title = target->dialect->title;
    if (source->info->family == UNPOOL) {
        t.refusal =
            dialect_has(target->dialect, source->info)
                ? text_format(t.arena, "%s numbers the indices in another way", title)
                : text_format(t.arena, "samepad knows no %s in %s", source->info->name, title);
        return t;
    }
    t.refusal =
        text_format(t.arena, "these windows differ in size or step, and samepad knows no %s in %s",
                    source->info->name, title);
    call *ordinary;
    if (!ALLOCATE(source->job, ordinary, 1))
        return t;
    *ordinary = *source;
    if (!make_ordinary(ordinary))
        return t;
    t = translate_window(ordinary, target);
    t.fixed_size = true;
    t.arguments_suffice &= !source->drops_axes;
    return t;
}

/* Makes the activation an argument, if the target has one for it and no step changes the values
 * that the op gives. */
static bool fuse_activation(translation *t)
{
    if (t->refusal || t->source->pointwise)
        return false;
    if (t->divides_by_mask || t->scale != 0 || !sides_are_empty(&t->extended))
        return false;
    if (!dialect_parameter_for(t->target->dialect, t->source->info->family, ROLE_FUSED_ACTIVATION))
        return false;
    return spell_keyword(t, ROLE_FUSED_ACTIVATION, (int)t->source->activation->kind);
}

static translation translate_layer(const call *source, const framework *target)
{
    translation t = translate_window(source, target);
    t.fuses_activation = source->activation && fuse_activation(&t);
    if ((source->activation && !t.fuses_activation) || source->pointwise || source->footprint.name)
        t.arguments_suffice = false;
    if (t.refusal || !source->pointwise)
        return t;
    if (!ALLOCATE(source->job, t.pointwise, 1)) {
        t.refusal = "there is not enough memory";
        return t;
    }
    *t.pointwise = translate_window(source->pointwise, target);
    t.pointwise->filter = "p";
    t.refusal = t.pointwise->refusal;
    return t;
}

translation translate(const call *source, const framework *target)
{
    bool is_whole = source->info->family & (ADAPTIVE_POOLS | GLOBAL_POOLS | UNPOOL);
    translation t = is_whole ? translate_whole(source, target) : translate_layer(source, target);
    if (source->op.dtype == SP_BFLOAT16)
        t.refusal = "the code works on NumPy arrays, which have no bfloat16; set dtype to float32";
    if (call_is_quantized(source))
        t.refusal = conversion_refusal(&t);
    return t;
}
