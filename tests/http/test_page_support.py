"""What the API gives for a page to draw: a map of wrong cells, and the reading of a line."""

import numpy as np
import pytest


@pytest.mark.parametrize("dialect", ["tensorflow", "pytorch"])
def test_the_map_counts_wrong_cells_by_block(server, dialect):
    random = np.random.default_rng(3)
    x = random.integers(0, 99, (2, 3, 5, 301)).astype("float32")
    errors = random.integers(1, 9, x.shape) * (random.random(x.shape) < 0.2)
    order = (0, 2, 3, 1) if dialect == "tensorflow" else (0, 1, 2, 3)
    size = {"ksize" if dialect == "tensorflow" else "kernel_size": 1}
    sent, got = x.transpose(order), (x + errors).astype("float32").transpose(order)
    call = {"dialect": dialect, "input": sent, "candidate": got, **size}
    assert "map" not in server.post("max_pool2d/diagnose", **call).json
    found = server.post("max_pool2d/diagnose", map=True, **call).json["map"]
    blocks = np.pad(errors, [(0, 0)] * 3 + [(0, 2)]).reshape(6, 5, 101, 3)
    assert (found["shape"], found["block"]) == ([5, 101], [1, 3])
    assert found["wrong"] == (blocks > 0).sum((0, 3)).ravel().tolist()
    assert found["largest_error"] == blocks.max((0, 3)).ravel().tolist()
    assert found["cells"] == [
        {"index": list(index), "expected": sent[tuple(index)], "got": got[tuple(index)]}
        for index in np.argwhere(sent != got)[:1024]
    ]


def test_the_map_of_one_axis_is_one_row(server):
    reply = server.post("max_pool1d/diagnose", input=[1, 2], ksize=1, candidate=[1, 5], map=True)
    assert (reply.json["map"]["shape"], reply.json["map"]["wrong"]) == ([1, 2], [0, 1])


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("nn.Conv2d(4, 6, 3, 2, 1, groups=2, padding_mode='reflect')", [1, 4, 8, 8]),
        ("layers.MaxPooling2D(3, padding='same')", [1, 8, 8, 3]),
        ("mindspore.nn.Conv2d(3, 8, 3)", [1, 3, 8, 8]),
    ],
)
def test_the_arguments_of_a_line_make_the_same_call(server, line, shape):
    read = server.post("layer/arguments", layer=line).json
    plain = server.post(
        f"{read['op']}/padding",
        dialect=read["dialect"],
        input={"shape": shape},
        **read["arguments"],
    ).json
    assert (
        plain.items()
        <= server.post("layer/padding", layer=line, input={"shape": shape}).json.items()
    )
