/* Holds the fast kernels to the accuracy promise, with the reference as the truth. */
#ifndef TESTS_COMPARE_H
#define TESTS_COMPARE_H

#include "draw.h"

typedef struct trial {
    sp_op op;
    const void *input, *filter, *bias;
    bool whole; /* all three hold whole numbers, so a convolution must be exact */
} trial;

typedef struct verdict {
    const char *kernel; /* on the best instruction set */
    double worst;       /* the largest error, as a share of what is allowed */
    sp_run_stats stats;
} verdict;

/* Runs the trial on each instruction set that the CPU has, alone and on three threads. Fails the
 * test unless every element keeps the promise and the threads change no bit. */
verdict compare_with_reference(const trial *t);

/* Likewise, on tensors that it draws. */
verdict compare_on_random_values(rng *r, sp_op op);

#endif
