#include "api/models/steps/draft.h"

sp_value draft_add_node(draft *d)
{
    sp_value value = builder_node(&d->r->b, d->node, d->inputs, d->node.input_count);
    d->node = (sp_node){.input_count = 1, .precision = d->node.precision};
    memset(d->inputs, 0, sizeof d->inputs);
    d->inputs[0] = value;
    return value;
}

bool draft_allow(const draft *d, const char *const *names)
{
    return form_check_names(d->job, d->arguments, d->s->op, names);
}
