/* Causes that lie in the loops of a hand-written kernel. */
#include "api/diagnosis/cause.h"

#include "api/calls/dialect.h"
#include "api/request/json.h"

#include <assert.h>
#include <float.h>

static int64_t channels_per_group(const call *c)
{
    return last_stage(c)->op.channels / last_stage(c)->geometry.groups;
}

/* ---- channels_dropped ---- */

enum { WIDEST_VECTOR = 64 };

/* How many channels fill whole vectors. 0 if that is all or none, or if wider ones keep as many. */
static int64_t kept_by(int64_t width, int64_t channels)
{
    int64_t kept = channels - channels % width;
    bool is_widest = width == WIDEST_VECTOR || kept % (2 * width) != 0;
    return kept < channels && is_widest ? kept : 0;
}

static void list_dropped(variants *v)
{
    for (int64_t width = 2; width <= WIDEST_VECTOR; width *= 2) {
        int64_t inputs = kept_by(width, channels_per_group(v->call));
        int64_t outputs = kept_by(width, last_stage(v->call)->geometry.out_channels);
        if (inputs)
            variants_add(v)->dropped.inputs = inputs;
        if (outputs)
            variants_add(v)->dropped.outputs = outputs;
        if (outputs && last_stage(v->call)->bias.name) {
            hypothesis *h = variants_add(v);
            h->dropped.outputs = outputs;
            h->dropped.keeps_bias = true;
        }
    }
}

static const char *say_dropped(const call *c, const hypothesis *h, cJSON *entry)
{
    bool inputs = h->dropped.inputs != 0;
    int64_t kept = inputs ? h->dropped.inputs : h->dropped.outputs;
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    json_add_string(value, "of", inputs ? "input" : "output");
    json_add_integer(value, "kept", kept);
    return SAY(c,
               "your output %s only the first %" PRId64 " of %s%" PRId64 " %s channels, as a loop "
               "over whole vectors does if nothing takes the remainder",
               inputs ? "sums" : "computes", kept,
               inputs && last_stage(c)->geometry.groups > 1 ? "each group's " : "",
               inputs ? channels_per_group(c) : last_stage(c)->geometry.out_channels,
               inputs ? "input" : "output");
}

const cause cause_channels_dropped = {
    .name = "channels_dropped",
    .families = ALL_FAMILIES,
    MEMBER(dropped),
    .changes_windows = true,
    .list = list_dropped,
    .say = say_dropped,
};

/* ---- accumulator ---- */

enum { IMAGES = 1U << AXIS_IMAGE, CHANNELS = 1U << AXIS_CHANNEL };

static void add_carry(variants *v, unsigned axes, sp_layout loops)
{
    bool can_be_raw = last_stage(v->call)->bias.name || computation_averages(v->truth);
    for (int raw = 0; raw <= can_be_raw; raw++) {
        hypothesis *h = variants_add(v);
        h->accumulator.carries = axes;
        h->accumulator.loops = loops;
        h->accumulator.raw = raw;
    }
}

static void list_accumulators(variants *v)
{
    const call *c = v->call;
    unsigned pixels = ((1U << c->op.rank) - 1) << AXIS_SPATIAL;
    unsigned row = 1U << (AXIS_SPATIAL + c->op.rank - 1);
    if (channels_per_group(c) > 1)
        variants_add(v)->accumulator.last_channel_only = true;
    if (call_is_quantized(c) && v->truth->inquiry->sums) { /* Longer carries take too long. */
        if (c->info->family & CONVS && c->geometry.out_channels > 1)
            add_carry(v, CHANNELS, c->op.layout);
        return;
    }
    add_carry(v, row, c->op.layout);
    if (pixels != row)
        add_carry(v, pixels, c->op.layout);
    if (last_stage(c)->geometry.out_channels > 1)
        add_carry(v, CHANNELS, c->op.layout);
    for (sp_layout loops = SP_CHANNELS_LAST; loops <= SP_CHANNELS_FIRST; loops++) {
        if (last_stage(c)->geometry.out_channels > 1)
            add_carry(v, CHANNELS | pixels, loops);
        if (c->op.batch > 1)
            add_carry(v, IMAGES | CHANNELS | pixels, loops);
    }
}

static const char *say_accumulator(const call *c, const hypothesis *h, cJSON *entry)
{
    unsigned axes = h->accumulator.carries;
    if (!axes) {
        json_add_string(entry, "value", "last_channel");
        return "your output holds the sum of the last input channel alone, as when the sum is "
               "overwritten or reset for each input channel";
    }
    bool pixels = axes >> AXIS_SPATIAL, channels = axes & CHANNELS;
    json_add_string(entry, "value",
                    !pixels    ? "across_channels"
                    : channels ? "never_reset"
                               : "across_pixels");
    return SAY(
        c,
        "your output carries the %s over from one %s to the next; it must be reset for every cell",
        c->info->family & (CONV_LAYERS | AVG_POOL | ADAPTIVE_AVG | GLOBAL_AVG) ? "sum"
        : c->op.kind == SP_EROSION                                             ? "minimum"
                                                                               : "maximum",
        !pixels    ? "output channel"
        : channels ? "cell"
                   : "pixel");
}

const cause cause_accumulator = {
    .name = "accumulator",
    .families = ALL_FAMILIES & ~(LP_POOL | UNPOOL),
    MEMBER(accumulator),
    .changes_windows = true,
    .list = list_accumulators,
    .say = say_accumulator,
};

/* ---- row_bounds ---- */

#define ANY_REACH INT64_MAX

static hypothesis *add_bound(variants *v, bound_fault fault, unsigned axes, pads cells)
{
    hypothesis *h = variants_add(v);
    h->bounds.fault = fault;
    h->bounds.axes = axes;
    h->bounds.cells = cells;
    return h;
}

static void list_overruns(variants *v, unsigned axes)
{
    static const pads reaches[] = {{0, 1}, {0, ANY_REACH}, {ANY_REACH, 0}, {ANY_REACH, ANY_REACH}};
    bool has_rows = v->call->op.rank > 1 && axes >> (v->call->op.rank - 1);
    for (int i = 0; i < COUNT_OF(reaches); i++) {
        if (has_rows)
            add_bound(v, BOUND_OVERRUN, axes, reaches[i])->bounds.within_plane = true;
        add_bound(v, BOUND_OVERRUN, axes, reaches[i]);
    }
}

/* Whether a cell remains if the last one on each of the axes is skipped. */
static bool keeps_an_output(const call *c, unsigned axes)
{
    for (int i = 0; i < c->op.rank; i++)
        if (axes >> i & 1 && c->geometry.axes[i].output == 1)
            return false;
    return true;
}

static void list_bounds_on(variants *v, unsigned axes)
{
    unsigned family = v->call->info->family;
    if (family & SLIDING_FAMILIES & ~TRANSPOSED)
        list_overruns(v, axes);
    if (!call_is_quantized(v->call) ||
        keeps_an_output(v->call, axes)) /* A clamp can give all zeros. */
        add_bound(v, BOUND_SKIPS_OUTPUT, axes, (pads){0, 1});
    if (family & UNPOOL)
        return;
    add_bound(v, BOUND_SKIPS_INPUT, axes, (pads){0, 1});
    add_bound(v, BOUND_SKIPS_INPUT, axes, (pads){1, 0});
    add_bound(v, BOUND_SKIPS_TAP, axes, (pads){0, 1});
}

/* On each axis alone, and on all. */
static void list_bounds(variants *v)
{
    int rank = v->call->op.rank;
    assert(rank >= 1 && rank <= SP_MAX_RANK);
    for (int i = rank - 1; i >= 0; i--)
        list_bounds_on(v, 1U << i);
    if (rank > 1)
        list_bounds_on(v, (1U << rank) - 1);
}

static const char *say_bounds(const call *c, const hypothesis *h, cJSON *entry)
{
    static const char *const names[] = {
        [BOUND_OVERRUN] = "overrun",
        [BOUND_SKIPS_INPUT] = "skips_input",
        [BOUND_SKIPS_TAP] = "skips_tap",
        [BOUND_SKIPS_OUTPUT] = "skips_output",
    };
    pads cells = h->bounds.cells;
    const char *end = !cells.before ? "last" : !cells.after ? "first" : "both";
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    json_add_string(value, "fault", names[h->bounds.fault]);
    json_add_string(value, "end", end);
    const char *axes =
        causes_name_axes(c, h->bounds.axes, json_add(value, "axes", cJSON_CreateArray()));
    if (h->bounds.fault == BOUND_OVERRUN)
        return SAY(c,
                   "your output reads past %s of the input on %s, so that it takes the cells that "
                   "lie there in memory, such as a neighbouring row's, in place of padding",
                   !cells.before  ? "the end"
                   : !cells.after ? "the start"
                                  : "both ends",
                   axes);
    return SAY(c, "your output leaves out the %s %s on %s, as when a bound is off by one", end,
               h->bounds.fault == BOUND_SKIPS_INPUT ? "input cell"
               : h->bounds.fault == BOUND_SKIPS_TAP ? "tap of each window"
                                                    : "output cell",
               axes);
}

const cause cause_row_bounds = {
    .name = "row_bounds",
    .families = ALL_FAMILIES,
    MEMBER(bounds),
    .changes_windows = true,
    .list = list_bounds,
    .say = say_bounds,
};

/* ---- start_value ---- */

static void add_start(variants *v, double value)
{
    hypothesis *h = variants_add(v);
    h->start.given = true;
    h->start.value = value;
}

static void list_starts(variants *v)
{
    add_start(v, 0);
    if (v->lowest > 0 && v->lowest < 2 * FLT_MIN)
        add_start(v, v->lowest < FLT_MIN / 2 ? DBL_MIN : FLT_MIN);
}

static const char *say_start(const call *c, const hypothesis *h, cJSON *entry)
{
    bool erodes = c->op.kind == SP_EROSION;
    json_add_number(entry, "value", SP_FLOAT64, (sp_scalar){.f = h->start.value});
    return SAY(c, "your output starts each %s from %s; it must start from the %s value of the type",
               erodes ? "minimum" : "maximum",
               h->start.value == 0 ? "0" : "the smallest positive number (FLT_MIN or DBL_MIN)",
               erodes ? "highest" : "lowest");
}

const cause cause_start_value = {
    .name = "start_value",
    .families = MAX_POOL | ADAPTIVE_MAX | GLOBAL_MAX | MORPHOLOGY,
    MEMBER(start),
    .list = list_starts,
    .say = say_start,
};

/* ---- footprint ---- */

static void list_footprint(variants *v)
{
    if (v->call->op.mask) {
        variants_add(v)->mask = MASK_IGNORED;
        variants_add(v)->mask = MASK_AS_WEIGHTS;
    } else if (!v->call->op.footprint) {
        variants_add(v)->mask = MASK_FROM_FILTER;
    }
}

static const char *say_footprint(const call *c, const hypothesis *h, cJSON *entry)
{
    if (h->mask != MASK_FROM_FILTER) {
        bool ignored = h->mask == MASK_IGNORED;
        json_add_string(entry, "value", ignored ? "ignored" : "weights");
        return SAY(c, "your output %s; only the cells that the footprint marks must be compared",
                   ignored ? "compares every cell of the window"
                           : "uses the footprint's zeros and ones as weights");
    }
    json_add(entry, "value", cJSON_CreateBool(true));
    return SAY(c,
               "your output uses the filter as a mask of the cells to compare, as OpenCV and SciPy "
               "do; %s compares every cell, after %s its weight",
               c->dialect->title, c->op.kind == SP_EROSION ? "subtracting" : "adding");
}

const cause cause_footprint = {
    .name = "footprint",
    .families = MORPHOLOGY,
    MEMBER(mask),
    .changes_windows = true,
    .list = list_footprint,
    .say = say_footprint,
};
