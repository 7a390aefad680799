/* The mistakes that can be switched on in the planted kernel, one at a time. */
#ifndef PLANTED_BUGS_H
#define PLANTED_BUGS_H

// clang-format off
#define PLANTED_BUGS(X)             \
    /* Sizes and padding. */        \
    X(SAME_ODD_CELL_FIRST)          \
    X(SAME_PADS_HALF_THE_KERNEL)    \
    X(SAME_FORGETS_DILATION)        \
    X(TOP_AND_LEFT_SWAPPED)         \
    X(CEIL_MODE_IGNORED)            \
    /* Addressing. */               \
    X(ONE_STRIDE_FOR_BOTH_AXES)     \
    X(DILATION_IGNORED)             \
    X(COORDINATES_CLAMPED)          \
    X(COLUMN_UNCHECKED)             \
    X(COLUMN_BOUND_INCLUSIVE)       \
    X(LAST_INPUT_ROW_EXCLUDED)      \
    X(LAST_OUTPUT_COLUMN_SKIPPED)   \
    X(INPUT_READ_AS_PLANES)         \
    X(INPUT_READ_BY_COLUMNS)        \
    X(OUTPUT_WRITTEN_AS_PLANES)     \
    X(OUTPUT_WRITTEN_BY_COLUMNS)    \
    X(ROW_PITCH_IS_HEIGHT)          \
    X(BATCH_OFFSET_FORGOTTEN)       \
    /* Convolution. */              \
    X(FILTER_FLIPPED)               \
    X(FILTER_READ_AS_OIHW)          \
    X(FILTER_TAPS_TRANSPOSED)       \
    X(CHANNELS_READ_AS_BGR)         \
    X(GROUPS_INTERLEAVED)           \
    X(GROUP_OFFSET_FORGOTTEN)       \
    X(INPUT_CHANNEL_TAIL_DROPPED)   \
    X(OUTPUT_CHANNEL_TAIL_DROPPED)  \
    X(BREAK_AT_PADDING)             \
    X(SUM_KEPT_BETWEEN_CHANNELS)    \
    X(SUM_OVERWRITTEN)              \
    X(BIAS_FORGOTTEN)               \
    X(BIAS_ADDED_TWICE)             \
    X(BIAS_PER_INPUT_CHANNEL)       \
    X(BIAS_INDEXED_WITHIN_GROUP)    \
    X(RELU_LEFT_ON)                 \
    X(RELU6_LEFT_ON)                \
    X(OPERANDS_CUT_TO_BFLOAT16)     \
    X(RESULT_TRUNCATED)             \
    /* Pooling. */                  \
    X(MAX_STARTS_AT_ZERO)           \
    X(MAX_STARTS_AT_FLT_MIN)        \
    X(MAX_PADS_WITH_ZERO)           \
    X(MAX_OF_MAGNITUDES)            \
    X(AVERAGE_COUNTS_PADDING)       \
    X(AVERAGE_ASSUMES_SQUARE)

/* These are in the int8 twin only. */
#define INT8_BUGS(X)                    \
    /* Zero points. */                  \
    X(PADS_WITH_ZERO)                   \
    X(INPUT_OFFSET_NEGATED)             \
    X(INPUT_OFFSET_FORGOTTEN)           \
    X(OUTPUT_OFFSET_NEGATED)            \
    X(OUTPUT_OFFSET_FORGOTTEN)          \
    /* Rounding. */                     \
    X(ROUNDS_ONCE)                      \
    X(TIES_ROUND_UP)                    \
    X(ROUNDS_IN_FLOAT)                  \
    X(SHIFT_TRUNCATES)                  \
    X(DIVISION_TRUNCATES)               \
    X(AVERAGE_TRUNCATES)                \
    X(AVERAGE_TIES_ROUND_UP)            \
    /* Multipliers. */                  \
    X(MULTIPLIER_CUT_TO_16_BITS)        \
    X(MULTIPLIER_TOO_SMALL)             \
    X(FIRST_SCALE_FOR_ALL)              \
    X(FIRST_SHIFT_FOR_ALL)              \
    X(SHIFT_NEGATED)                    \
    X(SHIFT_OFF_BY_ONE)                 \
    X(LEFT_SHIFT_IGNORED)               \
    /* Saturation. */                   \
    X(PAIRS_SATURATE)                   \
    X(CLAMP_FORGOTTEN)                  \
    X(ACTIVATION_IGNORED)               \
    X(RELU_CLAMPS_AT_ZERO)

#define ENUMERATOR(name) name,
enum bug { NO_BUG, PLANTED_BUGS(ENUMERATOR) INT8_BUGS(ENUMERATOR) BUG_COUNT };
#undef ENUMERATOR
// clang-format on

/* Returns the name of a bug, or NULL past the last one. */
const char *bug_name(int bug);

#endif
