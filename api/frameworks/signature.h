/* The functions and classes of a framework that a pasted line of code may call. A row gives the
 * callable's parameters as Python declares them, and says which op it is. */
#ifndef API_FRAMEWORKS_SIGNATURE_H
#define API_FRAMEWORKS_SIGNATURE_H

#include "api/calls/dialect.h"
#include "api/request/arguments.h"

/* A line while it becomes an op with ordinary arguments. */
typedef struct expansion {
    api_job *job;
    bool has_prefix; /* print(model) shows none */
    int rank;        /* the spatial axes in the callable's name, or else the input's */
    int input_rank;  /* the input's spatial axes */

    const char *op;         /* # stands for the rank */
    const dialect *dialect; /* the one that reads the arguments */
    form arguments;         /* each parameter of the callable that matters, defaults included */
    const char *note;       /* what the user should know about the reading, or NULL */
} expansion;

/* Lists in these tables are words with one space between them. */
typedef struct signature {
    const char *names; /* # stands for each of `ranks` */
    const char *ranks; /* as digits; NULL if the input decides */
    const char *op;
    /* The request's names for the tensors: a function's first parameters, or what an instance of a
     * class is called with. */
    const char *tensors;
    const char *parameters;
    /* Rewrites the arguments that the dialect spells otherwise. It may be NULL. */
    bool (*adapt)(expansion *e);
} signature;

typedef struct python_module {
    const dialect *dialect;
    const char *prefixes;       /* the module's full name, and then the usual short ones */
    const signature *rows;      /* ends with NULL names */
    const char *unused;         /* parameters that change no result; * stands for any beginning */
    bool takes_any_unused;      /* through **kwargs, even where the row lacks them */
    const char *bias_flag;      /* the parameter that says whether a class has a bias, or NULL */
    const char *printed_prefix; /* what print(model) puts before a class's name, or NULL */
    const char *printed_words;  /* the strings that print(model) shows without quotes */
    const char *printed_names;  /* pairs of a keyword that it shows, and the parameter */
} python_module;

/* ---- For adapters ---- */

/* Replaces or adds an argument. */
bool expansion_set(expansion *e, const char *name, const char *json);
void expansion_rename(expansion *e, const char *from, const char *to);

/* Whether the argument is absent, or is `json`, or is a list of nothing else. */
bool expansion_is(const expansion *e, const char *name, const char *json);

/* Removes an argument, and refuses it unless expansion_is() holds. `when` ends the rule. */
bool expansion_require(expansion *e, const char *name, const char *json, const char *when);

/* Sets a pad step's `padding` from `count` numbers, which are [before, after] pairs. */
bool expansion_set_pairs(expansion *e, const int64_t *sides, int count);

/* Sets a pad step's `pad_fill` from the argument `mode`, or for a constant from `value`. */
bool expansion_set_fill(expansion *e, const char *value);

/* Adapters for the callables that PyTorch and MindSpore share. Their amounts of padding begin with
 * the last axis. */
bool adapt_pad(expansion *e);
bool adapt_reflection_pad(expansion *e);
bool adapt_replication_pad(expansion *e);
bool adapt_circular_pad(expansion *e);
bool adapt_lp_pool(expansion *e);
bool adapt_relu6(expansion *e);

/* For a layer that does nothing outside of training, whatever its arguments. */
bool adapt_identity(expansion *e);

#endif
