/* The routes that are about the server itself: probes, metrics and preflights. */
#ifndef SERVER_HTTP_PROBES_H
#define SERVER_HTTP_PROBES_H

#include "server/http/request.h"

/* Sets the response's route if the path is one of these. */
bool probes_name(const char *path, api_response *response);

/* Whether the path is a health probe, which is answered even past the limit on connections. */
bool probes_is_probe(const char *path);

/* Whether the path needs no API key. */
bool probes_is_public(const char *path);

/* Fills the response, or returns false if the request is not for one of these. */
bool probes_answer(request *r);

#endif
