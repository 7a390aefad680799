/* Finds or draws the inputs on which a model is compared, or on which its vectors are made. */
#ifndef API_PORTS_INPUTS_H
#define API_PORTS_INPUTS_H

#include "api/ports/network.h"

/* Reads the inputs of `p`, or JSON steps if it is NULL. An input that the request leaves out is
 * taken from `dumps` if they have its name, and is otherwise drawn from `seed`, at a size that
 * `other` can take too. `dumps` and `other` may be NULL. Sets *drew_out to whether one was drawn.
 */
bool inputs_open_network(api_job *job, const pipeline *p, form *body, const form *dumps,
                         const pipeline *other, network *n, bool *drew_out);

/* Moves the fields that name an input of `other` alone from `body` to `taken`. */
bool inputs_take_others(api_job *job, const pipeline *p, const pipeline *other, form *body,
                        form *taken);

/* Opens `other` on the inputs of `n`, in its own layouts and types, and on those in `taken`. */
bool inputs_open_other(const network *n, const pipeline *other, const form *taken, network *out);

/* Sets *p_out to the stored model or to the request's file, or to NULL for JSON steps. */
bool inputs_read_model(api_job *job, const pipeline *stored, form *body, const pipeline **p_out);

#endif
