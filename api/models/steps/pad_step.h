/* The step that pads or crops. */
#ifndef API_MODELS_PAD_STEP_H
#define API_MODELS_PAD_STEP_H

#include "api/models/steps/draft.h"

bool pad_step_read(draft *d);

#endif
