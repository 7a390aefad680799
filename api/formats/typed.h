/* Values as people type them in a query, a form or a command. */
#ifndef API_FORMATS_TYPED_H
#define API_FORMATS_TYPED_H

#include "api/request/job.h"

/* These take text without white space at its ends. */

/* Whether the text is a table of numbers, or is too long to be anything else but JSON. One line of
 * plain numbers with commas is a list, and no table. */
bool typed_is_table(api_job *job, text value);

/* Gives the JSON for text that is no table. JSON stays as it is, and a word, a line of code or a
 * list with commas is converted. */
bool typed_to_json(api_job *job, text value, text *json_out);

#endif
