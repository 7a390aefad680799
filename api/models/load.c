/* Makes the list of stored models: those that are built in, and those in a folder. */
#include "api/models/load.h"

#include "api/base/assets.h"
#include "api/formats/json_list.h"
#include "api/models/loader.h"
#include "api/models/spare_weights.h"
#include "api/request/json.h"

#include <math.h>

#define BUILT_IN "api/models/builtin/"

typedef struct stock {
    model_loader loader;
    model *models; /* sorted by name */
} stock;

/* ---- One model ---- */

static model *begin_model(model_loader *l, const char *name)
{
    model *m;
    l->job->lists = NULL;
    l->stamp = 0;
    if (ALLOCATE(l->job, m, 1))
        *m = (model){name, "1"};
    return m;
}

static bool compile_model(api_job *job, model *m)
{
    pipeline *p = &m->pipeline;
    if (!pipeline_compile(job, p) || !json_list_check_unread(job))
        return false;
    if (!ALLOCATE(job, m->outputs, p->output_count))
        return false;
    for (int i = 0; i < p->output_count; i++)
        m->outputs[i] = pipeline_describe_output(p, i);
    return true;
}

/* A model that `stays` will answer more than one request. */
static bool load_place(model_loader *l, const model_place *place, bool stays, model *m)
{
    l->file = place->path;
    if (!loader_read_network(l, place, m))
        return false;
    file_stamp stamp = l->stamp;
    budget_release_spares(l->job->arena->budget); /* An ONNX file has been copied. */
    if (place->is_folder && !loader_read_labels(l, place->path, &m->pipeline))
        return false;
    if (!compile_model(l->job, m))
        return false;
    return !stays || spare_weights_drop(l->job, place, stamp, &m->pipeline);
}

/* Makes the job's error name its file, and safe for a terminal. */
static void explain_failure(const model_loader *l)
{
    api_job *job = l->job;
    if (job->arena->state != ARENA_OK)
        sp_fail(&job->error, SP_NO_MEMORY, NULL, "out of memory");
    if (!strstr(job->error.message, l->file))
        sp_fail(&job->error, job->error.code, NULL, "%s: %s", l->file, job->error.message);
    for (char *c = job->error.message; *c; c++)
        *c = (char)((unsigned char)*c < ' ' ? ' ' : *c);
}

/* ---- The list ---- */

/* Returns the link to the model of that name, or to where it would be. */
static model **find_link(model **link, const char *name)
{
    while (*link && strcmp((*link)->name, name) < 0)
        link = &(*link)->next;
    return link;
}

static bool is_named(const model *m, const char *name)
{
    return m && strcmp(m->name, name) == 0;
}

/* Replaces a model of the same name. */
static void insert(stock *s, model *m)
{
    model **link = find_link(&s->models, m->name);
    m->next = is_named(*link, m->name) ? (*link)->next : *link;
    *link = m;
}

static bool add_built_in(stock *s)
{
    model_loader *l = &s->loader;
    for (const asset *file = assets; file->path; file++) {
        l->file = file->path;
        text path = text_of(file->path);
        if (!text_starts(path, BUILT_IN))
            continue;
        text name = text_between(path.data + strlen(BUILT_IN), text_end(path) - strlen(".json"));
        model *m = begin_model(l, text_copy(l->job->arena, name));
        if (!m || !loader_read_built_in(l, (text){file->data, file->size}, m))
            return false;
        if (!compile_model(l->job, m))
            return false;
        insert(s, m);
    }
    return true;
}

static bool add_folder(stock *s, const model_place *place, bool stays)
{
    model *m = begin_model(&s->loader, place->name);
    if (!m || !load_place(&s->loader, place, stays, m))
        return false;
    insert(s, m);
    return true;
}

/* Clients read a fault, and need not learn where the models lie. */
static const char *without_folder(arena *a, const char *message, const char *parent)
{
    const char *prefix = text_format(a, "%s/", parent), *at = strstr(message, prefix);
    if (!at)
        return text_copy(a, text_of(message));
    return text_format(a, "%.*s%s", (int)(at - message), message, at + strlen(prefix));
}

/* A file may lie in the folder without being meant as a model. So it never replaces another model,
 * and its fault stops nothing. */
static bool add_file(stock *s, const char *parent, model_place *place)
{
    model_loader *l = &s->loader;
    api_job *job = l->job;
    if (is_named(*find_link(&s->models, place->name), place->name))
        place->name = folder_name_with_extension(job->arena, place);
    while (is_named(*find_link(&s->models, place->name), place->name))
        place->name = text_format(job->arena, "%s_", place->name);
    model *m = begin_model(l, place->name);
    if (!m)
        return false;
    const arena mark = *job->arena;
    if (!load_place(l, place, true, m)) {
        explain_failure(l);
        job_rewind(job, &mark);
        *m = (model){place->name, "1"};
        m->fault = without_folder(job->arena, job->error.message, parent);
        job->error = (sp_error){0};
    }
    insert(s, m);
    return true;
}

static bool add_all(stock *s, const char *parent)
{
    if (!add_built_in(s))
        return false;
    model_place *places = NULL;
    if (parent && !folder_list_models(s->loader.job, parent, &places, &s->loader.file))
        return false;
    for (model_place *place = places; place; place = place->next)
        if (place->is_folder && !add_folder(s, place, true))
            return false;
    for (model_place *place = places; place; place = place->next)
        if (!place->is_folder && !add_file(s, parent, place))
            return false;
    return true;
}

static bool add_one(stock *s, const char *folder)
{
    return add_folder(s, &(model_place){"the model", folder, .is_folder = true}, false);
}

static bool load(bool (*add)(stock *, const char *), const char *folder, int threads,
                 arena *model_arena, const model **models_out, sp_error *error)
{
    const job_limits unlimited = {
        .max_tensor = INT64_MAX, .max_work = INFINITY, .thread_count = threads};
    api_job job = {&unlimited, .arena = model_arena};
    stock s = {{&job, BUILT_IN}};
    json_use_arena(model_arena);
    bool loaded = add(&s, folder) && model_arena->state == ARENA_OK;
    json_use_arena(NULL);
    if (!loaded) {
        explain_failure(&s.loader);
        sp_fail(error, job.error.code, NULL, "%s", job.error.message);
    }
    budget_release_spares(model_arena->budget);
    *models_out = s.models;
    return loaded;
}

bool models_load(const char *folder, int threads, arena *model_arena, const model **models_out,
                 sp_error *error)
{
    return load(add_all, folder, threads, model_arena, models_out, error);
}

bool models_load_one(const char *folder, int threads, arena *model_arena, const model **model_out,
                     sp_error *error)
{
    return load(add_one, folder, threads, model_arena, model_out, error);
}
