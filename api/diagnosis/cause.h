/* One mistake that a diagnosis can name, and what its row may use. */
#ifndef API_DIAGNOSIS_CAUSE_H
#define API_DIAGNOSIS_CAUSE_H

#include "api/diagnosis/comparison.h"
#include <cJSON.h>

/* What the causes may look at to choose their variants, and the list that they add them to. */
typedef struct variants {
    const call *call;
    const computation *truth;
    const comparison *found;
    exact lowest, highest;         /* of the candidate's values, NaN aside */
    int64_t at_lowest, at_highest; /* how many cells hold them */

    const cause *current;
    hypothesis *list; /* each has one cause, and only that cause's member set */
    int count;
} variants;

struct cause {
    const char *name;
    unsigned families; /* of the ops that can have it */
    /* The member of a hypothesis that holds a variant. */
    size_t offset, size;
    bool changes_windows;  /* and not only what becomes of their evaluation */
    bool may_keep_padding; /* it changes what SAME pads, and the candidate may not have noticed */
    /* Whether two variants are worth listing as alternatives to each other. NULL if none are. */
    bool (*differ)(const hypothesis *a, const hypothesis *b);
    /* Adds the variants that are worth trying. NULL if the search makes them itself. */
    void (*list)(variants *v);
    /* Adds the `value` found to `entry`. Returns sentences that begin with "your output". */
    const char *(*say)(const call *c, const hypothesis *h, cJSON *entry);
};

/* The rows, in the files that hold causes of a kind. */
extern const cause cause_ceil_mode, cause_divisor, cause_pad_fill, cause_stride, cause_dilation,
    cause_pad_split, cause_pad_amount;
extern const cause cause_kernel_flipped, cause_filter_layout, cause_data_layout, cause_axes_swapped,
    cause_channel_order;
extern const cause cause_channels_dropped, cause_accumulator, cause_row_bounds, cause_start_value,
    cause_footprint;
extern const cause cause_bias, cause_activation, cause_overflow, cause_precision;
extern const cause cause_rounding, cause_zero_point, cause_multiplier, cause_saturation;
extern const cause cause_adaptive_window, cause_norm, cause_indices;

/* The ops whose windows a kernel, a stride and padding place. */
enum { SLIDING_FAMILIES = ALL_FAMILIES & ~(ADAPTIVE_POOLS | GLOBAL_POOLS | UNPOOL) };

#define MEMBER(name) .offset = offsetof(hypothesis, name), .size = sizeof(((hypothesis *)0)->name)

/* Strides and dilations have up to 215 variants each, and the others about 270 together. */
enum { MOST_VARIANTS = 768 };

/* A new variant of the current cause, to be filled in. */
hypothesis *variants_add(variants *v);

/* An inferred number must explain more cells than the one that it came from. */
enum { LEAST_CELLS_TO_INFER = 3 };

/* Whether every value of the candidate is one that `format` holds. */
bool variants_fit(const variants *v, const number_format *format);

/* The integer types that a float result may have been stored in. */
extern const sp_dtype narrow_types[3];

/* Whether the candidate's values are all of that integer type. */
bool variants_are_of_type(const variants *v, sp_dtype dtype);

/* "height and width" for the spatial axes whose bits are set. Adds their names to `names`. */
const char *causes_name_axes(const call *c, unsigned axes, cJSON *names);

#define SAY(c, ...) text_format((c)->job->arena, __VA_ARGS__)

#endif
