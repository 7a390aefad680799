/* Reads a whole file or pipe into an arena. */
#include "api/base/files.h"

#include "api/base/writer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

bool file_read(arena *a, const char *path, text *contents_out, sp_error *error)
{
    FILE *file = fopen(path, "rbe");
    struct stat status = {0};
    writer w = {.arena = a};
    bool readable = file && fstat(fileno(file), &status) == 0;
    /* A regular file arrives in one part. A pipe has no size, and takes several. */
    for (size_t room = (size_t)status.st_size + 2; readable && !feof(file); room = 4096) {
        char *to = writer_reserve(&w, room);
        if (to) {
            writer_commit(&w, to + fread(to, 1, room - 1, file));
            *w.next = '\0';
        }
        readable = to && !ferror(file);
    }
    int cause = a->state == ARENA_FINE ? errno : ENOMEM;
    if (file)
        fclose(file);
    if (!readable)
        return sp_fail(error, SP_VALUE_ERROR, NULL, "cannot read %s: %s", path, strerror(cause));
    *contents_out = w.count == 1 ? w.parts[0] : writer_join(&w);
    return true;
}
