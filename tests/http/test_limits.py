"""Past a limit the answer is quick, names the limit, and reaches the client."""

import contextlib
import gzip
import json
import socket
import subprocess
import time

import numpy as np
import pytest

from support import wire
from support.loads import ENDLESS, SMALL, SMALL_OUTPUT
from support.server import Server, head, read_reply, wait_until

POOL = "/v1/max_pool2d?ksize=1&format=npy"


def refused(reply, status, flag):
    assert (reply.status, flag in reply.json["error"]) == (status, True), reply.body


@pytest.fixture(scope="module")
def tight():
    with Server("--max-body=1M", "--max-tensor=2M", "--max-work=1e9", "--timeout=0.5") as server:
        yield server


def test_a_client_that_just_writes_a_large_body_gets_its_413(tight):
    refused(tight.send("/v1/conv2d", bytes(64 << 20)), 413, "--max-body")


@pytest.mark.parametrize("headers", [(), ("Expect: 100-continue",)])
def test_the_413_comes_before_the_body(tight, headers):
    with tight.socket(head("/v1/conv2d", 10**15, *headers)) as client:
        assert client.recv(12, 2) == b"HTTP/1.1 413"  # MSG_PEEK
        refused(read_reply(client), 413, "--max-body")


def test_a_chunked_body_is_counted(tight):
    refused(tight.send("/v1/conv2d", (bytes(1 << 16) for _ in range(100))), 413, "--max-body")


def test_a_body_at_the_limit_passes(tight):
    assert tight.send("/v1/conv2d", SMALL.ljust(1 << 20)).output.tolist() == SMALL_OUTPUT


def test_the_limit_applies_to_inflated_bytes(tight):
    bomb = gzip.compress(SMALL.ljust(50 << 20))
    refused(tight.send("/v1/conv2d", bomb, {"Content-Encoding": "gzip"}), 413, "--max-body")


def test_tensors_and_work(tight):
    grows = {
        "input": {"shape": [100, 100], "fill": 1},
        "filter": {"shape": [1, 1, 1, 99], "fill": 1},
    }
    refused(tight.post("conv2d", **grows), 413, "--max-tensor")
    heavy = {"input": {"shape": [600, 600], "fill": 1}, "dtype": "int32"}
    heavy["filter"] = {"shape": [99, 99], "random": 1}
    refused(tight.post("dilation2d", **heavy), 413, "--max-work")


@pytest.mark.parametrize(
    "headers, status",
    [
        ("Content-Length: 2\r\nTransfer-Encoding: chunked", 400),
        ("Content-Length: 2\r\nContent-Length: 3", 400),
        ("Transfer-Encoding: gzip, chunked", 501),
    ],
)
def test_ambiguous_framing_is_refused(tight, headers, status):
    with tight.socket(
        f"POST /v1/conv2d HTTP/1.1\r\nHost: a\r\n{headers}\r\n\r\n".encode()
    ) as client:
        assert read_reply(client).status in (status, 400)  # newer daemons refuse it themselves


@pytest.mark.parametrize("first", [b"", b"GET /healthz HTTP/1.1\r\nX: ", head("/v1/conv2d", 9999)])
def test_a_client_that_drips_is_dropped(tight, first):
    with tight.socket(first) as client, pytest.raises(ConnectionError):
        for _ in range(200):
            client.sendall(b"x")
            time.sleep(0.05)


def test_a_slow_but_steady_client_is_served(tight):
    body = SMALL.ljust(400_000)
    with tight.socket(head("/v1/conv2d", len(body))) as client:
        for start in range(0, len(body), 20_000):  # twice the timeout in all
            client.sendall(body[start : start + 20_000])
            time.sleep(0.05)
        assert read_reply(client).output.tolist() == SMALL_OUTPUT


def test_a_client_that_never_reads_gives_its_memory_back():
    body = json.dumps({"input": {"shape": [3000, 3000], "fill": 1}}).encode()
    with Server("--timeout=0.5") as server, server.socket(head(POOL, len(body)) + body):
        wait_until(
            lambda: server.metric('requests_total{route="/v1/{op}",op="max_pool2d",status="499"')
        )
        assert server.metric("memory_used_bytes") < 1 << 20


def test_work_stops_at_the_deadline_also_in_the_queue():
    with Server("--deadline=0.2", "--threads=1") as server, contextlib.ExitStack() as stack:
        request = head("/v1/conv2d", len(ENDLESS)) + ENDLESS
        for client in [stack.enter_context(server.socket(request)) for _ in range(3)]:
            refused(read_reply(client), 504, "--deadline")
        assert server.metric("running_requests") + server.metric("queued_requests") == 0


def test_work_stops_when_the_client_leaves():
    with Server() as server:
        with server.socket(head("/v1/conv2d", len(ENDLESS)) + ENDLESS):
            wait_until(lambda: server.metric("running_requests"))
        wait_until(lambda: not server.metric("running_requests"), seconds=3)


def test_the_memory_budget():
    body = wire.to_npy(np.zeros((2000, 2500), "float32"))  # 20 MB
    with Server("--memory=64M") as server:
        refused(server.send(POOL, bytes(70 << 20)), 413, "--memory")
        refused(
            server.post("max_pool2d", input={"shape": [3000, 3000], "fill": 1}, ksize=1),
            413,
            "--memory",
        )
        start = head(POOL, len(body)) + body[:-1]
        with server.socket(start), server.socket(start):
            wait_until(lambda: server.metric("memory_used_bytes") > 2 * len(body))
            crowded = server.send(POOL, body)
            refused(crowded, 503, "--memory")
            assert crowded.headers["Retry-After"] == "1"
            assert server.send("/v1/conv2d", SMALL).output.tolist() == SMALL_OUTPUT
        wait_until(lambda: server.metric("memory_used_bytes") < 1 << 20)
        assert server.send(POOL, body).status == 200


def test_announcing_a_body_holds_no_memory():
    with Server() as server, server.socket(head(POOL, 1 << 28) + b"\x93NUMPY"):
        assert server.send("/v1/conv2d", SMALL).status == 200
        assert server.metric("memory_used_bytes") < 1 << 20


def test_past_the_connection_limit_only_probes_are_served():
    with Server("--max-connections=2") as server:
        with server.socket(), server.socket():
            refused(server.send("/v1/conv2d", SMALL), 503, "--max-connections")
            assert server.send("/healthz").status == 200
        wait_until(lambda: server.send("/v1/conv2d", SMALL).status == 200)


def get(target, *headers):
    return "\r\n".join([f"GET {target} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


@pytest.mark.parametrize(
    "make, accepted, refusals",
    [
        (lambda n: get("/healthz?a=" + "x" * n), 63_000, range(64_000, 65_700, 31)),
        (lambda n: get("/healthz", "X: " + "x" * n), 63_000, range(64_000, 65_700, 31)),
        (lambda n: get("/healthz", "Cookie: a=" + "x" * n), 31_000, range(32_000, 33_100, 31)),
    ],
    ids=["url", "header", "cookie"],
)
def test_a_head_near_its_limit_always_gets_an_answer(server, make, accepted, refusals):
    def ask(size):
        with server.socket(make(size)) as client:
            return read_reply(client)

    assert ask(accepted).status == 200
    first = ask(refusals[0])
    assert "limit of 64000" in first.json["error"]
    assert first.status == (414 if b"?a=" in make(0) else 431)
    assert {ask(size).status for size in refusals} == {first.status}


def test_a_connection_may_rest_longer_than_a_request_may_take():
    with Server("--timeout=0.3", "--idle-timeout=1.5") as server, server.socket() as client:
        for pause in (0, 0.6):
            time.sleep(pause)
            client.sendall(get("/healthz"))
            assert read_reply(client).status == 200
        assert client.recv(1) == b""


@pytest.mark.parametrize(
    "flag, more", [("--max-connections=1", b""), ("--max-connections=9", get("/healthz")[:-2])]
)
def test_the_rest_is_cut_short_by_a_full_server_or_by_slow_headers(flag, more):
    with Server("--timeout=0.3", flag) as server, server.socket(get("/healthz")) as client:
        assert read_reply(client).status == 200
        client.sendall(more)
        assert client.recv(1) == b""


NO_TCP_INFO = """
#define _GNU_SOURCE
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>
#include <unistd.h>
int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
    if (level == IPPROTO_TCP && name == TCP_INFO)
        return 0;
    return syscall(SYS_getsockopt, fd, level, name, value, size);
}
"""


@pytest.mark.parametrize("kernel_counts", [True, False], ids=["linux", "as gvisor"])
def test_a_flowing_reply_outlasts_the_timeout_and_a_stalled_one_does_not(tmp_path, kernel_counts):
    env = {}
    if not kernel_counts:
        compile_it = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "mock.so"]
        subprocess.run(compile_it, input=NO_TCP_INFO.encode(), check=True)
        env = {"LD_PRELOAD": str(tmp_path / "mock.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    body = json.dumps({"input": {"shape": [3000, 3000], "fill": 1}}).encode()
    request = head(POOL, len(body), "Connection: close") + body
    with Server("--timeout=1", env=env) as server, server.socket(request):
        with server.socket() as reading:
            reading.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 18)
            reading.sendall(request)
            received = 0
            while piece := reading.recv(1 << 18):
                received += len(piece)
                time.sleep(len(piece) / 16e6)  # over two seconds in all
        assert received > 36_000_000
        left = 'requests_total{route="/v1/{op}",op="max_pool2d",status="499"'
        wait_until(lambda: server.metric(left) == 1)


def test_a_client_that_leaves_within_its_first_line_frees_its_connection():
    with Server() as server:
        with server.socket(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n") as client:
            assert read_reply(client).status == 200
            client.sendall(b"POST /v1/conv2d HT", socket.MSG_MORE)  # It leaves with the close.
        wait_until(lambda: server.metric("connections") == 1)
