"""ONNX files: how they store weights, spell padding and compute shapes, and how they go wrong."""

import base64
import random
import subprocess

import numpy as np
import pytest

from support import onnx, pictures, wire
from support.onnx import Network
from support.operators import draw, single, softmax
from support.server import BINARY

X, W, BIAS = draw(1, 3, 8, 8), draw(4, 3, 3, 3), draw(4)


def post(server, file, route="", **fields):
    """Arrays and bytes are parts of the form, and the other fields go in the query."""
    parts = {k: wire.to_npy(v) if isinstance(v, np.ndarray) else v for k, v in fields.items()}
    query = {k: parts.pop(k) for k in list(parts) if not isinstance(parts[k], bytes)}
    body = wire.to_multipart({"model": file} | parts)
    return server.send(f"/v1/pipeline{route}?{wire.to_query(query)}", *body)


def refusal(reply, status=422):
    assert reply.status == status, reply.body
    return reply.json["error"]


def one_node(op_type, operands=(), shape=X.shape, opset=17, **attributes):
    net = Network(opset)
    return net.write([net.op(op_type, [net.input("x", shape), *operands], "y", **attributes)])


def convolved(server, x=X, w=W, **arguments):
    return server.post("conv2d", dialect="onnx", input=x, filter=w, **arguments).output


def close(ours, expected, tolerance=1e-5):
    assert ours.shape == expected.shape
    np.testing.assert_allclose(ours, expected, rtol=tolerance, atol=tolerance)


def pads_of(step):
    return [[axis["before"], axis["after"]] for axis in step["padding"]["axes"]]


def classifier(storage="raw"):
    net = Network(storage=storage)
    y = net.op("Conv", [net.input("photo", ["n", 3, 8, 8]), W, BIAS], "map", "stem", pads=[1] * 4)
    y = net.op("GlobalAveragePool", [net.op("Relu", [y], "features")])
    net.op("Softmax", [net.op("Flatten", [y], "logits")], "scores")
    return net


# ---- Weights ----


@pytest.mark.parametrize("storage", ["raw", "typed", "net.data"])
def test_weights_may_be_stored_in_any_way(server, storage):
    net = classifier(storage)
    data = {"model_data": net.data} if net.data else {}
    logits = np.maximum(convolved(server, bias=BIAS, pads=1), 0).mean((2, 3))
    close(post(server, net.write(["scores"]), input=X, **data).output, softmax(logits, 1))


@pytest.mark.parametrize("dtype", sorted(onnx.TYPES.keys() - {"bool"}))
def test_typed_lists_hold_every_type(server, dtype):
    values = np.array([1, -100, 100]).astype(dtype)
    net = Network(storage="typed")
    file = net.write([net.op("Concat", [net.input("x", [1], dtype), values], axis=0)])
    assert post(server, file, x=values[:1]).output.tolist() == [1, *values.tolist()]


def test_old_files_list_weights_as_inputs_and_nodes_come_in_any_order(server):
    net = Network(opset=9)
    net.input(net.constant(W, "w"), W.shape)
    net.op("Conv", [net.input("x", X.shape), "w", "bias"], "y")
    net.op("Identity", ["copy"], "bias")
    net.op("Constant", [], "copy", value=BIAS)
    reply = post(server, net.write(["y"]), input=X)
    close(reply.output, convolved(server, bias=BIAS))
    assert [step["op"] for step in reply.json["steps"]] == ["conv2d"]


def test_float16_weights_and_layers(server):
    net = Network()
    y = net.op("Conv", [net.op("Cast", [net.input("x", X.shape)], to=10), W.astype("float16")])
    close(post(server, net.write([net.op("Cast", [y], to=1)]), x=X).output, convolved(server), 2e-2)


def test_external_data_is_needed_only_to_run(server):
    net = classifier("net.data")
    file = net.write(["scores"])
    assert post(server, file, "/padding").json["steps"][0]["shape"] == [1, 4, 8, 8]
    assert "net.data; send that as model_data" in refusal(post(server, file, input=X))
    assert "past the end" in refusal(post(server, file, input=X, model_data=net.data[1:]), 400)
    whole = classifier().write(["scores"])
    assert "takes no model_data" in refusal(post(server, whole, input=X, model_data=net.data))


@pytest.mark.parametrize("location", ["net.data", "./net.data", "../net.data", "ABSOLUTE"])
def test_only_a_file_beside_the_model_is_opened(server, tmp_path, location):
    folder = tmp_path / "model"
    folder.mkdir()
    net = classifier(location.replace("ABSOLUTE", str(tmp_path / "net.data")))
    for path in (folder / "net.data", tmp_path / "net.data"):
        path.write_bytes(net.data)
    (folder / "net.onnx").write_bytes(net.write(["scores"]))
    command = [BINARY, "run", folder / "net.onnx", "--input.shape", "1,3,8,8", "--input.fill", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    is_beside = location in ("net.data", "./net.data")
    assert done.returncode == 0 if is_beside else "in a file beside it" in done.stderr
    assert "model_data" in refusal(post(server, net.write(["scores"]), input=X))


# ---- Inputs and outputs ----


def test_inputs_and_outputs_go_by_name(server):
    net = Network()
    a, b = net.input("a:0", [2]), net.input("b", [], "int64")
    net.op("Add", [a, net.op("Cast", [b], "as float", to=1)], "sum")
    file = net.write(["sum", net.op("Neg", [a], "minus", "negation")])
    feeds = {"a:0": single([1, 2]), "b": np.array(3)}
    first = post(server, file, **feeds).json
    assert first["output"]["data"] == [4, 5] and "outputs" not in first
    for name in ("minus", "negation"):
        assert post(server, file, outputs=name, **feeds).json["outputs"][name]["data"] == [-1, -2]
    every = post(server, file, outputs="*", format="npz", **feeds).tensors
    assert list(every) == ["output", "as float", "sum", "minus"] and every["as float"] == 3
    assert "the name of an output" in refusal(post(server, file, outputs="none", **feeds))
    assert "needs the input b" in refusal(post(server, file, **{"a:0": feeds["a:0"]}))
    assert 'takes a:0, b and outputs, not "input"' in refusal(post(server, file, input=X))


def test_an_input_must_fit_the_file(server):
    file = classifier().write(["scores"])
    assert post(server, file, photo=draw(5, 3, 8, 8)).output.shape == (5, 4)
    assert "[-1, 3, 8, 8] (NCHW), got [1, 3, 8, 9]" in refusal(
        post(server, file, input=draw(1, 3, 8, 9))
    )
    assert "needs an input" in refusal(post(server, one_node("Relu", shape=[1, "n"]), "/padding"))


def test_a_model_may_be_in_json(server):
    encoded = base64.b64encode(one_node("Neg")).decode()
    close(server.post("pipeline", model={"b64": encoded}, input=X).output, -X)
    assert "must be a file" in refusal(server.post("pipeline", model="net.onnx", input=X))


@pytest.mark.parametrize("transposes", [False, True])
def test_a_picture_takes_the_layout_of_the_input(server, transposes):
    pixels = np.random.default_rng(0).integers(0, 256, (5, 6, 3), "uint8")
    net = Network()
    x = net.input("x", [1, "h", "w", 3] if transposes else [1, 3, "h", "w"])
    x = net.op("Transpose", [x], perm=[0, 3, 1, 2]) if transposes else x
    file = net.write([net.op("Conv", [x, np.eye(3, dtype="float32")[..., None, None]])])
    output = post(server, file, input=pictures.to_png(pixels)).output
    assert np.array_equal(output[0].transpose(1, 2, 0), pixels)


def test_names_stay_text(server):
    net = Network()
    net.op("Relu", [net.input("x", [1])], b'"\\\x1b\xff\xc3\xa9')
    reply = post(server, net.write([b'"\\\x1b\xff\xc3\xa9']), input=single([1]), outputs="*")
    assert list(reply.json["outputs"]) == [reply.json["steps"][0]["name"]] == ["____é"]


def test_an_input_may_have_the_name_of_an_argument(server):
    net = Network()
    file = net.write([net.op("Sub", [net.input("steps", [1]), net.input("image", [1])])])
    reply = post(server, file, **{"inputs/steps": single([5]), "image": single([2])})
    assert reply.output.tolist() == [3]


# ---- Padding and shapes ----


def same_by_arithmetic(net, x):
    """Works out the padding from the input's size, as timm's ports of TensorFlow models do."""
    size = net.op("Cast", [net.op("Shape", [x], start=2)], to=1)
    outputs = net.op("Ceil", [net.op("Div", [size, single(2)])])
    covered = net.op("Add", [net.op("Mul", [outputs, single(2)]), single(1)])
    total = net.op("Cast", [net.op("Sub", [covered, size])], to=7)
    before = net.op("Div", [total, np.array(2)])
    amounts = net.op("Concat", [[0, 0], before, [0, 0], net.op("Sub", [total, before])], axis=0)
    return net.op("Conv", [net.op("Pad", [x, amounts]), W], strides=[2, 2])


SAME = {
    "auto_pad": lambda net, x: net.op("Conv", [x, W], strides=[2, 2], auto_pad="SAME_UPPER"),
    "pads": lambda net, x: net.op("Conv", [x, W], strides=[2, 2], pads=[0, 1, 1, 1]),
    "node": lambda net, x: net.op(
        "Conv", [net.op("Pad", [x, [0, 0, 0, 1, 0, 0, 1, 1]]), W], strides=[2, 2]
    ),
    "both": lambda net, x: net.op(
        "Conv", [net.op("Pad", [x, [0, 0, 0, 1, 0, 0, 0, 1]]), W], strides=[2, 2], pads=[0, 0, 1, 0]
    ),
    "arithmetic": same_by_arithmetic,
}


@pytest.mark.parametrize("spelling", SAME)
@pytest.mark.parametrize("shape", [[1, 3, 8, 7], ["n", 3, "h", "w"]])
def test_every_spelling_of_same_is_reported_alike(server, spelling, shape):
    net, x = Network(), draw(1, 3, 8, 7)
    reply = post(server, net.write([SAME[spelling](net, net.input("x", shape))]), x=x)
    close(reply.output, convolved(server, x, strides=2, auto_pad="SAME_UPPER"))
    (step,) = reply.json["steps"]
    assert (step["op"], pads_of(step)) == ("conv2d", [[0, 1], [1, 1]])
    assert [axis["input"] for axis in step["padding"]["axes"]] == [8, 7]


@pytest.mark.parametrize(
    ("options", "ops"),
    [
        ({}, ["max_pool2d"]),
        ({"pads": [1] * 4}, ["pad", "max_pool2d"]),
        ({"ceil_mode": 1}, ["pad", "max_pool2d"]),
    ],
)
def test_zeros_before_a_max_pool_are_not_its_own_padding(server, options, ops):
    net, x = Network(), -np.abs(X)
    padded = net.op("Pad", [net.input("x", X.shape), [0, 0, 1, 1] * 2])
    pool = {"kernel_shape": [3, 3], "strides": [2, 2]} | options
    reply = post(server, net.write([net.op("MaxPool", [padded], **pool)]), x=x)
    zeros = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    close(reply.output, server.post("max_pool2d", dialect="onnx", input=zeros, **pool).output)
    first = reply.json["steps"][0]
    assert [step["op"] for step in reply.json["steps"]] == ops
    assert first["padding"]["fill"] == 0 and pads_of(first) == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    ("op_type", "opset", "operands", "attributes", "expected"),
    [
        ("Slice", 9, [], {"starts": [1], "ends": [2**63 - 1], "axes": [2]}, X[:, :, 1:]),
        ("Clip", 10, [], {"min": -0.5, "max": float("inf")}, np.maximum(X, -0.5)),
        ("Clip", 11, [single(1), single(0.5)], {}, np.full_like(X, 0.5)),
        ("Pad", 10, [], {"pads": [0] * 7 + [1], "value": 7.0}, np.insert(X, 8, 7, 3)),
        ("Squeeze", 11, [], {"axes": [0]}, X[0]),
        ("Unsqueeze", 11, [], {"axes": [0]}, X[None]),
        ("ReduceMean", 17, [], {"axes": [1], "keepdims": 0}, X.mean(1)),
        ("Softmax", 11, [], {}, softmax(X, (1, 2, 3))),
        ("Upsample", 9, [single([1, 1, 2, 1])], {}, X.repeat(2, 2)),
        ("Resize", 10, [single([1, 1, 1, 0.625])], {}, X[..., [0, 2, 4, 5, 7]]),
        ("Resize", 11, [single([]), single([]), [1, 3, 8, 16]], {}, X.repeat(2, 3)),
        ("Sum", 9, ["x", "x"], {}, 3 * X),
        ("Dropout", 13, [single(0.5), np.array(False)], {}, X),
    ],
)
def test_each_opset_has_its_own_forms(server, op_type, opset, operands, attributes, expected):
    close(
        post(server, one_node(op_type, operands, opset=opset, **attributes), x=X).output, expected
    )


def test_gemm_scales_and_transposes(server):
    a, b, c = draw(3, 2), draw(4, 3), draw(2, 1)
    file = one_node("Gemm", [b, c], a.shape, alpha=0.5, beta=2.0, transA=1, transB=1)
    close(post(server, file, x=a).output, a.T @ b.T / 2 + 2 * c)


def test_a_pool_gives_indices_to_an_unpooling(server):
    net, window = Network(), {"kernel_shape": [2, 2], "strides": [2, 2]}
    pooled = net.op("MaxPool", [net.input("x", X.shape)], ["maxima", "places"], **window)
    largest = X.reshape(1, 3, 4, 2, 4, 2).max((3, 5)).repeat(2, 2).repeat(2, 3)
    close(
        post(server, net.write([net.op("MaxUnpool", pooled, **window)]), x=X).output,
        X * (largest == X),
    )


# ---- Quantized files ----

Q = np.random.default_rng(1).integers(0, 256, X.shape, "uint8")
QW = np.random.default_rng(2).integers(-127, 128, W.shape, "int8")
QBIAS = np.array([5, -700, 90, 0], "int32")
IN, OUT = [single(0.5), np.array(120, "uint8")], [single(16), np.array(130, "uint8")]
FILTER = [single([0.25, 0.125, 0.0625, 0.125]), np.zeros(4, "int8")]


def requantized(real):
    return np.clip(np.round(real / 16) + 130, 0, 255).astype("uint8")


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_quantized_convolution_is_exact(server, form):
    net = Network()
    x = net.input("x", X.shape, "uint8")
    if form == "QOperator":
        y = net.op("QLinearConv", [x, *IN, QW, *FILTER, *OUT, QBIAS], pads=[1] * 4)
    else:
        operands = [[x, *IN], [QW, *FILTER], [QBIAS, FILTER[0] / 2]]
        y = net.op(
            "Conv", [net.op("DequantizeLinear", each, axis=0) for each in operands], pads=[1] * 4
        )
        y = net.op("QuantizeLinear", [y, *OUT])
    sums = convolved(server, Q - 120.0, QW * 1.0, bias=QBIAS * 1.0, pads=1)
    expected = requantized(sums * FILTER[0][:, None, None] / 2)
    assert np.array_equal(post(server, net.write([y]), x=Q).output, expected)
    other = post(server, net.write([y]), x=Q, rounding="double")
    if form == "QDQ":
        assert "rounding applies to" in refusal(other)
    else:
        assert np.abs(other.output.astype(int) - expected).max() == 1


def test_onnx_runtimes_own_quantized_ops(server):
    net, real, own = Network(), (Q - 120.0) / 2, {"domain": "com.microsoft"}
    x = [net.input("x", X.shape, "uint8"), *IN]
    rows, w = net.op("Reshape", ["x", [-1, 8]]), QW.reshape(4, -1)[:, :8]
    expected = {
        net.op("QLinearAdd", [*x, *x, *OUT], **own): 2 * real,
        net.op("QLinearMul", [*x, *x, *OUT], **own): real**2,
        net.op("QLinearConcat", [*OUT, *x, *x], axis=0, **own): np.concatenate([real, real]),
        net.op("QLinearGlobalAveragePool", [*x, *OUT], **own): real.mean((2, 3), keepdims=True),
        net.op("QGemm", [rows, *IN, w, *FILTER, QBIAS, *OUT], transB=1, **own): (
            real.reshape(-1, 8) @ w.T + QBIAS / 2
        )
        * FILTER[0],
    }
    outputs = post(server, net.write(list(expected)), x=Q, outputs="*", format="npz").tensors
    for name, values in expected.items():
        assert np.array_equal(outputs[name], requantized(values)), name


# ---- Pads that lie before transposes and reshapes ----


@pytest.mark.parametrize(
    ("shape", "reads_pad_twice", "expected"),
    [([1, 1, 12, 3], False, [3, 1]), ([1, 1, 12, 3], True, [0, 0]), ([1, 2, 6, 3], False, [0, 0])],
)
def test_a_pad_reaches_its_window_through_moved_axes(server, shape, reads_pad_twice, expected):
    net = Network()
    padded = net.op("Pad", [net.input("x", [1, 8, 3]), [0, 3, 0, 0, 1, 0]])
    y = net.op("Transpose", [net.op("Reshape", [padded, shape])], perm=[0, 3, 1, 2])
    file = net.write([net.op("Conv", [y, W[:, :, :1]]), *[padded] * reads_pad_twice])
    window = post(server, file, "/padding").json["steps"][-1]
    before_after = [[0, 0], expected]
    assert pads_of(window) == before_after
    call = window["call"]
    tensors = {name: call[name] for name in ("input", "filter")}
    alone = server.post("conv2d/padding", dialect="onnx", **tensors, **call["arguments"])
    assert alone.pads == before_after and alone.json["output"]["shape"] == window["shape"]


# ---- What cannot run ----


@pytest.mark.parametrize("op_type", ["Cos", "Declared", "Mystery"])
def test_padding_is_reported_around_an_op_that_cannot_run(server, op_type):
    net = Network()
    y = net.op("Conv", [net.input("x", X.shape), W], "before", pads=[1] * 4)
    y = net.op(op_type, [y], "odd", "culprit", body=b"")
    if op_type == "Declared":
        net.declare("odd", [1, 4, 8, 8])
    file = net.write([net.op("MaxPool", [y], kernel_shape=[2, 2], auto_pad="SAME_LOWER")])
    first, odd, last = post(server, file, "/padding").json["steps"]
    assert pads_of(first) == [[1, 1]] * 2 and odd["op"] == op_type
    assert last["padding"] is None if op_type == "Mystery" else pads_of(last) == [[1, 0]] * 2
    message = f"node culprit ({op_type}): samepad does not compute the op {op_type}"
    assert refusal(post(server, file, x=X)) == message
    assert post(server, net.write(["before", "odd"]), x=X).status == 200


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (one_node("Relu", gain=2.0), 'node y (Relu): Relu takes no arguments, not "gain"'),
        (one_node("Conv", [W], activation="relu"), 'not "activation"'),
        (one_node("Conv", [W], pads=[1, 1]), "(Conv): pads must be a list of 4"),
        (one_node("Conv", [W[:, :2]]), "the input has 3 channels"),
        (one_node("Conv", ["x"]), "the filter depends on the values of an input"),
        (one_node("Conv"), "(Conv): it needs W"),
        (one_node("Relu", ["x"]), "takes at most 1"),
        (one_node("Resize", [None, single([1] * 4)], mode="area"), "mode must be"),
        (one_node("Cast", to=9), "(Cast): samepad does not compute in bool"),
        (one_node("BatchNormalization", [BIAS[:3]] * 4, training_mode=1), "training_mode"),
        (one_node("Reshape", [[5, 5]]), "node y (Reshape): "),
        (one_node("Relu", domain="org.example"), "the op org.example.Relu"),
        (one_node("Relu", opset=6), "opset 6"),
        (one_node("Relu", shape=None), "must declare a shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_change_the_result_is_refused_by_name(server, file, words):
    reply = post(server, file, x=X)
    assert words in refusal(reply) and reply.json["field"] == "model"


def test_a_graph_must_hold_together(server):
    assert "computed from itself" in refusal(post(server, one_node("Add", ["y"])), 400)
    assert '"z" is read, but' in refusal(post(server, one_node("Add", ["z"])), 400)
    net = Network()
    net.op("Relu", [net.input("x", [1])], "x")
    assert "defined twice" in refusal(post(server, net.write(["x"])), 400)
    net = Network()
    net.initializers.append(onnx.tensor(W, "w", {9: W.tobytes()[4:]}))
    file = net.write([net.op("Conv", [net.input("x", X.shape), "w"])])
    assert "432 bytes, but has 428" in refusal(post(server, file), 400)
    for packed in (b"\1", b"\1\2\3", b"\1\x80"):
        net.initializers = [onnx.tensor(np.zeros(2, "int8"), "w", {5: packed})]
        assert "another number of values" in refusal(post(server, net.write(["w"])), 400)


def test_limits(server):
    net = Network()
    net.nodes = [b""] * 16385
    assert "16385 nodes" in refusal(post(server, net.write([])), 413)
    net.nodes = [b""] * 400_000
    assert "more parts" in refusal(post(server, net.write([])), 413)

    net = Network()
    huge = net.op("ReduceSum", [net.op("ConstantOfShape", [[2**20, 2**20]])], keepdims=0)
    file = net.write([net.op("Add", [net.input("x", X.shape), huge])])
    assert post(server, file, "/padding").status == 200 and post(server, file, x=X).status == 413

    nested = b""
    for _ in range(3000):
        nested = onnx.message({1: onnx.message({4: "If", 5: onnx.attribute("body", nested)})})
    assert "the op If" in refusal(post(server, one_node("If", then_branch=nested), x=X))


def test_a_damaged_file_gets_an_error(server):
    net, r = classifier(), random.Random(0)
    file = net.write([same_by_arithmetic(net, "photo"), "scores"])
    assert "neither an ONNX file" in refusal(post(server, wire.to_npy(X)), 400)
    for length in range(8, len(file), 97):
        assert "cut short" in refusal(post(server, file[:length], input=X), 400)
    statuses = set()
    for _ in range(300):
        damaged = bytearray(file)
        damaged[r.randrange(len(file))] = r.choice([0, 1, 255, r.randrange(256)])
        statuses.add(post(server, bytes(damaged), input=X, outputs="*").status)
    assert {200, 400, 422} <= statuses <= {200, 400, 413, 422}
