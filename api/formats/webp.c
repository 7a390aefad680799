/* Decodes still WebP files a piece at a time, and encodes them under a hook, so that the work can
 * be stopped. */
#include "api/formats/webp.h"

#include <assert.h>
#include <webp/decode.h>
#include <webp/encode.h>
#include <webp/mux.h>

enum { RIFF_HEADER_BYTES = 12, CHUNK_HEADER_BYTES = 8, PIECE_BYTES = 16 << 10 };
enum { MOST_COMPRESSED_ALPHAS = 3000000 };

/* The most that the library allocates for each pixel. That memory is outside the arena, so a block
 * that is never touched holds its place in the budget. */
enum { DECODER_BYTES_PER_PIXEL = 5, ENCODER_BYTES_PER_PIXEL = 32 };

bool webp_detect(text file)
{
    if (file.size < RIFF_HEADER_BYTES)
        return false;
    return text_starts(file, "RIFF") && memcmp(file.data + CHUNK_HEADER_BYTES, "WEBP", 4) == 0;
}

/* ---- Reading ---- */

typedef struct chunks {
    text profile, exif;
    size_t pixels_offset; /* of the chunk that holds the pixels */
} chunks;

/* The library's own walk cannot be stopped, and allocates for every chunk that it does not know. */
static bool find_chunks(api_job *job, text file, chunks *out)
{
    *out = (chunks){0};
    for (size_t at = RIFF_HEADER_BYTES; at + CHUNK_HEADER_BYTES <= file.size;) {
        uint32_t size;
        memcpy(&size, file.data + at + 4, sizeof size);
        text name = {file.data + at, 4}, payload = {file.data + at + CHUNK_HEADER_BYTES, size};
        if (text_starts(name, "VP8") && !text_is(name, "VP8X") && !out->pixels_offset)
            out->pixels_offset = at;
        if (size > file.size - at - CHUNK_HEADER_BYTES)
            break;
        if (text_is(name, "ICCP"))
            out->profile = payload;
        if (text_is(name, "EXIF"))
            out->exif = payload;
        at += CHUNK_HEADER_BYTES + (size_t)size + size % 2;
        if (!job_tick(job, CHUNK_HEADER_BYTES))
            return false;
    }
    return true;
}

static bool refuse(api_job *job, const picture *p, VP8StatusCode status)
{
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return FAIL(job, SP_NO_MEMORY, NULL, "out of memory for a WebP");
    bool is_short = status == VP8_STATUS_SUSPENDED || status == VP8_STATUS_NOT_ENOUGH_DATA;
    return FAIL(job, API_BAD_REQUEST, p->name, "%s is a damaged WebP: %s", p->name,
                is_short ? "it ends early" : "its data is not valid");
}

/* The library reads all the chunks before the pixels again on each call, so the first call gets
 * them all. */
static VP8StatusCode feed(api_job *job, WebPIDecoder *decoder, text file, size_t pixels_offset)
{
    VP8StatusCode status = VP8_STATUS_SUSPENDED;
    for (size_t fed = pixels_offset; status == VP8_STATUS_SUSPENDED && fed < file.size;) {
        if (!job_may_proceed(job))
            return VP8_STATUS_USER_ABORT;
        fed = file.size - fed > PIECE_BYTES ? fed + PIECE_BYTES : file.size;
        status = WebPIUpdate(decoder, (const uint8_t *)file.data, fed);
    }
    return status;
}

static bool decode(api_job *job, const picture *p, void *to)
{
    const pixels *s = &p->stored;
    size_t cells = (size_t)(s->width * s->height);
    chunks found;
    if (!find_chunks(job, p->file, &found))
        return false;
    void *reservation = arena_alloc(job->arena, cells * DECODER_BYTES_PER_PIXEL);
    if (!reservation)
        return false;
    WebPIDecoder *decoder = WebPINewRGB(s->channels == 4 ? MODE_RGBA : MODE_RGB, to,
                                        cells * (size_t)s->channels, (int)(s->width * s->channels));
    VP8StatusCode status =
        decoder ? feed(job, decoder, p->file, found.pixels_offset) : VP8_STATUS_OUT_OF_MEMORY;
    WebPIDelete(decoder);
    arena_free(job->arena, reservation);
    return status == VP8_STATUS_OK || refuse(job, p, status);
}

bool webp_describe(api_job *job, picture *p, text *exif_out)
{
    static const char exif_mark[] = "Exif\0"; /* and one more NUL; some programs write it */
    chunks found;
    if (!find_chunks(job, p->file, &found))
        return false;
    WebPBitstreamFeatures features;
    VP8StatusCode status = WebPGetFeatures((const uint8_t *)p->file.data, p->file.size, &features);
    if (status != VP8_STATUS_OK)
        return refuse(job, p, status);
    if (features.has_animation)
        return FAIL(job, API_BAD_REQUEST, p->name,
                    "%s is an animated WebP, which is not read; save one frame of it", p->name);
    if (!found.pixels_offset)
        return refuse(job, p, VP8_STATUS_NOT_ENOUGH_DATA);
    p->stored = (pixels){features.width, features.height, features.has_alpha ? 4 : 3, SP_UINT8};
    p->colours.profile = found.profile;
    p->decode = decode;
    *exif_out = found.exif;
    if (found.exif.size > sizeof exif_mark && text_starts(found.exif, exif_mark))
        *exif_out = text_between(found.exif.data + sizeof exif_mark, text_end(found.exif));
    return true;
}

/* ---- Writing ---- */

static int may_proceed(int percent, const WebPPicture *encoded)
{
    (void)percent;
    return job_may_proceed(encoded->user_data);
}

/* Returns the pixels as the encoder takes them, with blue in the low byte of each word. */
static uint32_t *to_argb(api_job *job, const pixels *image)
{
    int64_t cells = image->width * image->height;
    uint32_t *argb = arena_alloc(job->arena, (size_t)cells * sizeof *argb);
    for (slice s = {0}; argb && job_next_slice(job, &s, cells);) {
        for (int64_t i = s.first; i < s.end; i++) {
            const uint8_t *rgba = (const uint8_t *)image->data + 4 * i;
            argb[i] = (uint32_t)rgba[3] << 24 | (uint32_t)(rgba[0] << 16 | rgba[1] << 8 | rgba[2]);
        }
    }
    return job->stopped ? NULL : argb;
}

/* The methods are the fastest that compress well. The library calls no hook while it compresses the
 * alpha of a lossy file, so a large picture's alpha is stored as it is. */
static void configure(WebPConfig *config, const pixels *image, int quality)
{
    config->alpha_compression = image->width * image->height <= MOST_COMPRESSED_ALPHAS;
    config->alpha_filtering = 0;
    config->lossless = quality == 100;
    config->exact = config->lossless; /* the colours of transparent pixels are kept too */
    config->method = config->lossless ? 0 : 2;
    config->quality = config->lossless ? 25 : (float)quality; /* when lossless, it is the effort */
}

static bool encode(api_job *job, const pixels *image, int quality, WebPMemoryWriter *file)
{
    WebPConfig config;
    WebPPicture encoded;
    if (!WebPConfigInit(&config) || !WebPPictureInit(&encoded))
        return FAIL(job, SP_NO_MEMORY, NULL, "libwebp is not the version that samepad needs");
    configure(&config, image, quality);
    encoded.use_argb = true;
    encoded.width = encoded.argb_stride = (int)image->width;
    encoded.height = (int)image->height;
    encoded.argb = to_argb(job, image);
    encoded.writer = WebPMemoryWrite;
    encoded.custom_ptr = file;
    encoded.progress_hook = may_proceed;
    encoded.user_data = job;
    if (!encoded.argb)
        return false;
    void *reservation =
        arena_alloc(job->arena, (size_t)(image->width * image->height) * ENCODER_BYTES_PER_PIXEL);
    if (!reservation)
        return false;
    bool succeeded = WebPEncode(&config, &encoded);
    WebPEncodingError failure = encoded.error_code;
    WebPPictureFree(&encoded);
    arena_free(job->arena, reservation);
    if (succeeded)
        return true;
    if (failure == VP8_ENC_ERROR_PARTITION0_OVERFLOW || failure == VP8_ENC_ERROR_PARTITION_OVERFLOW)
        return FAIL(job, API_NOT_ACCEPTABLE, "format",
                    "the output has too much detail for a lossy WebP; ask for png or jpeg");
    return FAIL(job, SP_NO_MEMORY, NULL, "out of memory for a WebP");
}

static bool put_file(api_job *job, writer *w, WebPData file)
{
    char *copy = arena_alloc(job->arena, file.size);
    if (!copy || !job_copy(job, copy, (text){(const char *)file.bytes, file.size}))
        return false;
    writer_borrow(w, (text){copy, file.size});
    return true;
}

static bool put_with_profile(api_job *job, writer *w, WebPData plain, text profile)
{
    WebPData chunk = {(const uint8_t *)profile.data, profile.size}, whole = {0};
    WebPMux *mux = WebPMuxCreate(&plain, false);
    WebPMuxError status = mux ? WebPMuxSetChunk(mux, "ICCP", &chunk, false) : WEBP_MUX_MEMORY_ERROR;
    if (status == WEBP_MUX_OK)
        status = WebPMuxAssemble(mux, &whole);
    WebPMuxDelete(mux);
    bool put = status == WEBP_MUX_OK ? put_file(job, w, whole)
                                     : FAIL(job, SP_NO_MEMORY, NULL, "out of memory for a WebP");
    WebPDataClear(&whole);
    return put;
}

bool webp_write(api_job *job, writer *w, const pixels *image, const colour_space *colours,
                int quality)
{
    assert(image->channels == 4 && image->dtype == SP_UINT8);
    WebPMemoryWriter file;
    WebPMemoryWriterInit(&file);
    bool written = encode(job, image, quality, &file);
    WebPData plain = {file.mem, file.size};
    if (written && colours->profile.size > 0)
        written = put_with_profile(job, w, plain, colours->profile);
    else if (written)
        written = put_file(job, w, plain);
    WebPMemoryWriterClear(&file);
    return written;
}
