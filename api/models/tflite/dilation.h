/* TensorFlow writes a dilated convolution as SPACE_TO_BATCH_ND, a plain convolution and
 * BATCH_TO_SPACE_ND, and the converter often leaves it so. A 1-D one also gains and loses a height
 * of 1 inside that wrapping. */
#ifndef API_MODELS_TFLITE_DILATION_H
#define API_MODELS_TFLITE_DILATION_H

#include "api/models/tflite/network.h"

/* If `first` begins such a chain, this gives the convolution its dilation and the chain's input and
 * output, and marks the other operators as merged. Otherwise it changes nothing. */
void dilation_unwrap(net_operator *first);

#endif
