/* What the algorithms with independent lanes share: stencils, pooling and scanning. Their vectors
 * run along the channels of a cell, or along a row of cells. */
#ifndef SP_LANES_H
#define SP_LANES_H

#include "core/engine/tiling/patch.h"
#include "core/engine/tiling/tiles.h"

/* The fold that computes the op's reduction. Unless NaN is ignored, it lets any NaN show. */
sp_fold_op sp_fold_op_of(const sp_problem *problem);

/* Whether the vectors should run along the rows of each plane. */
bool sp_prefers_planes(const sp_plan *plan);

/* Sets the pass's planar, contiguous_rows and min_width, and returns a tiling to match, without its
 * work. */
sp_tiling sp_choose_lane_axis(const sp_plan *plan, sp_pass *pass);

/* A view is swept in slices: one for each z and, if the pass is planar, each channel. */
int64_t sp_count_slices(const sp_tile *tile, const sp_view *view);

/* Slice `number` of `view`, when the sweep's output has `depth` cells along z. */
sp_grid sp_slice(const sp_tile *tile, const sp_view *view, int64_t depth, int64_t number);

/* The rows, cells and length of a sweep from `in` to all of `out`; the rest is left zero. */
sp_sweep sp_shape_sweep(const sp_tile *tile, const sp_view *in, const sp_view *out);

/* One axis of a patch that keeps its strides, as a kernel takes it. */
sp_window_axis sp_describe_axis(const sp_tile *tile, const sp_patch *patch, int axis);

#endif
