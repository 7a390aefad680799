/* A request's head, which is its first line and its headers: its size, and what its target says. */
#ifndef SERVER_HTTP_HEAD_H
#define SERVER_HTTP_HEAD_H

#include "api/base/text.h"

#include <microhttpd.h>

/* The daemon's memory for each connection. It holds a head, and then a piece of the body or the
 * reply's headers. The daemon clears all of it after each request, so more would tax small
 * requests, and less would slow large ones. */
enum { HEAD_BUFFER_BYTES = 64 << 10 };

/* Fails if the URL alone is too long. */
bool head_check_target(size_t target_bytes, sp_error *error);

/* Fails if the head leaves the daemon too little room for the reply's headers. */
bool head_check_size(struct MHD_Connection *http, sp_error *error);

/* Returns the path of a target whose query has been removed. If the target is a whole URL, as one
 * sends to a proxy, this also sets `*authority_out`, which then stands for the Host header. */
const char *head_split_target(const char *target, text *authority_out);

#endif
