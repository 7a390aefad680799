"""A model file's table of layers, with its marks and receptive fields, and its test vectors."""

import numpy as np
import pytest

from support import onnx, ports, suites

FILTER = np.ones((2, 2, 3, 3), "f")


def write(layers, shape=(1, 2, 8, 8)):
    net = onnx.Network()
    return net.write([layers(net, net.input("x", list(shape)))])


def report(server, model):
    return ports.post(server, "/padding", model=model).json["steps"]


def marks_of(step):
    return [entry["mark"] for entry in step["marks"]]


def pad(net, x, before, after, **attributes):
    return net.op("Pad", [x, [0, 0, before, before, 0, 0, after, after]], **attributes)


def pool(net, x, op="MaxPool", **attributes):
    return net.op(op, [x], **{"kernel_shape": [3, 3], "strides": [2, 2]} | attributes)


def conv(net, x, **attributes):
    return net.op("Conv", [x, FILTER], "y", "conv", **attributes)


# ---- Marks ----


def test_one_same_reads_alike(server):
    spellings = [
        lambda net, x: conv(net, x, strides=[2, 2], auto_pad="SAME_UPPER"),
        lambda net, x: conv(net, x, strides=[2, 2], pads=[0, 0, 1, 1]),
        lambda net, x: conv(net, pad(net, x, 0, 1), strides=[2, 2]),
    ]
    tables = {ports.post(server, "/padding", "format=text", model=write(s)).body for s in spellings}
    assert len(tables) == 1
    row = tables.pop().decode().splitlines()[1]
    assert " ".join(row.split()) == "conv conv2d [1, 2, 4, 4] 0,1 0,1 3 2 0 US"


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        (lambda net, x: conv(net, x, pads=[1] * 4), []),
        (lambda net, x: conv(net, x, auto_pad="SAME_UPPER"), []),
        (lambda net, x: conv(net, x, pads=[2, 2, 0, 0]), ["uneven"]),
        (lambda net, x: conv(net, pad(net, x, 1, 1, mode="reflect")), ["fill"]),
        (lambda net, x: pool(net, x), ["dropped"]),
        (lambda net, x: pool(net, x, ceil_mode=1), ["overhang"]),
        (lambda net, x: pool(net, x, "AveragePool", pads=[1] * 4), ["divisor"]),
        (lambda net, x: pool(net, x, pads=[1] * 4), []),
        (lambda net, x: pool(net, pad(net, x, 1, 1)), ["zero_pad"]),
        (lambda net, x: pool(net, pad(net, net.op("Relu", [x]), 1, 1)), ["harmless_zero_pad"]),
    ],
)
def test_marks(server, layers, expected):
    step = report(server, write(layers))[-1]
    assert marks_of(step) == expected
    call = step["call"]
    shapes = {name: call[name] for name in ("input", "filter") if name in call}
    again = server.post(
        f"{call['op']}/padding", dialect=call["dialect"], **call["arguments"], **shapes
    )
    assert again.padding["axes"] == step["padding"]["axes"]
    assert again.padding["fill"] == step["padding"]["fill"]


# ---- Receptive fields ----


def resize(net, x, scale, **attributes):
    return net.op("Resize", [x, None, np.array([1, 1, scale, scale], "f")], **attributes)


def through_transposes(net, x):
    x = net.op("Relu", [net.op("Transpose", [conv(net, x, strides=[2, 1])], perm=[0, 3, 2, 1])])
    return net.op("Conv", [net.op("Transpose", [x], perm=[0, 3, 2, 1]), FILTER], pads=[1, 0, 0, 1])


def skip_connection(mode, **attributes):
    def layers(net, x):
        coarse = resize(net, pool(net, x, "AveragePool", pads=[1] * 4), 2, mode=mode, **attributes)
        return net.op("Concat", [x, coarse], axis=1)

    return layers


def shuffled(net, x):
    x = net.op("Reshape", [conv(net, x, pads=[1] * 4), [1, 2, 1, 16, 16]])
    return net.op("Reshape", [net.op("Transpose", [x], perm=[0, 2, 1, 3, 4]), [1, 2, 16, 16]])


@pytest.mark.parametrize(
    "layers",
    [
        through_transposes,
        shuffled,
        skip_connection(
            "nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        ),
        skip_connection("linear"),
        skip_connection("linear", coordinate_transformation_mode="align_corners"),
        lambda net, x: net.op("Slice", [conv(net, x), [3, -9], [99, 99], [2, 3], [2, 1]]),
        lambda net, x: net.op("DepthToSpace", [net.op("Concat", [x, x], axis=1)], blocksize=2),
    ],
)
def test_a_field_holds_every_cell_that_matters_and_few_more(server, layers):
    """Image i has ones in row i or in column i, so an output shows whether it reads them."""
    size = 16
    model = write(layers, (1, 2, size, size))
    field = report(server, model)[-1]["receptive_field"]
    for axis in range(2):
        reached = []
        for i in range(size):
            x = np.zeros((1, 2, size, size), "f")
            np.moveaxis(x, 2 + axis, 0)[i] = 1
            y = ports.post(server, "", "format=npy", model=model, input=x).output
            reached += [(i, j) for j in np.flatnonzero(y.any(axis=(0, 1, 3 - axis)))]
        places = [i - field["offset"][axis] - j * field["stride"][axis] for i, j in reached]
        assert -1e-6 <= min(places) <= 1
        assert -1e-6 <= field["size"][axis] - 1 - max(places) <= 1


def test_fields_that_are_whole_or_absent(server):
    def gated(net, x):
        x = conv(net, x)
        return net.op("Mul", [net.op("ReduceMean", [x], axes=[2, 3]), x])

    field = report(server, write(gated))[-1]["receptive_field"]
    assert (
        field["offset"][0] + 5 * field["stride"][0] <= 0
        and field["offset"][0] + field["size"][0] >= 8
    )
    flat, dense = report(server, ports.as_onnx())[-2:]
    assert flat["receptive_field"] is None and dense["receptive_field"]["stride"] == [0, 0]
    steps = report(server, write(lambda net, x: net.op("Relu", [net.op("Loop", [conv(net, x)])])))
    assert [step["receptive_field"] is None for step in steps] == [False, True, True]


# ---- Vectors ----


@pytest.mark.parametrize(
    "model", [ports.as_onnx(prefix="../*/"), ports.as_tflite()], ids=["onnx", "tflite"]
)
def test_vectors_are_the_layers_and_replay(server, model):
    reply = ports.post(server, "/vectors", model=model)
    cases, steps = suites.cases_of(reply), report(server, model)
    assert all(name.startswith("case_") and ".." not in name for name in suites.files_of(reply))
    assert [case.request["name"] for case in cases] == [step["name"] for step in steps]
    for case, step in zip(cases, steps, strict=True):
        source = case.reply["inputs_from"][0]
        assert source is None or np.array_equal(case.tensors["input"], cases[source].output)
        assert not step["padding"] or np.array_equal(case.post(server).output, case.output)
    whole = ports.post(server, "", "format=npy", model=model, input=cases[0].tensors["input"])
    assert np.allclose(whole.output, cases[-1].output, atol=1e-4)
    assert cases[-1].tensors["filter"].size == ports.DENSE.size


def test_the_tolerance_of_a_large_layer_admits_an_honest_sum(server):
    random, net = np.random.default_rng(0), onnx.Network()
    w = random.normal(size=(64, 512, 1, 1)).astype("float32")
    x = random.normal(size=(1, 512, 32, 32)).astype("float32")
    x[..., 19, 7] *= 1000  # A sample of the windows must not miss this one.
    model = net.write([net.op("Conv", [net.input("x", x.shape), w])])
    (case,) = suites.cases_of(ports.post(server, "/vectors", model=model, input=x))
    plain = sum(w[:, i] * x[:, i : i + 1] for i in range(512))
    assert abs(plain - case.output).max() < case.reply["tolerance"] < 1e-4 * abs(plain).max()
