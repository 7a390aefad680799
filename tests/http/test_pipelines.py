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


@pytest.mark.parametrize(
    ("step", "field", "words"),
    [
        ({"op": "conv2", "filter": [[1]]}, "op", "such as conv2d"),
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
