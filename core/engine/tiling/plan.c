/* A plan's memory. */
#include "core/engine/tiling/plan.h"

#include "core/base/arith.h"
#include "core/base/memory.h"

void *sp_plan_allocate(sp_plan *plan, int64_t count, int64_t size)
{
    /* The list's link takes the first SP_ALIGNMENT bytes. */
    void **block = sp_allocate(&plan->allocator, (size_t)sp_times(count, size) + SP_ALIGNMENT);
    if (!block)
        return NULL;
    *block = plan->blocks;
    plan->blocks = block;
    return (char *)block + SP_ALIGNMENT;
}

void sp_plan_destroy(sp_plan *plan)
{
    if (!plan)
        return;
    sp_allocator allocator = plan->allocator;
    for (void **block = plan->blocks, **next; block; block = next) {
        next = *block;
        sp_release(&allocator, block);
    }
    sp_release(&allocator, plan);
}
