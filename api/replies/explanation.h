/* The taps and the arithmetic behind one output cell. */
#ifndef API_REPLIES_EXPLANATION_H
#define API_REPLIES_EXPLANATION_H

#include "api/base/writer.h"
#include "api/calls/call.h"

#include <cJSON.h>

/* One window of one stage. */
typedef struct traced_window {
    const call *call;
    int64_t channel; /* of its output */
    sp_tap *taps;
    int count;
    sp_trace trace;
} traced_window;

typedef struct explanation {
    const call *call;
    int64_t cell[TENSOR_MAX_RANK]; /* among the output's own axes */
    int64_t image, channel, position[SP_MAX_RANK];
    /* The windows on the input. A separable convolution has one for each depthwise channel. */
    traced_window *windows;
    int window_count;
    const traced_window *last; /* the pointwise stage's, or else the only one */
} explanation;

cJSON *explanation_to_json(const explanation *e);
void explanation_write_text(const explanation *e, writer *w);

#endif
