"""Seeded TFLite networks of a few ops each, which between them use every op that can run.

`make conformance` compares many of them with the real interpreter, and `make test` compares those
of seed 0 with its recorded answers.
"""

import zlib

import numpy as np

from .server import ROOT
from .tflite import Network

ANSWERS = ROOT / "tests/conformance/tflite_answers.jsonl"
CASES = {}
FLOAT, BYTES, ALL = ["float32"], ["float32", "int8", "uint8"], ["float32", "int8", "uint8", "int16"]
ACTIVATIONS = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]


class Case(Network):
    """`file` is the model, and `feeds` has its inputs by name."""

    def __init__(self, name, seed=0):
        super().__init__()
        build, self.dtype, *arguments = CASES[name]
        self.random = np.random.RandomState([seed, zlib.crc32(name.encode())])
        self.feeds = {}
        outputs = build(self, *arguments)
        self.outputs = outputs if isinstance(outputs, list) else [outputs]
        self.file = self.write(self.outputs)

    @property
    def is_quantized(self):
        return self.dtype in ("int8", "uint8", "int16")

    def pick(self, *choices):
        return choices[self.random.randint(len(choices))]

    def size(self, low, high):
        return int(self.random.randint(low, high + 1))

    def scaling(self, reach=4, dtype=None):
        """For numbers up to about `reach`."""
        dtype = dtype or self.dtype
        if dtype not in ("int8", "uint8", "int16"):
            return {}
        scale = reach * self.random.uniform(0.7, 1.4) / (32768 if dtype == "int16" else 128)
        offset = {"int8": self.size(-60, 60), "uint8": self.size(68, 188), "int16": 0}[dtype]
        return {"scale": scale, "zero_point": offset}

    def values(self, shape, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "f":
            return (2 * self.random.standard_normal(shape)).astype(dtype)
        return self.random.randint(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, dtype)

    def feed(self, *shape, dtype=None, **members):
        """An input whose batch is free, so that shapes are worked out when it arrives."""
        name, dtype = f"x{len(self.inputs)}", dtype or self.dtype
        self.feeds[name] = self.values(shape, dtype)
        members = self.scaling(dtype=dtype) | members
        return self.input(name, shape, dtype, signature=[-1, *shape[1:]], **members)

    def image(self, channels=None):
        return self.feed(self.size(1, 2), self.size(5, 7), self.size(5, 7), channels or 2)

    def weights(self, x, shape, axis, kind):
        """A filter and its bias. `kind` is the input's type, "float16" or "hybrid"."""
        count = shape[axis]
        if kind in ("float32", "float16"):
            pair = [self.constant(self.values(size, kind) / 4) for size in (shape, count)]
            widen = kind == "float16"
            return [self.op("DEQUANTIZE", [t], dtype="float32") if widen else t for t in pair]
        scale = self.random.uniform(0.002, 0.006, 1 if kind == "uint8" else self.pick(1, count))
        values = self.values(shape, "uint8" if kind == "uint8" else "int8")
        values[values == -128] = 0
        offset = self.size(100, 150) if kind == "uint8" else 0
        filter_ = self.constant(values, scale=scale, zero_point=offset, axis=axis)
        if kind == "hybrid":
            return filter_, self.values(count)
        bias = self.random.randint(-3000, 3000, count).astype("int64" if kind == "int16" else "i4")
        return filter_, self.constant(bias, scale=scale * x.scale)

    def window(self):
        strides = {"stride_h": self.size(1, 3), "stride_w": self.size(1, 3)}
        return strides | {"padding": self.pick("SAME", "VALID")} | self.activation()

    def activation(self):
        return {"activation": self.pick(*ACTIVATIONS)}


def case(dtypes, *variants):
    """Registers a builder for each type, and for each variant, which it takes as an argument."""

    def register(build):
        for dtype in dtypes:
            for variant in variants or [None]:
                name = "-".join(filter(None, [build.__name__, variant, dtype]))
                CASES[name] = (build, dtype, *([variant] if variant else []))
        return build

    return register


# Layers with weights


def convolution(c, kind, weights=None):
    x, kernel = c.image(4), (c.size(1, 3), c.size(1, 3))
    options = c.window() | c.scaling(8) | {"dilation_h": c.size(1, 2), "dilation_w": c.size(1, 2)}
    if weights == "hybrid":  # TFLite's hybrid kernels ignore a dilation or cannot have one.
        options |= {"dilation_h": 1, "dilation_w": 1}
    if kind == "depthwise":
        multiplier = c.size(1, 2)
        operands = c.weights(x, (1, *kernel, 4 * multiplier), 3, weights or c.dtype)
        if weights == "hybrid":
            operands[0].scale = np.resize(operands[0].scale, 4 * multiplier)
        return c.op("DEPTHWISE_CONV_2D", [x, *operands], depth_multiplier=multiplier, **options)
    shape = (4, *kernel, 2 if kind == "grouped" else 4)
    return c.op("CONV_2D", [x, *c.weights(x, shape, 0, weights or c.dtype)], **options)


case(ALL, "plain", "grouped", "depthwise")(convolution)


@case(FLOAT, "plain", "depthwise")
def hybrid(c, kind):
    return convolution(c, kind, "hybrid")


@case(FLOAT)
def half_weights(c):
    return convolution(c, "plain", "float16")


@case(ALL)
def transposed(c):
    x, kernel, options = c.feed(1, 3, 4, 2), (c.size(2, 4), c.size(2, 4)), c.window()
    strides = np.array([options["stride_h"], options["stride_w"]])
    full = (np.array([3, 4]) - 1) * strides + kernel
    sizes = np.array([3, 4]) * strides - c.size(0, 1) * (strides > 1)
    height, width = sizes if options["padding"] == "SAME" else full
    batch = c.op("STRIDED_SLICE", [c.op("SHAPE", [x], dtype="int32", out_type=2), [0], [1], [1]],
                 shrink_axis_mask=1)  # fmt: skip
    shape = c.op("PACK", [batch, int(height), int(width), 3], values_count=4)
    filter_, bias = c.weights(x, (3, *kernel, 2), 0, c.dtype)
    return c.op("TRANSPOSE_CONV", [shape, filter_, x, bias], **options, **c.scaling(8))


@case(["float32", "int8"], "2d", "1d", "shared")
def wrapped_dilation(c, kind):
    """In "shared" the wrapping cannot be removed, since the network gives out its inside."""
    rank, factor = 1 if kind == "1d" else 2, c.size(2, 3)
    x = c.feed(1, *[c.size(7, 9) for _ in range(rank)], 2)
    extra = [-(size + 2 * factor) % factor for size in x.shape[1:-1]]
    blocks = [factor] * rank
    y = c.op("SPACE_TO_BATCH_ND", [x, blocks, [[factor, factor + more] for more in extra]])
    width = (x.shape[-2] + extra[-1]) // factor
    if kind == "1d":
        y = c.op("EXPAND_DIMS", [y, -3])
    weights = c.weights(x, (2, 1 if kind == "1d" else 3, 3, 2), 0, c.dtype)
    y = inside = c.op("CONV_2D", [y, *weights], padding="VALID", **c.activation(), **c.scaling(8))
    if kind == "1d":
        inside.shape = [factor, 1, width, 2]
        y = c.op("RESHAPE", [y, [-1, width, 2]], shape=[factor, width, 2])
    y = c.op("BATCH_TO_SPACE_ND", [y, blocks, [[0, more] for more in extra]], "y")
    return [y, inside] if kind == "shared" else y


@case(ALL, "flat", "kept")
def fully_connected(c, kind, weights=None, **options):
    x = c.feed(2, 3, 6)
    filter_, bias = c.weights(x, (5, 6 if kind == "kept" else 18), 0, weights or c.dtype)
    options |= c.activation() | c.scaling(8) | {"keep_num_dims": kind == "kept"}
    return c.op("FULLY_CONNECTED", [x, filter_, bias], **options)


@case(FLOAT, "symmetric", "asymmetric")
def hybrid_rows(c, levels):
    return fully_connected(c, "kept", "hybrid", asymmetric_quantize_inputs=levels == "asymmetric")


@case(ALL, "MAX_POOL_2D", "AVERAGE_POOL_2D")
def pool(c, op):
    return c.op(op, [c.image()], filter_h=c.size(1, 4), filter_w=c.size(1, 4), **c.window())


# Arithmetic


@case(ALL, "ADD", "SUB", "MUL")
@case(FLOAT, "DIV")
def arithmetic(c, op):
    x, other = c.feed(2, 3, 4, 3), c.feed(*c.pick((2, 3, 4, 3), (2, 1, 1, 3), (3,)))
    return c.op(op, [x, other], **c.activation(), **c.scaling(8))


@case(BYTES, "MINIMUM", "MAXIMUM")
@case(FLOAT, "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD")
def paired(c, op):
    scaling = c.scaling()
    return c.op(op, [c.feed(2, 3, 4, **scaling), c.feed(3, 1, **scaling)])


@case(FLOAT, "LOG", "SQRT", "RSQRT", "POW")
def positive(c, op):
    return c.op(op, [c.op("ABS", [c.feed(2, 9)]), *([c.values(9) / 2] if op == "POW" else [])])


@case(BYTES)
def prelu(c):
    alpha = c.constant(c.values((1, 1, 3)), **c.scaling(1))
    return c.op("PRELU", [c.feed(1, 4, 5, 3), alpha], **c.scaling())


@case(ALL, "RELU", "LEAKY_RELU")
@case(BYTES, "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH")
@case(FLOAT, "ELU", "GELU", "EXP", "CEIL", "FLOOR", "ROUND", "ABS", "NEG", "SQUARE")
@case(FLOAT, "LOG_SOFTMAX", "L2_NORMALIZATION")
def unary(c, op):
    options = {"LEAKY_RELU": {"alpha": c.pick(0.1, 0.3)}, "GELU": {"approximate": c.pick(0, 1)}}
    return c.op(op, [c.feed(2, 40, **c.scaling(8))], **options.get(op, {}), **c.scaling(8))


@case(BYTES, "LOGISTIC", "TANH", "SOFTMAX")
def bounded(c, op):
    """These have fixed output scales."""
    lowest = {"int8": -128, "uint8": 0}.get(c.dtype)
    options = {"beta": c.pick(1.0, 0.5)} if op == "SOFTMAX" else {}
    if c.is_quantized:
        is_signed = op == "TANH"
        options |= {"scale": (1 + is_signed) / 256, "zero_point": lowest + 128 * is_signed}
    return c.op(op, [c.feed(6, 12, **c.scaling(c.pick(4, 12)))], **options)


@case(ALL, "MEAN")
@case(BYTES, "REDUCE_MAX", "REDUCE_MIN")
@case(FLOAT, "SUM", "REDUCE_PROD")
def reduce(c, op):
    x, axes = c.feed(2, 3, 4, 5), c.pick([1, 2], [1, 2], [-1], [2, 0, 2], 1)
    scaling = c.pick({}, c.scaling(2)) if op == "MEAN" else {}
    return c.op(op, [x, axes], keep_dims=c.pick(False, True), **scaling)


@case(BYTES, "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(c, op):
    x, sizes = c.feed(1, c.size(2, 4), c.size(2, 5), 2), [c.size(1, 7), c.size(1, 7)]
    modes = {}, {"align_corners": True}, {"half_pixel_centers": True}
    return [c.op(op, [x, sizes], **mode) for mode in modes]


@case(["int8", "uint8", "int16"])
def requantize(c):
    x = c.op("QUANTIZE", [c.feed(2, 30, dtype="float32")], dtype=c.dtype, **c.scaling())
    dtype = c.pick("int8", c.dtype if c.dtype == "int16" else "uint8")
    y = c.op("QUANTIZE", [x], dtype=dtype, **c.scaling(3, dtype))
    return [x, y, c.op("DEQUANTIZE", [y], dtype="float32")]


# Movement


@case(BYTES, "PAD", "PADV2", "MIRROR_PAD")
def pad(c, op):
    x = c.feed(1, 3, 4, 2)
    operands = [x, [[0, 0], [c.size(0, 2), c.size(0, 2)], [c.size(0, 2), 1], [0, c.size(0, 1)]]]
    if op == "PADV2":
        operands.append(c.constant(c.values(1), scale=x.scale, zero_point=x.zero_point))
    options = {"mode": c.pick("REFLECT", "SYMMETRIC")} if op == "MIRROR_PAD" else {}
    return c.op(op, operands, **options)


@case(["float32", "int8"])
def padded_windows(c):
    x = c.image()
    amounts = [[0, 0], [c.size(0, 2), 1], [0, c.size(1, 2)], [0, 0]]
    pool = c.op("MAX_POOL_2D", [c.op("PAD", [x, amounts])], filter_h=3, filter_w=2, **c.window())
    operands = [c.op("PAD", [x, amounts]), *c.weights(x, (2, 3, 3, 2), 0, c.dtype)]
    return [pool, c.op("CONV_2D", operands, **c.window(), **c.scaling(8))]


@case(BYTES)
def concatenation(c):
    """Only uint8 may join tensors of different scales."""
    shared = {} if c.dtype == "uint8" else c.scaling()
    parts = [c.feed(2, size, 3, **shared) for size in (1, 3, 2)]
    return c.op("CONCATENATION", parts, axis=c.pick(1, -2))


@case(["float32", "int8"])
def rearrange(c):
    x = c.feed(1, 2, 4, 8)
    deep = c.op("SPACE_TO_DEPTH", [x], block_size=2)
    turned = c.op("TRANSPOSE", [c.op("DEPTH_TO_SPACE", [x], block_size=2), [0, 3, 1, 2]])
    squeezed = c.op("SQUEEZE", [c.op("EXPAND_DIMS", [deep, -1])], squeeze_dims=c.pick([], [1, -1]))
    tiled = c.op("TILE", [c.op("RESHAPE", [x], new_shape=[-1, 1, 32]), [1, 2, 1]])
    return [turned, squeezed, tiled]


@case(["float32", "int8"])
def parts(c):
    x = c.feed(2, 6, 3)
    equal = c.op("SPLIT", [c.pick(1, -2), x], count=3, num_splits=3)
    listed = c.op("SPLIT_V", [x, [1, -1, 2], 1], count=3, num_splits=3)
    columns = c.op("UNPACK", [x], count=3, num=3, axis=-1)
    packed = c.op("PACK", columns[::-1], values_count=3, axis=c.pick(0, 1, -1))
    sliced = c.op("SLICE", [x, [0, c.size(0, 3), 1], [-1, 2, -1]])
    return [equal[1], listed[1], packed, sliced, c.op("GATHER", [x, [[5, 0], [2, 2]]], axis=1)]


@case(FLOAT)
def subscripts(c):
    x = c.feed(2, 4, 5)

    def take(begin, end, strides, **masks):
        return c.op("STRIDED_SLICE", [x, begin, end, strides], **masks)

    return [
        take([0, c.size(-4, 1), 4], [9, c.size(2, 9), c.size(-9, 1)], [1, c.size(1, 2), -2]),
        take([1, 1, 1], [0, 0, 0], [1, -1, 2], begin_mask=0b010, end_mask=0b111),
        take([0, -1], [0, 0], [1, 1], ellipsis_mask=0b01, shrink_axis_mask=0b10),
        take([0, 1, 0, 1], [0, 2, 0, 3], [1] * 4, new_axis_mask=0b101, shrink_axis_mask=0b10),
        take([0, 0, 2], [0, 0, 4], [1] * 3, new_axis_mask=0b10, ellipsis_mask=0b01),
        take([1, 1, 0], [1, 2, 4], [1] * 3, offset=True),
    ]


@case(FLOAT)
def shape_arithmetic(c):
    x = c.feed(c.size(2, 3), 3, 4)
    sizes = c.op("SHAPE", [x], dtype="int32", out_type=2)
    rows = c.op("REDUCE_PROD", [c.op("GATHER", [sizes, [0, 1]]), [0]])
    halves = c.op("FLOOR_DIV", [c.op("MUL", [rows, 4]), 2])
    folded = c.op("RESHAPE", [x, c.op("PACK", [halves, 2], values_count=2)])
    ramp = c.op("CAST", [c.op("RANGE", [0, halves, 1])], dtype="float32")
    filled = c.op("FILL", [sizes, np.float32(1.5)], dtype="float32")
    spread = c.op("BROADCAST_TO", [c.values(4), sizes])
    return [
        c.op("ADD", [folded, c.op("EXPAND_DIMS", [ramp, 1])]),
        c.op("MUL", [c.op("SUB", [x, filled]), spread]),
    ]
