/* Turns cases into the files of a suite of test vectors, with a folder for each case. */
#ifndef API_VECTORS_SUITE_H
#define API_VECTORS_SUITE_H

#include "api/replies/results.h"
#include "api/vectors/case.h"
#include "api/vectors/catalog.h"

enum { MOST_CASES = 5000 };

typedef struct suite {
    api_job *job;
    format format;
    zip_member *files;
    int file_count, file_capacity;
    const char **names; /* of the cases */
    int case_count;
    int64_t bytes; /* of all tensors */
    catalog tensors;
    writer rows; /* of the table in cases.h */
} suite;

/* Refuses a format that a suite cannot have. */
bool suite_begin(api_job *job, format f, suite *s);

/* Adds the folder case_NNNN, numbered from 0. The tensors' values must last as long as the job. */
bool suite_add(suite *s, const test_case *t);

/* Adds the files that list the cases, and makes all files the reply. There must be a case. */
bool suite_reply(suite *s, const reply_style *style, api_reply *out);

#endif
