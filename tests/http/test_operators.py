"""The operators that ONNX files and JSON steps share."""

import re

import numpy as np
import pytest

from support import operators, wire
from support.operators import CASES, X, draw
from support.server import ROOT

each_case = pytest.mark.parametrize(
    ("op", "op_type", "operands", "attributes", "expected"), CASES, ids=[case[0] for case in CASES]
)


def check(output, expected):
    assert output.shape == expected.shape and output.dtype.kind == expected.dtype.kind
    np.testing.assert_allclose(output, expected, rtol=2e-5, atol=2e-6)


@each_case
def test_a_node_gives_numpys_answer(server, op, op_type, operands, attributes, expected):
    for shape in (X.shape, ["n", 4, "h", "w"]):
        parts = {"model": operators.as_file(op_type, operands, attributes, shape)}
        reply = server.send("/v1/pipeline", *wire.to_multipart(parts | {"x": wire.to_npy(X)}))
        check(reply.output, expected)


@each_case
def test_a_step_gives_numpys_answer(server, op, op_type, operands, attributes, expected):
    step = operators.as_step(op, operands, attributes)
    reply = server.post("pipeline", dialect="onnx", input=X, steps=[step])
    check(reply.output, expected)
    assert reply.json["steps"][0]["op"] == op


def test_the_manual_lists_every_operator():
    sources = "".join(path.read_text() for path in (ROOT / "api/models/operators").glob("*.c"))
    rows = re.findall(r'^ +(?:\{|[A-Z]+\()"(\w+)", "([A-Z]\w+)"(.*)', sources, re.MULTILINE)
    steps = {name for name, _, rest in rows if not re.search("only_in_files|MICROSOFT", rest)}
    assert steps == {case[0] for case in CASES} | {"dense", "dequantize"}
    manual = (ROOT / "docs/models.md").read_text()
    assert [name for name in steps if f"`{name}`" not in manual] == []


def test_a_u_net_can_be_written(server):
    x, w, mix = draw(1, 6, 8, 2), draw(1, 1, 2, 3), draw(1, 1, 8, 4)
    steps = [
        {"name": "skip", "op": "conv2d", "filter": w},
        {"op": "max_pool2d", "ksize": 2, "strides": 2},
        {"op": "resize", "scales": 2},
        {"op": "concat", "other": ["skip", "input"]},
        {"op": "conv2d", "filter": mix},
        {"op": "softmax"},
    ]
    skip = x @ w[0, 0]
    enlarged = skip.reshape(1, 3, 2, 4, 2, 3).max((2, 4)).repeat(2, 1).repeat(2, 2)
    expected = operators.softmax(np.concatenate([enlarged, skip, x], -1) @ mix[0, 0], -1)
    check(server.post("pipeline", input=x, steps=steps).output, expected)


def test_a_classifier_can_be_written(server):
    w, bias = draw(7, 4), draw(7)
    dense = {"op": "dense", "filter": "w", "bias": bias, "transB": True}
    pools = {
        "pytorch": [{"op": "global_avg_pool"}, {"op": "flatten"}],
        "tensorflow": [{"op": "global_avg_pool", "keepdims": False}],
    }
    for dialect, pool in pools.items():
        steps = [*pool, dense, {"op": "relu"}, {"op": "add", "other": 1}]
        reply = server.post(
            "pipeline", dialect=dialect, data_format="NCHW", input=X, w=w, steps=steps
        )
        check(reply.output, np.maximum(X.mean((2, 3)) @ w.T + bias, 0) + 1)


def test_axes_are_those_that_the_user_sees(server):
    plane = draw(3, 4)

    def run(*steps):
        return server.post("pipeline", input=plane, steps=steps).output

    doubled = {"op": "conv2d", "filter": [[2]]}
    check(run({"op": "softmax", "axis": 0}, doubled), 2 * operators.softmax(plane, 0))
    check(run({"op": "concat", "other": "input", "axis": 1}, doubled), 2 * np.tile(plane, 2))
    check(run({"op": "concat", "other": "input"}), np.stack([plane, plane], -1))
    check(run({"op": "resize", "sizes": [6, 4]}), plane.repeat(2, 0))
    check(run({"op": "split", "axis": 1, "part": 1}), plane[:, 2:])
    check(run({"op": "transpose"}), plane.T)


def test_a_size_can_follow_another_step(server):
    steps = [
        {"name": "size", "op": "shape", "start": 2},
        {"op": "avg_pool2d", "input": "input", "kernel_shape": [3, 5]},
        {"op": "resize", "sizes": "size"},
    ]
    output = server.post("pipeline", dialect="onnx", input=X, steps=steps).output
    check(output, np.broadcast_to(X.mean((2, 3), keepdims=True), X.shape))


def test_steps_can_be_quantized(server):
    w = np.array([[[[2]], [[-3]], [[1]], [[4]]]], "int8")
    scales = {"input_scale": 0.25, "filter_scale": 0.5, "output_scale": 0.125}
    steps = [
        {"op": "quantize", "scale": 0.25, "output_dtype": "int8"},
        {"op": "conv2d", "filter": w, **scales},
        {"op": "dequantize", "scale": 0.125},
    ]
    sums = (np.round(X * 4) * w).sum(1, keepdims=True)
    check(server.post("pipeline", dialect="onnx", input=X, steps=steps).output, sums / 8)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"op": "softmax", "dim": 1}, 'softmax takes axis, not "dim"'),
        ({"op": "softmax", "axis": 4}, "no axis 4"),
        ({"op": "Gemm"}, "did you mean dense?"),
        ({"op": "concat"}, "needs other"),
        ({"op": "resize"}, "either scales or sizes"),
        ({"op": "reshape", "shape": "input"}, "depends on the values of an input"),
        ({"op": "split", "part": 2}, "no part 2"),
        ({"op": "dense", "filter": [[1]]}, "2 axes"),
    ],
)
def test_a_mistake_is_named(server, step, words):
    reply = server.post("pipeline", input=X, steps=[step])
    assert reply.status == 422 and reply.json["field"].startswith("steps[0]")
    assert words in reply.json["error"]
