/* Finds the row of the frameworks' tables that a name in a line of code means. */
#ifndef API_LAYERS_CALLABLES_H
#define API_LAYERS_CALLABLES_H

#include "api/frameworks/signature.h"

#include <cJSON.h>

typedef struct callable {
    const python_module *module;
    const signature *row;
    const char *name; /* without a prefix */
    int rank;         /* 0 if the input decides */
} callable;

/* `stated` is the request's dialect, or NULL. Without one, a name that PyTorch and MindSpore share
 * is PyTorch's. */
bool callable_find(api_job *job, const char *callee, const dialect *stated, callable *found_out);

/* Finds what `callee` would mean in a dialect other than `c`'s. Sets no error. */
bool callable_find_namesake(const char *callee, const callable *c, callable *found_out);

/* Returns the op that some framework calls `callee`, or NULL. */
const char *callable_op(arena *a, const char *callee);

/* Whether it is constructed first, and then called on tensors. */
bool callable_is_class(const callable *c);

/* Returns a list of every callable, with its full name, dialect and parameters. */
cJSON *callables_to_json(arena *a);

/* Returns `pattern` with the rank in place of its #. */
const char *with_rank(arena *a, text pattern, int rank);

/* Whether a list of the tables, which may be NULL, has the word. */
bool words_include(const char *list, text word);

#endif
