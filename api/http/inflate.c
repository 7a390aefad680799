/* Decompresses a request's body with zlib, within the limit on its size. */
#include "api/http/inflate.h"
#include "api/base/writer.h"

#include <strings.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    ZLIB_OR_GZIP = MAX_WBITS + 32,
    WORK_PER_INFLATED_BYTE = 200,
    LEAST_ROOM = 16 << 10,
    MOST_AT_ONCE = 64 << 10
};

static voidpf zlib_allocate(voidpf a, uInt count, uInt size)
{
    return arena_alloc(a, (size_t)count * size);
}

static void zlib_release(voidpf a, voidpf memory)
{
    arena_free(a, memory);
}

static bool inflate_all(api_job *job, text packed, z_stream *stream, writer *w)
{
    for (int status = Z_OK;;) {
        size_t left = (size_t)(text_end(packed) - (const char *)stream->next_in);
        if (status == Z_STREAM_END && left == 0)
            return true;
        if (status == Z_STREAM_END)
            inflateReset(stream); /* gzip files may be concatenated */
        char *to = writer_reserve(w, LEAST_ROOM);
        if (!to)
            return false;
        if (!job_may_proceed(job))
            return false;
        stream->avail_in = left < MOST_AT_ONCE ? (uInt)left : MOST_AT_ONCE;
        stream->next_out = (Bytef *)to;
        stream->avail_out = (uInt)(w->end - to);
        status = inflate(stream, Z_NO_FLUSH);
        writer_commit(w, (char *)stream->next_out);
        if (status != Z_OK && status != Z_STREAM_END)
            return FAIL(job, API_BAD_REQUEST, NULL,
                        "the compressed body is damaged at byte %td: %s",
                        (const char *)stream->next_in - packed.data,
                        stream->msg ? stream->msg : "it ends early");
        if (w->size > (size_t)job->limits->max_body)
            return FAIL(job, SP_TOO_LARGE, NULL,
                        "the body inflates past the limit of %" PRId64 " bytes (--max-body)",
                        job->limits->max_body);
        if (!job_charge_work(job, (double)((char *)stream->next_out - to) * WORK_PER_INFLATED_BYTE))
            return false;
    }
}

static bool join(api_job *job, const writer *w, text *whole_out)
{
    char *whole = arena_alloc(job->arena, w->size + 1), *to = whole;
    if (!whole)
        return false;
    for (int i = 0; i < w->count; to += w->parts[i++].size)
        if (!job_copy(job, to, w->parts[i]))
            return false;
    *to = '\0';
    *whole_out = text_between(whole, to);
    return true;
}

bool inflate_body(api_job *job, const char *encoding, text *body)
{
    if (!encoding || strcasecmp(encoding, "identity") == 0)
        return true;
    if (strcasecmp(encoding, "gzip") != 0 && strcasecmp(encoding, "x-gzip") != 0 &&
        strcasecmp(encoding, "deflate") != 0)
        return FAIL(job, API_UNSUPPORTED_MEDIA_TYPE, NULL,
                    "Content-Encoding must be gzip or deflate, got \"%s\"",
                    text_excerpt(job->arena, text_of(encoding)));

    /* The pieces get an arena of their own, to be gone once they are joined. */
    arena pieces = {.budget = job->arena->budget, .held = job->arena->held};
    writer w = {.arena = &pieces};
    z_stream stream = {.next_in = (const Bytef *)body->data,
                       .zalloc = zlib_allocate,
                       .zfree = zlib_release,
                       .opaque = &pieces};
    bool inflated =
        inflateInit2(&stream, ZLIB_OR_GZIP) == Z_OK && inflate_all(job, *body, &stream, &w);
    if (pieces.state != ARENA_OK)
        job->arena->state = pieces.state;
    bool joined = inflated && join(job, &w, body);
    arena_clear(&pieces);
    return joined;
}
