"""Every way to send a request and to get its reply."""

import gzip
import json
import re
import subprocess
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import wire
from support.loads import SMALL, SMALL_OUTPUT

DTYPES = [
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]
IDENTITY = "/v1/max_pool2d?dialect=pytorch&kernel_size=1"
IMAGE = np.arange(6, dtype="float32").reshape(2, 3) + 1


def any_bits(dtype, shape=(2, 3, 16, 17)):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    array = np.frombuffer(np.random.default_rng(0).bytes(size), dtype).reshape(shape).copy()
    limits = (np.finfo if array.dtype.kind == "f" else np.iinfo)(dtype)
    array.flat[:2] = limits.min, limits.max
    return array


def curl(server, path, *arguments):
    command = ["curl", "-sg", f"127.0.0.1:{server.port}{path}", *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("reply_format", ["json", "npy", "safetensors", "npz"])
def test_every_type_survives_every_format(server, dtype, reply_format):
    array = any_bits(dtype)
    for body in (
        json.dumps({"input": wire.to_json(array)}).encode(),
        wire.to_npy(array),
        wire.to_safetensors({"input": array}),
        wire.to_npz({"input": array}),
        wire.to_npz({"input": array}, compressed=True),
    ):
        reply = server.send(f"{IDENTITY}&format={reply_format}", body)
        assert reply.output.dtype == dtype
        assert_array_equal(reply.output, array)
        assert reply.pads == [[0, 0], [0, 0]]
        assert re.fullmatch(
            r"decode;dur=[\d.]+, compute;dur=[\d.]+", reply.headers["Server-Timing"]
        )


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", ">i8", ">f2", "u1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_as_numpy_saves_it(server, version, dtype, order):
    array = np.arange(120).reshape(2, 3, 4, 5).astype(dtype, order)
    assert_array_equal(server.send(IDENTITY, wire.to_npy(array, version)).output, array)


@pytest.mark.parametrize("array", [np.array([[1j]]), np.array([[None]]), np.zeros((1, 1), "i,f")])
def test_npy_of_other_things_is_a_type_error(server, array):
    assert server.send(IDENTITY, wire.to_npy(array)).json["code"] == "type_error"


def test_a_bool_mask_needs_a_dtype(server):
    mask = wire.to_npy(np.eye(2, dtype=bool))
    assert "dtype" in server.send(IDENTITY, mask).json["error"]
    assert server.send(f"{IDENTITY}&dtype=uint8", mask).output.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("body", [wire.to_npy(IMAGE), wire.to_safetensors({"input": IMAGE})])
def test_a_file_cut_short_or_padded_is_refused(server, body):
    for damaged in [body[:end] for end in range(1, len(body), 3)] + [body + b"\0"]:
        assert server.send(IDENTITY, damaged).json["code"] == "bad_request"


@pytest.mark.parametrize("body", [wire.to_npy(IMAGE), wire.to_safetensors({"input": IMAGE})])
def test_curl_d_is_told_about_data_binary(server, tmp_path, body):
    (tmp_path / "x").write_bytes(body)
    assert "--data-binary" in curl(server, IDENTITY, "-d", f"@{tmp_path}/x")["error"]
    assert curl(server, IDENTITY, "--data-binary", f"@{tmp_path}/x")["output"]["shape"] == [2, 3]


def test_curl_d_never_joins_the_rows_of_a_table(server, tmp_path):
    (tmp_path / "x").write_bytes(b"1,2,3\n4,5,6\n")
    path = "/v1/max_pool1d?ksize=1"
    assert "--data-binary" in curl(server, path, "-d", f"@{tmp_path}/x")["error"]
    assert curl(server, IDENTITY, "--data-binary", f"@{tmp_path}/x")["output"]["shape"] == [2, 3]


@pytest.mark.parametrize("body", [b"hello", b"input=1&ksize=2", b"1,2\n3\n", b"\0\1\2", b"[1]"])
def test_no_advice_on_data_binary_where_it_would_not_help(server, tmp_path, body):
    (tmp_path / "x").write_bytes(body)
    assert "curl" not in curl(server, IDENTITY, "--data-binary", f"@{tmp_path}/x")["error"]


def test_curl_forms(server, tmp_path):
    np.save(tmp_path / "x; name=y.npy", IMAGE)
    (tmp_path / "w.json").write_bytes(b"\xef\xbb\xbf[[1,\r\n10]]\r\n")
    files = [f'input=@"{tmp_path}/x; name=y.npy"', f"filter=@{tmp_path}/w.json"]
    fields = [*files, "strides=1,1", "padding=valid", "nested=true"]
    reply = curl(server, "/v1/conv2d", *(word for field in fields for word in ("-F", field)))
    assert reply["output"]["data"] == SMALL_OUTPUT


@pytest.mark.parametrize(
    "change",
    [
        lambda body: body.replace(b'"input"', b"input"),
        lambda body: body.replace(b"Content-Disposition", b"X-Other: 1\r\ncontent-disposition"),
        lambda body: b"a preamble\r\n" + body + b"an epilogue",
        lambda body: body.replace(b"\r\n", b"\n"),
    ],
)
def test_multipart_as_other_clients_write_it(server, change):
    body, headers = wire.to_multipart({"input": wire.to_npy(IMAGE), "filter": b"[[1,10]]"})
    assert server.send("/v1/conv2d", change(body), headers).output.tolist() == SMALL_OUTPUT
    assert server.send("/v1/conv2d", change(body[:-12]), headers).status == 400


@pytest.mark.parametrize("strides", ["1,2", "[1,2]", "(1,%202)", "1,1,2,1"])
def test_arguments_in_the_query(server, strides):
    path = f"/v1/conv2d?filter=[[1,10]]&strides={strides}&padding=same&nested=True"
    assert server.send(path, wire.to_npy(IMAGE)).json["output"]["data"] == [[21, 3], [54, 6]]


@pytest.mark.parametrize(
    "accept, chosen",
    [
        ("*/*", "application/json"),
        ("application/json, text/plain, */*", "application/json"),
        ("application/json;q=0.5, application/x-npy", "application/x-npy"),
        ("application/x-npy;q=0", "application/json"),
        ("Text/Plain", "text/plain; charset=utf-8"),
        ("text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", "application/json"),
        ("text/plain, application/json, */*", "application/json"),
        ("image/png, application/*;q=0.1", "application/json"),
        ("application/x-npy, */*", "application/x-npy"),
        ("*/*, application/x-safetensors", "application/x-safetensors"),
        ("application/x-npy; Q=0.1, application/json", "application/json"),
        ("application/json;q=0, */*;q=0.5, text/plain", "text/plain; charset=utf-8"),
        ("application/json;q=0, */*", "application/x-npy"),
        ("image/*", "image/png"),
        ("application/x-npz, */*", "application/x-npz"),
        ("text/csv", "text/csv"),
        ("text/csv, */*;q=0.1", "application/json"),
        ("application/octet-stream", "application/octet-stream"),
        ("application/octet-stream, application/json, */*", "application/json"),
        ("text/html", "application/json"),
    ],
)
def test_accept(server, accept, chosen):
    assert server.send("/v1/conv2d", SMALL, {"Accept": accept}).headers["Content-Type"] == chosen


def test_a_report_is_json_for_a_client_that_would_rather_have_npy(server):
    assert server.send("/v1/conv2d/padding", SMALL, {"Accept": "application/x-npy, */*"}).pads
    assert server.send("/v1/conv2d/padding", SMALL, {"Accept": "application/x-npy"}).status == 406


def test_one_npy_cannot_hold_indices_too(server):
    reply = server.post("max_pool2d", input=IMAGE, ksize=2, return_indices=True, format="npy")
    assert reply.status == 406 and "safetensors" in reply.json["error"]
    both = server.post_binary("max_pool2d", input=IMAGE.astype("u1"), ksize=2, return_indices=True)
    assert {k: v.tolist() for k, v in both.tensors.items()} == {"output": [[5]], "indices": [[4]]}


def test_floats_print_shortest_and_non_finite_ones_as_strings(server):
    body = b'{"input": [[0.1, 1e-45, 3.4028235e38, -0.0, NaN, "-Infinity", 16777216]]}'
    data = b'[0.1,1e-45,3.4028235e+38,-0.0,"NaN","-Infinity",16777216]'
    assert data in server.send(IDENTITY, body).body


@pytest.mark.parametrize(
    "encoding, pack",
    [
        ("gzip", gzip.compress),
        ("x-gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("GZIP", lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:])),
    ],
)
def test_compressed_bodies(server, encoding, pack):
    array, headers = any_bits("int32", (300, 400)), {"Content-Encoding": encoding}
    packed = pack(wire.to_npy(array))
    assert_array_equal(server.send(f"{IDENTITY}&format=npy", packed, headers).output, array)
    assert server.send(IDENTITY, packed[:-5], headers).status == 400
    assert server.send(IDENTITY, packed, {"Content-Encoding": "br"}).status == 415


def test_a_chunked_body(server):
    array = any_bits("uint8", (700, 900))
    body = wire.to_npy(array)
    pieces = (body[i : i + 5000] for i in range(0, len(body), 5000))
    assert_array_equal(server.send(f"{IDENTITY}&format=npy", pieces).output, array)


def test_json_as_editors_save_it(server):
    pretty = json.dumps(json.loads(SMALL), indent="\t").replace("\n", "\r\n") + "\r\n"
    assert server.send("/v1/conv2d", pretty.encode("utf-8-sig")).output.tolist() == SMALL_OUTPUT
    for encoding in ("utf-16", "utf-16-le", "utf-16-be"):
        assert "UTF-16" in server.send("/v1/conv2d", pretty.encode(encoding)).json["error"]


def test_text_marks_padded_and_dropped_cells(server):
    padding = [[1, 0], [0, 0]]
    reply = server.post("max_pool2d", input=IMAGE, ksize=2, padding=padding, format="text")
    assert reply.body.decode().split("[dropped]")[1].split()[:9] == [
        ".",
        ".",
        ".",
        "1",
        "2",
        "[3]",
        "[4]",
        "[5]",
        "[6]",
    ]


def test_text_of_a_large_tensor_fits_a_terminal(server):
    image = np.random.default_rng(0).standard_normal((3, 200, 300, 40), "float32")
    lines = server.post_binary("max_pool2d", input=image, ksize=2, format="text").body.splitlines()
    assert max(map(len, lines)) <= 102 and len(lines) < 400
    assert b"112 more grids" in lines[-1]
