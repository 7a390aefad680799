/* Nodes whose output is a part of their input. */
#ifndef SP_GRAPH_SLICES_H
#define SP_GRAPH_SLICES_H

#include "core/graph/node.h"

sp_infer_function sp_infer_slice; /* of a slice or a split */
sp_view_function sp_view_sliced;

#endif
