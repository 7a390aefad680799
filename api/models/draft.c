#include "api/models/draft.h"

sp_value draft_add_node(draft *d)
{
    d->node.name = d->s->label;
    d->node.inputs = d->inputs;
    sp_value value = sp_graph_node(d->r->p->graph, &d->node);
    d->node = (sp_node){.input_count = 1, .precision = d->node.precision};
    memset(d->inputs, 0, sizeof d->inputs);
    d->inputs[0] = value;
    return value;
}

bool draft_allow(const draft *d, const char *const *names)
{
    return form_check_names(d->job, d->arguments, d->s->op, names);
}

sp_shape draft_shape_of(const tensor *t)
{
    sp_shape shape = {t->rank};
    memcpy(shape.sizes, t->shape, sizeof shape.sizes);
    return shape;
}
