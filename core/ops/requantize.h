/* The rounding rules of quantized ops. requantize.c defines each of them, and the vector kernels
 * take their constants from here. */
#ifndef SP_REQUANTIZE_H
#define SP_REQUANTIZE_H

#include "samepad/op.h"

/* Whether sums have 64 bits. Otherwise they wrap at 32. */
bool sp_has_wide_sums(const sp_op *op);

/* The multiplier k of SP_ROUND_SINGLE16. */
int32_t sp_shorten_multiplier(int32_t multiplier);

/* All that one channel of a convolution contributes to its outputs. */
typedef struct sp_channel_rule {
    sp_channel_scale scaling;
    int64_t bias; /* as an integer, or 0 if the rule adds it as a float */
    /* Otherwise b, and for SP_ROUND_FBGEMM the factor that makes its sum fma(b, factor, S). */
    float float_bias, bias_factor;
} sp_channel_rule;

sp_channel_rule sp_channel_rule_of(const sp_op *op, int64_t channel, sp_scalar bias);

/* sp_requantize(), for many sums of one channel. */
sp_stages sp_apply_channel_rule(const sp_op *op, const sp_channel_rule *rule, int64_t sum);

/* The factor that T takes under the float rules of averages. */
float sp_average_scale(const sp_quantization *q, int64_t divisor);

#endif
