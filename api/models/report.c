/* Reports each step's shape, padding and receptive field, as JSON or as a table. */
#include "api/models/report.h"

#include "api/base/table.h"
#include "api/calls/padding.h"
#include "api/request/json.h"

static const char *const field_members[] = {"size", "stride", "offset"};

/* Adding 0 turns -0 into 0. */
static double member_of(const receptive_field *f, int member)
{
    return (member == 0 ? f->size : member == 1 ? f->stride : f->offset) + 0.0;
}

cJSON *report_steps(const evaluation *e)
{
    cJSON *list = cJSON_CreateArray();
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++) {
        const outcome *o = evaluation_outcome(e, s);
        if (!s->op)
            continue;
        cJSON *entry = json_add(list, NULL, cJSON_CreateObject());
        if (s->name)
            json_add_string(entry, "name", s->name);
        json_add_string(entry, "op", s->op);
        json_add_integers(entry, "shape", o->value.shape, o->value.rank);
        json_add(entry, "padding",
                 s->reports_padding ? padding_to_json(o->window) : cJSON_CreateNull());
        cJSON *seen = json_add(entry, "receptive_field", cJSON_CreateObject());
        for (int member = 0; member < COUNT_OF(field_members); member++) {
            cJSON *axes = json_add(seen, field_members[member], cJSON_CreateArray());
            for (int i = 0; i < e->p->rank; i++)
                json_add_number(axes, NULL, SP_FLOAT64,
                                (sp_scalar){.f = member_of(&o->field[i], member)});
        }
    }
    return list;
}

static void add_row(table *t, const evaluation *e, const step *s)
{
    const outcome *o = evaluation_outcome(e, s);
    const char *pads = "";
    for (int i = 0; s->reports_padding && i < e->p->rank; i++)
        pads = text_format(t->arena, "%s%s%" PRId64 ",%" PRId64, pads, i ? " " : "",
                           o->window->geometry.axes[i].before, o->window->geometry.axes[i].after);
    table_end_row(t);
    table_add(t, s->name ? s->name : text_format(t->arena, "%d", s->index));
    table_add(t, s->op);
    table_add(t, tensor_shape_text(e->job, &o->value));
    table_add(t, pads);
    for (int member = 0; member < COUNT_OF(field_members); member++) {
        const char *list = "";
        for (int i = 0; i < e->p->rank; i++)
            list = text_format(t->arena, "%s%s%.10g", list, i ? " " : "",
                               member_of(&o->field[i], member));
        table_add(t, list);
    }
}

void report_draw_steps(const evaluation *e, writer *w)
{
    static const char *const headings[] = {"step",  "op",     "shape", "padding",
                                           "field", "stride", "offset"};
    table t = {.arena = e->job->arena, .left_columns = 4};
    for (int i = 0; i < COUNT_OF(headings); i++)
        table_add(&t, headings[i]);
    for (const step *s = e->p->steps; s < e->p->steps + e->p->count; s++)
        if (s->op)
            add_row(&t, e, s);
    table_write(&t, w, 2);
}

cJSON *report_last_padding(const evaluation *e)
{
    for (int i = e->p->count - 1; i >= 0; i--)
        if (e->p->steps[i].reports_padding)
            return padding_to_json(e->outcomes[i].window);
    return NULL;
}
