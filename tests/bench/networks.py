"""Whole networks from their files, one image at a time, against ONNX Runtime, OpenVINO and LiteRT.

SAMEPAD_NETWORKS may name a folder of .onnx and .tflite files. Without it, some are exported first.
Each contender gets a new process for each file, so that its loading and its memory can be measured.
Our time is the server's own, without HTTP.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from support import wire
from support.server import Server

from .timing import print_heading, print_row

SECONDS = 0.5
EXPORTED = ["resnet18", "mobilenet_v2", "efficientnet", "segmenter"]
FREE_SIZE = 224
DTYPES = {"FP32": "float32", "INT8": "int8", "UINT8": "uint8"}


def best_time(timed):
    end, times = time.perf_counter() + SECONDS, []
    while len(times) < 5 or time.perf_counter() < end:
        times.append(timed())
    return min(times)


# The peers. Each loads a file, and returns a function that runs it.


def onnx_runtime(module, path, threads, feeds):
    options = module.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    session = module.InferenceSession(path, options)
    return lambda: session.run(None, feeds)


def openvino(module, path, threads, feeds):
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = module.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda: request.infer(list(feeds.values()), share_inputs=True, share_outputs=True)


def litert(module, path, threads, feeds):
    interpreter = module.Interpreter(path, num_threads=threads)
    interpreter.allocate_tensors()
    for entry in interpreter.get_input_details():
        interpreter.set_tensor(entry["index"], feeds[entry["name"]])
    return interpreter.invoke


PEERS = {
    "ONNX Runtime": ("onnxruntime", onnx_runtime, [".onnx"]),
    "OpenVINO": ("openvino", openvino, [".onnx", ".tflite"]),
    "LiteRT": ("ai_edge_litert.interpreter", litert, [".tflite"]),
}


def resident_bytes():
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def measure_peer_here(name, path, threads, feeds_path):
    """Prints the seconds of a run, the CPU seconds of loading, and the bytes that both added."""
    module, load, _ = PEERS[name]
    module, feeds = importlib.import_module(module), dict(np.load(feeds_path))
    before, start = resident_bytes(), time.process_time()
    run = load(module, path, int(threads), feeds)
    loading = time.process_time() - start

    def timed():
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    print(json.dumps([best_time(timed), loading, resident_bytes() - before]))


def measure_peer(name, path, threads, feeds, pin):
    """None if the peer cannot run the file."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(wire.to_npz(feeds))
        command = [*pin, sys.executable, "-m", __name__, name, path, str(threads), file.name]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    return json.loads(result.stdout.splitlines()[-1]) if result.returncode == 0 else None


def cpu_seconds(server):
    tasks = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def draw_feeds(inputs):
    random = np.random.default_rng(0)

    def draw(tensor):
        sizes = enumerate(tensor["shape"])
        shape = [size if size > 0 else FREE_SIZE if axis else 1 for axis, size in sizes]
        dtype = np.dtype(DTYPES[tensor["datatype"]])
        return (random.random(shape) * (1 if dtype.kind == "f" else 127)).astype(dtype)

    return {tensor["name"]: draw(tensor) for tensor in inputs}


def measure_samepad(path, threads, pin):
    """Returns what a peer prints, and the inputs."""
    with Server("--threads", threads, prefix=pin) as empty:
        idle_seconds, idle_bytes = cpu_seconds(empty), empty.memory()
    with tempfile.TemporaryDirectory() as folder:
        for file in path.parent.glob(f"{path.name}*"):  # with its external data
            Path(folder, file.name).symlink_to(file.resolve())
        with Server("--threads", threads, "--models", folder, prefix=pin) as server:
            loading = cpu_seconds(server) - idle_seconds
            feeds = draw_feeds(server.send(f"/v2/models/{path.stem}").json["inputs"])
            body = wire.to_safetensors(feeds)

            def timed():
                reply = server.send(f"/v1/models/{path.stem}?format=safetensors", body)
                assert reply.status == 200, reply.body
                parts = re.findall(r"dur=([\d.]+)", reply.headers["Server-Timing"])
                return sum(map(float, parts)) / 1e3

            return [best_time(timed), loading, server.memory() - idle_bytes], feeds


def compare(path, threads):
    pin = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads]))]
    ours, feeds = measure_samepad(path, threads, pin)
    able = [name for name, (*_, suffixes) in PEERS.items() if path.suffix in suffixes]
    peers = {name: measure_peer(name, path, threads, feeds, pin) for name in able}
    peers = {name: figures for name, figures in peers.items() if figures}
    if not peers:
        return print_row(path.name, threads, ours[0] * 1e3, "none runs it", *[""] * 5)
    fastest = min(peers, key=peers.get)
    seconds, loading, memory = map(min, zip(*peers.values()))
    return print_row(
        path.name,
        threads,
        ours[0] * 1e3,
        f"{fastest} {seconds * 1e3:.3g}",
        seconds / ours[0],
        ours[1] * 1e3,
        loading / max(ours[1], 1e-4),
        ours[2] / 2**20,
        memory / max(ours[2], 1),
    )


def export(folder):
    from conformance import onnx_networks, tflite_networks

    for name in EXPORTED:
        for path in onnx_networks.export_one(folder, name):
            if path.suffixes[0] in (".plain", ".qoperator"):
                yield path
    for name, file in tflite_networks.export():
        if name.split(".")[1] in ("float32", "int8") and "segmenter" not in name:
            (folder / name).write_bytes(file)
            yield folder / name


def run(only):
    with tempfile.TemporaryDirectory() as scratch:
        if ready := os.environ.get("SAMEPAD_NETWORKS"):
            paths = sorted(p for p in Path(ready).iterdir() if p.suffix in (".onnx", ".tflite"))
        else:
            paths = list(export(Path(scratch)))
        print_heading(
            "Networks from their files. Each ratio is the best peer's figure over ours.",
            *["File", "Threads", "ms", "Fastest peer", "Ratio"],
            *["Loading, ms of CPU", "Ratio", "Added MB", "Ratio"],
        )
        for path in paths:
            for threads in (1, 2) if only in path.name else ():
                compare(path, threads)


if __name__ == "__main__":
    measure_peer_here(*sys.argv[1:])
