#include "core/base/memory.h"

#include <stdlib.h>

void *sp_allocate(const sp_allocator *allocator, size_t bytes)
{
    if (allocator->allocate)
        return allocator->allocate(allocator->context, bytes);
    void *block;
    return posix_memalign(&block, SP_ALIGNMENT, bytes) == 0 ? block : NULL;
}

void sp_release(const sp_allocator *allocator, void *block)
{
    if (!allocator->allocate)
        free(block);
    else if (allocator->release && block)
        allocator->release(allocator->context, block);
}
