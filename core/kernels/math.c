#include "core/kernels/math.h"

extern const sp_math sp_math_baseline, sp_math_avx2, sp_math_avx512;

const sp_math *sp_math_kernels(void)
{
    static const sp_math *const builds[] = {
        [SP_ISA_BASELINE] = &sp_math_baseline,
#ifdef HAS_AVX_KERNELS
        [SP_ISA_AVX2] = &sp_math_avx2,
        [SP_ISA_AVX512] = &sp_math_avx512,
#endif
    };
    return builds[sp_default_isa()];
}
