/* Plans, which compute one op quickly. */
#ifndef SAMEPAD_PLAN_H
#define SAMEPAD_PLAN_H

#include "samepad/op.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Plans ---- */

typedef enum sp_isa {
    SP_ISA_DEFAULT,
    SP_ISA_BASELINE,
    SP_ISA_AVX2,
    SP_ISA_AVX512,
    /* Each of these adds dot products of bytes, which only quantized ops use, to a set above. */
    SP_ISA_ARM_DOT,
    SP_ISA_AVX_VNNI,
    SP_ISA_AVX512_VNNI,
    SP_ISA_COUNT,
} sp_isa;

/* The best of the baseline, AVX2 and AVX-512 that this CPU has and $SAMEPAD_ISA allows. */
SP_API sp_isa sp_default_isa(void);
/* The best of all the sets that this CPU has, and that $SAMEPAD_ISA and `at_most` allow. */
SP_API sp_isa sp_quantized_isa(sp_isa at_most);
/* "baseline", "avx2", "avx512", "armdot", "avxvnni", "avx512vnni" or "unknown" */
SP_API const char *sp_isa_name(sp_isa isa);

enum { SP_ALIGNMENT = 64 };

/* `allocate` returns SP_ALIGNMENT-aligned memory or NULL. `release` may be NULL, as for an arena.
 * A zeroed allocator means the C library's. */
typedef struct sp_allocator {
    void *(*allocate)(void *context, size_t bytes);
    void (*release)(void *context, void *block);
    void *context;
} sp_allocator;

typedef struct sp_plan_options {
    sp_allocator allocator;
    int threads;    /* how many are likely to run the plan; never changes a bit of the result */
    sp_isa isa;     /* an upper bound */
    bool resizable; /* pack the filter so that it suits any size, if the kernel allows */
    bool cold;      /* it runs once, or among many others: its filter will not be in cache */
    /* Asked with worker 0 every few milliseconds while the plan is made; false fails with
     * SP_STOPPED. It may be NULL, and the plan does not keep it. */
    bool (*proceed)(void *context, int worker);
    void *context;
} sp_plan_options;

typedef struct sp_plan sp_plan;

/* Copies what it needs of `filter` and `bias`. Pools take neither; `bias` (one value per output
 * channel, for convolutions) and `options` may be NULL. Returns NULL on failure. */
SP_API sp_plan *sp_plan_create(const sp_op *op, const void *filter, const void *bias,
                               const sp_plan_options *options, sp_error *error);
SP_API bool sp_plan_is_resizable(const sp_plan *plan);
/* The same op for another batch and other spatial sizes. It shares the packed filter of `plan`, and
 * so must not outlive it. */
SP_API sp_plan *sp_plan_resize(const sp_plan *plan, int64_t batch, const int64_t *sizes,
                               const sp_plan_options *options, sp_error *error);
SP_API void sp_plan_destroy(sp_plan *plan);
SP_API const char *sp_plan_kernel(const sp_plan *plan); /* the algorithm's name */
/* Roughly what one run costs, in float32 multiply-adds of a vector kernel. */
SP_API double sp_plan_work(const sp_plan *plan);

/* ---- Running ---- */

typedef struct sp_threads sp_threads;

/* `count` includes the calling thread. With `spin`, idle threads poll for a few milliseconds
 * before they sleep, which suits back-to-back runs on cores of their own. NULL on failure. */
SP_API sp_threads *sp_threads_create(int count, bool spin);
SP_API void sp_threads_destroy(sp_threads *threads);

typedef struct sp_run_stats {
    int64_t guarded;   /* tiles that went through a kernel with an accuracy guard */
    int64_t fell_back; /* those of them that the guard sent to the direct method */
} sp_run_stats;

typedef struct sp_run_options {
    sp_allocator allocator; /* for scratch memory; called on the calling thread only */
    sp_threads *threads;    /* a run that finds them busy works alone */
    /* Asked by each worker every few milliseconds, and free to block. False for worker 0, the
     * calling thread, stops the run. False for any other makes that worker leave the run at once,
     * and the rest do its share. */
    bool (*proceed)(void *context, int worker);
    void *context;
    sp_run_stats *stats;         /* added to */
    const sp_epilogue *epilogue; /* applied to each tile while it is in cache */
    /* If not NULL, the calling thread sets it to the finished fraction of the run, from 0 to 1,
     * before it calls `proceed`. */
    double *progress;
} sp_run_options;

/* `indices` is needed only with an index_order. A max pool writes them. SP_MAX_UNPOOL only reads
 * them, laid out like its input, and fails with SP_VALUE_ERROR if one is out of range. `options`
 * may be NULL. */
SP_API bool sp_plan_run(const sp_plan *plan, const void *input, void *output, int64_t *indices,
                        const sp_run_options *options, sp_error *error);

#ifdef __cplusplus
}
#endif

#endif
