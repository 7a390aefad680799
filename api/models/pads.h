/* A model file can pad a window with an attribute, or with a Pad node before it. These functions
 * make both look alike. */
#ifndef API_MODELS_PADS_H
#define API_MODELS_PADS_H

#include "api/models/outcome.h"

/* Makes each Pad node that only feeds a window that window's `pad`, if one call can say both. */
bool pads_attach(api_job *job, pipeline *p);

/* Adds the amounts and the fill of the step's `pad` to its settled call. If they turn out to pad
 * the batch or the channels, the call stays as it is. */
void pads_merge(const evaluation *e, const step *s, call *c);

/* If the step is a Pad node that pads only spatial axes, gives its outcome a window of one cell. */
bool pads_describe(const evaluation *e, const step *s, outcome *o);

/* Moves the padding of each `distant_pad` to its window's call. Those calls then describe the
 * layers for a report, and no longer fit their nodes. */
void pads_report_distant(evaluation *e);

#endif
