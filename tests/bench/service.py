"""Requests per second against other servers, each on one core."""

import contextlib
import json

import numpy as np

from support import wire

from .load import Request, best_rates, start_peer, start_samepad
from .timing import print_heading, print_row

JSON = {"Content-Type": "application/json"}
INFER = "/v2/models/conv/infer"


def short(array):
    """The shortest decimals, as a client with float32 data would write them."""
    return [json.loads(str(value)) for value in array.ravel()]


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def own_request(tensors, stride, binary):
    if binary:
        return Request(
            f"/v1/conv2d?strides={stride}&padding=SAME&format=safetensors",
            wire.to_safetensors(tensors),
        )
    call = {name: {"shape": t.shape, "data": short(t)} for name, t in tensors.items()}
    return Request("/v1/conv2d", compact(call | {"strides": stride, "padding": "SAME"}), JSON)


def infer_request(tensors, binary, path=INFER):
    """In the Open Inference Protocol."""
    inputs = [
        {
            "name": name,
            "shape": t.shape,
            "datatype": {"float32": "FP32", "int64": "INT64"}[t.dtype.name],
        }
        | ({"parameters": {"binary_data_size": t.nbytes}} if binary else {"data": short(t)})
        for name, t in tensors.items()
    ]
    if not binary:
        return Request(path, compact({"inputs": inputs}), JSON)
    header = compact({"inputs": inputs, "parameters": {"binary_data_output": True}})
    body = b"".join([header, *(t.tobytes() for t in tensors.values())])
    return Request(path, body, {"Inference-Header-Content-Length": len(header)})


def output_of(reply):
    assert reply.status == 200, reply.body[:300]
    if start := int(reply.headers.get("Inference-Header-Content-Length", 0)):
        return np.frombuffer(reply.body[start:], "float32")
    return np.ravel(
        reply.json["outputs"][0]["data"]
        if reply.body[:1] == b"{" and "outputs" in reply.json
        else reply.output
    )


def compare(name, target, entries, read=output_of):
    """The first entry is ours. Returns the fastest peer."""
    outputs = [read(server.send(request)) for server, request in entries]
    assert all(np.allclose(output, outputs[0], atol=1e-3) for output in outputs)
    ours, *theirs = best_rates(entries)
    peers = ", ".join(
        f"{server.name} {rate:,.0f}" for (server, _), rate in zip(entries[1:], theirs)
    )
    print_row(
        f"{name}, {len(entries[0][1].body) / 1e3:,.0f} kB",
        ours,
        peers,
        f"{ours / max(theirs):.2f}",
        target,
    )
    return entries[1 + theirs.index(max(theirs))][0]


def run(only):
    random = np.random.default_rng(1)
    small = {
        "input": random.integers(0, 100, (1, 22, 22, 1)) / 10,
        "filter": random.integers(0, 100, (5, 5, 1, 1)) / 100,
    }
    small = {name: t.astype("float32") for name, t in small.items()}
    large = {
        "input": random.standard_normal((1, 56, 56, 64), "float32"),
        "filter": random.standard_normal((3, 3, 64, 64), "float32") / 24,
    }
    with contextlib.ExitStack() as stack:
        ours = start_samepad(stack)
        fastapi = start_peer(stack, "FastAPI", "fastapi", "/healthz")
        mlserver = start_peer(stack, "MLServer", "mlserver", "/v2/models/conv/ready")
        triton = start_peer(stack, "Triton", "triton", "/v2/models/conv/ready")
        peers = [peer for peer in (fastapi, mlserver, triton) if peer]

        print_heading("Service, on one core", "Measure", "samepad", "Peers", "Ratio", "Target")
        for name, target, measure in [
            ("Start to first answer, ms", 50, lambda s: s.started * 1e3),
            ("Resident when idle, MB", 15, lambda s: s.megabytes()),
        ]:
            listed = ", ".join(f"{peer.name} {measure(peer):,.0f}" for peer in peers)
            print_row(
                name,
                measure(ours),
                listed,
                f"{min(map(measure, peers)) / measure(ours):.0f}",
                target,
            )
        for name, target, tensors, stride, binary in [
            ("Requests/s: small JSON", 10, small, 5, False),
            ("Requests/s: large JSON", 5, large, 1, False),
            ("Requests/s: binary", 2.5, large, 1, True),
        ]:
            if only not in name:
                continue
            own = own_request(tensors, stride, binary)
            standard = infer_request(tensors | {"strides": np.array([stride])}, binary)
            entries = [
                (ours, own),
                (fastapi, own),
                (None if binary else mlserver, standard),
                (triton, standard),
            ]
            compare(name, target, [entry for entry in entries if entry[0]])
