"""Runs requests in one real framework, in a process of its own so that a crash is survived.

Each runner takes a route and a request as samepad does, and returns the output tensors by name.
"""

import importlib
import os
import pickle
import subprocess
import sys

import numpy as np


def tensorflow(route, input, filter=None, bias=None, data_format=None, **arguments):
    import tensorflow as tf

    if data_format:  # TensorFlow has channels first only on a GPU
        for name, value in arguments.items():
            if isinstance(value, list) and len(value) == input.ndim:
                arguments[name] = [value[0], *value[2:], value[1]]
        results = tensorflow(route, np.moveaxis(input, 1, -1), filter, bias, **arguments)
        return {name: np.moveaxis(value, -1, 1) for name, value in results.items()}

    input = tf.constant(input)  # a pool would convert an array to float32
    for name in ("strides", "ksize", "dilations"):
        if len(arguments.get(name, ())) == input.ndim - 2:
            arguments[name] = [1, *arguments[name], 1]
    spatial = {k: tuple(arguments[k][1:-1]) for k in ("strides", "dilations") if k in arguments}
    batch_in_index = arguments.pop("include_batch_in_index", False)
    if arguments.pop("return_indices", False):
        output, indices = tf.nn.max_pool_with_argmax(
            input, include_batch_in_index=batch_in_index, **arguments
        )
        return {"output": output.numpy(), "indices": indices.numpy()}
    if "pool" in route:
        output = getattr(tf.nn, route)(input, **arguments)
    elif route in ("dilation2d", "erosion2d"):
        output = getattr(tf.nn, route)(input, filter, data_format="NHWC", **arguments)
    elif route == "depthwise_conv2d":
        output = tf.nn.depthwise_conv2d(
            input, filter, **arguments | {"dilations": spatial["dilations"]}
        )
    elif arguments.get("padding") == "CAUSAL":
        layer = tf.keras.layers.Conv1D(
            filter.shape[-1],
            len(filter),
            spatial["strides"],
            "causal",
            dilation_rate=spatial["dilations"],
            groups=input.shape[-1] // filter.shape[1],
            use_bias=False,
            dtype=input.dtype.name,
        )
        layer.build(input.shape)
        layer.set_weights([filter])
        output = layer(input)
    elif "transpose" in route and "output_shape" not in arguments:
        output = tf.keras.ops.conv_transpose(
            input,
            filter,
            spatial["strides"],
            arguments["padding"].lower(),
            dilation_rate=spatial["dilations"],
        )
    elif "transpose" in route:
        output = getattr(tf.nn, f"conv{route[-2:]}_transpose")(input, filter, **arguments)
    else:
        arguments["stride" if route == "conv1d" else "strides"] = arguments.pop("strides")
        output = getattr(tf.nn, route)(input, filter, **arguments)
    return {"output": np.asarray(output if bias is None else output + bias)}


def mindspore(route, input, filter=None, bias=None, return_indices=False, **arguments):
    import mindspore as ms
    from mindspore.ops.operations import nn_ops

    arguments = {k: tuple(v) if isinstance(v, list) else v for k, v in arguments.items()}
    tensors = [ms.Tensor(t) for t in (input, filter) if t is not None]
    if return_indices:
        output, indices = ms.ops.MaxPoolWithArgmax(**arguments)(*tensors)
        return {"output": output.asnumpy(), "indices": indices.asnumpy().astype("int64")}
    if route == "conv2d":
        arguments |= {"out_channel": len(filter), "kernel_size": filter.shape[2:]}
    name = {
        "conv2d": "Conv2D",
        "max_pool2d": "MaxPool",
        "avg_pool2d": "AvgPool",
        "dilation2d": "Dilation2D",
    }[route]
    output = getattr(nn_ops if route == "dilation2d" else ms.ops, name)(**arguments)(
        *tensors
    ).asnumpy()
    return {"output": output if bias is None else output + bias[:, None, None]}


def pytorch(route, input, filter=None, bias=None, padding_mode="zeros", **arguments):
    import torch

    x, w, b = (t if t is None else torch.from_numpy(t) for t in (input, filter, bias))
    if padding_mode != "zeros":
        layer = getattr(torch.nn, route.capitalize())(
            x.shape[1], len(w), w.shape[2:], padding_mode=padding_mode, **arguments
        )
        result = layer._conv_forward(x, w, b)
    else:
        result = getattr(torch.nn.functional, route)(
            *([x] if w is None else [x, w, b]), **arguments
        )
    results = result if isinstance(result, tuple) else [result]
    return {name: value.numpy() for name, value in zip(["output", "indices"], results)}


def pytorch_winograd(route, input, filter, bias, stride, padding, **_):
    """Calls NNPACK, which PyTorch itself picks for large batches when it lacks oneDNN."""
    import torch

    assert route == "conv2d" and torch.backends.nnpack.is_available()
    tensors = map(torch.from_numpy, (input, filter, bias))
    return {"output": torch._nnpack_spatial_convolution(*tensors, padding, stride).numpy()}


def onnx(route, input, filter=None, bias=None, return_indices=False, optimized=False, **arguments):
    """An optimized graph holds its weights, so that the runtime can use its blocked layout."""
    import onnxruntime
    from onnx import helper, numpy_helper

    names = {
        "conv": "Conv",
        "conv_transpose": "ConvTranspose",
        "max_pool": "MaxPool",
        "avg_pool": "AveragePool",
    }
    feeds = {name: t for name, t in zip("XWB", (input, filter, bias)) if t is not None}
    node_inputs = list(feeds)
    weights = [
        numpy_helper.from_array(feeds.pop(name), name) for name in node_inputs[1:] if optimized
    ]
    outputs = ["output", "indices"][: 1 + return_indices]
    element = helper.np_dtype_to_tensor_dtype(input.dtype)
    graph = helper.make_graph(
        [helper.make_node(names[route[:-2]], node_inputs, outputs, **arguments)],
        route,
        [helper.make_tensor_value_info(name, element, t.shape) for name, t in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        weights,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return dict(
        zip(
            outputs,
            onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds),
        )
    )


def onnx_optimized(route, **request):
    return onnx(route, optimized=True, **request)


def onnx_by_axis(route, input, **arguments):
    """An average pool as one 1-D pool along each axis in turn."""
    rank = input.ndim - 2
    for axis in range(rank):
        along = {k: v[axis::rank] if isinstance(v, list) else v for k, v in arguments.items()}
        lines = np.moveaxis(input, 2 + axis, -1)
        output = onnx(
            "avg_pool1d", np.ascontiguousarray(lines.reshape(-1, 1, lines.shape[-1])), **along
        )["output"]
        input = np.moveaxis(output.reshape(*lines.shape[:-1], -1), -1, 2 + axis)
    return {"output": input}


def call(dialect, route, request):
    request = {name: value for name, value in request.items() if name != "dialect"}
    return globals()[dialect](route, **request)


def run_code(code, *arrays):
    names = {}
    exec(code, names)
    return np.asarray(names["run"](*arrays))


def lines(function, *arguments):
    """Calls a function of lines.py, which the child finds beside this file."""
    return getattr(importlib.import_module("lines"), function)(*arguments)


def runtime(function, *arguments):
    """Likewise for runtimes.py."""
    return getattr(importlib.import_module("runtimes"), function)(*arguments)


def version(package):
    from importlib import metadata

    return f"{package} {metadata.version(package)}"


class Refusal(str):
    """What the framework said instead of answering."""


class Framework:
    """Calls this module's functions in a child process."""

    def __init__(self, python, environment=None):
        self.python, self.environment, self.child = python, environment or {}, None

    def ask(self, function, *arguments):
        if not self.child:
            settings = {
                "TF_ENABLE_ONEDNN_OPTS": "0",
                "OMP_NUM_THREADS": "1",
                "CUDA_VISIBLE_DEVICES": "",
            }
            self.child = subprocess.Popen(
                [self.python, __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | settings | self.environment,
            )
        try:
            pickle.dump((function, arguments), self.child.stdin)
            self.child.stdin.flush()
            answered, result = pickle.load(self.child.stdout)
        except (EOFError, BrokenPipeError):
            answered, result = False, f"crashed with status {self.child.wait()}"
            self.child = None
        return result if answered else Refusal(result)

    def close(self):
        if self.child:
            self.child.kill()
            self.child.wait()
            self.child = None


def serve():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the frameworks print
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = True, globals()[function](*arguments)
        except Exception as error:
            reply = False, f"{type(error).__name__}: {error}"
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    serve()
