/* What a route has to send, in which style, and the reply that it becomes. */
#ifndef API_REPLIES_RESULTS_H
#define API_REPLIES_RESULTS_H

#include "api/base/writer.h"
#include "api/calls/receptive_field.h"
#include "api/formats/zip.h"
#include "api/request/tensor.h"
#include <cJSON.h>

typedef enum format {
    FORMAT_JSON,
    FORMAT_TEXT,
    FORMAT_NPY,
    FORMAT_SAFETENSORS,
    FORMAT_NPZ,
    FORMAT_CSV,
    FORMAT_RAW,
    FORMAT_PNG,
    FORMAT_JPEG,
    FORMAT_WEBP,
    FORMAT_RGBA,
    FORMAT_HEX,
    FORMAT_C,
    FORMAT_NAMED_COUNT,                /* a client cannot ask for those that follow */
    FORMAT_BYTES = FORMAT_NAMED_COUNT, /* the inference protocol's binary form */
    FORMAT_ZIP,                        /* the files of a suite */
    FORMAT_COUNT,
} format;

static inline bool format_is_image(format f)
{
    return f == FORMAT_PNG || f == FORMAT_JPEG || f == FORMAT_WEBP || f == FORMAT_RGBA;
}

typedef struct reply_style {
    format format;
    bool nested, normalize;
    int quality;      /* of a JPEG or a WebP */
    bool takes_files; /* the caller writes an archive's files itself */
} reply_style;

typedef struct results {
    const tensor *tensors; /* the output first */
    int count;
    const char *group;         /* in JSON, the object that holds the other tensors; NULL for none */
    const cJSON *padding;      /* may be NULL */
    const cJSON *quantization; /* likewise */
    const cJSON *steps;        /* JSON only; may be NULL */
    const struct picture *source;  /* the input, if it was an image */
    const receptive_field *fields; /* of the output into it, for each spatial axis */
} results;

typedef struct api_reply {
    format format;
    writer body;
    bool found_difference;   /* by a diagnosis */
    const zip_member *files; /* in place of the body, if the style takes files */
    int file_count;
    /* What a binary body cannot hold itself. Each is NULL or 0 if it does not apply. */
    const char *padding;       /* as JSON */
    const char *quantization;  /* likewise */
    const char *dtype, *shape; /* of values that have no header; the shape is JSON */
    int64_t width, height;     /* of an image */
    size_t json_length;        /* of the inference protocol's JSON, which binary tensors follow */
} api_reply;

#endif
