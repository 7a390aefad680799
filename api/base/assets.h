/* Files built into the binary. The Makefile lists them. */
#ifndef API_BASE_ASSETS_H
#define API_BASE_ASSETS_H

#include <stddef.h>
#include <string.h>

typedef struct asset {
    const char *path; /* in the source tree */
    const char *data; /* followed by a NUL */
    size_t size;
} asset;

extern const asset assets[]; /* ends with a NULL path */

static inline const asset *asset_find(const char *path)
{
    for (const asset *file = assets; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

#endif
