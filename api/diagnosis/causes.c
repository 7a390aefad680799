#include "api/diagnosis/causes.h"

#include "api/request/json.h"

#include <math.h>

/* Of two causes that give the same output, the earlier is named and the later is an alternative. */
static const cause *const causes[] = {
    &cause_zero_point,   &cause_rounding,         &cause_multiplier,
    &cause_saturation,   &cause_adaptive_window,  &cause_norm,
    &cause_indices,      &cause_kernel_flipped,   &cause_filter_layout,
    &cause_ceil_mode,    &cause_divisor,          &cause_pad_fill,
    &cause_start_value,  &cause_footprint,        &cause_bias,
    &cause_activation,   &cause_overflow,         &cause_data_layout,
    &cause_stride,       &cause_dilation,         &cause_channel_order,
    &cause_axes_swapped, &cause_channels_dropped, &cause_accumulator,
    &cause_row_bounds,   &cause_pad_split,        &cause_pad_amount,
    &cause_precision,
};

enum { CAUSE_COUNT = sizeof causes / sizeof(const cause *) };

static void widen_range(variants *v, exact value)
{
    if (value <= v->lowest) {
        v->at_lowest = value < v->lowest ? 1 : v->at_lowest + 1;
        v->lowest = value;
    }
    if (value >= v->highest) {
        v->at_highest = value > v->highest ? 1 : v->at_highest + 1;
        v->highest = value;
    }
}

static void find_range(inquiry *q, variants *v)
{
    const tensor *t = &q->theirs.values;
    v->lowest = INFINITY;
    v->highest = -INFINITY;
    double values[CELLS_PER_READ];
    int count;
    for (int64_t first = 0; (count = inquiry_read(q, t, first, values)) > 0; first += count) {
        double lowest = (double)v->lowest, highest = (double)v->highest;
        for (int i = 0; i < count; i++)
            if (values[i] <= lowest || values[i] >= highest)
                widen_range(v, exact_at(t, first + i));
    }
}

bool causes_list(const computation *truth, const comparison *found, variants *out)
{
    inquiry *q = truth->inquiry;
    *out = (variants){.call = q->call, .truth = truth, .found = found};
    out->list = arena_alloc(q->call->job->arena, MOST_VARIANTS * sizeof *out->list);
    q->failed |= !out->list;
    find_range(q, out);
    for (int i = 0; i < CAUSE_COUNT && !q->failed; i++) {
        out->current = causes[i];
        if (causes[i]->list && causes[i]->families & q->call->info->family)
            causes[i]->list(out);
    }
    return !q->failed;
}

void causes_combine(hypothesis *h, const hypothesis *variant)
{
    const cause *which = variant->causes[0];
    memcpy((char *)h + which->offset, (const char *)variant + which->offset, which->size);
    hypothesis_add(h, which);
}

bool causes_differ(const hypothesis *a, const hypothesis *b)
{
    for (int i = 0; i < a->cause_count; i++) {
        const cause *which = a->causes[i];
        if (!hypothesis_has(b, which))
            return true;
        if (which->differ && which->differ(a, b))
            return true;
    }
    return a->cause_count != b->cause_count;
}

bool causes_change_windows(const hypothesis *h)
{
    bool changes = h->layout.read || h->precision.input || h->precision.filter;
    for (int i = 0; i < h->cause_count; i++)
        changes |= h->causes[i]->changes_windows;
    return changes;
}

cJSON *causes_to_json(const call *c, const hypothesis *h)
{
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < CAUSE_COUNT; i++) {
        if (!hypothesis_has(h, causes[i]))
            continue;
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        json_add_string(entry, "cause", causes[i]->name);
        json_add_string(entry, "text", causes[i]->say(c, h, entry));
    }
    return list;
}
