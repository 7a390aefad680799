/* Loads the built-in models, model files and model folders. A model keeps its weights as its files
 * had them, since any part of it may be computed later. They are read and not mapped, so that
 * replacing a file cannot harm a running server. */
#include "api/models/load.h"

#include "api/base/assets.h"
#include "api/formats/json_list.h"
#include "api/formats/safetensors.h"
#include "api/models/definition.h"
#include "api/models/folder.h"
#include "api/models/model_file.h"
#include "api/models/preprocessing.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

#include <libgen.h>
#include <math.h>

enum { FORMAT = 1 };

#define BUILT_IN "api/models/builtin/"

typedef struct loader {
    api_job job; /* its arena is the one that the models live in */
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

static bool read_json(api_job *job, text json, form *body)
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
    return true;
}

/* From now on errors are about this file. */
static bool read_file(loader *l, const char *path, text *bytes_out)
{
    l->file = path;
    return folder_read_file(&l->job, path, bytes_out);
}

/* ---- Steps ---- */

static bool read_weights(loader *l, const char *folder, weights *w)
{
    api_job *job = &l->job;
    const char *path = text_format(job->arena, "%s/weights.safetensors", folder);
    bool exists = folder_has(path);
    w->place = text_format(job->arena, "in %s%s", path, exists ? "" : ", which does not exist");
    if (!exists)
        return true;
    const char *json_path = l->file;
    text bytes;
    if (!read_file(l, path, &bytes))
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

/* `folder` is NULL for a built-in model. */
static bool read_steps(loader *l, const char *folder, form *body, pipeline *p)
{
    api_job *job = &l->job;
    tensor *input;
    weights stored = {.place = "beside the steps"};
    if (!ALLOCATE(job, input, 1) || !read_declaration(job, form_take(body, "input"), body, input))
        return false;
    if (folder && !read_weights(l, folder, &stored))
        return false;
    return pipeline_read(job, body, &stored, p);
}

/* ---- Model files ---- */

static bool read_model_file(loader *l, const char *path, const field *rounding, pipeline *p)
{
    api_job *job = &l->job;
    model_file file = {"model", .rounding = rounding};
    const char *data_name;
    if (!read_file(l, path, &file.bytes) || !model_file_name_data(job, file.bytes, &data_name))
        return false;
    if (data_name) {
        const char *folder = dirname((char *)text_copy(job->arena, text_of(path)));
        const char *data_path = text_format(job->arena, "%s/%s", folder, data_name);
        if (!folder_read_file(job, data_path, &file.data))
            return false;
    }
    if (!model_file_read(job, &file, p))
        return false;
    if (!model_file_is_borrowed(file.bytes))
        arena_free(job->arena, (void *)file.bytes.data);
    return true;
}

/* Reads the file that model.json names, or else the one that has a usual name. */
static bool read_named_file(loader *l, const char *folder, form *body, model *m)
{
    api_job *job = &l->job;
    const field *named = form_find(body, "model");
    const char *name = NULL;
    if (!form_check_names(job, body, "a model without steps",
                          (const char *const[]){"model", "image", "rounding", NULL}))
        return false;
    if (form_find(body, "image"))
        return refuse_type(job, form_find(body, "image"), "an object such as {\"resize\": 256}");
    if (!read_string(job, named, &name))
        return false;
    if (name && (!name[0] || strchr(name, '/')))
        return refuse_value(job, named, "the name of a file beside model.json");
    const char *path = name ? text_format(job->arena, "%s/%s", folder, name)
                            : folder_find_model_file(job->arena, folder, &m->version);
    if (!path)
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "a model needs steps, or a model that names an ONNX or TFLite file");
    return read_model_file(l, path, form_find(body, "rounding"), &m->pipeline);
}

/* ---- One model ---- */

/* `json` must last, and be followed by a NUL. */
static bool read_described(loader *l, const char *folder, text json, model *m)
{
    api_job *job = &l->job;
    const char *json_path = l->file;
    form body = {0};
    field image;
    if (!read_json(job, json, &body) || !preprocessing_take(job, &body, &image))
        return false;
    bool has_steps = form_find(&body, "steps");
    if (has_steps ? !read_steps(l, folder, &body, &m->pipeline)
                  : !read_named_file(l, folder, &body, m))
        return false;
    const char *network_path = l->file;
    l->file = json_path;
    if (!preprocessing_read(job, &image, &m->pipeline))
        return false;
    l->file = network_path;
    return true;
}

/* A folder of steps opens whatever other files it holds, so there a fault waits for a request that
 * needs the labels. */
static bool read_labels(loader *l, const char *folder, pipeline *p)
{
    api_job *job = &l->job;
    const char *path = text_format(job->arena, "%s/labels.txt", folder), *network_path = l->file;
    text bytes;
    if (!folder_has(path))
        return true;
    bool is_sound = read_file(l, path, &bytes) && labels_read(job, bytes, &p->labels);
    if (!is_sound && p->file_field)
        return false;
    if (!is_sound)
        p->labels.fault = "the model's labels.txt is not UTF-8 text with a label on each line";
    l->file = network_path;
    return true;
}

static bool read_folder(loader *l, const char *folder, model *m)
{
    arena *a = l->job.arena;
    const char *json_path = text_format(a, "%s/model.json", folder);
    const char *file =
        folder_has(json_path) ? NULL : folder_find_model_file(a, folder, &m->version);
    text json;
    bool read = file ? read_model_file(l, file, NULL, &m->pipeline)
                     : read_file(l, json_path, &json) && read_described(l, folder, json, m);
    return read && read_labels(l, folder, &m->pipeline);
}

static model *begin_model(loader *l, const char *name)
{
    model *m;
    l->job.lists = NULL;
    if (ALLOCATE(&l->job, m, 1))
        *m = (model){name, "1"};
    return m;
}

/* Replaces a model of the same name. */
static void insert(model **link, model *m)
{
    while (*link && strcmp((*link)->name, m->name) < 0)
        link = &(*link)->next;
    m->next = *link && strcmp((*link)->name, m->name) == 0 ? (*link)->next : *link;
    *link = m;
}

static bool finish_model(loader *l, model *m)
{
    api_job *job = &l->job;
    pipeline *p = &m->pipeline;
    if (!pipeline_compile(job, p) || !json_list_check_unread(job))
        return false;
    if (!ALLOCATE(job, m->outputs, p->output_count))
        return false;
    for (int i = 0; i < p->output_count; i++)
        m->outputs[i] = pipeline_describe_output(p, i);
    insert(&l->models, m);
    return true;
}

static bool load_place(loader *l, const model_place *place)
{
    model *m = begin_model(l, place->name);
    if (!m)
        return false;
    bool read = place->is_folder ? read_folder(l, place->path, m)
                                 : read_model_file(l, place->path, NULL, &m->pipeline);
    return read && finish_model(l, m);
}

/* ---- All models ---- */

static bool load_built_in(loader *l)
{
    for (const asset *file = assets; file->path; file++) {
        l->file = file->path;
        text path = text_of(file->path);
        if (!text_starts(path, BUILT_IN))
            continue;
        text name = text_between(path.data + strlen(BUILT_IN), text_end(path) - strlen(".json"));
        model *m = begin_model(l, text_copy(l->job.arena, name));
        if (!m || !read_described(l, NULL, (text){file->data, file->size}, m))
            return false;
        if (!finish_model(l, m))
            return false;
    }
    return true;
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
    model_place *places = NULL;
    if (parent && !folder_list_models(&l->job, parent, &places, &l->file))
        return false;
    for (const model_place *place = places; place; place = place->next)
        if (!load_place(l, place))
            return false;
    return true;
}

static bool load_one(loader *l, const char *folder)
{
    l->file = folder;
    return load_place(l, &(model_place){"the model", folder, .is_folder = true});
}

static bool load(bool (*load_models)(loader *, const char *), const char *folder, int threads,
                 arena *model_arena, const model **models_out, sp_error *error)
{
    const job_limits unlimited = {
        .max_tensor = INT64_MAX, .max_work = INFINITY, .thread_count = threads};
    loader l = {.job = {&unlimited, .arena = model_arena}};
    json_use_arena(model_arena);
    bool loaded = load_models(&l, folder);
    json_use_arena(NULL);
    if (model_arena->state != ARENA_OK)
        loaded = FAIL(&l.job, SP_NO_MEMORY, NULL, "out of memory");
    if (!loaded)
        report_failure(&l, error);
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
