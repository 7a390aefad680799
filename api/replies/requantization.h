/* The steps by which one output of a quantized op follows from its taps. The values are those that
 * the library traced, and this only words them. */
#ifndef API_REPLIES_REQUANTIZATION_H
#define API_REPLIES_REQUANTIZATION_H

#include "api/base/writer.h"
#include "api/calls/call.h"

#include <cJSON.h>

enum { MOST_REQUANTIZATION_STEPS = 7 };

typedef struct requantization {
    const call *call;
    int64_t channel; /* of the output */
    struct requantization_step {
        const char *name, *arithmetic;
        sp_dtype dtype;
        sp_scalar value;
    } steps[MOST_REQUANTIZATION_STEPS];
    int count;
} requantization;

/* Whether the rule adds up the input's own integers, without taking its zero point off. */
bool requantization_keeps_zero_point(const call *c);

/* `terms` is the window's sum or maximum, written out. */
requantization requantization_of(const call *c, int64_t channel, const sp_trace *trace,
                                 const char *terms);

cJSON *requantization_to_json(const requantization *r);

/* Returns all the steps as one line. */
const char *requantization_line(const requantization *r);
void requantization_write_text(const requantization *r, writer *w);

#endif
