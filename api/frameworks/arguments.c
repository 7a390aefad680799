#include "api/frameworks/arguments.h"

bool require(call *c, role r)
{
    const char *name = call_argument_name(c, r);
    return c->args[r] || FAIL(c->job, SP_VALUE_ERROR, name, "%s needs %s", c->info->name, name);
}

bool refuse_in_dialect(call *c, role r, const char *rule)
{
    return refuse_value(c->job, c->args[r],
                        text_format(c->job->arena, "%s in the %s dialect", rule, c->dialect->name));
}

bool read_sizes(call *c, role r, int64_t least, int64_t sizes[SP_MAX_RANK])
{
    const field *f = c->args[r];
    int rank = c->op.rank;
    integers list;
    if (!f || !read_integers(c->job, f, &list))
        return !f;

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
        if (sizes[i] < least)
            return refuse_value(c->job, f, text_format(c->job->arena, "at least %" PRId64, least));
    }
    return true;
}

bool read_window(call *c, bool pools_tile)
{
    bool pools = c->info->family & POOLS;
    int64_t kernel[SP_MAX_RANK] = {1, 1, 1}, stride[SP_MAX_RANK] = {1, 1, 1};
    int64_t dilation[SP_MAX_RANK] = {1, 1, 1};
    if (!read_sizes(c, ROLE_KERNEL, 1, kernel))
        return false;
    if (pools && pools_tile)
        memcpy(stride, kernel, sizeof stride);
    if (!read_sizes(c, ROLE_STRIDE, 1, stride) || !read_sizes(c, ROLE_DILATION, 1, dilation))
        return false;
    for (int i = 0; i < c->op.rank; i++) {
        sp_axis *axis = &c->op.axes[i];
        if (!pools && c->args[ROLE_KERNEL] && kernel[i] != axis->kernel)
            return refuse_value(c->job, c->args[ROLE_KERNEL],
                                text_format(c->job->arena,
                                            "the spatial sizes of %s, which has shape %s",
                                            c->filter.name, tensor_shape_text(c->job, &c->filter)));
        axis->kernel = pools ? kernel[i] : axis->kernel;
        axis->stride = stride[i];
        axis->dilation = dilation[i];
    }
    return true;
}

bool read_pad_mode(call *c, role r, const char *const *words, const sp_pad_mode *modes)
{
    int word = -1;
    if (!read_word(c->job, c->args[r], words, &word))
        return false;
    c->op.pad_mode = word < 0 ? c->op.pad_mode : modes[word];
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

bool read_count_include_pad(call *c, bool by_default)
{
    bool counts = by_default;
    if (!read_flag(c->job, c->args[ROLE_BORDER], &counts))
        return false;
    c->op.fill = counts ? SP_FILL_CONSTANT : SP_FILL_IGNORED;
    return true;
}
