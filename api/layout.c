#include "layout.h"

#include "arguments.h"
#include "dialects/dialect.h"
#include "images/image.h"

#include <strings.h>

const char *layout_name(arena *a, int rank, sp_layout order, bool has_batch, bool has_channels)
{
    char name[SP_MAX_RANK + 3], *end = name;
    end = stpcpy(end, has_batch ? "N" : "");
    end = stpcpy(end, has_channels && order == SP_CHANNELS_FIRST ? "C" : "");
    end = stpcpy(end, &"DHW"[SP_MAX_RANK - rank]);
    end = stpcpy(end, has_channels && order == SP_CHANNELS_LAST ? "C" : "");
    return text_copy(a, text_between(name, end));
}

typedef struct arrangement {
    sp_layout order;
    bool has_batch, has_channels;
} arrangement;

static const char *arrangement_name(const call *c, arrangement a)
{
    return layout_name(c->x->arena, c->op.rank, a.order, a.has_batch, a.has_channels);
}

/* Lists what the dialect allows, the full forms first, and returns how many. */
static int list_arrangements(const call *c, arrangement list[6])
{
    sp_layout usual = c->dialect->layout;
    int count = 0;
    for (int batched = 1; batched >= 0; batched--) {
        list[count++] = (arrangement){usual, batched, true};
        if (usual == SP_CHANNELS_LAST)
            list[count++] = (arrangement){SP_CHANNELS_FIRST, batched, true};
    }
    list[count++] = (arrangement){usual, true, false};
    list[count++] = (arrangement){usual, false, false};
    return count;
}

static bool find_arrangement(const call *c, const char *field_name, const char *word,
                             arrangement *found)
{
    arrangement list[6];
    const char *names[7] = {0};
    bool exact_case = c->dialect->exact_words & c->info->family;
    for (int i = 0, count = list_arrangements(c, list); i < count; i++) {
        names[i] = arrangement_name(c, list[i]);
        if ((exact_case ? strcmp : strcasecmp)(word, names[i]) == 0) {
            *found = list[i];
            return true;
        }
    }
    return fail(c->x, SP_VALUE_ERROR, field_name, "%s must be %s in the %s dialect, got \"%s\"",
                field_name, text_choices(c->x->arena, names), c->dialect->name,
                text_excerpt(c->x->arena, text_of(word)));
}

/* From data_format or the input's own `layout`; failing both, the dialect's full form. */
static bool read_arrangement(const call *c, arrangement *a)
{
    const char *word = NULL, *own = c->input.layout;
    *a = (arrangement){c->dialect->layout, true, true};
    if (!read_string(c->x, c->args[ROLE_DATA_FORMAT], &word))
        return false;
    if (word && own && strcasecmp(word, own) != 0)
        return fail(c->x, SP_VALUE_ERROR, "data_format",
                    "data_format is \"%s\", but the layout of %s is \"%s\"",
                    text_excerpt(c->x->arena, text_of(word)), c->input.name,
                    text_excerpt(c->x->arena, text_of(own)));
    return (!word && !own) ||
           find_arrangement(c, word ? "data_format" : "layout", word ? word : own, a);
}

/* Only the batch may be empty. */
static bool check_not_empty(const call *c, arrangement a)
{
    const char *lacking = c->op.channels > 0 ? NULL : "channel";
    for (int i = 0; i < c->op.rank; i++)
        if (c->op.axes[i].input == 0)
            lacking = text_format(c->x->arena, "cell on %s", sp_axis_name(&c->op, i));
    return !lacking ||
           fail(c->x, SP_VALUE_ERROR, c->input.name, "%s needs at least 1 %s, got shape %s (%s)",
                c->input.name, lacking, tensor_shape_text(c->x, &c->input), arrangement_name(c, a));
}

bool layout_read_input(call *c)
{
    const tensor *input = &c->input;
    arrangement a;
    if (!read_arrangement(c, &a))
        return false;
    if (input->picture && c->op.rank != 2)
        return fail(c->x, SP_VALUE_ERROR, input->name, "%s is an image, which needs a 2-D op",
                    input->name);
    if (input->picture)
        picture_arrange(c->x, &c->input, a.order, a.has_batch, a.has_channels);
    int extra = input->rank - c->op.rank;
    bool full = a.has_batch && a.has_channels;
    if (full && (extra == 0 || (extra == 1 && c->dialect->reads_unbatched)))
        a = (arrangement){a.order, false, extra == 1};
    if (full && extra == 1 && a.has_batch)
        return fail(c->x, SP_VALUE_ERROR, input->name,
                    "%s of shape %s could be a batch or have channels; set data_format to %s or %s",
                    input->name, tensor_shape_text(c->x, input),
                    arrangement_name(c, (arrangement){a.order, true, false}),
                    arrangement_name(c, (arrangement){a.order, false, true}));
    if (extra != a.has_batch + a.has_channels)
        return fail(c->x, SP_VALUE_ERROR, input->name,
                    "%s must have the axes %s for %s, got shape %s", input->name,
                    arrangement_name(c, a), c->info->name, tensor_shape_text(c->x, input));

    const int64_t *size = input->shape;
    c->has_batch = a.has_batch;
    c->has_channels = a.has_channels;
    c->op.layout = a.order;
    c->op.batch = a.has_batch ? *size++ : 1;
    c->op.channels = a.has_channels && a.order == SP_CHANNELS_FIRST ? *size++ : 1;
    for (int i = 0; i < c->op.rank; i++)
        c->op.axes[i].input = *size++;
    if (a.has_channels && a.order == SP_CHANNELS_LAST)
        c->op.channels = *size;
    return check_not_empty(c, a);
}

const char *layout_filter_axis(const call *c, int rank, int axis)
{
    static const char *const channel_axes[][2][2] = {
        /* with the taps first, and last */
        {{"in/groups", "out"}, {"out", "in/groups"}},
        {{"in", "multiplier"}, {"out", "in/groups"}},
        {{"out", "in"}, {"in", "out/groups"}},
        {{"channels"}, {"channels"}},
    };
    static const char *const taps[SP_MAX_RANK] = {"kD", "kH", "kW"};
    unsigned family = c->info->family;
    int row = family == CONV ? 0 : family == DEPTHWISE ? 1 : family == TRANSPOSED ? 2 : 3;
    bool taps_last = c->dialect->filter_layout == SP_TAPS_LAST;
    int tap = axis - (taps_last ? rank - c->op.rank : 0);
    if (tap >= 0 && tap < c->op.rank)
        return taps[SP_MAX_RANK - c->op.rank + tap];
    return channel_axes[row][taps_last][taps_last ? axis : axis - c->op.rank];
}

static bool refuse_filter(const call *c, const char *rule)
{
    int rank = c->op.rank + (c->info->family & MORPHOLOGY ? 1 : 2);
    const char *axes = layout_filter_axis(c, rank, 0);
    for (int i = 1; i < rank; i++)
        axes = text_format(c->x->arena, "%s, %s", axes, layout_filter_axis(c, rank, i));
    return fail(c->x, SP_VALUE_ERROR, c->filter.name,
                "%s has shape %s, read as (%s) in the %s dialect, but %s", c->filter.name,
                tensor_shape_text(c->x, &c->filter), axes, c->dialect->name, rule);
}

/* `all` is the size of the filter's axis that spans all groups, and `one` that of the other. */
static bool match_channels(call *c, int64_t all, int64_t one)
{
    sp_op *op = &c->op;
    unsigned family = c->info->family;
    bool implied = c->dialect->filter_layout == SP_TAPS_FIRST; /* there is no groups argument */
    int64_t needed = all;
    if (family == DEPTHWISE && implied) {
        needed = one;
        op->out_channels = all * one;
    } else if (family & FORWARD_CONVS) {
        op->groups = implied && op->channels % one == 0 ? op->channels / one : op->groups;
        needed =
            op->channels % op->groups == 0 && op->channels / op->groups == one ? op->channels : -1;
        op->out_channels = all;
    } else if (family == TRANSPOSED && needed == op->channels) {
        op->out_channels = op->groups <= all ? one * op->groups : one;
    }
    if (needed == op->channels)
        return true;
    const char *rule = text_format(c->x->arena, "the input has %" PRId64 " channels", op->channels);
    if (family & FORWARD_CONVS && !implied)
        rule = text_format(c->x->arena, "%s and %s is %" PRId64, rule,
                           call_argument_name(c, ROLE_GROUPS), op->groups);
    return refuse_filter(c, rule);
}

bool layout_read_filter(call *c)
{
    const tensor *filter = &c->filter;
    sp_op *op = &c->op;
    if (!filter->name)
        return true;
    if (filter->layout || c->bias.layout)
        return fail(c->x, SP_VALUE_ERROR, filter->layout ? filter->name : c->bias.name,
                    "only the input takes a layout; the dialect decides the others");
    int channel_axes = filter->rank - op->rank;
    if (channel_axes != 0 && channel_axes != (c->info->family & MORPHOLOGY ? 1 : 2))
        return refuse_filter(c, "it must have those axes, or the spatial ones alone");
    if (filter->count == 0)
        return refuse_filter(c, "no axis may be empty");

    bool separate = channel_axes == 0 || c->info->family == DEPTHWISE;
    op->groups = separate ? op->channels : 1;
    if (!read_integer(c->x, c->args[ROLE_GROUPS], &op->groups))
        return false;
    if (op->groups < 1 && c->args[ROLE_GROUPS])
        return refuse_value(c->x, c->args[ROLE_GROUPS], "at least 1");
    op->out_channels = op->channels;
    op->filter_layout = channel_axes == 0 ? SP_TAPS_ONLY : c->dialect->filter_layout;

    bool taps_last = op->filter_layout == SP_TAPS_LAST;
    for (int i = 0; i < op->rank; i++)
        op->axes[i].kernel = filter->shape[i + (taps_last ? channel_axes : 0)];
    if (channel_axes == 0)
        return true;
    int64_t all = filter->shape[taps_last ? 0 : filter->rank - 1];
    return match_channels(c, all, channel_axes == 1 ? 1 : filter->shape[taps_last ? 1 : op->rank]);
}

void layout_describe_output(call *c)
{
    tensor *t = &c->output;
    bool has_channels = c->has_channels || c->geometry.out_channels > 1;
    *t = (tensor){.name = "output",
                  .dtype = c->op.byte_output ? SP_UINT8 : c->op.dtype,
                  .typed = true,
                  .count = c->geometry.output_count};
    t->layout = layout_name(c->x->arena, c->op.rank, c->op.layout, c->has_batch, has_channels);
    int spatial = 0;
    for (const char *axis = t->layout; *axis; axis++)
        t->shape[t->rank++] = *axis == 'N'   ? c->op.batch
                              : *axis == 'C' ? c->geometry.out_channels
                                             : c->geometry.axes[spatial++].output;
    c->indices = *t;
    c->indices.name = "indices";
    c->indices.dtype = SP_INT64;
}
