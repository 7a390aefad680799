/* Finds the models in the folder that --models names, and the files of one model. */
#ifndef API_MODELS_FOLDER_H
#define API_MODELS_FOLDER_H

#include "api/request/job.h"

/* Where one model lies. */
typedef struct model_place {
    const char *name;
    const char *path; /* of its folder, or of its file if it has no folder */
    bool is_folder;
    struct model_place *next;
} model_place;

/* Lists the models in `parent`. On failure *culprit_out is the path that the error is about. */
bool folder_list_models(api_job *job, const char *parent, model_place **first_out,
                        const char **culprit_out);

/* Returns the path of the ONNX or TFLite file in a model's folder, or NULL if there is none. If the
 * file lies in a numbered folder, *version_out becomes that number. */
const char *folder_find_model_file(arena *a, const char *folder, const char **version_out);

/* The name that a model file has where its shorter one is taken. */
const char *folder_name_with_extension(arena *a, const model_place *place);

/* Whether anything has that path, even a broken link. */
bool folder_has(const char *path);

/* Begins at 0, and differs if the same files are read again after one was written or replaced. */
typedef uint64_t file_stamp;

/* Reads a file, and adds it to the stamp. Refuses a pipe or a device, which might never end. */
bool folder_read_file(api_job *job, const char *path, file_stamp *stamp, text *contents_out);

#endif
