/* Someone's own output of a call. */
#ifndef API_DIAGNOSIS_CANDIDATE_H
#define API_DIAGNOSIS_CANDIDATE_H

#include "api/calls/call.h"
#include "api/diagnosis/rounding.h"

typedef struct candidate {
    tensor values;
    /* Its spatial sizes, if its shape can be read in that sp_layout. */
    bool readable[2];
    int64_t sizes[2][SP_MAX_RANK];
    /* The call's layout, unless the shape shows that the candidate has the other. */
    sp_layout layout;
} candidate;

/* `values` may be NULL, which is an error. */
bool candidate_read(const call *c, const field *values, candidate *out);

/* Whether the candidate, read in `layout`, has the spatial sizes of the call's output. */
bool candidate_has_sizes(const call *c, const candidate *theirs, sp_layout layout);

static inline sp_layout other_layout(sp_layout layout)
{
    return layout == SP_CHANNELS_LAST ? SP_CHANNELS_FIRST : SP_CHANNELS_LAST;
}

#endif
