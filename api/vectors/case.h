/* One case of a suite of test vectors: a request, its tensors and the right answer. */
#ifndef API_VECTORS_CASE_H
#define API_VECTORS_CASE_H

#include "api/calls/call.h"

#include <cJSON.h>

enum { MOST_CASE_TENSORS = 16 };

typedef struct test_case {
    const char *op;    /* as a route or a pipeline's step names it */
    const char *label; /* any text, such as a layer's name; or NULL */
    cJSON *request;    /* the arguments, without tensors */
    cJSON *reply;      /* the writer adds the tensors' types and shapes, and the tolerance */
    /* Loaded, with the operands before the results. Their names become those of files and of C
     * variables, so they must be our own: lower-case letters, digits and underscores. */
    tensor tensors[MOST_CASE_TENSORS];
    int operand_count, tensor_count;
    double tolerance; /* the largest absolute error that a right kernel may have */
    const call *call; /* gives C and Verilog their sizes, offsets and multipliers; or NULL */
} test_case;

/* Computes a described call exactly, and makes a case of it. `c` must outlive the case. */
bool case_from_call(call *c, test_case *out);

/* The same at another precision. The exact one is too slow for the layers of a real network. */
bool case_from_call_at(call *c, sp_precision precision, test_case *out);

#endif
