/* The table of op kinds. Code elsewhere reads a kind's row, and never compares sp_op.kind. */
#ifndef SP_KINDS_H
#define SP_KINDS_H

#include "core/ops/geometry.h"
#include "core/ops/reductions.h"

enum { SP_KIND_COUNT = SP_MAX_UNPOOL + 1 };

/* The engine's fast algorithms. Of two that cost the same, it takes the earlier. */
typedef enum sp_algorithm_id {
    SP_ALGORITHM_DENSE,
    SP_ALGORITHM_STENCIL,
    SP_ALGORITHM_DOTS,
    SP_ALGORITHM_PLANES,
    SP_ALGORITHM_BANDS,
    SP_ALGORITHM_WINOGRAD,
    SP_ALGORITHM_SEPARABLE,
    SP_ALGORITHM_FFT,
    SP_ALGORITHM_POOLING,
    SP_ALGORITHM_ROWS,
    SP_ALGORITHM_SCANNING,
    SP_ALGORITHM_FOOTPRINT,
    SP_ALGORITHM_REGIONS,
    SP_ALGORITHM_SCATTER,
    SP_ALGORITHM_QUANTIZED_DENSE,
    SP_ALGORITHM_QUANTIZED_DEPTHWISE,
    SP_ALGORITHM_QUANTIZED_AVERAGE,
    SP_ALGORITHM_COUNT,
} sp_algorithm_id;

/* What a window makes of its terms. A sum rounds, and so needs a float type. */
typedef enum sp_reduction {
    SP_WINDOW_SUM,
    SP_WINDOW_MAX,
    SP_WINDOW_MIN,
    SP_WINDOW_LAST
} sp_reduction;

typedef struct sp_kind_info {
    const char *name;    /* for messages */
    unsigned algorithms; /* a bit for each sp_algorithm_id that can compute the kind */
    unsigned quantized_algorithms;
    sp_reduction reduction;
    sp_kind even_kind; /* what an adaptive kind is where its windows are all alike */
    bool has_filter;
    bool is_convolution;  /* it reads out_channels and groups, and may have a bias */
    bool is_transposed;   /* each input is spread over a window of outputs */
    bool reverses_filter; /* on every spatial axis */
    bool reads_indices;   /* they say where each input goes */
    bool is_adaptive;     /* its windows are those of sp_adaptive_window() */

    /* The fields of sp_op that only some kinds read. */
    bool takes_divisor, takes_indices, takes_norm;
    bool takes_footprint; /* and a mask */
    bool takes_nan_rule;  /* and `unbounded` */

    /* Refuses what else the kind cannot do. It may be NULL. */
    bool (*check)(const sp_op *op, sp_error *error);
    sp_shape_rule *resolve_axis;

    /* The reference calls `reduce` for each term, and then `conclude` unless that is NULL. */
    sp_reducer *reduce;
    void (*conclude)(sp_accumulator *accumulator);
    sp_reducer *reduce_quantized; /* in place of both; NULL if the kind cannot be quantized */
} sp_kind_info;

/* `kind` must be valid. */
const sp_kind_info *sp_kind_info_of(sp_kind kind);

#endif
