#include "api/frameworks/tensorflow/signatures.h"

#include "api/frameworks/tensorflow/dialect.h"
#include "api/request/json.h"

/* ---- Keras ---- */

static bool adapt_conv(expansion *e)
{
    if (expansion_is(e, "strides", "1") || expansion_is(e, "dilation_rate", "1"))
        return true;
    return refuse_value(e->job, form_find(&e->arguments, "strides"),
                        "1 in Keras when dilation_rate is over 1");
}

/* Keras takes one amount for all sides, or an entry for each axis: one amount or a pair. In one
 * dimension the pair stands alone. */
static bool read_sides(expansion *e, const char *name, int sign)
{
    const field *f = form_take(&e->arguments, name);
    form axes = {0};
    if (e->rank > 1 && f && text_starts(f->value, "[")) {
        if (!json_read_elements(e->job, f, MOST_INTEGERS, &axes))
            return false;
        if (axes.count != e->rank)
            return refuse_value(e->job, f, "one integer, or an entry for each spatial axis");
    }
    int64_t sides[2 * SP_MAX_RANK];
    for (int i = 0; i < 2 * e->rank; i++) {
        integers amounts = {0};
        if (!read_integers(e->job, axes.count ? &axes.fields[i / 2] : f, &amounts))
            return false;
        if (amounts.is_list && amounts.count != 2)
            return refuse_value(e->job, f, "one integer or a pair for each axis");
        int64_t amount = amounts.values[amounts.is_list ? i % 2 : 0];
        if (amount < 0)
            return refuse_value(e->job, f, "at least 0");
        sides[i] = sign * amount;
    }
    return expansion_set_pairs(e, sides, 2 * e->rank);
}

static bool adapt_zero_padding(expansion *e)
{
    return read_sides(e, "padding", 1);
}

static bool adapt_cropping(expansion *e)
{
    return read_sides(e, "cropping", -1);
}

static bool is_zero(const expansion *e, const char *name)
{
    return expansion_is(e, name, "0") || expansion_is(e, name, "0.0");
}

static bool adapt_relu(expansion *e)
{
    static const char *const plain[] = {"negative_slope", "threshold"};
    for (int i = 0; i < COUNT_OF(plain); i++) {
        if (!is_zero(e, plain[i]))
            return refuse_value(e->job, form_find(&e->arguments, plain[i]), "0 for samepad");
        form_take(&e->arguments, plain[i]);
    }
    if (!form_find(&e->arguments, "max_value"))
        return true;
    e->op = "clip";
    expansion_rename(e, "max_value", "max");
    return expansion_set(e, "min", "0");
}

static bool adapt_activation(expansion *e)
{
    enum { LINEAR, RELU, RELU6 };
    static const char *const words[] = {"linear", "relu", "relu6", NULL};
    static const char *const steps[] = {"identity", "relu", "clip"};
    int word = LINEAR;
    if (!read_word(e->job, form_take(&e->arguments, "activation"), words, &word))
        return false;
    e->op = steps[word];
    return word != RELU6 || adapt_relu6(e);
}

/* The axis of the channels says which layout the layer is for. */
static bool adapt_batch_norm(expansion *e)
{
    const char *last = text_format(e->job->arena, "%d", e->rank + 1);
    bool is_first = expansion_is(e, "axis", "1");
    bool is_last = expansion_is(e, "axis", "-1") || expansion_is(e, "axis", last);
    const field *axis = form_take(&e->arguments, "axis");
    if (!is_first && !is_last)
        return refuse_value(e->job, axis, "the axis of the channels");
    return expansion_set(e, "data_format", is_last ? "\"channels_last\"" : "\"channels_first\"");
}

#define WINDOW "kernel_size, strides=1, padding='valid', "
#define BIAS "activation=None, use_bias=True, "
#define TRAINING(weight)                                                                           \
    weight "_initializer='glorot_uniform', bias_initializer='zeros', " weight                      \
           "_regularizer=None, bias_regularizer=None, activity_regularizer=None, " weight          \
           "_constraint=None, bias_constraint=None"
#define POOL_OPTIONS "strides=None, padding='valid', data_format=None, name=None"

static const signature layers[] = {
    {"Conv#D Convolution#D", "123", "conv#d", "input",
     "filters, " WINDOW "data_format=None, dilation_rate=1, groups=1, " BIAS TRAINING("kernel"),
     adapt_conv},
    {"Conv#DTranspose Convolution#DTranspose", "12", "conv_transpose#d", "input",
     "filters, " WINDOW
     "output_padding=None, data_format=None, dilation_rate=1, " BIAS TRAINING("kernel"),
     adapt_conv},
    {"Conv#DTranspose Convolution#DTranspose", "3", "conv_transpose#d", "input",
     "filters, " WINDOW
     "data_format=None, output_padding=None, dilation_rate=1, " BIAS TRAINING("kernel"),
     adapt_conv},
    {"DepthwiseConv#D", "12", "depthwise_conv#d", "input",
     WINDOW "depth_multiplier=1, data_format=None, dilation_rate=1, " BIAS TRAINING("depthwise")},
    {"SeparableConv#D SeparableConvolution#D", "12", "separable_conv#d", "input",
     "filters, " WINDOW "data_format=None, dilation_rate=1, depth_multiplier=1, " BIAS
     "depthwise_initializer='glorot_uniform', pointwise_initializer='glorot_uniform', "
     "bias_initializer='zeros', depthwise_regularizer=None, pointwise_regularizer=None, "
     "bias_regularizer=None, activity_regularizer=None, depthwise_constraint=None, "
     "pointwise_constraint=None, bias_constraint=None"},
    {"MaxPooling#D MaxPool#D", "123", "max_pool#d", "input", "pool_size=2, " POOL_OPTIONS},
    {"AveragePooling#D AvgPool#D", "123", "avg_pool#d", "input", "pool_size, " POOL_OPTIONS},
    {"GlobalMaxPooling#D GlobalMaxPool#D", "123", "global_max_pool", "input",
     "data_format=None, keepdims=False"},
    {"GlobalAveragePooling#D GlobalAvgPool#D", "123", "global_avg_pool", "input",
     "data_format=None, keepdims=False"},
    {"ZeroPadding#D", "123", "pad", "input", "padding=1, data_format=None", adapt_zero_padding},
    {"Cropping#D", "1", "pad", "input", "cropping=1", adapt_cropping},
    {"Cropping#D", "2", "pad", "input", "cropping=0, data_format=None", adapt_cropping},
    {"Cropping#D", "3", "pad", "input", "cropping=1, data_format=None", adapt_cropping},
    {"BatchNormalization", NULL, "batch_norm", "input",
     "axis=-1, momentum=0.99, epsilon=0.001, center=True, scale=True", adapt_batch_norm},
    {"ReLU", NULL, "relu", "input", "max_value=None, negative_slope=0.0, threshold=0.0",
     adapt_relu},
    {"Activation", NULL, "relu", "input", "activation", adapt_activation},
    {"Dropout", NULL, "identity", "input", "rate, noise_shape=None, seed=None", adapt_identity},
    {"InputLayer", NULL, "identity", "input",
     "shape=None, batch_size=None, dtype=None, sparse=None, ragged=None, batch_shape=None, "
     "input_tensor=None, optional=False, name=None",
     adapt_identity},
    {0},
};

const python_module keras_layers = {
    .dialect = &tensorflow_dialect,
    .prefixes = "keras.layers tf.keras.layers tensorflow.keras.layers tf_keras.layers layers L KL",
    .rows = layers,
    .unused = "*_initializer *_regularizer *_constraint name trainable autocast input_shape "
              "batch_input_shape batch_size momentum center scale synchronized renorm "
              "renorm_clipping renorm_momentum",
    .takes_any_unused = true,
    .bias_flag = "use_bias",
};

/* ---- tf.nn ---- */

/* Here None is a stride of 1. In Keras it is the window's size. */
static bool adapt_pool(expansion *e)
{
    return form_find(&e->arguments, "strides") || expansion_set(e, "strides", "1");
}

static bool adapt_argmax(expansion *e)
{
    return expansion_set(e, "return_indices", "true") && adapt_pool(e);
}

static bool adapt_any_pool(expansion *e)
{
    static const char *const types[] = {"MAX", "AVG", NULL};
    int type = 0;
    if (!read_word(e->job, form_take(&e->arguments, "pooling_type"), types, &type))
        return false;
    e->op = type == 0 ? "max_pool#d" : "avg_pool#d";
    expansion_rename(e, "window_shape", "ksize");
    return expansion_require(e, "dilations", "1", "for samepad") && adapt_pool(e);
}

static bool adapt_atrous(expansion *e)
{
    expansion_rename(e, "rate", "dilations");
    return true;
}

static bool adapt_paddings(expansion *e)
{
    expansion_rename(e, "paddings", "padding");
    return expansion_set_fill(e, "constant_values");
}

#define TAIL(format) "data_format=" format ", dilations=None, name=None"
#define TRANSPOSED_FUNCTION(format)                                                                \
    "input, filters, output_shape, strides, padding='SAME', " TAIL(format)
#define POOL_FUNCTION(format) "input, ksize, strides, padding, data_format=" format ", name=None"
#define MORPHOLOGY_OPTIONS "filters, strides, padding, data_format, dilations, name=None"

static const signature functions[] = {
    {"conv#d", "1", "conv#d", "input filter", "input, filters, stride, padding, " TAIL("'NWC'")},
    {"conv#d", "2", "conv#d", "input filter", "input, filters, strides, padding, " TAIL("'NHWC'")},
    {"conv#d", "3", "conv#d", "input filter", "input, filters, strides, padding, " TAIL("'NDHWC'")},
    {"convolution", NULL, "conv#d", "input filter",
     "input, filters, strides=None, padding='VALID', " TAIL("None")},
    {"atrous_conv#d", "2", "conv#d", "input filter", "value, filters, rate, padding, name=None",
     adapt_atrous},
    {"depthwise_conv#d", "2", "depthwise_conv#d", "input filter",
     "input, filter, strides, padding, " TAIL("None")},
    {"separable_conv#d", "2", "separable_conv#d", "input depthwise_filter pointwise_filter",
     "input, depthwise_filter, pointwise_filter, strides, padding, " TAIL("None")},
    {"conv#d_transpose", "1", "conv_transpose#d", "input filter", TRANSPOSED_FUNCTION("'NWC'")},
    {"conv#d_transpose", "2", "conv_transpose#d", "input filter", TRANSPOSED_FUNCTION("'NHWC'")},
    {"conv#d_transpose", "3", "conv_transpose#d", "input filter", TRANSPOSED_FUNCTION("'NDHWC'")},
    {"conv_transpose", NULL, "conv_transpose#d", "input filter", TRANSPOSED_FUNCTION("None")},
    {"atrous_conv#d_transpose", "2", "conv_transpose#d", "input filter",
     "value, filters, output_shape, rate, padding, name=None", adapt_atrous},
    {"max_pool#d", "1", "max_pool#d", "input", POOL_FUNCTION("'NWC'"), adapt_pool},
    {"max_pool#d", "2", "max_pool#d", "input", POOL_FUNCTION("'NHWC'"), adapt_pool},
    {"max_pool#d", "3", "max_pool#d", "input", POOL_FUNCTION("'NDHWC'"), adapt_pool},
    {"max_pool", NULL, "max_pool#d", "input", POOL_FUNCTION("None"), adapt_pool},
    {"max_pool_with_argmax", "2", "max_pool#d", "input",
     "input, ksize, strides, padding, data_format='NHWC', output_dtype=tf.int64, "
     "include_batch_in_index=False, name=None",
     adapt_argmax},
    {"avg_pool#d", "1", "avg_pool#d", "input", POOL_FUNCTION("'NWC'"), adapt_pool},
    {"avg_pool#d", "2", "avg_pool#d", "input", POOL_FUNCTION("'NHWC'"), adapt_pool},
    {"avg_pool#d", "3", "avg_pool#d", "input", POOL_FUNCTION("'NDHWC'"), adapt_pool},
    {"avg_pool", NULL, "avg_pool#d", "input", POOL_FUNCTION("None"), adapt_pool},
    {"pool", NULL, "max_pool#d", "input",
     "input, window_shape, pooling_type, strides=None, padding='VALID', " TAIL("None"),
     adapt_any_pool},
    {"dilation#d", "2", "dilation#d", "input filter", "input, " MORPHOLOGY_OPTIONS},
    {"erosion#d", "2", "erosion#d", "input filter", "value, " MORPHOLOGY_OPTIONS},
    {"relu", NULL, "relu", "input", "features, name=None"},
    {"relu6", NULL, "clip", "input", "features, name=None", adapt_relu6},
    {0},
};

static const signature root_functions[] = {
    {"pad", NULL, "pad", "input", "tensor, paddings, mode='CONSTANT', constant_values=0, name=None",
     adapt_paddings},
    {0},
};

const python_module tf_nn = {
    .dialect = &tensorflow_dialect,
    .prefixes = "tf.nn tensorflow.nn",
    .rows = functions,
    .unused = "name output_dtype",
};

const python_module tf_root = {
    .dialect = &tensorflow_dialect,
    .prefixes = "tf tensorflow",
    .rows = root_functions,
    .unused = "name",
};
