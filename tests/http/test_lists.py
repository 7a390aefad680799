"""A list with a mistake in it is refused for that mistake, by every route alike."""

import pytest

BODIES = {
    "conv1d": '{"input": LIST, "filter": [1, 1, 1]}',
    "conv1d/padding": '{"input": LIST, "filter": [1], "padding": "same"}',
    "conv1d/translate": '{"input": [1, 2], "filter": LIST, "padding": "same"}',
    "conv1d/explain": '{"input": {"shape": [5], "data": LIST}, "filter": [1], "cell": [0]}',
    "conv1d/diagnose": '{"input": [1, 2, 3, 4, 5], "filter": [1], "candidate": LIST}',
    "pipeline/padding": '{"input": LIST, "steps": [{"op": "relu"}]}',
    "pipeline": '{"input": [1, 2, 3, 4, 5], "steps": [{"op": "add", "other": LIST}]}',
    "models/edges/padding": '{"input": [LIST, [1, 2, 3, 4, 5]]}',
}


@pytest.mark.parametrize("route", BODIES)
@pytest.mark.parametrize(
    ("pasted", "status", "words"),
    [
        ("[1, 2, 3, 4, 5,]", 400, "trailing comma"),
        ("[[1, 2], [3, 4],\n]", 400, "trailing comma"),
        ("[1 2 3 4 5]", 400, "comma between"),
        ("[1. -2. 3.]", 400, "comma between"),
        ("[[1, 2]\n [3, 4]]", 400, "comma between"),
        ("[1, 2, ..., 100]", 400, "abridged"),
        ("[1, 2, 3..., 100]", 400, "abridged"),
        ("[1, 2, \u2026, 100]", 400, "abridged"),
        ("[[1, 2], ..., [3, 4]]", 400, "abridged"),
        ("[1, 2, , 4, 5]", 400, "expected a number"),
        ("[1, 2, 3, 4, 05]", 400, "expected a number"),
        ("[1, 2, x, 4, 5]", 400, "expected a number"),
        ("[1, 2, null, 4, 5]", 422, "must be a number"),
        ('[1, 2, "3,4", 5]', 422, "must be a number"),
    ],
)
def test_a_pasted_list(server, route, pasted, status, words):
    reply = server.send(f"/v1/{route}", BODIES[route].replace("LIST", pasted).encode())
    assert reply.status == status and words in reply.json["error"], reply.body


def test_a_value_that_its_type_cannot_hold_is_refused_from_shapes_alone(server):
    reply = server.post("max_pool1d/padding", input={"dtype": "uint8", "data": [1, 300]}, ksize=1)
    assert reply.status == 422 and "uint8 cannot hold" in reply.json["error"]
