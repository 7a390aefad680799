/* The memory budget that all requests in flight share. Fresh pages cost several times more than
 * copying into them, so returned blocks are kept for reuse, within the same budget. */
#ifndef API_POOL_H
#define API_POOL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct pool_block {
    struct pool_block *next; /* the holder's to use */
    size_t size;             /* this header included */
    double spare_since;      /* the pool's `trimmed` when it was given back */
    _Alignas(64) char data[];
} pool_block;

enum { POOL_CLASSES = 8 * 64, POOL_SMALL_BLOCK = 256 << 10 };

typedef struct pool {
    size_t limit;
    /* Unmapping gigabytes takes long. If this is set, pool_give() leaves it to pool_trim(). */
    bool defers_unmapping;
    pthread_mutex_t lock;        /* guards the rest */
    size_t used, spare, surplus; /* bytes; together they stay within the limit */
    double trimmed;              /* when, in seconds */
    pool_block *spares[POOL_CLASSES];
    pool_block *surplus_blocks; /* no longer for reuse, and not yet unmapped */
} pool;

void pool_init(pool *p, size_t limit);
void pool_destroy(pool *p);

/* The most that one request may hold. The remainder is kept for small blocks, so that large
 * requests never lock out small ones. */
size_t pool_request_limit(const pool *p);

/* What a block with room for `bytes` counts against the budget. */
size_t pool_charge(size_t bytes);

/* From now on the calling thread may take `bytes` more than it gives back. SIZE_MAX, with which
 * every thread starts, is no limit. */
void pool_ration_thread(size_t bytes);

/* NULL if the budget, the thread's ration or the system has no room. */
pool_block *pool_take(pool *p, size_t bytes);
void pool_give(pool *p, pool_block *block);

/* Call it often. It returns to the system the blocks that have been spare for some seconds, but
 * only as much as takes a few milliseconds. Returns true if there is more to return. */
bool pool_trim(pool *p, double now);

/* Returns all spare blocks to the system now. */
void pool_release_spares(pool *p);

size_t pool_used(pool *p);

#endif
