/* Transforms and measures the filter of a Winograd convolution. */
#ifndef SP_WINOGRAD_FILTER_H
#define SP_WINOGRAD_FILTER_H

#include "core/engine/algorithms/winograd.h"

/* Whether the plan holds the transformed filter, and does not make it as it is used. */
bool sp_keeps_points(const sp_plan *plan);

/* Each point of a panel holds this many rows of weights: all of form.depth if the plan keeps them,
 * or else a few, and one spare row for a stagger. */
int64_t sp_point_rows(const sp_plan *plan, const sp_pass *pass);

/* Describes the transform of `count` rows from row `first` on, which must belong to one piece. */
sp_transform sp_filter_transform(const sp_plan *plan, const sp_pass *pass, sp_panel panel,
                                 int64_t first, int64_t count, float *points);

/* Packs the filter for both methods and measures it, or shares what another pass or plan has. */
bool sp_winograd_pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights);

#endif
