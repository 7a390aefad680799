#include "core/graph/nodes/classes.h"

#include "core/base/arith.h"
#include "core/graph/nodes/elementwise.h"
#include "core/graph/nodes/formulas.h"
#include "core/graph/nodes/indexing.h"
#include "core/graph/nodes/matmul.h"
#include "core/graph/nodes/movement.h"
#include "core/graph/nodes/quantized.h"
#include "core/graph/nodes/reduce.h"
#include "core/graph/nodes/resize.h"
#include "core/graph/nodes/resize_taps.h"
#include "core/graph/nodes/rows.h"
#include "core/graph/nodes/slices.h"
#include "core/graph/nodes/views.h"
#include "core/graph/nodes/window.h"

#include <limits.h>

static bool infer_opaque(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    (void)error;
    for (int i = 0; i < node->output_count; i++)
        facts->types[node->output + i] = node->def.opaque.types[i];
    return true;
}

#define FROM_INPUT(first) .parameters = ~0U << (first)
/* A view is run only where it cannot share its input's memory. Then it is a copy of the view. */
#define VIEW(infer, view) infer, sp_run_copy, SP_VIEWS_INPUT, view, FROM_INPUT(1)
#define ELEMENTWISE(infer) infer, sp_run_elementwise, .takes_epilogue = true, .works_in_place = true
#define BINARY 2, 2, ELEMENTWISE(sp_infer_binary), .may_be_quantized = true
#define TABULATED .prepare = sp_prepare_table, .may_be_quantized = true

const sp_node_class sp_node_classes[] = {
    [SP_NODE_WINDOW] = {"window", 1, 4, sp_infer_window, sp_run_window, SP_READS_AS_WINDOW,
                        FROM_INPUT(SP_WINDOW_SIZES), .takes_epilogue = true, .has_weights = true},
    [SP_NODE_PAD] = {"pad", 1, 3, sp_infer_pad, sp_run_pad, FROM_INPUT(1)},
    [SP_NODE_BATCH_NORM] = {"batch_norm", 1, 5, sp_infer_batch_norm, .has_weights = true},
    [SP_NODE_CLIP] = {"clip", 1, 1, ELEMENTWISE(sp_infer_clip)},
    [SP_NODE_CAST] = {"cast", 1, 1, ELEMENTWISE(sp_infer_cast), TABULATED},
    [SP_NODE_CONCAT] = {"concat", 1, INT_MAX, sp_infer_concat, sp_run_concat,
                        .prepare = sp_prepare_concat, .may_be_quantized = true},
    [SP_NODE_TRANSPOSE] = {"transpose", 1, 1, VIEW(sp_infer_transpose, sp_view_transposed)},
    [SP_NODE_RESHAPE] = {"reshape", 1, 2, VIEW(sp_infer_reshape, sp_view_reshaped)},
    [SP_NODE_FLATTEN] = {"flatten", 1, 1, VIEW(sp_infer_flatten, sp_view_reshaped)},
    [SP_NODE_SQUEEZE] = {"squeeze", 1, 1, VIEW(sp_infer_squeeze, sp_view_reshaped)},
    [SP_NODE_UNSQUEEZE] = {"unsqueeze", 1, 1, VIEW(sp_infer_unsqueeze, sp_view_reshaped)},
    [SP_NODE_SLICE] = {"slice", 3, 4, VIEW(sp_infer_slice, sp_view_sliced)},
    [SP_NODE_SPLIT] = {"split", 1, 2, VIEW(sp_infer_slice, sp_view_sliced)},
    [SP_NODE_EXPAND] = {"expand", 2, 2, VIEW(sp_infer_expand, sp_view_expanded)},
    [SP_NODE_BLOCKS] = {"blocks", 1, 1, sp_infer_blocks, sp_run_blocks, SP_WRITES_ANY_ORDER},
    [SP_NODE_GATHER] = {"gather", 2, 2, sp_infer_gather, sp_run_gather, SP_READS_ROW_MAJOR},
    [SP_NODE_SHAPE] = {"shape", 1, 1, sp_infer_shape, sp_run_shape, SP_READS_ROW_MAJOR},
    [SP_NODE_RANGE] = {"range", 3, 3, sp_infer_range, sp_run_range, SP_READS_ROW_MAJOR,
                       FROM_INPUT(0)},
    [SP_NODE_RESIZE] = {"resize", 1, 4, sp_infer_resize, sp_run_resize, SP_READS_DENSE,
                        .prepare = sp_prepare_resize, FROM_INPUT(1), .may_be_quantized = true},
    [SP_NODE_FUNCTION] = {"function", 1, 1, ELEMENTWISE(sp_infer_function_node), TABULATED},
    [SP_NODE_REDUCE] = {"reduce", 1, 1, sp_infer_reduce, sp_run_reduce, SP_READS_RUNS,
                        .may_be_quantized = true},
    [SP_NODE_SOFTMAX] = {"softmax", 1, 1, sp_infer_rows, sp_run_softmax, SP_READS_ROWS,
                         .prepare = sp_prepare_softmax, .may_be_quantized = true},
    [SP_NODE_LAYER_NORM] = {"layer_norm", 1, 3, sp_infer_rows, sp_run_layer_norm, SP_READS_ROWS},
    [SP_NODE_LOCAL_NORM] = {"local_norm", 1, 1, sp_infer_rows, sp_run_local_norm, SP_READS_ROWS},
    [SP_NODE_MATMUL] = {"matmul", 2, 3, sp_infer_matmul, sp_run_matmul, SP_READS_ROW_MAJOR},
    [SP_NODE_QUANTIZE] = {"quantize", 2, 3, ELEMENTWISE(sp_infer_quantize)},
    [SP_NODE_DEQUANTIZE] = {"dequantize", 2, 3, ELEMENTWISE(sp_infer_quantize)},
    [SP_NODE_OPAQUE] = {"opaque", 0, INT_MAX, infer_opaque},
    [SP_NODE_DIVIDE] = {"divide", BINARY},
    [SP_NODE_MODULO] = {"modulo", BINARY},
    [SP_NODE_POWER] = {"power", BINARY},
    [SP_NODE_PRELU] = {"prelu", BINARY},
    [SP_NODE_MINIMUM] = {"minimum", BINARY},
    [SP_NODE_MAXIMUM] = {"maximum", BINARY},
    [SP_NODE_ADD] = {"add", BINARY},
    [SP_NODE_SUBTRACT] = {"subtract", BINARY},
    [SP_NODE_MULTIPLY] = {"multiply", BINARY},
    [SP_NODE_AFFINE] = {"batch_norm", 4, 4, ELEMENTWISE(NULL)},
    [SP_NODE_COPY] = {"copy", 1, 1, NULL, sp_run_copy},
};

int sp_count_operands(const sp_node_entry *node)
{
    int count = 0;
    while (count < node->def.input_count && !sp_is_parameter(node, count))
        count++;
    return count;
}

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

static bool has_unknown_rank(const sp_node_entry *node, const sp_inference *facts)
{
    for (int i = 0; i < node->def.input_count; i++)
        if (node->inputs[i] && facts->types[node->inputs[i]].shape.rank < 0)
            return true;
    return false;
}

/* Only the type follows, and only where the node alone tells it. */
static void infer_without_rank(const sp_node_entry *node, const sp_inference *facts)
{
    const sp_node *def = &node->def;
    sp_dtype dtype = facts->types[node->inputs[def->kind == SP_NODE_DEQUANTIZE]].dtype;
    if (def->kind == SP_NODE_CAST || def->kind == SP_NODE_QUANTIZE)
        dtype = def->kind == SP_NODE_CAST ? def->cast.dtype : def->quantize.dtype;
    for (int i = 0; i < node->output_count; i++)
        facts->types[node->output + i] =
            (sp_tensor_type){i > 0 || def->kind == SP_NODE_SHAPE ? SP_INT64 : dtype, {-1}};
}

bool sp_infer_node(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    if (node->def.kind != SP_NODE_OPAQUE && has_unknown_rank(node, facts)) {
        infer_without_rank(node, facts);
        return true;
    }
    bool valid = sp_class_of(node)->infer(node, facts, error);
    if (valid)
        valid = check_size(&facts->types[node->output].shape, error);
    if (valid && node->def.quantized.rule)
        valid = sp_check_quantized(node, facts, sp_count_operands(node), error);
    if (valid)
        return true;
    facts->types[node->output].shape.rank = -1;
    return sp_name_node_in_error(node, error);
}

bool sp_prepare_task(sp_task *task, const sp_preparation *preparation)
{
    sp_prepare_function *prepare = sp_class_of(task->node)->prepare;
    bool is_empty = sp_shape_count(&preparation->facts->types[task->output].shape) == 0;
    if (prepare && !is_empty && !prepare(task, preparation))
        return false;
    if (preparation->meter->stopped)
        return sp_fail(preparation->error, SP_STOPPED, NULL, "the planning was stopped");
    return true;
}

bool sp_run_task(const sp_task *task, const sp_run *run)
{
    const sp_node_class *kind = sp_class_of(task->node);
    bool is_empty = sp_shape_count(&run->outputs->type->shape) == 0;
    bool runs = !is_empty && sp_may_proceed(run->meter);
    if (runs && !kind->run(task, run))
        return false;
    if (runs && !kind->takes_epilogue) /* the others round on their own */
        sp_apply_precision(task, run);
    if (run->meter->stopped)
        return sp_fail(run->error, SP_STOPPED, NULL, "the run was stopped");
    return true;
}
