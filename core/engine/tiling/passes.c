#include "core/engine/tiling/passes.h"

#include "core/base/arith.h"

#include <assert.h>

enum { STEPS_PER_PASS = 8 };

/* One axis of one pass, and where its first output and first tap lie. */
typedef struct phase {
    sp_line line;
    int64_t first_output, first_tap;
} phase;

typedef struct splitter {
    int64_t (*count)(const sp_axis *axis);
    /* Given the forward op's line, makes phase `number` of it. It may have no outputs. */
    phase (*make)(sp_line line, int64_t number);
    bool keeps_taps;
} splitter;

static int64_t count_one(const sp_axis *axis)
{
    (void)axis;
    return 1;
}

static phase make_whole(sp_line line, int64_t number)
{
    (void)number;
    return (phase){.line = line};
}

static int64_t count_dilated(const sp_axis *axis)
{
    return axis->dilation;
}

static phase make_dilated(sp_line line, int64_t number)
{
    line.origin += number;
    line.stride = line.dilation;
    line.outputs = sp_ceil_div(line.outputs - number, line.dilation);
    line.output_step *= line.dilation;
    return (phase){.line = line, .first_output = number};
}

static int64_t count_transposed(const sp_axis *axis)
{
    return sp_min(axis->kernel, axis->stride / sp_gcd(axis->stride, axis->dilation));
}

/* Tap t carries input i to output origin + i x stride + t x dilation, so every `period`th tap
 * lands on the same outputs. Read from the last of those taps to the first, the inputs ascend. */
static phase make_transposed(sp_line line, int64_t number)
{
    int64_t common = sp_gcd(line.stride, line.dilation), period = line.stride / common;
    int64_t taps = sp_ceil_div(line.taps - number, period);
    phase made = {.line = line, .first_tap = number + (taps - 1) * period};
    int64_t landing = line.origin + made.first_tap * line.dilation;
    made.first_output = sp_mod(landing, line.stride);
    made.line.after = 0;
    made.line.origin = (made.first_output - landing) / line.stride;
    made.line.stride = 1;
    made.line.dilation = line.dilation / common;
    made.line.taps = taps;
    made.line.outputs = sp_ceil_div(line.outputs - made.first_output, line.stride);
    made.line.output_step *= made.line.outputs > 1 ? line.stride : 1;
    made.line.filter_step *= taps > 1 ? -period : 0;
    return made;
}

static sp_line line_of_axis(const sp_problem *problem, int index)
{
    const sp_axis *axis = &problem->op.axes[index];
    const sp_extent *extent = &problem->geometry.axes[index];
    return (sp_line){
        .input = axis->input,
        .after = extent->after,
        .origin = -extent->before,
        .stride = axis->stride,
        .dilation = axis->dilation,
        .taps = axis->kernel,
        .outputs = extent->output,
        .input_step = problem->input.axes[index],
        .output_step = problem->output.axes[index],
        .filter_step = problem->filter.axes[index],
        .index_step = problem->index.axes[index],
    };
}

/* A spare axis carries the batch, so that one tile can hold many small images. */
static sp_line line_of_batch(const sp_problem *problem, int64_t images)
{
    return (sp_line){
        .input = images,
        .stride = 1,
        .dilation = 1,
        .taps = 1,
        .outputs = images,
        .input_step = problem->input.batch,
        .output_step = problem->output.batch,
        .index_step = problem->index.batch,
    };
}

sp_range sp_taps_on_input(const sp_line *line, int64_t output)
{
    int64_t start = line->origin + output * line->stride;
    return (sp_range){sp_max(sp_ceil_div(-start, line->dilation), 0),
                      sp_min(sp_ceil_div(line->input - start, line->dilation), line->taps)};
}

/* Drops the taps that lie on padding for every output. Returns how many went from the front. */
static int64_t drop_padded_taps(sp_line *line)
{
    int64_t first = sp_taps_on_input(line, line->outputs - 1).first,
            end = sp_taps_on_input(line, 0).end;
    if (end <= first)
        return 0;
    line->origin += first * line->dilation;
    line->taps = end - first;
    return first;
}

/* Returns how many outputs per image and channel the pass has. */
static int64_t make_pass(const sp_plan *plan, splitter split, int64_t number, sp_pass *pass)
{
    const sp_problem *problem = &plan->problem;
    const sp_op *op = &problem->op;
    int spare = SP_MAX_RANK - op->rank;
    *pass = (sp_pass){.images = spare ? 1 : op->batch,
                      .filter_offset = problem->filter.first,
                      .line_lanes = SP_ALIGNMENT / plan->lane_size,
                      .min_width = 1};
    for (int i = 0; i < spare; i++)
        pass->lines[i] = line_of_batch(problem, i == spare - 1 ? op->batch : 1);

    int64_t outputs = 1;
    for (int i = op->rank - 1; i >= 0; i--) {
        int64_t phases = split.count(&op->axes[i]);
        phase made = split.make(line_of_axis(problem, i), number % phases);
        number /= phases;
        if (made.line.outputs < 1)
            return 0;
        if (plan->padding_has_no_effect && !split.keeps_taps && !plan->resizable)
            pass->filter_offset += drop_padded_taps(&made.line) * made.line.filter_step;
        /* With one output or tap the step is unused. Reset it, so that offsets cannot overflow. */
        if (made.line.outputs == 1)
            made.line.stride = made.line.taps == 1 ? 1 : made.line.dilation;
        if (made.line.taps == 1)
            made.line.dilation = made.line.stride;
        pass->lines[spare + i] = made.line;
        pass->output_offset += made.first_output * problem->output.axes[i];
        pass->filter_offset += made.first_tap * problem->filter.axes[i];
        outputs *= made.line.outputs;
    }
    return outputs;
}

static int64_t count_passes(const sp_op *op, splitter split)
{
    int64_t count = 1;
    for (int i = 0; i < op->rank; i++)
        count = sp_times(count, split.count(&op->axes[i]));
    return count;
}

static bool lower(sp_plan *plan, splitter split)
{
    const sp_problem *problem = &plan->problem;
    int64_t count = count_passes(&problem->op, split), covered = 0;
    plan->passes = sp_plan_allocate(plan, count, sizeof(sp_pass));
    if (!plan->passes)
        return false;
    for (int64_t number = 0; number < count; number++) {
        if (!sp_spend(plan->meter, sizeof(sp_pass)))
            return false;
        int64_t outputs = make_pass(plan, split, number, &plan->passes[plan->pass_count]);
        plan->pass_count += outputs > 0;
        covered += outputs;
    }
    plan->has_gaps = covered * problem->geometry.out_channels < problem->output.batch;
    return true;
}

static splitter usual_split(const sp_op *op)
{
    return sp_kind_info_of(op->kind)->is_transposed ? (splitter){count_transposed, make_transposed}
                                                    : (splitter){count_one, make_whole};
}

int64_t sp_count_passes(const sp_op *op)
{
    return count_passes(op, usual_split(op));
}

int64_t sp_outputs_in_row(const sp_problem *problem)
{
    int last = problem->op.rank - 1;
    return sp_ceil_div(problem->geometry.axes[last].output,
                       problem->kind->is_transposed ? problem->op.axes[last].stride : 1);
}

bool sp_lower(sp_plan *plan)
{
    return lower(plan, usual_split(&plan->problem.op));
}

bool sp_lower_with_all_taps(sp_plan *plan)
{
    return lower(plan, (splitter){count_one, make_whole, .keeps_taps = true});
}

bool sp_lower_by_dilation(sp_plan *plan)
{
    return lower(plan, (splitter){count_dilated, make_dilated, .keeps_taps = true});
}

const sp_pass *sp_pass_with_same_taps(const sp_plan *plan, const sp_pass *pass,
                                      const sp_plan *owner)
{
    const sp_pass *same = owner->passes;
    while (same->filter_offset != pass->filter_offset) {
        same++;
        assert(same < owner->passes + owner->pass_count);
    }
    sp_spend(plan->meter, STEPS_PER_PASS * (same - owner->passes));
    return same;
}
