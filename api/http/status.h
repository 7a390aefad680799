/* An sp_error as an HTTP status and a JSON body. */
#ifndef API_HTTP_STATUS_H
#define API_HTTP_STATUS_H

#include "api/request/errors.h"

int error_status(int code);

enum { ERROR_JSON_BYTES = 2048 };

/* Allocates nothing, so it works when memory has run out. Returns the length. */
size_t error_to_json(const sp_error *error, char json[ERROR_JSON_BYTES]);

#endif
