"""Runs the real binary on a free loopback port."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from . import wire

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("SAMEPAD_BINARY", str(ROOT / "build/samepad"))


def commands_environment():
    """For scripts that call the program by its name."""
    return os.environ | {"PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}", "MAKEFLAGS": ""}


class Reply:
    def __init__(self, response):
        self.status, self.headers, self.body = response.status, response.headers, response.read()

    @property
    def json(self):
        def refuse(word):
            raise ValueError(f"a browser cannot parse the bare {word}")

        return json.loads(self.body, parse_constant=refuse)

    @property
    def tensors(self):
        assert self.status == 200, self.body
        kind = self.headers["Content-Type"]
        if kind == "application/x-npy":
            return {"output": wire.from_npy(self.body)}
        if kind == "application/x-npz":
            return dict(wire.from_npy(self.body))
        if kind == "application/x-safetensors":
            return wire.from_safetensors(self.body)
        return {k: wire.from_json(v) for k, v in self.json.items() if "data" in v}

    @property
    def output(self):
        return self.tensors["output"]

    @property
    def padding(self):
        header = self.headers["Samepad-Padding"]
        return json.loads(header) if header else self.json["padding"]

    @property
    def pads(self):
        return [[axis["before"], axis["after"]] for axis in self.padding["axes"]]


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


class Server:
    """As a context manager it ends with SIGTERM, and insists on a clean exit."""

    def __init__(self, *flags, env=None, prefix=()):
        self.folder = tempfile.TemporaryDirectory()
        self.paths = [Path(self.folder.name, name) for name in ("stdout", "stderr")]
        inherited = {k: v for k, v in os.environ.items() if k not in ("SAMEPAD_PORT", "PORT")}
        with self.paths[0].open("wb") as stdout, self.paths[1].open("wb") as stderr:
            self.process = subprocess.Popen(
                [*prefix, BINARY, "--port", "0", *map(str, flags)],
                stdout=stdout,
                stderr=stderr,
                env=inherited | (env or {}),
            )
        self.port = int(wait_until(self._announced)[1])

    def _announced(self):
        assert self.process.poll() is None, self.stderr
        return re.search(r"listening on \S+:(\d+) ", self.stdout + self.stderr)

    @property
    def stdout(self):
        return self.paths[0].read_text()

    @property
    def stderr(self):
        return self.paths[1].read_text()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.send_signal(signal.SIGKILL if failure else signal.SIGTERM)
        try:
            assert self.process.wait(30) == 0 or failure, self.stderr
        finally:
            self.process.kill()
            self.folder.cleanup()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def socket(self, first=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=20)
        connection.sendall(first)
        return connection

    def send(self, path, body=None, headers=None, method=None):
        with contextlib.closing(self.connect()) as connection:
            connection.request(
                method or ("GET" if body is None else "POST"), path, body, headers or {}
            )
            return Reply(connection.getresponse())

    def post(self, route, **request):
        """Sends JSON to /v1/ROUTE. NumPy arrays become tensors of their type."""
        return self.send(f"/v1/{route}", json.dumps(request, default=encode).encode())

    def post_binary(self, route, **request):
        tensors, arguments = wire.split_tensors(request)
        query = wire.to_query({"format": "safetensors"} | arguments)
        return self.send(f"/v1/{route}?{query}", wire.to_safetensors(tensors))

    def metric(self, name):
        """The sum of the samples whose name and labels begin so."""
        lines = self.send("/metrics").body.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"samepad_{name}"))

    def memory(self, line="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{line}:\s*(\d+)", status)[1]) * 1024


def encode(value):
    return wire.to_json(value) if isinstance(value, np.ndarray) else value.item()


def read_reply(connection):
    """From a raw socket."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply(response)


def head(path, length, *headers):
    """The start of a POST, for a raw socket."""
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()
