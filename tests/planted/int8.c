#include "int8.h"

#include <math.h>

/* ---- From a sum to an output ---- */

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    if (value < low)
        return low;
    return value > high ? high : value;
}

/* Divides, and rounds ties away from zero. */
static int64_t divide_rounding(int64_t value, int64_t divisor)
{
    return (2 * value + (value < 0 ? -divisor : divisor)) / (2 * divisor);
}

static int64_t scale(enum bug bug, int32_t sum, int64_t multiplier, int shift)
{
    int left = shift > 0 && bug != LEFT_SHIFT_IGNORED ? shift : 0, right = shift < 0 ? -shift : 0;
    int32_t shifted = (int32_t)((uint32_t)sum << left);
    int64_t high = (shifted * multiplier + (1 << 30)) >> 31, step = INT64_C(1) << right;
    switch (bug) {
    case ROUNDS_ONCE:
        return (sum * multiplier + (INT64_C(1) << (30 - shift))) >> (31 - shift);
    case TIES_ROUND_UP:
        return (high + step / 2) >> right;
    case ROUNDS_IN_FLOAT:
        return lrintf((float)sum * ldexpf((float)multiplier, shift - 31));
    case SHIFT_TRUNCATES:
        return high >> right;
    case DIVISION_TRUNCATES:
        return sum * multiplier / (INT64_C(1) << (31 - shift));
    default:
        return divide_rounding(high, step);
    }
}

static int8_t store(enum bug bug, const struct quantization *q, int64_t value)
{
    if (bug == CLAMP_FORGOTTEN)
        return (int8_t)value;
    if (bug == ACTIVATION_IGNORED)
        return (int8_t)clamp(value, INT8_MIN, INT8_MAX);
    bool is_relu = q->activation_min == q->output_offset && q->activation_max > 0;
    int32_t low = bug == RELU_CLAMPS_AT_ZERO && is_relu ? 0 : q->activation_min;
    return (int8_t)clamp(value, low, q->activation_max);
}

static int8_t requantize(enum bug bug, const struct quantization *q, int32_t sum, long oc)
{
    bool is_per_tensor = bug == FIRST_SCALE_FOR_ALL;
    int32_t multiplier = q->multipliers[is_per_tensor ? 0 : oc];
    int32_t shift = q->shifts[is_per_tensor || bug == FIRST_SHIFT_FOR_ALL ? 0 : oc];
    int32_t offset = q->output_offset;
    if (bug == MULTIPLIER_CUT_TO_16_BITS)
        multiplier = multiplier >> 16 << 16;
    if (bug == MULTIPLIER_TOO_SMALL)
        multiplier = multiplier / 4 * 3;
    if (bug == SHIFT_NEGATED)
        shift = -shift;
    if (bug == SHIFT_OFF_BY_ONE)
        shift--;
    if (bug == OUTPUT_OFFSET_NEGATED || bug == OUTPUT_OFFSET_FORGOTTEN)
        offset = bug == OUTPUT_OFFSET_NEGATED ? -offset : 0;
    return store(bug, q, scale(bug, sum, multiplier, shift) + offset);
}

/* ---- Convolution ---- */

static int32_t load(const struct layer *layer, const int8_t *input, struct pixel in, long channel)
{
    long index = input_index(layer, in, channel);
    return index < 0 ? 0 : input[index];
}

static long filter_index(const struct layer *layer, long oc, long ky, long kx, long ic)
{
    long height = layer->height.kernel, width = layer->width.kernel;
    long ins = layer->in_channels / layer->groups;
    switch (layer->bug) {
    case FILTER_FLIPPED:
        return ((oc * height + (height - 1 - ky)) * width + (width - 1 - kx)) * ins + ic;
    case FILTER_READ_AS_OIHW:
        return ((oc * ins + ic) * height + ky) * width + kx;
    default:
        return ((oc * height + ky) * width + kx) * ins + ic;
    }
}

/* x86 multiplies unsigned inputs by signed weights, and adds each two products in 16 bits. */
struct pairs {
    int32_t sum, lost;
    int count;
};

static void add_to_pair(struct pairs *pairs, int32_t value, int32_t weight)
{
    pairs->sum += (value + 128) * weight;
    if (++pairs->count % 2 == 0) {
        pairs->lost += pairs->sum - (int32_t)clamp(pairs->sum, INT16_MIN, INT16_MAX);
        pairs->sum = 0;
    }
}

static int32_t window_sum(const struct layer *layer, const struct quantization *q,
                          const int8_t *input, const int8_t *filter, struct pixel out, long oc)
{
    enum bug bug = layer->bug;
    long ins = layer->in_channels / layer->groups;
    long first = bug == SUM_OVERWRITTEN ? ins - 1 : 0;
    long end = bug == INPUT_CHANNEL_TAIL_DROPPED ? ins - ins % LANES : ins;
    int32_t offset = q->input_offset, padding = bug == PADS_WITH_ZERO ? 0 : -offset, sum = 0;
    if (bug == INPUT_OFFSET_NEGATED || bug == INPUT_OFFSET_FORGOTTEN)
        offset = bug == INPUT_OFFSET_NEGATED ? -offset : 0;

    struct pairs pairs = {0};
    for (long ky = 0; ky < layer->height.kernel; ky++) {
        for (long kx = 0; kx < layer->width.kernel; kx++) {
            struct pixel in = tap_position(layer, out, ky, kx);
            for (long ic = first; ic < end; ic++) {
                long channel = input_channel(layer, ic, oc);
                int32_t value = is_padding(layer, in) ? padding : load(layer, input, in, channel);
                int32_t weight = (int32_t)filter[filter_index(layer, oc, ky, kx, ic)];
                sum += (value + offset) * weight;
                add_to_pair(&pairs, value, weight);
            }
        }
    }
    return bug == PAIRS_SATURATE ? sum - pairs.lost : sum;
}

static void convolve_pixel(const struct layer *layer, const struct quantization *q,
                           const int8_t *input, const int8_t *filter, const int32_t *bias,
                           int8_t *output, struct pixel out)
{
    enum bug bug = layer->bug;
    long outs = layer->out_channels;
    if (bug == OUTPUT_CHANNEL_TAIL_DROPPED)
        outs -= outs % LANES;
    int32_t sum = 0, biases = bug == BIAS_FORGOTTEN ? 0 : bug == BIAS_ADDED_TWICE ? 2 : 1;
    for (long oc = 0; oc < outs; oc++) {
        if (bug != SUM_KEPT_BETWEEN_CHANNELS)
            sum = 0;
        sum += window_sum(layer, q, input, filter, out, oc);
        output[output_index(layer, out, oc)] = requantize(bug, q, sum + biases * bias[oc], oc);
    }
}

void conv2d_int8(const struct layer *layer, const struct quantization *q, const int8_t *input,
                 const int8_t *filter, const int32_t *bias, int8_t *output)
{
    for (long image = 0; image < layer->batch; image++)
        for (long y = 0; y < layer->height.output; y++)
            for (long x = 0; x < output_columns(layer); x++)
                convolve_pixel(layer, q, input, filter, bias, output, (struct pixel){image, y, x});
}

/* ---- Pooling ---- */

static int64_t average(const struct layer *layer, int64_t sum, int64_t count)
{
    if (layer->bug == AVERAGE_COUNTS_PADDING)
        count = layer->height.kernel * layer->width.kernel;
    if (layer->bug == AVERAGE_TRUNCATES)
        return sum / count;
    if (layer->bug == AVERAGE_TIES_ROUND_UP)
        return (int64_t)floor((double)sum / (double)count + 0.5);
    return divide_rounding(sum, count);
}

static int64_t reduce(const struct layer *layer, const int8_t *input, struct pixel out,
                      long channel, bool averages)
{
    int64_t best = layer->bug == MAX_STARTS_AT_ZERO ? 0 : INT8_MIN, sum = 0, count = 0;
    for (long ky = 0; ky < layer->height.kernel; ky++) {
        for (long kx = 0; kx < layer->width.kernel; kx++) {
            struct pixel in = tap_position(layer, out, ky, kx);
            if (is_padding(layer, in))
                continue;
            int32_t value = load(layer, input, in, channel);
            best = value > best ? value : best;
            sum += value;
            count++;
        }
    }
    return averages && count > 0 ? average(layer, sum, count) : best;
}

static void pool(const struct layer *layer, const struct quantization *q, const int8_t *input,
                 int8_t *output, bool averages)
{
    for (long image = 0; image < layer->batch; image++) {
        for (long y = 0; y < layer->height.output; y++) {
            for (long x = 0; x < output_columns(layer); x++) {
                struct pixel out = {image, y, x};
                for (long channel = 0; channel < layer->out_channels; channel++)
                    output[output_index(layer, out, channel)] =
                        store(layer->bug, q, reduce(layer, input, out, channel, averages));
            }
        }
    }
}

void max_pool2d_int8(const struct layer *layer, const struct quantization *q, const int8_t *input,
                     int8_t *output)
{
    pool(layer, q, input, output, false);
}

void avg_pool2d_int8(const struct layer *layer, const struct quantization *q, const int8_t *input,
                     int8_t *output)
{
    pool(layer, q, input, output, true);
}
