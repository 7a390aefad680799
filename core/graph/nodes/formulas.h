/* What an element-wise node computes on contiguous lanes. */
#ifndef SP_GRAPH_FORMULAS_H
#define SP_GRAPH_FORMULAS_H

#include "core/graph/node.h"
#include "core/kernels/kernels.h"
#include "core/kernels/math.h"

typedef struct sp_formula sp_formula;

struct sp_formula {
    /* `to` may be an operand. NULL if the result is the first operand itself. */
    void (*apply)(const sp_formula *formula, void *to, const void *const *from, int64_t count);
    const sp_node *def;
    int operand_count;
    sp_dtype lane_type, output_type;
    bool keeps_bits; /* the output takes the bytes of the lanes, whatever its type */
    const sp_kernels *kernels;
    const sp_math *math;
    const sp_byte_table *table;
    sp_combination combination;
};

/* Makes the table of a quantized cast or function of bytes. */
sp_prepare_function sp_prepare_table;

/* `table` is the task's state. */
sp_formula sp_choose_formula(const sp_node *def, sp_dtype input, sp_dtype output,
                             const sp_byte_table *table);

/* Applies a function node, which is the context, in place. */
void sp_activate(const void *context, float *values, int64_t count);

#endif
