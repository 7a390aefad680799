/* Searches long text in pieces, and asks between pieces whether the job may go on. */
#include "api/request/scan.h"

#include "api/base/bytes.h"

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

enum { BLOCK_BYTES = 64, BYTES_PER_PIECE = 64 * BLOCK_BYTES, LONG_RUN_BYTES = 4 * BLOCK_BYTES };

/* Scans the whole blocks before `end`, as scan_to_bracket() does. */
VECTORISED static const char *scan_blocks(const char *at, const char *end, int64_t *commas)
{
    int64_t count = 0;
    for (uint64_t brackets = 0; !brackets && end - at >= BLOCK_BYTES;) {
        uint64_t block_commas = 0;
#pragma GCC unroll 4
        for (int i = 0; i < BLOCK_BYTES; i += VECTOR_BYTES) {
            byte_vector bytes = bytes_load(at + i);
            brackets |= bytes_mask((byte_vector)IS_BRACKET(bytes)) << i;
            block_commas |= bytes_mask((byte_vector)(bytes == ',')) << i;
        }
        count += __builtin_popcountll(block_commas & (brackets - 1) & ~brackets);
        at += brackets ? __builtin_ctzll(brackets) : BLOCK_BYTES;
    }
    *commas += count;
    return at;
}

static const char *scan_run(api_job *job, const char *at, const char *end, int64_t *commas)
{
    while (end - at >= BLOCK_BYTES && !IS_BRACKET(*at)) {
        const char *start = at;
        at = scan_blocks(at, end - at > BYTES_PER_PIECE ? at + BYTES_PER_PIECE : end, commas);
        if (!job_tick(job, (at - start) / VECTOR_BYTES + 1))
            return end;
    }
    for (; at < end && !IS_BRACKET(*at); at++)
        *commas += *at == ',';
    return job_tick(job, 1) ? at : end;
}

const char *scan_to_bracket(api_job *job, const char *at, const char *end, int64_t *commas)
{
    for (const scanned_run *known = job->runs; known < job->runs + job->run_count; known++) {
        if (known->start == at && known->stop < end) {
            *commas += known->commas;
            return known->stop;
        }
    }
    scanned_run run = {at};
    run.stop = scan_run(job, at, end, &run.commas);
    if (run.stop - at >= LONG_RUN_BYTES && run.stop < end && job->run_count < COUNT_OF(job->runs))
        job->runs[job->run_count++] = run;
    *commas += run.commas;
    return run.stop;
}

/* Whether `c`, an unsigned byte or a vector of them, needs attention in a JSON string. */
#define IS_SPECIAL(c) (((c) < ' ') | ((c) > 0x7f) | ((c) == '"') | ((c) == '\\'))

const char *scan_past_plain_text(api_job *job, const char *at, const char *end)
{
    for (; end - at >= VECTOR_BYTES; at += VECTOR_BYTES) {
        byte_vector bytes = bytes_load(at);
        uint64_t special = bytes_mask((byte_vector)IS_SPECIAL(bytes));
        if (special)
            return job_tick(job, 1) ? at + __builtin_ctzll(special) : end;
        if (!job_tick(job, 1))
            return end;
    }
    while (at < end && !IS_SPECIAL((unsigned char)*at))
        at++;
    return job_tick(job, 1) ? at : end;
}
