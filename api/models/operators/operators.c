#include "api/models/operators/operators.h"

#include "api/models/operators/tables.h"

const operator_row *operator_at(int index)
{
    static const operator_table *const tables[] = {&window_operators,    &elementwise_operators,
                                                   &reducing_operators,  &movement_operators,
                                                   &quantized_operators, NULL};
    for (int i = 0; tables[i]; i++) {
        if (index < tables[i]->count)
            return &tables[i]->rows[index];
        index -= tables[i]->count;
    }
    return NULL;
}

const operator_row *operator_of_step(const char *name)
{
    const operator_row *row;
    for (int i = 0; (row = operator_at(i)); i++)
        if (!row->only_in_files && strcmp(row->name, name) == 0)
            return row;
    return NULL;
}

const operator_row *operator_of_node(const char *domain, const char *onnx_name)
{
    const operator_row *row;
    for (int i = 0; (row = operator_at(i)); i++)
        if (row->onnx_name && strcmp(row->onnx_name, onnx_name) == 0 &&
            strcmp(row->domain ? row->domain : "", domain) == 0)
            return row;
    return NULL;
}
