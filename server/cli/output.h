/* Where a command's reply goes, and in which format. */
#ifndef SERVER_CLI_OUTPUT_H
#define SERVER_CLI_OUTPUT_H

#include "api/replies/reply.h"

/* `path` is NULL for standard output. */

/* The format to use if the request names none. */
bool output_choose_format(api_job *job, const char *path, format *format_out);

/* Whether an archive's files can be written there directly: not to a pipe or a device. */
bool output_takes_files(const char *path);

/* Call only with a whole reply, so that a failed command leaves an existing file as it was. A suite
 * becomes a folder unless `path` ends in .zip. That folder may already hold only files which the
 * suite replaces, so that the cases of two suites never mix. */
bool output_write(api_job *job, const char *path, const api_reply *reply);

#endif
