#include "api/diagnosis/strip.h"

#include <math.h>

void strip_begin(strip *s, const grid *g)
{
    int fastest = g->axes - 1;
    while (fastest > 0 && g->size[g->order[fastest]] == 1)
        fastest--;
    *s = (strip){.grid = g, .axis = g->order[fastest]};
}

static bool fits_double(const tensor *t)
{
    return t->dtype != SP_INT64 && t->dtype != SP_UINT64;
}

/* Reads the strip's cells from a tensor that lies as `g` says, or zeros if there is none. */
static void read_cells(const strip *s, const tensor *t, const grid *g, double *out)
{
    if (t->data)
        doubles_read(t, grid_offset(g, &s->first), g->step[s->axis], s->count, out);
    else
        memset(out, 0, (size_t)s->count * sizeof *out);
}

static void add_bias(strip *s, const computation *k, double *scales, double *biases)
{
    double bias = 0;
    for (int i = 0; i < s->count; i++) {
        if (i == 0 || s->axis == AXIS_CHANNEL)
            bias = computation_bias(k, s->first.at[AXIS_CHANNEL] + i);
        s->expected[i] += bias;
        biases[i] = fabs(bias);
        scales[i] = fabs(scales[i]) + biases[i];
    }
}

/* A cell that the clip or the rounding changes agrees for certain only if it is equal. */
static void apply_storing(strip *s, const computation *k)
{
    for (int i = 0; i < s->count; i++) {
        double kept = (double)judge_stored(k, s->expected[i]);
        if (kept == s->expected[i] && s->findings[i] == CELL_AGREES)
            continue;
        s->findings[i] = kept == s->got[i] ? CELL_AGREES : CELL_IN_DOUBT;
        s->all_agree &= s->findings[i] == CELL_AGREES;
    }
}

static void rule(strip *s, const judge *j)
{
    const computation *k = j->k;
    double scales[CELLS_PER_READ], nearby[CELLS_PER_READ], biases[CELLS_PER_READ];
    read_cells(s, &k->inquiry->theirs.values, &k->written, s->got);
    read_cells(s, &j->results->values, &k->output, s->expected);
    read_cells(s, &j->results->scales, &k->output, scales);
    read_cells(s, &j->results->nearby, &k->output, nearby);
    if (computation_has_bias(k))
        add_bias(s, k, scales, biases);
    else
        memset(biases, 0, (size_t)s->count * sizeof *biases);
    for (int i = 0; k->activation && i < s->count; i++)
        s->expected[i] = computation_activate(k, s->expected[i]);

    const tolerance_rule t = j->tolerance;
    double drift = t.drifts_to_refute > 0 ? t.most_drift : 0, largest = 0;
    bool all_agree = true;
    for (int i = 0; i < s->count; i++) {
        double scale = fabs(scales[i]), error = fabs(s->got[i] - s->expected[i]);
        double allowed = scale <= t.exact_below
                             ? 0
                             : tolerance_of(&t, s->expected[i], scale, nearby[i], biases[i]);
        s->errors[i] = error;
        s->allowed[i] = allowed;
        if (error <= allowed && isfinite(allowed)) {
            s->findings[i] = CELL_AGREES;
            largest = error > largest ? error : largest;
            continue;
        }
        bool differs = error > allowed + drift * scale && judge_is_far(j, error, s->got[i]);
        s->findings[i] = differs ? CELL_DIFFERS : CELL_IN_DOUBT;
        all_agree = false;
    }
    s->all_agree = all_agree;
    s->largest_error = largest;
    if (!j->is_plain)
        apply_storing(s, k);
}

bool strip_next(strip *s, const judge *j)
{
    inquiry *q = j->k->inquiry;
    const grid *g = s->grid;
    if (s->count > 0) {
        s->first = strip_cell(s, s->count - 1);
        grid_advance(g, &s->first);
        s->done += s->count;
    }
    if (s->done == g->count)
        return false;
    int64_t left = g->size[s->axis] - s->first.at[s->axis];
    s->count = left < CELLS_PER_READ ? (int)left : CELLS_PER_READ;
    if (!inquiry_charge_cells(q, s->count))
        return false;

    bool has_doubles = fits_double(&q->theirs.values) && fits_double(&j->results->values);
    if (j->is_direct && has_doubles && j->k->norm.p == 0) {
        rule(s, j);
        return true;
    }
    s->all_agree = false;
    for (int i = 0; i < s->count; i++)
        s->findings[i] = CELL_IN_DOUBT;
    return true;
}
