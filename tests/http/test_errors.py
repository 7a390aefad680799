"""A refusal names the field, the value and the rule, and the server carries on."""

import json

import pytest

from support.loads import SMALL, SMALL_OUTPUT

STATUSES = {"bad_request": 400, "too_large": 413, "type_error": 422, "value_error": 422}
IMAGE = {"shape": [1, 4, 4, 2], "fill": 1}
PLANES = {"shape": [1, 2, 4, 4], "fill": 1}


def conv(**changes):
    return "conv2d", {"input": [[1, 2, 3], [4, 5, 6]], "filter": [[1, 10]]} | changes


def torch(op="conv2d", **changes):
    tensors = {"filter": {"shape": [2, 2, 3, 3], "fill": 1}} if "conv" in op else {}
    return op, {"dialect": "pytorch", "input": PLANES} | tensors | changes


def dilation(**changes):
    tensors = {"input": PLANES, "filter": {"shape": [2, 2, 2], "fill": 0}}
    return "dilation2d", {"dialect": "mindspore"} | tensors | changes


def check(server, reply, code, field, words):
    assert (reply.status, reply.json["code"]) == (STATUSES[code], code), reply.body
    assert reply.json.get("field") == field
    assert all(word in reply.json["error"] for word in words), reply.body
    assert server.send("/v1/conv2d", SMALL).output.tolist() == SMALL_OUTPUT


# fmt: off
@pytest.mark.parametrize("call, code, field, words", [
    (conv(paddding="SAME"), "value_error", "paddding", ["did you mean padding?"]),
    (conv(pad_mode="same"), "value_error", "pad_mode", ["mindspore", "use padding"]),
    (conv(ksize=2), "value_error", "ksize", ["it takes strides"]),
    (conv(stride=1, strides=1), "value_error", "strides", ["twice"]),
    (conv(dialect="caffe"), "value_error", "dialect", ["caffe", "pytorch, onnx or tflite"]),
    (conv(filter=None), "value_error", "filter", ["needs"]),
    (conv(strides=0), "value_error", "strides", ["at least 1", "got 0"]),
    (conv(strides=1.5), "type_error", "strides", ["integer", "1.5"]),
    (conv(strides=[2, 1, 1, 1]), "value_error", "strides", ["batch"]),
    (conv(strides=2**60), "value_error", "strides", ["2^53"]),
    (conv(padding=1), "type_error", "padding", ["pairs"]),
    (conv(padding="CAUSAL"), "value_error", "padding", ["conv1d"]),
    (conv(padding=[[-1, 0], [0, 0]]), "value_error", "padding", ["at least 0"]),
    (conv(pad_fill="mirror"), "value_error", "pad_fill", ["mirror", "reflect"]),
    (conv(pad_fill=1e39), "value_error", "pad_fill", ["float32"]),
    (conv(filter=[[1, 2, 3, 4]]), "value_error", "filter", ["4 cells on width", "only 3"]),
    (conv(bias=[1, 2]), "value_error", "bias", ["[1]", "[2]"]),
    (conv(dtype="int32"), "type_error", "dtype", ["int32", "float32"]),
    (conv(dtype="bool"), "type_error", "dtype", ["bool", "uint64"]),
    (conv(input=[[1, 2], [3]]), "value_error", "input", ["ragged"]),
    (conv(input=[[1, [2]]]), "value_error", "input", ["ragged"]),
    (conv(input=[[1, None]]), "type_error", "input", ["input[0, 1]", "null"]),
    (conv(input=[[1, "2"]]), "type_error", "input", ["input[0, 1]"]),
    (conv(input=[[1, 1e39]]), "value_error", "input", ["float32 cannot hold"]),
    (conv(input=[[1, 16777217]]), "value_error", "input", ["16777217", "dtype"]),
    (conv(input=[[[1, 2]]]), "value_error", "input", ["NHW or HWC"]),
    (conv(input={"shape": [2, 3]}), "value_error", "input", ["no values"]),
    (conv(input={"shape": [2, 3], "data": [1]}), "value_error", "input", ["6 values"]),
    (conv(input={"shape": [2, 3], "data": [[1, 2]] * 3}), "value_error", "input", ["[3, 2]"]),
    (conv(input={"shape": [-2, 3], "fill": 1}), "value_error", "input", ["negative"]),
    (conv(input={"dims": [2, 3]}), "value_error", "input", ["dims", "shape"]),
    (conv(input={"shape": [10**6, 10**6], "fill": 1}), "too_large", "input", ["--max-tensor"]),
    (conv(input={"shape": [2**32, 2**32], "fill": 1}), "too_large", "input", ["2^56"]),
    (conv(padding=[[10**5, 0], [10**5, 0]], strides=10**6), "too_large", None, ["padded input"]),
    (conv(filter={"shape": [1, 2**20], "fill": 1}, dilations=2**50), "too_large", "dilations", ["overflows"]),
    (conv(input=IMAGE, filter={"shape": [2, 2, 3, 1], "fill": 1}), "value_error", "filter", ["2 channels"]),
    (conv(input={"dtype": "float64", "data": [[1, 2]]}, filter={"dtype": "float16", "data": [[1]]}),
     "type_error", "filter", ["float64", "float16"]),
    (("max_pool2d", {"input": [[300]], "ksize": 1, "dtype": "uint8"}), "value_error", "input", ["300", "uint8"]),
    (("max_pool2d", {"input": {"dtype": "float32", "data": [[1.5]]}, "ksize": 1, "dtype": "int8"}),
     "value_error", "input", ["1.5", "int8"]),
    (("max_pool2d", {"input": IMAGE}), "value_error", "ksize", ["needs"]),
    (("max_pool2d", {"input": IMAGE, "ksize": 2, "padding": [[2, 0], [0, 0]]}), "value_error", "padding", ["below ksize"]),
    (("conv_transpose1d", {"input": [1, 2], "filter": [1], "output_shape": [9]}), "value_error", "output_shape", ["forward"]),
    (torch(padding="same", stride=2), "value_error", "stride", ["same", "got 2"]),
    (torch(padding=4, padding_mode="reflect"), "value_error", "padding", ["at most 3", "got 4"]),
    (torch(padding_mode="reflect", pad_fill=1), "value_error", "pad_fill", ["disagree"]),
    (torch(groups=2), "value_error", "filter", ["groups is 2"]),
    (torch("max_pool2d", kernel_size=3, padding=2), "value_error", "padding", ["half"]),
    (torch("avg_pool2d", kernel_size=2, divisor_override=0), "value_error", "divisor_override", ["0"]),
    (torch("conv_transpose2d", output_padding=1), "value_error", "output_padding", ["stride"]),
    (torch("dilation2d"), "value_error", "dialect", ["tensorflow or mindspore"]),
    (conv(dialect="onnx", pads=[0] * 4, auto_pad="VALID"), "value_error", "auto_pad", ["NOTSET"]),
    (conv(dialect="onnx", kernel_shape=[3, 3]), "value_error", "kernel_shape", ["[1, 2]"]),
    (conv(dialect="mindspore", pad=1), "value_error", "pad", ["pad_mode"]),
    (dilation(stride=300), "value_error", "stride", ["stride must be in 1..255, got 300"]),
    (dilation(stride="1"), "type_error", "stride", ["integer"]),
    (dilation(stride=[1, 2, 2, 1]), "value_error", "stride", ["channel"]),
    (dilation(dilation=True), "type_error", "dilation", ["true"]),
    (dilation(dilation=[1]), "value_error", "dilation", ["2 or 4"]),
    (dilation(pad_mode="Same"), "value_error", "pad_mode", ["Same"]),
    (dilation(data_format="NHWC"), "value_error", "data_format", ["NCHW"]),
])
def test_a_wrong_call(server, call, code, field, words):
    check(server, server.post(call[0], **call[1]), code, field, words)


@pytest.mark.parametrize("body, field, words", [
    (b"", None, ["empty"]),
    (b"[1]", None, ["JSON object"]),
    (b"'{\"input\": 1}'", None, ["cmd.exe"]),
    (b'{"input": [[1, 2', None, ["byte 16", "the end"]),
    (b'{"input": [[1]],}', None, ["byte 16", "name"]),
    (b"{'input': [[1]]}", None, ["byte 1", "double quotes"]),
    (b'{"a": True}', None, ["byte 6", "True"]),
    (SMALL + b" x", None, [f"byte {len(SMALL) + 1}"]),
    (b'{"input": ' + b"[" * 10**5, None, ["nesting"]),
    (b'{"filter": [[1]], "input": [[1,]]}', "input", ["byte 31"]),
    (b'{"filter": [[1]], "input": [[1 2]]}', "input", ["byte 31"]),
    (b'{"filter": [[1]], "input": [[1,05]]}', "input", ["byte 31"]),
    (b'{"filter": [[1]], "input": [[1]], "strides": [1,,1]}', "strides", ["byte 48"]),
], ids=lambda value: str(value)[:40])
def test_an_unreadable_body(server, body, field, words):
    check(server, server.send("/v1/conv2d", body), "bad_request", field, words)
# fmt: on


def test_an_argument_in_both_query_and_body(server):
    check(server, server.send("/v1/conv2d?filter=[[1]]", SMALL), "value_error", "filter", ["twice"])


def test_a_clients_bytes_come_back_as_text(server):
    reply = server.send("/v1/conv2d?%FF%C3<b>%22%5C%0A=1", SMALL)
    assert json.loads(reply.body.decode("ascii"))["field"] == '\\xFF\\xC3<b>"\\ '


def test_unknown_routes_and_methods(server):
    assert "conv2d?" in server.send("/v1/conv2", SMALL).json["error"]
    assert server.send("/nothing").json["code"] == "not_found"
    reply = server.send("/v1/conv2d")
    assert (reply.status, reply.headers["Allow"]) == (405, "POST, OPTIONS")
    assert server.send("/healthz", b"").status == 405


def test_a_nul_does_not_cut_a_name_short(server):
    reply = server.send("/v1/conv2d", b'{"input\\u0000b": [[1]], "filter": [[1]]}')
    assert reply.status == 422 and "NUL at byte 7" in reply.json["error"]


def test_an_object_with_no_members(server):
    assert server.post("conv2d").json["error"] == "conv2d needs an input"


# These ops need other tensors or arguments, and test_family.py covers them.
OWN_TENSORS = ("separable", "adaptive", "max_unpool", "lp_pool")


def with_an_empty_axis(op, arguments):
    """Yields a tensor's name, and a request that would be valid but for it."""
    ranks = {"input": 4} | ({} if "pool" in op else {"filter": 4 if "conv" in op else 3})
    request = {name: {"shape": [1] * rank, "fill": 1} for name, rank in ranks.items()}
    if "pool" in op:
        request |= dict.fromkeys({"ksize", "kernel_size", "kernel_shape"} & set(arguments), 1)
    for name, rank in ranks.items():
        for axis in range(name == "input", rank):
            yield (
                name,
                request | {name: {"shape": [int(i != axis) for i in range(rank)], "fill": 1}},
            )


@pytest.mark.parametrize("route", ["", "/padding", "/translate", "/explain?cell=0,0,0,0"])
def test_an_empty_axis_is_refused_unless_it_is_the_batch(server, route):
    for dialect, ops in server.send("/v1/ops").json["dialects"].items():
        for op in (op for op in ops if op.endswith("2d") and not op.startswith(OWN_TENSORS)):
            for name, request in with_an_empty_axis(op, ops[op]):
                reply = server.post(op + route, dialect=dialect, **request)
                assert (reply.status, reply.json["field"]) == (422, name), (dialect, op, request)
