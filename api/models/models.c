/* Finds a stored model by its name. */
#include "api/models/models.h"

#include "api/base/spelling.h"

static bool check_sound(api_job *job, const model *m)
{
    return !m->fault ||
           FAIL(job, API_NOT_FOUND, NULL, "the model %s is unavailable: %s", m->name, m->fault);
}

const model *model_find(api_job *job, const model *models, text name)
{
    spelling guess = {.typed = name};
    for (const model *m = models; m; m = m->next) {
        if (text_is(name, m->name))
            return check_sound(job, m) ? m : NULL;
        spelling_offer(&guess, m->name);
    }
    sp_fail(&job->error, API_NOT_FOUND, NULL, "there is no model \"%s\"; %s",
            text_excerpt(job->arena, name),
            guess.nearest ? text_format(job->arena, "did you mean %s?", guess.nearest)
                          : "/v1/models lists them");
    return NULL;
}
