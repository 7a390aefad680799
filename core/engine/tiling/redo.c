#include "core/engine/tiling/redo.h"

void sp_redo_output(const sp_tile *tile, const sp_view *canvas, const int64_t at[SP_MAX_RANK + 1])
{
    const sp_plan *plan = tile->plan;
    sp_view output = sp_tile_output(tile);
    int64_t cell = sp_first_output(tile, &output) + sp_view_offset(&output, at);
    sp_trace trace = {0};
    sp_reference_cell(&plan->problem, &(sp_operand_data){tile->input}, cell, &trace, tile->meter);
    sp_store(plan->lane_type, canvas->data, sp_view_offset(canvas, at), trace.value);
    if (plan->problem.op.index_order != SP_INDEX_NONE)
        tile->indices[cell] = trace.index;
}
