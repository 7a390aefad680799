/* Searches long text in pieces, and asks between pieces whether the job may go on. */
#include "api/request/scan.h"

text scan_trim(api_job *job, text t)
{
    const char *end = text_end(t), *begin = scan_past_space(job, t.data, end);
    for (; end > begin && is_space(end[-1]); end--)
        if (!job_tick(job, 1))
            return text_between(begin, begin);
    return text_between(begin, end);
}

const char *scan_for(api_job *job, text t, text needle)
{
    for (size_t first = 0; first < t.size; first += TICKS_PER_CHECK) {
        /* Windows overlap, so that a match may lie across two of them. */
        size_t window = TICKS_PER_CHECK + needle.size, left = t.size - first;
        const char *found =
            memmem(t.data + first, window < left ? window : left, needle.data, needle.size);
        if (!job_tick(job, found ? found - (t.data + first) + 1 : TICKS_PER_CHECK))
            break;
        if (found)
            return found;
    }
    return NULL;
}

/* Whether `c`, a byte or a vector of bytes, is a bracket, a brace or a double quote. Setting bit 5
 * turns a bracket into the matching brace. */
#define IS_BRACKET(c) ((((c) | 0x20) == '{') | (((c) | 0x20) == '}') | ((c) == '"'))

enum { BLOCK_BYTES = 16, MOST_BLOCKS_PER_RUN = 255 }; /* a run's counts must fit in bytes */

typedef unsigned char byte_vector __attribute__((vector_size(BLOCK_BYTES)));
typedef uint64_t word_vector __attribute__((vector_size(BLOCK_BYTES)));

/* Returns the sum of the vector's bytes. */
static int64_t sum_bytes(byte_vector counts)
{
    const uint64_t even_bytes = 0x00ff00ff00ff00ffU;
    word_vector words = (word_vector)counts;
    word_vector pairs = (words & even_bytes) + (words >> 8 & even_bytes);
    return (int64_t)((pairs[0] + pairs[1]) * 0x0001000100010001U >> 48);
}

/* Scans `blocks` whole blocks as scan_to_bracket() does. Returns their end if none has a bracket.
 */
static const char *scan_blocks(const char *at, ptrdiff_t blocks, int64_t *commas)
{
    const byte_vector positions = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    byte_vector counts = {0}; /* a true comparison is -1, so subtracting it counts */
    for (const char *end = at + blocks * BLOCK_BYTES; at < end; at += BLOCK_BYTES) {
        byte_vector block;
        memcpy(&block, at, sizeof block);
        word_vector brackets = (word_vector)IS_BRACKET(block);
        if (brackets[0] | brackets[1]) {
            int bit =
                brackets[0] ? __builtin_ctzll(brackets[0]) : 64 + __builtin_ctzll(brackets[1]);
            unsigned char first = (unsigned char)(bit / 8);
            counts -= (byte_vector)((block == ',') & (positions < first));
            at += first;
            break;
        }
        counts -= (byte_vector)(block == ',');
    }
    *commas += sum_bytes(counts);
    return at;
}

const char *scan_to_bracket(api_job *job, const char *at, const char *end, int64_t *commas)
{
    while (end - at >= BLOCK_BYTES) {
        ptrdiff_t blocks = (end - at) / BLOCK_BYTES;
        if (blocks > MOST_BLOCKS_PER_RUN)
            blocks = MOST_BLOCKS_PER_RUN;
        const char *start = at;
        at = scan_blocks(start, blocks, commas);
        if (!job_tick(job, (at - start) / BLOCK_BYTES + 1))
            return end;
        if (at < start + blocks * BLOCK_BYTES)
            return at;
    }
    for (; at < end && !IS_BRACKET(*at); at++)
        *commas += *at == ',';
    return job_tick(job, 1) ? at : end;
}

/* Whether `c`, an unsigned byte or a vector of them, needs attention in a JSON string. */
#define IS_SPECIAL(c) (((c) < ' ') | ((c) > 0x7f) | ((c) == '"') | ((c) == '\\'))

const char *scan_past_plain_text(api_job *job, const char *at, const char *end)
{
    for (; end - at >= BLOCK_BYTES; at += BLOCK_BYTES) {
        byte_vector block;
        memcpy(&block, at, sizeof block);
        word_vector special = (word_vector)IS_SPECIAL(block);
        if (special[0] | special[1])
            break;
        if (!job_tick(job, 1))
            return end;
    }
    while (at < end && !IS_SPECIAL((unsigned char)*at))
        at++;
    return job_tick(job, 1) ? at : end;
}
