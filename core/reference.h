/* The definition of every op, one output cell at a time. It is never optimised: every fast kernel
 * is tested against it. */
#ifndef SP_REFERENCE_H
#define SP_REFERENCE_H

#include "op.h"

typedef struct sp_operands {
    const void *input, *filter, *bias;
} sp_operands;

/* `cell` is a flat index into the output. */
void sp_reference_cell(const sp_problem *problem, const sp_operands *operands, int64_t cell,
                       sp_trace *trace);

#endif
