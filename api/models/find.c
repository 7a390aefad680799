/* Looks up the model that a request names. */
#include "../spelling.h"
#include "models.h"

const model *model_find(exchange *x, text name)
{
    spelling guess = {.typed = name};
    for (const model *m = x->config->models; m; m = m->next) {
        if (text_is(name, m->name))
            return m;
        spelling_offer(&guess, m->name);
    }
    sp_fail(&x->error, API_NOT_FOUND, NULL, "there is no model \"%s\"; %s",
            text_excerpt(x->arena, name),
            guess.nearest ? text_format(x->arena, "did you mean %s?", guess.nearest)
                          : "/v1/models lists them");
    return NULL;
}
