"""Each row as a user waits for it over HTTP, with the server's peak memory."""

import json

import numpy as np

from support import calls, wire
from support.server import Reply, Server, encode

from . import workloads
from .kernels import agree
from .library import Library
from .timing import Form, print_heading, print_row, race


def as_call(load, x):
    route = "depthwise_conv2d" if load.kind == "conv" and not load.outputs else f"{load.kind}2d"
    arguments = {"strides": load.stride, "padding": "SAME"}
    arguments |= {"ksize": load.kernel} if "pool" in route else {"dilations": load.dilation}
    return calls.Call("tensorflow", route, load.op, x, load.filter(), None, "real", arguments)


def time_request(threads, path, body, expected):
    """Returns the round trip and the server's compute time in ms, and MB of peak memory gained."""
    with Server("--threads", threads) as server:
        client, idle = server.connect(), server.memory()

        def run():
            client.request("POST", path, body)
            return Reply(client.getresponse())

        assert agree(expected, run().output)
        computes = []
        form = Form(
            "", lambda: computes.append(float(run().headers["Server-Timing"].split("=")[-1]))
        )
        race([form], turn=0.1)
        client.close()
        return form.seconds * 1e3, min(computes), (server.memory("VmHWM") - idle) / 1e6


def run(threads, only):
    print_heading(
        f"Over HTTP, real data, channels last: {threads} thread(s); times in ms, memory in MB",
        "Workload",
        "safetensors",
        "Its compute",
        "JSON",
        "Peak memory, safetensors",
        "Input and output",
    )
    library = Library(1)
    for load in workloads.ROWS + workloads.DILATIONS:
        if only not in load.name:
            continue
        call = as_call(load, load.real_input())
        direct = library.forms(load, call.x, call.w)[0]
        expected = np.moveaxis(direct.read(direct.run()), 1, -1)
        tensors, arguments = wire.split_tensors(call.request)
        path, body = f"/v1/{call.route}", wire.to_safetensors(tensors)
        binary = time_request(
            threads, f"{path}?format=safetensors&{wire.to_query(arguments)}", body, expected
        )
        text = time_request(
            threads, path, json.dumps(call.request, default=encode).encode(), expected
        )
        print_row(load.name, *binary[:2], text[0], binary[2], (len(body) + expected.nbytes) / 1e6)
