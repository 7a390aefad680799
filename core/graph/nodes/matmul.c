/* A product is a convolution with one tap, whose cells are the rows of a. */
#include "core/graph/nodes/matmul.h"

#include "core/base/arith.h"
#include "core/graph/nodes/parameters.h"

#include <inttypes.h>

enum { A, B, BIAS };
enum { MOST_SCALAR_TERMS = 512, STEPS_PER_TERM = 8 }; /* below it, making a plan takes longer */

/* A vector counts as one row of a, or as one column of b. */
typedef struct product {
    sp_shape a_batch, b_batch;
    int64_t rows, depth, b_depth, columns;
} product;

static product measure(const sp_node *def, const sp_shape *a, const sp_shape *b)
{
    product p = {*a, *b, 1, a->sizes[a->rank - 1], b->sizes[0], 1};
    p.a_batch.rank = (int)sp_max(a->rank - 2, 0);
    p.b_batch.rank = (int)sp_max(b->rank - 2, 0);
    if (a->rank > 1)
        p.rows = a->sizes[a->rank - 2];
    if (b->rank > 1) {
        p.b_depth = b->sizes[b->rank - 2 + def->matmul.transposes_b];
        p.columns = b->sizes[b->rank - 1 - def->matmul.transposes_b];
    }
    return p;
}

static bool may_be_equal(int64_t a, int64_t b)
{
    return a == b || a == SP_ANY_SIZE || b == SP_ANY_SIZE;
}

bool sp_infer_matmul(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_tensor_type *a = sp_input_type(node, facts, A), *b = sp_input_type(node, facts, B);
    const sp_tensor_type *bias = sp_input_of(node, BIAS) ? sp_input_type(node, facts, BIAS) : NULL;
    if (!sp_expect_floats(a, "input", error))
        return false;
    if (b->dtype != a->dtype || (bias && bias->dtype != a->dtype))
        return sp_fail(error, SP_TYPE_ERROR, NULL, "the inputs must all be %s, as the first is",
                       sp_dtype_name(a->dtype));
    if (a->shape.rank == 0 || b->shape.rank == 0)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "a single number is no matrix");
    product p = measure(&node->def, &a->shape, &b->shape);
    sp_shape shape;
    if (!may_be_equal(p.depth, p.b_depth) || !sp_broadcast(&p.a_batch, &p.b_batch, &shape, NULL))
        return sp_fail(error, SP_VALUE_ERROR, NULL, "shape %s cannot be multiplied by %s%s",
                       sp_describe_shape(&a->shape).text,
                       node->def.matmul.transposes_b ? "the transpose of " : "",
                       sp_describe_shape(&b->shape).text);
    if (bias && (bias->shape.rank != 1 || !may_be_equal(bias->shape.sizes[0], p.columns)))
        return sp_fail(error, SP_VALUE_ERROR, "bias",
                       "the bias needs a value for each of %" PRId64 " columns, got shape %s",
                       p.columns, sp_describe_shape(&bias->shape).text);
    if (a->shape.rank > 1)
        shape.sizes[shape.rank++] = p.rows;
    if (b->shape.rank > 1)
        shape.sizes[shape.rank++] = p.columns;
    facts->types[node->output] = (sp_tensor_type){a->dtype, shape};
    return true;
}

double sp_matmul_work(const sp_node_entry *node, const sp_inference *facts)
{
    const sp_shape *a = &sp_input_type(node, facts, A)->shape;
    return (double)sp_shape_count(&facts->types[node->output].shape) *
           (double)a->sizes[a->rank - 1];
}

static sp_op one_tap(const sp_node *def)
{
    return (sp_op){SP_CONV,
                   .filter_layout = def->matmul.transposes_b ? SP_TAPS_LAST : SP_TAPS_FIRST,
                   .groups = 1, .precision = def->precision};
}

void sp_lower_matmul(sp_node_entry *node)
{
    node->def.window = one_tap(&node->def);
    node->def.kind = SP_NODE_WINDOW;
    node->is_matmul = true;
}

/* ---- With a right side that changes ---- */

typedef struct job {
    const sp_node *def;
    const sp_run *run;
    product p;
    sp_dtype dtype;
    const void *bias;
    sp_plan *plan;
    const void *planned; /* the matrix that the plan has packed */
} job;

static void multiply_scalars(const job *j, const void *a, const void *b, void *to)
{
    const product *p = &j->p;
    bool transposes = j->def->matmul.transposes_b;
    for (int64_t i = 0;
         i < p->rows * p->columns && sp_spend(j->run->meter, (p->depth + 1) * STEPS_PER_TERM);
         i++) {
        int64_t row = i / p->columns, column = i % p->columns;
        double sum = j->bias ? sp_load(j->dtype, j->bias, column).f : 0;
        for (int64_t k = 0; k < p->depth; k++)
            sum +=
                sp_load(j->dtype, a, row * p->depth + k).f *
                sp_load(j->dtype, b, transposes ? column * p->depth + k : k * p->columns + column)
                    .f;
        sp_store(j->dtype, to, i, (sp_scalar){sum});
    }
}

static bool multiply_by_plan(job *j, const void *a, const void *b, void *to)
{
    const sp_run_options *options = j->run->options;
    if (j->planned != b) {
        sp_op op = one_tap(j->def);
        op.dtype = j->dtype;
        op.batch = op.rank = 1;
        op.channels = j->p.depth;
        op.out_channels = j->p.columns;
        op.axes[0] = (sp_axis){j->p.rows, 1, 1, 1};
        const sp_plan_options planning = {options->allocator, .proceed = options->proceed,
                                          .context = options->context};
        sp_plan_destroy(j->plan);
        j->plan = sp_plan_create(&op, b, j->bias, &planning, j->run->error);
        j->planned = b;
    }
    return j->plan && sp_plan_run(j->plan, a, to, NULL, options, j->run->error);
}

/* Which of an operand's matrices belongs to matrix `index` of the whole batch. */
static int64_t locate(const sp_shape *own, const sp_shape *batch, int64_t index)
{
    int64_t found = 0, step = 1;
    for (int i = 1; i <= own->rank; index /= batch->sizes[batch->rank - i++]) {
        int64_t size = own->sizes[own->rank - i];
        found += index % batch->sizes[batch->rank - i] % size * step;
        step *= size;
    }
    return found;
}

bool sp_run_matmul(const sp_task *task, const sp_run *run)
{
    const sp_tensor *a = &run->inputs[A], *b = &run->inputs[B];
    job j = {&task->node->def, run, measure(&task->node->def, &a->type->shape, &b->type->shape),
             a->type->dtype, sp_input_of(task->node, BIAS) ? run->inputs[BIAS].data : NULL};
    product *p = &j.p;
    if (p->b_batch.rank == 0) {
        p->rows *= sp_shape_count(&p->a_batch);
        p->a_batch.rank = 0;
    }
    sp_shape batch;
    sp_broadcast(&p->a_batch, &p->b_batch, &batch, NULL);
    int64_t size = (int64_t)sp_dtype_size(j.dtype), count = sp_shape_count(&batch);
    bool is_small = sp_times(p->rows * p->columns, p->depth) <= MOST_SCALAR_TERMS, ran = true;
    for (int64_t i = 0; ran && i < count && !run->meter->stopped; i++) {
        const char *left = a->data + locate(&p->a_batch, &batch, i) * p->rows * p->depth * size;
        const char *right = b->data + locate(&p->b_batch, &batch, i) * p->depth * p->columns * size;
        char *to = run->outputs->data + i * p->rows * p->columns * size;
        if (is_small)
            multiply_scalars(&j, left, right, to);
        else
            ran = multiply_by_plan(&j, left, right, to);
    }
    sp_plan_destroy(j.plan);
    return ran;
}
