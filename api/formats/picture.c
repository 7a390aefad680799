/* Presents an image file or raw pixels as a tensor, turned upright as its EXIF orientation says. */
#include "api/formats/picture.h"
#include "api/formats/jpeg.h"
#include "api/formats/png.h"
#include "api/formats/webp.h"
#include "api/request/arguments.h"

#include <assert.h>
#include <libexif/exif-data.h>

enum { WORK_PER_DECODED_SAMPLE = 100 };
enum { LONGEST_EXIF = 1 << 16 }; /* libexif reads no further */

static const struct picture_format {
    bool (*detect)(text file);
    bool (*describe)(api_job *job, picture *p, text *exif_out);
} picture_formats[] = {
    {png_detect, png_describe},
    {jpeg_detect, jpeg_describe},
    {webp_detect, webp_describe},
};

static const struct picture_format *find_format(text file)
{
    for (int i = 0; i < COUNT_OF(picture_formats); i++)
        if (picture_formats[i].detect(file))
            return &picture_formats[i];
    return NULL;
}

bool picture_detect(text file)
{
    return find_format(file) != NULL;
}

/* ---- Orientation ---- */

/* Returns the EXIF orientation, or 1 if there is no valid one. `tiff` is what follows "Exif" in a
 * JPEG. */
static int read_orientation(api_job *job, text tiff)
{
    static const char mark[] = "Exif\0"; /* and one more NUL */
    if (tiff.size > LONGEST_EXIF)
        tiff.size = LONGEST_EXIF;
    char *marked = tiff.size ? arena_alloc(job->arena, sizeof mark + tiff.size) : NULL;
    if (!marked)
        return 1;
    memcpy(mempcpy(marked, mark, sizeof mark), tiff.data, tiff.size);
    ExifData *data =
        exif_data_new_from_data((unsigned char *)marked, (unsigned)(sizeof mark + tiff.size));
    ExifEntry *entry =
        data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    int found = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                    ? exif_get_short(entry->data, exif_data_get_byte_order(data))
                    : 1;
    exif_data_unref(data);
    return found >= 1 && found <= 8 ? found : 1;
}

upright picture_upright(const picture *p)
{
    const pixels *s = &p->stored;
    int o = p->orientation;
    assert(o >= 1 && o <= 8);
    bool from_right = o == 2 || o == 3 || o == 7 || o == 8,
         from_bottom = o == 3 || o == 4 || o == 6 || o == 7;
    int64_t across = from_right ? -s->channels : s->channels,
            along = (from_bottom ? -s->channels : s->channels) * s->width;
    int64_t first =
        (from_right ? -across * (s->width - 1) : 0) + (from_bottom ? -along * (s->height - 1) : 0);
    return o < 5 ? (upright){s->height, s->width, first, along, across}
                 : (upright){s->width, s->height, first, across, along};
}

/* ---- The tensor ---- */

static int64_t tensor_channels(const picture *p)
{
    return p->stored.channels - (pixels_have_alpha(&p->stored) && p->alpha != ALPHA_FILTER);
}

/* Copies RGBA pixels as RGB, two at a time. Each store writes two bytes too many, which the next
 * one overwrites. */
static void drop_alpha(uint8_t *to, const uint8_t *from, int64_t count)
{
    int64_t i = 0;
    for (; i + 2 < count; i += 2) {
        uint64_t two;
        memcpy(&two, from + 4 * i, sizeof two);
        two = (two & 0xffffff) | (two >> 32 << 24);
        memcpy(to + 3 * i, &two, sizeof two);
    }
    for (; i < count; i++)
        memcpy(to + 3 * i, from + 4 * i, 3);
}

static bool decode(api_job *job, picture *p)
{
    pixels *s = &p->stored;
    tensor samples = {
        .name = p->name, .dtype = s->dtype, .count = s->width * s->height * s->channels};
    if (s->data)
        return true;
    if (!job_charge_work(job, (double)samples.count * WORK_PER_DECODED_SAMPLE))
        return false;
    void *to = tensor_allocate(job, &samples);
    if (!to)
        return false;
    if (!p->decode(job, p, to))
        return false;
    s->data = to;
    return true;
}

static bool is_opaque(const pixels *s, slice cells)
{
    if (s->channels == 4 && s->dtype == SP_UINT8) { /* a canvas's pixels are read as whole words */
        uint32_t common = UINT32_MAX, pixel;
#pragma GCC unroll 8
        for (int64_t i = cells.first; i < cells.end; i++) {
            memcpy(&pixel, (const uint8_t *)s->data + 4 * i, sizeof pixel);
            common &= pixel;
        }
        return common >> 24 == UINT8_MAX;
    }
    for (int64_t i = cells.first; i < cells.end; i++)
        if (pixels_sample(s, (i + 1) * s->channels - 1) != pixels_white(s))
            return false;
    return true;
}

bool picture_find_transparency(api_job *job, const tensor *t, bool *found_out)
{
    picture *p = t->picture;
    const pixels *s = &p->stored;
    if (pixels_have_alpha(s) && p->opacity == OPACITY_UNKNOWN) {
        if (!job_check_tensor_size(job, t->name, t->name, t->count,
                                   t->typed ? t->dtype : SP_FLOAT32))
            return false;
        if (!decode(job, p))
            return false;
        bool opaque = true;
        for (slice cells = {0}; opaque && job_next_slice(job, &cells, s->width * s->height);)
            opaque = is_opaque(s, cells);
        p->opacity = opaque ? OPACITY_FULL : OPACITY_PARTIAL;
    }
    *found_out = p->opacity == OPACITY_PARTIAL;
    return !job->stopped;
}

/* Leaves the samples in their own type, for tensor_load() to convert. */
static bool fill(api_job *job, tensor *t)
{
    picture *p = t->picture;
    if (!job_check_tensor_size(job, t->name, t->name, t->count, t->dtype))
        return false;
    if (!decode(job, p))
        return false;
    upright u = picture_upright(p);
    int64_t channels = tensor_channels(p);
    bool planar = t->layout && channels > 1 && strstr(t->layout, "CH");
    t->dtype = p->stored.dtype;
    t->typed = true;
    t->data = p->stored.data;
    if (!planar && p->orientation == 1 && channels == p->stored.channels)
        return true;
    void *to = tensor_allocate(job, t);
    const char *first = (const char *)p->stored.data + u.first * (int64_t)sp_dtype_size(t->dtype);
    if (!to)
        return false;
    if (planar)
        return tensor_gather(job, t->dtype, to, first, 3, (int64_t[]){channels, u.height, u.width},
                             (int64_t[]){1, u.down, u.right});
    if (p->orientation != 1 || channels != 3 || t->dtype != SP_UINT8)
        return tensor_gather(job, t->dtype, to, first, 3, (int64_t[]){u.height, u.width, channels},
                             (int64_t[]){u.down, u.right, 1});
    for (slice s = {0}; job_next_slice(job, &s, u.height * u.width);)
        drop_alpha((uint8_t *)to + 3 * s.first, (const uint8_t *)first + 4 * s.first,
                   s.end - s.first);
    return !job->stopped;
}

void picture_arrange(tensor *t, axes_form axes)
{
    upright u = picture_upright(t->picture);
    int64_t channels = tensor_channels(t->picture);
    axes.has_channels |= channels > 1;
    t->layout = tensor_layout_name(2, axes);
    t->count = u.height * u.width * channels;
    t->rank = 0;
    for (const char *axis = t->layout; *axis; axis++)
        t->shape[t->rank++] = *axis == 'N'   ? 1
                              : *axis == 'C' ? channels
                              : *axis == 'H' ? u.height
                                             : u.width;
}

static void describe(tensor *t)
{
    t->fill = fill;
    picture_arrange(t, (axes_form){SP_CHANNELS_LAST});
    t->layout = NULL; /* the call decides */
}

bool picture_read(api_job *job, tensor *t, text file)
{
    text exif = {0};
    if (!ALLOCATE(job, t->picture, 1))
        return false;
    *t->picture = (picture){.name = t->name, .file = file};
    if (!find_format(file)->describe(job, t->picture, &exif))
        return false;
    const pixels *s = &t->picture->stored;
    t->picture->orientation = read_orientation(job, exif);
    tensor whole = {.name = t->name, .rank = 3, .shape = {s->height, s->width, s->channels}};
    if (!tensor_check_shape(job, &whole))
        return false;
    describe(t);
    return true;
}

bool picture_read_rgba(api_job *job, tensor *t, text bytes, const field *width, const field *height)
{
    pixels s = {.channels = 4, .dtype = SP_UINT8, .data = bytes.data};
    if (!width || !height)
        return FAIL(job, SP_VALUE_ERROR, width ? "height" : "width",
                    "raw RGBA pixels need both width and height in the query");
    if (!read_integer(job, width, &s.width))
        return false;
    if (!read_integer(job, height, &s.height))
        return false;
    if (s.width < 1 || s.height < 1)
        return refuse_value(job, s.width < 1 ? width : height, "at least 1");
    double needed = 4 * (double)s.width * (double)s.height;
    if (needed != (double)bytes.size)
        return FAIL(job, API_BAD_REQUEST, t->name,
                    "%" PRId64 "x%" PRId64 " RGBA pixels take %.0f bytes, but the body has %zu",
                    s.width, s.height, needed, bytes.size);
    if (!ALLOCATE(job, t->picture, 1))
        return false;
    *t->picture = (picture){.name = t->name, .stored = s, .orientation = 1};
    describe(t);
    return true;
}

bool picture_read_options(api_job *job, form *f)
{
    static const char *const words[] = {"auto", "keep", "filter", "drop", NULL};
    int word = ALPHA_AUTO, pictures = 0;
    for (int i = 0; i < f->count; i++)
        pictures += f->fields[i].binary && f->fields[i].binary->picture;
    if (pictures > 0 && !read_word(job, form_take(f, "alpha"), words, &word))
        return false;
    for (int i = 0; i < f->count && word != ALPHA_AUTO; i++) {
        tensor *t = f->fields[i].binary;
        if (t && t->picture) {
            t->picture->alpha = (alpha_use)word;
            describe(t);
        }
    }
    return true;
}
