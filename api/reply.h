/* Chooses a reply's format, and writes tensors in it. */
#ifndef API_REPLY_H
#define API_REPLY_H

#include "receptive_field.h"
#include "tensor.h"

#include <cJSON.h>

typedef enum format {
    FORMAT_JSON,
    FORMAT_TEXT,
    FORMAT_NPY,
    FORMAT_SAFETENSORS,
    FORMAT_PNG,
    FORMAT_JPEG,
    FORMAT_RGBA,
    FORMAT_COUNT,
    FORMAT_BYTES = FORMAT_COUNT, /* only for reply_begin() */
} format;

static inline bool format_is_image(format f)
{
    return f >= FORMAT_PNG;
}

typedef struct reply_style {
    format format;
    bool nested, normalize;
    int quality; /* of a JPEG */
} reply_style;

/* What a route has to send, which decides the formats that will do. */
typedef enum reply_content { REPLY_TENSORS, REPLY_REPORT } reply_content;

/* Takes the fields that shape the reply out of the form, and reads the Accept header. */
bool reply_read_style(exchange *x, form *f, reply_content content, reply_style *style_out);

typedef struct results {
    const tensor *tensors; /* the output first */
    int count;
    const char *group;    /* in JSON, the object that holds the other tensors; NULL for none */
    const cJSON *padding; /* a header in a binary format; may be NULL */
    const cJSON *steps;   /* JSON only; may be NULL */
    const struct picture *source;  /* the input, if it was an image */
    const receptive_field *fields; /* of the output into it, for each spatial axis */
} results;

/* Call before computing: checks that the format can hold these, and charges for writing them. */
bool reply_afford(exchange *x, const reply_style *style, const results *r);

bool reply_results(exchange *x, const reply_style *style, const results *r);

bool reply_json(exchange *x, const cJSON *value);

/* For a body that the caller writes. Adds the Content-Type and the timings. */
void reply_begin(exchange *x, format chosen);

#endif
