/* A layer as the request for one op. */
#ifndef API_MODELS_RESTATE_H
#define API_MODELS_RESTATE_H

#include "api/models/evaluation.h"

#include <cJSON.h>

/* Whether the step is a window whose op has a route. */
bool restate_is_call(const evaluation *e, const step *s);

/* `c` is a copy of the step's call. If a Pad node gives it padding, this puts that in its
 * arguments. */
void restate_padding(const step *s, call *c, field arguments[2]);

/* The op, dialect, arguments and shapes with which /v1/OP/padding gives the step's padding, or NULL
 * if it takes more tensors than an input and a filter. */
cJSON *restate_to_json(const evaluation *e, const step *s);

#endif
