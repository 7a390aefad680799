/* sp_error on the wire. */
#ifndef API_ERRORS_H
#define API_ERRORS_H

#include "samepad.h"

enum api_code {
    API_BAD_REQUEST = SP_FIRST_USER_CODE,
    API_UNAUTHORIZED,
    API_FORBIDDEN,
    API_NOT_FOUND,
    API_METHOD_NOT_ALLOWED,
    API_NOT_ACCEPTABLE,
    API_REQUEST_TIMEOUT,
    API_UNSUPPORTED_MEDIA_TYPE,
    API_NOT_IMPLEMENTED,
    API_OVERLOADED,
    API_HEADERS_TOO_LARGE,
    API_URI_TOO_LONG,
    API_CODE_COUNT,
};

int error_status(int code);

enum { ERROR_JSON_BYTES = 2048 };

/* Allocates nothing, so it works when memory has run out. Returns the length. */
size_t error_to_json(const sp_error *error, char json[ERROR_JSON_BYTES]);

#endif
