/* A framework's names, defaults, layouts and refusals. A dialect turns arguments into fields of
 * the neutral op, and does no arithmetic on tensors. */
#ifndef API_CALLS_DIALECT_H
#define API_CALLS_DIALECT_H

#include "api/calls/ops.h"

struct call;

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

typedef struct parameter {
    const char *name;
    role role;
    unsigned families;
} parameter;

typedef struct dialect {
    const char *name, *title;
    unsigned families;
    bool only_2d;
    sp_layout layout;
    sp_filter_layout filter_layout;
    bool reads_unbatched;        /* one axis beyond the spatial ones is the channels */
    bool full_rank_lists;        /* a list of sizes may cover the batch and channel axes too */
    bool single_lists;           /* a list of one size stands for all axes */
    unsigned exact_words;        /* the families whose words are case-sensitive */
    const parameter *parameters; /* ends with a NULL name; a role's usual name comes first */
    /* Reads the arguments into the op, whose kernel a filter has set. The input's sizes and the
     * channels may not be known yet. */
    bool (*read)(struct call *c);
    /* Applies the rules that depend on those. May be NULL. */
    bool (*check)(struct call *c);
} dialect;

/* Arguments that every dialect takes. */
extern const parameter common_parameters[];

bool dialect_has(const dialect *d, const op_info *info);
const char *dialect_argument_name(const dialect *d, const op_info *info, role r);
role dialect_role(const dialect *d, const op_info *info, const char *name); /* ROLE_COUNT if none */

/* The parameter after `p`, or the first for NULL, among the dialect's and then the common ones. */
const parameter *dialect_next_parameter(const dialect *d, unsigned families, const parameter *p);
const parameter *dialect_find_parameter(const dialect *d, unsigned families, const char *name);

#endif
