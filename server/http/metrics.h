/* Prometheus metrics. Every label value comes from a fixed set, so clients cannot add series. */
#ifndef SERVER_HTTP_METRICS_H
#define SERVER_HTTP_METRICS_H

#include "api/base/writer.h"

enum { METRICS_BUCKETS = 12 };

typedef struct observation {
    const char *route, *op; /* static strings */
    int status;
    double seconds;
    uint64_t bytes_in, bytes_out;
} observation;

typedef struct series {
    observation total;
    uint64_t count, buckets[METRICS_BUCKETS];
    struct series *next;
} series;

typedef struct metrics {
    pthread_mutex_t lock; /* guards the list */
    series *first;
} metrics;

void metrics_observe(metrics *m, const observation *o);
void metrics_write(metrics *m, writer *w);
void metrics_write_gauge(writer *w, const char *name, const char *help, double value);
void metrics_write_counter(writer *w, const char *name, const char *help, double value);
void metrics_destroy(metrics *m);

#endif
