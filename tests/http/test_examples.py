"""Worked examples of padding, and mistakes that people make with it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.server import Server

NAN, INF = float("nan"), float("inf")
LOWEST = float(np.finfo("float32").min)


def ones(*shape):
    return {"shape": shape, "fill": 1}


@pytest.mark.parametrize(
    "size, pads, cells",
    [
        (20, [0, 0], [5, 5, 5, 5]),
        (21, [2, 2], [3, 5, 5, 5, 3]),
        (22, [1, 2], [4, 5, 5, 5, 3]),
        (23, [1, 1], [4, 5, 5, 5, 4]),
        (24, [0, 1], [5, 5, 5, 5, 4]),
    ],
)
def test_same_splits_the_padding_with_the_odd_cell_last(server, size, pads, cells):
    reply = server.post(
        "conv2d", input=ones(1, size, size, 1), filter=ones(5, 5, 1, 1), strides=5, padding="SAME"
    )
    assert reply.pads == [pads, pads]
    assert_array_equal(reply.output[0, :, :, 0], np.outer(cells, cells))


@pytest.mark.parametrize(
    "padding, output, pads, dropped",
    [("VALID", [21, 51], [0, 0], 2), ("SAME", [15, 45, 46], [1, 2], 0)],
)
def test_thirteen_cells_under_a_window_of_six(server, padding, output, pads, dropped):
    row = [list(range(1, 14))]
    reply = server.post("conv2d", input=row, filter=ones(1, 6), strides=[1, 5], padding=padding)
    assert reply.output.tolist() == [output]
    assert reply.pads[1] == pads
    assert reply.padding["axes"][1]["dropped"] == dropped


def test_same_on_five_by_two(server):
    reply = server.post(
        "conv2d", input=ones(2, 5, 2, 2), filter=ones(3, 2, 2, 2), strides=[2, 1], padding="SAME"
    )
    assert reply.pads == [[1, 1], [0, 1]]
    assert reply.output.shape == (2, 3, 2, 2)
    assert reply.output[1, :, :, 1].tolist() == [[8, 4], [12, 6], [8, 4]]


def test_explicit_padding(server):
    padding = [[0, 0], [1, 2], [0, 1], [0, 0]]
    reply = server.post("conv2d", input=ones(3, 3), filter=ones(2, 2), padding=padding)
    assert reply.output.tolist() == [[2, 2, 1], [4, 4, 2], [4, 4, 2], [2, 2, 1], [0, 0, 0]]
    sides = [reply.padding[key] for key in ("mode", "top", "bottom", "left", "right")]
    assert sides == ["explicit", 1, 2, 0, 1]


def test_convolution_counts_the_padding_and_pooling_does_not(server):
    image = [[2, 2], [1, 1], [1, 1]]
    mean = server.post("conv2d", input=image, filter=[[0.25] * 2] * 2, padding="SAME")
    pool = server.post("avg_pool2d", input=image, ksize=2, strides=1, padding="SAME")
    assert mean.output.tolist() == [[1.5, 0.75], [1, 0.5], [0.5, 0.25]]
    assert pool.output.tolist() == [[1.5, 1.5], [1, 1], [1, 1]]
    assert (mean.padding["fill"], pool.padding["fill"]) == (0, "ignored")


@pytest.mark.parametrize("fill", ["reflect", "symmetric", "edge", "wrap", 7])
def test_pad_fill_is_numpys(server, fill):
    image = np.arange(6, dtype="float32").reshape(2, 3)
    pads = [[5, 7], [8, 1]]
    mode = {"mode": fill} if isinstance(fill, str) else {"constant_values": fill}
    reply = server.post("conv2d", input=image, filter=[[1]], padding=pads, pad_fill=fill)
    # Padded evenly and then cut, since NumPy 1 loses the period of a long, uneven pad.
    assert_array_equal(reply.output, np.pad(image, 8, **mode)[3:-1, :-7])
    assert reply.padding["fill"] == fill


def test_an_infinite_weight_meets_filled_cells_but_not_ignored_ones(server):
    call = {"input": [1, 2], "filter": [1, INF], "padding": "SAME"}
    assert_array_equal(server.post("conv1d", **call).output, [INF, NAN])
    assert_array_equal(server.post("conv1d", **call, pad_fill="ignored").output, [INF, 2])


def test_erosion_reverses_the_filter_but_not_the_padding(server):
    reply = server.post("erosion2d", input=[[1, 5, 2, 8]], filter=[[0, 10]], padding="SAME")
    assert reply.output.tolist() == [[-9, -5, -8, -2]]


def test_erosion_is_right_at_the_bottom_of_a_signed_type(server):
    reply = server.post("erosion2d", input=[[-128, 5]], filter=[[0, 0]], dtype="int8")
    assert reply.output.tolist() == [[-128]]


@pytest.mark.parametrize(
    "call, output",
    [
        ({"input": [[-5, -6, -7]], "filter": [[0, 0, 0]]}, [-5, -5, -6]),
        ({"input": [[-5, -6, -7]], "filter": [[0, 0, 0]], "pad_fill": 0}, [0, -5, 0]),
        ({"input": [[2049]], "filter": [[0]]}, [2049]),
        ({"input": [[2049]], "filter": [[0]], "precision": "float16"}, [2048]),
        ({"input": [[1, 2, 3]], "filter": [[0, 0]]}, [2, 3, 3]),
        ({"input": [[1, 2, 3]], "filter": [[0, 0]], "pad_mode": "valid"}, [2, 3]),
        ({"input": [[1, 2, 3]], "filter": [[0, 0, 0]], "dilation": [1, 9]}, [1, 2, 3]),
        ({"input": [[1]], "filter": [[0, 0]], "dilation": [1, 2]}, [LOWEST]),
        ({"input": [[250, 100]], "filter": [[10, 10]], "dtype": "uint8"}, [110, 110]),
    ],
)
def test_mindspore_dilation_and_its_manual(server, call, output):
    assert server.post("dilation2d", dialect="mindspore", **call).output.tolist() == [output]


@pytest.mark.parametrize(
    "call, output",
    [
        ({"ksize": [1, 3]}, [5, 9, LOWEST, 7]),
        ({"ksize": [1, 3], "return_indices": True}, [NAN, 9, -INF, 7]),
        ({"dialect": "pytorch", "kernel_size": [1, 3]}, [NAN, NAN, -INF, NAN]),
        ({"dialect": "onnx", "kernel_shape": [1, 3], "strides": 3}, [NAN, NAN, -INF, NAN]),
        ({"dialect": "mindspore", "kernel_size": [1, 3], "strides": 3}, [5, NAN, LOWEST, 2]),
    ],
)
def test_each_frameworks_nan_rule(server, call, output):
    row = [[NAN, 1, 5, 9, 1, NAN, -INF, -INF, -INF, 7, NAN, 2]]
    assert_array_equal(server.post("max_pool2d", input=row, **call).output, [output])


def test_which_max_pools_keep_minus_infinity(server):
    assert server.post("max_pool1d", input=[-INF], ksize=1).output.item() == LOWEST
    assert server.post("max_pool3d", input=[[[-INF]]], ksize=1).output.item() == -INF
    half = {"dialect": "mindspore", "input": [[-INF]], "dtype": "float16"}
    assert server.post("max_pool2d", **half).output.item() == -INF


def test_ceil_mode_overhang_is_reported_and_never_counted(server):
    call = {"input": [1, 2, 3, 4, 5, 6], "kernel_size": 3, "stride": 2, "padding": 1}
    reply = server.post("avg_pool1d", dialect="pytorch", ceil_mode=True, **call)
    assert reply.output.tolist() == [1, 3, 5, 3]
    assert reply.padding["axes"][0]["overhang"] == 1


@pytest.mark.parametrize(
    "size, output, crop",
    [(6, [1, 10, 102, 20, 203, 30], [0, 1]), (5, [10, 102, 20, 203, 30], [1, 1])],
)
def test_transposed_same_crops_for_the_size_asked(server, size, output, crop):
    call = {"input": [1, 2, 3], "filter": [1, 10, 100], "strides": 2, "padding": "SAME"}
    reply = server.post("conv_transpose1d", output_shape=[size], **call)
    assert (reply.output.tolist(), reply.pads) == (output, [crop])


def test_causal_padding_goes_before(server):
    reply = server.post("conv1d", input=[1, 2, 3], filter=[1, 10], dilations=2, padding="causal")
    assert (reply.output.tolist(), reply.pads) == ([10, 20, 31], [[2, 0]])


def test_padding_needs_shapes_alone_and_no_memory(server):
    huge = {"shape": [1000, 100000, 100001, 3]}
    call = {"input": huge, "filter": {"shape": [3, 3, 3, 8]}, "strides": 2, "padding": "SAME"}
    reply = server.post("conv2d/padding", **call)
    assert reply.json["output"] == {
        "dtype": "float32",
        "shape": [1000, 50000, 50001, 8],
        "layout": "NHWC",
    }
    assert reply.pads == [[0, 1], [1, 1]]


def test_an_empty_batch_keeps_its_shape(server):
    reply = server.post("conv2d", input=np.zeros((0, 5, 4, 1), "float32"), filter=ones(3, 3, 1, 2))
    assert reply.output.shape == (0, 3, 2, 2)


@pytest.mark.parametrize(
    "shape, call, layout, output",
    [
        ((4, 4), {}, "HW", (3, 3)),
        ((4, 4), {"filter": ones(2, 2, 1, 5)}, "HWC", (3, 3, 5)),
        ((4, 4, 3), {"data_format": "HWC"}, "HWC", (3, 3, 3)),
        ((2, 4, 4), {"data_format": "nhw"}, "NHW", (2, 3, 3)),
        ((2, 4, 4), {"dialect": "pytorch"}, "CHW", (2, 3, 3)),
        ((1, 2, 4, 4), {"data_format": "NCHW"}, "NCHW", (1, 2, 3, 3)),
    ],
)
def test_the_output_leaves_out_the_axes_that_the_input_did(server, shape, call, layout, output):
    reply = server.post("conv2d", **({"input": ones(*shape), "filter": ones(2, 2)} | call))
    assert (reply.json["output"]["layout"], reply.output.shape) == (layout, output)
    assert (reply.output == 4).all()


def test_an_output_can_be_sent_back_with_its_layout(server):
    first = server.post("max_pool2d", input=ones(3, 4, 4), ksize=2, data_format="CHW").json
    assert server.post("max_pool2d", input=first["output"], ksize=2).output.shape == (3, 1, 1)


def test_exact_precision_has_the_same_bits_on_every_instruction_set(server):
    random = np.random.default_rng(1)
    call = {
        "input": random.standard_normal((1, 9, 9, 20), "float32"),
        "filter": random.standard_normal((3, 3, 20, 16), "float32"),
        "precision": "exact",
    }
    windows = np.lib.stride_tricks.sliding_window_view(call["input"], (3, 3), (1, 2))
    truth = np.einsum("nhwcyx,yxco->nhwo", windows.astype(float), call["filter"].astype(float))
    with Server(env={"SAMEPAD_ISA": "baseline"}) as plain:
        assert plain.send("/v1/ops").json["isa"] == "baseline"
        for each in (server, plain):
            assert_array_equal(each.post_binary("conv2d", **call).output, truth.astype("float32"))


@pytest.mark.parametrize(
    ("size", "mode"), [(12, "same"), (11, "same"), (13, "valid"), (14, "valid")]
)
def test_an_output_shape_decides_the_default_padding(server, size, mode):
    tensors = {"input": {"shape": [1, 6, 6, 4]}, "filters": {"shape": [3, 3, 2, 4]}}
    reply = server.post(
        "conv_transpose2d/padding", **tensors, output_shape=[1, size, size, 2], strides=2
    )
    assert reply.padding["mode"] == mode


def test_an_average_near_the_end_of_float32_needs_exact_precision(server):
    request = {"input": [3e38, 3e38], "ksize": 2}
    assert server.post("avg_pool1d", **request).output == np.inf
    assert server.post("avg_pool1d", **request, precision="exact").output == np.float32(3e38)
