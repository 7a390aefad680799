#include "core/kernels/box.h"

#include "core/base/arith.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096, STEPS_PER_PAGE = 256, STEPS_PER_BOX = 64, FEW_PAGES = 256 };
enum { LONG_RUN_BYTES = 4 * PAGE_BYTES };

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

/* About how many pages one side of a copy touches. Each may miss the TLB or have to be mapped. */
static int64_t count_pages(const sp_span *spans, int axes, int64_t size, bool of_target)
{
    int64_t far_runs = 1, near_bytes = 0, all_bytes = 0;
    for (int i = 0; i < axes; i++) {
        if (spans[i].count == 1)
            continue;
        int64_t step = llabs(of_target ? spans[i].to : spans[i].from) * size;
        all_bytes += (spans[i].count - 1) * step;
        if (step >= PAGE_BYTES)
            far_runs *= spans[i].count;
        else
            near_bytes += (spans[i].count - 1) * step;
    }
    return sp_min(sp_times(far_runs, near_bytes / PAGE_BYTES + 1), all_bytes / PAGE_BYTES + 1);
}

/* Halves the longest axis until the box is small enough for one call. */
static bool copy_in_halves(sp_meter *meter, const sp_kernels *kernels, int64_t size, char *to,
                           const char *from, sp_span *spans, int axes)
{
    sp_span *longest = spans;
    int64_t elements = 1;
    for (sp_span *span = spans; span < spans + axes; span++) {
        elements *= span->count;
        longest = span->count > longest->count ? span : longest;
    }
    int64_t pages = count_pages(spans, axes, size, true) + count_pages(spans, axes, size, false);
    int64_t steps = STEPS_PER_BOX + elements + sp_times(pages, STEPS_PER_PAGE);
    if (steps <= SP_STEPS_PER_CALL) {
        if (!sp_spend(meter, steps))
            return false;
        copy_axes(kernels, size, to, from, spans, axes);
        return true;
    }
    int64_t count = longest->count, half = count / 2;
    longest->count = half;
    bool copied = copy_in_halves(meter, kernels, size, to, from, spans, axes);
    longest->count = count - half;
    if (copied)
        copied = copy_in_halves(meter, kernels, size, to + half * longest->to * size,
                                from + half * longest->from * size, spans, axes);
    longest->count = count;
    return copied;
}

/* Copies or clears a box by runs. On long runs the C library beats the kernel, since it can
 * write whole cache lines without reading them first. A NULL `from` clears. */
static bool move_long_runs(sp_meter *meter, int64_t size, char *to, const char *from,
                           const sp_span *spans, int axes)
{
    enum { PIECE_BYTES = 64 * PAGE_BYTES };
    if (axes > 1) {
        for (int64_t i = 0; i < spans->count; i++)
            if (!move_long_runs(meter, size, to + i * spans->to * size,
                                from ? from + i * spans->from * size : NULL, spans + 1, axes - 1))
                return false;
        return true;
    }
    for (int64_t done = 0; done < spans->count * size; done += PIECE_BYTES) {
        int64_t bytes = sp_min(spans->count * size - done, PIECE_BYTES);
        if (!sp_spend(meter, bytes / size + 2 * (bytes / PAGE_BYTES + 1) * STEPS_PER_PAGE))
            return false;
        if (from)
            memcpy(to + done, from + done, (size_t)bytes);
        else
            memset(to + done, 0, (size_t)bytes);
    }
    return true;
}

/* Whether the whole box is filled from one element, whose bits are all 0. */
static bool clears(int64_t size, const void *from, const sp_span *spans, int axes)
{
    static const sp_scalar zero;
    for (int i = 0; i < axes; i++)
        if (spans[i].count > 1 && spans[i].from != 0)
            return false;
    return memcmp(from, &zero, (size_t)size) == 0;
}

bool sp_copy_box(sp_meter *meter, const sp_kernels *kernels, int64_t size, void *to,
                 const void *from, const sp_span *spans, int axes)
{
    assert(axes <= SP_MAX_AXES);
    int64_t elements = 1, extent = 0; /* the extent is that of both sides together */
    for (int i = 0; i < axes; i++) {
        if (spans[i].count == 0)
            return true;
        elements = sp_times(elements, spans[i].count);
        extent += (spans[i].count - 1) * (llabs(spans[i].to) + llabs(spans[i].from));
    }
    /* The kernel takes three axes, so fewer are preceded by axes of one element. */
    sp_span all[3 + SP_MAX_AXES];
    all[0] = all[1] = all[2] = (sp_span){1, 1, 1};
    sp_span *real = all + 3;
    int count = merge_axes(real, sort_axes(real, spans, axes));
    pair_contiguous_axes(real, count);
    int used = count < 3 ? 3 : count;
    sp_span *first = real + count - used;

    sp_span run = first[used - 1];
    bool has_long_runs = run.to == 1 && run.count * size >= LONG_RUN_BYTES;
    if (has_long_runs && clears(size, from, first, used))
        return move_long_runs(meter, size, to, NULL, first, used);

    /* Most boxes are so compact that a rough bound on their pages allows a single call. */
    int64_t pages = extent * size / PAGE_BYTES;
    bool is_large = pages > FEW_PAGES || elements > SP_STEPS_PER_CALL / 2;
    if (is_large && has_long_runs && run.from == 1)
        return move_long_runs(meter, size, to, from, first, used);
    if (is_large)
        return copy_in_halves(meter, kernels, size, to, from, first, used);
    if (!sp_spend(meter, STEPS_PER_BOX + elements + (pages + 2) * STEPS_PER_PAGE))
        return false;
    copy_axes(kernels, size, to, from, first, used);
    return true;
}

bool sp_copy_run(sp_meter *meter, const sp_kernels *kernels, int64_t size, void *to,
                 const void *from, int64_t count)
{
    static const sp_scalar zero;
    return sp_copy_box(meter, kernels, size, to, from ? from : &zero,
                       &(sp_span){count, 1, from != NULL}, 1);
}
