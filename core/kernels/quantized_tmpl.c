/* One table of the quantized kernels. The Makefile compiles this file for each instruction set, and
 * names the table with QUANTIZED_KERNELS. */
#include "core/kernels/average_tmpl.h"
#include "core/kernels/depthwise_tmpl.h"
#include "core/kernels/integer_product_tmpl.h"
#include "core/kernels/operands_tmpl.h"

const sp_quantized_kernels QUANTIZED_KERNELS = {
    .lanes = LANES,
    .panel = PANEL_VECTORS * LANES,
    .has_byte_steps = HAS_BYTE_STEPS,
    .takes_signed_bytes = TAKES_SIGNED_BYTES,
    .flip_bytes = flip_bytes,
    .widen_bytes = widen_bytes,
    .pack_term = pack_term,
    .place_columns = place_columns,
    .product = product,
    .depthwise = depthwise,
    .add_to_totals = add_to_totals,
    .requantize = requantize,
    .sum_words = sum_words,
    .average = average,
};
