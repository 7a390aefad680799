/* One line on a terminal's standard error that shows how far a long job has come. */
#ifndef SERVER_CLI_PROGRESS_H
#define SERVER_CLI_PROGRESS_H

#include <stdbool.h>

typedef struct progress {
    bool has_terminal;
    double started, shown; /* seconds; `shown` is 0 until the line has been drawn */
} progress;

progress progress_start(void);

/* Call often. `done` is the finished fraction of the work, or 0 if that is not known. */
void progress_update(progress *p, double done);

void progress_erase(progress *p);

#endif
