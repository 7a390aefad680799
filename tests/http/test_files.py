"""Archives, raw dumps, base64, random tensors, and fields as HTTP libraries spell them."""

import base64
import bz2
import gzip
import io
import json
import pickle
import struct
import urllib.parse
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import pictures, wire
from support.loads import SMALL, SMALL_OUTPUT
from support.server import Server

IDENTITY = "/v1/max_pool2d?ksize=1"
IMAGE = np.arange(6, dtype="float32").reshape(2, 3) + 1
FILTER = np.array([[1, 10]], "float32")
ARCHIVES = [wire.to_safetensors, wire.to_npz, lambda tensors: wire.to_npz(tensors, True)]


def post_form(server, path, **parts):
    return server.send(path, *wire.to_multipart(parts))


def to_zip(files, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


# ---- Archives ----


@pytest.mark.parametrize("pack", ARCHIVES)
def test_an_archive_holds_tensors_by_name(server, pack):
    body = pack({"input": IMAGE, "filter": FILTER})
    assert server.send("/v1/conv2d", body).output.tolist() == SMALL_OUTPUT


@pytest.mark.parametrize("pack", ARCHIVES)
def test_an_archive_of_one_tensor_takes_its_parts_name(server, pack):
    parts = {"input": pack({"output": IMAGE}), "filter": pack({"input": FILTER})}
    assert post_form(server, "/v1/conv2d", **parts).output.tolist() == SMALL_OUTPUT
    assert_array_equal(server.send(IDENTITY, pack({"arr_0": IMAGE})).output, IMAGE)
    parts = {"input": pack({"a": IMAGE}), "candidate": pack({"output": IMAGE})}
    assert post_form(server, "/v1/max_pool2d/diagnose?ksize=1", **parts).json["matches"]


@pytest.mark.parametrize("pack", ARCHIVES)
def test_it_keeps_its_own_name_if_the_request_uses_that(server, pack):
    given = "input=[[1,2,3],[4,5,6]]"
    replies = [
        server.send(f"/v1/conv2d?{given}", pack({"filter": FILTER})),
        post_form(server, f"/v1/conv2d?{given}", file=pack({"filter": FILTER})),
    ]
    for name in ("w", "file"):
        steps = json.dumps([{"op": "conv2d", "filter": name}]).encode()
        parts = {"file": pack({"w": FILTER}), "steps": steps}
        replies.append(post_form(server, f"/v1/pipeline?{given}", **parts))
    assert [reply.output.tolist() for reply in replies] == [SMALL_OUTPUT] * 4


def test_npz_with_any_order_and_with_arrays_that_nothing_uses(server):
    tensors = {"input": np.asfortranarray(IMAGE.astype(">f8")), "names": np.array(["a"])}
    path = '/v1/pipeline?steps=[{"op":"relu"}]'
    assert_array_equal(server.send(path, wire.to_npz(tensors, True)).output, IMAGE)
    assert "<U1" in server.send(IDENTITY, wire.to_npz({"input": tensors["names"]})).json["error"]


@pytest.mark.parametrize("compressed", [False, True])
def test_a_damaged_npz_is_never_misread(server, compressed):
    array = np.random.default_rng(0).random((20, 20), "float32")
    body = wire.to_npz({"input": array}, compressed)
    for end in range(4, len(body) - 2, 41):
        assert server.send(IDENTITY, body[:end]).status == 400
    for at in range(4, len(body), 7):
        reply = server.send(IDENTITY, body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :])
        assert reply.status in (400, 413, 422) or np.array_equal(reply.output, array), at


def test_a_zip_bomb_is_refused_without_being_unpacked():
    bomb = wire.to_npz({"input": np.zeros((4096, 4096), "uint8")}, True)
    padded = to_zip({"input.npy": wire.to_npy(IMAGE) + bytes(16 << 20)}, zipfile.ZIP_DEFLATED)
    crowd = to_zip({f"{i}.npy": b"" for i in range(5000)})
    # Unpacking either would pass the limit on work, and be refused for that reason instead.
    with Server("--max-tensor", 1 << 20, "--max-work", 10**8) as server:
        assert "--max-tensor" in server.send(IDENTITY, bomb).json["error"]
        assert server.send("/v1/max_pool2d/padding?ksize=1", bomb).pads == [[0, 0], [0, 0]]
        assert "so 24 bytes" in server.send(IDENTITY, padded).json["error"]
        assert "4096 files" in server.send(IDENTITY, crowd).json["error"]
    with Server("--max-body", 1 << 20, "--max-work", 10**9) as server:
        assert "--max-body" in server.send(IDENTITY + "&strides=4096", bomb).json["error"]


def test_an_npz_reply_holds_every_tensor(server):
    reply = server.post("max_pool2d", input=IMAGE, ksize=2, return_indices=True, format="npz")
    assert {k: v.tolist() for k, v in reply.tensors.items()} == {"output": [[5]], "indices": [[4]]}
    assert zipfile.ZipFile(io.BytesIO(reply.body)).testzip() is None


# ---- Raw dumps ----


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint16", "int64"])
def test_a_raw_dump_in_and_out(server, dtype):
    array = IMAGE.astype(dtype)
    path = f"{IDENTITY}&input.dtype={dtype}&input.shape=2,3&format=raw"
    for reply in server.send(path, array.tobytes()), post_form(server, path, input=array.tobytes()):
        assert reply.body == array.tobytes()
        assert (reply.headers["Samepad-Dtype"], reply.headers["Samepad-Shape"]) == (dtype, "[2, 3]")


def test_a_dump_needs_its_type_its_shape_and_their_size(server):
    for query in ("", "&input.dtype=float32", "&input.shape=2,3"):
        error = server.send(IDENTITY + query, IMAGE.tobytes()).json["error"]
        assert "give input.dtype and input.shape" in error
    path = f"{IDENTITY}&input.dtype=float64&input.shape=2,3"
    error = server.send(path, IMAGE.tobytes()).json["error"]
    assert "has 24 bytes" in error and "take 48" in error


@pytest.mark.parametrize(
    "start",
    [
        *(b"\x93NUMPY\1\0", b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"PK\3\4", b"\5\0\0\0\0\0\0\0{"),
        *(b"{", b'{"a":', b"[1,", b'"', b"--x\r\n", b"'", b"1,2\n", b"data:", b" \n", b"None"),
        *(b"\xef\xbb\xbf", b"\xff\xfe1\0", b"1\0002\0", b"GIF89a", b"\x1f\x8b\x08"),
    ],
)
@pytest.mark.parametrize("filler", [b"\0", b"\xcc"])
def test_a_dump_that_begins_like_another_format(server, start, filler):
    dump = start.ljust(32, filler)
    path = "/v1/max_pool1d?ksize=1&input.dtype=uint8&input.shape=32&format=raw"
    assert post_form(server, path, input=dump).body == dump
    assert server.send(path, dump).body == dump
    parts = {"input": wire.to_npy(np.frombuffer(dump, "uint8")), "candidate": dump}
    assert post_form(server, "/v1/max_pool1d/diagnose?ksize=1", **parts).json["matches"]


def test_a_file_with_two_readings_needs_its_format(server):
    path, both = "/v1/max_pool1d?ksize=1&input.dtype=int16&input.shape=2", b"1 2\n"
    assert "input.format" in server.send(path, both).json["error"]
    assert server.send(path + "&input.format=text", both).output.tolist() == [1, 2]
    assert server.send(path + "&input.format=raw", both).output.tobytes() == both
    npy = wire.to_npy(IMAGE)
    path = f"/v1/max_pool1d?ksize=1&input.dtype=uint8&input.shape={len(npy)}"
    assert "could be a .npy file" in server.send(path, npy).json["error"]


def test_a_candidates_dump_is_like_the_output_unless_it_says_otherwise(server):
    def diagnose(dump, query=""):
        path = "/v1/conv2d/diagnose?input=[[1,2,3],[4,5,6]]&filter=[[1,10]]" + query
        return post_form(server, path, candidate=dump).json

    right = np.array(SMALL_OUTPUT, "float32")
    assert diagnose(right.tobytes())["matches"]
    assert not diagnose((right + 1).tobytes())["matches"]
    assert diagnose(right.astype("float64").tobytes(), "&candidate.dtype=float64")["matches"]
    assert not diagnose(IMAGE.tobytes(), "&candidate.shape=2,3")["matches"]
    error = diagnose(IMAGE.tobytes())["error"]
    assert "has 24 bytes" in error and "[2, 2] take 16" in error
    assert diagnose(b"[[21,32],[54,65]]")["matches"]
    assert "candidate.format" in diagnose(b" 21  32\n 54  65\n")["error"]


# ---- bfloat16 ----


def test_every_bfloat16_survives_every_format_that_has_it(server):
    bits = np.arange(2**16, dtype="uint32")
    values = (bits << 16).view("float32")
    bits, values = bits[~np.isnan(values)].astype("uint16"), values[~np.isnan(values)]
    path = "/v1/max_pool1d?dialect=pytorch&kernel_size=1"
    file = wire.to_safetensors({"input": bits}).replace(b' "U16"', b'"BF16"')
    described = f"&input.dtype=bfloat16&input.shape={bits.size}"
    output = server.send(path, file).json["output"]
    assert output["dtype"] == "bfloat16"
    assert_array_equal(wire.from_json(output | {"dtype": "float32"}), values)
    for query, body in [
        (described, bits.tobytes()),
        ("", json.dumps({"input": output}).encode()),
        ("", server.send(path + "&format=safetensors", file).body),
        ("&input.dtype=bfloat16", server.send(path + "&format=csv", file).body),
    ]:
        assert server.send(f"{path}{query}&format=raw", body).body == bits.tobytes()


def test_bfloat16_rounds_to_even_and_has_limits(server):
    reply = server.post("max_pool1d", input=[257, 259, 0.1], dtype="bfloat16", ksize=1)
    assert reply.json["output"]["data"] == [256, 260, 0.100097656]
    reply = server.post("max_pool1d", input=[3.4e38], dtype="bfloat16", ksize=1)
    assert "bfloat16 cannot hold" in reply.json["error"]


def test_numpy_files_cannot_hold_bfloat16(server):
    for name in ("npy", "npz"):
        reply = server.post("max_pool1d", input=[1], dtype="bfloat16", ksize=1, format=name)
        assert reply.status == 406 and "safetensors" in reply.json["error"]
    assert "bfloat16" in server.send(IDENTITY, wire.to_npy(np.zeros((1, 1), "V2"))).json["error"]


# ---- Base64 ----


@pytest.mark.parametrize(
    "contents",
    [wire.to_npy(IMAGE), wire.to_npz({"a": IMAGE}), b"1 2 3\n4 5 6", b"[[1,2,3],[4,5,6]]"],
)
def test_base64_holds_any_file(server, contents):
    plain = base64.b64encode(contents).decode()
    url = "data:application/octet-stream;base64," + plain
    spellings = [plain, plain.rstrip("="), base64.encodebytes(contents).decode(), url]
    for given in [url, *({"b64": text} for text in spellings)]:
        assert_array_equal(server.post("max_pool2d", input=given, ksize=1).output, IMAGE)
    reply = server.send(f"{IDENTITY}&input={urllib.parse.quote(url)}", b"")
    assert_array_equal(reply.output, IMAGE)
    steps = [{"op": "add", "other": {"b64": plain}}]
    assert_array_equal(server.post("pipeline", input=IMAGE, steps=steps).output, 2 * IMAGE)


@pytest.mark.parametrize("size", [255, 256, 257, 30000])
def test_base64_as_json_libraries_escape_it(server, size):
    dump = np.random.default_rng(size).bytes(size)
    plain = base64.b64encode(dump)
    escaped = plain.replace(b"/", b"\\/").replace(b"+", b"\\u002B").replace(b"=", b"\\u003d")
    for text in (plain, escaped, base64.urlsafe_b64encode(dump)):
        body = b'{"input": {"b64": "%s", "dtype": "uint8", "shape": [%d]}}' % (text, size)
        assert server.send("/v1/max_pool1d?ksize=1&format=raw", body).body == dump


def test_an_image_in_base64_takes_an_images_options(server):
    png = base64.b64encode(pictures.save(np.full((1, 1, 4), 9, "uint8"), "PNG")).decode()
    reply = server.post("max_pool2d", input={"b64": png}, ksize=1, alpha="filter")
    assert reply.output.shape == (1, 1, 1, 4)


@pytest.mark.parametrize(
    "given, words",
    [
        ({"b64": "MS*y"}, "character 2"),
        ({"b64": "MQ==MQ=="}, "character 4"),
        ({"b64": "MSAyM"}, "middle of a byte"),
        ({"b64": ""}, "empty"),
        ({"b64": 5}, "string"),
        ({"b64": "MSAy", "fill": 1}, "keep one"),
        ("data:text/csv,1,2", ";base64,"),
    ],
)
def test_wrong_base64(server, given, words):
    assert words in server.post("max_pool1d", input=given, ksize=1).json["error"]


# ---- Random tensors ----


def splitmix64(seed, count):
    for i in range(count):
        z = (seed + (i + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def draw(server, count, seed, **members):
    tensor = {"shape": [count], "random": seed} | members
    return server.post("max_pool1d", input=tensor, ksize=1)


def test_random_values_never_change(server):
    assert draw(server, 2, 0, dtype="uint64").output.tolist() == [
        0xE220A8397B1DCDAF,
        0x6E789E6AA1B965F4,
    ]
    assert b"[0.13312314,0.49156353,0.9420055]" in draw(server, 3, 1).body
    assert draw(server, 5, 1, dtype="int8", low=-9, high=9).output.tolist() == [1, 5, 9, -1, -1]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint8", "int64"])
@pytest.mark.parametrize("bounds", [{}, {"low": 3, "high": 100}])
def test_random_values_follow_the_manual(server, dtype, bounds):
    seed, is_float = 2**64 - 5, dtype.startswith("f")
    low, high = bounds.values() or (
        (-1, 1) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    expected = [
        low + ((high - low) * ((z >> 11) / 2**53) if is_float else z * (high - low + 1) >> 64)
        for z in splitmix64(seed, 500)
    ]
    output = draw(server, 500, seed, dtype=dtype, **bounds).output
    assert_array_equal(output, np.array(expected, dtype))


@pytest.mark.parametrize(
    "members, words",
    [
        ({"random": -1}, "seed"),
        ({"random": 0.5}, "seed"),
        ({"low": 2}, "above"),
        ({"high": "Infinity"}, "finite"),
        ({"dtype": "uint8", "low": -1}, "uint8"),
        ({"dtype": "float16", "high": 1e6}, "float16"),
        ({"fill": 1}, "keep one"),
        ({"random": None, "fill": 1, "low": 0}, "need random"),
    ],
)
def test_a_wrong_random_tensor(server, members, words):
    assert words in draw(server, 3, 1, **members).json["error"]


# ---- Fields ----


def test_members_spell_out_a_tensor(server):
    query = "input.shape=2,3&input.fill=2&filter=1,10&filter.shape=1,2&filter.dtype=float64"
    output = server.send(f"/v1/conv2d?{query}", b"").output
    assert (output.dtype, output.tolist()) == ("float64", [[22, 22], [22, 22]])
    parts = {"input.shape": b"3", "input.random": b"1", "input.low": b"0", "input.high": b"5"}
    output = post_form(server, "/v1/max_pool1d?ksize=1", **parts).output
    assert_array_equal(output, draw(server, 3, 1, low=0, high=5).output)


@pytest.mark.parametrize(
    "query, words",
    [
        ("input.dtype=int8", "holds float32"),
        ("input.shape=4", "4 values"),
        ("input.fill=1", "both"),
    ],
)
def test_members_must_agree_with_a_file(server, query, words):
    assert words in server.send(f"{IDENTITY}&{query}", wire.to_npy(IMAGE)).json["error"]


@pytest.mark.parametrize(
    "line",
    ["nn.MaxPool2d(3, 2, 1)", "(0): MaxPool2d(3, 2, padding=1)", "F.max_pool2d(\n  x, 3,\n  2, 1)"],
)
def test_a_line_of_code_is_neither_a_list_nor_a_table(server, line):
    path = "/v1/layer/padding?input.shape=1,1,9,9"
    assert post_form(server, path, layer=line.encode()).pads == [[1, 1], [1, 1]]
    assert server.send(f"{path}&layer={urllib.parse.quote(line)}", b"").pads == [[1, 1], [1, 1]]


def test_a_file_of_one_number_is_a_tensor(server):
    reply = post_form(server, "/v1/conv1d?input=1,2", filter=b"10\n", bias=b"0.5\n")
    assert reply.output.tolist() == [10.5, 20.5]


def test_only_an_input_has_a_batch_to_leave_open(server):
    tensors = {"input": {"shape": [1, 8, 8, 1]}, "filter": {"shape": [None, 3, 1, 1]}}
    assert "no batch" in server.post("conv2d/padding", **tensors).json["error"]


def test_a_tensors_name_may_end_like_a_member(server):
    parts = {"w.data": wire.to_npy(FILTER), "steps": b'[{"op": "conv2d", "filter": "w.data"}]'}
    reply = post_form(server, "/v1/pipeline", input=wire.to_npy(IMAGE), **parts)
    assert reply.output.tolist() == SMALL_OUTPUT


def test_a_repeated_key_makes_a_list(server):
    path = "/v1/conv2d?strides=1&padding=same&strides=2"
    assert server.send(path, SMALL).output.tolist() == [[21, 3], [54, 6]]
    assert server.send("/v1/conv2d?padding=same&padding=valid", SMALL).status == 422


def test_none_and_an_unused_file_input_mean_absent(server):
    reply = server.send("/v1/conv2d?strides=None&padding=&filter=&input.dtype=", SMALL)
    assert reply.output.tolist() == SMALL_OUTPUT
    body, headers = wire.to_multipart({"input": wire.to_npy(IMAGE), "bias": b"", "strides": b""})
    path = "/v1/conv2d?filter=[[1,10]]"
    unused = body.replace(b'"bias"', b'"bias"; filename=""')
    assert server.send(path, unused, headers).output.tolist() == SMALL_OUTPUT
    empty = body.replace(b'"bias"', b'"bias"; filename="b.bin"')
    assert server.send(path, empty, headers).json["error"] == "bias is an empty file"


@pytest.mark.parametrize("batch", [None, -1, "N"])
def test_any_batch(server, batch):
    call = {"ksize": 3, "strides": 2, "padding": "same"}
    tensor = {"shape": [batch, 224, 224, 3]}
    assert server.post("max_pool2d/padding", input=tensor, **call).pads == [[0, 1], [0, 1]]
    for shape in (f"{batch},224,224,3", f"({batch}, 224, 224, 3)"):
        query = wire.to_query(call | {"input.shape": shape})
        assert server.send(f"/v1/max_pool2d/padding?{query}", b"").pads == [[0, 1], [0, 1]]
    assert (
        "size of the batch"
        in server.post("max_pool2d", input=tensor | {"fill": 1}, **call).json["error"]
    )
    for shape in ([batch, 224], [1, batch, 224, 3]):
        assert server.post("max_pool2d/padding", input={"shape": shape}, **call).status == 422


@pytest.mark.parametrize(
    "contents, name",
    [
        (b"\x89HDF\r\n\x1a\n" + bytes(50), "HDF5"),
        (b"MATLAB 5.0 MAT-file".ljust(124) + struct.pack("<H", 256) + b"IM", "MAT-file"),
        *((pickle.dumps(IMAGE, protocol), "pickle") for protocol in (2, 3, 4, 5)),
        (to_zip({"x/data.pkl": b"", "x/version": b"3"}), ".pt"),
        (to_zip({"[Content_Types].xml": b"", "xl/workbook.xml": b""}), ".xlsx"),
        (to_zip({"notes.txt": b""}), "notes.txt"),
        (to_zip({"input.npy": wire.to_npy(IMAGE)}, zipfile.ZIP_BZIP2), "deflate"),
        (gzip.compress(b"1 2"), "gzip"),
        (bz2.compress(b"1 2"), "bzip2"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n", "Git LFS"),
        *((pictures.save(IMAGE.astype("uint8"), kind), kind) for kind in ("GIF", "TIFF", "BMP")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_known_format_is_named(server, contents, name):
    for reply in server.send(IDENTITY, contents), post_form(server, IDENTITY, input=contents):
        assert reply.status == 400 and name in reply.json["error"], reply.body
        assert "curl" not in reply.json["error"]
