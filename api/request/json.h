/* JSON. Objects and arrays that may hold tensors are only split here, into fields of unparsed
 * text; cJSON then parses the small ones, and json_tensor.h reads the tensors. */
#ifndef API_REQUEST_JSON_H
#define API_REQUEST_JSON_H

#include "api/base/writer.h"
#include "api/request/form.h"

#include <cJSON.h>

/* cJSON allocates from the arena that its thread last named, so its trees are never deleted, and
 * a failure while building one shows in the arena. With no arena it uses malloc(). */
void json_init(void);
void json_use_arena(arena *a);

/* Adds the members of an object, or the elements of an array, to `f`. */
bool json_read_members(api_job *job, const field *object, form *f);
bool json_read_elements(api_job *job, const field *array, int most, form *f);

bool json_parse(api_job *job, const field *f, const cJSON **value_out);

/* Fails with the byte offset of `at` and what is there. */
bool json_refuse(api_job *job, const field *f, const char *at, const char *expected);

/* cJSON prints numbers slowly and not always exactly, so these add them as text. The parent is an
 * object and `name` a string that outlives it, or an array and `name` NULL. */
cJSON *json_add(cJSON *parent, const char *name, cJSON *item);
void json_add_string(cJSON *parent, const char *name, const char *lasting_string);
void json_add_integer(cJSON *parent, const char *name, int64_t value);
void json_add_integers(cJSON *parent, const char *name, const int64_t *values, int count);
void json_add_number(cJSON *parent, const char *name, sp_dtype dtype, sp_scalar value);

/* Compact text, or "" if memory ran out. */
const char *json_print(const cJSON *item);

/* Writes an object without its closing brace, so that more members can follow. */
void json_write_open(writer *w, const cJSON *object);

#endif
