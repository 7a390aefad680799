#include "server/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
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

bool output_takes_files(const char *path)
{
    struct stat status;
    if (!path)
        return false;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
}

static bool write_parts(FILE *file, const writer *body)
{
    for (int i = 0; i < body->count; i++)
        fwrite(body->parts[i].data, 1, body->parts[i].size, file);
    return fflush(file) == 0 && !ferror(file);
}

static bool write_archive(api_job *job, FILE *file, const api_reply *reply)
{
    static char buffer[128 << 10]; /* the library's pieces are unaligned, which slows the kernel */
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    return zip_write_file(job, file, reply->files, reply->file_count);
}

/* Writing to reserved space is faster. If this fails, as it does on a pipe, nothing is lost. */
static void reserve_space(FILE *file, const api_reply *reply)
{
    size_t size = reply->body.size;
    for (int i = 0; reply->files && i < reply->file_count; i++)
        size += reply->files[i].contents.size;
    (void)fallocate(fileno(file), FALLOC_FL_KEEP_SIZE, 0, (off_t)size);
}

static bool write_file(api_job *job, const char *path, const api_reply *reply)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return FAIL(job, SP_VALUE_ERROR, NULL, "cannot write %s: %s", path, strerror(errno));
    reserve_space(file, reply);
    bool written = reply->files ? write_archive(job, file, reply) : write_parts(file, &reply->body);
    written = fclose(file) == 0 && written;
    if (written)
        return true;
    int cause = errno;
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path); /* or make would take half a file for an up-to-date one */
    return FAIL(job, SP_VALUE_ERROR, NULL, "cannot write %s: %s", path, strerror(cause));
}

/* Counts all that is not a folder, at any depth, but stops past `most`. */
static int count_files(const char *folder, int most)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL},
                         FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int count = 0;
    for (FTSENT *entry; walk && count <= most && (entry = fts_read(walk));)
        count += entry->fts_level > 0 && entry->fts_info != FTS_D && entry->fts_info != FTS_DP;
    if (walk)
        fts_close(walk);
    return count;
}

/* Makes each folder on the way to the file. Writing the file reports any failure. */
static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static bool write_folder(api_job *job, const char *folder, const api_reply *reply)
{
    char **paths;
    int replaced = 0;
    if (!ALLOCATE(job, paths, reply->file_count))
        return false;
    for (int i = 0; i < reply->file_count; i++) {
        if (!ALLOCATE(job, paths[i], strlen(folder) + strlen(reply->files[i].name) + 2))
            return false;
        stpcpy(stpcpy(stpcpy(paths[i], folder), "/"), reply->files[i].name);
        replaced += access(paths[i], F_OK) == 0;
    }
    if (count_files(folder, replaced) > replaced)
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "%s holds files that are not part of this suite; remove it, or name another "
                    "folder",
                    folder);
    for (int i = 0; i < reply->file_count; i++) {
        make_parents(paths[i]);
        if (!write_file(job, paths[i], &(api_reply){.body = reply->files[i].contents}))
            return false;
    }
    return true;
}

bool output_write(api_job *job, const char *path, const api_reply *reply)
{
    if (reply->files && reply->format == FORMAT_ZIP && !text_ends(text_of(path), ".zip"))
        return write_folder(job, path, reply);
    if (path)
        return write_file(job, path, reply);
    if (reply_format_is_binary(reply->format) && isatty(STDOUT_FILENO))
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "%s is binary, and would garble the terminal; add -o FILE",
                    reply_format_name(reply->format));
    if (!write_parts(stdout, &reply->body))
        return FAIL(job, SP_VALUE_ERROR, NULL, "cannot write the reply: %s", strerror(errno));
    return true;
}
