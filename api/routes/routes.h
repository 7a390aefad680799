/* The table of routes. A route is named by a path, such as /v1/conv2d/padding. */
#ifndef API_ROUTES_ROUTES_H
#define API_ROUTES_ROUTES_H

#include "api/routes/route.h"

/* What a route reads, and so what it can reply. */
typedef enum route_kind {
    ROUTE_DESCRIBES, /* reads nothing, and replies in JSON */
    ROUTE_IGNORES,   /* ignores the body that its protocol sends, and replies in JSON */
    ROUTE_REPORTS,   /* reads fields, and replies in JSON or text */
    ROUTE_COMPUTES,  /* reads fields, and replies in any format */
    ROUTE_EXPORTS,   /* reads fields, and replies with a suite of files, by default of .npy */
    ROUTE_INFERS,    /* speaks the inference protocol */
} route_kind;

typedef struct route {
    const char *pattern; /* it may have one variable, in braces */
    route_kind kind;
    route_function *answer;
} route;

/* A route, and what the variable part of its path named. */
typedef struct route_match {
    const route *route; /* NULL if there is none */
    text name, version; /* the version's data is NULL unless the path has one */
    const op_info *op;  /* if the name is an op's */
    bool is_layer;      /* if it is `layer` */
} route_match;

/* Returns the route that the path names. The match points into `path`. */
route_match routes_find(const char *path);

/* Starts the route's input. Fails if the path names no route, or names a model that `models` lacks.
 */
bool routes_open(api_job *job, const char *path, const route_match *match, const model *models,
                 route_input *in_out);

/* Runs the route. `in` must have its fields, and in its style the format to use if they name none.
 */
bool routes_answer(api_job *job, const route *r, route_input *in, api_reply *out);

#endif
