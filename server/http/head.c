/* Limits the size of a request's head, and splits a target that is a whole URL. */
#include "server/http/head.h"

#include "api/request/errors.h"

#include <strings.h>

enum {
    LARGEST_HEAD = 64000, /* leaves room in HEAD_BUFFER_BYTES for the reply's headers */
    BYTES_PER_FIELD = 64, /* the daemon's record of a header, cookie or query parameter */
};

bool head_check_target(size_t target_bytes, sp_error *error)
{
    if (target_bytes <= LARGEST_HEAD)
        return true;
    return sp_fail(error, API_URI_TOO_LONG, NULL,
                   "the URL has %zu bytes, over the limit of %d; send long arguments in the body",
                   target_bytes, LARGEST_HEAD);
}

bool head_check_size(struct MHD_Connection *http, sp_error *error)
{
    size_t size =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
    int fields = MHD_get_connection_values_n(
        http, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, NULL, NULL);
    size += (size_t)fields * BYTES_PER_FIELD;
    const char *cookie = MHD_lookup_connection_value(http, MHD_HEADER_KIND, "Cookie");
    if (cookie)
        size += strlen(cookie); /* the daemon parses a copy */
    if (size <= LARGEST_HEAD)
        return true;
    return sp_fail(error, API_HEADERS_TOO_LARGE, NULL,
                   "the URL and headers count as %zu bytes, over the limit of %d; cookies count "
                   "twice, and each header, cookie or query parameter adds %d",
                   size, LARGEST_HEAD, BYTES_PER_FIELD);
}

const char *head_split_target(const char *target, text *authority_out)
{
    static const char *const schemes[] = {"http://", "https://"};
    for (int i = 0; i < COUNT_OF(schemes); i++) {
        if (strncasecmp(target, schemes[i], strlen(schemes[i])) != 0)
            continue;
        const char *authority = target + strlen(schemes[i]), *path = strchrnul(authority, '/');
        *authority_out = text_between(authority, path);
        return *path ? path : "/";
    }
    return target;
}
