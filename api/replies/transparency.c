/* Decides whether a computation is a blend, and runs one on premultiplied colours. */
#include "api/replies/transparency.h"

#include "api/calls/compute.h"
#include "api/formats/picture.h"

#include <math.h>

enum { WORK_PER_SAMPLE = 200 };

/* ---- Which computations are blends ---- */

/* A convolution of narrow integers is quantized or wraps, and so is no mean. */
static bool is_blend(const call *c)
{
    const sp_op *op = &c->op;
    if (c->bias.name || c->pointwise || c->activation)
        return false;
    if (c->info->family & (MAX_POOL | ADAPTIVE_MAX | GLOBAL_MAX | MORPHOLOGY))
        return true;
    bool is_narrow = sp_dtype_kind(op->dtype) != 'f' && sp_dtype_size(op->dtype) < sizeof(int32_t);
    return !is_narrow && c->info->family & (CONVS | AVG_POOL | ADAPTIVE_AVG | GLOBAL_AVG);
}

static bool has_weights(const call *c)
{
    return c->filter.name && !c->is_flat && !c->op.footprint;
}

/* A mean has no negative weight, and a maximum adds nothing to the cells that it reads. */
static bool weights_blend(api_job *job, const call *c, const tensor *filter)
{
    bool has_any = false;
    for (int64_t i = 0; i < filter->count; i++) {
        double weight = pixels_value_at(filter, i);
        bool fits = c->info->family & MORPHOLOGY ? weight == 0 || weight == -INFINITY : weight >= 0;
        if (!fits || !job_tick(job, 1))
            return false;
        has_any |= c->info->family & MORPHOLOGY || weight > 0;
    }
    return has_any;
}

static bool step_is_blend(const evaluation *e, const step *s)
{
    if (!s->op)
        return s == e->p->steps || s->file_op; /* the picture itself, or a window's Pad node */
    if (strcmp(s->op, "pad") == 0 || strcmp(s->op, "identity") == 0 || strcmp(s->op, "relu") == 0)
        return true;
    if (!s->window || !is_blend(s->window) || s->bias != SP_NO_VALUE)
        return false;
    if (!has_weights(s->window))
        return true;
    for (const constant *c = e->p->constants; c; c = c->next)
        if (c->value == s->filter && c->values.data)
            return weights_blend(e->job, s->window, &c->values);
    return false; /* a model file's weights are taken to be no mean */
}

/* An output that is one pixel of the input has that pixel's alpha, with no need to compute it. */
static bool mixes_pixels(const receptive_field fields[2])
{
    return fields[0].size > 1 || fields[1].size > 1;
}

/* ---- The three runs ---- */

typedef struct blend {
    api_job *job;
    tensor *input, *output; /* which `run` reads and fills */
    sp_dtype dtype;         /* of the arithmetic */
    bool (*run)(void *context);
    void *context;
} blend;

typedef enum pass { PREMULTIPLIED, ALPHA, OPAQUE, PASS_COUNT } pass;

/* The steps between a tensor's pixels, and between the channels of one. */
typedef struct steps {
    int64_t channels, pixel, channel;
} steps;

static steps steps_of(const tensor *t)
{
    int64_t channels = tensor_axis_size(t, 'C');
    if (strstr(t->layout, "CH"))
        return (steps){channels, .pixel = 1, .channel = t->count / channels};
    return (steps){channels, .pixel = channels, .channel = 1};
}

static void fill_row(float *to, steps s, const picture *p, int64_t y, pass which)
{
    const pixels *from = &p->stored;
    upright u = picture_upright(p);
    float white = (float)pixels_white(from);
    for (int64_t x = 0; x < u.width; x++) {
        int64_t first = u.first + y * u.down + x * u.right;
        float alpha = which == OPAQUE ? white : (float)pixels_sample(from, first + s.channels);
        float opacity = alpha / white;
        for (int64_t c = 0; c < s.channels; c++)
            to[(y * u.width + x) * s.pixel + c * s.channel] =
                which == PREMULTIPLIED ? (float)pixels_sample(from, first + c) * opacity : alpha;
    }
}

static bool run_pass(const blend *b, pass which)
{
    api_job *job = b->job;
    tensor *t = b->input;
    t->dtype = SP_FLOAT32;
    t->typed = true;
    float *values = tensor_allocate(job, t);
    if (!values)
        return false;
    int64_t rows = tensor_axis_size(t, 'H');
    for (int64_t y = 0; y < rows && job_tick(job, t->count / rows); y++)
        fill_row(values, steps_of(t), t->picture, y, which);
    for (slice s = {0}; sp_dtype_kind(b->dtype) != 'f' && job_next_slice(job, &s, t->count);)
        for (int64_t i = s.first; i < s.end; i++)
            values[i] = rintf(values[i]);
    if (job->stopped || !b->run(b->context))
        return false;
    arena_free(job->arena, values);
    t->data = NULL;
    return true;
}

/* Returns from 0 to 1. A pixel that even an opaque picture leaves black is transparent. */
static double opacity_at(const tensor passes[PASS_COUNT], steps s, int64_t pixel)
{
    double alpha = 0, opaque = 0;
    for (int64_t c = 0; c < s.channels; c++) {
        alpha += pixels_value_at(&passes[ALPHA], pixel * s.pixel + c * s.channel);
        opaque += pixels_value_at(&passes[OPAQUE], pixel * s.pixel + c * s.channel);
    }
    if (!(alpha > 0 && opaque > 0))
        return 0;
    return alpha < opaque ? alpha / opaque : 1;
}

/* Makes the output the colours, as float32, and gives the picture their alpha. */
static bool divide(const blend *b, const tensor passes[PASS_COUNT])
{
    picture *p = b->input->picture;
    tensor *t = b->output;
    steps s = steps_of(t);
    pixels alpha = {tensor_axis_size(t, 'W'), tensor_axis_size(t, 'H'), 1, p->stored.dtype};
    int64_t cells = t->count / s.channels;
    t->dtype = SP_FLOAT32;
    float *colours = tensor_allocate(b->job, t);
    void *samples = arena_alloc(b->job->arena, (size_t)cells * sp_dtype_size(alpha.dtype));
    if (!colours || !samples)
        return false;
    for (int64_t i = 0; i < cells && job_tick(b->job, PASS_COUNT * s.channels); i++) {
        double opacity = opacity_at(passes, s, i), gain = opacity > 0 ? 1 / opacity : 0;
        pixels_store(alpha.dtype, samples, i, opacity * pixels_white(&alpha));
        for (int64_t c = 0, at = i * s.pixel; c < s.channels; c++, at += s.channel)
            colours[at] = (float)(pixels_value_at(&passes[PREMULTIPLIED], at) * gain);
    }
    alpha.data = samples;
    p->moved_alpha = alpha;
    return !b->job->stopped;
}

/* `work` is that of one run, which has been charged once. */
static bool run_blend(const blend *b, double work)
{
    double samples = (double)b->input->count + (double)b->output->count;
    if (!job_charge_work(b->job, (PASS_COUNT - 1) * work + samples * WORK_PER_SAMPLE))
        return false;
    tensor passes[PASS_COUNT];
    for (pass which = 0; which < PASS_COUNT; which++) {
        if (!run_pass(b, which))
            return false;
        passes[which] = *b->output;
    }
    bool divided = divide(b, passes);
    for (pass which = 0; which < PASS_COUNT; which++)
        arena_free(b->job->arena, (void *)passes[which].data);
    return divided;
}

/* ---- Calls and pipelines ---- */

bool transparency_matters(api_job *job, const reply_style *style, const tensor *input,
                          bool *matters_out)
{
    *matters_out = false;
    if (!input->picture || input->picture->alpha != ALPHA_AUTO)
        return true;
    if (!format_is_image(style->format) || style->format == FORMAT_JPEG)
        return true;
    return picture_find_transparency(job, input, matters_out);
}

static bool run_call(void *c)
{
    return call_run(c);
}

bool transparency_run_call(call *c, const reply_style *style)
{
    bool matters;
    if (!transparency_matters(c->job, style, &c->input, &matters))
        return false;
    if (!matters || !is_blend(c))
        return call_run(c);
    receptive_field fields[2];
    for (int i = 0; i < 2; i++)
        fields[i] = receptive_field_through(RECEPTIVE_FIELD_OF_INPUT, &c->op, &c->geometry, i);
    if (!mixes_pixels(fields) || (has_weights(c) && !weights_blend(c->job, c, &c->filter)))
        return call_run(c);
    return run_blend(&(blend){c->job, &c->input, &c->output, c->op.dtype, run_call, c},
                     sp_plan_work(c->plan));
}

static bool run_evaluation(void *e)
{
    return evaluation_run(e);
}

bool transparency_run_evaluation(evaluation *e, const reply_style *style)
{
    bool matters;
    if (!transparency_matters(e->job, style, e->inputs, &matters))
        return false;
    if (!matters || !mixes_pixels(evaluation_outcome(e, e->wanted[0])->field))
        return evaluation_run(e);
    for (int i = 0; i < e->p->count; i++)
        if (!step_is_blend(e, &e->p->steps[i]))
            return evaluation_run(e);
    return run_blend(&(blend){e->job, e->inputs, e->results, e->p->dtype, run_evaluation, e},
                     sp_runtime_work(e->runtime));
}
