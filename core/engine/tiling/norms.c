#include "core/engine/tiling/norms.h"

#include "core/base/arith.h"
#include "core/engine/tiling/redo.h"

#include <math.h>

/* At worst an element takes a call to pow(). */
enum { STEPS_PER_POWER = 16, POWERS_PER_CALL = SP_STEPS_PER_CALL / STEPS_PER_POWER };

/* Measured, in units of sp_plan_work(). */
static double work_per_power(const sp_plan *plan)
{
    double p = plan->problem.op.norm.p;
    if (p == 1 || p == 2)
        return 4;
    return plan->lane_type == SP_FLOAT32 ? 32 : 1024;
}

void sp_prepare_norm(const sp_plan *plan, sp_pass *pass, sp_tiling *tiling)
{
    const sp_problem *problem = &plan->problem;
    if (!problem->kind->takes_norm)
        return;
    pass->always_copies = true;
    double cells = 1; /* for each output */
    for (int i = 0; i < problem->op.rank; i++)
        cells *=
            (double)problem->geometry.axes[i].padded / (double)problem->geometry.axes[i].output;
    tiling->work += (cells + 1) * work_per_power(plan);
}

/* A view as runs of contiguous lanes: the axes that they do not span are walked through. */
typedef struct run_walk {
    int axes[SP_MAX_RANK + 1]; /* the innermost first */
    int64_t sizes[SP_MAX_RANK + 1];
    int spanned;
    int64_t length, count;
} run_walk;

static run_walk plan_walk(const sp_pass *pass, const sp_view *view)
{
    run_walk walk = {{SP_GROUP, SP_X, SP_Y, SP_Z}, .length = 1, .count = 1};
    if (pass->planar)
        walk = (run_walk){{SP_X, SP_Y, SP_Z, SP_GROUP}, .length = 1, .count = 1};
    for (int i = 0; i <= SP_MAX_RANK; i++) {
        int axis = walk.axes[i];
        int64_t size = walk.sizes[i] = axis == SP_GROUP ? view->channels : view->size[axis];
        int64_t step = axis == SP_GROUP ? view->channel_step : view->step[axis];
        bool continues = walk.spanned == i && (step == walk.length || size == 1);
        walk.spanned += continues;
        *(continues ? &walk.length : &walk.count) *= size;
    }
    return walk;
}

/* Sets `at` to where the lane with this number in the walk lies, and returns its offset. */
static int64_t locate_lane(const run_walk *walk, const sp_view *view, int64_t number,
                           int64_t at[SP_MAX_RANK + 1])
{
    for (int i = 0; i <= SP_MAX_RANK; i++) {
        at[walk->axes[i]] = number % walk->sizes[i];
        number /= walk->sizes[i];
    }
    return sp_view_offset(view, at);
}

void sp_raise_patch(const sp_tile *tile, const sp_patch *patch)
{
    const sp_plan *plan = tile->plan;
    if (!plan->problem.kind->takes_norm)
        return;
    /* The gaps between its rows are raised too, which does no harm. */
    sp_view packed = patch->view;
    int64_t count = sp_view_pack(&packed, tile->pass);
    for (int64_t done = 0; done < count; done += POWERS_PER_CALL) {
        int64_t batch = sp_min(count - done, POWERS_PER_CALL);
        if (!sp_spend(tile->meter, batch * STEPS_PER_POWER))
            return;
        plan->kernels->raise_to_power(packed.data + done * plan->lane_size, batch,
                                      &plan->problem.op.norm);
    }
}

/* Looks for the kernel's marks among `count` lanes of the walk, from number `first` on. */
static void redo_marked_outputs(const sp_tile *tile, const sp_view *canvas, const run_walk *walk,
                                int64_t first, int64_t count)
{
    for (int64_t i = first; i < first + count && sp_spend(tile->meter, STEPS_PER_POWER); i++) {
        int64_t at[SP_MAX_RANK + 1], offset = locate_lane(walk, canvas, i, at);
        if (sp_load(tile->plan->lane_type, canvas->data, offset).f == -INFINITY)
            sp_redo_output(tile, canvas, at);
    }
}

void sp_root_canvas(const sp_tile *tile, const sp_view *canvas, double scale)
{
    const sp_plan *plan = tile->plan;
    if (!plan->problem.kind->takes_norm)
        return;
    sp_view outputs = *canvas;
    outputs.size[SP_X] = tile->count[SP_X]; /* a canvas may be wider than its tile */
    run_walk walk = plan_walk(tile->pass, &outputs);
    for (int64_t run = 0; run < walk.count; run++) {
        for (int64_t done = 0; done < walk.length; done += POWERS_PER_CALL) {
            int64_t first = run * walk.length + done, at[SP_MAX_RANK + 1];
            int64_t batch = sp_min(walk.length - done, POWERS_PER_CALL);
            if (!sp_spend(tile->meter, (batch + 4) * STEPS_PER_POWER))
                return;
            char *sums = outputs.data + locate_lane(&walk, &outputs, first, at) * plan->lane_size;
            if (plan->kernels->take_roots(sums, batch, plan->problem.op.norm.p, scale))
                redo_marked_outputs(tile, &outputs, &walk, first, batch);
        }
    }
}

void sp_root_pooled_canvas(const sp_tile *tile, const sp_view *canvas)
{
    const sp_problem *problem = &tile->plan->problem;
    sp_root_canvas(tile, canvas, problem->op.norm.rescales ? (double)problem->filter_taps : 1);
}
