#include "api/models/steps/pad_step.h"

#include "api/calls/setup.h"

/* Stores the amounts of the spatial axes, given those of every axis that the input shows. The two
 * sides of axis i are at `spacing` x i, and `after` further on. */
static bool pick_spatial_sides(const draft *d, const field *f, const int64_t *amounts, int spacing,
                               int after, call *c)
{
    sp_axis *axis = c->op.axes;
    for (const char *letter = d->input.layout; *letter; letter++, amounts += spacing) {
        if (!strchr("NC", *letter)) {
            axis->before = amounts[0];
            axis++->after = amounts[after];
        } else if (amounts[0] != 0 || amounts[after] != 0) {
            return refuse_value(d->job, f, "0 on the batch and channel axes");
        }
    }
    return true;
}

/* `padding` has pairs, and ONNX's `pads` all the begins and then all the ends. Either covers the
 * spatial axes, or all of the input's. */
static bool read_sides(const draft *d, call *c)
{
    static const char rule[] = "a [before, after] pair for each spatial axis";
    const field *pairs = form_find(d->arguments, "padding"),
                *pads = form_find(d->arguments, "pads");
    const field *f = c->args[ROLE_PADDING] = pairs ? pairs : pads;
    integers list;
    if (!f)
        return FAIL(d->job, SP_VALUE_ERROR, "padding", "pad needs padding, %s", rule);
    if (pairs && pads)
        return FAIL(d->job, SP_VALUE_ERROR, "pads",
                    "padding and pads are one argument, given twice");
    if (!(pairs ? read_pairs : read_integers)(d->job, f, &list))
        return false;
    int spacing = pairs ? 2 : 1, after = pairs ? 1 : list.count / 2;
    c->op.pad_mode = SP_PAD_EXPLICIT;
    if (list.count == 2 * d->input.rank)
        return pick_spatial_sides(d, f, list.values, spacing, after, c);
    if (list.count != 2 * c->op.rank)
        return refuse_value(d->job, f,
                            pairs ? rule : "a begin for each axis, then an end for each");
    const int64_t *amounts = list.values;
    for (int i = 0; i < c->op.rank; i++, amounts += spacing) {
        c->op.axes[i].before = amounts[0];
        c->op.axes[i].after = amounts[after];
    }
    return true;
}

/* ONNX's `mode` and `constant_value` say together what `pad_fill` does. */
static bool read_fill(const draft *d, call *c)
{
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    static const sp_fill fills[] = {SP_FILL_CONSTANT, SP_FILL_REFLECT, SP_FILL_EDGE, SP_FILL_WRAP};
    const field *mode = form_find(d->arguments, "mode");
    const field *value = form_find(d->arguments, "constant_value");
    const field *own = c->args[ROLE_PAD_FILL] = form_find(d->arguments, "pad_fill");
    int chosen = 0;
    if (own && (mode || value))
        return FAIL(d->job, SP_VALUE_ERROR, "pad_fill", "pad_fill and %s say one thing; keep one",
                    mode ? "mode" : "constant_value");
    if (!read_word(d->job, mode, modes, &chosen))
        return false;
    c->op.fill = fills[chosen];
    if (c->op.fill == SP_FILL_CONSTANT &&
        !read_number(d->job, value, c->op.dtype, &c->op.fill_value))
        return false;
    if (!call_read_pad_fill(c))
        return false;
    return c->op.fill != SP_FILL_IGNORED ||
           refuse_value(d->job, own, "a number, reflect, symmetric, edge or wrap");
}

/* Its padding is reported as that of a window of one cell. */
bool pad_step_read(draft *d)
{
    static const char *const names[] = {"padding", "pad_fill",       "pads",
                                        "mode",    "constant_value", NULL};
    const pipeline *p = d->r->p;
    if (!draft_allow(d, names) || !ALLOCATE(d->job, d->s->window, 1))
        return false;
    call *c = d->s->window;
    if (!call_open(d->job, op_of_kind(SP_MAX_POOL, p->rank), p->dialect, &d->input, NULL, c))
        return false;
    if (!read_sides(d, c) || !read_fill(d, c))
        return false;

    d->s->reports_padding = true;
    d->node.pad.fill = c->op.fill;
    d->node.pad.fill_value = c->op.fill_value;
    int first_spatial_axis = c->op.layout == SP_CHANNELS_FIRST ? 2 : 1;
    for (int i = 0; i < c->op.rank; i++) {
        d->node.pad.before[first_spatial_axis + i] = c->op.axes[i].before;
        d->node.pad.after[first_spatial_axis + i] = c->op.axes[i].after;
    }
    return true;
}
