/* Writes lines to stdout from a thread of its own, so that a reader who stalls holds up no one. */
#ifndef SERVER_HTTP_LOG_WRITER_H
#define SERVER_HTTP_LOG_WRITER_H

#include "api/base/text.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct log_writer {
    atomic_uint_fast64_t dropped; /* lines */
    pthread_t thread;
    char *writing; /* the thread's own buffer */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    char *pending; /* whole lines */
    size_t pending_size;
    bool closing;
} log_writer;

bool log_writer_open(log_writer *w, sp_error *error);

/* Never waits for the reader: a line that finds no room is dropped and counted. `line` has no
 * newline, and is shorter than PIPE_BUF. */
void log_writer_add(log_writer *w, text line);

/* Gives the reader a second to take what is left. Past that, the thread goes on using `w` until
 * the process exits. */
void log_writer_close(log_writer *w);

#endif
