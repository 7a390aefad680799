"""CPU time to read or write a million values in each file format, against NumPy and pandas.

A peer's time is that of one call on a file in the page cache. For reading, samepad's is the decode
time that it reports, from the bytes in memory to the tensor, on one thread. For writing, it is the
CPU time that a command gains by writing a new file, over one that discards the raw values. The last
column is the CPU time of a whole request to the server, with the socket.
"""

import base64
import io
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from support import wire
from support.server import BINARY, Server

from .timing import print_heading, print_row

SIDE, ROUNDS, RUNS, PAIRS = 1000, 2, 5, 200
# The first reads the whole input and replies with one cell. The second replies with all of it.
READ = f"/v1/max_pool2d?ksize=1&strides={SIDE}&format=npy"
WRITE = "/v1/max_pool2d?ksize=1"

# A peer's statement sees x, the array, and path, its file. It prints nothing without its library.
PEER = """
import base64, json, pathlib, sys, time, timeit
import numpy as np
statement, setup, path, array, runs = sys.argv[1:]
if "pd." in statement:
    try:
        import pandas as pd
    except ImportError:
        sys.exit()
x = np.load(array)
print(min(timeit.repeat(statement, setup, timer=time.process_time, number=1, repeat=int(runs), globals=globals())))
"""


def text_of(array, pattern, delimiter):
    buffer = io.BytesIO()
    np.savetxt(buffer, array, pattern, delimiter)
    return buffer.getvalue()


def text_readers(dtype, delimiter):
    return {
        "NumPy": f"np.loadtxt(path, {dtype!r}, delimiter={delimiter!r})",
        "pandas": f"pd.read_csv(path, sep={delimiter!r}, header=None, dtype={dtype!r}).to_numpy()",
    }


def jobs(x):
    """Yields a name, a request's path and body, the cells of the reply, and the peers."""
    first, pixels = x[:1, :1], (abs(x) * 50).astype("uint8")
    described = f"&input.dtype=float32&input.shape={SIDE},{SIDE}"
    load = {"NumPy": "np.load(path)['input']"}
    yield "Read .npz", READ, wire.to_npz({"input": x}), first, load
    yield "Read .npz, deflated", READ, wire.to_npz({"input": x}, True), first, load
    yield "Read CSV, %f", READ, text_of(x, "%f", ","), first, text_readers("float32", ",")
    yield "Read text, %.18e", READ, text_of(x, "%.18e", " "), first, text_readers("float32", " ")
    yield (
        "Read CSV, bytes",
        READ + "&input.dtype=uint8",
        text_of(pixels, "%d", ","),
        pixels[:1, :1],
        text_readers("uint8", ","),
    )
    yield (
        "Read CSV, decimal commas",
        READ,
        text_of(x, "%f", ";").replace(b".", b","),
        first,
        {"pandas": "pd.read_csv(path, sep=';', decimal=',', header=None, dtype='f4').to_numpy()"},
    )
    yield "Read raw", READ + described, x.tobytes(), first, {"NumPy": "np.fromfile(path, 'f4')"}
    yield (
        "Read base64 in JSON",
        READ + described,
        json.dumps({"input": {"b64": base64.b64encode(x).decode()}}).encode(),
        first,
        {"Python": "base64.b64decode(json.load(open(path))['input']['b64'])"},
    )
    yield (
        "Draw random values",
        READ + described + "&input.random=1",
        b"",
        [[0.13312314]],
        {"NumPy": "np.random.default_rng(1).random(x.shape, 'f4')"},
    )
    writers = {
        "npz": {"NumPy": "np.savez(path, output=x)"},
        "csv": {
            "NumPy": "np.savetxt(path, x, '%.9g', ',')",
            "pandas": "pd.DataFrame(x).to_csv(path, header=False, index=False)",
        },
        "raw": {"NumPy": "x.tofile(path)"},
    }
    for name, peers in writers.items():
        yield f"Write {name}", f"{WRITE}&format={name}", wire.to_npy(x), x, peers


def cells_of(reply):
    kind = reply.headers["Content-Type"]
    if kind == "text/csv":
        return np.loadtxt(io.BytesIO(reply.body), delimiter=",")
    if kind == "application/octet-stream":
        return np.frombuffer(reply.body, "float32").reshape(SIDE, SIDE)
    return reply.output


def own_seconds(server, path, body):
    """Returns the best time of the whole request, and the best time of its decoding."""
    clock = ~server.process.pid << 3 | 2  # as clock_getcpuclockid() makes it on Linux
    whole, decode = [], []
    for _ in range(RUNS):
        start = time.clock_gettime(clock)
        timing = server.send(path, body).headers["Server-Timing"]
        time.sleep(0.002)  # the server releases the request after it has replied
        whole.append(time.clock_gettime(clock) - start)
        decode.append(float(re.match(r"decode;dur=([\d.]+)", timing)[1]) / 1e3)
    return min(whole), min(decode)


def command_seconds(form, target, folder):
    command = [BINARY, "run", "max_pool2d", "--ksize=1", "--threads=1", f"--input=@{folder}/x.npy"]
    (folder / "file").unlink(missing_ok=True)
    with subprocess.Popen([*command, "--format", form, "-o", target]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime


def writing_seconds(form, folder):
    """The median of many differences, since a difference of two best times is mostly noise."""
    return statistics.median(
        command_seconds(form, folder / "file", folder) - command_seconds("raw", os.devnull, folder)
        for _ in range(PAIRS)
    )


def peer_seconds(name, statement, folder, writes):
    python = os.environ.get("PEER_PYTHON", sys.executable) if name == "pandas" else sys.executable
    setup = "for old in pathlib.Path(path).parent.glob('file*'): old.unlink()" if writes else "pass"
    command = [python, "-c", PEER, statement, setup, folder / "file", folder / "x.npy", str(RUNS)]
    return float(subprocess.check_output(command) or "inf")


def run(only):
    x = np.random.default_rng(1).standard_normal((SIDE, SIDE), "float32")
    print_heading(
        "A million values in a file: ms", "Job", "samepad", "Peer", "Its time", "Ratio", "Request"
    )
    with Server("--threads=1") as server, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.save(folder / "x.npy", x)
        for job, path, body, expected, peers in jobs(x):
            if only not in job:
                continue
            np.testing.assert_allclose(cells_of(server.send(path, body)), expected, atol=1e-6)
            (folder / "file").write_bytes(body)
            own, theirs, writes = [], [], job.startswith("Write")
            for _ in range(ROUNDS):
                own.append(own_seconds(server, path, body))
                theirs += [(peer_seconds(*peer, folder, writes), peer[0]) for peer in peers.items()]
            whole, decode = map(min, zip(*own))
            # The decode time is a clock's, so on a busy machine the whole request's is nearer.
            ours = min(decode, whole)
            if writes:
                ours = writing_seconds(job.split()[-1], folder)
            seconds, name = min(theirs)
            if seconds < np.inf:
                print_row(job, ours * 1e3, name, seconds * 1e3, seconds / ours, whole * 1e3)
