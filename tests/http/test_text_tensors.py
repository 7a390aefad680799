"""Tensors as text, written by C programs, NumPy and spreadsheets."""

import ctypes
import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import wire

GRID = [[1.5, -2, 3], [4, 0.25, 600]]


def send(server, contents, query="", route="pipeline"):
    """Returns the reply to a pipeline that hands its input back."""
    parts = {"input": contents, "steps": b'[{"op": "add", "other": 0}]'}
    return server.send(f"/v1/{route}?{query}", *wire.to_multipart(parts))


def printf(pattern, value):
    buffer = ctypes.create_string_buffer(512)
    ctypes.CDLL(None).snprintf(buffer, len(buffer), pattern, ctypes.c_double(value))
    return buffer.value


@pytest.mark.parametrize("pattern", [b"%f", b"%.9g", b"%.8e", b"%a", b"%A", b"%+12.4f", b"%012.4f"])
@pytest.mark.parametrize("separator", [b" ", b"\t", b", ", b";", b",\t"])
@pytest.mark.parametrize("trailing", [False, True])
def test_printf(server, pattern, separator, trailing):
    values = [[1.5, -2, np.inf, -np.nan], [np.nan, 0.0625, -np.inf, 2.0**100]]
    rows = [separator.join(printf(pattern, v) for v in row) for row in values]
    text = b"".join(row + separator * trailing + b"\n" for row in rows)
    assert_array_equal(send(server, text, "dtype=float32").output, values)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "int64", "uint64"])
def test_savetxt_and_tofile(server, dtype, tmp_path):
    array = np.frombuffer(np.random.default_rng(1).bytes(600 * np.dtype(dtype).itemsize), dtype)
    array = np.nan_to_num(array).reshape(20, 30)
    path = "/v1/max_pool2d?ksize=1&format=npy&input.dtype=" + dtype
    pattern = "%.18e" if array.dtype.kind == "f" else "%d"
    for delimiter in " ,":
        np.savetxt(tmp_path / "x", array, pattern, delimiter, header="20 30\nb", footer="end")
        assert_array_equal(server.send(path, (tmp_path / "x").read_bytes()).output, array)
        array.tofile(tmp_path / "x", sep=delimiter, format=pattern)
        reply = server.send(path + "&input.shape=20,30", (tmp_path / "x").read_bytes())
        assert_array_equal(reply.output, array)


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf1.5,-2,3\r\n4,0.25,600\r\n",
        b"1.5,-2,3\r4,0.25,600",
        b"1.5,-2,3\r\r\n4,0.25,600\r\r\n",
        b"\n\n1.5 -2 3\n\n4 .25 6e2\n\n",
        b"1,5;-2;3\n4;0,25;600\n",
        b"sep=;\nSales 2024;;\n;;\na;b;c\n1,5;-2;3\n4;0,25;600\n;;\n",
        b'"a, cm","b","c"\n"1.5","-2","3"\n"4","0.25","600"\n',
        b'"1,5",-2,3\n4,"0,25",600\n',
        b"H\xf6he\tb (m)\tc\n1,5\t\xe2\x88\x922\t3\n4\t0,25\t600\n",
        b"a,b,c,,\n1.5,-2,3,,\n4,0.25,600,,\n",
        b"output (2 x 3):\n 1.5  -2    3 # first\n# second\n   4 0.25 600;\n",
    ],
)
def test_one_table_in_many_styles(server, text):
    assert send(server, text).output.tolist() == GRID


@pytest.mark.parametrize(
    "text, query, values",
    [
        (b"1 2 3", "", [1, 2, 3]),
        (b"1,2,3,\n", "", [1, 2, 3]),
        (b"1,+2,0x1.8p1", "", [1, 2, 3]),
        (b"1\n2\n3\n", "", [1, 2, 3]),
        (b"1,2\n3,4\n", "", [[1, 2], [3, 4]]),
        (b" 12,100,  5\n  1,  2,300\n", "", [[12, 100, 5], [1, 2, 300]]),
        (b"1 2\n3 4\n\n5 6\n7 8\n", "data_format=NHW", [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]),
        (
            b"c 0:\n1 2\n3 4\nc 1:\n5 6\n7 8",
            "data_format=NHW",
            [[[1, 2], [3, 4]], [[5, 6], [7, 8]]],
        ),
        (b"1 2 3 4\n5 6\n", "input.shape=3,2", [[1, 2], [3, 4], [5, 6]]),
        (b"7\n", "input.shape=1", [7]),
        (b"1,5\n2,25\n", "input.decimal=comma", [1.5, 2.25]),
        (b"1,5 2,25\n", "input.decimal=comma", [1.5, 2.25]),
        (b"1,250;2\n3,500;4\n", "input.decimal=comma", [[1.25, 2], [3.5, 4]]),
        (b"1,05\n2,25\n", "input.decimal=point", [[1, 5], [2, 25]]),
        (b"0,1\n0.5,1.5\n", "input.shape=2,2", [[0, 1], [0.5, 1.5]]),
    ],
)
def test_shapes_and_stated_readings(server, text, query, values):
    assert send(server, text, query).output.tolist() == values


@pytest.mark.parametrize("route", ["pipeline", "pipeline/padding"])
@pytest.mark.parametrize(
    "text, words",
    [
        (b"1,2,3\n4,5\n", ["ragged", "line 2", "input.shape"]),
        (b"1 2\n3 4\n\n5 6\n", ["ragged", "plane", "line 4"]),
        (b"1,,3\n4,5,6\n", ["line 1", "empty cell in column 2"]),
        (b"1\t\t3\n4\t5\t\n", ["empty cell"]),
        (b"1,2\n3,x\n", ["line 2", "'x'"]),
        (b"N/A,2\n3,4\n", ["line 1", "N/A"]),
        (b"#N/A,2\n3,4\n5,6\n", ["line 1", "#N/A"]),
        (b"l.5,2\n3,4\n", ["line 1", "words and numbers"]),
        (b"1 2 ... 9\n1 2 ... 9\n", ["'...'"]),
        (b"0x3f800000 0x40000000\n0 0\n", ["0x3f800000", "not a number"]),
        (b"1e999 1\n1 1\n", ["cannot hold"]),
        ("\uff11.\uff15\n2\n3\n".encode(), ["line 1", "not a number"]),
        (b"\xa35\n2\n3\n", ["line 1", "not a number"]),
        (b'""\n2\n3\n', ["line 1", "not a number"]),
        (b"a,b\nc,d\n", ["no line", "number"]),
        (b"1,5 2,5\n3,5 4,5\n", ["'1,5'", "input.decimal"]),
        (b"1,2;3,4\n", ["'1,2'", "separator"]),
        (b"1,05\n2,25\n", ["'05'", "input.decimal"]),
        (b"-0,5\n2,25\n", ["input.decimal"]),
        (b"height\n1,5\n2,25\n", ["input.decimal"]),
        (b"1,250;2\n3,500;4\n", ["'1,250'", "thousands"]),
        (b"1.250;2\n3.500;4\n", ["'1.250'", "thousands"]),
        (b'"1,250",2.5\n3,4\n', ["'1,250'", "points"]),
        (b"1.250,5;2\n3;4\n", ["'1.250,5'"]),
        (b"1 250;2\n3 500;4\n", ["line 1", "space"]),
        (b",a,b\n0,1.5,2\n1,3,4\n", ["index"]),
        (b"a,b\n1,250,3\n4,500,6\n", ["2 names", "3 numbers"]),
        (b"0,1\n0.5,1.5\n", ["numbers of the columns"]),
        ("1,2\n3,4\n".encode("utf-16"), ["UTF-16"]),
    ],
)
def test_a_mistake_or_a_second_reading_is_named(server, route, text, words):
    reply = send(server, text, route=route)
    assert reply.status in (400, 422) and reply.json["field"] == "input", reply.body
    assert all(word in reply.json["error"] for word in words), reply.body


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("separator, mark", [(",", "."), (" ", "."), (";", ","), ("\t", ",")])
def test_long_rows_are_rounded_as_c_rounds_them(server, dtype, separator, mark):
    r = np.random.default_rng(3)
    # Each of these lies so near the middle of two float32 values that a double cannot tell.
    low = r.uniform(1, 9, 200000).astype("float32")
    middles = (low.astype("float64") + np.nextafter(low, np.float32(10))) / 2
    cells = [f"{v:.14f}" for v in middles if float(f"{v:.14f}") == v][:1000]
    cells += [f"{r.normal() * 10 ** r.integers(6):.{r.integers(14)}f}" for _ in range(2000)]
    cells = cells[: len(cells) // 2 * 2]
    parse = getattr(ctypes.CDLL(None), "strtof" if dtype == "float32" else "strtod")
    parse.restype = ctypes.c_float if dtype == "float32" else ctypes.c_double
    expected = np.array([parse(cell.encode(), None) for cell in cells], dtype).reshape(2, -1)
    text = "\n".join(separator.join(row) for row in np.reshape(cells, (2, -1))).replace(".", mark)
    reply = server.send(f"/v1/max_pool2d?ksize=1&dtype={dtype}&format=npy", text.encode())
    assert reply.output.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    "cell, query, words",
    [
        (b"256", "input.dtype=uint8", "cannot hold"),
        (b"-129", "dtype=int8", "cannot hold"),
        (b"1.5", "dtype=int8", "cannot hold"),
        (b"16777217", "", "would round"),
        (b"000", "", "input.decimal"),
        (b"", "", "empty cell"),
    ],
)
def test_a_wrong_cell_in_a_long_row(server, cell, query, words):
    row = b"1," * 30 + cell + b",1" * 30 + b"\n"
    assert words in server.send(f"/v1/max_pool2d?ksize=1&{query}", row * 2).json["error"]


def test_values_must_fit_their_type_and_shape(server):
    assert "float32 would round" in send(server, b"1 16777217\n1 1\n").json["error"]
    assert "uint8 cannot hold" in send(server, b"1 256\n1 1\n", "input.dtype=uint8").json["error"]
    assert "6 values, but input has 4" in send(server, b"1 2\n3 4", "input.shape=2,3").json["error"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint64"])
def test_a_csv_reply_reads_back(server, dtype):
    size = 120 * np.dtype(dtype).itemsize
    array = np.frombuffer(np.random.default_rng(2).bytes(size), dtype).reshape(2, 3, 4, 5).copy()
    if array.dtype.kind == "f":
        array.flat[:3] = np.nan, np.inf, -np.inf
    path = "/v1/max_pool2d?dialect=pytorch&kernel_size=1"
    reply = server.send(path + "&format=csv", wire.to_npy(array))
    assert (reply.headers["Samepad-Dtype"], reply.headers["Samepad-Shape"]) == (
        dtype,
        "[2, 3, 4, 5]",
    )
    assert_array_equal(
        np.loadtxt(io.BytesIO(reply.body), dtype, delimiter=","), array.reshape(-1, 5)
    )
    assert_array_equal(server.send(f"{path}&dtype={dtype}", reply.body).output, array)


def test_a_csv_reply_leaves_out_axes_of_size_1(server):
    image = np.arange(6, dtype="uint8").reshape(1, 2, 3, 1)
    assert server.post("max_pool2d", input=image, ksize=1, format="csv").body == b"0,1,2\n3,4,5\n"
    assert server.post("max_pool1d", input=[1, 2], ksize=1, format="csv").body == b"1\n2\n"


@pytest.mark.parametrize("per_line", [1, 2, 5, 8, 24])
def test_a_candidate_may_have_any_number_of_values_on_a_line(server, per_line):
    array = np.arange(24, dtype="float32").reshape(1, 3, 4, 2) + 0.125
    text = "".join(f"{v:f}" + " \n"[i % per_line == per_line - 1] for i, v in enumerate(array.flat))
    parts = {"input": wire.to_npy(array), "candidate": text.encode()}
    reply = server.send("/v1/max_pool2d/diagnose?ksize=1", *wire.to_multipart(parts))
    assert reply.json["matches"], reply.body
