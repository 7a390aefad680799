/* A hypothesis in its user's terms. Each function adds the `value` found, and returns a sentence.
 */
#include "../codecs/json.h"
#include "../dialects/dialect.h"
#include "../layout.h"
#include "../padding.h"
#include "hypothesis.h"

#define N "%" PRId64
#define SAY(...) text_format(c->x->arena, __VA_ARGS__)

static const char *joined(const call *c, const char *list, const char *separator, const char *more)
{
    return SAY("%s%s%s", list, list[0] ? separator : "", more);
}

static const char *say_flip(const call *c, const hypothesis *h, cJSON *entry)
{
    cJSON *names = json_add(entry, "value", cJSON_CreateArray());
    const char *list = "";
    for (int i = 0; i < c->op.rank; i++) {
        if (h->filter.flipped >> i & 1) {
            json_add_string(names, NULL, sp_axis_name(&c->op, i));
            list = joined(c, list, " and ", sp_axis_name(&c->op, i));
        }
    }
    if (c->op.kind == SP_EROSION)
        return SAY("your output does not reverse the filter on %s; %s's erosion does", list,
                   c->dialect->title);
    return SAY("your output reverses the filter on %s; %s does not", list, c->dialect->title);
}

static const char *say_filter_layout(const call *c, const hypothesis *h, cJSON *entry)
{
    const char *theirs = "", *ours = "";
    for (int i = 0; i < c->filter.rank; i++) {
        theirs =
            joined(c, theirs, ", ", layout_filter_axis(c, c->filter.rank, (int)h->filter.order[i]));
        ours = joined(c, ours, ", ", layout_filter_axis(c, c->filter.rank, i));
    }
    json_add_integers(entry, "value", h->filter.order, c->filter.rank);
    return SAY("your output reads the filter's values as (%s); %s stores them as (%s)", theirs,
               c->dialect->title, ours);
}

static const char *say_ceil_mode(const call *c, const hypothesis *h, cJSON *entry)
{
    json_add(entry, "value", cJSON_CreateBool(h->op.ceil_mode));
    return SAY("your output rounds the number of windows %s; this %s call rounds it %s",
               h->op.ceil_mode ? "up (ceil mode)" : "down", c->dialect->title,
               h->op.ceil_mode ? "down" : "up (ceil mode)");
}

static const char *divisor_text(const call *c, const sp_op *op)
{
    if (op->divisor)
        return SAY(N, op->divisor);
    return op->fill == SP_FILL_IGNORED ? "the number of real cells"
                                       : "the number of cells, padding included";
}

static const char *say_divisor(const call *c, const hypothesis *h, cJSON *entry)
{
    if (h->op.divisor)
        json_add_integer(entry, "value", h->op.divisor);
    else
        json_add_string(entry, "value", h->op.fill == SP_FILL_IGNORED ? "real_cells" : "all_cells");
    return SAY("your output divides each window's sum by %s; %s divides by %s",
               divisor_text(c, &h->op), c->dialect->title, divisor_text(c, &c->op));
}

static const char *fill_text(const call *c, const sp_op *op)
{
    if (op->fill == SP_FILL_IGNORED)
        return "ignores padded cells";
    return SAY(op->fill == SP_FILL_CONSTANT ? "pads with %s" : "pads as NumPy's %s mode does",
               padding_fill_text(c->x->arena, op));
}

static const char *say_fill(const call *c, const hypothesis *h, cJSON *entry)
{
    padding_add_fill(entry, "value", &h->op);
    return SAY("your output %s; %s %s", fill_text(c, &h->op), c->dialect->title,
               fill_text(c, &c->op));
}

static const char *say_overflow(const call *c, const hypothesis *h, cJSON *entry)
{
    static const char *const words[] = {"widens", "saturates", "wraps"};
    const char *type = sp_dtype_name(h->narrow_type);
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    json_add_string(value, "dtype", type);
    json_add_string(value, "mode", words[h->narrowing]);
    if (sp_dtype_kind(c->op.dtype) == 'f')
        return SAY("your output %s results to the range of %s; %s keeps them in %s",
                   words[h->narrowing], type, c->dialect->title, sp_dtype_name(c->op.dtype));
    const char *how = h->narrowing == NARROW_NEVER ? "keeps sums in a wider type than"
                      : h->narrowing == NARROW_BY_CLAMPING
                          ? "saturates sums to the range of"
                          : "compares sums first, and only then wraps them into";
    return SAY("your output %s %s; %s wraps each sum before it compares", how, type,
               c->dialect->title);
}

static const char *say_data_layout(const call *c, const hypothesis *h, cJSON *entry)
{
    const char *own = layout_name(c->x->arena, c->op.rank, c->op.layout, true, true);
    const char *read = layout_name(c->x->arena, c->op.rank, h->op.layout, true, true);
    const char *written = layout_name(c->x->arena, c->op.rank, h->written, true, true);
    cJSON *value = json_add(entry, "value", cJSON_CreateObject());
    json_add_string(value, "input", read);
    json_add_string(value, "output", written);
    return SAY("your output reads the input's values in %s order and is in %s order; in this %s "
               "call both are %s",
               read, written, c->dialect->title, own);
}

static const char *say_sizes(const call *c, const hypothesis *h, cJSON *entry, bool strides)
{
    int64_t theirs[SP_MAX_RANK], ours[SP_MAX_RANK];
    for (int i = 0; i < c->op.rank; i++) {
        theirs[i] = strides ? h->op.axes[i].stride : h->op.axes[i].dilation;
        ours[i] = strides ? c->op.axes[i].stride : c->op.axes[i].dilation;
    }
    json_add_integers(entry, "value", theirs, c->op.rank);
    return SAY("your output has a %s of %s; this %s call has %s", strides ? "stride" : "dilation",
               text_sizes(c->x->arena, theirs, c->op.rank), c->dialect->title,
               text_sizes(c->x->arena, ours, c->op.rank));
}

static const char *say_stride(const call *c, const hypothesis *h, cJSON *entry)
{
    return say_sizes(c, h, entry, true);
}

static const char *say_dilation(const call *c, const hypothesis *h, cJSON *entry)
{
    return say_sizes(c, h, entry, false);
}

static const char *say_padding(const call *c, const hypothesis *h, cJSON *entry)
{
    const char *verb = c->op.kind == SP_CONV_TRANSPOSE ? "crops" : "pads", *list = "";
    cJSON *pairs = json_add(entry, "value", cJSON_CreateArray());
    for (int i = 0; i < c->op.rank; i++) {
        const sp_extent *ours = &c->geometry.axes[i];
        sp_extent theirs;
        padding_resolve_axis(h->op, i, h->op.axes[i].input, &theirs);
        json_add_integers(pairs, NULL, (int64_t[]){theirs.before, theirs.after}, 2);
        if (theirs.before == ours->before && theirs.after == ours->after)
            continue;
        if (list[0])
            list = SAY("%s. On %s it is " N " and " N ", against " N " and " N, list,
                       sp_axis_name(&c->op, i), theirs.before, theirs.after, ours->before,
                       ours->after);
        else
            list = SAY("your output %s " N " before and " N " after on %s; %s %s " N
                       " before and " N " after",
                       verb, theirs.before, theirs.after, sp_axis_name(&c->op, i),
                       c->dialect->title, verb, ours->before, ours->after);
    }
    return list;
}

cJSON *verdict_to_json(const call *c, const hypothesis *h)
{
    static const struct {
        const char *name;
        const char *(*say)(const call *c, const hypothesis *h, cJSON *entry);
    } causes[CAUSE_COUNT] = {
        [CAUSE_KERNEL_FLIPPED] = {"kernel_flipped", say_flip},
        [CAUSE_FILTER_LAYOUT] = {"filter_layout", say_filter_layout},
        [CAUSE_CEIL_MODE] = {"ceil_mode", say_ceil_mode},
        [CAUSE_DIVISOR] = {"divisor", say_divisor},
        [CAUSE_PAD_FILL] = {"pad_fill", say_fill},
        [CAUSE_OVERFLOW] = {"overflow", say_overflow},
        [CAUSE_DATA_LAYOUT] = {"data_layout", say_data_layout},
        [CAUSE_STRIDE] = {"stride", say_stride},
        [CAUSE_DILATION] = {"dilation", say_dilation},
        [CAUSE_PAD_SPLIT] = {"pad_split", say_padding},
        [CAUSE_PAD_AMOUNT] = {"pad_amount", say_padding},
    };
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < CAUSE_COUNT; i++) {
        if (!(h->causes >> i & 1))
            continue;
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        json_add_string(entry, "cause", causes[i].name);
        json_add_string(entry, "text", causes[i].say(c, h, entry));
    }
    return list;
}
