/* Holds one cell of the candidate against what a computation would put there. */
#ifndef API_DIAGNOSIS_JUDGE_H
#define API_DIAGNOSIS_JUDGE_H

#include "api/diagnosis/evaluation.h"
#include "api/diagnosis/tolerance.h"

typedef struct judge {
    const computation *k;
    const evaluation *results; /* NULL to trace each window */
    tolerance_rule tolerance;
    const number_format *format; /* of the call's results if they are short, and else float32 */
    bool is_direct; /* a cell is its own window, bias and activation, perhaps clipped or rounded */
    bool is_plain;  /* it is not even clipped or rounded */
} judge;

typedef struct ruling {
    estimate expected; /* before the hypothesis's clip or narrowing */
    exact got;
    double error;   /* infinite if only one of the two is NaN */
    double allowed; /* the cell's tolerance */
    bool agrees;
} ruling;

judge judge_begin(const computation *k, const evaluation *r);

void judge_cell(judge *j, const cell *c, ruling *out);

/* Applies the clip, the rounding and the saturation that follow the sum, but not wrapping. None of
 * them changes the order of values. */
exact judge_stored(const computation *k, exact value);

/* Whether the error is too large for both values to round to one number of the call's type. */
static inline bool judge_is_far(const judge *j, double error, double got)
{
    double step = 2 * (j->format->epsilon * fabs(got) + j->format->least_step);
    return j->is_plain && isfinite(error) && error > step;
}

/* Whether operands or results of a narrower format might make the cell agree. `slack` is a further
 * absolute error. */
bool judge_is_near(const judge *j, const ruling *r, double slack);

#endif
