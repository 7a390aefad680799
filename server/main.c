/* Runs one command if the first word is a verb, and otherwise the server. */
#include "server/cli/cli.h"
#include "server/cli/help.h"
#include "server/http/access.h"
#include "server/http/serve.h"
#include "server/http/sockets.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static bool obey(const config *c, sp_error *error)
{
    if (c->help)
        help_print_overview();
    else if (c->version)
        printf("samepad " SP_VERSION " (%s)\n", sp_isa_name(sp_default_isa()));
    else if (c->check_health)
        return sockets_check_health(c, error);
    else
        return serve(c, error);
    return true;
}

int main(int argc, char **argv)
{
    bool has_verb = argc > 1 && argv[1][0] != '-';
    if (has_verb && strcmp(argv[1], "serve") != 0)
        return cli_main(argc, argv);

    config settings;
    sp_error error;
    int status = EXIT_SUCCESS;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!config_read(&settings, argc, argv, &error) ||
        !access_check_list(settings.cors_origins, &error))
        status = EXIT_USAGE;
    else if (!obey(&settings, &error))
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "samepad: %s\n", error.message);
    config_free(&settings);
    return status;
}
