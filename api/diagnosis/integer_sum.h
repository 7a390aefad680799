/* The sums of a quantized convolution that the kernels cannot give: those in which each pair of
 * products saturates at 16 bits, and those whose filter has a zero point for each channel. */
#ifndef API_DIAGNOSIS_INTEGER_SUM_H
#define API_DIAGNOSIS_INTEGER_SUM_H

#include "api/diagnosis/window.h"

bool integer_sum_is_needed(const computation *k);

/* The sum of one window. */
exact integer_sum_trace(const computation *k, const cell *c);

/* The sums of all the op's own windows, as float64. The inquiry tells whether this failed. */
void integer_sum_all(const computation *k, tensor *sums_out);

#endif
