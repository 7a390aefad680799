/* Finds the known name nearest to a mistyped one. */
#ifndef API_BASE_SPELLING_H
#define API_BASE_SPELLING_H

#include "api/base/text.h"

typedef struct spelling {
    text typed;
    const char *nearest; /* NULL until a near enough name has been offered */
    size_t distance;
} spelling;

/* Makes `known` the nearest name if it is nearer than those offered before, and at most half of its
 * letters differ. */
void spelling_offer(spelling *s, const char *known);

#endif
