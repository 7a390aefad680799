/* Takes an Lp pool's average of powers, and its tolerance, through the root. */
#ifndef API_DIAGNOSIS_NORM_H
#define API_DIAGNOSIS_NORM_H

#include "api/diagnosis/tolerance.h"

typedef struct root {
    double value, allowed;
} root;

/* Where rounding decides whether the root is real or finite, it is the one that is like `got`. */
root norm_root(const computation *k, const tolerance_rule *t, const estimate *average, double got);

/* The average of powers whose root is `value`. */
double norm_average(const computation *k, double value);

#endif
