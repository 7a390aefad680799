"""What a suite of test vectors holds. test_vectors_kernels.py runs suites against kernels."""

import hashlib
import json
import os
import re
import subprocess

import numpy as np
import pytest

from support import suites, wire
from support.server import BINARY, ROOT, Server

INT8 = {"dialect": "tflite", "dtype": "int8"}
DIALECTS = ["tensorflow", "mindspore", "pytorch", "onnx", "tflite"]


def files(server, op, **request):
    return suites.files_of(server.post(f"{op}/vectors", **request))


def samepad(*words, cwd, **env):
    command = [BINARY, *map(str, words)]
    return subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True)


def replays(server, case):
    return all(
        np.array_equal(value, case.tensors[name], equal_nan=True)
        for name, value in case.post(server).tensors.items()
    )


# ---- Every suite ----


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_op_has_cases_that_replay(server, dialect):
    drawn = 0
    for op in server.send("/v1/ops").json["ops"]:
        if b"dialect has no" in server.post(f"{op}/padding", dialect=dialect).body:
            continue
        for case in suites.draw(server, op, dialect=dialect, count=2, in_channels="1..4"):
            assert replays(server, case), case.request
            assert case.post(server, "/padding").padding == case.reply["padding"]
            drawn += 1
    assert drawn >= 10


@pytest.mark.parametrize("dialect", ["tflite", "onnx", "pytorch"])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_quantized_cases_replay_and_fill_their_type(server, dialect, dtype):
    cases = suites.draw(server, "conv2d", dialect=dialect, dtype=dtype, count=9)
    for case in cases[:3]:
        assert replays(server, case), case.request
        assert case.post(server, "/padding").json["quantization"] == case.reply["quantization"]
    outputs = np.concatenate([case.output.ravel() for case in cases])
    limits = np.iinfo(dtype)
    assert np.ptp(outputs.astype(int)) > 0.9 * (limits.max - limits.min)
    assert 0 < np.isin(outputs, [limits.min, limits.max]).mean() < 0.5


def test_a_suite_reaches_the_edges(server):
    cases = suites.draw(server, "conv2d", **INT8)
    axes = [axis for case in cases for axis in case.axes]
    shifts = [shift for case in cases for shift in case.reply["quantization"]["shift"]]
    ins = [(case.tensors["input"].shape[3], case.tensors["filter"].shape[3]) for case in cases]
    edges = {
        "uneven": sum(axis["before"] != axis["after"] for axis in axes),
        "larger": sum(axis["effective_kernel"] > axis["input"] for axis in axes),
        "dropped": sum(axis["dropped"] > 0 for axis in axes),
        "dilated": sum(axis["effective_kernel"] > axis["kernel"] for axis in axes),
        "tails": sum(own > 8 and own % 8 > 0 for _, own in ins),
        "groups": sum(all_ > own for all_, own in ins),
        "batches": sum(len(case.output) > 1 for case in cases),
        "left shifts": sum(shift > 0 for shift in shifts),
    }
    assert min(edges.values()) >= 5, edges


DIGESTS = {
    "conv2d --dialect tflite --dtype int8 --format hex": "dff9e9a882334366",
    "conv2d --dialect pytorch --dtype uint8 --format c --stride 1..2": "2808f6929704a2e6",
    "conv2d --seed 18446744073709551615 --format c": "9698770beb4e1a39",
    "avg_pool2d --dialect onnx --dtype float16": "d9b5d64a81cb1fbb",
    "lp_pool2d --dialect onnx --dtype float64": "4106771fd1124bd2",
}


@pytest.mark.parametrize("command", DIGESTS)
@pytest.mark.parametrize("isa", ["baseline", "avx512"])
def test_the_bytes_are_the_same_everywhere(tmp_path, command, isa):
    words = ["vectors", *command.split(), "--count", 9, "-o", "suite"]
    assert samepad(*words, cwd=tmp_path, SAMEPAD_ISA=isa).returncode == 0
    paths = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths))
    assert digest.hexdigest()[:16] == DIGESTS[command]


def test_a_case_depends_on_the_seed_alone(server):
    choices = {"strides": "1..3", "size": "4..9"}
    long = files(server, "conv2d", count=6, seed=5, **choices)
    short = files(server, "conv2d", count=2, seed=5, **dict(reversed(choices.items())))
    assert len(short) == 12 and short.items() <= long.items()
    other = files(server, "conv2d", count=2, seed=6, **choices)
    assert not set(long.values()) & {other[f"case_000{i}/input.npy"] for i in range(2)}


# ---- Formats ----


@pytest.mark.parametrize("request_", [INT8, {"dtype": "float32"}], ids=["int8", "float32"])
def test_every_format_has_the_same_values(server, request_):
    raw, hex_, csv, npy = (
        files(server, "conv2d", count=1, format=name, **request_)
        for name in ("raw", "hex", "csv", "npy")
    )
    for name in ("input", "filter", "bias", "output"):
        values = wire.from_npy(npy[f"case_0000/{name}.npy"]).ravel()
        assert raw[f"case_0000/{name}.bin"] == values.tobytes()
        words = hex_[f"case_0000/{name}.hex"].decode().split()
        assert b"".join(bytes.fromhex(word)[::-1] for word in words) == values.tobytes()
        numbers = re.split(r"[,\s]+", csv[f"case_0000/{name}.csv"].decode().strip())
        assert np.array_equal(np.array(numbers, values.dtype), values)


@pytest.mark.parametrize(("format", "extension"), [("raw", "bin"), ("hex", "hex"), ("csv", "csv")])
def test_a_command_replays_a_case_from_its_files(tmp_path, format, extension):
    suite = ["vectors", "conv2d", "--dialect", "tflite", "--dtype", "int8", "--format", format]
    assert samepad(*suite, "--count", 1, "-o", "suite", cwd=tmp_path).returncode == 0
    folder = tmp_path / "suite/case_0000"
    flags = ["--candidate", f"@output.{extension}"]
    assert samepad("diagnose", "replay.json", *flags, cwd=folder).returncode == 0
    for name, tensor in list(json.loads((folder / "reply.json").read_text())["tensors"].items())[
        :3
    ]:
        flags += [f"--{name}", f"@{name}.{extension}", f"--{name}.dtype", tensor["dtype"]]
        flags += [f"--{name}.shape", json.dumps(tensor["shape"])]
    result = samepad("diagnose", "request.json", *flags, cwd=folder)
    assert result.returncode == 0, result


def test_the_manual_lists_the_parameters_in_order(server):
    lines = files(server, "conv2d", count=1, format="hex")["case_0000/parameters.hex"].decode()
    tables = (ROOT / "docs/vectors.md").read_text().split("### Parameters")[1].split("C also")[0]
    firsts = [row.split("|")[1] for row in tables.splitlines() if row.startswith("| `")]
    assert re.findall(r"// (\w+)", lines) == re.findall(r"`(\w+)`", "".join(firsts))


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("// 0x00000000\n01\nFF /* two */ 0_2\r\n@3 80", [1, -1, 2, -128]),
        ("01 xx", "a simulator writes x or z"),
        ("01 1ff", "not the 8 bits of int8"),
        ("@2 01", "in order from 0"),
        ("// nothing", "holds no values"),
    ],
)
def test_reading_hex(server, text, outcome):
    query = "ksize=1&input.dtype=int8&input.format=hex"
    body = (
        b'--b\r\nContent-Disposition: form-data; name="input"; filename="x"\r\n\r\n%s\r\n--b--\r\n'
    )
    reply = server.send(f"/v1/max_pool1d?{query}", body % text.encode())
    assert outcome in reply.json["error"] if reply.status != 200 else list(reply.output) == outcome


# ---- What the request fixes ----


def test_choices_hold_and_are_all_drawn(server):
    cases = suites.draw(server, "conv2d", **INT8, count=40, kernel_size="1|3", stride=["1..2", 1],
                        dilation=1, in_channels="8..24:8", out_channels="4|6..7", size="1..6",
                        batch=1, groups=1, bias=False, per_channel=False, padding="SAME",
                        fused_activation_function="NONE|RELU", input={"low": 0, "high": 99})  # fmt: skip

    def seen(what):
        return {what(case) for case in cases}

    assert seen(lambda case: case.tensors["filter"].shape[1:3]) == {(1, 1), (3, 3)}
    assert seen(lambda case: tuple(axis["stride"] for axis in case.axes)) == {(1, 1), (2, 1)}
    assert seen(lambda case: case.tensors["filter"].shape[3]) == {8, 16, 24}
    assert seen(lambda case: case.output.shape[3]) == {4, 6, 7}
    assert seen(lambda case: case.tensors["input"].shape[:3]) == {(1, n, n) for n in range(1, 7)}
    assert seen(lambda case: case.request["fused_activation_function"]) == {"NONE", "RELU"}
    assert seen(lambda case: tuple(case.tensors)) == {("input", "filter", "output")}
    assert seen(lambda case: len(case.reply["quantization"]["shift"])) == {1}
    inputs = np.concatenate([case.tensors["input"].ravel() for case in cases])
    assert (inputs.min(), inputs.max()) == (0, 99)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("op", ["conv2d", "depthwise_conv2d", "conv_transpose2d"])
def test_a_tensor_that_is_given_is_in_every_case(server, dialect, op):
    [first] = suites.draw(server, op, dialect=dialect, count=1, in_channels=7, out_channels=7)
    for name, value in first.operands.items():
        cases = suites.draw(server, op, dialect=dialect, count=3, **{name: value})
        assert all(np.array_equal(case.tensors[name], value) for case in cases)
        assert len({case.output.tobytes() for case in cases}) == 3


def test_a_wide_range_reaches_its_end(server):
    cases = suites.draw(server, "max_pool2d", size=["2..4", "2..1024"], in_channels=16, ksize=2)
    widths = [case.tensors["input"].shape[2] for case in cases]
    assert (min(widths), max(widths)) == (2, 1024) and np.median(widths) < 100


def test_a_long_list_of_scales_that_is_drawn_many_times(server):
    """Draws that are too large are thrown away, and the next ones reuse their memory."""
    sizes = {"in_channels": 64, "out_channels": 64, "size": 6, "kernel_size": 3, "padding": "SAME"}
    for case in suites.draw(server, "conv2d", **INT8, **sizes, per_channel=True, count=12):
        assert len(case.request["filter_scale"]) == 64


def test_shapes_may_have_choices_and_an_open_batch(server):
    cases = suites.draw(server, "conv2d", count=12, input={"shape": [None, "4..5", 7, 3]})
    shapes = np.array([case.tensors["input"].shape for case in cases])
    assert len(set(shapes[:, 0])) > 1 and set(map(tuple, shapes[:, 1:])) == {(4, 7, 3), (5, 7, 3)}


@pytest.mark.parametrize(
    ("line", "shapes"),
    [
        ("nn.Conv2d(3, 8, 5, stride=2, padding=2, bias=False)", {"filter": (8, 3, 5, 5)}),
        ('Conv2D(4, 3, activation="relu")', {"bias": (4,)}),
        ("layers.SeparableConv1D(6, 3)", {"bias": (6,)}),
        ("F.max_pool2d(x, 3)", {}),
        ("GlobalAveragePooling1D()", {}),
    ],
)
def test_a_line_fixes_every_argument(server, line, shapes):
    cases = suites.draw(server, "layer", layer=line, count=4)
    assert len({case.tensors["input"].shape for case in cases}) > 1
    for case in cases:
        assert {name: case.tensors[name].shape for name in shapes} == shapes
        assert ("bias" in case.tensors) == ("bias" in shapes)
        assert case.accepts(server.post("layer", layer=line, **case.operands).output)


@pytest.mark.parametrize(
    ("op", "arguments", "field", "words"),
    [
        ("conv2d", {"count": 0}, "count", "in 1..5000"),
        ("conv2d", {"count": 5001}, "count", "in 1..5000"),
        ("conv2d", {"seed": -1}, "seed", "an integer from 0"),
        ("conv2d", {"format": "png"}, "format", "npy, raw, hex, csv or c"),
        ("conv2d", {"dtype": "bfloat16"}, "format", "npy cannot hold bfloat16"),
        ("conv2d", {"dtype": "int8"}, "dtype", "set dialect to tflite"),
        ("conv2d", {"dtype": "float16|float32"}, "dtype", "one type"),
        ("conv2d", {"precision": "tf32"}, "precision", "must be exact"),
        ("conv2d", {"paddin": 2}, "paddin", "did you mean padding"),
        ("conv2d", {"channels": 2}, "channels", "did you mean in_channels"),
        ("conv2d", {"size": "1-4"}, "size", "a range such as 1..4"),
        ("conv2d", {"strides": "3..1"}, "strides", "a range from low to high"),
        ("conv2d", {"strides": "1|"}, "strides", "on both sides"),
        ("conv2d", {"padding": "SAME|VALDI"}, "padding", "VALDI"),
        ("conv2d", {"groups": 3, "in_channels": "4|8"}, "groups", "do not divide into 3 groups"),
        ("conv2d", {"kernel_size": "1|9", "size": "1..4", "padding": "VALID"}, "kernel_size", "no case can have kernel_size 9"),
        ("conv2d", {"batch": 2, "input": {"shape": [1, 4, 4, 3]}}, "batch", "another argument"),
        ("conv2d", {"dialect": "pytorch", "padding": "same", "stride": "2..3"}, "stride", "no case fits"),
        ("avg_pool2d", {"dilation": 2}, "dilation", "dilation is to be 2"),
        ("max_pool2d", {"input": {"low": 2, "high": 1}}, "input", "at most high"),
    ],
)  # fmt: skip
def test_a_request_that_nothing_satisfies(server, op, arguments, field, words):
    reply = server.post(f"{op}/vectors", **arguments)
    assert reply.status in (406, 422)
    assert reply.json["field"] == field and words in reply.json["error"], reply.json


def test_the_limit_on_tensors_holds_for_the_whole_suite():
    with Server("--max-tensor", "200K") as small:
        assert small.post("max_pool2d/vectors", count=2).status == 200
        reply = small.post("max_pool2d/vectors", count=5000)
    assert reply.status == 413 and "the suite's tensors" in reply.json["error"]


def test_a_suite_needs_no_body(server):
    reply = server.send("/v1/max_pool2d/vectors?count=2", b"")
    assert reply.status == 200 and reply.body == server.post("max_pool2d/vectors", count=2).body
