/* An output as an image: its values become samples, and the input's alpha rejoins them. */
#include "api/replies/image.h"

#include "api/formats/jpeg.h"
#include "api/formats/picture.h"
#include "api/formats/png.h"
#include "api/formats/webp.h"

#include <math.h>

enum { LARGEST_PROFILE = 1 << 20 }; /* bytes; libspng cannot be stopped while it deflates one */

static const struct image_format {
    int64_t longest_side;
    double work_per_sample;
} image_formats[FORMAT_COUNT] = {
    [FORMAT_PNG] = {PNG_LONGEST_SIDE, 500},
    [FORMAT_JPEG] = {JPEG_LONGEST_SIDE, 100},
    [FORMAT_WEBP] = {WEBP_LONGEST_SIDE, 5000},
    [FORMAT_RGBA] = {PNG_LONGEST_SIDE, 100},
};

static bool is_16_bit(const picture *source)
{
    return source && source->stored.dtype == SP_UINT16;
}

bool image_takes_bytes(const reply_style *style, const picture *source)
{
    return format_is_image(style->format) && !style->normalize && !is_16_bit(source);
}

bool image_charge_work(api_job *job, const reply_style *style, const results *r)
{
    const tensor *t = r->tensors;
    int64_t longest = image_formats[style->format].longest_side;
    if (!strchr(t->layout, 'H') || strchr(t->layout, 'D') || tensor_axis_size(t, 'N') != 1 ||
        tensor_axis_size(t, 'C') > 4 || tensor_axis_size(t, 'H') > longest ||
        tensor_axis_size(t, 'W') > longest)
        return FAIL(
            job, API_NOT_ACCEPTABLE, "format",
            "an image has 2 spatial axes of up to %" PRId64
            " cells, 1 to 4 channels and a batch of 1, but the output is %s (%s); ask for npy",
            longest, tensor_shape_text(job, t), t->layout);
    if (r->source && r->source->colours.profile.size > LARGEST_PROFILE &&
        style->format != FORMAT_RGBA)
        return FAIL(job, SP_TOO_LARGE, r->source->name,
                    "%s has a colour profile of more than %d bytes; ask for rgba or npy",
                    r->source->name, LARGEST_PROFILE);
    return job_charge_work(job, (double)t->count * image_formats[style->format].work_per_sample);
}

/* ---- Values to samples ---- */

typedef struct value_range {
    double low, range; /* of the values that become black to white */
} value_range;

static value_range find_range(api_job *job, const tensor *t)
{
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < t->count && job_tick(job, 1); i++) {
        double value = pixels_value_at(t, i);
        low = value < low && isfinite(value) ? value : low;
        high = value > high && isfinite(value) ? value : high;
    }
    return high > low ? (value_range){low, high - low} : (value_range){0}; /* nothing to stretch */
}

static void scale_slice(void *to, sp_dtype dtype, const tensor *t, slice part, double low,
                        double scale)
{
    double white = dtype == SP_UINT8 ? UINT8_MAX : UINT16_MAX;
    for (int64_t i = part.first; i < part.end; i++) {
        double value = (pixels_value_at(t, i) - low) * scale;
        pixels_store(dtype, to, i, value > 0 ? value < white ? value : white : 0);
    }
}

static const void *to_samples(api_job *job, const tensor *t, sp_dtype dtype, value_range s)
{
    double white = dtype == SP_UINT8 ? UINT8_MAX : UINT16_MAX, scale = white / s.range;
    bool is_unscaled = s.low == 0 && scale == 1;
    if (is_unscaled && t->dtype == dtype)
        return t->data;
    void *to = arena_alloc(job->arena, (size_t)t->count * sp_dtype_size(dtype));
    for (slice part = {0}; to && job_next_slice(job, &part, t->count);) {
        if (is_unscaled && t->dtype == SP_FLOAT32 && dtype == SP_UINT8)
            sp_to_bytes((uint8_t *)to + part.first, (const float *)t->data + part.first,
                        part.end - part.first);
        else
            scale_slice(to, dtype, t, part, s.low, scale);
    }
    return job->stopped ? NULL : to;
}

static bool make_pixels(api_job *job, const reply_style *style, const results *r, pixels *out)
{
    const tensor *t = r->tensors;
    bool has_16_bits = r->source ? is_16_bit(r->source) : t->dtype == SP_UINT16;
    *out = (pixels){tensor_axis_size(t, 'W'), tensor_axis_size(t, 'H'), tensor_axis_size(t, 'C'),
                    has_16_bits && style->format == FORMAT_PNG ? SP_UINT16 : SP_UINT8};
    value_range s = style->normalize ? find_range(job, t) : (value_range){0};
    out->data =
        to_samples(job, t, out->dtype,
                   s.range > 0 ? s : (value_range){0, has_16_bits ? UINT16_MAX : UINT8_MAX});
    if (!out->data)
        return false;
    if (out->channels == 1 || !strstr(t->layout, "CH"))
        return true; /* the channels are interleaved already */
    int64_t cells = out->width * out->height;
    void *interleaved = arena_alloc(job->arena, (size_t)t->count * sp_dtype_size(out->dtype));
    const void *planes = out->data;
    out->data = interleaved;
    if (!interleaved)
        return false;
    return tensor_gather(job, out->dtype, interleaved, planes, 2, (int64_t[]){cells, out->channels},
                         (int64_t[]){1, cells});
}

/* ---- Channels ---- */

/* For each output along an axis, the offset of the input cell in the middle of its window. */
static int64_t *list_centres(api_job *job, receptive_field r, int64_t outputs, int64_t inputs,
                             int64_t step)
{
    int64_t *offsets;
    if (!ALLOCATE(job, offsets, outputs))
        return NULL;
    for (int64_t i = 0; i < outputs && job_tick(job, 1); i++)
        offsets[i] =
            step * (int64_t)fmin(fmax(r.centre + (double)i * r.stride, 0), (double)inputs - 1);
    return job->stopped ? NULL : offsets;
}

/* Where each pixel of the output finds its alpha: at sample first + rows[y] +
 * columns[x]. */
typedef struct alpha_plane {
    const pixels *pixels; /* NULL if the image is opaque */
    int64_t first, *rows, *columns;
    bool is_contiguous; /* a row's alpha samples lie in consecutive RGBA pixels */
} alpha_plane;

static bool find_alpha(api_job *job, const results *r, const pixels *image, alpha_plane *out)
{
    const picture *source = r->source;
    *out = (alpha_plane){0};
    if (!source || !source->stored.data || !pixels_have_alpha(&source->stored))
        return true;
    if (source->alpha == ALPHA_FILTER || source->alpha == ALPHA_DROP)
        return true;
    const pixels *moved = &source->moved_alpha, *holder = moved->data ? moved : &source->stored;
    upright u = moved->data
                    ? (upright){moved->height, moved->width, .down = moved->width, .right = 1}
                    : picture_upright(source);
    bool same = u.height == image->height && u.width == image->width;
    receptive_field whole = RECEPTIVE_FIELD_OF_INPUT;
    *out = (alpha_plane){
        holder, u.first + holder->channels - 1,
        list_centres(job, same ? whole : r->fields[0], image->height, u.height, u.down),
        list_centres(job, same ? whole : r->fields[1], image->width, u.width, u.right),
        same && u.right == 4 && holder->channels == 4};
    return out->rows && out->columns;
}

/* Joins pairs of RGB pixels with the alpha of consecutive RGBA pixels. The loop is slower when it
 * is inlined. */
__attribute__((noinline)) static void add_alpha_to_pairs(uint8_t *to, const uint8_t *rgb,
                                                         const uint8_t *rgba, int64_t pairs)
{
#pragma GCC unroll 2
    for (int64_t i = 0; i < pairs; i++) {
        uint64_t two, source;
        memcpy(&two, rgb + 6 * i, sizeof two);
        memcpy(&source, rgba + 8 * i, sizeof source);
        two = (two & 0xffffff) | (two << 8 & 0xffffff00000000) | (source & 0xff000000ff000000);
        memcpy(to + 8 * i, &two, sizeof two);
    }
}

/* Turns `count` RGB pixels of 8 bits into RGBA. It reads past the last of them, so the caller must
 * leave a row's last pixel out. */
static void add_alpha_to_rgb(uint8_t *to, const uint8_t *from, const uint8_t *alpha,
                             const alpha_plane *plane, int64_t count)
{
    const int64_t *columns = plane->columns;
    int64_t i = 0;
    if (alpha && plane->is_contiguous) {
        add_alpha_to_pairs(to, from, alpha - 3, count / 2);
        i = count / 2 * 2;
    }
    for (; i < count; i++) {
        uint32_t pixel;
        memcpy(&pixel, from + 3 * i, sizeof pixel);
        pixel = (pixel & 0xffffff) | (uint32_t)(alpha ? alpha[columns[i]] : UINT8_MAX) << 24;
        memcpy(to + 4 * i, &pixel, sizeof pixel);
    }
}

static void compose_row(const pixels *to, const pixels *from, const alpha_plane *alpha, int64_t y)
{
    int64_t x = 0, first = y * from->width, row = alpha->pixels ? alpha->first + alpha->rows[y] : 0;
    bool narrows = alpha->pixels && alpha->pixels->dtype != to->dtype;
    if (from->channels == 3 && to->channels == 4 && to->dtype == SP_UINT8 && !narrows) {
        x = from->width - 1;
        add_alpha_to_rgb((uint8_t *)to->data + 4 * first, (const uint8_t *)from->data + 3 * first,
                         alpha->pixels ? (const uint8_t *)alpha->pixels->data + row : NULL, alpha,
                         x);
    }
    for (; x < from->width; x++) {
        int64_t cell = (first + x) * from->channels;
        for (int64_t c = 0; c < to->channels; c++) {
            unsigned sample = UINT16_MAX;
            if (c < to->channels - pixels_have_alpha(to))
                sample = pixels_sample(from, cell + (from->channels < 3 ? 0 : c));
            else if (pixels_have_alpha(from))
                sample = pixels_sample(from, cell + from->channels - 1);
            else if (alpha->pixels)
                sample = (pixels_sample(alpha->pixels, row + alpha->columns[x]) + narrows * 128) /
                         (narrows ? 257 : 1);
            sp_store(to->dtype, (void *)to->data, (first + x) * to->channels + c,
                     (sp_scalar){.u = sample});
        }
    }
}

/* Gives the image the channels that the format wants. */
static bool compose(api_job *job, format chosen, const results *r, pixels *image)
{
    alpha_plane alpha;
    if (!find_alpha(job, r, image, &alpha))
        return false;
    pixels from = *image;
    bool has_alpha = pixels_have_alpha(image);
    image->channels = chosen == FORMAT_RGBA || chosen == FORMAT_WEBP ? 4
                      : chosen == FORMAT_JPEG                        ? from.channels - has_alpha
                                              : from.channels + (!has_alpha && alpha.pixels);
    if (image->channels == from.channels)
        return true;
    image->data = arena_alloc(job->arena, (size_t)(image->width * image->height * image->channels) *
                                              sp_dtype_size(image->dtype));
    for (int64_t y = 0; image->data && y < image->height && job_tick(job, image->width); y++)
        compose_row(image, &from, &alpha, y);
    return image->data && !job->stopped;
}

/* The input's colour space. A profile is left out unless it is for the kind of pixels that the
 * image has, which its header names. */
static colour_space colours_of(const picture *source, const pixels *image)
{
    enum { KIND_OFFSET = 16, KIND_BYTES = 4 };
    colour_space colours = source ? source->colours : (colour_space){0};
    const char *kind = image->channels < 3 ? "GRAY" : "RGB ";
    if (colours.profile.size < KIND_OFFSET + KIND_BYTES ||
        memcmp(colours.profile.data + KIND_OFFSET, kind, KIND_BYTES) != 0)
        colours.profile = (text){0};
    return colours;
}

bool image_write(api_job *job, const reply_style *style, const results *r, api_reply *out)
{
    pixels image;
    if (!make_pixels(job, style, r, &image))
        return false;
    if (!compose(job, style->format, r, &image))
        return false;
    out->width = image.width;
    out->height = image.height;
    colour_space colours = colours_of(r->source, &image);
    if (style->format == FORMAT_PNG)
        return png_write(job, &out->body, &image, &colours);
    if (style->format == FORMAT_JPEG)
        return jpeg_write(job, &out->body, &image, &colours, style->quality);
    if (style->format == FORMAT_WEBP)
        return webp_write(job, &out->body, &image, &colours, style->quality);
    writer_borrow(&out->body, (text){image.data, (size_t)(4 * image.width * image.height)});
    return true;
}
