/* Named values from a query, a form or a command. Add each with one of the first two functions, and
 * then call form_finish(). The form keeps pointers into what it is given. */
#ifndef API_FORMATS_FILE_H
#define API_FORMATS_FILE_H

#include "api/request/form.h"

/* Adds a value as someone typed it: JSON, a word, a line of code, a list with commas, a table of
 * numbers or a data: URL. */
bool form_add_typed(api_job *job, form *f, const char *name, text value);

/* Adds the contents of a file, which a NUL must follow somewhere. It is not read yet, since another
 * field may say how to read it. */
bool form_add_file(api_job *job, form *f, const char *name, text bytes);

/* Makes the form ready for a route. It joins the values of a repeated name into a list, drops those
 * that are empty or None, gives NAME.dtype and the like to NAME, and reads the files. */
bool form_finish(api_job *job, form *f);

#endif
