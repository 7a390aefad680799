/* Who may call: which pages, and with what key. */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "api/base/text.h"

/* Whether a page from `origin` may call this server. `host` is the request's Host header, or empty.
 * `listed` is the --cors-origin list, or NULL. */
bool access_allows_origin(const char *origin, text host, const char *listed);

/* Whether `host` is localhost, an address or a listed origin's. Any other name may be a stranger's,
 * which DNS rebinding has pointed at this machine. */
bool access_allows_host(text host, const char *listed);

/* Refuses an entry that no browser's Origin could equal. */
bool access_check_list(const char *listed, sp_error *error);

/* Whether the Authorization header, which may be NULL, bears the key. The time that this takes
 * depends only on the header's length. */
bool access_has_key(const char *authorization, text key);

#endif
