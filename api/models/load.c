/* Loads the built-in models and the model folders. A file of weights is read into scratch memory,
 * and the graph keeps only what it needs of it. */
#include "api/models/load.h"
#include "api/base/assets.h"
#include "api/base/files.h"
#include "api/calls/layout.h"
#include "api/formats/json_list.h"
#include "api/formats/safetensors.h"
#include "api/models/definition.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { FORMAT = 1 };

#define BUILT_IN "api/models/builtin/"

typedef struct loader {
    api_job job; /* its arena is the one that the models live in */
    arena scratch;
    model *models;
    const char *file; /* the file that an error is about */
} loader;

/* ---- model.json ---- */

static bool read_declaration(api_job *job, const field *f, form *body, tensor *input)
{
    form members = {0};
    integers shape = {0};
    if (f && !json_read_members(job, f, &members))
        return false;
    if (!form_check_names(job, &members, "input", (const char *const[]){"dtype", "shape", NULL}))
        return false;
    const field *dtype = form_find(&members, "dtype"), *sizes = form_find(&members, "shape");
    if (!dtype || !sizes)
        return FAIL(job, SP_VALUE_ERROR, NULL, "a model needs an input with a dtype and a shape");
    *input = (tensor){.name = "input", .typed = true};
    if (!tensor_parse_dtype(job, dtype, &input->dtype))
        return false;
    if (!read_integers(job, sizes, &shape))
        return false;
    for (int i = 0; i < shape.count; i++) {
        bool is_size = shape.values[i] == SP_ANY_SIZE || shape.values[i] > 0;
        if (!shape.is_list || shape.count > SP_MAX_RANK + 2 || !is_size)
            return refuse_value(job, sizes, "a list of up to 5 sizes, each -1 or above 0");
        input->shape[input->rank++] = shape.values[i];
    }
    /* The weights are converted to the input's type, unless the file names another. */
    if (!form_find(body, "dtype") && !form_add(job, body, *dtype))
        return false;
    return form_add(job, body, (field){.name = "input", .binary = input});
}

/* Makes `body` that of a pipeline, whose input is the declared one. */
static bool read_json(api_job *job, text json, form *body, tensor *input)
{
    field whole = {.name = "the file", .value = json, .origin = json.data};
    int64_t format = 0;
    if (!strip_text_file(job, whole.name, &whole.value))
        return false;
    if (!json_read_members(job, &whole, body))
        return false;
    if (!read_integer(job, form_take(body, "format"), &format))
        return false;
    if (format != FORMAT)
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    format > FORMAT ? "its format is newer than this release reads"
                                    : "a model needs \"format\": 1");
    return read_declaration(job, form_take(body, "input"), body, input);
}

/* ---- One model ---- */

static bool read_weights(loader *l, const char *path, weights *w)
{
    api_job *job = &l->job;
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    w->place = text_format(job->arena, "in %s%s", path, exists ? "" : ", which does not exist");
    if (!exists)
        return true;
    const char *json_path = l->file;
    text bytes;
    l->file = path;
    if (!file_read(&l->scratch, path, &bytes, &job->error))
        return false;
    if (!safetensors_detect(bytes))
        return FAIL(job, SP_VALUE_ERROR, NULL, "it is not a safetensors file%s",
                    text_starts(bytes, "version https://git-lfs")
                        ? " but a Git LFS pointer; run git lfs pull"
                        : "");
    if (!safetensors_read(job, &w->tensors, path, bytes))
        return false;
    l->file = json_path;
    return true;
}

/* Constants that had to be converted are in scratch memory too. */
static bool compile(loader *l, pipeline *p)
{
    arena *lasting = l->job.arena;
    l->job.arena = &l->scratch;
    bool compiled = pipeline_compile(&l->job, p);
    l->job.arena = lasting;
    p->constants = NULL;
    return compiled && json_list_check_unread(&l->job);
}

static bool describe_outputs(api_job *job, model *m)
{
    const pipeline *p = &m->pipeline;
    if (!ALLOCATE(job, m->outputs, p->output_count))
        return false;
    for (int i = 0; i < p->output_count; i++) {
        const step *s = p->outputs[i];
        sp_tensor_type type = sp_graph_value_type(p->graph, s->value);
        m->outputs[i] =
            layout_describe(i == 0 ? "output" : s->name, type.dtype, &type.shape, s->axes);
        if (s->drops_axes)
            layout_drop_spatial_axes(&m->outputs[i]);
    }
    return true;
}

/* Replaces a model of the same name. */
static void insert(model **link, model *m)
{
    while (*link && strcmp((*link)->name, m->name) < 0)
        link = &(*link)->next;
    m->next = *link && strcmp((*link)->name, m->name) == 0 ? (*link)->next : *link;
    *link = m;
}

/* `json` must last, and be followed by a NUL. `weights_path` is NULL for a built-in model. */
static bool load_model(loader *l, text name, text json, const char *weights_path)
{
    api_job *job = &l->job;
    model *m;
    form body = {0};
    tensor input;
    weights stored = {.place = "beside the steps"};
    job->lists = NULL;
    if (!ALLOCATE(job, m, 1))
        return false;
    if (!read_json(job, json, &body, &input))
        return false;
    if (weights_path && !read_weights(l, weights_path, &stored))
        return false;
    if (!pipeline_read(job, &body, &stored, &m->pipeline))
        return false;
    if (!compile(l, &m->pipeline))
        return false;
    m->name = text_copy(job->arena, name);
    insert(&l->models, m);
    arena_clear(&l->scratch);
    return describe_outputs(job, m);
}

/* ---- Folders ---- */

static bool load_files(loader *l, const char *folder, const char *name)
{
    api_job *job = &l->job;
    text json;
    l->file = text_format(job->arena, "%s/model.json", folder);
    if (!file_read(job->arena, l->file, &json, &job->error))
        return false;
    return load_model(l, text_of(name), json,
                      text_format(job->arena, "%s/weights.safetensors", folder));
}

static bool load_folder(loader *l, const char *parent, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    api_job *job = &l->job;
    struct stat status;
    const char *path = text_format(job->arena, "%s/%s", parent, name);
    l->file = path;
    if (name[0] == '.' || strcmp(name, "lost+found") == 0 || strcmp(name, "__MACOSX") == 0)
        return true;
    if (strcmp(name, "model.json") == 0)
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "--models takes the folder that holds model folders, not a model's own");
    if (stat(path, &status) != 0)
        return FAIL(job, SP_VALUE_ERROR, NULL, "%s", strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return true;
    if (name[strspn(name, plain)])
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "a model's name may have only letters, digits, _, - and .");
    return load_files(l, path, name);
}

static bool load_built_in(loader *l)
{
    for (const asset *file = assets; file->path; file++) {
        l->file = file->path;
        text path = text_of(file->path);
        if (!text_starts(path, BUILT_IN))
            continue;
        text name = text_between(path.data + strlen(BUILT_IN), text_end(path) - strlen(".json"));
        if (!load_model(l, name, (text){file->data, file->size}, NULL))
            return false;
    }
    return true;
}

static bool load_folders(loader *l, const char *parent)
{
    struct dirent **entries = NULL;
    l->file = parent;
    int count = scandir(parent, &entries, NULL, alphasort);
    if (count < 0)
        return FAIL(&l->job, SP_VALUE_ERROR, NULL, "%s", strerror(errno));
    bool loaded = true;
    for (int i = 0; i < count; i++) {
        if (loaded)
            loaded = load_folder(l, parent, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return loaded;
}

static void report_failure(loader *l, sp_error *error)
{
    char *message = l->job.error.message;
    for (char *c = message; *c; c++) /* it quotes the file, and goes to a terminal */
        *c = (char)((unsigned char)*c < ' ' ? ' ' : *c);
    if (strstr(message, l->file))
        sp_fail(error, l->job.error.code, NULL, "%s", message);
    else
        sp_fail(error, l->job.error.code, NULL, "%s: %s", l->file, message);
}

static bool load_all(loader *l, const char *parent)
{
    if (!load_built_in(l))
        return false;
    return !parent || load_folders(l, parent);
}

static bool load_one(loader *l, const char *folder)
{
    return load_files(l, folder, "the model");
}

static bool load(bool (*load_models)(loader *, const char *), const char *folder, int threads,
                 arena *model_arena, const model **models_out, sp_error *error)
{
    const job_limits unlimited = {
        .max_tensor = INT64_MAX, .max_work = INFINITY, .thread_count = threads};
    loader l = {.job = {&unlimited, .arena = model_arena},
                .scratch = {.budget = model_arena->budget}};
    json_use_arena(model_arena);
    bool loaded = load_models(&l, folder);
    json_use_arena(NULL);
    if (l.scratch.state != ARENA_OK || model_arena->state != ARENA_OK)
        loaded = FAIL(&l.job, SP_NO_MEMORY, NULL, "out of memory");
    if (!loaded)
        report_failure(&l, error);
    arena_clear(&l.scratch);
    budget_release_spares(model_arena->budget);
    *models_out = l.models;
    return loaded;
}

bool models_load(const char *folder, int threads, arena *model_arena, const model **models_out,
                 sp_error *error)
{
    return load(load_all, folder, threads, model_arena, models_out, error);
}

bool models_load_one(const char *folder, int threads, arena *model_arena, const model **model_out,
                     sp_error *error)
{
    return load(load_one, folder, threads, model_arena, model_out, error);
}
