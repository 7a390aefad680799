"""Image files: through Pillow, and by hand for the kinds of PNG that it cannot write or read."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

ORIENTATION = 0x0112
PROFILE = bytes(16) + b"RGB " + bytes(range(108))  # only the kind of its pixels is ever read
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]  # fmt: skip


def save(image, kind, orientation=None, **options):
    image, file = image if isinstance(image, Image.Image) else Image.fromarray(image), io.BytesIO()
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][ORIENTATION] = orientation
    image.save(file, kind, **options)
    return file.getvalue()


def load(data):
    return Image.open(io.BytesIO(data))


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def to_png(pixels, interlaced=False, more=b"", claimed=None, bits=None):
    """From (H, W, C). `more` is chunks to add, and `claimed` a false width and height."""
    height, width, channels = pixels.shape
    color_type, bits = [0, 4, 2, 6][channels - 1], bits or 8 * pixels.itemsize
    header = struct.pack(
        ">IIBBBBB", *(claimed or (width, height)), bits, color_type, 0, 0, interlaced
    )

    def pack(row):
        if bits < 8:
            return np.packbits(np.unpackbits(row, 1)[:, -bits:]).tobytes()
        return row.astype(f">u{pixels.itemsize}").tobytes()

    passes = (
        [pixels[y::down, x::across] for y, x, down, across in ADAM7] if interlaced else [pixels]
    )
    rows = b"".join(b"\0" + pack(row) for part in passes if part.size for row in part)
    chunks = (
        chunk(b"IHDR", header) + more + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    )
    return b"\x89PNG\r\n\x1a\n" + chunks
