/* Where a command's reply goes, and in which format. */
#ifndef SERVER_CLI_OUTPUT_H
#define SERVER_CLI_OUTPUT_H

#include "api/replies/reply.h"

/* `path` is NULL for standard output. */

/* The format to use if the request names none. */
bool output_choose_format(api_job *job, const char *path, format *format_out);

/* Call only with a whole reply, so that a failed command leaves an existing file as it was. */
bool output_write(api_job *job, const char *path, const api_reply *reply);

/* Writes the reply's files under `folder`, which is made if need be. It may already hold only files
 * that they replace, so that the cases of two suites never mix. */
bool output_write_folder(api_job *job, const char *folder, const api_reply *reply);

#endif
