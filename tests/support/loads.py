"""Requests with a known cost and a known answer."""

import json

SMALL = json.dumps({"input": [[1, 2, 3], [4, 5, 6]], "filter": [[1, 10]]}).encode()
SMALL_OUTPUT = [[21, 32], [54, 65]]
SHORT = SMALL.ljust(1 << 20)  # quick, but its length alone sends it to a worker


def slow(size):
    """A body of a hundred bytes for conv2d, whose work grows as size^2; every output is 1024."""
    request = {
        "input": {"shape": [size + 31, size + 31], "fill": 1},
        "filter": {"shape": [32, 32], "fill": 1},
        "precision": "exact",
        "format": "npy",
    }
    return json.dumps(request).encode()


ENDLESS = slow(1500)  # many seconds on any machine, yet under the limit on work
