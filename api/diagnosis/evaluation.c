#include "api/diagnosis/evaluation.h"

#include "api/calls/compute.h"
#include "api/diagnosis/integer_sum.h"
#include "api/diagnosis/nearby.h"
#include "api/diagnosis/unpooling.h"

#include <math.h>

typedef exact operand_reader(const computation *k, int64_t offset);

static void store(sp_dtype dtype, void *to, int64_t index, exact value)
{
    if (dtype == SP_FLOAT64)
        ((double *)to)[index] = (double)value;
    else if (dtype == SP_FLOAT32)
        ((float *)to)[index] = (float)value;
    else
        sp_store(dtype, to, index, exact_to_scalar(dtype, value));
}

/* `given` is the call's own tensor if the computation reads it as it is, and otherwise NULL. */
static void read_operand(const computation *k, operand_reader *read, const tensor *given,
                         sp_dtype dtype, int64_t count, tensor *out)
{
    inquiry *q = k->inquiry;
    void *to = inquiry_allocate(q, out, dtype, count);
    if (!to)
        return;
    if (given && dtype == SP_FLOAT64) {
        for (int64_t first = 0; first < count && !q->failed;)
            first += inquiry_read(q, given, first, (double *)to + first);
        return;
    }
    for (int64_t i = 0; inquiry_step(q, i, count); i++)
        store(dtype, to, i, given ? exact_at(given, i) : read(k, i));
}

/* Replaces our own float64 values with their magnitudes in `dtype`, in the same memory. */
static void take_magnitudes(inquiry *q, tensor *t, sp_dtype dtype)
{
    char *to = (void *)t->data;
    if (!to)
        return;
    size_t size = sp_dtype_size(dtype);
    double wide[CELLS_PER_READ] = {0};
    float narrow[CELLS_PER_READ];
    int count;
    for (int64_t first = 0; (count = inquiry_read(q, t, first, wide)) > 0; first += count) {
        for (int i = 0; i < CELLS_PER_READ;
             i++) { /* A fixed count lets the compiler use vectors. */
            wide[i] = fabs(wide[i]);
            narrow[i] = (float)wide[i];
        }
        const void *from = dtype == SP_FLOAT64 ? (const void *)wide : narrow;
        memcpy(to + (size_t)first * size, from, (size_t)count * size);
    }
    t->dtype = dtype;
}

static void run(inquiry *q, const sp_op *op, const tensor *input, const tensor *filter, tensor *out)
{
    api_job *job = q->call->job;
    sp_geometry geometry;
    if (q->failed || !sp_resolve(op, &geometry, &job->error)) {
        q->failed = true;
        return;
    }
    const void *weights = filter && geometry.filter_count ? filter->data : NULL;
    sp_plan *plan = call_make_plan(job, op, &geometry, weights, NULL);
    q->failed = !plan;
    void *output = inquiry_allocate(q, out, op->dtype, geometry.output_count);
    sp_run_options options = call_run_options(job);
    int64_t *indices = (void *)q->call->places.data; /* Unpooling only reads them. */
    if (output)
        q->failed = !sp_plan_run(plan, input->data, output, indices, &options, &job->error);
    sp_plan_destroy(plan);
}

/* A scale needs few digits, so the quicker type serves wherever it has the range. */
static sp_dtype scale_type(const computation *k)
{
    const inquiry *q = k->inquiry;
    if (q->value_type == SP_FLOAT64 || k->norm.p != 0)
        return SP_FLOAT64;
    double most = q->call->pointwise ? 0x1p26 : 0x1p40; /* A term has three factors, or two. */
    return fmax(q->largest_input, q->largest_weight) < most ? SP_FLOAT32 : SP_FLOAT64;
}

/* The pointwise filter, with its taps last. */
static exact read_pointwise(const computation *k, int64_t offset)
{
    int64_t middles = k->geometry.out_channels;
    return computation_pointwise(k, offset % middles, offset / middles);
}

/* Replaces the depthwise stage's `results` with the pointwise stage's. */
static void run_pointwise(const computation *k, const tensor *filter, bool has_margins,
                          tensor *results)
{
    sp_op op = {.kind = SP_CONV,
                .dtype = results->dtype,
                .layout = k->op.layout,
                .filter_layout = SP_TAPS_LAST,
                .rank = k->op.rank,
                .batch = k->op.batch,
                .channels = k->geometry.out_channels,
                .out_channels = k->output.size[AXIS_CHANNEL],
                .groups = 1,
                .fill = SP_FILL_CONSTANT};
    for (int i = 0; i < op.rank; i++)
        op.axes[i] =
            (sp_axis){has_margins ? nearby_size(k, i) : k->geometry.axes[i].output, 1, 1, 1};
    tensor middle = *results;
    *results = (tensor){0};
    run(k->inquiry, &op, &middle, filter, results);
    inquiry_release(k->inquiry, &middle);
}

static void add_pointwise_stage(const computation *k, evaluation *out)
{
    inquiry *q = k->inquiry;
    tensor filter;
    read_operand(k, read_pointwise, NULL, SP_FLOAT64, q->call->pointwise->filter.count, &filter);
    run_pointwise(k, &filter, false, &out->values);
    take_magnitudes(q, &filter, scale_type(k));
    run_pointwise(k, &filter, nearby_is_needed(k), &out->scales);
    inquiry_release(q, &filter);
}

/* Replaces the scales, which have margins, with those of the output's own cells. */
static void find_nearby_scales(const computation *k, evaluation *out)
{
    tensor widened = out->scales;
    sp_op largest = nearby_maximum(k, widened.dtype), crop = nearby_crop(k, widened.dtype);
    out->scales = (tensor){0};
    run(k->inquiry, &largest, &widened, NULL, &out->nearby);
    run(k->inquiry, &crop, &widened, NULL, &out->scales);
    inquiry_release(k->inquiry, &widened);
}

/* The op on the operands less their zero points, without what follows its windows. */
static sp_op unquantized(const computation *k)
{
    sp_op op = k->op;
    op.quantization = (sp_quantization){0};
    op.input = op.filter = op.bias = op.output = (sp_operand){0};
    if (k->inquiry->sums)
        op.fill_value.f = (double)computation_fill(k);
    return op;
}

bool evaluation_compute(const computation *k, evaluation *out)
{
    inquiry *q = k->inquiry;
    bool is_quantized = computation_is_quantized(k);
    sp_op op = is_quantized ? unquantized(k) : k->op;
    if (q->sums || op.precision == SP_PRECISION_EXACT)
        op.precision = SP_PRECISION_NATIVE;
    if (q->sums)
        op.dtype = SP_FLOAT64;
    else if (k->h->overflow.given)
        op.dtype = SP_INT64;

    tensor input, filter;
    *out = (evaluation){0};
    if (unpooling_misplaces(k)) {
        unpooling_scatter(k, &out->values);
        return !q->failed;
    }
    if (integer_sum_is_needed(k)) {
        integer_sum_all(k, &out->values);
        return !q->failed;
    }
    bool changes_input =
        k->moves_input || k->input_rounding.format || k->norm.p != 0 || k->input_zero != 0;
    read_operand(k, computation_input, changes_input ? NULL : &q->call->input, op.dtype,
                 k->geometry.input_count, &input);
    read_operand(k, computation_weight, NULL, op.dtype, k->geometry.filter_count, &filter);
    run(q, &op, &input, &filter, &out->values);
    if (q->sums && !is_quantized) {
        op.dtype = scale_type(k);
        op.fill_value.f = fabs(op.fill_value.f);
        take_magnitudes(q, &input, op.dtype);
        take_magnitudes(q, &filter, op.dtype);
        if (nearby_is_needed(k))
            nearby_add_margins(k, &op);
        run(q, &op, &input, &filter, &out->scales);
    }
    inquiry_release(q, &input);
    inquiry_release(q, &filter);
    if (q->call->pointwise)
        add_pointwise_stage(k, out);
    if (nearby_is_needed(k))
        find_nearby_scales(k, out);
    return !q->failed;
}

void evaluation_release(inquiry *q, evaluation *r)
{
    inquiry_release(q, &r->values);
    inquiry_release(q, &r->scales);
    inquiry_release(q, &r->nearby);
}
