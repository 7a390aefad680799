/* The sizes of a resize node, and the input cells that each output cell is made from. */
#ifndef SP_GRAPH_RESIZE_TAPS_H
#define SP_GRAPH_RESIZE_TAPS_H

#include "core/graph/node.h"

typedef struct sp_resized_axis {
    int64_t input, output;
    float scale, start, end; /* the last two are the region's */
    int64_t taps;            /* of each output cell; 0 if the axis stays as it is */
    /* [output][taps]. A cell outside the region has a first source of -1. */
    int64_t *sources;
    float *weights;
} sp_resized_axis;

/* The state of a task. Its arrays follow it in the same block. */
typedef struct sp_resizing {
    sp_resized_axis axes[SP_MAX_AXES];
    bool has_short_weights; /* all are multiples of 1/256 */
} sp_resizing;

sp_infer_function sp_infer_resize;
sp_prepare_function sp_prepare_resize;

#endif
