#include "core/kernels/isa.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#define DECLARE_KERNELS(isa)                                                                       \
    extern const sp_kernels sp_f32_##isa, sp_f64_##isa, sp_i8_##isa, sp_i16_##isa, sp_i32_##isa,   \
        sp_i64_##isa, sp_u8_##isa, sp_u16_##isa, sp_u32_##isa, sp_u64_##isa

/* In the order of sp_dtype. */
#define LIST_KERNELS(isa)                                                                          \
    &sp_f32_##isa, &sp_f64_##isa, &sp_u16_##isa, &sp_i8_##isa, &sp_i16_##isa, &sp_i32_##isa,       \
        &sp_i64_##isa, &sp_u8_##isa, &sp_u16_##isa, &sp_u32_##isa, &sp_u64_##isa

DECLARE_KERNELS(baseline);
DECLARE_KERNELS(avx2);
DECLARE_KERNELS(avx512);

static const sp_kernels *const builds[][SP_DTYPE_COUNT] = {
    [SP_ISA_BASELINE] = {LIST_KERNELS(baseline)},
#ifdef HAS_AVX_KERNELS
    [SP_ISA_AVX2] = {LIST_KERNELS(avx2)},
    [SP_ISA_AVX512] = {LIST_KERNELS(avx512)},
#endif
};

static sp_isa best_of_cpu(void)
{
#ifdef HAS_AVX_KERNELS
    /* Every CPU with AVX2 and FMA has F16C too. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return SP_ISA_BASELINE;
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return wide ? SP_ISA_AVX512 : SP_ISA_AVX2;
#else
    return SP_ISA_BASELINE;
#endif
}

const char *sp_isa_name(sp_isa isa)
{
    static const char *const names[] = {"default", "baseline", "avx2", "avx512"};
    return (unsigned)isa <= SP_ISA_AVX512 ? names[isa] : "unknown";
}

sp_isa sp_default_isa(void)
{
    static _Atomic sp_isa known; /* threads that race here store the same value */
    sp_isa isa = known;
    if (isa != SP_ISA_DEFAULT)
        return isa;
    isa = best_of_cpu();
    const char *forced = getenv("SAMEPAD_ISA");
    for (sp_isa lower = SP_ISA_BASELINE; forced && lower < isa; lower++)
        if (strcasecmp(forced, sp_isa_name(lower)) == 0)
            isa = lower;
    known = isa;
    return isa;
}

const sp_kernels *sp_kernels_for(sp_dtype dtype, sp_isa at_most)
{
    sp_isa isa = sp_default_isa();
    if (at_most >= SP_ISA_BASELINE && at_most < isa)
        isa = at_most;
    return builds[isa][dtype];
}
