"""How long a command takes, from starting the program to its exit."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from support.server import BINARY

from .timing import Form, print_heading, print_row, race

LAYER = "nn.Conv2d({0}, {0}, 3, padding=1, bias=False)"
SIZES = {"8x8, 3 to 3": (3, 8), "56x56, 64 to 64": (64, 56), "448x448, 64 to 64": (64, 448)}
SCRIPT = (
    "import numpy as np, torch\n"
    "x, w = (torch.from_numpy(np.load(name)) for name in ('x.npy', 'w.npy'))\n"
    "np.save('peer.npy', torch.nn.functional.conv2d(x, w, padding=1).numpy())"
)


def contenders(layer: str, shape: str, folder: Path) -> list[Form]:
    def form(*command: str) -> Form:
        return Form(
            "", lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
        )

    operands = ["--input", "@x.npy", "--filter", "@w.npy"]
    return [
        form(BINARY, "padding", layer, "--input.shape", shape),
        form(BINARY, "run", layer, *operands, "-o", "y.npy"),
        form(BINARY, "diagnose", layer, *operands, "--candidate", "@y.npy"),
        form(sys.executable, "-c", SCRIPT),
    ]


def run(only: str) -> None:
    random = np.random.default_rng(1)
    print_heading(
        "Commands on a 3x3 convolution, from start to exit, in ms",
        "Size",
        "padding",
        "run",
        "diagnose",
        "A PyTorch script",
    )
    for name, (channels, size) in SIZES.items():
        if only not in name:
            continue
        with tempfile.TemporaryDirectory() as path:
            folder, shape = Path(path), (1, channels, size, size)
            np.save(folder / "x.npy", random.standard_normal(shape, "float32"))
            np.save(folder / "w.npy", random.standard_normal((channels, channels, 3, 3), "float32"))
            forms = contenders(LAYER.format(channels), ",".join(map(str, shape)), folder)
            race(forms, turn=0.2)
            assert np.allclose(np.load(folder / "y.npy"), np.load(folder / "peer.npy"), atol=1e-2)
            print_row(name, *(form.seconds * 1e3 for form in forms))
