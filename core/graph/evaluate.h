/* Runs one node on its own, ahead of any runtime. */
#ifndef SP_GRAPH_EVALUATE_H
#define SP_GRAPH_EVALUATE_H

#include "core/graph/node.h"

/* The caller sets only the data of `inputs` and of the run's outputs, which are row-major, and the
 * task's node and plan. */
bool sp_evaluate(sp_task *task, sp_tensor *inputs, sp_run *run);

#endif
