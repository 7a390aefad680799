"""What /diagnose accepts as right, and what it says of outputs that it cannot explain."""

import itertools
import random

import numpy as np
import pytest

from support import calls, plain

RANDOM = np.random.default_rng(0)
X, W = (RANDOM.standard_normal(shape, "float32") for shape in [(1, 9, 11, 6), (3, 3, 6, 10)])
LAYER = {"input": X, "filter": W, "padding": "SAME"}


def diagnose(server, op, candidate, **request):
    send = server.post_binary if isinstance(candidate, np.ndarray) else server.post
    reply = send(f"{op}/diagnose", **request, candidate=candidate, format="json")
    assert reply.status == 200, reply.body
    verdict = reply.json
    if verdict["largest_error"] is not None and verdict["matches"]:
        assert float(verdict["largest_error"]) <= verdict["tolerance"]
    return verdict


def names(causes):
    return [entry["cause"] for entry in causes]


@pytest.fixture
def right(server):
    return server.post_binary("conv2d", **LAYER).output.copy()


def sum_in_lanes(terms, lanes):
    return terms.reshape(-1, lanes).cumsum(0, dtype="float32")[-1].cumsum(dtype="float32")[-1:]


@pytest.mark.parametrize("taps", [64, 4608, 102400])
@pytest.mark.parametrize("value", [0.1, 0.3, 1 / 3, 0.7, 1.1, 123.456])
def test_honest_sums_of_constant_data_match(server, taps, value):
    x, ones = np.full(taps, value, "float32"), np.ones(taps, "float32")
    for total in [[value * taps], *(sum_in_lanes(x, lanes) for lanes in (1, 2, 8, 16, 64))]:
        assert diagnose(server, "conv1d", total, input=x, filter=ones)["matches"]
    for mean in [sum_in_lanes(x, 1) / taps, sum_in_lanes(x / np.float32(taps), 1)]:
        assert diagnose(server, "avg_pool1d", mean, input=x, ksize=taps)["matches"]


@pytest.mark.parametrize(
    ("x", "w"),
    [
        (np.full(4608, 0.1), np.ones(4608)),
        (RANDOM.uniform(0.5, 1, 4608), RANDOM.uniform(0.5, 1, 4608)),
        (RANDOM.choice([-1.1, 1.1], 20000), RANDOM.choice([-0.9, 0.9], 20000)),
    ],
)
def test_one_missing_term_of_a_long_sum_is_seen(server, x, w):
    request = {"input": x.astype("float32"), "filter": w.astype("float32")}
    terms = request["input"] * request["filter"]
    assert diagnose(server, "conv1d", sum_in_lanes(terms, 1), **request)["matches"]
    assert not diagnose(server, "conv1d", sum_in_lanes(terms[:-1], 1), **request)["matches"]


@pytest.mark.parametrize("whole", [False, True])
def test_winograd_matches_beside_a_region_of_zeros(server, whole):
    """F(4x4, 3x3) leaves small errors in cells whose own window holds nothing."""
    x = np.maximum(RANDOM.standard_normal((18, 18, 32), "float32"), 0)
    x[:, :7] = 0
    w = RANDOM.standard_normal((3, 3, 32, 4), "float32")
    if whole:
        x, w = np.round(50 * x), np.round(50 * w)
    points = np.array([0, 1, -1, 2, -2.0])

    def powers(count):
        return np.vstack([np.vander(points, count, True), np.eye(count)[-1]])

    a, g, b = (m.astype("float32") for m in (powers(4), powers(3), np.linalg.inv(powers(6))))
    blocks = np.lib.stride_tricks.sliding_window_view(x, (6, 6), (0, 1))[::4, ::4]
    products = np.einsum("yxcij,coij->yxoij", b.T @ blocks @ b, g @ w.transpose(2, 3, 0, 1) @ g.T)
    y = np.ascontiguousarray((a.T @ products @ a).transpose(0, 3, 1, 4, 2)).reshape(1, 16, 16, 4)
    assert y.dtype == "float32" and y[0, :, 4].any()
    assert diagnose(server, "conv2d", y, input=x[None], filter=w)["matches"]
    if whole:
        direct = server.post_binary("conv2d", input=x[None], filter=w).output.copy()
        direct[0, 9, 9, 0] += 1
        assert diagnose(server, "conv2d", direct, input=x[None], filter=w)["mismatches"] == 1


@pytest.mark.parametrize("channels", [2, 8])
def test_a_3d_sum_in_float16_matches_unless_it_lacks_a_term(server, channels):
    """This loop gives the bits of TensorFlow's float16 conv3d."""
    x = RANDOM.standard_normal((1, 9, 9, 9, channels)).astype("float16")
    w = RANDOM.standard_normal((3, 3, 3, channels, 16)).astype("float16")
    terms = [
        x[:, d : d + 7, h : h + 7, v : v + 7, c, None] * w[d, h, v, c]
        for d, h, v, c in np.ndindex(w.shape[:4])
    ]
    assert sum(terms).dtype == "float16"
    assert diagnose(server, "conv3d", sum(terms), input=x, filter=w)["matches"]
    verdict = diagnose(server, "conv3d", sum(terms[1:]), input=x, filter=w)
    assert verdict["mismatches"] >= (abs(terms[0]) > 0.5).sum() > 1000


def test_the_servers_own_outputs_match(server):
    r = random.Random(5)
    small = itertools.islice(calls.draw_valid(server, r), 300)
    large = itertools.islice(calls.draw_valid(server, r, large=True), 30)
    for call, reply in itertools.chain(small, large):
        verdict = diagnose(server, call.route, reply.output, **call.request)
        assert verdict["matches"], (call.route, call.arguments, verdict["summary"])


@pytest.mark.parametrize(
    ("op", "shapes"),
    [("conv2d", [(1, 200, 200, 1), (25, 25, 1, 1)]), ("conv1d", [(1, 300, 64), (7, 64, 64)])],
)
def test_the_servers_own_transforms_of_sparse_data_match(server, op, shapes):
    r = np.random.default_rng(1)
    x, w = (r.standard_normal(shape, "float32") * (r.random(shape) < 0.03) for shape in shapes)
    call = {"input": x, "filter": w, "padding": "SAME"}
    output = server.post_binary(op, **call).output.copy()
    verdict = diagnose(server, op, output, **call)
    assert verdict["matches"], verdict["summary"]
    output.flat[5000] += 0.01
    assert not diagnose(server, op, output, **call)["matches"]


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_products_beyond_the_border_count_only_near_it(server, padding):
    """The first cell meets only the last tap, so no window has that product. A transform does."""
    x, w = np.zeros((1, 40, 8), "float32"), np.zeros((3, 8, 1), "float32")
    x[0, 0], w[2] = 1000.5, 1.5
    call = {"input": x, "filter": w, "padding": padding}
    for cell, matches in [(1, True), (-1, False)]:
        output = server.post_binary("conv1d", **call, precision="exact").output.copy()
        output[0, cell] += 0.001
        assert diagnose(server, "conv1d", output, **call)["matches"] == matches


@pytest.mark.parametrize(("kernel", "outputs"), [(3, 2), (3, 64), (9, 2), (9, 64)])
def test_separable_convolutions_that_change_their_channels(server, kernel, outputs):
    r = np.random.default_rng(2)
    shapes = {
        "input": (1, 12, 13, 8),
        "depthwise_filter": (kernel, kernel, 8, 1),
        "pointwise_filter": (1, 1, 8, outputs),
    }
    call = {name: r.standard_normal(shape, "float32") for name, shape in shapes.items()}
    call["input"][0, 0, 0] *= 1e6
    call |= {"padding": "SAME", "strides": 1}
    output = server.post_binary("separable_conv2d", **call).output.copy()
    assert diagnose(server, "separable_conv2d", output, **call)["matches"]
    output[0, -1, -1, -1] += 1e6
    verdict = diagnose(server, "separable_conv2d", output, **call)
    assert verdict["mismatches"] == 1
    assert (verdict["tolerance"] > 1) == (kernel == 9), "only an FFT spreads the outlier that far"


@pytest.mark.parametrize(
    ("op", "request_", "true"),
    [
        ("conv1d", {"input": [127] * 4, "filter": [127] * 4}, 64516),
        ("max_pool1d", {"input": [100000, 5], "ksize": 2}, 100000),
        ("max_pool1d", {"input": [2**62, 5], "ksize": 2, "dtype": "int64"}, 2**62),
        ("dilation2d", {"input": [[100000, 5]], "filter": [[3, 1]]}, 100003),
    ],
)
def test_exact_results_are_compared_exactly(server, op, request_, true):
    assert diagnose(server, op, [true], **request_)["matches"]
    verdict = diagnose(server, op, [true + 1], **request_)
    assert (verdict["matches"], verdict["tolerance"], verdict["largest_error"]) == (False, 0, 1)
    assert "rounding" not in verdict["summary"]


def test_decimal_text_stands_for_the_nearest_value_of_the_type(server):
    assert diagnose(server, "max_pool1d", [0.3], input=[0.1, 0.3], ksize=2)["matches"]


def test_a_narrower_candidate_does_not_loosen_the_tolerance(server, right):
    verdict = diagnose(server, "conv2d", right.astype("float16"), **LAYER)
    assert not verdict["matches"] and verdict["tolerance"] < 1e-3 < verdict["largest_error"]
    assert verdict["causes"][0]["value"] == {
        "format": "float16",
        "of": "results",
        "direction": "nearest",
    }


def test_each_cell_has_a_tolerance_of_its_own(server):
    request = LAYER | {"filter": W * np.float32([1] * 9 + [1e-7])}
    theirs = server.post_binary("conv2d", **request).output * np.float32([1] * 9 + [0])
    verdict = diagnose(server, "conv2d", theirs, **request)
    assert verdict["where"] == [[[0, 0]], [[0, 8]], [[0, 10]], [[9, 9]]]
    assert "only in the last channel" in verdict["summary"] and "all zero" in verdict["summary"]


@pytest.mark.parametrize(
    ("cells", "change", "words"),
    [
        (np.s_[..., 7:9], lambda y: 0 * y, ["only in channels 7 and 8", "all zero"]),
        (np.s_[:, :, -1], lambda y: y + 2, ["only in the last column", "off by a constant, 2"]),
        (np.s_[:], lambda y: y + np.arange(1, 11), ["off by a constant per channel"]),
        (np.s_[:, [1, 4, 5]], lambda y: y * 3, ["only in rows 1 and 4 to 5", "3 times the right"]),
        (
            np.s_[0, 2, 3, :3],
            lambda y: y * np.nan,
            ["3 are NaN", "only in column 3 of row 2, in channels 0 to 2."],
        ),
        (
            np.s_[0, 2, 3, 4],
            lambda y: 1e38,
            [
                "differs from TensorFlow's, away from the border. The wrong cell is [0, 2, 3, 4]",
                "The error is 1e+38",
            ],
        ),
    ],
)
def test_errors_without_a_cause_are_described(server, right, cells, change, words):
    right[cells] = change(right[cells])
    verdict = diagnose(server, "conv2d", right, **LAYER)
    assert verdict["causes"] == [] and "rounding" not in verdict["summary"]
    assert [phrase for phrase in words if phrase not in verdict["summary"]] == []


def test_only_errors_of_the_size_of_rounding_get_that_advice(server, right):
    theirs = right + RANDOM.uniform(-2e-4, 2e-4, right.shape).astype("float32")
    assert "only rounding" in diagnose(server, "conv2d", theirs, **LAYER)["summary"]
    verdict = diagnose(server, "conv2d", theirs, **LAYER, tolerance=1e-3)
    assert (verdict["matches"], verdict["tolerance"]) == (True, 1e-3)
    biased = diagnose(server, "conv2d", right, **LAYER, bias=W[0, 0, 0].copy())
    assert names(biased["causes"]) == ["bias"] and "rounding" not in biased["summary"]


def test_scattered_errors_give_a_bounded_list_of_ranges(server):
    x = np.arange(5000, dtype="float32")
    (runs,) = diagnose(server, "max_pool1d", x + x % 2 * 0.25, input=x, ksize=1)["where"]
    assert len(runs) == 1024 and runs[0] == [1, 1] and runs[-1] == [2047, 4999]


def test_relu_is_not_taken_for_saturation(server, right):
    verdict = diagnose(server, "conv2d", right.clip(0), **LAYER)
    assert [(c["cause"], c["value"]) for c in verdict["causes"]] == [("activation", "relu")]
    assert verdict["alternatives"] == []


def test_causes_that_the_data_cannot_tell_apart_are_all_given(server):
    request = {"input": [[1, -2, 3, -4, 5]], "filter": [[2]]}
    verdict = diagnose(server, "conv2d", [[2, 0, 6, 0, 10]], **request)
    assert names(verdict["causes"]) == ["activation"] and "cannot tell" in verdict["summary"]
    assert ["overflow"] in map(names, verdict["alternatives"])
    text = server.post("conv2d/diagnose", **request, candidate=[2, 0, 6, 0, 10], format="text")
    assert b"Or else:\n\noverflow:" in text.body


def test_tf32_operands_cannot_be_told_from_float16_ones(server):
    rounded = {
        name: t.astype("float16").astype("float32") for name, t in [("input", X), ("filter", W)]
    }
    verdict = diagnose(
        server, "conv2d", server.post_binary("conv2d", **LAYER | rounded).output, **LAYER
    )
    given = [verdict["causes"], *verdict["alternatives"]]
    assert [cause["value"]["format"] for (cause,) in given] == ["tf32", "float16"]


def test_small_errors_in_float64_are_not_taken_for_float32(server):
    wide = LAYER | {"input": X.astype(float) / 3, "filter": W.astype(float) / 3}
    y = server.post_binary("conv2d", **wide).output
    verdict = diagnose(server, "conv2d", y * (1 + 1e-10), **wide)
    assert not verdict["matches"] and verdict["causes"] == []
    narrow = server.post_binary("conv2d", **LAYER | {"input": X / 3, "filter": W / 3}).output
    (cause,) = diagnose(server, "conv2d", narrow.astype(float), **wide)["causes"]
    assert cause["value"]["format"] == "float32"


def test_scant_evidence_gets_no_pair_of_causes_and_no_confidence(server):
    x = np.full((2, 1, 4, 1), 0.3, "float32")
    assert diagnose(server, "max_pool2d", x * np.float32(1.02), input=x, ksize=1)["causes"] == []
    unwritten = np.zeros((1, 9, 11, 10), "float32")
    verdict = diagnose(server, "conv2d", unwritten, **LAYER | {"filter": W / 20})
    assert names(verdict["causes"]) == ["precision"] and "confirm the cause" in verdict["summary"]


@pytest.mark.parametrize("shape", [(2, 3, 700, 1), (1, 2, 3, 600), (300, 1, 1, 1)])
def test_every_wrong_cell_of_a_long_axis_is_counted(server, shape):
    x = RANDOM.standard_normal(shape, "float32")
    errors = (RANDOM.uniform(1, 2, shape) * (RANDOM.random(shape) < 0.6)).astype("float32")
    verdict = diagnose(server, "avg_pool2d", x + errors, input=x, ksize=1)
    assert verdict["mismatches"] == np.count_nonzero(errors)
    assert verdict["inside"] == np.count_nonzero(errors[:, 1:-1, 1:-1])
    assert verdict["largest_error"] == pytest.approx(errors.max(), 1e-5)
    for runs, indices in zip(verdict["where"], errors.nonzero()):
        assert {i for first, last in runs for i in range(first, last + 1)} == set(indices)


def test_an_empty_batch_matches(server):
    verdict = diagnose(server, "conv2d", np.zeros((0, 9, 11, 10)), **LAYER | {"input": X[:0]})
    assert (verdict["matches"], verdict["largest_error"]) == (True, 0)


def test_a_search_that_is_cut_short_says_so_and_keeps_the_verdict(server):
    request = {"dialect": "pytorch", "input": [[0.1]], "padding": 499}
    weights = {"shape": [1000, 1000], "fill": 0.3}
    verdict = diagnose(server, "conv_transpose2d", [[7, -8], [9, 3]], **request, filter=weights)
    assert verdict["mismatches"] == 4 and "cut short" in verdict["summary"]


def test_an_evident_layout_and_a_precision_are_free(server):
    faulty = LAYER | {"filter": W[::-1, ::-1].copy(), "pad_fill": "reflect"}
    theirs = np.moveaxis(server.post_binary("conv2d", **faulty).output, -1, 1).copy()
    three = ["kernel_flipped", "pad_fill", "data_layout"]
    assert names(diagnose(server, "conv2d", theirs, **LAYER)["causes"]) == three
    halves = theirs.astype("float16")
    assert names(diagnose(server, "conv2d", halves, **LAYER)["causes"]) == [*three, "precision"]


def test_the_overhang_of_ceil_mode_is_named(server):
    x = RANDOM.standard_normal((1, 2, 6, 6), "float32")
    theirs = plain.run(plain.Op("avg_pool", [3, 3], [2, 2], [1, 1], [[1, 1]] * 2, 1, True, 0, 9), x)
    request = {"dialect": "pytorch", "kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
    (cause,) = diagnose(server, "avg_pool2d", theirs, input=x, **request)["causes"]
    assert cause["value"] == 9 and "but not the overhang" in cause["text"]


@pytest.mark.parametrize("decimals", [3, 6])
def test_a_candidate_printed_with_few_decimals_is_told_so(server, decimals):
    layer = LAYER | {"input": X / 1000}
    printed = server.post("conv2d", **layer).output.astype("float64").round(decimals)
    hint = f"end at decimal place {decimals}"
    verdict = diagnose(server, "conv2d", printed.tolist(), **layer)
    assert not verdict["matches"] and hint in verdict["summary"]
    printed[0, 4, 4, 0] += 0.01
    assert "decimal place" not in diagnose(server, "conv2d", printed.tolist(), **layer)["summary"]
