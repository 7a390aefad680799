/* Holds the fast kernels to the accuracy promise, with the reference as the truth. */
#ifndef TESTS_COMPARE_H
#define TESTS_COMPARE_H

#include "core/ops/kinds.h"
#include "draw.h"

typedef struct trial {
    sp_op op;
    const void *input, *filter, *bias;
    bool whole; /* all three hold whole numbers, so a convolution must be exact */
} trial;

typedef struct verdict {
    const char *kernel; /* that the selector picks on the best instruction set */
    sp_run_stats stats; /* of that run */
    unsigned tested;    /* a bit for each sp_algorithm_id that ran on every instruction set */
} verdict;

/* Forces each algorithm that applies to the trial, on each instruction set that the CPU has, alone
 * and on three threads. Fails the test unless every element keeps the promise, and the threads
 * change no bit. */
verdict compare_with_reference(const trial *t);

/* Does the same on tensors that it draws. */
verdict compare_on_random_values(rng *r, sp_op op);

#endif
