"""A 1080p photograph through a filter and back, against FastAPI with OpenCV."""

import contextlib

import cv2
import numpy as np

from .load import Request, start_peer, start_samepad
from .service import compare
from .timing import print_heading
from .workloads import photo

JOBS = {
    "sharpen": "conv2d?filter=sharpen&padding=same&pad_fill=reflect",
    "dilate by a disk of 15": "dilation2d?filter=disk:15&padding=same",
}


def pixels_of(reply):
    assert reply.status == 200, reply.body[:300]
    data = np.frombuffer(reply.body, "uint8")
    return (
        cv2.imdecode(data, cv2.IMREAD_COLOR) if reply.body[:3] == b"\xff\xd8\xff" else data
    ).astype(int)


def run(only):
    rgb = photo(1080, 1920)
    forms = {
        "JPEG": (
            "format=jpeg",
            cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes(),
            1.5,
        ),
        "Raw RGBA": (
            "format=rgba&width=1920&height=1080",
            cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA).tobytes(),
            3,
        ),
    }
    with contextlib.ExitStack() as stack:
        servers = [start_samepad(stack), start_peer(stack, "FastAPI", "fastapi_images", "/healthz")]
        print_heading(
            "1080p images, on one core: requests/s", "Job", "samepad", "Peer", "Ratio", "Target"
        )
        for job, call in JOBS.items():
            for form, (query, body, target) in forms.items():
                if only in f"{form}, {job}":
                    request = Request(f"/v1/{call}&{query}", body)
                    compare(
                        f"{form}, {job}",
                        target,
                        [(server, request) for server in servers],
                        pixels_of,
                    )
