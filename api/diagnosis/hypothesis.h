/* A guess at what someone computed. Each cause owns one member of it, so that causes combine by
 * copying members. Unless its comment says otherwise, a zeroed member means "as the call says". */
#ifndef API_DIAGNOSIS_HYPOTHESIS_H
#define API_DIAGNOSIS_HYPOTHESIS_H

#include "api/diagnosis/candidate.h"
#include "api/diagnosis/grid.h"
#include "api/diagnosis/rounding.h"

typedef struct cause cause;

/* Two causes, an evident layout and a precision. */
enum { MOST_CAUSES = 4 };

typedef struct pads {
    int64_t before, after;
} pads;

typedef enum counted_cells { COUNT_AS_CALLED, COUNT_REAL_CELLS, COUNT_ALL_CELLS } counted_cells;

/* Which channel is used in the place of another. */
typedef enum channel_map {
    CHANNEL_SAME,
    CHANNEL_REVERSED,
    CHANNEL_INTERLEAVED,   /* the i-th of group g becomes i x groups + g */
    CHANNEL_DEINTERLEAVED, /* the inverse of that */
    CHANNEL_IN_GROUP,      /* the group's offset is left out */
    CHANNEL_FIRST,
    CHANNEL_NEXT,
    CHANNEL_PREVIOUS,
} channel_map;

typedef enum bound_fault {
    BOUND_RIGHT,
    BOUND_OVERRUN,      /* positions outside the input read whatever lies there in memory */
    BOUND_SKIPS_INPUT,  /* the input's first or last cell is taken for padding */
    BOUND_SKIPS_TAP,    /* the window's last tap is left out */
    BOUND_SKIPS_OUTPUT, /* the last output stays 0 */
} bound_fault;

/* How an adaptive pool's windows are placed. All but the first two have one size and one stride. */
typedef enum window_rule {
    WINDOWS_AS_CALLED,
    WINDOWS_END_AT_FLOOR, /* the end is rounded down, as the start is */
    WINDOWS_COVERING,     /* the stride is rounded down, and the last window ends with the input */
    WINDOWS_ROUNDED_DOWN, /* the kernel and the stride are both input / output, rounded down */
    WINDOWS_ROUNDED_UP,
    WINDOWS_OVERLAPPING, /* the kernel is rounded up, and the stride down */
} window_rule;

typedef enum mask_use { MASK_AS_CALLED, MASK_FROM_FILTER, MASK_IGNORED, MASK_AS_WEIGHTS } mask_use;

typedef enum narrowing { NARROW_NEVER, NARROW_BY_CLAMPING, NARROW_BY_WRAPPING } narrowing;

/* TensorFlow Lite's optimized kernels have vector code for so many channels at a time. */
enum { CHANNELS_PER_BLOCK = 8 };

/* A way to turn a quantized op's sums into outputs. */
typedef struct rounding_habit {
    const char *name; /* NULL if it is the library's rule as it stands */
    sp_rounding rule;
    bool replaces_last_step; /* by adding `nudge`, and rounding in `direction` */
    direction direction;
    sp_rounding tail_rule; /* if set, for the channels past the last whole block */
    double nudge;
    const char *words;
} rounding_habit;

typedef enum offset_use { OFFSET_RIGHT, OFFSET_NEGATED, OFFSET_LEFT_OUT } offset_use;

typedef struct zero_point_fault {
    offset_use input, filter, output;
    enum { PADS_AS_CALLED, PADS_WITH_ZERO, PADS_WITH_OFFSET, PADS_WITH_NOTHING } pads_with;
    int known; /* its row in the cause's table */
} zero_point_fault;

typedef struct multiplier_fault {
    bool given;
    channel_map source, shift_source;
    bool negates_shift, only_shifts_right, keeps_upper_half;
    bool keeps_shift;      /* a factor changes the multiplier alone */
    double factor;         /* on the scale, unless it is 0 */
    const double *factors; /* one for each channel, in its place; or NULL */
    int known;             /* 1 + its row in the cause's table, or 0 if it comes from the data */
} multiplier_fault;

typedef enum saturation_fault {
    SATURATION_RIGHT,
    SATURATION_WRAPS,
    SATURATION_WRAPS_ABOVE,       /* only the lower end is clamped */
    SATURATION_OF_UNSIGNED_PAIRS, /* of products of the raw weights and the input as uint8 */
    SATURATION_OF_PAIRS,          /* of products of the operands less their zero points */
} saturation_fault;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): members are grouped by subject. */
typedef struct hypothesis {
    const cause *causes[MOST_CAUSES];
    int cause_count;

    /* ---- The op ---- */
    int64_t stride[SP_MAX_RANK], dilation[SP_MAX_RANK];
    bool other_ceil_mode;
    struct {
        bool given;
        pads axes[SP_MAX_RANK];
        bool stops_early; /* the candidate may hold only the first windows of each axis */
    } padding;
    struct {
        bool given;
        sp_fill kind;
        sp_scalar value;
    } fill;
    struct {
        int64_t value; /* if not 0, it replaces the count */
        counted_cells cells;
    } divisor;
    window_rule windows;
    struct {
        double p;
        bool skips_root, is_mean;
        bool other_signs, other_rescaling; /* these invert the flags of sp_norm */
    } norm;
    struct {
        int64_t width;   /* the length of the rows into which unpooling splits an index */
        bool in_corners; /* each input goes to the first cell of its window */
    } places;

    /* ---- The order of values ---- */
    struct {
        bool read, written, shaped; /* in the other layout */
    } layout;
    struct {
        bool sizes;         /* the op takes the height for the width */
        bool input, output; /* stored column by column */
        bool shape;         /* the candidate's shape gives the width first */
    } swapped;
    struct {
        channel_map input, filter, bias, output;
        channel_map middle; /* between the stages of a separable convolution */
    } channels;
    struct {
        bool given;
        int64_t axes[TENSOR_MAX_RANK]; /* from the slowest in memory to the fastest */
        bool pointwise;                /* the pointwise filter's two channel axes trade places */
    } filter_order;
    unsigned flipped; /* a bit for each spatial axis of the filter and the footprint */

    /* ---- Loops ---- */
    struct {
        int64_t inputs, outputs; /* how many channels are kept: of each group, and of all */
        bool keeps_bias;         /* a dropped output holds its bias, and not 0 */
    } dropped;
    struct {
        bool last_channel_only;
        unsigned carries; /* a bit for each grid axis along which the sum is not reset */
        sp_layout loops;  /* the order of the loops over those axes */
        bool raw;         /* it is carried without its bias, or undivided */
    } accumulator;
    struct {
        bound_fault fault;
        unsigned axes;     /* a bit for each spatial axis */
        pads cells;        /* how many are overrun or skipped at each end */
        bool within_plane; /* an overrun stops at the ends of one channel of one image */
    } bounds;
    struct {
        bool given;
        double value;
    } start;
    mask_use mask;

    /* ---- Values ---- */
    struct {
        double extra; /* how many times too often it is added; -1 leaves it out */
        channel_map source;
    } bias;
    struct {
        bool given; /* it then takes the place of the call's activation */
        exact low, high;
    } clip;
    struct {
        bool given; /* integer sums are then wide */
        narrowing how;
        sp_dtype dtype;
        direction direction;
    } overflow;
    struct {
        rounding rounding;
        bool input, filter, bias, results;
    } precision;

    /* ---- Quantization ---- */
    const rounding_habit *rounding;
    zero_point_fault zero_point;
    multiplier_fault multiplier;
    struct {
        saturation_fault fault;
        bool within_taps;   /* a pair is never of two taps */
        bool skips_padding; /* padded cells are in no pair */
    } saturation;
} hypothesis;

static inline int32_t offset_used(offset_use use, int32_t zero_point)
{
    return use == OFFSET_RIGHT ? zero_point : use == OFFSET_NEGATED ? -zero_point : 0;
}

static inline bool hypothesis_sums_pairs(const hypothesis *h)
{
    return h->saturation.fault == SATURATION_OF_UNSIGNED_PAIRS ||
           h->saturation.fault == SATURATION_OF_PAIRS;
}

/* Whether a rule rounds the call's sums, so that its output does not show them. */
static inline bool call_is_requantized(const call *c)
{
    return call_is_quantized(c) && c->op.quantization.rounding != SP_ROUND_NONE;
}

/* Whether padded cells add nothing to the op's sums. */
bool op_fill_adds_nothing(const sp_op *op);

/* The stage that has the bias and the output's channels. */
static inline const call *last_stage(const call *c)
{
    return c->pointwise ? c->pointwise : c;
}

bool hypothesis_has(const hypothesis *h, const cause *which);
void hypothesis_add(hypothesis *h, const cause *which);

/* The op that the hypothesis runs. */
sp_op hypothesis_op(const call *c, const hypothesis *h);

/* Gives one axis of an op with explicit padding these pads. */
void op_set_pads(sp_op *op, int axis, pads p);

/* The output sizes that the candidate's shape asks of the op. False if it cannot be read so. */
bool hypothesis_sizes(const call *c, const candidate *theirs, const hypothesis *h,
                      int64_t sizes[SP_MAX_RANK]);

int64_t channel_mapped(channel_map map, int64_t channel, int64_t channels, int64_t groups);

#endif
