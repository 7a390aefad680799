/* The `text` format: tensors and padding as a person reads them in a terminal. */
#ifndef API_REPLIES_DRAWING_H
#define API_REPLIES_DRAWING_H

#include "api/base/writer.h"
#include "api/calls/call.h"

/* A grid for each image, channel and depth; large tensors show their corners. */
void draw_tensor(api_job *job, const tensor *t, writer *w);

/* A heading, a table of the axes, the padded input, and the results; without values, their shapes.
 */
void draw_call(const call *c, writer *w);

#endif
