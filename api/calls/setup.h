/* Works out a call's op, padding and output from its arguments, without touching a value. */
#ifndef API_CALLS_SETUP_H
#define API_CALLS_SETUP_H

#include "api/calls/call.h"

/* Makes `c` a call of the op with no arguments yet. */
void call_begin(api_job *job, const op_info *info, const dialect *d, call *c);

/* Reads c->args into the op. The input's sizes may be SP_ANY_SIZE. */
bool call_read_arguments(call *c);

/* After call_read_arguments(): checks the sizes, and works out the padding and the output. */
bool call_settle(call *c);

/* Before call_settle(): takes the sizes of another input, which has a layout. */
bool call_resize(call *c, const tensor *input);

/* In place of call_read_arguments(), for a caller that sets the op's window itself. */
bool call_open(api_job *job, const op_info *info, const struct dialect *dialect,
               const tensor *input, const field *data_format, call *c);
bool call_read_pad_fill(call *c);

/* Reads the argument `precision`. Without a field, the precision is native. */
bool call_parse_precision(api_job *job, const field *f, sp_precision *precision_out);

/* If the input is an image, changes the op where the reply cannot tell: to channels last, and to
 * bytes. `replies_bytes` means that the output is rounded to uint8 anyway. */
void call_work_on_pixels(call *c, bool replies_image, bool replies_bytes);

#endif
