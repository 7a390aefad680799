/* A hybrid op has int8 weights, and float inputs and outputs. TFLite quantizes its input on every
 * run, by the range that the values have then, and multiplies integers. Here the input is rounded
 * to the same levels, and the products are those of floats. */
#ifndef API_MODELS_TFLITE_HYBRID_H
#define API_MODELS_TFLITE_HYBRID_H

#include "api/models/tflite/lowering.h"

/* Symmetric levels are centred on 0. The others span the values' range, widened to include 0. */
typedef enum hybrid_levels { SYMMETRIC_LEVELS, ASYMMETRIC_LEVELS } hybrid_levels;

/* Rounds `x`, with one range for all of its axes from `first_axis` on. */
sp_value hybrid_round_input(lowering *o, sp_value x, int first_axis, hybrid_levels levels);

/* The levels of a CONV_2D with this filter, whose input has `channels`. */
hybrid_levels hybrid_levels_of_conv(const net_tensor *filter, int64_t channels);

#endif
