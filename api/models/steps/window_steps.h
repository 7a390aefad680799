/* The steps that move a window, which are the ops that have a route. */
#ifndef API_MODELS_WINDOW_STEPS_H
#define API_MODELS_WINDOW_STEPS_H

#include "api/models/steps/draft.h"

/* Whether the argument is a filter or a bias, whose type is the pipeline's. */
bool window_step_takes_weights(role r);

/* Leaves the step's last node in d->node. */
bool window_step_read(draft *d, const op_info *info);

#endif
