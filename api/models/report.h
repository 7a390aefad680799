/* What each step of a pipeline does to shapes, and how far its outputs see into the input. */
#ifndef API_MODELS_REPORT_H
#define API_MODELS_REPORT_H

#include "api/base/writer.h"
#include "api/models/evaluation.h"

#include <cJSON.h>

/* Returns a JSON list with an entry for each step. */
cJSON *report_steps(const evaluation *e);

/* Writes a text table with a row for each step. */
void report_draw_steps(const evaluation *e, writer *w);

/* The padding of the last step that pads, or NULL. */
cJSON *report_last_padding(const evaluation *e);

#endif
