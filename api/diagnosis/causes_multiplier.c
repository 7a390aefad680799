/* The cause `multiplier`: a quantized convolution that scales its sums by the wrong amount. */
#include "api/diagnosis/cause.h"

#include "api/diagnosis/quantized.h"
#include "api/request/json.h"

#include <math.h>

/* ---- Known mistakes ---- */

static const struct mistake {
    const char *name;
    multiplier_fault fault;
    const char *words;
} mistakes[] = {
    {"first_channel",
     {.source = CHANNEL_FIRST, .shift_source = CHANNEL_FIRST},
     "scales every channel as channel 0, though each has a scale of its own"},
    {"first_group",
     {.source = CHANNEL_IN_GROUP, .shift_source = CHANNEL_IN_GROUP},
     "scales every group with the multipliers of the first"},
    {"next_channel",
     {.source = CHANNEL_NEXT, .shift_source = CHANNEL_NEXT},
     "scales each channel with the next channel's multiplier"},
    {"previous_channel",
     {.source = CHANNEL_PREVIOUS, .shift_source = CHANNEL_PREVIOUS},
     "scales each channel with the previous channel's multiplier"},
    {"first_multiplier",
     {.source = CHANNEL_FIRST},
     "uses each channel's own shift, but channel 0's multiplier"},
    {"first_shift",
     {.shift_source = CHANNEL_FIRST},
     "uses each channel's own multiplier, but channel 0's shift"},
    {"shift_sign",
     {.negates_shift = true},
     "shifts the wrong way; a negative shift is one to the right"},
    {"no_left_shift",
     {.only_shifts_right = true},
     "ignores a positive shift, which is one to the left"},
    {"upper_half", {.keeps_upper_half = true}, "keeps only the upper 16 bits of the multiplier"},
    {"shift_plus_one",
     {.factor = 2},
     "scales twice too much, as if each shift were 1 more; the multiplier has 31 bits after its "
     "point"},
    {"shift_minus_one",
     {.factor = 0.5},
     "scales half as much as it should, as if each shift were 1 less; the multiplier has 31 bits "
     "after its point"},
};

/* A float rule has one scale where an integer rule has a multiplier and a shift. */
static bool applies(const call *c, const multiplier_fault *f)
{
    const sp_quantization *q = &c->op.quantization;
    bool varies = q->filter_scales.count > 1 || q->multipliers.count > 1 || q->shifts.count > 1;
    if ((f->source || f->shift_source) && !varies)
        return false;
    if (f->source == CHANNEL_IN_GROUP && c->geometry.groups % c->geometry.out_channels == 0)
        return false;
    bool takes_parts = f->source != f->shift_source || f->negates_shift || f->only_shifts_right ||
                       f->keeps_upper_half;
    return !takes_parts || sp_rounding_info_of(q->rounding).has_multiplier;
}

static void add_fault(variants *v, multiplier_fault fault)
{
    hypothesis *h = variants_add(v);
    h->multiplier = fault;
    h->multiplier.given = true;
}

/* ---- A factor from the data ---- */

/* Rounding alone moves an output by 1, and a factor could imitate that in a few cells. */
enum { LEAST_ERROR = 2, LEAST_WRONG_CELLS = 12, LEAST_CELLS_PER_CHANNEL = 24, ALL_CHANNELS = -1 };

/* Returns 1 if some cell asks for a larger factor than `k` has, -1 for a smaller, and 0 if all the
 * channel's cells agree. */
static int compare_factor(const computation *k, int64_t channel)
{
    inquiry *q = k->inquiry;
    grid cells = channel == ALL_CHANNELS
                     ? k->output
                     : grid_make(&k->op, k->op.layout, 1, k->output.size + AXIS_SPATIAL, false);
    cell next = {0};
    for (int64_t i = 0; i < cells.count && inquiry_charge_cells(q, 1); i++) {
        cell c = next;
        grid_advance(&cells, &next);
        c.at[AXIS_CHANNEL] = channel == ALL_CHANNELS ? c.at[AXIS_CHANNEL] : channel;
        exact sum = estimate_needs_tracing(k, &c)
                        ? estimate_by_tracing(k, &c).value
                        : evaluation_at(&q->truth, grid_offset(&k->output, &c)).value;
        requantized r = quantized_convolve(k, c.at[AXIS_CHANNEL], sum,
                                           computation_exact_bias(k, c.at[AXIS_CHANNEL]));
        exact got = exact_at(&q->theirs.values, grid_offset(&k->written, &c));
        if (got != (exact)r.output)
            return (got > (exact)r.output) == (r.unrounded > 0) ? 1 : -1;
    }
    return 0;
}

/* Outputs move away from the zero point as the factor grows, so bisection finds one that gives them
 * all. Returns 0 if there is none. */
static double find_factor(const computation *k, hypothesis *h, int64_t channel)
{
    enum { STEPS = 40 };
    double low = 0x1p-24, high = 0x1p24;
    for (int step = 0; step < STEPS && !inquiry_is_over(k->inquiry); step++) {
        h->multiplier.factor = sqrt(low * high);
        int wanted = compare_factor(k, channel);
        if (wanted == 0)
            return h->multiplier.factor;
        *(wanted > 0 ? &low : &high) = h->multiplier.factor;
    }
    /* Ties on both sides of zero leave a single factor, such as 3/4, which has few digits. */
    h->multiplier.factor = (float)low;
    return compare_factor(k, channel) == 0 ? h->multiplier.factor : 0;
}

/* Returns NULL unless each channel has a factor. */
static const double *find_factors(const computation *k, hypothesis *h)
{
    int64_t channels = k->geometry.out_channels;
    tensor list;
    if (channels == 1 || k->output.count / channels < LEAST_CELLS_PER_CHANNEL)
        return NULL;
    double *factors = inquiry_allocate(k->inquiry, &list, SP_FLOAT64, channels);
    for (int64_t i = 0; factors && i < channels; i++) {
        factors[i] = find_factor(k, h, i);
        if (factors[i] == 0)
            return NULL;
    }
    return factors;
}

/* Outputs that hold few values other than the ends of the clamp fit almost any factor. */
static bool shows_a_scale(const variants *v)
{
    const comparison *found = v->found;
    int64_t inner = found->paired - v->at_lowest - v->at_highest;
    return found->same_shape && found->wrong >= LEAST_WRONG_CELLS && inner >= LEAST_WRONG_CELLS &&
           found->worst.ruling.error >= LEAST_ERROR && !found->same_value;
}

/* The double rules round at a place that depends on the shift, so a wrong scale and a wrong
 * multiplier may give different outputs. Returns whether it found a factor. */
static bool infer_factor(variants *v, bool per_channel, bool keeps_shift)
{
    hypothesis h = {.multiplier = {.given = true, .keeps_shift = keeps_shift},
                    .layout = v->truth->h->layout};
    multiplier_fault found = h.multiplier;
    computation k;
    if (!computation_begin(v->truth->inquiry, &h, &k))
        return false;
    if (per_channel)
        found.factors = find_factors(&k, &h);
    else
        found.factor = find_factor(&k, &h, ALL_CHANNELS);
    if (found.factor == 0 && !found.factors)
        return false;
    add_fault(v, found);
    return true;
}

static void infer_factors(variants *v)
{
    for (int per_channel = 0; per_channel <= 1 && shows_a_scale(v); per_channel++)
        if (infer_factor(v, per_channel, false) || infer_factor(v, per_channel, true))
            return;
}

static void list_multipliers(variants *v)
{
    if (!call_is_requantized(v->call))
        return;
    for (const struct mistake *m = mistakes; m < mistakes + COUNT_OF(mistakes); m++) {
        multiplier_fault fault = m->fault;
        fault.known = (int)(m - mistakes) + 1;
        if (applies(v->call, &fault))
            add_fault(v, fault);
    }
    infer_factors(v);
}

/* ---- In words ---- */

static const char *say_factors(const call *c, const double *factors, cJSON *entry)
{
    int64_t count = 0, first = 0;
    for (int64_t i = c->geometry.out_channels - 1; i >= 0 && job_tick(c->job, 1); i--) {
        count += factors[i] != 1;
        first = factors[i] != 1 ? i : first;
    }
    json_add_string(entry, "value", "per_channel");
    return SAY(c,
               "your output has a wrong multiplier or shift in %" PRId64 " of its %" PRId64
               " channels; in channel %" PRId64 " it scales by about %.3g times the right amount",
               count, c->geometry.out_channels, first, factors[first]);
}

static const char *say_multiplier(const call *c, const hypothesis *h, cJSON *entry)
{
    const multiplier_fault *fault = &h->multiplier;
    if (fault->known) {
        json_add_string(entry, "value", mistakes[fault->known - 1].name);
        return SAY(c, "your output %s", mistakes[fault->known - 1].words);
    }
    if (fault->factors)
        return say_factors(c, fault->factors, entry);
    json_add_number(entry, "value", SP_FLOAT32,
                    sp_narrow(SP_FLOAT32, (sp_scalar){.f = fault->factor}));
    return SAY(
        c,
        "your output has a wrong multiplier or shift: it scales by about %.4g times the right "
        "amount, which is input_scale x filter_scale / output_scale",
        fault->factor);
}

/* A factor from the data says nothing beside a known mistake that fits. */
static bool multipliers_differ(const hypothesis *a, const hypothesis *b)
{
    return a->multiplier.known && b->multiplier.known && a->multiplier.known != b->multiplier.known;
}

const cause cause_multiplier = {
    .name = "multiplier",
    .families = CONVS,
    MEMBER(multiplier),
    .differ = multipliers_differ,
    .list = list_multipliers,
    .say = say_multiplier,
};
