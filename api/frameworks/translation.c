#include "api/frameworks/translation.h"

#include "api/calls/padding.h"
#include "api/request/json.h"

#include <assert.h>
#include <math.h>

static int64_t span_of(const sp_axis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

const parameter *target_parameter(const translation *t, role r)
{
    unsigned family = op_of_kind(t->op.kind, t->op.rank)->family;
    const parameter *p = dialect_parameter_for(t->target->dialect, family, r);
    assert(p);
    return p;
}

cJSON *spell_value(translation *t, role r, cJSON *value)
{
    return json_add(t->args, target_parameter(t, r)->name, value);
}

void spell_integer(translation *t, role r, int64_t value)
{
    json_add_integer(t->args, target_parameter(t, r)->name, value);
}

bool spell_keyword(translation *t, role r, int meaning)
{
    const parameter *p = target_parameter(t, r);
    const char *word = parameter_word_for(p, meaning);
    if (word)
        json_add_string(t->args, p->name, word);
    return word != NULL;
}

void spell_sizes(translation *t, role r, const sp_op *op, size_t offset)
{
    cJSON *list = spell_value(t, r, cJSON_CreateArray());
    for (int i = 0; i < op->rank; i++)
        json_add_integer(list, NULL, *(const int64_t *)((const char *)&op->axes[i] + offset));
}

bool is_pool(const translation *t)
{
    return t->source->info->family & (POOLS | LP_POOL);
}

bool is_global(const translation *t)
{
    const call *c = t->source;
    bool leaves_one_cell = c->info->family & ADAPTIVE_POOLS;
    for (int i = 0; i < c->op.rank; i++)
        leaves_one_cell &= c->op.axes[i].output == 1;
    return leaves_one_cell || c->info->family & GLOBAL_POOLS;
}

bool is_maximum(const translation *t)
{
    return t->source->info->family & (MAX_POOL | ADAPTIVE_MAX | GLOBAL_MAX);
}

void name_global_pool(translation *t)
{
    t->name = is_maximum(t) ? "global_max_pool" : "global_avg_pool";
}

void compare_norms(translation *t, sp_norm theirs)
{
    const sp_norm *ours = &t->op.norm;
    if (ours->keeps_signs != theirs.keeps_signs && fmod(ours->p, 2) != 0)
        t->refusal = "ONNX's Lp pool takes absolute values and PyTorch's does not, so they agree "
                     "only for an even p";
    else if (ours->rescales && !theirs.rescales && t->op.ceil_mode)
        t->refusal = "PyTorch's Lp pool scales up a window that overhangs, and ONNX's does not";
}

bool sides_are_empty(const sides *s)
{
    return memcmp(s, &(sides){0}, sizeof *s) == 0;
}

bool is_dilated(const sp_op *op)
{
    bool found = false;
    for (int i = 0; i < op->rank; i++)
        found |= op->axes[i].dilation > 1;
    return found;
}

bool is_strided(const sp_op *op)
{
    bool found = false;
    for (int i = 0; i < op->rank; i++)
        found |= op->axes[i].stride > 1;
    return found;
}

bool skips_cells(const sp_op *op)
{
    bool found = false;
    for (int i = 0; i < op->rank; i++)
        found |= op->axes[i].stride > span_of(&op->axes[i]);
    return found;
}

bool has_usual_fill(const sp_op *op)
{
    return op->kind == SP_CONV ? op->fill == SP_FILL_CONSTANT && op->fill_value.f == 0
                               : op->fill == SP_FILL_IGNORED;
}

static void set_usual_fill(sp_op *op)
{
    op->fill = op->kind == SP_CONV ? SP_FILL_CONSTANT : SP_FILL_IGNORED;
    op->fill_value.u = 0;
}

bool is_narrow(const translation *t, const sides *s)
{
    bool narrow = true;
    for (int i = 0; i < t->op.rank; i++)
        narrow &= larger(s->axes[i][0], s->axes[i][1]) < t->source->op.axes[i].input;
    return narrow;
}

/* ---- Whether a translation is right at some size ---- */

/* Whether a pool has a window with no cell that counts. */
static bool has_empty_window(const call *c, int axis, int64_t size, const sp_extent *e)
{
    const sp_axis *a = &c->op.axes[axis];
    if (!(c->info->family & POOLS) || c->op.fill != SP_FILL_IGNORED)
        return false;
    /* Only taps further apart than the input is long can step over it. Where a window's taps fall
     * repeats after `dilation` windows. */
    int64_t windows = a->dilation > size ? smaller(e->output, a->dilation) : 0;
    for (int64_t j = 0; j < windows && job_tick(c->job, 1); j++)
        if (((j * a->stride - e->before) % a->dilation + a->dilation) % a->dilation >= size)
            return true;
    return e->before >= e->effective_kernel || (e->output - 1) * a->stride - e->before >= size;
}

static bool holds_at_size(const translation *t, int axis, int64_t size)
{
    const sp_op *source = &t->source->op;
    const int64_t *filled = t->filled.axes[axis], *ignored = t->ignored.axes[axis];
    const int64_t *cropped = t->cropped.axes[axis];
    int64_t added = filled[0] + ignored[0];
    sp_extent theirs, ours;
    if (!padding_resolve_axis(*source, axis, size, &theirs))
        return false;
    if (!padding_resolve_axis(t->op, axis, added + size + filled[1] + ignored[1], &ours))
        return false;
    bool starts_alike = added + ours.before + cropped[0] == theirs.before;
    int64_t output = ours.output + t->extended.axes[axis][1] - cropped[0] - cropped[1];
    if (!starts_alike || output != theirs.output)
        return false;
    if (source->fill == SP_FILL_IGNORED)
        return !has_empty_window(t->source, axis, size, &theirs);
    /* As far past the input as windows reach, the same cells must be filled. */
    int64_t reach = (theirs.output - 1) * source->axes[axis].stride + theirs.effective_kernel -
                    theirs.before - size;
    return smaller(theirs.after, reach) == smaller(filled[1] + ours.after, reach);
}

static bool leaves_a_remainder(const size_rule *rule, int64_t size)
{
    for (int i = 0; i < rule->count; i++)
        if (size % rule->modulus == rule->remainders[i])
            return true;
    return false;
}

/* Beyond the window's span, the geometry repeats with the stride. */
size_rule translation_sizes(const translation *t, int axis)
{
    const sp_op *op = &t->source->op;
    const sp_axis *a = &op->axes[axis];
    const sp_extent *e = &t->source->geometry.axes[axis];
    const size_rule this_size = {.least = a->input, .most = a->input, .modulus = 1, .count = 1};
    if (t->is_whole && op->kind != SP_MAX_UNPOOL)
        return (size_rule){.least = 1, .modulus = 1, .count = 1};
    if (t->is_whole)
        return this_size;
    int64_t safe = larger(e->effective_kernel, larger(e->before, e->after) + 1);
    if (op->kind == SP_CONV_TRANSPOSE)
        safe = larger(e->before + e->after, 0) / a->stride + 2;
    size_rule rule = {.least = smaller(a->input, safe), .modulus = a->stride};
    bool may_miss_input = t->source->info->family & POOLS && a->input < a->dilation;
    if (a->output || t->fixed_size || may_miss_input || a->stride > MOST_REMAINDERS)
        return this_size;
    for (int64_t remainder = 0; remainder < a->stride; remainder++)
        if (holds_at_size(t, axis, (a->input / a->stride + 1) * a->stride + remainder))
            rule.remainders[rule.count++] = remainder;
    if (!leaves_a_remainder(&rule, a->input)) /* larger sizes overflow */
        return this_size;
    while (!leaves_a_remainder(&rule, rule.least))
        rule.least++;
    if (rule.count == rule.modulus)
        rule.modulus = rule.count = 1;
    return rule;
}

/* ---- Finding one ---- */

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

/* Why no target gets the call, or NULL. */
static const char *refusal_of_types(const call *c)
{
    if (c->op.dtype == SP_BFLOAT16)
        return "the code works on NumPy arrays, which have no bfloat16; set dtype to float32";
    if (call_is_quantized(c))
        return "a quantized call's bits depend on the kernel that a runtime picks, which code "
               "cannot promise; translate the window with float tensors, and set rounding to see "
               "what each runtime computes";
    return NULL;
}

translation translate(const call *source, const framework *target)
{
    translation refused = begin(source, target);
    refused.refusal = refusal_of_types(source);
    if (refused.refusal)
        return refused;
    if (source->info->family & (ADAPTIVE_POOLS | GLOBAL_POOLS | UNPOOL))
        return translate_whole(source, target);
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
