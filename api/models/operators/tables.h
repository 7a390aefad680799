/* Each of these tables is in the file of its name. */
#ifndef API_MODELS_OPERATORS_TABLES_H
#define API_MODELS_OPERATORS_TABLES_H

#include "api/models/operators/operation.h"

typedef struct operator_table {
    const operator_row *rows;
    int count;
} operator_table;

extern const operator_table window_operators, elementwise_operators, reducing_operators,
    movement_operators, quantized_operators;

#endif
