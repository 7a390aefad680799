/* Allocates from blocks of the memory budget. Small allocations share a block, and a large one has
 * its own. */
#include "api/base/arena.h"

#include <assert.h>
#include <sanitizer/asan_interface.h>
#include <stdint.h>

/* A typical small request fits the first shared block. */
enum { SHARED_BYTES = (64 << 10) - sizeof(budget_block), LARGEST_SHARED = 16 << 10, RED_ZONE = 16 };

enum { HUGE_PAGE = 2 << 20, LEAST_PREFAULTED_BYTES = 16 * HUGE_PAGE };

static bool may_grow(arena *a)
{
    if (a->may_grow && !a->may_grow(a->context))
        a->state = ARENA_STOPPED;
    return a->state == ARENA_OK;
}

static char *add_block(arena *a, size_t bytes)
{
    if (!may_grow(a))
        return NULL;
    size_t limit = budget_request_limit(a->budget);
    bool fits_alone = bytes <= limit && a->held + budget_block_size(bytes) <= limit;
    budget_block *block = fits_alone ? budget_take(a->budget, bytes) : NULL;
    if (!block) {
        a->state = fits_alone ? ARENA_BUDGET_BUSY : ARENA_TOO_LARGE;
        return NULL;
    }
    block->next = a->blocks;
    a->blocks = block;
    a->held += block->size;
    return block->data;
}

static char *allocate_from_shared_block(arena *a, size_t bytes)
{
    /* The gap before each allocation catches overruns under AddressSanitizer, and keeps
     * arena_free() from taking the first one for the whole block. */
    uintptr_t alignment = bytes >= 256 ? SP_ALIGNMENT : 16;
    if (!a->next || (size_t)(a->end - a->next) < RED_ZONE + alignment + bytes) {
        char *fresh = add_block(a, SHARED_BYTES);
        if (!fresh)
            return NULL;
        a->next = fresh;
        a->end = fresh + SHARED_BYTES;
    }
    char *memory = a->next + RED_ZONE;
    memory += -(uintptr_t)memory & (alignment - 1);
    a->next = memory + bytes;
    return memory;
}

void *arena_alloc(arena *a, size_t bytes)
{
    if (a->state != ARENA_OK)
        return NULL;
    char *memory =
        bytes > LARGEST_SHARED ? add_block(a, bytes) : allocate_from_shared_block(a, bytes);
    if (memory)
        ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_alloc_resident(arena *a, size_t bytes)
{
    char *memory = arena_alloc(a, bytes);
    for (size_t at = 0; memory && bytes >= LEAST_PREFAULTED_BYTES && at < bytes; at += HUGE_PAGE) {
        if (!may_grow(a))
            return NULL;
        memory[at] = 0;
    }
    return memory;
}

void arena_free(arena *a, void *memory)
{
    for (budget_block **link = &a->blocks; *link; link = &(*link)->next) {
        budget_block *block = *link;
        if (block->data == memory) {
            *link = block->next;
            a->held -= block->size;
            budget_give(a->budget, block);
            return;
        }
    }
}

void arena_rewind(arena *a, const arena *earlier)
{
    for (budget_block *block = a->blocks, *next; block != earlier->blocks; block = next) {
        assert(block); /* `earlier` is a copy of this arena, and its newest block is still held */
        next = block->next;
        budget_give(a->budget, block);
    }
    *a = *earlier;
}

void arena_clear(arena *a)
{
    arena_rewind(a, &(arena){.budget = a->budget});
}

static void *allocate_aligned(void *a, size_t bytes)
{
    return arena_alloc_resident(a, bytes < 256 ? 256 : bytes);
}

static void release(void *a, void *memory)
{
    arena_free(a, memory);
}

sp_allocator arena_allocator(arena *a)
{
    return (sp_allocator){allocate_aligned, release, a};
}

bool arena_explain_failure(const budget *b, arena_state why, sp_error *error)
{
    if (why == ARENA_TOO_LARGE)
        return sp_fail(error, SP_TOO_LARGE, NULL,
                       "the request needs more than the %zu bytes that one may hold (--memory)",
                       budget_request_limit(b));
    return sp_fail(error, SP_NO_MEMORY, NULL,
                   "other requests hold the memory budget of %zu bytes (--memory); try again",
                   b->limit);
}
