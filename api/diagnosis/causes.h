/* The table of the mistakes that a diagnosis can name. */
#ifndef API_DIAGNOSIS_CAUSES_H
#define API_DIAGNOSIS_CAUSES_H

#include "api/diagnosis/cause.h"

/* Lists the variants of every cause, in the order in which they are preferred. */
bool causes_list(const computation *truth, const comparison *found, variants *out);

/* Gives `h` the one cause of `variant` too. */
void causes_combine(hypothesis *h, const hypothesis *variant);

/* Whether a reply would tell the two apart. */
bool causes_differ(const hypothesis *a, const hypothesis *b);

/* Whether its windows give other results than the call's. */
bool causes_change_windows(const hypothesis *h);

/* An object for each cause: its name, the value found, and its sentences. */
cJSON *causes_to_json(const call *c, const hypothesis *h);

#endif
