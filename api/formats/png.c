/* Decodes and encodes PNG files row by row, so that the work can be stopped. A `status` is 0 or an
 * error code of libspng. */
#include "api/formats/png.h"

#include <assert.h>
#include <endian.h>
#include <spng.h>
#include <zlib.h>

/* A colour profile is inflated into memory outside the budget. */
enum { LARGEST_CHUNK = 8 << 20, ALL_CHUNKS = 16 << 20 };
enum { SIGNATURE_BYTES = 8, CHUNK_FRAME_BYTES = 12 }; /* a frame is the length, name and checksum */

/* The library reads through this, a few kilobytes at a time, and so can be stopped. */
typedef struct stream {
    api_job *job;
    text unread;
    size_t until_next_chunk; /* bytes */
} stream;

/* Text and suggested palettes change no pixel, and the library refuses over 1,000 of them. */
static bool is_skipped_chunk(const char *chunk_name)
{
    static const char names[][4] = {"tEXt", "zTXt", "iTXt", "sPLT"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (memcmp(chunk_name, names[i], sizeof names[i]) == 0)
            return true;
    return false;
}

static void advance(stream *s, size_t bytes)
{
    s->unread = text_between(s->unread.data + bytes, text_end(s->unread));
    s->until_next_chunk -= bytes;
}

/* False at the end of the file. */
static bool open_next_chunk(stream *s)
{
    while (s->unread.size >= CHUNK_FRAME_BYTES && job_tick(s->job, 1)) {
        uint32_t length;
        memcpy(&length, s->unread.data, sizeof length);
        s->until_next_chunk = (size_t)be32toh(length) + CHUNK_FRAME_BYTES;
        if (s->until_next_chunk > s->unread.size ||
            !is_skipped_chunk(s->unread.data + sizeof length))
            return true;
        advance(s, s->until_next_chunk);
    }
    return false;
}

static int read_bytes(spng_ctx *png, void *context, void *to, size_t size)
{
    (void)png;
    stream *s = context;
    for (size_t part; size > 0; size -= part) {
        if (s->until_next_chunk == 0 && !open_next_chunk(s))
            return SPNG_IO_EOF;
        part = size < s->until_next_chunk ? size : s->until_next_chunk;
        if (part > s->unread.size)
            return SPNG_IO_EOF;
        to = mempcpy(to, s->unread.data, part);
        advance(s, part);
    }
    return job_may_proceed(s->job) ? 0 : SPNG_IO_ERROR;
}

bool png_detect(text file)
{
    return text_starts(file, "\x89PNG");
}

static bool refuse(api_job *job, const picture *p, int status)
{
    if (status == SPNG_EMEM)
        return FAIL(job, SP_NO_MEMORY, NULL, "out of memory for a PNG");
    if (status == SPNG_ECHUNK_LIMITS)
        return FAIL(job, SP_TOO_LARGE, p->name,
                    "%s is a PNG with a profile or an EXIF block of more than %d bytes", p->name,
                    LARGEST_CHUNK);
    if (status == SPNG_EUSER_WIDTH || status == SPNG_EUSER_HEIGHT)
        return FAIL(job, SP_TOO_LARGE, p->name, "%s is a PNG with a side of more than %d pixels",
                    p->name, PNG_LONGEST_SIDE);
    return FAIL(job, API_BAD_REQUEST, p->name, "%s is a damaged PNG: %s", p->name,
                status == SPNG_IO_EOF ? "it ends early" : spng_strerror(status));
}

/* Reads the chunks before the pixels. *has_trns_out says whether they name transparent colours. */
static int read_header(spng_ctx *png, stream *file, struct spng_ihdr *header_out,
                       bool *has_trns_out)
{
    if (!png)
        return SPNG_EMEM;
    int status = spng_set_png_stream(png, read_bytes, file);
    if (status == 0)
        status = spng_set_image_limits(png, PNG_LONGEST_SIDE, PNG_LONGEST_SIDE);
    if (status == 0)
        status = spng_set_chunk_limits(png, LARGEST_CHUNK, ALL_CHUNKS);
    if (status == 0)
        status = spng_get_ihdr(png, header_out);
    if (status != 0)
        return status;
    struct spng_trns trns;
    status = spng_get_trns(png, &trns);
    *has_trns_out = status == 0;
    return status == SPNG_ECHUNKAVAIL ? 0 : status;
}

/* Reads the header, and picks the format to decode to: whole bytes, no palette, and transparency as
 * alpha. */
static int open_png(spng_ctx *png, stream *file, pixels *out, int *format_out)
{
    struct spng_ihdr header = {0};
    bool has_trns = false;
    int status = read_header(png, file, &header, &has_trns);
    if (status != 0)
        return status;
    bool is_16_bit = header.bit_depth == 16;
    bool has_colour = header.color_type & 2, has_alpha = header.color_type & 4;
    *out = (pixels){header.width, header.height, (has_colour ? 3 : 1) + (has_alpha || has_trns),
                    is_16_bit ? SP_UINT16 : SP_UINT8};
    if (has_trns && has_colour)
        *format_out = is_16_bit ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8;
    else if (has_trns)
        *format_out = is_16_bit ? SPNG_FMT_GA16 : SPNG_FMT_GA8;
    else if (is_16_bit || has_alpha)
        *format_out = SPNG_FMT_PNG;
    else
        *format_out = has_colour ? SPNG_FMT_RGB8 : SPNG_FMT_G8;
    return 0;
}

static bool decode(api_job *job, const picture *p, void *to)
{
    spng_ctx *png = spng_ctx_new(0);
    pixels image = {0};
    stream file = {job, p->file, SIGNATURE_BYTES};
    int png_format = 0;
    int status = open_png(png, &file, &image, &png_format);
    if (status == 0)
        status =
            spng_decode_image(png, NULL, 0, png_format, SPNG_DECODE_TRNS | SPNG_DECODE_PROGRESSIVE);
    size_t row_bytes = (size_t)(image.width * image.channels) * sp_dtype_size(image.dtype);
    while (status == 0 && job_tick(job, (int64_t)row_bytes)) {
        struct spng_row_info row;
        status = spng_get_row_info(png, &row);
        if (status == 0)
            status = spng_decode_row(png, (char *)to + row.row_num * row_bytes, row_bytes);
    }
    spng_ctx_free(png);
    if (status == 0) /* the job was stopped before the last row */
        return false;
    if (status == SPNG_EOI)
        return true;
    return refuse(job, p, status);
}

/* Returns empty text if there is no memory, which the arena remembers. */
static text keep(api_job *job, const char *bytes, size_t size)
{
    char *copy = arena_alloc(job->arena, size);
    return copy ? (text){memcpy(copy, bytes, size), size} : (text){0};
}

/* A profile overrides an sRGB chunk, and either overrides the gamma and the chromaticities. */
static void read_colours(api_job *job, spng_ctx *png, colour_space *out)
{
    struct spng_iccp iccp;
    struct spng_chrm_int chromaticities;
    _Static_assert(sizeof chromaticities == sizeof out->chromaticities, "both are x, y four times");
    if (spng_get_iccp(png, &iccp) == 0) {
        out->profile = keep(job, iccp.profile, iccp.profile_len);
        return;
    }
    if (spng_get_srgb(png, &(uint8_t){0}) == 0)
        return;
    spng_get_gama_int(png, &out->gamma);
    if (spng_get_chrm_int(png, &chromaticities) == 0)
        memcpy(out->chromaticities, &chromaticities, sizeof chromaticities);
}

bool png_describe(api_job *job, picture *p, text *exif_out)
{
    spng_ctx *png = spng_ctx_new(0);
    struct spng_exif exif;
    stream file = {job, p->file, SIGNATURE_BYTES};
    int status = open_png(png, &file, &p->stored, &(int){0});
    if (status == 0 && spng_get_exif(png, &exif) == 0)
        *exif_out = keep(job, exif.data, exif.length);
    if (status == 0)
        read_colours(job, png, &p->colours);
    spng_ctx_free(png);
    p->decode = decode;
    if (status == 0)
        return true;
    return refuse(job, p, status);
}

static int write_bytes(spng_ctx *png, void *context, void *bytes, size_t size)
{
    (void)png;
    writer *w = context;
    writer_put(w, (text){bytes, size});
    return w->arena->state == ARENA_OK ? 0 : SPNG_IO_ERROR;
}

static int set_colours(spng_ctx *png, const colour_space *colours)
{
    struct spng_iccp iccp = {"ICC profile", colours->profile.size, (char *)colours->profile.data};
    struct spng_chrm_int chromaticities;
    memcpy(&chromaticities, colours->chromaticities, sizeof chromaticities);
    int status = colours->profile.size > 0 ? spng_set_iccp(png, &iccp) : 0;
    if (status == 0 && colours->gamma > 0)
        status = spng_set_gama_int(png, colours->gamma);
    if (status == 0 && chromaticities.white_point_x > 0)
        status = spng_set_chrm_int(png, &chromaticities);
    return status;
}

/* Writes the header, and prepares the encoder to take rows. */
static int start_encoding(spng_ctx *png, writer *w, const pixels *image,
                          const colour_space *colours)
{
    static const uint8_t color_types[] = {
        0, SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, SPNG_COLOR_TYPE_TRUECOLOR,
        SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
    /* These are several times faster than the defaults, for a file that is a little larger. */
    static const struct {
        enum spng_option name;
        int value;
    } options[] = {{SPNG_IMG_COMPRESSION_LEVEL, 1},
                   {SPNG_IMG_COMPRESSION_STRATEGY, Z_RLE},
                   {SPNG_FILTER_CHOICE, SPNG_FILTER_CHOICE_UP}};
    assert(image->channels < COUNT_OF(color_types));
    struct spng_ihdr header = {(uint32_t)image->width, (uint32_t)image->height,
                               (uint8_t)(8 * sp_dtype_size(image->dtype)),
                               color_types[image->channels]};
    int status = spng_set_png_stream(png, write_bytes, w);
    if (status == 0)
        status = spng_set_ihdr(png, &header);
    if (status == 0)
        status = set_colours(png, colours);
    for (int i = 0; i < COUNT_OF(options) && status == 0; i++)
        status = spng_set_option(png, options[i].name, options[i].value);
    if (status != 0)
        return status;
    return spng_encode_image(png, NULL, 0, SPNG_FMT_PNG,
                             SPNG_ENCODE_PROGRESSIVE | SPNG_ENCODE_FINALIZE);
}

bool png_write(api_job *job, writer *w, const pixels *image, const colour_space *colours)
{
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    int status = png ? start_encoding(png, w, image, colours) : SPNG_EMEM;
    int64_t row_bytes = image->width * image->channels * (int64_t)sp_dtype_size(image->dtype);
    for (const char *row = image->data; status == 0 && job_tick(job, row_bytes); row += row_bytes)
        status = spng_encode_row(png, row, (size_t)row_bytes);
    spng_ctx_free(png);
    if (status == SPNG_EOI)
        return true;
    return FAIL(job, SP_NO_MEMORY, NULL, "cannot write the PNG: %s", spng_strerror(status));
}
