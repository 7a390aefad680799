/* The definition of every op, one output cell at a time. It is never optimised: every fast kernel
 * is tested against it. */
#ifndef SP_REFERENCE_H
#define SP_REFERENCE_H

#include "core/base/meter.h"
#include "core/ops/problem.h"

typedef struct sp_operand_data {
    const void *input, *filter, *bias; /* with a mask, the filter may be NULL */
    const int64_t *indices;            /* that unpooling reads */
} sp_operand_data;

/* `cell` is a flat index into the output. If the meter stops, the result means nothing. */
void sp_reference_cell(const sp_problem *problem, const sp_operand_data *operands, int64_t cell,
                       sp_trace *trace, sp_meter *meter);

/* About how many taps all the cells take together. */
double sp_reference_taps(const sp_problem *problem);

#endif
