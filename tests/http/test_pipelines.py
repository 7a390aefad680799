import itertools
import json
import random

import numpy as np
import pytest

from support import calls, networks, wire
from support.server import Server

IMAGE = np.arange(20, dtype="float32").reshape(4, 5)
POOL = {"op": "max_pool2d", "ksize": 2}


def draw_chain(r, call, y):
    """Steps to follow the call, and their result in NumPy."""
    steps, spatial = [], tuple(range(1, y.ndim - 1) if call.channels_last else range(2, y.ndim))
    per_channel = [1 if axis in (0, *spatial) else size for axis, size in enumerate(y.shape)]
    first, floats = y, y.dtype.kind == "f"
    for op in r.choices(
        ["add", "subtract", "relu", "clip", "pad", *["batch_norm"] * 2 * floats], k=r.randint(1, 4)
    ):
        step = {"op": op}
        if op in ("add", "subtract"):
            other = calls.draw_values(r, r.choice([y.shape, per_channel, ()]), y.dtype, "whole")
            step["other"] = other if other.ndim else other.item()
            if first.shape == y.shape and r.random() < 0.3:
                step["other"], other = "first", first
            y = y + other if op == "add" else y - other
        elif op == "pad":
            pairs = step["padding"] = [[r.randrange(3), r.randrange(2)] for _ in spatial]
            step["pad_fill"] = r.choice([3, "edge"])
            pads = [
                pairs[spatial.index(axis)] if axis in spatial else [0, 0] for axis in range(y.ndim)
            ]
            y = (
                np.pad(y, pads, "edge")
                if step["pad_fill"] == "edge"
                else np.pad(y, pads, constant_values=3)
            )
        elif op == "batch_norm":
            gamma, beta, mean = (
                calls.draw_values(r, per_channel, y.dtype, "whole") for _ in range(3)
            )
            step |= {"gamma": gamma.ravel(), "beta": beta.ravel(), "mean": mean.ravel()}
            step |= {"variance": [3] * mean.size, "epsilon": 1}
            y = (y - mean) / 2 * gamma + beta
        else:
            step |= {"min": 1, "max": 6} if op == "clip" else {}
            y = y.clip(step.get("min", 0), step.get("max"))
        steps.append(step)
    return steps, y


def test_fused_steps_give_what_numpy_does(server):
    r = random.Random(1)
    for call, alone in itertools.islice(calls.draw_valid(server, r, tastes=["whole"]), 600):
        if call.x.dtype == "float16" or np.abs(alone.output.astype(float)).max() > 1e30:
            continue
        request = call.request
        outer = {name: request.pop(name, None) for name in ("dialect", "input", "data_format")}
        request.pop("return_indices", None)
        steps, expected = draw_chain(r, call, alone.output)
        steps = [{"name": "first", "op": call.route, **request}, *steps]
        reply = server.post("pipeline", **outer, steps=steps)
        assert reply.output.dtype == call.x.dtype and np.allclose(
            reply.output, expected, 1e-5, 1e-4
        ), steps
        assert reply.json["steps"][0]["padding"] == alone.padding


@pytest.mark.parametrize("shape", [(1, 3, 40, 33), (2, 3, 5, 6), (0, 3, 8, 8)])
def test_a_network_with_its_weights_beside_it(server, shape):
    x = networks.draw_input(*shape)
    body = {name: networks.MODEL[name] for name in ("dialect", "steps", "outputs")}
    got = server.post_binary("pipeline", **body, input=x, **networks.WEIGHTS).tensors
    for name, expected in networks.run(x).items():
        assert got[name].shape == expected.shape and np.allclose(got[name], expected, atol=1e-4)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint16", "int64"])
def test_multiply(server, dtype):
    x, gains = (np.arange(5 * 300 * 3) % 120).reshape(1, 5, 300, 3), np.array([3, 0, 100])
    step = {"op": "multiply", "other": gains.astype(dtype)}
    output = server.post("pipeline", input=x.astype(dtype), steps=[step]).output
    assert np.array_equal(output, x.astype(dtype) * gains.astype(dtype))


def test_named_outputs_in_json_and_not_in_npy(server):
    request = {
        "input": IMAGE,
        "steps": [{"name": "less", "op": "subtract", "other": 9}, {"op": "relu"}],
        "outputs": ["less"],
    }
    reply = server.post("pipeline", **request)
    assert np.array_equal(wire.from_json(reply.json["outputs"]["less"]), IMAGE - 9)
    assert np.array_equal(reply.output, np.maximum(IMAGE - 9, 0))
    refused = server.post("pipeline", **request, format="npy")
    assert refused.status == 406 and "safetensors" in refused.json["error"]


def test_a_step_may_read_a_second_tensor(server):
    steps = [{"name": "a", **POOL}, {**POOL, "input": "second"}, {"op": "add", "other": "a"}]
    assert server.post("pipeline", input=IMAGE, second=IMAGE * 10, steps=steps).output.tolist() == [
        [66, 88],
        [176, 198],
    ]


def test_the_receptive_field_is_the_cells_that_matter(server):
    steps = [
        {"name": "a", "op": "conv1d", "filter": [1, 1, 1, 1], "strides": 2, "padding": "SAME"},
        {"op": "conv1d", "filter": [1, 1, 1], "dilations": 2, "padding": "SAME"},
        {"op": "add", "other": "a"},
        {"op": "avg_pool1d", "ksize": 3, "strides": 3},
    ]
    impulses = {"input": np.eye(61, dtype="float32"), "data_format": "NW", "steps": steps}
    (cells,) = server.post("pipeline", **impulses).output[:, 4].nonzero()
    shapes = server.post("pipeline/padding", input={"shape": [61]}, steps=steps).json
    (size,), (stride,), (offset,) = shapes["steps"][-1]["receptive_field"].values()
    assert (cells.min(), cells.max()) == (offset + 4 * stride, offset + 4 * stride + size - 1)
    assert "data" not in shapes["output"]


def draw_signal_step(r, names):
    fill = {"pad_fill": r.choice([0, "reflect", "symmetric", "edge", "wrap"])}
    pairs, taps = [[r.randrange(5), r.randrange(5)]], [1] * r.randint(1, 4)
    window = {"filter": taps, "strides": r.randint(1, 2), "dilations": r.randint(1, 2)}
    return r.choice(
        [
            {"op": "conv1d", **window, **fill, "padding": r.choice(["same", "causal", pairs])},
            {"op": "conv_transpose1d", **window, "padding": r.choice(["same", "valid"])},
            {"op": "pad", "padding": pairs, **fill},
            {"op": "global_avg_pool"},
            {"op": "add", "input": r.choice(names), "other": r.choice(names)},
            {"op": "add", "input": r.choice(names), "other": names[-1]},
        ]
    )


def test_the_receptive_field_holds_every_cell_that_an_output_depends_on(server):
    r, checked = random.Random(2), 0
    for _ in range(600):
        names, steps = ["input"], []
        for i in range(r.randint(1, 4)):
            steps.append(draw_signal_step(r, names) | {"name": f"s{i}"})
            names.append(f"s{i}")
        impulses = np.eye(r.randint(1, 14), dtype="float32")
        reply = server.post("pipeline", input=impulses, data_format="NW", steps=steps)
        if reply.status != 200:
            continue
        (size,), (stride,), (offset,) = reply.json["steps"][-1]["receptive_field"].values()
        cells, outputs = reply.output.nonzero()
        first = offset + outputs * stride
        assert ((first <= cells + 1e-9) & (cells <= first + size - 1 + 1e-9)).all(), steps
        checked += 1
    assert checked > 400


def test_a_sum_with_a_global_pool_sees_the_whole_input(server):
    steps = [
        {"name": "mean", "op": "global_avg_pool"},
        {"op": "add", "input": "input", "other": "mean"},
    ]
    reply = server.post("pipeline/padding", input={"shape": [8, 8]}, steps=steps)
    field = reply.json["steps"][-1]["receptive_field"]
    assert field == {"size": [15, 15], "stride": [1, 1], "offset": [-7, -7]}


def test_a_half_batch_norm_subtracts_its_mean_first(server):
    step = {"op": "batch_norm", "mean": [250], "variance": [0]}
    reply = server.post(
        "pipeline", dialect="pytorch", dtype="float16", input=[[[250, 250.25]]], steps=[step]
    )
    assert reply.output.ravel().tolist() == [0, np.float16(0.25 / 1e-5**0.5)]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ({"op": "pad", "padding": [[0, 1]], "pad_fill": 0.1}, [2048, np.float16(0.1)]),
        ({"op": "add", "other": 1}, [2048]),
        ({"op": "batch_norm", "mean": [2047]}, [1]),
        ({"op": "global_avg_pool"}, [2048]),
        ({"op": "relu"}, [2048]),
    ],
)
def test_every_step_honours_precision(server, step, expected):
    request = {"input": [2048.5], "steps": [step]}
    assert server.post("pipeline", **request, precision="float16").output.tolist() == expected
    assert server.post("pipeline", **request).output.tolist() != expected
    assert server.post("pipeline", **request, precision="bogus").status == 422
    own = [step | {"precision": "float16"}]
    assert server.post("pipeline", input=[2048.5], steps=own).output.tolist() == expected


def test_steps_read_null_and_types_as_one_op_does(server):
    step = {"op": "conv1d", "filter": np.array([0.1]), "precision": None, "dtype": None}
    for shared in ({}, {"precision": "exact"}, {"dtype": "float64"}):
        output = server.post("pipeline", input=[3], steps=[step], **shared).output
        assert output.dtype == "float64" and output.tolist() == [3 * 0.1]


def test_steps_that_share_a_filter_share_its_memory():
    w = np.random.default_rng(1).normal(0, 0.04, (3, 3, 64, 64)).astype("float32")
    steps = [{"op": "conv2d", "filter": "w", "padding": "same"}] * 1000
    with Server("--memory=32M") as server:
        parts = {"w": wire.to_npy(w), "steps": json.dumps(steps).encode()}
        parts["input"] = wire.to_npy(np.ones((1, 12, 12, 64), "float32"))
        assert server.send("/v1/pipeline?format=npy", *wire.to_multipart(parts)).status == 200


@pytest.mark.parametrize(
    ("step", "field", "words"),
    [
        ({"op": "conv2", "filter": [[1]]}, "op", "did you mean conv2d?"),
        (
            {"name": "big", "op": "max_pool2d", "ksize": 3},
            "ksize",
            "steps[1] (big): the window spans 3",
        ),
        ({"op": "conv2d", "filter": "missing"}, "filter", "sent beside the steps"),
        ({"op": "conv2d", "filter": "first"}, "filter", "not a step's output"),
        ({"op": "conv1d", "filter": [1]}, "op", "2 spatial axes"),
        ({"op": "relu", "input": "later"}, "input", "an earlier step"),
        ({"op": "relu", "max": 6}, "max", "no arguments"),
        ({"op": "relu", "name": "first"}, "name", "must be new"),
        ({"op": "relu", "name": '"><b>'}, "name", "letters"),
        ({"op": "add", "other": [1, 2, 3]}, "other", "does not broadcast"),
        ({"op": "clip", "min": 2, "max": 1}, "min", "no greater"),
        ({"op": "batch_norm", "mean": [1, 2]}, "mean", "shape [1]"),
        ({"op": "batch_norm", "variance": [-1]}, "variance", "above 0"),
        ({"op": "pad", "padding": [[1, 1]]}, "padding", "each spatial axis"),
        ({**POOL, "return_indices": True}, "return_indices", "in a pipeline"),
        ({}, "op", "needs an op"),
    ],
)
def test_an_error_names_its_step(server, step, field, words):
    reply = server.post("pipeline", input=IMAGE, steps=[{"name": "first", **POOL}, step])
    assert (reply.status, reply.json["field"]) == (
        422,
        f"steps[1].{field}",
    ) and words in reply.json["error"]


def test_an_argument_beside_the_steps_is_refused(server):
    assert (
        server.post("pipeline", input=IMAGE, steps=[POOL], padding="SAME").json["field"]
        == "padding"
    )


@pytest.mark.parametrize(
    "stray",
    [
        {"candidate": wire.to_npy(IMAGE)},
        {"candidate": wire.to_safetensors({"output": IMAGE})},
        {"weights": wire.to_safetensors({"candidate": IMAGE})},
        {"bais": wire.to_npy(IMAGE)},
    ],
)
def test_a_stray_file_is_refused(server, stray):
    parts = {"input": wire.to_npy(IMAGE), "steps": json.dumps([POOL]).encode()}
    assert (
        "no step uses"
        in server.send("/v1/pipeline", *wire.to_multipart(parts | stray)).json["error"]
    )
    spare = {"weights": wire.to_safetensors({"spare": IMAGE})}
    assert server.send("/v1/pipeline", *wire.to_multipart(parts | spare)).status == 200


def test_only_the_batch_may_be_empty(server):
    reply = server.post(
        "pipeline", input={"shape": [4000000, 0], "fill": 1}, steps=[{"op": "relu"}], nested=True
    )
    assert reply.status == 422 and "1 cell on width" in reply.json["error"]


def test_limits_apply_before_anything_runs():
    endless = {"op": "conv2d", "filter": {"shape": [32, 32], "fill": 1}, "precision": "exact"}
    with Server("--memory=64M", "--deadline=5") as server:
        reply = server.post(
            "pipeline",
            input={"shape": [1500, 1500], "fill": 1},
            steps=[endless, {"op": "pad", "padding": [[0, 3000]] * 2}],
            format="npy",
        )
        assert (
            reply.status == 413
            and reply.json["field"] == "steps[1]"
            and "--memory" in reply.json["error"]
        )


def test_buffers_are_reused():
    with Server("--memory=32M") as server:
        steps = [{"op": "max_pool2d", "ksize": 1}] * 100
        assert (
            server.post(
                "pipeline", input={"shape": [1000, 1000], "fill": 7}, steps=steps, format="npy"
            ).output.min()
            == 7
        )


# ---- The rest of the windowed family ----

GRID = np.random.default_rng(3).permutation(2 * 2 * 7 * 6).reshape(2, 2, 7, 6).astype("float32")
MASK = [[0, 1, 1], [1, 1, 0]]


@pytest.mark.parametrize(
    ("dialect", "step"),
    [
        ("pytorch", {"op": "adaptive_avg_pool2d", "output_size": [3, 4]}),
        ("pytorch", {"op": "adaptive_max_pool2d", "output_size": [None, 4]}),
        ("pytorch", {"op": "lp_pool2d", "p": 2, "kernel_size": 2, "ceil_mode": True}),
        ("pytorch", {"op": "max_unpool2d", "kernel_size": 2, "indices": GRID.astype("int64")}),
        ("onnx", {"op": "global_max_pool"}),
        ("tensorflow", {"op": "global_avg_pool", "keepdims": False}),
        ("tensorflow", {"op": "dilation2d", "footprint": MASK, "padding": "same"}),
        ("tensorflow", {"op": "erosion2d", "footprint": MASK, "filter": [[1, 2, 3], [4, 5, 6]]}),
        ("tensorflow", {"op": "erosion2d", "footprint": "disk:3", "padding": "same"}),
        ("tensorflow", {"op": "conv2d", "filter": [[1, -1]], "activation": "relu6"}),
    ],
)
def test_a_step_computes_what_its_route_does(server, dialect, step):
    arguments = {name: value for name, value in step.items() if name != "op"}
    expected = server.post(step["op"], dialect=dialect, input=GRID, **arguments).output
    output = server.post("pipeline", dialect=dialect, input=GRID, steps=[step]).output
    assert np.array_equal(output, expected)


@pytest.mark.parametrize(
    "steps",
    [
        [
            {"name": "pool", "op": "max_pool2d", "kernel_size": 2, "return_indices": True},
            {"op": "add", "other": 1},
            {"op": "max_unpool2d", "kernel_size": 2, "indices": "pool", "output_size": [7, 6]},
        ],
        [
            "y, where = F.max_pool2d(x, 2, return_indices=True)",
            {"op": "add", "other": 1},
            "nn.MaxUnpool2d(2)(y, where, output_size=(7, 6))",
        ],
    ],
)
@pytest.mark.parametrize("x", [GRID, GRID[0]], ids=["batch", "unbatched"])
def test_unpooling_by_the_indices_of_an_earlier_step(server, steps, x):
    maxima = server.post("max_pool2d", dialect="pytorch", input=x, kernel_size=2).output
    output = server.post("pipeline", dialect="pytorch", input=x, steps=steps).output
    assert np.array_equal(output, np.where(np.isin(x, maxima), x + 1, 0))


def test_a_pad_step_takes_the_arguments_of_onnx_and_crops(server):
    step = {"op": "pad", "pads": [0, 0, 1, -2, 0, 0, -1, 3], "mode": "edge"}
    output = server.post("pipeline", dialect="onnx", input=GRID, steps=[step]).output
    expected = np.pad(GRID[:, :, :-1, 2:], [(0, 0), (0, 0), (1, 0), (0, 3)], "edge")
    assert np.array_equal(output, expected)
    step = {"op": "pad", "pads": [0, 1, 0, 0, 0, 0, 0, 0]}
    reply = server.post("pipeline", dialect="onnx", input=GRID, steps=[step])
    assert "0 on the batch and channel axes" in reply.json["error"]


def test_a_quantized_layer_after_a_quantize_step(server):
    line = "QuantizedConv2d(1, 1, kernel_size=(1, 1), stride=(1, 1), scale=0.5, zero_point=64)"
    layer = {"layer": line, "weight": [[[[2]]]], "weight_scale": 0.5}
    steps = [
        {"op": "quantize", "scale": 0.25, "zero_point": 3},
        layer | {"input_scale": 0.25, "input_zero_point": 3},
    ]
    output = server.post("pipeline", dialect="pytorch", input=[[[[1.5, 4]]]], steps=steps).output
    assert (output.dtype, output.ravel().tolist()) == ("uint8", [67, 72])
