"""One small residual network, written as ONNX or as TFLite, rightly or with mistakes."""

import numpy as np

from . import onnx, tflite, wire

R = np.random.default_rng(7)
SHAPES = {"stem": (8, 3, 3, 3), "inner": (8, 8, 3, 3), "outer": (8, 8, 3, 3)}
FILTERS = {
    name: (R.normal(size=shape) / np.sqrt(np.prod(shape[1:]) / 2)).astype("f")
    for name, shape in SHAPES.items()
}
BIASES = {name: R.normal(0, 0.3, 8).astype("f") for name in SHAPES}
SCALE, VARIANCE = R.uniform(0.5, 2, (2, 8)).astype("f")
SHIFT, MEAN = R.normal(0, 0.3, (2, 8)).astype("f")
DENSE = R.normal(0, 0.1, (10, 8 * 4 * 4)).astype("f")
INPUT = R.normal(size=(1, 3, 20, 20)).astype("f")
FACTORS = SCALE / np.sqrt(VARIANCE + 1e-5)
FOLDED = FILTERS["stem"] * FACTORS[:, None, None, None], (BIASES["stem"] - MEAN) * FACTORS + SHIFT


def as_onnx(folded=False, prefix="", shape=INPUT.shape, before=None, after=None, **changes):
    """A change names a node, and gives it other attributes, another `op` or another `filter`.
    `before` and `after` add nodes at the ends."""
    net = onnx.Network()

    def node(name, op, operands, **attributes):
        attributes |= changes.get(name, {})
        if "filter" in attributes:
            operands[1] = np.ascontiguousarray(attributes.pop("filter"))
        op = attributes.pop("op", op)
        return net.op(op, operands, f"{prefix}{name}_out", prefix + name, **attributes)

    def conv(name, x, **attributes):
        weights = FOLDED if folded and name == "stem" else (FILTERS[name], BIASES[name])
        return node(name, "Conv", [x, *weights], pads=[1] * 4, **attributes)

    x = net.input("x", list(shape))
    x = conv("stem", before(net, x) if before else x, strides=[2, 2])
    if not folded:
        x = node("norm", "BatchNormalization", [x, SCALE, SHIFT, MEAN, VARIANCE])
    x = node("relu", "Relu", [x])
    x = node("average", "AveragePool", [x], kernel_shape=[3, 3], pads=[1] * 4)
    y = conv("outer", node("gate", "Relu", [conv("inner", x)]))
    x = node("pool", "MaxPool", [node("sum", "Add", [x, y])], kernel_shape=[3, 3], strides=[2, 2])
    x = node("fit", "Resize", [x, None, None, [1, 8, 4, 4]], mode="linear")
    x = node("dense", "Gemm", [node("flat", "Flatten", [x]), DENSE], transB=1)
    return net.write([after(net, x) if after else x])


def as_tflite(pads_explicitly=True, reorders_dense=True, stem_activation="RELU"):
    net = tflite.Network()

    def conv(name, x, weights, **options):
        ohwi = np.ascontiguousarray(weights[0].transpose(0, 2, 3, 1))
        return net.op("CONV_2D", [x, ohwi, weights[1]], name, **options)

    x = net.input("image", [1, 20, 20, 3])
    if pads_explicitly:
        x = net.op("PAD", [x, [[0, 0], [1, 1], [1, 1], [0, 0]]])
    options = {"stride_h": 2, "stride_w": 2, "activation": stem_activation}
    x = conv("a", x, FOLDED, padding="VALID" if pads_explicitly else "SAME", **options)
    x = net.op("AVERAGE_POOL_2D", [x], "b", padding="SAME", filter_h=3, filter_w=3)
    y = conv("c", x, (FILTERS["inner"], BIASES["inner"]), padding="SAME", activation="RELU")
    y = conv("d", y, (FILTERS["outer"], BIASES["outer"]), padding="SAME")
    options = {"filter_h": 3, "filter_w": 3, "stride_h": 2, "stride_w": 2}
    x = net.op("MAX_POOL_2D", [net.op("ADD", [x, y], "e")], "f", padding="VALID", **options)
    dense = DENSE.reshape(10, 8, 16).transpose(0, 2, 1).reshape(10, -1) if reorders_dense else DENSE
    x = net.op("RESHAPE", [x, [1, -1]], "g")
    return net.write([net.op("FULLY_CONNECTED", [x, dense, None], "h")])


def post(server, route, query="", **parts):
    parts = {k: wire.to_npy(v) if isinstance(v, np.ndarray) else v for k, v in parts.items()}
    return server.send(f"/v1/pipeline{route}?{query}", *wire.to_multipart(parts))


def layer_outputs(server, model, x=INPUT):
    """Each layer's output under its node's name."""
    tensors = post(server, "", "outputs=*&format=safetensors", model=model, input=x).tensors
    return {name.removesuffix("_out"): t.copy() for name, t in tensors.items() if name != "output"}
