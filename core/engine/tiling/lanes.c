#include "core/engine/tiling/lanes.h"

#include "core/base/arith.h"
#include "core/engine/tiling/passes.h"

/* Leaves room in a 512 kB second-level cache for the intermediate results of a separable window. */
enum { TILE_BYTES = 192 << 10 };

sp_fold_op sp_fold_op_of(const sp_problem *problem)
{
    static const sp_fold_op folds[] = {[SP_WINDOW_SUM] = SP_FOLD_SUM,
                                       [SP_WINDOW_MAX] = SP_FOLD_MAX,
                                       [SP_WINDOW_MIN] = SP_FOLD_MIN};
    if (problem->kind->takes_nan_rule && problem->op.nan_rule != SP_NAN_IGNORED)
        return SP_FOLD_MAX_OR_NAN;
    return folds[problem->kind->reduction];
}

bool sp_prefers_planes(const sp_plan *plan)
{
    const sp_problem *problem = &plan->problem;
    int64_t lanes = plan->kernels->lanes, channels = problem->op.channels;
    if (problem->group_in > 1 || problem->group_out > 1 || channels == 1)
        return true;
    if (problem->op.input.layout == SP_CHANNELS_LAST)
        return false;
    /* Short rows waste lanes, and are worth transposing if there are enough channels. */
    int64_t row = sp_outputs_in_row(problem);
    if (channels >= lanes)
        return row >= 3 * lanes;
    bool is_strided = problem->op.axes[problem->op.rank - 1].stride > 1;
    return is_strided || row >= sp_min(channels, lanes / 2);
}

sp_tiling sp_choose_lane_axis(const sp_plan *plan, sp_pass *pass)
{
    const sp_problem *problem = &plan->problem;
    int64_t lanes = plan->kernels->lanes, channels = problem->op.channels;
    int64_t per_line = pass->line_lanes;
    pass->planar = sp_prefers_planes(plan);
    /* A few channels that end in part of a vector are better taken with the whole row. */
    bool wastes_lanes = channels % lanes != 0 && channels < 4 * lanes &&
                        pass->lines[SP_X].stride == 1 &&
                        pass->lines[SP_X].outputs >= lanes / sp_gcd(lanes, channels);
    pass->contiguous_rows = pass->planar || channels < lanes || wastes_lanes;

    sp_tiling tiling = {.bytes = TILE_BYTES, .align[SP_Y] = 4, .least[SP_Y] = 8};
    if (pass->planar) {
        pass->min_width = lanes;
        tiling.least[SP_X] = 128 * per_line;
        if (problem->op.input.layout ==
            SP_CHANNELS_LAST) /* use all of each cache line that is read */
            tiling.align[SP_GROUP] = sp_ceil_div(per_line, problem->group_in);
    } else if (pass->contiguous_rows) {
        pass->min_width = lanes / sp_gcd(lanes, channels); /* the cells in whole vectors */
        tiling.least[SP_X] = 256 * per_line / channels;
        tiling.least[SP_GROUP] = channels;
    } else {
        /* A small window waits on memory, which whole cells stream best. A large one rereads its
         * cells, which few channels keep in cache. */
        bool small = sp_pass_taps(pass) <= 9;
        tiling.least[SP_X] = small ? 64 : 24;
        tiling.align[SP_GROUP] = per_line;
        tiling.least[SP_GROUP] = (small ? 16 : 4) * per_line;
    }
    tiling.align[SP_X] = pass->min_width;
    /* Below this, the extra tiles cost more than copying everything. */
    int64_t row_bytes = pass->lines[SP_X].outputs * (pass->planar ? 1 : channels) * plan->lane_size;
    tiling.peel_borders =
        row_bytes >= 4096 && pass->lines[SP_X].outputs >= 8 * (pass->lines[SP_X].taps - 1);
    return tiling;
}

int64_t sp_count_slices(const sp_tile *tile, const sp_view *view)
{
    return view->size[SP_Z] * (tile->pass->planar ? view->channels : 1);
}

sp_grid sp_slice(const sp_tile *tile, const sp_view *view, int64_t depth, int64_t number)
{
    int64_t channel = depth == 1 ? number : number / depth, z = number - channel * depth;
    int64_t offset = channel * view->channel_step + z * view->step[SP_Z];
    return (sp_grid){view->data + offset * tile->plan->lane_size, view->step[SP_Y],
                     view->step[SP_X]};
}

sp_sweep sp_shape_sweep(const sp_tile *tile, const sp_view *in, const sp_view *out)
{
    int64_t cell = tile->pass->planar ? 1 : out->channels;
    bool joined = in->step[SP_X] == cell && out->step[SP_X] == cell;
    return (sp_sweep){.rows = out->size[SP_Y],
                      .cells = joined ? 1 : out->size[SP_X],
                      .length = joined ? out->size[SP_X] * cell : cell};
}

sp_window_axis sp_describe_axis(const sp_tile *tile, const sp_patch *patch, int axis)
{
    const sp_track *track = &patch->tracks[axis];
    return (sp_window_axis){.outputs = tile->count[axis],
                            .taps = tile->pass->lines[axis].taps,
                            .per_output = track->per_output,
                            .per_tap = track->per_tap,
                            .omitted = patch->omitted[axis],
                            .stored = patch->view.size[axis]};
}
