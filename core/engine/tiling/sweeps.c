#include "core/engine/tiling/sweeps.h"

#include "core/base/arith.h"
#include "core/base/parts.h"

enum { ROW, CELL, ELEMENT }; /* the axes of a sweep's outputs */

enum {
    STEPS_PER_STORE = 8, /* its page may not have been touched yet */
    /* Multiples of the kernels' register blocks. */
    FOLD_VECTORS = 8,
    SLIDE_VECTORS = 4,
    STENCIL_ROWS = 4,
    STENCIL_CELLS = 12,
};

/* ---- Parts of the outputs ---- */

/* What the sweep costs if each output takes `taps` loads. */
static int64_t count_steps(const sp_tile *tile, const sp_sweep *sweep, int64_t taps)
{
    int64_t vectors = (sweep->length >> __builtin_ctzll((uint64_t)tile->plan->kernels->lanes)) + 1;
    return sp_times(sweep->rows * sweep->cells * vectors, taps + STEPS_PER_STORE);
}

/* The grain along ELEMENT is in vectors. */
static sp_parts cut_outputs(const sp_tile *tile, const sp_sweep *sweep, const int64_t grains[3],
                            int64_t most_vectors)
{
    int64_t lanes = tile->plan->kernels->lanes;
    return sp_parts_of(3, (int64_t[]){sweep->rows, sweep->cells, sweep->length},
                       (int64_t[]){grains[ROW], grains[CELL], grains[ELEMENT] * lanes},
                       most_vectors * lanes);
}

/* How many vectors of outputs one call should take. A part may be twice the size asked for. */
static int64_t vectors_per_call(int64_t taps, bool is_long)
{
    return is_long ? SP_TOTAL_VECTORS / 2 : SP_STEPS_PER_CALL / (taps + STEPS_PER_STORE);
}

static sp_grid grid_of_part(const sp_tile *tile, sp_grid grid, const sp_parts *part)
{
    int64_t offset =
        part->first[ROW] * grid.row + part->first[CELL] * grid.cell + part->first[ELEMENT];
    grid.data = (char *)grid.data + offset * tile->plan->lane_size;
    return grid;
}

static sp_sweep sweep_of_part(const sp_tile *tile, const sp_sweep *whole, const sp_parts *part)
{
    sp_sweep sweep = *whole;
    sweep.in = grid_of_part(tile, whole->in, part);
    sweep.out = grid_of_part(tile, whole->out, part);
    sweep.rows = part->count[ROW];
    sweep.cells = part->count[CELL];
    sweep.length = part->count[ELEMENT];
    if (whole->mask)
        sweep.mask = (const char *)whole->mask + ((char *)sweep.in.data - (char *)whole->in.data);
    return sweep;
}

static const void *skip_lanes(const sp_tile *tile, const void *lanes, int64_t count)
{
    return (const char *)lanes + count * tile->plan->lane_size;
}

/* ---- Parts of a long window ---- */

static sp_grid packed_grid(const sp_sweep *sweep, void *data)
{
    return (sp_grid){data, sweep->cells * sweep->length, sweep->length};
}

/* Points the sweep's output at the partial results. */
static sp_totals open_totals(const sp_tile *tile, sp_fold_op op, sp_sweep *sweep)
{
    sp_totals totals = sp_totals_open(tile, op, sweep->rows * sweep->cells * sweep->length);
    sweep->out = packed_grid(sweep, totals.partial);
    return totals;
}

/* Writes the totals to the fold's output, and divides them if it has divisors. */
static void close_totals(const sp_totals *totals, sp_fold fold)
{
    static const int64_t in_place = 0;
    fold.sweep.in = packed_grid(&fold.sweep, sp_totals_close(totals));
    fold.sweep.offsets = &in_place;
    fold.sweep.count = 1;
    totals->tile->plan->kernels->fold(&fold);
}

static void fold_long_window(const sp_tile *tile, const sp_fold *whole)
{
    sp_fold fold = {whole->sweep, whole->op};
    sp_totals totals = open_totals(tile, fold.op, &fold.sweep);
    for (int64_t done = 0; done < whole->sweep.count; done += SP_LONGEST_FOLD) {
        fold.sweep.offsets = whole->sweep.offsets + done;
        fold.sweep.count = sp_min(whole->sweep.count - done, SP_LONGEST_FOLD);
        if (!sp_spend(tile->meter, count_steps(tile, &fold.sweep, fold.sweep.count)))
            return;
        tile->plan->kernels->fold(&fold);
        sp_totals_add(&totals);
    }
    close_totals(&totals, *whole);
}

static void apply_long_stencil(const sp_tile *tile, const sp_stencil *whole, const void *zeros)
{
    static const sp_fold_op folds[] = {[SP_MULTIPLY_ADD] = SP_FOLD_SUM,
                                       [SP_ADD_MAX] = SP_FOLD_MAX,
                                       [SP_SUBTRACT_MIN] = SP_FOLD_MIN};
    sp_stencil stencil = *whole;
    sp_totals totals = open_totals(tile, folds[whole->op], &stencil.sweep);
    sp_parts taps = sp_parts_of(2, (int64_t[]){whole->sweep.count, whole->height},
                                (int64_t[]){1, 1}, SP_LONGEST_SUM);
    while (sp_next_part(&taps)) {
        int64_t column = taps.first[0], top = taps.first[1];
        if (!sp_spend(tile->meter,
                      count_steps(tile, &stencil.sweep, taps.count[0] * taps.count[1])))
            return;
        stencil.sweep.in.data =
            (void *)skip_lanes(tile, whole->sweep.in.data, top * whole->tap_row);
        if (whole->sweep.mask)
            stencil.sweep.mask = skip_lanes(tile, whole->sweep.mask, top * whole->tap_row);
        stencil.sweep.offsets = whole->sweep.offsets + column;
        stencil.sweep.count = taps.count[0];
        stencil.height = taps.count[1];
        stencil.weights =
            skip_lanes(tile, whole->weights, (column * whole->height + top) * whole->weight_step);
        stencil.bias = taps.number == 0 ? whole->bias : zeros;
        tile->plan->kernels->stencil(&stencil);
        sp_totals_add(&totals);
    }
    close_totals(&totals, (sp_fold){whole->sweep, totals.op});
}

/* ---- The kernels ---- */

static void fold_in_parts(const sp_tile *tile, const sp_fold *whole)
{
    int64_t taps = whole->sweep.count;
    bool is_long = taps > SP_LONGEST_FOLD;
    sp_parts part = cut_outputs(tile, &whole->sweep, (int64_t[]){1, 1, FOLD_VECTORS},
                                vectors_per_call(taps, is_long));
    while (!tile->meter->stopped && sp_next_part(&part)) {
        sp_fold fold = *whole;
        fold.sweep = sweep_of_part(tile, &whole->sweep, &part);
        if (whole->row_divisors) {
            fold.row_divisors = skip_lanes(tile, whole->row_divisors, part.first[ROW]);
            fold.divisors = grid_of_part(tile, whole->divisors, &part);
        }
        if (is_long)
            fold_long_window(tile, &fold);
        else if (sp_spend(tile->meter, count_steps(tile, &fold.sweep, taps)))
            tile->plan->kernels->fold(&fold);
    }
}

void sp_run_fold(const sp_tile *tile, const sp_fold *fold)
{
    int64_t steps = count_steps(tile, &fold->sweep, fold->sweep.count);
    bool is_short = steps <= SP_STEPS_PER_CALL && fold->sweep.count <= SP_LONGEST_FOLD;
    /* A fold of three columns is one row of a tile with a small window, so it is short. */
    if (!is_short && !fold->three_columns)
        fold_in_parts(tile, fold);
    else if (sp_spend(tile->meter, steps))
        tile->plan->kernels->fold(fold);
}

static void apply_stencil_in_parts(const sp_tile *tile, const sp_stencil *whole, int64_t taps,
                                   const void *zeros)
{
    bool is_long = taps > SP_LONGEST_SUM;
    sp_parts part = cut_outputs(tile, &whole->sweep, (int64_t[]){STENCIL_ROWS, STENCIL_CELLS, 1},
                                vectors_per_call(taps, is_long));
    while (!tile->meter->stopped && sp_next_part(&part)) {
        sp_stencil stencil = *whole;
        stencil.sweep = sweep_of_part(tile, &whole->sweep, &part);
        stencil.weights = skip_lanes(tile, whole->weights, part.first[ELEMENT]);
        stencil.bias = skip_lanes(tile, whole->bias, part.first[ELEMENT]);
        if (is_long)
            apply_long_stencil(tile, &stencil, zeros);
        else if (sp_spend(tile->meter, count_steps(tile, &stencil.sweep, taps)))
            tile->plan->kernels->stencil(&stencil);
    }
}

void sp_run_stencil(const sp_tile *tile, const sp_stencil *stencil, const void *zeros)
{
    int64_t taps = stencil->sweep.count * stencil->height;
    int64_t steps = count_steps(tile, &stencil->sweep, taps);
    if (steps > SP_STEPS_PER_CALL || taps > SP_LONGEST_SUM)
        apply_stencil_in_parts(tile, stencil, taps, zeros);
    else if (sp_spend(tile->meter, steps))
        tile->plan->kernels->stencil(stencil);
}

/* The kernel takes count / spacing rows at a time, so cutting between those keeps the order of each
 * sum. */
static void slide_in_parts(const sp_tile *tile, const sp_fold *whole, int64_t loads)
{
    sp_parts part = cut_outputs(tile, &whole->sweep,
                                (int64_t[]){whole->sweep.count / whole->spacing, 1, SLIDE_VECTORS},
                                vectors_per_call(loads, false));
    while (sp_next_part(&part)) {
        sp_fold fold = *whole;
        fold.sweep = sweep_of_part(tile, &whole->sweep, &part);
        /* `stored` and `omitted` count from the input's first row, so `in` stays on it. */
        fold.sweep.in.data =
            (void *)skip_lanes(tile, whole->sweep.in.data,
                               part.first[CELL] * whole->sweep.in.cell + part.first[ELEMENT]);
        fold.omitted -= part.first[ROW] * whole->spacing;
        if (!sp_spend(tile->meter, count_steps(tile, &fold.sweep, loads)))
            return;
        tile->plan->kernels->slide(&fold);
    }
}

void sp_run_slide(const sp_tile *tile, const sp_fold *fold)
{
    int64_t loads = 1 + 2 * fold->spacing + fold->sweep.count / fold->sweep.rows;
    int64_t steps = count_steps(tile, &fold->sweep, loads);
    if (steps > SP_STEPS_PER_CALL)
        slide_in_parts(tile, fold, loads);
    else if (sp_spend(tile->meter, steps))
        tile->plan->kernels->slide(fold);
}

void sp_run_scan(const sp_tile *tile, const sp_scan *whole)
{
    int64_t loads = 2 * whole->sweep.count; /* each cell and its mask */
    sp_parts part =
        cut_outputs(tile, &whole->sweep, (int64_t[]){1, 1, 1}, vectors_per_call(loads, false));
    while (sp_next_part(&part)) {
        sp_scan scan = {sweep_of_part(tile, &whole->sweep, &part), whole->rule,
                        grid_of_part(tile, whole->winners, &part)};
        if (!sp_spend(tile->meter, count_steps(tile, &scan.sweep, loads)))
            return;
        tile->plan->kernels->scan(&scan);
    }
}
