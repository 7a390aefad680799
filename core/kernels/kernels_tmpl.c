/* One table of kernels. The Makefile compiles this file for each element type and instruction set,
 * and names the table with KERNELS. */
#include "core/kernels/arithmetic_tmpl.h"
#include "core/kernels/copy_tmpl.h"
#include "core/kernels/finish_tmpl.h"
#include "core/kernels/fold_tmpl.h"
#include "core/kernels/rows_tmpl.h"
#include "core/kernels/runs_tmpl.h"
#include "core/kernels/scan_tmpl.h"
#include "core/kernels/stencil_tmpl.h"

#if LANE_KIND == 'f'
#include "core/kernels/bands_tmpl.h"
#include "core/kernels/dots_tmpl.h"
#include "core/kernels/floats_tmpl.h"
#include "core/kernels/planes_tmpl.h"
#include "core/kernels/powers_tmpl.h"
#include "core/kernels/product_tmpl.h"
#endif
#if LANE_KIND == 'f' && LANE_BITS == 32
#include "core/kernels/bytes_tmpl.h"
#include "core/kernels/fft_tmpl.h"
#include "core/kernels/winograd_taps_tmpl.h"
#include "core/kernels/winograd_tmpl.h"
#endif

const sp_kernels KERNELS = {
    .lanes = LANES,
    .copy = copy,
    .fold = fold,
    .slide = slide,
    .fold_rows = fold_rows,
    .fold_runs = fold_runs,
    .find = find,
    .stencil = stencil,
    .scan = scan,
    .finish = finish,
    .arithmetic = arithmetic,
#if LANE_KIND == 'f'
    .panel = PRODUCT_VECTORS * LANES,
    .product = product,
    .dots = dots,
    .multiply_planes = multiply_planes,
    .convolve_bands = convolve_bands,
    .scale = scale_values,
    .measure_filter = measure_filter,
    .add_to_totals = add_to_totals,
    .round_totals = round_totals,
    .from_half = from_half,
    .to_half = to_half,
    .from_bfloat = from_bfloat,
    .to_bfloat = to_bfloat,
    .round_to_tf32 = round_to_tf32,
    .raise_to_power = raise_to_power,
    .take_roots = take_roots,
#endif
#if LANE_KIND == 'f' && LANE_BITS == 32
    .from_bytes = from_bytes,
    .to_bytes = to_bytes,
    .transform_filter = transform_filter,
    .multiply_points = multiply_points,
    .multiply_taps = multiply_taps,
    .transform_input = transform_input,
    .transform_output = transform_output,
    .magnitudes = magnitudes,
    .sum_channel_peaks = sum_channel_peaks,
    .weigh_channels = weigh_channels,
    .fft_stage = fft_stage,
    .multiply_spectra = multiply_spectra,
    .rows_to_points = rows_to_points,
    .points_to_rows = points_to_rows,
    .raise_peaks = raise_peaks,
#endif
};
