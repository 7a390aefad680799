"""A bounded mix of good and bad requests on loopback, under a memory cap: make stress.

Fails on a wrong answer, an unexpected status, a hang, a crash, or memory that keeps growing.
"""

import argparse
import asyncio
import collections
import contextlib
import gzip
import json
import random
import resource
import sys
import time

import numpy as np

from support import calls, wire
from support.loads import ENDLESS, SMALL
from support.server import Server, encode, head, wait_until

CAP = 768 << 20  # on the server's writable memory; its budget for requests is a third of that
FLAGS = ["--memory=256M", "--max-body=16M", "--timeout=10", "--deadline=10"]
PATIENCE = 60  # seconds, after which a request counts as hung
BUSY = {503, 504}

Sample = collections.namedtuple("Sample", "kind data statuses body")


def post(path, body, *headers):
    return head(path, len(body), *headers) + body


def valid_samples(server, r, kind, count, large):
    """Random calls whose answers NumPy confirms; each later 200 must have the same bytes."""
    while count:
        call = calls.draw_call(r, r.choice(list(calls.KINDS)), large, tastes=["whole"])
        if call.op.kind == "avg_pool" or call.x.dtype == "float16":
            continue
        tensors, arguments = wire.split_tensors(call.request)
        path, body = f"/v1/{call.route}", json.dumps(call.request, default=encode).encode()
        if large or r.random() < 0.3:
            path, body = (
                f"{path}?{wire.to_query(arguments)}&format=safetensors",
                wire.to_safetensors(tensors),
            )
        reply = server.send(path, body)
        if reply.status == 200:
            assert np.array_equal(reply.output, call.plainly())
            count -= 1
            packed = post(path, gzip.compress(body), "Content-Encoding: gzip")
            yield Sample(
                kind, packed if r.random() < 0.1 else post(path, body), {200} | BUSY, reply.body
            )


def make_mix(server, r):
    small = list(valid_samples(server, r, "small", 300, False))
    large = list(valid_samples(server, r, "large", 30, True))
    broken = [SMALL[:cut] for cut in range(1, len(SMALL))] + [r.randbytes(200) for _ in range(20)]
    huge = b'{"input": {"shape": [9000, 9000], "fill": 1}, "ksize": 1}'
    return {
        900: small,
        50: [Sample("malformed", post("/v1/conv2d", body), {400}, None) for body in broken],
        25: [Sample("probe", b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n", {200}, None)],
        10: large,
        6: [
            Sample("oversized", head("/v1/conv2d", 1 << 30) + bytes(50_000), {413}, None),
            Sample("oversized", post("/v1/max_pool2d", huge), {413}, None),
        ],
        5: [
            Sample("abandoned", s.data[: r.choice([20, len(s.data) // 2, None])], None, None)
            for s in large + small[:30]
        ],
        3: [s._replace(kind="slow") for s in small],
        1: [Sample("not HTTP", b"\x16\x03 nonsense\r\n\r\n", None, None)],
    }


async def read_reply(reader):
    lines = (await reader.readuntil(b"\r\n\r\n")).lower()
    length = int(lines.split(b"content-length: ")[1].split(b"\r")[0])
    return int(lines[9:12]), await reader.readexactly(length), b"connection: close" in lines


async def exchange(reader, writer, sample):
    """Returns the status, or None, and whether the connection is spent."""
    if sample.kind == "slow":
        step = len(sample.data) // 4 + 1
        for start in range(0, len(sample.data), step):
            await asyncio.sleep(0.1)
            writer.write(sample.data[start : start + step])
    else:
        writer.write(sample.data)
    if not sample.statuses:
        await writer.drain()
        return None, True
    status, body, closes = await read_reply(reader)
    assert status in sample.statuses, (sample.kind, status, body[:200])
    assert status != 200 or sample.body in (None, body), (
        f"a wrong answer to a {sample.kind} request"
    )
    return status, closes


async def client(port, samples, tally):
    while True:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer):
            for sample in samples:
                status, spent = await asyncio.wait_for(exchange(reader, writer, sample), PATIENCE)
                tally[sample.kind, status] += 1
                if spent:
                    break
            else:
                return


async def hammer(server, mix, r, options, tally):
    """Returns the server's resident memory after each tenth of the requests."""
    resident = []

    def samples():
        for number, weight in enumerate(r.choices(list(mix), list(mix), k=options.requests), 1):
            yield r.choice(mix[weight])
            if number % (options.requests // 10) == 0:
                resident.append(server.memory())

    shared = samples()
    await asyncio.gather(*(client(server.port, shared, tally) for _ in range(options.connections)))
    return resident


def latency_under_load():
    """Of small requests and probes in turn, while large ones hold every core."""
    with Server() as server, contextlib.ExitStack() as stack:
        threads = int(server.metric("threads"))
        for _ in range(4 * threads):
            stack.enter_context(server.socket(post("/v1/conv2d", ENDLESS)))
        wait_until(lambda: server.metric("queued_requests") == 3 * threads)
        times = []
        for number in range(4000):
            start = time.perf_counter()
            assert server.send(*[("/healthz",), ("/v1/conv2d", SMALL)][number % 2]).status == 200
            times.append(1e3 * (time.perf_counter() - start))
        assert server.metric("running_requests") >= threads
    print(
        "ms per small request, all cores busy: p50 {:.2f}, p99 {:.2f}, worst {:.2f}".format(
            *np.percentile(times, [50, 99, 100])
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--connections", type=int, default=1000)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    r, tally, start = random.Random(1), collections.Counter(), time.monotonic()

    with Server(*FLAGS, prefix=["prlimit", f"--data={CAP}"]) as server:
        resident = asyncio.run(
            asyncio.wait_for(hammer(server, make_mix(server, r), r, options, tally), 3600)
        )
        wait_until(lambda: server.metric("connections") == 1)
        assert server.metric("memory_used_bytes") < 1 << 20
        peak = server.memory("VmHWM")
    for (kind, status), count in sorted(tally.items(), key=str):
        print(f"{count:9} {kind} {status or ''}")
    print(f"{sum(tally.values())} requests in {time.monotonic() - start:.0f} s")
    print("resident MB by tenths:", *(size >> 20 for size in resident), f"(peak {peak >> 20})")
    # Bursts of large requests come and go; a leak would raise the floor.
    assert min(resident[-4:]) < 1.1 * min(resident[1:5]), "memory grows"
    latency_under_load()


if __name__ == "__main__":
    sys.exit(main())
