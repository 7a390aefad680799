/* Draws the scales and zero points of a quantized case. */
#ifndef API_VECTORS_SCALES_H
#define API_VECTORS_SCALES_H

#include "api/vectors/sketch.h"

/* After shapes_draw_window(). It leaves a case that is not quantized as it is. */
bool scales_draw(sketch *s);

/* The standard deviation that a convolution's outputs should have, in steps of the type. */
double scales_wanted_spread(const sketch *s);

/* The standard deviation of a sum of `taps` products, whose factors lie within 1 of 0. */
double scales_spread_of_sum(const sketch *s, double taps);

#endif
