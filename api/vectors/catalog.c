#include "api/vectors/catalog.h"

bool catalog_note(api_job *job, catalog *all, const tensor *t)
{
    catalog_entry *entry = all->entries, *end = entry + all->count;
    while (entry < end && strcmp(entry->name, t->name) != 0)
        entry++;
    if (entry == all->entries + MOST_CATALOG_NAMES)
        return FAIL(job, SP_TOO_LARGE, NULL, "a suite can have at most %d names of tensors",
                    MOST_CATALOG_NAMES);
    if (entry == end)
        all->entries[all->count++] = (catalog_entry){t->name, t->dtype};
    entry->is_mixed |= entry->dtype != t->dtype;
    if (t->count > entry->largest_count)
        entry->largest_count = t->count;
    return true;
}
