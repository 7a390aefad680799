/* A dialect is one framework's table of names, defaults, layouts and rules. Reading a call,
 * translating one, /v1/ops, /openapi.json and the playground all follow it. A dialect turns
 * arguments into fields of the neutral op, and does no arithmetic on tensors. */
#ifndef API_CALLS_DIALECT_H
#define API_CALLS_DIALECT_H

#include "api/calls/parameter.h"

struct call;

typedef struct max_pool_rules {
    sp_nan_rule nan_rule, nan_rule_with_indices;
    sp_nan_rule adaptive_nan_rule; /* of a global pool too */
    bool unbounded; /* a window of -inf alone gives -inf, and not the lowest finite value */
    bool adaptive_is_bounded; /* the opposite, for an adaptive or a global pool */
    sp_index_order index_order;
    sp_index_order flagged_index_order; /* when the argument of ROLE_INDEX_ORDER is true */
} max_pool_rules;

/* What a framework's own runtime does with int8, uint8 and int16 tensors. */
typedef struct quantization_rules {
    sp_rounding convolution, average;
    /* These take their place unless they are SP_UNQUANTIZED: the first where sums have 64 bits,
     * and the second where the window is the whole unpadded input. */
    sp_rounding wide_convolution, whole_average;
    bool has_float_bias;
    bool pools_rescale; /* an average's output may have its own scale and zero point */
} quantization_rules;

typedef struct layer_keyword {
    const char *name;
    unsigned families;
    const char *callable; /* one that has it */
} layer_keyword;

typedef struct dialect {
    const char *name;                      /* as a request gives it */
    const char *title;                     /* as a sentence gives it */
    const char *aliases[MOST_ALIASES + 1]; /* other names for it, followed by NULL */
    unsigned families;                     /* the ops that it has */
    bool only_2d;
    /* Ends with a NULL name. An op has at most one row for each role. */
    const parameter *parameters;
    /* Keywords that have no row, though the framework has them on callables that a pasted line may
     * name. The list ends with a NULL name, and may be NULL. */
    const struct layer_keyword *layer_keywords;

    sp_layout layout;
    sp_filter_layout filter_layout;
    /* NULL, unless filters are sent in an order that the library lacks. Then it gives, for each
     * axis of filter_layout, the axis of the filter as it is sent. */
    const int *(*filter_order)(unsigned family);
    bool infers_groups;   /* unless they are given, the groups follow from the filter's shape */
    bool reads_unbatched; /* one axis beyond the spatial ones is the channels */
    bool full_rank_lists; /* a list of sizes may cover the batch and channel axes too */
    bool single_lists;    /* a list of one size stands for all axes */
    unsigned exact_words; /* the families whose words are case-sensitive */
    max_pool_rules max_pool;
    const quantization_rules *quantization; /* NULL if it has no quantized calls */
    double batch_norm_epsilon;              /* the default */

    /* Reads the arguments into the op. A filter has already set the op's kernel. The input's sizes
     * and the channels may be SP_ANY_SIZE. */
    bool (*read)(struct call *c);
    /* Applies the rules that depend on those sizes, once for each input. It may be NULL. */
    bool (*check)(struct call *c);
} dialect;

/* The arguments that every dialect takes. The list ends with a NULL name. */
extern const parameter common_parameters[];

bool dialect_has(const dialect *d, const op_info *info);

/* Returns the row after `p` that applies to one of `families`: the first if `p` is NULL, and NULL
 * after the last. The dialect's own rows come first, then those of quantization if it has that,
 * and then the common ones. */
const parameter *dialect_next_parameter(const dialect *d, unsigned families, const parameter *p);

/* These return NULL if there is no such row. A framework may have one name for a tensor and for a
 * number or a flag, as with `filters` and `bias`. A name alone finds the tensor, and a field finds
 * the row that suits its value. */
const parameter *dialect_find_parameter(const dialect *d, unsigned families, const char *name);
const parameter *dialect_match_field(const dialect *d, unsigned families, const field *f);
const parameter *dialect_parameter_for(const dialect *d, unsigned families, role r);

/* Stores each of the op's rows at its role, and leaves the other entries alone. */
void dialect_list_parameters(const dialect *d, const op_info *info,
                             const parameter *by_role[ROLE_COUNT]);

/* Returns ROLE_COUNT if the op has no argument of that name. */
role dialect_role(const dialect *d, const op_info *info, const char *name);

#endif
