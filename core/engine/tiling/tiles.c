#include "core/engine/tiling/tiles.h"

#include "core/base/arith.h"
#include "core/engine/tiling/patch.h"

#include <assert.h>
#include <math.h>

/* In units of sp_plan_work(). */
#define MOVE_WORK 2.0          /* to read or write one byte that is not in cache */
#define TILE_WORK 0x1p14       /* to place a tile and open its patch and canvas */
#define MOST_TILE_WORK 0x1p29  /* about 10 ms; a helper that leaves the run wastes its tile */
#define LEAST_TILE_WORK 0x1p19 /* about 10 us, below which sharing out costs more than it saves */

enum { TILES_PER_THREAD = 4, NOMINAL_THREADS = 4, STEPS_PER_REFINEMENT = 256 };

size_t sp_reserve(sp_pass *pass, int64_t count, int64_t size)
{
    size_t offset = pass->slots.end;
    pass->slots.end += (size_t)sp_round_up(sp_times(count, size), SP_ALIGNMENT);
    return offset;
}

static int64_t body_of(const sp_cuts *cuts)
{
    return cuts->total - cuts->head - cuts->tail;
}

static int64_t body_pieces(const sp_cuts *cuts)
{
    return cuts->pieces - (cuts->head > 0) - (cuts->tail > 0);
}

/* Where body piece `number` starts. The last one also takes what is left of a whole `align`. */
static int64_t body_start(const sp_cuts *cuts, int64_t number)
{
    int64_t pieces = body_pieces(cuts), units = body_of(cuts) / cuts->align;
    if (number == pieces)
        return cuts->head + body_of(cuts);
    return cuts->head + (units / pieces * number + sp_min(number, units % pieces)) * cuts->align;
}

static void cut_body(sp_cuts *cuts, int64_t pieces)
{
    cuts->pieces = pieces + (cuts->head > 0) + (cuts->tail > 0);
    int64_t first = body_start(cuts, 1) - cuts->head;
    int64_t last = body_start(cuts, pieces) - body_start(cuts, pieces - 1);
    cuts->largest = sp_max(sp_max(first, last), sp_max(cuts->head, cuts->tail));
}

void sp_place_tile(sp_tile *tile, int64_t number)
{
    /* By layout, innermost first, so that consecutive tiles are neighbours in memory. */
    static const int orders[2][SP_TILE_AXES] = {{SP_GROUP, SP_X, SP_Y, SP_OUT, SP_Z},
                                                {SP_X, SP_Y, SP_OUT, SP_GROUP, SP_Z}};
    for (int i = 0; i < SP_TILE_AXES; i++) {
        int axis = orders[tile->plan->problem.op.input.layout][i];
        const sp_cuts *cuts = &tile->pass->cuts[axis];
        int64_t first = 0, end = cuts->total;
        if (cuts->pieces > 1) {
            int64_t piece = number % cuts->pieces - (cuts->head > 0);
            number /= cuts->pieces;
            first = piece < 0 ? 0 : body_start(cuts, piece);
            end = piece == body_pieces(cuts) ? end : body_start(cuts, piece + 1);
        }
        tile->first[axis] = first;
        tile->count[axis] = end - first;
    }
    assert(number < tile->pass->images);
    tile->image = number;
}

/* Peels off the outputs whose windows reach outside the input, if that leaves most of them. */
static void peel(sp_cuts *cuts, const sp_line *line, int64_t thinnest)
{
    int64_t reach = line->origin + (line->taps - 1) * line->dilation;
    int64_t head = sp_ceil_div(-line->origin, line->stride);
    int64_t tail = line->outputs - sp_ceil_div(line->input - reach, line->stride);
    head = head > 0 ? sp_round_up(head, thinnest) : 0;
    tail = tail > 0 ? sp_round_up(tail, thinnest) : 0;
    if (4 * (head + tail) <= line->outputs) {
        cuts->head = head;
        cuts->tail = tail;
    }
}

typedef struct tile_size {
    int64_t tiles, pixels; /* pixels, bytes and work are those of the largest tile */
    double bytes, work;
} tile_size;

static tile_size measure_tiles(const sp_plan *plan, const sp_pass *pass, const sp_tiling *tiling)
{
    const sp_cuts *cuts = pass->cuts;
    tile_size t = {.tiles = pass->images,
                   .pixels = cuts[SP_Z].largest * cuts[SP_Y].largest * cuts[SP_X].largest};
    for (int axis = 0; axis < SP_TILE_AXES; axis++)
        t.tiles *= cuts[axis].pieces;
    double outputs = (double)(t.pixels * cuts[SP_GROUP].largest * cuts[SP_OUT].largest);
    t.bytes = ((double)sp_largest_patch(plan, pass) + outputs) * (double)plan->lane_size;
    t.work = outputs * tiling->work + t.bytes * MOVE_WORK;
    return t;
}

/* Cuts one axis into `factor` times the pieces, as far as the tiling allows. */
static bool refine(sp_pass *pass, const sp_tiling *tiling, int axis, double factor, int64_t pixels)
{
    sp_cuts *cuts = &pass->cuts[axis];
    int64_t least = sp_max(tiling->least[axis], 1);
    if (axis <= SP_X)
        least = sp_max(least, sp_ceil_div(tiling->least_pixels, pixels / cuts->largest));
    int64_t most = body_of(cuts) / sp_round_up(least, cuts->align);
    if (most <= body_pieces(cuts))
        return false;
    double wanted = (double)body_pieces(cuts) * factor + 1;
    cut_body(cuts, wanted < (double)most ? (int64_t)wanted : most);
    return true;
}

/* Refines the first axis that allows it, if the tiles are too large or too few. */
static bool improve(const sp_plan *plan, sp_pass *pass, const sp_tiling *tiling)
{
    static const int orders[2][SP_TILE_AXES] = {{SP_Z, SP_Y, SP_X, SP_GROUP, SP_OUT},
                                                {SP_Z, SP_GROUP, SP_Y, SP_X, SP_OUT}};
    tile_size t = measure_tiles(plan, pass, tiling);
    double too_wide = t.bytes / (double)tiling->bytes, too_long = t.work / MOST_TILE_WORK;
    int64_t tiles = t.tiles * plan->pass_count;
    int64_t threads = tiling->ignores_threads ? NOMINAL_THREADS : plan->threads;
    bool uneven = tiles < TILES_PER_THREAD * threads && tiles % threads != 0;
    bool share = uneven && t.work > 2 * LEAST_TILE_WORK;
    if (too_wide <= 1 && too_long <= 1 && !share)
        return false;

    double factor = too_wide > too_long ? too_wide : too_long;
    for (int i = 0; i < SP_TILE_AXES; i++) {
        int axis = orders[pass->planar][i];
        /* Each part of a group reads the whole patch, so cutting it saves no cache. */
        if (axis == SP_OUT && (!tiling->one_group || (too_long <= 1 && !share)))
            continue;
        double step = axis == SP_OUT ? too_long : factor;
        if (refine(pass, tiling, axis, step > 1 ? step : 1, t.pixels))
            return true;
    }
    return false;
}

/* Patches overlap and hold padding, so they may be far larger than the input. */
static double estimate_work(const sp_plan *plan, const sp_pass *pass, const sp_tiling *tiling)
{
    const sp_geometry *geometry = &plan->problem.geometry;
    double outputs = (double)pass->images, full_tiles = (double)pass->images;
    for (int axis = 0; axis < SP_TILE_AXES; axis++) {
        const sp_cuts *cuts = &pass->cuts[axis];
        outputs *= (double)(axis == SP_X ? sp_max(cuts->total, pass->min_width) : cuts->total);
        full_tiles *= (double)cuts->total / (double)cuts->largest;
    }
    double read = fmax(full_tiles * (double)sp_largest_patch(plan, pass),
                       (double)geometry->input_count / (double)plan->pass_count);
    double written = fmax(outputs, (double)geometry->output_count / (double)plan->pass_count);
    return outputs * tiling->work + (read + written) * (double)plan->lane_size * MOVE_WORK +
           (double)pass->tiles * TILE_WORK;
}

void sp_cut(sp_plan *plan, sp_pass *pass, const sp_tiling *tiling)
{
    const sp_problem *problem = &plan->problem;
    for (int axis = 0; axis < SP_TILE_AXES; axis++) {
        sp_cuts *cuts = &pass->cuts[axis];
        *cuts = (sp_cuts){.align = sp_max(tiling->align[axis], 1)};
        cuts->total = axis <= SP_X     ? pass->lines[axis].outputs
                      : axis == SP_OUT ? problem->group_out
                                       : problem->geometry.groups;
        if (axis <= SP_X && tiling->peel_borders && sp_can_read_in_place(plan, pass))
            peel(cuts, &pass->lines[axis], cuts->align);
        cut_body(cuts, axis == SP_GROUP && tiling->one_group ? cuts->total : 1);
    }
    while (sp_spend(plan->meter, STEPS_PER_REFINEMENT))
        if (!improve(plan, pass, tiling))
            break;

    tile_size t = measure_tiles(plan, pass, tiling);
    pass->tiles = t.tiles;
    plan->work += estimate_work(plan, pass, tiling);

    int64_t patch = sp_largest_patch(plan, pass), canvas = sp_largest_canvas(pass);
    pass->slots.patch = sp_reserve(pass, patch, plan->lane_size);
    pass->slots.canvas = sp_reserve(pass, canvas, sp_max(plan->lane_size, plan->output.size));
    if (sp_narrows_output(plan))
        pass->slots.addend = sp_reserve(pass, canvas, plan->lane_size);
    if (pass->masked)
        pass->slots.mask = sp_reserve(pass, patch, plan->lane_size);
    if (sp_min(plan->input.size, plan->output.size) < plan->lane_size)
        pass->slots.narrow = sp_reserve(pass, sp_max(patch, canvas), sizeof(uint16_t));
}
