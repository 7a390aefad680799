/* Gives each request an id, and formats its line of the access log. */
#include "server/http/access_log.h"

#include <cJSON.h>
#include <inttypes.h>
#include <math.h>
#include <netdb.h>
#include <stdio.h>
#include <time.h>

static bool is_plain_id(const char *id)
{
    size_t length = strspn(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");
    return length > 0 && length < REQUEST_ID_BYTES && id[length] == '\0';
}

void access_log_begin(request *r)
{
    server *s = r->server;
    const char *given = request_header(r, "X-Request-Id");
    if (given && is_plain_id(given))
        snprintf(r->id, sizeof r->id, "%s", given);
    else
        snprintf(r->id, sizeof r->id, "%08" PRIx32 "-%" PRIuFAST64, s->id_prefix, ++s->next_id);
    text_printable(r->method, sizeof r->method, r->api.method);
    text_printable(r->path, sizeof r->path, r->api.path);
}

void access_log_write(const request *r, const observation *o)
{
    struct timespec now;
    struct tm parts;
    char time[64], client[NI_MAXHOST] = "";
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    snprintf(time + length, sizeof time - length, ".%03ldZ", now.tv_nsec / 1000000);
    const struct sockaddr *address =
        MHD_get_connection_info(r->http, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    getnameinfo(address,
                address->sa_family == AF_INET ? sizeof(struct sockaddr_in)
                                              : sizeof(struct sockaddr_in6),
                client, sizeof client, NULL, 0, NI_NUMERICHOST);

    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "time", time);
    cJSON_AddStringToObject(entry, "id", r->id);
    cJSON_AddStringToObject(entry, "client", client);
    cJSON_AddStringToObject(entry, "method", r->method);
    cJSON_AddStringToObject(entry, "path", r->path);
    cJSON_AddNumberToObject(entry, "status", o->status);
    cJSON_AddNumberToObject(entry, "bytes_in", (double)o->bytes_in);
    cJSON_AddNumberToObject(entry, "bytes_out", (double)o->bytes_out);
    cJSON_AddNumberToObject(entry, "ms", round(o->seconds * 1e6) / 1e3);
    char *line = cJSON_PrintUnformatted(entry);
    if (line)
        log_writer_add(&r->server->log, text_of(line));
    else
        r->server->log.dropped++;
    cJSON_free(line);
    cJSON_Delete(entry);
}
