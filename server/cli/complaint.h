/* Errors in the words of the command line. */
#ifndef SERVER_CLI_COMPLAINT_H
#define SERVER_CLI_COMPLAINT_H

#include "server/cli/request.h"

/* Writes the error to standard error. It names the flag or the file that holds the fault, or the
 * flag that is missing. Both `c` and `r` may be only partly filled in. */
void complaint_print(const sp_error *error, const command *c, const command_request *r);

#endif
