/* The memory budget that all requests in flight share. Fresh pages cost several times more than
 * copying into them, so returned blocks are kept for reuse, within the same budget. */
#ifndef API_BASE_BUDGET_H
#define API_BASE_BUDGET_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct budget_block {
    struct budget_block *next; /* whoever holds the block may link it in a list */
    size_t size;               /* this header included */
    double spare_since;        /* the budget's `trimmed` when it was given back */
    _Alignas(64) char data[];
} budget_block;

enum { BUDGET_SIZE_CLASSES = 8 * 64, BUDGET_SMALL_BLOCK = 256 << 10 };

typedef struct budget {
    size_t limit;
    /* Unmapping gigabytes takes long. If this is set, budget_give() leaves it to budget_trim(). */
    bool defers_unmapping;
    pthread_mutex_t lock;        /* guards the rest */
    size_t used, spare, surplus; /* bytes; together they stay within the limit */
    double trimmed;              /* when budget_trim() last retired blocks, in seconds */
    budget_block *spares[BUDGET_SIZE_CLASSES];
    budget_block *surplus_blocks; /* no longer for reuse, and not yet unmapped */
} budget;

void budget_init(budget *b, size_t limit);
void budget_destroy(budget *b);

/* The most that one request may hold. The remainder is kept for small blocks, so that large
 * requests never lock out small ones. */
size_t budget_request_limit(const budget *b);

/* Returns how much of the budget a block with room for `bytes` takes. */
size_t budget_block_size(size_t bytes);

/* From now on the calling thread may take `bytes` more than it gives back. SIZE_MAX, with which
 * every thread starts, is no limit. */
void budget_set_thread_quota(size_t bytes);

/* Returns a block with room for `bytes`, or NULL if the budget, the thread's quota or the system
 * has no room. */
budget_block *budget_take(budget *b, size_t bytes);

/* Takes back a block from budget_take(), and keeps it for reuse. */
void budget_give(budget *b, budget_block *block);

/* Call it often. It returns to the system the blocks that have been spare for some seconds, but
 * only as much as takes a few milliseconds. Returns true if there is more to return. */
bool budget_trim(budget *b, double now);

/* Returns all spare blocks to the system now. */
void budget_release_spares(budget *b);

/* Returns the bytes that have been taken and not given back. */
size_t budget_used(budget *b);

#endif
