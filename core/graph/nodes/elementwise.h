/* Nodes in which each output element depends on one element of each input. */
#ifndef SP_GRAPH_ELEMENTWISE_H
#define SP_GRAPH_ELEMENTWISE_H

#include "core/graph/node.h"

enum { SP_NORM_INPUT, SP_NORM_SCALE, SP_NORM_BIAS, SP_NORM_MEAN, SP_NORM_VARIANCE };
enum { SP_QUANTIZE_INPUT, SP_QUANTIZE_SCALE, SP_QUANTIZE_ZERO_POINT };

sp_infer_function sp_infer_binary, sp_infer_clip, sp_infer_cast, sp_infer_batch_norm,
    sp_infer_function_node, sp_infer_quantize;
sp_run_function sp_run_elementwise;

/* Rounds a float output in place, if the task's precision asks for that. */
void sp_apply_precision(const sp_task *task, const sp_run *run);

#endif
