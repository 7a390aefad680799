"""Writes valid inputs for each fuzz target, and a dictionary: seeds.py FOLDER.

Those of the `request` target are also what the allocation sweep replays.
"""

import base64
import gzip
import json
import random
import re
import sys
from pathlib import Path

import numpy as np

from support import calls, operators, pictures, tflite_cases, wire
from support.server import ROOT, encode

IMAGE = np.arange(12, dtype="float32").reshape(3, 4)
SMALL = b'{"input": {"dtype": "float16", "data": [[1, 2.5e0], [NaN, "-Infinity"]]}, "filter": {"shape": [2, 2], "fill": 1}, "padding": "SAME", "pad_fill": "wrap"}'
NPY = [wire.to_npy(IMAGE), wire.to_npy(IMAGE.astype(">i8").T, (3, 0))]
SAFETENSORS = wire.to_safetensors({"input": IMAGE, "filter": IMAGE[:2, :2].copy()})
MULTIPART = wire.to_multipart({"input": NPY[0], "filter": b"[[1,2]]", "strides": b"1,2"})[0]
NPZ = [wire.to_npz({"input": IMAGE, "filter": IMAGE.T[:2]}, packed) for packed in (False, True)]

# Each is the end of a query, and a body.
TEXTS = [
    b"\n1.5 -2e3 nan +0x1.8p+1 -inf 007\n",
    b'data_format=NWC\n\xef\xbb\xbf# a\n"a","b"\r\n1,"2.5",\r\n3,4,\r\n\r\n5,6\r\n7,8\r\n',
    b"input.shape=4&input.dtype=float16\nx;y\n1,5;2\n3,25;\xe2\x88\x924\n",
    b"input.decimal=comma&data_format=NWC\nplane 0:\n1,5\t2\n3\t4\nplane 1:\n1\t2\n3\t4\n",
    b"input.dtype=int16&input.shape=2\n\x01\x00\xff\x7f",
    b"input.dtype=uint8&input.shape=3&input.format=raw\n1 2",
    b"input.shape=1&input.shape=4&input.shape=2&input.random=7&input.low=0&input.high=9\n",
    b"input=data:text/csv;base64,MSAyCg==&strides=None\n",
    b'\n{"input": {"b64": "%s", "shape": [12]}}' % base64.b64encode(NPY[0]),
    b'\n{"input": {"dtype": "int8", "shape": [3], "b64": "\\/\\u002Bw-\\n"}}',
]

LAYERS = [
    b"nn.Conv2d(8, 4, 3, stride=2, padding=(1, 0), bias=False, padding_mode='reflect')",
    b"(pool): MaxPool2d(kernel_size=3, stride=2, padding=1, dilation=1, ceil_mode=True)",
    b"F.avg_pool2d(x, 2, count_include_pad=False)",
    b"torch.nn.ConvTranspose2d(8, 2, 3, 2, 1, output_padding=1, groups=2)",
    b"nn.AdaptiveAvgPool2d((None, 3))",
    b'layers.Conv2D(64, 3, strides=2, padding="same", activation="relu")',
    b"tf.keras.layers.SeparableConv2D(4, (3, 3), depth_multiplier=2)",
    b"ZeroPadding2D(padding=((0, 1), (0, 1)))",
    b'{"class_name": "MaxPooling2D", "config": {"pool_size": [2, 2], "strides": null}}',
    b"y = tf.nn.max_pool2d(x, ksize=[1, 2, 2, 1], strides=2, padding='SAME')  # halve",
    b"tf.nn.conv2d_transpose(x, w, [1, 16, 16, 3], 2)",
    b"mindspore.nn.Conv2d(8, 4, 3, pad_mode='pad', padding=(1, 1, 0, 2), has_bias=True)",
    b"mindspore.ops.max_pool2d(x, 2)",
]

PIPELINE = json.dumps(
    {
        "dialect": "pytorch",
        "input": {"shape": [1, 16, 4, 4], "fill": 1},
        "w": {"shape": [16, 16, 3, 3], "fill": 0.1},
        "outputs": ["a"],
        "steps": [
            {"name": "a", "op": "conv2d", "filter": "w", "padding": 1},
            {"op": "conv_transpose2d", "filter": "w", "padding": 1},
            {"op": "batch_norm", "mean": {"shape": [16], "fill": 2}},
            {"op": "add", "other": "a"},
            {"op": "clip", "max": 6},
            {"op": "pad", "padding": [[1, 0], [0, 1]], "pad_fill": "edge"},
            {"op": "subtract", "other": 1},
            {"op": "global_avg_pool"},
        ],
    }
).encode()


def inference(values, binary=b""):
    entry = {"name": "input", "shape": [1, 2], "datatype": "UINT8"} | values
    outputs = [{"name": "output", "parameters": {"binary_data": bool(binary)}}]
    head = json.dumps({"id": "a", "inputs": [entry], "outputs": outputs}).encode()
    return b"%d\n%s%s" % (len(head), head, binary)


INFERENCE = [inference({"data": [1, 2]}), inference({"parameters": {"binary_data_size": 2}}, b"ab")]


PIXELS = np.arange(48, dtype="uint8").reshape(3, 4, 4)
IMAGES = [
    pictures.save(PIXELS, "PNG", orientation=6),
    pictures.to_png(PIXELS[..., :2].astype("uint16"), interlaced=True),
    pictures.save(PIXELS[..., :3], "JPEG", orientation=3, progressive=True),
    pictures.save(PIXELS, "WEBP", orientation=8, icc_profile=pictures.PROFILE),
    pictures.save(PIXELS, "WEBP", lossless=True),
]


def requests():
    yield b"POST /v1/conv2d?filter=gaussian:2x3:1.5&format=png&dialect=onnx\n" + IMAGES[0]
    yield b"POST /v1/erosion2d?filter=disk&format=rgba&normalize=1\n" + IMAGES[1]
    yield b"POST /v1/models/opening?format=webp\n" + IMAGES[3]
    yield b"POST /v1/models/edges?format=jpeg&quality=50\n" + IMAGES[2]
    yield (
        b"POST /v1/dilation2d?filter=cross&width=4&height=3&alpha=filter&format=rgba\n"
        + PIXELS.tobytes()
    )
    yield from (b"POST /v2/models/edges/infer " + body for body in INFERENCE)
    yield from (b"GET /v2%s\n" % path for path in (b"", b"/models/edges/versions/1/config"))
    yield b"GET /v1/models\n"
    yield b"POST /v1/pipeline\n" + PIPELINE
    yield b"POST /v1/pipeline/padding?format=text\n" + PIPELINE
    yield b"POST /v1/models/gradient?format=npy\n" + NPY[0]
    yield b"GET /v1/ops\n"
    yield b"POST /v1/conv2d?format=text\n" + SMALL
    yield b"POST /v1/conv2d/padding?format=text\n" + SMALL
    yield b"POST /v1/conv2d?nested=true gzip\n" + gzip.compress(SMALL)
    yield b"POST /v1/max_pool2d?ksize=2,2&dtype=int8&return_indices=1&format=safetensors\n" + NPY[1]
    yield b"POST /v1/dilation2d?format=npy&precision=exact\n" + SAFETENSORS
    yield b"POST /v1/conv2d\n" + MULTIPART
    yield from (b"POST /v1/conv2d?format=npz\n" + body for body in NPZ)
    yield from (b"POST /v1/max_pool1d?ksize=1&format=csv&" + rest for rest in TEXTS)
    for style in (b"json", b"text"):
        yield b"POST /v1/conv2d/explain?cell=1,1&format=" + style + b"\n" + SMALL
        yield b"POST /v1/conv2d/translate?format=" + style + b"\n" + SMALL
        yield (
            b"POST /v1/conv1d/diagnose?input=[1,2,4]&filter=1,10&candidate=10,21,42&format="
            + style
            + b"\n"
        )
    yield b"POST /v1/dilation2d/diagnose?input=[[250,3]]&filter=[[9,1]]&candidate=[[255]]&dtype=uint8\n"
    yield b"POST /v1/avg_pool1d/diagnose?input=1,2,4&ksize=2&candidate=0,0,7&tolerance=0.1\n"
    yield b'POST /v1/conv2d?format=npy\n{"input": {"shape": [1,14,14,16], "fill": 1}, "filter": {"shape": [3,3,16,16], "fill": 0.1}}'
    r = random.Random(1)
    for dialect in calls.KINDS:
        for _ in range(25):
            call = calls.draw_call(r, dialect)
            request = {
                k: {"shape": v.shape, "fill": 1} if isinstance(v, np.ndarray) else v
                for k, v in call.request.items()
            }
            yield f"POST /v1/{call.route}\n{json.dumps(request, default=encode)}".encode()


def tflite_request(case):
    query = {f"{name}.shape": list(x.shape) for name, x in case.feeds.items()}
    query |= {f"{name}.random": 1 for name in case.feeds}
    part = "--b\r\nContent-Disposition: form-data; name=model\r\n\r\n"
    return f"{wire.to_query(query)}\n{part}".encode() + case.file


def port_requests():
    """Each model beside itself, so that a mutation plants a fault in one of the two."""
    files = [*operators.as_files(), *(tflite_cases.Case(name).file for name in tflite_cases.CASES)]
    dumps = wire.to_npz({"input": operators.X, "y": np.maximum(operators.X, 0)})
    for index, file in enumerate(files):
        size = "?input.shape=2,4,3,5&input.random=1" if index == 0 else ""
        bodies = [("diagnose", {"candidate": file}), ("vectors", {})]
        if index < 2:
            bodies += [("diagnose", {"candidate": c}) for c in (dumps, wire.to_npy(operators.X))]
        for route, parts in bodies:
            yield f"{route}{size}\n".encode() + wire.to_multipart({"model": file} | parts)[0]


def main(folder):
    seeds = {
        "request": list(requests()),
        "json": [
            SMALL,
            b'\xef\xbb\xbf{"x": [[1, -2]], "W\\u0020": null, "W": [[3]], "strides": [1, 1]}',
        ],
        "pipeline": [PIPELINE, *operators.as_bodies()],
        "onnx": list(operators.as_files()),
        "tflite": [tflite_request(tflite_cases.Case(name)) for name in tflite_cases.CASES],
        "ports": list(port_requests()),
        "inference": INFERENCE,
        "image": IMAGES,
        "npy": NPY,
        "npz": NPZ,
        "text": TEXTS,
        "layer": LAYERS,
        "safetensors": [SAFETENSORS],
        "multipart": [MULTIPART],
        "gzip": [gzip.compress(SMALL)],
        "query": [b"input=[[1,2]]&filter=[[1]]&strides=(1,2)&padding=same&nested=True\n"],
        "headers": [b"http://[::1]:80\n[::1]:80\nhttps://a.example/,null", b"Bearer key"],
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(data)
    sources = "".join(path.read_text() for path in ROOT.glob("api/**/*.c"))
    words = sorted(set(re.findall(r'"([\w/]{2,24})"', sources)))
    (folder / "words").write_text(
        "".join(f'"{word}"\n' for word in [*words, "2147483648", "9007199254740991"])
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
