/*
 * The int8 twin of the planted kernel, with TensorFlow Lite's reference arithmetic. It shares the
 * float kernel's addressing, and so its bugs too.
 *
 * Filters are (output channels, height, width, input channels of a group).
 */
#ifndef PLANTED_INT8_H
#define PLANTED_INT8_H

#include <stdint.h>

#include "layer.h"

struct quantization {
    const int32_t *multipliers, *shifts; /* One for each output channel. */
    int32_t input_offset, output_offset; /* Each is added to its tensor's values. */
    int32_t activation_min, activation_max;
};

void conv2d_int8(const struct layer *layer, const struct quantization *q, const int8_t *input,
                 const int8_t *filter, const int32_t *bias, int8_t *output);
void max_pool2d_int8(const struct layer *layer, const struct quantization *q, const int8_t *input,
                     int8_t *output);
void avg_pool2d_int8(const struct layer *layer, const struct quantization *q, const int8_t *input,
                     int8_t *output);

#endif
