/* Shares a node's work among the threads of a run. */
#ifndef SP_GRAPH_SHARING_H
#define SP_GRAPH_SHARING_H

#include "core/graph/node.h"
#include "core/kernels/kernels.h"

/* Does the items first..end. If it spends on the meter and that stops, another worker may do them
 * all again. So one that overwrites its input must not spend. */
typedef void sp_items_function(const void *context, int64_t first, int64_t end, sp_meter *meter);

/* `elements` is about how many an item reads or writes. */
void sp_share_items(const sp_run *run, int64_t count, int64_t elements, sp_items_function *function,
                    const void *context);

/* As sp_copy_box(), between tensors that do not overlap. */
void sp_share_copy(const sp_run *run, sp_dtype dtype, void *to, const void *from,
                   const sp_span *spans, int axes);

/* Scratch memory, for sp_release() with the run's allocator. Reports a failure. */
void *sp_allocate_scratch(const sp_run *run, int64_t count, int64_t size);

/* Gives the task a state of `bytes`, and returns it. Reports a failure. */
void *sp_allocate_state(sp_task *task, const sp_preparation *preparation, int64_t bytes);

#endif
