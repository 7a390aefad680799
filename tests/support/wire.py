"""Request and reply bodies, written independently of the server's codecs."""

import io
import json
import struct
import urllib.parse

import numpy as np

KINDS = {"f": "F", "i": "I", "u": "U"}


def to_json(array):
    array = np.asarray(array)
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": array.ravel().tolist()}


def from_json(tensor):
    values = [float(v) if isinstance(v, str) else v for v in tensor["data"]]
    return np.array(values, tensor["dtype"]).reshape(tensor["shape"])


def to_npy(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, np.asanyarray(array), version)
    return buffer.getvalue()


def from_npy(data):
    return np.load(io.BytesIO(data))


def to_npz(tensors, compressed=False):
    buffer = io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(buffer, **tensors)
    return buffer.getvalue()


def to_safetensors(tensors):
    index, parts, end = {}, [], 0
    for name, array in tensors.items():
        parts.append(array.tobytes())
        index[name] = {
            "dtype": f"{KINDS[array.dtype.kind]}{8 * array.itemsize}",
            "shape": list(array.shape),
            "data_offsets": [end, end + array.nbytes],
        }
        end += array.nbytes
    header = json.dumps(index).encode()
    header += b" " * (-len(header) % 8)
    return b"".join([struct.pack("<Q", len(header)), header, *parts])


def from_safetensors(data):
    start = 8 + struct.unpack_from("<Q", data)[0]
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        dtype = f"{entry['dtype'][0].lower()}{int(entry['dtype'][1:]) // 8}"
        first, last = entry["data_offsets"]
        tensors[name] = np.frombuffer(data[start + first : start + last], dtype).reshape(
            entry["shape"]
        )
    return tensors


def to_multipart(parts, newline=b"\r\n"):
    """Returns the body and its headers."""
    lines = []
    for name, content in parts.items():
        disposition = f'Content-Disposition: form-data; name="{name}"'.encode()
        lines += [b"--edge", disposition, b"", content]
    body = newline.join([*lines, b"--edge--", b""])
    return body, {"Content-Type": "multipart/form-data; boundary=edge"}


def to_query(arguments):
    return urllib.parse.urlencode(
        {k: v if isinstance(v, str) else json.dumps(v) for k, v in arguments.items()}
    )


def split_tensors(request):
    tensors = {k: v for k, v in request.items() if isinstance(v, np.ndarray)}
    return tensors, {k: v for k, v in request.items() if k not in tensors}
