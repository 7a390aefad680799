/* Decodes base64 where it lies in a request, so that a long JSON string is never copied. */
#include "api/formats/base64.h"

#include <stdlib.h>

enum { LONGEST_MEDIA_TYPE = 256, QUADS_AT_ONCE = 4096, WORK_PER_CHARACTER = 16 };

/* A digit's entry is its value plus IS_DIGIT. Any other character's is 0. */
enum { IS_DIGIT = 64 };
#define TWO(first, value) [first] = IS_DIGIT + (value), [(first) + 1] = IS_DIGIT + (value) + 1
#define EIGHT(first, value)                                                                        \
    TWO(first, value), TWO((first) + 2, (value) + 2), TWO((first) + 4, (value) + 4),               \
        TWO((first) + 6, (value) + 6)
#define LETTERS(first, value)                                                                      \
    EIGHT(first, value), EIGHT((first) + 8, (value) + 8), EIGHT((first) + 16, (value) + 16),       \
        TWO((first) + 24, (value) + 24)

static const uint8_t digits[256] = {
    LETTERS('A', 0),       LETTERS('a', 26),      EIGHT('0', 52),        TWO('8', 60),
    ['+'] = IS_DIGIT + 62, ['-'] = IS_DIGIT + 62, ['/'] = IS_DIGIT + 63, ['_'] = IS_DIGIT + 63};

typedef struct decoder {
    const char *at, *end;
    uint8_t *to;
    uint32_t bits; /* of the digits that make no whole group of four yet */
    int held;      /* how many of those there are */
    bool padded;   /* an equals sign has been read */
} decoder;

bool base64_is_url(text t)
{
    return text_starts(t, "data:");
}

static inline uint8_t *write_three(uint8_t *to, uint32_t bits)
{
    to[0] = (uint8_t)(bits >> 16);
    to[1] = (uint8_t)(bits >> 8);
    to[2] = (uint8_t)bits;
    return to + 3;
}

/* Decodes groups of four plain digits, up to the first group that has anything else. */
static void decode_quads(decoder *d)
{
    const uint8_t *at = (const uint8_t *)d->at;
    uint8_t *to = d->to;
    ptrdiff_t quads = (d->end - d->at) / 4;
    for (quads = quads < QUADS_AT_ONCE ? quads : QUADS_AT_ONCE; quads > 0; quads--, at += 4) {
        uint32_t a = digits[at[0]], b = digits[at[1]], c = digits[at[2]], e = digits[at[3]];
        if (!(a & b & c & e & IS_DIGIT))
            break;
        to = write_three(to, (a << 18) + (b << 12) + (c << 6) + e - IS_DIGIT * 01010101);
    }
    d->at = (const char *)at;
    d->to = to;
}

/* Takes one character, which JSON may have escaped. Returns 0 for an escape of no use here. */
static unsigned char take_character(decoder *d)
{
    char c = *d->at++;
    if (c != '\\' || d->at == d->end)
        return (unsigned char)c;
    c = *d->at++;
    if (c != 'u')
        return c == '/' ? '/' : c == 'n' || c == 'r' ? '\n' : 0;
    if (d->end - d->at < 4 || !text_starts(text_between(d->at, d->end), "00"))
        return 0;
    d->at += 4;
    return (unsigned char)strtoul((char[]){d->at[-2], d->at[-1], '\0'}, NULL, 16);
}

static bool decode_character(decoder *d)
{
    unsigned char c = take_character(d);
    d->padded |= c == '=';
    if (c == '=' || c == '\n' || c == '\r')
        return true;
    if (!digits[c] || d->padded)
        return false;
    d->bits = d->bits << 6 | (digits[c] - IS_DIGIT);
    d->held = (d->held + 1) % 4;
    if (d->held == 0)
        d->to = write_three(d->to, d->bits);
    return true;
}

/* Removes the start of a data: URL, up to its comma. */
static bool skip_media_type(api_job *job, const char *name, text *url)
{
    static const char mark[] = ";base64,";
    size_t searched = url->size < LONGEST_MEDIA_TYPE ? url->size : LONGEST_MEDIA_TYPE;
    const char *found = memmem(url->data, searched, mark, strlen(mark));
    if (!found)
        return FAIL(job, API_BAD_REQUEST, name, "%s is a data: URL, but lacks \"%s\"", name, mark);
    *url = text_between(found + strlen(mark), text_end(*url));
    return true;
}

bool base64_decode(api_job *job, const char *name, text encoded, text *bytes_out)
{
    const char *origin = encoded.data;
    if (base64_is_url(encoded) && !skip_media_type(job, name, &encoded))
        return false;
    if (!job_charge_work(job, (double)encoded.size * WORK_PER_CHARACTER))
        return false;
    uint8_t *bytes = arena_alloc(job->arena, encoded.size / 4 * 3 + 4);
    if (!bytes)
        return false;
    decoder d = {encoded.data, text_end(encoded), bytes};
    while (d.at < d.end) {
        const char *start = d.at;
        if (d.held == 0 && !d.padded)
            decode_quads(&d);
        const char *next = d.at;
        if (next < d.end && !decode_character(&d))
            return FAIL(job, API_BAD_REQUEST, name, "%s is not base64 at character %td: '%s'%s",
                        name, next - origin, text_excerpt(job->arena, text_between(next, d.end)),
                        *next == ' ' ? "; in a URL, write + as %2B" : "");
        if (!job_tick(job, d.at - start))
            return false;
    }
    if (d.held == 1)
        return FAIL(job, API_BAD_REQUEST, name, "%s is base64 that ends in the middle of a byte",
                    name);
    write_three(d.to, d.bits << 6 * (4 - d.held));
    d.to += d.held > 0 ? d.held - 1 : 0;
    *d.to = '\0';
    *bytes_out = text_between((const char *)bytes, (const char *)d.to);
    return true;
}
