/* Test vectors whose cases are the layers of a network. */
#ifndef API_VECTORS_LAYERS_H
#define API_VECTORS_LAYERS_H

#include "api/ports/network.h"
#include "api/vectors/suite.h"

/* Adds a case for each layer, in order. A layer's inputs are the outputs of earlier cases. */
bool layers_add_cases(const network *n, suite *s);

#endif
