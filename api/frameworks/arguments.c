#include "api/frameworks/arguments.h"

#include <assert.h>

bool refuse_in_dialect(call *c, role r, const char *rule)
{
    return refuse_value(c->job, c->args[r],
                        text_format(c->job->arena, "%s in the %s dialect", rule, c->dialect->name));
}

static bool take_default_sizes(call *c, const parameter *p, int64_t sizes[SP_MAX_RANK])
{
    if (p->absence == ABSENT_IS_ERROR)
        return FAIL(c->job, SP_VALUE_ERROR, p->name, "%s needs %s", c->info->name, p->name);
    for (int i = 0; i < c->op.rank && p->absence != ABSENT_IS_UNSET; i++)
        sizes[i] = p->absence == ABSENT_IS_KERNEL ? c->op.axes[i].kernel : p->default_value;
    return true;
}

static bool check_range(call *c, role r, int64_t least, int64_t size)
{
    arena *a = c->job->arena;
    int largest = c->parameters[r]->largest;
    if (largest && (size < least || size > largest))
        return refuse_value(c->job, c->args[r],
                            text_format(a, "in %" PRId64 "..%d", least, largest));
    if (size < least)
        return refuse_value(c->job, c->args[r], text_format(a, "at least %" PRId64, least));
    return true;
}

bool read_sizes(call *c, role r, int64_t least, int64_t sizes[SP_MAX_RANK])
{
    const field *f = c->args[r];
    if (!c->parameters[r])
        return true;
    if (!f)
        return take_default_sizes(c, c->parameters[r], sizes);
    int rank = c->op.rank;
    integers list;
    if (!read_integers(c->job, f, &list))
        return false;

    const int64_t *first = list.values;
    bool single = !list.is_list || (list.count == 1 && c->dialect->single_lists);
    if (c->dialect->full_rank_lists && list.count == rank + 2) {
        bool channels_first = c->op.layout == SP_CHANNELS_FIRST;
        if (first[0] != 1 || first[channels_first ? 1 : rank + 1] != 1)
            return refuse_value(c->job, f, "1 on the batch and channel axes");
        first += channels_first ? 2 : 1;
    } else if (!single && list.count != rank) {
        const char *or_full = text_format(c->job->arena, " or %d", rank + 2);
        return refuse_value(c->job, f,
                            text_format(c->job->arena, "one integer or a list of %d%s", rank,
                                        c->dialect->full_rank_lists ? or_full : ""));
    }
    for (int i = 0; i < rank; i++) {
        sizes[i] = first[single ? 0 : i];
        if (!check_range(c, r, least, sizes[i]))
            return false;
    }
    return true;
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

static bool read_output_padding(call *c)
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

bool read_options(call *c)
{
    if (!read_flag_or_default(c, ROLE_CEIL_MODE, &c->op.ceil_mode) || !read_divisor(c))
        return false;
    if (c->op.kind == SP_MAX_POOL && !read_max_pool_rules(c))
        return false;
    if (c->parameters[ROLE_OUTPUT_PADDING] && !read_output_padding(c))
        return false;
    return !c->parameters[ROLE_BORDER] || read_border(c);
}
