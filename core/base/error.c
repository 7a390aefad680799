#include "samepad/base.h"

#include <stdarg.h>
#include <stdio.h>

bool sp_fail(sp_error *error, int code, const char *field, const char *format, ...)
{
    if (!error)
        return false;
    /* Built aside, because the arguments may point into the error that is being reworded. */
    sp_error built = {.code = code};
    snprintf(built.field, sizeof built.field, "%s", field ? field : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(built.message, sizeof built.message, format, arguments);
    va_end(arguments);
    *error = built;
    return false;
}
