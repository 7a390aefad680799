/* What a quantized call's translation needs beside its window: the target's types, zero points and
 * rule. A change between int8 and uint8 moves the values and their zero point alike, and so changes
 * no real value. */
#ifndef API_FRAMEWORKS_CONVERSION_H
#define API_FRAMEWORKS_CONVERSION_H

#include "api/frameworks/translation.h"

/* The float op that has the same windows, and whose padded cells stand for the same value. */
sp_op conversion_real_op(sp_op quantized);

/* Why the target cannot make the quantized call, or NULL. */
const char *conversion_refusal(const translation *t);

/* Adds `quantization` and `offsets` to the entry of a translation that has no refusal. */
void conversion_add_members(const translation *t, cJSON *entry);

/* What to do with the tensors and what then differs, in sentences. */
const char *conversion_note(const translation *t);

#endif
