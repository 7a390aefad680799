/* How a plan is put together.
 *
 * An op becomes one or more passes. A pass is a plain forward window over three axes, whatever the
 * op's rank, layout and kind. It is cut into tiles, which threads take in any order. For each tile
 * an algorithm gets a patch of input with the padding in place (patch.h), and calls the kernels. */
#ifndef SP_PLAN_H
#define SP_PLAN_H

#include "core/kernels/kernels.h"
#include "core/kernels/quantized.h"
#include "core/ops/reference.h"

/* The axes along which a pass is cut into tiles. SP_OUT counts output channels within a group. */
enum { SP_Z, SP_Y, SP_X, SP_GROUP, SP_OUT, SP_TILE_AXES };

enum { SP_LARGE_FILTER = 1 << 18 }; /* weights; more overflow a second-level cache */

/* One axis of a pass: tap t of output j reads position origin + j x stride + t x dilation. */
typedef struct sp_line {
    int64_t input, after; /* as for sp_locate() */
    int64_t origin, stride, dilation, taps, outputs;
    int64_t input_step, output_step, filter_step, index_step;
    /* Output j reads sp_adaptive_window() instead, which has at most `taps` cells. */
    bool is_adaptive;
} sp_line;

/* `total` items in `pieces`: a head and a tail if they are not empty, and between them a body
 * shared out evenly in multiples of `align`. */
typedef struct sp_cuts {
    int64_t total, head, tail, align, pieces;
    int64_t largest; /* no piece has more items */
} sp_cuts;

/* Where things lie in a worker's scratch memory, in bytes. */
typedef struct sp_slots {
    size_t patch, mask, canvas;
    size_t narrow;          /* a patch or canvas in a stored type that is narrower than a lane */
    size_t addend;          /* the epilogue's other tensor, laid out like the canvas */
    size_t offsets;         /* of a window's taps */
    size_t partial, totals; /* see totals.h */
    size_t end;
} sp_slots;

typedef struct sp_pass {
    sp_line lines[SP_MAX_RANK];
    int64_t images; /* 1 if the batch runs along one of the lines */
    int64_t output_offset, filter_offset;
    int64_t line_lanes; /* how many lanes fill a cache line */

    /* What the algorithm needs of a patch. */
    bool planar;           /* channels are the outermost axis, not the innermost */
    bool contiguous_rows;  /* a row of outputs reads a contiguous run of cells and channels */
    bool keeps_strides;    /* its cells stay in the input's order, and are never split into bands */
    bool masked;           /* ignored cells must be marked */
    bool always_copies;    /* it lies in scratch memory, never in the input */
    bool may_omit_padding; /* it may lack its padding along y and x */
    int64_t min_width;     /* narrower tiles are widened, and the surplus is thrown away */
    int64_t min_patch_width; /* of an adaptive line: a narrower patch gets ignored cells */

    /* Along each axis, patches cover whole multiples of `block` outputs unless that is 0, and then
     * `overreach` more cells. */
    int64_t block[SP_MAX_RANK], overreach[SP_MAX_RANK];

    sp_cuts cuts[SP_TILE_AXES];
    int64_t tiles;
    sp_slots slots;
    void *state; /* the algorithm's own; zeroed at first */
} sp_pass;

typedef struct sp_tile {
    const sp_plan *plan;
    const sp_pass *pass;
    const char *input; /* the whole tensors */
    char *output;
    int64_t *indices;
    char *scratch;
    /* It may be NULL. sp_canvas_close() applies it to a canvas in scratch memory, and the algorithm
     * to any other. */
    const sp_epilogue *epilogue;
    sp_run_stats *stats;
    bool *found_bad_index; /* for unpooling to set */
    sp_meter *meter;       /* the worker's; once it stops, the tile is left unfinished */
    int64_t image, first[SP_TILE_AXES], count[SP_TILE_AXES];
} sp_tile;

/* The filter and bias in the kernels' element type; the bias is never NULL for a convolution.
 * Those of a quantized op are as they are stored. */
typedef struct sp_weights {
    const void *filter, *bias;
    sp_filter_stats stats; /* of a convolution's filter */
    bool is_flat;          /* every weight of a dilation or erosion is 0, or there is no filter */
    bool is_footprint;     /* each tap has the weight 0 or is left out, alike in all channels */
    /* For a dilation or erosion: whether each tap, in row-major order, is used. It is NULL if that
     * differs between channels. */
    const bool *takes_tap;
    bool leaves_taps_out; /* by a mask or a footprint, and not only by weights of -inf */
} sp_weights;

typedef struct sp_algorithm {
    const char *name;
    /* Whether it computes the op correctly. It is asked only for the kinds that list it. */
    bool (*applies)(const sp_plan *plan, const sp_weights *weights);
    /* Roughly the cycles per output cell and input channel, to compare with others that apply.
     * INFINITY means that it should not be chosen. */
    double (*cost)(const sp_plan *plan);
    size_t state_size; /* of sp_pass.state */

    /* It may be NULL. Otherwise it may replace the plan's problem and the filter by others that
     * give the same results. It is not called for a resized plan. */
    bool (*rewrite)(sp_plan *plan, sp_weights *weights);
    /* That and these two return false if memory runs out or plan->meter stops. `lower` splits the
     * op into passes, and is NULL for the usual split. `prepare` cuts one pass into tiles, reserves
     * scratch memory and packs the weights. */
    bool (*lower)(sp_plan *plan);
    bool (*prepare)(sp_plan *plan, sp_pass *pass, const sp_weights *weights);
    void (*run)(const sp_tile *tile);

    /* Its packed filter suits any size, so `prepare` takes that of plan->weights_owner if there is
     * one. For a resized plan `weights` is NULL, and it takes the owner's bias too. */
    bool shares_weights;
    /* Whether its kernels can apply the epilogue to a canvas that is the output itself. NULL means
     * that they never can. */
    bool (*takes_epilogue)(const sp_tile *tile, const sp_epilogue *epilogue);
} sp_algorithm;

/* How a tensor's elements are stored, and the kernels that copy them. */
typedef struct sp_storage {
    sp_dtype type;
    int64_t size;
    const sp_kernels *copy_kernels;
    bool rounded;   /* by the problem's rounding */
    bool converted; /* the elements differ from lanes in their type, or are rounded */
} sp_storage;

struct sp_plan {
    sp_problem problem;
    const sp_algorithm *algorithm; /* NULL: the reference */
    sp_operand_data operands;      /* copies of the filter and bias, where a run needs them */

    const sp_kernels *kernels;                     /* for arithmetic, on elements of lane_type */
    const sp_quantized_kernels *quantized_kernels; /* NULL unless the op is quantized */
    sp_storage input, output;
    sp_dtype lane_type;
    int64_t lane_size;
    bool padding_has_no_effect; /* padded cells change no result, so their taps may be left out */
    sp_scalar ignored;          /* what a patch holds in an ignored cell */

    bool resizable, cold;         /* as in sp_plan_options */
    bool is_resized;              /* sp_plan_resize() made it */
    const sp_plan *weights_owner; /* the plan whose packed filter this one uses, or NULL */

    sp_pass *passes;
    int64_t pass_count;
    bool has_gaps; /* some outputs are in no pass and hold the bias alone */
    int64_t tiles;
    size_t scratch_bytes; /* per worker */
    double work;
    int threads;

    sp_meter *meter; /* NULL once the plan is made */
    sp_allocator allocator;
    void *blocks; /* a list of all that the plan allocated */
};

/* Memory that lives as long as the plan, or NULL. */
void *sp_plan_allocate(sp_plan *plan, int64_t count, int64_t size);

/* Whether the output is computed in the op's type, and then stored in another. */
static inline bool sp_narrows_output(const sp_plan *plan)
{
    return !plan->quantized_kernels && plan->output.type != plan->problem.op.dtype;
}

/* Where the filter has the first channel's weight for the pass's tap at z, y and x. */
static inline int64_t sp_weight_of_tap(const sp_pass *pass, const int64_t tap[SP_MAX_RANK])
{
    int64_t weight = pass->filter_offset;
    for (int axis = SP_Z; axis <= SP_X; axis++)
        weight += tap[axis] * pass->lines[axis].filter_step;
    return weight;
}

/* Whether a dilation or erosion uses that tap. It needs weights->takes_tap. */
static inline bool sp_takes_tap(const sp_plan *plan, const sp_pass *pass, const sp_weights *weights,
                                const int64_t tap[SP_MAX_RANK])
{
    return weights->takes_tap[sp_tap_of_weight(&plan->problem, sp_weight_of_tap(pass, tap))];
}

static inline int64_t sp_pass_taps(const sp_pass *pass)
{
    return pass->lines[SP_Z].taps * pass->lines[SP_Y].taps * pass->lines[SP_X].taps;
}

#endif
