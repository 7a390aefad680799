#include "api/frameworks/arguments.h"

#include <assert.h>
#include <math.h>

bool refuse_in_dialect(call *c, role r, const char *rule)
{
    return refuse_value(c->job, c->args[r],
                        text_format(c->job->arena, "%s in the %s dialect", rule, c->dialect->name));
}

bool read_window(call *c)
{
    int64_t kernel[SP_MAX_RANK] = {1, 1, 1};
    if (!read_sizes(c, ROLE_KERNEL, 1, kernel))
        return false;
    for (int i = 0; i < c->op.rank && !c->filter.name; i++)
        c->op.axes[i].kernel = kernel[i];

    int64_t stride[SP_MAX_RANK] = {1, 1, 1}, dilation[SP_MAX_RANK] = {1, 1, 1};
    if (!read_sizes(c, ROLE_STRIDE, 1, stride) || !read_sizes(c, ROLE_DILATION, 1, dilation))
        return false;
    for (int i = 0; i < c->op.rank; i++) {
        sp_axis *axis = &c->op.axes[i];
        if (c->args[ROLE_KERNEL] && kernel[i] != axis->kernel)
            return refuse_value(c->job, c->args[ROLE_KERNEL],
                                text_format(c->job->arena,
                                            "the spatial sizes of %s, which has shape %s",
                                            c->filter.name, tensor_shape_text(c->job, &c->filter)));
        axis->stride = stride[i];
        axis->dilation = dilation[i];
    }
    return true;
}

/* Reads a keyword whose letter case must match. */
static bool read_exact_keyword(call *c, role r, const keyword **chosen_out)
{
    const char *given = NULL, *words[MOST_KEYWORDS + 1];
    if (!c->args[r])
        return true;
    if (!read_string(c->job, c->args[r], &given))
        return false;
    parameter_list_words(c->parameters[r], words);
    for (int i = 0; words[i]; i++) {
        if (strcmp(given, words[i]) == 0) {
            *chosen_out = &c->parameters[r]->keywords[i];
            return true;
        }
    }
    return refuse_value(c->job, c->args[r], text_choices(c->job->arena, words));
}

/* Gives the meaning of the argument's keyword, or its default. */
static bool read_meaning(call *c, role r, int *meaning_out)
{
    const parameter *p = c->parameters[r];
    assert(p && p->keywords && p->absence == ABSENT_IS_DEFAULT);
    const keyword *chosen = NULL;
    bool is_exact = c->dialect->exact_words & c->info->family;
    bool read = is_exact ? read_exact_keyword(c, r, &chosen)
                         : parameter_read_keyword(c->job, p, c->args[r], &chosen);
    if (!read)
        return false;
    if (chosen && !keyword_suits(chosen, c->info))
        return refuse_in_dialect(c, r, chosen->rule);
    *meaning_out = chosen ? chosen->meaning : p->default_value;
    return true;
}

bool read_pad_mode(call *c, role r)
{
    int mode = SP_PAD_VALID;
    if (!read_meaning(c, r, &mode))
        return false;
    c->op.pad_mode = (sp_pad_mode)mode;
    return true;
}

bool set_pads(call *c, const int64_t *values, int step, int after)
{
    c->op.pad_mode = SP_PAD_EXPLICIT;
    for (int i = 0; i < c->op.rank; i++, values += step) {
        if (values[0] < 0 || values[after] < 0)
            return refuse_value(c->job, c->args[ROLE_PADDING], "at least 0");
        c->op.axes[i].before = values[0];
        c->op.axes[i].after = values[after];
    }
    return true;
}

void extend_to_whole_strides(call *c)
{
    for (int i = 0; i < c->op.rank && c->op.pad_mode == SP_PAD_VALID; i++) {
        sp_axis *axis = &c->op.axes[i];
        if (axis->kernel - 1 <= (axis->stride - 1) / axis->dilation)
            axis->output_padding = axis->stride - 1 - (axis->kernel - 1) * axis->dilation;
    }
}

/* A flag that the op lacks is false. */
static bool read_flag_or_default(call *c, role r, bool *value_out)
{
    *value_out = c->parameters[r] && c->parameters[r]->default_value;
    return read_flag(c->job, c->args[r], value_out);
}

static bool read_divisor(call *c)
{
    const field *f = c->args[ROLE_DIVISOR];
    if (!read_integer(c->job, f, &c->op.divisor))
        return false;
    if (f && c->op.divisor == 0)
        return refuse_value(c->job, f, "other than 0");
    return true;
}

static bool read_max_pool_rules(call *c)
{
    const max_pool_rules *rules = &c->dialect->max_pool;
    bool flagged;
    if (!read_flag_or_default(c, ROLE_INDEX_ORDER, &flagged))
        return false;
    c->op.unbounded = rules->unbounded;
    c->op.nan_rule = c->returns_indices ? rules->nan_rule_with_indices : rules->nan_rule;
    if (c->returns_indices)
        c->op.index_order = flagged ? rules->flagged_index_order : rules->index_order;
    return true;
}

bool read_output_padding(call *c)
{
    int64_t sizes[SP_MAX_RANK] = {0};
    if (!read_sizes(c, ROLE_OUTPUT_PADDING, 0, sizes))
        return false;
    for (int i = 0; i < c->op.rank; i++) {
        sp_axis *axis = &c->op.axes[i];
        if (sizes[i] >= axis->stride && sizes[i] >= axis->dilation)
            return refuse_in_dialect(c, ROLE_OUTPUT_PADDING, "below the stride or the dilation");
        axis->output_padding = sizes[i];
    }
    return true;
}

/* An average has a flag for whether padded zeros count. A convolution has a word for the fill. */
static bool read_border(call *c)
{
    if (c->parameters[ROLE_BORDER]->kind == VALUE_FLAG) {
        bool counts_padding;
        if (!read_flag_or_default(c, ROLE_BORDER, &counts_padding))
            return false;
        c->op.fill = counts_padding ? SP_FILL_CONSTANT : SP_FILL_IGNORED;
        return true;
    }
    int fill = SP_FILL_CONSTANT;
    if (!read_meaning(c, ROLE_BORDER, &fill))
        return false;
    if (fill != SP_FILL_CONSTANT) /* For zeros, the op's default fill is right already. */
        c->op.fill = (sp_fill)fill;
    return true;
}

static bool read_power(call *c)
{
    const parameter *p = c->parameters[ROLE_POWER];
    const field *f = c->args[ROLE_POWER];
    if (!f && p->absence == ABSENT_IS_ERROR)
        return FAIL(c->job, SP_VALUE_ERROR, p->name, "%s needs %s", c->info->name, p->name);
    sp_scalar power = {.f = p->default_value};
    if (!read_number(c->job, f, SP_FLOAT64, &power))
        return false;
    if (!isfinite(power.f) || power.f <= 0)
        return refuse_value(c->job, f, "finite and above 0");
    if (p->kind == VALUE_INTEGER && power.f != floor(power.f))
        return refuse_in_dialect(c, ROLE_POWER, "an integer");
    c->op.norm.p = power.f;
    return true;
}

bool read_options(call *c)
{
    if (c->parameters[ROLE_POWER] && !read_power(c))
        return false;
    if (!read_flag_or_default(c, ROLE_CEIL_MODE, &c->op.ceil_mode) || !read_divisor(c))
        return false;
    if (c->info->family == MAX_POOL && !read_max_pool_rules(c))
        return false;
    return !c->parameters[ROLE_BORDER] || read_border(c);
}
