/* The reply to `top`: the best classes, as JSON or as a table. */
#ifndef API_REPLIES_RANKING_H
#define API_REPLIES_RANKING_H

#include "api/models/ranking.h"
#include "api/replies/results.h"

/* The reply's format must be JSON or text. */
bool ranking_write(api_job *job, const ranking *r, api_reply *out);

#endif
