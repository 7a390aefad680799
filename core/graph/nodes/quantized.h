/* The arithmetic of nodes that have an sp_quantized. Inputs and results are raw integers. */
#ifndef SP_GRAPH_QUANTIZED_H
#define SP_GRAPH_QUANTIZED_H

#include "core/graph/node.h"
#include "core/kernels/math.h"

/* Checks a node whose output has been inferred. `inputs` counts those that are no parameters. */
bool sp_check_quantized(const sp_node_entry *node, const sp_inference *facts, int inputs,
                        sp_error *error);

/* Whether copying the input's integers to the output would not do. */
bool sp_is_rescaled(const sp_node *def, int input);

float sp_dequantize(sp_scaling scaling, int64_t integer);
/* Adds the output's zero point to `result`, and clamps it. */
int64_t sp_finish_quantized(const sp_node *def, sp_dtype dtype, int64_t result);
/* The same for a number in units of the output's scale, which the node's rule rounds. */
int64_t sp_round_quantized(const sp_node *def, sp_dtype dtype, float result);

/* What a cast, a function or a concat makes of one integer of its input number `input`. */
int64_t sp_map_quantized(const sp_node *def, int input, sp_dtype to, int64_t integer);
void sp_fill_table(const sp_node *def, int input, sp_dtype from, sp_dtype to, sp_byte_table *table);

/* False unless the node is a sum, a difference or a product. */
bool sp_find_combination(const sp_node *def, sp_dtype dtype, sp_combination *combination_out);
/* For the other kinds with inputs a and b. */
int64_t sp_combine_quantized(const sp_node *def, sp_dtype dtype, int64_t a, int64_t b);

/* How a reduction turns the sum, maximum or minimum of its integers into its output. */
typedef struct sp_conclusion {
    int64_t offset; /* what the input's zero point has contributed */
    float ratio;
    sp_multiplier multiplier;
} sp_conclusion;

sp_conclusion sp_plan_conclusion(const sp_node *def, int64_t count);
int64_t sp_conclude_reduction(const sp_node *def, sp_dtype dtype, const sp_conclusion *conclusion,
                              int64_t folded);

#endif
