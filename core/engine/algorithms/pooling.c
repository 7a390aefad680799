/* Unweighted windows: max and average pools, and flat dilation and erosion.
 *
 * A small window is folded in one go, and a larger one axis by axis. Across the lanes an axis can
 * slide (fold_tmpl.h). Along them it climbs levels: first every few neighbouring taps are folded,
 * then every few of those results. Unlike a running sum, neither lets a cell outside a window touch
 * its result. */
#include "core/base/arith.h"
#include "core/engine/tiling/divisors.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/sweeps.h"

#include <math.h>

enum { SMALL_WINDOW = 9, MOST_TERMS = 7, LARGEST_RADIX = 8, LEAST_SLIDE = 5 };

/* A piece's intermediate results should stay in the first-level cache. */
enum { PIECE_BYTES = 20 << 10, PIECE_CHANNEL_VECTORS = 4 };

/* The pass's own slots. The buffers are two for the axes' results, then one for each level. */
enum { BUFFERS, BUFFER_BYTES, DIVISORS, ROW_DIVISORS };

static bool in_one_go(const sp_pass *pass)
{
    bool overlaps = false;
    for (const sp_line *line = pass->lines; line <= pass->lines + SP_X; line++)
        overlaps |=
            line->stride < line->taps * line->dilation && line->taps > 1 && line->outputs > 1;
    /* Without overlap no partial result is used twice, but the offsets must stay few. */
    return sp_pass_taps(pass) <= (overlaps ? SMALL_WINDOW : 64);
}

/* Whether each column of a small window is folded once, for the three outputs that read it. */
static bool shares_columns(const sp_pass *pass)
{
    const sp_line *x = &pass->lines[SP_X];
    return !pass->flat && x->taps == 3 && x->stride == x->dilation && pass->lines[SP_Z].taps == 1;
}

static bool slides(const sp_pass *pass, int axis)
{
    const sp_line *line = &pass->lines[axis];
    return line->stride == line->dilation && line->taps >= LEAST_SLIDE &&
           line->taps <= pass->longest_slide && line->outputs > 1 && !(axis == SP_X && pass->flat);
}

/* How many of `terms` terms the next level should fold, or 0 if it is not worth one. A level is
 * computed at every cell, which pays only if outputs are close together. A phased track is
 * different: its first level folds one tap of each band, and from there on every cell is an output.
 */
static int64_t next_radix(const sp_pass *pass, int axis, int64_t terms)
{
    const sp_line *line = &pass->lines[axis];
    int64_t spacing = line->stride == 1 ? 1 : line->stride / sp_gcd(line->stride, line->dilation);
    bool phased = spacing > 1 && axis == SP_X && pass->flat;
    if (phased && terms < line->taps)
        spacing = 1;
    if (terms <= MOST_TERMS * spacing || line->outputs < 4 || slides(pass, axis))
        return 0;
    if (phased && terms == line->taps)
        return spacing;
    return sp_min((int64_t)ceil(sqrt((double)terms / (double)spacing)), LARGEST_RADIX);
}

/* Returns the loads per output, and sets *levels_out to the most that any axis climbs. */
static double count_loads(const sp_pass *pass, int64_t *levels_out)
{
    double total = 0;
    *levels_out = 0;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        const sp_line *line = &pass->lines[axis];
        double cells = (double)sp_min(line->taps, line->stride + line->taps / line->outputs);
        int64_t terms = line->taps, levels = 0;
        total *= cells; /* the earlier axes were folded at each of them */
        bool phased = axis == SP_X && pass->flat && line->stride > 1;
        double level_cells = phased ? cells / (double)line->stride : cells;
        for (int64_t radix; (radix = next_radix(pass, axis, terms)); terms /= radix, levels++)
            total += (double)radix * (level_cells + 1);
        total += slides(pass, axis) ? 3 + cells : (double)terms;
        *levels_out = sp_max(*levels_out, levels);
    }
    return in_one_go(pass) ? (double)sp_pass_taps(pass) : total;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    (void)weights;
    bool sums = plan->problem.op.kind == SP_AVG_POOL;
    sp_tiling tiling = sp_lay_lanes(plan, pass);
    pass->longest_slide = sums ? SP_LONGEST_FOLD : SP_LONGEST_SLIDE;
    int64_t levels, offsets = in_one_go(pass) ? sp_pass_taps(pass) : 1;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        /* Neighbouring tiles both read the cells between them: keep those a minority. */
        const sp_line *line = &pass->lines[axis];
        tiling.least[axis] =
            sp_max(tiling.least[axis], (line->taps < 64 ? 4 : 2) * (line->taps - 1) / line->stride);
        offsets = sp_max(offsets, line->taps);
    }
    pass->bare =
        plan->padding_is_idle && pass->lines[SP_Z].taps == 1 &&
        (in_one_go(pass) ? shares_columns(pass) : slides(pass, SP_Y) && pass->lines[SP_X].taps > 1);
    tiling.peel_borders &= !pass->bare;
    tiling.align[SP_Y] = 1;
    tiling.fixed = sums && !in_one_go(pass);
    tiling.work = count_loads(pass, &levels) * (double)plan->lane_size / 2;
    sp_cut(plan, pass, &tiling);

    size_t *own = pass->slots.own;
    pass->slots.offsets = sp_reserve(pass, offsets, sizeof(int64_t));
    if (offsets > SP_LONGEST_FOLD)
        sp_reserve_totals(plan, pass);
    if (!in_one_go(pass)) {
        int64_t bytes = sp_round_up(sp_largest_patch(plan, pass) * plan->lane_size, SP_ALIGNMENT);
        own[BUFFERS] = sp_reserve(pass, 3 + levels, bytes);
        own[BUFFER_BYTES] = (size_t)bytes;
    }
    if (sums) {
        int64_t width = sp_max(pass->cuts[SP_X].largest, pass->min_width);
        own[DIVISORS] = sp_reserve(pass, width * (pass->planar ? 1 : pass->cuts[SP_GROUP].largest),
                                   plan->lane_size);
        own[ROW_DIVISORS] = sp_reserve(pass, pass->cuts[SP_Y].largest, plan->lane_size);
    }
    return true;
}

/* ---- One step ---- */

/* Part of a tile, on its way from the patch to the canvas. */
typedef struct piece {
    sp_tile tile; /* with `first` at the piece's own corner */
    const sp_patch *patch;
    sp_view folded, canvas;
    sp_fold fold; /* what all steps share */
    int64_t *offsets;
    int64_t missing[SP_MAX_RANK]; /* as in sp_patch; negative if `folded` starts earlier */
    int results;                  /* how many axes have been folded into buffers */
} piece;

static sp_fold shape_fold(const piece *p, const sp_view *in, const sp_view *out, int64_t count)
{
    sp_fold fold = p->fold;
    fold.sweep = sp_shape_sweep(&p->tile, in, out);
    fold.sweep.offsets = p->offsets;
    fold.sweep.count = count;
    fold.sweep.start = p->tile.plan->problem.identity;
    return fold;
}

/* Folds the first `count` offsets from each cell of `in`. The canvas gets averages, not sums. */
static void take_step(const piece *p, const sp_view *in, const sp_view *out, int64_t count)
{
    const sp_tile *tile = &p->tile;
    sp_fold fold = shape_fold(p, in, out, count);
    char *row_divisors = tile->scratch + tile->pass->slots.own[ROW_DIVISORS];
    if (fold.op == SP_FOLD_SUM && out == &p->canvas)
        fold.row_divisors = row_divisors;
    if (fold.triples) {
        fold.sweep.cells = out->size[SP_X];
        fold.sweep.length = out->channels;
    }

    int64_t depth = out->size[SP_Z];
    double listed_for = 0;
    for (int64_t slice = 0; slice < sp_count_slices(tile, out) && !tile->meter->stopped; slice++) {
        fold.sweep.in = sp_slice(tile, in, depth, slice);
        fold.sweep.out = sp_slice(tile, out, depth, slice);
        double along_z = fold.row_divisors ? sp_count_cells(tile, SP_Z, slice % depth) : 0;
        if (along_z != listed_for)
            sp_list_divisors(tile, SP_Y, out->size[SP_Y], 1, along_z, row_divisors);
        listed_for = along_z;
        sp_run_fold(tile, &fold);
    }
}

static sp_view with_axes_swapped(sp_view view, int a, int b)
{
    sp_view swapped = view;
    swapped.size[a] = view.size[b];
    swapped.size[b] = view.size[a];
    swapped.step[a] = view.step[b];
    swapped.step[b] = view.step[a];
    return swapped;
}

/* The kernel slides along rows, so the axis takes their place. */
static void slide_axis(const piece *p, int axis, const sp_view *to)
{
    sp_view in = with_axes_swapped(p->folded, axis, SP_Y), out = with_axes_swapped(*to, axis, SP_Y);
    sp_fold fold = shape_fold(p, &in, &out, p->tile.pass->lines[axis].taps);
    fold.missing = p->missing[axis];
    fold.present = in.size[SP_Y];
    for (int64_t slice = 0; slice < sp_count_slices(&p->tile, &out) && !p->tile.meter->stopped;
         slice++) {
        fold.sweep.in = sp_slice(&p->tile, &in, out.size[SP_Z], slice);
        fold.sweep.out = sp_slice(&p->tile, &out, out.size[SP_Z], slice);
        sp_run_slide(&p->tile, &fold);
    }
}

/* ---- One axis ---- */

/* Buffer `number`, shaped like what is folded so far but for `size` on one axis. */
static sp_view buffer(const piece *p, int64_t number, int axis, int64_t size)
{
    const size_t *own = p->tile.pass->slots.own;
    sp_view view = p->folded;
    view.size[axis] = size;
    sp_view_pack(&view, p->tile.pass);
    view.data = p->tile.scratch + own[BUFFERS] + (size_t)number * own[BUFFER_BYTES];
    return view;
}

static void copy_folded(const piece *p, const sp_view *to)
{
    p->offsets[0] = 0;
    take_step(p, &p->folded, to, 1);
}

/* Folds `radix` terms of `width` taps each, at every cell of `level`. All levels have the same
 * steps. Those above a phased track have one band. */
static sp_view climb(const piece *p, int axis, const sp_view *level, int64_t number, int64_t radix,
                     int64_t width)
{
    const sp_track *track = &p->patch->tracks[axis];
    int64_t reach = (radix * width - 1) * track->per_tap;
    sp_view next = buffer(p, number, axis, p->folded.size[axis]);
    if (track->phased && radix > 1)
        next.size[axis] = track->length - reach / track->bands;
    else
        next.size[axis] -= reach;
    for (int64_t i = 0; i < radix && sp_spend(p->tile.meter, SP_STEPS_PER_OFFSET); i++)
        p->offsets[i] = sp_track_tap(track, i * width) * level->step[axis];
    take_step(p, level, &next, radix);
    return next;
}

static void climb_axis(const piece *p, int axis, const sp_view *out)
{
    const sp_pass *pass = p->tile.pass;
    const sp_track *track = &p->patch->tracks[axis];
    int64_t taps = pass->lines[axis].taps, number = 2, top = 0;
    /* A maximum may count a tap twice, so its last term overlaps the one before. A sum makes up the
     * rest from lower levels. So does a phased track, whose levels start at few of the taps. */
    bool overlaps = p->fold.op != SP_FOLD_SUM && !track->phased;
    /* Windows that are laid out tap by tap share no cells. */
    bool climbs = (track->phased || track->bands == 1) && next_radix(pass, axis, taps) > 0;
    sp_view levels[24] = {p->folded}; /* each holds folds of widths[] taps */
    int64_t widths[24] = {1};
    /* Levels that are read together need the same steps. */
    if (climbs && !overlaps && p->results == 0)
        levels[0] = climb(p, axis, &p->folded, number++, 1, 1);
    for (int64_t radix; climbs && (radix = next_radix(pass, axis, taps / widths[top])); top++) {
        levels[top + 1] = climb(p, axis, &levels[top], number++, radix, widths[top]);
        widths[top + 1] = widths[top] * radix;
    }

    int64_t count = 0;
    for (int64_t tap = 0, level = top; tap < taps; tap += widths[level]) {
        if (!sp_spend(p->tile.meter, SP_STEPS_PER_OFFSET))
            return;
        while (!overlaps && tap + widths[level] > taps)
            level--;
        p->offsets[count++] =
            (levels[level].data - levels[top].data) / p->tile.plan->lane_size +
            sp_track_tap(track, sp_min(tap, taps - widths[level])) * levels[top].step[axis];
    }
    levels[top].step[axis] *= track->per_output;
    take_step(p, &levels[top], out, count);
}

static void narrow(const piece *p, sp_view *view, int axis, int64_t first, int64_t size)
{
    bool channels = axis == SP_GROUP;
    view->data +=
        first * (channels ? view->channel_step : view->step[axis]) * p->tile.plan->lane_size;
    *(channels ? &view->channels : &view->size[axis]) = size;
}

/* Slides along y. Levels along x need the padding that a bare patch lacks, so that is added. */
static sp_view slide_and_pad(const piece *p)
{
    int64_t width = p->patch->tracks[SP_X].length, least = p->tile.pass->min_width;
    int64_t before = p->missing[SP_X], present = p->folded.size[SP_X],
            after = width - before - present;
    piece widened = *p;
    widened.folded.size[SP_X] = width;
    sp_view whole = buffer(&widened, 0, SP_Y, p->canvas.size[SP_Y]), left = whole, right = whole,
            middle = whole;
    narrow(p, &left, SP_X, 0, sp_max(before, least));
    narrow(p, &right, SP_X, width - sp_max(after, least), sp_max(after, least));
    narrow(p, &middle, SP_X, before, present);
    take_step(p, &left, &left, 0);
    take_step(p, &right, &right, 0);
    slide_axis(p, SP_Y, &middle);
    return whole;
}

static void fold_piece(piece *p)
{
    const sp_pass *pass = p->tile.pass;
    int last = pass->lines[SP_X].taps > 1 ? SP_X : pass->lines[SP_Y].taps > 1 ? SP_Y : SP_Z;
    for (int axis = SP_Z; axis <= last; axis++) {
        if (pass->lines[axis].taps == 1)
            continue;
        const sp_track *track = &p->patch->tracks[axis];
        bool sliding = slides(pass, axis) && track->per_tap == track->per_output;
        bool finishes = axis == last && !(sliding && p->fold.op == SP_FOLD_SUM);
        sp_view result = buffer(p, p->results % 2, axis, p->canvas.size[axis]);
        if (axis == SP_Y && !slides(pass, SP_X) &&
            p->folded.size[SP_X] < p->patch->tracks[SP_X].length)
            result = slide_and_pad(p);
        else
            (sliding ? slide_axis : climb_axis)(p, axis, finishes ? &p->canvas : &result);
        if (finishes)
            return;
        p->folded = result;
        p->results++;
    }
    copy_folded(p, &p->canvas); /* sliding does not divide */
}

/* ---- Pieces of a tile ---- */

/* How many outputs along z, the channels or y one piece takes. */
static int64_t piece_size(const piece *p, int axis)
{
    const sp_pass *pass = p->tile.pass;
    const sp_view *in = &p->folded;
    int64_t row_bytes = in->size[SP_X] * in->channels * p->tile.plan->lane_size;
    if (axis == SP_GROUP && !pass->planar)
        return pass->flat ? in->channels : PIECE_CHANNEL_VECTORS * p->tile.plan->kernels->lanes;
    if (axis == SP_GROUP)
        return sp_max(PIECE_BYTES / (row_bytes / in->channels * in->size[SP_Y] * in->size[SP_Z]),
                      1);
    /* Levels, and an earlier axis's fold, would be redone for the cells between two pieces. */
    const sp_line *line = &pass->lines[axis];
    if (pass->lines[SP_Z].taps > 1 || next_radix(pass, axis, line->taps))
        return p->canvas.size[axis];
    int64_t fitting = sp_max(PIECE_BYTES / (row_bytes * (axis == SP_Z ? in->size[SP_Y] : 1)), 1);
    return slides(pass, axis) ? sp_round_up(sp_max(fitting - line->taps / 2, 1), line->taps)
                              : fitting;
}

/* Cuts along `axis`, then along the others in turn: z, the channels, y. */
static void cut_piece(const piece *whole, int axis)
{
    bool channels = axis == SP_GROUP;
    int64_t total = channels ? whole->canvas.channels : whole->canvas.size[axis],
            most = piece_size(whole, axis);
    for (int64_t first = 0, size; first < total && !whole->tile.meter->stopped; first += size) {
        /* The last takes what would be too few channels for a vector. */
        size = total - first < (channels ? 2 * most : most) ? total - first : most;
        piece p = *whole;
        int64_t spacing = channels ? 1 : p.patch->tracks[axis].per_output;
        int64_t cells = channels ? size : p.folded.size[axis] - (total - size) * spacing;
        if (axis == SP_Y && p.tile.pass->bare)
            p.missing[axis] -= first;
        else
            narrow(&p, &p.folded, axis, first * spacing, cells);
        narrow(&p, &p.canvas, axis, first, size);
        p.tile.first[axis] += first;
        if (axis == SP_Y)
            fold_piece(&p);
        else
            cut_piece(&p, channels ? SP_Y : SP_GROUP);
    }
}

/* Row by row, since each has its own taps if the patch lacks its padding. */
static void fold_triples(const piece *whole)
{
    const sp_patch *patch = whole->patch;
    const sp_track *track = &patch->tracks[SP_Y];
    piece p = *whole;
    p.fold.triples = true;
    p.fold.missing = patch->missing[SP_X];
    p.fold.present = patch->view.size[SP_X];
    p.canvas.size[SP_Y] = 1;
    for (int64_t y = 0; y < whole->canvas.size[SP_Y]; y++, p.tile.first[SP_Y]++) {
        int64_t count = 0;
        for (int64_t tap = 0; tap < p.tile.pass->lines[SP_Y].taps; tap++) {
            int64_t row = y * track->per_output + sp_track_tap(track, tap) - patch->missing[SP_Y];
            if (row >= 0 && row < patch->view.size[SP_Y])
                p.offsets[count++] = row * patch->view.step[SP_Y];
        }
        take_step(&p, &p.folded, &p.canvas, count);
        narrow(&p, &p.canvas, SP_Y, 1, 1);
    }
}

static sp_fold_op fold_op(const sp_op *op)
{
    if (op->kind == SP_MAX_POOL && op->nan_rule == SP_NAN_PROPAGATES)
        return SP_FOLD_MAX_OR_NAN;
    return op->kind == SP_AVG_POOL  ? SP_FOLD_SUM
           : op->kind == SP_EROSION ? SP_FOLD_MIN
                                    : SP_FOLD_MAX;
}

static void run(const sp_tile *tile)
{
    const sp_pass *pass = tile->pass;
    sp_patch patch = sp_patch_open(tile);
    piece p = {*tile,
               &patch,
               patch.view,
               sp_canvas_open(tile),
               {.op = fold_op(&tile->plan->problem.op)},
               (int64_t *)(tile->scratch + pass->slots.offsets),
               {0, patch.missing[SP_Y], patch.missing[SP_X]}};
    if (p.fold.op == SP_FOLD_SUM) {
        int64_t cell = pass->planar ? 1 : p.canvas.channels;
        p.fold.divisors = (sp_grid){tile->scratch + pass->slots.own[DIVISORS], 0, cell};
        sp_list_divisors(tile, SP_X, p.canvas.size[SP_X], cell, 1, p.fold.divisors.data);
    }
    if (in_one_go(pass) && shares_columns(pass)) {
        fold_triples(&p);
    } else if (in_one_go(pass)) {
        const int64_t taps[] = {pass->lines[SP_Z].taps, pass->lines[SP_Y].taps,
                                pass->lines[SP_X].taps};
        sp_view in = sp_patch_by_output(&patch);
        take_step(&p, &in, &p.canvas, sp_patch_offsets(tile, &patch, taps, p.offsets));
    } else {
        cut_piece(&p, SP_Z);
    }
    sp_canvas_close(tile, &p.canvas);
}

const sp_algorithm sp_pooling = {.name = "pooling", .prepare = prepare, .run = run};
