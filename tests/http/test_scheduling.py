"""Long requests beside short ones, and how they end. The tests check order, not speed."""

import contextlib
import json
import select
import signal
import socket

import numpy as np
import pytest

from support import wire
from support.loads import ENDLESS, SHORT, SMALL_OUTPUT, slow
from support.server import Server, head, read_reply, wait_until

LEFT = 'requests_total{route="/v1/{op}",op="conv2d",status="499"'
# With the first budget a request waits on its thread. With the second it has to unwind.
WAYS_TO_WAIT = pytest.mark.parametrize("memory", ["--memory=1G", "--memory=32M"])


@pytest.fixture
def start():
    """Sends a request on a connection of its own, and returns the socket."""
    with contextlib.ExitStack() as stack:

        def send(server, body):
            client = stack.enter_context(server.socket(head("/v1/conv2d", len(body)) + body))
            client.settimeout(120)  # sanitizers slow the work tenfold or more
            return client

        yield send


def wait_for(server, running, queued):
    def counts():
        return server.metric("running_requests"), server.metric("queued_requests")

    wait_until(lambda: counts() == (running, queued))


def close_all(clients):
    for client in clients:
        client.close()


@pytest.mark.parametrize("count", [3, 80])  # the second is more than may keep their threads
def test_a_short_request_passes_any_number_of_long_ones(start, count):
    with Server("--threads=1") as server:
        clients = [start(server, ENDLESS) for _ in range(count)]
        assert server.send("/v1/conv2d", SHORT).output.tolist() == SMALL_OUTPUT
        wait_for(server, 1, count - 1)
        assert server.send("/v1/conv2d", SHORT).output.tolist() == SMALL_OUTPUT
        assert select.select(clients, [], [], 0)[0] == []
        close_all(clients)
        wait_until(lambda: server.metric(LEFT) == count)
        assert server.metric("memory_used_bytes") < 1 << 20


@WAYS_TO_WAIT
def test_long_requests_run_in_their_order_and_may_leave_the_line(start, memory):
    with Server("--threads=1", memory) as server:
        clients = []
        for body in (ENDLESS, slow(120), ENDLESS, ENDLESS):
            clients.append(start(server, body))
            wait_for(server, 1, len(clients) - 1)
            assert server.send("/v1/conv2d", SHORT).status == 200  # so that trial has ended
        running, finite, leaving, last = clients
        leaving.close()
        wait_until(lambda: server.metric(LEFT) == 1)
        wait_for(server, 1, 2)
        running.close()
        assert (read_reply(finite).output == 1024).all()
        wait_for(server, 1, 0)
        last.close()


@WAYS_TO_WAIT
def test_the_deadline_ends_requests_that_wait(start, memory):
    with Server("--threads=1", "--deadline=0.3", memory) as server:
        for client in [start(server, ENDLESS) for _ in range(5)]:
            reply = read_reply(client)
            assert (reply.status, "--deadline" in reply.json["error"]) == (504, True)
        wait_for(server, 0, 0)
        assert server.metric("memory_used_bytes") < 1 << 20


def test_a_client_that_half_closes_is_told_why_and_logged_as_gone(start):
    with Server("--access-log") as server:
        client = start(server, ENDLESS)
        wait_for(server, 1, 0)
        client.shutdown(socket.SHUT_WR)
        assert "closed its side" in read_reply(client).json["error"]
        assert '"status":499' in wait_until(lambda: "conv2d" in server.stdout and server.stdout)


def test_requests_that_wait_leave_the_memory_to_the_one_that_runs(start):
    """Each needs more than half of the budget."""
    ones = {"input": {"shape": [3000, 3000], "fill": 1}, "filter": {"shape": [32, 32], "fill": 1}}
    body = json.dumps(ones | {"strides": 64, "precision": "exact"}).encode()
    with Server("--threads=1", "--memory=64M") as server:
        clients = [start(server, body) for _ in range(6)]
        assert all((read_reply(client).output == 1024).all() for client in clients)


@WAYS_TO_WAIT
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_draining_finishes_the_requests_that_wait(start, memory, number):
    with Server("--threads=1", memory) as server:
        running = start(server, ENDLESS)
        wait_for(server, 1, 0)
        waiting = [start(server, slow(120)) for _ in range(2)]
        wait_for(server, 1, 2)
        server.process.send_signal(number)
        wait_until(lambda: server.send("/readyz").status == 503)
        running.close()
        assert all((read_reply(client).output == 1024).all() for client in waiting)
        assert server.process.wait(10) == 0


@pytest.mark.parametrize("cells", [3, 20_000, 6_000_000])
def test_a_chunked_body_is_joined_in_order(server, cells):
    row = np.arange(cells, dtype="float32")
    body = wire.to_npy(row)
    chunks = (body[i : i + 50_001] for i in range(0, len(body), 50_001))
    assert np.array_equal(server.send("/v1/max_pool1d?ksize=1&format=npy", chunks).output, row)
