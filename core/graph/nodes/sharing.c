#include "core/graph/nodes/sharing.h"

#include "core/base/arith.h"
#include "core/base/memory.h"
#include "core/engine/run.h"
#include "core/kernels/box.h"
#include "core/kernels/isa.h"

#include <string.h>

#define WORK_PER_ELEMENT 16.0

typedef struct items {
    sp_items_function *function;
    const void *context;
    int64_t count, per_piece;
} items;

static void do_piece(const void *context, int64_t piece, sp_meter *meter)
{
    const items *all = context;
    int64_t first = piece * all->per_piece;
    all->function(all->context, first, sp_min(first + all->per_piece, all->count), meter);
}

void sp_share_items(const sp_run *run, int64_t count, int64_t elements, sp_items_function *function,
                    const void *context)
{
    const items all = {function, context, count,
                       sp_max(SP_ELEMENTS_PER_CALL / sp_max(elements, 1), 1)};
    if (run->meter->stopped)
        return;
    if (count <= all.per_piece) {
        function(context, 0, count, run->meter);
        return;
    }
    double work = WORK_PER_ELEMENT * (double)count * (double)elements;
    if (!sp_run_pieces(run->options, sp_ceil_div(count, all.per_piece), work, do_piece, &all))
        run->meter->stopped = true;
}

typedef struct shared_copy {
    sp_dtype dtype;
    char *to;
    const char *from;
    const sp_span *spans;
    int axes, cut; /* the items are the indices of axis `cut` */
} shared_copy;

static void copy_items(const void *context, int64_t first, int64_t end, sp_meter *meter)
{
    const shared_copy *c = context;
    int64_t size = (int64_t)sp_dtype_size(c->dtype);
    sp_span spans[SP_MAX_AXES], *cut = &spans[c->cut];
    memcpy(spans, c->spans, (size_t)c->axes * sizeof *spans);
    cut->count = end - first;
    sp_copy_box(meter, sp_kernels_for(c->dtype, SP_ISA_DEFAULT), size,
                c->to + first * cut->to * size, c->from + first * cut->from * size, spans, c->axes);
}

void sp_share_copy(const sp_run *run, sp_dtype dtype, void *to, const void *from,
                   const sp_span *spans, int axes)
{
    /* The cut is along the outermost axis that neither side has innermost, so that a transposing
     * kernel still gets whole blocks. */
    int64_t elements = 1;
    int cut = -1;
    for (int i = 0; i < axes; i++) {
        elements *= spans[i].count;
        bool may_be_cut = spans[i].count > 1 && spans[i].to != 1 && spans[i].from != 1;
        if (may_be_cut && (cut < 0 || spans[i].to > spans[cut].to))
            cut = i;
    }
    if (cut < 0 || elements == 0 || !run->options->threads) {
        sp_copy_box(run->meter, sp_kernels_for(dtype, SP_ISA_DEFAULT),
                    (int64_t)sp_dtype_size(dtype), to, from, spans, axes);
        return;
    }
    sp_share_items(run, spans[cut].count, elements / spans[cut].count, copy_items,
                   &(shared_copy){dtype, to, from, spans, axes, cut});
}

static void *allocate(const sp_allocator *allocator, int64_t bytes, sp_error *error)
{
    void *block = sp_allocate(allocator, (size_t)sp_max(bytes, 1));
    if (!block)
        sp_fail(error, SP_NO_MEMORY, NULL, "out of memory for a node's scratch space");
    return block;
}

void *sp_allocate_scratch(const sp_run *run, int64_t count, int64_t size)
{
    return allocate(&run->options->allocator, sp_times(count, size), run->error);
}

void *sp_allocate_state(sp_task *task, const sp_preparation *preparation, int64_t bytes)
{
    task->state = allocate(preparation->allocator, bytes, preparation->error);
    return task->state;
}
