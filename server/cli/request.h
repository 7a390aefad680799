/* Turns a command into a route and its input. */
#ifndef SERVER_CLI_REQUEST_H
#define SERVER_CLI_REQUEST_H

#include "api/routes/routes.h"
#include "server/cli/command.h"

typedef struct command_request {
    const route *route;
    route_input input;
    const char *code;  /* the subject, if it is a line of code */
    const char *file;  /* the subject, if it is a request's file or a model's */
    form file_members; /* what that file holds */
    bool is_model;     /* that file is a model */
    bool has_read_stdin;
} command_request;

/* Reads the subject and the files that the flags name. `models_folder` may be NULL. */
bool request_open(api_job *job, const command *c, const char *models_folder, command_request *r);

#endif
