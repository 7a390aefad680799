#include "box.h"

/* Orders the axes by their step in the target, largest first, and drops those of one element. */
static int sort_axes(sp_span *sorted, const sp_span *spans, int axes)
{
    int count = 0;
    for (int i = 0; i < axes; i++) {
        if (spans[i].count == 1)
            continue;
        int at = count++;
        for (; at > 0 && sorted[at - 1].to < spans[i].to; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = spans[i];
    }
    return count;
}

/* Joins neighbours that are one axis on both sides. */
static int merge_axes(sp_span *spans, int axes)
{
    int count = 0;
    for (int i = 0; i < axes; i++) {
        sp_span span = spans[i];
        if (count > 0 && spans[count - 1].to == span.to * span.count &&
            spans[count - 1].from == span.from * span.count)
            span.count *= spans[--count].count;
        spans[count++] = span;
    }
    return count;
}

/* Puts the source's contiguous axis next to the target's, where the kernel can transpose them. */
static void pair_contiguous_axes(sp_span *spans, int axes)
{
    if (axes < 3 || spans[axes - 1].from == 1)
        return;
    for (int i = 0; i < axes - 2; i++) {
        if (spans[i].from == 1) {
            sp_span contiguous = spans[i];
            spans[i] = spans[i + 1];
            spans[i + 1] = contiguous;
        }
    }
}

static void copy_axes(const sp_kernels *kernels, int64_t size, char *to, const char *from,
                      const sp_span *spans, int axes)
{
    if (axes == 3) {
        kernels->copy(to, from, spans);
        return;
    }
    for (int64_t i = 0; i < spans->count; i++)
        copy_axes(kernels, size, to + i * spans->to * size, from + i * spans->from * size,
                  spans + 1, axes - 1);
}

void sp_copy_box(const sp_kernels *kernels, int64_t size, void *to, const void *from,
                 const sp_span *spans, int axes)
{
    for (int i = 0; i < axes; i++)
        if (spans[i].count == 0)
            return;
    /* Three idle axes in front make up the kernel's three when fewer are left. */
    sp_span all[3 + SP_MAX_AXES];
    all[0] = all[1] = all[2] = (sp_span){1, 1, 1};
    sp_span *real = all + 3;
    int count = merge_axes(real, sort_axes(real, spans, axes));
    pair_contiguous_axes(real, count);
    int used = count < 3 ? 3 : count;
    copy_axes(kernels, size, to, from, real + count - used, used);
}
