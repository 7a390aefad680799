/* The tables of a TFLite file, as plain structs that point into its bytes.
 *
 * Opening a file verifies that its tables and lists lie within it. What they say is still
 * untrusted: an index may name nothing, and a buffer may not fit its tensor. */
#ifndef API_MODELS_TFLITE_FLATBUFFER_H
#define API_MODELS_TFLITE_FLATBUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TFLITE_ALIGNMENT = 8 }; /* that the file's first byte needs */

/* Values of the format's enumerations. */
enum { TFLITE_SAME, TFLITE_VALID };
enum { TFLITE_NO_ACTIVATION, TFLITE_RELU, TFLITE_RELU_N1_TO_1, TFLITE_RELU6 };
enum { TFLITE_REFLECT, TFLITE_SYMMETRIC };
enum { TFLITE_ABSENT = -1 }; /* in place of an optional input */

/* A list that the file leaves out is empty. */
typedef struct tflite_integers {
    const int32_t *values;
    int64_t count;
} tflite_integers;

typedef struct tflite_bytes {
    const char *data;
    size_t size;
} tflite_bytes;

/* The counts and the lists are those of the first subgraph, which is the network. */
typedef struct tflite_file {
    tflite_bytes bytes;
    uint32_t version;
    int64_t tensor_count, operator_count;
    tflite_integers inputs, outputs;
} tflite_file;

typedef struct tflite_tensor {
    tflite_bytes name;
    int type;
    tflite_integers shape;
    tflite_integers signature; /* the shape with -1 for each free size; empty if none is free */
    tflite_bytes data;         /* empty unless the tensor is a constant; may be unaligned */
    const float *scales;
    int64_t scale_count;
    tflite_bytes zero_points; /* int64 values, which may be unaligned */
    int quantized_axis;
    bool has_custom_quantization, is_variable, is_sparse, is_external;
} tflite_tensor;

/* The options of all ops. Those that an operator does not give have the format's defaults. Pairs
 * have the height first, though the file has the width first. */
typedef struct tflite_options {
    int padding, activation;
    int strides[2], dilations[2], kernel[2];
    int weights_format, axis, batch_dims, block_size, mirror_mode;
    int begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
    bool keep_dims, asymmetric_inputs, end_is_offset, align_corners, half_pixel_centers;
    bool approximate;
    float alpha, beta;
    tflite_integers sizes; /* a reshape's new shape, or the axes to squeeze */
} tflite_options;

typedef struct tflite_operator {
    int code;
    tflite_bytes custom_name;
    tflite_integers inputs, outputs; /* indices of tensors */
    tflite_options options;
} tflite_operator;

/* Returns false if the bytes are no sound flatbuffer, or have no subgraph. */
bool tflite_file_open(tflite_bytes bytes, tflite_file *file_out);

/* Returns false if the tensor names a buffer that does not exist, or lies outside the file. */
bool tflite_file_tensor(const tflite_file *file, int64_t index, tflite_tensor *tensor_out);

/* Returns false if the operator names a code that does not exist. */
bool tflite_file_operator(const tflite_file *file, int64_t index, tflite_operator *operator_out);

#ifdef __cplusplus
}
#endif

#endif
