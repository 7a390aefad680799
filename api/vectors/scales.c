/* Only the basic operations and sqrt() are used, which round alike on every machine. */
#include "api/vectors/scales.h"

#include "api/base/numbers.h"
#include "api/formats/json_tensor.h"
#include "api/frameworks/tflite/dialect.h"
#include "api/request/arguments.h"

#include <math.h>

/* It is written once, and read each time that the call is. */
enum { WORK_PER_LISTED_NUMBER = 8 * WORK_PER_NUMBER_AS_TEXT };

static double count_values(sp_dtype dtype)
{
    return (double)(sp_dtype_highest(dtype).i - sp_dtype_lowest(dtype).i + 1);
}

double scales_wanted_spread(const sketch *s)
{
    return count_values(s->dtype) / (s->aim == AIM_LARGE ? 2 : 8);
}

double scales_spread_of_sum(const sketch *s, double taps)
{
    return sqrt(taps) / (s->aim == AIM_EXTREMES ? 1 : 3);
}

/* ---- Zero points ---- */

/* After a ReLU the zero point is the lowest value. */
static bool draw_zero_point(sketch *s, role r, sp_dtype dtype)
{
    int64_t low = sp_dtype_lowest(dtype).i, high = sp_dtype_highest(dtype).i;
    int64_t quarter = (high - low) / 4,
            inner = dice_between(&s->dice, low + quarter, high - quarter);
    const int64_t points[] = {inner, inner, inner, inner, inner, inner, low, low, 0, high};
    int64_t point = DICE_PICK(&s->dice, points);
    bool hides_outputs = r == ROLE_OUTPUT_ZERO_POINT && (point == high || s->aim == AIM_TIES);
    if (r == ROLE_FILTER_ZERO_POINT || hides_outputs)
        point = inner;
    return s->dtype == SP_INT16 || sketch_set_integer(s, r, point);
}

/* TensorFlow Lite gives a uint8 input a uint8 filter. An int8 filter is symmetric. */
static bool draw_filter_zero_point(sketch *s)
{
    field *f = sketch_find(s, ROLE_FILTER);
    bool follows_input = s->recipe->dialect == &tflite_dialect && s->dtype == SP_UINT8;
    if (follows_input && f->members && !form_find(f->members, "dtype")) {
        field type = {.name = "dtype", .owner = f->name, .value = text_of("\"uint8\"")};
        if (!form_add(s->job, f->members, type))
            return false;
    }
    tensor filter;
    if (!sketch_get_shape(s, ROLE_FILTER, &filter))
        return false;
    return !filter.typed || filter.dtype != SP_UINT8 ||
           draw_zero_point(s, ROLE_FILTER_ZERO_POINT, SP_UINT8);
}

/* ---- Scales ---- */

static double round_for_aim(const sketch *s, double scale)
{
    return s->aim == AIM_TIES ? ldexp(1, ilogb(scale)) : (float)scale;
}

/* The type's range stands for 3 to 24, so that ReLU6 may or may not clip it. */
static double draw_activation_scale(sketch *s)
{
    return round_for_aim(s, dice_real(&s->dice, 3, 24) / count_values(s->dtype));
}

/* Sets *scale to the first one that the request gives. A bad one is left to the call's reading. */
static bool read_given(const sketch *s, role r, double *scale)
{
    const field *f = sketch_find(s, r);
    sp_scalar value = {.f = *scale};
    tensor list;
    if (f && (f->binary || f->members)) {
        if (!json_tensor_read(s->job, f, &list) || !tensor_load(s->job, &list, SP_FLOAT64))
            return false;
        value = list.count > 0 ? tensor_at(&list, 0) : value;
    } else if (!read_number(s->job, f, SP_FLOAT64, &value)) {
        return false;
    }
    if (value.f > 0x1p-60 && value.f < 0x1p60)
        *scale = value.f;
    return true;
}

static const char *scale_text(const sketch *s, double scale)
{
    return number_text(s->job->arena, SP_FLOAT32, sp_narrow(SP_FLOAT32, (sp_scalar){.f = scale}));
}

/* The factor from a sum to an output, for operands that fill their types. */
static double draw_factor(sketch *s)
{
    if (s->aim == AIM_TIES)
        return ldexp(1, -(int)dice_between(&s->dice, 1, 4));
    if (s->aim == AIM_GAIN)
        return dice_real(&s->dice, 0.5, 4);
    const dimensions *d = &s->drawn;
    double taps = (double)d->channels / (double)d->groups;
    for (int i = 0; i < s->rank; i++)
        taps *= (double)d->kernel[i];
    double largest_product = count_values(s->dtype) / 2 * INT8_MAX;
    return scales_wanted_spread(s) / (largest_product * scales_spread_of_sum(s, taps));
}

/* Returns one value near `typical`, or a list with one for each channel, as JSON. */
typedef const char *channel_drawer(sketch *s, double typical);

static bool draw_channels(sketch *s, role r, bool per_channel, channel_drawer *draw, double typical)
{
    if (!per_channel)
        return sketch_set(s, r, draw(s, typical));
    if (!job_charge_work(s->job, (double)s->drawn.out_channels * WORK_PER_LISTED_NUMBER))
        return false;
    writer list = {.arena = s->job->arena};
    for (int64_t i = 0; i < s->drawn.out_channels; i++) {
        writer_puts(&list, i ? ", " : "[");
        writer_puts(&list, draw(s, typical));
        if (!job_tick(s->job, 64))
            return false;
    }
    writer_puts(&list, "]");
    return sketch_set(s, r, writer_join(&list).data);
}

static const char *draw_filter_scale(sketch *s, double typical)
{
    return scale_text(s, round_for_aim(s, typical * dice_real(&s->dice, 0.5, 1.5)));
}

static const char *draw_multiplier(sketch *s, double typical)
{
    (void)typical;
    int64_t least = INT64_C(1) << 30, drawn = dice_between(&s->dice, least, INT32_MAX);
    return text_format(s->job->arena, "%" PRId64, s->aim == AIM_TIES ? least : drawn);
}

static const char *draw_shift(sketch *s, double typical)
{
    int64_t shift = sp_split_multiplier(typical).shift - dice_between(&s->dice, 0, 1);
    return text_format(s->job->arena, "%" PRId64, shift < SP_LEAST_SHIFT ? SP_LEAST_SHIFT : shift);
}

/* The scale that the request leaves open makes up for those that it fixes. */
static bool draw_conv_scales(sketch *s, bool per_channel)
{
    double factor = draw_factor(s), input = draw_activation_scale(s);
    double output = draw_activation_scale(s), filter = 1;
    if (sketch_find(s, ROLE_OUTPUT_MULTIPLIER) || sketch_find(s, ROLE_OUTPUT_SHIFT))
        return draw_channels(s, ROLE_OUTPUT_MULTIPLIER, per_channel, draw_multiplier, factor) &&
               draw_channels(s, ROLE_OUTPUT_SHIFT, per_channel, draw_shift, factor);
    if (!read_given(s, ROLE_INPUT_SCALE, &input) || !read_given(s, ROLE_OUTPUT_SCALE, &output))
        return false;
    if (!read_given(s, ROLE_FILTER_SCALE, &filter))
        return false;
    if (sketch_lacks(s, ROLE_FILTER_SCALE))
        filter = factor * output / input;
    else if (sketch_lacks(s, ROLE_OUTPUT_SCALE))
        output = input * filter / factor;
    else
        input = factor * output / filter;
    if (!sketch_set(s, ROLE_INPUT_SCALE, scale_text(s, input)))
        return false;
    if (!sketch_set(s, ROLE_OUTPUT_SCALE, scale_text(s, output)))
        return false;
    return draw_channels(s, ROLE_FILTER_SCALE, per_channel, draw_filter_scale, filter);
}

static bool draw_for_conv(sketch *s, bool is_rounded)
{
    /* TensorFlow Lite has one scale for a uint8 filter. */
    bool per_channel = !dice_one_in(&s->dice, 4) && !s->is_plain &&
                       !(s->recipe->dialect == &tflite_dialect && s->dtype == SP_UINT8);
    if (!read_flag(s->job, form_take(&s->fields, "per_channel"), &per_channel))
        return false;
    if (!draw_zero_point(s, ROLE_INPUT_ZERO_POINT, s->dtype) || !draw_filter_zero_point(s))
        return false;
    if (!is_rounded)
        return true;
    sp_dtype output = s->dtype;
    const field *stated = sketch_find(s, ROLE_OUTPUT_DTYPE);
    if (stated && !tensor_parse_dtype(s->job, stated, &output))
        return false;
    if (sp_dtype_size(output) == 1 && !draw_zero_point(s, ROLE_OUTPUT_ZERO_POINT, output))
        return false;
    return draw_conv_scales(s, per_channel);
}

/* The output has the input's scale and zero point, unless the request says otherwise. */
static bool draw_for_pool(sketch *s, bool is_rounded)
{
    double scale = draw_activation_scale(s);
    if (!read_given(s, ROLE_OUTPUT_SCALE, &scale))
        return false;
    if (is_rounded && !sketch_set(s, ROLE_INPUT_SCALE, scale_text(s, scale)))
        return false;
    const field *output = sketch_find(s, ROLE_OUTPUT_ZERO_POINT);
    if (output && !output->binary && dice_one_in(&s->dice, 2))
        return sketch_set(s, ROLE_INPUT_ZERO_POINT, text_copy(s->job->arena, output->value));
    return draw_zero_point(s, ROLE_INPUT_ZERO_POINT, s->dtype);
}

bool scales_draw(sketch *s)
{
    bool is_narrow = s->dtype == SP_INT8 || s->dtype == SP_UINT8 || s->dtype == SP_INT16;
    if (!is_narrow || !s->call.parameters[ROLE_INPUT_SCALE])
        return true;
    text rule = field_unquoted(sketch_find(s, ROLE_ROUNDING));
    bool is_rounded =
        !text_equals_ignoring_case(rule, text_of(sp_rounding_info_of(SP_ROUND_NONE).name));
    return (s->recipe->info->family & CONVS ? draw_for_conv : draw_for_pool)(s, is_rounded);
}
