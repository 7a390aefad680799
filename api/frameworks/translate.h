/* Finds the arguments, and the steps around them, with which a framework makes a call. */
#ifndef API_FRAMEWORKS_TRANSLATE_H
#define API_FRAMEWORKS_TRANSLATE_H

#include "api/frameworks/translation.h"

/* The result has a `refusal` if the target cannot make the call. */
translation translate(const call *source, const framework *target);

#endif
