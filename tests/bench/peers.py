"""Each peer in every form that might be its fastest. A form that the peer refuses is left out."""

import contextlib
import functools

import cv2
import numpy as np
import onnxruntime
import openvino
import scipy.ndimage
import scipy.signal
import tensorflow as tf
import torch
from onnx import helper, numpy_helper

from .library import aligned
from .timing import Form

ONNX_OPS = {
    "conv": "Conv",
    "conv_transpose": "ConvTranspose",
    "max_pool": "MaxPool",
    "avg_pool": "AveragePool",
}


def use_threads(count):
    torch.set_num_threads(count)
    torch.set_grad_enabled(False)
    tf.config.threading.set_intra_op_parallelism_threads(count)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    cv2.setNumThreads(count)
    onnxruntime.set_default_logger_severity(4)


def channels_last(x):
    return aligned(np.moveaxis(x, 1, -1))


def from_channels_last(y):
    return np.moveaxis(np.asarray(y), -1, 1)


def pools_instead(load):
    """A flat dilation is a max pool to the peers that have no dilation."""
    return "max_pool" if (load.kind, load.weights) == ("dilation", "flat") else load.kind


def pytorch(load, x, w):
    op, rank, kind = load.op, x.ndim - 2, pools_instead(load)
    pads = [max(pair) for pair in op.pads]  # it pads both sides alike
    function = getattr(torch.nn.functional, f"{kind}{rank}d")
    options = {"stride": op.stride, "padding": pads}
    if kind == "conv":
        options |= {"dilation": op.dilation, "groups": op.groups}
    elif kind == "conv_transpose":
        options |= {
            "groups": op.groups,
            "output_padding": [2 * p - sum(pair) for p, pair in zip(pads, op.pads)],
        }
    else:
        options |= {"kernel_size": op.kernel} | (
            {"count_include_pad": False} if kind == "avg_pool" else {}
        )
    form = functools.partial(
        Form,
        read=lambda y: (y.to_dense() if y.is_mkldnn else y).numpy(),
        same_borders=all(a == b for a, b in op.pads),
    )
    tensors = [torch.from_numpy(t).clone() for t in ([x, w] if "conv" in kind else [x])]
    yield form("PyTorch", lambda: function(*tensors, **options), one_off=True)
    if rank > 1:
        last = [
            t.contiguous(memory_format=[torch.channels_last, torch.channels_last_3d][rank - 2])
            for t in tensors
        ]
        yield form("PyTorch", lambda: function(*last, **options), one_off=True)
    blocked = tensors[0].to_mkldnn()
    if "pool" in kind:
        yield form("oneDNN", lambda: function(blocked, **options))
    elif kind == "conv" and rank > 1:
        window = pads, op.stride, op.dilation, op.groups
        packed = torch.ops.mkldnn._reorder_convolution_weight(last[1], *window, list(x.shape))
        yield form(
            "oneDNN",
            lambda: torch.ops.mkldnn._convolution_pointwise(
                last[0], packed, None, *window, "none", [], ""
            ),
        )
        reorder = getattr(torch._C._nn, f"mkldnn_reorder_conv{rank}d_weight")
        ahead = reorder(tensors[1].to_mkldnn(), *window)
        yield form("oneDNN", lambda: function(blocked, ahead, **options))


def tensorflow(load, x, w):
    op, rank, x = load.op, x.ndim - 2, tf.constant(channels_last(x))
    strides, dilations = [1, *op.stride, 1], [1, *op.dilation, 1]
    if "pool" in op.kind:
        run = functools.partial(
            getattr(tf.nn, f"{op.kind}{rank}d"), x, op.kernel, op.stride, "SAME"
        )
    elif "conv" not in op.kind:
        w = tf.constant(np.moveaxis(w, 0, -1))
        run = functools.partial(
            getattr(tf.nn, f"{op.kind}2d"), x, w, strides, "SAME", "NHWC", dilations
        )
    else:
        w = np.moveaxis(w, (0, 1), (-1, -2))
        if op.kind == "conv_transpose":
            shape = [load.shape[0], *load.output_shape[2:], load.outputs]
            run = functools.partial(tf.nn.conv_transpose, x, tf.constant(w), shape, strides, "SAME")
        elif not load.outputs and rank == 2:
            w = tf.constant(w.swapaxes(-1, -2))
            run = functools.partial(
                tf.nn.depthwise_conv2d, x, w, strides, "SAME", dilations=op.dilation
            )
        else:
            run = functools.partial(
                getattr(tf.nn, f"conv{rank}d"),
                x,
                tf.constant(w),
                strides,
                "SAME",
                dilations=dilations,
            )
    # With oneDNN its transposed convolution aborts the process on groups, instead of refusing.
    if op.kind != "conv_transpose" or op.groups == 1:
        yield Form("TensorFlow", run, from_channels_last, one_off=True)


def onnx_model(load, x, w, last):
    op, kind = load.op, pools_instead(load)
    attributes = {
        "kernel_shape": op.kernel,
        "strides": op.stride,
        "pads": [p[side] for side in (0, 1) for p in op.pads],
    }
    weights = [numpy_helper.from_array(w, "w")] if "conv" in kind else []
    if weights:
        attributes |= {"dilations": op.dilation, "group": op.groups}
    return chain([(ONNX_OPS[kind], weights, attributes)], x, last)


def chain(steps, x, last, opset=17):
    """A model of (op, constants, attributes) in sequence. With `last`, its ends are channels last."""
    names = [f"step{i}" for i in range(1, len(steps))]
    names = ["first", *names, "result"] if last else ["x", *names, "y"]
    nodes = [
        helper.make_node(op, [source, *(c.name for c in constants)], [target], **attributes)
        for (op, constants, attributes), source, target in zip(steps, names, names[1:])
    ]
    weights = [constant for _, constants, _ in steps for constant in constants]
    if last:
        nodes.insert(
            0,
            helper.make_node(
                "Transpose", ["x"], ["first"], perm=[0, x.ndim - 1, *range(1, x.ndim - 1)]
            ),
        )
        nodes.append(
            helper.make_node("Transpose", ["result"], ["y"], perm=[0, *range(2, x.ndim), 1])
        )
    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    ends = [
        [helper.make_tensor_value_info(name, element, shape)]
        for name, shape in (("x", x.shape), ("y", None))
    ]
    graph = helper.make_graph(nodes, "bench", *ends, weights)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8
    ).SerializeToString()


def runtime(load, x, w):
    yield runtime_form(onnx_model(load, x, w, False), x, load.output_shape)


def runtime_form(model, x, output_shape):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model, options)
    binding, x, y = session.io_binding(), aligned(x), aligned(np.zeros(output_shape, x.dtype))
    binding.bind_cpu_input("x", x)
    binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(y))
    return Form("ONNX Runtime", lambda: session.run_with_iobinding(binding), lambda _, kept=x: y)


def vino(load, x, w):
    if x.dtype in ("float64", "int64"):
        return  # it would narrow them
    yield from vino_forms(lambda given, last: onnx_model(load, given, w, last), x)


def vino_forms(make_model, x):
    core = openvino.Core()
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    for last in (False, True):
        given = channels_last(x) if last else aligned(x)
        request = core.compile_model(
            core.read_model(make_model(given, last)), "CPU", settings
        ).create_infer_request()
        request.set_input_tensor(openvino.Tensor(given, shared_memory=True))

        def read(_, request=request, last=last, kept=given):
            y = request.get_output_tensor().data
            return from_channels_last(y) if last else y

        yield Form("OpenVINO", lambda request=request: request.infer(share_outputs=True), read)


def opencv(load, x, w):
    op = load.op
    if x.ndim != 4 or len(x) > 1 or max(op.stride + op.dilation) > 1 or load.outputs:
        return
    image = channels_last(x)[0]
    out, anchor = aligned(image), (op.pads[1][0], op.pads[0][0])
    box = np.ones(op.kernel, "uint8") if load.mask is None else load.mask
    if load.weights == "box":
        run = functools.partial(cv2.blur, image, op.kernel, out, anchor, cv2.BORDER_CONSTANT)
    elif load.weights == "gaussian":
        row = w[0, 0].sum(0)
        run = functools.partial(
            cv2.sepFilter2D, image, -1, row, row, out, anchor, 0, cv2.BORDER_CONSTANT
        )
    elif op.kind == "conv" and (load.weights == "shared" or len(w) == 1):
        run = functools.partial(
            cv2.filter2D, image, -1, w[0, 0], out, anchor, 0, cv2.BORDER_CONSTANT
        )
    elif op.kind == "avg_pool":
        run = functools.partial(cv2.blur, image, op.kernel, out, anchor)
    elif op.kind == "max_pool" or load.weights in ("flat", "disk"):
        run = functools.partial(
            cv2.erode if op.kind == "erosion" else cv2.dilate, image, box, out, anchor
        )
    else:
        return
    yield Form(
        "OpenCV",
        run,
        lambda y: from_channels_last(y.reshape(1, *image.shape)),
        True,
        op.kind != "avg_pool",
    )


def signal(load, x, w):
    op = load.op
    if op.kind != "conv" or load.outputs or max(op.stride + op.dilation) > 1 or w[0].size < 64:
        return
    axes = tuple(range(2, x.ndim))
    flipped, full = np.flip(w.swapaxes(0, 1), axes), [slice(None)] * 2
    full += [slice(after, after + size) for (_, after), size in zip(op.pads, x.shape[2:])]
    for method in scipy.signal.oaconvolve, scipy.signal.fftconvolve:
        run = functools.partial(method, x, flipped, axes=axes)
        yield Form("SciPy", run, lambda y: y[tuple(full)], True)


def ndimage(load, x, w):
    """SciPy's filters that go axis by axis. They centre an even window one cell further on."""
    op = load.op
    if load.outputs or max(op.stride + op.dilation) > 1:
        return
    size, origin = [1, 1, *op.kernel], [0, 0, *[load.kernel % 2 - 1] * len(op.kernel)]
    options = {"output": aligned(x), "origin": origin}
    if op.kind == "avg_pool" or load.weights == "box":
        function, mode = scipy.ndimage.uniform_filter, "constant"
    elif op.kind == "max_pool" or load.weights == "flat":
        is_erosion = op.kind == "erosion"
        function = scipy.ndimage.minimum_filter if is_erosion else scipy.ndimage.maximum_filter
        mode = "nearest"
    else:
        return
    run = functools.partial(function, x, size, mode=mode, **options)
    yield Form("SciPy", run, lambda y: y, True, op.kind != "avg_pool")


def forms(load, x, w):
    """Yields each working form with its output."""
    # Their direct methods would take seconds, and gigabytes, on a plane with such a filter.
    is_huge = not load.outputs and load.direct_steps > 5e9
    frameworks = () if is_huge or load.weights == "disk" else (pytorch, tensorflow, runtime, vino)
    for peer in (opencv, signal, ndimage, *frameworks):
        with contextlib.suppress(Exception):
            for form in peer(load, x, w):
                with contextlib.suppress(Exception):
                    yield form, form.read(form.run())
