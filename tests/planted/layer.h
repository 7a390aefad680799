/*
 * A float32 convolution and pool in two dimensions, with bugs that can be switched on. It stands
 * for a user's kernel in the tests, so it shares nothing with the library.
 *
 * Images are (batch, height, width, channels). Filters are (height, width, input channels of a
 * group, output channels). tests/support/planted.py mirrors the two structs.
 */
#ifndef PLANTED_LAYER_H
#define PLANTED_LAYER_H

#include <stdbool.h>

#include "bugs.h"

enum padding { PADDING_EXPLICIT, PADDING_SAME_UPPER, PADDING_SAME_LOWER };

struct axis {
    long input, kernel, stride, dilation;
    long before, after; /* The caller sets explicit padding, and layer_prepare() sets SAME. */
    long output;        /* Set by layer_prepare(). */
};

struct layer {
    struct axis height, width;
    long batch, in_channels, out_channels, groups;
    enum padding padding;
    enum bug bug;
    bool ceil_mode;
    bool count_padding; /* An average divides by the padded cells too. */
};

/* Works out the padding and the output's size. Call it once, before any of the ops. */
void layer_prepare(struct layer *layer);

/* The caller zeroes the output, since some bugs leave cells unwritten. The bias may be NULL. */
void conv2d(const struct layer *layer, const float *input, const float *filter, const float *bias,
            float *output);
void max_pool2d(const struct layer *layer, const float *input, float *output);
void avg_pool2d(const struct layer *layer, const float *input, float *output);

/* ---- Shared by the ops ---- */

/* The values in a vector. A vectorized loop needs a second loop for the channels left over. */
enum { LANES = 4 };

struct pixel {
    long image, y, x;
};

/* Returns the input pixel under tap (ky, kx) of an output pixel. It may lie in the padding. */
struct pixel tap_position(const struct layer *layer, struct pixel out, long ky, long kx);
bool is_padding(const struct layer *layer, struct pixel in);

/* Returns the channel of the input that output channel `oc` reads as its `ic`th. */
long input_channel(const struct layer *layer, long ic, long oc);

/* A bug's index outside the tensor is -1. It reads 0, as if the tensor lay in zeroed memory. */
long input_index(const struct layer *layer, struct pixel in, long channel);
float load_input(const struct layer *layer, const float *input, struct pixel in, long channel);
long output_index(const struct layer *layer, struct pixel out, long channel);

/* Returns how many columns of the output the ops loop over. */
long output_columns(const struct layer *layer);

#endif
