"""Stored model files, photographs as inputs, and top classes."""

import json
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image

from support import networks, onnx, pictures, wire
from support.server import BINARY, Server
from support.tflite import Network, upload

HEADER = "Inference-Header-Content-Length"
NOISE = np.random.default_rng(0).integers(0, 256, (61, 83, 4), "uint8")
RED = pictures.save(np.full((40, 30, 3), [250, 20, 120], "uint8"), "JPEG")
MEAN, STD = [0.5, 0.4, 0.3], [0.2, 0.3, 0.4]


def one_op(op, shape, *operands, **members):
    net = Network()
    return net.write([net.op(op, [net.input("pixels", shape, **members), *operands], "scores")])


def two_ends():
    net = Network()
    a, b = net.input("a:0", [2]), net.input("b", [2])
    return net.write([net.op("SUB", [a, b], "difference"), net.op("MUL", [a, b], "a/b")])


COLOURS = one_op("MEAN", [1, 8, 8, 3], [1, 2], signature=[-1, 8, 8, 3])
LEVELS = one_op("MEAN", [1, 8, 8, 3], [1, 2], dtype="int8", scale=1 / 255, zero_point=-128)


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        is_json = isinstance(contents, dict)
        (folder / name).write_bytes(json.dumps(contents).encode() if is_json else contents)
    return folder


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    steps = {"dialect": "pytorch", "steps": [{"op": "identity"}]}
    steps |= {"input": {"dtype": "float32", "shape": [-1, 3, -1, -1]}}
    files = {
        "pair.tflite": two_ends(),
        "triton/config.pbtxt": b"",
        "triton/2/model.tflite": two_ends(),
        "triton/10/model.tflite": COLOURS,
        "colours.tflite": two_ends(),
        "colours/net.bin": COLOURS,
        "colours/model.json": {"format": 1, "model": "net.bin", "image": {}},
        "colours/labels.txt": '\ufeffred\r\n\r\n blé: "blue"'.encode(),
        "levels/model.tflite": LEVELS,
        "levels/model.json": {"format": 1, "image": {"resize": 9}},
        "shifted/model.tflite": COLOURS,
        "shifted/labels.txt": b"background\nred\ngreen\nblue\n\n",
        "planar/model.json": {"format": 1, "image": {"resize": 20, "order": "bgr"}} | steps,
        "planar/labels.txt": b"\xff",
    }
    return write(folder, files)


@pytest.fixture(scope="module")
def stocked(models):
    with Server("--models", models) as running:
        yield running


def test_files_are_served_under_their_own_tensor_names(stocked):
    listed = {model["name"]: model for model in stocked.send("/v1/models").json["models"]}
    assert [t["name"] for t in listed["colours.tflite"]["inputs"]] == ["a:0", "b"]
    assert listed["triton"]["versions"] == ["10"]
    assert stocked.send("/v2/models/triton/versions/10").json["inputs"] == [
        {"name": "pixels", "datatype": "FP32", "shape": [-1, 8, 8, 3]}
    ]
    reply = stocked.post("models/pair", **{"a:0": [5, 7], "b": [1, 2]}, outputs=["a/b"]).json
    assert (reply["output"]["data"], reply["outputs"]["a/b"]["data"]) == ([4, 5], [5, 14])


def test_several_binary_inputs_in_any_order(stocked):
    entry = {"shape": [2], "datatype": "FP32", "parameters": {"binary_data_size": 8}}

    def infer(*names):
        head = json.dumps({"inputs": [entry | {"name": name} for name in names]}).encode()
        values = np.float32([1, 2, 5, 7])[: 2 * len(names)].tobytes()
        return stocked.send("/v2/models/pair/infer", head + values, {HEADER: len(head)}).json

    outputs = {output["name"]: output["data"] for output in infer("b", "a:0")["outputs"]}
    assert outputs == {"difference": [4, 5], "a/b": [5, 14]}
    assert 'named "a:0"' in infer("b")["error"] and "twice" in infer("b", "b")["error"]


def test_a_photograph_gets_its_top_classes(server, stocked, models):
    top = stocked.send("/v1/models/colours?top=5", RED).json["top"]
    assert [(c["index"], c["label"]) for c in top] == [(0, "red"), (2, 'blé: "blue"'), (1, "")]
    assert np.allclose([c["score"] * 255 for c in top], [250, 120, 20], atol=2)
    levels = stocked.send("/v1/models/levels?top=3", RED).json["top"]
    assert np.allclose([c["score"] for c in levels], [c["score"] for c in top], atol=1e-6)

    parts = {"input": RED, "labels": (models / "colours/labels.txt").read_bytes()}
    assert upload(server, COLOURS, parts, image={}, top=5, format="json").json["top"] == top
    command = [BINARY, "run", models / "colours", "--input", "@-", "--top", "1", "--format=text"]
    assert subprocess.check_output(command, input=RED).split()[-1] == b"red"


@pytest.mark.parametrize("binary", [False, True])
def test_classification_of_a_batch(stocked, binary):
    x = np.float32([[1, 3, 2], [np.nan, -1, -1]])[:, None, None] + np.zeros((8, 8, 1), "float32")
    sent = {"name": "pixels", "datatype": "FP32", "shape": x.shape, "data": x.ravel().tolist()}
    wanted = {"name": "scores", "parameters": {"classification": 2, "binary_data": binary}}
    reply = stocked.send(
        "/v2/models/colours/infer", json.dumps({"inputs": [sent], "outputs": [wanted]}).encode()
    )
    end = int(reply.headers[HEADER] or len(reply.body))
    (output,), rest = json.loads(reply.body[:end])["outputs"], reply.body[end:]
    strings = output.get("data", [])
    while rest:
        size = 4 + struct.unpack_from("<I", rest)[0]
        strings, rest = [*strings, rest[4:size].decode()], rest[size:]
    assert (output["datatype"], output["shape"]) == ("BYTES", [2, 2])
    parts = [string.split(":") for string in strings]
    assert [(float(p[0]), int(p[1])) for p in parts] == [(3, 1), (2, 2), (-1, 1), (-1, 2)]
    top = stocked.post("models/colours", input=x, top=1).json["top"]
    assert [[c["index"] for c in classes] for classes in top] == [[1], [1]]


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize(
    ("mode", "channels", "resize", "size", "corner"),
    [
        ("RGB", 3, 19, (25, 19), (4, 2)),
        ("RGBA", 3, [100, 17], (17, 100), (0, 42)),
        ("L", 3, 70, (95, 70), (40, 27)),
        ("RGB", 1, 16, (21, 16), (2, 0)),
    ],
)
def test_a_photograph_is_resized_as_pillow_does(
    server, interpolation, mode, channels, resize, size, corner
):
    photo = Image.fromarray(NOISE).convert(mode)
    resized = photo.convert("RGB" if channels == 3 else "L").resize(
        size, getattr(Image, interpolation.upper())
    )
    expected = np.atleast_3d(resized.crop([*corner, corner[0] + 16, corner[1] + 16]))
    mean, std = MEAN[:channels], STD[:channels]
    image = {"resize": resize, "crop": 16, "mean": mean, "std": std, "interpolation": interpolation}
    file = one_op("NEG", [1, 16, 16, channels])
    got = -upload(server, file, {"input": pictures.save(photo, "PNG")}, image=image).output[0]
    errors = np.abs((got * std + mean) * 255 - expected)
    assert errors.max() < 1.01 and errors.mean() < 0.02


def test_a_turned_photograph_for_a_model_of_steps(stocked):
    file = pictures.save(NOISE[..., :3], "PNG", orientation=6)
    upright = Image.fromarray(np.rot90(NOISE[..., :3], -1)).resize((20, 27), Image.BILINEAR)
    got = stocked.send("/v1/models/planar?format=npy", file).output
    assert np.abs(got[0] * 255 - np.moveaxis(np.array(upright), -1, 0)[::-1]).max() < 1.01


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("shifted?top=1", 422, "4 labels, but its output has 3 classes"),
        ("colours?top=0", 422, "1..1024"),
        ("colours?top=1&format=npy", 406, "json or text"),
        ("planar?top=1", 422, "one score for each class"),
    ],
)
def test_top_refusals(stocked, path, status, words):
    reply = stocked.send(f"/v1/models/{path}", pictures.save(NOISE[:8, :8, :3], "PNG"))
    assert reply.status == status and words in reply.json["error"]


@pytest.mark.parametrize(
    ("file", "contents", "words"),
    [
        ("model.json", {"model": "../m/model.tflite"}, "beside model.json"),
        ("model.json", {"image": {"resize": 7}}, "at least the crop's 8"),
        ("model.json", {"image": {"resize": 9, "crop": 9}}, "[8, 8]"),
        ("model.json", {"image": {"mean": 127.5}}, '"scale": 1'),
        ("model.json", {"image": {"size": 8}}, 'not "size"'),
        ("labels.txt", "a\nb\nc".encode("utf-16"), "UTF-8"),
        ("model.tflite", COLOURS[:99], "cut short"),
        ("model.tflite", one_op("LSTM", [1]), "LSTM"),
    ],
    ids=range(8),
)
def test_a_broken_model_stops_start_up(tmp_path, file, contents, words):
    contents = {"format": 1} | contents if isinstance(contents, dict) else contents
    write(tmp_path / "m", {"model.tflite": COLOURS} | {file: contents})
    result = subprocess.run(
        [BINARY, "--port=0", "--models", tmp_path], capture_output=True, text=True, timeout=20
    )
    assert result.returncode == 1 and f"m/{file}" in result.stderr and words in result.stderr


def test_a_model_outlives_its_file(tmp_path):
    net = Network()
    y = net.op("MUL", [net.input("x", [4096]), networks.draw_input(4096)], "inner")
    write(tmp_path, {"m.tflite": net.write([net.op("NEG", [y])])})
    with Server("--models", tmp_path) as server:
        (tmp_path / "m.tflite").write_bytes(b"")
        ones = wire.to_npy(np.ones(4096, "float32"))
        got = server.send("/v1/models/m?outputs=inner&format=npz", ones).tensors
        assert np.array_equal(got["inner"], networks.draw_input(4096))


def test_a_stray_file_stops_and_replaces_nothing(tmp_path):
    files = {"cut.tflite": COLOURS[:99], "lstm.tflite": one_op("LSTM", [1]), "empty.onnx": b""}
    files |= {"edges.tflite": COLOURS, "net (1).tflite": COLOURS, "m (2).onnx": b"text"}
    write(tmp_path, files | {"net__1_/model.tflite": two_ends(), "z/model.tflite": COLOURS})
    with Server("--models", tmp_path) as server:
        listed = {m["name"]: m["inputs"] for m in server.send("/v1/models").json["models"]}
        inputs = [listed[name][0]["name"] for name in ("edges", "net__1_", "net__1_.tflite")]
        assert inputs == ["input", "a:0", "pixels"] and {"edges.tflite", "z"} < set(listed)
        index = server.send("/v2/repository/index", b"{}").json
        faults = {m["name"]: m["reason"] for m in index if m["state"] == "UNAVAILABLE"}
        assert set(faults) == {"cut", "lstm", "empty", "m__2_"} and not set(faults) & set(listed)
        assert faults["lstm"].startswith("lstm.tflite: ") and "LSTM" in faults["lstm"]
        for name, fault in faults.items():
            for reply in server.post(f"models/{name}"), server.send(f"/v2/models/{name}/ready"):
                assert reply.status == 404 and fault in reply.json["error"]
            assert fault in server.stderr


WIDE = networks.draw_input(1536, 1536, 1, 1) / 40  # 9 MB


def wide_files(kind):
    if kind == "tflite":
        net = Network()
        x = net.input("x", [1, 1, 1, 1536])
        y = net.op("CONV_2D", [x, WIDE.reshape(1536, 1, 1, 1536), None], "inner")
        return {"model.tflite": net.write([net.op("NEG", [y])])}
    if kind == "steps":
        steps = [{"name": "inner", "op": "conv2d", "filter": "w"}, {"op": "negate"}]
        model = {"format": 1, "dialect": "pytorch", "steps": steps}
        model |= {"input": {"dtype": "float32", "shape": [1, 1536, 1, 1]}}
        return {"model.json": model, "weights.safetensors": wire.to_safetensors({"w": WIDE})}
    net = onnx.Network(storage=kind)
    y = net.op("Conv", [net.input("x", [1, 1536, 1, 1]), WIDE], "inner")
    return {"model.onnx": net.write([net.op("Neg", [y])])} | ({kind: net.data} if net.data else {})


@pytest.mark.parametrize("kind", ["tflite", "steps", "raw", "weights.data"])
def test_a_large_model_reads_its_files_again_to_look_inside(tmp_path, kind):
    files = wide_files(kind)
    write(tmp_path / "m", files)
    x = networks.draw_input(1536)
    expected = WIDE[..., 0, 0] @ x
    body = wire.to_npy(x.reshape((1, 1, 1, -1) if kind == "tflite" else (1, -1, 1, 1)))
    with Server("--models", tmp_path) as server:
        inside = server.send("/v1/models/m?outputs=inner&format=npz", body).tensors
        assert np.allclose(inside["inner"].ravel(), expected, atol=1e-4)
        parts = {"input": body, "candidate": wire.to_npy(inside["output"])}
        assert server.send("/v1/models/m/diagnose", *wire.to_multipart(parts)).json["matches"]

        name, contents = list(files.items())[-1]
        write(tmp_path, {"other": contents})
        (tmp_path / "other").replace(tmp_path / "m" / name)
        refused = server.send("/v1/models/m?outputs=inner", body)
        assert refused.status == 422 and "changed since start-up" in refused.json["error"]
        assert np.allclose(server.send("/v1/models/m", body).output.ravel(), -expected, atol=1e-4)
        assert server.send("/v1/models/m/padding", body).status == 200
