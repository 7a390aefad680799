/* Transforms and measures the filter of a Winograd convolution. */
#ifndef SP_WINOGRAD_FILTER_H
#define SP_WINOGRAD_FILTER_H

#include "core/engine/algorithms/winograd_form.h"

/* Each point of a panel holds this many rows of weights: form.depth, and a spare one as a stagger.
 */
int64_t sp_point_rows(const sp_pass *pass);

/* Describes the transform of `count` rows from row `first` on, which must belong to one piece. */
sp_transform sp_filter_transform(const sp_plan *plan, const sp_pass *pass, sp_panel panel,
                                 int64_t first, int64_t count, float *points);

/* Packs the filter for both methods and measures it, or shares what another pass or plan has. */
bool sp_winograd_pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights);

#endif
