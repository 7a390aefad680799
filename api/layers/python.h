/* Reads one call as Python source has it. Literals become JSON, and nothing is evaluated. */
#ifndef API_LAYERS_PYTHON_H
#define API_LAYERS_PYTHON_H

#include "api/request/job.h"

enum { PYTHON_LONGEST_LINE = 4096, PYTHON_MOST_ARGUMENTS = 48 };

typedef struct python_argument {
    const char *keyword; /* NULL if it is positional */
    text source;         /* its value, as written */
    const char *json;    /* NULL unless the value is a literal */
    const char *name;    /* NULL unless the value is a name, such as x or self.weight */
} python_argument;

typedef struct python_arguments {
    python_argument *items;
    int count;
} python_arguments;

typedef struct python_call {
    const char *label;         /* conv1, from `self.conv1 = ` or `(conv1): `; or NULL */
    const char *target;        /* what the line assigns to, in full; or NULL */
    const char *second_target; /* indices, from `y, indices = `; or NULL */
    const char *callee;        /* with its prefix, such as nn.Conv2d */
    python_arguments arguments;
    python_arguments applied; /* those of a second call, as in Conv2D(...)(x) */
} python_call;

/* The call may follow an assignment, a printed label or `return`, and stand inside `model.add()`.
 * A comma, a semicolon and comments may follow it. Errors blame the field `layer`. */
bool python_read_call(api_job *job, text line, python_call *call_out);

/* Reads what stands between a call's parentheses. */
bool python_read_arguments(api_job *job, text list, python_arguments *arguments_out);

#endif
