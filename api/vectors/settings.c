#include "api/vectors/settings.h"

#include "api/calls/padding.h"
#include "api/diagnosis/hypothesis.h"

#include <ctype.h>
#include <math.h>

#define NAME(name) #name,
const char *const setting_names[SETTING_COUNT] = {CASE_INTEGERS(NAME) CASE_REALS(NAME)
                                                      CASE_WORDS(NAME)};
#undef NAME

const char *name_in_capitals(arena *a, const char *name)
{
    char *copy = (char *)text_copy(a, text_of(name));
    for (char *at = copy; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return copy;
}

/* An axis that the op lacks has one cell. */
static void describe_axes(const call *c, double *numbers)
{
    static const setting firsts[SP_MAX_RANK] = {SETTING_input_depth, SETTING_input_height,
                                                SETTING_input_width};
    for (int i = 0; i < SP_MAX_RANK; i++) {
        int index = i - (SP_MAX_RANK - c->op.rank);
        sp_axis axis = index < 0 ? (sp_axis){1, 1, 1, 1} : c->op.axes[index];
        sp_extent extent = index < 0 ? (sp_extent){.output = 1} : c->geometry.axes[index];
        const int64_t sizes[] = {axis.input,    extent.output, axis.kernel, axis.stride,
                                 axis.dilation, extent.before, extent.after};
        for (int j = 0; j < COUNT_OF(sizes); j++)
            numbers[firsts[i] + j] = (double)sizes[j];
    }
}

static void describe_call(const call *c, case_settings *s)
{
    const sp_op *op = &c->op;
    bool is_constant = op->fill == SP_FILL_CONSTANT;
    describe_axes(c, s->numbers);
    s->numbers[SETTING_batch] = (double)op->batch;
    s->numbers[SETTING_input_channels] = (double)op->channels;
    s->numbers[SETTING_output_channels] = (double)last_stage(c)->geometry.out_channels;
    s->numbers[SETTING_groups] = (double)c->geometry.groups;
    s->numbers[SETTING_ceil_mode] = op->ceil_mode;
    s->numbers[SETTING_counts_padding] = op->kind == SP_AVG_POOL && op->fill != SP_FILL_IGNORED;
    s->numbers[SETTING_divisor] = (double)op->divisor;
    s->numbers[SETTING_pad_value] = is_constant ? (double)exact_of(op->dtype, op->fill_value) : 0;
    s->numbers[SETTING_clip_min] = c->activation ? c->activation->low : -INFINITY;
    s->numbers[SETTING_clip_max] = c->activation ? c->activation->high : INFINITY;
    s->numbers[SETTING_power] = op->norm.p;
    s->words[SETTING_layout] = tensor_layout_name(op->rank, (axes_form){op->layout, true, true});
    s->words[SETTING_pad_mode] = c->mode;
    s->words[SETTING_pad_fill] = is_constant ? "constant" : padding_fill_words[op->fill];
}

/* ---- Quantization ---- */

static void *add_array(const call *c, const char *name, sp_dtype dtype, case_settings *s)
{
    int64_t count = c->geometry.out_channels;
    tensor *t = &s->arrays[s->array_count++];
    *t = (tensor){.name = name, .dtype = dtype, .rank = 1, .shape = {count}, .count = count};
    return tensor_allocate(c->job, t);
}

static bool add_multipliers(const call *c, case_settings *s)
{
    int32_t *multipliers = add_array(c, "multiplier", SP_INT32, s);
    int32_t *shifts = add_array(c, "shift", SP_INT32, s);
    for (int64_t i = 0; multipliers && shifts && i < c->geometry.out_channels; i++) {
        sp_multiplier m = sp_scaling_of(&c->op, i).multiplier;
        multipliers[i] = m.multiplier;
        shifts[i] = m.shift;
        if (!job_tick(c->job, 16))
            return false;
    }
    return multipliers && shifts;
}

static bool add_scales(const call *c, case_settings *s)
{
    sp_channel_floats given = c->op.quantization.filter_scales;
    float *scales = add_array(c, "scale", SP_FLOAT32, s);
    float *filter_scales = add_array(c, "filter_scale", SP_FLOAT32, s);
    for (int64_t i = 0; scales && filter_scales && i < c->geometry.out_channels; i++) {
        scales[i] = sp_scaling_of(&c->op, i).scale;
        filter_scales[i] = given.values[given.count > 1 ? i : 0];
        if (!job_tick(c->job, 16))
            return false;
    }
    return scales && filter_scales;
}

static bool add_filter_offsets(const call *c, case_settings *s)
{
    sp_channel_integers given = c->op.quantization.filter_zero_points;
    if (given.count <= 1) {
        s->numbers[SETTING_filter_offset] = given.count ? -given.values[0] : 0;
        return true;
    }
    int32_t *offsets = add_array(c, "filter_offsets", SP_INT32, s);
    for (int64_t i = 0; offsets && i < given.count && job_tick(c->job, 1); i++)
        offsets[i] = -given.values[i];
    return offsets && !c->job->stopped;
}

/* The offsets are what CMSIS-NN and TensorFlow Lite add: to each input and weight, and to the
 * output. */
static bool describe_quantization(const call *c, case_settings *s)
{
    const sp_quantization *q = &c->op.quantization;
    sp_rounding_info rule = sp_rounding_info_of(q->rounding);
    sp_bounds clamp = sp_clamp_of(&c->op);
    s->numbers[SETTING_input_offset] = -q->input_zero_point;
    s->numbers[SETTING_output_offset] = q->output_zero_point;
    s->numbers[SETTING_activation_min] = fmax((double)clamp.low, INT32_MIN);
    s->numbers[SETTING_activation_max] = fmin((double)clamp.high, INT32_MAX);
    s->numbers[SETTING_input_scale] = q->input_scale;
    s->numbers[SETTING_output_scale] = q->output_scale;
    s->words[SETTING_rounding] = rule.name;
    if (!(c->info->family & CONVS))
        return true;
    if (!add_filter_offsets(c, s))
        return false;
    if (q->rounding == SP_ROUND_NONE)
        return true;
    return rule.has_multiplier ? add_multipliers(c, s) : add_scales(c, s);
}

bool settings_describe(api_job *job, const test_case *t, case_settings *out)
{
    *out = (case_settings){0};
    for (setting i = FIRST_WORD_SETTING; i < SETTING_COUNT; i++)
        out->words[i] = "";
    out->words[SETTING_op] = t->op;
    out->words[SETTING_label] = t->label ? t->label : "";
    out->numbers[SETTING_tolerance] = t->tolerance;
    if (!t->call)
        return true;
    sp_dtype dtype = t->call->output.dtype;
    if (sp_dtype_kind(dtype) != 'f' && sp_dtype_size(dtype) < sizeof(int32_t)) {
        out->numbers[SETTING_activation_min] = (double)sp_dtype_lowest(dtype).i;
        out->numbers[SETTING_activation_max] = (double)sp_dtype_highest(dtype).i;
    }
    describe_call(t->call, out);
    if (t->call->op.quantization.rounding && !describe_quantization(t->call, out))
        return false;
    for (setting i = 0; i < FIRST_REAL_SETTING; i++)
        if (out->numbers[i] < INT32_MIN || out->numbers[i] > INT32_MAX)
            return FAIL(job, SP_VALUE_ERROR, "format",
                        "%s is %.0f, but C headers and hex files give it 32 bits", setting_names[i],
                        out->numbers[i]);
    return true;
}
