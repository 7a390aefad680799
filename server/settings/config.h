/* Flags, and the SAMEPAD_* variables that stand in for them. */
#ifndef SERVER_SETTINGS_CONFIG_H
#define SERVER_SETTINGS_CONFIG_H

#include "api/base/text.h"

/* Sizes are in bytes and times in seconds. Strings are NULL when not given. */
typedef struct config {
    const char *host, *models;
    int64_t port, threads;
    int64_t max_body, max_tensor, memory, max_connections;
    double max_work, deadline, timeout, idle_timeout, drain_delay;
    const char *cors_origins; /* separated by commas */
    const char *api_key_file, *tls_cert, *tls_key;
    int64_t flags_of;     /* a process id, or 0 */
    char *borrowed_flags; /* that process's command line */
    bool access_log, check_health, help, version;
} config;

/* The strings point into `argv`, the environment, and memory that config_free() releases. */
bool config_read(config *c, int argc, char **argv, sp_error *error);
void config_free(config *c);

/* A command has only a few of the settings. It shares the machine with no other request, so by
 * default only the machine limits it. */
bool config_is_command_setting(text name);
bool config_read_for_command(config *c, int argc, char **argv, sp_error *error);

void config_print_help(void);

#endif
