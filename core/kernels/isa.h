/* Picks the build of the kernels that suits this CPU. */
#ifndef SP_ISA_H
#define SP_ISA_H

#include "core/kernels/kernels.h"
#include "core/kernels/quantized.h"

/* sp_default_isa(), within `at_most`: the baseline, AVX2 or AVX-512. */
sp_isa sp_plain_isa(sp_isa at_most);

/* float16 has no arithmetic of its own: it gets uint16's kernels, which can move it. */
const sp_kernels *sp_kernels_for(sp_dtype dtype, sp_isa at_most);

const sp_quantized_kernels *sp_quantized_kernels_for(sp_isa at_most);

#endif
