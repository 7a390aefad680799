/* Reads a whole file or pipe into an arena. */
#include "api/base/files.h"

#include "api/base/writer.h"

#include <errno.h>
#include <sys/stat.h>

enum { PIPE_BYTES = 64 << 10 };

static bool refuse(const char *name, int cause, sp_error *error)
{
    return sp_fail(error, SP_VALUE_ERROR, NULL, "cannot read %s: %s", name, strerror(cause));
}

bool file_read_stream(arena *a, FILE *file, const char *name, text *contents_out, sp_error *error)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return refuse(name, errno, error);
    /* A regular file arrives in one part. A pipe has no size, and takes several. */
    writer w = {.arena = a};
    for (size_t room = (size_t)status.st_size + 2; !feof(file); room = PIPE_BYTES) {
        char *to = writer_reserve(&w, room);
        if (!to)
            return refuse(name, ENOMEM, error);
        writer_commit(&w, to + fread(to, 1, room - 1, file));
        *w.next = '\0';
        if (ferror(file))
            return refuse(name, errno, error);
    }
    *contents_out = w.count == 1 ? w.parts[0] : writer_join(&w);
    return true;
}

bool file_read(arena *a, const char *path, text *contents_out, sp_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return refuse(path, errno, error);
    bool read = file_read_stream(a, file, path, contents_out, error);
    fclose(file);
    return read;
}
