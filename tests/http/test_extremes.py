"""No request outlasts its deadline or holds up a probe, whatever numbers it carries.

TEST_SEED and TEST_ROUNDS draw other and more requests. TEST_PATIENCE is how many seconds late an
answer may be. Its default suits a loaded machine and a sanitizer; on a quiet machine use 0.1.
"""

import collections
import json
import os
import random
import threading
import time

import pytest

from support import extremes
from support.server import Server

DEADLINE = 0.05
PATIENCE = float(os.environ.get("TEST_PATIENCE", 1))


class Prober(threading.Thread):
    """Asks /healthz again and again, and keeps the longest wait."""

    def __init__(self, server):
        super().__init__(daemon=True)
        self.server, self.longest, self.done = server, 0, threading.Event()
        self.start()

    def run(self):
        while not self.done.wait(0.005):
            start = time.monotonic()
            healthy = self.server.send("/healthz").status == 200
            self.longest = max(self.longest, time.monotonic() - start if healthy else float("inf"))


@pytest.fixture(scope="module")
def hurried():
    with Server(f"--deadline={DEADLINE}", "--memory=1G", "--threads=2") as server:
        server.prober = Prober(server)
        yield server
        server.prober.done.set()
        server.prober.join()


def answer_in_time(server, path, body):
    """Returns the status. The time is that to the reply's headers."""
    connection = server.connect()
    connection.timeout = 20
    connection.request("POST", path, body)
    start = time.monotonic()
    status = connection.getresponse().status
    late = time.monotonic() - start - DEADLINE
    connection.close()
    assert late < PATIENCE and server.prober.longest < PATIENCE, (path, body[:600])
    return status


def test_drawn_requests(hurried):
    r = random.Random(int(os.environ.get("TEST_SEED", 1)))
    statuses = collections.Counter(
        answer_in_time(hurried, *extremes.draw_request(r))
        for _ in range(int(os.environ.get("TEST_ROUNDS", 800)))
    )
    assert set(statuses) <= {200, 400, 406, 413, 422, 503, 504}, statuses
    assert min(statuses[200], statuses[413], statuses[504]) > statuses.total() / 50, statuses
    assert hurried.memory("VmHWM") < 2 << 30


def ones(*shape):
    return {"shape": shape, "fill": 1}


NAMES = {f"a{i}": 0 for i in range(1000)}
ONCE_ENDLESS = [
    ("max_pool1d/translate", {"input": {"shape": [1, 2**53 - 1, 8]}, "ksize": 1}),
    ("conv_transpose2d", {"input": [[1]], "filter": ones(60000, 1), "strides": [60000, 1]}),
    ("max_pool1d", {"input": ones(2000000), "ksize": 1000000, "strides": 3, "padding": "same"}),
    ("max_pool1d", {"input": [1], "dtype": "uint8", "ksize": 2e9, "padding": "same", "precision": "exact", "pad_fill": "wrap"}),
    ("conv2d", {"input": [[1]], "filter": "gaussian:15001", "padding": "same"}),
    ("pipeline", {"input": [1], "steps": [{"op": "relu"} | NAMES] * 1024}),
    ("max_pool1d", {"input": ones(3000000, 1, 1), "dtype": "uint8", "ksize": 1}),
]  # fmt: skip


@pytest.mark.parametrize(("route", "request_"), ONCE_ENDLESS, ids=range(len(ONCE_ENDLESS)))
def test_known_hard_requests(hurried, route, request_):
    assert answer_in_time(hurried, f"/v1/{route}", json.dumps(request_).encode()) in (200, 504)
