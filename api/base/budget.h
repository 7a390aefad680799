/* The memory budget that all requests in flight share. Fresh pages cost several times more than
 * copying into them, so returned blocks are kept for reuse, within the same budget. */
#ifndef API_BASE_BUDGET_H
#define API_BASE_BUDGET_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct budget_block {
    struct budget_block *next; /* the holder's to use */
    size_t size;               /* this header included */
    double spare_since;        /* the pool's `trimmed` when it was given back */
    _Alignas(64) char data[];
} budget_block;

enum { BUDGET_SIZE_CLASSES = 8 * 64, BUDGET_SMALL_BLOCK = 256 << 10 };

typedef struct budget {
    size_t limit;
    /* Unmapping gigabytes takes long. If this is set, budget_give() leaves it to budget_trim(). */
    bool defers_unmapping;
    pthread_mutex_t lock;        /* guards the rest */
    size_t used, spare, surplus; /* bytes; together they stay within the limit */
    double trimmed;              /* when, in seconds */
    budget_block *spares[BUDGET_SIZE_CLASSES];
    budget_block *surplus_blocks; /* no longer for reuse, and not yet unmapped */
} budget;

void budget_init(budget *p, size_t limit);
void budget_destroy(budget *p);

/* The most that one request may hold. The remainder is kept for small blocks, so that large
 * requests never lock out small ones. */
size_t budget_request_limit(const budget *p);

/* What a block with room for `bytes` counts against the budget. */
size_t budget_block_size(size_t bytes);

/* From now on the calling thread may take `bytes` more than it gives back. SIZE_MAX, with which
 * every thread starts, is no limit. */
void budget_ration_thread(size_t bytes);

/* NULL if the budget, the thread's ration or the system has no room. */
budget_block *budget_take(budget *p, size_t bytes);
void budget_give(budget *p, budget_block *block);

/* Call it often. It returns to the system the blocks that have been spare for some seconds, but
 * only as much as takes a few milliseconds. Returns true if there is more to return. */
bool budget_trim(budget *p, double now);

/* Returns all spare blocks to the system now. */
void budget_release_spares(budget *p);

size_t budget_used(budget *p);

#endif
