/* What each step of a pipeline does to shapes, and how far its outputs see into the input. */
#ifndef API_MODELS_REPORT_H
#define API_MODELS_REPORT_H

#include "api/base/writer.h"
#include "api/models/evaluation.h"

#include <cJSON.h>

/* Returns a JSON list with an entry for each step. */
cJSON *report_steps(const evaluation *e);

/* Adds the step's `shape` and `padding` to `entry`, and its `call` if it has one. */
void report_add_geometry(const evaluation *e, const step *s, cJSON *entry);

/* Writes a text table with a row for each step. */
void report_draw_steps(const evaluation *e, writer *w);

/* The padding of the last step that pads, or NULL. */
cJSON *report_last_padding(const evaluation *e);

/* The step's name or number, shortened for a sentence. */
const char *report_name(api_job *job, const step *s);

/* Writes the words in indented lines that fit a terminal. */
void report_write_paragraph(writer *w, const char *indent, const char *words);

/* Returns a user's name with its middle left out, if it is too long for a sentence. */
const char *report_shorten(api_job *job, const char *name);

#endif
