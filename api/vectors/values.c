#include "api/vectors/values.h"

#include "api/calls/compute.h"
#include "api/calls/filter_order.h"
#include "api/request/arguments.h"
#include "api/vectors/scales.h"

#include <math.h>

enum { WORK_PER_VALUE = 256 };

/* Integers of more bits would not survive a double. */
#define LARGEST_INTEGER 0x1p52

typedef struct value_range {
    double low, high;
    bool is_whole, has_only_ends;
} value_range;

/* ---- Filling ---- */

static double draw_value(dice *d, const value_range *r)
{
    if (r->has_only_ends)
        return dice_one_in(d, 2) ? r->low : r->high;
    if (r->is_whole)
        return (double)dice_between(d, (int64_t)r->low, (int64_t)r->high);
    return dice_real(d, r->low, r->high);
}

static bool fill_tensor(sketch *s, tensor *t, sp_dtype dtype, value_range range)
{
    t->dtype = dtype;
    t->typed = true;
    void *data = tensor_allocate(s->job, t);
    if (!data || !job_charge_work(s->job, (double)t->count * WORK_PER_VALUE))
        return false;
    bool is_float = sp_dtype_kind(dtype) == 'f';
    for (slice part = {0}; job_next_slice(s->job, &part, t->count);) {
        for (int64_t i = part.first; i < part.end; i++) {
            double value = draw_value(&s->dice, &range);
            sp_store(dtype, data, i,
                     is_float ? (sp_scalar){.f = value} : (sp_scalar){.i = (int64_t)value});
        }
    }
    return !s->job->stopped;
}

static bool lacks_values(const tensor *t)
{
    return t->name && !t->fill && !t->data;
}

/* `t` is the described tensor. It is left alone if it has values. */
static bool draw_tensor(sketch *s, role r, const tensor *t, sp_dtype dtype, value_range range)
{
    tensor drawn = *t;
    return !lacks_values(t) ||
           (fill_tensor(s, &drawn, dtype, range) && sketch_set_tensor(s, r, &drawn));
}

/* ---- Ranges ---- */

static double as_double(sp_dtype dtype, sp_scalar value)
{
    char kind = sp_dtype_kind(dtype);
    if (kind == 'f')
        return value.f;
    return fmax(fmin(kind == 'i' ? (double)value.i : (double)value.u, LARGEST_INTEGER),
                -LARGEST_INTEGER);
}

static value_range range_of_type(sp_dtype dtype)
{
    return (value_range){as_double(dtype, sp_dtype_lowest(dtype)),
                         as_double(dtype, sp_dtype_highest(dtype)), true};
}

static bool read_bound(sketch *s, const field *f, sp_dtype dtype, double *bound)
{
    sp_scalar value;
    if (!f)
        return true;
    if (!read_number(s->job, f, dtype, &value))
        return false;
    *bound = as_double(dtype, value);
    return fabs(*bound) <= 0x1p1000 || refuse_value(s->job, f, "finite");
}

/* The request's bounds replace the ends of the range. If only one is given, and the other end is on
 * its wrong side, that end moves to keep the range's width. */
static bool apply_bounds(sketch *s, role r, sp_dtype dtype, value_range *range)
{
    value_bounds given = s->bounds[r];
    double width = range->high - range->low;
    if (!read_bound(s, given.low, dtype, &range->low) ||
        !read_bound(s, given.high, dtype, &range->high))
        return false;
    if (given.low || given.high)
        range->is_whole = sp_dtype_kind(dtype) != 'f';
    if (range->low <= range->high)
        return true;
    if (given.low && given.high)
        return refuse_value(s->job, given.low, "at most high");
    if (given.low)
        range->high = fmin(range->low + width, range_of_type(dtype).high);
    else
        range->low = fmax(range->high - width, range_of_type(dtype).low);
    return true;
}

static bool draw_within(sketch *s, role r, const tensor *t, sp_dtype dtype, value_range range)
{
    return apply_bounds(s, r, dtype, &range) && draw_tensor(s, r, t, dtype, range);
}

/* The part of `range` that lies within `reach` of `centre`, or of the nearest value that it has. */
static value_range range_around(value_range range, double centre, double reach)
{
    centre = fmax(fmin(centre, range.high), range.low);
    range.low = fmax(range.low, centre - ceil(reach));
    range.high = fmin(range.high, centre + ceil(reach));
    return range;
}

/* ---- Floats and plain integers ---- */

static bool draw_floats(sketch *s)
{
    const call *c = &s->call, *last = c->pointwise ? c->pointwise : c;
    bool is_whole = s->aim == AIM_TIES;
    double size = is_whole ? 4 : s->aim == AIM_LARGE ? 16 : 1, weight = is_whole ? 3 : 1;
    value_range input = {-size, size, is_whole}, weights = {-weight, weight, is_whole};
    if (s->aim == AIM_NEGATIVE)
        input = (value_range){-4, -0x1p-4};
    /* A root of a negative sum is NaN, whose bits differ between machines. */
    if (c->op.norm.keeps_signs && fmod(c->op.norm.p, 2) != 0)
        input = (value_range){0, size, is_whole};
    if (c->op.kind == SP_LP_POOL) /* The powers must fit float16. */
        input = range_around(input, 0, 4);
    sp_dtype dtype = c->op.dtype;
    if (!draw_within(s, ROLE_INPUT, &c->input, dtype, input))
        return false;
    if (!draw_within(s, ROLE_FILTER, filter_as_sent(c), dtype, weights))
        return false;
    if (c->pointwise && !draw_within(s, ROLE_POINTWISE_FILTER, &last->filter, dtype, weights))
        return false;
    return draw_within(s, ROLE_BIAS, &last->bias, dtype, (value_range){-size, size, is_whole});
}

/* The input leaves room for a dilation's or an erosion's weights, so that no sum wraps. */
static bool draw_integers(sketch *s)
{
    const call *c = &s->call;
    sp_dtype dtype = c->op.dtype;
    value_range input = range_of_type(dtype);
    double room = c->filter.name && !c->is_flat ? floor((input.high - input.low) / 8) : 0;
    value_range weights = range_around(input, 0, room);
    input.low += room;
    input.high -= room;
    if (s->aim == AIM_NEGATIVE && input.low < 0)
        input.high = -1 - room;
    if (s->aim == AIM_TIES)
        input = range_around(input, 0, 2);
    input.has_only_ends = s->aim == AIM_EXTREMES;
    return draw_within(s, ROLE_INPUT, &c->input, dtype, input) &&
           draw_within(s, ROLE_FILTER, filter_as_sent(c), dtype, weights);
}

/* ---- Quantized convolutions ---- */

static double reach_of(value_range range, double centre)
{
    return fmax(fmax(fabs(range.low - centre), fabs(range.high - centre)), 1);
}

/* `spread` is the standard deviation of the sums. */
static bool draw_quantized_bias(sketch *s, double spread)
{
    const sp_op *op = &s->call.op;
    sp_dtype dtype = sp_operand_dtype(op, &op->bias);
    const sp_quantization *q = &op->quantization;
    if (sp_dtype_kind(dtype) != 'f')
        return draw_within(s, ROLE_BIAS, &s->call.bias, dtype,
                           range_around(range_of_type(dtype), 0, fmin(spread, 0x1p30)));
    if (q->filter_scales.count > 0)
        spread *= (double)q->input_scale * q->filter_scales.values[0];
    return draw_within(s, ROLE_BIAS, &s->call.bias, dtype, (value_range){-spread, spread});
}

/* The operands fill their types, unless the scales are so large that most outputs would saturate.
 * TensorFlow Lite never makes a weight of -128, and some kernels rely on that. */
static bool draw_quantized_conv(sketch *s)
{
    const call *c = &s->call;
    const sp_op *op = &c->op;
    sp_dtype filter_type = sp_operand_dtype(op, &op->filter);
    sp_channel_scale first = sp_scaling_of(op, 0);
    double input_zero = op->quantization.input_zero_point, filter_zero = first.filter_zero_point;
    value_range input = range_of_type(op->dtype), weights = range_of_type(filter_type);
    weights.low = fmax(weights.low, -INT8_MAX);
    if (s->aim == AIM_NEGATIVE && input.low < input_zero)
        input.high = input_zero;
    input.has_only_ends = weights.has_only_ends = s->aim == AIM_EXTREMES;
    if (!apply_bounds(s, ROLE_INPUT, op->dtype, &input) ||
        !apply_bounds(s, ROLE_FILTER, filter_type, &weights))
        return false;

    double input_reach = reach_of(input, input_zero), filter_reach = reach_of(weights, filter_zero);
    double spread = input_reach * filter_reach * scales_spread_of_sum(s, call_taps(c));
    double excess = spread * first.real / scales_wanted_spread(s);
    if (op->quantization.rounding != SP_ROUND_NONE && excess > 4) {
        double each = sqrt(input_reach * filter_reach / excess);
        double for_filter = fmin(each, filter_reach);
        input = range_around(input, input_zero, each * each / for_filter);
        weights = range_around(weights, filter_zero, for_filter);
        spread /= excess;
    }
    if (!draw_tensor(s, ROLE_INPUT, &c->input, op->dtype, input))
        return false;
    if (!draw_tensor(s, ROLE_FILTER, filter_as_sent(c), filter_type, weights))
        return false;
    return draw_quantized_bias(s, fmin(spread, input_reach * filter_reach * 4));
}

/* ---- Unpooling ---- */

/* The max pool that the unpooling undoes. */
static sp_op undone_pool(const call *c)
{
    sp_op pool = c->op;
    pool.kind = SP_MAX_POOL;
    pool.pad_mode = SP_PAD_EXPLICIT;
    pool.precision = SP_PRECISION_EXACT;
    for (int i = 0; i < pool.rank; i++) {
        const sp_axis *a = &c->op.axes[i];
        const sp_extent *e = &c->geometry.axes[i];
        int64_t end = (a->input - 1) * a->stride + e->effective_kernel - a->before;
        pool.axes[i] =
            (sp_axis){e->output, a->kernel, a->stride, a->dilation, a->before, end - e->output};
    }
    return pool;
}

/* The input and the indices are those of a max pool of random values. So cells with one index have
 * one value, and the order in which a kernel writes them changes nothing. */
static bool draw_pooled(sketch *s)
{
    const call *c = &s->call;
    api_job *job = s->job;
    sp_op pool = undone_pool(c);
    sp_geometry geometry;
    tensor input = c->input, places = c->places, whole = c->output;
    value_range range =
        sp_dtype_kind(pool.dtype) == 'f' ? (value_range){-1, 1} : range_of_type(pool.dtype);
    if (!sp_resolve(&pool, &geometry, &job->error))
        return false;
    if (!apply_bounds(s, ROLE_INPUT, pool.dtype, &range) ||
        !fill_tensor(s, &whole, pool.dtype, range))
        return false;

    input.dtype = pool.dtype;
    places.dtype = SP_INT64;
    input.typed = places.typed = true;
    void *values = tensor_allocate(job, &input), *indices = tensor_allocate(job, &places);
    sp_plan *plan = values && indices ? call_make_plan(job, &pool, &geometry, NULL, NULL) : NULL;
    sp_run_options options = call_run_options(job);
    if (!plan || !sp_plan_run(plan, whole.data, values, indices, &options, &job->error))
        return false;
    for (int64_t i = 0; i < places.count && job_tick(job, 1); i++)
        if (tensor_at(&places, i).i < 0)
            return FAIL(job, SP_VALUE_ERROR, "padding", "a window holds nothing but padding");
    if (lacks_values(&c->input) && !sketch_set_tensor(s, ROLE_INPUT, &input))
        return false;
    return sketch_set_tensor(s, ROLE_INDICES, &places);
}

bool values_draw(sketch *s)
{
    const call *c = &s->call;
    if (lacks_values(&c->places))
        return draw_pooled(s);
    if (sp_dtype_kind(c->op.dtype) == 'f')
        return draw_floats(s);
    return c->info->family & CONVS ? draw_quantized_conv(s) : draw_integers(s);
}
