/* Serves the playground's files from the assets in the binary. */
#include "server/http/playground.h"

#include "api/base/assets.h"

#include <assert.h>
#include <stdio.h>

static const asset *find(const char *path)
{
    char name[64];
    if (strcmp(path, "/") == 0)
        path = "/web/index.html";
    else if (strcmp(path, "/docs") == 0)
        path = "/web/docs.html";
    if (!text_starts(text_of(path), "/web/"))
        return NULL;
    snprintf(name, sizeof name, "server%s", path);
    return asset_find(name);
}

bool playground_has(const char *path)
{
    return find(path) != NULL;
}

void playground_answer(const char *path, api_response *response)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"},
                                           {".js", "text/javascript; charset=utf-8"}};
    const asset *file = find(path);
    assert(file);
    int type = 0;
    while (type < COUNT_OF(types) - 1 && strcmp(strrchr(file->path, '.'), types[type][0]) != 0)
        type++;
    api_set_body(response, types[type][1], (text){file->data, file->size});
    api_add_header(response, "Cache-Control", "no-cache");
    api_add_header(response, "Content-Security-Policy",
                   "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'");
}
