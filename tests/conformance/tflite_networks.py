"""Small Keras networks, converted to TFLite in each of the ways that the converter offers."""

import contextlib
import io
import tempfile

import keras
import numpy as np
import tensorflow as tf
from keras import layers

KINDS = ["float32", "float16", "hybrid", "int8", "uint8_ends"]


def classifier():
    """Inverted residual blocks with squeeze and excitation, as in MobileNetV3."""
    image = keras.Input((45, 64, 3))
    x = layers.Conv2D(16, 3, 2, "same", activation="hard_swish")(image)
    for stride in 1, 2, 1:
        y = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(128, 1)(x)))
        y = layers.DepthwiseConv2D(3, stride, "same", activation="swish")(y)
        gate = layers.Dense(128, "sigmoid")(layers.GlobalAveragePooling2D()(y))
        y = layers.Conv2D(16, 1)(y * layers.Reshape((1, 1, 128))(gate))
        x = x + y if stride == 1 else y
    x = layers.MaxPool2D(3, 2)(layers.ZeroPadding2D(1)(x))
    return keras.Model(image, layers.Dense(10, "softmax")(layers.Flatten()(x)))


def segmenter():
    """A U-Net for images of any size that 4 divides."""
    image = keras.Input((None, None, 3))
    fine = layers.LeakyReLU(0.1)(layers.Conv2D(16, 3, padding="same")(image))
    middle = layers.Conv2D(16, 3, padding="same", activation="relu")(layers.MaxPool2D()(fine))
    coarse = layers.AveragePooling2D(3, 2, "same")(middle)
    coarse = layers.Conv2D(16, 3, padding="same", dilation_rate=2, activation="tanh")(coarse)
    x = layers.Concatenate()([middle, layers.Conv2DTranspose(16, 3, 2, "same")(coarse)])
    x = layers.Concatenate()([fine, layers.UpSampling2D(interpolation="bilinear")(x)])
    return keras.Model(image, layers.Conv2D(3, 1, activation="softmax")(x))


def detector():
    """It has two outputs, and grows its coarse features by repeating them."""
    image = keras.Input((32, 48, 3))
    fine = layers.PReLU("ones", shared_axes=[1, 2])(layers.Conv2D(24, 5, 2, "same")(image) * 0.5)
    coarse = layers.SeparableConv2D(24, 3, 2, "same", activation="relu")(fine)
    x = layers.Cropping2D(((1, 0), (2, 1)))(fine - layers.UpSampling2D()(coarse))
    boxes = layers.Reshape((-1, 4))(layers.Conv2D(8, 3)(x))
    return keras.Model(image, [boxes, layers.Conv2D(2, 1, activation="sigmoid")(x)])


def series():
    """The converter wraps its dilated convolutions in SPACE_TO_BATCH_ND."""
    x = values = keras.Input((61, 4))
    for dilation, padding in (1, "causal"), (2, "causal"), (3, "same"):
        x = layers.Conv1D(24, 3, padding=padding, dilation_rate=dilation, activation="relu")(x)
    return keras.Model(values, layers.Dense(3)(layers.MaxPool1D(3, 2, "same")(x)))


def convert(folder, kind, samples):
    converter = tf.lite.TFLiteConverter.from_saved_model(folder)
    if kind != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if kind == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if kind in ("int8", "uint8_ends"):
        converter.representative_dataset = lambda: ([sample] for sample in samples)
        ends = tf.int8 if kind == "int8" else tf.uint8
        converter.inference_input_type = converter.inference_output_type = ends
    return converter.convert()


def export():
    """Yields each file's name and bytes."""
    for build in classifier, segmenter, detector, series:
        keras.utils.set_random_seed(0)
        network = build()
        shape = [size or 24 for size in network.input_shape[1:]]
        samples = np.random.default_rng(0).standard_normal((4, 1, *shape), "float32")
        for layer in network.layers:
            if getattr(layer, "bias", None) is not None:
                layer.bias.assign(np.random.normal(0, 0.1, layer.bias.shape))
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            network.export(folder, verbose=False)
            files = {kind: convert(folder, kind, samples) for kind in KINDS}
        for kind, file in files.items():
            yield f"{build.__name__}.{kind}.tflite", file
