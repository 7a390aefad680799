"""Quantized calls, and the tflite dialect.

The runtimes' answers were recorded by make conformance ARGS=--record.
"""

import json
import math
import random
import re
from fractions import Fraction

import numpy as np
import pytest

from support import quantized, wire
from support.server import ROOT

RECORDED = ROOT / "tests/conformance/quantized_answers.jsonl"
MANUAL = (ROOT / "docs/quantization.md").read_text()
CONVOLUTION_RULES = [
    "double",
    "double_up",
    "single",
    "single16",
    "float",
    "fbgemm",
    "qnnpack",
    "onednn",
]
AVERAGE_RULES = ["away", "float", "float_global", "float_offset", "dequantized"]
SCALES = {"input_scale": 0.5, "filter_scale": 0.25, "output_scale": 0.5}
NO_SCALES = dict.fromkeys(SCALES)
PER_CHANNEL_TRANSPOSED = {"filter_scale": [1, 2], "output_shape": [1, 3, 3, 2]}


def conv(**changes):
    tensors = {"input": np.ones((1, 3, 3, 1), "int8"), "filter": np.ones((2, 2, 2, 1), "int8")}
    return "conv2d", {"dialect": "tflite"} | tensors | SCALES | changes


def pool(route="avg_pool2d", **changes):
    window = {"filter_height": 2, "filter_width": 2}
    return route, {"dialect": "tflite", "input": np.ones((3, 3), "int8")} | window | changes


def post(server, call, ending=""):
    return server.post(call[0] + ending, **call[1])


def test_recorded_answers(server):
    cases = [json.loads(line) for line in RECORDED.open()]
    assert len(cases) > 250
    for case in cases:
        got = server.post(case["route"], **case["request"]).output
        expected = wire.from_json(case["answer"])
        assert got.dtype == expected.dtype and np.array_equal(got, expected), case


def test_the_manuals_table_of_ties(server):
    table = MANUAL.split("| A | ")[1].split("\n\n")[0]
    accumulators = [int(a) for a in re.findall(r"-?\d+", table.split("\n")[0])]
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|$", table, re.M)
    assert len(rows) == 4
    for rule, cells in rows:
        call = conv(input=np.int8([accumulators]), filter=[[1]], rounding=rule)
        assert post(server, call).output.tolist() == [[int(cell) for cell in cells.split("|")]]


@pytest.mark.parametrize("rule", CONVOLUTION_RULES[:4])
def test_the_reported_multipliers_stand_for_the_scales(server, rule):
    r = random.Random(rule)
    for _ in range(20):
        route, request = quantized.draw_tflite(r)
        if "pool" in route:
            continue
        request |= {"dialect": "tflite", "rounding": rule}
        reply = server.post(route, **request)
        report = reply.json["quantization"]
        given = {f"output_{name}": report.pop(name) for name in ("multiplier", "shift")}
        given |= report | NO_SCALES | {"fused_activation_function": None}
        assert np.array_equal(server.post(route, **request | given).output, reply.output)


def test_shapes_alone_give_the_same_report_in_every_format(server):
    call = conv(input_zero_point=-7, filter_scale=[0.25, 0.375], fused_activation_function="RELU6")
    clamp = {"rounding": "double", "activation_min": 0, "activation_max": 12}
    report = clamp | {"multiplier": [2**30, 3 * 2**29], "shift": [-1, -1]}
    shapes = {"input": {"dtype": "int8", "shape": [1, 3, 3, 1]}, "filter": {"shape": [2, 2, 2, 1]}}
    for reply in post(server, call), server.post("conv2d/padding", **call[1] | shapes):
        assert (reply.json["quantization"], reply.padding["fill"]) == (report, -7)
    binary = server.post("conv2d", format="npy", **call[1])
    assert json.loads(binary.headers["Samepad-Quantization"]) == clamp
    text = server.post("conv2d/padding", format="text", **call[1] | shapes).body.decode()
    assert "rounding double, clamped to 0..12" in text
    assert re.search(rf"1 +{3 * 2**29} +-1\n", text)
    assert post(server, conv(rounding="float")).json["quantization"]["scale"] == [0.25]


@pytest.mark.parametrize("dtype, sums", [("int8", "int32"), ("uint8", "int32"), ("int16", "int64")])
def test_without_scales_the_output_is_the_accumulator(server, dtype, sums):
    top = np.iinfo(dtype).max
    call = conv(input=np.full((30, 30), top, dtype), filter=[[127] * 30] * 30, **NO_SCALES)
    output = server.post("conv2d", **call[1], bias=[5], padding="VALID").output
    assert (output.dtype, output.tolist()) == (sums, [[900 * 127 * top + 5]])


def test_padded_cells_hold_the_zero_point_unless_pad_fill_says_otherwise(server):
    call = conv(input=np.int8([[9]]), filter=[[1, 1, 1]], input_zero_point=4, **NO_SCALES)
    assert post(server, call).output.tolist() == [[5]]
    assert server.post("conv2d", **call[1], pad_fill=0).output.tolist() == [[5 - 4 - 4]]


def test_values_may_come_as_tensors_of_a_file(server):
    route, request = conv(filter_scale=[0.25, 2], input_zero_point=-9)
    tensors = {"x_scale": np.array(0.5), "w_scale": np.float32([0.25, 2])}
    tensors |= {"x_zero_point": np.array(-9, "int8"), "y_scale": np.float32([0.5])}
    plain = {name: request[name] for name in ("dialect", "input", "filter")}
    got = server.post_binary(route, **plain, **tensors).output
    assert np.array_equal(got, server.post(route, **request).output)
    assert got[0, 0, 0].tolist() == [10, 80]


def test_types(server):
    wide = {"filter": np.ones((2, 2, 2, 1), "int64"), "bias": np.int64([-20, 0]), "dtype": "int8"}
    assert post(server, conv(**wide)).output[0, 0, 0].tolist() == [-4, 1]
    output = post(server, conv(output_dtype="uint8", output_zero_point=200)).output
    assert (output.dtype, output[0, 0, 0, 0]) == ("uint8", 201)
    for bias, rule in ([0, 0], "single16"), (np.int32([0, 0]), "double"):
        reply = post(server, conv(input=np.ones((1, 3, 3, 1), "int16"), bias=bias))
        assert (reply.output.dtype, reply.json["quantization"]["rounding"]) == ("int16", rule)
    assert "quantization" not in post(server, pool("max_pool2d")).json


def test_a_dialects_rules_for_sizes_hold_with_a_scale_for_each_channel(server):
    call = {"dialect": "pytorch", "input": np.ones((1, 1, 2, 2), "uint8"), **SCALES}
    call |= {"filter": np.ones((2, 1, 1, 1), "int8"), "filter_scale": [1, 2]}
    reply = server.post("conv2d", **call, padding=2, padding_mode="reflect")
    assert "at most 1" in reply.json["error"]


def test_an_activation_and_a_clamp_both_hold(server):
    call = conv(activation="relu6", output_zero_point=-3, activation_min=-50, activation_max=5)
    report = post(server, call).json["quantization"]
    assert (report["activation_min"], report["activation_max"]) == (-3, 5)


INT16 = np.ones((1, 3, 3, 1), "int16")
FLOATS = {"input": [[1.5]], "filter": [[1]]}
MULTIPLIER = NO_SCALES | {"output_multiplier": 2**30, "output_shift": 0}
ONNX = {"dialect": "onnx", "input": np.int8([[1]]), "filter": [[1]]}
REFUSALS = [
    (conv(output_scale=0), "output_scale", "above 0"),
    (conv(filter_scale=[1, -1]), "filter_scale", "got -1"),
    (conv(input_scale="big"), "input_scale", "one number"),
    (conv(input_scale=[1, 2]), "input_scale", "one number"),
    (conv(filter_scale=None), "filter_scale", "needed too"),
    (conv(filter_scale=[]), "filter_scale", "each output channel"),
    (conv(filter_scale=None, w_scale=[1, 2, 3]), "w_scale", "2 output channels"),
    (conv(output_scale=1e-12), "output_scale", "below 2^30"),
    (conv(x_zero_point=128), "x_zero_point", "-128..127"),
    (conv(input_zero_point=0.5), "input_zero_point", "int32"),
    (conv(input=INT16, input_zero_point=1), "input_zero_point", "0 for int16"),
    (conv(rounding="away"), "rounding", "double_up"),
    (conv(rounding="double", **NO_SCALES), "rounding", "needs scales"),
    (conv(output_multiplier=2**30, output_shift=0), "output_multiplier", "place of the scales"),
    (conv(**MULTIPLIER | {"output_shift": None}), "output_shift", "need each other"),
    (conv(**MULTIPLIER | {"output_shift": 31}), "output_shift", "-31..30"),
    (conv(**MULTIPLIER | ONNX), "rounding", "set rounding to double"),
    (conv(**MULTIPLIER, fused_activation_function="RELU6"), "fused_activation_function", "needs scales"),
    (conv(output_zero_point=1, **NO_SCALES), "output_zero_point", "accumulator"),
    (conv(input=INT16, activation_min=0, **NO_SCALES), "activation_min", "int64"),
    (conv(activation_min=5, activation_max=4), "activation_max", "5..127"),
    (conv(activation_min=-129), "activation_min", "-128..127"),
    (conv(activation="relu", fused_activation_function="RELU"), "fused_activation_function", "keep one"),
    (conv(output_dtype="int32"), "output_dtype", "int8 or uint8"),
    (conv(bias=np.float32([1, 2])), "bias", "must be int32"),
    (conv(bias=np.int64([1, 2])), "bias", "set dtype"),
    (conv(filter=np.ones((2, 2), "float32")), "filter", "int8 or uint8"),
    (conv(filter=[[[[1], [200]]]]), "filter", "filter[0, 0, 1, 0]"),
    (conv(filter=np.ones((2, 2, 2, 3), "int8")), "filter", "(out, kH, kW, in/groups)"),
    (conv(pad_fill=200), "pad_fill", "int8"),
    (conv(stride_w=0), "stride_w", "at least 1"),
    (conv(**FLOATS), "input_scale", "set dtype"),
    (conv(dialect="tensorflow", filter=[[1]], **NO_SCALES), "input", "set dialect to tflite"),
    (conv(dialect="tensorflow"), "input_scale", "tflite"),
    (("depthwise_conv2d", conv(depth_multiplier=3, filter=np.ones((1, 2, 2, 2), "int8"))[1]), "depth_multiplier", "2"),
    (("depthwise_conv2d", conv()[1]), "filter", "in/groups must be 1"),
    (pool(filter_width=None), "filter_width", "needs"),
    (pool(input_scale=1, output_scale=2), "output_scale", "onnx"),
    (pool(output_zero_point=2), "output_zero_point", "onnx"),
    (pool(output_scale=2), "input_scale", "needed too"),
    (pool(rounding="double"), "rounding", "away"),
    (pool("max_pool2d", fused_activation_function="RELU6"), "fused_activation_function", "needs scales"),
]  # fmt: skip


@pytest.mark.parametrize("call, field, words", REFUSALS)
def test_refusals(server, call, field, words):
    reply = post(server, call)
    assert (reply.status, reply.json.get("field")) == (422, field), reply.body
    assert words in reply.json["error"]


def evaluate(arithmetic):
    """Works out a step exactly, from its text alone."""
    code = re.sub(r"[\d.]+(e[-+]?\d+)?", r"F('\g<0>')", arithmetic.replace("nothing", "0"))
    names = {
        "F": Fraction,
        "even": round,
        "up": lambda v: math.floor(v + Fraction(1, 2)),
        "away": lambda v: int(math.copysign(math.floor(abs(v) + Fraction(1, 2)), v)),
        "clamp": lambda v, low, high: min(max(v, low), high),
        "max": lambda *values: max(values),
    }
    return eval(code.replace(" x ", " * ").replace("^", "**"), names)


def check_steps(steps):
    for step in steps:
        if re.search("more|each term", step["arithmetic"]):
            continue
        # A float bias is divided in float32, so it may round to the other side of a tie.
        slack = 1 if "+ even(" in step["arithmetic"] else 0
        if step["name"] == "scaled":
            slack = 1e-4 + 1e-5 * abs(step["value"])
        assert abs(evaluate(step["arithmetic"]) - Fraction(step["value"])) <= slack, step


@pytest.mark.parametrize("dialect", quantized.DRAWERS)
def test_each_step_of_an_explanation_is_true_and_the_last_is_the_output(server, dialect):
    r, names = random.Random(dialect), set()
    for _ in range(100):
        route, request = quantized.DRAWERS[dialect](r)
        if "avg" in route and "output_scale" not in request:
            request["rounding"] = r.choice(AVERAGE_RULES)
        elif "conv" in route and "output_scale" in request:
            request["rounding"] = r.choice(CONVOLUTION_RULES)
        output = server.post_binary(route, dialect=dialect, **request).output
        cell = [r.randrange(size) for size in output.shape]
        reply = server.post(f"{route}/explain", dialect=dialect, cell=cell, **request).json
        steps = reply["requantization"]["steps"]
        assert steps[-1]["value"] == reply["value"] == output[tuple(cell)]
        check_steps(steps)
        names |= {step["name"] for step in steps}
        for tap in reply["taps"] if "filter" in request else ():
            assert tap["weight"] == request["filter"][tuple(tap["weight_index"])]
    assert len(names) == 8


@pytest.mark.parametrize(
    "name, advice",
    [
        ("input_offset", "use input_zero_point, which is minus that offset"),
        ("output_offset", "use output_zero_point, which is that offset"),
        ("shift", "use output_shift"),
    ],
)
def test_a_kernels_name_for_an_argument_gets_advice(server, name, advice):
    reply = post(server, conv(**{name: 1}))
    assert reply.json["field"] == name and advice in reply.body.decode()


def call_as_translated(request, entry, to):
    """Follows a translation's members and its note. Returns the target's request."""
    arguments, offsets, note = entry["quantization"], entry["offsets"], entry["note"]
    x = (request["input"].astype(int) + offsets["input"]).transpose(entry["input_permutation"])
    if "pad" in entry:
        pairs = [[0, 0], *entry["pad"]]
        pairs.insert(len(pairs) if to == "tflite" else 1, [0, 0])
        lowest = np.iinfo(arguments["dtype"]).min
        fill = arguments["input_zero_point"] if "with its zero point" in note else lowest
        x = np.pad(x, pairs, constant_values=fill)
    ported = {"dialect": to, "input": x.astype(arguments["dtype"])} | entry["args"] | arguments
    if "filter" not in request:
        return ported
    w = (request["filter"].astype(int) + offsets["filter"]).transpose(entry["filter_permutation"])
    dtype = {0: request["filter"].dtype, 128: "uint8", -128: "int8"}[offsets["filter"]]
    step = np.float32(arguments["input_scale"]) * np.float32(arguments["filter_scale"])
    bias = request["bias"]
    if "multiply it" in note:
        bias = (bias * step).astype("float32")
    if "divide it" in note:
        bias = np.rint(bias / step).astype("int32")
    return ported | {"filter": w.astype(dtype), "bias": bias}


@pytest.mark.parametrize("source", ["tflite", "onnx", "pytorch"])
def test_translations_of_quantized_calls(server, source):
    r, checked = random.Random(5), []
    for _ in range(60):
        route, request = getattr(quantized, f"draw_{source}")(r)
        request["dialect"] = source
        answer = server.post(route, **request)
        reply = server.post(f"{route}/translate", **request).json
        assert reply["tensorflow"]["holds_for"] is reply["mindspore"]["holds_for"] is None
        for to in ("tflite", "onnx", "pytorch"):
            entry = reply[to]
            assert entry["code"] is entry["layer"] is None
            if entry["holds_for"] is None:
                continue
            ported = server.post(entry["op"], **call_as_translated(request, entry, to))
            assert ported.status == 200, (ported.body, entry)
            expected = answer.output.astype(int).transpose(entry["input_permutation"])
            got = ported.output.astype(int) - entry["offsets"]["output"]
            first = 1 if to == "tflite" else 2
            for axis, (before, after) in enumerate(entry.get("crop", []), first):
                got = got.take(range(before, got.shape[axis] - after), axis)
            rules = [each.json["quantization"]["rounding"] for each in (answer, ported)]
            differs = rules[0] != rules[1]
            assert differs == (f"rule {rules[1]}, and this call by {rules[0]}," in entry["note"])
            assert got.shape == expected.shape
            assert np.abs(got - expected).max() <= differs, (route, request, entry)
            checked.append(to)
    assert min(checked.count(to) for to in ("tflite", "onnx", "pytorch")) >= 15


@pytest.mark.parametrize(
    "to, call, words",
    [
        ("onnx", conv(**NO_SCALES), "scales"),
        ("pytorch", conv(dtype="int16"), "int16"),
        ("tflite", conv(filter_zero_point=[1, 2]), "one zero point"),
        ("pytorch", ("conv_transpose2d", conv(**PER_CHANNEL_TRANSPOSED)[1]), "whole filter"),
        ("tensorflow", conv(), "no quantized calls"),
    ],
)
def test_quantized_calls_that_have_no_translation(server, to, call, words):
    entry = post(server, call, "/translate").json[to]
    assert entry["args"] is None and words in entry["note"]


@pytest.mark.parametrize("name, lowest", [("QuantizedConv2d", 0), ("QuantizedConvReLU2d", 64)])
def test_a_printed_quantized_module(server, name, lowest):
    line = f"{name}(1, 1, kernel_size=(1, 1), stride=(1, 1), scale=0.5, zero_point=64, bias=False)"
    beside = {"input": [[100, 140]], "input_zero_point": 128, "weight": [[[[2]]]]}
    output = server.post("layer", layer=line, input_scale=1, weight_scale=0.25, **beside).output
    assert (output.dtype, output.tolist()) == ("uint8", [[max(36, lowest), 76]])
    assert server.post("layer", layer=line, **beside).json["field"] == "input_scale"
    alone = server.post("layer/padding", layer=line, input={"shape": [1, 1, 5, 5]}).json
    expected = {"rounding": "fbgemm", "activation_min": lowest, "activation_max": 255}
    assert alone["quantization"] == expected
