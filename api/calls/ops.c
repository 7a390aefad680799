#include "api/calls/ops.h"

const op_info ops[] = {
    {"conv1d", CONV, SP_CONV, 1},
    {"conv2d", CONV, SP_CONV, 2},
    {"conv3d", CONV, SP_CONV, 3},
    {"depthwise_conv2d", DEPTHWISE, SP_CONV, 2},
    {"conv_transpose1d", TRANSPOSED, SP_CONV_TRANSPOSE, 1},
    {"conv_transpose2d", TRANSPOSED, SP_CONV_TRANSPOSE, 2},
    {"conv_transpose3d", TRANSPOSED, SP_CONV_TRANSPOSE, 3},
    {"max_pool1d", MAX_POOL, SP_MAX_POOL, 1},
    {"max_pool2d", MAX_POOL, SP_MAX_POOL, 2},
    {"max_pool3d", MAX_POOL, SP_MAX_POOL, 3},
    {"avg_pool1d", AVG_POOL, SP_AVG_POOL, 1},
    {"avg_pool2d", AVG_POOL, SP_AVG_POOL, 2},
    {"avg_pool3d", AVG_POOL, SP_AVG_POOL, 3},
    {"dilation2d", DILATION, SP_DILATION, 2},
    {"erosion2d", EROSION, SP_EROSION, 2},
    {0},
};

const op_info *op_find(text name)
{
    for (const op_info *op = ops; op->name; op++)
        if (text_is(name, op->name))
            return op;
    return NULL;
}

const op_info *op_of_kind(sp_kind kind, int rank)
{
    const op_info *op = ops;
    while (op->kind != kind || op->rank != rank)
        op++;
    return op;
}
