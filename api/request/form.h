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
    struct tensor *binary; /* set instead of `value` for a tensor that came in a binary format */
} field;

typedef struct form {
    field *fields;
    int count, capacity;
} form;

/* Refuses a name that is already there. */
bool form_add(api_job *job, form *f, field added);

/* Takes a byte-order mark and spaces off a text file, and refuses UTF-16. NULL names the body. */
bool form_open_text(api_job *job, const char *name, text *t);

/* NULL if absent or null. */
const field *form_find(const form *f, const char *name);

/* Like form_find(), but the field is no longer listed. */
const field *form_take(form *f, const char *name);

/* Refuses a field whose name is not in `names`, which ends with NULL. */
bool form_allow(api_job *job, const form *f, const char *what, const char *const *names);

static inline bool field_is_null(const field *f)
{
    return !f->binary && text_is(f->value, "null");
}

#endif
