/* What a request says about a tensor, apart from its values: in the members of its JSON object, or
 * in the fields NAME.dtype, NAME.shape and so on. */
#ifndef API_FORMATS_DESCRIPTION_H
#define API_FORMATS_DESCRIPTION_H

#include "api/formats/csv_style.h"
#include "api/request/tensor.h"

typedef enum file_reading { READ_ANY_FORMAT, READ_AS_TEXT, READ_AS_RAW, READ_AS_HEX } file_reading;

typedef struct description {
    tensor stated; /* its name, and the type, shape and layout that were given */
    bool has_shape;
    /* A raw dump takes from this tensor the type or shape that was not given. May be NULL. */
    const tensor *usual;
    file_reading reading;
    decimal_mark decimal;
} description;

/* Every member that a tensor may have. The list ends with NULL. */
extern const char *const description_members[];

/* Whether the name is one that ops give to a tensor, such as "input" or "weight". */
bool description_names_operand(const char *name);

/* Reads the members that describe the tensor called `name`, and refuses unknown ones. */
bool description_read(api_job *job, const char *name, const form *members, description *out);

/* Gives `t`, which came with its own shape and perhaps its own type, those that were stated. Fails
 * if they contradict it. */
bool description_apply(api_job *job, const description *d, tensor *t);

#endif
