/* The input is [outer][length][inner]. An item makes up to COLUMNS outputs of one outer index.
 * Kernels fold short stretches in float32, and those are joined in 64 bits. */
#include "core/graph/nodes/reduce.h"

#include "core/base/arith.h"
#include "core/graph/nodes/conversions.h"
#include "core/graph/nodes/parameters.h"
#include "core/graph/nodes/quantized.h"
#include "core/graph/nodes/scalars.h"
#include "core/graph/nodes/sharing.h"

#include <math.h>

/* A stretch of bytes adds up to less than 2^24, and so exactly. */
enum { COLUMNS = 128, ROWS = 64, RUN = 1024, STEPS_PER_SCALAR = 8 };

static const sp_node_kind joining_kinds[] = {
    [SP_REDUCE_SUM] = SP_NODE_ADD,          [SP_REDUCE_MEAN] = SP_NODE_ADD,
    [SP_REDUCE_PRODUCT] = SP_NODE_MULTIPLY, [SP_REDUCE_MAX] = SP_NODE_MAXIMUM,
    [SP_REDUCE_MIN] = SP_NODE_MINIMUM,
};

bool sp_infer_reduce(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_tensor_type *x = sp_input_type(node, facts, 0);
    if ((unsigned)node->def.reduce.kind > SP_REDUCE_MIN)
        return sp_fail(error, SP_VALUE_ERROR, "kind", "%u is no reduction", node->def.reduce.kind);
    if (!sp_read_axes(&node->def.axes, &x->shape, &(sp_axis_list){0}, error))
        return false;
    unsigned axes = sp_working_axes(&node->def, &x->shape);
    sp_shape shape = {0};
    for (int i = 0; i < x->shape.rank; i++)
        if (!(axes >> i & 1) || node->def.reduce.keeps_axes)
            shape.sizes[shape.rank++] = axes >> i & 1 ? 1 : x->shape.sizes[i];
    facts->types[node->output] = (sp_tensor_type){x->dtype, shape};
    return true;
}

sp_order sp_reduced_order(const sp_node *def, const sp_shape *input, sp_order order)
{
    if (def->reduce.keeps_axes)
        return order;
    unsigned axes = sp_working_axes(def, input);
    sp_order reduced = sp_row_major();
    for (int i = 0, count = 0; i < input->rank; i++) {
        int axis = order.axes[i];
        if (!(axes >> axis & 1))
            reduced.axes[count++] = axis - __builtin_popcount(axes & ((1U << axis) - 1));
    }
    return reduced;
}

typedef struct job {
    const sp_node *def;
    sp_dtype dtype;
    int64_t size; /* of an element */
    const char *from;
    char *to;
    sp_runs_of runs;
    int64_t items_per_outer;
    bool uses_kernels;
    sp_dtype total_type;
    sp_conclusion conclusion; /* if it is quantized */
} job;

/* The result over no elements. */
static sp_scalar identity_of(const job *j)
{
    sp_reduce_kind kind = j->def->reduce.kind;
    static const double identities[] = {
        [SP_REDUCE_PRODUCT] = 1, [SP_REDUCE_MAX] = -INFINITY, [SP_REDUCE_MIN] = INFINITY};
    sp_scalar real = {identities[kind]};
    return sp_cast_scalar(j->total_type, SP_FLOAT64, real);
}

static void fold_scalars(const job *j, const char *from, int64_t columns, sp_scalar *totals,
                         sp_meter *meter)
{
    sp_node_kind kind = joining_kinds[j->def->reduce.kind];
    for (int64_t row = 0; row < j->runs.length && sp_spend(meter, columns * STEPS_PER_SCALAR);
         row++)
        for (int64_t i = 0; i < columns; i++)
            totals[i] = sp_apply_binary(kind, j->dtype, totals[i],
                                        sp_load(j->dtype, from, row * j->runs.inner + i));
}

static sp_reduce_kind folding_kind(const job *j)
{
    return j->def->reduce.kind == SP_REDUCE_MEAN ? SP_REDUCE_SUM : j->def->reduce.kind;
}

/* Folds up to RUN rows of one column, or up to ROWS rows of several. */
static void fold_stretch(const job *j, sp_reduce_kind kind, const char *from, int64_t rows,
                         int64_t columns, float *results)
{
    float lanes[ROWS * COLUMNS];
    sp_rows stretch = {j->dtype, from, rows, j->runs.inner, columns};
    bool is_readable = j->dtype == SP_FLOAT32 || (sp_is_byte(j->dtype) && j->runs.inner > 1);
    if (!is_readable) {
        int64_t parts = stretch.step == columns ? 1 : rows;
        for (int64_t i = 0; i < parts; i++)
            sp_convert_run(SP_FLOAT32, lanes + i * columns, j->dtype,
                           from + i * stretch.step * j->size, rows / parts * columns);
        stretch = (sp_rows){SP_FLOAT32, lanes, rows, columns, columns};
    }
    if (j->runs.inner == 1)
        sp_math_kernels()->fold_runs(kind, results, stretch.data, 1, rows);
    else
        sp_math_kernels()->fold_rows(kind, results, &stretch);
}

static void fold_vectors(const job *j, const char *from, int64_t columns, sp_scalar *totals,
                         sp_meter *meter)
{
    sp_reduce_kind kind = folding_kind(j);
    int64_t most = j->runs.inner == 1 ? RUN : ROWS;
    for (int64_t row = 0; row < j->runs.length && sp_spend(meter, most * columns); row += most) {
        float results[COLUMNS];
        fold_stretch(j, kind, from + row * j->runs.inner * j->size,
                     sp_min(most, j->runs.length - row), columns, results);
        for (int64_t i = 0; kind == SP_REDUCE_SUM && i < columns; i++)
            totals[i].f += results[i];
        for (int64_t i = 0; kind != SP_REDUCE_SUM && i < columns; i++)
            totals[i] = sp_apply_binary(joining_kinds[kind], SP_FLOAT64, totals[i],
                                        (sp_scalar){results[i]});
    }
}

static sp_scalar conclude(const job *j, sp_scalar total)
{
    int64_t count = j->runs.length;
    bool is_float = sp_dtype_kind(j->dtype) == 'f';
    if (j->uses_kernels && !is_float)
        total.i = (int64_t)total.f;
    if (j->def->quantized.rule)
        return (sp_scalar){.i = sp_conclude_reduction(j->def, j->dtype, &j->conclusion, total.i)};
    if (j->def->reduce.kind != SP_REDUCE_MEAN)
        return total;
    if (is_float)
        return (sp_scalar){total.f / (double)count};
    return sp_apply_binary(SP_NODE_DIVIDE, j->dtype, total, (sp_scalar){.i = count});
}

static void reduce_items(const void *context, int64_t first, int64_t end, sp_meter *meter)
{
    const job *j = context;
    const sp_scalar identity = identity_of(j);
    for (int64_t item = first; item < end; item++) {
        int64_t outer = item / j->items_per_outer, column = item % j->items_per_outer * COLUMNS;
        int64_t columns = sp_min(COLUMNS, j->runs.inner - column);
        sp_scalar totals[COLUMNS];
        for (int64_t i = 0; i < columns; i++)
            totals[i] = identity;
        int64_t at = outer * j->runs.length * j->runs.inner + column;
        if (j->runs.length > 0)
            (j->uses_kernels ? fold_vectors : fold_scalars)(j, j->from + at * j->size, columns,
                                                            totals, meter);
        if (meter->stopped)
            return;
        for (int64_t i = 0; i < columns; i++)
            sp_store(j->dtype, j->to, outer * j->runs.inner + column + i, conclude(j, totals[i]));
    }
}

/* Short float32 runs need no totals, so the kernel does many at once. An item is one run. */
static void reduce_short_runs(const void *context, int64_t first, int64_t end, sp_meter *meter)
{
    const job *j = context;
    int64_t length = j->runs.length;
    float *results = (float *)j->to;
    if (!sp_spend(meter, (end - first) * length))
        return;
    sp_math_kernels()->fold_runs(folding_kind(j), results + first,
                                 (const float *)j->from + first * length, end - first, length);
    for (int64_t i = first; j->def->reduce.kind == SP_REDUCE_MEAN && i < end; i++)
        results[i] /= (float)length;
}

bool sp_run_reduce(const sp_task *task, const sp_run *run)
{
    const sp_node *def = &task->node->def;
    const sp_tensor_type *x = run->inputs->type;
    job j = {def,
             x->dtype,
             (int64_t)sp_dtype_size(x->dtype),
             run->inputs->data,
             run->outputs->data,
             {sp_shape_count(&run->outputs->type->shape), 0, 1}};
    if (sp_shape_count(&x->shape) > 0)
        sp_find_runs(&x->shape, run->inputs->steps, sp_working_axes(def, &x->shape), &j.runs);
    bool fits_lanes = sp_is_byte(x->dtype) || sp_lane_type(x->dtype, def->precision) == SP_FLOAT32;
    j.uses_kernels = fits_lanes && def->reduce.kind != SP_REDUCE_PRODUCT && j.runs.length > 0;
    j.total_type = j.uses_kernels ? SP_FLOAT64 : x->dtype;
    if (def->quantized.rule)
        j.conclusion = sp_plan_conclusion(def, j.runs.length);
    j.items_per_outer = sp_ceil_div(j.runs.inner, COLUMNS);
    bool has_short_runs =
        j.uses_kernels && j.dtype == SP_FLOAT32 && j.runs.inner == 1 && j.runs.length <= RUN;
    sp_share_items(run, j.runs.outer * j.items_per_outer,
                   (j.runs.length + 1) * sp_min(j.runs.inner, COLUMNS),
                   has_short_runs ? reduce_short_runs : reduce_items, &j);
    return true;
}
