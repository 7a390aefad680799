#include "core/graph/nodes/classes.h"

#include "core/base/arith.h"
#include "core/graph/nodes/elementwise.h"
#include "core/graph/nodes/movement.h"
#include "core/graph/nodes/window.h"

#include <limits.h>

/* Every element-wise kind with two operands has this row. Its kernel is in arithmetic_tmpl.h. */
#define BINARY                                                                                     \
    2, 2, sp_infer_binary, sp_run_elementwise, SP_KEEPS_LAYOUT, .takes_epilogue = true,            \
                                                                .works_in_place = true

const sp_node_class sp_node_classes[] = {
    [SP_NODE_WINDOW] = {"window", 1, 3, sp_infer_window, sp_run_window, SP_NEEDS_ROW_MAJOR,
                        .takes_epilogue = true, .has_weights = true},
    [SP_NODE_PAD] = {"pad", 1, 1, sp_infer_pad, sp_run_pad, SP_KEEPS_LAYOUT},
    [SP_NODE_BATCH_NORM] = {"batch_norm", 1, 5, sp_infer_batch_norm, NULL, SP_KEEPS_LAYOUT,
                            .has_weights = true},
    [SP_NODE_CLIP] = {"clip", 1, 1, sp_infer_clip, sp_run_elementwise, SP_KEEPS_LAYOUT,
                      .takes_epilogue = true, .works_in_place = true},
    [SP_NODE_CAST] = {"cast", 1, 1, sp_infer_cast, sp_run_elementwise, SP_KEEPS_LAYOUT,
                      .takes_epilogue = true},
    [SP_NODE_CONCAT] = {"concat", 1, INT_MAX, sp_infer_concat, sp_run_concat, SP_KEEPS_LAYOUT},
    [SP_NODE_TRANSPOSE] = {"transpose", 1, 1, sp_infer_transpose, sp_run_transpose,
                           SP_READS_ANY_LAYOUT},
    [SP_NODE_RESHAPE] = {"reshape", 1, 1, sp_infer_reshape, sp_run_reshape, SP_NEEDS_ROW_MAJOR},
    [SP_NODE_ADD] = {"add", BINARY},
    [SP_NODE_SUBTRACT] = {"subtract", BINARY},
    [SP_NODE_MULTIPLY] = {"multiply", BINARY},
    [SP_NODE_AFFINE] = {"batch_norm", 4, 4, sp_infer_affine, sp_run_elementwise, SP_KEEPS_LAYOUT,
                        .takes_epilogue = true, .works_in_place = true},
};

const char *sp_node_kind_name(sp_node_kind kind)
{
    return (unsigned)kind < SP_NODE_KIND_COUNT ? sp_node_classes[kind].name : "unknown";
}

bool sp_name_node_in_error(const sp_node_entry *node, sp_error *error)
{
    if (!error)
        return false;
    if (node->def.name)
        return sp_fail(error, error->code, error->field, "%s: %s", node->def.name, error->message);
    return sp_fail(error, error->code, error->field, "value %d (%s): %s", node->output,
                   sp_class_of(node)->name, error->message);
}

static bool check_size(const sp_shape *shape, sp_error *error)
{
    int64_t count = 1; /* an empty or unknown axis must not hide an overflow of the others */
    for (int i = 0; i < shape->rank; i++)
        count = sp_times(count, sp_max(shape->sizes[i], 1));
    if (count >= SP_SIZE_LIMIT)
        return sp_fail(error, SP_TOO_LARGE, NULL, "the output has 2^56 elements or more");
    return true;
}

bool sp_infer_node(const sp_node_entry *node, sp_tensor_type *types, sp_error *error)
{
    bool valid = sp_class_of(node)->infer(node, types, error);
    if (valid)
        valid = check_size(&types[node->output].shape, error);
    if (valid)
        return true;
    types[node->output].shape.rank = -1;
    return sp_name_node_in_error(node, error);
}

bool sp_run_task(const sp_task *task, const sp_run *run)
{
    bool is_empty = sp_shape_count(&run->tensors[task->output].type->shape) == 0;
    bool runs = !is_empty && sp_may_proceed(run->meter);
    if (runs && !sp_class_of(task->node)->run(task, run))
        return false;
    if (run->meter->stopped)
        return sp_fail(run->error, SP_STOPPED, NULL, "the run was stopped");
    return true;
}
