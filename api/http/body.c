/* Tells the format of a request's body, and adds its fields to the form. */
#include "api/http/body.h"

#include "api/formats/contents.h"
#include "api/formats/file.h"
#include "api/formats/foreign.h"
#include "api/formats/picture.h"
#include "api/http/multipart.h"
#include "api/request/json.h"
#include "api/request/scan.h"

enum { SEARCHED_FOR_A_PART = 1024 };

/* Whether the query gives a tensor, so that the request may need no body. */
static bool gives_tensor(const form *f)
{
    for (int i = 0; i < f->count; i++)
        if (text_ends(text_of(f->fields[i].name), ".shape"))
            return true;
    return form_find(f, "input");
}

/* Whether the body is a JSON object or a multipart form, and not a raw dump that begins like one.
 * `opened` is the body without the white space at its ends. */
static bool holds_fields(api_job *job, const form *f, text opened, const char *content_type)
{
    bool may_be_dump = form_find(f, "input.dtype") && form_find(f, "input.shape");
    if (text_starts(opened, "{"))
        return !may_be_dump || (contents_are_text(opened) && text_ends(opened, "}"));
    if (!multipart_detect(job, opened, content_type))
        return false;
    size_t searched = opened.size < SEARCHED_FOR_A_PART ? opened.size : SEARCHED_FOR_A_PART;
    return !may_be_dump || memmem(opened.data, searched, "form-data", strlen("form-data"));
}

static bool has_line_end(api_job *job, text body)
{
    return scan_for(job, body, text_of("\n")) || scan_for(job, body, text_of("\r"));
}

/* curl -d drops NULs and line ends from a file, and labels what is left as a web form. */
static bool may_have_lost_bytes(api_job *job, text body, const char *content_type)
{
    if (!content_type || strcasecmp(content_type, "application/x-www-form-urlencoded") != 0)
        return false;
    return !scan_for(job, body, (text){"", 1}) && !has_line_end(job, body);
}

/* Refuses text that cannot be the input. */
static bool check_text(api_job *job, text body)
{
    text opened = body;
    if (!strip_text_file(job, NULL, &opened))
        return false;
    if (!contents_are_text(body) || foreign_find(body))
        return true;
    ptrdiff_t offset = opened.data - body.data;
    if (text_starts(opened, "'"))
        return FAIL(job, API_BAD_REQUEST, NULL,
                    "the body has a single quote at byte %td, which cmd.exe does not remove; put "
                    "the JSON in a file and send it with -d @FILE",
                    offset);
    bool is_list = text_starts(opened, "[");
    if (opened.size > 0 && !is_list &&
        (has_line_end(job, opened) || contents_resemble_numbers(body)))
        return true;
    return FAIL(job, API_BAD_REQUEST, NULL,
                "the body is %s at byte %td; send a JSON object, a multipart form, or a file that "
                "holds the input",
                opened.size == 0 ? "empty"
                : is_list        ? "a list"
                                 : "in no known format",
                offset);
}

/* Reads a body that is one file. */
static bool read_file(api_job *job, form *f, text body)
{
    bool may_be_dump = form_find(f, "input.shape");
    if (!may_be_dump && !contents_have_signature(body) && !check_text(job, body))
        return false;
    return form_add_file(job, f, "input", body) && form_finish(job, f);
}

/* Reads a file that may have been sent by curl -d, and says so if that would explain a failure. */
static bool read_suspect_file(api_job *job, form *f, text body)
{
    if (contents_resemble_numbers(body) && !text_starts(body, "[") && !form_find(f, "input.format"))
        return FAIL(job, API_BAD_REQUEST, "input",
                    "the body has no line end, and curl -d joins the lines of a file; send it by "
                    "--data-binary @FILE with a line end, or with Content-Type: text/csv");
    /* curl ends a line at its first NUL, so a safetensors file may be down to its index's length.
     */
    bool was_binary = form_find(f, "input.dtype") || contents_have_signature(body) ||
                      !contents_are_text(body) || (body.size > 0 && body.size <= 2);
    if (read_file(job, f, body))
        return true;
    if (!was_binary || job->error.code != API_BAD_REQUEST)
        return false;
    return FAIL(job, API_BAD_REQUEST, job->error.field,
                "%s. With curl, send a file by --data-binary @FILE: -d drops bytes",
                job->error.message);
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
        return form_finish(job, f) && read_pixels(job, f, body);
    bool is_binary = contents_have_signature(body);
    double work_per_byte = is_binary ? WORK_PER_BYTE_MOVED : WORK_PER_SCANNED_BYTE;
    if (!job_charge_work(job, (double)body.size * work_per_byte))
        return false;
    text opened = scan_trim(job, text_without_bom(body));
    if (!is_binary && !text_is_utf16(body) && holds_fields(job, f, opened, content_type)) {
        field whole = {.name = "the body", .value = opened, .origin = body.data};
        bool read = text_starts(opened, "{")
                        ? json_read_members(job, &whole, f)
                        : multipart_read(job, f, text_between(opened.data, text_end(body)));
        return read && form_finish(job, f);
    }
    bool is_empty = form_find(f, "input.dtype") ? body.size == 0 : opened.size == 0;
    if (is_empty && gives_tensor(f))
        return form_finish(job, f);
    if (may_have_lost_bytes(job, body, content_type))
        return read_suspect_file(job, f, body);
    return read_file(job, f, body);
}
