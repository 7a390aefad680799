#include "core/kernels/isa.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#define DECLARE_KERNELS(isa)                                                                       \
    extern const sp_kernels sp_f32_##isa, sp_f64_##isa, sp_i8_##isa, sp_i16_##isa, sp_i32_##isa,   \
        sp_i64_##isa, sp_u8_##isa, sp_u16_##isa, sp_u32_##isa, sp_u64_##isa

/* In the order of sp_dtype. A 16-bit float is only copied, as uint16 is. */
#define LIST_KERNELS(isa)                                                                          \
    &sp_f32_##isa, &sp_f64_##isa, &sp_u16_##isa, &sp_i8_##isa, &sp_i16_##isa, &sp_i32_##isa,       \
        &sp_i64_##isa, &sp_u8_##isa, &sp_u16_##isa, &sp_u32_##isa, &sp_u64_##isa, &sp_u16_##isa

DECLARE_KERNELS(baseline);
DECLARE_KERNELS(avx2);
DECLARE_KERNELS(avx512);

/* Features are bits and not levels, because a CPU may have almost any set of them. */
enum {
    CPU_AVX2 = 1 << 0,   /* with FMA and F16C */
    CPU_AVX512 = 1 << 1, /* F, BW, DQ and VL */
};

/* The features that each sp_isa allows. */
static const unsigned features_of_isa[] = {
    [SP_ISA_BASELINE] = 0,
    [SP_ISA_AVX2] = CPU_AVX2,
    [SP_ISA_AVX512] = CPU_AVX2 | CPU_AVX512,
};

/* Kernels that need some features. The first row needs none and is complete. Each later row
 * overwrites the entries that it has, and may leave any type or function NULL. A row that changes
 * `lanes` or `panel` must have every function that depends on them. */
static const struct {
    unsigned features;
    const sp_kernels *kernels[SP_DTYPE_COUNT];
} builds[] = {
    {0, {LIST_KERNELS(baseline)}},
#ifdef HAS_AVX_KERNELS
    {CPU_AVX2, {LIST_KERNELS(avx2)}},
    {CPU_AVX2 | CPU_AVX512, {LIST_KERNELS(avx512)}},
#endif
};

/* Written once, by initialize(). */
static pthread_once_t initialized = PTHREAD_ONCE_INIT;
static sp_isa default_isa;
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
    OVERWRITE(fold_runs);
    OVERWRITE(find);
    OVERWRITE(stencil);
    OVERWRITE(scan);
    OVERWRITE(finish);
    OVERWRITE(arithmetic);
    OVERWRITE(product);
    OVERWRITE(dots);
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
    OVERWRITE(transform_output);
    OVERWRITE(magnitudes);
    OVERWRITE(sum_channel_peaks);
    OVERWRITE(weigh_channels);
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
    unsigned features = detect_features();
    const char *limit = getenv("SAMEPAD_ISA");
    for (sp_isa isa = SP_ISA_BASELINE; isa <= SP_ISA_AVX512; isa++) {
        if (features_of_isa[isa] & ~features)
            break;
        fill_tables(tables[isa], features_of_isa[isa]);
        default_isa = isa;
        if (limit && strcasecmp(limit, sp_isa_name(isa)) == 0)
            break;
    }
}

const char *sp_isa_name(sp_isa isa)
{
    static const char *const names[] = {"default", "baseline", "avx2", "avx512"};
    return (unsigned)isa <= SP_ISA_AVX512 ? names[isa] : "unknown";
}

sp_isa sp_default_isa(void)
{
    pthread_once(&initialized, initialize);
    return default_isa;
}

const sp_kernels *sp_kernels_for(sp_dtype dtype, sp_isa at_most)
{
    assert((unsigned)dtype < SP_DTYPE_COUNT);
    sp_isa isa = sp_default_isa();
    if (at_most >= SP_ISA_BASELINE && at_most < isa)
        isa = at_most;
    return &tables[isa][dtype];
}
