#include "padding.h"

#include "codecs/json.h"

const char *const padding_mode_words[] = {"valid",  "same",     "same_lower",
                                          "causal", "explicit", NULL};
const char *const padding_fill_words[] = {"ignored", "a number", "reflect", "symmetric",
                                          "edge",    "wrap",     NULL};

static void add_axis(cJSON *axes, const call *c, int index)
{
    const sp_axis *axis = &c->op.axes[index];
    const sp_extent *extent = &c->geometry.axes[index];
    cJSON *object = json_add(axes, NULL, cJSON_CreateObject());
    json_add_string(object, "name", sp_axis_name(&c->op, index));
    json_add_integer(object, "input", axis->input);
    json_add_integer(object, "kernel", axis->kernel);
    json_add_integer(object, "stride", axis->stride);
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
    if (op->fill == SP_FILL_CONSTANT)
        json_add_number(padding, "fill", op->dtype, op->fill_value);
    else if (op->kind != SP_CONV_TRANSPOSE)
        json_add_string(padding, "fill", padding_fill_words[op->fill]);
    for (int i = 0; i < op->rank; i++) {
        json_add_integer(padding, sides[SP_MAX_RANK - op->rank + i][0], c->geometry.axes[i].before);
        json_add_integer(padding, sides[SP_MAX_RANK - op->rank + i][1], c->geometry.axes[i].after);
    }
    cJSON *axes = json_add(padding, "axes", cJSON_CreateArray());
    for (int i = 0; i < op->rank; i++)
        add_axis(axes, c, i);
    return padding;
}
