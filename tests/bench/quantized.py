"""int8 convolutions against the runtimes that have them. Every peer's output is checked."""

import collections
import ctypes
import functools
import math
import os

import numpy as np
import openvino
import tensorflow as tf
import torch
from onnx import TensorProto, helper, numpy_helper

from conformance import runtimes

from . import peers
from .library import POINTER, Library, aligned, describe, shim
from .timing import Form, fastest, print_heading, print_row, race

Layer = collections.namedtuple("Layer", "name size channels outputs groups kernel stride")
LAYERS = [
    Layer("3x3, 56x56, 64 to 64", 56, 64, 64, 1, 3, 1),
    Layer("3x3 by 2, 56x56, 64 to 128", 56, 64, 128, 1, 3, 2),
    Layer("3x3, 14x14, 256 to 256", 14, 256, 256, 1, 3, 1),
    Layer("3x3, 7x7, 512 to 512", 7, 512, 512, 1, 3, 1),
    Layer("7x7 by 2, 224x224, 3 to 64", 224, 3, 64, 1, 7, 2),
    Layer("1x1, 56x56, 256 to 64", 56, 256, 64, 1, 1, 1),
    Layer("1x1, 112x112, 16 to 96", 112, 16, 96, 1, 1, 1),
    Layer("Depthwise 3x3, 112x112x32", 112, 32, 32, 32, 3, 1),
    Layer("Depthwise 3x3, 56x56x144", 56, 144, 144, 144, 3, 1),
    Layer("Depthwise 3x3 by 2, 112x112x96", 112, 96, 96, 96, 3, 2),
]
PEERS = ["XNNPACK", "OpenVINO", "ONNX Runtime", "PyTorch"]
# Zero points of int8 tensors. The peers that want uint8 get the same numbers plus 128.
INPUT_ZERO, OUTPUT_ZERO = -9, 5
INPUT_SCALE, OUTPUT_SCALE = np.float32(0.021), np.float32(0.047)

shim.bench_quantized_plan.restype = POINTER
shim.bench_quantized_plan.argtypes = [POINTER, ctypes.c_char_p, *[POINTER] * 4, ctypes.c_int]


def unsigned(x):
    return x.view("uint8") ^ 128


def signed(y):
    return (y ^ 128).view("int8")


class Workload:
    """Tensors are channels first, and the filter is (out, in/groups, height, width)."""

    def __init__(self, layer, library):
        self.layer, self.library, self.plans = layer, library, []
        random = np.random.default_rng(0)
        shape = layer.outputs, layer.channels // layer.groups, layer.kernel, layer.kernel
        self.x = random.integers(-128, 128, (1, layer.channels, layer.size, layer.size), "int8")
        self.w = random.integers(-127, 128, shape, "int8")
        self.bias = random.integers(-5000, 5000, layer.outputs, "int32")
        # The outputs then fill their range, and few of them saturate.
        usual = OUTPUT_SCALE / INPUT_SCALE / (130 * np.sqrt(self.w[0].size))
        self.scales = np.float32(usual * random.uniform(0.5, 1, layer.outputs))
        self.size = -(-layer.size // layer.stride)
        total = (self.size - 1) * layer.stride + layer.kernel - layer.size
        self.pads = total // 2, total - total // 2

    def ours(self, rule, pads=None):
        layer = self.layer
        axes = [(layer.kernel, layer.stride, 1, *(pads or self.pads), 0)] * 2
        numbers = describe("conv", self.x, True, layer.outputs, layer.groups, axes)
        ends = np.float32([INPUT_SCALE, OUTPUT_SCALE, INPUT_ZERO, OUTPUT_ZERO])
        arrays = aligned(self.w.transpose(2, 3, 1, 0)), self.bias, self.scales, ends
        plan = shim.bench_quantized_plan(
            numbers.ctypes.data,
            rule.encode(),
            *(a.ctypes.data for a in arrays),
            self.library.threads,
        )
        self.plans.append(plan)
        x = peers.channels_last(self.x)
        y = aligned(np.zeros((1, self.size, self.size, layer.outputs), "int8"))
        ends = x.ctypes.data, y.ctypes.data
        run = functools.partial(shim.bench_run, plan, *ends, None, self.library.pool, None)
        return Form(rule, run, lambda _, kept=x: peers.from_channels_last(y))

    def close(self):
        for plan in self.plans:
            shim.sp_plan_destroy(plan)

    def lite(self, name, kernels):
        layer, x = self.layer, peers.channels_last(self.x)
        is_depthwise = layer.groups > 1
        model = runtimes.lite_model(
            "depthwise_conv2d" if is_depthwise else "conv2d",
            x,
            "SAME",
            "NONE",
            (1, self.size, self.size, layer.outputs),
            filter=self.w.transpose((1, 2, 3, 0) if is_depthwise else (0, 2, 3, 1)),
            bias=self.bias,
            stride_h=layer.stride,
            stride_w=layer.stride,
            input_scale=INPUT_SCALE,
            filter_scale=self.scales,
            output_scale=OUTPUT_SCALE,
            input_zero_point=INPUT_ZERO,
            output_zero_point=OUTPUT_ZERO,
        )
        resolver = tf.lite.experimental.OpResolverType[runtimes.RESOLVERS[kernels]]
        interpreter = tf.lite.Interpreter(
            model_content=model,
            num_threads=self.library.threads,
            experimental_op_resolver_type=resolver,
        )
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, x)
        output = interpreter.get_output_details()[0]["index"]
        return Form(
            name,
            interpreter.invoke,
            lambda _: peers.from_channels_last(interpreter.get_tensor(output)),
        )

    def onnx_model(self, x, fused):
        """A QLinearConv whose ends are channels last, or a Conv between nodes that convert."""
        layer = self.layer
        values = {
            "sx": INPUT_SCALE,
            "zx": np.uint8(INPUT_ZERO + 128),
            "w": self.w,
            "sw": self.scales,
            "zw": np.zeros(layer.outputs, "int8"),
            "sy": OUTPUT_SCALE,
            "zy": np.uint8(OUTPUT_ZERO + 128),
            "b": self.bias,
            "sb": INPUT_SCALE * self.scales,
        }
        window = {
            "strides": [layer.stride] * 2,
            "group": layer.groups,
            "pads": np.repeat(self.pads, 2).tolist(),
        }
        node = helper.make_node
        if fused:
            nodes = [
                node("Transpose", ["x"], ["first"], perm=[0, 3, 1, 2]),
                node("QLinearConv", ["first", *list(values)[:-1]], ["result"], **window),
                node("Transpose", ["result"], ["y"], perm=[0, 2, 3, 1]),
            ]
        else:
            nodes = [
                node("DequantizeLinear", ["x", "sx", "zx"], ["real_x"]),
                node("DequantizeLinear", ["w", "sw", "zw"], ["real_w"], axis=0),
                node("DequantizeLinear", ["b", "sb"], ["real_b"], axis=0),
                node("Conv", ["real_x", "real_w", "real_b"], ["real_y"], **window),
                node("QuantizeLinear", ["real_y", "sy", "zy"], ["y"]),
            ]
        graph = helper.make_graph(
            nodes,
            "bench",
            [helper.make_tensor_value_info("x", TensorProto.UINT8, x.shape)],
            [helper.make_tensor_value_info("y", TensorProto.UINT8, None)],
            [numpy_helper.from_array(np.asarray(v), name) for name, v in values.items()],
        )
        opsets = [helper.make_opsetid("", 17)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def runtime(self):
        x = peers.channels_last(unsigned(self.x))
        shape = 1, self.size, self.size, self.layer.outputs
        form = peers.runtime_form(self.onnx_model(x, fused=True), x, shape)
        return Form(form.name, form.run, lambda y: signed(peers.from_channels_last(form.read(y))))

    def vino(self):
        """Its own counter times the convolution, without the changes of layout around it."""
        x = unsigned(self.x)
        core, form = openvino.Core(), Form("OpenVINO", None, lambda results: signed(results[0]))
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": self.library.threads,
        }
        model = core.read_model(self.onnx_model(x, fused=False))
        for _ in range(8):  # The counter is a mean over the life of a compiled model.
            request = core.compile_model(
                model, "CPU", settings | {"PERF_COUNT": True}
            ).create_infer_request()
            form.run = functools.partial(request.infer, [x])
            for _ in range(100):
                form.run()
            [node] = [n for n in request.profiling_info if "Convolution" in n.node_type]
            assert node.exec_type.endswith("I8"), node.exec_type
            form.seconds = min(form.seconds, node.real_time.total_seconds())
        return form

    def pytorch(self):
        layer = self.layer
        torch.backends.quantized.engine = "onednn"
        x = torch.from_numpy(unsigned(self.x)).contiguous(memory_format=torch.channels_last)
        x = torch._make_per_tensor_quantized_tensor(x, float(INPUT_SCALE), INPUT_ZERO + 128)
        module = runtimes.pytorch_layer(
            "conv2d",
            x,
            self.w,
            self.scales.tolist(),
            0,
            np.float32(self.bias) * (INPUT_SCALE * self.scales),
            output_scale=float(OUTPUT_SCALE),
            output_zero_point=OUTPUT_ZERO + 128,
            stride=layer.stride,
            padding=self.pads[1],
            groups=layer.groups,
        )
        arguments = x, module._packed_params, module.scale, module.zero_point
        run = functools.partial(torch.ops.quantized.conv2d, *arguments)
        return Form("PyTorch", run, lambda y: signed(y.int_repr().numpy()))


def largest_difference(a, b):
    return np.abs(a.read(a.run()).astype(int) - b.read(b.run())).max()


def row(load):
    ours = [load.ours(rule) for rule in ("double", "float")]
    reference = load.lite("TFLite's reference", "reference")
    assert largest_difference(reference, ours[0]) == 0, load.layer.name
    # Each peer, what it should equal, and by how much it may differ. PyTorch adds its unsigned zero
    # point before it rounds, and OpenVINO follows none of the rules.
    checks = [
        (load.lite("XNNPACK", "xnnpack"), ours[1], 0),
        (load.runtime(), ours[1], 0),
        (load.pytorch(), load.ours("onednn", [load.pads[1]] * 2), 1),
        (load.vino(), ours[1], 1),
    ]
    # Without VNNI, some peers saturate their sums.
    right = [peer for peer, same, most in checks if largest_difference(peer, same) <= most]
    untimed = [peer for peer in right if math.isinf(peer.seconds)]
    race([*ours, reference, *untimed], 4, pause=0.03 * (load.library.threads > 1))
    times = [fastest(f for f in right if f.name == name) for name in PEERS]
    slower = max(form.seconds for form in ours)
    print_row(
        load.layer.name,
        *(form.seconds * 1e3 if form else "wrong" for form in [*ours, *times]),
        f"{fastest(right).seconds / slower:.2f}",
        f"{reference.seconds / ours[0].seconds:.0f}",
    )


def run(only):
    library = Library(len(os.sched_getaffinity(0)))
    isa = shim.sp_isa_name(shim.sp_quantized_isa(0)).decode()
    print_heading(
        f"int8 convolutions, channels last, in ms: {library.threads} thread(s), {isa}",
        "Layer",
        "samepad, `double`",
        "samepad, `float`",
        *PEERS,
        "Fastest peer / the slower rule",
        "TFLite's reference / `double`",
    )
    for layer in LAYERS:
        if only in layer.name:
            load = Workload(layer, library)
            row(load)
            load.close()
