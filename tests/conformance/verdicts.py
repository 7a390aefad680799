"""Checks that /diagnose accepts the real frameworks' outputs where rounding errors are largest.

Each framework runs realistic layers and very long sums, on several kinds of data, with each of the
settings that select another family of its kernels.
"""

import collections
import dataclasses
import itertools
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from support import calls, plain

from .differences import FLOAT16_SHARE, LACKS_TYPE, lacks_type
from .frameworks import Framework, Refusal


@dataclasses.dataclass
class Layer:
    kind: str
    size: int  # The input and the kernel are square.
    kernel: int
    ins: int
    outs: int = 0
    stride: int = 1
    groups: int = 1
    batch: int = 1
    same: bool = True


LAYERS = {
    "3x3, 64 to 64": Layer("conv", 28, 3, 64, 64),
    "3x3, 256 to 256": Layer("conv", 14, 3, 256, 256),
    "3x3, batch of 16": Layer("conv", 12, 3, 32, 32, batch=16),
    "5x5, one channel": Layer("conv", 128, 5, 1, 1),
    "7x7, stride 2": Layer("conv", 63, 7, 3, 32, stride=2),
    "depthwise 3x3": Layer("conv", 28, 3, 32, 32, groups=32),
    "transposed 3x3": Layer("conv_transpose", 12, 3, 128, 32, stride=2, same=False),
    "4,608 taps": Layer("conv", 6, 3, 512, 16),
    "25,088 taps": Layer("conv", 8, 7, 512, 8, same=False),
    "a million taps": Layer("conv", 17, 16, 4096, 2, same=False),
    "average of 9": Layer("avg_pool", 28, 3, 32),
    "average of 4,096": Layer("avg_pool", 66, 64, 16, same=False),
    "average of a million": Layer("avg_pool", 1000, 1000, 1, same=False),
    "maximum of 9": Layer("max_pool", 55, 3, 32, stride=2),
}

# Each takes a generator and a shape. The first of a pair makes the input, the second the weights.
DATA = {
    "normal": (lambda g, s: g.standard_normal(s), lambda g, s: g.normal(0, 0.05, s)),
    "constant": (lambda g, s: np.full(s, 0.1), lambda g, s: np.full(s, 0.3)),
    "positive": (lambda g, s: g.random(s), lambda g, s: g.uniform(0, 0.1, s)),
    "after a ReLU": (lambda g, s: g.normal(-1, 1, s).clip(0), lambda g, s: g.normal(0, 0.05, s)),
    "small whole numbers": (lambda g, s: g.integers(-4, 5, s), lambda g, s: g.integers(-4, 5, s)),
    "bytes": (lambda g, s: g.integers(0, 256, s), lambda g, s: g.integers(-127, 128, s)),
}
DTYPES = ["float32", "float16", "float64"]


@dataclasses.dataclass
class Setting:
    dialect: str
    runner: str  # This names a function in frameworks.py.
    environment: dict = dataclasses.field(default_factory=dict)
    winograd: bool = False  # The setting changes only dense float32 3x3 layers of stride 1.

    def applies_to(self, layer, data, dtype):
        if (data, dtype) == ("bytes", "float16") and "conv" in layer.kind:
            return False  # The sums lie beyond the range of float16.
        if (self.dialect, dtype) == ("mindspore", "float64") and "pool" in layer.kind:
            return False  # MindSpore pools in float32, which is a listed difference.
        if self.winograd:
            is_dense_3x3 = (layer.kind, layer.kernel, layer.stride, layer.groups) == (
                "conv",
                3,
                1,
                1,
            )
            return is_dense_3x3 and dtype == "float32"
        return layer.kind in calls.KINDS[self.dialect]


SETTINGS = {
    "TensorFlow with Eigen": Setting("tensorflow", "tensorflow"),
    "TensorFlow with oneDNN": Setting("tensorflow", "tensorflow", {"TF_ENABLE_ONEDNN_OPTS": "1"}),
    "TensorFlow with Winograd": Setting("tensorflow", "tensorflow", {"TF_USE_DEEP_CONV2D": "1"}, True),
    "MindSpore": Setting("mindspore", "mindspore"),
    "PyTorch": Setting("pytorch", "pytorch"),
    "PyTorch with Winograd": Setting("pytorch", "pytorch_winograd", winograd=True),
    "ONNX Runtime": Setting("onnx", "onnx"),
    "ONNX Runtime, optimized": Setting("onnx", "onnx_optimized"),
}  # fmt: skip


def arguments_of(dialect, layer, op):
    pools, pad = "pool" in layer.kind, op.pads[0][0]
    if dialect == "tensorflow":
        window = {"ksize": op.kernel} if pools else {"dilations": op.dilation}
        return window | {"strides": op.stride, "padding": "SAME" if layer.same else "VALID"}
    if dialect == "onnx":
        groups = {} if pools else {"group": op.groups}
        return groups | {"kernel_shape": op.kernel, "strides": op.stride, "pads": [pad] * 4}
    window = {"kernel_size": op.kernel} if pools else {}
    if dialect == "mindspore":
        steps = {"strides": op.stride} if pools else {"stride": op.stride, "group": op.groups}
        return window | steps | {"pad_mode": "same" if layer.same else "valid"}
    groups = {} if pools else {"groups": op.groups}
    divisor = {"count_include_pad": False} if layer.kind == "avg_pool" else {}
    return window | groups | divisor | {"stride": op.stride, "padding": [pad] * 2}


def draw_call(seed, dialect, layer, data, dtype):
    """The sizes in LAYERS make SAME padding even, so that every dialect can say it."""
    generator, (inputs, weights) = np.random.default_rng(seed), DATA[data]
    pad = layer.kernel // 2 if layer.same else 0
    op = plain.Op(layer.kind, [layer.kernel] * 2, [layer.stride] * 2, [1, 1], [[pad, pad]] * 2)
    x = inputs(generator, (layer.batch, layer.ins, layer.size, layer.size)).astype(dtype)
    call = calls.Call(dialect, f"{layer.kind}2d", op, x, None, None, "real")
    if "conv" in layer.kind:
        op.groups, op.fill = layer.groups, 0
        channels = (layer.outs, layer.ins // layer.groups)
        if layer.kind == "conv_transpose":
            channels = channels[::-1]
        call.w = weights(generator, (*channels, *op.kernel)).astype(dtype)
        call.bias = weights(generator, layer.outs).astype(dtype)
    call.arguments = arguments_of(dialect, layer, op)
    return call


def objection(server, call, output):
    """Returns what /diagnose has against the output, or None if it matches."""
    request = call.request | {"candidate": np.ascontiguousarray(output), "format": "json"}
    reply = server.post_binary(f"{call.route}/diagnose", **request)
    if reply.status != 200:
        return f"/diagnose gave status {reply.status}: {reply.json['error']}"
    return None if reply.json["matches"] else f"/diagnose said: {reply.json['summary']}"


def true_output(call):
    x = call.x.astype(float)
    if call.op.kind == "avg_pool" and not np.any(call.op.pads):  # plain.py is slow on huge windows.
        windows = np.lib.stride_tricks.sliding_window_view(x, call.op.kernel, (2, 3))
        return call.laid_out(windows[:, :, :: call.op.stride[0], :: call.op.stride[1]].mean((4, 5)))
    return call.laid_out(plain.run(call.op, x, call.w, call.bias))


def judge(server, call, theirs):
    """Returns whether the outcome is acceptable, and its name."""
    if isinstance(theirs, Refusal):
        if lacks_type(call, theirs):
            return True, LACKS_TYPE
        return False, f"the framework refuses: {theirs[:300]}"
    fault = objection(server, call, theirs["output"])
    if not fault:
        return True, "match"

    # A float16 accumulator stalls or overflows on a long sum. Such an output is not a right one.
    truth = true_output(call)
    error = np.abs(theirs["output"] - truth).max() / np.abs(truth).max()
    if call.x.dtype == "float16" and not error <= FLOAT16_SHARE:
        return True, f"the framework's float16 sum is more than {FLOAT16_SHARE:.0%} off NumPy's"
    return False, f"it is off NumPy's by {error:.2g} of the largest value, and {fault}"


def check_setting(server, name, options):
    setting, tally, faults = SETTINGS[name], collections.Counter(), []
    framework = Framework(sys.executable, setting.environment)
    cases = [
        (layer, data, dtype)
        for layer, data, dtype in itertools.product(LAYERS, DATA, DTYPES)
        if setting.applies_to(LAYERS[layer], data, dtype)
    ]
    random.Random(f"{options.seed} {name}").shuffle(cases)
    for layer, data, dtype in cases[: options.layers]:
        call = draw_call(options.seed, setting.dialect, LAYERS[layer], data, dtype)
        theirs = framework.ask("call", setting.runner, call.route, call.request)
        acceptable, outcome = judge(server, call, theirs)
        tally[outcome if acceptable else "UNEXPLAINED"] += 1
        if not acceptable:
            faults.append(f"{name}; {layer}; {data}; {dtype}: {outcome}")
    framework.close()
    lines = [f"{count:8} {outcome}" for outcome, count in tally.most_common()]
    print(f"\n/diagnose on the large layers of {name}", *lines, sep="\n", flush=True)
    return faults


def check(server, options):
    names = [name for name, setting in SETTINGS.items() if setting.dialect in options.dialects]
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda name: check_setting(server, name, options), names)
        return [fault for faults in found for fault in faults]
