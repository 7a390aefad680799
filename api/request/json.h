/* JSON. Objects and arrays that may hold tensors are only split here, into fields of unparsed
 * text; cJSON then parses the small ones, and json_tensor.h reads the tensors. */
#ifndef API_REQUEST_JSON_H
#define API_REQUEST_JSON_H

#include "api/base/writer.h"
#include "api/request/form.h"

#include <cJSON.h>

/* Makes cJSON allocate as json_use_arena() says. Call it once, before any thread starts. */
void json_init(void);

/* From now on cJSON allocates from `a` on this thread, or with malloc() if `a` is NULL. A tree in
 * an arena is never deleted, and a failure while building it shows in the arena's state. */
void json_use_arena(arena *a);

/* Adds the members of an object, or the elements of an array, to `f`. */
bool json_read_members(api_job *job, const field *object, form *f);
bool json_read_elements(api_job *job, const field *array, int most, form *f);

/* Parses a field that is not a tensor. The tree lives in the arena. */
bool json_parse(api_job *job, const field *f, const cJSON **value_out);

/* Fails with the byte offset of `at` and what is there. */
bool json_refuse(api_job *job, const field *f, const char *at, const char *expected);

/* Adds `item` to `parent` and returns it. Either the parent is an object and `name` outlives it, or
 * the parent is an array and `name` is NULL. The functions below take the same two arguments. */
cJSON *json_add(cJSON *parent, const char *name, cJSON *item);
void json_add_string(cJSON *parent, const char *name, const char *lasting_string);

/* These add numbers as finished text, because cJSON prints them slowly and not always exactly. */
void json_add_integer(cJSON *parent, const char *name, int64_t value);
void json_add_integers(cJSON *parent, const char *name, const int64_t *values, int count);
void json_add_number(cJSON *parent, const char *name, sp_dtype dtype, sp_scalar value);

/* Returns the item as compact text, or "" if memory ran out. */
const char *json_print(const cJSON *item);

/* Writes an object without its closing brace, so that more members can follow. */
void json_write_open(writer *w, const cJSON *object);

#endif
