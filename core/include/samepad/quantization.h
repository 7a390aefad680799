/* Quantized ops, whose integers q stand for the real numbers (q - zero point) x scale.
 *
 * The comments write sx, sw and sy for the scales of the input, the filter and the output, and zx,
 * zw and zy for their zero points. A convolution sums S = (x - zx)(w - zw) over its window. Its
 * accumulator is A = S + bias, a rule turns that into R, and the output is R + zy, clamped. */
#ifndef SAMEPAD_QUANTIZATION_H
#define SAMEPAD_QUANTIZATION_H

#include "samepad/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Rules ---- */

/* `even` rounds ties to even, `away` rounds them away from 0, and `up` toward +infinity. Each float
 * step is one float32 operation. P is sx x sw. */
typedef enum sp_rounding {
    SP_UNQUANTIZED,
    /* A convolution gives A and an average pool T, as int32, or as int64 for int16 input. It is
     * also the only rule of a max pool, whose output keeps the input's type. */
    SP_ROUND_NONE,

    /* The integer rules of convolutions, for a multiplier m and a shift e. With n = max(-e, 0),
     * H is up(A x 2^max(e, 0) x m / 2^31), where A x 2^max(e, 0) wraps at 32 bits. */
    SP_ROUND_DOUBLE,    /* away(H / 2^n) */
    SP_ROUND_DOUBLE_UP, /* up(H / 2^n) */
    SP_ROUND_SINGLE,    /* up(A x m / 2^(31 - e)) */
    SP_ROUND_SINGLE16,  /* up(A x k / 2^(15 - e)), where k = min(up(m / 2^16), 32767) */

    /* The float rules of convolutions. b is a float bias, or an integer one times P. The other
     * rules take a float bias as even(b x (1 / P)). */
    SP_ROUND_FLOAT,   /* even(A x (P / sy)). Of an average: even(T x (sx / sy / c)) */
    SP_ROUND_FBGEMM,  /* even((S + b / P) x (P / sy)); fma(b, 1 / P, S) with one filter scale */
    SP_ROUND_QNNPACK, /* even(A x (P x (1 / sy))) */
    SP_ROUND_ONEDNN,  /* even((S x (1 / (1 / sx) x sw) + b) x (1 / sy) + zy) - zy */

    /* The other rules of averages. T is the sum of x - zx, and c is the divisor. */
    SP_ROUND_AWAY,         /* away(sum(x) / c) - zx; the output's scale must be the input's */
    SP_ROUND_FLOAT_GLOBAL, /* even(T x (sx / (sy x c))) */
    SP_ROUND_FLOAT_OFFSET, /* even(T x (sx / sy / c) + zy) - zy */
    SP_ROUND_DEQUANTIZED,  /* even(D / c / sy + zy) - zy; D adds each (x - zx) x sx in row order */
    SP_ROUNDING_COUNT,
} sp_rounding;

typedef struct sp_rounding_info {
    const char *name;    /* "double_up", or "unknown" for a value that is no rule */
    bool convolves;      /* it is a rule of convolutions */
    bool averages;       /* it is a rule of average pools */
    bool has_multiplier; /* it is one of the integer rules */
} sp_rounding_info;

SP_API sp_rounding_info sp_rounding_info_of(sp_rounding rule);

/* ---- Parameters ---- */

/* One value for all output channels, or one for each. A count of 0 means that there is none. */
typedef struct sp_channel_floats {
    const float *values;
    int64_t count;
} sp_channel_floats;

typedef struct sp_channel_integers {
    const int32_t *values;
    int64_t count;
} sp_channel_integers;

enum { SP_LEAST_SHIFT = -31, SP_MOST_SHIFT = 30 };

/* Zeroed, it says that the op is not quantized. Otherwise the op is a convolution, an average pool
 * or a max pool, and its dtype is that of its input: int8, uint8 or int16. Its other operands are
 * by default of the first type listed here:
 *
 *     filter   int8 or uint8
 *     bias     int32 or float32; for int16 input int64, int32 or float32
 *     output   the input's type; a convolution may also turn int8 into uint8, or the reverse
 *
 * Sums wrap at 32 bits. For int16 input they have 64, unless a rule rounds them and the bias's type
 * is int32. Ignored cells add nothing, as if they held zx. A constant fill_value is a raw integer.
 * A plan copies the arrays. */
typedef struct sp_quantization {
    sp_rounding rounding;
    /* Positive, or all 0 where the rule needs none. A pool has no filter scales, and if its other
     * two are 0 they count as 1. */
    float input_scale, output_scale;
    sp_channel_floats filter_scales;
    /* Within the tensor's type, and 0 for int16 and for accumulators. */
    int32_t input_zero_point, output_zero_point;
    sp_channel_integers filter_zero_points;
    /* For an integer rule, both or neither. They replace those that follow from the scales. */
    sp_channel_integers multipliers, shifts;
    bool clamps; /* to low..high, which lie within the output's type; otherwise to that type */
    int32_t low, high;
} sp_quantization;

/* ---- One value at a time ---- */

/* The real number multiplier x 2^(shift - 31). */
typedef struct sp_multiplier {
    int32_t multiplier, shift;
} sp_multiplier;

/* Splits `real` so that the multiplier is in 2^30..2^31 - 1, with ties away from 0. Both parts are
 * 0 if it is too small for SP_LEAST_SHIFT or not positive, and the largest if it is too large. */
SP_API sp_multiplier sp_split_multiplier(double real);

/* R by an integer rule, saturated at 2^62. It is 0 for any other rule, or a shift out of range. */
SP_API int64_t sp_apply_multiplier(sp_rounding rule, int64_t accumulator, sp_multiplier multiplier);

/* The functions below take a quantized op that sp_resolve() accepts, and an output channel. */
struct sp_op;

/* What a kernel needs to requantize one channel of a convolution. */
typedef struct sp_channel_scale {
    double real;              /* sx x sw / sy, or what the given multiplier stands for */
    sp_multiplier multiplier; /* given, or split from `real` */
    float scale;              /* the factor of a float rule; for oneDNN's, the one that S takes */
    int32_t filter_zero_point;
} sp_channel_scale;

SP_API sp_channel_scale sp_scaling_of(const struct sp_op *op, int64_t channel);

/* The ends of a range, both included. */
typedef struct sp_bounds {
    int64_t low, high;
} sp_bounds;

/* What the output is clamped to. */
SP_API sp_bounds sp_clamp_of(const struct sp_op *op);

/* The clamp of an activation that keeps real values in low..high, such as 0..6 for ReLU6. An end is
 * zy + away(v / sy), or even(v / sy + zy) under SP_ROUND_FLOAT in a convolution, within the
 * output's type. Ends that are 0 or infinite need no scale. */
SP_API sp_bounds sp_activation_bounds(const struct sp_op *op, float low, float high);

/* One output on its way from the sum. */
typedef struct sp_stages {
    int64_t sum;         /* S, or T */
    int64_t bias;        /* as an integer; 0 under the two rules that add it as a float */
    int64_t accumulator; /* the sum of those two; under SP_ROUND_AWAY, the sum of x */
    int64_t high;        /* H, under the two double rules */
    double unrounded;    /* what the rule's last rounding is applied to */
    int64_t rounded;     /* R. A float saturates at 2^62, and NaN counts as the lowest value */
    int64_t unclamped;   /* R + zy */
    int64_t output;
} sp_stages;

/* A convolution's output from its sum S. `bias` is the channel's, as sp_load() gives it, or 0. */
SP_API sp_stages sp_requantize(const struct sp_op *op, int64_t channel, int64_t sum,
                               sp_scalar bias);

/* An average pool's window. */
typedef struct sp_window_sum {
    int64_t sum;       /* T */
    float dequantized; /* D; only SP_ROUND_DEQUANTIZED reads it */
    int64_t cells;     /* that were summed */
    int64_t divisor;   /* c. If it is 0, R is 0 */
} sp_window_sum;

SP_API sp_stages sp_requantize_average(const struct sp_op *op, sp_window_sum window);

#ifdef __cplusplus
}
#endif

#endif
