import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.loads import ENDLESS, SMALL, SMALL_OUTPUT
from support.server import Server, head, wait_until


def test_small_requests_pass_while_every_worker_is_busy():
    with Server("--threads=2") as server, contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(server.socket(head("/v1/conv2d", len(ENDLESS)) + ENDLESS))
        counts = ("running_requests", "queued_requests")
        wait_until(lambda: [server.metric(name) for name in counts] == [2, 2])
        assert server.send("/v1/conv2d", SMALL).output.tolist() == SMALL_OUTPUT
        assert server.send("/healthz").status == 200
        wait_until(lambda: [server.metric(name) for name in counts] == [2, 2])


@pytest.mark.parametrize("threads", [2, 4])
def test_mixed_requests_get_the_bits_that_one_thread_gives(threads):
    random = np.random.default_rng(threads)
    calls = [
        {
            "input": random.standard_normal((1, size, size, channels), "float32"),
            "filter": random.standard_normal((3, 3, channels, channels), "float32"),
            "padding": "SAME",
        }
        for size, channels in [(5, 2), (40, 32), (300, 3), (9, 8), (56, 24)]
    ]
    with Server("--threads=1") as alone:
        expected = [alone.post_binary("conv2d", **call).body for call in calls]
    with Server("--threads", threads, "--access-log") as server, ThreadPoolExecutor(8) as clients:
        assert [server.post_binary("conv2d", **call).body for call in calls] == expected
        bodies = clients.map(lambda call: server.post_binary("conv2d", **call).body, calls * 12)
        assert list(bodies) == expected * 12
