/* The op `layer`, which stands for the op that a line of code calls. */
#ifndef API_ROUTES_LAYER_H
#define API_ROUTES_LAYER_H

#include "api/routes/route.h"

/* Expands the field `layer`, has `answer` reply for that op, and adds how the line was read. */
bool answer_as_layer(api_job *job, route_function *answer, route_input *in, api_reply *out);

#endif
