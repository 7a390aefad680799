#include "compare.h"

#include "core/engine/create.h"
#include "core/ops/problem.h"
#include "draw.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { GUARD_BYTES = 256, UNWRITTEN = 0xa5 };

typedef struct result {
    char *values;
    int64_t *indices;
    const char *kernel;
    sp_run_stats stats;
} result;

/* Returns NULL if the algorithm does not apply. */
static sp_plan *force(const trial *t, sp_algorithm_id algorithm, sp_isa isa, int threads)
{
    const sp_plan_options options = {.isa = isa, .threads = threads, .cold = threads > 1};
    const sp_plan_choices choices = {.excluded = ~(1U << algorithm)};
    sp_error error;
    sp_plan *plan = sp_plan_create_with(&t->op, t->filter, t->bias, &options, &choices, &error);
    cr_assert(plan, "%s", error.message);
    if (strcmp(sp_plan_kernel(plan), "reference") != 0)
        return plan;
    sp_plan_destroy(plan);
    return NULL;
}

/* Destroys the plan. */
static result run_plan(const trial *t, sp_plan *plan, sp_threads *threads)
{
    sp_geometry geometry;
    sp_error error;
    cr_assert(plan && sp_resolve(&t->op, &geometry, NULL));

    size_t count = (size_t)geometry.output_count, bytes = count * sp_dtype_size(t->op.dtype);
    result r = {malloc(bytes + GUARD_BYTES), calloc(count + 1, sizeof(int64_t)),
                sp_plan_kernel(plan)};
    memset(r.values, UNWRITTEN, bytes + GUARD_BYTES);
    sp_run_options run = {.threads = threads, .stats = &r.stats};
    cr_assert(sp_plan_run(plan, t->input, r.values, r.indices, &run, &error), "%s", error.message);
    for (size_t i = bytes; i < bytes + GUARD_BYTES; i++)
        if (r.values[i] != (char)UNWRITTEN)
            cr_assert_fail("%s wrote past the output: %s", r.kernel, describe(&t->op));
    sp_plan_destroy(plan);
    return r;
}

static result compute(const trial *t)
{
    return run_plan(t, sp_plan_create(&t->op, t->filter, t->bias, NULL, NULL), NULL);
}

static void discard(result r)
{
    free(r.values);
    free(r.indices);
}

static double *magnitudes(const sp_problem *problem, const void *tensor, int64_t count)
{
    double *list = calloc((size_t)count + 1, sizeof *list);
    for (int64_t i = 0; tensor && i < count; i++)
        list[i] = fabs(sp_narrow(problem->value_type, sp_load(problem->op.dtype, tensor, i)).f);
    return list;
}

/* For each output, the sum of its terms' magnitudes: at most the scale that the promise names. */
static double *term_sums(const trial *t, const sp_problem *problem)
{
    const sp_geometry *geometry = &problem->geometry;
    double *input = magnitudes(problem, t->input, geometry->input_count);
    double *filter = magnitudes(problem, t->filter, geometry->filter_count);
    double *bias = magnitudes(problem, t->bias, geometry->out_channels);
    trial sums = {t->op, input, filter, problem->kind->is_convolution ? bias : NULL};
    sums.op.dtype = SP_FLOAT64;
    sums.op.precision = SP_PRECISION_EXACT;
    sums.op.fill_value.f = fabs(t->op.fill_value.f);
    sums.op.norm.keeps_signs = false;
    sums.op.divisor = llabs(t->op.divisor);
    result r = compute(&sums);
    free(input);
    free(filter);
    free(bias);
    free(r.indices);
    return (double *)r.values;
}

/* For each output of a forward convolution, the scale that the promise names. */
static double *promised_scales(const trial *t, const sp_problem *problem)
{
    const sp_geometry *geometry = &problem->geometry;
    double *input = magnitudes(problem, t->input, geometry->input_count);
    double *filter = magnitudes(problem, t->filter, geometry->filter_count);
    double *bias = magnitudes(problem, t->bias, geometry->out_channels);
    trial pool = {t->op, input};
    pool.op.kind = SP_MAX_POOL;
    pool.op.fill_value.f = fabs(t->op.fill_value.f);
    pool.op.dtype = SP_FLOAT64;
    pool.op.precision = SP_PRECISION_EXACT;
    result largest = compute(&pool);
    sp_problem pooled;
    cr_assert(sp_problem_init(&pooled, &pool.op, NULL));

    double *scales = calloc((size_t)geometry->output_count, sizeof *scales);
    for (int64_t i = 0; i < geometry->output_count; i++) {
        int64_t channel = i / problem->output.channel % geometry->out_channels,
                group = channel / problem->group_out;
        int64_t cell = i / problem->output.batch * pooled.output.batch +
                       group * problem->group_in * pooled.output.channel;
        for (int axis = 0; axis < t->op.rank; axis++)
            cell += i / problem->output.axes[axis] % geometry->axes[axis].output *
                    pooled.output.axes[axis];
        const sp_filter_steps *step = &problem->filter;
        const double *weight =
            filter + group * step->group + channel % problem->group_out * step->out;
        double most = 0, sum = 0;
        for (int64_t c = 0; c < problem->group_in; c++) {
            most = fmax(most, ((double *)largest.values)[cell + c * pooled.output.channel]);
            for (int64_t tap = 0; tap < problem->filter_taps; tap++)
                sum += weight[c * step->in + tap * step->axes[t->op.rank - 1]];
        }
        scales[i] = most * sum + bias[channel];
    }
    free(input);
    free(filter);
    free(bias);
    discard(largest);
    return scales;
}

/* The reference rounds the operands as the precision asks, and sums in float64. */
static result truth_of(const trial *t)
{
    const sp_plan_choices no_algorithm = {.excluded = ~0U};
    return run_plan(t, sp_plan_create_with(&t->op, t->filter, t->bias, NULL, &no_algorithm, NULL),
                    NULL);
}

static double allowed_share(const trial *t, const sp_problem *problem)
{
    double taps = (double)problem->group_in;
    for (int i = 0; i < t->op.rank; i++)
        taps *= (double)(sp_kind_info_of(t->op.kind)->is_adaptive
                             ? problem->geometry.axes[i].effective_kernel
                             : t->op.axes[i].kernel);
    if (t->whole && sp_kind_info_of(t->op.kind)->is_convolution)
        return 0;
    double share =
        t->op.dtype == SP_FLOAT64 ? (taps + 2) * 0x1p-52 : 1e-5 + fmin(taps, 1024) * 0x1p-24;
    if (problem->value_type == SP_BFLOAT16)
        return share + 0x1p-7;
    return share + (problem->value_type == SP_FLOAT16 ? 0x1p-10 : 0);
}

/* The promise for an Lp pool is about its sum. One near 0 may be negative, and have no root. */
static bool norms_agree(const sp_norm *norm, double a, double b, double share, double scale)
{
    bool may_cancel = norm->keeps_signs && fmod(norm->p, 2) == 1;
    if (isnan(a) != isnan(b) && !may_cancel)
        return false;
    double sum_a = isnan(a) ? 0 : pow(a, norm->p), sum_b = isnan(b) ? 0 : pow(b, norm->p);
    return isfinite(scale) && fabs(sum_a - sum_b) <= fmax(norm->p, 1) * share * pow(scale, norm->p);
}

static void check_elements(const trial *t, const sp_problem *problem, const result *truth,
                           const double *scales, const result *got)
{
    bool is_float = sp_dtype_kind(t->op.dtype) == 'f';
    double share = allowed_share(t, problem);
    double underflow = problem->value_type == SP_FLOAT16 && share > 0 ? 0x1p-24 : 0;
    for (int64_t i = 0; i < problem->geometry.output_count; i++) {
        sp_scalar a = sp_load(t->op.dtype, truth->values, i);
        sp_scalar b = sp_load(t->op.dtype, got->values, i);
        bool right = is_float ? a.f == b.f || (isnan(a.f) && isnan(b.f)) : a.u == b.u;
        if (!right && scales && isfinite(a.f))
            right = fabs(a.f - b.f) <= share * scales[i] + underflow;
        if (!right && scales && problem->kind->takes_norm)
            right = norms_agree(&t->op.norm, a.f, b.f, share, scales[i]);
        if (!right || truth->indices[i] != got->indices[i])
            cr_assert_fail("%s, element %" PRId64 ": expected %.9g (%" PRId64 ") at %" PRId64
                           ", got %.9g (%" PRId64 ") at %" PRId64 ": %s",
                           got->kernel, i, a.f, a.i, truth->indices[i], b.f, b.i, got->indices[i],
                           describe(&t->op));
    }
}

static bool same_bits(const sp_problem *problem, const result *a, const result *b)
{
    sp_dtype dtype = problem->op.dtype;
    for (int64_t i = 0; i < problem->geometry.output_count; i++) {
        sp_scalar x = sp_load(dtype, a->values, i), y = sp_load(dtype, b->values, i);
        bool both_nan = sp_dtype_kind(dtype) == 'f' && isnan(x.f) && isnan(y.f);
        if ((x.u != y.u && !both_nan) || a->indices[i] != b->indices[i])
            return false;
    }
    return true;
}

/* Returns whether the algorithm applies. */
static bool check_algorithm(const trial *t, const sp_problem *problem, const result *truth,
                            const double *scales, sp_algorithm_id algorithm, sp_isa isa,
                            sp_threads *threads)
{
    sp_plan *plan = force(t, algorithm, isa, 1);
    if (!plan)
        return false;
    result alone = run_plan(t, plan, NULL);
    result shared = run_plan(t, force(t, algorithm, isa, 3), threads);
    /* Those with a guard are held to the promise, and the others to the tighter sum of the terms.
     */
    bool has_guard = algorithm == SP_ALGORITHM_WINOGRAD || algorithm == SP_ALGORITHM_FFT;
    double *promised = has_guard ? promised_scales(t, problem) : NULL;
    check_elements(t, problem, truth, promised ? promised : scales, &alone);
    if (!same_bits(problem, &alone, &shared))
        cr_assert_fail("threads changed %s's result: %s", alone.kernel, describe(&t->op));
    free(promised);
    discard(alone);
    discard(shared);
    return true;
}

verdict compare_with_reference(const trial *t)
{
    sp_problem problem;
    cr_assert(sp_problem_init(&problem, &t->op, NULL));
    result truth = truth_of(t);
    double *scales = problem.kind->reduction == SP_WINDOW_SUM ? term_sums(t, &problem) : NULL;
    sp_threads *threads = sp_threads_create(3, false);
    unsigned tested = problem.kind->algorithms;
    for (sp_isa isa = SP_ISA_BASELINE; isa <= sp_default_isa(); isa++)
        for (sp_algorithm_id id = 0; id < SP_ALGORITHM_COUNT; id++)
            if (!check_algorithm(t, &problem, &truth, scales, id, isa, threads))
                tested &= ~(1U << id);

    result selected = compute(t);
    if (strcmp(selected.kernel, "reference") == 0)
        check_elements(t, &problem, &truth, scales, &selected);
    verdict v = {selected.kernel, selected.stats, tested};
    discard(selected);
    sp_threads_destroy(threads);
    discard(truth);
    free(scales);
    return v;
}

/* Leaves out taps at random, the same ones in every channel. */
static void carve_footprint(rng *r, sp_op *op, void *filter, int64_t count)
{
    bool is_float = sp_dtype_kind(op->dtype) == 'f';
    sp_scalar outside = is_float ? (sp_scalar){.f = -INFINITY} : (sp_scalar){.i = 1};
    int64_t rarity = draw_between(r, 2, 12);
    op->footprint = !is_float || draw_one_in(r, 4);
    op->filter_layout = SP_TAPS_ONLY;
    for (int64_t i = 0; i < count; i++)
        sp_store(op->dtype, filter, i, draw_one_in(r, rarity) ? outside : (sp_scalar){0});
}

verdict compare_on_random_values(rng *r, sp_op op)
{
    sp_geometry geometry;
    cr_assert(sp_resolve(&op, &geometry, NULL));
    distribution values = (distribution)draw_between(r, 0, DISTRIBUTIONS - 1);
    /* Outliers would overflow a half, where the order of a sum decides between infinities. */
    if (values == OUTLIERS && op.precision == SP_PRECISION_FLOAT16)
        values = ORDINARY;
    distribution weights =
        values == WHOLE || (values == EXTREME && draw_one_in(r, 3)) ? values : ORDINARY;

    void *input = draw_values(r, op.dtype, geometry.input_count, values);
    void *filter = draw_values(r, op.dtype, geometry.filter_count, weights);
    void *bias = draw_values(r, op.dtype, geometry.out_channels, weights);
    if (!sp_kind_info_of(op.kind)->is_convolution && draw_one_in(r, 3))
        memset(filter, 0, (size_t)geometry.filter_count * sp_dtype_size(op.dtype));
    else if (sp_kind_info_of(op.kind)->takes_footprint && draw_one_in(r, 3))
        carve_footprint(r, &op, filter, geometry.filter_count);
    uint8_t *mask = NULL;
    if (sp_kind_info_of(op.kind)->takes_footprint && draw_one_in(r, 3))
        op.mask = mask =
            draw_values(r, SP_UINT8, geometry.filter_count, draw_one_in(r, 2) ? WHOLE : SPARSE);
    trial t = {op, input, mask && draw_one_in(r, 3) ? NULL : filter,
               draw_one_in(r, 2) && sp_kind_info_of(op.kind)->is_convolution ? bias : NULL,
               values == WHOLE};
    verdict v = compare_with_reference(&t);
    free(input);
    free(filter);
    free(bias);
    free(mask);
    return v;
}
