/* The output stage of a quantized convolution: its rule as constants for the vector kernel, or the
 * reference's own function for the few parameters that no form of that kernel covers. */
#ifndef SP_QUANTIZED_STAGE_H
#define SP_QUANTIZED_STAGE_H

#include "core/engine/tiling/plan.h"
#include "core/ops/requantize.h"

/* The columns of sums are `groups` runs of `width`. A run repeats its `channels` to its end. */
typedef struct sp_columns {
    int64_t groups, width, channels;
    const int32_t *places; /* of each column of a block in the vector stage, or NULL to keep it */
} sp_columns;

typedef struct sp_stage {
    sp_columns columns;
    sp_vector_stage vector;
    int32_t *start;         /* by column: what the form wants added to S */
    int32_t *zero_points;   /* of the filter, by column */
    sp_channel_rule *rules; /* by channel */
} sp_stage;

/* With `needs_totals`, the sums will come in several parts. NULL means out of memory, or stopped.
 */
const sp_stage *sp_stage_create(sp_plan *plan, sp_columns columns, bool needs_totals);

/* Whether a strip's sums must be int64 totals. */
static inline bool sp_takes_totals(const sp_stage *stage)
{
    return stage->vector.form >= SP_FORM_WIDE;
}

/* For each output, in units of sp_plan_work(). */
double sp_work_of_stage(const sp_stage *stage);

/* Stores the outputs of a strip of totals. */
void sp_finish_totals(const sp_tile *tile, const sp_stage *stage, const sp_strip *strip);

sp_output_format sp_output_format_of(const sp_op *op);

#endif
