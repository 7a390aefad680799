#include "core/engine/algorithms/pooling_folds.h"

#include "core/base/arith.h"
#include "core/engine/algorithms/pooling_method.h"
#include "core/engine/tiling/divisors.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/sweeps.h"

#include <assert.h>

/* A piece's intermediate results should stay in the first-level cache. */
enum { PIECE_BYTES = 20 << 10, PIECE_CHANNEL_VECTORS = 4 };
enum { BAND_BYTES = 128 << 10 };

enum { MOST_LEVELS = 24 };

/* ---- One step ---- */

/* Part of a tile, on its way from the patch to the canvas. */
typedef struct piece {
    sp_tile tile; /* with `first` at the piece's own corner */
    const sp_patch *patch;
    sp_view folded, canvas;
    sp_fold fold; /* what all steps share */
    int64_t *offsets;
    int64_t omitted[SP_MAX_RANK]; /* as in sp_patch; negative if `folded` starts earlier */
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
static void run_fold_step(const piece *p, const sp_view *in, const sp_view *out, int64_t count)
{
    const sp_tile *tile = &p->tile;
    sp_fold fold = shape_fold(p, in, out, count);
    char *row_divisors = tile->scratch + sp_pooling_state_of(tile->pass)->row_divisors;
    if (fold.divisors.data && out == &p->canvas)
        fold.row_divisors = row_divisors;
    if (fold.three_columns) {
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
    fold.omitted = p->omitted[axis];
    fold.stored = in.size[SP_Y];
    fold.spacing = sp_slide_spacing(&p->tile.pass->lines[axis]);
    for (int64_t slice = 0; slice < sp_count_slices(&p->tile, &out) && !p->tile.meter->stopped;
         slice++) {
        fold.sweep.in = sp_slice(&p->tile, &in, out.size[SP_Z], slice);
        fold.sweep.out = sp_slice(&p->tile, &out, out.size[SP_Z], slice);
        sp_run_slide(&p->tile, &fold);
    }
}

/* ---- One axis ---- */

/* Buffer `number`, shaped like what is folded so far, except for `size` on one axis. */
static sp_view buffer(const piece *p, int64_t number, int axis, int64_t size)
{
    const sp_pooling_state *state = p->tile.pass->state;
    sp_view view = p->folded;
    view.size[axis] = size;
    sp_view_pack(&view, p->tile.pass);
    view.data = p->tile.scratch + state->buffers + (size_t)number * state->buffer_bytes;
    return view;
}

static void copy_folded(const piece *p, const sp_view *to)
{
    p->offsets[0] = 0;
    run_fold_step(p, &p->folded, to, 1);
}

/* Folds `radix` terms of `width` taps each, at every cell of `level`. All levels have the same
 * steps. Those above a phased track have one band. */
static sp_view fold_level(const piece *p, int axis, const sp_view *level, int64_t number,
                          int64_t radix, int64_t width)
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
    run_fold_step(p, level, &next, radix);
    return next;
}

static void fold_axis_in_levels(const piece *p, int axis, const sp_view *out)
{
    const sp_pass *pass = p->tile.pass;
    const sp_track *track = &p->patch->tracks[axis];
    int64_t taps = pass->lines[axis].taps, number = 2, top = 0;
    /* A maximum may count a tap twice, so its last term overlaps the one before. A sum makes up the
     * rest from lower levels. So does a phased track, whose levels start at few of the taps. */
    bool overlaps = p->fold.op != SP_FOLD_SUM && !track->phased;
    /* Windows that are laid out tap by tap share no cells. */
    bool uses_levels = (track->phased || track->bands == 1) && sp_next_radix(pass, axis, taps) > 0;
    sp_view levels[MOST_LEVELS] = {p->folded}; /* each holds folds of widths[] taps */
    int64_t widths[MOST_LEVELS] = {1};
    /* Levels that are read together need the same steps. */
    if (uses_levels && !overlaps && p->results == 0)
        levels[0] = fold_level(p, axis, &p->folded, number++, 1, 1);
    for (int64_t radix; uses_levels && (radix = sp_next_radix(pass, axis, taps / widths[top]));
         top++) {
        assert(top + 1 < MOST_LEVELS);
        levels[top + 1] = fold_level(p, axis, &levels[top], number++, radix, widths[top]);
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
    run_fold_step(p, &levels[top], out, count);
}

static void crop(const piece *p, sp_view *view, int axis, int64_t first, int64_t size)
{
    bool channels = axis == SP_GROUP;
    view->data +=
        first * (channels ? view->channel_step : view->step[axis]) * p->tile.plan->lane_size;
    *(channels ? &view->channels : &view->size[axis]) = size;
}

/* Slides along y. Levels along x need the padding that the patch omits, so that is added. */
static sp_view slide_and_pad(const piece *p)
{
    int64_t width = p->patch->tracks[SP_X].length, least = p->tile.pass->min_width;
    int64_t before = p->omitted[SP_X], present = p->folded.size[SP_X],
            after = width - before - present;
    piece widened = *p;
    widened.folded.size[SP_X] = width;
    sp_view whole = buffer(&widened, 0, SP_Y, p->canvas.size[SP_Y]), left = whole, right = whole,
            middle = whole;
    crop(p, &left, SP_X, 0, sp_max(before, least));
    crop(p, &right, SP_X, width - sp_max(after, least), sp_max(after, least));
    crop(p, &middle, SP_X, before, present);
    run_fold_step(p, &left, &left, 0);
    run_fold_step(p, &right, &right, 0);
    slide_axis(p, SP_Y, &middle);
    return whole;
}

/* Rows are independent along x, so a few at a time keep their levels in the second-level cache. */
static void fold_along_x(const piece *whole)
{
    const sp_view *in = &whole->folded;
    int64_t row_bytes =
        in->size[SP_Z] * in->size[SP_X] * in->channels * whole->tile.plan->lane_size;
    int64_t rows = whole->canvas.size[SP_Y], most = sp_ceil_div(BAND_BYTES, row_bytes);
    /* A band of several slices would lack the steps of the levels that are read with it. */
    if (sp_count_slices(&whole->tile, in) > 1)
        most = rows;
    for (int64_t first = 0; first < rows && !whole->tile.meter->stopped; first += most) {
        piece p = *whole;
        crop(&p, &p.folded, SP_Y, first, sp_min(rows - first, most));
        crop(&p, &p.canvas, SP_Y, first, sp_min(rows - first, most));
        p.tile.first[SP_Y] += first;
        fold_axis_in_levels(&p, SP_X, &p.canvas);
    }
}

static void fold_piece(piece *p)
{
    const sp_pass *pass = p->tile.pass;
    int last = pass->lines[SP_X].taps > 1 ? SP_X : pass->lines[SP_Y].taps > 1 ? SP_Y : SP_Z;
    for (int axis = SP_Z; axis <= last; axis++) {
        if (pass->lines[axis].taps == 1)
            continue;
        bool sliding = sp_slides(pass, axis);
        bool finishes = axis == last && !(sliding && p->fold.divisors.data);
        sp_view result = buffer(p, p->results % 2, axis, p->canvas.size[axis]);
        bool needs_padding = axis == SP_Y && !sp_slides(pass, SP_X) &&
                             p->folded.size[SP_X] < p->patch->tracks[SP_X].length;
        const sp_view *out = finishes ? &p->canvas : &result;
        if (needs_padding)
            result = slide_and_pad(p);
        else if (sliding)
            slide_axis(p, axis, out);
        else if (axis == SP_X)
            fold_along_x(p);
        else
            fold_axis_in_levels(p, axis, out);
        if (finishes)
            return;
        p->folded = result;
        p->results++;
    }
    copy_folded(p, &p->canvas); /* the sliding kernel does not divide, so this step does */
}

/* ---- Pieces of a tile ---- */

/* How many outputs along z, the channels or y one piece takes. */
static int64_t piece_size(const piece *p, int axis)
{
    const sp_pass *pass = p->tile.pass;
    const sp_view *in = &p->folded;
    int64_t row_bytes = in->size[SP_X] * in->channels * p->tile.plan->lane_size;
    if (axis == SP_GROUP && !pass->planar)
        return pass->contiguous_rows ? in->channels
                                     : PIECE_CHANNEL_VECTORS * p->tile.plan->kernels->lanes;
    if (axis == SP_GROUP)
        return sp_max(PIECE_BYTES / (row_bytes / in->channels * in->size[SP_Y] * in->size[SP_Z]),
                      1);
    /* Levels, and an earlier axis's fold, would be redone for the cells between two pieces. */
    const sp_line *line = &pass->lines[axis];
    if (pass->lines[SP_Z].taps > 1 || sp_next_radix(pass, axis, line->taps))
        return p->canvas.size[axis];
    int64_t fitting = sp_max(PIECE_BYTES / (row_bytes * (axis == SP_Z ? in->size[SP_Y] : 1)), 1);
    if (!sp_slides(pass, axis))
        return fitting;
    int64_t together = line->taps / sp_slide_spacing(line);
    return sp_round_up(sp_max(fitting - together / 2, 1), together);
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
        if (axis == SP_Y && p.tile.pass->may_omit_padding)
            p.omitted[axis] -= first * spacing;
        else
            crop(&p, &p.folded, axis, first * spacing, cells);
        crop(&p, &p.canvas, axis, first, size);
        p.tile.first[axis] += first;
        if (axis == SP_Y)
            fold_piece(&p);
        else
            cut_piece(&p, channels ? SP_Y : SP_GROUP);
    }
}

/* Row by row, since each has its own taps if the patch lacks its padding. */
static void fold_three_columns(const piece *whole)
{
    const sp_patch *patch = whole->patch;
    const sp_track *track = &patch->tracks[SP_Y];
    piece p = *whole;
    p.fold.three_columns = true;
    p.fold.omitted = patch->omitted[SP_X];
    p.fold.stored = patch->view.size[SP_X];
    p.canvas.size[SP_Y] = 1;
    for (int64_t y = 0; y < whole->canvas.size[SP_Y]; y++, p.tile.first[SP_Y]++) {
        int64_t count = 0;
        for (int64_t tap = 0; tap < p.tile.pass->lines[SP_Y].taps; tap++) {
            int64_t row = y * track->per_output + sp_track_tap(track, tap) - patch->omitted[SP_Y];
            if (row >= 0 && row < patch->view.size[SP_Y])
                p.offsets[count++] = row * patch->view.step[SP_Y];
        }
        run_fold_step(&p, &p.folded, &p.canvas, count);
        crop(&p, &p.canvas, SP_Y, 1, 1);
    }
}

void sp_pool_patch(const sp_tile *tile, const sp_patch *patch, const sp_view *canvas)
{
    const sp_pass *pass = tile->pass;
    piece p = {*tile,
               patch,
               patch->view,
               *canvas,
               {.op = sp_fold_op_of(&tile->plan->problem)},
               (int64_t *)(tile->scratch + pass->slots.offsets),
               {0, patch->omitted[SP_Y], patch->omitted[SP_X]}};
    if (p.fold.op == SP_FOLD_SUM && !tile->plan->problem.kind->is_convolution) {
        int64_t cell = pass->planar ? 1 : p.canvas.channels;
        p.fold.divisors = (sp_grid){tile->scratch + sp_pooling_state_of(pass)->divisors, 0, cell};
        sp_list_divisors(tile, SP_X, p.canvas.size[SP_X], cell, 1, p.fold.divisors.data);
    }
    if (sp_folds_whole_window(pass) && sp_shares_columns(pass)) {
        fold_three_columns(&p);
    } else if (sp_folds_whole_window(pass)) {
        const int64_t taps[] = {pass->lines[SP_Z].taps, pass->lines[SP_Y].taps,
                                pass->lines[SP_X].taps};
        sp_view in = sp_patch_by_output(patch);
        run_fold_step(&p, &in, &p.canvas, sp_patch_offsets(tile, patch, taps, p.offsets));
    } else {
        cut_piece(&p, SP_Z);
    }
}
