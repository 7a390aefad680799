"""Exports networks with seeded weights, in each of the forms in which people have ONNX files."""

import logging
import warnings

import numpy as np
import onnx
import timm
import torch
import torchvision
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import nn
from torch.nn import functional

PHOTOGRAPH = (1, 3, 224, 224)


def block(inputs, outputs, activation=nn.ReLU, **options):
    conv = nn.Conv2d(inputs, outputs, 3, **{"padding": 1} | options)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), activation())


class Segmenter(nn.Module):
    """A U-Net that goes up once by a transposed convolution, and once by resizing."""

    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList([block(3, 8), block(8, 16), block(16, 32)])
        self.enlarge = nn.ConvTranspose2d(32, 16, 3, 2, 1, output_padding=1)
        self.up = nn.ModuleList([block(32, 8), block(16, 4, padding_mode="reflect")])

    def forward(self, x):
        fine = self.down[0](x)
        middle = self.down[1](functional.max_pool2d(fine, 2, ceil_mode=True))
        coarse = self.down[2](functional.avg_pool2d(middle, 3, 2, 1))
        enlarged = self.enlarge(coarse)[:, :, : middle.shape[2], : middle.shape[3]]
        x = self.up[0](torch.cat([middle, enlarged], 1))
        x = functional.interpolate(x, fine.shape[2:], mode="bilinear", align_corners=True)
        return self.up[1](torch.cat([fine, x], 1)).softmax(1)


class Detector(nn.Module):
    """Two scales that share a head, with scores and boxes as separate outputs."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(block(3, 16, nn.SiLU, stride=2), block(16, 32, nn.Mish, stride=2))
        self.deeper = block(32, 32, nn.LeakyReLU, stride=2)
        self.head = nn.Conv2d(32, 3 * 9, 1)

    def forward(self, x):
        fine = self.stem(x)
        coarse = self.deeper(fine)
        coarse = coarse + functional.max_pool2d(coarse, 5, 1, 2)
        fine = fine + functional.interpolate(coarse, fine.shape[2:])
        rows = [self.head(y).permute(0, 2, 3, 1).reshape(x.shape[0], -1, 9) for y in (fine, coarse)]
        boxes, scores = torch.cat(rows, 1).split([4, 5], 2)
        return scores.sigmoid(), (boxes / 4).exp()


def upscaler():
    return nn.Sequential(
        nn.ReplicationPad2d(2),
        nn.Conv2d(3, 16, 5),
        nn.InstanceNorm2d(16, affine=True),
        nn.PReLU(16),
        nn.Conv2d(16, 12, 3, padding=1),
        nn.PixelShuffle(2),
        nn.Tanh(),
    )


def listener():
    """Causal convolutions along one axis."""
    layers = [nn.Conv1d(4, 16, 1)]
    for gap in (1, 2, 4):
        layers += [nn.ConstantPad1d((2 * gap, 0), 0), nn.Conv1d(16, 16, 3, dilation=gap), nn.ELU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(16, 5))


# Each network's maker, its input's shape, its oldest opset, and whether it is also quantized.
NETWORKS = {
    "resnet18": (torchvision.models.resnet18, PHOTOGRAPH, 9, True),
    "mobilenet_v2": (torchvision.models.mobilenet_v2, PHOTOGRAPH, 9, True),
    "mobilenet_v3": (torchvision.models.mobilenet_v3_small, PHOTOGRAPH, 11, True),
    "squeezenet": (torchvision.models.squeezenet1_1, PHOTOGRAPH, 10, True),
    "shufflenet": (torchvision.models.shufflenet_v2_x0_5, PHOTOGRAPH, 11, False),
    "densenet": (torchvision.models.densenet121, PHOTOGRAPH, 11, False),
    "efficientnet": (lambda: timm.create_model("tf_efficientnet_b0"), PHOTOGRAPH, 11, False),
    "convnext": (
        lambda: timm.create_model("convnext_atto", ls_init_value=0.5),
        PHOTOGRAPH,
        11,
        False,
    ),
    "segmenter": (Segmenter, (1, 3, 96, 128), 11, False),
    "detector": (Detector, (1, 3, 96, 128), 11, False),
    "upscaler": (upscaler, (1, 3, 40, 56), 9, False),
    "listener": (listener, (1, 4, 300), 9, False),
}


def settled(make, shape):
    """Batch norms get the statistics of real activations, so that no layer's signal fades."""
    torch.manual_seed(0)
    network = make()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
        if getattr(module, "bias", None) is not None:
            nn.init.normal_(module.bias, 0, 0.1)
    with torch.no_grad():
        network.train()(torch.rand(4, *shape[1:]))
    return network.eval()


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, shape):
        self.inputs = iter(np.random.default_rng(1).random((2, *shape), "float32"))

    def get_next(self):
        return next(({"input": x} for x in self.inputs), None)


def export_one(folder, name):
    make, shape, oldest, is_quantized = NETWORKS[name]
    network = settled(make, shape)

    def write(form, opset, **options):
        path = folder / f"{name}.{form}.onnx"
        options |= {"input_names": ["input"], "opset_version": opset, "dynamo": False}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(network, (torch.rand(shape),), path, **options)
        return path

    yield write("old", oldest, do_constant_folding=False, keep_initializers_as_inputs=True)
    yield write("open", 13, dynamic_axes={"input": [0, *range(2, len(shape))]})
    plain = write("plain", 20)
    path = folder / f"{name}.external.onnx"
    onnx.save(onnx.load(plain), path, save_as_external_data=True, location=f"{path.name}.data")
    yield path
    if not is_quantized:
        return
    path = folder / f"{name}.float16.onnx"
    onnx.save(convert_float_to_float16(onnx.load(plain), keep_io_types=True), path)
    yield path
    for form in quantization.QuantFormat:
        path = folder / f"{name}.{form.name.lower()}.onnx"
        options = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8}
        quantization.quantize_static(plain, path, Calibration(shape), form, **options)
        yield path


def export(folder):
    """Yields each file's path."""
    logging.disable(logging.WARNING)  # The quantizer gives the same advice for every file.
    for name in NETWORKS:
        yield from export_one(folder, name)
