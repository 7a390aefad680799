"""libsamepad as a contender."""

import ctypes
import os

import numpy as np

from .timing import Form

# sp_kind and sp_dtype, in the order of samepad.h.
KINDS = [
    "conv",
    "conv_transpose",
    "max_pool",
    "avg_pool",
    "dilation",
    "erosion",
    "adaptive_max_pool",
    "adaptive_avg_pool",
    "lp_pool",
    "max_unpool",
]
DTYPES = [
    "float32",
    "float64",
    "float16",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "bfloat16",
]
POINTER = ctypes.c_void_p

shim = ctypes.CDLL(os.environ["SAMEPAD_SHIM"])
for name, result, parameters in [
    ("bench_plan", POINTER, [POINTER, POINTER, POINTER, ctypes.c_int, ctypes.c_bool]),
    ("bench_run", ctypes.c_bool, [POINTER] * 6),
    ("bench_crop", POINTER, [POINTER, POINTER, ctypes.c_int]),
    ("bench_reshape", POINTER, [POINTER, ctypes.c_int]),
    ("bench_run_graph", ctypes.c_bool, [POINTER] * 4),
    ("sp_runtime_destroy", None, [POINTER]),
    ("sp_graph_destroy", None, [POINTER]),
    ("bench_peak", ctypes.c_double, []),
    ("sp_plan_destroy", None, [POINTER]),
    ("sp_plan_kernel", ctypes.c_char_p, [POINTER]),
    ("sp_threads_create", POINTER, [ctypes.c_int, ctypes.c_bool]),
    ("sp_isa_name", ctypes.c_char_p, [ctypes.c_int]),
]:
    getattr(shim, name).restype, getattr(shim, name).argtypes = result, parameters


def aligned(array):
    """A copy on a cache line, as the frameworks keep their own tensors."""
    room = np.empty(array.nbytes + 64, "uint8")
    start = -room.ctypes.data % 64
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def describe(kind, x, last, outputs, groups, axes, p=0):
    """The shim's description of an op on the channels-first `x`.

    Each axis has its kernel, stride, dilation, padding before and after, and adaptive output.
    """
    numbers = [KINDS.index(kind), DTYPES.index(x.dtype.name), not last, not last, len(axes)]
    numbers += [*x.shape[:2], outputs, groups, p]
    numbers += [n for size, axis in zip(x.shape[2:], axes) for n in (size, *axis)]
    return np.array(numbers + [0] * 7 * (3 - len(axes)), "int64")


class Library:
    def __init__(self, threads):
        self.threads, self.pool = threads, shim.sp_threads_create(threads, True)
        self.plans, self.stats = [], np.zeros(2, "int64")

    def forms(self, load, x, w):
        for plan in self.plans:
            shim.sp_plan_destroy(plan)
        self.plans, self.stats[:] = [], 0
        return [form for last in (True, False) for form in self.forms_in(last, load, x, w)]

    @property
    def kernel(self):
        """The algorithm, or that of each layout if they differ."""
        return ", ".join(dict.fromkeys(shim.sp_plan_kernel(plan).decode() for plan in self.plans))

    def forms_in(self, last, load, x, w):
        op, output = load.op, np.zeros(load.output_shape, x.dtype)
        axes = zip(op.kernel, op.stride, op.dilation, op.pads)
        axes = [(*steps, *pads, 0) for *steps, pads in axes]
        numbers = describe(op.kind, x, last, output.shape[1], op.groups, axes)
        if last:
            x, output = np.moveaxis(x, 1, -1), np.moveaxis(output, 1, -1)
        if last and w is not None:
            w = np.moveaxis(w, (0, 1), (-1, -2)) if "conv" in op.kind else np.moveaxis(w, 0, -1)
        arrays = [
            numbers,
            *(aligned(a) for a in (x if w is None else w, x, output)),
            self.stats,
        ]
        description, filter, input, result, stats = (a.ctypes.data for a in arrays)
        mask = None if load.mask is None else load.mask.tobytes()
        plan = shim.bench_plan(description, filter, mask, self.threads, False)
        self.plans.append(plan)

        def once():
            fresh = shim.bench_plan(description, filter, mask, self.threads, True)
            shim.bench_run(fresh, input, result, None, self.pool, None)
            shim.sp_plan_destroy(fresh)

        def read(_):
            return np.moveaxis(arrays[3], -1, 1) if last else arrays[3]

        name = "channels last" if last else "channels first"
        yield Form(name, lambda: shim.bench_run(plan, input, result, None, self.pool, stats), read)
        yield Form(name, once, read, one_off=True)
