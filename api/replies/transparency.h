/* Filters a picture that has transparency, so that its alpha moves with its colours.
 *
 * A blend is an op whose output is a weighted mean, a maximum or a minimum of its input. Blends are
 * run three times: on the colours multiplied by their alpha, on the alpha, and on an opaque
 * picture. The second result over the third is the new alpha, and the first over that alpha is the
 * new colour. So a transparent pixel's colour counts for nothing, and where a window is opaque the
 * result is what it would be without alpha. Every other op leaves the alpha where it is. */
#ifndef API_REPLIES_TRANSPARENCY_H
#define API_REPLIES_TRANSPARENCY_H

#include "api/models/evaluation.h"
#include "api/replies/results.h"

/* Sets *matters_out to whether the input is a picture with transparency that the reply will show,
 * and the request leaves the alpha to us. It may decode the picture. */
bool transparency_matters(api_job *job, const reply_style *style, const tensor *input,
                          bool *matters_out);

/* These are call_run() and evaluation_run() for a reply in this style. If the alpha moves, they
 * leave the new alpha in the input's picture. */
bool transparency_run_call(call *c, const reply_style *style);
bool transparency_run_evaluation(evaluation *e, const reply_style *style);

#endif
