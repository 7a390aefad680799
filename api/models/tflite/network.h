/* The tensors and the operators of a TFLite file, with every index, size and scale checked. */
#ifndef API_MODELS_TFLITE_NETWORK_H
#define API_MODELS_TFLITE_NETWORK_H

#include "api/models/tflite/flatbuffer.h"
#include "api/request/job.h"

typedef struct net_operator net_operator;

typedef struct net_tensor {
    const char *name;
    const char *obstacle; /* why no op can use it, such as "is sparse"; or NULL */
    sp_tensor_type type;  /* as declared; only that of a constant or an input is reliable */
    const void *data;     /* NULL unless it is a constant; may be unaligned */

    /* A quantized tensor has one scale and zero point, or one for each index of `axis`. */
    const float *scales;
    const char *zero_points;
    int64_t scale_count, zero_point_count;
    int axis;

    int reader_count;     /* of operators, and one more if it is an output of the network */
    net_operator *reader; /* the last of them */
    sp_value value;       /* SP_NO_VALUE until it is in the graph */
} net_tensor;

typedef struct tensor_list {
    net_tensor **items; /* an operator's absent input is NULL */
    int count;
} tensor_list;

/* A convolution that the file wraps in SPACE_TO_BATCH_ND and its inverse. */
typedef struct dilation {
    int rank;           /* the wrapped spatial axes: 1 or 2; 0 if there is no wrapping */
    int64_t factors[2]; /* by height and width; a lone axis is the width */
    int64_t before[2], after[2];
} dilation;

struct net_operator {
    const char *name; /* such as "CONV_2D" */
    tensor_list inputs, outputs;
    tflite_options options;
    dilation dilation; /* of a convolution that stands for its wrapping too */
    bool is_merged;    /* it is part of such a wrapping */
};

typedef struct network {
    tensor_list inputs, outputs;
    net_operator *operators; /* in the order in which they run */
    int operator_count;
} network;

/* The result points into `bytes`, or into a copy if they are not aligned. */
bool network_read(api_job *job, text bytes, network *net);

int32_t net_tensor_zero_point(const net_tensor *t, int64_t index);

/* The scale is 0 if the tensor is not quantized. Of several scales, this is the first. */
sp_scaling net_tensor_scaling(const net_tensor *t);

static inline bool net_operator_is(const net_operator *op, const char *name)
{
    return strcmp(op->name, name) == 0;
}

#endif
