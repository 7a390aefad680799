import json
import subprocess

import numpy as np
import pytest

from support import networks, plain, wire
from support.server import BINARY, ROOT, Server

HEADER = "Inference-Header-Content-Length"
X = networks.draw_input(1, 3, 12, 9)
ENTRY = {"name": "input", "shape": X.shape, "datatype": "FP32"}


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    folder = networks.write(models)
    networks.write(
        models, "fixed", networks.MODEL | {"input": {"dtype": "float32", "shape": [-1, 3, 12, 9]}}
    )
    (models / ".hidden").mkdir()
    (models / "notes.txt").touch()
    with Server("--models", models) as running:
        (folder / "weights.safetensors").write_bytes(b"")  # it is loaded once
        yield running


@pytest.mark.parametrize("shape", [(1, 3, 12, 9), (3, 3, 64, 70), (1, 3, 1, 1), (0, 3, 4, 4)])
def test_a_model_at_any_size(stocked, shape):
    x = networks.draw_input(*shape)
    got = stocked.send("/v1/models/net?format=safetensors", wire.to_npy(x.astype(float))).tensors
    for name, expected in networks.run(x).items():
        assert got[name].dtype == "float32" and np.allclose(got[name], expected, atol=1e-4)


def test_a_folder_of_the_first_format_still_opens():
    with Server("--models", ROOT / "tests/http/format-1") as server:
        assert server.post("models/smooth", input=[4, 8, 16]).output.tolist() == [5, 10, 11]


@pytest.mark.parametrize(
    ("path", "request_", "status", "words"),
    [
        ("nat", {"input": X}, 404, "did you mean net?"),
        ("..%2Fmodels%2Fnet", {"input": X}, 404, "no route"),
        ("..", {"input": X}, 404, "no model"),
        ("fixed", {"input": X[..., 1:]}, 422, "[-1, 3, 12, 9]"),
        ("net", {"input": X[:, 1:]}, 422, "[-1, 3, -1, -1]"),
        ("net", {"input": X, "w1": X}, 422, "takes input"),
        ("net", {}, 422, "needs an input"),
        ("edges", {"input": wire.to_json(X) | {"layout": "NCHW"}}, 422, "NHWC"),
    ],
)
def test_refusals(stocked, path, request_, status, words):
    reply = stocked.post(f"models/{path}", **request_)
    assert reply.status == status and words in reply.json["error"]


def test_built_in_models(server):
    x = networks.draw_input(2, 3, 9, 11)

    def morph(kind, x):
        return plain.run(
            plain.Op(kind, [3, 3], [1, 1], [1, 1], [[1, 1]] * 2), x, np.zeros((3, 3, 3), "float32")
        )

    sobel = np.tile(np.outer([1, 2, 1], [-1, 0, 1]), (3, 1, 1, 1))
    conv = plain.Op("conv", [3, 3], [1, 1], [1, 1], [[1, 1]] * 2, groups=3, fill="edge")
    for name, expected in {
        "opening": morph("dilation", morph("erosion", x)),
        "closing": morph("erosion", morph("dilation", x)),
        "gradient": morph("dilation", x) - morph("erosion", x),
        "edges": sum(np.abs(plain.run(conv, x, w)) for w in (sobel, sobel.swapaxes(2, 3))),
    }.items():
        assert np.allclose(
            server.post(f"models/{name}", input=np.moveaxis(x, 1, -1)).output,
            np.moveaxis(expected, 1, -1),
            atol=1e-5,
        )
        assert np.allclose(
            server.post(f"models/{name}", input=x[0, 0]).output, expected[0, 0], atol=1e-5
        )


@pytest.mark.parametrize(
    ("file", "contents", "words"),
    [
        ("model.json", b'{"format": 1,}', "byte 13"),
        ("model.json", json.dumps(networks.MODEL).encode("utf-16"), "UTF-16"),
        ("model.json", json.dumps(networks.MODEL | {"format": 2}).encode(), "newer"),
        (
            "model.json",
            json.dumps(networks.MODEL | {"input": {"shape": [1]}}).encode(),
            "a dtype and a shape",
        ),
        (
            "model.json",
            json.dumps(networks.MODEL).replace('"w2"', '"w9"').encode(),
            "steps[1] (conv2d)",
        ),
        ("model.json", None, "No such file"),
        ("weights.safetensors", None, "does not exist"),
        ("weights.safetensors", wire.to_safetensors(networks.WEIGHTS)[:-4], "data_offsets"),
        ("weights.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("model.json", b" \n", "got nothing"),
        ("model.json", b"```json\n\x1b{}\n```", "```json  {} ```"),
    ],
    ids=range(11),
)
def test_a_broken_model_stops_start_up(tmp_path, file, contents, words):
    path = networks.write(tmp_path) / file
    path.write_bytes(contents) if contents else path.unlink()
    result = subprocess.run(
        [BINARY, "--port=0", "--models", tmp_path], capture_output=True, text=True, timeout=20
    )
    assert result.returncode == 1 and str(path) in result.stderr and words in result.stderr


def serve_one(tmp_path, shape, steps, weights=None, **more):
    model = {"format": 1, "input": {"dtype": "float32", "shape": shape}, "steps": steps} | more
    networks.write(tmp_path, "m", model, weights or {})
    return Server("--models", tmp_path)


HALVE = {"op": "max_pool2d", "ksize": 2}
WEIGHTS = {"long": np.ones(8192, "float32"), "mean": networks.draw_input(30, 20, 3)}
WEIGHTS |= {"mix": networks.draw_input(1, 1, 5, 2), "five": networks.draw_input(5)}


@pytest.mark.parametrize(
    ("declared", "steps", "fitting", "unfit", "words"),
    [
        ([-1, -1, 1], [{"op": "conv1d", "filter": "long"}], (1, 9000, 1), (1, 77, 1), "only 77"),
        ([-1] * 4, [HALVE] * 5 + [{"op": "avg_pool2d", "ksize": 12}], (1, 384, 400, 1), (1, 64, 64, 1), "only 2"),
        ([-1] * 4, [{"op": "subtract", "other": "mean"}], (2, 30, 20, 3), (1, 30, 21, 3), "broadcast"),
        ([-1] * 4, [{"op": "conv2d", "filter": "mix"}], (1, 4, 4, 5), (1, 4, 4, 3), "3 channels"),
        ([-1] * 4, [{"op": "batch_norm", "mean": "five"}], (1, 4, 4, 5), (1, 4, 4, 1), "each channel"),
    ],
    ids=range(5),
)  # fmt: skip
def test_open_sizes_are_worked_out_when_an_input_arrives(
    tmp_path, declared, steps, fitting, unfit, words
):
    x = networks.draw_input(*fitting)
    with serve_one(tmp_path, declared, steps, WEIGHTS) as server:
        expected = server.post_binary("pipeline", input=x, steps=steps, **WEIGHTS).output
        assert np.allclose(server.post_binary("models/m", input=x).output, expected, atol=1e-3)
        refused = server.post("models/m/padding", input={"shape": unfit})
        assert refused.status == 422 and words in refused.json["error"]


def test_a_frameworks_rule_for_sizes_applies_to_each_input(tmp_path):
    step = {"op": "conv1d", "filter": [1], "padding": 3, "padding_mode": "reflect"}
    with serve_one(tmp_path, [-1], [step], dialect="pytorch") as server:
        assert server.post("models/m", input=[1, 2, 3, 4]).output[:4].tolist() == [4, 3, 2, 1]
        assert "at most 2" in server.post("models/m", input=[1, 2, 3]).json["error"]


def test_a_model_of_lines_at_any_size(server, tmp_path):
    steps = [
        "(conv): Conv2d(3, 2, kernel_size=(3, 3), padding=(1, 1), bias=False)",
        "y, where = F.max_pool2d(x, 2, return_indices=True)",
        "y = F.max_unpool2d(y, where, 2)",
        "nn.ZeroPad2d((-1, 2, 0, 1))",
        "nn.AdaptiveAvgPool2d(3)",
    ]
    weights = {"conv.weight": networks.draw_input(2, 3, 3, 3)}
    with serve_one(tmp_path, [-1, 3, -1, -1], steps, weights) as stored:
        for x in (networks.draw_input(1, 3, 12, 8), networks.draw_input(2, 3, 4, 20)):
            expected = server.post("pipeline", steps=steps, input=x, **weights).output
            assert np.allclose(stored.post("models/m", input=x).output, expected, atol=1e-5)


def test_weights_have_names_of_their_own(tmp_path):
    names = ["input", "steps", "dtype", "outputs", "precision", "first", "odd"]
    weights = {name: np.full(1, 3, "float32") for name in names} | {"half": np.zeros(1, "uint16")}
    steps = [{"name": "first", "op": "conv1d", "filter": "dtype"}]
    with serve_one(tmp_path, [-1], steps, weights):
        file = tmp_path / "m/weights.safetensors"
        file.write_bytes(file.read_bytes().replace(b' "U16"', b'"E8M8"'))
    with Server("--models", tmp_path) as server:
        assert server.post("models/m", input=[1, 2]).output.tolist() == [3, 6]


def test_a_model_as_notepad_saves_it(tmp_path):
    text = json.dumps(networks.MODEL, indent=2).replace("\n", "\r\n")
    (networks.write(tmp_path) / "model.json").write_bytes(text.encode("utf-8-sig"))
    with Server("--models", tmp_path) as server:
        assert np.allclose(
            server.post("models/net", input=X).output, networks.run(X)["output"], atol=1e-4
        )


# The Open Inference Protocol. tests/deploy has the real client.


def infer(server, request, binary=b"", model="net"):
    head = json.dumps(request).encode()
    return server.send(
        f"/v2/models/{model}/infer", head + binary, {HEADER: len(head)} if binary else {}
    )


def test_metadata_marks_the_open_sizes(stocked):
    assert stocked.send("/v2/models/net/versions/1").json["outputs"] == [
        {"name": "output", "datatype": "FP32", "shape": [-1, 20, 1, 1]},
        {"name": "stem", "datatype": "FP32", "shape": [-1, 32, -1, -1]},
    ]
    assert stocked.send("/v2/models/net/versions/2").status == 404
    names = [model["name"] for model in stocked.send("/v1/models").json["models"]]
    assert names == ["closing", "edges", "fixed", "gradient", "net", "opening"]


def test_json_and_binary_outputs_mix(stocked):
    outputs = [{"name": "stem", "parameters": {"binary_data": True}}, {"name": "output"}]
    reply = infer(
        stocked, {"id": 'a"b', "inputs": [ENTRY | {"data": X.tolist()}], "outputs": outputs}
    )
    start, expected = int(reply.headers[HEADER]), networks.run(X)
    head = json.loads(reply.body[:start])
    assert (head["id"], start % 8) == ('a"b', 0) and json.loads(head["parameters"]["padding"])[
        "mode"
    ] == "valid"
    assert np.allclose(
        np.frombuffer(reply.body[start:], "float32"), expected["stem"].ravel(), atol=1e-4
    )
    assert np.allclose(head["outputs"][1]["data"], expected["output"].ravel(), atol=1e-4)


def test_a_classification_of_0_asks_for_none(stocked):
    outputs = [{"name": "output", "parameters": {"classification": 0}}]
    reply = infer(stocked, {"inputs": [ENTRY | {"data": X.tolist()}], "outputs": outputs})
    assert reply.json["outputs"][0]["shape"] == [1, 20, 1, 1]


@pytest.mark.parametrize("id_", [b"\xff", b"\xc0\xaf", b"\xed\xa0\x80", b"caf\xe9", b"\\ud800"])
def test_an_id_must_be_unicode(stocked, id_):
    request = json.dumps({"id": "ID", "inputs": [ENTRY | {"data": X.tolist()}]}).encode()
    assert stocked.send("/v2/models/net/infer", request.replace(b"ID", id_)).status == 400
    valid = stocked.send("/v2/models/net/infer", request.replace(b"ID", "é猫🐈".encode()))
    assert valid.json["id"] == "é猫🐈"


def test_a_body_that_is_the_tensor_alone(stocked):
    reply = stocked.send("/v2/models/fixed/infer", X.tobytes() * 2, {HEADER: 0})
    assert json.loads(reply.body[: int(reply.headers[HEADER])])["outputs"][0]["shape"] == [
        2,
        20,
        1,
        1,
    ]
    assert stocked.send("/v2/models/net/infer", X.tobytes(), {HEADER: 0}).status == 400


@pytest.mark.parametrize(
    ("change", "binary", "words"),
    [
        ({"inputs": []}, b"", 'named "input"'),
        ({}, X.tobytes()[4:], "1292 follow"),
        ({"outputs": [{"name": "x"}]}, X.tobytes(), 'no output "x"'),
        (
            {"outputs": [{"name": "stem", "parameters": {"classification": 5}}]},
            X.tobytes(),
            "one score for each class",
        ),
        ({"inputs": [ENTRY | {"datatype": "BYTES", "data": []}]}, b"", "FP32"),
    ],
    ids=range(5),
)
def test_inference_refusals(stocked, change, binary, words):
    request = {"inputs": [ENTRY | {"parameters": {"binary_data_size": X.nbytes}}]} | change
    reply = infer(stocked, request, binary)
    assert reply.status in (400, 422) and words in reply.json["error"]
