/* All of one request's memory, released in one call. One thread at a time may use it. */
#ifndef API_BASE_ARENA_H
#define API_BASE_ARENA_H

#include "api/base/budget.h"
#include "samepad.h"

typedef enum arena_state {
    ARENA_OK,
    ARENA_BUDGET_BUSY, /* other requests hold the memory that it needed */
    ARENA_TOO_LARGE,   /* it would not fit even alone */
    ARENA_STOPPED,     /* `may_grow` said no */
} arena_state;

/* A failure sticks, so that code which builds a reply piece by piece checks once, at the end. */
typedef struct arena {
    budget *budget;
    budget_block *blocks;
    char *next, *end; /* what is left of the block that small allocations share */
    size_t held;      /* bytes of all its blocks */
    arena_state state;
    /* Asked before each new block, unless it is NULL. So every loop that allocates can be stopped,
     * without knowing of it. */
    bool (*may_grow)(void *context);
    void *context;
} arena;

/* Returns uninitialised memory, or NULL. From 256 bytes up it is aligned to SP_ALIGNMENT, and
 * otherwise to 16. */
void *arena_alloc(arena *a, size_t bytes);

/* Allocates as arena_alloc() does, and touches the pages of a large allocation at once. The system
 * clears a huge page when it is first touched, and one tile of an op can touch a thousand of them
 * between two checks. Here that work can be stopped. */
void *arena_alloc_resident(arena *a, size_t bytes);

/* Gives back a large allocation early. A small one stays until the arena is cleared. */
void arena_free(arena *a, void *memory);

/* Returns an allocator through which the core library uses the arena. */
sp_allocator arena_allocator(arena *a);

/* Releases all that was allocated since `earlier` was copied from the arena, and forgets any
 * failure since then. Nothing older may have been freed in between. */
void arena_rewind(arena *a, const arena *earlier);

/* Sets the error for memory that a budget could not give, and returns false. */
bool arena_explain_failure(const budget *b, arena_state why, sp_error *error);

/* Releases all of the arena's memory, and forgets any failure. */
void arena_clear(arena *a);

#endif
