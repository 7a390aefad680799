"""A small residual network, as a model folder and in NumPy."""

import json

import numpy as np

from . import plain, wire

_random = np.random.default_rng(1)
WEIGHTS = {
    name: _random.uniform(*limits, shape).astype("float32")
    for name, limits, shape in [
        ("w1", (-0.3, 0.3), (32, 3, 3, 3)),
        ("w2", (-0.1, 0.1), (32, 32, 3, 3)),
        ("w3", (-0.1, 0.1), (20, 32, 1, 1)),
        ("mean", (-1, 1), 32),
        ("variance", (0.5, 2), 32),
        ("unused", (0, 1), 5),
    ]
}
MODEL = {
    "format": 1,
    "dialect": "pytorch",
    "input": {"dtype": "float32", "shape": [-1, 3, -1, -1]},
    "outputs": ["stem"],
    "steps": [
        {"name": "stem", "op": "conv2d", "filter": "w1", "stride": 2, "padding": 1},
        {"op": "conv2d", "filter": "w2", "padding": 1},
        {"op": "batch_norm", "mean": "mean", "variance": "variance"},
        {"op": "add", "other": "stem"},
        {"op": "relu"},
        {"op": "global_avg_pool"},
        {"op": "conv2d", "filter": "w3"},
    ],
}


def write(models, name="net", model=MODEL, weights=WEIGHTS):
    folder = models / name
    folder.mkdir()
    (folder / "model.json").write_text(json.dumps(model))
    (folder / "weights.safetensors").write_bytes(wire.to_safetensors(weights))
    return folder


def run(x):
    def conv(x, name, stride=1):
        size = WEIGHTS[name].shape[-1]
        op = plain.Op("conv", [size] * 2, [stride] * 2, [1, 1], [[size // 2] * 2] * 2, fill=0)
        return plain.run(op, x, WEIGHTS[name])

    stem = conv(x, "w1", 2)
    mean, variance = (WEIGHTS[name][:, None, None] for name in ("mean", "variance"))
    y = np.maximum((conv(stem, "w2") - mean) / np.sqrt(variance + 1e-5) + stem, 0)
    return {"output": conv(y.mean((2, 3), keepdims=True), "w3"), "stem": stem}


def draw_input(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype("float32")
