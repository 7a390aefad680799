/* Nodes that are one sp_op. */
#ifndef SP_GRAPH_WINDOW_H
#define SP_GRAPH_WINDOW_H

#include "core/graph/graph.h"

enum { SP_WINDOW_INPUT, SP_WINDOW_FILTER, SP_WINDOW_BIAS, SP_WINDOW_SIZES };
enum { SP_WINDOW_INDICES = SP_WINDOW_FILTER, SP_WINDOW_MASK = SP_WINDOW_BIAS };

/* Whether the node is a window whose second input is its indices. Its op need not be valid. */
bool sp_reads_indices(const sp_node *def);

/* The filter of a window, or SP_NO_VALUE if the node has none. */
sp_value sp_filter_of(const sp_node_entry *node);

/* Plans the node's op on the graph's constants. */
sp_plan *sp_plan_window(const sp_graph *graph, const sp_node_entry *node, sp_op op,
                        const sp_plan_options *options, sp_error *error);

/* Completes the node's op from the types of its inputs. In place of each size that is not known it
 * takes a typical one at which the op is valid, which serves to check the other arguments and to
 * choose how the filter is packed. */
bool sp_window_op(const sp_node_entry *node, const sp_inference *facts, sp_op *op_out,
                  sp_error *error);

/* The same for a task, whose node is valid, with the layouts in which its input and output are
 * stored. */
sp_op sp_stored_window_op(const sp_task *task, const sp_inference *facts);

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
