import itertools
import random

import numpy as np
import pytest

from support import calls


def test_a_corner_of_an_average(server):
    reply = server.post(
        "avg_pool2d/explain",
        input=[[1, 2], [3, 4]],
        ksize=2,
        strides=1,
        padding="SAME",
        cell=[0, 1],
    ).json
    assert (reply["value"], reply["divisor"], reply["arithmetic"]) == (3, 2, "(2 + 4) / 2 = 3")
    assert reply["taps"][:2] == [
        {"index": [0, 1], "padding": False, "value": 2},
        {"index": [0, 2], "padding": True, "value": None},
    ]


def test_a_reflected_cell_names_its_source(server):
    reply = server.post(
        "conv1d/explain",
        input=[1, 2, 3],
        filter=[1, 10, 100],
        padding="SAME",
        pad_fill="reflect",
        cell=0,
    ).json
    assert reply["taps"][0] == {
        "index": [-1],
        "padding": True,
        "source": [1],
        "value": 2,
        "weight": 1,
        "weight_index": [0],
    }


@pytest.mark.parametrize("cell", [None, [0], [0, 2], [-1, 0], [0, 0, 0]])
def test_a_cell_outside_the_output(server, cell):
    reply = server.post("conv2d/explain", input=[[1, 2]], filter=[[1]], cell=cell)
    assert (reply.status, reply.json["field"]) == (422, "cell") and "[1, 2]" in reply.json["error"]


def evaluate(step):
    """Each part of "name = words = numbers = result" that is only arithmetic."""
    names = {"ceil": np.ceil, "floor": np.floor, "max": max, "__builtins__": {}}
    for part in step.split(" = ")[1:]:
        try:
            yield eval(part.replace(" x ", " * "), names)
        except (NameError, SyntaxError):
            continue


def test_the_taps_and_the_formula_give_the_output(server):
    r = random.Random(1)
    for call, plain in itertools.islice(calls.draw_valid(server, r, tastes=["whole"]), 400):
        request, kind = call.request, call.op.kind
        cell = [r.randrange(size) for size in plain.output.shape]
        reply = server.post(f"{call.route}/explain", **request, cell=cell).json
        assert (
            server.post(f"{call.route}/explain", **request, cell=cell, format="text").status == 200
        )
        for step in sum(reply["formula"].values(), []):
            assert "after =" in step[1:] or len(set(evaluate(step))) <= 1, step
        taps = [tap for tap in reply["taps"] if tap["value"] is not None]
        for tap in taps:
            if not tap["padding"] or "source" in tap:
                assert request["input"][tuple(tap.get("source", tap["index"]))] == tap["value"]
            assert call.w is None or request["filter"][tuple(tap["weight_index"])] == tap["weight"]
        if not taps:
            continue
        values, weights = (
            np.array([tap.get(k, 0) for tap in taps], call.x.dtype) for k in ("value", "weight")
        )
        result = {
            "max_pool": values.max(),
            "avg_pool": values.astype(float).sum() / reply.get("divisor", 1)
            if kind == "avg_pool"
            else 0,
            "dilation": (values + weights).max(),
            "erosion": (values - weights).min(),
        }.get(kind, values @ weights + reply.get("bias", 0))
        assert np.allclose(
            [float(result), reply["value"]], float(plain.output[tuple(cell)]), 2e-3, 1e-6
        )
