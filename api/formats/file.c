/* Tells a file's format by its first bytes, and turns text that a person typed into JSON. */
#include "api/formats/file.h"

#include "api/base/numbers.h"
#include "api/base/writer.h"
#include "api/formats/npy.h"
#include "api/formats/picture.h"
#include "api/formats/safetensors.h"
#include "api/request/json.h"

#include <strings.h>

enum { LONGEST_TYPED_VALUE = 4096, WORK_PER_TYPED_BYTE = 4096 };

/* Returns the JSON for a bare word, a number or a list with commas, such as SAME or 2,2. */
static const char *typed_to_json(api_job *job, text value)
{
    static const char *const literals[] = {"true", "false", "null"};
    const char *word = text_copy(job->arena, value);
    for (int i = 0; i < COUNT_OF(literals); i++)
        if (strcasecmp(word, literals[i]) == 0)
            return literals[i];
    if (text_is_number(value))
        return word;
    if (!strchr(word, ','))
        return json_print(cJSON_CreateString(word));

    if (value.size > 2 && word[0] == '(' && word[value.size - 1] == ')') /* a Python tuple */
        value = (text){value.data + 1, value.size - 2};
    writer list = {.arena = job->arena};
    while (value.size > 0) {
        writer_puts(&list, list.size ? "," : "[");
        writer_puts(&list, typed_to_json(job, text_trim(text_split(&value, ','))));
    }
    writer_puts(&list, "]");
    return writer_join(&list).data;
}

bool form_add_typed(api_job *job, form *f, const char *name, text value)
{
    const char *origin = value.data;
    if (!form_open_text(job, name, &value))
        return false;
    if (!text_starts(value, "[") && !text_starts(value, "{") && !text_starts(value, "\"")) {
        if (value.size > LONGEST_TYPED_VALUE || memchr(value.data, '\0', value.size))
            return FAIL(job, API_BAD_REQUEST, name,
                        "%s is not JSON, a word, a list or " FILE_FORMATS,
                        text_excerpt(job->arena, text_of(name)));
        if (!job_charge_work(job, (double)value.size * WORK_PER_TYPED_BYTE))
            return false;
        value = text_of(typed_to_json(job, value));
        origin = value.data;
    }
    return form_add(job, f, (field){.name = name, .value = value, .origin = origin});
}

bool file_is_binary(text bytes)
{
    return npy_detect(bytes) || safetensors_detect(bytes) || picture_detect(bytes);
}

bool form_add_file(api_job *job, form *f, const char *name, text bytes)
{
    if (!file_is_binary(bytes))
        return form_add_typed(job, f, name, bytes);
    if (!npy_detect(bytes) && !picture_detect(bytes))
        return safetensors_read(job, f, name, bytes);
    tensor *t;
    if (!ALLOCATE(job, t, 1))
        return false;
    t->name = name;
    bool read = npy_detect(bytes) ? npy_read(job, t, bytes) : picture_read(job, t, bytes);
    if (!read)
        return false;
    return form_add(job, f, (field){.name = name, .binary = t});
}
