"""What is timed: fixed rows with their targets, and a sweep drawn from a seed."""

import dataclasses
import functools
import math
from typing import Optional

import numpy as np

from support import plain

PHOTO = "/usr/share/backgrounds/mate/nature/Garden.jpg"  # from Debian's mate-backgrounds


@functools.cache
def photo(height, width):
    import cv2

    return cv2.resize(cv2.imread(PHOTO)[..., ::-1], (width, height), interpolation=cv2.INTER_AREA)


@dataclasses.dataclass
class Workload:
    name: str
    kind: str
    shape: tuple  # batch, channels, sizes
    kernel: int
    outputs: int = 0  # channels; 0 keeps them apart
    stride: int = 1
    dilation: int = 1
    groups: int = 1
    dtype: str = "float32"
    weights: str = "own"  # or shared by the channels, flat, disk, gaussian or box
    target: Optional[float] = None

    @functools.cached_property
    def op(self):
        sizes, span = self.shape[2:], (self.kernel - 1) * self.dilation + 1
        scale = self.stride if self.kind == "conv_transpose" else 1
        pads = [plain.same_pads(n * scale, span, self.stride) for n in sizes]
        each = [[value] * len(sizes) for value in (self.kernel, self.stride, self.dilation)]
        groups = self.groups if self.outputs else self.shape[1]
        return plain.Op(
            self.kind, *each, pads, groups, fill=0 if self.kind == "conv" else "ignored"
        )

    @property
    def output_shape(self):
        return (self.shape[0], self.outputs or self.shape[1], *self.op.output_sizes(self.shape[2:]))

    @property
    def multiply_adds(self):
        """Of the direct method. An add and a maximum count as two; pools have none."""
        if "pool" in self.kind or self.weights in ("flat", "disk"):
            return 0
        taps = math.prod(self.op.kernel) * self.shape[1] / self.op.groups
        if self.kind == "conv_transpose":
            taps /= math.prod(self.op.stride)
        return math.prod(self.output_shape) * taps * (1 if "conv" in self.kind else 2)

    @property
    def direct_steps(self):
        """Roughly the work of a peer that visits every tap, in multiply-adds of a dense layer."""
        taps = math.prod(self.output_shape) * math.prod(self.op.kernel)
        return self.multiply_adds if self.outputs else 10 * taps

    @property
    def mask(self):
        if self.weights != "disk":
            return None
        offsets = np.arange(self.kernel) - (self.kernel - 1) / 2
        return (np.hypot(*np.meshgrid(offsets, offsets)) <= self.kernel / 2).astype("uint8")

    def filter(self):
        if "pool" in self.kind:
            return None
        channels, groups = self.shape[1], self.op.groups
        outputs = self.output_shape[1]
        axes = {
            "conv": (outputs, channels // groups),
            "conv_transpose": (channels, outputs // groups),
        }
        w = np.random.default_rng(1).standard_normal(
            (*axes.get(self.kind, [channels]), *self.op.kernel)
        )
        if self.weights in ("gaussian", "box"):
            bell = np.exp(
                -(np.linspace(-3, 3, self.kernel) ** 2) / 2 * (self.weights == "gaussian")
            )
            w[:] = functools.reduce(np.multiply.outer, [bell / bell.sum()] * len(self.op.kernel))
            return w.astype(self.dtype)
        if self.weights != "own":
            w[:] = 0 if self.weights in ("flat", "disk") else w[0]
        return (np.abs(w) * 9 if "int" in self.dtype else w / w[0].size ** 0.5).astype(self.dtype)

    def random_input(self):
        random = np.random.default_rng(2)
        if "int" in self.dtype:
            return random.integers(0, 90, self.shape).astype(self.dtype)
        return random.standard_normal(self.shape, "float32").astype(self.dtype)

    def real_input(self):
        """A photograph; for many channels, its activations after a random layer and ReLU."""
        if len(self.shape) != 4:  # the same, with its cells in a row or in a cube
            flat = (*self.shape[:2], math.prod(self.shape[2:]) // 1000 + 1, 1000)
            cells = dataclasses.replace(self, shape=flat).real_input().reshape(*self.shape[:2], -1)
            return cells[..., : math.prod(self.shape[2:])].reshape(self.shape).copy()
        batch, channels, height, width = self.shape
        if channels <= 3:
            return np.moveaxis(photo(height, width), -1, 0)[None, :channels].astype(self.dtype, "C")
        image = np.moveaxis(photo(height * batch, width), -1, 0)[None] / 64 - 2
        layer = plain.Op("conv", [3, 3], [1, 1], [1, 1], [[1, 1]] * 2, fill=0)
        weights = np.random.default_rng(3).standard_normal((channels, 3, 3, 3))
        y = np.maximum(plain.run(layer, image, weights), 0).reshape(channels, batch, height, width)
        return y.swapaxes(0, 1).astype(self.dtype, "C")


HD = (1, 1, 1080, 1920)
ROWS = [
    Workload("conv 3x3, 56x56, 64 to 64", "conv", (1, 64, 56, 56), 3, 64, target=2),
    Workload("conv 3x3, 8x28x28, 128 to 128", "conv", (8, 128, 28, 28), 3, 128, target=2),
    Workload("conv 3x3, 14x14, 256 to 256", "conv", (1, 256, 14, 14), 3, 256, target=1.5),
    Workload(
        "conv 3x3 dilation 2, 65x65, 64 to 64", "conv", (1, 64, 65, 65), 3, 64, dilation=2, target=2
    ),
    Workload("conv 7x7 stride 2, 224x224, 3 to 64", "conv", (1, 3, 224, 224), 7, 64, 2, target=1),
    Workload("conv 1x1, 56x56, 256 to 64", "conv", (1, 256, 56, 56), 1, 64, target=1),
    Workload("depthwise 3x3, 112x112x32", "conv", (1, 32, 112, 112), 3, target=1.3),
    Workload("depthwise 7x7, 56x56x96", "conv", (1, 96, 56, 56), 7, target=1.5),
    Workload("conv 5x5, 1080p, one channel", "conv", HD, 5, weights="shared", target=2.5),
    Workload(
        "conv 3x3 per channel, 720p RGB", "conv", (1, 3, 720, 1280), 3, weights="shared", target=2.5
    ),
    Workload(
        "max pool 3x3 stride 2, 112x112x64", "max_pool", (1, 64, 112, 112), 3, stride=2, target=1.2
    ),
    Workload("max pool 13x13, 20x20x512", "max_pool", (1, 512, 20, 20), 13, target=8),
    Workload("average pool 3x3, 35x35x256", "avg_pool", (1, 256, 35, 35), 3, target=1.5),
    Workload("average pool 31x31, 512x512", "avg_pool", (1, 1, 512, 512), 31, target=2),
    Workload("flat dilation 15x15, 1080p", "dilation", HD, 15, weights="flat", target=3),
]
OTHER_WINDOWS = [
    Workload("conv 3x3 stride 2, 56x56, 64 to 128", "conv", (1, 64, 56, 56), 3, 128, 2, target=1.4),
    Workload("conv 5x5, 70x70, 48 to 64", "conv", (1, 48, 70, 70), 5, 64, target=2),
    Workload("conv 3x3x3, 32x32x32, 32 to 32", "conv", (1, 32, 32, 32, 32), 3, 32, target=2.5),
    Workload("conv 3, 3,000 cells, 384 to 384", "conv", (1, 384, 3000), 3, 384, target=1.7),
    Workload(
        "conv 7 dilation 3, 8,000 cells, 64 to 64",
        "conv",
        (1, 64, 8000),
        7,
        64,
        dilation=3,
        target=2,
    ),
    Workload(
        "transposed 4x4 stride 2, 32x32, 128 to 64",
        "conv_transpose",
        (1, 128, 32, 32),
        4,
        64,
        2,
        target=2,
    ),
    Workload("conv 3x3, 7x7, 512 to 512", "conv", (1, 512, 7, 7), 3, 512, target=1.3),
    Workload("depthwise 31x31, 56x56x64", "conv", (1, 64, 56, 56), 31, target=2),
    Workload("Gaussian 15x15, 1080p", "conv", HD, 15, weights="gaussian", target=3),
    Workload("Gaussian 51x51, 1080p", "conv", HD, 51, weights="gaussian", target=4),
    Workload("box 51x51, 1080p", "conv", HD, 51, weights="box", target=2),
    Workload("conv 63x63, 1080p", "conv", HD, 63, weights="shared", target=1.5),
    Workload(
        "conv 8,191, two million cells", "conv", (1, 1, 2_000_000), 8191, weights="shared", target=2
    ),
]
DILATIONS = [
    Workload("dilation 5x5, 512x512x3", "dilation", (1, 3, 512, 512), 5, target=40),
    Workload("dilation 3x3, 128x128x64", "dilation", (1, 64, 128, 128), 3, target=40),
]


def draw_layer(r):
    """A layer of a network, with a small window."""
    kind = r.choice(
        ["conv"] * 4 + ["conv_transpose", "max_pool", "max_pool", "avg_pool", "dilation", "erosion"]
    )
    rank = 2 if kind in ("dilation", "erosion") else r.choice([1, 2, 2, 2, 3])
    channels = r.choice([1, 1, 3, 3, 4, 5, 13, 16, 24, 32, 37, 64, 96, 128, 255, 512])
    cells = 2 ** r.uniform(4, 23) / (channels if r.random() < 0.8 else 1)
    sizes = [max(round(cells ** (1 / rank) * r.uniform(0.7, 1.4)), 3) for _ in range(rank)]
    load = Workload(
        "", kind, (r.choice([1, 1, 1, 4]), channels, *sizes), r.choice([2, 3, 3, 3, 5, 7])
    )
    load.stride = r.choice([1, 1, 2])
    if "conv" in kind:
        load.kernel = r.choice([1, 3, 3, 3, 5, 7]) if kind == "conv" else r.choice([2, 3, 4])
        load.groups = r.choice([g for g in (1, 1, 1, 2, 4, 32) if channels % g == 0])
        load.outputs = load.groups * r.choice([0, 1, 3, 4, 8, 20, 32, 64, 100][kind != "conv" :])
        load.dilation = r.choice([1, 1, 1, 2]) if kind == "conv" and load.stride == 1 else 1
    elif rank < 3 and load.stride == 1 and r.random() < 0.3:
        load.kernel = r.choice([9, 15, 25])
    load.weights = r.choice(["own", "flat"]) if kind in ("dilation", "erosion") else "own"
    return load


def draw_filtering(r):
    """A picture, a volume or a long signal, under a window of any size."""
    kind, weights = r.choice(
        [("conv", weights) for weights in ("gaussian", "box", "shared", "own")]
        + [("max_pool", "own"), ("avg_pool", "own")]
        + [("dilation", "flat"), ("erosion", "flat"), ("dilation", "disk")]
    )
    rank = 2 if kind in ("dilation", "erosion") else r.choice([1, 1, 2, 2, 2, 3])
    channels = r.choice([1, 1, 2] if rank == 1 else [1, 1, 3, 4] if rank == 2 else [1])
    side = (2 ** r.uniform(13, 21.5) / channels) ** (1 / rank)
    sizes = [round(side * r.uniform(0.7, 1.4)) for _ in range(rank)]
    longest = min([8191, 255, 21][rank - 1], *sizes)
    load = Workload("", kind, (1, channels, *sizes), round(longest ** r.random()), weights=weights)
    if "pool" in kind:
        load.stride = r.choice([1, 1, 2, 3, max(load.kernel // 2, 1), load.kernel])
    return load


def draw_workload(r):
    load = r.choice([draw_layer, draw_filtering])(r)
    others = ["float16", "float64"]
    if load.kind in ("max_pool", "dilation", "erosion"):
        others += ["uint8"] * 5 + ["int8", "int16", "uint16", "int32", "int64"]
    load.dtype = r.choice(["float32"] * (len(others) + 2) + others)
    details = {
        "k": load.kernel,
        "s": load.stride,
        "d": load.dilation,
        "g": load.groups,
        "out ": load.outputs,
    }
    words = [
        f"{key}{value}"
        for key, value in details.items()
        if value > 1 or key == "k" or (key == "out " and value)
    ]
    load.name = " ".join(
        [
            load.kind,
            "x".join(map(str, load.shape)),
            *words,
            load.dtype,
            *[load.weights] * (load.weights != "own"),
        ]
    )
    return load


def sweep(r, count):
    while count:
        load = draw_workload(r)
        largest = max(math.prod(load.shape), math.prod(load.output_shape))
        # Beyond the peers' direct methods, only OpenCV and SciPy can check the output.
        is_checked = load.shape[0] == 1 and load.stride == 1 and load.dtype in ("float32", "uint8")
        is_checked &= len(load.shape) < 5 or load.kind == "conv"
        if largest < 2.6e7 and (load.direct_steps < 2e9 or (is_checked and not load.outputs)):
            count -= 1
            yield load
