/* A request's named values, whichever way they came: query, JSON, multipart or binary body. */
#ifndef API_REQUEST_FORM_H
#define API_REQUEST_FORM_H

#include "api/request/job.h"

typedef struct field {
    const char *name;
    const char *owner;     /* for messages: the tensor that it is a member of, or NULL */
    text value;            /* JSON, not yet parsed; a NUL follows somewhere after it */
    const char *origin;    /* what byte offsets in messages count from */
    const char *archive;   /* the name of the file of several tensors that held it, or NULL */
    struct tensor *binary; /* set instead of `value` for a tensor that did not come as JSON */
    /* After form_finish(), only json_tensor_read() has to know of these two. */
    text file;            /* set instead of `value` for a file that has not been read */
    struct form *members; /* from NAME.dtype and the like, or NULL */
    bool was_file;        /* so a lone number may be a tensor of one value */
    bool pending;         /* it waits for form_finish(), and may share its name until then */
} field;

typedef struct form {
    field *fields;
    int count, capacity;
} form;

/* Appends a field, and refuses a name that is already there, unless either is pending. Earlier
 * pointers to the form's fields may no longer be valid. */
bool form_add(api_job *job, form *f, field added);

/* Removes a byte-order mark and white space from the ends of a text file, and refuses UTF-16.
 * `name` is for the error, and is NULL for the request's body. */
bool strip_text_file(api_job *job, const char *name, text *t);

/* Returns the field of that name, or NULL if it is absent or is JSON's null. */
const field *form_find(const form *f, const char *name);

/* Returns what form_find() would, and removes the field from the form. The pointer is valid until
 * the next form_add(). */
const field *form_take(form *f, const char *name);

/* Refuses a field whose name is not in `names`, which ends with NULL. */
bool form_check_names(api_job *job, const form *f, const char *what, const char *const *names);

static inline bool field_is_null(const field *f)
{
    return !f->binary && text_is(f->value, "null");
}

#endif
