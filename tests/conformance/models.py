"""Compares ONNX files with ONNX Runtime, and runs the node tests of the onnx package.

The files are those of onnx_networks.py, or any that are named. One that leaves sizes open is run at
several. A node test must pass, or be refused with the name of its op or its input.
"""

import argparse
import collections
import contextlib
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from support import wire
from support.server import Server

from . import onnx_networks

# Each is a fraction of an output's largest value. ONNX Runtime widens float16 layers to float32.
FLOAT_ERROR, FLOAT16_ERROR, QUANTIZED_ERROR = 5e-5, 2e-2, 0
OPEN_SIZES = [(1, 224, 224), (3, 96, 160), (2, 161, 190)]  # of a batch and the axes after it
TEST_DATA = Path(onnx.__file__).parent / "backend/test/data"
WRAPS, UNROUNDED = (
    "the test wraps and does not saturate",
    "the test aligns a corner that is no cell",
)
DISPUTED = {
    "test_qlinearmatmul_2D_int8_float32": WRAPS,
    "test_qlinearmatmul_2D_int8_float16": WRAPS,
    "test_resize_downsample_scales_cubic_align_corners": UNROUNDED,
    "test_resize_downsample_scales_linear_align_corners": UNROUNDED,
}


def post(server, file, feeds, outputs, data=None):
    parts = {"model": file} | {
        f"inputs/{name}": wire.to_npy(value) for name, value in feeds.items()
    }
    parts |= {"model_data": data} if data else {}
    query = wire.to_query({"format": "safetensors", "outputs": outputs[1:]})
    return server.send(f"/v1/pipeline?{query}", *wire.to_multipart(parts))


def results(reply, outputs):
    tensors = reply.tensors
    return [tensors[name] for name in ["output", *outputs[1:]]]


def open_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Otherwise it computes signed QDQ layers in floats on x86, and in integers on Arm.
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    # Otherwise its sums of bytes saturate on a CPU without VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options)


# ---- Whole networks ----


def draw_feeds(session, sizes):
    r, feeds = np.random.default_rng(0), {}
    for entry in session.get_inputs():
        spatial = iter(sizes[1:])
        shape = [
            size if isinstance(size, int) else sizes[0] if axis == 0 else next(spatial)
            for axis, size in enumerate(entry.shape)
        ]
        dtype = "float16" if "float16" in entry.type else "float32"
        feeds[entry.name] = r.uniform(0.1, 1, shape).astype(dtype)
    return feeds


def allowed_error(path):
    graph = onnx.load(path, load_external_data=False).graph
    if any(node.op_type == "QuantizeLinear" for node in graph.node):
        return QUANTIZED_ERROR
    is_half = any(t.data_type == onnx.TensorProto.FLOAT16 for t in graph.initializer)
    return FLOAT16_ERROR if is_half else FLOAT_ERROR


def relative_error(ours, theirs):
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return np.inf
    difference = np.abs(ours.astype("float64") - theirs).max()
    return np.nan_to_num(difference / max(np.abs(theirs).max(), 1e-30), nan=np.inf)


def compare_file(server, path):
    """Returns whether it matches, and a line about it."""
    session = open_session(path)
    outputs = [entry.name for entry in session.get_outputs()]
    data = path.with_name(f"{path.name}.data")
    is_open = any(not isinstance(n, int) for entry in session.get_inputs() for n in entry.shape)
    errors = []
    for sizes in OPEN_SIZES if is_open else OPEN_SIZES[:1]:
        feeds = draw_feeds(session, sizes)
        reply = post(server, path.read_bytes(), feeds, outputs, data.exists() and data.read_bytes())
        try:
            theirs = session.run(outputs, feeds)
        except onnxruntime.capi.onnxruntime_pybind11_state.Fail:
            if reply.status == 422 and errors:
                continue
            return False, f"only ONNX Runtime refuses the sizes {sizes}"
        if reply.status != 200:
            return False, reply.json["error"]
        errors.append(max(map(relative_error, results(reply, outputs), theirs)))
    line = f"differs by {max(errors):.1e}" if max(errors) else "is equal"
    return max(errors) <= allowed_error(path), line + f" at {len(errors)} sizes" * is_open


def check_files(server, paths):
    faults = []
    for path in paths:
        matches, line = compare_file(server, path)
        print(f"{path.name:40} {line}{'' if matches else '  FAULT'}", flush=True)
        faults += [] if matches else [f"{path.name}: {line}"]
    return faults


# ---- Node tests ----


def read_tensors(folder, kind, declared):
    """Returns None unless they are all tensors of types that NumPy has."""
    if not all(entry.type.HasField("tensor_type") for entry in declared):
        return None
    arrays = [
        numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb"))
        for i in range(len(declared))
    ]
    is_plain = all(array.dtype.kind in "fiub" and array.dtype.isbuiltin == 1 for array in arrays)
    return dict(zip((entry.name for entry in declared), arrays)) if is_plain else None


def judge(server, model, feeds, expected):
    """Returns "passes", "is refused" or "is wrong", and the reason."""
    reply = post(server, model.SerializeToString(), feeds, list(expected))
    if reply.status != 200:
        error = reply.json["error"]
        names = [*(node.op_type for node in model.graph.node), "opset", "the model's input"]
        is_named = reply.status in (413, 422) and any(name in error for name in names)
        return "is refused" if is_named else "is wrong", error
    for ours, theirs in zip(results(reply, list(expected)), expected.values()):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            return "is wrong", f"{ours.dtype} {ours.shape}, not {theirs.dtype} {theirs.shape}"
        if theirs.dtype.kind == "f":  # with the tolerances of ONNX's own runner
            is_close = np.allclose(ours, theirs, 1e-3, 1e-6, equal_nan=True)
        else:
            is_close = np.array_equal(ours, theirs)
        if not is_close:
            return "is wrong", f"{ours.ravel()[:8]}, not {theirs.ravel()[:8]}"
    return "passes", ""


def run_node_test(server, folder):
    """The tests give weights, axes and sizes as inputs, where real files hold them. So a test is
    run as it is, and then with all but its first input in the file."""
    model = onnx.load(folder / "model.onnx")
    if model.opset_import[0].version < 7 and not model.opset_import[0].domain:
        with contextlib.suppress(RuntimeError):
            model = onnx.version_converter.convert_version(model, 9)
    stored = {t.name for t in model.graph.initializer}
    declared = [entry for entry in model.graph.input if entry.name not in stored]
    feeds = read_tensors(folder / "test_data_set_0", "input", declared)
    expected = read_tensors(folder / "test_data_set_0", "output", model.graph.output)
    if not feeds or not expected:
        return model, "has no input, or a type that NumPy lacks", ""
    passes = "passes"
    if folder.name in DISPUTED:
        expected = dict(zip(expected, open_session(folder / "model.onnx").run(None, feeds)))
        passes = f"equals ONNX Runtime, where {DISPUTED[folder.name]}"
    outcome, reason = judge(server, model, feeds, expected)
    if outcome != "is wrong" and len(feeds) > 1:
        first, *others = feeds
        model.graph.initializer.extend(numpy_helper.from_array(feeds[n], n) for n in others)
        outcome, reason = judge(server, model, {first: feeds[first]}, expected)
    return model, passes if outcome == "passes" else outcome, reason


def check_node_tests(server, pattern=""):
    folders = [f for f in sorted(TEST_DATA.glob("*/test_*")) if (f / "model.onnx").exists()]
    tally, faults, refusals, passing_ops = collections.Counter(), [], [], set()
    for folder in (f for f in folders if re.search(pattern, f.name)):
        model, outcome, reason = run_node_test(server, folder)
        op_types = {node.op_type for node in model.graph.node}
        tally[outcome] += 1
        if outcome == "passes":
            passing_ops |= op_types
        elif outcome == "is refused":
            refusals.append((op_types, re.sub(r"^node .*? \((\w+)\)", r"\1", reason)))
        elif outcome == "is wrong":
            faults.append(f"{folder.name}: {reason}")
    ours = collections.Counter(reason for op_types, reason in refusals if op_types <= passing_ops)
    print(
        f"\nONNX {onnx.__version__}'s node tests, of which those that pass use {len(passing_ops)} ops",
        *(f"{count:8} {outcome}" for outcome, count in tally.most_common()),
        f"  {ours.total()} of those that are refused use only such ops:",
        *(f"{count:8} {reason}" for reason, count in ours.most_common()),
        sep="\n",
        flush=True,
    )
    return faults


def check(server):
    print(f"\nONNX files against ONNX Runtime {onnxruntime.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        faults = check_files(server, onnx_networks.export(Path(folder)))
    return faults + check_node_tests(server)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="compare these files or folders alone")
    parser.add_argument("--nodes", help="run only the node tests whose names match this pattern")
    options = parser.parse_args()
    files = [f for p in options.paths for f in (sorted(p.glob("*.onnx")) if p.is_dir() else [p])]
    with Server() as server:
        if options.nodes is not None:
            faults = check_node_tests(server, options.nodes)
        else:
            faults = check_files(server, files) if options.paths else check(server)
    print("", *faults, f"{len(faults)} unexplained differences", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
