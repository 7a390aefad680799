/* A quantized convolution or average is computed as a float64 op on its operands less their zero
 * points, whose sums are exact. This turns such a sum into the output that a hypothesis gives. */
#ifndef API_DIAGNOSIS_QUANTIZED_H
#define API_DIAGNOSIS_QUANTIZED_H

#include "api/diagnosis/estimate.h"

typedef struct requantized {
    int64_t output;
    double unrounded; /* what the rule's last rounding is applied to */
} requantized;

/* A convolution's output from its sum, which has no bias in it yet. */
requantized quantized_convolve(const computation *k, int64_t channel, exact sum, exact bias);

/* A pool's output from the result of its window. */
int64_t quantized_pool(const computation *k, const cell *c, const estimate *window);

#endif
