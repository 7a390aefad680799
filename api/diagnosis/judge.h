/* Holds one cell of the candidate against what a computation would put there. */
#ifndef API_DIAGNOSIS_JUDGE_H
#define API_DIAGNOSIS_JUDGE_H

#include "api/diagnosis/evaluation.h"
#include "api/diagnosis/tolerance.h"

typedef struct judge {
    const computation *k;
    const evaluation *results; /* NULL to trace each window */
    tolerance_rule tolerance;
    bool is_direct; /* a cell is its own window and bias, perhaps clipped or rounded */
    bool is_plain;  /* it is not even clipped or rounded */
} judge;

typedef struct ruling {
    estimate expected; /* before any clip or narrowing */
    exact got;
    double error;   /* infinite if only one of the two is NaN */
    double allowed; /* the cell's tolerance */
    bool agrees;
} ruling;

judge judge_begin(const computation *k, const evaluation *r);

void judge_cell(judge *j, const cell *c, ruling *out);

/* A shortcut for the bulk of a right output: whether the cell agrees, with an error of at most
 * `most`. False means that judge_cell() must decide. */
bool judge_passes_quickly(const judge *j, const cell *c, double most);

/* Whether operands or results of a narrower format might make the cell agree. `slack` is a further
 * absolute error. */
bool judge_is_near(const judge *j, const ruling *r, double slack);

#endif
