#include "server/cli/request.h"

#include "api/base/files.h"
#include "api/base/spelling.h"
#include "api/formats/file.h"
#include "api/layers/hints.h"
#include "api/models/load.h"
#include "api/models/model_file.h"
#include "api/request/arguments.h"
#include "api/request/json.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

/* What the subject turned out to be. */
typedef struct subject {
    const char *op;      /* also "layer" or "pipeline"; NULL for a model */
    const model *models; /* the first is the subject, if that is a model */
    text layer;          /* JSON for the argument `layer`; its data is NULL if there is none */
    text model_file;     /* likewise for the argument `model` */
} subject;

static bool read_file(api_job *job, command_request *r, const char *path, text *bytes_out)
{
    if (strcmp(path, "-") != 0)
        return file_read(job->arena, path, bytes_out, &job->error);
    if (r->has_read_stdin)
        return FAIL(job, SP_VALUE_ERROR, NULL, "standard input can be read only once");
    r->has_read_stdin = true;
    return file_read_stream(job->arena, stdin, "standard input", bytes_out, &job->error);
}

/* ---- The subject ---- */

static bool is_op(api_job *job, const char *name)
{
    const route *r = routes_find(text_format(job->arena, "/v1/%s", name)).route;
    return r && r->kind == ROUTE_COMPUTES && !strchr(name, '/');
}

static bool open_model_folder(api_job *job, const char *path, subject *s)
{
    bool loaded =
        models_load_one(path, job->limits->thread_count, job->arena, &s->models, &job->error);
    json_use_arena(job->arena);
    return loaded;
}

/* A request names its op, unless its members show that it is a layer or a pipeline. */
static bool open_request(api_job *job, text bytes, command_request *r, subject *s)
{
    field whole = {.name = "the file", .value = bytes, .origin = bytes.data};
    if (!strip_text_file(job, whole.name, &whole.value))
        return false;
    if (!text_starts(whole.value, "{"))
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "it is not a request, which is a JSON object, nor an ONNX or TFLite model; a "
                    "tensor's file goes after a flag, as in --input @FILE");
    form *members = &r->file_members;
    if (!json_read_members(job, &whole, members))
        return false;
    if (form_find(members, "class_name")) { /* the whole file is a serialized Keras layer */
        *members = (form){0};
        *s = (subject){.op = "layer", .layer = whole.value};
        return true;
    }
    s->op = form_find(members, "layer") ? "layer" : form_find(members, "steps") ? "pipeline" : NULL;
    if (!read_string(job, form_take(members, "op"), &s->op))
        return false;
    if (!s->op)
        return FAIL(job, SP_VALUE_ERROR, NULL, "it needs a member such as \"op\": \"conv2d\"");
    if (!is_op(job, s->op))
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "there is no op \"%s\"; samepad run --help lists them",
                    text_excerpt(job->arena, text_of(s->op)));
    return true;
}

static bool open_file(api_job *job, const char *path, command_request *r, subject *s)
{
    text bytes, name = text_of(path);
    if (!read_file(job, r, path, &bytes))
        return false;
    r->file = text_is(name, "-") ? "standard input" : path;
    /* A damaged model is known by its name, and gets the reader's message. */
    r->is_model =
        text_ends(name, ".onnx") || text_ends(name, ".tflite") || model_file_detect(bytes);
    if (!r->is_model)
        return open_request(job, bytes, r, s);
    *s = (subject){.op = "pipeline", .model_file = bytes};
    return true;
}

static bool open_path(api_job *job, const char *path, bool is_folder, command_request *r,
                      subject *s)
{
    if (is_folder)
        return open_model_folder(job, path, s);
    char *copy = (char *)text_copy(job->arena, text_of(path));
    if (strcmp(basename(copy), "model.json") == 0)
        return open_model_folder(job, dirname(copy), s);
    return open_file(job, path, r, s);
}

/* The last thing that a subject can be, so this also refuses an unknown one. */
static bool open_named_model(api_job *job, const char *name, const char *folder, subject *s)
{
    bool loaded =
        models_load(folder, job->limits->thread_count, job->arena, &s->models, &job->error);
    json_use_arena(job->arena);
    if (!loaded)
        return false;
    spelling guess = {.typed = text_of(name)};
    for (; s->models; s->models = s->models->next) {
        if (strcmp(s->models->name, name) == 0)
            return true;
        spelling_offer(&guess, s->models->name);
    }
    const char *op = hint_for_op(job->arena, guess.typed, (const char *const[]){"pipeline", NULL});
    if (op || guess.nearest)
        return FAIL(job, SP_VALUE_ERROR, NULL, "there is no op, model or file %s; did you mean %s?",
                    name, op ? op : guess.nearest);
    return FAIL(job, SP_VALUE_ERROR, NULL,
                "there is no op, model or file %s; samepad run --help lists the ops", name);
}

static bool open_subject(api_job *job, const char *typed, const char *models_folder,
                         command_request *r, subject *s)
{
    struct stat status;
    if (is_op(job, typed)) {
        s->op = typed;
        return true;
    }
    if (strcmp(typed, "-") == 0)
        return open_file(job, typed, r, s);
    if (stat(typed, &status) == 0)
        return open_path(job, typed, S_ISDIR(status.st_mode), r, s);
    if (!strpbrk(typed, "({"))
        return open_named_model(job, typed, models_folder, s);
    r->code = typed;
    s->op = "layer";
    s->layer = text_of(typed[0] == '{' ? typed : json_print(cJSON_CreateString(typed)));
    return true;
}

static bool open_route(api_job *job, const verb *v, const subject *s, command_request *r)
{
    const char *path =
        s->op ? text_format(job->arena, "/v1/%s%s", s->op, v->route_suffix)
              : text_format(job->arena, "/v1/models/%s%s", s->models->name, v->route_suffix);
    route_match match = routes_find(path);
    if (!match.route)
        return FAIL(job, SP_VALUE_ERROR, NULL, "%s takes one op or one line of code, not a %s",
                    v->name, s->op ? s->op : "model");
    r->route = match.route;
    return routes_open(job, path, &match, s->models, &r->input);
}

/* ---- The arguments ---- */

/* If the file is a model whose weights lie in a file beside it, this adds that one as NAME_data. A
 * report needs no weights, so it is left to the route to miss them. */
static bool add_external_data(api_job *job, const command *c, const char *name, const char *path,
                              text bytes, form *fields)
{
    const char *data_field = text_format(job->arena, "%s_data", name), *data_name;
    bool may_be_model = strcmp(name, "model") == 0 || strcmp(name, "candidate") == 0;
    if (!may_be_model || command_find_flag(c, data_field))
        return true;
    if (!model_file_name_data(job, bytes, &data_name))
        return FAIL(job, job->error.code, name, "%s", job->error.message);
    if (!data_name)
        return true;
    const char *folder = dirname((char *)text_copy(job->arena, text_of(path)));
    const char *data_path = text_format(job->arena, "%s/%s", folder, data_name);
    if (access(data_path, F_OK) != 0)
        return true;
    text data;
    if (!file_read(job->arena, data_path, &data, &job->error))
        return false;
    return form_add_file(job, fields, data_field, data);
}

static bool add_file(api_job *job, const command *c, const char *name, const char *path, text bytes,
                     form *fields)
{
    if (!form_add_file(job, fields, name, bytes))
        return false;
    return add_external_data(job, c, name, path, bytes, fields);
}

/* Hexadecimal words may look decimal, so only the file's name tells. */
static bool note_hex_file(api_job *job, const command *c, const command_flag *flag, form *fields)
{
    const char *member = text_format(job->arena, "%s.format", flag->name);
    if (!text_ends(text_of(flag->value), ".hex") || command_find_flag(c, member))
        return true;
    return form_add_typed(job, fields, member, text_of("hex"));
}

static bool add_flag(api_job *job, const command *c, const command_flag *flag, command_request *r)
{
    form *fields = &r->input.fields;
    if (!flag->value)
        return form_add_typed(job, fields, flag->name, text_of("true"));
    /* Over HTTP an empty value is an unused one. Here it is more likely an unset variable. */
    if (flag->value[0] == '\0' || strcmp(flag->value, "@") == 0)
        return FAIL(job, SP_VALUE_ERROR, NULL, "%s needs a value", flag->typed);
    if (flag->value[0] != '@')
        return form_add_typed(job, fields, flag->name, text_of(flag->value));
    text bytes;
    if (!read_file(job, r, flag->value + 1, &bytes))
        return false;
    if (bytes.size == 0)
        return FAIL(job, SP_VALUE_ERROR, NULL, "%s %s is empty", flag->typed, flag->value);
    if (!add_file(job, c, flag->name, flag->value + 1, bytes, fields))
        return false;
    return note_hex_file(job, c, flag, fields);
}

/* A flag takes the place of the member that has its name. */
static bool add_file_members(api_job *job, const command *c, command_request *r)
{
    for (int i = 0; i < r->file_members.count; i++) {
        const field *member = &r->file_members.fields[i];
        if (!command_find_flag(c, member->name) && !form_add(job, &r->input.fields, *member))
            return false;
    }
    return true;
}

bool request_open(api_job *job, const command *c, const char *models_folder, command_request *r)
{
    subject s = {0};
    if (!open_subject(job, c->subject, models_folder, r, &s) || !open_route(job, c->verb, &s, r))
        return false;
    field layer = {.name = "layer", .value = s.layer, .origin = s.layer.data};
    if (s.layer.data && !form_add(job, &r->input.fields, layer))
        return false;
    if (r->is_model && !add_file(job, c, "model", c->subject, s.model_file, &r->input.fields))
        return false;
    for (int i = 0; i < c->flag_count; i++)
        if (!add_flag(job, c, &c->flags[i], r))
            return false;
    if (!add_file_members(job, c, r))
        return false;
    return form_finish(job, &r->input.fields);
}
