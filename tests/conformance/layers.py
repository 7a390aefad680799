"""Checks `layer` against the real frameworks.

Each of samepad's signatures must be the callable's own. Then seeded lines are drawn from the real
signatures and evaluated, and so is each line that /translate ports them to.
"""

import ast
import collections
import random
import re
import sys

import numpy as np

from .frameworks import Framework, Refusal

PREFIXES = {
    "torch.nn": ["nn", "torch.nn"],
    "torch.nn.functional": ["F"],
    "keras.layers": ["layers", "tf.keras.layers"],
}
TENSORS = {"input", "input_x", "x", "value", "tensor", "features"}
WEIGHTS = {"weight": "filter", "filters": "filter", "filter": "filter"} | {
    name: name for name in ("depthwise_filter", "pointwise_filter")
}
# The first three act otherwise in training, and only an old MindSpore runs Dilation2D.
# quantized.py runs the printed lines of the quantized modules.
NOT_DRAWN = r"BatchNorm|Dropout|InputLayer|Dilation2D|Argmax|quantized"
CHANNELS = 4
REQUIRED = "required"


def parse_parameters(source):
    arguments = ast.parse(f"def f({source}): pass").body[0].args
    defaults = [ast.unparse(default) for default in arguments.defaults]
    defaults = [REQUIRED] * (len(arguments.args) - len(defaults)) + defaults
    return {argument.arg: default for argument, default in zip(arguments.args, defaults)}


def simplified(default):
    """A tuple of one value over and over means what the value does."""
    numbers = set(re.findall(r"\d+", default)) if default.startswith("(") else ()
    return numbers.pop() if len(numbers) == 1 else default


def signature_fault(entry, theirs):
    """The table may stop early where the rest is for training."""
    ours = list(parse_parameters(entry["parameters"]).items())
    theirs = [(name, simplified(default)) for name, default in theirs.items()]
    if "quantized" in entry["name"]:  # print(model) shows these attributes as parameters.
        theirs += [("scale", "None"), ("zero_point", "None")]
    if entry["name"].endswith("BatchNormalization"):
        theirs = theirs[: len(ours)]
    return None if ours == theirs else f"{entry['name']}: samepad has {ours}, not {theirs}"


class Drawing:
    """Draws the arguments of one callable."""

    def __init__(self, r, entry):
        self.r, self.name, self.dialect = r, entry["name"], entry["dialect"]
        digit = re.search(r"(\d)[dD]", self.name)
        is_primitive = re.search(r"ops\.(Max|Avg)Pool|argmax", self.name)
        self.rank = int(digit[1]) if digit else 2 if is_primitive else r.randint(1, 3)
        self.is_keras = "keras" in self.name
        self.is_tf = self.dialect == "tensorflow" and not self.is_keras
        self.is_class = self.name.split(".")[-1][0].isupper()
        self.sizes = [r.randint(6, 9) for _ in range(self.rank)]
        self.kernel = [r.randint(2, 3) for _ in range(self.rank)]
        self.values = {}

    def per_axis(self, low, high):
        sizes = tuple(self.r.randint(low, high) for _ in range(self.rank))
        is_plain = self.dialect == "mindspore" and self.rank == 1
        return sizes[0] if is_plain or self.r.random() < 0.5 else sizes

    def all_axes(self, sizes):
        return [1, *np.broadcast_to(sizes, self.rank).tolist(), 1]

    def steps(self):
        if not re.search(r"tf.nn.(conv3d$|dilation|erosion|depthwise|separable)", self.name):
            return self.per_axis(1, 2)
        return self.all_axes(self.r.randint(1, 2))

    def pairs(self):
        return tuple((self.r.randint(0, 2), self.r.randint(0, 2)) for _ in range(self.rank))

    def all_pairs(self):
        none = ((0, 0),)
        return none + self.pairs() + none if self.is_tf else none * 2 + self.pairs()

    def amounts(self):
        if self.is_keras:
            return self.r.choice([1, self.pairs() if self.rank > 1 else self.pairs()[0]])
        low = -1 if re.search("Zero|Constant", self.name) else 0
        sides = tuple(self.r.randint(low, 2) for _ in range(2 * self.rank))
        return self.r.choice([2, sides]) if self.is_class else sides

    def padding(self):
        if re.search(r"Pad|\.pad", self.name):
            return self.amounts()
        if self.is_keras:
            return self.r.choice(["same", "valid"] + ["causal"] * self.name.endswith(".Conv1D"))
        if self.is_tf:
            return self.r.choice(["SAME", "VALID"])
        if self.dialect == "mindspore":
            return self.r.randint(0, 1) if self.values.get("pad_mode", "pad") == "pad" else 0
        return self.per_axis(0, 1)

    def mode(self):
        if self.name.endswith(".pad") and not self.is_tf:
            return self.r.choice(["constant", "reflect", "replicate", "circular"])
        return 1 if "Conv" in self.name else self.r.choice(["CONSTANT", "REFLECT", "SYMMETRIC"])

    def window(self):
        is_plain = self.dialect == "mindspore" and self.rank == 1
        return self.kernel[0] if is_plain else tuple(self.kernel)

    def draw(self, parameter):
        """Returns None for a parameter that is left alone."""
        r = self.r
        fills = ["zeros", "reflect", "replicate", "circular"]
        draws = {
            "in_channels": lambda: CHANNELS,
            "out_channels out_channel filters": lambda: 6,
            "kernel_size pool_size ksize window_shape": self.window,
            "stride strides dilation dilations dilation_rate": self.steps,
            "rate groups group depth_multiplier norm_type": lambda: r.randint(1, 2),
            "padding pad": self.padding,
            "cropping": self.amounts,
            "paddings": self.all_pairs,
            "output_padding": lambda: r.randint(0, 1),
            "output_size": lambda: None if "npool" in self.name else self.per_axis(1, 7),
            "output_shape": lambda: [2, *(size * r.randint(1, 2) for size in self.sizes), 6],
            "bias use_bias has_bias": lambda: r.random() < 0.5 if self.is_class else None,
            "ceil_mode count_include_pad keepdims": lambda: r.random() < 0.5,
            "divisor_override max_value value constant_values": lambda: r.randint(1, 5),
            "mode": self.mode,
            "pad_mode": lambda: r.choice(["same", "valid", "pad"]),
            "padding_mode": lambda: None if "Transpose" in self.name else r.choice(fills),
            "activation": lambda: r.choice(["relu", "relu6", "linear"]),
            "pooling_type": lambda: r.choice(["MAX", "AVG"]),
            "data_format": lambda: "NHWC" if re.search("dilation|erosion", self.name) else None,
        }
        return next((draw() for names, draw in draws.items() if parameter in names.split()), None)

    def weight_shape(self, name):
        groups = self.values.get("groups", self.values.get("group", 1))
        if re.search("dilation|erosion", self.name):
            return [*self.kernel, CHANNELS]
        if name == "pointwise_filter":
            return [1, 1, 2 * CHANNELS, 6]
        if re.search("depthwise|separable", self.name):
            return [*self.kernel, CHANNELS, 2]
        if "transpose" in self.name:
            return [*self.kernel, 6, CHANNELS] if self.is_tf else [CHANNELS, 3, *self.kernel]
        return [*self.kernel, CHANNELS, 6] if self.is_tf else [6, CHANNELS // groups, *self.kernel]

    def line(self, parameters):
        """Returns the line, and the shapes of the tensors that it names."""
        words, weights, by_position = [], [], True
        for index, (name, default) in enumerate(parameters.items()):
            if not self.is_class and index == 0 and name in TENSORS:
                word = "input"
            elif name == "indices":
                word = name
            elif not self.is_class and name in WEIGHTS:
                word = WEIGHTS[name]
                weights.append(word)
            elif (default == REQUIRED or self.r.random() < 0.6) and (
                value := self.draw(name)
            ) is not None:
                self.values[name], word = value, repr(value)
            else:
                by_position = False
                continue
            by_position &= index < 2 or self.r.random() < 0.85
            words.append(word if by_position else f"{name}={word}")
        module, _, name = self.name.rpartition(".")
        line = f"{self.r.choice(PREFIXES.get(module, [module]))}.{name}({', '.join(words)})"
        weights += ["filter"] * self.name.endswith("ops.Conv2D")
        shapes = {name: self.weight_shape(name) for name in weights}
        channels_last = self.dialect == "tensorflow"
        shapes["input"] = (
            [2, *self.sizes, CHANNELS] if channels_last else [2, CHANNELS, *self.sizes]
        )
        return line, shapes


def differs(reply, expected):
    if reply.status != 200:
        return reply.json["error"]
    output = reply.output
    if output.shape != expected.shape:
        return f"shape {output.shape}, not {expected.shape}"
    return None if np.allclose(output, expected, 1e-4, 1e-3, equal_nan=True) else "other values"


def check_ports(server, frameworks, line, tensors, expected, tally):
    """The ported lines get the same tensors, in their own layouts."""
    reply = server.post("layer/translate", layer=line, **tensors)
    for dialect, entry in reply.json.items() if reply.status == 200 else ():
        if not isinstance(entry, dict) or not entry.get("layer"):
            continue
        if "Dilation2D" in entry["layer"]:  # Only an old MindSpore runs it.
            continue
        order = entry["input_permutation"]
        ported = tensors | {"input": tensors["input"].transpose(order)}
        if "filter" in tensors:
            weights = tensors["filter"]
            if reply.json["op"].startswith("depthwise"):
                weights = weights.reshape(*weights.shape[:-2], 1, -1)
            ported["filter"] = weights.transpose(entry["filter_permutation"])
        theirs = frameworks[dialect].ask("lines", "run_line", entry["layer"], ported, True)
        if isinstance(theirs, Refusal):
            yield f"{line} as {entry['layer']}: {dialect} refuses: {theirs[:200]}"
        elif theirs["output"].shape != expected.transpose(order).shape or not np.allclose(
            theirs["output"], expected.transpose(order), 1e-4, 1e-3
        ):
            yield f"{line} as {entry['layer']}: another answer"
        else:
            tally["ported lines agree"] += 1


def check_line(server, frameworks, r, entry, parameters, tally):
    line, shapes = Drawing(r, entry).line(parameters)
    numbers = np.random.default_rng(r.getrandbits(32))
    tensors = {k: numbers.integers(-9, 10, shape).astype("float32") for k, shape in shapes.items()}
    if "npool" in line:
        cells = numbers.permutation(np.prod(shapes["input"][2:])).reshape(shapes["input"][2:])
        tensors["indices"] = np.tile(cells, (2, CHANNELS) + (1,) * cells.ndim)
    theirs = frameworks[entry["dialect"]].ask("lines", "run_line", line, tensors)
    if isinstance(theirs, Refusal):
        tally["lines that the framework refuses"] += 1
        return
    expected = theirs.pop("output")
    forms = [line, *theirs.pop("forms")]
    tensors |= theirs
    for form in forms:
        reply = server.post("layer", layer=form, dialect=entry["dialect"], **tensors)
        if reply.status == 422 and "for samepad" in reply.json["error"]:
            tally["lines that samepad says it cannot compute"] += 1
            return
        if fault := differs(reply, expected):
            yield f"{form} on {shapes['input']}: {fault}"
            return
    tally["lines agree, as do their printed or serialized forms"] += 1
    yield from check_ports(server, frameworks, line, tensors, expected, tally)


def check(server, options):
    r = random.Random(f"{options.seed} layers")
    # MindSpore cannot be imported after TensorFlow, so each has a process of its own.
    frameworks = collections.defaultdict(lambda: Framework(sys.executable))
    tally, faults, drawn = collections.Counter(), [], []
    for entry in server.send("/v1/layers").json["layers"]:
        if entry["dialect"] not in options.dialects:
            continue
        source = frameworks[entry["dialect"]].ask("lines", "parameters_of", entry["name"])
        if isinstance(source, Refusal):
            faults.append(f"{entry['name']}: {source}")
            continue
        parameters = parse_parameters(source)
        if fault := signature_fault(entry, parameters):
            faults.append(fault)
        tally["signatures compared"] += 1
        if not re.search(NOT_DRAWN, entry["name"]):
            drawn.append((entry, parameters))
    for number in range(options.lines if drawn else 0):
        faults += check_line(server, frameworks, r, *drawn[number % len(drawn)], tally)
    for framework in frameworks.values():
        framework.close()
    print("\nlayer:", *(f"{count:8} {outcome}" for outcome, count in tally.items()), sep="\n")
    return faults
