#include "core/engine/tiling/divisors.h"

#include "core/base/arith.h"
#include "core/engine/tiling/passes.h"
#include "core/kernels/box.h"

enum { STEPS_PER_DIVISOR = 64 };

double sp_count_cells(const sp_tile *tile, int axis, int64_t output)
{
    const sp_op *op = &tile->plan->problem.op;
    const sp_line *line = &tile->pass->lines[axis];
    if (tile->plan->problem.kind->takes_norm && !op->norm.rescales)
        return 1;
    if (op->divisor)
        return axis == SP_X ? (double)op->divisor : 1;
    sp_line counted = *line;
    if (op->fill !=
        SP_FILL_IGNORED) { /* the padding counts as input, though an overhang does not */
        counted.input += line->after - line->origin;
        counted.origin = 0;
    }
    sp_range taps = sp_taps_on_input(&counted, tile->first[axis] + output);
    return (double)sp_max(taps.end - taps.first, 1); /* the sum of no cells is 0 anyway */
}

void sp_list_divisors(const sp_tile *tile, int axis, int64_t outputs, int64_t repeats, double scale,
                      char *list)
{
    const sp_plan *plan = tile->plan;
    const sp_line *line = &tile->pass->lines[axis];
    /* The windows from `inner` to `outer` lie wholly inside the input, and so count alike. */
    int64_t origin = line->origin + tile->first[axis] * line->stride;
    int64_t inner = sp_ceil_div(-origin, line->stride);
    int64_t outer =
        sp_ceil_div(line->input - origin - (line->taps - 1) * line->dilation, line->stride);
    for (int64_t first = 0, end; first < outputs && sp_spend(tile->meter, STEPS_PER_DIVISOR);
         first = end) {
        end = first >= inner && first < outer ? sp_min(outer, outputs) : first + 1;
        sp_store(plan->lane_type, list, first * repeats,
                 (sp_scalar){.f = scale * sp_count_cells(tile, axis, first)});
        char *stored = list + first * repeats * plan->lane_size;
        int64_t more = (end - first) * repeats - 1;
        if (more > SP_ELEMENTS_PER_CALL)
            sp_copy_box(tile->meter, plan->kernels, plan->lane_size, stored + plan->lane_size,
                        stored, &(sp_span){more, 1, 0}, 1);
        else if (more > 0 && sp_spend(tile->meter, more))
            plan->kernels->copy(stored + plan->lane_size, stored,
                                (sp_span[]){{1, 0, 0}, {1, 0, 0}, {more, 1, 0}});
    }
}
