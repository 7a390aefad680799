#include "api/diagnosis/bounds.h"

/* The offset that a tap outside the input reads when its bounds go unchecked. */
static int64_t overrun(const computation *k, const cell *c, const sp_tap *tap)
{
    const hypothesis *h = k->h;
    cell read = {{c->at[AXIS_IMAGE], tap->channel}};
    int64_t in_plane = 0, plane = 1;
    for (int i = 0; i < k->op.rank; i++) {
        pads margin = h->bounds.axes >> i & 1 ? h->bounds.cells : (pads){0};
        int64_t position = tap->position[i], size = k->op.axes[i].input;
        if (position < -margin.before || position - size >= margin.after)
            return tap->input;
        read.at[AXIS_SPATIAL + i] = position;
        in_plane = in_plane * size + position;
        plane *= size;
    }
    if (h->bounds.within_plane && (in_plane < 0 || in_plane >= plane))
        return tap->input;
    int64_t offset = grid_offset(&k->input, &read);
    return offset >= 0 && offset < k->input.count ? offset : tap->input;
}

static bool is_skipped(const computation *k, const cell *c, const sp_tap *tap, int axis)
{
    const sp_axis *a = &k->op.axes[axis];
    int64_t position = tap->position[axis];
    if (k->h->bounds.fault == BOUND_SKIPS_INPUT)
        return position < k->h->bounds.cells.before ||
               position >= a->input - k->h->bounds.cells.after;
    sp_cells span = computation_span(k, axis, c->at[AXIS_SPATIAL + axis]);
    return position == span.first + span.count - 1;
}

/* A convolution skips a tap by way of its weight, which lets the kernels compute it. */
static bool skips_taps_here(const computation *k)
{
    return k->h->bounds.fault == BOUND_SKIPS_TAP && !(k->inquiry->call->info->family & CONV_LAYERS);
}

int64_t bounds_offset_read(const computation *k, const cell *c, const sp_tap *tap)
{
    bound_fault fault = k->h->bounds.fault;
    if (fault == BOUND_OVERRUN)
        return overrun(k, c, tap);
    if (fault != BOUND_SKIPS_INPUT && !skips_taps_here(k))
        return tap->input;
    bool is_constant = fault == BOUND_SKIPS_INPUT && k->op.fill == SP_FILL_CONSTANT &&
                       tap->input != SP_IGNORED_CELL;
    for (int i = 0; i < k->op.rank; i++)
        if (k->h->bounds.axes >> i & 1 && is_skipped(k, c, tap, i))
            return is_constant ? SP_CONSTANT_CELL : SP_IGNORED_CELL;
    return tap->input;
}

bool bounds_change_window(const computation *k, const cell *c)
{
    bound_fault fault = k->h->bounds.fault;
    if (fault != BOUND_OVERRUN && fault != BOUND_SKIPS_INPUT)
        return skips_taps_here(k);
    for (int i = 0; i < k->op.rank; i++)
        if (k->h->bounds.axes >> i & 1 &&
            computation_nears_edge(k, i, c->at[AXIS_SPATIAL + i], fault == BOUND_SKIPS_INPUT))
            return true;
    return false;
}
