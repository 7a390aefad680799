/* multipart/form-data. The boundary is taken from the first delimiter line, which also serves
 * clients that set the Content-Type by hand and leave it out. */
#include "api/http/multipart.h"
#include "api/formats/file.h"
#include "api/request/scan.h"

#include <strings.h>

enum { LONGEST_DELIMITER = 2 + 70, LONGEST_LINE = 64 << 10 };

/* Takes the next line off `rest`. Only as much of a long line is returned as a header may have. */
static text take_line(api_job *job, text *rest)
{
    const char *end = text_end(*rest), *newline = scan_for(job, *rest, text_of("\n"));
    text line = text_between(rest->data, newline ? newline : end);
    *rest = text_between(newline ? newline + 1 : end, end);
    return (text){line.data, line.size < LONGEST_LINE ? line.size : LONGEST_LINE};
}

static bool starts_ignoring_case(text t, const char *prefix)
{
    return t.size >= strlen(prefix) && strncasecmp(t.data, prefix, strlen(prefix)) == 0;
}

bool multipart_detect(api_job *job, text body, const char *content_type)
{
    return text_starts(body, "--") ||
           (content_type && starts_ignoring_case(text_of(content_type), "multipart/") &&
            scan_for(job, body, text_of("\n--")));
}

/* A parameter of a Content-Disposition line, quoted or not; its data is NULL if absent. */
static text find_parameter(text line, const char *name)
{
    text_split(&line, ';');
    while (line.size > 0) {
        text key = text_trim(text_split(&line, '=')), value;
        line = text_trim(line);
        if (text_starts(line, "\"")) {
            text_split(&line, '"');
            value = text_split(&line, '"');
            text_split(&line, ';');
        } else {
            value = text_trim(text_split(&line, ';'));
        }
        if (text_equals_ignoring_case(key, text_of(name)))
            return value;
    }
    return (text){0};
}

static bool read_part(api_job *job, form *f, text part, const char *origin)
{
    const char *start = part.data;
    text disposition = text_of("");
    for (;;) {
        text line = text_trim(take_line(job, &part));
        if (line.size == 0) /* an empty line ends the part's headers */
            break;
        if (starts_ignoring_case(line, "content-disposition:"))
            disposition = line;
    }
    text name = find_parameter(disposition, "name");
    if (!name.data)
        return FAIL(job, API_BAD_REQUEST, NULL,
                    "the multipart part at byte %td has no name in a Content-Disposition header",
                    start - origin);
    /* A browser sends a file input that was left alone as an empty part with an empty filename. */
    if (part.size == 0 && find_parameter(disposition, "filename").size == 0)
        return form_add_typed(job, f, text_copy(job->arena, name), part);
    return form_add_file(job, f, text_copy(job->arena, name), part);
}

bool multipart_read(api_job *job, form *f, text body)
{
    text rest = body, first;
    do
        first = take_line(job, &rest);
    while (!text_starts(first, "--") && rest.size > 0);
    const char *newline = first.size > 0 && text_end(first)[-1] == '\r' ? "\r\n" : "\n";
    first = text_trim(first);
    if (first.size < 3 || first.size > LONGEST_DELIMITER)
        return FAIL(job, API_BAD_REQUEST, NULL,
                    "the multipart boundary at byte %td must have 1 to 70 characters",
                    first.data - body.data);
    text delimiter =
        text_of(text_format(job->arena, "%s%.*s", newline, (int)first.size, first.data));

    for (text search = rest; delimiter.size > 0;) {
        const char *found = scan_for(job, search, delimiter);
        if (!found)
            break;
        search = text_between(found + delimiter.size, text_end(body));
        bool last = text_starts(search, "--");
        if (!last && (search.size == 0 || !is_space(search.data[0])))
            continue; /* content that only begins like the delimiter */
        if (!read_part(job, f, text_between(rest.data, found), body.data))
            return false;
        if (last)
            return true;
        take_line(job, &search);
        rest = search;
    }
    return FAIL(job, API_BAD_REQUEST, NULL,
                "the multipart body ends at byte %zu without its closing boundary", body.size);
}
