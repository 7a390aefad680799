/* What the benchmarks call through ctypes, so that they need not mirror the library's structs. */
#include "samepad.h"

#include <string.h>
#include <time.h>

/* All int64, in the order of library.py. */
typedef struct description {
    int64_t kind, dtype, layout, filter_layout, rank, batch, channels, out_channels, groups;
    int64_t p;                    /* of an Lp pool, which is PyTorch's */
    int64_t axes[SP_MAX_RANK][7]; /* input, kernel, stride, dilation, before, after, output */
} description;

SP_API sp_plan *bench_plan(const description *d, const void *filter, const uint8_t *mask,
                           int threads, bool cold);
/* `ends` has the input's and the output's scale, and then their zero points. */
SP_API sp_plan *bench_quantized_plan(const description *d, const char *rule, const int8_t *filter,
                                     const int32_t *bias, const float *scales, const float ends[4],
                                     int threads);
SP_API bool bench_run(const sp_plan *plan, const void *input, void *output, int64_t *indices,
                      sp_threads *threads, sp_run_stats *stats);
SP_API sp_graph *bench_crop(const int64_t sizes[4], const int64_t margins[4], int threads);
SP_API sp_runtime *bench_reshape(const sp_graph *graph, int threads);
SP_API bool bench_run_graph(const sp_runtime *runtime, const void *input, void *output,
                            sp_threads *threads);
SP_API double bench_peak(void);

static sp_op op_of(const description *d)
{
    bool is_adaptive = d->kind == SP_ADAPTIVE_MAX_POOL || d->kind == SP_ADAPTIVE_AVG_POOL;
    sp_op op = {.kind = (sp_kind)d->kind,
                .dtype = (sp_dtype)d->dtype,
                .layout = (sp_layout)d->layout,
                .filter_layout = (sp_filter_layout)d->filter_layout,
                .rank = (int)d->rank,
                .batch = d->batch,
                .channels = d->channels,
                .out_channels = d->out_channels,
                .groups = d->groups,
                .pad_mode = is_adaptive ? SP_PAD_VALID : SP_PAD_EXPLICIT,
                .index_order = d->kind == SP_MAX_UNPOOL ? SP_INDEX_SPATIAL : SP_INDEX_NONE,
                .norm = {(double)d->p, .keeps_signs = d->p != 0, .rescales = d->p != 0},
                .fill = d->kind == SP_CONV ? SP_FILL_CONSTANT : SP_FILL_IGNORED};
    for (int i = 0; i < op.rank; i++) {
        const int64_t *a = d->axes[i];
        op.axes[i] = (sp_axis){
            a[0], a[1], a[2], a[3], a[4], a[5] > 0 ? a[5] : 0, a[5] < 0 ? -a[5] : 0, a[6]};
    }
    return op;
}

sp_plan *bench_plan(const description *d, const void *filter, const uint8_t *mask, int threads,
                    bool cold)
{
    sp_op op = op_of(d);
    op.mask = mask;
    return sp_plan_create(&op, filter, NULL, &(sp_plan_options){.threads = threads, .cold = cold},
                          NULL);
}

sp_plan *bench_quantized_plan(const description *d, const char *rule, const int8_t *filter,
                              const int32_t *bias, const float *scales, const float ends[4],
                              int threads)
{
    sp_op op = op_of(d);
    op.fill = SP_FILL_IGNORED;
    op.quantization = (sp_quantization){.input_scale = ends[0],
                                        .output_scale = ends[1],
                                        .filter_scales = {scales, d->out_channels},
                                        .input_zero_point = (int32_t)ends[2],
                                        .output_zero_point = (int32_t)ends[3]};
    for (sp_rounding r = SP_ROUND_NONE; r < SP_ROUNDING_COUNT; r++)
        if (strcmp(sp_rounding_info_of(r).name, rule) == 0)
            op.quantization.rounding = r;
    return sp_plan_create(&op, filter, bias, &(sp_plan_options){.threads = threads}, NULL);
}

bool bench_run(const sp_plan *plan, const void *input, void *output, int64_t *indices,
               sp_threads *threads, sp_run_stats *stats)
{
    return sp_plan_run(plan, input, output, indices,
                       &(sp_run_options){.threads = threads, .stats = stats}, NULL);
}

/* A compiled graph that cuts a margin from both ends of each axis of a float32 tensor. */
sp_graph *bench_crop(const int64_t sizes[4], const int64_t margins[4], int threads)
{
    sp_graph *graph = sp_graph_create(NULL);
    sp_shape shape = {4, {sizes[0], sizes[1], sizes[2], sizes[3]}};
    sp_value input = sp_graph_input(graph, SP_FLOAT32, shape);
    sp_node node = {
        .kind = SP_NODE_PAD, .inputs = &input, .input_count = 1, .pad = {.fill = SP_FILL_CONSTANT}};
    for (int i = 0; i < shape.rank; i++)
        node.pad.before[i] = node.pad.after[i] = -margins[i];
    sp_graph_output(graph, sp_graph_node(graph, &node));
    if (sp_graph_compile(graph, &(sp_plan_options){.threads = threads}, NULL))
        return graph;
    sp_graph_destroy(graph);
    return NULL;
}

sp_runtime *bench_reshape(const sp_graph *graph, int threads)
{
    return sp_graph_reshape(graph, NULL, &(sp_plan_options){.threads = threads}, NULL);
}

bool bench_run_graph(const sp_runtime *runtime, const void *input, void *output,
                     sp_threads *threads)
{
    return sp_runtime_run(runtime, &input, &output, &(sp_run_options){.threads = threads}, NULL);
}

enum { CHAINS = 12, ROUNDS = 1 << 20 };

/* Independent multiply-adds that never leave the registers. Returns how many lanes it did. */
#define DEFINE_SPIN(name, bytes, attributes)                                                       \
    attributes static double name(void)                                                            \
    {                                                                                              \
        typedef float lanes __attribute__((vector_size(bytes)));                                   \
        static volatile float opaque = 0.5F;                                                       \
        lanes sums[CHAINS], factor = opaque - (lanes){0};                                          \
        for (int i = 0; i < CHAINS; i++)                                                           \
            sums[i] = opaque - (lanes){0};                                                         \
        for (int round = 0; round < ROUNDS; round++)                                               \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] =                    \
                sums[i] * factor + factor;                                                         \
        lanes total = {0};                                                                         \
        _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) total += sums[i];                \
        volatile lanes kept = total;                                                               \
        (void)kept;                                                                                \
        return (double)ROUNDS * CHAINS * (bytes) / sizeof(float);                                  \
    }

DEFINE_SPIN(spin_baseline, 16, )
#ifdef __x86_64__
DEFINE_SPIN(spin_avx2, 32, __attribute__((target("avx2,fma"))))
DEFINE_SPIN(spin_avx512, 64, __attribute__((target("avx512f"))))
static double (*const spins[])(void) = {NULL, spin_baseline, spin_avx2, spin_avx512};
#else
static double (*const spins[])(void) = {NULL, spin_baseline};
#endif

/* One core's float32 multiply-adds per second, on the instruction set in use. */
double bench_peak(void)
{
    double best = 0;
    for (int i = 0; i < 40; i++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        double done = spins[sp_default_isa()]();
        clock_gettime(CLOCK_MONOTONIC, &end);
        double rate = done / ((double)(end.tv_sec - start.tv_sec) +
                              (double)(end.tv_nsec - start.tv_nsec) * 1e-9);
        best = rate > best ? rate : best;
    }
    return best;
}
