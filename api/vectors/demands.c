#include "api/vectors/demands.h"

#include "api/base/spelling.h"
#include "api/calls/layout.h"
#include "api/calls/setup.h"
#include "api/calls/sizes.h"
#include "api/request/arguments.h"

#include <stddef.h>

/* No product of three such sizes overflows. */
enum { LARGEST_SIZE = 1 << 20 };

/* Notes that `name` asks for `size`, and refuses it if something else has asked for another. */
static bool ask(const sketch *s, const char *name, int64_t size, int64_t *asked)
{
    if (size < 1 || size > LARGEST_SIZE)
        return FAIL(s->job, SP_VALUE_ERROR, name, "%s must give sizes in 1..%d, got %" PRId64, name,
                    LARGEST_SIZE, size);
    if (*asked && *asked != size)
        return FAIL(s->job, SP_VALUE_ERROR, name,
                    "%s gives a size of %" PRId64 ", where another argument gives %" PRId64, name,
                    size, *asked);
    *asked = size;
    return true;
}

/* ---- The input's axes and type ---- */

static bool read_rank(sketch *s, const tensor *input)
{
    const field *data_format = sketch_find(s, ROLE_DATA_FORMAT);
    s->rank = s->recipe->info->rank ? s->recipe->info->rank : s->recipe->rank;
    if (s->rank)
        return true;
    tensor shaped = *input;
    integers sizes = {0};
    if (!read_integers(s->job, form_find(&s->fields, "size"), &sizes))
        return false;
    if (shaped.rank < 0)
        shaped.rank = 2 + (sizes.is_list ? sizes.count : 2);
    return layout_guess_rank(s->job, &shaped, data_format, &s->rank);
}

/* Leaves s->call with the input's layout, and with its sizes if it has any. Without a shape, the
 * input has as many axes as its data_format allows. */
static bool open_input(sketch *s, tensor input)
{
    op_info ranked = *s->recipe->info;
    ranked.rank = s->rank;
    const field *data_format = sketch_find(s, ROLE_DATA_FORMAT);
    bool has_shape = input.rank >= 0, opened = false;
    for (int axes = s->rank + 2; axes >= s->rank && !opened; axes--) {
        for (int i = 0; !has_shape && i < axes; i++)
            input.shape[i] = 1;
        input.rank = has_shape ? input.rank : axes;
        opened = call_open(s->job, &ranked, s->recipe->dialect, &input, data_format, &s->call);
    }
    s->call.info = s->recipe->info;
    s->axes = (axes_form){s->call.op.layout, s->call.has_batch, s->call.has_channels};
    return opened;
}

static bool read_input(sketch *s)
{
    tensor input;
    if (!sketch_get_shape(s, ROLE_INPUT, &input))
        return false;
    input.name = "input";
    s->dtype = input.typed ? input.dtype : SP_FLOAT32;
    const field *dtype = sketch_find(s, ROLE_DTYPE);
    if (dtype && !tensor_parse_dtype(s->job, dtype, &s->dtype))
        return false;
    if (!read_rank(s, &input) || !open_input(s, input))
        return false;
    const sp_op *op = &s->call.op;
    bool has_shape = input.rank >= 0;
    s->asked.batch = (has_shape && !input.any_batch) || !s->axes.has_batch ? op->batch : 0;
    for (int i = 0; has_shape && i < s->rank; i++)
        s->asked.sizes[i] = op->axes[i].input;
    bool has_channels = has_shape || !s->axes.has_channels;
    return !has_channels || ask(s, "input", op->channels, &s->asked.channels);
}

/* ---- Sizes by name ---- */

typedef struct named_size {
    const char *name; /* which a suite takes in every dialect */
    unsigned families;
    role argument; /* the dialects' own, or ROLE_COUNT */
    size_t offset; /* in `dimensions` */
    bool per_axis;
} named_size;

enum { SLIDING = ALL_FAMILIES & ~(ADAPTIVE_POOLS | GLOBAL_POOLS) };

static const named_size named_sizes[] = {
    {"batch", ALL_FAMILIES, ROLE_COUNT, offsetof(dimensions, batch)},
    {"size", ALL_FAMILIES, ROLE_COUNT, offsetof(dimensions, sizes), true},
    {"in_channels", ALL_FAMILIES, ROLE_IN_CHANNELS, offsetof(dimensions, channels)},
    {"out_channels", CONV_LAYERS, ROLE_OUT_CHANNELS, offsetof(dimensions, out_channels)},
    {"groups", CONVS, ROLE_GROUPS, offsetof(dimensions, groups)},
    {"depth_multiplier", PER_CHANNEL_CONVS, ROLE_MULTIPLIER, offsetof(dimensions, multiplier)},
    {"kernel_size", SLIDING, ROLE_KERNEL, offsetof(dimensions, kernel), true},
    {"stride", SLIDING, ROLE_STRIDE, offsetof(dimensions, stride), true},
    {"dilation", SLIDING, ROLE_DILATION, offsetof(dimensions, dilation), true},
};

static int64_t *size_in(const dimensions *d, const named_size *n)
{
    return (int64_t *)((const char *)d + n->offset);
}

static bool ask_each(const sketch *s, const named_size *n, const char *name, const int64_t *sizes,
                     int step)
{
    for (int i = 0; i < (n->per_axis ? s->rank : 1); i++, sizes += step)
        if (!ask(s, name, *sizes, size_in(&s->asked, n) + i))
            return false;
    return true;
}

static bool read_own_name(sketch *s, const named_size *n)
{
    if (dialect_find_parameter(s->recipe->dialect, s->recipe->info->family, n->name))
        return true;
    const field *f = form_take(&s->fields, n->name);
    integers list;
    if (!f)
        return true;
    bool is_read = read_integers(s->job, f, &list);
    if (!is_read || (list.is_list && (!n->per_axis || list.count != s->rank)))
        return refuse_value(
            s->job, f,
            text_format(s->job->arena, "an integer, a range such as 1..4 or a list such as 1|3|5%s",
                        n->per_axis ? ", or one of these for each axis" : ""));
    return ask_each(s, n, n->name, list.values, list.is_list);
}

static bool read_argument(sketch *s, const named_size *n)
{
    const field *f = n->argument == ROLE_COUNT ? NULL : sketch_find(s, n->argument);
    int64_t sizes[SP_MAX_RANK] = {0};
    if (!f)
        return true;
    s->call.args[n->argument] = f;
    if (!(n->per_axis ? read_sizes(&s->call, n->argument, 1, sizes)
                      : read_integer(s->job, f, sizes)))
        return false;
    return ask_each(s, n, f->name, sizes, 1);
}

/* The call's own refusal of an unknown name would not mention those of a suite. */
static bool check_near_misses(const sketch *s, const named_size *n)
{
    enum { SHORTEST_PART = 4 };
    for (const field *f = s->fields.fields; f < s->fields.fields + s->fields.count; f++) {
        spelling guess = {.typed = text_of(f->name)};
        spelling_offer(&guess, n->name);
        bool is_part = guess.typed.size >= SHORTEST_PART && strstr(n->name, f->name);
        if (!is_part && !(guess.nearest && guess.distance == 1))
            continue;
        if (!dialect_find_parameter(s->recipe->dialect, s->recipe->info->family, f->name))
            return FAIL(s->job, SP_VALUE_ERROR, f->name,
                        "a suite has no argument \"%s\"; did you mean %s?", f->name, n->name);
    }
    return true;
}

static bool read_named_sizes(sketch *s)
{
    for (const named_size *n = named_sizes; n < named_sizes + COUNT_OF(named_sizes); n++) {
        if (!(n->families & s->recipe->info->family))
            continue;
        if (!read_own_name(s, n) || !read_argument(s, n) || !check_near_misses(s, n))
            return false;
    }
    return true;
}

/* ---- Sizes that other tensors imply ---- */

int64_t *demands_filter_axis(const sketch *s, dimensions *d, int axis, bool *per_group_out)
{
    const call *c = &s->call;
    int rank = s->rank + c->info->traits->filter_channel_axes, own = axis;
    for (int i = 0; c->dialect->filter_order && i < rank; i++)
        if (c->dialect->filter_order(c->info->family)[i] == axis)
            own = i;
    text name = text_of(layout_filter_axis(c, rank, own));
    *per_group_out = text_ends(name, "/groups");
    if (text_starts(name, "k"))
        return &d->kernel[strchr("DHW", name.data[1]) - "DHW" - (SP_MAX_RANK - s->rank)];
    if (text_is(name, "multiplier"))
        return &d->multiplier;
    if (text_starts(name, "out"))
        return &d->out_channels;
    return *per_group_out && c->info->family == DEPTHWISE ? NULL : &d->channels;
}

/* A filter has one group unless something says otherwise. */
static bool read_filter_axes(sketch *s, const tensor *filter)
{
    dimensions *asked = &s->asked;
    for (int axis = 0; axis < filter->rank; axis++) {
        bool per_group;
        int64_t *size = demands_filter_axis(s, asked, axis, &per_group);
        if (!size || (per_group && *size) || filter->shape[axis] > LARGEST_SIZE)
            continue;
        int64_t groups = per_group && asked->groups ? asked->groups : 1;
        if (!*size && !ask(s, filter->name, filter->shape[axis] * groups, size))
            return false;
    }
    return true;
}

/* A tensor with a value for each output channel may be a list among the arguments. */
static bool read_channel_list(sketch *s, role r)
{
    tensor t;
    if (!sketch_get_shape(s, r, &t))
        return false;
    bool is_list = t.rank == 1 && (t.count > 1 || r == ROLE_BIAS);
    return !is_list || ask(s, sketch_find(s, r)->name, t.count, &s->asked.out_channels);
}

static bool read_weights(sketch *s)
{
    static const role lists[] = {ROLE_BIAS, ROLE_FILTER_SCALE, ROLE_FILTER_ZERO_POINT,
                                 ROLE_OUTPUT_MULTIPLIER, ROLE_OUTPUT_SHIFT};
    tensor filter, second;
    if (!sketch_get_shape(s, ROLE_FILTER, &filter))
        return false;
    bool has_channels = filter.rank == s->rank + s->recipe->info->traits->filter_channel_axes;
    if (has_channels && !read_filter_axes(s, &filter))
        return false;
    for (int i = 0; i < COUNT_OF(lists); i++)
        if (!read_channel_list(s, lists[i]))
            return false;
    if (!sketch_get_shape(s, ROLE_POINTWISE_FILTER, &second))
        return false;
    return second.rank < 1 ||
           ask(s, second.name, second.shape[second.rank - 1], &s->asked.out_channels);
}

static bool read_output_shape(sketch *s)
{
    const field *f = sketch_find(s, ROLE_OUTPUT_SHAPE);
    integers list;
    if (!f || s->recipe->info->family != TRANSPOSED)
        return true;
    if (!read_integers(s->job, f, &list))
        return false;
    if (list.count != s->rank + 2)
        return true;
    int64_t channels = list.values[s->axes.order == SP_CHANNELS_FIRST ? 1 : s->rank + 1];
    return ask(s, f->name, list.values[0], &s->asked.batch) &&
           ask(s, f->name, channels, &s->asked.out_channels);
}

/* ---- The rest ---- */

static bool read_bias_flag(sketch *s)
{
    const field *bias = form_find(&s->fields, "bias");
    bool is_flag = bias && (text_is(bias->value, "true") || text_is(bias->value, "false"));
    s->has_bias = s->call.parameters[ROLE_BIAS] && !s->recipe->lacks_bias;
    if (s->has_bias && is_flag)
        return read_flag(s->job, form_take(&s->fields, "bias"), &s->has_bias);
    return read_flag(s->job, sketch_find(s, ROLE_HAS_BIAS), &s->has_bias);
}

/* Beside `random`, the ordinary reader of tensors takes the bounds. */
static bool take_bounds(sketch *s, role r)
{
    const field *f = sketch_find(s, r);
    if (!f || !f->members || form_find(f->members, "random"))
        return true;
    field *kept;
    if (!ALLOCATE(s->job, kept, 2))
        return false;
    const field *low = form_take(f->members, "low"), *high = form_take(f->members, "high");
    if (low)
        s->bounds[r].low = memcpy(kept, low, sizeof *kept);
    if (high)
        s->bounds[r].high = memcpy(kept + 1, high, sizeof *kept);
    return true;
}

bool demands_read(sketch *s)
{
    static const role drawn[] = {ROLE_INPUT, ROLE_FILTER, ROLE_POINTWISE_FILTER, ROLE_BIAS};
    if (!read_bias_flag(s))
        return false;
    for (int i = 0; i < COUNT_OF(drawn); i++)
        if (!take_bounds(s, drawn[i]))
            return false;
    if (!read_input(s) || !read_named_sizes(s))
        return false;
    return read_weights(s) && read_output_shape(s);
}

static dimensions dimensions_of(const call *c)
{
    dimensions d = {.batch = c->op.batch,
                    .channels = c->op.channels,
                    .out_channels = (c->pointwise ? c->pointwise : c)->geometry.out_channels,
                    .groups = c->geometry.groups,
                    .multiplier = c->geometry.out_channels / c->op.channels};
    for (int i = 0; i < c->op.rank; i++) {
        d.sizes[i] = c->op.axes[i].input;
        d.kernel[i] = c->op.axes[i].kernel;
        d.stride[i] = c->op.axes[i].stride;
        d.dilation[i] = c->op.axes[i].dilation;
    }
    return d;
}

bool demands_check(const sketch *s)
{
    dimensions actual = dimensions_of(&s->call);
    for (const named_size *n = named_sizes; n < named_sizes + COUNT_OF(named_sizes); n++) {
        const int64_t *asked = size_in(&s->asked, n), *got = size_in(&actual, n);
        for (int i = 0; i < (n->per_axis ? s->rank : 1); i++)
            if (asked[i] && asked[i] != got[i])
                return FAIL(s->job, SP_VALUE_ERROR, n->name,
                            "%s is to be %" PRId64 ", but this %s of the %s dialect has %" PRId64,
                            n->name, asked[i], s->call.info->name, s->call.dialect->name, got[i]);
    }
    return true;
}
