/* The `padding` object of a reply. */
#ifndef API_PADDING_H
#define API_PADDING_H

#include "call.h"

#include <cJSON.h>

/* By sp_pad_mode and sp_fill; each list ends with NULL. */
extern const char *const padding_mode_words[];
extern const char *const padding_fill_words[];

cJSON *padding_to_json(const call *c);

#endif
