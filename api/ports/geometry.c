#include "api/ports/geometry.h"

#include "api/calls/padding.h"
#include "api/diagnosis/diagnosis.h"
#include "api/request/json.h"

bool geometry_resize(call *c, const tensor *input)
{
    if (input->rank != c->op.rank + 2 || !(c->info->family & SLIDING_FAMILIES))
        return false;
    for (int i = 0; i < c->op.rank; i++)
        c->op.axes[i].input = input->shape[i + (c->op.layout == SP_CHANNELS_FIRST ? 2 : 1)];
    return sp_resolve(&c->op, &c->geometry, NULL);
}

/* A diagnosis speaks of "ONNX" and of "this ONNX call". The port may be an ONNX file too, so here
 * both become "the model". */
static void add_causes(const call *c, const hypothesis *h, cJSON *causes)
{
    static const char long_form[] = "this the model call";
    dialect renamed = *c->dialect;
    call spoken = *c;
    renamed.title = "the model";
    spoken.dialect = &renamed;
    cJSON *found = causes ? causes_to_json(&spoken, h) : NULL;
    while (found && found->child) {
        cJSON *entry = json_add(causes, NULL, cJSON_DetachItemViaPointer(found, found->child));
        cJSON *words = cJSON_GetObjectItem(entry, "text");
        const char *at = words ? strstr(words->valuestring, long_form) : NULL;
        if (at)
            words->valuestring = (char *)SAY(c, "%.*sthe model%s", (int)(at - words->valuestring),
                                             words->valuestring, at + strlen(long_form));
    }
}

/* Whether some window reads a padded cell. */
static bool reads_padding(const call *c)
{
    for (int i = 0; i < c->op.rank; i++) {
        const sp_extent *e = &c->geometry.axes[i];
        int64_t end = (e->output - 1) * c->op.axes[i].stride + e->effective_kernel - e->before;
        if (e->before > 0 || (e->after > 0 && end > c->op.axes[i].input))
            return true;
    }
    return false;
}

static bool places_windows_alike(const call *c, const sp_op *op)
{
    sp_geometry other;
    if (!sp_resolve(op, &other, NULL))
        return false;
    for (int i = 0; i < op->rank; i++) {
        const sp_extent *ours = &c->geometry.axes[i];
        if (other.axes[i].before != ours->before || other.axes[i].output != ours->output)
            return false;
    }
    return true;
}

/* Names the padding of `h` as a cause, unless it places the windows as the call's does. */
static void blame_padding(const call *c, hypothesis *h)
{
    bool is_split = true, is_same = true;
    for (int i = 0; i < c->op.rank; i++) {
        const sp_extent *ours = &c->geometry.axes[i];
        pads theirs = h->padding.axes[i];
        is_split &= theirs.before + theirs.after == ours->before + ours->after;
        is_same &= theirs.before == ours->before && theirs.after == ours->after;
    }
    h->padding.given = true;
    sp_op op = hypothesis_op(c, h);
    if (!is_same && !places_windows_alike(c, &op))
        hypothesis_add(h, is_split ? &cause_pad_split : &cause_pad_amount);
}

static bool pads_with_zeros(const sp_op *op)
{
    if (op->fill != SP_FILL_CONSTANT)
        return op->fill == SP_FILL_IGNORED && op->kind == SP_CONV;
    if (sp_dtype_kind(op->dtype) == 'f')
        return op->fill_value.f == 0;
    return op->fill_value.i == op->quantization.input_zero_point;
}

/* A constant fill stands for the number 0 here. An average's zeros only change its divisor. */
static void blame_fill(const call *c, sp_fill fill, hypothesis *h)
{
    const sp_op *op = &c->op;
    bool has_zeros = pads_with_zeros(op);
    bool wants_zeros = fill == SP_FILL_CONSTANT || (fill == SP_FILL_IGNORED && op->kind == SP_CONV);
    if (op->kind == SP_CONV_TRANSPOSE || !reads_padding(c))
        return;
    if (wants_zeros ? has_zeros : fill == op->fill)
        return;
    bool adds_nothing = has_zeros || op->fill == SP_FILL_IGNORED;
    if (op->kind == SP_AVG_POOL && adds_nothing && (wants_zeros || fill == SP_FILL_IGNORED)) {
        h->divisor.cells = wants_zeros ? COUNT_ALL_CELLS : COUNT_REAL_CELLS;
        hypothesis_add(h, &cause_divisor);
        return;
    }
    h->fill.given = true;
    h->fill.kind = fill;
    h->fill.value.i = fill == SP_FILL_CONSTANT ? op->quantization.input_zero_point : 0;
    hypothesis_add(h, &cause_pad_fill);
}

static void blame_ceil_mode(const call *c, hypothesis *h)
{
    sp_op op = c->op;
    op.ceil_mode = !op.ceil_mode;
    if (!(c->info->family & cause_ceil_mode.families) || places_windows_alike(c, &op))
        return;
    h->other_ceil_mode = true;
    hypothesis_add(h, &cause_ceil_mode);
}

typedef enum padding_habit {
    PADS_BY_MODE,
    PADS_BY_HALVES,
    PADS_MIRRORED,
    PADS_ONE_LATER, /* a padded cell moves from before the axis to after it */
    PADS_ONE_EARLIER,
} padding_habit;

static void blame_habit(const call *c, padding_habit habit, sp_pad_mode mode, hypothesis *h)
{
    for (int i = 0; i < c->op.rank; i++) {
        sp_extent e = c->geometry.axes[i];
        sp_op op = c->op;
        op.pad_mode = mode;
        op.ceil_mode = false;
        if (habit == PADS_BY_MODE && !padding_resolve_axis(op, i, op.axes[i].input, &e))
            return;
        if (habit == PADS_BY_HALVES)
            e.before = e.after = (e.effective_kernel - 1) / 2;
        int64_t moved = habit == PADS_MIRRORED      ? e.before - e.after
                        : habit == PADS_ONE_LATER   ? e.before > 0
                        : habit == PADS_ONE_EARLIER ? -(e.after > 0)
                                                    : 0;
        h->padding.axes[i] = (pads){e.before - moved, e.after + moved};
    }
    blame_padding(c, h);
}

static bool finish(const call *c, const hypothesis *h, sp_op *op_out, cJSON *causes)
{
    *op_out = hypothesis_op(c, h);
    op_out->index_order = c->op.index_order;
    add_causes(c, h, causes);
    return h->cause_count > 0;
}

bool geometry_vary(const call *c, int variant, sp_op *op_out, cJSON *causes)
{
    static const struct {
        padding_habit habit;
        sp_pad_mode mode;
    } habits[] = {{PADS_BY_MODE, SP_PAD_SAME},
                  {PADS_BY_HALVES},
                  {PADS_BY_MODE, SP_PAD_SAME_LOWER},
                  {PADS_BY_MODE, SP_PAD_VALID},
                  {PADS_BY_MODE, SP_PAD_CAUSAL},
                  {PADS_MIRRORED},
                  {PADS_ONE_LATER},
                  {PADS_ONE_EARLIER}};
    enum { FIRST_HABIT = 1, FIRST_FILL = FIRST_HABIT + COUNT_OF(habits) };
    _Static_assert(GEOMETRY_VARIANTS == FIRST_FILL + SP_FILL_WRAP + 1, "each variant has a case");
    hypothesis h = {0};
    if (variant < FIRST_HABIT)
        blame_ceil_mode(c, &h);
    else if (variant < FIRST_FILL)
        blame_habit(c, habits[variant - FIRST_HABIT].habit, habits[variant - FIRST_HABIT].mode, &h);
    else
        blame_fill(c, (sp_fill)(variant - FIRST_FILL), &h);
    return finish(c, &h, op_out, causes);
}

/* A file may hold a 1-D window as a 2-D one, with an axis of one cell. */
static int next_real_axis(const call *c, int axis)
{
    while (axis < c->op.rank && c->op.axes[axis].input == 1 && c->op.axes[axis].kernel == 1)
        axis++;
    return axis;
}

/* Gives `h` the steps and the padding of `theirs`. False if the two have other windows. */
static bool adopt_axes(const call *c, const call *theirs, hypothesis *h)
{
    int i = next_real_axis(c, 0), j = next_real_axis(theirs, 0);
    for (int axis = 0; axis < c->op.rank; axis++)
        h->stride[axis] = h->dilation[axis] = 1;
    for (; i < c->op.rank && j < theirs->op.rank;
         i = next_real_axis(c, i + 1), j = next_real_axis(theirs, j + 1)) {
        const sp_axis *own = &c->op.axes[i], *other = &theirs->op.axes[j];
        if (own->kernel != other->kernel)
            return false;
        h->stride[i] = other->stride;
        h->dilation[i] = other->dilation;
        h->padding.axes[i] =
            (pads){theirs->geometry.axes[j].before, theirs->geometry.axes[j].after};
        if (own->stride != other->stride)
            hypothesis_add(h, &cause_stride);
        if (own->dilation != other->dilation && own->kernel > 1)
            hypothesis_add(h, &cause_dilation);
    }
    return i == c->op.rank && j == theirs->op.rank;
}

bool geometry_adopt(const call *c, const call *theirs, sp_op *op_out, cJSON *causes)
{
    hypothesis h = {0};
    if (theirs->op.kind != c->op.kind || !adopt_axes(c, theirs, &h))
        return false;
    if (theirs->op.ceil_mode != c->op.ceil_mode)
        blame_ceil_mode(c, &h);
    blame_padding(c, &h);
    bool has_other_constant = theirs->op.fill == SP_FILL_CONSTANT && !pads_with_zeros(&theirs->op);
    if (h.cause_count < MOST_CAUSES && reads_padding(theirs) && !has_other_constant)
        blame_fill(c, theirs->op.fill, &h);
    return finish(c, &h, op_out, causes);
}

bool geometry_diagnose(call *c, const tensor *theirs, const field *tolerance, cJSON *causes)
{
    tensor values = *theirs;
    diagnosis d;
    if (!diagnosis_open(c, &(field){.name = "candidate", .binary = &values}, tolerance, &d))
        return false;
    if (!diagnosis_run(&d))
        return false;
    if (d.explained.count > 0)
        add_causes(c, d.explained.list, causes);
    cJSON *words = cJSON_GetObjectItem(cJSON_GetArrayItem(causes, 0), "text");
    if (words && d.explained.count > 1)
        words->valuestring =
            (char *)SAY(c, "%s. Other causes fit too, which a diagnosis of this one op lists",
                        words->valuestring);
    return !d.inquiry.failed;
}
