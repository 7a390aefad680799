/* A hypothesis made ready to compute: its op, and its operands as it reads them. */
#ifndef API_DIAGNOSIS_COMPUTATION_H
#define API_DIAGNOSIS_COMPUTATION_H

#include "api/diagnosis/hypothesis.h"
#include "api/diagnosis/inquiry.h"

typedef struct computation {
    inquiry *inquiry;
    const hypothesis *h;
    sp_op op;
    sp_geometry geometry;
    double taps; /* of one window, over all its channels */

    grid input, output; /* as the op sees them */
    grid stored;        /* where the op's input cells are read in the call's input */
    grid written;       /* where its output cells lie in the candidate */

    rounding input_rounding, filter_rounding, bias_rounding;
    bool moves_input, moves_weights; /* some are read from other places, or left out */
    int64_t first_weight, weight_steps[TENSOR_MAX_RANK];
} computation;

/* False if the op is invalid. `h` must outlive the computation. */
bool computation_begin(inquiry *q, const hypothesis *h, computation *k);

/* The same, but also false unless the output has the candidate's shape. */
bool computation_fit(inquiry *q, const hypothesis *h, computation *k);

/* The operands, by the offsets that the op uses. */
exact computation_input(const computation *k, int64_t offset);
exact computation_weight(const computation *k, int64_t offset);
double computation_bias(const computation *k, int64_t channel);

/* Whether the window at `position` reaches past the input, or into its outer `margin` cells. */
bool computation_nears_edge(const computation *k, int axis, int64_t position, int64_t margin);

#endif
