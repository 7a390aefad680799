"""NVIDIA's own client of the Open Inference Protocol, unmodified."""

import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

from support import networks
from support.server import Server


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    labels = "".join(f"class {index}\n" for index in range(20))
    (networks.write(models) / "labels.txt").write_text(labels)
    with (
        Server("--models", models) as server,
        triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected,
    ):
        yield connected


def test_health_and_metadata(client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("net", "1") and not client.is_model_ready("absent")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.get_model_metadata("net")["inputs"] == [
        {"name": "input", "datatype": "FP32", "shape": [-1, 3, -1, -1]}
    ]
    assert client.get_model_config("net")["input"][0]["data_type"] == "TYPE_FP32"
    assert {
        "name": "net",
        "version": "1",
        "state": "READY",
        "reason": "",
    } in client.get_model_repository_index()


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary_out", [False, True, None])
@pytest.mark.parametrize("binary_in", [False, True])
def test_infer(client, binary_in, binary_out, compression):
    x = networks.draw_input(2, 3, 30, 21)
    sent = triton.InferInput("input", x.shape, "FP32").set_data_from_numpy(x, binary_in)
    outputs = (
        None
        if binary_out is None
        else [triton.InferRequestedOutput(name, binary_out) for name in ("stem", "output")]
    )
    result = client.infer(
        "net", [sent], outputs=outputs, request_id="7", request_compression_algorithm=compression
    )
    for name, expected in networks.run(x).items():
        assert np.allclose(result.as_numpy(name), expected, atol=1e-4)
    assert result.get_response()["id"] == "7" and "axes" in json.loads(
        result.get_response()["parameters"]["padding"]
    )


@pytest.mark.parametrize("binary", [False, True])
def test_classification(client, binary):
    x = networks.draw_input(2, 3, 30, 21)
    sent = triton.InferInput("input", x.shape, "FP32").set_data_from_numpy(x)
    wanted = triton.InferRequestedOutput("output", binary, class_count=3)
    classes = client.infer("net", [sent], outputs=[wanted]).as_numpy("output").astype(str)
    best = np.argsort(-networks.run(x)["output"].reshape(2, 20), kind="stable")[:, :3]
    assert classes.shape == (2, 3)
    assert [c.split(":", 1)[1] for c in classes.flat] == [f"{i}:class {i}" for i in best.flat]


def test_an_error_reaches_the_caller(client):
    x = networks.draw_input(1, 4, 8, 8)
    with pytest.raises(InferenceServerException, match="takes an input of shape"):
        client.infer("net", [triton.InferInput("input", x.shape, "FP32").set_data_from_numpy(x)])
