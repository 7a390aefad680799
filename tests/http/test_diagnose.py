import collections
import itertools
import os
import random

import numpy as np
import pytest

from support import calls, faults
from support.server import Server

RAMP = {
    "input": np.arange(36, dtype="float32").reshape(6, 6) ** 2,
    "filter": [[1, 2, 3], [4, 5, 6], [7, 8, 10]],
}


def diagnose(server, call, candidate):
    reply = server.post_binary(
        f"{call.route}/diagnose", **call.request, candidate=candidate, format="json"
    )
    assert reply.status == 200, reply.body
    return reply.json


def draw_calls(server, r):
    """Overflow needs integers from all of their range."""
    for call, reply in calls.draw_valid(server, r, tastes=["real"]):
        if call.x.dtype.kind != "f" and call.w is not None:
            call.x, call.w = (
                calls.draw_values(r, t.shape, t.dtype, "special") for t in (call.x, call.w)
            )
        if reply.output.size >= 8:
            yield call


# Pairs run the code that single faults and noise do, and would take minutes under a sanitizer.
UNSANITIZED = pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="too slow")


@pytest.mark.parametrize(("count", "share"), [(1, 0.99), pytest.param(2, 0.95, marks=UNSANITIZED)])
def test_planted_faults_are_found(server, count, share):
    r, tally, planted = random.Random(count), collections.Counter(), set()
    drawn = ((call, faults.draw_faulty(r, call, count)) for call in draw_calls(server, r))
    for call, (causes, candidate) in itertools.islice((pair for pair in drawn if pair[1]), 1000):
        reply = diagnose(server, call, candidate)
        named = {entry["cause"] for entry in reply["causes"]}
        planted.update(causes)
        if named and not faults.is_replayable(call, reply):
            named = set()  # What NumPy cannot confirm counts as a miss.
        if named:  # whatever is named must reproduce the candidate, by NumPy's account too
            replayed = faults.as_diagnosed(call, reply).output(call)
            if "though not the size" in str(reply["causes"]):
                replayed = replayed[tuple(map(slice, candidate.shape))]
            assert faults.same(candidate.ravel(), replayed.ravel()), (
                call.route,
                causes,
                reply["causes"],
            )
        tally["planted" if named == set(causes) else "equivalent" if named else "missed"] += 1
    print(dict(tally))
    assert len(planted) == 11 and tally["missed"] <= 1000 * (1 - share)


def test_right_outputs_and_noise_have_no_cause(server):
    r = random.Random(3)
    for call in itertools.islice(draw_calls(server, r), 300):
        right = call.plainly()
        if right.dtype.kind == "f" and np.isinf(right).any() or np.abs(right).max() > 6e4:
            right = server.post(call.route, **call.request).output  # an empty window
        reply = diagnose(server, call, np.ascontiguousarray(right))
        assert (
            reply["matches"],
            reply["mismatches"],
            reply["causes"],
            reply["first_mismatch"],
        ) == (True, 0, [], None)
        taste = "real" if right.dtype.kind == "f" else "special"
        reply = diagnose(server, call, calls.draw_values(r, right.shape, right.dtype, taste))
        assert (reply["matches"], reply["causes"]) == (False, [])


def test_the_odd_cell_on_the_wrong_side(server):
    theirs = server.post("conv2d", **RAMP, strides=2, padding=[[1, 0], [0, 1]]).output
    reply = server.post("conv2d/diagnose", **RAMP, strides=2, padding="SAME", candidate=theirs).json
    assert reply["causes"] == [
        {
            "cause": "pad_split",
            "value": [[1, 0], [0, 1]],
            "text": "your output pads 1 before and 0 after on height; TensorFlow pads 0 before and 1 after",
        }
    ]


@pytest.mark.parametrize(
    ("cell", "where"), [((0, 3), "on the border"), ((2, 3), "away from the border")]
)
def test_an_unexplained_cell_is_located(server, cell, where):
    request = RAMP | {"padding": "SAME"}
    right = server.post("conv2d", **request).output
    theirs = right.copy()
    theirs[cell] += 5
    reply = server.post("conv2d/diagnose", **request, candidate=theirs).json
    assert (reply["causes"], reply["mismatches"]) == ([], 1) and where in reply["summary"]
    assert reply["first_mismatch"] == {
        "index": list(cell),
        "expected": right[cell],
        "got": theirs[cell],
    }
    assert server.post("conv2d/diagnose", **request, candidate=theirs, tolerance=5).json["matches"]


def test_a_candidate_may_be_flat_or_leave_out_axes_of_one(server):
    request = {"input": RAMP["input"].reshape(1, 6, 6, 1), "filter": RAMP["filter"]}
    right = server.post("conv2d", **request).output
    for shape in [(16,), (4, 4), (1, 4, 4), (4, 4, 1)]:
        assert server.post(
            "conv2d/diagnose", **request, candidate=right.reshape(shape).tolist()
        ).json["matches"]
    reply = server.post("conv2d/diagnose", **request, candidate=right.reshape(2, 2, 2, 2)).json
    assert (reply["matches"], reply["first_mismatch"]) == (False, None)


def test_an_outlier_hides_no_error_elsewhere(server):
    request = {"input": [1e9, 1, 2, 3, 4], "filter": [0.5]}
    assert (
        server.post("conv1d/diagnose", **request, candidate=[5e8, 0.5, 1, 1.501, 2]).json[
            "mismatches"
        ]
        == 1
    )


def test_an_image_stored_in_bytes(server):
    theirs = server.post("conv2d", **RAMP).output.astype("int64").astype("uint8")
    (cause,) = server.post("conv2d/diagnose", **RAMP, candidate=theirs).json["causes"]
    assert cause["value"] == {"dtype": "uint8", "mode": "wraps"}


def test_a_saturating_sum_of_tensors_that_take_their_type_from_dtype(server):
    request = {"input": [[250, 3]], "filter": [[9, 1]], "dtype": "uint8", "candidate": [[255]]}
    (cause,) = server.post("dilation2d/diagnose", **request).json["causes"]
    assert cause["cause"] == "overflow" and "saturates" in cause["text"]


def test_the_search_counts_as_work():
    with Server("--max-work=5e6") as server:
        right = server.post("conv2d", **RAMP).output
        assert server.post("conv2d/diagnose", **RAMP, candidate=right).json["matches"]
        reply = server.post("conv2d/diagnose", **RAMP, candidate=-right)
        assert reply.status == 413 and "--max-work" in reply.json["error"]
