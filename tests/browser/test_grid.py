"""The grid and compare views, and the line of code above them."""

import json
import os

import numpy as np
from playwright.sync_api import expect

from browser.pages import (
    MARKUP,
    SUMS,
    board,
    choose,
    control,
    copied,
    offered,
    outputs,
    paste,
    press,
    run_in_page,
    run_script,
    settle,
    texts,
    visit,
)
from support.server import Server


def test_the_grid_follows_its_sliders_and_cells(page, server):
    visit(page, server)
    expect(page.locator("header")).to_contain_text("samepad runs convolution and pooling")
    assert outputs(page) == SUMS and board(page, "input").locator(".padding").count() == 13
    control(page, "input 0, 0").fill("101")
    page.keyboard.press("Enter")
    assert outputs(page)[0] == 172
    choose(page, "Padding", "valid")
    expect(board(page, "input").locator(".dropped")).to_have_count(11)
    control(page, "Stride width").fill("3")
    assert outputs(page) == [172, 99, 180, 207]


def test_pointing_and_the_keyboard_light_a_window(page, server):
    visit(page, server, "op=avg_pool2d")
    page.get_by_label("output 0, 2").hover()
    arithmetic = page.locator(".arithmetic")
    expect(arithmetic).to_have_text("output[0, 2] = (5 + 6 + 11 + 12 + 17 + 18) / 6 = 11.5")
    expect(board(page, "input").locator(".lit.padding")).to_have_count(3)
    control(page, "input 0, 0").focus()
    for key in ("Escape", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(arithmetic).to_contain_text("output[1, 0] = (13 + 14")
    press(page, "Play")
    expect(arithmetic).to_contain_text("output[2, ")


def test_cells_take_what_people_type_and_show_honest_numbers(page, server):
    visit(page, server, "op=max_pool2d&size=1,5&kernel=1,1&stride=1,1")
    control(page, "input 0, 0").focus()
    for text in ("137.5", "1234,5", "1234567", "1/9", "1,234"):
        page.keyboard.type(text)
        page.keyboard.press("Tab" if text != "1,234" else "Enter")
        settle(page)
    assert texts(page, "output") == ["137.5", "1234.5", "1234567", "≈0.11", "5"]
    expect(board(page, "output").get_by_title("0.11111111")).to_have_count(1)
    doubt = control(page, "input 0, 4").evaluate("cell => cell.validationMessage")
    assert "1234 or 1.234?" in doubt
    for matrix in ("tensor([[1., -2.],\n  [3., 4.5]])", "1\t-2\r\n3\t4,5\r\n", "[1 -2; 3 9/2]"):
        visit(page, server, "op=max_pool2d&kernel=1,1&stride=1,1")
        paste(page, control(page, "input 0, 0"), matrix)
        assert outputs(page) == [1, -2, 3, 4.5], matrix


def test_every_preset_draws(page, server):
    visit(page, server)
    results = {}
    for name in offered(page, "Example")[1:]:
        choose(page, "Example", name)
        results[name] = " ".join(page.locator("#stage .result").all_inner_texts())
        assert page.locator(".stale").count() == 0, name
    assert results["SAME pads 1 before, 2 after"] == "15 45 46"
    assert results["Max pool of 2×3, SAME"] == "5 6"
    assert results["Convolution counts the zeros"] == "1.5 0.75 1 0.5 0.5 0.25"


def test_whatever_is_offered_works(page, server):
    visit(page, server)
    dialects, drawn = server.send("/v1/ops").json["dialects"], offered(page, "Op")
    # One call to the page for each op, since the test would otherwise spend its time on the way.
    try_all = """async () => {
        const select = (label) => document.querySelector(`select[aria-label="${label}"]`);
        const main = document.querySelector("main"), failures = [];
        const choose = async (label, word) => {
            select(label).value = word;
            select(label).dispatchEvent(new Event("change"));
            while (main.ariaBusy === "true") await new Promise((done) => setTimeout(done, 1));
            if (main.matches(".stale")) failures.push(`${select("Framework").value} ${word}`);
        };
        const words = (label) => [...select(label).options].map((option) => option.value);
        for (const dialect of words("Framework")) {
            await choose("Framework", dialect);
            const others = words("Padding").filter((mode) => mode !== select("Padding").value);
            for (const mode of others) await choose("Padding", mode);
        }
        return failures;
    }"""
    for op in drawn:
        visit(page, server, f"op={op}&size=3,3&stride=1,1&fill=reflect&channels=2,2&groups=2")
        assert offered(page, "Framework") == [name for name in dialects if op in dialects[name]]
        assert page.evaluate(try_all) == [], op
    visit(page, server, "dialect=pytorch&mode=valid")
    assert offered(page, "Op") == [op for op in drawn if op in dialects["pytorch"]] != drawn


def test_another_framework_gets_a_call_that_works_and_a_word_on_why(page, server):
    visit(page, server)
    choose(page, "Framework", "pytorch")
    assert outputs(page)[0] == 1 + 2 + 7 + 8
    expect(page.locator("#note")).to_contain_text("So it now pads each side by 1.")
    choose(page, "Padding", "same")
    stride = page.locator(".field", has=page.get_by_label("Stride height"))
    expect(stride.get_by_role("alert")).to_contain_text('must be 1 when padding is "same"')
    choose(page, "Op", "max_pool2d")
    expect(page.locator("#note")).to_contain_text("PyTorch has no Same padding for this op")
    assert not stride.locator(".error").inner_text()


def test_channels_groups_and_bias_mean_the_same_in_every_framework(page, server):
    x = np.arange(1, 17).reshape(4, 2, 2)
    edits = "filter=1.1.0.0:5,3.0.0.0:-1&bias=2:7"
    for op, dialects in {
        "conv2d": ["tensorflow", "tflite", "mindspore", "onnx"],
        "conv_transpose2d": ["pytorch"],
    }.items():
        for dialect in dialects:
            window = "size=2,2&kernel=1,1&stride=1,1&mode=valid&channels=4,4&groups=2&biased=true"
            visit(page, server, f"op={op}&dialect={dialect}&{window}&{edits}")
            expected = [x[0] + x[1] + 10, 2 * x[0] + 5 * x[1] + 20, 3 * (x[2] + x[3]) + 7]
            expected.append(4 * x[3] - x[2] + 40)
            got = [float(text) for text in page.locator("#stage .result").all_inner_texts()]
            assert got == np.ravel(expected).tolist(), (op, dialect)
            page.get_by_label("output channel 3 0, 1").focus()
            lit = "input channel 2 0, 1", "filter 3 for channel 2 0, 0", "bias of channel 3"
            for label in lit:
                expect(control(page, label)).to_contain_class("lit")


def test_int8_shows_the_rounding_of_a_cell(page, server):
    visit(page, server, "size=1,1&kernel=1,1&input=0.0.0:4")
    choose(page, "Numbers", "int8")
    expect(control(page, "Framework")).to_have_value("tflite")
    control(page, "output scale").fill("1/2")
    page.keyboard.press("Enter")
    # The accumulator is 4 - 3 and the multiplier 1/4, which two roundings take to 1, and one to 0.
    assert outputs(page) == [1 - 5]
    steps = page.locator(".arithmetic dt").all_inner_texts()
    assert steps[0] == "sum" and "rounded" in steps
    expect(page.locator(".arithmetic dd").first).to_have_text("(4 - 3) × 1 = 1")
    choose(page, "Rounding", "single")
    assert outputs(page) == [0 - 5]


def test_a_transposed_convolution_spreads_its_input(page, server):
    visit(
        page, server, "op=conv_transpose2d&size=1,2&kernel=1,3&stride=1,2&mode=valid&filter=1,2,3"
    )
    control(page, "input 0, 0").hover()
    expect(board(page, "one copy").locator(".cell")).to_have_text(["1", "2", "3", "", ""])
    control(page, "input 0, 1").focus()
    expect(board(page, "one copy").locator(".cell")).to_have_text(["", "", "2", "4", "6"])
    expect(board(page, "output").locator(".reached")).to_have_text(["5", "4", "6"])
    assert outputs(page, "overlaps") == [1, 1, 2, 1, 1]


def test_a_line_of_code_becomes_the_grid(page, server):
    visit(page, server)
    line, stage = page.get_by_label("Paste a line"), page.locator("#stage")
    paste(page, line, "x = layers.Conv2D(64, 3,  # the stem\n    strides=2, padding='same')(x)")
    expect(page.locator("#note")).to_have_text("The grid shows 2 of its 64 output channels.")
    expect(stage).to_contain_text("Pads top 0, bottom 1, left 0, right 1.")
    expect(page.locator("#ports")).to_contain_text("nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(1, 64")
    expect(control(page, "Bias")).to_be_checked()
    for code, words, cells in [
        ("nn.Conv2d(32, 32, 3, padding=1, groups=32, padding_mode='reflect')", "1→1", "8"),
        ("nn.AvgPool1d(3, 2, 1, count_include_pad=False)", "top 0, bottom 0, left 1, right 1", "·"),
        ("nn.ConvTranspose2d(8, 4, 3, 2, 1, output_padding=1)", "Crops top 1, bottom 0", None),
        ("nn.Conv3d(1, 2, 3, padding=(0, 1, 2))", "2 before and 2 after on width", None),
        ("F.conv2d(x, self.weight, None, 2, 2)", "Pads top 2, bottom 2", "0"),
        ("nn.ReLU()", "relu in PyTorch", None),
    ]:
        paste(page, line, code)
        expect(stage).to_contain_text(words)
        assert not cells or stage.locator(".cell.padding").first.inner_text() == cells
    paste(page, line, f"nn.Conv2d({MARKUP})")
    expect(page.locator("#line-error")).not_to_be_empty()
    control(page, "Stride width").fill("3")
    expect(stage).to_contain_text("Convolution in TensorFlow")


def test_the_state_lives_in_the_fragment_and_only_valid_state_gets_in(page, server):
    visit(page, server)
    control(page, "Kernel height").fill("2")
    control(page, "input 0, 1").fill("1/2")
    page.keyboard.press("Enter")
    page.wait_for_url("**/#kernel=2,3&input=0.0.1:1/2")
    shown = outputs(page)
    page.reload()
    assert outputs(page) == shown != SUMS
    visit(page, server, "op=<img src=x>&size=9999,1&stride=1&input=';ls;'&fill=constructor")
    assert outputs(page) == SUMS


def test_compare_marks_differences_and_translates(page, server):
    visit(page, server, "view=compare")
    assert outputs(page, "first output") == SUMS != outputs(page, "second output")
    expect(board(page, "second output").locator(".differs")).to_have_count(9)
    expect(page.get_by_role("status")).to_contain_text("PyTorch pads 1 before")
    expect(page.locator("#translation")).to_contain_text("F.pad(x, [0, 1, 0, 1])")
    for axis in ("height", "width"):
        control(page, f"Input {axis}").fill("7")
    expect(page.get_by_role("status")).to_have_text("The outputs are the same.")
    visit(page, server, "view=compare&dialect2=tflite&mode2=same")
    expect(page.get_by_role("status")).to_have_text("The outputs are the same.")


def test_the_copied_calls_run_with_a_key_that_stays_out_of_the_url(page):
    secret = {"SAMEPAD_API_KEY": "sesame"}
    with Server(env=secret) as server:
        visit(page, server, "op=avg_pool2d&dialect=pytorch&ceil=true&kernel=2,2")
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        assert len(outputs(page)) == 16
        replies = [
            json.loads(run_script(page, name, env=os.environ | secret))
            for name in ("curl", "Python")
        ]
        for reply in [*replies, run_in_page(page, copied(page, "fetch"))]:
            assert reply["output"]["data"] == outputs(page)
        assert "sesame" not in page.url + page.content()
