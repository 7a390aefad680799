/* Chooses a reply's format, and writes tensors in it. */
#ifndef API_REPLY_H
#define API_REPLY_H

#include "tensor.h"

#include <cJSON.h>

typedef enum format {
    FORMAT_JSON,
    FORMAT_TEXT,
    FORMAT_NPY,
    FORMAT_SAFETENSORS,
    FORMAT_COUNT
} format;

typedef struct reply_style {
    format format;
    bool nested;
} reply_style;

/* What a route has to send, which decides the formats that will do. */
typedef enum reply_content { REPLY_TENSORS, REPLY_REPORT } reply_content;

/* Takes the fields that shape the reply out of the form, and reads the Accept header. */
bool reply_read_style(exchange *x, form *f, reply_content content, reply_style *style_out);

/* Call before computing: checks that the format can hold these, and charges for writing them. */
bool reply_afford(exchange *x, const reply_style *style, const tensor *tensors, int count);

/* In JSON, the tensors by name and then `padding`; in a binary format, `padding` is a header. */
bool reply_tensors(exchange *x, const reply_style *style, const tensor *tensors, int count,
                   const cJSON *padding);

bool reply_json(exchange *x, const cJSON *value);

/* For a body that the caller writes. Adds the Content-Type and the timings. */
void reply_begin(exchange *x, format chosen);

#endif
