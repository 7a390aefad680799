/* Where a command's reply goes, and in which format. */
#ifndef SERVER_CLI_OUTPUT_H
#define SERVER_CLI_OUTPUT_H

#include "api/replies/reply.h"

/* `path` is NULL for standard output. */

/* The format to use if the request names none. */
bool output_choose_format(api_job *job, const char *path, format *format_out);

/* Call only with a whole reply, so that a failed command leaves an existing file as it was. */
bool output_write(api_job *job, const char *path, const api_reply *reply);

#endif
