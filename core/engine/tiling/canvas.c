/* The half of patch.h that deals with a tile's output. */
#include "core/base/arith.h"
#include "core/engine/tiling/convert.h"
#include "core/engine/tiling/patch.h"
#include "core/kernels/box.h"

int64_t sp_largest_canvas(const sp_pass *pass)
{
    const sp_cuts *cuts = pass->cuts;
    sp_view view = {.size = {cuts[SP_Z].largest, cuts[SP_Y].largest,
                             sp_max(cuts[SP_X].largest, pass->min_width)},
                    .channels = cuts[SP_GROUP].largest * cuts[SP_OUT].largest};
    return sp_view_pack(&view, pass);
}

sp_view sp_tile_output(const sp_tile *tile)
{
    const sp_problem *problem = &tile->plan->problem;
    int64_t channel = tile->first[SP_GROUP] * problem->group_out + tile->first[SP_OUT];
    int64_t offset = tile->pass->output_offset + tile->image * problem->output.batch +
                     channel * problem->output.channel;
    sp_view view = {.channels = tile->count[SP_GROUP] * tile->count[SP_OUT],
                    .channel_step = problem->output.channel};
    for (int axis = SP_Z; axis <= SP_X; axis++) {
        view.size[axis] = tile->count[axis];
        view.step[axis] = tile->pass->lines[axis].output_step;
        offset += tile->first[axis] * view.step[axis];
    }
    view.data = tile->output + offset * tile->plan->output.size;
    return view;
}

sp_view sp_canvas_open(const sp_tile *tile)
{
    const sp_pass *pass = tile->pass;
    sp_view view = sp_tile_output(tile);
    if (view.size[SP_X] >= pass->min_width && sp_suits_kernels(&tile->plan->output, pass, &view))
        return view;
    view.data = tile->scratch + pass->slots.canvas;
    view.size[SP_X] = sp_max(view.size[SP_X], pass->min_width);
    sp_view_pack(&view, pass);
    return view;
}

const sp_epilogue *sp_epilogue_at(const sp_tile *tile, const sp_view *canvas, const void *to,
                                  sp_epilogue *room)
{
    if (!tile->epilogue || !sp_is_output(tile, canvas))
        return NULL;
    *room = *tile->epilogue;
    if (room->other)
        room->other = (const char *)room->other + ((const char *)to - tile->output);
    return room;
}

/* Applies the tile's epilogue to a canvas of `elements` lanes in scratch memory. */
static void finish_canvas(const sp_tile *tile, const sp_view *canvas, int64_t elements)
{
    const sp_plan *plan = tile->plan;
    int64_t size = plan->lane_size;
    const char *other = tile->epilogue->other;
    char *addend = tile->scratch + tile->pass->slots.addend;
    if (other) {
        sp_view output = sp_tile_output(tile);
        int64_t first = sp_first_output(tile, &output);
        sp_span spans[4];
        sp_list_spans(canvas, &output, &output, spans);
        sp_copy_box(tile->meter, plan->kernels, size, addend, other + first * size, spans, 4);
    }
    sp_epilogue part = *tile->epilogue;
    for (int64_t done = 0, batch; (batch = sp_next_batch(tile->meter, elements - done));
         done += batch) {
        char *lanes = canvas->data + done * size;
        part.other = other ? addend + done * size : NULL;
        plan->kernels->finish(lanes, lanes, batch, &part);
    }
}

void sp_canvas_close(const sp_tile *tile, const sp_view *canvas)
{
    const sp_plan *plan = tile->plan;
    if (sp_is_output(tile, canvas))
        return;
    const void *from = canvas->data;
    if (plan->output.converted) {
        void *narrow = tile->scratch + tile->pass->slots.narrow;
        sp_view packed = *canvas;
        int64_t elements = sp_view_pack(&packed, tile->pass);
        if (plan->output.rounded)
            sp_round_lanes(tile->meter, plan, canvas->data, from, elements);
        if (tile->epilogue)
            finish_canvas(tile, canvas, elements);
        if (plan->output.size < plan->lane_size) {
            sp_narrow_lanes(tile->meter, plan, plan->output.type, narrow, from, elements);
            from = narrow;
        }
    }
    sp_view output = sp_tile_output(tile);
    sp_span spans[4];
    sp_list_spans(&output, canvas, &output, spans);
    sp_copy_box(tile->meter, plan->output.copy_kernels, plan->output.size, output.data, from, spans,
                4);
}
