/* Nested JSON lists of numbers.
 *
 * A list's shape comes from its brackets and commas alone, which is quick, and its numbers are
 * parsed only when a tensor is filled. So each list that has been measured waits in the job
 * until then, and json_list_check_unread() parses those that never were. */
#ifndef API_FORMATS_JSON_LIST_H
#define API_FORMATS_JSON_LIST_H

#include "api/base/writer.h"
#include "api/request/tensor.h"

/* Makes `data`, flat or nested, the source of `t`. With `shaped`, t's shape is already set. */
bool json_list_read(api_job *job, const field *data, bool shaped, tensor *t);

/* Parses the number at *at as element `index` of `t`, stores it in `data` and advances *at. */
bool json_list_read_element(api_job *job, const tensor *t, int64_t index, const char **at,
                            void *data);

/* Call at the end of a request. Fails, naming the cause, if a list whose values were never needed
 * is malformed: then its shape, and all that followed from it, may be wrong. */
bool json_list_check_unread(api_job *job);

/* Writes the tensor's values as one flat list, or as lists nested by its shape. */
bool json_list_write(api_job *job, writer *w, const tensor *t, bool nested);

#endif
