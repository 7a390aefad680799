#include "api/calls/layout.h"

#include "api/calls/dialect.h"
#include "api/calls/filter_order.h"
#include "api/formats/picture.h"
#include "api/request/arguments.h"

#include <strings.h>

sp_shape layout_full_shape(const tensor *t, int rank, sp_layout order)
{
    sp_shape full = {0};
    for (const char *axis = tensor_layout_name(rank, (axes_form){order, true, true}); *axis; axis++)
        full.sizes[full.rank++] = tensor_axis_size(t, *axis);
    return full;
}

tensor layout_describe(const char *name, sp_dtype dtype, const sp_shape *full, axes_form axes)
{
    const char *all = tensor_layout_name(full->rank - 2, (axes_form){axes.order, true, true});
    tensor t = {.name = name, .dtype = dtype, .typed = true, .count = 1};
    t.layout = tensor_layout_name(full->rank - 2, axes);
    for (int i = 0; i < full->rank; i++) {
        if (strchr(t.layout, all[i]))
            t.shape[t.rank++] = full->sizes[i];
        t.count *= full->sizes[i];
    }
    return t;
}

axes_form layout_form_of_output(axes_form input, const sp_shape *full)
{
    if (full->rank > 0)
        input.has_channels |=
            full->sizes[input.order == SP_CHANNELS_FIRST ? 1 : full->rank - 1] != 1;
    return input;
}

static const char *form_name(const call *c, axes_form axes)
{
    return tensor_layout_name(c->op.rank, axes);
}

/* Lists what the dialect allows, the full forms first, and returns how many. */
static int list_forms(const call *c, axes_form list[6])
{
    sp_layout usual = c->dialect->layout;
    int count = 0;
    for (int batched = 1; batched >= 0; batched--) {
        list[count++] = (axes_form){usual, batched, true};
        if (usual == SP_CHANNELS_LAST)
            list[count++] = (axes_form){SP_CHANNELS_FIRST, batched, true};
    }
    list[count++] = (axes_form){usual, true, false};
    list[count++] = (axes_form){usual, false, false};
    return count;
}

static bool find_form(const call *c, const char *field_name, const char *word, axes_form *found)
{
    axes_form list[6];
    const char *names[7] = {0};
    bool exact_case = c->dialect->exact_words & c->info->family;
    for (int i = 0, count = list_forms(c, list); i < count; i++) {
        names[i] = form_name(c, list[i]);
        if ((exact_case ? strcmp : strcasecmp)(word, names[i]) == 0) {
            *found = list[i];
            return true;
        }
    }
    return FAIL(c->job, SP_VALUE_ERROR, field_name, "%s must be %s in the %s dialect, got \"%s\"",
                field_name, text_choices(c->job->arena, names), c->dialect->name,
                text_excerpt(c->job->arena, text_of(word)));
}

static bool refuse_two_layouts(const call *c, const char *word)
{
    return FAIL(c->job, SP_VALUE_ERROR, "data_format",
                "data_format is \"%s\", but the layout of %s is \"%s\"",
                text_excerpt(c->job->arena, text_of(word)), c->input.name,
                text_excerpt(c->job->arena, text_of(c->input.layout)));
}

static bool is_channels_word(const char *word)
{
    return strcasecmp(word, "channels_last") == 0 || strcasecmp(word, "channels_first") == 0;
}

/* Keras's words say where the channels are, and leave it to the input which axes it has. */
static bool read_channels_word(const call *c, const char *word, axes_form *a)
{
    const char *own = c->input.layout;
    sp_layout order = strcasecmp(word, "channels_last") == 0 ? SP_CHANNELS_LAST : SP_CHANNELS_FIRST;
    if (order == SP_CHANNELS_LAST && c->dialect->layout != order)
        return find_form(c, "data_format", word, a); /* which refuses it, and lists the forms */
    a->order = order;
    if (own && !find_form(c, "layout", own, a))
        return false;
    if (a->has_channels && a->order != order)
        return refuse_two_layouts(c, word);
    return true;
}

/* From data_format or the input's own `layout`; failing both, the dialect's full form. */
static bool read_form(const call *c, axes_form *a)
{
    const char *word = NULL, *own = c->input.layout;
    *a = (axes_form){c->dialect->layout, true, true};
    if (!read_string(c->job, c->args[ROLE_DATA_FORMAT], &word))
        return false;
    if (word && is_channels_word(word))
        return read_channels_word(c, word, a);
    if (word && own && strcasecmp(word, own) != 0)
        return refuse_two_layouts(c, word);
    return (!word && !own) || find_form(c, word ? "data_format" : "layout", word ? word : own, a);
}

bool layout_guess_rank(api_job *job, const tensor *input, const field *data_format, int *rank_out)
{
    const char *layout = NULL;
    if (!read_string(job, data_format, &layout))
        return false;
    if (!layout || is_channels_word(layout))
        layout = input->layout;
    int rank = layout ? 0 : input->rank - (input->rank > 2 ? 2 : 0);
    for (const char *axis = layout; axis && *axis && rank <= SP_MAX_RANK; axis++)
        rank += !strchr("NCnc", *axis);
    *rank_out = input->picture ? 2 : rank;
    if (*rank_out >= 1 && *rank_out <= SP_MAX_RANK)
        return true;
    return FAIL(job, SP_VALUE_ERROR, input->name, "%s must have 1 to 3 spatial axes, got shape %s",
                input->name, tensor_shape_text(job, input));
}

/* Only the batch may be empty. */
static bool check_not_empty(const call *c, axes_form a)
{
    const char *lacking = c->op.channels != 0 ? NULL : "channel";
    for (int i = 0; i < c->op.rank; i++)
        if (c->op.axes[i].input == 0)
            lacking = text_format(c->job->arena, "cell on %s", sp_axis_name(&c->op, i));
    return !lacking ||
           FAIL(c->job, SP_VALUE_ERROR, c->input.name, "%s needs at least 1 %s, got shape %s (%s)",
                c->input.name, lacking, tensor_shape_text(c->job, &c->input), form_name(c, a));
}

bool layout_read_input(call *c)
{
    const tensor *input = &c->input;
    axes_form a;
    if (!read_form(c, &a))
        return false;
    if (input->picture && c->op.rank != 2)
        return FAIL(c->job, SP_VALUE_ERROR, input->name, "%s is an image, which needs a 2-D op",
                    input->name);
    if (input->picture)
        picture_arrange(&c->input, a);
    int extra = input->rank - c->op.rank;
    bool full = a.has_batch && a.has_channels;
    if (full && (extra == 0 || (extra == 1 && c->dialect->reads_unbatched)))
        a = (axes_form){a.order, false, extra == 1};
    if (full && extra == 1 && a.has_batch)
        return FAIL(c->job, SP_VALUE_ERROR, input->name,
                    "%s of shape %s could be a batch or have channels; set data_format to %s or %s",
                    input->name, tensor_shape_text(c->job, input),
                    form_name(c, (axes_form){a.order, true, false}),
                    form_name(c, (axes_form){a.order, false, true}));
    if (extra != a.has_batch + a.has_channels)
        return FAIL(c->job, SP_VALUE_ERROR, input->name,
                    "%s must have the axes %s for %s, got shape %s", input->name, form_name(c, a),
                    c->info->name, tensor_shape_text(c->job, input));
    if (input->any_batch && !a.has_batch)
        return FAIL(c->job, SP_VALUE_ERROR, input->name,
                    "%s.shape may leave only a batch open, and the axes %s have none", input->name,
                    form_name(c, a));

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
    static const char *const taps[SP_MAX_RANK] = {"kD", "kH", "kW"};
    const op_traits *traits = c->info->traits;
    bool taps_last = c->dialect->filter_layout == SP_TAPS_LAST;
    int tap = axis - (taps_last ? rank - c->op.rank : 0);
    if (tap >= 0 && tap < c->op.rank)
        return taps[SP_MAX_RANK - c->op.rank + tap];
    return taps_last ? traits->axes_before_taps[axis] : traits->axes_after_taps[axis - c->op.rank];
}

static bool refuse_filter(const call *c, const char *rule)
{
    int rank = c->op.rank + c->info->traits->filter_channel_axes;
    const int *order = c->dialect->filter_order ? c->dialect->filter_order(c->info->family) : NULL;
    const char *names[TENSOR_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        names[order ? order[i] : i] = layout_filter_axis(c, rank, i);
    const char *axes = names[0];
    for (int i = 1; i < rank; i++)
        axes = text_format(c->job->arena, "%s, %s", axes, names[i]);
    return FAIL(c->job, SP_VALUE_ERROR, c->filter.name,
                "%s has shape %s, read as (%s) in the %s dialect, but %s", c->filter.name,
                tensor_shape_text(c->job, filter_as_sent(c)), axes, c->dialect->name, rule);
}

/* `all` is the size of the filter's axis that spans all groups, and `one` that of the other. */
static bool match_channels(call *c, int64_t all, int64_t one)
{
    sp_op *op = &c->op;
    unsigned family = c->info->family == SEPARABLE ? DEPTHWISE : c->info->family;
    bool implies_groups = c->dialect->infers_groups && !c->args[ROLE_GROUPS];
    if (family == DEPTHWISE && op->filter_layout == SP_TAPS_LAST)
        implies_groups = false; /* There is one for each channel. */
    int64_t needed = all;
    if (family == DEPTHWISE && implies_groups) {
        needed = one;
        op->out_channels = all * one;
    } else if (family & FORWARD_CONVS) {
        op->groups = implies_groups && op->channels % one == 0 ? op->channels / one : op->groups;
        needed =
            op->channels % op->groups == 0 && op->channels / op->groups == one ? op->channels : -1;
        op->out_channels = all;
    } else if (family == TRANSPOSED && needed == op->channels) {
        op->out_channels = op->groups <= all ? one * op->groups : one;
    }
    if (needed == op->channels)
        return true;
    const char *rule =
        text_format(c->job->arena, "the input has %" PRId64 " channels", op->channels);
    if (family == DEPTHWISE && !implies_groups && !c->parameters[ROLE_GROUPS])
        rule = "in/groups must be 1";
    else if (family & FORWARD_CONVS && !implies_groups)
        rule = text_format(c->job->arena, "%s and %s is %" PRId64, rule,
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
        return FAIL(c->job, SP_VALUE_ERROR, filter->layout ? filter->name : c->bias.name,
                    "only the input takes a layout; the dialect decides the others");
    int channel_axes = filter->rank - op->rank;
    if (channel_axes != 0 && channel_axes != c->info->traits->filter_channel_axes)
        return refuse_filter(c, "it must have those axes, or the spatial ones alone");
    if (filter->count == 0)
        return refuse_filter(c, "no axis may be empty");

    bool per_channel = channel_axes == 0 || c->info->family & PER_CHANNEL_CONVS;
    op->groups = per_channel ? op->channels : 1;
    if (!read_integer(c->job, c->args[ROLE_GROUPS], &op->groups))
        return false;
    if (op->groups < 1 && c->args[ROLE_GROUPS])
        return refuse_value(c->job, c->args[ROLE_GROUPS], "at least 1");
    op->out_channels = op->channels;
    op->filter_layout = channel_axes == 0 ? SP_TAPS_ONLY : c->dialect->filter_layout;

    bool taps_last = op->filter_layout == SP_TAPS_LAST;
    for (int i = 0; i < op->rank; i++)
        op->axes[i].kernel = filter->shape[i + (taps_last ? channel_axes : 0)];
    if (channel_axes == 0 || op->channels == SP_ANY_SIZE)
        return true;
    int64_t all = filter->shape[taps_last ? 0 : filter->rank - 1];
    return match_channels(c, all, channel_axes == 1 ? 1 : filter->shape[taps_last ? 1 : op->rank]);
}

/* Every spatial axis of `t` has one cell. */
void layout_drop_spatial_axes(tensor *t)
{
    tensor whole = *t;
    bool has_batch = strchr(whole.layout, 'N'), has_channels = strchr(whole.layout, 'C');
    t->layout = has_channels ? (has_batch ? "NC" : "C") : (has_batch ? "N" : "");
    for (t->rank = 0; t->layout[t->rank]; t->rank++)
        t->shape[t->rank] = tensor_axis_size(&whole, t->layout[t->rank]);
}

void layout_describe_output(call *c)
{
    int rank = c->op.rank, first = c->op.layout == SP_CHANNELS_FIRST ? 2 : 1;
    sp_shape full = {rank + 2, {c->op.batch}};
    full.sizes[first == 2 ? 1 : rank + 1] = c->geometry.out_channels;
    for (int i = 0; i < rank; i++)
        full.sizes[first + i] = c->geometry.axes[i].output;
    axes_form axes =
        layout_form_of_output((axes_form){c->op.layout, c->has_batch, c->has_channels}, &full);
    c->output = layout_describe("output", sp_operand_dtype(&c->op, &c->op.output), &full, axes);
    if (c->drops_axes)
        layout_drop_spatial_axes(&c->output);
    c->indices = c->output;
    c->indices.name = "indices";
    c->indices.dtype = SP_INT64;
}
