/* The verbs of the command line. Each stands for one route. */
#ifndef SERVER_CLI_VERBS_H
#define SERVER_CLI_VERBS_H

typedef struct verb {
    const char *name;
    const char *route_suffix; /* what follows the subject in the route's path */
    const char *summary;      /* one line */
    const char *details;      /* its own flags, and examples */
} verb;

extern const verb verbs[]; /* ends with a NULL name */

const verb *verb_find(const char *name);

#endif
