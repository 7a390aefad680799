"""Reads suites of test vectors, and runs the float kernel of tests/planted on their cases."""

import ctypes
import dataclasses
import io
import json
import zipfile

import numpy as np

from . import planted, wire


def files_of(reply):
    assert reply.status == 200, reply.body
    assert reply.headers["Content-Type"] == "application/zip"
    with zipfile.ZipFile(io.BytesIO(reply.body)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@dataclasses.dataclass
class Case:
    request: dict
    reply: dict
    tensors: dict

    @property
    def operands(self):
        results = {"output", "indices"} if self.request.get("return_indices") else {"output"}
        return {name: value for name, value in self.tensors.items() if name not in results}

    @property
    def output(self):
        return self.tensors["output"]

    @property
    def axes(self):
        return self.reply["padding"]["axes"]

    def post(self, server, route="", **more):
        return server.post(self.request["op"] + route, **self.request, **self.operands, **more)

    def accepts(self, output):
        if output.shape != self.output.shape:
            return False
        with np.errstate(invalid="ignore"):
            error = np.abs(output.astype("float64") - self.output)
        return bool(np.all((error <= self.reply["tolerance"]) | (output == self.output)))


def draw(server, op, **request):
    """Returns the cases of a suite."""
    return cases_of(server.post(f"{op}/vectors", **request))


def cases_of(archive):
    files = files_of(archive)
    cases = []
    for folder in sorted({name.split("/")[0] for name in files}):
        asked, reply = (json.loads(files[f"{folder}/{name}.json"]) for name in ("request", "reply"))
        tensors = {name: wire.from_npy(files[f"{folder}/{name}.npy"]) for name in reply["tensors"]}
        cases.append(Case(asked, reply, tensors))
    return cases


def layer_of(case, x, out_channels, groups, bug):
    """`x` is the input with its channels last. The kernel works out SAME and the sizes itself."""
    padding = case.reply["padding"]
    modes = {"same": planted.SAME_UPPER, "same_lower": planted.SAME_LOWER}
    mode = modes.get(padding["mode"], planted.EXPLICIT)
    names = ["input", "kernel", "stride", "dilation"]
    names += ["before", "after"] if mode == planted.EXPLICIT else []
    layer = planted.Layer(
        *(planted.Axis(*(axis[name] for name in names)) for axis in case.axes),
        batch=len(x),
        in_channels=x.shape[3],
        out_channels=out_channels,
        groups=groups,
        padding=mode,
        bug=planted.switches()[bug] if bug else 0,
        ceil_mode="overhang" in case.axes[0],
        count_padding=padding["fill"] == 0,
    )
    planted.library().layer_prepare(ctypes.byref(layer))
    return layer


def run(function, layer, dtype, *arguments):
    y = np.zeros((layer.batch, layer.height.output, layer.width.output, layer.out_channels), dtype)
    getattr(planted.library(), function)(ctypes.byref(layer), *arguments, y.ctypes)
    return y


def float_output(case, bug=None):
    """The case is a conv2d of TensorFlow, or a pool of ONNX."""
    x, op = case.tensors["input"], case.request["op"]
    if op == "conv2d":
        w, bias = case.tensors["filter"], case.tensors["bias"]
        layer = layer_of(case, x, w.shape[3], x.shape[3] // w.shape[2], bug)
        return run(op, layer, "float32", x.ctypes, w.ctypes, bias.ctypes)
    x = np.ascontiguousarray(x.transpose(0, 2, 3, 1))
    return run(op, layer_of(case, x, x.shape[3], 1, bug), "float32", x.ctypes).transpose(0, 3, 1, 2)
