#include "api/calls/padding.h"

#include "api/base/numbers.h"
#include "api/request/json.h"

const char *const padding_mode_words[] = {"valid",  "same",     "same_lower",
                                          "causal", "explicit", NULL};
const char *const padding_fill_words[] = {"ignored", "a number", "reflect", "symmetric",
                                          "edge",    "wrap",     NULL};

const char *padding_fill_text(arena *a, const sp_op *op)
{
    return op->fill == SP_FILL_CONSTANT ? number_text(a, op->dtype, op->fill_value)
                                        : padding_fill_words[op->fill];
}

bool padding_resolve_axis(sp_op op, int axis, int64_t input, sp_extent *extent_out)
{
    sp_geometry geometry = {0};
    op.axes[0] = op.axes[axis];
    op.axes[0].input = input;
    if (op.pad_mode != SP_PAD_EXPLICIT) /* The caller may be trying another mode. */
        op.axes[0].before = op.axes[0].after = 0;
    op.rank = 1;
    op.batch = op.channels = op.out_channels = op.groups = 1; /* so that no count overflows */
    if (op.quantization.rounding != SP_UNQUANTIZED) { /* Its lists would not fit one channel. */
        op.quantization = (sp_quantization){.rounding = SP_ROUND_NONE};
        op.bias = op.output = (sp_operand){0};
    }
    bool resolved = sp_resolve(&op, &geometry, NULL);
    *extent_out = geometry.axes[0];
    return resolved;
}

void padding_add_fill(cJSON *parent, const char *name, const sp_op *op)
{
    if (op->fill == SP_FILL_CONSTANT)
        json_add_number(parent, name, op->dtype, op->fill_value);
    else
        json_add_string(parent, name, padding_fill_words[op->fill]);
}

static void add_axis(cJSON *axes, const call *c, int index)
{
    const sp_axis *axis = &c->op.axes[index];
    const sp_extent *extent = &c->geometry.axes[index];
    cJSON *object = json_add(axes, NULL, cJSON_CreateObject());
    json_add_string(object, "name", sp_axis_name(&c->op, index));
    json_add_integer(object, "input", axis->input);
    if (c->info->family & ADAPTIVE_POOLS) { /* the longest window, and the average step */
        sp_scalar step = {.f = (double)axis->input / (double)extent->output};
        json_add_integer(object, "kernel", extent->effective_kernel);
        json_add_number(object, "stride", SP_FLOAT64, step);
    } else {
        json_add_integer(object, "kernel", axis->kernel);
        json_add_integer(object, "stride", axis->stride);
    }
    json_add_integer(object, "dilation", axis->dilation);
    json_add_integer(object, "effective_kernel", extent->effective_kernel);
    json_add_integer(object, "before", extent->before);
    json_add_integer(object, "after", extent->after);
    json_add_integer(object, "padded", extent->padded);
    json_add_integer(object, "output", extent->output);
    json_add_integer(object, "dropped", extent->dropped);
    if (c->op.ceil_mode)
        json_add_integer(object, "overhang", extent->overhang);
}

cJSON *padding_to_json(const call *c)
{
    static const char *const sides[SP_MAX_RANK][2] = {
        {"front", "back"}, {"top", "bottom"}, {"left", "right"}};
    const sp_op *op = &c->op;
    cJSON *padding = cJSON_CreateObject();
    json_add_string(padding, "mode", c->mode);
    if (!(c->info->family & (TRANSPOSED | UNPOOL)))
        padding_add_fill(padding, "fill", op);
    for (int i = 0; i < op->rank; i++) {
        json_add_integer(padding, sides[SP_MAX_RANK - op->rank + i][0], c->geometry.axes[i].before);
        json_add_integer(padding, sides[SP_MAX_RANK - op->rank + i][1], c->geometry.axes[i].after);
    }
    cJSON *axes = json_add(padding, "axes", cJSON_CreateArray());
    for (int i = 0; i < op->rank; i++)
        add_axis(axes, c, i);
    return padding;
}
