/* Walks through a box in parts of a bounded size, in row-major order:
 *
 *     sp_parts parts = sp_parts_of(axes, totals, grains, most);
 *     while (sp_next_part(&parts))
 *         use(parts.first, parts.count); */
#ifndef SP_PARTS_H
#define SP_PARTS_H

#include <stdbool.h>
#include <stdint.h>

enum { SP_PART_AXES = 4 };

typedef struct sp_parts {
    int axes;
    int64_t total[SP_PART_AXES], grain[SP_PART_AXES], size[SP_PART_AXES];
    int64_t number; /* of the current part, from 0 */
    int64_t first[SP_PART_AXES], count[SP_PART_AXES];
} sp_parts;

/* Outer axes are cut first, at multiples of their grain, until a part has at most `most` items or
 * is one grain long on every axis. A remainder of less than a grain joins the part before it, which
 * may therefore be almost twice as long on that axis. Totals and grains are at least 1. */
sp_parts sp_parts_of(int axes, const int64_t *totals, const int64_t *grains, int64_t most);

/* Moves to the first or the next part. Returns false after the last. */
bool sp_next_part(sp_parts *parts);

#endif
