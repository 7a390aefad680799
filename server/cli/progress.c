#include "server/cli/progress.h"

#include "api/base/clock.h"

#include <stdio.h>
#include <unistd.h>

#define QUIET_SECONDS 1.0
#define SECONDS_PER_REDRAW 0.2

/* Spaces, since not every terminal knows the escape that erases a line. */
#define BLANK_LINE "\r                                        \r"

progress progress_start(void)
{
    return (progress){.has_terminal = isatty(STDERR_FILENO), .started = clock_now()};
}

void progress_update(progress *p, double done)
{
    if (!p->has_terminal)
        return;
    double time = clock_now(), elapsed = time - p->started;
    if (elapsed < QUIET_SECONDS || time - p->shown < SECONDS_PER_REDRAW)
        return;
    p->shown = time;
    if (done > 0 && done < 1)
        fprintf(stderr, BLANK_LINE "samepad: %d%% computed after %d s", (int)(100 * done),
                (int)elapsed);
    else
        fprintf(stderr, BLANK_LINE "samepad: working for %d s", (int)elapsed);
}

void progress_erase(progress *p)
{
    if (p->shown > 0)
        fputs(BLANK_LINE, stderr);
    p->shown = 0;
}
