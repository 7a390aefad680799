"""Shutting down, and three ways in which libmicrohttpd on libuv can stall."""

import contextlib
import signal
import socket
import time

import pytest

from support.loads import SMALL, SMALL_OUTPUT, slow
from support.server import Server, head, read_reply, wait_until


def request(body):
    return head("/v1/conv2d", len(body)) + body


@pytest.mark.parametrize("threads", [1, 4])  # one event loop, and two
def test_sigterm_finishes_what_was_accepted(threads):
    with Server("--threads", threads) as server, contextlib.ExitStack() as stack:
        working = [stack.enter_context(server.socket(request(slow(40)))) for _ in range(6)]
        sending = stack.enter_context(server.socket(request(SMALL)[:-1]))
        stack.enter_context(server.socket())  # an idle one must not hold the exit up
        wait_until(lambda: server.metric("connections") >= 9)
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.send("/readyz").status == 503)
        assert server.send("/healthz").status == 200

        sending.sendall(SMALL[-1:])
        last = read_reply(sending)
        assert (last.output.tolist(), last.headers["Connection"]) == (SMALL_OUTPUT, "close")
        assert all((read_reply(client).output == 1024).all() for client in working)
        assert server.process.wait(10) == 0


def test_the_drain_delay_keeps_an_idle_server_answering():
    with Server("--drain-delay=1") as server:
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.send("/readyz").status == 503)
        assert server.send("/v1/conv2d", SMALL).output.tolist() == SMALL_OUTPUT
        assert server.process.wait(10) == 0


def test_a_resumed_request_is_answered_with_no_other_traffic():
    with Server() as server, server.socket(request(slow(20))) as client:
        assert (read_reply(client).output == 1024).all()


def test_leftover_work_does_not_starve_the_loop():
    """Pipelined requests keep the daemon's timeout at 0. A worker's result must still get out."""
    burst = b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n" * 1000
    with Server() as server, server.socket() as busy, server.socket() as client:
        busy.setblocking(False)
        client.setblocking(False)
        unsent = burst[busy.send(burst) :]
        client.sendall(request(slow(20)))
        deadline = time.monotonic() + 20
        while True:
            assert time.monotonic() < deadline
            with contextlib.suppress(BlockingIOError):
                unsent = unsent[busy.send(unsent) :] if unsent else burst
            with contextlib.suppress(BlockingIOError):
                busy.recv(1 << 20)
            with contextlib.suppress(BlockingIOError):
                if client.recv(1, socket.MSG_PEEK):
                    break
        client.settimeout(20)
        assert (read_reply(client).output == 1024).all()


def test_it_accepts_again_after_all_connections_close_at_the_limit():
    with Server("--max-connections=1", "--threads=1") as server:
        clients = [server.socket() for _ in range(129)]  # the daemon's own limit
        time.sleep(0.2)
        server.process.send_signal(signal.SIGSTOP)  # so that it sees every close in one pass
        for client in clients:
            client.close()
        server.process.send_signal(signal.SIGCONT)
        time.sleep(0.2)
        with server.socket(b"GET /healthz HTTP/1.0\r\n\r\n") as client:
            client.settimeout(5)
            assert read_reply(client).status == 200


def test_under_nohup_it_ignores_sighup():
    with Server(prefix=["nohup"]) as server:
        server.process.send_signal(signal.SIGHUP)
        time.sleep(0.2)
        assert server.send("/readyz").status == 200
