/* Keeps a request's fields in an array, in the order in which they came. */
#include "api/request/form.h"

#include "api/request/scan.h"

/* Names are compared one by one, which stays cheap up to this many. */
enum { MOST_FIELDS = 4096, WORK_PER_NAME = 256 };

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

bool form_add(api_job *job, form *f, field added)
{
    if (f->count == MOST_FIELDS)
        return FAIL(job, SP_TOO_LARGE, NULL, "at most %d names are read in one place", MOST_FIELDS);
    if (!job_charge_work(job, (double)f->count * WORK_PER_NAME))
        return false;
    const field *same = added.pending ? NULL : find(f, added.name);
    if (same && !same->pending)
        return FAIL(job, SP_VALUE_ERROR, added.name, "%s is given twice",
                    text_excerpt(job->arena, text_of(added.name)));
    if (f->count == f->capacity) {
        field *old = f->fields;
        f->capacity = 2 * f->capacity + 8;
        if (!ALLOCATE(job, f->fields, f->capacity))
            return false;
        for (int i = 0; i < f->count; i++)
            f->fields[i] = old[i];
    }
    if (!added.origin)
        added.origin = added.value.data;
    f->fields[f->count++] = added;
    return true;
}

bool form_check_names(api_job *job, const form *f, const char *what, const char *const *names)
{
    for (int i = 0; i < f->count; i++) {
        const char *const *name = names;
        while (*name && strcmp(*name, f->fields[i].name) != 0)
            name++;
        if (!*name)
            return FAIL(job, SP_VALUE_ERROR,
                        f->fields[i].owner ? f->fields[i].owner : f->fields[i].name,
                        "%s takes %s, not \"%s\"", what,
                        names[0] ? text_choices(job->arena, names) : "no arguments",
                        text_excerpt(job->arena, text_of(f->fields[i].name)));
    }
    return true;
}

bool strip_text_file(api_job *job, const char *name, text *t)
{
    if (text_is_utf16(*t))
        return FAIL(job, API_BAD_REQUEST, name,
                    "%s is UTF-16 from byte 0; save it as UTF-8 (in PowerShell, -Encoding utf8)",
                    name ? name : "the body");
    *t = scan_trim(job, text_without_bom(*t));
    return true;
}
