/* multipart/form-data. The boundary is taken from the first delimiter line, which also serves
 * clients that set the Content-Type by hand and leave it out. */
#include "codecs.h"

#include <strings.h>

enum { LONGEST_DELIMITER = 2 + 70 };

static bool starts_ignoring_case(text t, const char *prefix)
{
    return t.size >= strlen(prefix) && strncasecmp(t.data, prefix, strlen(prefix)) == 0;
}

bool multipart_detect(text body, const char *content_type)
{
    return text_starts(body, "--") ||
           (content_type && starts_ignoring_case(text_of(content_type), "multipart/") &&
            memmem(body.data, body.size, "\n--", 3));
}

/* The `name` parameter of a Content-Disposition line, quoted or not; its data is NULL if absent. */
static text name_parameter(text line)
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
        if (key.size == 4 && starts_ignoring_case(key, "name"))
            return value;
    }
    return (text){0};
}

static bool read_part(exchange *x, form *f, text part, const char *origin)
{
    const char *start = part.data;
    text name = {0};
    for (text line; (line = text_trim(text_split(&part, '\n'))).size > 0;)
        if (starts_ignoring_case(line, "content-disposition:"))
            name = name_parameter(line);
    if (!name.data)
        return fail(x, API_BAD_REQUEST, NULL,
                    "the multipart part at byte %td has no name in a Content-Disposition header",
                    start - origin);
    return form_add_file(x, f, text_copy(x->arena, name), part);
}

bool multipart_read(exchange *x, form *f, text body)
{
    text rest = body, first;
    do
        first = text_split(&rest, '\n');
    while (!text_starts(first, "--") && rest.size > 0);
    const char *newline = first.size > 0 && text_end(first)[-1] == '\r' ? "\r\n" : "\n";
    first = text_trim(first);
    if (first.size < 3 || first.size > LONGEST_DELIMITER)
        return fail(x, API_BAD_REQUEST, NULL,
                    "the multipart boundary at byte %td must have 1 to 70 characters",
                    first.data - body.data);
    text delimiter = text_of(text_format(x->arena, "%s%.*s", newline, (int)first.size, first.data));

    for (text search = rest; delimiter.size > 0;) {
        const char *found = memmem(search.data, search.size, delimiter.data, delimiter.size);
        if (!found)
            break;
        search = text_between(found + delimiter.size, text_end(body));
        bool last = text_starts(search, "--");
        if (!last && (search.size == 0 || !is_space(search.data[0])))
            continue; /* content that only begins like the delimiter */
        if (!read_part(x, f, text_between(rest.data, found), body.data))
            return false;
        if (last)
            return true;
        text_split(&search, '\n');
        rest = search;
    }
    return fail(x, API_BAD_REQUEST, NULL,
                "the multipart body ends at byte %zu without its closing boundary", body.size);
}
