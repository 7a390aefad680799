/* What a kernel is told about a case besides its tensors. A C program or a test bench cannot read
 * JSON, and so gets these as constants. */
#ifndef API_VECTORS_SETTINGS_H
#define API_VECTORS_SETTINGS_H

#include "api/vectors/case.h"

/* The manual promises their order in parameters.hex, so a new one goes last among the numbers. */
/* clang-format off */
#define CASE_INTEGERS(X)                                                                           \
    X(batch) X(input_channels) X(output_channels) X(groups)                                        \
    X(input_height) X(output_height) X(kernel_height) X(stride_height) X(dilation_height)          \
    X(pad_top) X(pad_bottom)                                                                       \
    X(input_width) X(output_width) X(kernel_width) X(stride_width) X(dilation_width)               \
    X(pad_left) X(pad_right)                                                                       \
    X(input_depth) X(output_depth) X(kernel_depth) X(stride_depth) X(dilation_depth)               \
    X(pad_front) X(pad_back)                                                                       \
    X(ceil_mode) X(counts_padding) X(divisor)                                                      \
    X(input_offset) X(filter_offset) X(output_offset) X(activation_min) X(activation_max)
#define CASE_REALS(X)                                                                              \
    X(input_scale) X(output_scale) X(pad_value) X(clip_min) X(clip_max) X(power) X(tolerance)
#define CASE_WORDS(X) X(op) X(label) X(layout) X(pad_mode) X(pad_fill) X(rounding)

#define ENUMERATOR(name) SETTING_##name,
typedef enum setting {
    CASE_INTEGERS(ENUMERATOR) CASE_REALS(ENUMERATOR) CASE_WORDS(ENUMERATOR)
    SETTING_COUNT,
    FIRST_REAL_SETTING = SETTING_input_scale,
    FIRST_WORD_SETTING = SETTING_op,
} setting;
#undef ENUMERATOR
/* clang-format on */

enum { MOST_CHANNEL_ARRAYS = 4 };

typedef struct case_settings {
    double numbers[FIRST_WORD_SETTING]; /* the integers fit 32 bits */
    const char *words[SETTING_COUNT];   /* by setting; never NULL from FIRST_WORD_SETTING on */
    /* Of a quantized convolution, such as `multiplier`: a value for each output channel. */
    tensor arrays[MOST_CHANNEL_ARRAYS];
    int array_count;
} case_settings;

extern const char *const setting_names[SETTING_COUNT];

bool settings_describe(api_job *job, const test_case *t, case_settings *out);

/* Returns one of our names as that of a macro or a Verilog constant. */
const char *name_in_capitals(arena *a, const char *name);

#endif
