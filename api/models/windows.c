#include "api/models/windows.h"

#include "api/calls/setup.h"
#include "api/frameworks/frameworks.h"

#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_PRINTED = 256 };

bool arguments_print(api_job *job, form *arguments, const char *name, const char *format, ...)
{
    char json[LONGEST_PRINTED];
    va_list values;
    va_start(values, format);
    vsnprintf(json, sizeof json, format, values);
    va_end(values);
    return form_add(job, arguments,
                    (field){.name = name, .value = text_of(text_copy(job->arena, text_of(json)))});
}

/* Adds a tensor that has the value's type, and no data. */
static bool add_operand(builder *b, form *arguments, const parameter *p, sp_value value)
{
    tensor *t;
    if (!value)
        return true;
    if (!p)
        return FAIL(b->job, SP_VALUE_ERROR, NULL, "it has more inputs than its op takes");
    if (!ALLOCATE(b->job, t, 1))
        return false;
    sp_tensor_type type = builder_type(b, value);
    *t = tensor_of_type(p->name, &type);
    bool is_weights = p->role == ROLE_FILTER || p->role == ROLE_BIAS;
    if (is_weights && (!builder_is_static(b, value) || t->count == SP_ANY_SIZE))
        return FAIL(b->job, SP_VALUE_ERROR, NULL,
                    "its %s must be in the file, and not follow from the model's inputs", p->name);
    return form_add(b->job, arguments, (field){.name = p->name, .binary = t});
}

bool window_read(builder *b, const op_info *info, const dialect *d, form *arguments,
                 const window_operands *operands)
{
    const struct {
        role role;
        sp_value value;
    } tensors[] = {{ROLE_INPUT, operands->input},
                   {ROLE_FILTER, operands->filter},
                   {ROLE_BIAS, operands->bias},
                   {ROLE_INDICES, operands->indices}};
    step *s = b->current;
    s->op = info->name;
    for (int i = 0; i < COUNT_OF(tensors); i++) {
        const parameter *p = dialect_parameter_for(d, info->family, tensors[i].role);
        if (!add_operand(b, arguments, p, tensors[i].value))
            return builder_blame(b);
    }
    if (!ALLOCATE(b->job, s->window, 1))
        return false;
    if (!call_read(b->job, info, d, arguments, s->window))
        return builder_blame(b);
    if (!s->window->has_batch || !s->window->has_channels) {
        sp_fail(&b->job->error, SP_VALUE_ERROR, NULL, "its input must have %d axes, got shape %s",
                s->window->op.rank + 2, tensor_shape_text(b->job, &s->window->input));
        return builder_blame(b);
    }
    s->reports_padding = !(info->family & GLOBAL_POOLS);
    return true;
}

sp_node window_node(const call *c)
{
    sp_node node = {.kind = SP_NODE_WINDOW, .window = c->op};
    if (!c->args[ROLE_GROUPS] && c->op.channels == SP_ANY_SIZE)
        node.window.groups = 0;
    for (int i = 0; i < c->op.rank && c->info->family & GLOBAL_POOLS; i++)
        node.window.axes[i].kernel = SP_ANY_SIZE;
    return node;
}

/* Gives a filter the order of axes that the call's op has. */
static sp_value rearrange(builder *b, const call *c, sp_value filter)
{
    if (!c->sent_filter)
        return filter;
    sp_node transpose = {.kind = SP_NODE_TRANSPOSE};
    const int *order = c->dialect->filter_order(c->info->family);
    for (int i = 0; i < c->filter.rank; i++)
        transpose.transpose.order[i] = order[i];
    return BUILD(b, transpose, filter);
}

sp_value window_add(builder *b, const window_operands *operands)
{
    step *s = b->current;
    const call *c = s->window;
    s->filter = rearrange(b, c, operands->filter);
    s->bias = operands->bias;
    s->window_input = operands->input;
    const sp_value inputs[] = {operands->input, operands->indices ? operands->indices : s->filter,
                               s->bias, operands->sizes};
    int count = COUNT_OF(inputs);
    while (count > 1 && !inputs[count - 1])
        count--;
    s->window_output = builder_node(b, window_node(c), inputs, count);
    if (operands->indices)
        s->pool = b->p->values[operands->indices].step;
    if (c->op.quantization.rounding != SP_UNQUANTIZED)
        s->scaling =
            (sp_scaling){c->op.quantization.output_scale, c->op.quantization.output_zero_point};
    return builder_activation(b, c->activation, s->window_output);
}
