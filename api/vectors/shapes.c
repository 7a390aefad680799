#include "api/vectors/shapes.h"

#include "api/calls/layout.h"
#include "api/request/arguments.h"
#include "api/vectors/demands.h"

/* ---- Channels ---- */

/* Most counts leave a tail after whole vectors of 4, 8, 16 or 32. */
static int64_t draw_channels(sketch *s)
{
    static const int counts[] = {1, 1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 11, 15, 16, 17, 19, 32, 33};
    return s->is_plain ? 2 : DICE_PICK(&s->dice, counts);
}

static bool has_filter(const sketch *s)
{
    const field *f = sketch_find(s, ROLE_FILTER);
    return f && (!f->members || form_find(f->members, "shape"));
}

static int64_t draw_groups(sketch *s)
{
    const dimensions *asked = &s->asked;
    bool is_inferred = s->recipe->dialect->infers_groups && s->recipe->info->family == CONV &&
                       !s->call.parameters[ROLE_GROUPS] && !s->is_plain;
    if (asked->groups)
        return asked->groups;
    if (has_filter(s) || !(is_inferred || sketch_may_draw(s, ROLE_GROUPS)))
        return 1;
    int64_t groups = dice_between(&s->dice, 2, 4);
    bool divides = asked->channels % groups == 0 && asked->out_channels % groups == 0;
    return divides && dice_one_in(&s->dice, 4) ? groups : 1;
}

static int64_t draw_grouped_channels(sketch *s, int64_t groups)
{
    return groups == 1 ? draw_channels(s) : groups * dice_between(&s->dice, 1, 5);
}

static void draw_dense_channels(sketch *s, dimensions *d)
{
    d->groups = draw_groups(s);
    if (!d->channels)
        d->channels = draw_grouped_channels(s, d->groups);
    if (!d->out_channels)
        d->out_channels = draw_grouped_channels(s, d->groups);
}

static void draw_depthwise_channels(sketch *s, dimensions *d)
{
    static const int multipliers[] = {1, 1, 1, 1, 2, 2, 3, 4};
    bool is_separable = s->recipe->info->family == SEPARABLE;
    int64_t results = is_separable ? 0 : d->out_channels; /* of the depthwise stage */
    d->channels = d->channels ? d->channels : d->groups;
    if (!d->multiplier && results && d->channels)
        d->multiplier = (results + d->channels - 1) / d->channels;
    if (!d->multiplier)
        d->multiplier = s->is_plain || has_filter(s) ? 1 : DICE_PICK(&s->dice, multipliers);
    if (!d->channels)
        d->channels = results ? (results + d->multiplier - 1) / d->multiplier : draw_channels(s);
    d->groups = d->channels;
    if (!d->out_channels)
        d->out_channels = is_separable ? draw_channels(s) : d->channels * d->multiplier;
}

static bool draw_batch_and_channels(sketch *s)
{
    static const int batches[] = {1, 1, 1, 1, 1, 1, 2, 2, 3};
    dimensions *d = &s->drawn;
    unsigned family = s->recipe->info->family;
    if (!d->batch)
        d->batch = DICE_PICK(&s->dice, batches);
    if (family & PER_CHANNEL_CONVS) {
        draw_depthwise_channels(s, d);
    } else if (family & CONVS) {
        draw_dense_channels(s, d);
    } else {
        d->channels = d->out_channels = d->channels ? d->channels : draw_channels(s);
        d->groups = d->channels;
    }
    if (family & CONVS && (d->channels % d->groups || d->out_channels % d->groups))
        return FAIL(s->job, SP_VALUE_ERROR, "groups",
                    "%" PRId64 " input and %" PRId64 " output channels do not divide into %" PRId64
                    " groups",
                    d->channels, d->out_channels, d->groups);
    return true;
}

/* ---- The window ---- */

/* An argument that has a size for each axis. A dialect has either the first role or the others. */
typedef struct window_argument {
    role all, height, width;
    int sizes[12]; /* to draw from */
    int usual[2];
} window_argument;

static const window_argument kernel = {ROLE_KERNEL,
                                       ROLE_KERNEL_HEIGHT,
                                       ROLE_KERNEL_WIDTH,
                                       {1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 5, 7},
                                       {3, 1}};
static const window_argument stride = {ROLE_STRIDE,
                                       ROLE_STRIDE_HEIGHT,
                                       ROLE_STRIDE_WIDTH,
                                       {1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4},
                                       {1, 2}};
static const window_argument dilation = {ROLE_DILATION,
                                         ROLE_DILATION_HEIGHT,
                                         ROLE_DILATION_WIDTH,
                                         {1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3},
                                         {1, 1}};

/* Fills the sizes that are open. */
static void draw_sizes(sketch *s, const window_argument *w, int64_t *sizes)
{
    int usual = w->usual[dice_one_in(&s->dice, 3)];
    for (int i = 0; i < s->rank; i++) {
        int drawn = DICE_PICK(&s->dice, w->sizes);
        if (s->rank == SP_MAX_RANK && drawn > 3) /* Three axes make a case large. */
            drawn = 2;
        if (!sizes[i])
            sizes[i] = s->is_plain ? 1 : s->is_usual ? usual : drawn;
    }
}

/* Spells the sizes that were asked for, and the others if the argument may be drawn. */
static bool spell_sizes(sketch *s, const window_argument *w, const int64_t *asked,
                        const int64_t *sizes)
{
    const role roles[] = {w->all, w->height, w->width};
    for (int i = 0; i < COUNT_OF(roles); i++) {
        const parameter *p = s->call.parameters[roles[i]];
        bool is_needed = p && (p->absence == ABSENT_IS_ERROR || asked[0]);
        if (!is_needed && !sketch_may_draw(s, roles[i]))
            continue;
        if (!(i == 0 ? sketch_set_sizes(s, roles[i], sizes, s->rank)
                     : sketch_set_integer(s, roles[i], sizes[i - 1])))
            return false;
    }
    return true;
}

/* ---- Tensors ---- */

static bool shape_filter(sketch *s)
{
    int rank = s->rank + s->recipe->info->traits->filter_channel_axes;
    int64_t shape[TENSOR_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        bool per_group;
        const int64_t *size = demands_filter_axis(s, &s->drawn, axis, &per_group);
        shape[axis] = size ? *size / (per_group ? s->drawn.groups : 1) : 1;
    }
    return sketch_set_shape(s, ROLE_FILTER, rank, shape);
}

/* Leaves alone a tensor whose shape the request gives. */
static bool shape_unless_given(sketch *s, role r, int rank, const int64_t *shape)
{
    tensor given;
    if (!sketch_get_shape(s, r, &given))
        return false;
    return given.rank >= 0 || sketch_set_shape(s, r, rank, shape);
}

static bool shape_weights(sketch *s)
{
    const dimensions *d = &s->drawn;
    bool is_flat = sketch_find(s, ROLE_FOOTPRINT) && !sketch_find(s, ROLE_FILTER);
    if (s->call.parameters[ROLE_FILTER] && !has_filter(s) && !is_flat && !shape_filter(s))
        return false;
    if (s->recipe->info->family == SEPARABLE) {
        int64_t shape[] = {1, 1, 1, d->channels * d->multiplier, d->out_channels};
        if (!shape_unless_given(s, ROLE_POINTWISE_FILTER, s->rank + 2,
                                shape + SP_MAX_RANK - s->rank))
            return false;
    }
    if (!s->has_bias && !sketch_find(s, ROLE_BIAS))
        return true;
    bool has_own_channels = has_filter(s) && !s->asked.out_channels && d->groups == 1 &&
                            field_is_string(sketch_find(s, ROLE_FILTER));
    return shape_unless_given(s, ROLE_BIAS, 1, has_own_channels ? &d->channels : &d->out_channels);
}

static bool shape_input(sketch *s, const int64_t *sizes)
{
    int first = s->axes.order == SP_CHANNELS_FIRST ? 2 : 1;
    sp_shape full = {s->rank + 2, {s->drawn.batch}};
    full.sizes[first == 2 ? 1 : s->rank + 1] = s->drawn.channels;
    double count = (double)s->drawn.batch * (double)s->drawn.channels;
    for (int i = 0; i < s->rank; i++) {
        full.sizes[first + i] = sizes[i];
        count *= (double)sizes[i];
    }
    if (count > (double)s->job->limits->max_tensor)
        return FAIL(s->job, SP_VALUE_ERROR, "input",
                    "the input would have %.3g values, over the limit (--max-tensor)", count);
    tensor input = layout_describe("input", s->dtype, &full, s->axes);
    if (!sketch_set_shape(s, ROLE_INPUT, input.rank, input.shape))
        return false;
    return sketch_set_shape(s, ROLE_INDICES, input.rank, input.shape);
}

bool shapes_draw_window(sketch *s)
{
    static const int64_t ones[SP_MAX_RANK] = {1, 1, 1};
    dimensions *d = &s->drawn;
    unsigned family = s->recipe->info->family;
    *d = s->asked;
    if (!draw_batch_and_channels(s))
        return false;
    draw_sizes(s, &kernel, d->kernel);
    draw_sizes(s, &stride, d->stride);
    draw_sizes(s, &dilation, d->dilation);
    if (!s->call.parameters[ROLE_FILTER] && !spell_sizes(s, &kernel, s->asked.kernel, d->kernel))
        return false;
    if (!spell_sizes(s, &stride, s->asked.stride, d->stride))
        return false;
    if (!spell_sizes(s, &dilation, s->asked.dilation, d->dilation))
        return false;
    bool knows_groups = !has_filter(s) || s->asked.groups || family == DEPTHWISE;
    if (knows_groups && !sketch_set_integer(s, ROLE_GROUPS, d->groups))
        return false;
    if (!has_filter(s) && !sketch_set_integer(s, ROLE_MULTIPLIER, d->multiplier))
        return false;
    return shape_weights(s) && shape_input(s, ones);
}

/* ---- The input's size ---- */

/* The size for a few windows, of which the last may end before the input does or need uneven
 * padding. Sometimes the window is as large as the input, or larger. */
static int64_t draw_for_window(sketch *s, const sp_op *op, const sp_axis *a)
{
    enum { LARGEST_SPAN = 1 << 20 };
    if ((double)a->kernel * (double)a->dilation + (double)a->stride > LARGEST_SPAN)
        return LARGEST_SPAN;
    int64_t span = (a->kernel - 1) * a->dilation + 1;
    bool pads_itself = op->pad_mode != SP_PAD_VALID && op->pad_mode != SP_PAD_EXPLICIT;
    int64_t one_window = pads_itself ? 1 : span - a->before - a->after;
    int64_t least = one_window > 1 ? one_window : 1;
    if (s->is_plain)
        return span + a->stride;
    if (dice_one_in(&s->dice, 6))
        return dice_between(&s->dice, least < span ? least : span, span);
    int64_t more_windows = dice_between(&s->dice, 1, op->rank == 1 ? 18 : op->rank == 2 ? 8 : 3);
    if (pads_itself)
        least += span / 2;
    return least + more_windows * a->stride + dice_between(&s->dice, 0, a->stride - 1);
}

/* Near the size that gives the output that was asked for. The call's reading refuses a miss. */
static int64_t draw_for_output(sketch *s, const sp_axis *a)
{
    double cropped = (double)a->before + (double)a->after;
    double span = (double)(a->kernel - 1) * (double)a->dilation + 1;
    double unpadded = ((double)a->output + cropped - span) / (double)a->stride + 1;
    double same = (double)(a->output - 1) / (double)a->stride + 1;
    double size = dice_one_in(&s->dice, 2) ? unpadded : same;
    size += dice_one_in(&s->dice, 4);
    return size < 1 ? 1 : size > INT32_MAX ? INT32_MAX : (int64_t)size;
}

static int64_t draw_size(sketch *s, const sp_op *op, const sp_axis *a)
{
    unsigned family = s->recipe->info->family;
    int most = op->rank == SP_MAX_RANK ? 4 : 7;
    if (family & (TRANSPOSED | UNPOOL))
        return a->output ? draw_for_output(s, a) : dice_between(&s->dice, 1, most);
    if (family & (ADAPTIVE_POOLS | GLOBAL_POOLS))
        return dice_between(&s->dice, 1, 2 * most);
    return draw_for_window(s, op, a);
}

bool shapes_draw_input(sketch *s)
{
    int64_t *sizes = s->drawn.sizes;
    for (int i = 0; i < s->rank; i++)
        if (!sizes[i])
            sizes[i] = draw_size(s, &s->call.op, &s->call.op.axes[i]);
    return shape_input(s, sizes);
}
