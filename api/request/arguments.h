/* Reads the value of one field. Each reader leaves its output alone if the field is NULL. */
#ifndef API_REQUEST_ARGUMENTS_H
#define API_REQUEST_ARGUMENTS_H

#include "api/request/form.h"

enum { MOST_INTEGERS = 16 };

typedef struct integers {
    bool is_list;
    int count;
    int64_t values[MOST_INTEGERS];
} integers;

bool read_integer(api_job *job, const field *f, int64_t *value_out);

/* Reads one integer or a list of integers. */
bool read_integers(api_job *job, const field *f, integers *list_out);

/* Reads a list of [before, after] pairs into one flat list. */
bool read_pairs(api_job *job, const field *f, integers *list_out);

/* Reads true, false, 1 or 0. */
bool read_flag(api_job *job, const field *f, bool *value_out);
bool read_string(api_job *job, const field *f, const char **string_out);

/* Reads one of `words` in any letter case, and sets its index. The list ends with NULL. */
bool read_word(api_job *job, const field *f, const char *const *words, int *index_out);
bool read_number(api_job *job, const field *f, sp_dtype dtype, sp_scalar *value_out);

static inline bool field_is_string(const field *f)
{
    return f && text_starts(f->value, "\"");
}

/* The text between a string's quotes, with any escapes left in. Empty for anything else. */
static inline text field_unquoted(const field *f)
{
    return field_is_string(f) && f->value.size >= 2 ? (text){f->value.data + 1, f->value.size - 2}
                                                    : text_of("");
}

/* Each fails with "NAME must be RULE, got VALUE". */
bool refuse_type(api_job *job, const field *f, const char *rule);
bool refuse_value(api_job *job, const field *f, const char *rule);

#endif
