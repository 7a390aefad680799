/* Counts requests by route, op and status, and writes the counts in Prometheus's text format. */
#include "server/http/metrics.h"

#include <stdlib.h>

static const double bounds[METRICS_BUCKETS] = {0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03,
                                               0.1,    0.3,    1,     3,     10,   30};

static series *find_series(metrics *m, const observation *o)
{
    series **link = &m->first;
    for (; *link; link = &(*link)->next) {
        const observation *key = &(*link)->total;
        if (key->status == o->status && strcmp(key->op, o->op) == 0 &&
            strcmp(key->route, o->route) == 0)
            return *link;
    }
    *link = calloc(1, sizeof **link);
    if (*link)
        (*link)->total = (observation){.route = o->route, .op = o->op, .status = o->status};
    return *link;
}

void metrics_observe(metrics *m, const observation *o)
{
    pthread_mutex_lock(&m->lock);
    series *s = find_series(m, o);
    if (s) {
        s->count++;
        s->total.seconds += o->seconds;
        s->total.bytes_in += o->bytes_in;
        s->total.bytes_out += o->bytes_out;
        for (int i = 0; i < METRICS_BUCKETS; i++)
            s->buckets[i] += o->seconds <= bounds[i];
    }
    pthread_mutex_unlock(&m->lock);
}

static void write_heading(writer *w, const char *name, const char *type, const char *help)
{
    writer_printf(w, "# HELP samepad_%s %s\n# TYPE samepad_%s %s\n", name, help, name, type);
}

/* `bound` is a histogram bucket's, or NULL. */
static void write_sample(writer *w, const char *name, const series *s, const char *bound,
                         double value)
{
    writer_printf(w, "samepad_%s{route=\"%s\",op=\"%s\",status=\"%d\"%s%s%s} %.15g\n", name,
                  s->total.route, s->total.op, s->total.status, bound ? ",le=\"" : "",
                  bound ? bound : "", bound ? "\"" : "", value);
}

void metrics_write(metrics *m, writer *w)
{
    pthread_mutex_lock(&m->lock);
    write_heading(w, "requests_total", "counter", "Requests that have ended.");
    for (const series *s = m->first; s; s = s->next)
        write_sample(w, "requests_total", s, NULL, (double)s->count);
    write_heading(w, "request_bytes_total", "counter", "Bytes of request bodies.");
    for (const series *s = m->first; s; s = s->next)
        write_sample(w, "request_bytes_total", s, NULL, (double)s->total.bytes_in);
    write_heading(w, "response_bytes_total", "counter", "Bytes of response bodies.");
    for (const series *s = m->first; s; s = s->next)
        write_sample(w, "response_bytes_total", s, NULL, (double)s->total.bytes_out);

    write_heading(w, "request_seconds", "histogram",
                  "From a request's headers to its last byte sent.");
    for (const series *s = m->first; s; s = s->next) {
        for (int i = 0; i < METRICS_BUCKETS; i++)
            write_sample(w, "request_seconds_bucket", s, text_format(w->arena, "%g", bounds[i]),
                         (double)s->buckets[i]);
        write_sample(w, "request_seconds_bucket", s, "+Inf", (double)s->count);
        write_sample(w, "request_seconds_sum", s, NULL, s->total.seconds);
        write_sample(w, "request_seconds_count", s, NULL, (double)s->count);
    }
    pthread_mutex_unlock(&m->lock);
}

void metrics_write_gauge(writer *w, const char *name, const char *help, double value)
{
    write_heading(w, name, "gauge", help);
    writer_printf(w, "samepad_%s %.15g\n", name, value);
}

void metrics_write_counter(writer *w, const char *name, const char *help, double value)
{
    write_heading(w, name, "counter", help);
    writer_printf(w, "samepad_%s %.15g\n", name, value);
}

void metrics_destroy(metrics *m)
{
    for (series *s = m->first, *next; s; s = next) {
        next = s->next;
        free(s);
    }
}
