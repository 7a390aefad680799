#include "core/engine/algorithms/winograd_filter.h"

#include "core/base/arith.h"

#include <assert.h>
#include <math.h>

/* Measured: for up to this many blocks, a large filter is best transformed as it is used. */
enum { FEW_BLOCKS = 8, FEW_COLD_BLOCKS = 32 };

/* A transformed filter is up to four times the size. If few blocks share it, making it anew in
 * registers is quicker than fetching it. */
static bool keeps_points(const sp_plan *plan, const sp_winograd_form *form)
{
    const sp_geometry *geometry = &plan->problem.geometry;
    int64_t outputs = geometry->output_count / geometry->out_channels;
    int64_t few = plan->cold ? FEW_COLD_BLOCKS : FEW_BLOCKS;
    return geometry->filter_count <= SP_LARGE_FILTER ||
           outputs > few * form->block[SP_Y] * form->block[SP_X];
}

int64_t sp_point_rows(const sp_pass *pass)
{
    return sp_winograd_state_of(pass)->form.depth + 1;
}

sp_transform sp_filter_transform(const sp_plan *plan, const sp_pass *pass, sp_panel panel,
                                 int64_t first, int64_t count, float *points)
{
    const sp_winograd_state *state = pass->state;
    const sp_winograd_form *form = &state->form;
    int64_t channels = plan->problem.group_in, step = channels * panel.width;
    int64_t height = pass->lines[SP_Y].taps, width = pass->lines[SP_X].taps;
    sp_corner tap = sp_first_tap_of_piece(form, first / channels);
    float *taps = (float *)state->dense.weights + sp_pass_taps(pass) * channels * panel.place;
    taps += ((tap.at[SP_Z] * height + tap.at[SP_Y]) * width + tap.at[SP_X]) * step;
    sp_transform t = sp_describe_block(
        form, (sp_grid){taps + first % channels * panel.width, width * step, step},
        sp_min(height - tap.at[SP_Y], SP_PIECE_TAPS), sp_min(width - tap.at[SP_X], SP_PIECE_TAPS));
    t.points = points;
    t.point_step = sp_point_rows(pass) * panel.width;
    t.channels = count * panel.width;
    return t;
}

static bool pack_panel(const sp_plan *plan, const sp_pass *pass, sp_panel panel, float *points)
{
    enum { AT_ONCE = 64 }; /* input channels */
    int64_t channels = plan->problem.group_in;
    for (int64_t first = 0, count; first < sp_winograd_state_of(pass)->form.depth; first += count) {
        count = sp_min(channels - first % channels, AT_ONCE);
        if (!sp_spend(plan->meter, SP_POINTS * count * panel.width))
            return false;
        sp_transform part =
            sp_filter_transform(plan, pass, panel, first, count, points + first * panel.width);
        plan->kernels->transform_filter(&part);
    }
    return true;
}

/* Packs the transformed filter as [panel][point][piece][input channel][width]. */
static bool pack_points(sp_plan *plan, sp_pass *pass)
{
    const sp_problem *problem = &plan->problem;
    sp_winograd_state *state = pass->state;
    int64_t columns = sp_panel_at(plan, problem->geometry.groups, 0).place;
    int64_t rows = state->form.points * sp_point_rows(pass);
    float *points = sp_plan_allocate(plan, sp_times(columns, rows), sizeof(float));
    for (int64_t group = 0; points && group < problem->geometry.groups; group++) {
        for (int64_t first = 0; first < problem->group_out; first += plan->kernels->panel) {
            sp_panel panel = sp_panel_at(plan, group, first);
            if (!pack_panel(plan, pass, panel, points + rows * panel.place))
                return false;
        }
    }
    state->points = points;
    return points != NULL;
}

/* The largest, over the outputs, of rms(W) / mean(W), where W holds the sum of the weights'
 * magnitudes for each piece and input channel. It is 1 if they all weigh the same. */
static float measure_unevenness(const sp_plan *plan, const sp_pass *pass, sp_panel panel)
{
    enum { WIDEST_PANEL = 128 };
    assert(panel.width <= WIDEST_PANEL);
    double sums[WIDEST_PANEL] = {0}, squares[WIDEST_PANEL] = {0}, worst = 1;
    int64_t channels = plan->problem.group_in, depth = sp_winograd_state_of(pass)->form.depth;
    for (int64_t first = 0; first < depth && sp_spend(plan->meter, channels * panel.width);
         first += channels) {
        sp_transform piece = sp_filter_transform(plan, pass, panel, first, channels, NULL);
        plan->kernels->weigh_channels(&piece, panel.width, sums, squares);
    }
    for (int64_t out = 0; out < panel.channels; out++)
        if (sums[out] > 0)
            worst = fmax(worst, sqrt((double)depth * squares[out]) / sums[out]);
    return (float)worst;
}

static void measure_filter(const sp_plan *plan, const sp_pass *pass)
{
    sp_winograd_state *state = pass->state;
    for (int64_t group = 0; group < plan->problem.geometry.groups && !plan->meter->stopped; group++)
        for (int64_t first = 0; first < plan->problem.group_out; first += plan->kernels->panel)
            state->unevenness = fmaxf(
                state->unevenness, measure_unevenness(plan, pass, sp_panel_at(plan, group, first)));
}

bool sp_winograd_pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    sp_winograd_state *state = pass->state;
    /* The passes of a dilated op all use what the first one has. */
    bool is_first = pass == plan->passes;
    const sp_plan *owner = is_first ? plan->weights_owner : plan;
    if (owner) {
        sp_dense_share(plan, pass, owner);
        state->points = sp_winograd_state_of(owner->passes)->points;
        state->unevenness = sp_winograd_state_of(owner->passes)->unevenness;
    }
    if (!is_first || plan->is_resized)
        return true;
    if (!sp_dense_pack(plan, pass, weights))
        return false;
    if (owner)
        return true;
    measure_filter(plan, pass);
    return !keeps_points(plan, &state->form) || pack_points(plan, pass);
}
