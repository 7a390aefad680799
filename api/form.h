/* A request's named values, whichever way they came: query, JSON, multipart or binary body. */
#ifndef API_FORM_H
#define API_FORM_H

#include "exchange.h"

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

/* Reads the query and the body. A lone binary tensor is named "input". */
bool form_read(exchange *x, form *f);

/* Refuses a name that is already there. */
bool form_add(exchange *x, form *f, field added);

/* Adds a value as typed in a query or a form field: JSON, a bare word or a comma list. */
bool form_add_typed(exchange *x, form *f, const char *name, text value);

/* Adds the contents of a file: a binary tensor, an image, safetensors, or else a typed value. */
bool form_add_file(exchange *x, form *f, const char *name, text bytes);

/* Takes a byte-order mark and spaces off a text file, and refuses UTF-16. NULL names the body. */
bool form_open_text(exchange *x, const char *name, text *t);

/* NULL if absent or null. */
const field *form_find(const form *f, const char *name);

/* Like form_find(), but the field is no longer listed. */
const field *form_take(form *f, const char *name);

/* Refuses a field whose name is not in `names`, which ends with NULL. */
bool form_allow(exchange *x, const form *f, const char *what, const char *const *names);

static inline bool field_is_null(const field *f)
{
    return !f->binary && text_is(f->value, "null");
}

#endif
