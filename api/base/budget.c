/* Maps blocks of memory within a limit. A block is used while an arena holds it, spare while it
 * waits for reuse, and surplus while it waits to be unmapped. */
#include "api/base/budget.h"

#include <assert.h>
#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <sys/mman.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, MOST_SPARE = 512 << 20, TRIM_SECONDS = 5 };
enum { UNMAP_SLICE_BYTES = 16 << 20 }; /* the most that is unmapped at once */

static _Thread_local size_t thread_quota = SIZE_MAX; /* bytes that this thread may still take */

void budget_init(budget *b, size_t limit)
{
    *b = (budget){.limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER};
}

size_t budget_request_limit(const budget *b)
{
    return b->limit - b->limit / 16;
}

/* There are eight size classes for each power of two, so rounding up wastes at most an eighth. */
size_t budget_block_size(size_t bytes)
{
    size_t size = bytes + sizeof(budget_block);
    size_t step = (size_t)1 << (63 - __builtin_clzll(size) - 3);
    step = step < PAGE ? PAGE : step;
    return (size + step - 1) / step * step;
}

/* Returns the list of spare blocks of this size class. */
static budget_block **spares_of(budget *b, size_t size)
{
    int doublings = 63 - __builtin_clzll(size);
    return &b->spares[(size_t)doublings * 8 + (size >> (doublings - 3)) % 8];
}

/* Makes a spare block surplus. Needs the lock. */
static void retire(budget *b, budget_block **link)
{
    budget_block *block = *link;
    *link = block->next;
    b->spare -= block->size;
    b->surplus += block->size;
    block->next = b->surplus_blocks;
    b->surplus_blocks = block;
}

/* Retires spare blocks, largest first, until at most `keep` bytes are left. Needs the lock. */
static void evict(budget *b, size_t keep)
{
    for (int i = BUDGET_SIZE_CLASSES - 1; i >= 0 && b->spare > keep; i--)
        while (b->spares[i] && b->spare > keep)
            retire(b, &b->spares[i]);
}

/* Unmaps a surplus block, or a slice off the end of a large one, and returns how many bytes that
 * was. Needs the lock, but releases it meanwhile. */
static size_t unmap_slice(budget *b)
{
    budget_block *block = b->surplus_blocks;
    size_t size = block->size < UNMAP_SLICE_BYTES ? block->size : UNMAP_SLICE_BYTES;
    block->size -= size;
    b->surplus -= size;
    char *start = (char *)block + block->size;
    if (block->size == 0)
        b->surplus_blocks = block->next;
    pthread_mutex_unlock(&b->lock);
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    munmap(start, size);
    pthread_mutex_lock(&b->lock);
    return size;
}

static budget_block *map_block(size_t size)
{
    budget_block *block =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    if (size >= HUGE_PAGE)
        madvise(block, size, MADV_HUGEPAGE); /* only a hint */
    block->size = size;
    ASAN_POISON_MEMORY_REGION(block->data, size - sizeof *block);
    return block;
}

void budget_set_thread_quota(size_t bytes)
{
    thread_quota = bytes;
}

static budget_block *take_block(budget *b, size_t size)
{
    size_t limit = size <= BUDGET_SMALL_BLOCK ? b->limit : budget_request_limit(b);
    budget_block **spares = spares_of(b, size), *block = NULL;

    pthread_mutex_lock(&b->lock);
    bool fits = b->used + size <= limit;
    if (fits) {
        b->used += size;
        block = *spares;
        if (block) {
            *spares = block->next;
            b->spare -= size;
        }
        evict(b, b->limit - b->used);
        while (b->surplus > 0 && b->used + b->spare + b->surplus > b->limit)
            unmap_slice(b);
    }
    pthread_mutex_unlock(&b->lock);

    if (!fits || block)
        return block;
    block = map_block(size);
    if (!block) {
        pthread_mutex_lock(&b->lock);
        b->used -= size;
        pthread_mutex_unlock(&b->lock);
    }
    return block;
}

budget_block *budget_take(budget *b, size_t bytes)
{
    size_t size = budget_block_size(bytes);
    budget_block *block = size <= thread_quota ? take_block(b, size) : NULL;
    if (block && thread_quota != SIZE_MAX)
        thread_quota -= size;
    return block;
}

void budget_give(budget *b, budget_block *block)
{
    if (thread_quota != SIZE_MAX)
        thread_quota += block->size;
    ASAN_POISON_MEMORY_REGION(block->data, block->size - sizeof *block);
    budget_block **spares = spares_of(b, block->size);
    pthread_mutex_lock(&b->lock);
    assert(b->used >= block->size);
    b->used -= block->size;
    b->spare += block->size;
    block->spare_since = b->trimmed;
    block->next = *spares;
    *spares = block;
    evict(b, MOST_SPARE);
    while (b->surplus > 0 && !b->defers_unmapping)
        unmap_slice(b);
    pthread_mutex_unlock(&b->lock);
}

bool budget_trim(budget *b, double now)
{
    pthread_mutex_lock(&b->lock);
    if (now - b->trimmed >= TRIM_SECONDS) {
        for (budget_block **spares = b->spares; spares < b->spares + BUDGET_SIZE_CLASSES;
             spares++) {
            budget_block **link = spares; /* the latest come first */
            while (*link && (*link)->spare_since >= b->trimmed)
                link = &(*link)->next;
            while (*link)
                retire(b, link);
        }
        b->trimmed = now;
    }
    for (size_t unmapped = 0; b->surplus > 0 && unmapped < UNMAP_SLICE_BYTES;)
        unmapped += unmap_slice(b);
    bool has_more = b->surplus > 0;
    pthread_mutex_unlock(&b->lock);
    return has_more;
}

void budget_release_spares(budget *b)
{
    pthread_mutex_lock(&b->lock);
    evict(b, 0);
    while (b->surplus > 0)
        unmap_slice(b);
    pthread_mutex_unlock(&b->lock);
}

void budget_destroy(budget *b)
{
    budget_release_spares(b);
    pthread_mutex_destroy(&b->lock);
}

size_t budget_used(budget *b)
{
    pthread_mutex_lock(&b->lock);
    size_t used = b->used;
    pthread_mutex_unlock(&b->lock);
    return used;
}
