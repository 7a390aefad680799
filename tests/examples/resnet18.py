"""Writes timm/resnet18.a1_in1k as a model folder: resnet18.py MODELS

The folder also says how a photograph becomes the input, and names ImageNet's classes.

Needs only: pip install huggingface_hub safetensors numpy
"""

import json
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

NETWORK = "timm/resnet18.a1_in1k"
NAMED_CLASSES = "microsoft/resnet-50"  # timm's configuration does not list them
RELU = {"op": "relu"}


def configuration(repository):
    return json.loads(Path(hf_hub_download(repository, "config.json")).read_text("utf-8"))


def image_rules():
    """As timm evaluates the network."""
    rules = configuration(NETWORK)["pretrained_cfg"]
    side = rules["input_size"][-1]
    sizes = {"resize": int(side / rules["crop_pct"]), "crop": side}
    return sizes | {key: rules[key] for key in ("interpolation", "mean", "std")}


def labels():
    names = configuration(NAMED_CLASSES)["id2label"]
    return "".join(f"{names[str(index)]}\n" for index in range(len(names)))


def normed_conv(conv, norm, **arguments):
    parameters = {key: f"{norm}.{key}" for key in ("weight", "bias", "running_mean", "running_var")}
    return [
        {"op": "conv2d", "filter": f"{conv}.weight", **arguments},
        {"name": norm, "op": "batch_norm", **parameters},
    ]


def block(name, source, stride):
    steps = [
        *normed_conv(f"{name}.conv1", f"{name}.bn1", stride=stride, padding=1),
        RELU,
        *normed_conv(f"{name}.conv2", f"{name}.bn2", padding=1),
    ]
    other = source
    if stride > 1:
        steps += normed_conv(
            f"{name}.downsample.0", f"{name}.downsample.1", input=source, stride=stride
        )
        other = f"{name}.bn2"
    return [*steps, {"op": "add", "other": other}, {"name": name, **RELU}]


def write(models):
    steps = normed_conv("conv1", "bn1", stride=2, padding=3)
    steps += [
        RELU,
        {"name": "stem", "op": "max_pool2d", "kernel_size": 3, "stride": 2, "padding": 1},
    ]
    for layer in range(1, 5):
        steps += block(f"layer{layer}.0", steps[-1]["name"], stride=1 if layer == 1 else 2)
        steps += block(f"layer{layer}.1", steps[-1]["name"], stride=1)
    steps += [{"op": "global_avg_pool"}, {"op": "conv2d", "filter": "fc.weight", "bias": "fc.bias"}]

    weights = load_file(hf_hub_download(NETWORK, "model.safetensors"))
    weights["fc.weight"] = weights["fc.weight"][..., None, None]  # a 1x1 convolution
    declared = {"dtype": "float32", "shape": [-1, 3, 224, 224]}
    model = {"format": 1, "dialect": "pytorch", "input": declared, "image": image_rules()}
    folder = Path(models, "resnet18")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_text(json.dumps(model | {"steps": steps}, indent=1))
    (folder / "labels.txt").write_text(labels(), "utf-8")
    save_file(weights, folder / "weights.safetensors")


if __name__ == "__main__":
    write(sys.argv[1])
