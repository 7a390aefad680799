/* Facts about an op that several algorithms use to say whether they apply, and at what cost. */
#ifndef SP_COSTS_H
#define SP_COSTS_H

#include "core/engine/tiling/plan.h"

/* What one output reads of one input channel. */
typedef struct sp_window_size {
    double taps;
    double new_cells;      /* the cells that the output before it did not read */
    double separable_taps; /* the loads if the window is folded axis by axis, where that is fewer */
} sp_window_size;

sp_window_size sp_measure_window(const sp_problem *problem);

/* What it costs, as for sp_algorithm, to copy a convolution's input into planes and its output out
 * of them. */
double sp_cost_of_planar_patch(const sp_problem *problem);
double sp_cost_of_planar_canvas(const sp_problem *problem);

/* The cycles that sp_choose_lane_axis() leads to in copying, for one vector of a pool's outputs. */
double sp_cost_of_lane_patch(const sp_plan *plan);

/* What every fast algorithm requires of a convolution. */
bool sp_can_tile_convolution(const sp_plan *plan, const sp_weights *weights);

/* Whether the result of a max pool depends on the order in which its taps are visited. */
bool sp_needs_tap_order(const sp_problem *problem);

#endif
