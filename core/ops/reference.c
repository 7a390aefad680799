#include "core/ops/reference.h"

#include "core/base/arith.h"
#include "core/ops/indices.h"
#include "core/ops/output_stage.h"
#include "core/ops/quantization.h"

#include <inttypes.h>
#include <math.h>

enum { STEPS_PER_TAP = 32, TAPS_PER_CELL = 4 /* what setting up a window costs */ };

typedef struct tap_range {
    int64_t first, end, step;
} tap_range;

/* One output cell's window, and the result so far. */
typedef struct window {
    const sp_problem *problem;
    const sp_operand_data *operands;
    const sp_trace *trace;
    sp_meter *meter;
    int64_t position[SP_MAX_RANK]; /* in the output */
    int64_t own_index;             /* in unpooling: the index that names this cell */
    tap_range taps[SP_MAX_RANK];
    sp_tap traced; /* the current tap's position and first channel */
    sp_reducer *reduce;
    sp_accumulator accumulator;
} window;

/* Flat indices of a tap's first channel. The flags mark padded cells that show no input. */
typedef struct tap {
    int64_t input, weight, index;
    bool constant, ignored;
} tap;

static sp_scalar weight_at(const window *w, int64_t index)
{
    if (!w->operands->filter)
        return (sp_scalar){0};
    return sp_load_operand(w->problem, &w->problem->op.filter, w->operands->filter, index);
}

static sp_term term_at(const window *w, tap t)
{
    const sp_problem *problem = w->problem;
    sp_term term = {.input = problem->op.fill_value, .index = -1};
    if (!t.constant) {
        term.input = sp_load_operand(problem, &problem->op.input, w->operands->input, t.input);
        term.index = t.index;
    }
    if (problem->kind->has_filter)
        term.weight = weight_at(w, t.weight);
    return term;
}

static void report_tap(const window *w, tap t)
{
    sp_tap traced = w->traced;
    for (int i = 0; i < w->problem->op.rank; i++)
        traced.position[i] += w->problem->crops[i].before;
    for (int64_t i = 0; i < w->problem->group_in; i++, traced.channel++) {
        if (!sp_spend(w->meter, STEPS_PER_TAP))
            return;
        traced.input = t.ignored    ? SP_IGNORED_CELL
                       : t.constant ? SP_CONSTANT_CELL
                                    : t.input + i * w->problem->input.channel;
        traced.weight = t.weight + i * w->problem->filter.in;
        w->trace->visit(w->trace->context, &traced);
    }
}

static void reduce_tap(window *w, tap t)
{
    if (w->problem->kind->reads_indices && w->operands->indices[t.input] != w->own_index)
        return;
    if (w->problem->op.mask)
        t.ignored |= !w->problem->op.mask[sp_tap_of_weight(w->problem, t.weight)];
    if (w->problem->op.footprint)
        t.ignored |= weight_at(w, t.weight).u != 0;
    if (w->trace->visit)
        report_tap(w, t);
    if (t.ignored)
        return;
    for (int64_t channel = 0; channel < w->problem->group_in; channel++) {
        if (!sp_spend(w->meter, STEPS_PER_TAP))
            return;
        w->reduce(&w->accumulator, term_at(w, t));
        t.input += w->problem->input.channel;
        t.weight += w->problem->filter.in;
    }
    w->accumulator.cells++;
}

/* Whether the kind's taps are numbered as the input's cells are. */
static bool taps_are_cells(const sp_kind_info *kind)
{
    return kind->is_adaptive || kind->reads_indices;
}

/* The input cell under tap `k` along one axis, or SP_CONSTANT_CELL or SP_IGNORED_CELL. */
static int64_t cell_under(window *w, int index, int64_t k)
{
    const sp_op *op = &w->problem->op;
    const sp_axis *axis = &op->axes[index];
    const sp_extent *extent = &w->problem->geometry.axes[index];
    int64_t *position = &w->traced.position[index];
    if (taps_are_cells(w->problem->kind)) {
        *position = k;
        return k;
    }
    if (!w->problem->kind->is_transposed) {
        *position = w->position[index] * axis->stride - extent->before + k * axis->dilation;
        return sp_locate(*position, axis->input, extent->after, op->fill);
    }
    /* Input i reaches output i x stride - before + k x dilation: solve for i. */
    int64_t scaled = w->position[index] + extent->before - k * axis->dilation;
    *position = scaled / axis->stride;
    return *position;
}

/* The taps along one axis that carry an input cell to the output of a transposed convolution. */
static tap_range transposed_taps(const window *w, int index)
{
    const sp_axis *axis = &w->problem->op.axes[index];
    const sp_tap_cycle *cycle = &w->problem->cycles[index];
    int64_t target = w->position[index] + w->problem->geometry.axes[index].before;
    if (target < 0 || target % cycle->unit != 0)
        return (tap_range){0, 0, 1};
    int64_t phase = sp_times_mod(target / cycle->unit, cycle->inverse, cycle->period);
    int64_t least =
        sp_max(sp_ceil_div(target - (axis->input - 1) * axis->stride, axis->dilation), 0);
    return (tap_range){least + sp_mod(phase - least, cycle->period),
                       sp_min(target / axis->dilation + 1, axis->kernel), cycle->period};
}

/* The taps along one axis. Those on ignored padding are left out, unless a trace shows them. */
static tap_range taps_to_take(const window *w, int index)
{
    const sp_op *op = &w->problem->op;
    const sp_axis *axis = &op->axes[index];
    if (w->problem->kind->reads_indices) /* any input of the plane may name the cell */
        return (tap_range){0, axis->input, 1};
    if (w->problem->kind->is_adaptive) {
        sp_cells cells = sp_adaptive_window(axis->input, w->problem->geometry.axes[index].output,
                                            w->position[index]);
        return (tap_range){cells.first, cells.first + cells.count, 1};
    }
    if (w->problem->kind->is_transposed)
        return transposed_taps(w, index);
    if (op->fill != SP_FILL_IGNORED || w->trace->visit)
        return (tap_range){0, axis->kernel, 1};
    int64_t start = w->position[index] * axis->stride - w->problem->geometry.axes[index].before;
    return (tap_range){sp_max(sp_ceil_div(-start, axis->dilation), 0),
                       sp_min(sp_ceil_div(axis->input - start, axis->dilation), axis->kernel), 1};
}

static void walk(window *w, int axis, tap outer)
{
    const sp_problem *problem = w->problem;
    if (axis == problem->op.rank) {
        reduce_tap(w, outer);
        return;
    }
    tap_range taps = w->taps[axis];
    for (int64_t k = taps.first; k < taps.end && sp_spend(w->meter, STEPS_PER_TAP);
         k += taps.step) {
        int64_t cell = cell_under(w, axis, k);
        if (cell == SP_IGNORED_CELL && !w->trace->visit)
            continue;
        tap inner = {
            .input = outer.input + cell * problem->input.axes[axis],
            .weight = outer.weight + k * problem->filter.axes[axis],
            .index = outer.index + cell * problem->index.axes[axis],
            .constant = outer.constant || cell == SP_CONSTANT_CELL,
            .ignored = outer.ignored || cell == SP_IGNORED_CELL,
        };
        walk(w, axis + 1, inner);
    }
}

static int64_t channel_of(const sp_problem *problem, int64_t cell)
{
    return cell / problem->output.channel % problem->geometry.out_channels;
}

void sp_reference_cell(const sp_problem *problem, const sp_operand_data *operands, int64_t cell,
                       sp_trace *trace, sp_meter *meter)
{
    const sp_op *op = &problem->op;
    bool is_quantized = sp_is_quantized(op);
    window w = {.problem = problem,
                .operands = operands,
                .trace = trace,
                .meter = meter,
                .reduce = is_quantized ? problem->kind->reduce_quantized : problem->kind->reduce,
                .accumulator = {op, problem->value_type, problem->identity, .index = -1}};
    bool has_taps = true;
    for (int i = 0; i < op->rank; i++) {
        w.position[i] = cell / problem->output.axes[i] % problem->geometry.axes[i].output;
        w.own_index += w.position[i] * problem->index.axes[i];
        w.taps[i] = taps_to_take(&w, i);
        has_taps &= w.taps[i].first < w.taps[i].end;
    }
    int64_t image = cell / problem->output.batch;
    int64_t channel = channel_of(problem, cell);
    w.own_index += sp_first_index_of(problem, image, channel);
    int64_t group = channel / problem->group_out;
    w.traced.channel = group * problem->group_in;
    w.accumulator.filter_zero_point = sp_integer_of(op->quantization.filter_zero_points, channel);

    tap first = {
        .input = problem->first_input + image * problem->input.batch +
                 group * problem->group_in * problem->input.channel,
        .weight = problem->filter.first + group * problem->filter.group +
                  channel % problem->group_out * problem->filter.out,
        .index = problem->first_index + sp_first_index_of(problem, image, channel),
    };
    if (sp_spend(meter, TAPS_PER_CELL * STEPS_PER_TAP) && has_taps)
        walk(&w, 0, first);

    trace->divisor = op->divisor ? op->divisor : w.accumulator.cells;
    trace->index = w.accumulator.index;
    if (is_quantized) {
        trace->stages = sp_conclude_quantized(problem, operands->bias, channel, &w.accumulator);
        trace->value.i = trace->stages.output;
        return;
    }
    if (problem->kind->conclude)
        problem->kind->conclude(&w.accumulator);
    trace->value = sp_apply_bias(problem, operands->bias, channel, w.accumulator.result);
}

double sp_reference_taps(const sp_problem *problem)
{
    const sp_op *op = &problem->op;
    double taps =
        (double)op->batch * (double)problem->geometry.out_channels * (double)problem->group_in;
    for (int i = 0; i < op->rank; i++) {
        const sp_axis *axis = &op->axes[i];
        double outputs = (double)problem->geometry.axes[i].output;
        if (problem->kind->reads_indices)
            taps *= outputs * (double)axis->input;
        else if (problem->kind->is_adaptive)
            taps *= outputs * (double)problem->geometry.axes[i].effective_kernel;
        else if (problem->kind->is_transposed)
            taps *=
                fmin(outputs * (double)sp_min(sp_ceil_div(axis->kernel, problem->cycles[i].period),
                                              axis->input),
                     (double)axis->input * (double)axis->kernel);
        else if (op->fill == SP_FILL_IGNORED)
            taps *=
                outputs * (double)sp_min(axis->kernel, sp_ceil_div(axis->input, axis->dilation));
        else
            taps *= outputs * (double)axis->kernel;
    }
    return taps + TAPS_PER_CELL * (double)problem->geometry.output_count;
}

bool sp_trace_cell(const sp_op *op, const void *input, const void *filter, const void *bias,
                   int64_t cell, sp_trace *trace, sp_error *error)
{
    sp_problem problem;
    if (!sp_problem_init(&problem, op, error))
        return false;
    if (cell < 0 || cell >= problem.geometry.output_count)
        return sp_fail(error, SP_VALUE_ERROR, "cell",
                       "the output has %" PRId64 " cells, so none is number %" PRId64,
                       problem.geometry.output_count, cell);
    if (!input)
        return sp_fail(error, SP_VALUE_ERROR, "input", "the input is NULL");
    if (!sp_check_weights(&problem, filter, bias, error))
        return false;
    sp_meter meter = {trace->proceed, trace->context};
    if (problem.kind->reads_indices) {
        if (!trace->indices)
            return sp_fail(error, SP_VALUE_ERROR, "indices", "unpooling needs the trace's indices");
        if (!sp_check_indices(&problem, trace->indices, cell / problem.output.batch,
                              channel_of(&problem, cell), &meter, error))
            return false;
    }
    const sp_operand_data operands = {input, filter, bias, trace->indices};
    if (sp_may_proceed(&meter))
        sp_reference_cell(&problem, &operands, cell, trace, &meter);
    if (meter.stopped)
        return sp_fail(error, SP_STOPPED, NULL, "the trace was stopped");
    return true;
}
