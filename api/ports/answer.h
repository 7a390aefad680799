/* A finished comparison as a reply, in JSON or in text. */
#ifndef API_PORTS_ANSWER_H
#define API_PORTS_ANSWER_H

#include "api/base/writer.h"
#include "api/ports/verdicts.h"

cJSON *answer_to_json(const verdicts *v);
void answer_write_text(const verdicts *v, writer *out);

#endif
