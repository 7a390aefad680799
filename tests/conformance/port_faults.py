"""Plants one fault in one node of an ONNX file.

Each planter alters the node and returns the causes that would be a right answer, or returns None if
the node cannot have that fault.
"""

import numpy as np
from onnx import helper, numpy_helper

ACTIVATIONS = {"Relu": "LeakyRelu", "Clip": "LeakyRelu", "LeakyRelu": "Relu", "HardSwish": "Relu"}
ACTIVATIONS |= {"Tanh": "Relu", "Sigmoid": "HardSigmoid", "Erf": "Tanh"}


def read(node, name, default=None):
    found = [each for each in node.attribute if each.name == name]
    return helper.get_attribute_value(found[0]) if found else default


def write(node, name, value):
    kept = [each for each in node.attribute if each.name != name]
    node.ClearField("attribute")
    node.attribute.extend([*kept, helper.make_attribute(name, value)])


def plant_padding(graph, node, r):
    """Moves one padded cell of each axis to the other side."""
    pads = read(node, "pads")
    if node.op_type not in ("Conv", "MaxPool", "AveragePool") or not pads or not any(pads):
        return None
    before, after = np.reshape(pads, (2, -1))
    moved = np.where(before > 0, 1, -np.minimum(after, 1))
    write(node, "pads", [int(cells) for cells in [*(before - moved), *(after + moved)]])
    # With a stride, no window may read the cell that was moved to the end.
    return {"pad_split", "pad_amount"} if max(read(node, "strides", [1])) > 1 else {"pad_split"}


def plant_ceil_mode(graph, node, r):
    if node.op_type not in ("MaxPool", "AveragePool"):
        return None
    write(node, "ceil_mode", 1 - read(node, "ceil_mode", 0))
    return {"ceil_mode"}


def plant_divisor(graph, node, r):
    if node.op_type != "AveragePool":
        return None
    write(node, "count_include_pad", 1 - read(node, "count_include_pad", 0))
    return {"divisor"}


def plant_weight_order(graph, node, r):
    stored = [each for each in graph.initializer if each.name in node.input[1:2]]
    if node.op_type not in ("Conv", "ConvTranspose") or not stored:
        return None
    weights = numpy_helper.to_array(stored[0])
    taps = range(2, weights.ndim)
    orders = [
        (np.flip(weights, taps), "kernel_flipped"),
        (weights.transpose(0, 1, *reversed(taps)), "filter_layout"),
        (weights.transpose(*taps, 1, 0), "filter_layout"),
    ]
    reordered, cause = orders[r.integers(len(orders))]
    node.input[1] += "_reordered"  # Another node may share the weights.
    values = np.ascontiguousarray(reordered).reshape(weights.shape)
    graph.initializer.append(numpy_helper.from_array(values, node.input[1]))
    return {cause}


def plant_activation(graph, node, r):
    if node.op_type not in ACTIVATIONS:
        return None
    node.op_type = ACTIVATIONS[node.op_type] if r.integers(2) else "Identity"
    node.ClearField("attribute")
    del node.input[1:]
    return {"activation"}


PLANTERS = {
    "padding": plant_padding,
    "ceil mode": plant_ceil_mode,
    "divisor": plant_divisor,
    "weight order": plant_weight_order,
    "activation": plant_activation,
}
