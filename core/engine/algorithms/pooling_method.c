#include "core/engine/algorithms/pooling_method.h"

#include "core/base/arith.h"

#include <math.h>

/* Measured, in taps. */
enum {
    SMALL_DISJOINT_WINDOW = 64,
    MOST_TERMS = 7, /* more are worth another level */
    LARGEST_RADIX = 8,
    LEAST_SLIDE = 5,
};

bool sp_folds_whole_window(const sp_pass *pass)
{
    bool overlaps = false;
    for (const sp_line *line = pass->lines; line <= pass->lines + SP_X; line++)
        overlaps |=
            line->stride < line->taps * line->dilation && line->taps > 1 && line->outputs > 1;
    /* Without overlap no partial result is used twice, but the offsets must stay few. */
    return sp_pass_taps(pass) <= (overlaps ? SP_SMALL_WINDOW : SMALL_DISJOINT_WINDOW);
}

bool sp_shares_columns(const sp_pass *pass)
{
    const sp_line *x = &pass->lines[SP_X];
    return !pass->contiguous_rows && x->taps == 3 && x->stride == x->dilation &&
           pass->lines[SP_Z].taps == 1;
}

bool sp_slides(const sp_pass *pass, int axis)
{
    const sp_line *line = &pass->lines[axis];
    if (axis == SP_X && pass->contiguous_rows)
        return false; /* the lanes run along this axis */
    if (line->stride % line->dilation != 0 || line->outputs == 1)
        return false;
    return line->taps / sp_slide_spacing(line) >= LEAST_SLIDE &&
           line->taps <= sp_pooling_state_of(pass)->longest_slide;
}

/* A level is
 * computed at every cell, which pays only if outputs are close together. A phased track is
 * different: its first level folds one tap of each band, and from there on every cell is an output.
 */
int64_t sp_next_radix(const sp_pass *pass, int axis, int64_t terms)
{
    const sp_line *line = &pass->lines[axis];
    int64_t spacing = line->stride == 1 ? 1 : line->stride / sp_gcd(line->stride, line->dilation);
    bool phased = spacing > 1 && axis == SP_X && pass->contiguous_rows;
    if (phased && terms < line->taps)
        spacing = 1;
    if (terms <= MOST_TERMS * spacing || line->outputs < 4 || sp_slides(pass, axis))
        return 0;
    if (phased && terms == line->taps)
        return spacing;
    return sp_min((int64_t)ceil(sqrt((double)terms / (double)spacing)), LARGEST_RADIX);
}

double sp_count_loads(const sp_pass *pass, int64_t *levels_out)
{
    double total = 0;
    *levels_out = 0;
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        const sp_line *line = &pass->lines[axis];
        double cells = (double)sp_min(line->taps, line->stride + line->taps / line->outputs);
        int64_t terms = line->taps, levels = 0;
        total *= cells; /* the earlier axes were folded at each of them */
        bool phased = axis == SP_X && pass->contiguous_rows && line->stride > 1;
        double level_cells = phased ? cells / (double)line->stride : cells;
        for (int64_t radix; (radix = sp_next_radix(pass, axis, terms)); terms /= radix, levels++)
            total += (double)radix * (level_cells + 1);
        total +=
            sp_slides(pass, axis) ? 1 + 2 * (double)sp_slide_spacing(line) + cells : (double)terms;
        *levels_out = sp_max(*levels_out, levels);
    }
    return sp_folds_whole_window(pass) ? (double)sp_pass_taps(pass) : total;
}
