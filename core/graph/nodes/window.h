/* Nodes that are one sp_op. */
#ifndef SP_GRAPH_WINDOW_H
#define SP_GRAPH_WINDOW_H

#include "core/graph/graph.h"

enum { SP_WINDOW_INPUT, SP_WINDOW_FILTER, SP_WINDOW_BIAS };

/* Completes the node's op from the types of its inputs. In place of each size that is not known it
 * takes a typical one at which the op is valid, which serves to check the other arguments and to
 * choose how the filter is packed. */
bool sp_window_op(const sp_node_entry *node, const sp_tensor_type *types, sp_op *op_out,
                  sp_error *error);

/* The same for a node that is known to be valid, with the layouts in which its input and output are
 * stored. */
void sp_stored_window_op(const sp_graph *graph, const sp_node_entry *node,
                         const sp_tensor_type *types, sp_op *op_out);

/* Whether two ops with filters agree in all that a window's inputs do not supply. */
bool sp_same_window(const sp_op *a, const sp_op *b);

/* Where the channels and the first spatial axis lie in a shape of `rank` axes. */
static inline int sp_channel_axis(sp_layout layout, int rank)
{
    return layout == SP_CHANNELS_FIRST ? 1 : rank - 1;
}

static inline int sp_first_spatial_axis(sp_layout layout)
{
    return layout == SP_CHANNELS_FIRST ? 2 : 1;
}

sp_infer_function sp_infer_window;
sp_run_function sp_run_window;

#endif
