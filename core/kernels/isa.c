#include "core/kernels/isa.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#ifdef HAS_ARM_DOT_KERNELS
#include <sys/auxv.h>
#endif
#ifdef HAS_AVX_KERNELS
#include <cpuid.h>
#endif

#define DECLARE_KERNELS(isa)                                                                       \
    extern const sp_kernels sp_f32_##isa, sp_f64_##isa, sp_i8_##isa, sp_i16_##isa, sp_i32_##isa,   \
        sp_i64_##isa, sp_u8_##isa, sp_u16_##isa, sp_u32_##isa, sp_u64_##isa

/* The types that each instruction set is built for, as in mk/kernels.mk. A 16-bit float is only
 * copied, as uint16 is. */
#define COMMON_TYPES(isa)                                                                          \
    [SP_FLOAT32] = &sp_f32_##isa, [SP_FLOAT64] = &sp_f64_##isa, [SP_INT8] = &sp_i8_##isa,          \
    [SP_UINT8] = &sp_u8_##isa
#define RARE_TYPES(isa)                                                                            \
    [SP_INT16] = &sp_i16_##isa, [SP_UINT16] = &sp_u16_##isa, [SP_FLOAT16] = &sp_u16_##isa,         \
    [SP_BFLOAT16] = &sp_u16_##isa, [SP_INT32] = &sp_i32_##isa, [SP_INT64] = &sp_i64_##isa
#define RAREST_TYPES(isa) [SP_UINT32] = &sp_u32_##isa, [SP_UINT64] = &sp_u64_##isa

DECLARE_KERNELS(baseline);
DECLARE_KERNELS(avx2);
DECLARE_KERNELS(avx512);

/* Features are bits and not levels, because a CPU may have almost any set of them. */
enum {
    CPU_AVX2 = 1 << 0,   /* with FMA and F16C */
    CPU_AVX512 = 1 << 1, /* F, BW, DQ and VL */
    CPU_AVX_VNNI = 1 << 2,
    CPU_AVX512_VNNI = 1 << 3,
    CPU_ARM_DOT = 1 << 4,
};

static const struct {
    const char *name;
    unsigned features; /* that the set allows */
} isas[SP_ISA_COUNT] = {
    [SP_ISA_DEFAULT] = {"default", ~0U},
    [SP_ISA_BASELINE] = {"baseline", 0},
    [SP_ISA_AVX2] = {"avx2", CPU_AVX2},
    [SP_ISA_AVX512] = {"avx512", CPU_AVX2 | CPU_AVX512},
    [SP_ISA_ARM_DOT] = {"armdot", CPU_ARM_DOT},
    [SP_ISA_AVX_VNNI] = {"avxvnni", CPU_AVX2 | CPU_AVX_VNNI},
    [SP_ISA_AVX512_VNNI] = {"avx512vnni", CPU_AVX2 | CPU_AVX512 | CPU_AVX512_VNNI},
};

/* Kernels that need some features. The first row needs none and is complete. Each later row
 * overwrites the entries that it has, and may leave any type or function NULL. A row that changes
 * `lanes` or `panel` must have every function that depends on them. */
static const struct {
    unsigned features;
    const sp_kernels *kernels[SP_DTYPE_COUNT];
} builds[] = {
    {0, {COMMON_TYPES(baseline), RARE_TYPES(baseline), RAREST_TYPES(baseline)}},
#ifdef HAS_AVX_KERNELS
    {CPU_AVX2, {COMMON_TYPES(avx2), RARE_TYPES(avx2)}},
    {CPU_AVX2 | CPU_AVX512, {COMMON_TYPES(avx512)}},
#endif
};

extern const sp_quantized_kernels sp_quantized_baseline, sp_quantized_avx2, sp_quantized_avx512,
    sp_quantized_armdot, sp_quantized_avxvnni, sp_quantized_avx512vnni;

/* Each is complete, since its kernels must agree on how the weights are packed. */
static const sp_quantized_kernels *const quantized_builds[SP_ISA_COUNT] = {
    [SP_ISA_BASELINE] = &sp_quantized_baseline,
#ifdef HAS_AVX_KERNELS
    [SP_ISA_AVX2] = &sp_quantized_avx2,         [SP_ISA_AVX512] = &sp_quantized_avx512,
    [SP_ISA_AVX_VNNI] = &sp_quantized_avxvnni,  [SP_ISA_AVX512_VNNI] = &sp_quantized_avx512vnni,
#endif
#ifdef HAS_ARM_DOT_KERNELS
    [SP_ISA_ARM_DOT] = &sp_quantized_armdot,
#endif
};

/* Written once, by initialize(). */
static pthread_once_t initialized = PTHREAD_ONCE_INIT;
static unsigned usable_features; /* those of the CPU that $SAMEPAD_ISA allows */
static sp_kernels tables[SP_ISA_AVX512 + 1][SP_DTYPE_COUNT];

static unsigned detect_features(void)
{
    unsigned features = 0;
#ifdef HAS_AVX_KERNELS
    /* Every CPU with AVX2 and FMA has F16C too. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        features |= CPU_AVX2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        features |= CPU_AVX512;
    if (__builtin_cpu_supports("avx512vnni"))
        features |= CPU_AVX512_VNNI;
    /* Clang 14 has no name for this one. */
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI))
        features |= CPU_AVX_VNNI;
#endif
#ifdef HAS_ARM_DOT_KERNELS
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        features |= CPU_ARM_DOT;
#endif
    return features;
}

static void overwrite_entries(sp_kernels *table, const sp_kernels *build)
{
#define OVERWRITE(entry) table->entry = build->entry ? build->entry : table->entry
    OVERWRITE(lanes);
    OVERWRITE(panel);
    OVERWRITE(copy);
    OVERWRITE(fold);
    OVERWRITE(slide);
    OVERWRITE(fold_rows);
    OVERWRITE(fold_runs);
    OVERWRITE(find);
    OVERWRITE(stencil);
    OVERWRITE(scan);
    OVERWRITE(finish);
    OVERWRITE(arithmetic);
    OVERWRITE(product);
    OVERWRITE(dots);
    OVERWRITE(multiply_planes);
    OVERWRITE(convolve_bands);
    OVERWRITE(scale);
    OVERWRITE(measure_filter);
    OVERWRITE(add_to_totals);
    OVERWRITE(round_totals);
    OVERWRITE(from_half);
    OVERWRITE(to_half);
    OVERWRITE(from_bfloat);
    OVERWRITE(to_bfloat);
    OVERWRITE(round_to_tf32);
    OVERWRITE(raise_to_power);
    OVERWRITE(take_roots);
    OVERWRITE(from_bytes);
    OVERWRITE(to_bytes);
    OVERWRITE(transform_filter);
    OVERWRITE(transform_input);
    OVERWRITE(multiply_points);
    OVERWRITE(multiply_taps);
    OVERWRITE(transform_output);
    OVERWRITE(magnitudes);
    OVERWRITE(sum_channel_peaks);
    OVERWRITE(weigh_channels);
    OVERWRITE(fft_stage);
    OVERWRITE(multiply_spectra);
    OVERWRITE(rows_to_points);
    OVERWRITE(points_to_rows);
    OVERWRITE(raise_peaks);
#undef OVERWRITE
}

static void fill_tables(sp_kernels by_type[SP_DTYPE_COUNT], unsigned features)
{
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        if (builds[i].features & ~features)
            continue;
        for (int dtype = 0; dtype < SP_DTYPE_COUNT; dtype++)
            if (builds[i].kernels[dtype])
                overwrite_entries(&by_type[dtype], builds[i].kernels[dtype]);
    }
}

static void initialize(void)
{
    usable_features = detect_features();
    const char *limit = getenv("SAMEPAD_ISA");
    for (sp_isa isa = SP_ISA_BASELINE; limit && isa < SP_ISA_COUNT; isa++)
        if (strcasecmp(limit, isas[isa].name) == 0)
            usable_features &= isas[isa].features;
    for (sp_isa isa = SP_ISA_BASELINE; isa <= SP_ISA_AVX512; isa++)
        fill_tables(tables[isa], isas[isa].features & usable_features);
}

/* The last set up to `last` that is usable and within `at_most`. */
static sp_isa best_isa(sp_isa last, sp_isa at_most)
{
    pthread_once(&initialized, initialize);
    unsigned features = usable_features;
    if ((unsigned)at_most < SP_ISA_COUNT)
        features &= isas[at_most].features;
    sp_isa isa = last;
    while (isas[isa].features & ~features)
        isa--;
    return isa;
}

const char *sp_isa_name(sp_isa isa)
{
    return (unsigned)isa < SP_ISA_COUNT ? isas[isa].name : "unknown";
}

sp_isa sp_plain_isa(sp_isa at_most)
{
    return best_isa(SP_ISA_AVX512, at_most);
}

sp_isa sp_default_isa(void)
{
    return sp_plain_isa(SP_ISA_DEFAULT);
}

sp_isa sp_quantized_isa(sp_isa at_most)
{
    return best_isa(SP_ISA_COUNT - 1, at_most);
}

const sp_kernels *sp_kernels_for(sp_dtype dtype, sp_isa at_most)
{
    assert((unsigned)dtype < SP_DTYPE_COUNT);
    return &tables[sp_plain_isa(at_most)][dtype];
}

const sp_quantized_kernels *sp_quantized_kernels_for(sp_isa at_most)
{
    return quantized_builds[sp_quantized_isa(at_most)];
}
