/* Causes that only adaptive pools, Lp pools or unpooling can have. */
#include "api/diagnosis/cause.h"

#include "api/calls/dialect.h"
#include "api/request/json.h"

/* ---- adaptive_window ---- */

static void list_windows(variants *v)
{
    for (window_rule rule = WINDOWS_END_AT_FLOOR; rule <= WINDOWS_OVERLAPPING; rule++)
        variants_add(v)->windows = rule;
}

static const char *say_windows(const call *c, const hypothesis *h, cJSON *entry)
{
    const char *theirs = "rounds the end of each window down";
    if (h->windows == WINDOWS_END_AT_FLOOR) {
        json_add_string(entry, "value", "floor_end");
    } else {
        sp_op op = hypothesis_op(c, h);
        int64_t kernel[SP_MAX_RANK], stride[SP_MAX_RANK];
        for (int i = 0; i < op.rank; i++) {
            kernel[i] = op.axes[i].kernel;
            stride[i] = op.axes[i].stride;
        }
        cJSON *value = json_add(entry, "value", cJSON_CreateObject());
        json_add_integers(value, "kernel", kernel, op.rank);
        json_add_integers(value, "stride", stride, op.rank);
        theirs = SAY(c, "is an ordinary pool with a kernel of %s and a stride of %s",
                     text_sizes(c->job->arena, kernel, op.rank),
                     text_sizes(c->job->arena, stride, op.rank));
    }
    return SAY(c,
               "your output %s. In %s, window i runs from floor(i x input / output) up to "
               "ceil((i + 1) x input / output)",
               theirs, c->dialect->title);
}

const cause cause_adaptive_window = {
    .name = "adaptive_window",
    .families = ADAPTIVE_POOLS,
    MEMBER(windows),
    .changes_windows = true,
    .list = list_windows,
    .say = say_windows,
};

/* ---- norm ---- */

static void list_norms(variants *v)
{
    variants_add(v)->norm.skips_root = true;
    variants_add(v)->norm.is_mean = true;
    hypothesis *both = variants_add(v);
    both->norm.skips_root = both->norm.is_mean = true;
    variants_add(v)->norm.other_signs = true;
    variants_add(v)->norm.other_rescaling = true;
    for (int p = 1; p <= 2; p++)
        if (p != v->call->op.norm.p)
            variants_add(v)->norm.p = p;
}

static const char *say_powers(const call *c, const hypothesis *h, cJSON *entry)
{
    static const char *const terms[] = {"the magnitudes", "the values with their signs"};
    static const char *const sums[] = {
        "takes the sum of a partial window as it is",
        "scales the sum of a partial window up to a whole one's",
    };
    const sp_norm *own = &c->op.norm;
    const char *title = c->dialect->title;
    if (h->norm.other_signs) {
        json_add_string(entry, "value", own->keeps_signs ? "magnitudes" : "signs");
        return SAY(c, "your output takes powers of %s; %s takes them of %s",
                   terms[!own->keeps_signs], title, terms[own->keeps_signs]);
    }
    if (h->norm.other_rescaling) {
        json_add_string(entry, "value", own->rescales ? "not_rescaled" : "rescaled");
        return SAY(c, "your output %s; %s %s", sums[!own->rescales], title, sums[own->rescales]);
    }
    json_add_integer(entry, "value", (int64_t)h->norm.p);
    return SAY(c, "your output has a p of %g; this %s call has %g", h->norm.p, title, own->p);
}

static const char *say_norm(const call *c, const hypothesis *h, cJSON *entry)
{
    bool is_mean = h->norm.is_mean, skips_root = h->norm.skips_root;
    if (!is_mean && !skips_root)
        return say_powers(c, h, entry);
    json_add_string(entry, "value", !is_mean ? "no_root" : skips_root ? "mean_no_root" : "mean");
    return SAY(c, "your output is %sthe %s of the powers; %s takes the root of their sum",
               skips_root ? "" : "the root of ", is_mean ? "mean" : "sum", c->dialect->title);
}

const cause cause_norm = {
    .name = "norm",
    .families = LP_POOL,
    MEMBER(norm),
    .changes_windows = true,
    .list = list_norms,
    .say = say_norm,
};

/* ---- indices ---- */

static void list_places(variants *v)
{
    const call *c = v->call;
    variants_add(v)->places.in_corners = true;
    if (c->op.rank == 1)
        return;
    const sp_axis *a = &c->op.axes[c->op.rank - 1];
    const sp_extent *e = &c->geometry.axes[c->op.rank - 1];
    int64_t derived = e->padded - a->before - a->after, height = e[-1].output;
    const int64_t widths[] = {a->input, derived, height, e->output + 1, e->output - 1};
    for (int i = 0; i < COUNT_OF(widths); i++)
        if (widths[i] > 0 && widths[i] != e->output)
            variants_add(v)->places.width = widths[i];
}

static const char *say_places(const call *c, const hypothesis *h, cJSON *entry)
{
    if (h->places.in_corners) {
        json_add_string(entry, "value", "ignored");
        return "your output ignores the indices, and puts each input in the first cell of its "
               "window";
    }
    json_add_integer(entry, "value", h->places.width);
    return SAY(c,
               "your output splits each index into a row and a column with a width of %" PRId64
               "; %s uses the output's width, %" PRId64,
               h->places.width, c->dialect->title, c->geometry.axes[c->op.rank - 1].output);
}

const cause cause_indices = {
    .name = "indices",
    .families = UNPOOL,
    MEMBER(places),
    .changes_windows = true,
    .list = list_places,
    .say = say_places,
};
