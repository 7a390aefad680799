/* A call as another framework would make it. The framework's own op does what its arguments can
 * say, and steps around it do the rest. */
#ifndef API_FRAMEWORKS_TRANSLATION_H
#define API_FRAMEWORKS_TRANSLATION_H

#include "api/calls/call.h"
#include "api/request/json.h"

typedef struct sides {
    int64_t axes[SP_MAX_RANK][2]; /* before and after */
} sides;

typedef struct translation {
    const call *source;
    const struct framework *target;
    arena *arena;
    const char *refusal; /* why there is no translation, or NULL */

    sp_op op;         /* what the target's own op does */
    const char *name; /* of that op, as a route */
    cJSON *args;
    bool arguments_suffice; /* the arguments alone make the call, with no other steps */
    bool fixed_size;        /* an argument holds a size that depends on the input's */
    bool is_whole;          /* the target has the op as it stands, with no padding to work out */
    bool fuses_activation;  /* an argument names it, so it needs no step */
    bool depthwise;         /* the filter is (kH, kW, C, M) */

    /* The other steps, in order. */
    bool dilates_filter;  /* zeros between the filter's taps stand in for dilation */
    sides filled;         /* the input is padded with what the call's padded cells hold */
    sides ignored;        /* and then with a value that changes no result */
    bool splits_groups;   /* the op runs once for each group */
    bool divides_by_mask; /* an average is divided by that of the cells that count */
    double scale;         /* or multiplied by this, unless it is 0 */
    sides extended;       /* the output is padded with zeros, before any bias is added */
    sides cropped;
    struct translation *pointwise; /* of a separable convolution's second stage, or NULL */

    const char *filter; /* the variable that holds it */
    writer code;
    int variables; /* how many are named, in a syntax that sets each only once */
} translation;

/* Here and below, the functions that write code return the name of the variable that they set. */
typedef struct graph_syntax {
    void (*open)(translation *t);
    const char *(*ones_like)(translation *t, const char *x);
    /* `operation` is + or /, or * with a number. */
    const char *(*combine)(translation *t, const char *a, char operation, const char *b);
    const char *(*activate)(translation *t, const char *y, const activation *a);
    const char *(*close)(translation *t, const char *y);
} graph_syntax;

/* A framework is its dialect, and the way to translate a call into that dialect. */
typedef struct framework {
    const dialect *dialect;
    const char *imports;
    /* Sets `refusal`, or changes `op` and the steps where the framework lacks a feature. */
    void (*adapt)(translation *t);
    /* Adds the arguments for `op` to t->args. Returns false if the framework has none that say it,
     * or computes them wrongly. */
    bool (*spell)(translation *t, const sp_op *op);

    /* Sets `name` and `args` for an adaptive or a global pool, or for unpooling. Returns false if
     * the framework has no such op. */
    bool (*spell_whole)(translation *t);

    bool quantizes_to_uint8;    /* its quantized ops take no int8 input */
    bool has_symmetric_filters; /* with int8 input, a filter's zero point must be 0 */

    bool takes_bias;                           /* its convolutions add one themselves */
    bool works_on_arrays;                      /* its tensors are NumPy's own */
    const char *to_tensor, *ones_like;         /* Python functions */
    const char *activations[ACTIVATION_COUNT]; /* likewise, if it has tensors but no graph */
    const graph_syntax *graph;                 /* NULL if the steps are plain Python */
    /* Pads `x` into a variable named like `name`. `value` is that of a constant fill. */
    const char *(*pad)(translation *t, const char *name, const char *x, const sides *s,
                       sp_fill fill, sp_scalar value);
    const char *(*apply)(translation *t, const char *name, const char *x, bool with_bias);
} framework;

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* ---- For frameworks ---- */

/* The target's row for the argument, which the op must have there. */
const parameter *target_parameter(const translation *t, role r);

/* Each of these adds one argument to t->args, under the name that the target's table gives it. */
cJSON *spell_value(translation *t, role r, cJSON *value);
void spell_integer(translation *t, role r, int64_t value);
/* Returns false, and adds nothing, if the argument has no keyword with that meaning. */
bool spell_keyword(translation *t, role r, int meaning);
/* One size for each spatial axis: the member of sp_axis at `offset`. */
void spell_sizes(translation *t, role r, const sp_op *op, size_t offset);
#define SPELL_SIZES(t, r, op, member) spell_sizes(t, r, op, offsetof(sp_axis, member))

/* Whether the op is a max, average or Lp pool with a window of a fixed size. */
bool is_pool(const translation *t);
/* Whether the op leaves one cell of each spatial axis, whatever the input's size. */
bool is_global(const translation *t);
/* Whether the op takes maxima. */
bool is_maximum(const translation *t);
/* Sets the name of the route that is a global pool of the op's kind. */
void name_global_pool(translation *t);
/* Refuses an Lp pool unless it gives the same in a framework that has these rules. */
void compare_norms(translation *t, sp_norm theirs);

bool sides_are_empty(const sides *s);
bool is_dilated(const sp_op *op);
bool is_strided(const sp_op *op);
/* Whether a stride is longer than the window, which makes SAME's total negative at some sizes. */
bool skips_cells(const sp_op *op);
/* Whether padded cells are what the op has by default: 0 for a convolution, else ignored. */
bool has_usual_fill(const sp_op *op);
/* Whether every side is narrower than the input, as reflection needs. */
bool is_narrow(const translation *t, const sides *s);

#endif
