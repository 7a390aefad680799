/* The readers that the table of ops names. A comment gives the meaning of a row's `variant`. */
#ifndef API_MODELS_TFLITE_READERS_H
#define API_MODELS_TFLITE_READERS_H

#include "api/models/tflite/lowering.h"

/* windows.c */
op_reader tflite_convolution, tflite_pool; /* an op_family */
op_reader tflite_fully_connected;

/* arithmetic.c */
op_reader tflite_binary;   /* an sp_node_kind */
op_reader tflite_function; /* an sp_function */
op_reader tflite_relu;     /* an activation_kind, or ACTIVATION_COUNT for 0..1 */
op_reader tflite_reduce;   /* an sp_reduce_kind */
op_reader tflite_softmax;  /* whether it takes the log */
op_reader tflite_resize;   /* an sp_interpolation */
op_reader tflite_square, tflite_floor_divide, tflite_l2_normalization;
op_reader tflite_cast, tflite_quantize, tflite_dequantize;

/* movement.c */
op_reader tflite_pad;    /* an sp_fill */
op_reader tflite_blocks; /* an sp_blocks_kind */
op_reader tflite_reshape, tflite_squeeze, tflite_expand_dims, tflite_transpose;
op_reader tflite_concatenation, tflite_pack, tflite_tile, tflite_broadcast, tflite_fill;
op_reader tflite_shape, tflite_range;

/* slices.c */
op_reader tflite_slice, tflite_strided_slice, tflite_gather;
op_reader tflite_split, tflite_split_v, tflite_unpack;

#endif
