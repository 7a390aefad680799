/* What the cases of a suite have in common, which its table of contents needs. */
#ifndef API_VECTORS_CATALOG_H
#define API_VECTORS_CATALOG_H

#include "api/request/tensor.h"

enum { MOST_CATALOG_NAMES = 64 };

/* The tensors that have one name, over all cases. */
typedef struct catalog_entry {
    const char *name;
    sp_dtype dtype; /* of the first */
    bool is_mixed;  /* another has another type */
    int64_t largest_count;
} catalog_entry;

typedef struct catalog {
    catalog_entry entries[MOST_CATALOG_NAMES];
    int count;
} catalog;

bool catalog_note(api_job *job, catalog *all, const tensor *t);

#endif
