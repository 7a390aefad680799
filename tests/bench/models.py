"""ResNet-18 over the Open Inference Protocol, against ONNX Runtime and OpenVINO behind a server."""

import contextlib
import tempfile

import numpy as np
import timm
import torch
import tritonclient.http as triton

from examples import resnet18

from .load import start_peer, start_samepad
from .service import compare, infer_request
from .timing import print_heading, print_row
from .workloads import photo

READY = "/v2/models/resnet18/ready"


def largest_error(server, x, expected, binary):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        sent = triton.InferInput("input", x.shape, "FP32").set_data_from_numpy(x, binary)
        result = client.infer(
            "resnet18", [sent], outputs=[triton.InferRequestedOutput("output", binary)]
        )
    return float(np.abs(result.as_numpy("output").reshape(expected.shape) - expected).max())


def run(_only):

    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    pixels = photo(224, 224) / 255
    x = np.ascontiguousarray((pixels - 0.45).transpose(2, 0, 1)[None] / 0.225, "float32")
    batch = np.concatenate([x, np.random.default_rng(1).standard_normal(x.shape, "float32")])
    with contextlib.ExitStack() as stack, torch.no_grad():
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        resnet18.write(folder)
        graph = f"{folder}/resnet18/for_peers.onnx"
        torch.onnx.export(network, torch.from_numpy(x), graph, input_names=["input"], dynamo=False)
        ours = start_samepad(stack, "--models", folder)
        peers = [
            start_peer(
                stack, f"{server} with {engine}", f"{server.lower()}_model", READY, engine, graph
            )
            for server in ("FastAPI", "Triton")
            for engine in ("ONNX Runtime", "OpenVINO")
        ]
        servers = [ours, *filter(None, peers)]

        print_heading("ResNet-18, on one core", "Measure", "samepad", "Peers", "Ratio", "Target")
        request = infer_request({"input": x}, True, "/v2/models/resnet18/infer")
        fastest = compare("Requests/s", 1.5, [(server, request) for server in servers])
        listed = ", ".join(f"{peer.name} {peer.megabytes():,.0f}" for peer in servers[1:])
        print_row(
            "Resident MB",
            ours.megabytes(),
            listed,
            f"{fastest.megabytes() / ours.megabytes():.2f}",
            3,
        )
        expected = network(torch.from_numpy(batch)).numpy()
        error = max(largest_error(ours, batch, expected, binary) for binary in (False, True))
        print(f"\nThrough tritonclient, the logits are within {error:.1e} of PyTorch's.")
        assert error < 1e-3
