"""The C kernel in tests/planted is right without its bugs, and wrong with each of them."""

import itertools
import random

import numpy as np
import pytest

from support import calls, planted, twin


def agree(a, b):
    return a.shape == b.shape and np.allclose(a, b, 1e-5, 1e-4)


def test_every_switch_is_listed():
    assert [*(bug.name for bug in planted.BUGS), *twin.OWN_BUGS] == list(planted.switches())


@pytest.mark.parametrize("bug", planted.BUGS, ids=lambda bug: bug.name)
def test_a_bug_changes_an_output_that_was_right(server, bug):
    call = bug.call()
    right = server.post_binary(call.route, **call.request).output
    assert agree(planted.output(call), right)
    assert not agree(planted.output(call, bug.name), right)


def test_without_bugs_it_equals_the_server_on_drawn_calls(server):
    drawn = calls.draw_valid(server, random.Random(1), tastes=["whole", "real"])
    supported = ((call, reply) for call, reply in drawn if planted.supports(call))
    seen = set()
    for call, reply in itertools.islice(supported, 200):
        # The dialects disagree on the maximum of a window that holds only padding.
        ours, right = (np.maximum(y, -1e30) for y in (planted.output(call), reply.output))
        assert agree(ours, right), (call.dialect, call.route, call.arguments)
        seen |= {call.dialect, call.route}
    assert seen == {*calls.KINDS, *planted.ROUTES}
