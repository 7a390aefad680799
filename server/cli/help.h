/* What --help prints. */
#ifndef SERVER_CLI_HELP_H
#define SERVER_CLI_HELP_H

#include "api/request/job.h"
#include "server/cli/command.h"

/* The verbs, and the server's flags. */
void help_print_overview(void);

/* One verb. If the command's subject is an op, also its arguments in each dialect. */
bool help_print_verb(api_job *job, const command *c);

#endif
