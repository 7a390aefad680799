/* Nodes whose output is elements of their input, found by other steps. */
#ifndef SP_GRAPH_VIEWS_H
#define SP_GRAPH_VIEWS_H

#include "core/graph/node.h"

sp_infer_function sp_infer_transpose, sp_infer_reshape, sp_infer_flatten, sp_infer_squeeze,
    sp_infer_unsqueeze, sp_infer_expand;
sp_view_function sp_view_transposed, sp_view_reshaped, sp_view_expanded;

#endif
