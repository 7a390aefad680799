/* Finds an operator in the tables. */
#ifndef API_MODELS_OPERATORS_OPERATORS_H
#define API_MODELS_OPERATORS_OPERATORS_H

#include "api/models/operators/operation.h"

/* Returns the row at `index`, counted over all tables, or NULL past the last. */
const operator_row *operator_at(int index);

/* These return NULL if there is none. The default domain is "". */
const operator_row *operator_of_step(const char *name);
const operator_row *operator_of_node(const char *domain, const char *onnx_name);

#endif
