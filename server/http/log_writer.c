/* Passes lines to the writing thread through two buffers, which are swapped under the lock. */
#include "server/http/log_writer.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { BUFFER_BYTES = 512 << 10, CLOSING_SECONDS = 1 };

/* Returns the end of what was written, which is `end` unless stdout has failed. */
static const char *write_all(const char *start, const char *end)
{
    while (start < end) {
        ssize_t written = write(STDOUT_FILENO, start, (size_t)(end - start));
        if (written >= 0)
            start += written;
        else if (errno == EAGAIN) /* our parent made it non-blocking */
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    return start;
}

/* A pipe takes up to PIPE_BUF bytes whole or not at all, so its reader never sees half a line. */
static void write_lines(log_writer *w, const char *start, size_t size)
{
    for (const char *end = start + size; start < end;) {
        size_t most = end - start < PIPE_BUF ? (size_t)(end - start) : PIPE_BUF;
        const char *batch_end = (const char *)memrchr(start, '\n', most) + 1;
        for (start = write_all(start, batch_end); start < batch_end; start++)
            w->dropped += *start == '\n';
    }
}

static void *write_until_closed(void *context)
{
    log_writer *w = context;
    pthread_mutex_lock(&w->lock);
    while (w->pending_size > 0 || !w->closing) {
        if (w->pending_size == 0) {
            pthread_cond_wait(&w->wake, &w->lock);
            continue;
        }
        char *lines = w->pending;
        size_t size = w->pending_size;
        w->pending = w->writing;
        w->pending_size = 0;
        w->writing = lines;
        pthread_mutex_unlock(&w->lock);
        write_lines(w, lines, size);
        pthread_mutex_lock(&w->lock);
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

bool log_writer_open(log_writer *w, sp_error *error)
{
    *w = (log_writer){.lock = PTHREAD_MUTEX_INITIALIZER,
                      .wake = PTHREAD_COND_INITIALIZER,
                      .writing = malloc(BUFFER_BYTES),
                      .pending = malloc(BUFFER_BYTES)};
    if (!w->writing || !w->pending || pthread_create(&w->thread, NULL, write_until_closed, w) != 0)
        return sp_fail(error, SP_NO_MEMORY, NULL, "cannot start the access log");
    return true;
}

void log_writer_add(log_writer *w, text line)
{
    assert(line.size < PIPE_BUF);
    pthread_mutex_lock(&w->lock);
    if (line.size < BUFFER_BYTES - w->pending_size) {
        memcpy(w->pending + w->pending_size, line.data, line.size);
        w->pending_size += line.size;
        w->pending[w->pending_size++] = '\n';
    } else {
        w->dropped++;
    }
    pthread_mutex_unlock(&w->lock);
    pthread_cond_signal(&w->wake);
}

void log_writer_close(log_writer *w)
{
    pthread_mutex_lock(&w->lock);
    w->closing = true;
    pthread_mutex_unlock(&w->lock);
    pthread_cond_signal(&w->wake);

    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += CLOSING_SECONDS;
    if (pthread_timedjoin_np(w->thread, NULL, &limit) != 0)
        return;
    free(w->writing);
    free(w->pending);
}
