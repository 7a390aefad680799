/* Whether one tensor is another with each channel scaled and shifted. */
#ifndef API_PORTS_FIT_H
#define API_PORTS_FIT_H

#include "api/ports/reading.h"

typedef struct channel_fit {
    bool holds; /* theirs = ours x factor + offset, in each channel */
    bool has_one_factor, has_one_offset;
    /* Those of the first channel that has any. A factor near 1 is 1, and an offset near 0 is 0. */
    double factor, offset;
    double least_factor, most_factor;
} channel_fit;

/* Whether a few cells of a few channels allow it. `axis` is that of our channels. */
bool fit_probe(const reading *ours, const reading *theirs, arrangement a, int axis);

/* Cells that a ReLU or a ReLU6 may have clipped are left out. With an `axis` of -1, the whole
 * tensor is one channel. */
bool fit_channels(api_job *job, const reading *ours, const reading *theirs, arrangement a, int axis,
                  const allowance *allowed, channel_fit *out);

#endif
