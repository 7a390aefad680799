"""Uploaded TFLite files. `make conformance` compares more of them with the real interpreter."""

import json

import numpy as np
import pytest

from support import plain, tflite_cases, wire
from support.tflite import Network, upload

ANSWERS = dict(json.loads(line) for line in tflite_cases.ANSWERS.read_text().splitlines())
X = np.random.default_rng(0).standard_normal((1, 6, 5, 2), "float32")
FILTER = np.random.default_rng(1).standard_normal((3, 3, 3, 2), "float32")


@pytest.mark.parametrize("name", tflite_cases.CASES)
def test_an_op_gives_the_interpreters_answer(server, name):
    case = tflite_cases.Case(name)
    names = [output.name for output in case.outputs]
    ours = upload(server, case.file, case.feeds, outputs=names).tensors
    for output, recorded in zip(names, ANSWERS[name], strict=True):
        mine, theirs = ours[output], wire.from_json(recorded)
        assert (mine.dtype, mine.shape) == (theirs.dtype, theirs.shape)
        allowed = 1e-5 * np.abs(theirs).max(initial=0) if mine.dtype.kind == "f" else 0
        assert np.abs(mine.astype(float) - theirs).max(initial=0) <= allowed


def convolution():
    net = Network()
    x = net.input("x", X.shape, signature=[-1, -1, -1, 2])
    return net, net.op("CONV_2D", [x, FILTER, None], "y", padding="SAME", stride_h=2)


def report(server, file, **shapes):
    shapes = {name: {"shape": shape} for name, shape in shapes.items()}
    return upload(server, file, {}, "pipeline/padding", **shapes).json["steps"]


def pads(step):
    return [[axis["before"], axis["after"]] for axis in step["padding"]["axes"]]


@pytest.mark.parametrize("form", [{}, {"old_codes": True}, {"weights_after": True}])
def test_a_free_size_in_each_form_of_file(server, form):
    net, y = convolution()
    for x, rows in (X, [0, 1]), (np.concatenate([X, -X])[:, :5], [1, 1]):
        op = plain.Op("conv", [3, 3], [2, 1], [1, 1], [rows, [1, 1]])
        expected = plain.run(op, np.moveaxis(x, -1, 1), np.moveaxis(FILTER, -1, 1))
        got = upload(server, net.write([y], **form), {"x": x}).output
        assert np.allclose(np.moveaxis(got, -1, 1), expected, atol=1e-5)
        assert pads(report(server, net.write([y], **form), x=x.shape)[0]) == [rows, [1, 1]]


@pytest.mark.parametrize("kind", ["2d-float32", "1d-int8"])
def test_a_wrapped_dilation_is_one_layer(server, kind):
    case = tflite_cases.Case(f"wrapped_dilation-{kind}")
    (step,) = report(server, case.file)
    factor = np.frombuffer(case.operators[0][1][1].data, "int32")[0]
    assert (step["name"], step["op"], pads(step)[1]) == ("y", "conv2d", [factor, factor])
    assert step["padding"]["axes"][1]["effective_kernel"] == 2 * factor + 1


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [
        ({}, [-2, -1, -1, 1, 1, 2]),
        ({"rounding": "single"}, [-1, -1, 0, 0, 1, 1]),
        ({"rounding": "float"}, [-2, -1, 0, 0, 0, 1]),
    ],
)
@pytest.mark.parametrize("op", ["CONV_2D", "FULLY_CONNECTED"])
def test_rounding_picks_another_runtimes_rule(server, op, rounding, expected):
    net, x = Network(), np.int8([-6, -3, -2, 1, 2, 5]).reshape(1, 1, 6, 1)
    one = net.constant(np.ones([1] * (4 if op == "CONV_2D" else 2), "int8"), scale=1)
    y = net.op(op, [net.input("x", x.shape, "int8", scale=1), one], scale=4)
    assert upload(server, net.write([y]), {"x": x}, **rounding).output.ravel().tolist() == expected


def test_a_list_may_have_the_quantized_axis_of_its_filter(server):
    net = Network()
    x = net.input("x", [2])
    levels = net.constant(np.int8([3, 4]), scale=[0.5, 2], axis=3)
    y = net.op("ADD", [x, net.op("DEQUANTIZE", [levels], dtype="float32")])
    assert upload(server, net.write([y]), {"x": np.float32([1, 1])}).output.tolist() == [2.5, 9]


@pytest.mark.parametrize(("op", "options"), [("LSTM", {}), ("CUSTOM", {"custom": "Boxes"})])
def test_another_op_is_reported_around_and_refused_by_name(server, op, options):
    net, y = convolution()
    odd = net.op(op, [y], "odd", shape=[1, 4, 4, 3], **options)
    file = net.write([net.op("MAX_POOL_2D", [odd], "z", filter_h=2, filter_w=2, padding="VALID")])
    steps = report(server, file, x=X.shape)
    assert [step["shape"] for step in steps] == [[1, 3, 5, 3], [1, 4, 4, 3], [1, 3, 3, 3]]
    reply = upload(server, file, {"x": X})
    assert reply.status == 422 and options.get("custom", op) in reply.json["error"]


@pytest.mark.parametrize(
    ("tensor", "change", "words"),
    [
        (1, {"data": bytes(8)}, "216 bytes, but has 8"),
        (1, {"shape": [3, -3, 3, 2]}, "negative size"),
        (1, {"shape": [2**31 - 1] * 4}, "but has 216"),
        (1, {"shape": [27, 2]}, "must have 4 axes"),
        (1, {"shape": [1] * 8}, "more than 7 axes"),
        (1, {"buffer": 99}, "outside the file"),
        (1, {"data": None}, "no earlier operator"),
        (1, {"index": 7}, "name tensor 7"),
        (1, {"index": -1}, "lacks its input 1"),
        (1, {"dtype": "int8", "scale": [1, 1]}, "do not fit its quantized axis"),
        (1, {"dtype": "int8", "scale": np.nan}, "not a positive number"),
        (1, {"dtype": "int8", "scale": 1, "zero_point": 128}, "outside its type"),
        (2, {"index": 0}, "values twice"),
        (2, {"dtype": "int8", "scale": 1}, "need scales"),
        (0, {"dtype": "bool"}, "the type bool"),
    ],
)
def test_a_false_tensor_is_refused(server, tensor, change, words):
    net, y = convolution()
    vars(net.tensors[tensor]).update(change)
    reply = upload(server, net.write([y]), {"x": X})
    assert reply.status == 422 and words in reply.json["error"]


def test_damage_is_never_a_crash(server):
    random = np.random.default_rng(0)
    for name in "transposed-int8", "subscripts-float32", "wrapped_dilation-1d-int8":
        case = tflite_cases.Case(name)
        assert "cut short" in upload(server, case.file[:-40], case.feeds).json["error"]
        for _ in range(60):
            file = bytearray(case.file)
            file[random.integers(8, len(file))] = random.choice([0, 1, 2, 3, 255])
            assert upload(server, bytes(file), case.feeds).status in (200, 400, 413, 422)
