#include "api/base/budget.h"

#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <sys/mman.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, MOST_SPARE = 512 << 20, TRIM_SECONDS = 5 };
enum { SLICE = 16 << 20 }; /* the most that is unmapped at once */

static _Thread_local size_t ration = SIZE_MAX; /* bytes left */

void budget_init(budget *p, size_t limit)
{
    *p = (budget){.limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER};
}

size_t budget_request_limit(const budget *p)
{
    return p->limit - p->limit / 16;
}

/* Sizes come in eight classes to a doubling, which wastes at most an eighth. */
size_t budget_block_size(size_t bytes)
{
    size_t size = bytes + sizeof(budget_block);
    size_t step = (size_t)1 << (63 - __builtin_clzll(size) - 3);
    step = step < PAGE ? PAGE : step;
    return (size + step - 1) / step * step;
}

static budget_block **spares_of(budget *p, size_t size)
{
    int doublings = 63 - __builtin_clzll(size);
    return &p->spares[(size_t)doublings * 8 + (size >> (doublings - 3)) % 8];
}

/* Makes a spare block surplus. Needs the lock. */
static void retire(budget *p, budget_block **link)
{
    budget_block *block = *link;
    *link = block->next;
    p->spare -= block->size;
    p->surplus += block->size;
    block->next = p->surplus_blocks;
    p->surplus_blocks = block;
}

/* Retires spare blocks, largest first, until at most `keep` bytes are left. Needs the lock. */
static void evict(budget *p, size_t keep)
{
    for (int i = BUDGET_SIZE_CLASSES - 1; i >= 0 && p->spare > keep; i--)
        while (p->spares[i] && p->spare > keep)
            retire(p, &p->spares[i]);
}

/* Unmaps a surplus block, or a slice off the end of a large one, and returns how many bytes that
 * was. Needs the lock, but releases it meanwhile. */
static size_t unmap_slice(budget *p)
{
    budget_block *block = p->surplus_blocks;
    size_t size = block->size < SLICE ? block->size : SLICE;
    block->size -= size;
    p->surplus -= size;
    char *start = (char *)block + block->size;
    if (block->size == 0)
        p->surplus_blocks = block->next;
    pthread_mutex_unlock(&p->lock);
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    munmap(start, size);
    pthread_mutex_lock(&p->lock);
    return size;
}

static budget_block *map(size_t size)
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

void budget_ration_thread(size_t bytes)
{
    ration = bytes;
}

static budget_block *take(budget *p, size_t size)
{
    size_t limit = size <= BUDGET_SMALL_BLOCK ? p->limit : budget_request_limit(p);
    budget_block **spares = spares_of(p, size), *block = NULL;

    pthread_mutex_lock(&p->lock);
    bool fits = p->used + size <= limit;
    if (fits) {
        p->used += size;
        block = *spares;
        if (block) {
            *spares = block->next;
            p->spare -= size;
        }
        evict(p, p->limit - p->used);
        while (p->surplus > 0 && p->used + p->spare + p->surplus > p->limit)
            unmap_slice(p);
    }
    pthread_mutex_unlock(&p->lock);

    if (!fits || block)
        return block;
    block = map(size);
    if (!block) {
        pthread_mutex_lock(&p->lock);
        p->used -= size;
        pthread_mutex_unlock(&p->lock);
    }
    return block;
}

budget_block *budget_take(budget *p, size_t bytes)
{
    size_t size = budget_block_size(bytes);
    budget_block *block = size <= ration ? take(p, size) : NULL;
    if (block && ration != SIZE_MAX)
        ration -= size;
    return block;
}

void budget_give(budget *p, budget_block *block)
{
    if (ration != SIZE_MAX)
        ration += block->size;
    ASAN_POISON_MEMORY_REGION(block->data, block->size - sizeof *block);
    budget_block **spares = spares_of(p, block->size);
    pthread_mutex_lock(&p->lock);
    p->used -= block->size;
    p->spare += block->size;
    block->spare_since = p->trimmed;
    block->next = *spares;
    *spares = block;
    evict(p, MOST_SPARE);
    while (p->surplus > 0 && !p->defers_unmapping)
        unmap_slice(p);
    pthread_mutex_unlock(&p->lock);
}

bool budget_trim(budget *p, double now)
{
    pthread_mutex_lock(&p->lock);
    if (now - p->trimmed >= TRIM_SECONDS) {
        for (budget_block **spares = p->spares; spares < p->spares + BUDGET_SIZE_CLASSES;
             spares++) {
            budget_block **link = spares; /* the latest come first */
            while (*link && (*link)->spare_since >= p->trimmed)
                link = &(*link)->next;
            while (*link)
                retire(p, link);
        }
        p->trimmed = now;
    }
    for (size_t unmapped = 0; p->surplus > 0 && unmapped < SLICE;)
        unmapped += unmap_slice(p);
    bool has_more = p->surplus > 0;
    pthread_mutex_unlock(&p->lock);
    return has_more;
}

void budget_release_spares(budget *p)
{
    pthread_mutex_lock(&p->lock);
    evict(p, 0);
    while (p->surplus > 0)
        unmap_slice(p);
    pthread_mutex_unlock(&p->lock);
}

void budget_destroy(budget *p)
{
    budget_release_spares(p);
    pthread_mutex_destroy(&p->lock);
}

size_t budget_used(budget *p)
{
    pthread_mutex_lock(&p->lock);
    size_t used = p->used;
    pthread_mutex_unlock(&p->lock);
    return used;
}
