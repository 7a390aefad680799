/* A parameter is one row of a dialect's table: an argument's name, purpose, values and default. */
#ifndef API_CALLS_PARAMETER_H
#define API_CALLS_PARAMETER_H

#include "api/calls/ops.h"
#include "api/request/form.h"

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
    ROLE_POINTWISE_FILTER,
    ROLE_FOOTPRINT,
    ROLE_INDICES,
    ROLE_IN_CHANNELS,
    ROLE_MULTIPLIER,
    ROLE_HAS_BIAS,
    ROLE_ACTIVATION,
    ROLE_KEEP_AXES,
    ROLE_POWER,
    ROLE_NAME,
    /* These give one axis each, in a dialect that has no lists of sizes. */
    ROLE_KERNEL_HEIGHT,
    ROLE_KERNEL_WIDTH,
    ROLE_STRIDE_HEIGHT,
    ROLE_STRIDE_WIDTH,
    ROLE_DILATION_HEIGHT,
    ROLE_DILATION_WIDTH,
    ROLE_FUSED_ACTIVATION, /* the dialect's own way to name an activation */
    /* From here on they are the arguments of quantized calls. */
    ROLE_INPUT_SCALE,
    ROLE_FILTER_SCALE,
    ROLE_OUTPUT_SCALE,
    ROLE_INPUT_ZERO_POINT,
    ROLE_FILTER_ZERO_POINT,
    ROLE_OUTPUT_ZERO_POINT,
    ROLE_OUTPUT_MULTIPLIER,
    ROLE_OUTPUT_SHIFT,
    ROLE_ACTIVATION_MIN,
    ROLE_ACTIVATION_MAX,
    ROLE_OUTPUT_DTYPE,
    ROLE_ROUNDING,
    ROLE_COUNT,
} role;

static inline bool role_is_quantization(role r)
{
    return r >= ROLE_INPUT_SCALE && r < ROLE_COUNT;
}

/* The kind of value that an argument takes. One with keywords takes those as well. */
typedef enum value_kind {
    VALUE_TENSOR,
    VALUE_FILTER, /* a tensor, or the name of a filter */
    VALUE_FLAG,
    VALUE_INTEGER,
    VALUE_NUMBER,
    VALUE_NUMBERS,     /* one number, or a tensor with one for each output channel */
    VALUE_WORD,        /* without keywords, any string */
    VALUE_FILL,        /* a number, or one of padding_fill_words */
    VALUE_SIZES,       /* one integer, or one for each spatial axis */
    VALUE_PAIRS,       /* [[top, bottom], [left, right]] */
    VALUE_SIDES,       /* [top, bottom, left, right] */
    VALUE_BEGINS_ENDS, /* [top, left, bottom, right] */
    VALUE_KIND_COUNT,
} value_kind;

/* What it means when a call leaves the argument out. */
typedef enum absence {
    ABSENT_IS_UNSET, /* the description says what happens */
    ABSENT_IS_ERROR,
    ABSENT_IS_DEFAULT,
    ABSENT_IS_KERNEL, /* the window's size, so that the windows tile the input */
} absence;

enum { MOST_ALIASES = 3, MOST_KEYWORDS = 9 };

/* A word that an argument takes. */
typedef struct keyword {
    const char *word;
    int meaning; /* a value of the enum that the role stands for, such as an sp_pad_mode */
    /* If `rule` is set, only these families take the word, and only at this rank unless it is 0.
     * Other ops refuse it with "NAME must be RULE". */
    unsigned families;
    int rank;
    const char *rule;
} keyword;

typedef struct parameter {
    const char *name;
    const char *description; /* one sentence, for /v1/ops and /openapi.json */
    role role;
    unsigned families;
    value_kind kind;
    absence absence;
    int default_value;       /* a number, a flag, or the meaning of one of the keywords */
    int largest;             /* the most that a size may be, or 0 for no limit */
    const keyword *keywords; /* NULL, or a list that ends with a NULL word */
    const char *aliases[MOST_ALIASES + 1]; /* other names for it, followed by NULL */
} parameter;

/* These fill in a row's `absence`. */
#define REQUIRED .absence = ABSENT_IS_ERROR
#define DEFAULT(value) .absence = ABSENT_IS_DEFAULT, .default_value = (value)
#define DEFAULT_TO_KERNEL .absence = ABSENT_IS_KERNEL

/* Whether `name` is the parameter's name or one of its aliases. */
bool parameter_has_name(const parameter *p, const char *name);

/* Returns the first keyword with that meaning, or NULL. */
const char *parameter_word_for(const parameter *p, int meaning);

/* Lists the parameter's keywords, followed by NULL. */
void parameter_list_words(const parameter *p, const char *words[MOST_KEYWORDS + 1]);

/* Reads one of the keywords in any letter case. Leaves *chosen_out alone if `f` is NULL. */
bool parameter_read_keyword(api_job *job, const parameter *p, const field *f,
                            const keyword **chosen_out);

bool keyword_suits(const keyword *k, const op_info *info);

#endif
