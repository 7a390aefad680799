/* A line's number is its class, so an empty line counts, unless only empty ones follow it. */
#include "api/models/labels.h"

#include "api/request/arguments.h"
#include "api/request/json.h"

#include <unistr.h>

enum { MOST_LABELS = 1 << 20, LONGEST_LABEL = 1024 };

/* Lines end as on Unix, on Windows or on the old Mac OS. */
static text take_line(text *rest)
{
    const char *end = rest->data;
    while (end < text_end(*rest) && *end != '\n' && *end != '\r' &&
           end - rest->data <= LONGEST_LABEL)
        end++;
    text line = text_between(rest->data, end);
    *rest = text_between(end, text_end(*rest));
    size_t ending = text_starts(*rest, "\r\n") ? 2 : rest->size > 0;
    *rest = text_between(end + ending, text_end(*rest));
    return line;
}

static bool check_line(api_job *job, text line, int64_t number)
{
    if (number > MOST_LABELS)
        return FAIL(job, SP_TOO_LARGE, "labels", "there are more than %d labels", MOST_LABELS);
    if (line.size > LONGEST_LABEL)
        return FAIL(job, SP_VALUE_ERROR, "labels",
                    "line %" PRId64 " of the labels has more than %d bytes; put one label on each "
                    "line",
                    number, LONGEST_LABEL);
    if (memchr(line.data, '\0', line.size) || u8_check((const uint8_t *)line.data, line.size))
        return FAIL(job, SP_VALUE_ERROR, "labels",
                    "line %" PRId64 " of the labels is not UTF-8; save the file as UTF-8", number);
    return job_tick(job, (int64_t)line.size + 1);
}

/* Labels are shown on terminals, so control characters become spaces. */
static const char *copy_label(api_job *job, text label)
{
    char *copy = (char *)text_copy(job->arena, text_trim(label));
    for (char *c = copy; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
    return copy;
}

bool labels_read(api_job *job, text file, labels *labels_out)
{
    labels l = {0};
    file = text_without_bom(file);
    int64_t lines = 0;
    for (text rest = file; rest.size > 0;) {
        text line = take_line(&rest);
        if (!check_line(job, line, ++lines))
            return false;
        if (text_trim(line).size > 0)
            l.count = lines;
    }
    if (l.count == 0)
        return FAIL(job, SP_VALUE_ERROR, "labels", "the file of labels is empty");
    if (!ALLOCATE(job, l.names, l.count))
        return false;
    for (int64_t i = 0; i < l.count; i++) {
        text line = take_line(&file);
        l.names[i] = copy_label(job, line);
        if (!job_tick(job, (int64_t)line.size + 1))
            return false;
    }
    *labels_out = l;
    return true;
}

bool labels_read_field(api_job *job, const field *f, labels *labels_out)
{
    if (!f)
        return true;
    if (f->file.data)
        return labels_read(job, f->file, labels_out);
    form each = {0};
    if (!text_starts(f->value, "["))
        return refuse_type(job, f, "a file with a label on each line, or a list of strings");
    if (!json_read_elements(job, f, MOST_LABELS, &each))
        return false;
    labels l = {.count = each.count};
    if (!ALLOCATE(job, l.names, l.count))
        return false;
    for (int i = 0; i < each.count; i++) {
        const char *name = "";
        if (!read_string(job, &each.fields[i], &name))
            return false;
        if (!check_line(job, text_of(name), i + 1))
            return false;
        l.names[i] = copy_label(job, text_of(name));
    }
    *labels_out = l;
    return true;
}
