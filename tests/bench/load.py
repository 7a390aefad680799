"""Starts a server on one core and loads it with wrk from another."""

import contextlib
import dataclasses
import http.client
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from support.server import BINARY, Reply

CORES = sorted(os.sched_getaffinity(0))
SECONDS, ROUNDS = 2, 3


@dataclasses.dataclass
class Request:
    path: str
    body: bytes
    headers: dict = dataclasses.field(default_factory=dict)


class Running:
    """`command` gets the port as its last argument."""

    def __init__(self, name, command, health="/healthz"):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.name, start = name, time.perf_counter()
        self.process = subprocess.Popen(
            ["taskset", "-c", str(CORES[0]), *command, str(self.port)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        while self.process.poll() is None and time.perf_counter() < start + 120:
            with contextlib.suppress(OSError):
                if self.send(Request(health, None)).status == 200:
                    self.started = time.perf_counter() - start
                    return
            time.sleep(0.0005)
        self.close()
        raise OSError(f"{name} did not start")

    def send(self, request):
        with contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        ) as client:
            client.request(
                "POST" if request.body else "GET", request.path, request.body, request.headers
            )
            return Reply(client.getresponse())

    def rate(self, request):
        """Requests per second, on eight kept-alive connections."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "body").write_bytes(request.body)
            Path(folder, "post.lua").write_text(
                'wrk.method = "POST"\nwrk.body = io.open("body", "rb"):read("*a")\n'
            )
            headers = [
                word
                for name, value in request.headers.items()
                for word in ("-H", f"{name}: {value}")
            ]
            wrk = [
                "wrk",
                "-t1",
                "-c8",
                f"-d{SECONDS}s",
                "--timeout=30s",
                "-s",
                "post.lua",
                *headers,
            ]
            url = f"http://127.0.0.1:{self.port}{request.path}"
            report = subprocess.check_output(
                ["taskset", "-c", str(CORES[-1]), *wrk, url], cwd=folder, text=True
            )
        assert "Non-2xx" not in report, report
        self.send(request)  # waits for what wrk left in flight
        return float(re.search(r"Requests/sec:\s*([\d.]+)", report)[1])

    def megabytes(self):
        """Resident, with its child processes."""
        sizes = subprocess.check_output(["ps", "-o", "rss=", "--sid", str(self.process.pid)])
        return sum(map(int, sizes.split())) / 1024

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
            os.killpg(self.process.pid, signal.SIGKILL)


def start_samepad(stack, *flags):
    return stack.enter_context(contextlib.closing(Running("samepad", [BINARY, *flags, "--port"])))


def start_peer(stack, name, function, health, *arguments):
    """None if it does not run here."""
    command = [
        os.environ["PEER_PYTHON"],
        Path(__file__).with_name("peer_server.py"),
        function,
        *arguments,
    ]
    try:
        return stack.enter_context(contextlib.closing(Running(name, command, health)))
    except OSError as error:
        print(error)
        return None


def best_rates(entries):
    """Takes (server, request) pairs in turn, and returns the best rate of each."""
    return [
        max(rates)
        for rates in zip(
            *([server.rate(request) for server, request in entries] for _ in range(ROUNDS))
        )
    ]
