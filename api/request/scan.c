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

/* Setting bit 5 turns a bracket into the matching brace. Works on a byte or a vector of them. */
#define IS_BRACKET(c) ((((c) | 0x20) == '{') | (((c) | 0x20) == '}') | ((c) == '"'))

typedef char bytes __attribute__((vector_size(16)));

/* Takes the two halves of a vector in which each byte is 0 or 1. */
static int64_t count_ones(const uint64_t halves[2])
{
    return (int64_t)((halves[0] + halves[1]) * 0x0101010101010101U >> 56);
}

const char *scan_to_bracket(api_job *job, const char *at, const char *end, int64_t *commas)
{
    int64_t count = 0;
    for (; end - at >= (ptrdiff_t)sizeof(bytes); at += sizeof(bytes)) {
        bytes block;
        uint64_t halves[2];
        memcpy(&block, at, sizeof block);
        memcpy(halves, &(bytes[]){(bytes)IS_BRACKET(block)}, sizeof halves);
        if (halves[0] | halves[1])
            break;
        memcpy(halves, &(bytes[]){(bytes)(block == ',') & 1}, sizeof halves);
        count += count_ones(halves);
        if (!job_tick(job, 1))
            return end;
    }
    for (; at < end && !IS_BRACKET(*at); at++)
        count += *at == ',';
    *commas += count;
    return job_tick(job, 1) ? at : end;
}
