/* What stays the same while one candidate is diagnosed. */
#ifndef API_DIAGNOSIS_INQUIRY_H
#define API_DIAGNOSIS_INQUIRY_H

#include "api/diagnosis/candidate.h"

/* The result of every window of an op, without its bias. */
typedef struct evaluation {
    tensor values;
    tensor scales; /* for sums: the same op on magnitudes */
    tensor nearby; /* for blocked algorithms: the largest scale around each cell */
} evaluation;

typedef struct inquiry {
    const call *call;
    candidate theirs;
    bool has_tolerance;
    double tolerance; /* the caller's own, which replaces ours */

    sp_dtype value_type;    /* what the call rounds its results to */
    rounding factors;       /* what it rounds its input and filters to before it uses them */
    bool sums;              /* the op is a convolution, an average or an Lp pool */
    bool whole;             /* every operand is a whole number */
    bool has_fractions;     /* the candidate does, although the operands are whole */
    bool filter_zeros_vary; /* a quantized filter's zero point differs by channel */
    double largest_input, largest_weight; /* finite magnitudes */
    evaluation truth;
    const uint8_t *masks[1 << SP_MAX_RANK]; /* see inquiry_mask() */

    double work_before; /* what the job had been charged when the inquiry began */
    double work_limit;  /* the search ends when the job has been charged this much */
    int uncharged_cells;
    bool has_traced_all; /* work_limit has been raised for a pass that traces every window */
    bool failed;         /* the job has the error */
} inquiry;

/* Loads the call's tensors and surveys them. `tolerance` may be NULL. Leaves `truth` empty. */
bool inquiry_open(call *c, const field *values, const field *tolerance, inquiry *q);

/* Charges `work` to the request. False from the moment that the inquiry has failed. */
bool inquiry_charge_work(inquiry *q, double work);

enum { CELLS_PER_CHARGE = 4096, WORK_PER_CELL = 300 };

/* Charges for cells once a few thousand have gathered, since each charge reads the clock. */
static inline bool inquiry_charge_cells(inquiry *q, int count)
{
    q->uncharged_cells += count;
    if (q->uncharged_cells < CELLS_PER_CHARGE)
        return !q->failed;
    double work = (double)q->uncharged_cells * WORK_PER_CELL;
    q->uncharged_cells = 0;
    return inquiry_charge_work(q, work);
}

/* For the head of a loop over cells: charges for them a few thousand at a time. */
static inline bool inquiry_step(inquiry *q, int64_t done, int64_t count)
{
    if (done >= count || q->failed)
        return false;
    if (done % CELLS_PER_CHARGE != 0)
        return true;
    int64_t cells = count - done < CELLS_PER_CHARGE ? count - done : CELLS_PER_CHARGE;
    return inquiry_charge_work(q, (double)cells * WORK_PER_CELL);
}

/* Reads up to CELLS_PER_READ values from `first` on, and charges for them. Returns how many, which
 * is 0 at the end of the tensor or if the inquiry has failed. */
int inquiry_read(inquiry *q, const tensor *t, int64_t first, double *out);

static inline bool inquiry_is_over(const inquiry *q)
{
    return q->failed || q->call->job->work > q->work_limit;
}

/* The call's footprint, reversed on the spatial axes whose bits are set. NULL if it has none, or if
 * the inquiry has failed. */
const uint8_t *inquiry_mask(inquiry *q, unsigned flipped);

/* Uninitialised memory for `count` elements. NULL if the inquiry has failed. */
void *inquiry_allocate(inquiry *q, tensor *t, sp_dtype dtype, int64_t count);
void inquiry_release(inquiry *q, tensor *t);

#endif
