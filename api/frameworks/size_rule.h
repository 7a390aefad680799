/* The input sizes at which a translation gives the call's result. */
#ifndef API_FRAMEWORKS_SIZE_RULE_H
#define API_FRAMEWORKS_SIZE_RULE_H

#include "api/frameworks/translation.h"

/* Sizes from `least`, up to `most` unless it is 0, that leave one of the remainders. */
enum { MOST_REMAINDERS = 64 };
typedef struct size_rule {
    int64_t least, most, modulus, remainders[MOST_REMAINDERS];
    int count;
} size_rule;

size_rule translation_sizes(const translation *t, int axis);

bool holds_at_size(const translation *t, int axis, int64_t size);

/* Whether a pool has a window with no cell that counts. `e` is the axis's extent at that size. */
bool has_empty_window(const call *c, int axis, int64_t size, const sp_extent *e);

#endif
