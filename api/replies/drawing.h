/* The `text` format: tensors and padding as a person reads them in a terminal. */
#ifndef API_REPLIES_DRAWING_H
#define API_REPLIES_DRAWING_H

#include "api/base/writer.h"
#include "api/calls/call.h"

/* Draws a grid for each image, channel and depth. A large grid shows only its corners. */
void draw_tensor(api_job *job, const tensor *t, writer *w);

/* Lists the input cells that each window of an adaptive pool covers, axis by axis. */
void draw_adaptive_windows(const call *c, writer *w);

/* Draws a heading, a table of the axes, the padded input and the results. A result without values
 * shows only its shape. */
void draw_call(const call *c, writer *w);

#endif
