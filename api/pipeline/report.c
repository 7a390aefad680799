/* What each step does to shapes, and how far its outputs see into the input. */
#include "../codecs/json.h"
#include "../codecs/numbers.h"
#include "../codecs/table.h"
#include "../padding.h"
#include "pipeline.h"

static sp_scalar member_of(const reach *r, int member)
{
    return (sp_scalar){.f = (member == 0   ? r->size
                             : member == 1 ? r->stride
                                           : r->offset) +
                            0.0}; /* never -0 */
}

static const char *const member_names[] = {"size", "stride", "offset"};

cJSON *pipeline_steps_to_json(const pipeline *p)
{
    cJSON *steps = cJSON_CreateArray();
    for (const node *n = p->nodes; n < p->nodes + p->count; n++) {
        if (!n->op)
            continue;
        cJSON *step = json_add(steps, NULL, cJSON_CreateObject());
        if (n->name)
            json_add_string(step, "name", n->name);
        json_add_string(step, "op", n->op);
        json_add_integers(step, "shape", n->value.shape, n->value.rank);
        json_add(step, "padding", n->pads ? padding_to_json(n->call) : cJSON_CreateNull());
        cJSON *seen = json_add(step, "receptive_field", cJSON_CreateObject());
        for (int member = 0; member < COUNT_OF(member_names); member++) {
            cJSON *list = json_add(seen, member_names[member], cJSON_CreateArray());
            for (int i = 0; i < p->rank; i++)
                json_add_number(list, NULL, SP_FLOAT64, member_of(&n->reach[i], member));
        }
    }
    return steps;
}

static void add_row(table *t, const pipeline *p, const node *n)
{
    const char *pads = "";
    for (int i = 0; n->pads && i < p->rank; i++)
        pads = text_format(t->arena, "%s%s%" PRId64 ",%" PRId64, pads, i ? " " : "",
                           n->call->geometry.axes[i].before, n->call->geometry.axes[i].after);
    table_end_row(t);
    table_add(t, n->name ? n->name : text_format(t->arena, "%d", n->step));
    table_add(t, n->op);
    table_add(t, tensor_shape_text(p->x, &n->value));
    table_add(t, pads);
    for (int member = 0; member < COUNT_OF(member_names); member++) {
        const char *list = "";
        for (int i = 0; i < p->rank; i++)
            list = text_format(t->arena, "%s%s%g", list, i ? " " : "",
                               member_of(&n->reach[i], member).f);
        table_add(t, list);
    }
}

void pipeline_draw_steps(const pipeline *p)
{
    static const char *const headings[] = {"step",  "op",     "shape", "padding",
                                           "field", "stride", "offset"};
    table t = {.arena = p->x->arena, .left_columns = 4};
    for (int i = 0; i < COUNT_OF(headings); i++)
        table_add(&t, headings[i]);
    for (const node *n = p->nodes; n < p->nodes + p->count; n++)
        if (n->op)
            add_row(&t, p, n);
    table_write(&t, &p->x->response->body, 2);
}

cJSON *pipeline_padding(const pipeline *p)
{
    for (int i = p->count - 1; i >= 0; i--)
        if (p->nodes[i].pads)
            return padding_to_json(p->nodes[i].call);
    return NULL;
}
