import functools
import http.server
import json
import os
import re
import subprocess
import sys
import threading

import numpy as np
import pytest
from playwright.sync_api import expect

from support import pictures
from support.server import ROOT, Server

PHOTO = np.random.default_rng(1).integers(0, 256, (30, 40, 3), "uint8")
SUMS = [72, 90, 69, 180, 198, 141, 174, 186, 130]  # of 1..36, by TensorFlow's SAME with stride 2


def settle(page):
    page.locator("main[aria-busy=false]").wait_for()


def visit(page, server, fragment=""):
    page.goto(f"http://127.0.0.1:{server.port}/#{fragment}")
    settle(page)


def board(page, name):
    return page.get_by_role("group", name=name, exact=True)


def outputs(page, name="output"):
    settle(page)
    return [float(text) for text in board(page, name).locator(".result").all_inner_texts()]


def canvas(page, name):
    """Its colours, as (H, W, 3)."""
    settle(page)
    read = "c => [c.width, [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]]"
    width, data = page.locator(f"#{name}").evaluate(read)
    return np.reshape(data, (-1, width, 4))[..., :3]


def choose_photo(page):
    page.get_by_label("Picture").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": pictures.save(PHOTO, "PNG")}
    )
    expect(page.locator("#after")).to_have_attribute("width", "40")


def test_the_grid_follows_its_sliders_and_cells(page, server):
    visit(page, server)
    assert outputs(page) == SUMS and board(page, "input").locator(".padding").count() == 13
    page.get_by_label("input 0, 0", exact=True).fill("101")
    page.keyboard.press("Enter")
    assert outputs(page)[0] == 172
    page.get_by_label("Padding", exact=True).select_option("valid")
    expect(board(page, "input").locator(".dropped")).to_have_count(11)
    page.get_by_label("Stride width").fill("3")
    assert outputs(page) == [172, 99, 180, 207]


def test_pointing_and_tabbing_light_a_window(page, server):
    visit(page, server, "op=avg_pool2d")
    page.get_by_label("output 0, 2").hover()
    expect(page.locator(".arithmetic")).to_have_text(
        "output[0, 2] = (5 + 6 + 11 + 12 + 17 + 18) / 6 = 11.5"
    )
    expect(board(page, "input").locator(".lit.padding")).to_have_count(3)
    page.get_by_label("input 0, 0", exact=True).focus()
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".arithmetic")).to_contain_text("output[1, 0] = (13 + 14")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".arithmetic")).to_contain_text("output[1, 1]")


def test_every_preset_draws(page, server):
    visit(page, server)
    examples, results = page.get_by_label("Example"), {}
    for name in examples.locator("option").all_inner_texts()[1:]:
        examples.select_option(name)
        results[name] = outputs(page)
        assert page.locator(".stale").count() == 0
    assert results["SAME pads 1 before, 2 after"] == [15, 45, 46]
    assert results["Max pool of 2×3, SAME"] == [5, 6]
    assert results["Convolution counts the zeros"] == [1.5, 0.75, 1, 0.5, 0.5, 0.25]


def test_every_op_in_every_framework_and_padding(page, server):
    visit(page, server, "stride=1,1&fill=reflect")
    options = page.get_by_label("Op", exact=True).locator("option").all()
    offered = [option.get_attribute("value") for option in options]
    assert len(offered) == 6
    for dialect, ops in server.send("/v1/ops").json["dialects"].items():
        page.get_by_label("Framework").select_option(dialect)
        for op in [op for op in ops if op in offered]:
            page.get_by_label("Op", exact=True).select_option(op)
            modes = page.get_by_label("Padding", exact=True)
            for mode in range(modes.locator("option").count()):
                modes.select_option(index=mode)
                assert outputs(page) and page.locator(".stale").count() == 0, (dialect, op, mode)


def test_an_error_stands_beside_its_field(page, server):
    visit(page, server, "dialect=pytorch")
    stride = page.locator(".field", has=page.get_by_label("Stride height"))
    expect(stride.get_by_role("alert")).to_contain_text('must be 1 when padding is "same"')
    page.get_by_label("Padding", exact=True).select_option("explicit")
    assert len(outputs(page)) == 9 and not stride.locator(".error").inner_text()


def test_the_state_lives_in_the_fragment_and_only_valid_state_gets_in(page, server):
    visit(page, server)
    page.get_by_label("Kernel height").fill("2")
    page.wait_for_url("**/#kernel=2,3")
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
        page.get_by_label(f"Input {axis}").fill("7")
    expect(page.get_by_role("status")).to_have_text("The outputs are the same.")
    page.get_by_label("Op", exact=True).select_option("dilation2d")
    expect(page.locator("#translation")).to_contain_text("There is no translation")


def test_the_image_view(page, server):
    visit(page, server, "view=image")
    assert page.locator("#before").screenshot() != page.locator("#after").screenshot()
    choose_photo(page)
    effects, seen = page.get_by_label("Effect"), set()
    for index in range(effects.locator("option").count()):
        effects.select_option(index=index)
        seen.add(canvas(page, "after").tobytes())
    assert len(seen) == 12
    effects.select_option("dilation")
    page.get_by_label("Shape").select_option("square")
    assert np.array_equal(canvas(page, "after")[5, 5], PHOTO[3:8, 3:8].max((0, 1)))
    page.locator("#before").press("ArrowUp")
    expect(page.locator(".arithmetic")).to_contain_text(f"= {PHOTO[26:, 37:, 0].max()}")


def test_a_dropped_file_that_is_no_picture(page, server):
    visit(page, server)
    transfer = page.evaluate_handle(
        "() => { const t = new DataTransfer(); t.items.add(new File(['x'], '<b>.txt')); return t }"
    )
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})
    expect(page.locator(".error:not(:empty)")).to_contain_text("<b>.txt is not a picture")


def copied(page, language):
    page.get_by_role("button", name=language, exact=True).click()
    settle(page)
    page.get_by_role("button", name="Copy", exact=True).click()
    page.get_by_role("button", name="Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def run_in_page(page, code, result="logged"):
    return page.evaluate(
        f"async () => {{ let logged; const key = 'sesame', console = {{ log: (value) => (logged = value) }};\n{code}\nreturn {result} }}"
    )


def run_script(page, language, **options):
    command = {"curl": ["sh", "-c"], "Python": [sys.executable, "-c"]}[language]
    return subprocess.check_output(
        [*command, copied(page, language)], stderr=subprocess.DEVNULL, **options
    )


def test_the_copied_calls_run_with_a_key_that_stays_out_of_the_url(page):
    secret = {"SAMEPAD_API_KEY": "sesame"}
    with Server(env=secret) as server:
        visit(page, server, "op=avg_pool2d&dialect=pytorch&ceil=true")
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        replies = [
            json.loads(run_script(page, name, env=os.environ | secret))
            for name in ("curl", "Python")
        ]
        for reply in [*replies, run_in_page(page, copied(page, "fetch"))]:
            assert np.allclose(reply["output"]["data"], outputs(page), 1e-2)
        assert "sesame" not in page.url + page.content()


@pytest.mark.parametrize("effect", ["custom", "gradient"])
def test_the_copied_image_calls_run(page, server, tmp_path, effect):
    visit(page, server, f"view=image&effect={effect}&normalize=true")
    choose_photo(page)
    (tmp_path / "photo.jpg").write_bytes(pictures.save(PHOTO, "PNG"))
    for language in ("curl", "Python"):
        run_script(page, language, cwd=tmp_path)
        assert np.array_equal(
            pictures.load((tmp_path / "result.png").read_bytes()), canvas(page, "after")
        )
        (tmp_path / "result.png").unlink()
    assert run_in_page(page, copied(page, "fetch"), "logged.width") == 40


@pytest.mark.parametrize("view", ["grid&size=24,24", "compare", "image"])
def test_phone_width_and_dark(page, server, view):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, server, f"view={view}")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    light = np.mean(pictures.load(page.screenshot()))
    page.emulate_media(color_scheme="dark")
    assert np.mean(pictures.load(page.screenshot())) < light / 2


def test_the_manuals_example_from_a_second_origin(page, server, tmp_path):
    (code,) = re.findall(r"```js\n(.*?)```", (ROOT / "docs/web.md").read_text(), re.S)
    (tmp_path / "index.html").write_text(
        '<link rel="icon" href="data:,"><canvas width="9" height="7"></canvas>'
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://localhost:{site.server_port}/")
        site.shutdown()
    pen = "document.querySelector('canvas').getContext('2d')"
    page.evaluate(
        f"const pen = {pen}; pen.fillRect(0, 0, 9, 7); pen.fillStyle = 'red'; pen.fillRect(4, 3, 1, 1)"
    )
    padding, pixels = run_in_page(
        page,
        code.replace("localhost:8080", f"127.0.0.1:{server.port}"),
        f"[logged, [...{pen}.getImageData(0, 0, 9, 7).data]]",
    )
    assert padding["top"] == 2 and pixels[::4].count(255) == 13
