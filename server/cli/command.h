/* A command as it was typed: samepad VERB SUBJECT [--NAME VALUE]... [-o FILE] */
#ifndef SERVER_CLI_COMMAND_H
#define SERVER_CLI_COMMAND_H

#include "api/base/text.h"
#include "server/cli/verbs.h"

/* An argument of the request. */
typedef struct command_flag {
    const char *name;  /* as the request spells it, with underscores */
    const char *typed; /* as the user spelt it, with its two hyphens */
    const char *value; /* NULL if it stood alone, as --ceil_mode may */
} command_flag;

typedef struct command {
    const verb *verb;
    const char *subject; /* NULL only if help is wanted */
    const char *output;  /* the file that -o names, or NULL for standard output */
    bool wants_help;
    command_flag *flags;
    int flag_count;
    /* The program's name and then the flags that are settings, such as --threads. */
    char **settings;
    int setting_count;
} command;

/* argv[1] is the verb. The command points into `argv` and the arena. */
bool command_parse(arena *a, int argc, char **argv, command *c, sp_error *error);

/* The first flag that gives `name` or a member of it, such as name.shape. NULL if there is none. */
const command_flag *command_find_flag(const command *c, const char *name);

#endif
