/* Flat dilation and erosion by a shape such as a disk or a cross.
 *
 * Each column of the shape is one or more strips of taps. For one row of outputs, every distinct
 * strip is folded along the whole row, starting from the longest shorter strip inside it. An output
 * then folds one cell of each column's strips. A disk costs its diameter, not its area. A shape
 * with three axes is taken layer by layer along z, and each layer has strips of its own. */
#include "core/base/arith.h"
#include "core/engine/algorithms/costs.h"
#include "core/engine/tiling/lanes.h"
#include "core/engine/tiling/sweeps.h"

#include <string.h>

enum { FEW_STRIPS = 256, MOST_STRIPS = 1 << 14, NO_STRIP = -1 };
enum { STEPS_PER_WEIGHT = 16, STEPS_PER_SEARCH = 64 };

typedef struct strip {
    int64_t top, height;
    int64_t inner; /* an earlier strip that lies inside it */
    int64_t layer;
} strip;

typedef struct term {
    int64_t column, strip;
    int64_t layer, row; /* of a lone tap, which has no strip */
} term;

typedef struct shape {
    strip *strips; /* in the order of precedes() */
    term *terms;
    int64_t most_strips, strip_count, term_count, loads;
} shape;

typedef struct footprint_state {
    shape shape;
    size_t strip_rows; /* an offset into scratch memory */
} footprint_state;

/* ---- Planning ---- */

typedef struct reader {
    const sp_plan *plan;
    const sp_pass *pass;
    const sp_weights *weights;
} reader;

/* Columns are numbered through all the layers. */
static int64_t count_columns(const reader *r)
{
    return r->pass->lines[SP_Z].taps * r->pass->lines[SP_X].taps;
}

/* Finds the next run of taps in a column, from row `found->top + found->height` on. */
static bool next_run(const reader *r, int64_t column, strip *found)
{
    const sp_line *y = &r->pass->lines[SP_Y];
    int64_t layer = column / r->pass->lines[SP_X].taps, x = column % r->pass->lines[SP_X].taps;
    *found = (strip){found->top + found->height, 0, NO_STRIP, layer};
    for (int64_t row = found->top; row < y->taps; row++) {
        if (!sp_spend(r->plan->meter, STEPS_PER_WEIGHT))
            return false;
        if (sp_takes_tap(r->plan, r->pass, r->weights, (int64_t[]){layer, row, x}))
            found->height++;
        else if (found->height == 0)
            found->top++;
        else
            break;
    }
    /* This pays for the caller's search among the strips. */
    sp_spend(r->plan->meter, STEPS_PER_SEARCH);
    return found->height > 0;
}

static bool contains(const strip *outer, const strip *inner)
{
    if (inner->layer != outer->layer)
        return false;
    return inner->top >= outer->top && inner->top + inner->height <= outer->top + outer->height;
}

/* Shorter strips come first. */
static bool precedes(const strip *a, const strip *b)
{
    if (a->height != b->height)
        return a->height < b->height;
    return a->layer != b->layer ? a->layer < b->layer : a->top < b->top;
}

/* Where the run is among the strips, or where it belongs. */
static int64_t place_of(const shape *s, strip run)
{
    int64_t low = 0, high = s->strip_count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (precedes(&s->strips[middle], &run))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t find_strip(const shape *s, strip run)
{
    int64_t at = place_of(s, run);
    return at == s->strip_count || precedes(&run, &s->strips[at]) ? NO_STRIP : at;
}

static void add_strip(sp_meter *meter, shape *s, strip run)
{
    if (run.height < 2 || s->strip_count == s->most_strips || find_strip(s, run) != NO_STRIP)
        return;
    int64_t at = place_of(s, run), later = s->strip_count++ - at;
    sp_spend(meter, later);
    memmove(s->strips + at + 1, s->strips + at, (size_t)later * sizeof run);
    s->strips[at] = run;
}

static void nest_strips(sp_meter *meter, shape *s)
{
    for (int64_t i = 0; i < s->strip_count && sp_spend(meter, i); i++) {
        strip *outer = &s->strips[i];
        outer->inner = i - 1;
        while (outer->inner != NO_STRIP && !contains(outer, &s->strips[outer->inner]))
            outer->inner--;
        s->loads +=
            2 + outer->height - (outer->inner == NO_STRIP ? 0 : s->strips[outer->inner].height);
    }
}

/* Returns the number of terms, and writes them unless `terms` is NULL. */
static int64_t list_terms(const reader *r, const shape *s, term *terms)
{
    int64_t count = 0;
    for (int64_t column = 0; column < count_columns(r) && !r->plan->meter->stopped; column++) {
        for (strip run = {0}; next_run(r, column, &run);) {
            int64_t known = find_strip(s, run);
            int64_t length = known == NO_STRIP ? run.height : 1;
            for (int64_t i = 0; i < length && sp_spend(r->plan->meter, STEPS_PER_WEIGHT);
                 i++, count++)
                if (terms)
                    terms[count] =
                        (term){column % r->pass->lines[SP_X].taps, known, run.layer, run.top + i};
        }
    }
    return count;
}

static bool read_shape(sp_plan *plan, const reader *r, shape *s)
{
    /* Each strip takes a row of scratch memory. A convex shape has at most two for each row. */
    int64_t rows = r->pass->lines[SP_Z].taps * r->pass->lines[SP_Y].taps;
    s->most_strips = sp_clamp(2 * rows, FEW_STRIPS, MOST_STRIPS);
    s->strips = sp_plan_allocate(plan, s->most_strips, sizeof(strip));
    if (!s->strips)
        return false;
    for (int64_t column = 0; column < count_columns(r) && !plan->meter->stopped; column++)
        for (strip run = {0}; next_run(r, column, &run);)
            add_strip(plan->meter, s, run);
    nest_strips(plan->meter, s);
    s->term_count = list_terms(r, s, NULL);
    s->loads += s->term_count;
    s->terms = sp_plan_allocate(plan, s->term_count, sizeof(term));
    if (!s->terms)
        return false;
    list_terms(r, s, s->terms);
    return true;
}

static bool prepare(sp_plan *plan, sp_pass *pass, const sp_weights *weights)
{
    footprint_state *state = pass->state;
    shape *s = &state->shape;
    if (!read_shape(plan, &(reader){plan, pass, weights}, s))
        return false;
    sp_tiling tiling = sp_choose_lane_axis(plan, pass);
    /* Neighbouring tiles both read the cells between them, so a tile must be larger than that. */
    for (int axis = SP_Z; axis <= SP_X; axis++)
        tiling.least[axis] =
            sp_max(tiling.least[axis], 2 * (pass->lines[axis].taps - 1) / pass->lines[axis].stride);
    tiling.align[SP_Y] = 1;
    tiling.work = (double)(s->loads * sp_min(pass->lines[SP_X].stride, pass->lines[SP_X].taps) *
                           plan->lane_size) /
                  2;
    pass->always_copies = true; /* so that a strip's row can be laid out like the patch's */
    sp_cut(plan, pass, &tiling);
    state->strip_rows =
        sp_reserve(pass, sp_times(s->strip_count, sp_largest_row(plan, pass)), plan->lane_size);
    int64_t offsets = sp_max(s->term_count, pass->lines[SP_Y].taps + 1);
    pass->slots.offsets = sp_reserve(pass, offsets, sizeof(int64_t));
    if (offsets > SP_LONGEST_FOLD)
        sp_reserve_totals(plan, pass);
    return true;
}

/* ---- Running ---- */

typedef struct row_job {
    const sp_tile *tile;
    const sp_patch *patch;
    sp_fold across_patch, across_canvas;
    int64_t *offsets;
} row_job;

static int64_t tap_offset(const sp_patch *patch, int axis, int64_t tap)
{
    return sp_track_tap(&patch->tracks[axis], tap) * patch->view.step[axis];
}

static int64_t row_offset(const sp_patch *patch, int64_t layer, int64_t row)
{
    return tap_offset(patch, SP_Z, layer) + tap_offset(patch, SP_Y, row);
}

/* `in` is the patch's row under the top taps. */
static void fold_row(row_job *j, char *in, char *out)
{
    const sp_plan *plan = j->tile->plan;
    const footprint_state *state = j->tile->pass->state;
    const shape *s = &state->shape;
    char *rows = j->tile->scratch + state->strip_rows;
    int64_t first_row = (rows - in) / plan->lane_size, pitch = j->patch->view.step[SP_Y];
    sp_sweep *sweep = &j->across_patch.sweep;
    sweep->in.data = j->across_canvas.sweep.in.data = in;
    for (int64_t i = 0; i < s->strip_count; i++) {
        strip own = s->strips[i], inner = own.inner == NO_STRIP ? (strip){0} : s->strips[own.inner];
        sweep->count = 0;
        if (own.inner != NO_STRIP)
            j->offsets[sweep->count++] = first_row + own.inner * pitch;
        for (int64_t y = own.top;
             y < own.top + own.height && sp_spend(j->tile->meter, SP_STEPS_PER_OFFSET); y++)
            if (y < inner.top || y >= inner.top + inner.height)
                j->offsets[sweep->count++] = row_offset(j->patch, own.layer, y);
        sweep->out.data = rows + i * pitch * plan->lane_size;
        sp_run_fold(j->tile, &j->across_patch);
    }
    for (int64_t i = 0; i < s->term_count && sp_spend(j->tile->meter, SP_STEPS_PER_OFFSET); i++) {
        term t = s->terms[i];
        j->offsets[i] = tap_offset(j->patch, SP_X, t.column) +
                        (t.strip == NO_STRIP ? row_offset(j->patch, t.layer, t.row)
                                             : first_row + t.strip * pitch);
    }
    j->across_canvas.sweep.out.data = out;
    j->across_canvas.sweep.count = s->term_count;
    sp_run_fold(j->tile, &j->across_canvas);
}

static sp_fold fold_of_one_row(const row_job *j, const sp_view *in, const sp_view *out)
{
    const sp_problem *problem = &j->tile->plan->problem;
    sp_fold fold = {sp_shape_sweep(j->tile, in, out), sp_fold_op_of(problem)};
    fold.sweep.rows = 1;
    fold.sweep.in.cell = in->step[SP_X];
    fold.sweep.out.cell = out->step[SP_X];
    fold.sweep.offsets = j->offsets;
    fold.sweep.start = problem->identity;
    return fold;
}

static void run(const sp_tile *tile)
{
    sp_patch patch = sp_patch_open(tile);
    sp_view in = sp_patch_by_output(&patch), canvas = sp_canvas_open(tile);
    row_job j = {tile, &patch, .offsets = (int64_t *)(tile->scratch + tile->pass->slots.offsets)};
    j.across_patch = fold_of_one_row(&j, &patch.view, &patch.view);
    j.across_canvas = fold_of_one_row(&j, &in, &canvas);
    int64_t size = tile->plan->lane_size, depth = canvas.size[SP_Z];
    for (int64_t slice = 0; slice < sp_count_slices(tile, &canvas); slice++) {
        sp_grid from = sp_slice(tile, &in, depth, slice),
                to = sp_slice(tile, &canvas, depth, slice);
        for (int64_t y = 0; y < canvas.size[SP_Y] && !tile->meter->stopped; y++)
            fold_row(&j, (char *)from.data + y * from.row * size,
                     (char *)to.data + y * to.row * size);
    }
    sp_canvas_close(tile, &canvas);
}

static bool applies(const sp_plan *plan, const sp_weights *weights)
{
    (void)plan;
    return weights->is_footprint && !weights->is_flat; /* a box is pooled */
}

/* A convex shape takes the loads of a box, and a store for its strips. */
static double cost(const sp_plan *plan)
{
    const double store = 0.5;
    return (sp_measure_window(&plan->problem).separable_taps + store) /
           (double)plan->kernels->lanes;
}

const sp_algorithm sp_footprints = {
    .name = "footprint",
    .cost = cost,
    .applies = applies,
    .state_size = sizeof(footprint_state),
    .prepare = prepare,
    .run = run,
};
