/* .npz: a zip archive of .npy files. Only their headers are unpacked at first. A tensor's values
 * are unpacked when it is used, after its size has been checked against the limits. */
#include "api/formats/npz.h"

#include "api/formats/foreign.h"
#include "api/formats/npy.h"
#include "api/formats/zip.h"

#define SUFFIX ".npy"

static bool fill(api_job *job, tensor *t)
{
    text file;
    size_t size = tensor_bytes(t).size;
    if (!job_check_tensor_size(job, t->name, t->name, t->count, t->dtype))
        return false;
    if (size > (size_t)job->limits->max_body)
        return FAIL(job, SP_TOO_LARGE, t->name,
                    "%s would unpack to %zu bytes, over the limit of %" PRId64 " (--max-body)",
                    t->name, size, job->limits->max_body);
    if (!zip_unpack(job, t->reader, &file))
        return false;
    if (!tensor_set_bytes(job, t, (text){text_end(file) - size, size}))
        return false;
    return t->fill(job, t);
}

static bool read_entry(api_job *job, const zip_entry *entry, tensor *t)
{
    size_t header_size;
    t->name = text_copy(job->arena, (text){entry->name, strlen(entry->name) - strlen(SUFFIX)});
    if (!npy_read_header(job, t, entry->head, &header_size))
        return false;
    if (t->unknown_type) /* a file may hold tensors that nothing uses */
        return true;
    if (!tensor_check_bytes(job, t, entry->size - header_size))
        return false;
    t->typed = true;
    t->reader = entry;
    t->fill = fill;
    return true;
}

static bool check_names(api_job *job, const char *name, const zip_entry *entries, int count)
{
    const char *stray = NULL;
    for (int i = count - 1; i >= 0; i--) {
        const foreign_format *known = foreign_find_by_member(entries[i].name);
        if (known)
            return foreign_refuse(job, name, known);
        if (!text_ends(text_of(entries[i].name), SUFFIX))
            stray = entries[i].name;
    }
    if (stray)
        return FAIL(job, API_BAD_REQUEST, name,
                    "%s is a zip archive but no .npz file, since it holds %s", name,
                    text_excerpt(job->arena, text_of(stray)));
    return count > 0 || FAIL(job, API_BAD_REQUEST, name, "%s is an empty zip archive", name);
}

bool npz_read(api_job *job, form *f, const char *name, text bytes)
{
    zip_entry *entries;
    tensor *tensors;
    int count;
    if (!zip_list(job, name, bytes, &entries, &count))
        return false;
    if (!check_names(job, name, entries, count))
        return false;
    if (!ALLOCATE(job, tensors, count))
        return false;
    for (int i = 0; i < count; i++) {
        if (!read_entry(job, &entries[i], &tensors[i]))
            return false;
        if (!form_add(job, f,
                      (field){.name = tensors[i].name, .archive = name, .binary = &tensors[i]}))
            return false;
    }
    return true;
}

const zip_member *npz_members(api_job *job, const tensor *tensors, int count)
{
    zip_member *members;
    if (!ALLOCATE(job, members, count))
        return NULL;
    for (int i = 0; i < count; i++) {
        members[i].name = text_format(job->arena, "%s" SUFFIX, tensors[i].name);
        members[i].contents.arena = job->arena;
        npy_write(&members[i].contents, &tensors[i]);
    }
    return members;
}
