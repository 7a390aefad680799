"""docker/haproxy.cfg itself, in front of three real replicas on loopback."""

import collections
import contextlib
import http.client
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

import pytest

from support.loads import ENDLESS, SMALL, SMALL_OUTPUT
from support.server import ROOT, Reply, Server, head, wait_until

CLIENTS = 8
BODIES = [SMALL, SMALL.ljust(1 << 20)]  # the second is too large for HAProxy to send again
SERVED = 'requests_total{route="/v1/{op}"'


def start_replica(port=0):
    return Server("--port", port, "--threads=1", "--drain-delay=2")


def send_until(stopped, port, body, outcomes):
    client = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    deadline = time.monotonic() + 120
    while not stopped.is_set() and time.monotonic() < deadline:
        try:
            client.request("POST", "/v1/conv2d", body)
            reply = Reply(client.getresponse())
            outcomes.append(
                "right" if reply.status == 200 and reply.output.tolist() == SMALL_OUTPUT else "lost"
            )
        except (OSError, http.client.HTTPException):
            outcomes.append("lost")
            client.close()


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def balancer(replicas):
    """Yields its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    addresses = {f"REPLICA_{i}": f"127.0.0.1:{r.port}" for i, r in enumerate(replicas, 1)}
    haproxy = subprocess.Popen(
        [shutil.which("haproxy") or "/usr/sbin/haproxy", "-q", "-f", ROOT / "docker/haproxy.cfg"],
        env=os.environ | addresses | {"LISTEN": f"127.0.0.1:{port}"},
    )
    try:
        wait_until(lambda: accepts(port))
        yield port
    finally:
        haproxy.kill()
        haproxy.wait()


@contextlib.contextmanager
def load_on(replicas):
    """Yields a counter that holds the outcomes once the block has ended."""
    stopped, outcomes, tally = threading.Event(), [], collections.Counter()
    with balancer(replicas) as port:
        clients = [
            threading.Thread(target=send_until, args=(stopped, port, BODIES[i % 2], outcomes))
            for i in range(CLIENTS)
        ]
        try:
            for client in clients:
                client.start()
            wait_until(lambda: all(replica.metric(SERVED) > 50 for replica in replicas))
            yield tally
        finally:
            stopped.set()
            for client in filter(threading.Thread.is_alive, clients):
                client.join()
    tally.update(outcomes)
    print(dict(tally))


@pytest.fixture
def replicas():
    running = [start_replica() for _ in range(3)]
    yield running
    for replica in running:
        replica.process.kill()


def test_restarting_each_replica_in_turn_loses_nothing(replicas):
    with load_on(replicas) as tally:
        for i, old in enumerate(list(replicas)):
            old.process.send_signal(signal.SIGTERM)
            assert old.process.wait(20) == 0
            new = replicas[i] = start_replica(old.port)
            wait_until(lambda new=new: new.metric(SERVED) > 50)
    assert tally["lost"] == 0 and tally["right"] > 300


def test_killing_a_replica_loses_at_most_what_it_was_serving(replicas):
    with load_on(replicas) as tally:
        replicas[0].process.kill()
        time.sleep(2)
    # Small requests are sent again, and each client of large ones has one in flight.
    assert tally["lost"] <= CLIENTS // 2 and tally["right"] > 300


def test_work_stops_when_the_client_leaves_the_balancer(replicas):
    def total(name):
        return sum(replica.metric(name) for replica in replicas)

    with balancer(replicas) as port:
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(head("/v1/conv2d", len(ENDLESS)) + ENDLESS)
            wait_until(lambda: total("running_requests"))
        wait_until(lambda: total(SERVED + ',op="conv2d",status="499"') == 1, seconds=3)
        assert total("running_requests") == 0
