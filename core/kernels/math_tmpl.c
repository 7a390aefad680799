/* One build of sp_math. The Makefile sets MATH_KERNELS to its name. */
#include "core/kernels/math_functions_tmpl.h"
#include "core/kernels/math_quantized_tmpl.h"
#include "core/kernels/math_runs_tmpl.h"

const sp_math MATH_KERNELS = {
    .function = function,
    .binary = binary,
    .shift_and_scale = shift_and_scale,
    .damp = damp,
    .fold_runs = fold_runs,
    .fold_rows = fold_rows,
    .sum_squares = sum_squares,
    .blend = blend_cells,
    .widen = widen,
    .narrow = narrow,
    .quantize = quantize,
    .dequantize = dequantize,
    .combine = combine,
    .look_up = look_up,
};
