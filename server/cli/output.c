#include "server/cli/output.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_choose_format(api_job *job, const char *path, format *format_out)
{
    const char *dot = path ? strrchr(basename(path), '.') : NULL;
    *format_out = !path && isatty(STDOUT_FILENO) ? FORMAT_TEXT : FORMAT_JSON;
    if (dot && !reply_format_of_extension(dot + 1, format_out))
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "the extension of %s names no format; add --format, such as --format npy",
                    path);
    return true;
}

static bool write_parts(FILE *file, const writer *body)
{
    for (int i = 0; i < body->count; i++)
        fwrite(body->parts[i].data, 1, body->parts[i].size, file);
    return fflush(file) == 0 && !ferror(file);
}

static bool write_file(api_job *job, const char *path, const writer *body)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return FAIL(job, SP_VALUE_ERROR, NULL, "cannot write %s: %s", path, strerror(errno));
    bool written = write_parts(file, body);
    written = fclose(file) == 0 && written;
    if (written)
        return true;
    int cause = errno;
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path); /* or make would take half a file for an up-to-date one */
    return FAIL(job, SP_VALUE_ERROR, NULL, "cannot write %s: %s", path, strerror(cause));
}

bool output_write(api_job *job, const char *path, const api_reply *reply)
{
    if (path)
        return write_file(job, path, &reply->body);
    if (reply_format_is_binary(reply->format) && isatty(STDOUT_FILENO))
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "%s is binary, and would garble the terminal; add -o FILE",
                    reply_format_name(reply->format));
    if (!write_parts(stdout, &reply->body))
        return FAIL(job, SP_VALUE_ERROR, NULL, "cannot write the reply: %s", strerror(errno));
    return true;
}
