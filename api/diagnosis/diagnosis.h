/* Whether someone's output of a call is right, and if it is not, where and why. */
#ifndef API_DIAGNOSIS_DIAGNOSIS_H
#define API_DIAGNOSIS_DIAGNOSIS_H

#include "api/base/writer.h"
#include "api/diagnosis/search.h"

/* It points into itself, and so must not be moved. */
typedef struct diagnosis {
    inquiry inquiry;
    hypothesis evident; /* the call itself, in the layout that the candidate's shape shows */
    computation truth;
    comparison found;
    explanations explained;
} diagnosis;

/* Reads the operands of a described call, the candidate, and the tolerance, which may be NULL. */
bool diagnosis_open(call *c, const field *values, const field *tolerance, diagnosis *d);

bool diagnosis_run(diagnosis *d);

/* For a call that has run: a power of two that is at least the tolerance of every cell, or 0 if all
 * must be exact. It is the same on every machine. */
bool diagnosis_find_tolerance(call *c, double *tolerance_out);

/* The verdict in sentences. */
const char *diagnosis_summary(const diagnosis *d);

cJSON *diagnosis_to_json(const diagnosis *d);
/* Returns the reply's `map`, or NULL if the job has failed. */
cJSON *diagnosis_map_to_json(const diagnosis *d);
void diagnosis_write_text(const diagnosis *d, writer *w);

#endif
