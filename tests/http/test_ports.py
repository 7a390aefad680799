"""Compares a model with its port: another model file, layers' outputs, or the last output."""

import numpy as np
import pytest

from support import onnx, ports, tflite, wire
from support.ports import FILTERS, INPUT, as_onnx, as_tflite

MODEL = as_onnx()
INNER = FILTERS["inner"]
# Each has the node, what is changed in it, and the cause that must be named.
FAULTS = [
    ("stem", {"pads": [0, 0, 1, 1]}, "pad_amount"),
    ("inner", {"pads": [0, 0, 2, 2]}, "pad_split"),
    ("norm", {"epsilon": 1e-3}, "epsilon"),
    ("relu", {"op": "LeakyRelu", "alpha": 0.2}, "activation"),
    ("average", {"count_include_pad": 1}, "divisor"),
    ("inner", {"filter": INNER[:, :, ::-1, ::-1]}, "kernel_flipped"),
    ("inner", {"filter": INNER.transpose(0, 1, 3, 2)}, "filter_layout"),
    ("inner", {"filter": INNER.transpose(2, 3, 1, 0).reshape(INNER.shape)}, "filter_layout"),
    ("gate", {"op": "Identity"}, "activation"),
    ("gate", {"op": "HardSwish"}, "activation"),
    ("pool", {"ceil_mode": 1}, "ceil_mode"),
]


def diagnose(server, candidate, model=MODEL, **parts):
    if isinstance(candidate, dict):
        candidate, parts = wire.to_npz(candidate), {"input": INPUT} | parts
    reply = ports.post(server, "/diagnose", model=model, candidate=candidate, **parts)
    assert reply.status == 200, reply.body
    return reply.json


def blamed(reply):
    wrong = [step for step in reply["steps"] if step["matches"] is False]
    assert reply["first"] == (wrong[0]["name"] if wrong else None)
    assert not (wrong and reply["matches"])
    return {step["name"]: [entry["cause"] for entry in step["causes"]] for step in wrong}


def verdicts(reply):
    return {step["name"]: step["verdict"] for step in reply["steps"]}


def disguised(tensors):
    """Channels last, in reverse order, and under names that say nothing."""
    return {f"t{i}": np.moveaxis(t, 1, -1).copy() for i, t in enumerate(reversed(tensors.values()))}


# ---- Another model ----


@pytest.mark.parametrize(
    ("model", "candidate"),
    [
        (MODEL, as_onnx(folded=True, prefix="other/")),
        (as_onnx(folded=True), MODEL),
        (MODEL, as_tflite()),
        (as_tflite(), MODEL),
        (as_onnx(shape=["n", 3, "h", "w"]), as_tflite()),
    ],
    ids=["folded", "unfolded", "tflite", "from tflite", "open sizes"],
)
def test_right_exports_match(server, model, candidate):
    reply = diagnose(server, candidate, model)
    assert reply["matches"] and all(step["matches"] for step in reply["steps"])
    assert reply["outputs"][0]["largest_error"] < 1e-5 * reply["outputs"][0]["largest_value"]


@pytest.mark.parametrize(("name", "change", "cause"), FAULTS)
def test_a_fault_in_a_file_is_found_once(server, name, change, cause):
    assert blamed(diagnose(server, as_onnx(prefix="p", **{name: change}))) == {name: [cause]}


def test_the_least_epsilon_of_tensorflow_is_no_fault(server):
    def write(epsilon):
        net = onnx.Network()
        ones, variance = np.ones(3, "f"), np.array([1, 1e-6, 1], "f")
        operands = [net.input("x", [1, 3, 8, 8]), np.sqrt(variance + 1e-5), ones, -ones]
        return net.write([net.op("BatchNormalization", [*operands, variance], epsilon=epsilon)])

    assert diagnose(server, write(1.001e-5), write(1e-5))["matches"]
    assert not diagnose(server, write(1.1e-5), write(1e-5))["matches"]


def test_every_fault_is_reported(server):
    faults = {name: (change, cause) for name, change, cause in FAULTS}
    faults["outer"] = {"filter": FILTERS["inner"]}, "weights"
    port = as_onnx(**{name: change for name, (change, _) in faults.items()})
    assert blamed(diagnose(server, port)) == {name: [c] for name, (_, c) in faults.items()}


def test_the_classic_mistakes_of_a_keras_port(server):
    reply = diagnose(server, as_tflite(pads_explicitly=False, reorders_dense=False))
    assert blamed(reply) == {"stem": ["pad_amount"], "dense": ["flatten_order"]}
    assert reply["steps"][0]["causes"][0]["value"] == [[0, 1], [0, 1]]
    assert "pads 0 before and 1 after on height" in reply["summary"]


def test_a_lost_fused_activation(server):
    wrong = as_tflite(stem_activation="NONE")
    assert blamed(diagnose(server, wrong)) == {"relu": ["activation"]}
    assert blamed(diagnose(server, wrong, as_tflite())) == {"a": ["activation"]}
    assert blamed(diagnose(server, as_tflite(), wrong)) == {"a": ["activation"]}


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        (lambda net, x: net.op("Div", [x, np.float32(255)]), "input_scaling"),
        (lambda net, x: net.op("Gather", [x, [2, 1, 0]], axis=1), "channel_order"),
    ],
)
def test_another_input(server, before, cause):
    port = as_onnx(before=before)
    assert blamed(diagnose(server, port)) == {"x": [cause]}
    output = ports.layer_outputs(server, port)["dense"]
    assert blamed(diagnose(server, output, input=INPUT)) == {"x": [cause]}


def test_a_layer_more_or_less_at_the_end(server):
    longer = as_onnx(after=lambda net, x: net.op("Softmax", [x], name="last"))
    assert blamed(diagnose(server, longer)) == {"dense": ["extra_layer"]}
    assert blamed(diagnose(server, MODEL, longer)) == {"last": ["missing_layer"]}


def test_a_relu6_differs_though_no_value_shows_it(server):
    reply = diagnose(server, as_tflite(stem_activation="RELU6"), input=INPUT / 10)
    assert blamed(reply) == {"relu": ["activation"]}


def test_a_quantized_version_is_told_from_a_fault(server):
    def write(is_quantized, pads):
        net = onnx.Network()

        def rounded(x, scale):
            operands = [np.float32(scale), np.int8(0)]
            q = net.op("QuantizeLinear", [x, *operands]) if is_quantized else None
            return net.op("DequantizeLinear", [q, *operands]) if is_quantized else x

        x = rounded(net.input("x", [1, 3, 20, 20]), 0.03)
        x = rounded(net.op("Conv", [x, FILTERS["stem"]], name="stem", pads=[1] * 4), 0.05)
        return net.write([rounded(net.op("Conv", [x, INNER], name="inner", pads=pads), 0.07)])

    reply = diagnose(server, write(True, [1] * 4), write(False, [1] * 4))
    assert (reply["matches"], blamed(reply)) == (False, {})
    assert [25 < step["snr_db"] < 50 for step in reply["steps"]] == [True, True]
    reply = diagnose(server, write(True, [0, 0, 2, 2]), write(False, [1] * 4))
    assert blamed(reply) == {"inner": ["pad_split"]}
    assert diagnose(server, write(True, [1] * 4), write(True, [1] * 4))["matches"]


# ---- Layers' outputs ----


@pytest.mark.parametrize(("name", "change", "cause"), FAULTS)
@pytest.mark.parametrize("kept", [None, ("relu", "sum", "dense"), ("dense",)])
def test_a_fault_in_dumps_is_found_once(server, name, change, cause, kept):
    tensors = ports.layer_outputs(server, as_onnx(**{name: change}))
    dumps = disguised({key: t for key, t in tensors.items() if not kept or key in kept})
    assert blamed(diagnose(server, dumps)) == {name: [cause]}


def test_only_what_was_compared_is_said_to_match(server):
    tensors = ports.layer_outputs(server, MODEL)
    reply = diagnose(server, {"a": tensors["relu"], "labels": np.arange(7.0)})
    assert reply["matches"] and reply["unpaired"] == ["labels"]
    assert [step["matches"] for step in reply["steps"]] == [True] * 3 + [None] * 9
    assert "9 layers were not compared" in reply["summary"]
    assert not diagnose(server, {"labels": np.arange(7.0)})["matches"]
    assert not diagnose(server, {"x": INPUT})["matches"]
    assert not diagnose(server, tensors["sum"], input=INPUT)["matches"]
    assert not diagnose(server, np.full((1, 10), np.nan, "f"), input=INPUT)["matches"]


def test_hooks_see_a_convolution_before_its_batch_norm(server):
    tensors = ports.layer_outputs(server, MODEL)
    for kept in tensors, ("stem", "inner", "outer"):
        reply = diagnose(server, {name: tensors[name] for name in kept}, as_onnx(folded=True))
        assert reply["matches"] and reply["unpaired"] == []


def test_a_folded_batch_norm_with_another_epsilon(server):
    tensors = ports.layer_outputs(server, as_onnx(norm={"epsilon": 1e-2}))
    del tensors["stem"], tensors["norm"]
    reply = diagnose(server, tensors, as_onnx(folded=True))
    assert blamed(reply) == {"stem": ["channel_scale"]} and "epsilon" in reply["summary"]


def test_other_weights_are_located_as_far_as_the_dumps_allow(server):
    tensors = ports.layer_outputs(server, as_onnx(inner={"filter": FILTERS["outer"]}))
    assert list(blamed(diagnose(server, disguised(tensors)))) == ["inner"]
    reply = diagnose(server, {name: tensors[name] for name in ("average", "sum", "dense")})
    expected = {"average": "matches", "inner": "suspect", "sum": "differs", "dense": "matches"}
    assert verdicts(reply).items() >= expected.items()


def test_a_kernel_bug_gets_the_diagnosis_of_one_call(server):
    tensors = ports.layer_outputs(server, MODEL)
    tensors["inner"][..., -1] = 0
    reply = diagnose(server, {name: tensors[name] for name in ("average", "inner")})
    assert blamed(reply) == {"inner": ["row_bounds"]}


def test_a_fault_that_later_layers_shrink_is_still_found(server):
    def write(slope):
        net = onnx.Network()
        x = net.op("LeakyRelu", [net.input("x", list(INPUT.shape))], name="leak", alpha=slope)
        x = net.op("Conv", [x, FILTERS["stem"] / 40, np.full(8, 10, "f")])
        return net.write([x])

    dumps = disguised(ports.layer_outputs(server, write(0.01)))
    assert blamed(diagnose(server, dumps, write(0.005))) == {"leak": ["activation"]}


def test_integers_must_be_equal_though_the_output_hides_it(server):
    net = tflite.Network()
    x = net.input("x", [1, 20, 20, 3], "int8", scale=0.03, zero_point=0)
    taps = net.constant((FILTERS["stem"] * 100).astype("int8"), scale=0.01, zero_point=0)
    x = net.op("CONV_2D", [x, taps, None], "conv", padding="SAME", scale=0.05)
    model = net.write([net.op("MEAN", [x, [1, 2]], "mean", scale=0.5)])
    pixels = (INPUT.transpose(0, 2, 3, 1) * 30).astype("int8", order="C")
    dumps = ports.layer_outputs(server, model, pixels)
    assert diagnose(server, disguised(dumps), model, input=pixels)["matches"]
    dumps["conv"][0, 3, 3] += 1
    assert list(blamed(diagnose(server, disguised(dumps), model, input=pixels))) == ["conv"]


def test_one_spoilt_dump_among_right_ones(server):
    tensors = ports.layer_outputs(server, MODEL)
    tensors["outer"][0, 0, 0, 0] += 1
    assert list(blamed(diagnose(server, tensors))) == ["outer"]


def test_precision_and_tolerance(server):
    tensors = ports.layer_outputs(server, MODEL)
    assert diagnose(server, {name: t.astype("float16") for name, t in tensors.items()})["matches"]
    noisy = tensors["dense"] + np.float32(0.01) * np.arange(10, dtype="f")
    assert not diagnose(server, noisy, input=INPUT)["matches"]
    assert diagnose(server, noisy, input=INPUT, tolerance=b"0.1")["matches"]


def test_the_input_may_be_one_of_the_dumps(server):
    dumps = {"input": np.moveaxis(INPUT, 1, -1).copy()} | ports.layer_outputs(server, MODEL)
    assert diagnose(server, wire.to_safetensors(dumps))["matches"]


# ---- Requests and replies ----


def test_steps_and_stored_models(server):
    x = INPUT.transpose(0, 2, 3, 1)
    output = server.post("models/opening", input=x).output
    assert server.post("models/opening/diagnose", input=x, candidate=output).json["matches"]
    assert not server.post("models/closing/diagnose", input=x, candidate=output).json["matches"]
    steps = [{"op": "relu"}, {"op": "avg_pool2d", "ksize": 3, "strides": 2, "padding": "SAME"}]
    wrong = [steps[0], steps[1] | {"pad_fill": 0}]
    output = server.post("pipeline", input=x, steps=wrong).output
    reply = server.post("pipeline/diagnose", input=x, steps=steps, candidate=output).json
    assert blamed(reply) == {"1": ["divisor"]}


def test_text_keeps_names_as_text(server):
    tensors = ports.layer_outputs(server, as_onnx(average={"count_include_pad": 1}))
    dumps = wire.to_safetensors({"\x1b[2J%s\n": tensors["average"]})
    parts = {"model": as_onnx(prefix="\x07%n"), "candidate": dumps, "input": INPUT}
    text = ports.post(server, "/diagnose", "format=text", **parts).body.decode()
    assert "_%naverage (avg_pool2d), seen in your _[2J%s_\n  divisor: your output divides" in text
    assert all(line.isprintable() and len(line) <= 100 for line in text.splitlines())


@pytest.mark.parametrize(
    ("parts", "field", "words"),
    [
        ({}, "candidate", "needs candidate"),
        ({"candidate": np.zeros(10, "f")}, "input", "needs the input"),
        ({"candidate": as_onnx(shape=[1, 3, 22, 22])}, "candidate", "in either layout"),
        ({"candidate": as_onnx(gate={"op": "Loop"})}, "candidate", "Loop"),
        ({"candidate": MODEL, "tolerance": b"-1"}, "tolerance", "at least 0"),
    ],
)
def test_refusals(server, parts, field, words):
    error = ports.post(server, "/diagnose", model=MODEL, **parts).json
    assert error["field"] == field and words in error["error"]


def test_thousands_of_equal_layers_are_compared_within_the_deadline(server):
    net = onnx.Network()
    y = net.input("x", [1, 4])
    for _ in range(2000):
        y = net.op("Neg", [y])
    assert diagnose(server, net.write([y]), net.write([y]))["compared"] == 2000
