/* Files are read and not mapped, so that replacing one cannot harm a running server. */
#include "api/models/loader.h"

#include "api/formats/safetensors.h"
#include "api/models/definition.h"
#include "api/models/model_file.h"
#include "api/models/preprocessing.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

#include <libgen.h>

enum { FORMAT = 1 };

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
static bool read_file(model_loader *l, const char *path, text *bytes_out)
{
    l->file = path;
    return folder_read_file(l->job, path, &l->stamp, bytes_out);
}

/* ---- Steps ---- */

static bool read_weights(model_loader *l, const char *folder, weights *w)
{
    api_job *job = l->job;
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
static bool read_steps(model_loader *l, const char *folder, form *body, pipeline *p)
{
    api_job *job = l->job;
    tensor *input;
    weights stored = {.place = "beside the steps"};
    if (!ALLOCATE(job, input, 1) || !read_declaration(job, form_take(body, "input"), body, input))
        return false;
    if (folder && !read_weights(l, folder, &stored))
        return false;
    return pipeline_read(job, body, &stored, p);
}

/* ---- Model files ---- */

static bool read_model_file(model_loader *l, const char *path, const field *rounding, pipeline *p)
{
    api_job *job = l->job;
    model_file file = {"model", .rounding = rounding};
    const char *data_name;
    if (!read_file(l, path, &file.bytes) || !model_file_name_data(job, file.bytes, &data_name))
        return false;
    if (data_name) {
        const char *folder = dirname((char *)text_copy(job->arena, text_of(path)));
        const char *data_path = text_format(job->arena, "%s/%s", folder, data_name);
        if (!folder_read_file(job, data_path, &l->stamp, &file.data))
            return false;
    }
    if (!model_file_read(job, &file, p))
        return false;
    if (!model_file_is_borrowed(file.bytes))
        arena_free(job->arena, (void *)file.bytes.data);
    return true;
}

/* Reads the file that model.json names, or else the one that has a usual name. */
static bool read_named_file(model_loader *l, const char *folder, form *body, model *m)
{
    api_job *job = l->job;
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
static bool read_described(model_loader *l, const char *folder, text json, model *m)
{
    api_job *job = l->job;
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

bool loader_read_built_in(model_loader *l, text json, model *m)
{
    return read_described(l, NULL, json, m);
}

bool loader_read_network(model_loader *l, const model_place *place, model *m)
{
    arena *a = l->job->arena;
    if (!place->is_folder)
        return read_model_file(l, place->path, NULL, &m->pipeline);
    const char *json_path = text_format(a, "%s/model.json", place->path);
    const char *file =
        folder_has(json_path) ? NULL : folder_find_model_file(a, place->path, &m->version);
    if (file)
        return read_model_file(l, file, NULL, &m->pipeline);
    text json;
    return read_file(l, json_path, &json) && read_described(l, place->path, json, m);
}

/* A folder of steps opens whatever other files it holds, so there a fault waits for a request that
 * needs the labels. */
bool loader_read_labels(model_loader *l, const char *folder, pipeline *p)
{
    api_job *job = l->job;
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
