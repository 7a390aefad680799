"""How long a diagnosis of a 224x224x64 output takes, from request to reply."""

import numpy as np

from support import wire
from support.server import Server

from .timing import Form, print_heading, print_row, race


def run(_only):
    random = np.random.default_rng(1)
    x, w = (
        random.standard_normal(shape, "float32") for shape in [(1, 224, 224, 64), (3, 3, 64, 64)]
    )
    print_heading(
        "Diagnosing a 3x3 convolution, 64 to 64, on one thread",
        "Candidate",
        "Causes",
        "ms",
        "Target",
    )
    with Server("--threads=1") as server:

        def output(**changes):
            return server.post_binary(
                "conv2d", **{"input": x, "filter": w, "padding": "SAME"} | changes
            ).output

        for name, candidate in {
            "Right": output(),
            "One fault": output(padding=[[2, 0], [2, 0]]),
            "Two faults": np.moveaxis(output(pad_fill="reflect"), -1, 1),
            "Noise": random.standard_normal(x.shape, "float32"),
        }.items():
            body = wire.to_safetensors({"input": x, "filter": w, "candidate": candidate})
            form = Form(
                name, lambda body=body: server.send("/v1/conv2d/diagnose?padding=SAME", body).json
            )
            race([form])
            print_row(
                name,
                ", ".join(entry["cause"] for entry in form.run()["causes"]),
                form.seconds * 1e3,
                "1,000",
            )
