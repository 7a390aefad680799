"""Runs quantized calls in the real runtimes. frameworks.py calls these in its child process.

Each takes a setting, a route and a request as samepad does. It returns the output, and the name of
the kernels that computed it.
"""

import numpy as np

# ---- TensorFlow Lite ----

BUILTINS = {
    "conv2d": ("CONV_2D", "Conv2DOptions"),
    "depthwise_conv2d": ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions"),
    "conv_transpose2d": ("TRANSPOSE_CONV", "TransposeConvOptions"),
    "avg_pool2d": ("AVERAGE_POOL_2D", "Pool2DOptions"),
    "max_pool2d": ("MAX_POOL_2D", "Pool2DOptions"),
}
RESOLVERS = {
    "reference": "BUILTIN_REF",
    "optimized": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "xnnpack": "AUTO",
}


class LiteModel:
    """A model of one subgraph, whose first tensor is its input and whose last is its output."""

    def __init__(self):
        from tensorflow.lite.python import schema_py_generated

        self.schema = schema_py_generated
        self.tensors, self.operators, self.codes = [], [], []
        self.buffers = [self.table("Buffer")]

    def table(self, kind, **members):
        made = getattr(self.schema, kind + "T")()
        for name, value in members.items():
            first, *rest = name.split("_")
            name = first + "".join(map(str.title, rest))
            assert hasattr(made, name), name
            setattr(made, name, value)
        return made

    def tensor(self, dtype, shape, scale=None, zero_point=0, axis=0, buffer=0):
        element = getattr(self.schema.TensorType, dtype.name.upper())
        made = self.table("Tensor", shape=list(shape), type=element, buffer=buffer)
        if scale is not None:
            scales = np.float32(scale).reshape(-1)
            made.quantization = self.table(
                "QuantizationParameters",
                scale=scales,
                zero_point=[zero_point] * len(scales),
                quantized_dimension=axis,
            )
        self.tensors.append(made)
        return len(self.tensors) - 1

    def constant(self, values, *quantization):
        self.buffers.append(self.table("Buffer", data=np.frombuffer(values.tobytes(), "uint8")))
        return self.tensor(values.dtype, values.shape, *quantization, buffer=len(self.buffers) - 1)

    def operator(self, name, kind, inputs, output, **options):
        self.operators.append(
            self.table(
                "Operator",
                opcode_index=len(self.codes),
                inputs=inputs,
                outputs=[output],
                builtin_options_type=getattr(self.schema.BuiltinOptions, kind),
                builtin_options=self.table(kind, **options),
            )
        )
        code = getattr(self.schema.BuiltinOperator, name)
        self.codes.append(self.table("OperatorCode", builtin_code=code))
        return output

    def serialize(self):
        import flatbuffers

        ends = {"inputs": [0], "outputs": [len(self.tensors) - 1]}
        graph = self.table("SubGraph", tensors=self.tensors, operators=self.operators, **ends)
        model = self.table(
            "Model", version=3, subgraphs=[graph], operator_codes=self.codes, buffers=self.buffers
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def lite_model(route, input, padding, fused_activation_function, shape, **options):
    """`shape` is the output's, which a model file states."""
    model = LiteModel()
    x = options.pop("input_scale", None), options.pop("input_zero_point", 0)
    y = options.pop("output_scale", x[0]), options.pop("output_zero_point", x[1])
    w = options.pop("filter_scale", None), options.pop("filter_zero_point", 0)
    inputs = [model.tensor(input.dtype, input.shape, *x)]
    if isinstance(padding, list):
        pairs = model.constant(np.int32(padding))
        padded = model.tensor(input.dtype, input.shape + np.sum(padding, 1), *x)
        inputs, padding = [model.operator("PAD", "PadOptions", [*inputs, pairs], padded)], "VALID"
    if "filter" in options:
        is_depthwise = route == "depthwise_conv2d"
        inputs.append(model.constant(options.pop("filter"), *w, 3 if is_depthwise else 0))
        if input.dtype == "int16" and options["bias"].dtype == "int32":
            options["quantized_bias_type"] = model.schema.TensorType.INT32
        inputs.append(model.constant(options.pop("bias"), x[0] and x[0] * np.asarray(w[0])))
        if is_depthwise:
            options["depth_multiplier"] = shape[-1] // input.shape[-1]
    if "output_shape" in options:
        inputs = [model.constant(np.int32(options.pop("output_shape"))), *inputs[1::-1], inputs[2]]
    model.operator(
        *BUILTINS[route],
        inputs,
        model.tensor(input.dtype, shape, *y),
        padding=getattr(model.schema.Padding, padding),
        fused_activation_function=getattr(
            model.schema.ActivationFunctionType, fused_activation_function
        ),
        **options,
    )
    return model.serialize()


def tflite(kernels, route, request, shape):
    import tensorflow as tf

    interpreter = tf.lite.Interpreter(
        model_content=lite_model(route, shape=shape, **request),
        num_threads=1,
        experimental_op_resolver_type=tf.lite.experimental.OpResolverType[RESOLVERS[kernels]],
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, request["input"])
    interpreter.invoke()
    output = interpreter.get_output_details()[0]["index"]
    writers = [op["op_name"] for op in interpreter._get_ops_details() if output in op["outputs"]]
    if kernels == "xnnpack" and "DELEGATE" not in writers:
        kernels = "optimized"
    return interpreter.get_tensor(output), kernels


# ---- ONNX Runtime ----


def onnx_node(route, input, filter=None, bias=None, **attributes):
    """Returns the operator, its operands after the input, and its attributes."""

    def take(name, dtype, scale=None, zero_point=0):
        scale = attributes.pop(f"{name}_scale", scale)
        zero_point = np.array(attributes.pop(f"{name}_zero_point", zero_point), dtype)
        return [None if scale is None else np.array(scale, "float32"), zero_point]

    x = take("input", input.dtype)
    y = take("output", input.dtype, *x)
    if "max" in route:
        return "MaxPool", [], attributes
    if "pool" in route:
        name = "QLinearGlobalAveragePool" if "global" in route else "QLinearAveragePool"
        return name, x + y, attributes | {"domain": "com.microsoft"}
    w = take("filter", filter.dtype)
    if x[0] is None:
        return "ConvInteger", [filter, x[1], w[1]], attributes
    return "QLinearConv", [*x, filter, *w, *y, bias], attributes


def onnx(level, route, request, shape):
    """At the level `optimized`, the runtime moves the channels last."""
    import onnxruntime
    from onnx import helper, numpy_helper

    x = request["input"]
    name, operands, attributes = onnx_node(route, **request)
    constants = [numpy_helper.from_array(t, f"c{i}") for i, t in enumerate(operands)]
    graph = helper.make_graph(
        [helper.make_node(name, ["x", *(c.name for c in constants)], ["y"], **attributes)],
        route,
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)],
        [helper.make_empty_tensor_value_info("y")],
        constants,
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if level == "plain":
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {"x": x})[0], level


# ---- PyTorch ----


def pytorch_layer(route, input, filter, filter_scale, filter_zero_point, bias, **arguments):
    import torch
    from torch.ao.nn import intrinsic, quantized

    w = torch.from_numpy(filter)
    if isinstance(filter_scale, list):
        scales = torch.tensor(filter_scale, dtype=torch.float64)
        zero_points = torch.full([len(scales)], filter_zero_point)
        w = torch._make_per_channel_quantized_tensor(w, scales, zero_points, 0)
    else:
        w = torch._make_per_tensor_quantized_tensor(w, filter_scale, filter_zero_point)
    kind = getattr(quantized, f"Conv{'Transpose' * ('transpose' in route)}{route[-2:]}")
    if arguments.pop("activation", None):
        kind = getattr(intrinsic.quantized, f"ConvReLU{route[-2:]}")
    output = arguments.pop("output_scale"), arguments.pop("output_zero_point")
    layer = kind(input.shape[1], len(bias), filter.shape[2:], **arguments)
    layer.set_weight_bias(w, torch.from_numpy(bias))
    layer.scale, layer.zero_point = output
    return layer


def pytorch_line(route, request):
    """What print(model) shows of a convolution. QNNPACK cannot print one in three dimensions."""
    import torch

    torch.backends.quantized.engine = "fbgemm"
    return str(pytorch_layer(route, **{k: v for k, v in request.items() if "input_" not in k}))


def pytorch(setting, route, request, shape):
    """The setting is an engine, and for a pool it may end with the input's order in memory."""
    import torch

    engine, _, order = setting.partition(" ")
    torch.backends.quantized.engine = engine
    arguments = dict(request)
    x = torch.from_numpy(arguments.pop("input"))
    if order == "channels last" and x.ndim == 4:
        x = x.contiguous(memory_format=torch.channels_last)
    x = torch._make_per_tensor_quantized_tensor(
        x, arguments.pop("input_scale"), arguments.pop("input_zero_point")
    )
    if "conv" in route:
        return pytorch_layer(route, x, **arguments)(x).int_repr().numpy(), engine
    y = getattr(torch.nn.functional, route)(x, **arguments)
    is_last = x.is_contiguous(memory_format=torch.channels_last)
    return y.int_repr().numpy(), f"{engine}, channels {'last' if is_last else 'first'}"
