"""Diagnoses of quantized calls: the int8 twin's bugs, and the outputs of other rules."""

import functools
import itertools

import numpy as np
import pytest

from support import suites, twin

RULES = ["double", "double_up", "single", "single16", "float", "fbgemm", "qnnpack", "onednn"]
AVERAGE_RULES = ["away", "float", "float_offset", "dequantized", "float_global"]


@pytest.fixture(scope="module")
def suite(server):
    return functools.cache(lambda op: suites.draw(server, op, dialect="tflite", dtype="int8"))


def diagnose(server, case, candidate, **more):
    reply = case.post(server, "/diagnose", candidate=candidate, **more)
    assert reply.status == 200, reply.body
    return reply.json


def explanations(reply):
    """Each as a list of (cause, value)."""
    lists = [reply["causes"], *reply["alternatives"]]
    return [[(entry["cause"], entry["value"]) for entry in each] for each in lists if each]


def changed(case, **arguments):
    return suites.Case(case.request | arguments, case.reply, case.tensors)


def conv(server, op="conv2d", **request):
    """Returns one case of a size that tells mistakes apart."""
    usual = {"dialect": "tflite", "dtype": "int8", "size": [9, 10], "kernel_size": 3, "stride": 1}
    usual |= {"padding": "SAME", "fused_activation_function": "NONE", "input_zero_point": -20}
    return suites.draw(server, op, **(usual | {"output_zero_point": 7, "count": 1} | request))[0]


@pytest.mark.parametrize("name", twin.BUGS)
def test_each_bug_of_the_twin_is_named(server, suite, name):
    bug = twin.BUGS[name]
    outputs = ((case, twin.output(case, name)) for case in suite(bug.op))
    failures = ((case, y) for case, y in outputs if y.size >= 50 and not case.accepts(y))
    firsts = []
    for case, y in itertools.islice(failures, 5):
        reply = diagnose(server, case, y)
        assert not reply["matches"]
        assert reply["mismatches"] == np.count_nonzero(y != case.output)
        are_right = [
            len(each) == 1 and each[0][0] in bug.causes and bug.value in (None, each[0][1])
            for each in explanations(reply)
        ]
        assert not are_right or any(are_right), reply
        firsts += are_right[:1]
    assert any(firsts)


@pytest.mark.parametrize("dialect", ["tflite", "onnx", "pytorch"])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_only_the_exact_output_matches(server, dialect, dtype):
    ops = ["conv2d", "depthwise_conv2d", "conv_transpose2d", "avg_pool2d", "max_pool2d"]
    for op in ops + ["adaptive_avg_pool2d", "global_avg_pool"] * (dialect == "pytorch"):
        for case in suites.draw(server, op, dialect=dialect, dtype=dtype, count=3, size="3..6"):
            reply = diagnose(server, case, case.output)
            assert reply["matches"] and reply["tolerance"] == 0, (case.request, reply)
        wrong = case.output.copy()
        wrong.flat[-1] ^= 1
        reply = diagnose(server, case, wrong)
        assert reply["mismatches"] == 1 and reply["largest_error"] == 1
        assert reply["first_mismatch"]["expected"] == case.output.flat[-1]
        assert diagnose(server, case, wrong, tolerance=1)["matches"]


@pytest.mark.parametrize(
    ("op", "rules"), [("conv2d", RULES), ("avg_pool2d", AVERAGE_RULES)], ids=["conv", "average"]
)
def test_exactly_the_rules_that_fit_are_listed(server, suite, op, rules):
    told_apart = set()
    for case in suite(op)[:12]:
        outputs = {rule: changed(case, rounding=rule).post(server).output for rule in rules}
        for theirs in outputs.values():
            if case.accepts(theirs) or "RELU_N1" in case.request["fused_activation_function"]:
                continue
            listed = [each[0][1] for each in explanations(diagnose(server, case, theirs))]
            fitting = {rule for rule in rules if np.array_equal(outputs[rule], theirs)}
            assert fitting == {value for value in listed if value in rules}, case.request
            told_apart |= fitting
    assert told_apart == set(rules[1:])


def test_a_rule_is_named_with_its_runtime(server):
    case = conv(server, input_scale=0.5, filter_scale=0.5, output_scale=1)
    reply = diagnose(server, case, changed(case, rounding="float").post(server).output)
    assert "your output rounds as XNNPACK does" in reply["causes"][0]["text"]
    assert "cannot tell" in reply["summary"] and reply["largest_error"] == 1


def test_a_mix_of_two_rules_by_channel(server):
    scales = {"input_scale": 0.5, "filter_scale": 0.5, "output_scale": 1}
    case = conv(server, "depthwise_conv2d", in_channels=11, depth_multiplier=1, **scales)
    theirs = changed(case, rounding="double_up").post(server).output.copy()
    theirs[..., 8:] = case.output[..., 8:]
    assert explanations(diagnose(server, case, theirs)) == [[("rounding", "double_up_in_blocks")]]


def test_two_mistakes_together(server):
    case = conv(server, input_scale=0.5, filter_scale=0.25, output_scale=1)
    theirs = changed(case, rounding="double_up", pad_fill=0).post(server).output
    both = [("zero_point", "padding"), ("rounding", "double_up")]
    assert explanations(diagnose(server, case, theirs))[0] == both


def test_a_wrong_scale_is_measured(server):
    case = conv(server, out_channels=5, per_channel=True)
    scales = case.request["filter_scale"]
    theirs = changed(case, filter_scale=[scale * 1.3 for scale in scales]).post(server).output
    assert explanations(diagnose(server, case, theirs)) == [
        [("multiplier", pytest.approx(1.3, 0.01))]
    ]
    theirs = changed(case, filter_scale=[*scales[:4], scales[4] * 0.6]).post(server).output
    [cause] = diagnose(server, case, theirs)["causes"]
    assert "in 1 of its 5 channels; in channel 4" in cause["text"]


@pytest.mark.parametrize("zero_points", [120, [120, 131, 100]], ids=["one", "per_channel"])
def test_a_filter_zero_point_that_is_left_out(server, zero_points):
    case = conv(server, dtype="uint8", out_channels=3, input_zero_point=128, rounding="none",
                output_zero_point=0, filter_zero_point=zero_points)  # fmt: skip
    assert case.output.dtype == "int32" and diagnose(server, case, case.output)["matches"]
    theirs = changed(case, filter_zero_point=0).post(server).output
    assert explanations(diagnose(server, case, theirs)) == [[("zero_point", "filter_left_out")]]


def test_noise_gets_no_cause(server, suite):
    values = np.random.default_rng(0)
    for case in [case for case in suite("conv2d") if 200 < case.output.size < 600][:4]:
        nudges = values.choice([-1, 0, 0, 0, 1], case.output.shape)
        reply = diagnose(server, case, np.clip(case.output + nudges, -128, 127).astype("int8"))
        assert reply["causes"] == [] and "No cell is off by more than 1" in reply["summary"]


def test_a_blank_output_gets_no_cause(server):
    case = conv(server, size=[1, 9])
    reply = diagnose(server, case, np.zeros_like(case.output))
    assert reply["causes"] == [] and "hardly varies" in reply["summary"]


@pytest.mark.parametrize("dialect", ["tflite", "onnx", "pytorch"])
@pytest.mark.parametrize("op", ["conv2d", "depthwise_conv2d", "conv_transpose2d"])
def test_a_filter_zero_point_for_each_channel(server, dialect, op):
    for case in suites.draw(server, op, dialect=dialect, dtype="uint8", count=6):
        channels = case.output.shape[-1 if dialect == "tflite" else 1]
        varied = changed(case, filter_zero_point=[i * 7 % 11 for i in range(channels)])
        assert diagnose(server, varied, varied.post(server, "").output)["matches"], varied.request


@pytest.mark.parametrize(("size", "is_thin"), [([2, 2], True), ([9, 10], False)])
def test_a_small_output_is_called_thin_evidence(server, size, is_thin):
    case = conv(server, size=size, batch=1, groups=1, out_channels=5)
    reply = diagnose(server, case, changed(case, pad_fill=0).post(server, "").output)
    assert [("zero_point", "padding")] in explanations(reply)
    assert ("confirm the cause on larger" in reply["summary"]) == is_thin
