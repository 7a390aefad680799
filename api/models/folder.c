#include "api/models/folder.h"

#include "api/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *const extensions[] = {".onnx", ".tflite"};

static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

/* ---- Files ---- */

bool folder_has(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A stamp is a polynomial hash, with the 64-bit prime of FNV as its base. */
static void add_to_stamp(const char *path, file_stamp *stamp)
{
    struct stat status = {0};
    stat(path, &status);
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec};
    for (int i = 0; i < COUNT_OF(facts); i++)
        *stamp = *stamp * 0x100000001b3 + (uint64_t)facts[i];
}

/* The file is stamped twice, since it may change while it is read. */
bool folder_read_file(api_job *job, const char *path, file_stamp *stamp, text *contents_out)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL(job, SP_VALUE_ERROR, NULL, "%s is not a plain file", path);
    add_to_stamp(path, stamp);
    bool read = file_read(job->arena, path, contents_out, &job->error);
    add_to_stamp(path, stamp);
    return read;
}

/* ---- One model's folder ---- */

/* Triton keeps an ONNX file that has external data in a folder called model.onnx. */
static const char *find_in(arena *a, const char *folder)
{
    for (int i = 0; i < COUNT_OF(extensions); i++) {
        const char *path = text_format(a, "%s/model%s", folder, extensions[i]);
        if (is_folder(path))
            path = text_format(a, "%s/model%s", path, extensions[i]);
        if (folder_has(path))
            return path;
    }
    return NULL;
}

static int is_version(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return name[0] != '0' && name[strspn(name, "0123456789")] == '\0';
}

/* As in Triton, the highest version is served. */
const char *folder_find_model_file(arena *a, const char *folder, const char **version_out)
{
    const char *path = find_in(a, folder);
    struct dirent **versions = NULL;
    for (int i = scandir(folder, &versions, is_version, versionsort) - 1; i >= 0; i--) {
        if (!path) {
            path = find_in(a, text_format(a, "%s/%s", folder, versions[i]->d_name));
            *version_out = path ? text_copy(a, text_of(versions[i]->d_name)) : *version_out;
        }
        free(versions[i]);
    }
    free(versions);
    return path;
}

/* ---- The folder of models ---- */

static int may_be_model(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return name[0] != '.' && strcmp(name, "lost+found") != 0 && strcmp(name, "__MACOSX") != 0;
}

/* Makes any name a model's, with _ for each byte that those may not have. */
static const char *make_name(arena *a, text name)
{
    char *copy = (char *)text_copy(a, name);
    for (char *c = copy; *c; c++)
        if (!strchr(name_characters, *c))
            *c = '_';
    return copy;
}

const char *folder_name_with_extension(arena *a, const model_place *place)
{
    return make_name(a, text_of(strrchr(place->path, '/') + 1));
}

/* A model file is named without its extension, unless a folder or a file of the other format would
 * have that name too. Returns NULL for any other file. */
static const char *name_file(arena *a, const char *parent, const char *file)
{
    const char *dot = strrchr(file, '.');
    text stem = text_between(file, dot ? dot : file);
    const char *twin = text_format(a, "%s/%s", parent, text_copy(a, stem));
    bool is_model = false, has_twin = is_folder(twin);
    for (int i = 0; dot && i < COUNT_OF(extensions); i++) {
        if (strcmp(dot, extensions[i]) == 0)
            is_model = true;
        else
            has_twin |= folder_has(text_format(a, "%s%s", twin, extensions[i]));
    }
    return is_model ? make_name(a, has_twin ? text_of(file) : stem) : NULL;
}

/* Leaves place->name NULL if the entry is no model. */
static bool examine(api_job *job, const char *parent, const char *entry, model_place *place)
{
    struct stat status;
    if (strcmp(entry, "model.json") == 0)
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "--models takes the folder that holds model folders, not a model's own");
    if (stat(place->path, &status) != 0)
        return FAIL(job, SP_VALUE_ERROR, NULL, "%s", strerror(errno));
    place->is_folder = S_ISDIR(status.st_mode);
    if (place->is_folder && entry[strspn(entry, name_characters)])
        return FAIL(job, SP_VALUE_ERROR, NULL,
                    "a model's name may have only letters, digits, _, - and .");
    place->name = place->is_folder ? text_copy(job->arena, text_of(entry))
                                   : name_file(job->arena, parent, entry);
    return true;
}

static bool list_entries(api_job *job, const char *parent, struct dirent **entries, int count,
                         model_place **link, const char **culprit_out)
{
    for (int i = 0; i < count; i++) {
        model_place *place;
        if (!ALLOCATE(job, place, 1))
            return false;
        *culprit_out = place->path = text_format(job->arena, "%s/%s", parent, entries[i]->d_name);
        if (!examine(job, parent, entries[i]->d_name, place))
            return false;
        if (place->name) {
            *link = place;
            link = &place->next;
        }
    }
    return true;
}

bool folder_list_models(api_job *job, const char *parent, model_place **first_out,
                        const char **culprit_out)
{
    struct dirent **entries = NULL;
    *first_out = NULL;
    *culprit_out = parent;
    int count = scandir(parent, &entries, may_be_model, alphasort);
    if (count < 0)
        return FAIL(job, SP_VALUE_ERROR, NULL, "%s", strerror(errno));
    bool listed = list_entries(job, parent, entries, count, first_out, culprit_out);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return listed;
}
