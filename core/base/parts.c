#include "core/base/parts.h"

#include "core/base/arith.h"

#include <assert.h>

sp_parts sp_parts_of(int axes, const int64_t *totals, const int64_t *grains, int64_t most)
{
    assert(axes <= SP_PART_AXES);
    sp_parts parts = {.axes = axes, .number = -1};
    int64_t inner = 1;
    for (int i = 0; i < axes; i++) {
        assert(totals[i] > 0 && grains[i] > 0);
        parts.total[i] = parts.size[i] = totals[i];
        parts.grain[i] = grains[i];
        inner *= totals[i];
    }
    for (int i = 0; i < axes && inner > most; i++) {
        inner /= totals[i];
        int64_t fitting = most / inner / grains[i];
        parts.size[i] = sp_max(fitting, 1) * grains[i];
        if (fitting > 0)
            break;
        most /= sp_min(totals[i], 2 * grains[i] - 1);
    }
    return parts;
}

static void start_at(sp_parts *parts, int axis, int64_t first)
{
    int64_t left = parts->total[axis] - first;
    parts->first[axis] = first;
    parts->count[axis] = left < parts->size[axis] + parts->grain[axis] ? left : parts->size[axis];
}

bool sp_next_part(sp_parts *parts)
{
    parts->number++;
    for (int axis = parts->axes - 1; axis >= 0; axis--) {
        int64_t end = parts->first[axis] + parts->count[axis];
        if (parts->number > 0 && end < parts->total[axis]) {
            start_at(parts, axis, end);
            return true;
        }
        start_at(parts, axis, 0);
    }
    return parts->number == 0;
}
