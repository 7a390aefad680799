#include "api/models/restate.h"

#include "api/calls/filter_order.h"
#include "api/calls/padding.h"
#include "api/request/json.h"

bool restate_is_call(const evaluation *e, const step *s)
{
    const outcome *o = evaluation_outcome(e, s);
    return s->op && o->window && !o->is_unknown && strcmp(s->op, o->window->info->name) == 0;
}

static cJSON *spell_amounts(const call *c)
{
    cJSON *list = cJSON_CreateArray();
    const sp_extent *axes = c->geometry.axes;
    bool has_pairs = c->parameters[ROLE_PADDING]->kind != VALUE_BEGINS_ENDS;
    for (int i = 0; i < c->op.rank && has_pairs; i++)
        json_add_integers(list, NULL, (int64_t[]){axes[i].before, axes[i].after}, 2);
    for (int i = 0; i < 2 * c->op.rank && !has_pairs; i++)
        json_add_integer(list, NULL, i < c->op.rank ? axes[i].before : axes[i - c->op.rank].after);
    return list;
}

/* A window with a distant pad has no padding of its own. */
static bool has_padding_of_node(const step *s, const call *c)
{
    bool is_padded = false;
    for (int i = 0; i < c->op.rank; i++)
        is_padded |= c->geometry.axes[i].before > 0 || c->geometry.axes[i].after > 0;
    return s->pad || (s->distant_pad && is_padded);
}

void restate_padding(const step *s, call *c, field arguments[2])
{
    if (!has_padding_of_node(s, c) || !c->parameters[ROLE_PADDING])
        return;
    cJSON *fill = cJSON_CreateArray();
    padding_add_fill(fill, NULL, &c->op);
    arguments[0] =
        (field){c->parameters[ROLE_PADDING]->name, .value = text_of(json_print(spell_amounts(c)))};
    arguments[1] = (field){"pad_fill", .value = text_of(json_print(cJSON_GetArrayItem(fill, 0)))};
    c->args[ROLE_PADDING] = &arguments[0];
    c->args[ROLE_PAD_FILL] = &arguments[1];
    c->args[ROLE_PAD_MODE] = c->args[ROLE_BORDER] = NULL;
}

static bool shapes_the_windows(const call *c, role r)
{
    static const role others[] = {ROLE_INPUT, ROLE_FILTER,    ROLE_BIAS, ROLE_HAS_BIAS,
                                  ROLE_DTYPE, ROLE_PRECISION, ROLE_NAME};
    for (int i = 0; i < COUNT_OF(others); i++)
        if (others[i] == r)
            return false;
    /* Without its quantization, the zero point of a call is 0. */
    if (r == ROLE_PAD_FILL && call_is_quantized(c) && c->op.fill == SP_FILL_CONSTANT)
        return c->op.fill_value.i != c->op.quantization.input_zero_point;
    return !role_is_quantization(r);
}

static void add_shape(cJSON *parent, const char *name, const tensor *t)
{
    json_add_integers(json_add(parent, name, cJSON_CreateObject()), "shape", t->shape, t->rank);
}

cJSON *restate_to_json(const evaluation *e, const step *s)
{
    if (!restate_is_call(e, s))
        return NULL;
    call c = *evaluation_outcome(e, s)->window;
    field padding[2];
    if (c.pointwise || c.footprint.name || c.places.name)
        return NULL;
    restate_padding(s, &c, padding);
    cJSON *object = cJSON_CreateObject();
    json_add_string(object, "op", c.info->name);
    json_add_string(object, "dialect", c.dialect->name);
    cJSON *arguments = json_add(object, "arguments", cJSON_CreateObject());
    for (role r = 0; r < ROLE_COUNT; r++) {
        const field *f = c.args[r];
        if (!f || !shapes_the_windows(&c, r))
            continue;
        if (f->binary || f->members)
            return NULL;
        if (r != ROLE_DATA_FORMAT)
            json_add(arguments, f->name, cJSON_CreateRaw(text_copy(e->job->arena, f->value)));
    }
    if (c.op.layout != c.dialect->layout || !c.has_batch || !c.has_channels)
        json_add_string(arguments, "data_format", c.input.layout);
    add_shape(object, "input", &c.input);
    if (c.filter.name)
        add_shape(object, "filter", filter_as_sent(&c));
    return object;
}
