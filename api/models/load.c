/* Reads model folders. Files are read into scratch memory, and only what requests will need is
 * kept: a filter that has been packed is not. */
#include "../arguments.h"
#include "../assets.h"
#include "../codecs/codecs.h"
#include "../codecs/json.h"
#include "../codecs/json_list.h"
#include "../files.h"
#include "models.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 1 };

#define BUILT_IN "api/models/builtin/"

typedef struct loader {
    exchange x; /* its arena is the scratch memory */
    api_config *config;
    arena *keeper;
    const char *file; /* the one to blame */
} loader;

static void *keep(loader *l, const void *bytes, size_t size)
{
    char *copy = arena_alloc(l->keeper, size + 1);
    if (copy)
        *(char *)mempcpy(copy, bytes, size) = '\0';
    return copy;
}

/* ---- model.json ---- */

static bool read_input(loader *l, const field *f, model *m)
{
    exchange *x = &l->x;
    form members = {0};
    integers shape = {0};
    if (f && (!json_read_members(x, f, &members) ||
              !form_allow(x, &members, "input", (const char *const[]){"dtype", "shape", NULL})))
        return false;
    const field *dtype = form_find(&members, "dtype"), *sizes = form_find(&members, "shape");
    if (!dtype || !sizes)
        return fail(x, SP_VALUE_ERROR, NULL, "a model needs an input with a dtype and a shape");
    if (!tensor_parse_dtype(x, dtype, &m->input.dtype) || !read_integers(x, sizes, &shape))
        return false;
    for (int i = 0; i < shape.count; i++) {
        if (!shape.is_list || shape.count > SP_MAX_RANK + 2 || shape.values[i] < -1 ||
            shape.values[i] == 0)
            return refuse_value(x, sizes, "a list of up to 5 sizes, each -1 or above 0");
        m->input.shape[m->input.rank++] = shape.values[i];
    }
    m->input.name = "input";
    m->input.typed = true;
    return form_find(&m->body, "dtype") || form_add(x, &m->body, *dtype);
}

static bool read_json(loader *l, text json, model *m)
{
    exchange *x = &l->x;
    field whole = {.name = "the file", .value = json, .origin = json.data};
    int64_t format = 0;
    if (!form_open_text(x, whole.name, &whole.value) || !json_read_members(x, &whole, &m->body) ||
        !read_integer(x, form_take(&m->body, "format"), &format))
        return false;
    if (format != FORMAT)
        return fail(x, SP_VALUE_ERROR, NULL,
                    format > FORMAT ? "its format is newer than this release reads"
                                    : "a model needs \"format\": 1");
    return read_input(l, form_take(&m->body, "input"), m);
}

/* ---- Trying it ---- */

/* Reads the model on an input whose open sizes are `scale` times typical ones. Without a layout to
 * tell the axes apart, all are as large as a spatial one. */
static bool open_at(loader *l, const model *m, int scale, pipeline *p)
{
    static const int64_t typical[] = {0, 4096, 256, 64};
    static const char zero[] = "0";
    tensor *input;
    if (!allocate(&l->x, input, 1))
        return false;
    *input = m->input;
    input->layout = NULL;
    input->data = zero; /* planning only asks whether there is some */
    const char *layout = m->input.layout;
    size_t rank = layout ? strlen(layout) - !!strchr(layout, 'N') - !!strchr(layout, 'C') : 3;
    for (int i = 0; i < input->rank; i++)
        if (input->shape[i] == -1)
            input->shape[i] = scale * (layout && strchr("NC", layout[i]) ? 1 : typical[rank]);
    return tensor_count(&l->x, input) &&
           model_open(&l->x, m, &(field){.name = "input", .binary = input}, p);
}

static bool find_layout(loader *l, model *m)
{
    pipeline p = {0};
    open_at(l, m, 1, &p); /* a later step may fail at a trial size that suits no layout */
    const char *layout = p.count > 0 ? p.nodes[0].value.layout : NULL;
    m->input.layout = layout ? keep(l, layout, strlen(layout)) : NULL;
    m->order = p.order;
    return m->input.layout != NULL;
}

/* A size of an output is open if it changes with the input's. */
static bool describe_outputs(loader *l, const pipeline *p, model *m)
{
    pipeline larger;
    bool compared = open_at(l, m, 2, &larger);
    const tensor *results = pipeline_results(p);
    m->output_count = p->output_count;
    m->outputs = results ? keep(l, results, (size_t)p->output_count * sizeof *results) : NULL;
    for (int i = 0; m->outputs && i < m->output_count; i++) {
        tensor *t = &m->outputs[i];
        t->name = keep(l, t->name, strlen(t->name));
        t->layout = keep(l, t->layout, strlen(t->layout));
        const tensor *other = compared ? &larger.outputs[i]->value : NULL;
        for (int axis = 0; axis < t->rank; axis++)
            if (!other || other->rank != t->rank || other->shape[axis] != t->shape[axis])
                t->shape[axis] = -1;
    }
    return m->outputs != NULL;
}

/* Also takes one use from each tensor that has been packed for good. */
static bool keep_lenders(loader *l, pipeline *p, model *m)
{
    m->lenders = arena_alloc(l->keeper, (size_t)p->step_count * sizeof(sp_plan *));
    bool fixed_channels = tensor_size(&m->input, 'C') != -1;
    for (const node *n = p->nodes; m->lenders && n < p->nodes + p->count; n++) {
        sp_plan *plan = n->call ? n->call->plan : NULL;
        m->work += plan ? sp_plan_work(plan) : 0;
        bool lends = plan && fixed_channels && sp_plan_is_resizable(plan);
        if (n->op)
            m->lenders[n->step] = lends ? plan : NULL;
        if (lends && n->filter_field >= 0)
            p->uses[n->filter_field]--;
        if (!lends)
            sp_plan_destroy(plan);
    }
    return m->lenders != NULL;
}

static bool keep_body(loader *l, const pipeline *p, model *m)
{
    m->body.fields = keep(l, m->body.fields, (size_t)m->body.count * sizeof(field));
    for (int i = 0; m->body.fields && i < m->body.count; i++) {
        field *f = &m->body.fields[i];
        const field *listed = f->binary ? form_find(&p->tensors, f->name) : NULL;
        f->name = keep(l, f->name, strlen(f->name));
        tensor *t = f->binary = listed ? keep(l, f->binary, sizeof *t) : NULL;
        if (!t)
            continue;
        t->name = f->name;
        if (p->uses[listed - p->tensors.fields] > 0)
            t->source.value.data = keep(l, t->source.value.data, t->source.value.size);
        else
            t->fill = NULL;
    }
    return l->keeper->state == ARENA_FINE;
}

/* Replaces a model of the same name. */
static void insert(loader *l, model *m)
{
    model **link = (model **)&l->config->models;
    while (*link && strcmp((*link)->name, m->name) < 0)
        link = &(*link)->next;
    m->next = *link && strcmp((*link)->name, m->name) == 0 ? (*link)->next : *link;
    *link = m;
}

/* `json` must last, and be followed by a NUL. */
static bool load_model(loader *l, text name, text json, const char *weights_path)
{
    model *m = keep(l, &(model){.name = keep(l, name.data, name.size)}, sizeof *m);
    const char *json_path = l->file;
    text weights;
    pipeline p;
    if (!m || !read_json(l, json, m))
        return false;
    if (weights_path) {
        l->file = weights_path;
        if (!file_read(l->x.arena, weights_path, &weights, &l->x.error))
            return false;
        if (!safetensors_detect(weights))
            return fail(&l->x, SP_VALUE_ERROR, NULL, "it is not a safetensors file%s",
                        text_starts(weights, "version https://git-lfs")
                            ? " but a Git LFS pointer; run git lfs pull"
                            : "");
        if (!safetensors_read(&l->x, &m->body, "weights", weights))
            return false;
        l->file = json_path;
    }
    if (!find_layout(l, m) || !open_at(l, m, 1, &p) || !pipeline_plan(&p, NULL, l->keeper) ||
        !json_list_check_unread(&l->x) || !describe_outputs(l, &p, m) || !keep_lenders(l, &p, m) ||
        !keep_body(l, &p, m))
        return false;
    insert(l, m);
    return true;
}

/* ---- Folders ---- */

static bool load_folder(loader *l, const char *parent, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    struct stat status;
    text json;
    arena_clear(l->x.arena);
    l->x.lists = NULL;
    const char *path = l->file = text_format(l->x.arena, "%s/%s", parent, name);
    if (name[0] == '.' || strcmp(name, "lost+found") == 0 || strcmp(name, "__MACOSX") == 0)
        return true;
    if (strcmp(name, "model.json") == 0)
        return fail(&l->x, SP_VALUE_ERROR, NULL,
                    "--models takes the folder that holds model folders, not a model's own");
    if (stat(path, &status) != 0)
        return fail(&l->x, SP_VALUE_ERROR, NULL, "%s", strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return true;
    if (name[strspn(name, plain)])
        return fail(&l->x, SP_VALUE_ERROR, NULL,
                    "a model's name may have only letters, digits, _, - and .");
    const char *weights = text_format(l->x.arena, "%s/weights.safetensors", path);
    l->file = text_format(l->x.arena, "%s/model.json", path);
    return file_read(l->keeper, l->file, &json, &l->x.error) &&
           load_model(l, text_of(name), json, lstat(weights, &status) == 0 ? weights : NULL);
}

static bool load_all(loader *l, const char *folder)
{
    for (const asset *file = assets; file->path; file++) {
        text path = text_of(l->file = file->path);
        if (text_starts(path, BUILT_IN) &&
            !load_model(
                l, text_between(path.data + strlen(BUILT_IN), text_end(path) - strlen(".json")),
                (text){file->data, file->size}, NULL))
            return false;
    }
    struct dirent **entries = NULL;
    int count = folder ? scandir(l->file = folder, &entries, NULL, alphasort) : 0;
    bool loaded = count >= 0 || fail(&l->x, SP_VALUE_ERROR, NULL, "%s", strerror(errno));
    for (int i = 0; i < count; i++) {
        loaded = loaded && load_folder(l, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return loaded;
}

bool models_load(api_config *config, const char *folder, arena *keeper, sp_error *error)
{
    pool scratch_pool;
    pool_init(&scratch_pool, SIZE_MAX / 4);
    arena scratch = {.pool = &scratch_pool};
    api_config unlimited = {
        .max_tensor = INT64_MAX, .max_work = INFINITY, .thread_count = config->thread_count};
    loader l = {{&unlimited, &(api_request){0}, .arena = &scratch}, config, keeper};
    json_use_arena(&scratch);
    bool loaded = load_all(&l, folder);
    json_use_arena(NULL);
    if (scratch.state != ARENA_FINE || keeper->state != ARENA_FINE)
        loaded = fail(&l.x, SP_NO_MEMORY, NULL, "out of memory");
    for (char *c = l.x.error.message; *c; c++) /* it quotes the file, and goes to a terminal */
        *c = (char)((unsigned char)*c < ' ' ? ' ' : *c);
    if (!loaded)
        sp_fail(error, l.x.error.code, NULL, "%s%s%s",
                strstr(l.x.error.message, l.file) ? "" : l.file,
                strstr(l.x.error.message, l.file) ? "" : ": ", l.x.error.message);
    arena_clear(&scratch);
    pool_destroy(&scratch_pool);
    return loaded;
}
