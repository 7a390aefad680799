/* Choices stand in a request where a value would: 1..4 is a range, 8..64:8 a range with a step, and
 * SAME|VALID or 1|3..5 a list of alternatives. Each is drawn anew for each case. */
#ifndef API_VECTORS_CHOICES_H
#define API_VECTORS_CHOICES_H

#include "api/request/form.h"
#include "api/vectors/dice.h"

enum { MOST_ALTERNATIVES = 256 }; /* in all lists of a request together */

typedef struct chooser {
    api_job *job;
    dice dice;
    /* The alternatives of all lists are numbered from 0, in the request's order. */
    int forced; /* the one to take in any case, or -1 */
    int passed; /* how many have been read */
    /* Set once the forced alternative is taken. They point into the request. */
    const char *forced_name;
    text forced_text;
} chooser;

bool choices_are_in(text t);

/* Copies the fields, and the members of each, with a value in the place of each choice. */
bool choices_draw(chooser *c, const form *given, form *drawn_out);

#endif
