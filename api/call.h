/* One call of one op: its arguments as a dialect names them, and the neutral op that they mean. */
#ifndef API_CALL_H
#define API_CALL_H

#include "ops.h"
#include "tensor.h"

/* What an argument is for, whatever a dialect calls it. */
typedef enum role {
    ROLE_INPUT,
    ROLE_FILTER,
    ROLE_BIAS,
    ROLE_DTYPE,
    ROLE_DATA_FORMAT,
    ROLE_PAD_FILL,
    ROLE_PRECISION,
    ROLE_RETURN_INDICES,
    ROLE_KERNEL,
    ROLE_STRIDE,
    ROLE_DILATION,
    ROLE_PADDING,
    ROLE_PAD_MODE,
    ROLE_BORDER, /* the dialect's own way to say what padded cells hold */
    ROLE_CEIL_MODE,
    ROLE_GROUPS,
    ROLE_OUT_CHANNELS,
    ROLE_OUTPUT_SHAPE,
    ROLE_OUTPUT_PADDING,
    ROLE_DIVISOR,
    ROLE_INDEX_ORDER,
    ROLE_COUNT,
} role;

typedef struct call {
    exchange *x;
    const op_info *info;
    const struct dialect *dialect;
    const field *args[ROLE_COUNT]; /* NULL where absent or null */

    tensor input, filter, bias;   /* the last two have no name if absent */
    bool has_batch, has_channels; /* whether the input spells out these axes */
    bool returns_indices;
    bool follows_dialect; /* its arguments are the dialect's, whose rules for sizes apply */

    sp_op op;
    sp_geometry geometry;
    const char *mode; /* the padding that was asked for, as replies name it */
    tensor output, indices;
    sp_plan *plan;
} call;

/* Works out everything but the values. Every field of `f` must be an argument of the op. */
bool call_describe(exchange *x, const op_info *info, const struct dialect *dialect, const form *f,
                   call *c);

/* The same in two halves. The first reads the arguments, and accepts input sizes of SP_ANY_SIZE.
 * The second checks the sizes and works out the padding and the output. */
bool call_read(exchange *x, const op_info *info, const struct dialect *dialect, const form *f,
               call *c);
bool call_settle(call *c);

/* Between the halves: takes the sizes of another input, which has a layout. */
bool call_resize(call *c, const tensor *input);

/* In place of call_read(), for a caller that sets the op's window itself. */
bool call_open(exchange *x, const op_info *info, const struct dialect *dialect, const tensor *input,
               const field *data_format, call *c);
bool call_read_pad_fill(call *c);

/* Without a field it is native. */
bool call_parse_precision(exchange *x, const field *f, sp_precision *precision_out);

/* If the input is an image, changes the op where the reply cannot tell: to channels last, and to
 * bytes. `replies_bytes` means that the output is rounded to uint8 anyway. */
void call_work_on_pixels(call *c, bool replies_image, bool replies_bytes);

/* Holds the call's tensors against the limits. */
bool call_admit(const call *c);

/* Does that, and loads the filter and bias. */
bool call_load(call *c);

/* Does that, and plans. */
bool call_plan(call *c);

/* Loads the input, and fills the output and indices. */
bool call_run(call *c);

/* In one window, over all the channels that it reads. */
double call_taps(const call *c);

/* Plans, and charges for that and for one run. */
sp_plan *call_make_plan(exchange *x, const sp_op *op, const sp_geometry *geometry,
                        const void *filter, const void *bias);

/* An sp_trace_cell() that can be stopped. The trace has no `visit`. */
bool call_trace(exchange *x, const sp_op *op, const void *input, const void *filter,
                const void *bias, int64_t cell, sp_trace *trace);

/* The options that the exchange decides. */
sp_plan_options call_plan_options(exchange *x);
sp_run_options call_run_options(exchange *x);

/* ---- For dialects ---- */

/* What the request, or else the dialect, calls the argument. NULL if the op has none. */
const char *call_argument_name(const call *c, role r);

#endif
