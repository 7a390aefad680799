/* Gives each error code its HTTP status and its name in a JSON body. */
#include "api/http/status.h"

#include "api/base/text.h"

#include <assert.h>
#include <cJSON.h>

static const struct {
    int status;
    const char *name;
} codes[API_CODE_COUNT] = {
    [API_BAD_REQUEST] = {400, "bad_request"},
    [API_UNAUTHORIZED] = {401, "unauthorized"},
    [API_FORBIDDEN] = {403, "forbidden"},
    [API_NOT_FOUND] = {404, "not_found"},
    [API_METHOD_NOT_ALLOWED] = {405, "method_not_allowed"},
    [API_NOT_ACCEPTABLE] = {406, "not_acceptable"},
    [API_REQUEST_TIMEOUT] = {408, "request_timeout"},
    [SP_TOO_LARGE] = {413, "too_large"},
    [API_URI_TOO_LONG] = {414, "uri_too_long"},
    [API_HEADERS_TOO_LARGE] = {431, "request_header_fields_too_large"},
    [API_UNSUPPORTED_MEDIA_TYPE] = {415, "unsupported_media_type"},
    [SP_TYPE_ERROR] = {422, "type_error"},
    [SP_VALUE_ERROR] = {422, "value_error"},
    [API_NOT_IMPLEMENTED] = {501, "not_implemented"},
    [API_OVERLOADED] = {503, "overloaded"},
    [SP_NO_MEMORY] = {503, "overloaded"},
    [SP_STOPPED] = {504, "deadline"},
};

int error_status(int code)
{
    assert(code >= 0 && code < API_CODE_COUNT);
    return codes[code].status;
}

size_t error_to_json(const sp_error *error, char json[ERROR_JSON_BYTES])
{
    /* Both may quote the client, whose bytes need not be UTF-8. Escaping at most doubles them. */
    char message[ERROR_JSON_BYTES / 3], field[ERROR_JSON_BYTES / 16];
    text_printable(message, sizeof message, error->message);
    text_printable(field, sizeof field, error->field);

    cJSON members[] = {
        {.type = cJSON_String, .string = "error", .valuestring = message},
        {.type = cJSON_String, .string = "code", .valuestring = (char *)codes[error->code].name},
        {.type = cJSON_String, .string = "field", .valuestring = field},
    };
    members[0].next = &members[1];
    members[1].next = field[0] ? &members[2] : NULL;
    cJSON object = {.type = cJSON_Object, .child = members};
    cJSON_PrintPreallocated(&object, json, ERROR_JSON_BYTES - 1, false);
    size_t length = strlen(json);
    json[length] = '\n';
    return length + 1;
}
