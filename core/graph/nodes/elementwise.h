/* Nodes in which each output element depends on one element of each input. */
#ifndef SP_GRAPH_ELEMENTWISE_H
#define SP_GRAPH_ELEMENTWISE_H

#include "core/graph/node.h"

enum { SP_NORM_INPUT, SP_NORM_SCALE, SP_NORM_BIAS, SP_NORM_MEAN, SP_NORM_VARIANCE };

sp_infer_function sp_infer_binary, sp_infer_clip, sp_infer_cast, sp_infer_batch_norm,
    sp_infer_affine;
sp_run_function sp_run_elementwise;

/* The type in which such a node computes on values of `dtype`. */
sp_dtype sp_lane_type(sp_dtype dtype, sp_precision precision);

/* Rounds a float tensor to half in place if the task's precision asks for that. */
void sp_apply_precision(const sp_task *task, const sp_run *run);

#endif
