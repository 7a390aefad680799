"""One use of each operator, as an ONNX node and as a JSON step, with NumPy's answer."""

import json
import math

import numpy as np

from . import onnx
from .server import encode

r = np.random.default_rng(0)


def draw(*shape):
    return r.normal(size=shape).astype("float32")


def single(value):
    return np.array(value, "float32")


X = draw(2, 4, 3, 5)
SIDE, SLOPE, MATRIX, ROW = draw(2, 4, 3, 5), draw(4, 1, 1), draw(5, 6), draw(5)
CHANNELS = [draw(4), draw(4), draw(4), draw(4) ** 2 + 1]
erf = np.vectorize(math.erf)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


def normal(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def per_channel(index):
    return CHANNELS[index][:, None, None]


def local_norm(x):
    squares = np.pad(x**2, [(0, 0), (1, 1), (0, 0), (0, 0)])
    return x / (2 + 0.5 / 3 * sum(squares[:, i : i + 4] for i in range(3))) ** 0.75


def shuffled(x, shape, order):
    return x.reshape(shape).transpose(order).reshape(2, 1, 6, 10)


# Our name, ONNX's, the operands after the first, the attributes, and the answer for X.
CASES = [
    ("relu", "Relu", {}, {}, np.maximum(X, 0)),
    ("leaky_relu", "LeakyRelu", {}, {"alpha": 0.25}, np.where(X < 0, X / 4, X)),
    ("elu", "Elu", {}, {"alpha": 2.0}, np.where(X < 0, 2 * np.expm1(X), X)),
    ("selu", "Selu", {}, {}, 1.05070099 * np.where(X < 0, 1.67326324 * np.expm1(X), X)),
    ("celu", "Celu", {}, {"alpha": 2.0}, np.where(X < 0, 2 * np.expm1(X / 2), X)),
    ("softsign", "Softsign", {}, {}, X / (1 + abs(X))),
    ("gelu", "Gelu", {}, {}, X * (1 + erf(X / 2**0.5)) / 2),
    ("swish", "Swish", {}, {}, X * sigmoid(X)),
    ("mish", "Mish", {}, {}, X * np.tanh(np.log1p(np.exp(X)))),
    ("hard_sigmoid", "HardSigmoid", {}, {"beta": 0.75}, np.clip(X / 5 + 0.75, 0, 1)),
    ("hard_swish", "HardSwish", {}, {}, X * np.clip(X / 6 + 0.5, 0, 1)),
    ("sigmoid", "Sigmoid", {}, {}, sigmoid(X)),
    ("tanh", "Tanh", {}, {}, np.tanh(X)),
    ("softplus", "Softplus", {}, {}, np.log1p(np.exp(X))),
    ("erf", "Erf", {}, {}, erf(X)),
    ("exp", "Exp", {}, {}, np.exp(X)),
    ("log", "Log", {}, {}, np.log(np.where(X < 0, np.nan, X))),
    ("sqrt", "Sqrt", {}, {}, np.sqrt(np.where(X < 0, np.nan, X))),
    ("reciprocal", "Reciprocal", {}, {}, 1 / X),
    ("ceil", "Ceil", {}, {}, np.ceil(X)),
    ("floor", "Floor", {}, {}, np.floor(X)),
    ("round", "Round", {}, {}, np.round(X)),
    ("abs", "Abs", {}, {}, np.abs(X)),
    ("negate", "Neg", {}, {}, -X),
    ("sign", "Sign", {}, {}, np.sign(X)),
    ("clip", "Clip", {"min": None, "max": single(0.5)}, {}, np.minimum(X, 0.5)),
    ("add", "Add", {"other": ROW}, {}, X + ROW),
    ("subtract", "Sub", {"other": SLOPE}, {}, X - SLOPE),
    ("multiply", "Mul", {"other": SIDE}, {}, X * SIDE),
    ("divide", "Div", {"other": SIDE}, {}, X / SIDE),
    ("modulo", "Mod", {"other": single(0.5)}, {}, X % 0.5),
    ("power", "Pow", {"other": np.array(3)}, {}, X**3),
    ("prelu", "PRelu", {"other": SLOPE}, {}, np.where(X < 0, X * SLOPE, X)),
    ("minimum", "Min", {"other": SIDE}, {}, np.minimum(X, SIDE)),
    ("maximum", "Max", {"other": ROW}, {}, np.maximum(X, ROW)),
    ("cast", "Cast", {}, {"to": 6}, X.astype("int32")),
    ("identity", "Identity", {}, {}, X),
    ("mean", "ReduceMean", {"axes": [-1, 2]}, {}, X.mean((2, 3), keepdims=True)),
    ("sum", "ReduceSum", {"axes": [1]}, {"keepdims": 0}, X.sum(1)),
    ("product", "ReduceProd", {"axes": [0]}, {}, X.prod(0, keepdims=True)),
    ("reduce_l2", "ReduceL2", {"axes": [1]}, {}, np.linalg.norm(X, axis=1, keepdims=True)),
    ("reduce_max", "ReduceMax", {}, {"keepdims": 0}, X.max()),
    ("reduce_min", "ReduceMin", {}, {"noop_with_empty_axes": 1}, X),
    ("softmax", "Softmax", {}, {"axis": 1}, softmax(X, 1)),
    ("log_softmax", "LogSoftmax", {}, {}, np.log(softmax(X, -1))),
    (
        "batch_norm",
        "BatchNormalization",
        dict(zip(["scale", "bias", "mean", "variance"], CHANNELS)),
        {"epsilon": 0.5},
        (X - per_channel(2)) / np.sqrt(per_channel(3) + 0.5) * per_channel(0) + per_channel(1),
    ),
    ("layer_norm", "LayerNormalization", {"scale": ROW}, {"axis": 2}, normal(X, (2, 3)) * ROW),
    (
        "instance_norm",
        "InstanceNormalization",
        {"scale": CHANNELS[0], "bias": CHANNELS[1]},
        {},
        normal(X, (2, 3)) * per_channel(0) + per_channel(1),
    ),
    ("local_norm", "LRN", {}, {"size": 3, "alpha": 0.5, "bias": 2.0}, local_norm(X)),
    ("matmul", "MatMul", {"other": MATRIX}, {}, X @ MATRIX),
    ("reshape", "Reshape", {"shape": [0, -1, 5]}, {}, X.reshape(2, 12, 5)),
    ("flatten", "Flatten", {}, {"axis": 2}, X.reshape(8, 15)),
    ("squeeze", "Squeeze", {}, {}, X),
    ("unsqueeze", "Unsqueeze", {"axes": [-1, 0]}, {}, X[None, ..., None]),
    ("transpose", "Transpose", {}, {"perm": [0, 2, 3, 1]}, X.transpose(0, 2, 3, 1)),
    ("tile", "Tile", {"repeats": [1, 2, 1, 3]}, {}, np.tile(X, [1, 2, 1, 3])),
    ("expand", "Expand", {"shape": [2, 1, 1, 1, 1]}, {}, np.stack([X, X])),
    (
        "depth_to_space",
        "DepthToSpace",
        {},
        {"blocksize": 2, "mode": "CRD"},
        shuffled(X, (2, 1, 2, 2, 3, 5), (0, 1, 4, 2, 5, 3)),
    ),
    ("space_to_depth", "SpaceToDepth", {}, {"blocksize": 1}, X),
    ("concat", "Concat", {"other": SIDE}, {"axis": -1}, np.concatenate([X, SIDE], -1)),
    ("split", "Split", {"split": [1, 3]}, {"axis": 1}, X[:, :1]),
    (
        "slice",
        "Slice",
        {"starts": [-1, 1], "ends": [-(2**63), 2**63 - 1], "axes": [3, 1], "steps": [-2, 1]},
        {},
        X[:, 1:, :, ::-2],
    ),
    ("gather", "Gather", {"indices": [2, -1]}, {"axis": 3}, X[..., [2, -1]]),
    (
        "pad",
        "Pad",
        {"pads": [0, 0, 1, 0, 0, 0, 2, 1]},
        {"mode": "reflect"},
        np.pad(X, [(0, 0), (0, 0), (1, 2), (0, 1)], "reflect"),
    ),
    (
        "resize",
        "Resize",
        {"roi": None, "scales": single([1, 1, 2, 3])},
        {},
        X.repeat(2, 2).repeat(3, 3),
    ),
    ("shape", "Shape", {}, {"start": -2}, np.array([3, 5])),
    (
        "quantize",
        "QuantizeLinear",
        {"scale": single(2**-6), "zero_point": np.array(100, "uint8")},
        {},
        np.clip(np.round(X * 64) + 100, 0, 255).astype("uint8"),
    ),
]


def as_file(op_type, operands, attributes, shape=X.shape):
    net = onnx.Network(opset=24)
    outputs = ["y", "rest"] if op_type == "Split" else ["y"]
    net.op(op_type, [net.input("x", shape), *operands.values()], outputs, **attributes)
    return net.write(["y"])


def as_step(op, operands, attributes):
    """A number is written without a shape."""
    given = {k: v.item() if np.ndim(v) == 0 else v for k, v in operands.items() if v is not None}
    return {"op": op} | given | attributes


def windows():
    """A file with the operators that JSON steps lack."""
    net = onnx.Network(storage="typed")
    w, scale, zero = draw(4, 4, 1, 2), single(0.5), np.array(3, "uint8")
    y = net.op("Pad", [net.input("x", ["n", 4, "h", "w"]), [0, 0, 1, 0, 0, 0, 0, 1]])
    y = net.op("Conv", [y, w, CHANNELS[0]], strides=[1, 1], dilations=[1, 1], group=1)
    y = net.op("ConvTranspose", [y, w], auto_pad="SAME_UPPER", strides=[2, 1])
    y = net.op("AveragePool", [y], kernel_shape=[2, 2], pads=[1, 0, 0, 1], ceil_mode=1)
    pooled = net.op("MaxPool", [y], ["maxima", "places"], kernel_shape=[2, 2])
    y = net.op("MaxUnpool", pooled, kernel_shape=[2, 2])
    y = net.op("Add", [y, net.op("ConstantOfShape", [net.op("Shape", [y])], value=single([1]))])
    q, own = [scale, zero], {"domain": "com.microsoft"}
    y = net.op("QuantizeLinear", [y, *q])
    y = net.op("QLinearConv", [y, *q, w.astype("uint8"), *q, *q, np.arange(4, dtype="int32")])
    y = net.op(
        "QLinearConcat",
        [*q, y, *q, net.op("QLinearAdd", [y, *q, y, *q, *q], **own), *q],
        axis=0,
        **own,
    )
    y = net.op("Flatten", [net.op("QLinearGlobalAveragePool", [y, *q, *q], **own)])
    y = net.op("QGemm", [y, *q, np.eye(4, dtype="uint8"), *q, None, *q], **own)
    y = net.op("Gemm", [net.op("DequantizeLinear", [y, *q]), draw(3, 4), draw(3)], transB=1)
    return net.write([y])


def as_files():
    """Seeds for fuzzing, which all take an input like X."""
    yield windows()
    for _, op_type, operands, attributes, _ in CASES:
        yield as_file(op_type, operands, attributes, ["n", 4, "h", 5])


def as_bodies():
    for op, _, operands, attributes, _ in CASES:
        steps = [as_step(op, operands, attributes), {"op": "relu"}]
        body = {"dialect": "onnx", "input": {"shape": X.shape, "random": 1}, "steps": steps}
        yield json.dumps(body, default=encode).encode()
