/* The codes of sp_error that the service adds to the library's. */
#ifndef API_REQUEST_ERRORS_H
#define API_REQUEST_ERRORS_H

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

#endif
