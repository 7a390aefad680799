/* The modules of Keras and TensorFlow that a line of code may call. */
#ifndef API_FRAMEWORKS_TENSORFLOW_SIGNATURES_H
#define API_FRAMEWORKS_TENSORFLOW_SIGNATURES_H

#include "api/frameworks/signature.h"

extern const python_module keras_layers, tf_nn, tf_root;

#endif
