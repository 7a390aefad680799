"""Writes small TFLite files. It shares nothing with the server's schema.

    net = Network()
    x = net.input("x", [1, 8, 8, 3], signature=[-1, -1, -1, 3])
    y = net.op("CONV_2D", [x, filter_ohwi, bias], "y", padding="SAME", stride_h=2, stride_w=2)
    path.write_bytes(net.write([y]))

An operand is a Tensor, an array, a list of integers, or None for an absent one. An op's output has
the type, scale and zero point of its first operand, unless the call gives others.
"""

import dataclasses

import flatbuffers
import numpy as np

from . import wire

TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7}
TYPES |= {"int8": 9, "float64": 10}
WORDS = {"SAME": 0, "VALID": 1, "REFLECT": 0, "SYMMETRIC": 1}
WORDS |= {"NONE": 0, "RELU": 1, "RELU_N1_TO_1": 2, "RELU6": 3, "TANH": 4}

# The fields of an op's options in the format's order, each with its type unless that is Int32.
WINDOW = "padding:Int8 stride_w stride_h"
DILATIONS = "dilation_w dilation_h"
ACTIVATION = "activation:Int8"
POOL = f"{WINDOW} filter_w filter_h {ACTIVATION}"
CORNERS = "align_corners:Bool half_pixel_centers:Bool"
MASKS = "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask offset:Bool"
DENSE = f"{ACTIVATION} weights_format:Int8 keep_num_dims:Bool asymmetric_quantize_inputs:Bool"
DEFAULTS = {"stride_w": 1, "stride_h": 1, "beta": 1.0}

# Each op's code, then the number and the fields of its options if it has any.
OPS = {
    "ADD": (0, 11, ACTIVATION),
    "AVERAGE_POOL_2D": (1, 5, POOL),
    "CONCATENATION": (2, 10, f"axis {ACTIVATION}"),
    "CONV_2D": (3, 1, f"{WINDOW} {ACTIVATION} {DILATIONS}"),
    "DEPTHWISE_CONV_2D": (4, 2, f"{WINDOW} depth_multiplier {ACTIVATION} {DILATIONS}"),
    "DEPTH_TO_SPACE": (5, 94, "block_size"),
    "DEQUANTIZE": (6,),
    "FLOOR": (8,),
    "FULLY_CONNECTED": (9, 8, DENSE),
    "L2_NORMALIZATION": (11, 12, ACTIVATION),
    "LOGISTIC": (14,),
    "LSTM": (16,),
    "MAX_POOL_2D": (17, 5, POOL),
    "MUL": (18, 21, ACTIVATION),
    "RELU": (19,),
    "RELU_N1_TO_1": (20,),
    "RELU6": (21,),
    "RESHAPE": (22, 17, "new_shape:List"),
    "RESIZE_BILINEAR": (23, 15, f"unused unused {CORNERS}"),
    "SOFTMAX": (25, 9, "beta:Float32"),
    "SPACE_TO_DEPTH": (26, 19, "block_size"),
    "TANH": (28,),
    "CUSTOM": (32,),
    "PAD": (34,),
    "GATHER": (36, 23, "axis batch_dims"),
    "BATCH_TO_SPACE_ND": (37,),
    "SPACE_TO_BATCH_ND": (38,),
    "TRANSPOSE": (39,),
    "MEAN": (40, 27, "keep_dims:Bool"),
    "SUB": (41, 28, ACTIVATION),
    "DIV": (42, 29, ACTIVATION),
    "SQUEEZE": (43, 30, "squeeze_dims:List"),
    "STRIDED_SLICE": (45, 32, MASKS),
    "EXP": (47,),
    "SPLIT": (49, 35, "num_splits"),
    "LOG_SOFTMAX": (50,),
    "CAST": (53,),
    "PRELU": (54,),
    "MAXIMUM": (55,),
    "MINIMUM": (57,),
    "NEG": (59,),
    "PADV2": (60,),
    "SLICE": (65,),
    "TRANSPOSE_CONV": (67, 49, f"{WINDOW} {ACTIVATION}"),
    "TILE": (69,),
    "EXPAND_DIMS": (70,),
    "LOG": (73,),
    "SUM": (74, 27, "keep_dims:Bool"),
    "SQRT": (75,),
    "RSQRT": (76,),
    "SHAPE": (77, 55, "out_type:Int8"),
    "POW": (78,),
    "REDUCE_PROD": (81, 27, "keep_dims:Bool"),
    "REDUCE_MAX": (82, 27, "keep_dims:Bool"),
    "PACK": (83, 59, "values_count axis"),
    "UNPACK": (88, 64, "num axis"),
    "REDUCE_MIN": (89, 27, "keep_dims:Bool"),
    "FLOOR_DIV": (90,),
    "SQUARE": (92,),
    "FILL": (94,),
    "FLOOR_MOD": (95,),
    "RANGE": (96,),
    "RESIZE_NEAREST_NEIGHBOR": (97, 74, CORNERS),
    "LEAKY_RELU": (98, 75, "alpha:Float32"),
    "SQUARED_DIFFERENCE": (99,),
    "MIRROR_PAD": (100, 77, "mode:Int8"),
    "ABS": (101,),
    "SPLIT_V": (102, 79, "num_splits"),
    "CEIL": (104,),
    "ELU": (111,),
    "QUANTIZE": (114,),
    "ROUND": (116,),
    "HARD_SWISH": (117,),
    "BROADCAST_TO": (130,),
    "GELU": (150, 116, "approximate:Bool"),
    "RELU_0_TO_1": (152,),
}


@dataclasses.dataclass
class Tensor:
    """A test may change any member before the file is written, to make a broken one."""

    index: int
    name: str
    dtype: str
    shape: list = ()
    signature: list = None  # the shape, with -1 for each free size
    scale: object = None  # one number, or one for each position along `axis`
    zero_point: object = 0
    axis: int = 0
    data: bytes = None
    buffer: int = None  # the index of its buffer, in place of the right one


class Network:
    def __init__(self):
        self.tensors, self.inputs, self.operators = [], [], []

    def tensor(self, name, dtype, **members):
        index = len(self.tensors)
        self.tensors.append(Tensor(index, name or f"t{index}", str(dtype), **members))
        return self.tensors[-1]

    def input(self, name, shape, dtype="float32", **members):
        self.inputs.append(self.tensor(name, dtype, shape=shape, **members))
        return self.inputs[-1]

    def constant(self, values, name=None, **members):
        values = np.asarray(values, getattr(values, "dtype", "int32"))
        return self.tensor(name, values.dtype, shape=values.shape, data=values.tobytes(), **members)

    def op(self, kind, operands, name=None, *, count=None, like=None, **settings):
        """Returns the output, or a list of `count` outputs. `settings` holds the op's options and
        members of its output, and `like` is the tensor whose type the output has."""
        operands = [o if o is None or isinstance(o, Tensor) else self.constant(o) for o in operands]
        like = like or operands[{"TRANSPOSE_CONV": 2, "SPLIT": 1}.get(kind, 0)]
        members = {"dtype": settings.pop("dtype", like.dtype)}
        if members["dtype"] == like.dtype:
            members |= {"scale": like.scale, "zero_point": like.zero_point}
        for member in {"shape", "scale", "zero_point"} & set(settings):
            members[member] = settings.pop(member)
        names = [name] if count is None else [name and f"{name}{i}" for i in range(count)]
        outputs = [self.tensor(each, **members) for each in names]
        self.operators.append((kind, operands, outputs, settings))
        return outputs if count else outputs[0]

    def write(self, outputs, old_codes=False, weights_after=False):
        """`old_codes` leaves out the wide operator codes, as old files do. `weights_after` puts
        the constants after the flatbuffer, as files above 2 GB do."""
        if not weights_after:
            return Writer(self, old_codes).model(outputs)
        start = len(Writer(self, old_codes, 2).model(outputs))
        weights = b"".join(t.data or b"" for t in self.tensors)
        return Writer(self, old_codes, start).model(outputs) + weights


class Writer:
    def __init__(self, network, old_codes, weights_offset=None):
        self.network, self.old_codes, self.offset = network, old_codes, weights_offset
        self.builder = flatbuffers.Builder(1024)

    def table(self, *fields):
        """A field is None, the offset of a finished object, or a scalar's type and value."""
        self.builder.StartObject(len(fields))
        for slot, field in enumerate(fields):
            if field is not None:
                kind, value = field if isinstance(field, tuple) else ("UOffsetTRelative", field)
                getattr(self.builder, f"Prepend{kind}Slot")(slot, value, None)
        return self.builder.EndObject()

    def numbers(self, values, dtype="int32"):
        if values is None:
            return None
        return self.builder.CreateNumpyVector(np.asarray(values, dtype).reshape(-1))

    def tables(self, offsets):
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def indices(self, tensors):
        return self.numbers([t.index if t else -1 for t in tensors])

    def buffer(self, data):
        if not data:
            return self.table()
        if self.offset is None:
            self.builder.Prep(16, len(data))
            return self.table(self.builder.CreateByteVector(data))
        self.offset += len(data)
        return self.table(None, ("Uint64", self.offset - len(data)), ("Uint64", len(data)))

    def quantization(self, t):
        if t.scale is None:
            return None
        zero_points = np.resize(t.zero_point, max(np.size(t.scale), np.size(t.zero_point)))
        lists = self.numbers(t.scale, "float32"), self.numbers(zero_points, "int64")
        return self.table(None, None, *lists, None, None, ("Int32", t.axis))

    def tensor(self, t, place):
        return self.table(
            self.numbers(t.shape),
            ("Int8", TYPES[t.dtype]),
            ("Uint32", place + 1 if t.buffer is None else t.buffer),
            self.builder.CreateString(t.name),
            self.quantization(t),
            None,
            None,
            self.numbers(t.signature),
        )

    def options(self, kind, settings):
        _, number, fields = (*OPS[kind], 0, "")[:3]
        fields = [(*field.split(":"), "Int32")[:2] for field in fields.split()]
        assert set(settings) <= {"custom", *dict(fields)}, f"{kind} has no {settings}"
        written = []
        for name, scalar in fields:
            value = settings.get(name, DEFAULTS.get(name))
            if value is None or scalar == "List":
                written.append(self.numbers(value))
            else:
                written.append((scalar, WORDS.get(value, value)))
        return ("Uint8", number), self.table(*written) if number else None

    def operator(self, place, kind, operands, outputs, settings):
        lists = self.indices(operands), self.indices(outputs)
        return self.table(("Uint32", place), *lists, *self.options(kind, settings))

    def code(self, kind, settings):
        code = OPS[kind][0]
        custom = self.builder.CreateString(settings["custom"]) if "custom" in settings else None
        wide = None if self.old_codes else ("Int32", code)
        return self.table(
            ("Int8", min(code, 127)), custom, ("Int32", 1 + (kind == "BROADCAST_TO")), wide
        )

    def model(self, outputs):
        net = self.network
        buffers = self.tables([self.table(), *(self.buffer(t.data) for t in net.tensors)])
        codes = self.tables([self.code(kind, settings) for kind, *_, settings in net.operators])
        subgraph = self.table(
            self.tables([self.tensor(t, place) for place, t in enumerate(net.tensors)]),
            self.indices(net.inputs),
            self.indices(outputs),
            self.tables([self.operator(place, *op) for place, op in enumerate(net.operators)]),
        )
        root = self.table(("Uint32", 3), codes, self.tables([subgraph]), None, buffers)
        self.builder.Finish(root, b"TFL3")
        return bytes(self.builder.Output())


def upload(server, file, tensors, route="pipeline", **arguments):
    """Posts a model file with its inputs. A run replies in safetensors unless it says otherwise."""
    parts = {
        name: wire.to_npy(t) if isinstance(t, np.ndarray) else t for name, t in tensors.items()
    }
    query = wire.to_query(({"format": "safetensors"} if route == "pipeline" else {}) | arguments)
    return server.send(f"/v1/{route}?{query}", *wire.to_multipart({"model": file} | parts))
