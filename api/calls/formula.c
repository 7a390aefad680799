/* The geometry of one axis in words. Every result quoted is the core's own. */
#include "api/calls/padding.h"
#include "api/request/json.h"

#define N "%" PRId64
#define ADD_STEP(...) json_add_string(steps, NULL, text_format(c->job->arena, __VA_ARGS__))

static void add_steps_split(const call *c, cJSON *steps, int64_t total, const sp_extent *e)
{
    bool lower = c->op.pad_mode == SP_PAD_SAME_LOWER;
    ADD_STEP("before = %s(total / 2) = %s(" N " / 2) = " N, lower ? "ceil" : "floor",
             lower ? "ceil" : "floor", total, e->before);
}

static void add_steps_forward(const call *c, cJSON *steps, const sp_axis *a, const sp_extent *e)
{
    sp_pad_mode mode = c->op.pad_mode;
    int64_t total = e->before + e->after;
    if (mode == SP_PAD_SAME || mode == SP_PAD_SAME_LOWER) {
        ADD_STEP("output = ceil(input / stride) = ceil(" N " / " N ") = " N, a->input, a->stride,
                 e->output);
        ADD_STEP("total = max(0, (output - 1) x stride + span - input) = max(0, " N " x " N " + " N
                 " - " N ") = " N,
                 e->output - 1, a->stride, e->effective_kernel, a->input, total);
        add_steps_split(c, steps, total, e);
        ADD_STEP("after = total - before = " N " - " N " = " N, total, e->before, e->after);
        return;
    }
    ADD_STEP("before = %s" N ", after = " N, mode == SP_PAD_CAUSAL ? "span - 1 = " : "", e->before,
             e->after);
    const char *rounding = c->op.ceil_mode ? "ceil" : "floor";
    bool shortened =
        c->op.ceil_mode && (e->output - 1) * a->stride + e->effective_kernel < e->padded;
    ADD_STEP("output = %s((before + input + after - span) / stride) + 1 = %s((" N " + " N " + " N
             " - " N ") / " N ") + 1 = " N,
             rounding, rounding, e->before, a->input, e->after, e->effective_kernel, a->stride,
             e->output + shortened);
    if (shortened)
        ADD_STEP("the last window would start after the input, so output = " N, e->output);
}

static void add_steps_transposed(const call *c, cJSON *steps, const sp_axis *a, const sp_extent *e)
{
    bool same = c->op.pad_mode == SP_PAD_SAME || c->op.pad_mode == SP_PAD_SAME_LOWER;
    ADD_STEP("full = (input - 1) x stride + span = " N " x " N " + " N " = " N, a->input - 1,
             a->stride, e->effective_kernel, e->padded);
    if (a->output)
        ADD_STEP("output = " N ", as given", e->output);
    else if (same)
        ADD_STEP("output = input x stride = " N " x " N " = " N, a->input, a->stride, e->output);
    else
        ADD_STEP("output = full - pads + output_padding = " N " - " N " + " N " = " N, e->padded,
                 e->padded + a->output_padding - e->output, a->output_padding, e->output);
    if (same) {
        int64_t total = e->padded + a->output_padding - e->output;
        ADD_STEP("total = max(0, full + output_padding - output) = max(0, " N " + " N " - " N
                 ") = " N,
                 e->padded, a->output_padding, e->output, total > 0 ? total : 0);
        add_steps_split(c, steps, total > 0 ? total : 0, e);
    } else {
        ADD_STEP("before = " N, e->before);
    }
    ADD_STEP("after = full - before - output = " N " - " N " - " N " = " N, e->padded, e->before,
             e->output, e->after);
}

static void add_steps_adaptive(const call *c, cJSON *steps, const sp_axis *a, const sp_extent *e)
{
    ADD_STEP("output = " N ", as given", e->output);
    ADD_STEP("window i starts at floor(i x input / output) = floor(i x " N " / " N ")", a->input,
             e->output);
    ADD_STEP("and ends before ceil((i + 1) x input / output) = ceil((i + 1) x " N " / " N ")",
             a->input, e->output);
}

cJSON *padding_formula(const call *c, int axis)
{
    const sp_axis *a = &c->op.axes[axis];
    const sp_extent *e = &c->geometry.axes[axis];
    cJSON *steps = cJSON_CreateArray();
    if (c->info->family & ADAPTIVE_POOLS) {
        add_steps_adaptive(c, steps, a, e);
        return steps;
    }
    bool spreads = c->info->family & (TRANSPOSED | UNPOOL);
    ADD_STEP("span = (kernel - 1) x dilation + 1 = " N " x " N " + 1 = " N, a->kernel - 1,
             a->dilation, e->effective_kernel);
    (spreads ? add_steps_transposed : add_steps_forward)(c, steps, a, e);
    return steps;
}
