"""The layers' keywords, and the ops beyond plain convolutions and pools, against NumPy."""

import ast
import random

import numpy as np
import pytest

from support import family

TARGETS = ["tensorflow", "mindspore", "pytorch", "onnx"]


def cases(draw, count):
    r = random.Random(1)
    return [draw(r) for _ in range(count)]


def ones(*shape):
    return {"shape": shape, "fill": 1}


@pytest.mark.parametrize("draw", family.DRAWS)
def test_drawn_cases_equal_numpy(server, draw):
    for case in cases(draw, 100):
        reply = server.post(case.route, **case.request)
        assert reply.tensors.keys() == case.expected.keys()
        for name, got in reply.tensors.items():
            assert case.agrees(got, name), (case.route, case.request)
        assert reply.output.dtype == case.tensors["input"].dtype
        assert case.pads in (None, reply.pads), (case.route, case.arguments)
        assert server.post(f"{case.route}/padding", **case.request).padding == reply.padding


@pytest.mark.parametrize("draw", [family.keras_conv, family.module_conv])
def test_the_keywords_stand_in_for_the_filter(server, draw):
    for case in cases(draw, 40):
        bare = {name: value for name, value in case.request.items() if not name.endswith("filter")}
        for route in (f"{case.route}/padding", f"{case.route}/translate"):
            whole = server.post(route, **case.request)
            assert (whole.status, whole.json) == (200, server.post(route, **bare).json)
        name, w = list(case.tensors.items())[1]
        error = server.post(case.route, **bare).json
        assert error["field"] == name and str(list(w.shape)) in error["error"]


@pytest.mark.parametrize("draw", family.DRAWS)
def test_a_translation_takes_every_tensor_or_says_why_there_is_none(server, draw):
    for case in cases(draw, 30):
        reply = server.post(f"{case.route}/translate", **case.request).json
        for made in (reply[target] for target in TARGETS):
            if made["code"]:
                assert len(ast.parse(made["code"]).body[-1].args.args) == len(case.tensors)
            else:
                assert made["note"]
            if (
                case.arguments.get("activation", "linear") != "linear"
                or "footprint" in case.tensors
            ):
                assert made["args"] is None


@pytest.mark.parametrize("draw", [family.adaptive_pool, family.global_pool, family.lp_pool])
def test_translated_arguments_give_the_same_output(server, draw):
    checked = 0
    for case in cases(draw, 50):
        if np.isnan(case.tensors["input"]).any():  # Each framework keeps its own rule for NaN.
            continue
        reply = server.post(f"{case.route}/translate", **case.request).json
        for target in (target for target in TARGETS if reply[target]["args"] is not None):
            made, expected = reply[target], case.expected["output"]
            order = made["input_permutation"]
            x = case.tensors["input"].transpose(order)
            got = server.post(made["op"], dialect=target, input=x, **made["args"]).output
            expected = expected.transpose(order) if expected.ndim == x.ndim else expected
            assert got.shape == expected.shape
            assert np.allclose(got, expected, 1e-5, 1e-5, True), (case.arguments, made)
            checked += 1
    assert checked >= 50


CONV = {"input": ones(1, 5, 5, 2), "filter": ones(3, 3, 2, 4)}
NCHW = {"input": ones(1, 2, 5, 5), "filter": ones(4, 2, 3, 3)}
TRANSPOSED = {"input": ones(1, 5, 2), "filter": ones(2, 1, 2), "strides": 2}
SEPARABLE = {"input": ones(1, 5, 2), "depthwise_filter": ones(3, 2, 2)}
TORCH = {"dialect": "torch", "input": ones(1, 1, 4)}
UNPOOL = TORCH | {"kernel_size": 2, "indices": [[[0, 2, 4, 6]]]}
MISTAKES = [
    ("conv2d", CONV | {"filters": 5}, "filters", "the filter's 4"),
    ("conv2d", CONV | {"kernel_size": 5}, "kernel_size", "[3, 3, 2, 4]"),
    ("conv2d", CONV | {"groups": 2}, "filter", "groups is 2"),
    ("conv2d", CONV | {"use_bias": False, "bias": ones(4)}, "use_bias", "a bias is given"),
    ("conv2d", CONV | {"activation": "sigmoid"}, "activation", 'hard_tanh, got "sigmoid"'),
    ("conv2d", CONV | {"lhs_dilation": 2}, "lhs_dilation", "it takes"),
    ("conv2d", {"input": CONV["input"], "kernel_size": 3}, "filter", "filters and kernel_size"),
    ("conv2d", CONV | {"filter": None, "filters": 3, "kernel_size": 1, "groups": 2}, "groups", "a divisor"),
    ("conv2d", NCHW | {"dialect": "torch", "in_channels": 3}, "in_channels", "the input's 2"),
    ("conv2d", NCHW | {"dialect": "torch", "bias": 1}, "bias", "a tensor"),
    ("conv2d", NCHW | {"dialect": "torch", "data_format": "channels_last"}, "data_format", "NCHW"),
    ("conv2d", NCHW | {"dialect": "mindspore", "out_channels": 3}, "out_channels", "the filter's 4"),
    ("depthwise_conv2d", CONV | {"depth_multiplier": 2}, "depth_multiplier", "the filter's 4"),
    ("max_pool2d", {"dialect": "mindspore", "input": [[1]], "ceil_mode": True}, "ceil_mode", "nn.MaxPool2d"),
    ("conv_transpose1d", TRANSPOSED | {"output_padding": 2}, "output_padding", "below the stride"),
    ("conv_transpose1d", TRANSPOSED | {"output_padding": 0, "padding": "same"}, "output_padding", "even"),
    ("conv_transpose1d", TRANSPOSED | {"output_padding": 1, "output_shape": [11]}, "output_padding", "keep one"),
    ("conv_transpose2d", {"dialect": "mindspore", "input": ones(3, 3), "filter": ones(3, 3), "stride": 2, "pad_mode": "pad", "padding": 1, "output_padding": 1}, "output_padding", "appends zeros"),
    ("separable_conv1d", SEPARABLE, "pointwise_filter", "or filters"),
    ("separable_conv1d", SEPARABLE | {"pointwise_filter": ones(1, 2, 3)}, "pointwise_filter", "[1, 4, out]"),
    ("separable_conv1d", SEPARABLE | {"pointwise_filter": ones(2, 4, 3)}, "pointwise_filter", "[1, 4, out]"),
    ("separable_conv1d", SEPARABLE | {"pointwise_filter": ones(1, 4, 0)}, "pointwise_filter", "empty"),
    ("separable_conv1d", SEPARABLE | {"pointwise_filter": ones(1, 4, 3), "bias": ones(4)}, "bias", "[3]"),
    ("adaptive_avg_pool1d", TORCH | {"output_size": 0}, "output_size", "at least 1"),
    ("adaptive_avg_pool1d", TORCH | {"output_size": [2, 2]}, "output_size", "a list of 1"),
    ("adaptive_max_pool1d", TORCH | {"input": ones(1, 1, 0), "output_size": 1}, "input", "at least 1 cell"),
    ("global_avg_pool", {"input": ones(1, 1, 1, 1, 1, 1)}, "input", "1 to 3 spatial axes"),
    ("lp_pool1d", TORCH | {"kernel_size": 2, "p": 0}, "p", "above 0"),
    ("lp_pool1d", TORCH | {"dialect": "onnx", "kernel_shape": 2, "p": 1.5}, "p", "an integer"),
    ("max_unpool1d", UNPOOL | {"indices": [[[0, 2, 4, 8]]]}, "indices", "8"),
    ("max_unpool1d", UNPOOL | {"indices": [0, 2, 4, 6]}, "indices", "[1, 1, 4]"),
    ("max_unpool1d", UNPOOL | {"output_size": [10]}, "output_size", "in 7..9"),
    ("dilation1d", {"input": [1, 2], "footprint": [[1]]}, "footprint", "1 spatial axis"),
    ("dilation1d", {"input": [1, 2], "footprint": [0.5]}, "footprint", "0.5"),
    ("dilation1d", {"input": [1, 2], "footprint": [1], "filter": [0, 0]}, "footprint", "of shape [2]"),
]  # fmt: skip


@pytest.mark.parametrize(("route", "call", "field", "words"), MISTAKES)
def test_a_mistake_is_named(server, route, call, field, words):
    reply = server.post(route, **call)
    assert (reply.status, reply.json["field"]) == (422, field)
    assert words in reply.json["error"]
    assert "set dialect" not in reply.json["error"] and "did you mean" not in reply.json["error"]


def test_an_activation_keeps_nan_at_every_precision(server):
    for precision in ("native", "exact", "float16", "bfloat16", "tf32"):
        call = {"input": [-1, "NaN", 3, 8], "filter": [1], "precision": precision}
        got = server.post("conv1d", **call, activation="relu6").output
        assert np.array_equal(got, [0, np.nan, 3, 6], equal_nan=True)


@pytest.mark.parametrize("dialect", TARGETS)
def test_a_global_maximum_keeps_nan_and_negative_infinity(server, dialect):
    x = np.array([[np.nan, 1, 2], [-np.inf] * 3], "float32")
    got = server.post("global_max_pool", dialect=dialect, input=x, data_format="NW").output
    assert np.array_equal(got.ravel(), [np.nan, -np.inf], equal_nan=True)


def test_a_global_pool_of_one_plane_is_a_scalar(server):
    output = server.post("global_avg_pool", input=[[1, 2], [3, 6]]).json["output"]
    assert (output["shape"], output["data"]) == ([], [3])


def test_an_adaptive_pool_reports_its_longest_window_and_average_step(server):
    padding = server.post(
        "adaptive_avg_pool1d", **TORCH | {"input": ones(7)}, output_size=4
    ).padding
    assert padding["mode"] == "adaptive"
    assert (padding["axes"][0]["kernel"], padding["axes"][0]["stride"]) == (3, 1.75)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_named_footprint_is_the_named_element(server, dtype):
    x = np.random.default_rng(1).integers(0, 99, (9, 9)).astype(dtype)
    expected = server.post("erosion2d", input=x, filter="disk:5").output
    assert np.array_equal(server.post("erosion2d", input=x, footprint="disk:5").output, expected)


def test_a_footprint_may_be_booleans(server):
    call = {"input": [1, 9, 2, 3], "footprint": [True, False, True]}
    assert server.post("dilation1d", **call).output.tolist() == [2, 9]


def test_bfloat16_tensors_are_summed_in_float32_and_rounded_once(server):
    x = {"dtype": "bfloat16", "data": [256, 1, 1, 1]}
    output = server.post("conv1d", input=x, filter=[1, 1, 1]).json["output"]
    assert (output["dtype"], output["data"]) == ("bfloat16", [258, 3])


@pytest.mark.parametrize("length, taps", [(28, 5), (101, 31), (1000, 9)])
def test_a_long_depthwise_window_over_one_row(server, length, taps):
    generator = np.random.default_rng(length)
    x = generator.integers(-9, 10, (1, length, 80)).astype("float32")
    w = generator.integers(-9, 10, (taps, 80, 1)).astype("float32")
    windows = np.lib.stride_tricks.sliding_window_view(x, taps, axis=1)
    output = server.post_binary("depthwise_conv1d", input=x, filter=w).output
    assert np.array_equal(output, np.einsum("nwct,tc->nwc", windows, w[..., 0]))


def test_a_large_tensor_is_cropped_and_padded(server):
    x = np.random.default_rng(1).standard_normal((2, 12, 90, 128), "float32")
    steps = [{"op": "pad", "padding": [[0, 0], [-3, 2], [-5, -7], [0, 0]]}]
    expected = np.pad(x[:, 3:, 5:-7], [(0, 0), (0, 2), (0, 0), (0, 0)])
    assert np.array_equal(server.post_binary("pipeline", input=x, steps=steps).output, expected)


def test_a_name_alone_in_a_query_is_true(server):
    path = "/v1/max_pool1d?dialect=pytorch&kernel_size=2&ceil_mode"
    assert server.send(path, b'{"input": [1, 2, 3]}').output.tolist() == [2, 3]
