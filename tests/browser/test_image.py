"""The image view, and the manual's example for a page of one's own."""

import functools
import http.server
import threading

import numpy as np
from playwright.sync_api import expect

from browser.pages import (
    canvas,
    choose,
    control,
    copied,
    drop,
    manual,
    offered,
    outputs,
    paste,
    press,
    run_in_page,
    run_script,
    texts,
    upload,
    visit,
)
from support import pictures

PHOTO = np.random.default_rng(1).integers(0, 256, (30, 40, 3), "uint8")


def open_photo(page, server, fragment=""):
    visit(page, server, f"view=image&{fragment}")
    upload(page, "Picture file", "cat.png", pictures.save(PHOTO, "PNG"), "image/png")


def after(page):
    return canvas(page, "#after")[..., :3]


def test_every_effect_and_the_close_up(page, server):
    open_photo(page, server)
    seen = set()
    for effect in offered(page, "Effect"):
        choose(page, "Effect", effect)
        seen.add(after(page).tobytes())
    assert len(seen) == 12
    choose(page, "Effect", "dilation")
    choose(page, "Shape", "square")
    assert np.array_equal(after(page)[5, 5], PHOTO[3:8, 3:8].max((0, 1)))
    page.locator("#before").press("ArrowUp")
    expect(page.locator(".arithmetic")).to_contain_text(f"= {PHOTO[26:, 37:, 0].max()}")
    drop(page, {"<b>.txt": b"x"})
    expect(page.locator(".error:not(:empty)")).to_contain_text("<b>.txt is not a picture")


def test_the_kernel_can_be_edited_and_the_result_downloaded(page, server):
    open_photo(page, server, "effect=sobel_x")
    assert outputs(page, "kernel") == [-1, 0, 1, -2, 0, 2, -1, 0, 1]
    control(page, "weight 1, 1").fill("1/2")
    page.keyboard.press("Enter")
    assert texts(page, "kernel") == ["-1", "0", "1", "-2", "1/2", "2", "-1", "0", "1"]
    expect(control(page, "Effect")).to_have_value("custom")
    paste(page, control(page, "weight 0, 0"), "0 0 0\n0 0 1\n0 0 0")
    assert np.array_equal(after(page)[:, :-1], PHOTO[:, 1:])
    with page.expect_download() as started:
        press(page, "Download")
    assert started.value.suggested_filename == "cat-custom.png"
    saved = np.asarray(pictures.load(started.value.path().read_bytes()).convert("RGB"))
    assert np.array_equal(saved, after(page))
    visit(page, server, "view=image&effect=dilation&element=cross&span=3")
    assert outputs(page, "kernel") == [0, 1, 0, 1, 1, 1, 0, 1, 0]
    paste(page, control(page, "weight 0, 0"), "1 0 0\n0 1 0\n0 0 0")
    assert np.array_equal(after(page)[1:, 1:], np.maximum(PHOTO[1:, 1:], PHOTO[:-1, :-1]))


def test_the_copied_calls_run(page, server, tmp_path):
    open_photo(page, server, "normalize=true")
    (tmp_path / "photo.jpg").write_bytes(pictures.save(PHOTO, "PNG"))
    for language in ("curl", "Python"):
        run_script(page, language, cwd=tmp_path)
        assert np.array_equal(pictures.load((tmp_path / "result.png").read_bytes()), after(page))
        (tmp_path / "result.png").unlink()
    page.evaluate(
        "document.body.prepend(Object.assign(document.createElement('input'), {type: 'file'}))"
    )
    page.locator("body > input").set_input_files(tmp_path / "photo.jpg")
    assert run_in_page(page, copied(page, "fetch"), "logged.width") == 40


def test_the_manuals_example_grows_a_shape_on_a_fresh_canvas(page, server, tmp_path):
    (tmp_path / "index.html").write_text(
        '<link rel="icon" href="data:,"><canvas width="9" height="7"></canvas>'
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://localhost:{site.server_port}/")
        site.shutdown()
    pen = "document.querySelector('canvas').getContext('2d')"
    page.evaluate(f"{pen}.fillRect(4, 3, 1, 1)")
    padding, pixels = run_in_page(
        page,
        manual("js").replace("localhost:8080", f"127.0.0.1:{server.port}"),
        f"[logged, [...{pen}.getImageData(0, 0, 9, 7).data]]",
    )
    assert padding["top"] == 2 and pixels[3::4].count(255) == 13
