/* Searches in text that may be gigabytes long. If the request must stop, each gives up as though
 * the text had ended; whatever its caller makes of that is discarded. */
#ifndef API_REQUEST_SCAN_H
#define API_REQUEST_SCAN_H

#include "api/request/job.h"

/* Returns the first byte from `at` on that is not white space, or `end`. */
static inline const char *scan_past_space(api_job *job, const char *at, const char *end)
{
    for (; at < end && is_space(*at); at++)
        if (!job_tick(job, 1))
            return end;
    return at;
}

/* `t` without the white space at either end. */
text scan_trim(api_job *job, text t);

/* Returns where `needle` first occurs in `t`, or NULL. */
const char *scan_for(api_job *job, text t, text needle);

/* Returns the first bracket, brace or double quote from `at` on, or `end`. Adds the number of
 * commas before it to *commas. The job remembers long runs, so the text must last as long. */
const char *scan_to_bracket(api_job *job, const char *at, const char *end, int64_t *commas);

/* Returns the first byte from `at` on that is a double quote, a backslash, a control character or
 * not ASCII, or else `end`. */
const char *scan_past_plain_text(api_job *job, const char *at, const char *end);

#endif
