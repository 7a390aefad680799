"""The parts of make conformance that need no framework.

The frameworks' answers were recorded by make conformance ARGS=--record.
"""

import itertools
import json
import random

import numpy as np
import pytest

from conformance import expectations
from support import calls, wire
from support.server import ROOT

CASES = [json.loads(line) for line in (ROOT / "tests/conformance/answers.jsonl").open()]


@pytest.mark.parametrize("dialect", ["tensorflow", "mindspore", "pytorch", "onnx"])
def test_recorded_answers(server, dialect):
    cases = [case for case in CASES if case["request"]["dialect"] == dialect]
    assert len(cases) > 200
    for case in cases:
        reply = server.post(case["route"], **case["request"])
        assert reply.status == (200 if "answer" in case else 422), case
        for name, tensor in case.get("answer", {}).items():
            got, expected = reply.tensors[name], wire.from_json(tensor)
            assert (got.dtype, got.shape, reply.pads) == (
                expected.dtype,
                expected.shape,
                case["pads"],
            )
            if "avg" in case["route"]:
                slack = 2e-2 if got.dtype == "float16" else 2e-5
                assert np.allclose(got, expected, slack, slack), case
            else:
                assert np.array_equal(got, expected, equal_nan=True), case


def test_drawn_calls_equal_numpy(server):
    """This covers the calls on which a framework differs, which have no recorded answer."""
    for call, reply in itertools.islice(calls.draw_valid(server, random.Random(1)), 1000):
        assert expectations.fault_of(call, reply) is None, (call.route, call.request)
