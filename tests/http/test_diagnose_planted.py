"""Diagnoses of the bugs in the C kernel of tests/planted."""

import numpy as np
import pytest

from support import planted


def diagnose(server, call, bug):
    candidate = planted.output(call, bug)
    reply = server.post_binary(
        f"{call.route}/diagnose", **call.request, candidate=candidate, format="json"
    )
    assert reply.status == 200, reply.body
    return reply.json, candidate


def ranges(flags):
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [[int(first), int(end) - 1] for first, end in edges.reshape(-1, 2)]


@pytest.mark.parametrize("bug", planted.BUGS, ids=lambda bug: bug.name)
def test_a_bug_is_located_and_rightly_named(server, bug):
    for seed in range(3):
        call = bug.call(seed)
        reply, right = diagnose(server, call, None)
        assert reply["matches"], reply["summary"]

        reply, theirs = diagnose(server, call, bug.name)
        assert not reply["matches"]
        named = {entry["cause"] for entry in reply["causes"]}
        if bug.causes:
            assert len(named) == 1 and named <= bug.causes, reply
        else:  # Forgetting a group's offset is one of the wrong channel orders.
            assert named == ({"channel_order"} if bug.name == "group_offset_forgotten" else set())

        shared = tuple(slice(min(sizes)) for sizes in zip(right.shape, theirs.shape))
        wrong = np.abs(right[shared] - theirs[shared]) > 1e-4
        others = [tuple({0, 1, 2, 3} - {axis}) for axis in range(4)]
        assert reply["where"] == [ranges(wrong.any(axes)) for axes in others]
        assert wrong.any() or str(list(theirs.shape)) in reply["summary"]


def test_there_are_enough_bugs_to_name():
    assert len(planted.BUGS) >= 25 and sum(bool(bug.causes) for bug in planted.BUGS) >= 20
