#include "api/formats/png.h"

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
static bool is_needless(const char *chunk_name)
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
        if (s->until_next_chunk > s->unread.size || !is_needless(s->unread.data + sizeof length))
            return true;
        advance(s, s->until_next_chunk);
    }
    return false;
}

static int get(spng_ctx *png, void *context, void *to, size_t size)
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

static bool refuse(api_job *job, const picture *p, int cause)
{
    if (cause == SPNG_EMEM)
        return FAIL(job, SP_NO_MEMORY, NULL, "out of memory for a PNG");
    if (cause == SPNG_ECHUNK_LIMITS)
        return FAIL(job, SP_TOO_LARGE, p->name,
                    "%s is a PNG with a profile or an EXIF block of more than %d bytes", p->name,
                    LARGEST_CHUNK);
    if (cause == SPNG_EUSER_WIDTH || cause == SPNG_EUSER_HEIGHT)
        return FAIL(job, SP_TOO_LARGE, p->name, "%s is a PNG with a side of more than %d pixels",
                    p->name, PNG_LONGEST_SIDE);
    return FAIL(job, API_BAD_REQUEST, p->name, "%s is a damaged PNG: %s", p->name,
                cause == SPNG_IO_EOF ? "it ends early" : spng_strerror(cause));
}

/* Picks the form to decode to: whole bytes, no palette, and transparency as alpha. */
static int open_png(spng_ctx *png, stream *file, pixels *out, int *format_out)
{
    struct spng_ihdr header = {0};
    struct spng_trns transparent;
    int cause = png ? spng_set_png_stream(png, get, file) : SPNG_EMEM;
    cause = cause ? cause : spng_set_image_limits(png, PNG_LONGEST_SIDE, PNG_LONGEST_SIDE);
    cause = cause ? cause : spng_set_chunk_limits(png, LARGEST_CHUNK, ALL_CHUNKS);
    cause = cause ? cause : spng_get_ihdr(png, &header);
    cause = cause ? cause : spng_get_trns(png, &transparent);
    if (cause && cause != SPNG_ECHUNKAVAIL)
        return cause;
    bool keyed = cause == 0, wide = header.bit_depth == 16, colour = header.color_type & 2,
         alpha = header.color_type & 4;
    *out = (pixels){header.width, header.height, 1 + 2 * colour + (alpha || keyed),
                    wide ? SP_UINT16 : SP_UINT8};
    if (keyed)
        *format_out = colour ? (wide ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8)
                      : wide ? SPNG_FMT_GA16
                             : SPNG_FMT_GA8;
    else
        *format_out = wide || alpha ? SPNG_FMT_PNG : colour ? SPNG_FMT_RGB8 : SPNG_FMT_G8;
    return 0;
}

static bool decode(api_job *job, const picture *p, void *to)
{
    spng_ctx *png = spng_ctx_new(0);
    pixels image = {0};
    stream file = {job, p->file, SIGNATURE_BYTES};
    int layout = 0, cause = open_png(png, &file, &image, &layout);
    size_t row_bytes = (size_t)(image.width * image.channels) * sp_dtype_size(image.dtype);
    cause =
        cause ? cause
              : spng_decode_image(png, NULL, 0, layout, SPNG_DECODE_TRNS | SPNG_DECODE_PROGRESSIVE);
    for (struct spng_row_info row; !cause && job_tick(job, (int64_t)row_bytes);) {
        cause = spng_get_row_info(png, &row);
        cause =
            cause ? cause : spng_decode_row(png, (char *)to + row.row_num * row_bytes, row_bytes);
    }
    spng_ctx_free(png);
    return cause == SPNG_EOI || (cause && refuse(job, p, cause));
}

bool png_describe(api_job *job, picture *p, text *exif_out)
{
    spng_ctx *png = spng_ctx_new(0);
    struct spng_exif exif;
    stream file = {job, p->file, SIGNATURE_BYTES};
    int cause = open_png(png, &file, &p->stored, &(int){0});
    char *copy =
        !cause && spng_get_exif(png, &exif) == 0 ? arena_alloc(job->arena, exif.length) : NULL;
    if (copy)
        *exif_out = (text){memcpy(copy, exif.data, exif.length), exif.length};
    spng_ctx_free(png);
    p->decode = decode;
    return !cause || refuse(job, p, cause);
}

static int put(spng_ctx *png, void *context, void *bytes, size_t size)
{
    (void)png;
    writer *w = context;
    writer_put(w, (text){bytes, size});
    return w->arena->state == ARENA_FINE ? 0 : SPNG_IO_ERROR;
}

bool png_write(api_job *job, writer *w, const pixels *image)
{
    static const uint8_t color_types[] = {
        0, SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, SPNG_COLOR_TYPE_TRUECOLOR,
        SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
    size_t sample = sp_dtype_size(image->dtype);
    struct spng_ihdr header = {(uint32_t)image->width, (uint32_t)image->height,
                               (uint8_t)(8 * sample), color_types[image->channels]};
    spng_ctx *png = spng_ctx_new(SPNG_CTX_ENCODER);
    int cause = png ? spng_set_png_stream(png, put, w) : SPNG_EMEM;
    cause = cause ? cause : spng_set_ihdr(png, &header);
    /* Several times faster than the defaults, for a file that is a little larger. */
    cause = cause ? cause : spng_set_option(png, SPNG_IMG_COMPRESSION_LEVEL, 1);
    cause = cause ? cause : spng_set_option(png, SPNG_IMG_COMPRESSION_STRATEGY, Z_RLE);
    cause = cause ? cause : spng_set_option(png, SPNG_FILTER_CHOICE, SPNG_FILTER_CHOICE_UP);
    cause = cause ? cause
                  : spng_encode_image(png, NULL, 0, SPNG_FMT_PNG,
                                      SPNG_ENCODE_PROGRESSIVE | SPNG_ENCODE_FINALIZE);
    int64_t row_bytes = image->width * image->channels * (int64_t)sample;
    for (const char *row = image->data; !cause && job_tick(job, row_bytes); row += row_bytes)
        cause = spng_encode_row(png, row, (size_t)row_bytes);
    spng_ctx_free(png);
    return cause == SPNG_EOI ||
           FAIL(job, SP_NO_MEMORY, NULL, "cannot write the PNG: %s", spng_strerror(cause));
}
