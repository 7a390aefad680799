/* The table of the formats that a reply can have. */
#ifndef API_REPLIES_FORMATS_H
#define API_REPLIES_FORMATS_H

#include "api/replies/results.h"

typedef struct format_info {
    const char *words[2];  /* that `format` takes; the second may be NULL */
    const char *extension; /* the usual one, without the dot */
    const char *media_type;
    bool is_lossless; /* it keeps every value, and the type and the shape */
    bool holds_one;   /* it has no room for a second tensor */
    bool prints_numbers;
    bool is_for_suites_only;          /* it is a format of test vectors, and has no media type */
    bool (*can_hold)(sp_dtype dtype); /* NULL if it takes every type */
    /* NULL for text, which each route writes for itself. */
    bool (*write)(api_job *job, const reply_style *style, const results *r, api_reply *out);
} format_info;

extern const format_info reply_formats[FORMAT_COUNT];

/* Makes a zip archive the reply's body, or hands its files over if the style takes them. */
bool format_write_archive(api_job *job, const reply_style *style, const zip_member *files,
                          int count, api_reply *out);

/* Reads the `format` argument, and leaves *format_out alone if `f` is NULL. */
bool format_read(api_job *job, const field *f, format *format_out);

/* Finds the format that has this extension or this word, in any letter case. */
bool format_of_extension(text extension, format *format_out);

#endif
