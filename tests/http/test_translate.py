"""make conformance runs the code itself."""

import ast
import itertools
import random

import numpy as np
import pytest

from support import porting, quantized

STEM = {"filter": {"shape": [3, 3, 3, 64]}, "strides": 2, "padding": "SAME"}


def translate(server, size, **more):
    return server.post("conv2d/translate", input={"shape": [1, size, size, 3]}, **STEM, **more).json


def test_pytorchs_padding_of_one_is_right_for_odd_sizes_only(server):
    odd, even = translate(server, 225)["pytorch"], translate(server, 224)["pytorch"]
    assert odd["args"] == {"stride": [2, 2], "padding": [1, 1]}
    assert odd["filter_permutation"] == [3, 2, 0, 1]
    assert odd["holds_for"]["text"] == "height: odd sizes from 3 up; width: odd sizes from 3 up"
    assert (even["args"], even["pad"]) == (None, [[0, 1], [0, 1]])
    assert [axis["remainders"] for axis in even["holds_for"]["axes"]] == [[0], [0]]


def test_same_stays_same_where_there_is_one(server):
    reply = translate(server, 224)
    assert reply["onnx"]["args"]["auto_pad"] == "SAME_UPPER"
    assert reply["mindspore"]["args"]["pad_mode"] == "same"
    assert reply["onnx"]["holds_for"]["axes"][0]["modulus"] == 1
    assert set(translate(server, 224, to="onnx")) == {"onnx", "padding"}


@pytest.mark.parametrize("target", ["mindspore", "pytorch", "onnx"])
def test_an_op_that_a_framework_lacks(server, target):
    made = server.post("erosion2d/translate", input=[[1]], filter=[[0]]).json[target]
    assert (made["args"], made["code"], made["holds_for"]) == (None, None, None)
    assert "erosion" in made["note"]


def test_the_arguments_give_the_same_output_in_their_dialect(server):
    r, checked = random.Random(1), 0
    for call, request in itertools.islice(porting.draw_requests(server, r), 400):
        reply = server.post(f"{call.route}/translate", **request).json
        for target in porting.TARGETS:
            made = reply[target]
            ast.parse(made["code"] or "")
            w = request.get("filter")
            spelled_out = request["input"].ndim == call.x.ndim and (
                w is None or w.ndim == call.w.ndim
            )
            if not made["args"] or not spelled_out or "depthwise" in call.route + made["op"]:
                continue
            order = made["input_permutation"]
            for sized in filter(
                None, [request, porting.resized(r, call, request, made["holds_for"])]
            ):
                ported = {"input": sized["input"].transpose(order), "bias": sized.get("bias")}
                ported["filter"] = None if w is None else w.transpose(made["filter_permutation"])
                got = server.post(made["op"], dialect=target, **ported, **made["args"]).output
                assert np.allclose(got, server.post(call.route, **sized).output.transpose(order))
                checked += 1
    assert checked > 1000


def test_the_arguments_for_a_tflite_call_give_the_same_output(server):
    r, checked = random.Random(1), 0
    for _ in range(60):
        route, request = quantized.draw_float_tflite(r)
        expected = server.post(route, dialect="tflite", **request).output
        plain = request | {"dialect": "tflite", "fused_activation_function": None}
        unclipped = server.post(route, **plain).output
        for target in porting.TARGETS:
            fuses = target == "tflite"
            call = request | {"dialect": "tflite"} if fuses else plain
            made = server.post(f"{route}/translate", to=target, **call).json[target]
            if not made["args"] or (made["op"], target) == ("depthwise_conv2d", "tensorflow"):
                continue
            order = made["input_permutation"]
            ported = {"input": request["input"].transpose(order), "bias": request.get("bias")}
            if "filter" in request:
                ported["filter"] = request["filter"].transpose(made["filter_permutation"])
            got = server.post(made["op"], dialect=target, **ported, **made["args"]).output
            assert np.allclose(got, (expected if fuses else unclipped).transpose(order))
            checked += 1
    assert checked > 150


def test_no_text_of_the_request_reaches_the_code(server):
    request = {
        "x": {"shape": [1, 8, 8, 1], "layout": "nhwc"},
        "W": {"shape": [3, 3]},
        "padding": "sAmE",
        "pad_fill": "WrAp",
    }
    reply = server.post("conv2d/translate", **request)
    assert "wrap" in reply.json["tensorflow"]["code"]
    assert [word for word in (b"nhwc", b"sAmE", b"WrAp") if word in reply.body] == []


@pytest.mark.parametrize("shape", [[1, 2**53 - 1, 8], [2**26, 2**27 - 1, 8]])
def test_sizes_near_the_limit_hold_for_what_small_ones_do(server, shape):
    reply = server.post("max_pool1d/translate", input={"shape": shape}, ksize=1, to="pytorch")
    assert reply.json["pytorch"]["holds_for"]["text"] == "width: any size from 1 up"


def test_a_late_window_that_steps_over_the_input_is_found(server):
    call = {"kernel_shape": [3], "dilations": [100_001], "pads": [200_001, 200_001]}
    reply = server.post("max_pool1d/translate", dialect="onnx", input={"shape": [100_000]}, **call)
    assert "only padding" in reply.json["pytorch"]["note"]
