/* A model's answer to `top`: its best classes, in place of its output. */
#ifndef API_ROUTES_TOP_H
#define API_ROUTES_TOP_H

#include "api/routes/route.h"

/* Whether the request asks a stored or uploaded model for them. A tensor may be called top too. */
bool top_is_wanted(const route_input *in);

route_function answer_top;

#endif
