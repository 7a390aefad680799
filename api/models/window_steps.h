/* The steps that move a window: the ops that have a route, and the global pools. */
#ifndef API_MODELS_WINDOW_STEPS_H
#define API_MODELS_WINDOW_STEPS_H

#include "api/models/draft.h"

/* Whether the argument is a filter or a bias, whose type is the pipeline's. */
bool window_step_takes_weights(role r);

/* Each leaves the step's last node in d->node. */
bool window_step_read(draft *d, const op_info *info);
bool window_step_read_global_average(draft *d);
bool window_step_read_global_maximum(draft *d);

#endif
