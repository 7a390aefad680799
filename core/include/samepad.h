/* libsamepad: padded convolution, pooling and grayscale morphology.
 *
 * Describe a call as an sp_op, then:
 *
 *     sp_resolve()      gives the output's size and the padding, without touching a tensor;
 *     sp_plan_create()  picks a kernel and packs the filter;
 *     sp_plan_run()     computes, as often and from as many threads as you like.
 *
 * For a whole network, build an sp_graph.
 *
 * Tensors are dense, row-major, aligned to their element type and owned by the caller. No function
 * aborts on bad input or a failed allocation. */
#ifndef SAMEPAD_H
#define SAMEPAD_H

#define SP_VERSION "0.2.0"

#include "samepad/base.h"
#include "samepad/graph.h"
#include "samepad/op.h"
#include "samepad/plan.h"
#include "samepad/quantization.h"

#endif
