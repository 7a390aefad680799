/* Replies of the Open Inference Protocol. */
#ifndef API_REPLIES_INFERENCE_H
#define API_REPLIES_INFERENCE_H

#include "api/formats/inference.h"
#include "api/replies/results.h"

/* `head` has the reply's other members. */
bool inference_write(api_job *job, const cJSON *head, const tensor *outputs,
                     const wanted_output *wanted, int count, api_reply *out);

#endif
