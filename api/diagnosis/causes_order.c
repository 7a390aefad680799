/* Causes that read or write the right values in another order. */
#include "api/diagnosis/cause.h"

#include "api/calls/dialect.h"
#include "api/calls/layout.h"
#include "api/request/json.h"

/* ---- kernel_flipped ---- */

static void list_flips(variants *v)
{
    for (unsigned axes = (1U << v->call->op.rank) - 1; axes > 0; axes--)
        variants_add(v)->flipped = axes;
}

static const char *say_flip(const call *c, const hypothesis *h, cJSON *entry)
{
    const char *axes =
        causes_name_axes(c, h->flipped, json_add(entry, "value", cJSON_CreateArray()));
    const char *what = c->op.mask ? "footprint" : "filter";
    if (c->op.kind == SP_EROSION)
        return SAY(c, "your output does not reverse the %s on %s; %s's erosion does", what, axes,
                   c->dialect->title);
    return SAY(c, "your output reverses the %s on %s; %s does not", what, axes, c->dialect->title);
}

const cause cause_kernel_flipped = {
    .name = "kernel_flipped",
    .families = CONV_LAYERS | MORPHOLOGY,
    MEMBER(flipped),
    .changes_windows = true,
    .list = list_flips,
    .say = say_flip,
};

/* ---- filter_layout ---- */

/* The spatial axes move as one block, forward or reversed, and each channel axis as another. */
static void list_filter_orders(variants *v)
{
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const call *c = v->call;
    int rank = c->op.rank, others = c->filter.rank - rank;
    /* The spatial block's number, which is also its first axis. */
    int taps = c->op.filter_layout == SP_TAPS_LAST ? others : 0;
    if (c->pointwise)
        variants_add(v)->filter_order.pointwise = true;
    for (int variant = c->sent_filter ? 0 : 1; variant < (rank > 1 ? 12 : 6); variant++) {
        const int *blocks = orders[variant % 6];
        if ((others < 2 && blocks[2] != 2) || (others < 1 && blocks[1] != 1))
            continue;
        hypothesis *h = variants_add(v);
        int64_t *axis = h->filter_order.axes;
        h->filter_order.given = true;
        for (int b = 0; b <= others; b++) {
            if (blocks[b] != taps)
                *axis++ = blocks[b] + (blocks[b] > taps ? rank - 1 : 0);
            for (int i = 0; blocks[b] == taps && i < rank; i++)
                *axis++ = taps + (variant < 6 ? i : rank - 1 - i);
        }
    }
}

/* Where the request's filter has an axis of the call's. */
static int sent_axis(const call *c, int axis)
{
    return c->sent_filter ? c->dialect->filter_order(c->info->family)[axis] : axis;
}

static const char *say_filter_layout(const call *c, const hypothesis *h, cJSON *entry)
{
    if (h->filter_order.pointwise) {
        json_add_string(entry, "value", "pointwise");
        return "your output reads the pointwise filter with its input and output channels in each "
               "other's place";
    }
    const char *theirs = "", *ours = "";
    int rank = c->filter.rank, own[TENSOR_MAX_RANK] = {0};
    int64_t value[TENSOR_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        own[sent_axis(c, i)] = i;
        value[i] = sent_axis(c, (int)h->filter_order.axes[i]);
    }
    for (int i = 0; i < rank; i++) {
        const char *comma = i ? ", " : "";
        theirs = SAY(c, "%s%s%s", theirs, comma,
                     layout_filter_axis(c, rank, (int)h->filter_order.axes[i]));
        ours = SAY(c, "%s%s%s", ours, comma, layout_filter_axis(c, rank, own[i]));
    }
    json_add_integers(entry, "value", value, rank);
    return SAY(c, "your output reads the filter's values as (%s); %s stores them as (%s)", theirs,
               c->dialect->title, ours);
}

const cause cause_filter_layout = {
    .name = "filter_layout",
    .families = CONV_LAYERS | MORPHOLOGY,
    MEMBER(filter_order),
    .changes_windows = true,
    .list = list_filter_orders,
    .say = say_filter_layout,
};

/* ---- data_layout ---- */

static void list_layouts(variants *v)
{
    static const struct {
        bool read, written, shaped;
    } swaps[] = {{0, 1, 1}, {0, 1, 0}, {1, 1, 0}, {1, 1, 1}, {1, 0, 0}};
    for (int i = 0; i < COUNT_OF(swaps); i++) {
        hypothesis *h = variants_add(v);
        h->layout.read = swaps[i].read;
        h->layout.written = swaps[i].written;
        h->layout.shaped = swaps[i].shaped;
    }
}

static const char *layout_text(const call *c, bool other)
{
    sp_layout layout = other ? other_layout(c->op.layout) : c->op.layout;
    return tensor_layout_name(c->op.rank, (axes_form){layout, true, true});
}

static const char *say_data_layout(const call *c, const hypothesis *h, cJSON *entry)
{
    const char *read = layout_text(c, h->layout.read), *written = layout_text(c, h->layout.written);
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    json_add_string(value, "input", read);
    json_add_string(value, "output", written);
    return SAY(c,
               "your output reads the input's values in %s order and is in %s order; in this %s "
               "call both are %s",
               read, written, c->dialect->title, layout_text(c, false));
}

const cause cause_data_layout = {
    .name = "data_layout",
    .families = ALL_FAMILIES,
    MEMBER(layout),
    .list = list_layouts,
    .say = say_data_layout,
};

/* ---- axes_swapped ---- */

static void list_swaps(variants *v)
{
    const candidate *theirs = &v->truth->inquiry->theirs;
    int width = v->call->op.rank - 1, height = width - 1;
    if (height < 0)
        return;
    bool square_input = v->call->op.axes[height].input == v->call->op.axes[width].input;
    bool square_output =
        theirs->sizes[theirs->layout][height] == theirs->sizes[theirs->layout][width];
    for (unsigned bits = 1; bits < 16; bits++) {
        bool input = bits & 1, output = bits & 2, sizes = bits & 4, shape = bits & 8;
        if ((sizes && square_input) || (shape && square_output) || bits == 8)
            continue;
        hypothesis *h = variants_add(v);
        h->swapped.input = input;
        h->swapped.output = output;
        h->swapped.sizes = sizes;
        h->swapped.shape = shape;
    }
}

static const char *say_swap(const call *c, const hypothesis *h, cJSON *entry)
{
    const char *how = "", *comma = "";
    const struct {
        const char *key;
        bool swapped;
        const char *words;
    } parts[] = {
        {"sizes", h->swapped.sizes, "takes the input's height for its width"},
        {"input", h->swapped.input, "reads the input column by column"},
        {"output", h->swapped.output, "is stored column by column"},
    };
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    for (int i = 0; i < COUNT_OF(parts); i++) {
        json_add(value, parts[i].key, cJSON_CreateBool(parts[i].swapped));
        if (parts[i].swapped) {
            how = SAY(c, "%s%s%s", how, comma, parts[i].words);
            comma = ", and ";
        }
    }
    return SAY(c, "your output has height and width in each other's place: it %s", how);
}

const cause cause_axes_swapped = {
    .name = "axes_swapped",
    .families = ALL_FAMILIES,
    MEMBER(swapped),
    .changes_windows = true,
    .list = list_swaps,
    .say = say_swap,
};

/* ---- channel_order ---- */

static const struct channel_order {
    const char *name;
    channel_map input, filter, bias, output, middle;
    const char *words;
} channel_orders[] = {
    {"input_reversed", .input = CHANNEL_REVERSED,
     .words = "reads the input's channels in reverse order, as BGR is to RGB"},
    {"output_reversed", .output = CHANNEL_REVERSED, .words = "has its channels in reverse order"},
    {"both_reversed", .input = CHANNEL_REVERSED, .output = CHANNEL_REVERSED,
     .words = "reads the input's channels in reverse order, and has its own reversed too"},
    {"inputs_interleaved", .input = CHANNEL_INTERLEAVED,
     .words =
         "gives input channel c to group c mod groups, where a group should be a run of channels"},
    {"outputs_interleaved", .output = CHANNEL_DEINTERLEAVED,
     .words = "has one channel of each group in turn, where a group's channels should be together"},
    {"outputs_interleaved", .bias = CHANNEL_INTERLEAVED, .output = CHANNEL_DEINTERLEAVED,
     .words = "has one channel of each group in turn, where a group's channels should be together"},
    {"groups_interleaved", .filter = CHANNEL_INTERLEAVED, .bias = CHANNEL_INTERLEAVED,
     .output = CHANNEL_DEINTERLEAVED,
     .words =
         "computes channel c from group c mod groups, where it should be c / (channels per group)"},
    {"filter_interleaved", .filter = CHANNEL_INTERLEAVED,
     .words = "reads the filter's output channels as one of each group in turn"},
    {"multiplier_first", .middle = CHANNEL_INTERLEAVED,
     .words =
         "numbers the depthwise results m x channels + c, where it should be c x multiplier + m"},
    {"multiplier_first", .filter = CHANNEL_INTERLEAVED, .middle = CHANNEL_INTERLEAVED,
     .words = "computes depthwise result j from input channel j mod channels, where it should be j "
              "/ multiplier"},
    {"first_group", .input = CHANNEL_IN_GROUP,
     .words = "computes every group from the input channels of the first"},
};

/* Whether the map moves any of these channels. */
static bool is_telling(channel_map map, int64_t channels, int64_t groups)
{
    if (map == CHANNEL_INTERLEAVED || map == CHANNEL_DEINTERLEAVED)
        return groups > 1 && groups < channels;
    return map == CHANNEL_SAME || (map == CHANNEL_IN_GROUP ? groups > 1 : channels > 1);
}

static void list_channel_orders(variants *v)
{
    const call *c = v->call;
    const sp_geometry *last = &last_stage(c)->geometry;
    for (const struct channel_order *o = channel_orders;
         o < channel_orders + COUNT_OF(channel_orders); o++) {
        bool telling = is_telling(o->input, c->op.channels, c->geometry.groups);
        telling &= is_telling(o->output, last->out_channels, last->groups);
        telling &=
            is_telling(o->middle, c->pointwise ? c->geometry.out_channels : 1, c->geometry.groups);
        telling &= is_telling(o->filter, c->geometry.out_channels, c->geometry.groups);
        if (!telling || (o->filter && c->op.kind != SP_CONV))
            continue;
        hypothesis *h = variants_add(v);
        h->channels.input = o->input;
        h->channels.filter = o->filter;
        h->channels.bias = o->bias;
        h->channels.output = o->output;
        h->channels.middle = o->middle;
    }
}

static const char *say_channel_order(const call *c, const hypothesis *h, cJSON *entry)
{
    const struct channel_order *o = channel_orders;
    while (o->input != h->channels.input || o->filter != h->channels.filter ||
           o->output != h->channels.output || o->middle != h->channels.middle)
        o++;
    json_add_string(entry, "value", o->name);
    return SAY(c, "your output %s", o->words);
}

const cause cause_channel_order = {
    .name = "channel_order",
    .families = ALL_FAMILIES,
    MEMBER(channels),
    .changes_windows = true,
    .list = list_channel_orders,
    .say = say_channel_order,
};
