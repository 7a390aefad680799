#include "api/diagnosis/unpooling.h"

/* The offset in the output where this input goes, or -1 if that is outside its plane. */
static int64_t place_of(const computation *k, const cell *input)
{
    const grid *g = &k->output;
    const int64_t *indices = k->inquiry->call->places.data;
    int64_t cells = g->count / g->size[AXIS_IMAGE] / g->size[AXIS_CHANNEL];
    int64_t index = indices[grid_offset(&k->input, input)] % cells;
    cell place = *input;
    for (int axis = g->axes - 1; axis >= AXIS_SPATIAL; axis--) {
        int64_t *at = &place.at[axis];
        if (k->h->places.in_corners) {
            *at = computation_span(k, axis - AXIS_SPATIAL, *at).first;
        } else {
            int64_t size = axis == g->axes - 1 ? k->h->places.width : g->size[axis];
            *at = axis == AXIS_SPATIAL ? index : index % size;
            index /= size;
        }
        if (*at < 0 || *at >= g->size[axis])
            return -1;
    }
    return grid_offset(g, &place);
}

exact unpooling_at(const computation *k, const cell *c)
{
    grid plane = grid_make(&(sp_op){.rank = k->op.rank, .batch = 1}, k->op.layout, 1,
                           k->input.size + AXIS_SPATIAL, false);
    int64_t wanted = grid_offset(&k->output, c);
    exact value = 0;
    cell in_plane = {0};
    for (int64_t i = 0; inquiry_step(k->inquiry, i, plane.count); i++) {
        cell input = in_plane;
        input.at[AXIS_IMAGE] = c->at[AXIS_IMAGE];
        input.at[AXIS_CHANNEL] = c->at[AXIS_CHANNEL];
        if (place_of(k, &input) == wanted)
            value = computation_input(k, grid_offset(&k->input, &input));
        grid_advance(&plane, &in_plane);
    }
    return value;
}

void unpooling_scatter(const computation *k, tensor *out)
{
    inquiry *q = k->inquiry;
    sp_dtype dtype = q->call->op.dtype;
    void *values = inquiry_allocate(q, out, dtype, k->output.count);
    for (int64_t i = 0; inquiry_step(q, i, k->output.count); i++)
        sp_store(dtype, values, i, (sp_scalar){0});
    cell input = {0};
    for (int64_t i = 0; inquiry_step(q, i, k->input.count); i++) {
        int64_t place = place_of(k, &input);
        if (place >= 0)
            sp_store(dtype, values, place, exact_to_scalar(dtype, computation_input(k, i)));
        grid_advance(&k->input, &input);
    }
}
