/* Unweighted windows: max and average pools, and flat dilation and erosion.
 *
 * A small window is folded in one go. A larger one is folded axis by axis, and a long axis in
 * levels: first every 4 neighbouring taps, then every 4 of those results, and so on. Unlike a
 * running sum, that never lets a cell outside a window touch its result. */
#include "../arith.h"
#include "lanes.h"

enum { RADIX = 4, MOST_TERMS = 8, SMALL_WINDOW = 9 };

/* The pass's own slots. At most two levels and two partial sums are alive at a time. */
enum { BUFFERS = 4, DIVISORS = BUFFERS, ROW_DIVISORS };

static bool in_one_go(const sp_pass *pass)
{
    bool overlaps = false;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        const sp_line *line = &pass->lines[axis];
        overlaps |=
            line->stride < line->taps * line->dilation && line->taps > 1 && line->outputs > 1;
    }
    /* Without overlap no partial result is used twice, but the offsets must stay few. */
    return sp_pass_taps(pass) <= (overlaps ? SMALL_WINDOW : 64);
}

/* Whether `terms` terms along this axis are worth another level. A level is computed at every
 * cell, which pays only if outputs are close together. */
static bool worth_a_level(const sp_pass *pass, int axis, int64_t terms)
{
    const sp_line *line = &pass->lines[axis];
    int64_t spacing = line->stride / sp_gcd(line->stride, line->dilation);
    if (line->outputs < RADIX || (spacing > 1 && axis == SP_X && pass->flat))
        return false;
    return terms > MOST_TERMS * spacing;
}

static double count_terms(const sp_pass *pass)
{
    if (in_one_go(pass))
        return (double)sp_pass_taps(pass);
    double total = 0;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        const sp_line *line = &pass->lines[axis];
        double cells = (double)sp_min(line->taps, line->stride + line->taps / line->outputs);
        int64_t terms = line->taps;
        total *= cells; /* the earlier axes were folded at each of them */
        for (; worth_a_level(pass, axis, terms); terms /= RADIX)
            total += 2 * RADIX * cells;
        total += (double)terms;
    }
    return total;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    (void)weights;
    sp_tiling tiling = sp_lay_lanes(plan, pass);
    int64_t offsets = in_one_go(pass) ? sp_pass_taps(pass) : RADIX;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        /* Neighbouring tiles both fold the cells between them: keep those a minority. */
        const sp_line *line = &pass->lines[axis];
        tiling.least[axis] = sp_max(tiling.least[axis], 4 * (line->taps - 1) / line->stride);
        offsets = sp_max(offsets, line->taps);
    }
    tiling.work = count_terms(pass) * (double)plan->lane_size / 2;
    sp_cut(plan, pass, &tiling);

    pass->slots.offsets = sp_reserve(pass, offsets, sizeof(int64_t));
    for (int i = 0; i < BUFFERS && !in_one_go(pass); i++)
        pass->slots.own[i] = sp_reserve(pass, sp_largest_patch(plan, pass), plan->lane_size);
    if (plan->problem.op.kind == SP_AVG_POOL) {
        int64_t rows = pass->cuts[SP_Y].largest;
        int64_t width = sp_max(pass->cuts[SP_X].largest, pass->min_width);
        int64_t cell = pass->planar ? 1 : pass->cuts[SP_GROUP].largest;
        pass->slots.own[DIVISORS] = sp_reserve(pass, width * cell, plan->lane_size);
        pass->slots.own[ROW_DIVISORS] = sp_reserve(pass, rows, plan->lane_size);
    }
    return true;
}

/* ---- Divisors ---- */

/* The cells that count along one axis of a window; 1 for none, since their sum is 0 anyway. */
static double count_cells(const sp_tile *tile, int axis, int64_t output)
{
    const sp_op *op = &tile->plan->problem.op;
    const sp_line *line = &tile->pass->lines[axis];
    if (op->divisor)
        return axis == SP_X ? (double)op->divisor : 1;
    bool filled = op->fill != SP_FILL_IGNORED;
    int64_t start = line->origin + (tile->first[axis] + output) * line->stride;
    int64_t room = line->input + (filled ? line->after : 0) - start;
    if (start >= 0 && room > (line->taps - 1) * line->dilation)
        return (double)line->taps;
    int64_t first = filled ? 0 : sp_max(sp_ceil_div(-start, line->dilation), 0);
    return (double)sp_max(sp_min(sp_ceil_div(room, line->dilation), line->taps) - first, 1);
}

/* Writes scale x count_cells() `repeats` times for each of `outputs` outputs. */
static const void *list_divisors(const sp_tile *tile, int slot, int axis, int64_t outputs,
                                 int64_t repeats, double scale)
{
    const sp_plan *plan = tile->plan;
    char *list = tile->scratch + tile->pass->slots.own[slot];
    for (int64_t first = 0, end; first < outputs; first = end) {
        double cells = count_cells(tile, axis, first);
        for (end = first + 1; end < outputs && count_cells(tile, axis, end) == cells;)
            end++;
        sp_scalar element;
        sp_store(plan->lane_type, &element, 0, (sp_scalar){.f = cells * scale});
        plan->kernels->copy(list + first * repeats * plan->lane_size, &element,
                            (sp_span[]){{1, 0, 0}, {1, 0, 0}, {(end - first) * repeats, 1, 0}});
    }
    return list;
}

/* ---- Folding ---- */

typedef struct step {
    sp_view in, out, seed; /* `in` has steps from output to output; seed.data may be NULL */
    int64_t count;         /* of the offsets in scratch */
    bool last;
} step;

static int64_t *offsets_of(const sp_tile *tile)
{
    return (int64_t *)(tile->scratch + tile->pass->slots.offsets);
}

static sp_fold_op fold_op(const sp_op *op)
{
    if (op->kind == SP_MAX_POOL && op->nan_rule == SP_NAN_PROPAGATES)
        return SP_FOLD_MAX_OR_NAN;
    return op->kind == SP_AVG_POOL  ? SP_FOLD_SUM
           : op->kind == SP_EROSION ? SP_FOLD_MIN
                                    : SP_FOLD_MAX;
}

static void take_step(const sp_tile *tile, const step *s)
{
    const sp_problem *problem = &tile->plan->problem;
    sp_fold fold = {.sweep = sp_shape_sweep(tile, &s->in, &s->out), .op = fold_op(&problem->op)};
    fold.sweep.offsets = offsets_of(tile);
    fold.sweep.count = s->count;
    fold.sweep.start = problem->identity;
    bool divides = s->last && fold.op == SP_FOLD_SUM;
    if (divides)
        fold.divisors = list_divisors(tile, DIVISORS, SP_X, s->out.size[SP_X],
                                      tile->pass->planar ? 1 : s->out.channels, 1);

    int64_t depth = s->out.size[SP_Z];
    double listed_for = 0;
    for (int64_t slice = 0; slice < sp_count_slices(tile, &s->out); slice++) {
        fold.sweep.in = sp_slice(tile, &s->in, depth, slice);
        fold.sweep.out = sp_slice(tile, &s->out, depth, slice);
        if (s->seed.data)
            fold.seed = sp_slice(tile, &s->seed, depth, slice);
        if (divides && count_cells(tile, SP_Z, slice % depth) != listed_for) {
            listed_for = count_cells(tile, SP_Z, slice % depth);
            fold.row_divisors =
                list_divisors(tile, ROW_DIVISORS, SP_Y, s->out.size[SP_Y], 1, listed_for);
        }
        tile->plan->kernels->fold(&fold);
    }
}

/* One axis, part way through its levels. */
typedef struct climb {
    const sp_tile *tile;
    const sp_track *track;
    int axis;
    int64_t outputs;
    sp_view level; /* each cell holds the fold of `width` taps */
    int64_t width;
    sp_view leftover; /* sums: the taps at the window's end that the level cannot cover */
} climb;

/* A buffer that holds nothing still needed, shaped like the level but for `size` on the axis. */
static sp_view free_buffer(const climb *c, int64_t size)
{
    sp_view view = c->level;
    view.size[c->axis] = size;
    sp_view_pack(&view, c->tile->pass);
    const size_t *slot = c->tile->pass->slots.own;
    do
        view.data = c->tile->scratch + *slot++;
    while (view.data == c->level.data || view.data == c->leftover.data);
    return view;
}

/* Folds, for each output, the level's terms from `first` to `end`; none starts after tap `limit`.
 */
static void fold_terms(const climb *c, sp_view out, int64_t first, int64_t end, int64_t limit,
                       bool last)
{
    step s = {.in = c->level, .out = out, .seed = c->leftover, .count = end - first, .last = last};
    s.in.step[c->axis] *= c->track->per_output;
    for (int64_t term = first; term < end; term++)
        offsets_of(c->tile)[term - first] =
            sp_track_tap(c->track, sp_min(term * c->width, limit)) * c->level.step[c->axis];
    take_step(c->tile, &s);
}

static void climb_level(climb *c)
{
    int64_t gap = c->width * c->track->per_tap;
    step s = {.in = c->level, .count = RADIX};
    s.out = free_buffer(c, c->level.size[c->axis] - (RADIX - 1) * gap);
    for (int i = 0; i < RADIX; i++)
        offsets_of(c->tile)[i] = i * gap * c->level.step[c->axis];
    take_step(c->tile, &s);
    c->level = s.out;
    c->width *= RADIX;
}

/* Folds `from` along one axis, into `canvas` if that is given. */
static sp_view fold_axis(climb c, const sp_view *canvas)
{
    const sp_pass *pass = c.tile->pass;
    int64_t taps = pass->lines[c.axis].taps;
    bool sums = c.tile->plan->problem.op.kind == SP_AVG_POOL;
    while (worth_a_level(pass, c.axis, taps / c.width)) {
        int64_t terms = taps / c.width;
        if (sums && terms % RADIX != 0) {
            sp_view leftover = free_buffer(&c, c.outputs);
            fold_terms(&c, leftover, terms - terms % RADIX, terms, taps, false);
            c.leftover = leftover;
        }
        climb_level(&c);
    }
    /* A maximum may count a tap twice, so its last term simply overlaps the one before. */
    sp_view out = canvas ? *canvas : free_buffer(&c, c.outputs);
    fold_terms(&c, out, 0, sums ? taps / c.width : sp_ceil_div(taps, c.width), taps - c.width,
               canvas != NULL);
    return out;
}

static void run(const sp_tile *tile)
{
    const sp_line *lines = tile->pass->lines;
    const int64_t taps[] = {lines[SP_Z].taps, lines[SP_Y].taps, lines[SP_X].taps};
    sp_patch patch = sp_patch_open(tile);
    sp_view canvas = sp_canvas_open(tile);
    if (in_one_go(tile->pass)) {
        step s = {.in = sp_patch_by_output(&patch), .out = canvas, .last = true};
        s.count = sp_patch_offsets(&patch, taps, offsets_of(tile));
        take_step(tile, &s);
    } else {
        int last = taps[SP_X] > 1 ? SP_X : taps[SP_Y] > 1 ? SP_Y : SP_Z;
        sp_view view = patch.view;
        for (int axis = SP_Z; axis <= last; axis++) {
            climb c = {tile, &patch.tracks[axis], axis, canvas.size[axis], view, 1, {0}};
            if (taps[axis] > 1)
                view = fold_axis(c, axis == last ? &canvas : NULL);
        }
    }
    sp_canvas_close(tile, &canvas);
}

const sp_algorithm sp_pooling = {.name = "pooling", .prepare = prepare, .run = run};
