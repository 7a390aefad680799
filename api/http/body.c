/* Tells the format of a request's body, and adds its fields to the form. */
#include "api/http/body.h"
#include "api/formats/file.h"
#include "api/formats/picture.h"
#include "api/http/multipart.h"
#include "api/request/json.h"
#include "api/request/scan.h"

#define CURL_HINT "With curl, send a binary file by --data-binary @FILE: -d drops bytes"

static bool read_text_body(api_job *job, form *f, text body, const char *content_type)
{
    field whole = {.name = "the body", .value = body, .origin = body.data};
    if (!form_open_text(job, NULL, &whole.value))
        return false;
    if (text_starts(whole.value, "{"))
        return json_read_members(job, &whole, f);
    if (multipart_detect(job, whole.value, content_type))
        return multipart_read(job, f, text_between(whole.value.data, text_end(body)));
    if (whole.value.size == 0 && form_find(f, "input"))
        return true;
    if (text_starts(whole.value, "'"))
        return FAIL(job, API_BAD_REQUEST, NULL,
                    "the body has a single quote at byte %td, which cmd.exe does not remove; put "
                    "the JSON in a file and send it with -d @FILE",
                    whole.value.data - body.data);
    return FAIL(job, API_BAD_REQUEST, NULL,
                "the body is %s at byte %td; send a JSON object, a multipart form or " FILE_FORMATS
                ". " CURL_HINT,
                whole.value.size ? "in no known format" : "empty", whole.value.data - body.data);
}

/* Reads a body of raw RGBA pixels. They have no header, so the query gives their width and height.
 */
static bool read_pixels(api_job *job, form *f, text body)
{
    const field *width = form_take(f, "width"), *height = form_take(f, "height");
    tensor *t;
    if (!ALLOCATE(job, t, 1))
        return false;
    t->name = "input";
    if (!picture_read_rgba(job, t, body, width, height))
        return false;
    return form_add(job, f, (field){.name = t->name, .binary = t});
}

bool body_read(api_job *job, form *f, text body, const char *content_type)
{
    if (form_find(f, "width") || form_find(f, "height"))
        return read_pixels(job, f, body);
    bool is_binary = file_is_binary(body);
    double work_per_byte = is_binary ? WORK_PER_BYTE_MOVED : WORK_PER_SCANNED_BYTE;
    if (!job_charge_work(job, (double)body.size * work_per_byte))
        return false;
    if (!is_binary)
        return read_text_body(job, f, body, content_type);
    if (form_add_file(job, f, "input", body))
        return true;
    /* curl -d drops every NUL, so a damaged binary file without one was probably sent that way. */
    if (job->error.code == API_BAD_REQUEST && !scan_for(job, body, (text){"", 1}))
        return FAIL(job, API_BAD_REQUEST, job->error.field, "%s. " CURL_HINT, job->error.message);
    return false;
}
