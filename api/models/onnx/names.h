/* What the names of tensors in an ONNX graph stand for, and an order in which its nodes can run. */
#ifndef API_MODELS_ONNX_NAMES_H
#define API_MODELS_ONNX_NAMES_H

#include "api/models/onnx/tensors.h"

typedef struct named_tensor {
    const char *name;
    /* It is an initializer, the output of the node at this place, or else an input. */
    const Onnx__Tensor *initializer;
    int producer; /* or -1 */
    const Onnx__Declaration *declared;
    bool is_read;        /* by a node, or as an output of the graph */
    sp_value value;      /* once it is in the pipeline */
    const char *refusal; /* why an initializer cannot be, or NULL */
} named_tensor;

typedef struct tensor_names {
    api_job *job;
    named_tensor **slots; /* a hash table */
    size_t slot_count;
    int count;
} tensor_names;

/* Lists the graph's tensors. Fails past the limits on files, if a name is given twice, or if one
 * that is read is never given. */
bool names_read(api_job *job, const Onnx__Graph *g, tensor_names *names);

/* NULL if there is none of that name. */
named_tensor *names_find(const tensor_names *names, const char *name);

/* Lists the places of all nodes so that each comes after those that it reads. Where the file's
 * order allows, it is kept. */
bool names_sort_nodes(const tensor_names *names, const Onnx__Graph *g, int **order_out);

#endif
