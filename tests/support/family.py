"""Seeded random calls of the ops and keywords that calls.py does not draw.

Each case has its answer in NumPy, and code that asks the real framework for it. All are valid.
"""

import dataclasses
from typing import Optional

import numpy as np

from . import plain
from .calls import INTEGERS, draw_values

ACTIVATIONS = {"linear": (-np.inf, np.inf), "relu": (0, np.inf), "relu6": (0, 6), "hard_tanh": (-1, 1)}  # fmt: skip


@dataclasses.dataclass
class Case:
    dialect: str
    route: str
    tensors: dict  # in the order of the parameters of a translation's function
    arguments: dict
    expected: dict
    body: Optional[str]  # of a function of the tensors, or None if the framework lacks the op
    pads: Optional[list] = None

    @property
    def request(self):
        tensors = {name: np.ascontiguousarray(t) for name, t in self.tensors.items()}
        return {"dialect": self.dialect} | tensors | self.arguments

    def agrees(self, got, name="output"):
        expected = np.asarray(self.expected[name])
        return got.shape == expected.shape and np.allclose(got, expected, 2e-5, 2e-5, True)


def each(r, rank, choices):
    return [r.choice(choices) for _ in range(rank)]


def whole(r, *shape):
    return draw_values(r, shape, "float32", "whole")


def last(x):
    return np.moveaxis(x, 1, -1)


def taps_first(w):
    return np.moveaxis(w, (0, 1), (-1, -2))


def as_python(arguments):
    return ", ".join(
        f"{name}={tuple(value) if isinstance(value, list) else value!r}"
        for name, value in arguments.items()
    )


def draw_window(r, kind, rank, dilates=True):
    """Returns an op without padding, and the sizes of an input that it fits."""
    dilation = each(r, rank, [1, 1, 2] if dilates else [1])
    kernel, stride = each(r, rank, [1, 2, 3, 4]), each(r, rank, [1, 2, 3])
    op = plain.Op(kind, kernel, stride, dilation, [[0, 0]] * rank)
    op.fill = 0 if kind == "conv" else "ignored"
    return op, [span + r.randrange(5) for span in op.spans]


def pad_same(op, sizes):
    op.pads = [plain.same_pads(*axis) for axis in zip(sizes, op.spans, op.stride)]


def crop_to(op, sizes, outputs, is_same):
    befores = [
        plain.same_pads(*axis)[0] if is_same else 0 for axis in zip(outputs, op.spans, op.stride)
    ]
    axes = zip(sizes, op.stride, op.spans, befores, outputs)
    op.pads = [[before, (n - 1) * s + span - before - o] for n, s, span, before, o in axes]


def size_keras_transposed(r, op, sizes, arguments):
    is_same = arguments["padding"] == "same"
    axes = list(zip(sizes, op.stride, op.spans))
    outputs = [n * s if is_same else (n - 1) * s + max(span, s) for n, s, span in axes]
    added = [r.randrange(s) for s in op.stride]
    ends = [(span % 2 if is_same else span) + q for span, q in zip(op.spans, added)]
    if min(ends) > 0 and r.random() < 0.7:
        arguments["output_padding"] = added
        outputs = [(n - 1) * s + end for (n, s, _), end in zip(axes, ends)]
    crop_to(op, sizes, outputs, is_same)


def keras_conv(r):
    kind = r.choice(["conv", "depthwise_conv", "separable_conv", "conv_transpose"])
    is_transposed, is_per_channel = kind == "conv_transpose", kind.endswith("_conv")
    rank = r.choice([1, 2] if is_per_channel else [1, 2, 3])
    dilates = rank < 3 and not is_transposed and r.random() < 0.3
    op, sizes = draw_window(r, "conv_transpose" if is_transposed else "conv", rank, dilates)
    if dilates or is_per_channel or rank == 3:  # what TensorFlow can run on a CPU
        op.stride = [1 if dilates else r.randint(1, min(op.kernel))] * rank
    op.groups = r.choice([1, 2, 3] if is_per_channel or (kind == "conv" and rank < 3) else [1])
    ins, outs = 1 if is_per_channel else r.choice([1, 2]), r.choice([1, 2])
    x = whole(r, r.choice([1, 2]), op.groups * ins, *sizes)
    w = whole(r, *((ins, outs) if is_transposed else (op.groups * outs, ins)), *op.kernel)
    arguments = {
        "kernel_size": op.kernel,
        "strides": op.stride,
        "dilation_rate": op.dilation,
        "padding": r.choice(["valid", "same"]),
        "activation": r.choice(list(ACTIVATIONS)),
        "use_bias": r.random() < 0.5,
        "data_format": "channels_last",
        "name": "block_1",
    }
    if is_transposed:
        size_keras_transposed(r, op, sizes, arguments)
    elif arguments["padding"] == "same":
        pad_same(op, sizes)
    y, weights = plain.run(op, x, w), {"filter": taps_first(w)}
    if is_per_channel:
        arguments["depth_multiplier"] = outs
        weights = {"filter": taps_first(w).reshape(*op.kernel, op.groups, outs)}
    if kind == "separable_conv":
        mix = whole(r, *[1] * rank, y.shape[1], r.choice([1, 3]))
        weights = {"depthwise_filter": weights["filter"], "pointwise_filter": mix}
        y = np.einsum("ni...,io->no...", y, mix.reshape(mix.shape[-2:]))
    if kind != "depthwise_conv":
        arguments["filters"] = y.shape[1]
    if kind == "conv":
        arguments["groups"] = op.groups
    if arguments["use_bias"]:
        weights["bias"] = whole(r, y.shape[1])
    y = np.clip(last(y) + weights.get("bias", 0), *ACTIVATIONS[arguments["activation"]])
    name = {"depthwise_conv": "Depthwise", "separable_conv": "Separable"}.get(kind, "")
    name += f"Conv{rank}D" + "Transpose" * is_transposed
    body = (
        f"layer = keras.layers.{name}({as_python(arguments)}); layer.build(input.shape); "
        f"layer.set_weights([{', '.join(weights)}]); return layer(input)"
    )
    tensors = {"input": last(x)} | weights
    return Case("keras", f"{kind}{rank}d", tensors, arguments, {"output": y}, body, op.pads)


def module_conv(r):
    """A convolution under the keywords of PyTorch's or MindSpore's layer."""
    dialect, kind = r.choice(["torch", "mindspore"]), r.choice(["conv", "conv_transpose"])
    rank = r.choice([1, 2, 3]) if dialect == "torch" else 2
    op, sizes = draw_window(r, kind, rank)
    op.groups, ins, outs = each(r, 3, [1, 2])
    is_transposed = kind == "conv_transpose"
    x = whole(r, 1, op.groups * ins, *sizes)
    shape = (op.groups * ins, outs) if is_transposed else (op.groups * outs, ins)
    tensors = {"input": x, "filter": whole(r, *shape, *op.kernel)}
    arguments = {"in_channels": x.shape[1], "out_channels": op.groups * outs}
    arguments |= {"kernel_size": op.kernel, "stride": op.stride, "dilation": op.dilation}
    op.pads = [[r.randint(0, (span - 1) // 2)] * 2 for span in op.spans]
    if dialect == "torch":
        arguments |= {"groups": op.groups, "bias": False, "padding": [p for p, _ in op.pads]}
        name, more = f"Conv{'Transpose' * is_transposed}{rank}d", {}
        if is_transposed and r.random() < 0.5:
            op.pads = [[p, p - r.randrange(s)] for (p, _), s in zip(op.pads, op.stride)]
            more["output_size"] = op.output_sizes(sizes)
        body = (
            f"layer = torch.nn.{name}({as_python(arguments)}); layer.weight.data = T(filter); "
            f"return layer(T(input), {as_python(more)}).detach()"
        )
        arguments |= more
    else:
        mode = r.choice(["valid", "same", "pad"])
        arguments |= {"group": op.groups, "has_bias": False, "pad_mode": mode}
        if mode == "pad":
            op.pads = [[before, r.randint(0, after)] for before, after in op.pads]
            arguments["padding"] = sum(op.pads, [])
        elif is_transposed:
            axes = zip(sizes, op.stride, op.spans)
            outputs = [n * s + (mode == "valid") * max(span - s, 0) for n, s, span in axes]
            crop_to(op, sizes, outputs, mode == "same")
        elif mode == "same":
            pad_same(op, sizes)
        else:
            op.pads = [[0, 0]] * rank
        body = (
            f"layer = ms.nn.Conv2d{'Transpose' * is_transposed}({as_python(arguments)}); "
            "layer.weight.set_data(T(filter)); return layer(T(input)).asnumpy()"
        )
    expected = {"output": plain.run(op, *tensors.values())}
    return Case(dialect, f"{kind}{rank}d", tensors, arguments, expected, body, op.pads)


def perhaps_in_mindspore(r, case):
    """MindSpore has copies of PyTorch's 2-D functions."""
    if case.dialect == "pytorch" and case.route.endswith("2d") and r.random() < 0.5:
        case.dialect, case.body = "mindspore", case.body.replace("F.", "ms.ops.")
    return case


def adaptive_pool(r):
    rank, kind = r.choice([1, 2, 3]), r.choice(["max", "avg"])
    x = whole(r, r.choice([1, 2]), r.choice([1, 3]), *each(r, rank, range(1, 10)))
    asked = each(r, rank, [1, 1, 2, 3, 4, 7] + [None] * (rank > 1))
    sizes = [m or n for m, n in zip(asked, x.shape[2:])]
    y = np.zeros((*x.shape[:2], *sizes), "float32")
    indices = np.zeros(y.shape, "int64")
    places = np.arange(np.prod(x.shape[2:])).reshape(x.shape[2:])
    for cell in np.ndindex(*sizes):
        axes = zip(cell, x.shape[2:], sizes)
        window = tuple(slice(i * n // m, -(-(i + 1) * n // m)) for i, n, m in axes)
        cells = x[(..., *window)].reshape(*x.shape[:2], -1)
        y[(..., *cell)] = cells.max(-1) if kind == "max" else cells.mean(-1)
        indices[(..., *cell)] = places[window].ravel()[cells.argmax(-1)]
    route, arguments, expected = f"adaptive_{kind}_pool{rank}d", {"output_size": asked}, {}
    if kind == "max" and r.random() < 0.5:
        arguments["return_indices"], expected["indices"] = True, indices
    body = f"return F.{route}(T(input), {as_python(arguments)})"
    case = Case("pytorch", route, {"input": x}, arguments, {"output": y} | expected, body)
    return perhaps_in_mindspore(r, case)


def global_pool(r):
    dialect = r.choice(["tensorflow", "mindspore", "pytorch", "onnx"])
    rank, kind = r.choice([1, 2, 3]), r.choice(["max", "avg"])
    x = whole(r, r.choice([1, 2]), r.choice([1, 3]), *each(r, rank, range(1, 7)))
    axes, arguments = tuple(range(2, 2 + rank)), {}
    if kind == "max" and dialect != "onnx":  # The runtime has no one rule for NaN.
        x.flat[r.randrange(x.size)] = np.nan
    y = (np.max if kind == "max" else np.mean)(x, axes, keepdims=True)
    if kind == "max" and dialect == "mindspore":  # Only a NaN in the first cell counts.
        first = x[(..., *[slice(1)] * rank)]
        y = np.where(np.isnan(first), first, np.fmax.reduce(x, axes, keepdims=True))
    word = "Max" if kind == "max" else "Average"
    if dialect == "tensorflow":
        arguments = r.choice([{}, {"keepdims": False}, {"keepdims": True}])
        x, y = last(x), last(y) if arguments.get("keepdims") else y.squeeze(axes)
    body = {
        "tensorflow": f"keras.layers.Global{word}Pooling{rank}D({as_python(arguments)})(input)",
        "mindspore": f"ms.ops.{'amax' if kind == 'max' else 'mean'}(T(input), {axes}, True).asnumpy()",
        "pytorch": f"F.adaptive_{kind}_pool{rank}d(T(input), 1)",
        "onnx": f"node('Global{word}Pool', [input])",
    }[dialect]
    route = f"global_{kind}_pool"
    return Case(dialect, route, {"input": x}, arguments, {"output": y}, f"return {body}")


def lp_pool(r):
    dialect, rank = r.choice(["pytorch", "onnx"]), r.choice([1, 2, 3])
    op, sizes = draw_window(r, "lp_pool", rank, dialect == "onnx")
    op.ceil_mode = r.random() < 0.4
    x, route = whole(r, 1, 2, *sizes), f"lp_pool{rank}d"
    if dialect == "pytorch":
        p = r.choice([1, 2, 2, 3, 4, 1.5])
        arguments = {"norm_type": p, "kernel_size": op.kernel, "stride": op.stride}
        arguments["ceil_mode"] = op.ceil_mode
        if rank == 1:  # lp_pool1d takes no lists
            arguments |= {"kernel_size": op.kernel[0], "stride": op.stride[0]}
        body = f"return F.{route}(T(input), {as_python(arguments)})"
    else:
        p, op.pads = r.choice([1, 2, 2, 3, 4]), [each(r, 2, range(k)) for k in op.kernel]
        arguments = {"p": p, "kernel_shape": op.kernel, "strides": op.stride}
        arguments |= {"dilations": op.dilation, "ceil_mode": int(op.ceil_mode)}
        arguments["pads"] = [pair[side] for side in (0, 1) for pair in op.pads]
        body = f"return node('LpPool', [input], {as_python(arguments)})"
    total = count = 0
    with np.errstate(invalid="ignore"):
        for _, cells, counted in plain.taps(op, x.astype(float)):
            total += (cells if dialect == "pytorch" else abs(cells)) ** p
            count += counted
        y = (total * np.prod(op.kernel) / count if dialect == "pytorch" else total) ** (1 / p)
    case = Case(dialect, route, {"input": x}, arguments, {"output": y}, body, op.pads)
    # MindSpore gives 0 where a fractional power is NaN.
    return perhaps_in_mindspore(r, case) if p == int(p) else case


def unpool(r):
    dialect, rank = r.choice(["pytorch", "onnx"]), r.choice([1, 2, 3])
    op, sizes = draw_window(r, "max_pool", rank, False)
    op.pads = [[r.randint(0, (k - 1) // 2)] * 2 for k in op.kernel]
    gives_size = dialect == "pytorch" and r.random() < 0.6
    if not gives_size:
        axes = zip(op.output_sizes(sizes), op.stride, op.kernel, op.pads)
        sizes = [(n - 1) * s + k - sum(pads) for n, s, k, pads in axes]
    original = whole(r, r.choice([1, 2]), r.choice([1, 3]), *sizes)
    x, places = plain.max_pool(op, original, "wins", -np.inf)
    y = np.zeros((*x.shape[:2], np.prod(sizes)), "float32")
    np.put_along_axis(y, places.reshape(*x.shape[:2], -1), x.reshape(*x.shape[:2], -1), -1)
    route, amounts = f"max_unpool{rank}d", [before for before, _ in op.pads]
    if dialect == "pytorch":
        arguments = {"kernel_size": op.kernel, "stride": op.stride, "padding": amounts}
        if gives_size:
            arguments["output_size"] = r.choice([sizes, list(original.shape)])
        body = f"return F.{route}(T(input), T(indices), {as_python(arguments)})"
    else:
        planes = np.arange(x.shape[0] * x.shape[1]).reshape(*x.shape[:2], *[1] * rank)
        places = places + planes * np.prod(sizes)
        arguments = {"kernel_shape": op.kernel, "strides": op.stride, "pads": amounts * 2}
        body = f"return node('MaxUnpool', [input, indices], {as_python(arguments)})"
    expected = {"output": y.reshape(original.shape)}
    case = Case(dialect, route, {"input": x, "indices": places}, arguments, expected, body)
    return perhaps_in_mindspore(r, case)


def morphology(r):
    """Its framework is SciPy, whose footprints and structures are the reverse of TensorFlow's."""
    kind, rank = r.choice(["dilation", "erosion"]), r.choice([1, 2, 3])
    op, sizes = draw_window(r, kind, rank, False)
    op.stride, dtype = [1] * rank, r.choice(["float32"] * 6 + ["float64", *INTEGERS])
    x = (whole(r, *sizes) + 20).astype(dtype)
    mask = whole(r, *op.kernel) > -1
    mask.flat[r.randrange(mask.size)] = True
    tensors = {"input": x}
    if r.random() < 0.5:
        tensors["filter"] = abs(whole(r, *op.kernel)).astype(dtype)
    w = np.where(mask, tensors.get("filter", 0), -np.inf)
    y = plain.run(op, x[None, None].astype(float), w[None])[0, 0].astype(dtype)
    tensors["footprint"] = mask.astype(r.choice(["uint8", "float32"]))
    structure = "np.flip(filter)" if "filter" in tensors else None
    starts = [(k - 1) // 2 if kind == "dilation" else k // 2 for k in op.kernel]
    kept = ", ".join(f"{start}:{start + n}" for start, n in zip(starts, y.shape))
    body = (
        f"import scipy.ndimage; return scipy.ndimage.grey_{kind}(input, "
        f"footprint=np.flip(footprint), structure={structure})[{kept}]"
    )
    return Case("tensorflow", f"{kind}{rank}d", tensors, {}, {"output": y}, body)


def to_bits(x, bits):
    """Rounds to that many significant bits, with ties to even."""
    fraction, exponent = np.frexp(x.astype(float))
    return np.ldexp(np.round(fraction * 2**bits), exponent - bits).astype("float32")


def rounded_conv(r):
    """The sums are whole numbers that float32 holds, so only the roundings decide the result."""
    rank, precision = r.choice([1, 2]), r.choice(["bfloat16", "tf32"])
    op, sizes = draw_window(r, "conv", rank)
    x, w = whole(r, 1, 2, *sizes) * 1021 + 3, whole(r, 2, 2, *op.kernel)
    bits = 8 if precision == "bfloat16" else 11
    y = plain.run(op, to_bits(x, bits), w)
    arguments, body = {"stride": op.stride, "dilation": op.dilation}, None
    if precision == "bfloat16":
        operands = "T(input).bfloat16(), T(filter).bfloat16()"
        y = to_bits(y, bits)
        body = f"return F.conv{rank}d({operands}, {as_python(arguments)}).float()"
    arguments["precision"] = precision
    tensors = {"input": x, "filter": w}
    return Case("pytorch", f"conv{rank}d", tensors, arguments, {"output": y}, body)


DRAWS = [keras_conv, module_conv, adaptive_pool, global_pool, lp_pool, unpool, morphology, rounded_conv]  # fmt: skip
