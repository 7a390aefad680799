/* A hypothesis made ready to compute: its op, and its operands as it reads them. */
#ifndef API_DIAGNOSIS_COMPUTATION_H
#define API_DIAGNOSIS_COMPUTATION_H

#include "api/diagnosis/hypothesis.h"
#include "api/diagnosis/inquiry.h"

/* An Lp pool is computed as an average pool of the input's powers, which this then finishes. */
typedef struct norm_rule {
    double p; /* 0 for any other op */
    bool keeps_signs;
    double factor, exponent; /* the result is (factor x the average)^exponent */
} norm_rule;

typedef struct computation {
    inquiry *inquiry;
    const hypothesis *h;
    sp_op op; /* of a separable convolution, the depthwise stage */
    sp_geometry geometry;
    double taps; /* of the largest window, over all its channels and both stages */
    norm_rule norm;
    const activation *activation; /* the call's, unless the hypothesis replaces it */

    grid input, output; /* as the op sees them */
    grid windows;       /* the op's own output, which a pointwise stage turns into `output` */
    grid stored;        /* where the op's input cells are read in the call's input */
    grid written;       /* where its output cells lie in the candidate */

    rounding input_rounding, filter_rounding, bias_rounding;
    /* Quantized sums are of operands less these. The filter's is 0 if it differs by channel. */
    exact input_zero, filter_zero;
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
exact computation_exact_bias(const computation *k, int64_t channel);

static inline double computation_bias(const computation *k, int64_t channel)
{
    return (double)computation_exact_bias(k, channel);
}

/* What a constant padded cell counts as. */
static inline exact computation_fill(const computation *k)
{
    if (k->h->zero_point.pads_with == PADS_WITH_NOTHING)
        return 0;
    return exact_of(k->op.dtype, k->op.fill_value) - k->input_zero;
}

/* The zero point that is taken from a quantized filter's weights for one output channel. */
exact computation_filter_zero(const computation *k, int64_t channel);

static inline bool computation_is_quantized(const computation *k)
{
    return call_is_quantized(k->inquiry->call);
}

/* The weight by which channel `middle` of the depthwise stage counts in an output channel. */
exact computation_pointwise(const computation *k, int64_t middle, int64_t channel);

static inline bool computation_has_bias(const computation *k)
{
    return last_stage(k->inquiry->call)->bias.data != NULL;
}

static inline bool computation_averages(const computation *k)
{
    return k->op.kind == SP_AVG_POOL || k->op.kind == SP_ADAPTIVE_AVG_POOL;
}

static inline bool computation_is_adaptive(const computation *k)
{
    return k->op.kind == SP_ADAPTIVE_AVG_POOL || k->op.kind == SP_ADAPTIVE_MAX_POOL;
}

/* The computation must have an activation. A NaN stays one. */
static inline double computation_activate(const computation *k, double value)
{
    double low = k->activation->low, high = k->activation->high;
    return value < low ? low : value > high ? high : value;
}

/* The input positions from the first tap of a forward op's window to its last, along one axis. */
sp_cells computation_span(const computation *k, int axis, int64_t position);

/* Whether the window at `position` reaches past the input, or into its outer `margin` cells. */
bool computation_nears_edge(const computation *k, int axis, int64_t position, int64_t margin);

#endif
