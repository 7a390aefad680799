/* Weighted windows with few channels per group: depthwise and thin convolutions, dilation and
 * erosion. */
#include "core/base/arith.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/sweeps.h"
#include "core/kernels/box.h"

#include <math.h>

/* How many weights each tap has in the packed filter of one output plane, or of all channels. */
static int64_t weight_step(const sp_plan *plan, const sp_pass *pass)
{
    return pass->planar ? 1 : pass->min_width * plan->problem.op.channels;
}

/* Planar: [output channel][input channel][z][x][y]. Otherwise [z][x][y][cell][channel], repeated
 * for as many cells as make whole vectors. */
static bool pack(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    const sp_line *z = &pass->lines[SP_Z], *y = &pass->lines[SP_Y], *x = &pass->lines[SP_X];
    int64_t step = weight_step(plan, pass), size = plan->lane_size;
    int64_t channels = problem->geometry.out_channels, repeats = pass->planar ? 1 : pass->min_width;
    int64_t per_output = problem->group_in * sp_pass_taps(pass);
    int64_t channel_step = pass->planar ? per_output : 1;

    void *packed = sp_plan_allocate(plan, sp_times(per_output, channels * repeats), size);
    void *bias = sp_plan_allocate(plan, channels * repeats, size);
    if (!packed || !bias)
        return false;
    const sp_span spans[] = {
        {repeats, channels, 0},
        {problem->geometry.groups, problem->group_out * channel_step, problem->filter.group},
        {problem->group_out, channel_step, problem->filter.out},
        {problem->group_in, sp_pass_taps(pass), problem->filter.in},
        {z->taps, x->taps * y->taps * step, z->filter_step},
        {x->taps, y->taps * step, x->filter_step},
        {y->taps, step, y->filter_step},
    };
    sp_copy_box(plan->meter, plan->kernels, size, packed,
                (const char *)weights->filter + pass->filter_offset * size, spans, 7);
    if (weights->bias)
        sp_copy_box(plan->meter, plan->kernels, size, bias, weights->bias,
                    (sp_span[]){{repeats, channels, 0}, {channels, 1, 1}}, 2);
    pass->weights = packed;
    pass->bias = bias;
    return true;
}

static bool prepare_long_window(sp_plan *plan, sp_pass *pass)
{
    sp_reserve_totals(plan, pass);
    int64_t count = weight_step(plan, pass);
    void *zeros = sp_plan_allocate(plan, count, plan->lane_size);
    pass->no_bias = zeros;
    return zeros && sp_copy_run(plan->meter, plan->kernels, plan->lane_size, zeros, NULL, count);
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    const sp_problem *problem = &plan->problem;
    bool morphs = !sp_is_conv(problem->op.kind);
    /* A NaN stays one whatever is added, and loses every comparison. No integer does. */
    if (morphs && sp_dtype_kind(plan->lane_type) == 'f')
        plan->ignored.f = NAN;
    else
        pass->masked = morphs;

    sp_tiling tiling = sp_lay_lanes(plan, pass);
    int64_t taps = problem->group_in * sp_pass_taps(pass);
    tiling.work = (double)taps * (morphs ? 2 : 1.5) * (double)plan->lane_size / 4;
    sp_cut(plan, pass, &tiling);
    pass->slots.offsets = sp_reserve(pass, taps / pass->lines[SP_Y].taps, sizeof(int64_t));
    if (taps > SP_LONGEST_SUM && !prepare_long_window(plan, pass))
        return false;
    return pack(plan, pass, weights);
}

/* Lists the top tap of each column, in the order of the packed filter. */
static int64_t list_columns(const sp_tile *tile, const sp_patch *patch, int64_t *offsets)
{
    const sp_line *lines = tile->pass->lines;
    int64_t count =
        sp_patch_offsets(tile, patch, (int64_t[]){lines[SP_Z].taps, 1, lines[SP_X].taps}, offsets);
    int64_t total = count * tile->plan->problem.group_in;
    for (int64_t i = count; i < total && sp_spend(tile->meter, SP_STEPS_PER_OFFSET); i++)
        offsets[i] = offsets[i - count] + patch->view.channel_step;
    return total;
}

/* The kernel's cell is min_width of the pass's. A row that is no multiple of that ends with one
 * more, pulled back. */
static void sweep(const sp_tile *tile, const sp_patch *patch, sp_stencil *stencil, sp_grid in,
                  sp_grid out)
{
    int64_t unit = tile->pass->min_width, size = tile->plan->lane_size;
    int64_t width = sp_max(tile->count[SP_X], unit), whole = width / unit;
    for (int part = 0; part < (whole * unit < width ? 2 : 1); part++) {
        int64_t first = part ? width - unit : 0;
        char *start = (char *)in.data + first * in.cell * size;
        stencil->sweep.in = (sp_grid){start, in.row, in.cell * unit};
        stencil->sweep.out =
            (sp_grid){(char *)out.data + first * out.cell * size, out.row, out.cell * unit};
        stencil->sweep.mask = patch->mask ? patch->mask + (start - patch->view.data) : NULL;
        stencil->sweep.cells = part ? 1 : whole;
        sp_run_stencil(tile, stencil);
    }
}

static void run(const sp_tile *tile)
{
    const sp_plan *plan = tile->plan;
    const sp_problem *problem = &plan->problem;
    const sp_pass *pass = tile->pass;
    sp_patch patch = sp_patch_open(tile);
    sp_view in = sp_patch_by_output(&patch), canvas = sp_canvas_open(tile);
    int64_t *offsets = (int64_t *)(tile->scratch + pass->slots.offsets);

    sp_stencil stencil = {
        .sweep = {.rows = canvas.size[SP_Y],
                  .length = pass->min_width * (pass->planar ? 1 : canvas.channels),
                  .offsets = offsets,
                  .count = list_columns(tile, &patch, offsets),
                  .start = problem->identity},
        .op = problem->op.kind == SP_DILATION  ? SP_ADD_MAX
              : problem->op.kind == SP_EROSION ? SP_SUBTRACT_MIN
                                               : SP_MULTIPLY_ADD,
        .height = pass->lines[SP_Y].taps,
        .tap_row = patch.tracks[SP_Y].per_tap * patch.view.step[SP_Y],
        .weight_step = weight_step(plan, pass),
    };
    int64_t channel_weights = pass->planar ? stencil.sweep.count * stencil.height : 1;
    int64_t depth = canvas.size[SP_Z], planes = pass->planar ? canvas.channels : 1;
    for (int64_t plane = 0; plane < planes && !tile->meter->stopped; plane++) {
        int64_t channel = tile->first[SP_GROUP] * problem->group_out + plane;
        int64_t source = plane / problem->group_out * problem->group_in;
        stencil.weights = (const char *)pass->weights + channel * channel_weights * plan->lane_size;
        stencil.bias = (const char *)pass->bias + channel * plan->lane_size;
        for (int64_t z = 0; z < depth; z++)
            sweep(tile, &patch, &stencil, sp_slice(tile, &in, depth, source * depth + z),
                  sp_slice(tile, &canvas, depth, plane * depth + z));
    }
    sp_canvas_close(tile, &canvas);
}

const sp_algorithm sp_stencils = {.name = "stencil", .prepare = prepare, .run = run};
