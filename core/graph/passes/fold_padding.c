/* Makes a pad node that feeds only an unpadded window that window's own padding. */
#include "core/base/arith.h"
#include "core/graph/nodes/window.h"
#include "core/graph/passes/passes.h"
#include "core/ops/kinds.h"
#include "core/ops/precision.h"

/* Whether the op's result depends only on the values of the cells that its windows cover. */
static bool can_take_padding(const sp_op *op, int rank)
{
    const sp_kind_info *kind = sp_kind_info_of(op->kind);
    if (kind->is_transposed || kind->is_adaptive)
        return false;
    if (op->index_order != SP_INDEX_NONE || op->ceil_mode)
        return false;
    for (int i = 0; i < rank; i++)
        if (op->axes[i].before || op->axes[i].after || op->axes[i].kernel == SP_ANY_SIZE)
            return false;
    return op->pad_mode == SP_PAD_VALID || op->pad_mode == SP_PAD_EXPLICIT;
}

/* A window pads neither the batch nor the channels, and needs at least one cell on each axis. */
static bool suits_window(const sp_node *pad, const sp_shape *input, sp_layout layout)
{
    int channels = sp_channel_axis(layout, input->rank);
    for (int i = 0; i < input->rank; i++) {
        bool is_spatial = i != 0 && i != channels;
        int64_t before = pad->pad.before[i], after = pad->pad.after[i];
        if (is_spatial ? input->sizes[i] == 0 : before || after)
            return false;
        int64_t cropped = -sp_min(before, 0) - sp_min(after, 0);
        if (cropped > 0 && cropped >= input->sizes[i]) /* also if the size is not known */
            return false;
    }
    return !sp_rounds_values(pad->precision);
}

bool sp_fold_padding(sp_compiler *compiler)
{
    const sp_graph *graph = compiler->graph;
    for (int i = 0; i < graph->program.count; i++) {
        sp_node_entry *node = &graph->program.items[i];
        if (node->def.kind != SP_NODE_WINDOW || node->is_matmul)
            continue;
        const sp_node_entry *pad = sp_private_producer(graph, node->inputs[0]);
        if (!pad || pad->def.kind != SP_NODE_PAD || pad->def.input_count > 1)
            continue;
        sp_op *op = &node->def.window;
        const sp_shape *input = &graph->types[pad->inputs[0]].shape;
        if (input->rank < 0 || !can_take_padding(op, input->rank - 2) ||
            !suits_window(&pad->def, input, op->layout))
            continue;
        op->pad_mode = SP_PAD_EXPLICIT;
        op->fill = pad->def.pad.fill;
        op->fill_value = pad->def.pad.fill_value;
        for (int axis = 0; axis < input->rank - 2; axis++) {
            op->axes[axis].before = pad->def.pad.before[sp_first_spatial_axis(op->layout) + axis];
            op->axes[axis].after = pad->def.pad.after[sp_first_spatial_axis(op->layout) + axis];
        }
        node->inputs[SP_WINDOW_INPUT] = pad->inputs[0];
    }
    return true;
}
