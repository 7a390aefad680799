/* Runs a resize node. */
#ifndef SP_GRAPH_RESIZE_H
#define SP_GRAPH_RESIZE_H

#include "core/graph/node.h"

sp_run_function sp_run_resize;

#endif
