/* The command line: one request, through the same routes as over HTTP, with no socket. */
#ifndef SERVER_CLI_CLI_H
#define SERVER_CLI_CLI_H

/* argv[1] is the verb. Returns the exit status, which means what it does for diff. */
int cli_main(int argc, char **argv);

#endif
