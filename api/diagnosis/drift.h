/* How far rounding errors move a float sum on the data at hand. */
#ifndef API_DIAGNOSIS_DRIFT_H
#define API_DIAGNOSIS_DRIFT_H

#include "api/diagnosis/window.h"

/* How far from the true value an honest sum of this window's terms in `type` may drift. */
double drift_of_window(const computation *k, const cell *c, sp_dtype type);

#endif
