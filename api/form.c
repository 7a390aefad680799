#include "form.h"

#include "codecs/codecs.h"
#include "codecs/json.h"
#include "codecs/numbers.h"
#include "images/image.h"
#include "scan.h"

#include <strings.h>

/* Names are compared one by one, which stays cheap up to this many. */
enum { MOST_FIELDS = 4096, LONGEST_TYPED_VALUE = 4096, WORK_PER_NAME = 256 };
enum { WORK_PER_TYPED_BYTE = 4096 };

static field *find(const form *f, const char *name)
{
    for (int i = 0; i < f->count; i++)
        if (f->fields[i].name[0] == name[0] && strcmp(f->fields[i].name, name) == 0)
            return &f->fields[i];
    return NULL;
}

const field *form_find(const form *f, const char *name)
{
    const field *found = find(f, name);
    return found && !field_is_null(found) ? found : NULL;
}

const field *form_take(form *f, const char *name)
{
    field *found = find(f, name);
    if (!found)
        return NULL;
    /* It moves just past the end of the list, where it stays valid until the next form_add(). */
    field taken = *found, *last = &f->fields[--f->count];
    memmove(found, found + 1, (size_t)(last - found) * sizeof *found);
    *last = taken;
    return field_is_null(last) ? NULL : last;
}

bool form_add(exchange *x, form *f, field added)
{
    if (f->count == MOST_FIELDS)
        return fail(x, SP_TOO_LARGE, NULL, "at most %d names are read in one place", MOST_FIELDS);
    if (!exchange_afford(x, (double)f->count * WORK_PER_NAME))
        return false;
    if (find(f, added.name))
        return fail(x, SP_VALUE_ERROR, added.name, "%s is given twice",
                    text_excerpt(x->arena, text_of(added.name)));
    if (f->count == f->capacity) {
        field *old = f->fields;
        f->capacity = 2 * f->capacity + 8;
        if (!allocate(x, f->fields, f->capacity))
            return false;
        for (int i = 0; i < f->count; i++)
            f->fields[i] = old[i];
    }
    f->fields[f->count++] = added;
    return true;
}

bool form_allow(exchange *x, const form *f, const char *what, const char *const *names)
{
    for (int i = 0; i < f->count; i++) {
        const char *const *name = names;
        while (*name && strcmp(*name, f->fields[i].name) != 0)
            name++;
        if (!*name)
            return fail(x, SP_VALUE_ERROR,
                        f->fields[i].owner ? f->fields[i].owner : f->fields[i].name,
                        "%s takes %s, not \"%s\"", what,
                        names[0] ? text_choices(x->arena, names) : "no arguments",
                        text_excerpt(x->arena, text_of(f->fields[i].name)));
    }
    return true;
}

/* Windows tools write UTF-16 unless asked, so that gets its name. */
bool form_open_text(exchange *x, const char *name, text *t)
{
    bool marked = text_starts(*t, "\xff\xfe") || text_starts(*t, "\xfe\xff");
    if (marked || (t->size >= 4 && (!t->data[0] != !t->data[1]) && (!t->data[2] != !t->data[3])))
        return fail(x, API_BAD_REQUEST, name,
                    "%s is UTF-16 from byte 0; save it as UTF-8 (in PowerShell, -Encoding utf8)",
                    name ? name : "the body");
    *t = scan_trim(x, text_without_bom(*t));
    return true;
}

static const char *typed_to_json(exchange *x, text value)
{
    static const char *const literals[] = {"true", "false", "null"};
    const char *word = text_copy(x->arena, value);
    for (int i = 0; i < COUNT_OF(literals); i++)
        if (strcasecmp(word, literals[i]) == 0)
            return literals[i];
    if (number_is_whole_text(value))
        return word;
    if (!strchr(word, ','))
        return json_print(cJSON_CreateString(word));

    if (value.size > 2 && word[0] == '(' && word[value.size - 1] == ')') /* a Python tuple */
        value = (text){value.data + 1, value.size - 2};
    writer list = {.arena = x->arena};
    while (value.size > 0) {
        writer_puts(&list, list.size ? "," : "[");
        writer_puts(&list, typed_to_json(x, text_trim(text_split(&value, ','))));
    }
    writer_puts(&list, "]");
    return writer_join(&list).data;
}

bool form_add_typed(exchange *x, form *f, const char *name, text value)
{
    const char *origin = value.data;
    if (!form_open_text(x, name, &value))
        return false;
    if (!text_starts(value, "[") && !text_starts(value, "{") && !text_starts(value, "\"")) {
        if (value.size > LONGEST_TYPED_VALUE || memchr(value.data, '\0', value.size))
            return fail(x, API_BAD_REQUEST, name, "%s is not JSON, a word, a list or " CODEC_FILES,
                        text_excerpt(x->arena, text_of(name)));
        if (!exchange_afford(x, (double)value.size * WORK_PER_TYPED_BYTE))
            return false;
        value = text_of(typed_to_json(x, value));
        origin = value.data;
    }
    return form_add(x, f, (field){.name = name, .value = value, .origin = origin});
}

static bool is_binary(text bytes)
{
    return npy_detect(bytes) || safetensors_detect(bytes) || picture_detect(bytes);
}

bool form_add_file(exchange *x, form *f, const char *name, text bytes)
{
    if (!is_binary(bytes))
        return form_add_typed(x, f, name, bytes);
    if (!npy_detect(bytes) && !picture_detect(bytes))
        return safetensors_read(x, f, name, bytes);
    tensor *t;
    if (!allocate(x, t, 1))
        return false;
    t->name = name;
    return (npy_detect(bytes) ? npy_read : picture_read)(x, t, bytes) &&
           form_add(x, f, (field){.name = name, .binary = t});
}

static bool read_text_body(exchange *x, form *f, text body)
{
    field whole = {.name = "the body", .value = body, .origin = body.data};
    if (!form_open_text(x, NULL, &whole.value))
        return false;
    if (text_starts(whole.value, "{"))
        return json_read_members(x, &whole, f);
    if (multipart_detect(x, whole.value, x->request->content_type))
        return multipart_read(x, f, text_between(whole.value.data, text_end(body)));
    if (whole.value.size == 0 && form_find(f, "input"))
        return true;
    if (text_starts(whole.value, "'"))
        return fail(x, API_BAD_REQUEST, NULL,
                    "the body has a single quote at byte %td, which cmd.exe does not remove; put "
                    "the JSON in a file and send it with -d @FILE",
                    whole.value.data - body.data);
    return fail(x, API_BAD_REQUEST, NULL,
                "the body is %s at byte %td; send a JSON object, a multipart form or " CODEC_FILES
                ". " CODEC_CURL_HINT,
                whole.value.size ? "in no known format" : "empty", whole.value.data - body.data);
}

/* Raw pixels have no first bytes to tell them by, so the query says. */
static bool read_pixels(exchange *x, form *f, text body)
{
    const field *width = form_take(f, "width"), *height = form_take(f, "height");
    tensor *t;
    if (!allocate(x, t, 1))
        return false;
    t->name = "input";
    return picture_read_rgba(x, t, body, width, height) &&
           form_add(x, f, (field){.name = t->name, .binary = t});
}

static bool read_body(exchange *x, form *f, text body)
{
    if (form_find(f, "width") || form_find(f, "height"))
        return read_pixels(x, f, body);
    if (!exchange_afford(x, (double)body.size *
                                (is_binary(body) ? WORK_PER_BYTE_MOVED : WORK_PER_SCANNED_BYTE)))
        return false;
    if (!is_binary(body))
        return read_text_body(x, f, body);
    if (form_add_file(x, f, "input", body))
        return true;
    /* Whatever the format, what curl -d leaves of a file has no NUL. */
    if (x->error.code == API_BAD_REQUEST && !scan_for(x, body, (text){"", 1}))
        return fail(x, API_BAD_REQUEST, x->error.field, "%s. " CODEC_CURL_HINT, x->error.message);
    return false;
}

bool form_read(exchange *x, form *f)
{
    const api_request *request = x->request;
    *f = (form){0};
    for (int i = 0; i < request->query_count; i++) {
        api_parameter parameter = request->query[i];
        if (parameter.name.size > 0 && !form_add_typed(x, f, parameter.name.data, parameter.value))
            return false;
    }
    text body;
    return inflate_body(x, &body) && read_body(x, f, body) && picture_read_options(x, f);
}
