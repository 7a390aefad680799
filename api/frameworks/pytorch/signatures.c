#include "api/frameworks/pytorch/signatures.h"

#include "api/frameworks/pytorch/dialect.h"

/* An empty stride means the window's size, as None does. */
static bool adapt_pool(expansion *e)
{
    const field *stride = form_find(&e->arguments, "stride");
    if (stride && text_is(stride->value, "[]"))
        form_take(&e->arguments, "stride");
    return true;
}

static bool adapt_average_layer(expansion *e)
{
    bool has_defaults = expansion_is(e, "ceil_mode", "false") &&
                        expansion_is(e, "count_include_pad", "true") &&
                        !form_find(&e->arguments, "divisor_override");
    if (!e->has_prefix && has_defaults)
        e->note = "print(model) hides an average pool's ceil_mode, count_include_pad and "
                  "divisor_override. Their defaults were used; add any that the model sets.";
    return adapt_pool(e);
}

/* The statistics are those of eval(). */
static bool adapt_batch_norm(expansion *e)
{
    return expansion_require(e, "track_running_stats", "true", "so that the statistics are stored");
}

/* A quantized module takes torch.quint8. */
static bool adapt_quantized(expansion *e)
{
    return expansion_set(e, "dtype", "\"uint8\"");
}

static bool adapt_quantized_relu(expansion *e)
{
    return adapt_quantized(e) && expansion_set(e, "activation", "\"relu\"");
}

static bool adapt_leaky_relu(expansion *e)
{
    expansion_rename(e, "negative_slope", "alpha");
    return true;
}

/* PyTorch's slope is 1/6, where that of a step is 0.2. */
static bool adapt_hard_sigmoid(expansion *e)
{
    return expansion_set(e, "alpha", "0.16666666666666666");
}

static bool adapt_shuffle(expansion *e)
{
    expansion_rename(e, "upscale_factor", "blocksize");
    expansion_rename(e, "downscale_factor", "blocksize");
    return expansion_set(e, "mode", "\"CRD\"");
}

#define CONV_OPTIONS                                                                               \
    "out_channels, kernel_size, stride=1, padding=0, dilation=1, groups=1, bias=True, "            \
    "padding_mode='zeros', device=None, dtype=None"
#define TRANSPOSED_OPTIONS                                                                         \
    "out_channels, kernel_size, stride=1, padding=0, output_padding=0, groups=1, bias=True, "      \
    "dilation=1, padding_mode='zeros', device=None, dtype=None"
#define WINDOW "kernel_size, stride=None, padding=0"
#define AVERAGE WINDOW ", ceil_mode=False, count_include_pad=True"

static const signature classes[] = {
    {"Conv#d", "123", "conv#d", "input", "in_channels, " CONV_OPTIONS},
    {"LazyConv#d", "123", "conv#d", "input", CONV_OPTIONS},
    {"ConvTranspose#d", "123", "conv_transpose#d", "input", "in_channels, " TRANSPOSED_OPTIONS},
    {"LazyConvTranspose#d", "123", "conv_transpose#d", "input", TRANSPOSED_OPTIONS},
    {"MaxPool#d", "123", "max_pool#d", "input",
     WINDOW ", dilation=1, return_indices=False, ceil_mode=False", adapt_pool},
    {"AvgPool#d", "1", "avg_pool#d", "input", AVERAGE, adapt_average_layer},
    {"AvgPool#d", "23", "avg_pool#d", "input", AVERAGE ", divisor_override=None",
     adapt_average_layer},
    {"LPPool#d", "123", "lp_pool#d", "input",
     "norm_type, kernel_size, stride=None, ceil_mode=False", adapt_lp_pool},
    {"AdaptiveAvgPool#d", "123", "adaptive_avg_pool#d", "input", "output_size"},
    {"AdaptiveMaxPool#d", "123", "adaptive_max_pool#d", "input",
     "output_size, return_indices=False"},
    {"MaxUnpool#d", "123", "max_unpool#d", "input indices", WINDOW},
    {"ZeroPad#d", "123", "pad", "input", "padding", adapt_pad},
    {"ConstantPad#d", "123", "pad", "input", "padding, value", adapt_pad},
    {"ReflectionPad#d", "123", "pad", "input", "padding", adapt_reflection_pad},
    {"ReplicationPad#d", "123", "pad", "input", "padding", adapt_replication_pad},
    {"CircularPad#d", "123", "pad", "input", "padding", adapt_circular_pad},
    {"BatchNorm#d", "123", "batch_norm", "input",
     "num_features, eps=1e-05, momentum=0.1, affine=True, track_running_stats=True, device=None, "
     "dtype=None",
     adapt_batch_norm},
    {"ReLU", NULL, "relu", "input", "inplace=False"},
    {"ReLU6", NULL, "clip", "input", "inplace=False", adapt_relu6},
    {"LeakyReLU", NULL, "leaky_relu", "input", "negative_slope=0.01, inplace=False",
     adapt_leaky_relu},
    {"ELU", NULL, "elu", "input", "alpha=1.0, inplace=False"},
    {"GELU", NULL, "gelu", "input", "approximate='none'"},
    {"SiLU", NULL, "swish", "input", "inplace=False"},
    {"Mish", NULL, "mish", "input", "inplace=False"},
    {"Hardswish", NULL, "hard_swish", "input", "inplace=False"},
    {"Hardsigmoid", NULL, "hard_sigmoid", "input", "inplace=False", adapt_hard_sigmoid},
    {"Sigmoid", NULL, "sigmoid", "input", ""},
    {"Tanh", NULL, "tanh", "input", ""},
    {"PixelShuffle", "2", "depth_to_space", "input", "upscale_factor", adapt_shuffle},
    {"PixelUnshuffle", "2", "space_to_depth", "input", "downscale_factor", adapt_shuffle},
    {"Identity", NULL, "identity", "input", ""},
    {"Dropout", NULL, "identity", "input", "p=0.5, inplace=False", adapt_identity},
    {"Dropout#d", "123", "identity", "input", "p=0.5, inplace=False", adapt_identity},
    {0},
};

/* These are attributes of a quantized module, which print(model) shows among its parameters. */
#define OUTPUT_QUANTIZATION ", scale=None, zero_point=None"

static const signature quantized_classes[] = {
    {"Conv#d", "123", "conv#d", "input", "in_channels, " CONV_OPTIONS OUTPUT_QUANTIZATION,
     adapt_quantized},
    {"ConvTranspose#d", "123", "conv_transpose#d", "input",
     "in_channels, " TRANSPOSED_OPTIONS OUTPUT_QUANTIZATION, adapt_quantized},
    {0},
};

static const signature fused_quantized_classes[] = {
    {"ConvReLU#d", "123", "conv#d", "input", "in_channels, " CONV_OPTIONS OUTPUT_QUANTIZATION,
     adapt_quantized_relu},
    {0},
};

#define CONV_FUNCTION "input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1"
#define TRANSPOSED_FUNCTION                                                                        \
    "input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1"

static const signature functions[] = {
    {"conv#d", "123", "conv#d", "input filter bias", CONV_FUNCTION},
    {"conv_transpose#d", "123", "conv_transpose#d", "input filter bias", TRANSPOSED_FUNCTION},
    {"max_pool#d", "123", "max_pool#d", "input",
     "input, " WINDOW ", dilation=1, ceil_mode=False, return_indices=False", adapt_pool},
    {"avg_pool#d", "1", "avg_pool#d", "input", "input, " AVERAGE, adapt_pool},
    {"avg_pool#d", "23", "avg_pool#d", "input", "input, " AVERAGE ", divisor_override=None",
     adapt_pool},
    {"lp_pool#d", "123", "lp_pool#d", "input",
     "input, norm_type, kernel_size, stride=None, ceil_mode=False", adapt_lp_pool},
    {"adaptive_avg_pool#d", "123", "adaptive_avg_pool#d", "input", "input, output_size"},
    {"adaptive_max_pool#d", "123", "adaptive_max_pool#d", "input",
     "input, output_size, return_indices=False"},
    {"max_unpool#d", "123", "max_unpool#d", "input indices",
     "input, indices, " WINDOW ", output_size=None"},
    {"pad", NULL, "pad", "input", "input, pad, mode='constant', value=None", adapt_pad},
    {"relu", NULL, "relu", "input", "input, inplace=False"},
    {"relu6", NULL, "clip", "input", "input, inplace=False", adapt_relu6},
    {0},
};

static const signature root_functions[] = {
    {"conv#d", "123", "conv#d", "input filter bias", CONV_FUNCTION},
    {"conv_transpose#d", "123", "conv_transpose#d", "input filter bias", TRANSPOSED_FUNCTION},
    {"max_pool#d", "123", "max_pool#d", "input", "input, " WINDOW ", dilation=1, ceil_mode=False",
     adapt_pool},
    {"avg_pool#d", "1", "avg_pool#d", "input", "input, " AVERAGE, adapt_pool},
    {"adaptive_avg_pool#d", "1", "adaptive_avg_pool#d", "input", "input, output_size"},
    {"relu", NULL, "relu", "input", "input"},
    {0},
};

const python_module torch_nn = {
    .dialect = &pytorch_dialect,
    .prefixes = "torch.nn nn",
    .rows = classes,
    .unused = "device inplace num_features momentum affine",
    .bias_flag = "bias",
    .printed_words = "same valid reflect replicate circular",
};

const python_module torch_quantized = {
    .dialect = &pytorch_dialect,
    .prefixes = "torch.ao.nn.quantized torch.nn.quantized nn.quantized nnq",
    .rows = quantized_classes,
    .unused = "device",
    .bias_flag = "bias",
    .printed_prefix = "Quantized",
};

const python_module torch_fused_quantized = {
    .dialect = &pytorch_dialect,
    .prefixes = "torch.ao.nn.intrinsic.quantized torch.nn.intrinsic.quantized nniq",
    .rows = fused_quantized_classes,
    .unused = "device",
    .bias_flag = "bias",
    .printed_prefix = "Quantized",
};

const python_module torch_functional = {
    .dialect = &pytorch_dialect,
    .prefixes = "torch.nn.functional nn.functional functional F",
    .rows = functions,
    .unused = "inplace",
};

const python_module torch_root = {
    .dialect = &pytorch_dialect,
    .prefixes = "torch",
    .rows = root_functions,
};
