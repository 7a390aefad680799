/* Who may call: which pages, and with what key. */
#ifndef SERVER_ACCESS_H
#define SERVER_ACCESS_H

#include "api/text.h"

/* `host` is the request's Host header and `listed` the --cors-origin list; either may be NULL. */
bool access_allows_origin(const char *origin, const char *host, const char *listed);

/* Refuses an entry that no browser's Origin could equal. */
bool access_check_list(const char *listed, sp_error *error);

/* Takes a time that depends on the header's length alone. */
bool access_has_key(const char *authorization, text key);

#endif
