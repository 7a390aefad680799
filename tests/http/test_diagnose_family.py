"""/diagnose and /explain on activations, separable convolutions and the rest of the family."""

import random

import numpy as np
import pytest

from support import family, plain

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape, "float32")


def diagnose(server, route, candidate, **request):
    candidate = np.ascontiguousarray(candidate)
    reply = server.post_binary(f"{route}/diagnose", **request, candidate=candidate, format="json")
    assert reply.status == 200, reply.body
    return reply.json


def found(verdict):
    assert not verdict["matches"]
    return {entry["cause"]: entry["value"] for entry in verdict["causes"]}


def drawn(draw, count):
    r = random.Random(3)
    return [(r, draw(r)) for _ in range(count)]


@pytest.mark.parametrize("draw", family.DRAWS, ids=lambda draw: draw.__name__)
def test_the_right_output_matches_and_one_wrong_cell_is_seen(server, draw):
    for r, case in drawn(draw, 40):
        right = case.expected["output"].astype(case.tensors["input"].dtype)
        verdict = diagnose(server, case.route, right, **case.request)
        assert verdict["matches"], (case.route, case.arguments, verdict["summary"])
        cell, wrong = [r.randrange(size) for size in right.shape], right.copy()
        value = np.nan_to_num(wrong[tuple(cell)])
        wrong[tuple(cell)] = value + 1 + (abs(value) / 8 if draw is family.rounded_conv else 0)
        verdict = diagnose(server, case.route, wrong, **case.request)
        if draw is family.rounded_conv and verdict["matches"]:
            assert verdict["tolerance"] >= 1  # Large terms cancelled in that cell.
            continue
        assert (verdict["mismatches"], verdict["first_mismatch"]["index"]) == (1, cell)


@pytest.mark.parametrize("draw", family.DRAWS, ids=lambda draw: draw.__name__)
def test_every_cause_can_be_tried_on_noise(server, draw):
    for r, case in drawn(draw, 6):
        shape = list(case.expected["output"].shape)
        shape[-1] += r.random() < 0.3
        verdict = diagnose(server, case.route, normal(*shape) + 0.3, **case.request)
        assert not verdict["matches"] and not verdict["causes"]


@pytest.mark.parametrize("draw", family.DRAWS, ids=lambda draw: draw.__name__)
def test_explain_gives_the_cell_and_text_is_drawn(server, draw):
    for r, case in drawn(draw, 40):
        right = case.expected["output"]
        cell = [r.randrange(size) for size in right.shape]
        reply = server.post(f"{case.route}/explain", **case.request, cell=cell).json
        assert np.allclose(float(reply["value"]), float(right[tuple(cell)]), 2e-5, 2e-5, True)
        for tap in reply["taps"]:
            if not tap["padding"] and tap["value"] is not None:
                given = case.tensors["input"][tuple(tap["index"])]
                assert np.array_equal(float(given), float(tap["value"]), equal_nan=True)
        for route, more in [(f"{case.route}/explain", {"cell": cell}), (case.route, {})]:
            assert server.post(route, **case.request, **more, format="text").status == 200


# ---- Activations and separable convolutions ----

X, DEPTH, POINT, BIAS = normal(1, 7, 9, 5), normal(3, 3, 5, 2), normal(1, 1, 10, 6), normal(6)
SEPARABLE = {"input": X, "depthwise_filter": DEPTH, "pointwise_filter": POINT, "bias": BIAS}


def separable(depth=DEPTH, point=POINT, bias=BIAS, order=slice(None)):
    windows = np.lib.stride_tricks.sliding_window_view(X, (3, 3), (1, 2))
    middle = np.einsum("nhwcij,ijcm->nhwcm", windows, depth).reshape(1, 5, 7, 10)
    return middle[..., order] @ point[0, 0] + bias


@pytest.mark.parametrize(
    ("activation", "theirs", "causes"),
    [
        ("relu", separable(), {"activation": "linear"}),
        ("relu6", separable().clip(0), {"activation": "relu"}),
        ("linear", separable().clip(0, 6), {"activation": "relu6"}),
        ("relu", separable(bias=0 * BIAS).clip(0), {"bias": 0}),
        ("relu", separable(DEPTH[:, ::-1]), {"kernel_flipped": ["width"], "activation": "linear"}),
        (
            "relu",
            separable(order=[0, 2, 4, 6, 8, 1, 3, 5, 7, 9]).clip(0),
            {"channel_order": "multiplier_first"},
        ),
        (
            "linear",
            separable(point=POINT.reshape(1, 1, 6, 10).swapaxes(2, 3)),
            {"filter_layout": "pointwise"},
        ),
        (
            "linear",
            separable(point=POINT * (np.arange(10) < 8)[:, None]),
            {"channels_dropped": {"of": "input", "kept": 8}},
        ),
    ],
)
def test_faults_of_a_separable_convolution(server, activation, theirs, causes):
    verdict = diagnose(server, "separable_conv2d", theirs, **SEPARABLE, activation=activation)
    assert found(verdict) == causes


def test_the_expected_value_is_the_activated_one(server):
    request = {"input": [1, -2, 3], "filter": [2], "activation": "relu"}
    verdict = server.post("conv1d/diagnose", **request, candidate=[2, 1, 6]).json
    assert verdict["first_mismatch"] == {"index": [1], "expected": 0, "got": 1}
    reply = server.post("conv1d/explain", **request, cell=1).json
    assert (reply["value"], reply["before_activation"]) == (0, -4)
    assert reply["arithmetic"] == "relu(-2 x 2) = relu(-4) = 0"


def test_one_missing_term_is_seen_through_the_pointwise_stage(server):
    x, depth, point = (RANDOM.uniform(0.5, 1, s).astype("float32") for s in [(9, 512)] * 2 + [512])
    request = {"input": x[None], "depthwise_filter": depth[..., None]}
    request["pointwise_filter"] = point[None, :, None]
    terms = x * depth
    assert diagnose(server, "separable_conv1d", [terms.sum(0) @ point], **request)["matches"]
    terms[4, 100] = 0
    assert not diagnose(server, "separable_conv1d", [terms.sum(0) @ point], **request)["matches"]


def test_explain_shows_both_stages(server):
    request = {"input": [[[1, 2], [3, 4]]], "depthwise_filter": [[[1], [10]], [[2], [20]]]}
    request |= {"pointwise_filter": [[[5], [-1]]], "bias": [3], "cell": [0, 0, 0]}
    reply = server.post("separable_conv1d/explain", **request).json
    assert [entry["arithmetic"] for entry in reply["depthwise"]] == [
        "1 x 1 + 3 x 2 = 7",
        "2 x 10 + 4 x 20 = 100",
    ]
    assert reply["arithmetic"] == "7 x 5 + 100 x -1 + 3 = -62"


# ---- Pools ----

PLANES = normal(2, 3, 11, 14)


def pooled(reduce, rows, columns):
    cells = [[reduce(PLANES[..., a:b, c:d], (2, 3)) for c, d in columns] for a, b in rows]
    return np.moveaxis(np.array(cells), (0, 1), (2, 3))


@pytest.mark.parametrize(("kind", "reduce"), [("avg", np.mean), ("max", np.max)])
@pytest.mark.parametrize(
    ("window", "value"),
    [
        (lambda i, n: (i * n // 4, (i + 1) * n // 4), "floor_end"),
        (lambda i, n: (n // 4 * i, n // 4 * (i + 1)), {"kernel": [2, 3], "stride": [2, 3]}),
        (lambda i, n: (n // 4 * i, n + n // 4 * (i - 3)), {"kernel": [5, 5], "stride": [2, 3]}),
    ],
)
def test_an_adaptive_pool_with_other_windows(server, kind, reduce, window, value):
    theirs = pooled(reduce, *([window(i, n) for i in range(4)] for n in PLANES.shape[2:]))
    request = {"dialect": "pytorch", "input": PLANES, "output_size": 4}
    verdict = diagnose(server, f"adaptive_{kind}_pool2d", theirs, **request)
    assert found(verdict) == {"adaptive_window": value}


def test_adaptive_windows_are_shown(server):
    request = {"dialect": "pytorch", "input": [1, 2, 3, 4, 5], "output_size": 3}
    reply = server.post("adaptive_avg_pool1d/explain", **request, cell=1).json
    assert reply["windows"] == {"width": [[0, 1], [1, 3], [3, 4]]}
    assert reply["arithmetic"] == "(2 + 3 + 4) / 3 = 3"
    text = server.post("adaptive_avg_pool1d", **request, format="text").body.decode()
    assert ["1", "1", "3", "3"] in [line.split() for line in text.splitlines()]


def test_a_global_average_that_is_only_a_sum(server):
    verdict = diagnose(server, "global_avg_pool", PLANES.sum((1, 2)), input=PLANES)
    assert found(verdict) == {"divisor": 1}


@pytest.mark.parametrize(
    ("reduce", "value"),
    [
        (lambda x, axes: (abs(x) ** 3).sum(axes), "no_root"),
        (lambda x, axes: np.cbrt((abs(x) ** 3).mean(axes)), "mean"),
        (lambda x, axes: np.sqrt((x**2).sum(axes)), 2),
    ],
)
def test_faults_of_an_lp_pool(server, reduce, value):
    theirs = pooled(reduce, *([(i, i + 3) for i in range(n - 2)] for n in PLANES.shape[2:]))
    request = {"dialect": "onnx", "input": PLANES, "kernel_shape": [3, 3], "p": 3}
    assert found(diagnose(server, "lp_pool2d", theirs, **request)) == {"norm": value}


def test_one_missing_term_is_seen_through_the_root(server):
    x = RANDOM.uniform(0.5, 1, 4096).astype("float32")
    request = {"dialect": "pytorch", "input": x, "kernel_size": x.size, "p": 3}
    totals = np.cbrt((x**3).cumsum(dtype="float32"))
    assert diagnose(server, "lp_pool1d", totals[-1:], **request)["matches"]
    assert not diagnose(server, "lp_pool1d", totals[-2:-1], **request)["matches"]


@pytest.mark.parametrize(
    ("got", "matches"), [(0, True), (np.nan, True), (0.005, True), (0.1, False)]
)
def test_a_root_of_powers_that_cancel(server, got, matches):
    request = {"dialect": "pytorch", "input": np.float32([1.1, -1.1]), "kernel_size": 2, "p": 3}
    assert diagnose(server, "lp_pool1d", np.float32([got]), **request)["matches"] == matches


def test_powers_may_overflow_as_they_do_in_the_frameworks(server):
    request = {"dialect": "pytorch", "input": np.float16([300, 1, 3, 4]), "kernel_size": 2, "p": 2}
    for theirs, matches in [([np.inf, 5], True), ([300, 5], True), ([300, np.inf], False)]:
        assert diagnose(server, "lp_pool1d", np.float16(theirs), **request)["matches"] == matches


def test_one_missing_term_is_seen_in_bfloat16(server):
    x, w = (family.to_bits(RANDOM.uniform(0.5, 1, (1, 9, 3)), 8) for _ in range(2))
    request = {"input": x, "filter": w[0, ..., None], "precision": "bfloat16"}
    totals = family.to_bits((x * w).cumsum(), 8)
    assert diagnose(server, "conv1d", totals[-1:], **request)["matches"]
    assert not diagnose(server, "conv1d", totals[-2:-1], **request)["matches"]


@pytest.mark.parametrize(("precision", "bits"), [("float16", 11), ("bfloat16", 8)])
def test_a_sum_that_is_rounded_before_its_bias_cancels_it(server, precision, bits):
    x = np.ones((1, 1, 4096), "float32")
    x[..., 0] += 0.875 * 2 ** (12 - bits)
    w, bias = np.ones((1, 4096, 1), "float32"), np.float32([-4096])
    x[..., 1] = 1.5  # Whole numbers would have to be exact.
    x[..., 2] = 0.5
    theirs = family.to_bits(x.sum(keepdims=True), bits) + bias
    request = {"input": x, "filter": w, "bias": bias, "precision": precision}
    assert diagnose(server, "conv1d", theirs, **request)["matches"]


def test_unpooling_with_the_wrong_width(server):
    op = plain.Op("max_pool", [2, 2], [2, 2], [1, 1], [[0, 0]] * 2)
    x, indices = plain.max_pool(op, normal(1, 1, 9, 7), "wins", -np.inf)
    request = {"dialect": "pytorch", "input": x, "indices": indices, "kernel_size": 2}
    theirs = np.zeros((1, 1, 12, 7), "float32")
    theirs[0, 0, indices // 6, indices % 6] = x
    verdict = diagnose(server, "max_unpool2d", theirs[..., :9, :], **request, output_size=[9, 7])
    assert found(verdict) == {"indices": 6}
    theirs[:] = 0
    theirs[..., :8:2, :6:2] = x
    verdict = diagnose(server, "max_unpool2d", theirs[..., :9, :], **request, output_size=[9, 7])
    assert found(verdict) == {"indices": "ignored"}


# ---- Footprints and precisions ----

MASK = np.uint8([[1, 1, 0], [0, 1, 0], [0, 1, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    ("weights", "causes"),
    [
        (0.0 * MASK, {"footprint": "ignored"}),
        (1.0 * MASK, {"footprint": "weights"}),
        (np.where(MASK[::-1, ::-1], 0, -np.inf), {"kernel_flipped": ["height", "width"]}),
    ],
)
def test_faults_of_a_footprint(server, weights, causes):
    windows = np.lib.stride_tricks.sliding_window_view(PLANES[0, 0], MASK.shape)
    theirs = (windows + weights.astype("float32")).max((2, 3))
    verdict = diagnose(server, "dilation2d", theirs, input=PLANES[0, 0], footprint=MASK)
    assert found(verdict) == causes


def test_a_tf32_call_that_was_run_in_float32(server):
    x, w = normal(40), normal(5)
    verdict = diagnose(server, "conv1d", np.correlate(x, w), input=x, filter=w, precision="tf32")
    assert found(verdict)["precision"]["format"] == "float32"
