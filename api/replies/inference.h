/* Replies of the Open Inference Protocol. */
#ifndef API_REPLIES_INFERENCE_H
#define API_REPLIES_INFERENCE_H

#include "api/formats/inference.h"
#include "api/models/ranking.h"
#include "api/replies/results.h"

typedef struct inference_output {
    const tensor *values;
    ranking classes; /* they stand for the values, if their count is above 0 */
    bool is_binary;
    text bytes; /* set while it is written, if it is binary */
} inference_output;

/* `head` has the reply's other members. */
bool inference_write(api_job *job, const cJSON *head, inference_output *outputs, int count,
                     api_reply *out);

#endif
