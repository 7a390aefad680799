/* Who may call: which pages, and with what key. */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "api/base/text.h"

/* Whether a page from `origin` may call this server. `host` is the request's Host header, or empty.
 * `listed` is the --cors-origin list, or NULL. */
bool access_allows_origin(const char *origin, text host, const char *listed);

/* What a browser says of the page that makes a request. A page cannot set these headers itself. */
typedef struct page {
    const char *origin;     /* Origin, or NULL */
    const char *fetch_site; /* Sec-Fetch-Site, or NULL */
    bool navigates;         /* the reply is to become a page, as a form's does */
} page;

/* Whether the page is the server's own, under a name that DNS rebinding has not forged. `host` is
 * the request's Host header. A forged name gains nothing if the server has a key. */
bool access_is_own_page(page p, text host, bool has_key);

/* Whether the origin is well formed, so that it can be listed, and is safe to print. */
bool access_can_list(const char *origin);

/* Whether `host` is localhost, an address or a listed origin's. Any other name may be a stranger's,
 * which DNS rebinding has pointed at this machine. */
bool access_allows_host(text host, const char *listed);

/* Refuses an entry that no browser's Origin could equal. */
bool access_check_list(const char *listed, sp_error *error);

/* Whether the Authorization header, which may be NULL, bears the key. The time that this takes
 * depends only on the header's length. */
bool access_has_key(const char *authorization, text key);

#endif
