"""Evaluates lines of code in the real frameworks. It runs in frameworks.py's child process."""

import importlib
import inspect
import re

import numpy as np

MODULES = {
    "torch": "torch",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "tf": "tensorflow",
    "keras": "keras",
    "layers": "keras.layers",
    "mindspore": "mindspore",
    "nn_ops": "mindspore.ops.operations.nn_ops",
}


def names_for(line):
    roots = [root for root in re.findall(r"(?<![\w.])(\w+)\.", line) if root in MODULES]
    return {root: importlib.import_module(MODULES[root]) for root in roots}


def documented_parameters(function, name):
    """PyTorch's compiled functions declare their parameters in a docstring or a schema."""
    import torch

    short = name.split(".")[-1]
    if declared := re.match(rf"\s*{short}\((.*?)\)", function.__doc__ or "", re.DOTALL):
        return declared[1]
    words = []
    for argument in getattr(torch.ops.aten, short).default._schema.arguments:
        value = argument.default_value
        value = (value[0] if value else None) if isinstance(value, list) else value
        default = f"={value}" if argument.has_default_value() else ""
        words.append(argument.name.replace("self", "input") + default)
    return ", ".join(words)


def parameters_of(name):
    """Returns the callable's parameters as Python source."""
    function = eval(name, names_for(name))
    if inspect.isbuiltin(function) or function.__qualname__.startswith("boolean_dispatch"):
        return documented_parameters(function, name)
    signature = inspect.signature(function.__init__ if inspect.isclass(function) else function)
    return ", ".join(
        p.name if p.default is p.empty else f"{p.name}={p.default!r}"
        for p in signature.parameters.values()
        if p.name != "self" and p.kind is p.POSITIONAL_OR_KEYWORD
    )


class Weights:
    """Gives a layer its weights: the ones at hand, or else whole numbers, which it keeps."""

    def __init__(self, tensors, are_given):
        self.given, self.drawn = tensors if are_given else None, {}

    def get(self, name, shape):
        if self.given:
            return self.given[name].reshape(shape)
        numbers = np.random.default_rng(len(self.drawn))
        self.drawn[name] = numbers.integers(-9, 10, tuple(shape)).astype("float32")
        return self.drawn[name]


def inputs_of(tensors):
    return [tensors[name] for name in ("input", "indices") if name in tensors]


def run_pytorch(made, tensors, weights):
    import torch

    if not isinstance(made, torch.nn.Module):
        return made.numpy(), []
    made(*inputs_of(tensors))  # A lazy module makes its weights now.
    for name, weight in made.named_parameters():
        weight.data = torch.tensor(
            weights.get(name.split(".")[-1].replace("weight", "filter"), weight.shape)
        )
    is_printed_in_full = not type(made).__name__.startswith("AvgPool")
    return made(*inputs_of(tensors)).detach().numpy(), [f"(0): {made}"] * is_printed_in_full


def run_tensorflow(made, tensors, weights):
    import keras

    if not isinstance(made, keras.Layer):
        return np.asarray(getattr(made, "output", made)), []
    made(tensors["input"])
    for weight in made.weights:
        weight.assign(weights.get(weight.name.replace("kernel", "filter"), weight.shape))
    return np.asarray(made(tensors["input"])), [keras.layers.serialize(made)]


def run_mindspore(made, tensors, weights):
    import mindspore

    if isinstance(made, mindspore.Tensor):
        return made.asnumpy(), []
    if not isinstance(made, mindspore.nn.Cell):
        return made(*(tensors[k] for k in ("input", "filter") if k in tensors)).asnumpy(), []
    for name, weight in made.parameters_and_names():
        shape = weight.shape
        if len(shape) > tensors["input"].ndim:  # Conv1d keeps its filter with a height of 1.
            shape = (*shape[:2], shape[3])
        values = weights.get(name.split(".")[-1].replace("weight", "filter"), shape)
        weight.set_data(mindspore.Tensor(values.reshape(weight.shape)))
    is_printed_in_full = type(made).__name__ == "Conv2d"
    return made(*inputs_of(tensors)).asnumpy(), [f"(0): {made}"] * is_printed_in_full


def run_line(line, arrays, weights_are_given=False):
    """Returns the output, any weights that were drawn, and the layer's other `forms`."""
    names = names_for(line)
    package = next(iter(names.values())).__name__.split(".")[0]
    if package == "torch":
        run, convert = run_pytorch, importlib.import_module("torch").tensor
    elif package == "mindspore":
        run, convert = run_mindspore, importlib.import_module("mindspore").Tensor
    else:
        run, convert = run_tensorflow, importlib.import_module("tensorflow").constant
    tensors = {name: convert(np.ascontiguousarray(array)) for name, array in arrays.items()}
    names |= tensors | {"x": tensors["input"], "w": tensors.get("filter")}
    weights = Weights(arrays, weights_are_given)
    output, forms = run(eval(line, names), tensors, weights)
    return weights.drawn | {"output": output, "forms": forms}
