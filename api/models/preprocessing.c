/* Resizes, crops and normalizes a photograph, with the sizes and the rounding of torchvision. */
#include "api/models/preprocessing.h"

#include "api/formats/json_tensor.h"
#include "api/formats/picture.h"
#include "api/models/resampling.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

#include <math.h>

enum { MOST_COLOURS = 3, WORK_PER_SAMPLE = 200 };

typedef struct preprocessing {
    /* Of the model's input. */
    sp_dtype dtype;
    axes_form axes;
    int64_t channels;
    sp_scaling scaling; /* the scale is 1 unless it is quantized */

    /* Pairs are a height and a width. A size is 0 where it is not set. */
    int64_t shorter_side, resize[2]; /* at most one of the two is set */
    int64_t crop[2];
    interpolation interpolation;
    bool is_bgr;
    /* A sample in 0..255 becomes (sample x scale - mean) / std. */
    float scale, mean[MOST_COLOURS], std[MOST_COLOURS];
} preprocessing;

/* ---- The model's input ---- */

static bool is_colour_count(int64_t size)
{
    return size == 1 || size == MOST_COLOURS;
}

static bool read_input(api_job *job, const tensor *declared, preprocessing *p, int64_t sizes_out[2])
{
    text layout = text_of(declared->layout ? declared->layout : "");
    bool has_batch = text_starts(layout, "N");
    bool is_planar = text_ends(layout, "CHW");
    bool is_image = (is_planar || text_ends(layout, "HWC")) && declared->rank == 3 + has_batch;
    const int64_t *sizes = declared->shape + has_batch;
    if (!is_image || !is_colour_count(sizes[is_planar ? 0 : 2]))
        return FAIL(job, SP_VALUE_ERROR, "image",
                    "image needs an input with a height, a width, and 1 or 3 channels, but the "
                    "model's has the shape %s",
                    tensor_shape_text(job, declared));
    p->dtype = declared->dtype;
    p->axes = (axes_form){is_planar ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST, has_batch, true};
    p->channels = sizes[is_planar ? 0 : 2];
    memcpy(sizes_out, sizes + is_planar, 2 * sizeof *sizes);
    return true;
}

/* ---- Sizes ---- */

static bool read_sizes(api_job *job, const field *f, integers *sizes)
{
    *sizes = (integers){0};
    if (!read_integers(job, f, sizes))
        return false;
    bool fits = !f || sizes->count == 1 || sizes->count == 2;
    for (int i = 0; i < sizes->count; i++)
        fits &= sizes->values[i] >= 1 && sizes->values[i] <= RESAMPLING_LONGEST_SIDE;
    if (!fits)
        return refuse_value(job, f, "a size or [height, width], in 1..65535");
    if (sizes->count == 1)
        sizes->values[1] = sizes->values[0];
    return true;
}

/* `needed` has the model's height and width, each of which may be open. */
static bool read_geometry(api_job *job, const form *members, const int64_t needed[2],
                          preprocessing *p)
{
    const field *given_resize = form_find(members, "resize");
    const field *given_crop = form_find(members, "crop");
    integers resize, crop;
    if (!read_sizes(job, given_resize, &resize) || !read_sizes(job, given_crop, &crop))
        return false;
    if (given_crop && !given_resize)
        return FAIL(job, SP_VALUE_ERROR, "image", "image.crop needs image.resize");
    p->shorter_side = resize.count == 1 ? resize.values[0] : 0;
    for (int i = 0; i < 2; i++) {
        int64_t fixed = needed[i] == SP_ANY_SIZE ? 0 : needed[i];
        if (!p->shorter_side)
            p->resize[i] = given_resize ? resize.values[i] : fixed;
        p->crop[i] = given_crop ? crop.values[i] : fixed;
        if (fixed && p->crop[i] != fixed)
            return refuse_value(job, given_crop,
                                text_format(job->arena, "the model's height and width, %s",
                                            text_sizes(job->arena, needed, 2)));
        if (given_resize && resize.values[i] < p->crop[i])
            return refuse_value(
                job, given_resize,
                text_format(job->arena, "at least the crop's %" PRId64, p->crop[i]));
    }
    return true;
}

/* ---- Values ---- */

static bool read_float(api_job *job, const field *f, float *value_out)
{
    sp_scalar value = {.f = *value_out};
    if (!read_number(job, f, SP_FLOAT32, &value))
        return false;
    *value_out = (float)value.f;
    return isfinite(value.f) || refuse_value(job, f, "finite");
}

static bool read_colours(api_job *job, const field *f, const preprocessing *p, float *values)
{
    form each = {0};
    bool is_list = f && text_starts(f->value, "[");
    if (is_list && !json_read_elements(job, f, MOST_INTEGERS, &each))
        return false;
    if (is_list && each.count != 1 && each.count != p->channels)
        return refuse_value(job, f, "one number, or one for each channel of the model's input");
    for (int c = 0; c < p->channels; c++)
        if (!read_float(job, is_list ? &each.fields[c % each.count] : f, &values[c]))
            return false;
    return true;
}

static bool read_normalization(api_job *job, const form *members, preprocessing *p)
{
    const field *scale = form_find(members, "scale"), *mean = form_find(members, "mean"),
                *std = form_find(members, "std");
    if (!read_float(job, scale, &p->scale))
        return false;
    if (!read_colours(job, mean, p, p->mean) || !read_colours(job, std, p, p->std))
        return false;
    for (int c = 0; c < p->channels; c++) {
        if (p->std[c] <= 0)
            return refuse_value(job, std, "above 0");
        bool is_for_bytes = p->mean[c] > 1 || p->std[c] > 1;
        if (is_for_bytes && !scale && p->scale < 1)
            return refuse_value(job, p->mean[c] > 1 ? mean : std,
                                "at most 1, as samples are scaled to 0..1; for samples in 0..255, "
                                "add \"scale\": 1");
    }
    return true;
}

static bool read_words(api_job *job, const form *members, preprocessing *p)
{
    static const char *const orders[] = {"rgb", "bgr", NULL};
    static const char *const interpolations[] = {
        [INTERPOLATE_BILINEAR] = "bilinear", [INTERPOLATE_BICUBIC] = "bicubic", NULL};
    int order = 0, kind = INTERPOLATE_BILINEAR;
    if (!read_word(job, form_find(members, "order"), orders, &order))
        return false;
    if (!read_word(job, form_find(members, "interpolation"), interpolations, &kind))
        return false;
    p->is_bgr = order == 1;
    p->interpolation = (interpolation)kind;
    return true;
}

bool preprocessing_take(api_job *job, form *body, field *image_out)
{
    const field *image = form_find(body, "image");
    form members = {0};
    *image_out = (field){0};
    if (!image || image->binary || !text_starts(image->value, "{"))
        return true;
    if (!json_read_members(job, image, &members))
        return false;
    if (!form_find(&members, "shape") && !form_find(&members, "data") &&
        !form_find(&members, "b64"))
        *image_out = *form_take(body, "image");
    return true;
}

static bool read_image(api_job *job, const field *image, const tensor *declared, sp_scaling scaling,
                       preprocessing *p)
{
    static const char *const names[] = {"resize", "crop", "interpolation", "scale",
                                        "mean",   "std",  "order",         NULL};
    /* Integers without a scale can only be the samples themselves. */
    bool takes_samples = sp_dtype_kind(declared->dtype) != 'f' && scaling.scale == 0;
    *p = (preprocessing){.scaling = scaling.scale == 0 ? (sp_scaling){1} : scaling,
                         .scale = takes_samples ? 1 : 1.0F / 255,
                         .std = {1, 1, 1}};
    form members = {0};
    int64_t needed[2];
    if (!json_tensor_read_members(job, image, &members))
        return false;
    if (!form_check_names(job, &members, "image", names))
        return false;
    if (!read_input(job, declared, p, needed))
        return false;
    if (!read_geometry(job, &members, needed, p))
        return false;
    if (!read_normalization(job, &members, p))
        return false;
    return read_words(job, &members, p);
}

bool preprocessing_read(api_job *job, const field *image, pipeline *p)
{
    preprocessing *read;
    if (!image->name)
        return true;
    if (!ALLOCATE(job, read, 1))
        return false;
    p->image = read;
    return read_image(job, image, &p->inputs[0], p->steps[0].scaling, read);
}

/* ---- One photograph ---- */

typedef struct photograph {
    const preprocessing *p;
    tensor samples; /* as (H, W, C) */
    resampling how;
} photograph;

/* The longer side is rounded down, and the crop's offset to even. */
static resampled_axis place_axis(const preprocessing *p, const int64_t sizes[2], int axis)
{
    int64_t resized = p->resize[axis] ? p->resize[axis] : sizes[axis];
    if (p->shorter_side)
        resized = sizes[axis] * p->shorter_side / (sizes[0] < sizes[1] ? sizes[0] : sizes[1]);
    int64_t count = p->crop[axis] ? p->crop[axis] : resized;
    return (resampled_axis){resized, (int64_t)nearbyint((double)(resized - count) / 2), count};
}

static sp_scalar encode(const preprocessing *p, float value)
{
    if (sp_dtype_kind(p->dtype) == 'f')
        return (sp_scalar){.f = value};
    /* These bounds keep the conversion defined, and lie far outside any sensible input. */
    double lowest = fmax((double)sp_dtype_lowest(p->dtype).i, INT32_MIN);
    double highest = fmin((double)sp_dtype_highest(p->dtype).u, INT32_MAX);
    double rounded = (double)roundf(value / p->scaling.scale) + p->scaling.zero_point;
    return (sp_scalar){.i = (int64_t)fmin(fmax(rounded, lowest), highest)};
}

static bool normalize(api_job *job, const photograph *photo, const float *resampled, void *to)
{
    const preprocessing *p = photo->p;
    int64_t cells = photo->how.rows.count * photo->how.columns.count;
    bool has_colour = photo->samples.shape[2] >= MOST_COLOURS && p->channels == MOST_COLOURS;
    bool is_planar = p->axes.order == SP_CHANNELS_FIRST;
    float scale = p->scale * (255 / (float)sp_dtype_highest(photo->samples.dtype).u);
    for (int64_t cell = 0; cell < cells; cell++) {
        for (int64_t c = 0; c < p->channels; c++) {
            int64_t source = !has_colour ? 0 : p->is_bgr ? MOST_COLOURS - 1 - c : c;
            float sample = resampled[cell * RESAMPLED_CHANNELS + source];
            sp_store(p->dtype, to, is_planar ? c * cells + cell : cell * p->channels + c,
                     encode(p, (sample * scale - p->mean[c]) / p->std[c]));
        }
        if (!job_tick(job, p->channels))
            return false;
    }
    return true;
}

static bool fill(api_job *job, tensor *t)
{
    photograph photo = *(const photograph *)t->reader;
    void *to = tensor_allocate(job, t);
    if (!to || !job_charge_work(job, (double)t->count * WORK_PER_SAMPLE))
        return false;
    if (!tensor_load(job, &photo.samples, photo.samples.picture->stored.dtype))
        return false;
    const float *resampled = resample(job, &photo.samples, &photo.how);
    return resampled && normalize(job, &photo, resampled, to);
}

bool preprocessing_apply(api_job *job, const pipeline *network, tensor *t)
{
    const preprocessing *p = network->image;
    photograph *photo;
    if (!p || !t->picture)
        return true;
    if (!ALLOCATE(job, photo, 1))
        return false;
    *photo = (photograph){p, *t, {p->interpolation, .to_gray = p->channels == 1}};
    picture_arrange(&photo->samples, (axes_form){SP_CHANNELS_LAST, .has_channels = true});
    const int64_t *sizes = photo->samples.shape;
    if (sizes[0] > RESAMPLING_LONGEST_SIDE || sizes[1] > RESAMPLING_LONGEST_SIDE)
        return FAIL(job, SP_TOO_LARGE, t->name,
                    "the photograph has %" PRId64 "x%" PRId64 " pixels, and a side may have %d",
                    sizes[1], sizes[0], RESAMPLING_LONGEST_SIDE);
    photo->how.rows = place_axis(p, sizes, 0);
    photo->how.columns = place_axis(p, sizes, 1);

    *t = (tensor){t->name, p->dtype, .typed = true, .fill = fill, .reader = photo};
    t->layout = tensor_layout_name(2, p->axes);
    for (const char *axis = t->layout; *axis; axis++)
        t->shape[t->rank++] = *axis == 'N'   ? 1
                              : *axis == 'C' ? p->channels
                              : *axis == 'H' ? photo->how.rows.count
                                             : photo->how.columns.count;
    return tensor_check_shape(job, t);
}
