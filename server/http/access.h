/* Who may call: which pages, and with what key. */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "api/base/text.h"

/* `host` is the request's Host header, or empty. `listed` is the --cors-origin list, or NULL. */
bool access_allows_origin(const char *origin, text host, const char *listed);

/* Whether `host` is localhost, an address or a listed origin's. Any other name may be a stranger's,
 * which DNS rebinding has pointed at this machine. */
bool access_allows_host(text host, const char *listed);

/* Refuses an entry that no browser's Origin could equal. */
bool access_check_list(const char *listed, sp_error *error);

/* Takes a time that depends on the header's length alone. */
bool access_has_key(const char *authorization, text key);

#endif
