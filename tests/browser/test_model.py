"""The model view."""

import json

import numpy as np
from playwright.sync_api import expect

from browser.pages import (
    MARKUP,
    choose,
    drop,
    press,
    upload,
    visit,
)
from support import onnx, pictures, tflite
from support.server import Server

FILTER = np.random.default_rng(1).normal(size=(4, 3, 3, 3)).astype("float32")


def stem(pads):
    net = onnx.Network()
    x = net.input("x", [1, 3, 32, 32])
    x = net.op("Conv", [x, FILTER], "y", name=MARKUP, strides=[2, 2], pads=pads)
    x = net.op("Relu", [x], "relu")
    return net.write([net.op("MaxPool", [x], "pool", kernel_shape=[2, 2], strides=[2, 2])])


def rows(page):
    return page.locator(".layers tbody tr")


def test_a_dropped_model_shows_its_layers_and_one_opens_in_the_grid(page, server):
    visit(page, server)
    drop(page, {"stem.onnx": stem([0, 0, 1, 1])})
    expect(rows(page)).to_have_count(2)
    cells = [MARKUP, "conv2d", "1×4×16×16", "0,1  0,1", "3×3"]
    assert rows(page).first.locator("td").all_inner_texts()[:5] == cells
    expect(rows(page).last).to_contain_text("5×5")
    for which, count in {"All": 3, "Marked": 1}.items():
        press(page, which)
        expect(rows(page)).to_have_count(count)
    expect(page.locator(".risk").first).to_contain_text("0 before and 1 after")
    press(page, MARKUP)
    expect(page.locator("#note")).to_contain_text(f"This is the window of {MARKUP}, on a small")
    expect(page.locator("#stage")).to_contain_text(
        "Convolution in ONNXPads top 0, bottom 1, left 0"
    )


def test_a_second_file_shows_where_they_part(page, server):
    net = tflite.Network()
    x = net.input("x", [1, 32, 32, 3])
    halve = {"stride_h": 2, "stride_w": 2}
    weights = [FILTER.transpose(0, 2, 3, 1), np.zeros(4, "float32")]
    x = net.op("CONV_2D", [x, *weights], "stem", padding="SAME", activation="RELU", **halve)
    x = net.op("MAX_POOL_2D", [x], "pool", padding="VALID", filter_h=2, filter_w=2, **halve)
    visit(page, server, "view=model")
    upload(page, "Model file", "stem.tflite", net.write([x]))
    drop(page, {"port.onnx": stem([1, 1, 1, 1])})
    expect(page.get_by_role("status")).to_contain_text("They part at stem.")
    expect(page.locator(".layers .chip")).to_have_text(["differs", "matches"])
    expect(rows(page).first).to_contain_text("pads 1 before")
    press(page, "Remove the port")
    upload(page, "Port file", "port.onnx", stem([0, 0, 1, 1]))
    expect(page.get_by_role("status")).to_contain_text("The two models agree.")
    press(page, "Remove the port")
    upload(page, "Port file", "port.onnx", b"no model")
    expect(page.get_by_role("status")).to_contain_text("The two cannot be compared.")
    expect(rows(page)).to_have_count(2)


def test_a_served_classifier_names_a_photograph(page, tmp_path):
    net = onnx.Network()
    means = net.op("GlobalAveragePool", [net.input("x", [1, 3, 8, 8])])
    folder = tmp_path / "colours"
    folder.mkdir()
    (folder / "model.onnx").write_bytes(net.write([net.op("Flatten", [means])]))
    rules = {"format": 1, "model": "model.onnx", "image": {"resize": [8, 8]}}
    (folder / "model.json").write_text(json.dumps(rules))
    (folder / "labels.txt").write_text(f"red\n{MARKUP}\nblue\n")
    photo = pictures.save(np.full((20, 30, 3), (90, 200, 10), "uint8"), "JPEG")
    with Server("--models", tmp_path) as server:
        visit(page, server, "view=model")
        choose(page, "Served", "gradient")
        expect(rows(page).first).to_contain_text("1×224×224×3")
        choose(page, "Served", "colours")
        drop(page, {"lawn.jpg": photo}, "image/jpeg")
        labels = page.get_by_label("Top classes").locator("li > :first-child")
        expect(labels).to_have_text([MARKUP, "red", "blue"])
