#include "api/models/tflite/ops.h"

#include "api/models/tflite/readers.h"

/* clang-format off */
static const op_row rows[] = {
    {"CONV_2D",            "conv2d",           2, 3, FIXED_POINT, tflite_convolution, CONV},
    {"DEPTHWISE_CONV_2D",  "depthwise_conv2d", 2, 3, FIXED_POINT, tflite_convolution, DEPTHWISE},
    {"TRANSPOSE_CONV",     "conv_transpose2d", 3, 4, FIXED_POINT, tflite_convolution, TRANSPOSED},
    {"MAX_POOL_2D",        "max_pool2d",       1, 1, FIXED_POINT, tflite_pool, MAX_POOL},
    {"AVERAGE_POOL_2D",    "avg_pool2d",       1, 1, FIXED_POINT, tflite_pool, AVG_POOL},
    {"FULLY_CONNECTED",    "dense",            2, 3, FIXED_POINT, tflite_fully_connected},

    {"ADD",                "add",        2, 2, FIXED_POINT, tflite_binary, SP_NODE_ADD},
    {"SUB",                "subtract",   2, 2, FIXED_POINT, tflite_binary, SP_NODE_SUBTRACT},
    {"MUL",                "multiply",   2, 2, FIXED_POINT, tflite_binary, SP_NODE_MULTIPLY},
    {"PRELU",              "prelu",      2, 2, FIXED_POINT, tflite_binary, SP_NODE_PRELU},
    {"MINIMUM",            "minimum",    2, 2, MOVES,       tflite_binary, SP_NODE_MINIMUM},
    {"MAXIMUM",            "maximum",    2, 2, MOVES,       tflite_binary, SP_NODE_MAXIMUM},
    {"DIV",                "divide",     2, 2, FLOATS,      tflite_binary, SP_NODE_DIVIDE},
    {"POW",                "power",      2, 2, FLOATS,      tflite_binary, SP_NODE_POWER},
    {"FLOOR_MOD",          "modulo",     2, 2, FLOATS,      tflite_binary, SP_NODE_MODULO},
    {"FLOOR_DIV",          "divide",     2, 2, FLOATS,      tflite_floor_divide},
    {"SQUARE",             "square",     1, 1, FLOATS,      tflite_square},
    {"SQUARED_DIFFERENCE", "square",     2, 2, FLOATS,      tflite_square},

    {"RELU",         "relu",       1, 1, FIXED_POINT, tflite_relu, ACTIVATION_RELU},
    {"RELU6",        "clip",       1, 1, FIXED_POINT, tflite_relu, ACTIVATION_RELU6},
    {"RELU_N1_TO_1", "clip",       1, 1, FIXED_POINT, tflite_relu, ACTIVATION_HARD_TANH},
    {"RELU_0_TO_1",  "clip",       1, 1, FIXED_POINT, tflite_relu, ACTIVATION_COUNT},
    {"LOGISTIC",     "sigmoid",    1, 1, FIXED_POINT, tflite_function, SP_FUNCTION_SIGMOID},
    {"TANH",         "tanh",       1, 1, FIXED_POINT, tflite_function, SP_FUNCTION_TANH},
    {"HARD_SWISH",   "hard_swish", 1, 1, FIXED_POINT, tflite_function, SP_FUNCTION_HARD_SWISH},
    {"LEAKY_RELU",   "leaky_relu", 1, 1, FIXED_POINT, tflite_function, SP_FUNCTION_LEAKY_RELU},
    {"ELU",          "elu",        1, 1, FLOATS,      tflite_function, SP_FUNCTION_ELU},
    {"GELU",         "gelu",       1, 1, FLOATS,      tflite_function, SP_FUNCTION_GELU},
    {"EXP",          "exp",        1, 1, FLOATS,      tflite_function, SP_FUNCTION_EXP},
    {"LOG",          "log",        1, 1, FLOATS,      tflite_function, SP_FUNCTION_LOG},
    {"SQRT",         "sqrt",       1, 1, FLOATS,      tflite_function, SP_FUNCTION_SQRT},
    {"RSQRT",        "rsqrt",      1, 1, FLOATS,      tflite_function, SP_FUNCTION_RSQRT},
    {"CEIL",         "ceil",       1, 1, FLOATS,      tflite_function, SP_FUNCTION_CEIL},
    {"FLOOR",        "floor",      1, 1, FLOATS,      tflite_function, SP_FUNCTION_FLOOR},
    {"ROUND",        "round",      1, 1, FLOATS,      tflite_function, SP_FUNCTION_ROUND},
    {"ABS",          "abs",        1, 1, FLOATS,      tflite_function, SP_FUNCTION_ABS},
    {"NEG",          "negate",     1, 1, FLOATS,      tflite_function, SP_FUNCTION_NEGATE},

    {"SOFTMAX",          "softmax",     1, 1, FIXED_POINT, tflite_softmax, false},
    {"LOG_SOFTMAX",      "log_softmax", 1, 1, FLOATS,      tflite_softmax, true},
    {"L2_NORMALIZATION", "l2_norm",     1, 1, FLOATS,      tflite_l2_normalization},
    {"MEAN",             "mean",        2, 2, FIXED_POINT, tflite_reduce, SP_REDUCE_MEAN},
    {"SUM",              "sum",         2, 2, FLOATS,      tflite_reduce, SP_REDUCE_SUM},
    {"REDUCE_PROD",      "product",     2, 2, FLOATS,      tflite_reduce, SP_REDUCE_PRODUCT},
    {"REDUCE_MAX",       "reduce_max",  2, 2, MOVES,       tflite_reduce, SP_REDUCE_MAX},
    {"REDUCE_MIN",       "reduce_min",  2, 2, MOVES,       tflite_reduce, SP_REDUCE_MIN},

    {"RESIZE_BILINEAR",         "resize",     2, 2, FIXED_POINT, tflite_resize, SP_LINEAR},
    {"RESIZE_NEAREST_NEIGHBOR", "resize",     2, 2, MOVES,       tflite_resize, SP_NEAREST},
    {"QUANTIZE",                "quantize",   1, 1, FIXED_POINT, tflite_quantize},
    {"DEQUANTIZE",              "dequantize", 1, 1, FIXED_POINT, tflite_dequantize},
    {"CAST",                    "cast",       1, 1, MOVES,       tflite_cast},

    {"PAD",               "pad",            2, 3, MOVES, tflite_pad, SP_FILL_CONSTANT},
    {"PADV2",             "pad",            2, 3, MOVES, tflite_pad, SP_FILL_CONSTANT},
    {"MIRROR_PAD",        "pad",            2, 2, MOVES, tflite_pad, SP_FILL_REFLECT},
    {"DEPTH_TO_SPACE",    "depth_to_space", 1, 1, MOVES, tflite_blocks, SP_DEPTH_TO_SPACE},
    {"SPACE_TO_DEPTH",    "space_to_depth", 1, 1, MOVES, tflite_blocks, SP_SPACE_TO_DEPTH},
    {"BATCH_TO_SPACE_ND", "batch_to_space", 3, 3, MOVES, tflite_blocks, SP_BATCH_TO_SPACE},
    {"SPACE_TO_BATCH_ND", "space_to_batch", 3, 3, MOVES, tflite_blocks, SP_SPACE_TO_BATCH},
    {"RESHAPE",           "reshape",        1, 2, MOVES, tflite_reshape},
    {"SQUEEZE",           "squeeze",        1, 1, MOVES, tflite_squeeze},
    {"EXPAND_DIMS",       "unsqueeze",      2, 2, MOVES, tflite_expand_dims},
    {"TRANSPOSE",         "transpose",      2, 2, MOVES, tflite_transpose},
    {"TILE",              "tile",           2, 2, MOVES, tflite_tile},
    {"BROADCAST_TO",      "expand",         2, 2, MOVES, tflite_broadcast},
    {"FILL",              "expand",         2, 2, MOVES, tflite_fill},
    {"SHAPE",             "shape",          1, 1, MOVES, tflite_shape},
    {"RANGE",             "range",          3, 3, MOVES, tflite_range},
    {"CONCATENATION",     "concat",         1, ANY_NUMBER, FIXED_POINT, tflite_concatenation},
    {"PACK",              "concat",         1, ANY_NUMBER, MOVES,       tflite_pack},

    {"SLICE",         "slice",  3, 3, MOVES, tflite_slice},
    {"STRIDED_SLICE", "slice",  4, 4, MOVES, tflite_strided_slice},
    {"GATHER",        "gather", 2, 2, MOVES, tflite_gather},
    {"SPLIT",         "split",  2, 2, MOVES, tflite_split,   .has_many_outputs = true},
    {"SPLIT_V",       "split",  3, 3, MOVES, tflite_split_v, .has_many_outputs = true},
    {"UNPACK",        "split",  1, 1, MOVES, tflite_unpack,  .has_many_outputs = true},
};
/* clang-format on */

const op_row *tflite_find_op(const char *name)
{
    for (const op_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (strcmp(row->name, name) == 0)
            return row;
    return NULL;
}
