/* sp_allocator, with the C library's as the default. */
#ifndef SP_MEMORY_H
#define SP_MEMORY_H

#include "samepad/plan.h"

void *sp_allocate(const sp_allocator *allocator, size_t bytes);
void sp_release(const sp_allocator *allocator, void *block);

#endif
