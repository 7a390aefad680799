/* The Accept header. */
#ifndef API_ACCEPT_H
#define API_ACCEPT_H

#include "text.h"

/* How much a client wants one media type. */
typedef struct preference {
    double quality;  /* 0 if the type is not acceptable */
    int specificity; /* of the entry that decided: 3 names the type, 2 its family, 1 any type */
    int position;    /* of that entry in the header */
} preference;

/* Parameters of `media_type`, such as a charset, are ignored. */
preference accept_preference(const char *header, const char *media_type);

/* Whether the client wants `a` strictly more than `b`. */
bool accept_prefers(preference a, preference b);

#endif
