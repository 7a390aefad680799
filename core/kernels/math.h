/* The inner loops of graph nodes, compiled once for each instruction set. Most work on contiguous
 * float32 lanes, which also hold every 8-bit and 16-bit integer exactly. `to` may be an input. A
 * result never depends on its place in the run. */
#ifndef SP_MATH_H
#define SP_MATH_H

#include "samepad/graph.h"

typedef struct sp_byte_table {
    uint8_t entries[256];
} sp_byte_table;

/* A quantized sum or product of a and b. Its result is clamped to low..high. */
typedef struct sp_combination {
    sp_dtype dtype; /* of all three: int8, uint8 or int16 */
    bool multiplies, subtracts, in_float;
    int32_t zero_points[3]; /* of a, b and the result */
    int32_t low, high;
    /* In fixed point, by SP_ROUND_DOUBLE. A sum shifts a and b left by `headroom`, scales each, and
     * then scales their sum. A product has only the last multiplier. */
    int headroom;
    sp_multiplier multipliers[3];
    /* In float: a x ratios[0] + (b x ratios[1] + offset) with fused steps, or
     * (a - its zero point)(b - its zero point) x ratios[0] + offset. */
    float ratios[2], offset;
} sp_combination;

/* Output cell i is the sum over its taps k of weights[i][k] x input cell sources[i][k]. */
typedef struct sp_blend {
    const int64_t *sources;
    const float *weights;
    int64_t cells, taps;
    int64_t length, step; /* the lanes of a cell, and the distance between cells on both sides */
    sp_dtype from_type, to_type; /* float32, int8 or uint8 */
    bool ties_away;              /* how bytes are rounded; otherwise ties go to even */
} sp_blend;

/* `count` runs of `length` elements, which lie `step` apart. */
typedef struct sp_rows {
    sp_dtype dtype; /* float32, int8 or uint8 */
    const void *data;
    int64_t count, step, length;
} sp_rows;

typedef struct sp_math {
    void (*function)(sp_function kind, float alpha, float beta, float *to, const float *from,
                     int64_t count);
    /* Returns false, and does nothing, for a kind that has no vector form. */
    bool (*binary)(sp_node_kind kind, float *to, const float *a, const float *b, int64_t count);
    /* x / base^power, for bases above 0 */
    void (*damp)(float *to, const float *from, const float *bases, int64_t count, float power);

    /* `kind` is SP_REDUCE_SUM, SP_REDUCE_MAX or SP_REDUCE_MIN, and there is at least one element.
     * The first makes one result of each of `runs` runs that follow each other. The second folds
     * rows lane by lane. */
    void (*fold_runs)(sp_reduce_kind kind, float *to, const float *from, int64_t runs,
                      int64_t length);
    void (*fold_rows)(sp_reduce_kind kind, float *to, const sp_rows *rows);
    /* These too take runs that follow each other, and a shift and a factor for each. The first adds
     * up (x - shift)^2, and the second gives (x - shift) x factor. NULL stands for 0 or 1. */
    void (*sum_squares)(float *to, const float *from, int64_t runs, int64_t length,
                        const float *shifts);
    void (*shift_and_scale)(float *to, const float *from, int64_t runs, int64_t length,
                            const float *shifts, const float *factors);
    void (*blend)(const sp_blend *blend, void *to, const void *from);

    /* From and to int8 or uint8, as a cast node does it. `to` is not `from`. */
    void (*widen)(sp_dtype dtype, float *to, const void *from, int64_t count);
    void (*narrow)(sp_dtype dtype, void *to, const float *from, int64_t count);
    /* `from` holds x, the scales and the zero points. Quantizing does not saturate. */
    void (*quantize)(bool ties_away, float *to, const void *const *from, int64_t count);
    void (*dequantize)(float *to, const void *const *from, int64_t count);
    void (*combine)(const sp_combination *combination, void *to, const void *const *from,
                    int64_t count);
    void (*look_up)(uint8_t *to, const uint8_t *from, int64_t count, const sp_byte_table *table);
} sp_math;

/* The build for sp_default_isa(). */
const sp_math *sp_math_kernels(void);

#endif
