/* The arithmetic of element-wise graph nodes, on contiguous runs. */
#include "core/kernels/vector.h"

enum { ARITHMETIC_OPERANDS = 4 };

/* Each takes one vector of every operand. */
typedef vec arithmetic_function(const vec *in);

INLINE vec add_operands(const vec *in)
{
    return add(in[0], in[1]);
}

INLINE vec subtract_operands(const vec *in)
{
    return subtract(in[0], in[1]);
}

INLINE vec multiply_operands(const vec *in)
{
    return LANE_KIND == 'f' ? in[0] * in[1] : (vec)((vec_bits)in[0] * (vec_bits)in[1]);
}

/* Subtracting the mean first keeps the digits that a large factor would magnify. */
INLINE vec normalize_operands(const vec *in)
{
    return multiply_add(subtract(in[0], in[1]), in[2], in[3]);
}

INLINE void arithmetic_with(arithmetic_function apply, int operands, lane *to,
                            const void *const *from, int64_t count)
{
    const lane *in[ARITHMETIC_OPERANDS];
    vec values[ARITHMETIC_OPERANDS];
    memcpy(in, from, (size_t)operands * sizeof *in);
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        UNROLL
        for (int k = 0; k < operands; k++)
            values[k] = load(in[k] + i);
        store(to + i, apply(values));
    }
    if (i == count)
        return;
    vec rest[ARITHMETIC_OPERANDS] = {0};
    for (int k = 0; k < operands; k++)
        memcpy(&rest[k], in[k] + i, (size_t)(count - i) * sizeof(lane));
    store_some(to + i, apply(rest), count - i);
}

static void arithmetic(sp_arithmetic kind, void *to, const void *const *from, int64_t count)
{
    if (kind == SP_ARITHMETIC_ADD)
        arithmetic_with(add_operands, 2, to, from, count);
    else if (kind == SP_ARITHMETIC_SUBTRACT)
        arithmetic_with(subtract_operands, 2, to, from, count);
    else if (kind == SP_ARITHMETIC_MULTIPLY)
        arithmetic_with(multiply_operands, 2, to, from, count);
    else if (kind == SP_ARITHMETIC_AFFINE && LANE_KIND == 'f')
        arithmetic_with(normalize_operands, 4, to, from, count);
}
