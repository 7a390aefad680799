/* Rows are contiguous. Those of float32 go through the kernels, in stretches whose sums are joined
 * in float64. The others are computed in float64, an element at a time. */
#include "core/graph/nodes/rows.h"

#include "core/base/arith.h"
#include "core/graph/nodes/elementwise.h"
#include "core/graph/nodes/fixed_point.h"
#include "core/graph/nodes/parameters.h"
#include "core/graph/nodes/quantized.h"
#include "core/graph/nodes/sharing.h"
#include "core/kernels/isa.h"

#include <math.h>
#include <string.h>

enum { STRETCH = 2048, BATCH = 128, MOST_REACH = 32, STEPS_PER_SCALAR = 16 };

/* The scale or the bias of a layer norm. */
static bool check_weights(const sp_tensor_type *x, const sp_tensor_type *weights, sp_error *error)
{
    sp_shape both;
    if (weights->dtype != x->dtype)
        return sp_fail(error, SP_TYPE_ERROR, NULL,
                       "the scale and the bias must be %s, as the input is",
                       sp_dtype_name(x->dtype));
    if (!sp_broadcast(&x->shape, &weights->shape, &both, error))
        return false;
    if (sp_shape_count(&x->shape) != SP_ANY_SIZE && !sp_shapes_equal(&both, &x->shape))
        return sp_fail(error, SP_VALUE_ERROR, NULL, "shape %s does not broadcast to %s",
                       sp_describe_shape(&weights->shape).text, sp_describe_shape(&x->shape).text);
    return true;
}

bool sp_infer_rows(const sp_node_entry *node, const sp_inference *facts, sp_error *error)
{
    const sp_node *def = &node->def;
    const sp_tensor_type *x = sp_input_type(node, facts, 0);
    bool is_local = def->kind == SP_NODE_LOCAL_NORM;
    const sp_axis_list axes = is_local ? (sp_axis_list){1, {def->local_norm.axis}} : def->axes;
    if (!sp_read_axes(&axes, &x->shape, &(sp_axis_list){0}, error))
        return false;
    if (!def->quantized.rule && !sp_expect_floats(x, "input", error))
        return false;
    if (is_local && sp_min(def->local_norm.before, def->local_norm.after) < 0)
        return sp_fail(error, SP_VALUE_ERROR, "size", "the window must include its own element");
    for (int i = 1; i < def->input_count; i++)
        if (node->inputs[i] && !check_weights(x, sp_input_type(node, facts, i), error))
            return false;
    facts->types[node->output] = *x;
    return true;
}

typedef struct job job;
typedef void row_function(const job *j, void *to, const void *from, sp_meter *meter);
/* It gets several rows only if they fit in one stretch together. */
typedef void batch_function(const job *j, void *to, const void *from, int64_t rows,
                            sp_meter *meter);

struct job {
    const sp_node *def;
    const void *state;
    sp_dtype dtype;
    int64_t length;
    const sp_math *math;
    row_function *normalize_row; /* or else: */
    batch_function *normalize_batch;
    char *to;
    const char *from;
};

static void normalize_rows(const void *context, int64_t first, int64_t end, sp_meter *meter)
{
    const job *j = context;
    int64_t bytes = j->length * (int64_t)sp_dtype_size(j->dtype);
    int64_t batch = j->normalize_row ? 1 : sp_max(sp_min(STRETCH / j->length, BATCH), 1);
    for (int64_t row = first; row < end && !meter->stopped; row += batch) {
        if (j->normalize_row)
            j->normalize_row(j, j->to + row * bytes, j->from + row * bytes, meter);
        else
            j->normalize_batch(j, j->to + row * bytes, j->from + row * bytes,
                               sp_min(batch, end - row), meter);
    }
}

static void run_rows(const sp_task *task, const sp_run *run, row_function *by_row,
                     batch_function *by_batch)
{
    const sp_node *def = &task->node->def;
    const sp_tensor_type *x = run->inputs->type;
    unsigned axes = sp_working_axes(def, &x->shape);
    job j = {def,      task->state,        x->dtype,         1, sp_math_kernels(), by_row,
             by_batch, run->outputs->data, run->inputs->data};
    for (int i = 0; i < x->shape.rank; i++)
        j.length *= axes >> i & 1 ? x->shape.sizes[i] : 1;
    sp_share_items(run, sp_shape_count(&x->shape) / j.length, 4 * j.length, normalize_rows, &j);
}

static bool suits_kernels(const sp_task *task, const sp_run *run)
{
    return run->inputs->type->dtype == SP_FLOAT32 &&
           task->node->def.precision != SP_PRECISION_EXACT;
}

/* The length of the stretch from `at` on, or 0 to end the loop. */
static int64_t stretch_at(const job *j, int64_t at, sp_meter *meter)
{
    int64_t count = sp_min(STRETCH, j->length - at);
    return sp_spend(meter, count) ? count : 0;
}

static bool has_element(const job *j, int64_t index, sp_meter *meter)
{
    return index < j->length && sp_spend(meter, STEPS_PER_SCALAR);
}

static double read_real(const job *j, const void *row, int64_t index)
{
    sp_scalar element = sp_load(j->dtype, row, index);
    return j->def->quantized.rule ? sp_dequantize(j->def->quantized.inputs[0], element.i)
                                  : element.f;
}

static void write_real(const job *j, void *row, int64_t index, double real)
{
    sp_scalar element = {real};
    if (j->def->quantized.rule)
        element.i =
            sp_round_quantized(j->def, j->dtype, (float)real / j->def->quantized.output.scale);
    sp_store(j->dtype, row, index, element);
}

/* Sums each row, or with `means` the squares of its distances from that. */
static void sum_rows(const job *j, const float *x, int64_t rows, const float *means, double *sums,
                     sp_meter *meter)
{
    float parts[BATCH];
    for (int64_t row = 0; row < rows; row++)
        sums[row] = 0;
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count) {
        if (means)
            j->math->sum_squares(parts, x + i, rows, count, means);
        else
            j->math->fold_runs(SP_REDUCE_SUM, parts, x + i, rows, count);
        for (int64_t row = 0; row < rows; row++)
            sums[row] += parts[row];
    }
}

/* ---- Softmax ---- */

static double beta_of(const sp_node *def)
{
    return def->softmax.beta == 0 ? 1 : def->softmax.beta;
}

static void softmax_scalars(const job *j, void *to, const void *from, sp_meter *meter)
{
    double beta = beta_of(j->def), largest = -INFINITY, sum = 0;
    for (int64_t i = 0; has_element(j, i, meter); i++)
        largest = fmax(largest, beta * read_real(j, from, i));
    for (int64_t i = 0; has_element(j, i, meter); i++)
        sum += exp(beta * read_real(j, from, i) - largest);
    for (int64_t i = 0; has_element(j, i, meter); i++) {
        double shifted = beta * read_real(j, from, i) - largest;
        write_real(j, to, i, j->def->softmax.takes_log ? shifted - log(sum) : exp(shifted) / sum);
    }
}

static void softmax_floats(const job *j, void *to, const void *from, int64_t rows, sp_meter *meter)
{
    const float *x = from, beta = (float)beta_of(j->def);
    float *y = to, largest[BATCH], parts[BATCH];
    double sums[BATCH];
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count) {
        j->math->fold_runs(SP_REDUCE_MAX, i == 0 ? largest : parts, x + i, rows, count);
        if (i > 0)
            j->math->binary(SP_NODE_MAXIMUM, largest, largest, parts, rows);
    }
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count) {
        j->math->shift_and_scale(y + i, x + i, rows, count, largest, NULL);
        if (beta != 1)
            j->math->shift_and_scale(y + i, y + i, 1, rows * count, NULL, &beta);
        j->math->function(SP_FUNCTION_EXP, 0, 0, y + i, y + i, rows * count);
    }
    sum_rows(j, y, rows, NULL, sums, meter);
    for (int64_t row = 0; row < rows; row++)
        parts[row] = 1 / (float)sums[row];
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count)
        j->math->shift_and_scale(y + i, y + i, rows, count, NULL, parts);
}

/* Each step takes all the rows, so that the CPU can overlap their long chains of products. */
static void softmax_fixed(const job *j, void *to, const void *from, int64_t rows, sp_meter *meter)
{
    const int32_t *entries = ((const sp_exp_table *)j->state)->entries;
    const uint8_t *x = from, flip = j->dtype == SP_INT8 ? 0x80 : 0; /* orders bytes as unsigned */
    int64_t largest[BATCH] = {0}, sums[BATCH] = {0};
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count)
        for (int64_t row = 0, at = i; row < rows; row++)
            for (int64_t end = at + count; at < end; at++)
                largest[row] = sp_max(largest[row], x[at] ^ flip);
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count)
        for (int64_t row = 0, at = i; row < rows; row++)
            for (int64_t end = at + count; at < end; at++)
                sums[row] += sp_softmax_term(entries[largest[row] - (x[at] ^ flip)]);
    if (meter->stopped)
        return;
    sp_multiplier shares[BATCH];
    for (int64_t row = 0; row < rows; row++)
        shares[row] = sp_softmax_multiplier(sums[row]);
    int64_t zero_point = j->def->quantized.output.zero_point;
    int64_t low = sp_finish_quantized(j->def, j->dtype, INT32_MIN);
    int64_t high = sp_finish_quantized(j->def, j->dtype, INT32_MAX);
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count) {
        for (int64_t row = 0, at = i; row < rows; row++) {
            for (int64_t end = at + count; at < end; at++) {
                int64_t share = sp_fixed_scale(entries[largest[row] - (x[at] ^ flip)], shares[row]);
                ((uint8_t *)to)[at] = (uint8_t)sp_min(sp_max(share + zero_point, low), high);
            }
        }
    }
}

bool sp_prepare_softmax(sp_task *task, const sp_preparation *preparation)
{
    const sp_node *def = &task->node->def;
    if (def->quantized.rule != SP_IN_FIXED_POINT)
        return true;
    sp_exp_table *table = sp_allocate_state(task, preparation, sizeof *table);
    if (table)
        sp_fill_exp_table(beta_of(def) * def->quantized.inputs[0].scale, table);
    return table != NULL;
}

bool sp_run_softmax(const sp_task *task, const sp_run *run)
{
    const sp_node *def = &task->node->def;
    bool is_plain = suits_kernels(task, run) && !def->softmax.takes_log && beta_of(def) > 0;
    if (task->state)
        run_rows(task, run, NULL, softmax_fixed);
    else
        run_rows(task, run, is_plain ? NULL : softmax_scalars, softmax_floats);
    return true;
}

/* ---- Layer norm ---- */

static double inverse_deviation(const job *j, double squares)
{
    return 1 / sqrt(squares / (double)j->length + j->def->layer_norm.epsilon);
}

static void standardize_scalars(const job *j, void *to, const void *from, sp_meter *meter)
{
    double mean = 0, squares = 0;
    for (int64_t i = 0; has_element(j, i, meter); i++)
        mean += read_real(j, from, i);
    mean /= (double)j->length;
    for (int64_t i = 0; has_element(j, i, meter); i++)
        squares += pow(read_real(j, from, i) - mean, 2);
    double factor = inverse_deviation(j, squares);
    for (int64_t i = 0; has_element(j, i, meter); i++)
        write_real(j, to, i, (read_real(j, from, i) - mean) * factor);
}

static void standardize_floats(const job *j, void *to, const void *from, int64_t rows,
                               sp_meter *meter)
{
    const float *x = from;
    float means[BATCH], factors[BATCH];
    double sums[BATCH];
    sum_rows(j, x, rows, NULL, sums, meter);
    for (int64_t row = 0; row < rows; row++)
        means[row] = (float)(sums[row] / (double)j->length);
    sum_rows(j, x, rows, means, sums, meter);
    for (int64_t row = 0; row < rows; row++)
        factors[row] = (float)inverse_deviation(j, sums[row]);
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count)
        j->math->shift_and_scale((float *)to + i, x + i, rows, count, means, factors);
}

/* Combines the output with input number `input`, in place, if the node has that. */
static void apply_weights(const sp_task *task, const sp_run *run, int input, sp_node_kind kind)
{
    if (!sp_input_of(task->node, input))
        return;
    const sp_node_entry node = {{kind, .input_count = 2, .precision = task->node->def.precision}};
    const sp_tensor operands[] = {run->outputs[0], run->inputs[input]};
    sp_run in_place = *run;
    in_place.inputs = operands;
    sp_run_elementwise(&(sp_task){&node}, &in_place);
}

bool sp_run_layer_norm(const sp_task *task, const sp_run *run)
{
    run_rows(task, run, suits_kernels(task, run) ? NULL : standardize_scalars, standardize_floats);
    apply_weights(task, run, SP_NORM_SCALE, SP_NODE_MULTIPLY);
    apply_weights(task, run, SP_NORM_BIAS, SP_NODE_ADD);
    return true;
}

/* ---- Local response normalization ---- */

double sp_local_window(const sp_node *def, const sp_shape *shape)
{
    return fmin((double)def->local_norm.before + 1 + (double)def->local_norm.after,
                (double)shape->sizes[sp_mod(def->local_norm.axis, shape->rank)]);
}

static void normalize_locally(const job *j, void *to, const void *from, sp_meter *meter)
{
    const sp_node *def = j->def;
    for (int64_t i = 0; has_element(j, i, meter); i++) {
        int64_t last = i + sp_min(def->local_norm.after, j->length);
        double squares = 0;
        for (int64_t k = sp_max(i - def->local_norm.before, 0);
             k <= last && has_element(j, k, meter); k++) {
            double x = read_real(j, from, k);
            squares += x * x;
        }
        double base = def->local_norm.bias + def->local_norm.alpha * squares;
        write_real(j, to, i, read_real(j, from, i) / pow(base, def->local_norm.beta));
    }
}

static void normalize_floats_locally(const job *j, void *to, const void *from, sp_meter *meter)
{
    const sp_node *def = j->def;
    const float *x = from;
    int64_t before = def->local_norm.before, after = def->local_norm.after;
    for (int64_t i = 0, count; (count = stretch_at(j, i, meter)); i += count) {
        /* Element k of these belongs to x[i - before + k], and is 0 outside the row. */
        float squares[STRETCH + 2 * MOST_REACH], bases[STRETCH];
        int64_t first = sp_max(i - before, 0), end = sp_min(i + count + after, j->length);
        memset(squares, 0, (size_t)(before + count + after) * sizeof *squares);
        sp_kernels_for(SP_FLOAT32, SP_ISA_DEFAULT)
            ->arithmetic(SP_ARITHMETIC_MULTIPLY, squares + (first - i + before),
                         (const void *[]){x + first, x + first}, end - first);
        j->math->fold_rows(SP_REDUCE_SUM, bases,
                           &(sp_rows){SP_FLOAT32, squares, before + 1 + after, 1, count});
        j->math->shift_and_scale(bases, bases, 1, count, NULL,
                                 &(float){(float)def->local_norm.alpha});
        j->math->shift_and_scale(bases, bases, 1, count, &(float){(float)-def->local_norm.bias},
                                 NULL);
        j->math->damp((float *)to + i, x + i, bases, count, (float)def->local_norm.beta);
    }
}

bool sp_run_local_norm(const sp_task *task, const sp_run *run)
{
    const sp_node *def = &task->node->def;
    bool is_near = sp_max(def->local_norm.before, def->local_norm.after) <= MOST_REACH;
    bool is_positive = def->local_norm.bias > 0 && def->local_norm.alpha >= 0;
    run_rows(task, run,
             suits_kernels(task, run) && is_near && is_positive ? normalize_floats_locally
                                                                : normalize_locally,
             NULL);
    return true;
}
