#include "core/graph/orders.h"

#include "core/graph/nodes/classes.h"
#include "core/graph/nodes/parameters.h"
#include "core/graph/nodes/reduce.h"

sp_order sp_input_order(const sp_node_entry *node, const sp_shape *shape, const int64_t *steps)
{
    sp_layout_rule rule = sp_class_of(node)->layout_rule;
    sp_order order = sp_order_of(shape, steps);
    if (rule == SP_READS_DENSE || sp_shape_count(shape) == 0)
        return order;
    unsigned axes = sp_working_axes(&node->def, shape);
    sp_runs_of runs;
    if (rule == SP_READS_RUNS && sp_find_runs(shape, steps, axes, &runs))
        return order;
    return sp_with_innermost(order, shape->rank, axes);
}

sp_order sp_output_order(const sp_node_entry *node, const sp_shape *input, sp_order order)
{
    return node->def.kind == SP_NODE_REDUCE ? sp_reduced_order(&node->def, input, order) : order;
}
