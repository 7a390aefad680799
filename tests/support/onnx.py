"""Writes small ONNX files. It shares nothing with the server's schema.

    net = Network(opset=17)
    x = net.input("x", ["batch", 3, 8, 8])
    y = net.op("Conv", [x, filter_oihw, bias], "y", strides=[2, 2], pads=[0, 0, 1, 1])
    path.write_bytes(net.write([y]))

An operand is a tensor's name, an array, a list of integers, or None for an absent one.
"""

import struct

import numpy as np

TYPES = {"float32": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5, "int32": 6, "int64": 7}
TYPES |= {"bool": 9, "float16": 10, "float64": 11, "uint32": 12, "uint64": 13}


def varint(value):
    value &= 2**64 - 1
    digits = bytearray()
    while value > 127:
        digits.append(value & 127 | 128)
        value >>= 7
    return bytes([*digits, value])


def member(number, value):
    """One field of a message. A list repeats the field, and None leaves it out."""
    if value is None:
        return b""
    if isinstance(value, (list, tuple)):
        return b"".join(member(number, each) for each in value)
    if isinstance(value, (int, np.integer)):
        return varint(number << 3) + varint(int(value))
    if isinstance(value, (float, np.floating)):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(fields):
    return b"".join(member(number, value) for number, value in fields.items())


def typed_list(array):
    """The field that holds the values as a list of numbers, and not as raw data."""
    if array.dtype in (np.float32, np.float64):
        return {4 if array.dtype == np.float32 else 10: array.tobytes()}
    number = {"int64": 7, "uint32": 11, "uint64": 11}.get(array.dtype.name, 5)
    values = array.view(np.uint16) if array.dtype == np.float16 else array
    return {number: b"".join(varint(int(value)) for value in values.flat)}


def tensor(array, name=None, storage=None):
    """`storage` is the fields that take the place of the raw data."""
    fields = {1: list(array.shape), 2: TYPES[array.dtype.name], 8: name}
    return message(fields | ({9: array.tobytes()} if storage is None else storage))


def attribute(name, value):
    """Bytes stand for a subgraph."""
    is_list = isinstance(value, (list, tuple))
    first = value[0] if is_list and value else value
    if isinstance(value, np.ndarray):
        kind, number, value = 4, 5, tensor(value)
    elif isinstance(value, bytes):
        kind, number = 5, 6
    elif isinstance(value, str):
        kind, number = 3, 4
    elif isinstance(first, (float, np.floating)):
        kind, number = (6, 7) if is_list else (1, 2)
    else:
        kind, number = (7, 8) if is_list else (2, 3)
    return message({1: name, number: value, 20: kind})


def value_info(name, shape=None, dtype="float32"):
    """A size that is a string is open."""
    sizes = [message({2 if isinstance(size, str) else 1: size}) for size in shape or []]
    described = message({1: TYPES[dtype], 2: None if shape is None else message({1: sizes})})
    return message({1: name, 2: message({1: described})})


class Network:
    """`storage` is "raw", "typed", or the name of a file of external data, which `data` holds."""

    def __init__(self, opset=17, storage="raw"):
        self.opsets, self.storage = {"": opset}, storage
        self.inputs, self.nodes, self.initializers, self.declared = [], [], [], []
        self.data = b""

    def input(self, name, shape, dtype="float32"):
        self.inputs.append(value_info(name, shape, dtype))
        return name

    def declare(self, name, shape, dtype="float32"):
        self.declared.append(value_info(name, shape, dtype))

    def constant(self, array, name=None):
        name = name or f"constant_{len(self.initializers)}"
        array = np.asarray(array, np.int64 if isinstance(array, list) else None)
        storage = typed_list(array) if self.storage == "typed" else None
        if self.storage not in ("raw", "typed") and array.size > 32:
            place = {"location": self.storage, "offset": len(self.data), "length": array.nbytes}
            storage = {
                13: [message({1: key, 2: str(value)}) for key, value in place.items()],
                14: 1,
            }
            self.data += array.tobytes()
        self.initializers.append(tensor(array, name, storage))
        return name

    def op(self, op_type, operands, output=None, name=None, domain=None, **attributes):
        """`output` is a name or a list of names, and is returned."""
        output = output or f"{op_type.lower()}_{len(self.nodes)}"
        inputs = [
            "" if each is None else each if isinstance(each, str) else self.constant(each)
            for each in operands
        ]
        listed = [attribute(*pair) for pair in attributes.items()]
        self.nodes.append(
            message({1: inputs, 2: output, 3: name, 4: op_type, 5: listed, 7: domain})
        )
        if domain:
            self.opsets.setdefault(domain, 1)
        return output

    def write(self, outputs):
        graph = {1: self.nodes, 2: "network", 5: self.initializers, 11: self.inputs}
        graph |= {12: [message({1: name}) for name in outputs], 13: self.declared}
        opsets = [message({1: domain, 2: version}) for domain, version in self.opsets.items()]
        return message({1: 9, 7: message(graph), 8: opsets})
