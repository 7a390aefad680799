"""Compares whole networks with their ports: right exports, and copies with one planted fault.

A folder holds NET.onnx and its other exports, such as NET.dynamic.onnx or NET.tflite. Each export
must match NET.onnx, or if it is quantized have no layer that differs. Each fault must be found in
its own layer and no other, with its cause. It is looked for in a model file, and in ONNX Runtime's
values, which are given channels last, in no order and under other names.
"""

import argparse
import collections
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from support import wire
from support.server import Server

from .port_faults import PLANTERS

QUANTIZED = ("qdq", "qop", "qoperator", "int8", "hybrid")
TWINS = [".tflite"], [".dynamo", ".onnx"], [".open", ".onnx"]
LEAST_FOUND = 0.95
# A Keras model's normalization layer becomes two more inputs, a mean and a variance.
NEUTRAL_INPUTS = [0, 1]
POINTWISE = {"Add", "Mul", "Div", "Sigmoid", "HardSigmoid", "Erf", "Clip", "Relu"}


def file_parts(name, path):
    data = path.with_name(f"{path.name}.data")
    return {name: path.read_bytes()} | (
        {f"{name}_data": data.read_bytes()} if data.exists() else {}
    )


def diagnose(server, parts):
    reply = server.send("/v1/pipeline/diagnose", *wire.to_multipart(parts))
    return reply.json if reply.status == 200 else {"summary": str(reply.json), "steps": []}


def draw_feeds(model):
    feeds = {}
    for entry, neutral in zip(model.graph.input, [None, *NEUTRAL_INPUTS], strict=False):
        shape = [size.dim_value or 1 for size in entry.type.tensor_type.shape.dim]
        drawn = np.random.default_rng(0).normal(size=shape)
        feeds[entry.name] = (drawn if neutral is None else np.full(shape, neutral)).astype("f")
    return feeds


def as_parts(feeds):
    return {name: wire.to_npy(value) for name, value in feeds.items()}


# ---- Right exports ----


def check_export(server, path, export, feeds):
    further_inputs = as_parts(dict(list(feeds.items())[1:]))
    parts = file_parts("model", path) | file_parts("candidate", export) | further_inputs
    reply = diagnose(server, parts)
    if any(f".{kind}." in export.name for kind in QUANTIZED):
        return reply.get("differing") == 0 and not reply["matches"], reply["summary"]
    return reply.get("matches", False), reply["summary"]


# ---- Planted faults ----


def run(model, feeds, names):
    """Returns None if the runtime refuses the model."""
    shown = onnx.ModelProto()
    shown.CopyFrom(model)
    declared = {entry.name for entry in shown.graph.output}
    shown.graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in declared)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(shown.SerializeToString(), options).run(names, feeds)
    except Exception:  # Its errors share no other base.
        return None


def layer_outputs(graph):
    """What hooks on a network's modules would see: no value from inside an activation."""
    readers = collections.defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node.op_type)
    kinds = {"Conv", "ConvTranspose", "MaxPool", "AveragePool", "Concat", "Gemm", "MatMul"}
    kinds |= {"Relu", "Clip", "LeakyRelu", "HardSwish", "Tanh", "Identity", "Mul", "Add"}
    names = [node.output[0] for node in graph.node if node.op_type in kinds]
    names = [name for name in names if readers[name] not in (["Relu"], ["Clip"])]
    return list(dict.fromkeys([*names, *(entry.name for entry in graph.output)]))


def to_dumps(values, r):
    kept = [v for v in values if v.dtype == np.float32 and v.ndim > 1 and v.shape[0] == 1]
    tensors = {f"t{i}": np.moveaxis(kept[i], 1, -1) for i in r.permutation(len(kept))}
    archive = io.BytesIO()
    np.savez(archive, **{name: np.ascontiguousarray(t) for name, t in tensors.items()})
    return archive.getvalue()


def plant(model, planter, feeds, r):
    """Returns a faulty copy, the altered node's place and the right causes, or None."""
    attempts = 0
    for place in r.permutation(len(model.graph.node)):
        node = onnx.NodeProto()
        node.CopyFrom(model.graph.node[place])
        scratch = onnx.GraphProto()
        scratch.initializer.extend(t for t in model.graph.initializer if t.name in node.input[1:2])
        known = len(scratch.initializer)
        causes = planter(scratch, node, r)
        if not causes or (attempts := attempts + 1) > 6:
            continue
        faulty = onnx.ModelProto()
        faulty.CopyFrom(model)
        faulty.graph.node[place].CopyFrom(node)
        faulty.graph.initializer.extend(scratch.initializer[known:])
        faulty.graph.ClearField("value_info")
        right, wrong = (run(each, feeds, node.output[:1]) for each in (model, faulty))
        if wrong and (right[0].shape != wrong[0].shape or not np.allclose(right, wrong, atol=1e-3)):
            return faulty, place, causes
    return None


def layer_names(graph, place, causes):
    """The node's name. An activation of several nodes may be named by the last of them."""
    names, values = {graph.node[place].name}, set(graph.node[place].output)
    for node in graph.node[place + 1 : place + 8]:
        if causes == {"activation"} and node.op_type in POINTWISE and values & set(node.input):
            names.add(node.name)
            values |= set(node.output)
    return names


def is_found(reply, names, causes):
    wrong = [step for step in reply["steps"] if step["matches"] is False]
    if len(wrong) != 1 or wrong[0]["name"] not in names:
        return False
    named = [entry["cause"] for entry in wrong[0]["causes"]]
    return len(named) == 1 and named[0] in causes


def check_faults(server, path, exports, r, count):
    model = onnx.load(path)
    feeds = draw_feeds(model)
    twins = [each for each in exports if each.suffixes in TWINS]
    for kind, planter in PLANTERS.items():
        planted = plant(model, planter, feeds, r)
        if not planted:
            continue
        faulty, place, causes = planted
        ours, theirs = path.read_bytes(), faulty.SerializeToString()
        dumps = to_dumps(run(faulty, feeds, layer_outputs(faulty.graph)), r)
        requests = {"file": {"model": ours, "candidate": theirs}}
        requests["dumps"] = {"model": ours, "candidate": dumps}
        # The fault is then the model's, since only this file's names are known.
        if twins and faulty.graph.node[place].op_type != "Identity":
            requests["other export"] = {"model": theirs} | file_parts("candidate", twins[0])
        for way, parts in requests.items():
            reply = diagnose(server, parts | as_parts(feeds))
            found = is_found(reply, layer_names(model.graph, place, causes), causes)
            count(f"{kind}, {way}", found, f"{model.graph.node[place].name}: {reply['summary']}")


# ---- The command ----


def check_network(server, path, part, seed, count):
    exports = sorted(path.parent.glob(f"{path.stem}.*"))
    exports = [each for each in exports if each != path and each.suffix != ".data"]
    feeds = draw_feeds(onnx.load(path))
    for export in exports if part != "faults" else []:
        is_right, words = check_export(server, path, export, feeds)
        count("right exports", is_right, f"{export.name}: {words}")
    if part != "exports":
        check_faults(server, path, exports, np.random.default_rng(seed), count)


def check_folder(server, folder, only="*", part=None, seed=0, verbose=False):
    """Returns what fell short."""
    totals = collections.defaultdict(collections.Counter)
    for path in sorted(each for each in folder.glob(f"{only}.onnx") if len(each.suffixes) == 1):

        def count(what, is_right, words, path=path):
            totals[what][is_right] += 1
            if verbose or not is_right:
                print("ok  " if is_right else "MISS", f"{path.name}, {what}: {words}", flush=True)

        check_network(server, path, part, seed, count)
    for what, tally in sorted(totals.items()):
        print(f"{what}: {tally[True]} of {tally.total()}")
    if not totals:
        return [f"{folder} has no network"]
    exports = totals.pop("right exports", collections.Counter())
    faults = sum(totals.values(), collections.Counter())
    shortfalls = [f"{exports[False]} right exports do not match"] if exports[False] else []
    print(found := f"{faults[True]} of {faults.total()} planted faults were found")
    return shortfalls + ([found] if faults[True] < LEAST_FOUND * faults.total() else [])


def check(server):
    from . import onnx_networks  # It takes seconds to import PyTorch.

    print("\nNetworks against their ports")
    with tempfile.TemporaryDirectory() as folder:
        list(onnx_networks.export(Path(folder)))
        for path in list(Path(folder).glob("*.plain.onnx")):
            path.rename(path.with_name(path.name.replace(".plain", "")))
        return check_folder(server, Path(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="*", help="a pattern for the networks' names")
    parser.add_argument("--part", choices=["exports", "faults"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    with Server() as server:
        return 1 if check_folder(server, **vars(parser.parse_args())) else 0


if __name__ == "__main__":
    sys.exit(main())
