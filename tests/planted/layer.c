/* Sizes, padding and addressing, which the convolution and the pools share. */
#include "layer.h"

static long span_of(const struct axis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

static long clamp(long value, long low, long high)
{
    if (value < low)
        return low;
    return value > high ? high : value;
}

static void prepare_same(const struct layer *layer, struct axis *axis)
{
    long span = layer->bug == SAME_FORGETS_DILATION ? axis->kernel : span_of(axis);
    axis->output = (axis->input + axis->stride - 1) / axis->stride;
    long total = (axis->output - 1) * axis->stride + span - axis->input;
    if (total < 0)
        total = 0;

    bool odd_cell_first = layer->padding == PADDING_SAME_LOWER || layer->bug == SAME_ODD_CELL_FIRST;
    axis->before = odd_cell_first ? (total + 1) / 2 : total / 2;
    axis->after = total - axis->before;
    if (layer->bug == SAME_PADS_HALF_THE_KERNEL)
        axis->before = axis->after = span / 2;
}

static void prepare_explicit(const struct layer *layer, struct axis *axis)
{
    bool rounds_up = layer->ceil_mode && layer->bug != CEIL_MODE_IGNORED;
    long room = axis->before + axis->input + axis->after - span_of(axis);
    if (rounds_up)
        room += axis->stride - 1;
    axis->output = room < 0 ? 0 : room / axis->stride + 1;

    /* Rounding up adds no window that starts beyond the input. */
    if (rounds_up && (axis->output - 1) * axis->stride >= axis->before + axis->input)
        axis->output--;
}

void layer_prepare(struct layer *layer)
{
    if (layer->padding == PADDING_EXPLICIT) {
        prepare_explicit(layer, &layer->height);
        prepare_explicit(layer, &layer->width);
    } else {
        prepare_same(layer, &layer->height);
        prepare_same(layer, &layer->width);
    }
}

struct pixel tap_position(const struct layer *layer, struct pixel out, long ky, long kx)
{
    struct axis height = layer->height, width = layer->width;
    if (layer->bug == ONE_STRIDE_FOR_BOTH_AXES)
        width.stride = height.stride;
    if (layer->bug == DILATION_IGNORED)
        height.dilation = width.dilation = 1;
    if (layer->bug == TOP_AND_LEFT_SWAPPED) {
        height.before = layer->width.before;
        width.before = layer->height.before;
    }

    struct pixel in = {
        .image = out.image,
        .y = out.y * height.stride - height.before + ky * height.dilation,
        .x = out.x * width.stride - width.before + kx * width.dilation,
    };
    if (layer->bug == COORDINATES_CLAMPED) {
        in.y = clamp(in.y, 0, height.input - 1);
        in.x = clamp(in.x, 0, width.input - 1);
    }
    return in;
}

bool is_padding(const struct layer *layer, struct pixel in)
{
    long height = layer->height.input, width = layer->width.input;
    switch (layer->bug) {
    case COLUMN_UNCHECKED:
        return in.y < 0 || in.y >= height;
    case COLUMN_BOUND_INCLUSIVE:
        return in.y < 0 || in.y >= height || in.x < 0 || in.x > width;
    case LAST_INPUT_ROW_EXCLUDED:
        return in.y < 0 || in.y >= height - 1 || in.x < 0 || in.x >= width;
    default:
        return in.y < 0 || in.y >= height || in.x < 0 || in.x >= width;
    }
}

long input_channel(const struct layer *layer, long ic, long oc)
{
    long ins = layer->in_channels / layer->groups, outs = layer->out_channels / layer->groups;
    switch (layer->bug) {
    case CHANNELS_READ_AS_BGR:
        return layer->in_channels - 1 - (oc / outs * ins + ic);
    case GROUPS_INTERLEAVED:
        return oc % layer->groups * ins + ic;
    case GROUP_OFFSET_FORGOTTEN:
        return ic;
    default:
        return oc / outs * ins + ic;
    }
}

static long unchecked_index(const struct layer *layer, struct pixel in, long channel)
{
    long height = layer->height.input, width = layer->width.input, channels = layer->in_channels;
    long image = in.image * height * width * channels;
    switch (layer->bug) {
    case INPUT_READ_AS_PLANES:
        return image + (channel * height + in.y) * width + in.x;
    case INPUT_READ_BY_COLUMNS:
        return image + (in.x * height + in.y) * channels + channel;
    case ROW_PITCH_IS_HEIGHT:
        return image + (in.y * height + in.x) * channels + channel;
    case BATCH_OFFSET_FORGOTTEN:
        return (in.y * width + in.x) * channels + channel;
    default:
        return image + (in.y * width + in.x) * channels + channel;
    }
}

long input_index(const struct layer *layer, struct pixel in, long channel)
{
    long count = layer->batch * layer->height.input * layer->width.input * layer->in_channels;
    long index = unchecked_index(layer, in, channel);
    return index >= 0 && index < count ? index : -1;
}

float load_input(const struct layer *layer, const float *input, struct pixel in, long channel)
{
    long index = input_index(layer, in, channel);
    return index < 0 ? 0 : input[index];
}

long output_index(const struct layer *layer, struct pixel out, long channel)
{
    long height = layer->height.output, width = layer->width.output, channels = layer->out_channels;
    long image = out.image * height * width * channels;
    if (layer->bug == OUTPUT_WRITTEN_AS_PLANES)
        return image + (channel * height + out.y) * width + out.x;
    if (layer->bug == OUTPUT_WRITTEN_BY_COLUMNS)
        return image + (out.x * height + out.y) * channels + channel;
    return image + (out.y * width + out.x) * channels + channel;
}

long output_columns(const struct layer *layer)
{
    return layer->width.output - (layer->bug == LAST_OUTPUT_COLUMN_SKIPPED);
}
