/* What functions and arithmetic mean, one element at a time. Floats are float64. */
#ifndef SP_GRAPH_SCALARS_H
#define SP_GRAPH_SCALARS_H

#include "samepad/graph.h"

bool sp_function_takes_integers(sp_function function);

/* `def` is a function node. */
sp_scalar sp_apply_function(const sp_node *def, sp_dtype dtype, sp_scalar x);

/* `kind` is one of those with inputs a and b. */
sp_scalar sp_apply_binary(sp_node_kind kind, sp_dtype dtype, sp_scalar a, sp_scalar b);

#endif
