"""A line of code as the call. tests/conformance/layers.py runs such lines in the frameworks."""

import json
import urllib.parse

import numpy as np
import pytest

RANDOM = np.random.default_rng(7)
STEM = "nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)"
NCHW, NHWC = {"shape": [1, 3, 224, 224]}, {"shape": [1, 224, 224, 3]}


def whole(*shape):
    return RANDOM.integers(-9, 10, shape).astype("float32")


def ok(reply):
    assert reply.status == 200, reply.body
    return reply.json


def serialized(class_name, **config):
    policy = {"module": "keras", "class_name": "DTypePolicy", "config": {"name": "float32"}}
    return {
        "module": "keras.layers",
        "class_name": class_name,
        "config": config | {"dtype": policy},
    }


@pytest.mark.parametrize(
    "line",
    [
        STEM,
        f"self.conv1 = {STEM}",
        f"        {STEM},  # the stem (7x7)",
        f"y = torch.{STEM}(x);",
        f"return {STEM}(x)",
        f"layers.append({STEM})",
        "(conv1): Conv2d(3, 64, kernel_size=(7, 7), stride=(2, 2), padding=(3, 3), bias=False)",
        "nn.Conv2d(\n  3,  # RGB, isn't it\n  64, [7, 7], (2), \\\r\n padding = 3,\n)",
        "nn.Conv2d(3, 64, 7, 2, 3, 1, 1, None, 'zeros', device=torch.device('cuda', 0))",
        "nn.LazyConv2d(64, 7, 2, 3)",
    ],
)
def test_ways_to_write_one_layer(server, line):
    reply = server.post("layer/padding", layer=line, input=NCHW)
    assert ok(reply)["output"]["shape"] == [1, 64, 112, 112]
    assert (reply.json["op"], reply.json["dialect"]) == ("conv2d", "pytorch")
    assert reply.pads == [[3, 3], [3, 3]]


@pytest.mark.parametrize(
    ("line", "dialect", "shape"),
    [
        ("nn.MaxPool2d(2)", None, [1, 4, 4, 4]),
        ("nn.MaxPool2d(2)", "mindspore", [1, 4, 7, 7]),
        ("ops.max_pool2d(x, 2)", None, [1, 4, 4, 4]),
        ("ops.MaxPool(2)", None, [1, 4, 7, 7]),
        ("nn.Conv2d(4, 6, 3)", None, [1, 6, 6, 6]),
        ("nn.Conv2d(4, 6, 3)", "mindspore", [1, 6, 8, 8]),
        ("nn.Conv2dTranspose(4, 6, 3, 2)", None, [1, 6, 16, 16]),
        ("nn.MaxPool2d(3, 2, 'pad', 1)", "mindspore", [1, 4, 4, 4]),
        ("F.max_pool2d(x, 3, 2, 0, 1, True)", None, [1, 4, 4, 4]),
        ("nn.MaxPool2d(3, 2, 0, 1, True)", None, [1, 4, 3, 3]),
        ("torch.max_pool2d(x, 2, [])", None, [1, 4, 4, 4]),
        ("nn.ConvTranspose2d(4, 6, 3, 2, 1, 1)", None, [1, 6, 16, 16]),
        ("MaxPooling2D()", None, [1, 2, 4, 8]),
        ("tf.nn.max_pool2d(x, 2, None, 'VALID')", None, [1, 3, 7, 8]),
        ("tf.nn.avg_pool(x, 2, 2, 'SAME', 'NCHW')", None, [1, 4, 4, 4]),
        ("Conv2D(5, 3, data_format='channels_first')", None, [1, 5, 6, 6]),
        ("model.add(Conv2D(5, 3, input_shape=(4, 8, 8), name='a'))", "keras", [1, 2, 6, 5]),
        ("Conv2D(5, 1, kernel_regularizer=l2(1e-4), activation=tf.nn.relu)", None, [1, 4, 8, 5]),
        ("layers.DepthwiseConv2D(3, 1, 'same', 2)", None, [1, 4, 8, 16]),
        ("layers.SeparableConv2D(5, 3)", None, [1, 2, 6, 5]),
        ("layers.GlobalAveragePooling2D()", None, [1, 8]),
        ("nn.AdaptiveAvgPool2d((1, 3))", None, [1, 4, 1, 3]),
        ("nn.LPPool2d(2, 2)", None, [1, 4, 4, 4]),
    ],
)
def test_each_callable_has_its_own_order_and_defaults(server, line, dialect, shape):
    reply = server.post("layer/padding", layer=line, dialect=dialect, input={"shape": [1, 4, 8, 8]})
    assert ok(reply)["output"]["shape"] == shape


def test_a_layer_computes_what_its_op_does(server):
    tensors = {"input": whole(2, 7, 6, 3), "filter": whole(3, 3, 3, 4), "bias": whole(4)}
    plain = server.post("conv2d", strides=2, padding="same", **tensors).output
    config = {"filters": 4, "kernel_size": [3, 3], "strides": [2, 2], "padding": "same"}
    for layer in (
        "Conv2D(4, 3, 2, 'same', activation='relu')",
        serialized("Conv2D", activation="relu", **config),
        json.dumps(serialized("Conv2D", activation="relu", **config), indent=2),
    ):
        for post in (server.post, server.post_binary):
            assert np.array_equal(post("layer", layer=layer, **tensors).output, plain.clip(0))


def test_tensors_may_have_the_names_in_the_line(server):
    x, w, b = whole(1, 2, 5), whole(3, 2, 2), whole(3)
    expected = server.post("conv1d", dialect="pytorch", input=x, filter=w, bias=b).output
    reply = server.post("layer", layer="F.conv1d(img, self.w, b)", img=x, b=b, **{"self.w": w})
    assert np.array_equal(reply.output, expected)


@pytest.mark.parametrize(
    ("line", "widths", "options"),
    [
        ("nn.ZeroPad2d((1, 2, 3, 0))", [(0, 0), (3, 0), (1, 2)], {}),
        ("ReflectionPad2d((1, 1, 2, 2))", [(0, 0), (2, 2), (1, 1)], {"mode": "reflect"}),
        ("nn.CircularPad2d(1)", [(0, 0), (1, 1), (1, 1)], {"mode": "wrap"}),
        ("F.pad(x, (0, 1), value=-float('inf'))", [(0, 0), (0, 0), (0, 1)], {"value": -np.inf}),
        ("F.pad(x, [1, 0, 0, 1], 'constant', .5)", [(0, 0), (0, 1), (1, 0)], {"value": 0.5}),
        ("ZeroPadding2D(((0, 1), 2))", [(0, 1), (2, 2), (0, 0)], {}),
        ("ZeroPadding2D((1, 2), 'channels_first')", [(0, 0), (1, 1), (2, 2)], {}),
        (
            "tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], 'SYMMETRIC')",
            [(1, 2), (0, 1), (0, 0)],
            {"mode": "symmetric"},
        ),
    ],
)
def test_padding_layers(server, line, widths, options):
    x = whole(2, 3, 4, 5)
    options = {"constant_values" if k == "value" else k: v for k, v in options.items()}
    expected = np.pad(x, [(0, 0), *widths], **options)
    assert np.array_equal(server.post("layer", layer=line, input=x).output, expected)


def test_cropping(server):
    x = whole(1, 5, 6, 2)
    cropped = server.post("layer", layer="Cropping2D(((1, 0), (2, 1)))", input=x).output
    assert np.array_equal(cropped, x[:, 1:, 2:-1])


def test_a_printed_average_pool_says_what_it_hides(server):
    request = {"layer": "AvgPool2d(kernel_size=2, stride=2, padding=0)", "input": whole(1, 1, 5, 5)}
    assert "ceil_mode" in ok(server.post("layer", **request))["note"]
    assert b"ceil_mode" in server.post("layer", format="text", **request).body
    reply = ok(server.post("layer", ceil_mode=True, **request))
    assert reply["output"]["shape"] == [1, 1, 3, 3]
    assert "note" not in reply


def test_explain_and_diagnose(server):
    request = {"layer": "F.max_pool1d(x, 2)", "input": [[[1, 5, 2, 3]]]}
    assert ok(server.post("layer/explain", cell=[0, 0, 1], **request))["op"] == "max_pool1d"
    assert ok(server.post("layer/diagnose", candidate=[[[5, 3]]], **request))["matches"]
    assert not ok(server.post("layer/diagnose", candidate=[[[5, 2]]], **request))["matches"]


def test_a_long_reply_stays_whole(server):
    x = whole(1, 1, 400, 400)
    assert np.array_equal(server.post("layer", layer="nn.MaxPool2d(1)", input=x).output, x)


def test_a_line_in_the_query(server):
    query = urllib.parse.urlencode({"layer": f"(conv1): {STEM}"})
    reply = server.send(f"/v1/layer/padding?{query}", json.dumps({"input": NCHW}).encode())
    assert ok(reply)["output"]["shape"] == [1, 64, 112, 112]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("nn.Conv2d(3, planes, 3)", "out_channels is planes, which is not a literal"),
        ("nn.Conv2d(3, 8, 3, padding=3 // 2)", "padding is 3 // 2, which is not a literal"),
        ("nn.Conv2d(3, 8, 3, padding=same)", "padding is same, which is not a literal"),
        ("nn.Conv2d(3, 8, (3, k))", "kernel_size is (3, k), which is not a literal"),
        ("nn.Conv2d(3, 8, 3, **kwargs)", "**kwargs is not a literal"),
        ("F.max_pool2d(F.relu(x), 2)", "the input is F.relu(x), which is not a name"),
        ("nn.Conv2d(3, 8)", "nn.Conv2d needs kernel_size"),
        ("nn.Conv2d(3, 8, None)", "kernel_size cannot be None"),
        ("nn.Conv2d(3, 8, 3, kernel_size=3)", "kernel_size is given twice"),
        ("nn.Conv2d(3, out_channels=8, 3)", "3 has no keyword, but follows one"),
        ("nn.Conv2d(3, 8, 3, strides=2)", "has no parameter strides; did you mean stride?"),
        ("nn.Conv2d(3, 8, 3, pad_mode='same')", "dialect mindspore"),
        ("nn.AdaptiveAvgPool2d(7, 7)", "takes at most 1 argument"),
        ("nn.Conv2d(4, 8, 3)", "in_channels"),
        ("nn.Conv2d(3, 8, 3", "expected ')', found the end"),
        ("nn.Conv2d(3, 8, (3, 3], 1)", "expected ')', found '], 1)'"),
        ("nn.Conv2d(3, 8, 3, padding='same)", "a closing quote"),
        ("nn.Conv2d(3, 8, 3).cuda()", "expected the end, found '.cuda()'"),
        ("nn.MaxPool2d(2)\nnn.MaxPool2d(2)", "expected the end"),
        ("nn.MaxPool2d(2)(x, y)", "cannot be called with y"),
        ("", "expected the name of a layer or a function"),
        ("nn.Linear(3, 8)", "does not know nn.Linear"),
        ("my.Conv2D(8, 3)", "it knows keras.layers.Conv2D"),
        ("max_pool2d(x, 2)", "give its prefix, or set dialect"),
        ("Conv2D(8, 3, 2, dilation_rate=2)", "strides must be 1 in Keras"),
        ("Conv2D(8, 3, activation='gelu')", "gelu"),
        ("F.pad(x, (0, 0, 0, 0, 1, 1))", "0 on the batch and channel axes"),
        ("mindspore.nn.MaxPool2d(2, padding=1)", 'padding must be 0 unless pad_mode is "pad"'),
        ("nn.MaxPool2d(" + "(" * 17 + "2" + ")" * 18, "at most 16 levels"),
        ("nn.MaxPool2d(" + "2," * 49 + ")", "at most 48 arguments"),
        ({"class_name": "Conv2D"}, "class_name and config"),
        ({"module": "mine", "class_name": "Conv2D", "config": {}}, "does not know mine.Conv2D"),
        (7, "a line of code"),
        (None, "needs a line of code"),
    ],
)
def test_refusals_name_the_cause(server, line, words):
    reply = server.post("layer/padding", layer=line, input=NCHW)
    assert reply.status == 422
    assert words in reply.json["error"]


@pytest.mark.parametrize(
    ("beside", "status", "words"),
    [
        ({"stride": 1}, 422, "stride is given twice"),
        ({"bias": {"shape": [64]}}, 422, "adds none"),
        ({"filter": {"shape": [64, 3, 5, 5]}}, 422, "kernel_size"),
        ({"dialect": "onnx"}, 422, "is PyTorch's, but the dialect is onnx"),
        ({"layer": STEM + " " * 5000}, 413, "at most 4096 bytes"),
    ],
)
def test_the_request_may_not_contradict_the_line(server, beside, status, words):
    reply = server.post("layer/padding", **{"layer": STEM, "input": NCHW} | beside)
    assert reply.status == status
    assert words in reply.json["error"]


def test_every_listed_callable_is_found_and_its_row_is_sound(server):
    listed = server.send("/v1/layers").json["layers"]
    assert len(listed) > 150
    for entry in listed:
        reply = server.post("layer/padding", layer=f"{entry['name']}(no_such_name=1)", input=NCHW)
        assert "has no parameter no_such_name" in reply.json["error"], entry


# ---- Ported lines ----


def test_ported_lines(server):
    reply = ok(server.post("layer/translate", layer="Conv2D(64, 3, 2, 'same')", input=NHWC))
    assert reply["tensorflow"]["layer"] == 'layers.Conv2D(64, 3, strides=2, padding="same")'
    assert reply["mindspore"]["layer"] == (
        'mindspore.nn.Conv2d(3, 64, 3, stride=2, pad_mode="same", has_bias=True)'
    )
    assert reply["pytorch"]["layer"] == (
        "nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(3, 64, 3, stride=2))"
    )
    assert reply["onnx"]["layer"] is None


@pytest.mark.parametrize(
    ("line", "to", "ported"),
    [
        (
            STEM,
            "tensorflow",
            "keras.Sequential([layers.ZeroPadding2D(((3, 3), (3, 3))), "
            "layers.Conv2D(64, 7, strides=2, use_bias=False)])",
        ),
        (
            "Conv2D(8, 1, activation='relu6')",
            "pytorch",
            "nn.Sequential(nn.Conv2d(3, 8, 1), nn.ReLU6())",
        ),
        ("MaxPooling2D(3, 2, 'same')", "pytorch", "nn.MaxPool2d(3, stride=2, ceil_mode=True)"),
        ("nn.AvgPool2d(3, 2, 1)", "tensorflow", None),
    ],
)
def test_a_ported_line_may_be_a_sequence_or_absent(server, line, to, ported):
    shape = NCHW if line.startswith("nn.") else NHWC
    assert ok(server.post("layer/translate", layer=line, input=shape))[to]["layer"] == ported


@pytest.mark.parametrize(
    ("line", "filter_shape"),
    [
        ("nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 0), groups=2, bias=False)", (6, 2, 3, 2)),
        ("nn.Conv2d(4, 8, 3, padding='same', groups=4)", (8, 1, 3, 3)),
        ("nn.Conv2d(4, 2, 3, padding=2, dilation=2, padding_mode='reflect')", (2, 4, 3, 3)),
        ("nn.ConvTranspose2d(4, 3, 4, 2, 1)", (4, 3, 4, 4)),
        ("nn.ConvTranspose2d(4, 3, 3, 2, 1, 1)", (4, 3, 3, 3)),
        ("nn.MaxPool2d(3, 2, 1)", None),
        ("nn.MaxPool2d(2, 1)", None),
        ("nn.AvgPool2d(3, 1, 1, count_include_pad=False)", None),
        ("nn.AvgPool2d(2, ceil_mode=True, divisor_override=3)", None),
    ],
)
def test_a_ported_line_gives_the_same_values(server, line, filter_shape):
    tensors = {"input": whole(1, 4, 7, 9)} | (
        {"filter": whole(*filter_shape)} if filter_shape else {}
    )
    expected = server.post("layer", layer=line, **tensors).output
    reply = ok(server.post("layer/translate", layer=line, **tensors))
    assert reply["pytorch"]["layer"]
    for entry in (reply[name] for name in ("pytorch", "tensorflow", "mindspore")):
        if not entry["layer"] or "Sequential" in entry["layer"]:
            continue
        ported = {k: v.transpose(entry[f"{k}_permutation"]) for k, v in tensors.items()}
        if "Depthwise" in entry["layer"]:
            ported["filter"] = ported["filter"].reshape(3, 3, 4, 2)
        output = server.post("layer", layer=entry["layer"], **ported).output
        np.testing.assert_allclose(output, expected.transpose(entry["input_permutation"]), 1e-6)


# ---- As steps ----

PRINTED = """\
(conv1): Conv2d(3, 4, kernel_size=(3, 3), stride=(2, 2), padding=(1, 1))
(bn1): BatchNorm2d(4, eps=1e-05, momentum=0.1, affine=True, track_running_stats=True)
(relu): ReLU(inplace=True)
(maxpool): MaxPool2d(kernel_size=3, stride=2, padding=1, dilation=1, ceil_mode=False)
""".splitlines()


def test_printed_layers_need_only_the_shape_of_the_input(server):
    steps = ok(server.post("pipeline/padding", steps=PRINTED + PRINTED[2:], input=NCHW))["steps"]
    assert [step.get("name") for step in steps] == ["conv1", "bn1", None, None, None, None]
    assert steps[-1]["shape"] == [1, 4, 28, 28]


def test_printed_layers_find_their_weights_in_a_state_dict(server):
    x = whole(1, 3, 9, 8)
    state = {"conv1.weight": whole(4, 3, 3, 3), "conv1.bias": whole(4)}
    norm = {name: whole(4) ** 2 for name in ("weight", "bias", "running_mean", "running_var")}
    steps = [
        {"op": "conv2d", "filter": "conv1.weight", "bias": "conv1.bias", "stride": 2, "padding": 1},
        {"op": "batch_norm", **norm},
        {"op": "relu"},
        {"op": "max_pool2d", "kernel_size": 3, "stride": 2, "padding": 1},
    ]
    expected = server.post("pipeline", dialect="pytorch", steps=steps, input=x, **state).output
    assert "variance" in server.post("pipeline", steps=PRINTED, input=x, **state).json["error"]
    state |= {f"bn1.{name}": values for name, values in norm.items()}
    assert np.array_equal(server.post("pipeline", steps=PRINTED, input=x, **state).output, expected)


def test_keras_steps_in_every_form(server):
    x, w, v = whole(1, 6, 6, 2), whole(3, 3, 2, 3), whole(2, 2, 3, 1)
    steps = [
        serialized("InputLayer", batch_shape=[None, 6, 6, 2], sparse=False, name="in"),
        "Dropout(0.5)",
        "ZeroPadding2D(((0, 1), (0, 1)))",
        serialized("Conv2D", name="stem", filters=3, kernel_size=[3, 3], activation="relu6"),
        {"layer": "DepthwiseConv2D(2)", "filter": v},
        "GlobalMaxPooling2D()",
    ]
    y = server.post("conv2d", input=x, filter=w, padding=[[0, 1], [0, 1]]).output.clip(0, 6)
    expected = server.post("depthwise_conv2d", input=y, filter=v).output.max((1, 2))
    reply = server.post("pipeline", steps=steps, input=x, **{"stem/kernel": w})
    assert np.array_equal(reply.output, expected)


def test_a_separable_layer_as_a_step(server):
    weights = {"depthwise_filter": whole(3, 2, 2), "pointwise_filter": whole(1, 4, 3)}
    step = {"layer": "SeparableConv1D(3, 3, 2, 'same', depth_multiplier=2, activation='relu')"}
    step |= weights | {"bias": whole(3)}
    x = whole(2, 9, 2)
    expected = server.post("layer", input=x, **step).output
    assert np.array_equal(server.post("pipeline", steps=[step], input=x).output, expected)
    shapes = ok(server.post("pipeline/padding", steps=[step["layer"]], input=x))
    assert shapes["output"]["shape"] == [2, 5, 3]


def test_lines_read_the_variables_that_they_name(server):
    x = whole(1, 1, 8)
    steps = ["a = F.max_pool1d(x, 2)", "b = F.max_pool1d(x, 4)", "b = F.relu(b)"]
    assert np.array_equal(
        server.post("pipeline", steps=steps, input=x).output, x.reshape(1, 1, 2, 4).max(3).clip(0)
    )
    reply = server.post("pipeline", steps=[*steps, "F.relu(c)"], input=x)
    assert "no earlier line assigns to c" in reply.json["error"]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (["nn.ReLU()", "nn.MaxPool2d(k)"], "steps[1]: kernel_size is k"),
        (["nn.MaxPool2d(2)", "MaxPooling2D(2)"], "steps[1]: MaxPooling2D is TensorFlow's"),
        (["nn.MaxPool2d(2)", "nn.MaxPool1d(2)"], "2 spatial axes"),
        (["MaxPooling2D()", "GlobalMaxPooling1D()"], "2 spatial axes"),
        (["GlobalMaxPooling2D()", "MaxPooling2D(1)"], "keepdims"),
        (["MaxPooling2D()", "BatchNormalization(axis=1)"], "channels_first"),
    ],
)
def test_refusals_name_the_step(server, steps, words):
    assert words in server.post("pipeline/padding", steps=steps, input=NHWC).json["error"]


# ---- Hints ----


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("conv2d_transpose", "conv_transpose2d"),
        ("Conv3DTranspose", "conv_transpose3d"),
        ("maxpool2d", "max_pool2d"),
        ("MaxPooling1D", "max_pool1d"),
        ("AveragePooling2D", "avg_pool2d"),
        ("cnov2d", "conv2d"),
        ("concat", None),
        ("conv4d", None),
        ("min_pool2d", None),
        ("deconv2d", None),
    ],
)
def test_hints_are_right_or_absent(server, typed, hint):
    for reply in (server.post(typed), server.post("pipeline", steps=[{"op": typed}], input=[1])):
        message = reply.json["error"]
        assert message.endswith(f" {hint}?") if hint else "did you mean" not in message


@pytest.mark.parametrize(
    "line, rank, first, last, infinite",
    [
        ("nn.MaxPool1d(2, 2)", 1, 1, np.nan, np.finfo("float32").min),
        ("nn.MaxPool1d(3, 2, 'pad', 1)", 1, np.nan, np.nan, -np.inf),
        ("nn.MaxPool3d(3, 2, 'pad', 1)", 3, 1, np.nan, np.finfo("float32").min),
        ("ops.max_pool2d(x, 2, 2)", 2, 1, 1, np.finfo("float32").min),
        ("nn.AdaptiveMaxPool1d(4)", 1, 1, np.nan, np.finfo("float32").min),
        ("nn.AdaptiveMaxPool2d(4)", 2, np.nan, 1, -np.inf),
    ],
)
def test_each_mindspore_max_pool_has_its_own_nan_rule(server, line, rank, first, last, infinite):
    """The answers are MindSpore 2.7's, for a NaN first or last in the window, and for all -inf."""
    x = np.ones((3, 1, *[8] * rank), "float32")
    x[(0, 0, *[0] * rank)] = x[(1, 0, *[1] * rank)] = np.nan
    x[2] = -np.inf
    output = server.post("layer", layer=line, dialect="mindspore", input=x).output
    np.testing.assert_array_equal(output.reshape(3, -1)[:, 0], [first, last, infinite])


CELLS = np.float32([-4, -1, 2, 5]).reshape(1, 4, 1, 1)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["nn.Sigmoid()"], 1 / (1 + np.exp(-CELLS))),
        (["nn.SiLU(inplace=True)"], CELLS / (1 + np.exp(-CELLS))),
        (["LeakyReLU(negative_slope=0.25)"], np.maximum(CELLS, CELLS / 4)),
        (["nn.Hardsigmoid()"], np.clip(CELLS / 6 + 0.5, 0, 1)),
        (["nn.PixelShuffle(2)"], CELLS.reshape(1, 1, 2, 2)),
        (["nn.PixelShuffle(2)", "nn.PixelUnshuffle(2)"], CELLS),
    ],
)
def test_pytorchs_activations_and_shuffles_are_steps(server, lines, expected):
    output = server.post("pipeline", input=CELLS, steps=lines).output
    assert output.shape == expected.shape and np.allclose(output, expected)
