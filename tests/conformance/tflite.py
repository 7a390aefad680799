"""Compares every layer of TFLite files with TensorFlow's interpreter and its reference kernels.

The files are drawn networks of a few ops, Keras networks as the converter writes them, and any that
are named. Integers must be equal, and floats equal within rounding.
"""

import argparse
import copy
import json
import sys
from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

from support import tflite, tflite_cases, wire
from support.server import Server

from . import tflite_networks

FLOAT_ERROR = 1e-4  # of a tensor's largest value
# A hybrid layer rounds its input to 8 bits, so a float's last bit can move a value by one level.
# That grows from layer to layer, so the layers of such a file are compared one at a time.
HYBRID_ERROR = 1e-2
FREE_SIZES = [2, 20, 28]  # of a batch, a height and a width that the file leaves free


class Reference:
    """The interpreter, after a run that kept every tensor."""

    def __init__(self, file, feeds=None, kernels="BUILTIN_REF"):
        self.interpreter = tf.lite.Interpreter(
            model_content=file,
            experimental_op_resolver_type=tf.lite.experimental.OpResolverType[kernels],
            experimental_preserve_all_tensors=True,
        )
        inputs = self.interpreter.get_input_details()
        self.feeds = feeds or {entry["name"]: draw_input(entry) for entry in inputs}
        for entry in inputs:
            self.interpreter.resize_tensor_input(entry["index"], self.feeds[entry["name"]].shape)
        self.interpreter.allocate_tensors()
        for entry in inputs:
            self.interpreter.set_tensor(entry["index"], self.feeds[entry["name"]])
        self.interpreter.invoke()
        tensors = schema.ModelT.InitFromPackedBuf(file, 0).subgraphs[0].tensors
        self.indices = {tensor.name.decode(): index for index, tensor in enumerate(tensors)}
        self.outputs = [entry["name"] for entry in self.interpreter.get_output_details()]

    def __getitem__(self, name):
        return self.interpreter.get_tensor(self.indices[name])


def run_case(case):
    ops = {kind for kind, *_ in case.operators}
    lacks_reference = ops & {"ELU", "CEIL", "ROUND"}
    kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES" if lacks_reference else "BUILTIN_REF"
    return Reference(case.file, case.feeds, kernels)


def draw_input(entry):
    """Noise over a few large patches, so that pooled values differ too."""
    random = np.random.default_rng(0)
    shape = [FREE_SIZES[i] if size < 0 else size for i, size in enumerate(entry["shape_signature"])]
    patches = random.standard_normal([min(size, 4) for size in shape])
    x = patches[np.ix_(*[np.arange(size) * min(size, 4) // size for size in shape])]
    x = 0.7 * (x + random.standard_normal(shape))
    if np.dtype(entry["dtype"]).kind == "f":
        return x.astype(entry["dtype"])
    limits = np.iinfo(entry["dtype"])
    middle, spread = (limits.min + limits.max) / 2, (limits.max - limits.min) / 6
    return (middle + x * spread).round().clip(limits.min, limits.max).astype(entry["dtype"])


def repair(file):
    """Returns the same network in a file that the reference interpreter accepts."""
    model = schema.ModelT.InitFromPackedBuf(file, 0)
    for t in model.subgraphs[0].tensors:
        if t.quantization and np.size(t.shape) == 1:  # A bias may have its filter's axis.
            t.quantization.quantizedDimension = 0
    for code in model.operatorCodes:
        if code.builtinCode in (tflite.OPS["FULLY_CONNECTED"][0], tflite.OPS["TILE"][0]):
            code.version = 1  # Their kernels are not registered for the latest versions.
    return pack(model)


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def cut_apart(file, feeds, ours):
    """Returns a reference in which each operator reads our values of the layers before it."""
    model, feeds = schema.ModelT.InitFromPackedBuf(file, 0), dict(feeds)
    network, stand_ins = model.subgraphs[0], {}
    for index, tensor in enumerate(list(network.tensors)):
        if tensor.name.decode() in ours and any(index in op.inputs for op in network.operators):
            stand_ins[index] = len(network.tensors)
            network.tensors.append(copy.copy(tensor))
            network.tensors[-1].name = f"ours {index}"
            feeds[f"ours {index}"] = ours[tensor.name.decode()]
    for op in network.operators:
        op.inputs = [stand_ins.get(index, index) for index in op.inputs]
    network.inputs = [*network.inputs, *stand_ins.values()]
    return Reference(pack(model), feeds)


def is_hybrid(file):
    network = schema.ModelT.InitFromPackedBuf(file, 0).subgraphs[0]
    types = [[network.tensors[i].type for i in op.inputs[:2]] for op in network.operators]
    return [tflite.TYPES["float32"], tflite.TYPES["int8"]] in types


def compare(server, file, reference, tolerance=FLOAT_ERROR, levels=0):
    """Returns what is wrong or None, the number of layers, and the largest relative error.

    Floats may differ by `tolerance` of their tensor's largest, and integers by `levels`.
    """
    reply = tflite.upload(server, file, reference.feeds, outputs="*")
    if reply.status != 200:
        return reply.json["error"], 0, 0
    ours, worst = reply.tensors, 0
    ours[reference.outputs[0]] = ours.pop("output")
    if missing := set(reference.outputs) - set(ours):
        return f"the outputs {missing} are missing", 0, 0
    if is_hybrid(file):
        reference, tolerance = cut_apart(repair(file), reference.feeds, ours), HYBRID_ERROR
    for name, mine in ours.items():
        theirs = reference[name]
        if (mine.dtype, mine.shape) != (theirs.dtype, theirs.shape):
            return f"{name} is {mine.dtype} {mine.shape}, not {theirs.dtype} {theirs.shape}", 0, 0
        errors = np.abs(mine.astype(float) - theirs)
        error = errors.max(initial=0) / max(np.abs(theirs.astype(float)).max(initial=0), 1e-30)
        if not (error <= tolerance if mine.dtype.kind == "f" else errors.max(initial=0) <= levels):
            wrong = f"{np.count_nonzero(errors)} of {mine.size} values"
            return f"{name} differs in {wrong}, by up to {errors.max():.3g}", 0, 0
        worst = max(worst, error)
    return None, len(ours), worst


def check_cases(server, names, seeds):
    """Returns the number of failures."""
    failures = 0
    for name in names:
        faults = {}
        for seed in range(seeds):
            case = tflite_cases.Case(name, seed)
            # TFLite interpolates uint8 in float32, so its sum can fall on the other side of a tie.
            levels = int(name == "resize-RESIZE_BILINEAR-uint8")
            if fault := compare(server, case.file, run_case(case), FLOAT_ERROR / 10, levels)[0]:
                faults[seed] = fault
        for seed, fault in list(faults.items())[:1]:
            print(f"{name} fails with {len(faults)} seeds. With seed {seed}: {fault}")
        failures += len(faults)
    print(f"{len(names) * seeds - failures} of {len(names) * seeds} drawn TFLite files match.")
    return failures


def check_files(server, files):
    failures = 0
    for name, file in files:
        fault, count, error = compare(server, file, Reference(repair(file)))
        closely = f"within {error:.1e}" if error else "exactly"
        print(f"{name}: {fault or f'{count} layers match {closely}'}", flush=True)
        failures += bool(fault)
    return failures


def record():
    with tflite_cases.ANSWERS.open("w") as answers:
        for name in tflite_cases.CASES:
            case = tflite_cases.Case(name)
            reference = run_case(case)
            outputs = [wire.to_json(reference[output.name]) for output in case.outputs]
            for output in outputs:
                output["data"] = [float(f"{v:.7g}") if v % 1 else int(v) for v in output["data"]]
            print(json.dumps([name, outputs], separators=(",", ":")), file=answers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="compare these files alone")
    parser.add_argument("--cases", help="compare only the drawn files whose names contain this")
    parser.add_argument("--seeds", type=int, default=20, help="for each kind of drawn file")
    parser.add_argument("--record", action="store_true", help="rewrite the answers of make test")
    options = parser.parse_args()
    if options.record:
        return record()
    with Server() as server:
        if options.files:
            return check_files(server, ((path.name, path.read_bytes()) for path in options.files))
        names = [name for name in tflite_cases.CASES if (options.cases or "") in name]
        failures = check_cases(server, names, options.seeds)
        if options.cases is None:
            failures += check_files(server, tflite_networks.export())
        return failures


if __name__ == "__main__":
    sys.exit(bool(main()))
