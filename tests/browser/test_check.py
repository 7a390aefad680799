"""The view that checks a user's own output."""

import io
import json

import numpy as np
from playwright.sync_api import expect

from browser.pages import (
    MARKUP,
    canvas,
    control,
    copied,
    drop,
    press,
    run_in_page,
    run_script,
    texts,
    visit,
)


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_wrong_cells_are_shown_with_their_cause(page, server):
    visit(page, server, "view=check")
    verdict = page.get_by_role("status")
    expect(verdict).to_contain_text("Your output pads with 0")
    assert texts(page, "yours") == ["0", "✓", "0", "✓", "✓", "0", "✓", "0", "0"]
    expect(page.locator(".arithmetic")).to_contain_text("max(-3, -1, -9, -2) = -1Yours is 0.")
    replies = [json.loads(run_script(page, name)) for name in ("curl", "Python")]
    for reply in [*replies, run_in_page(page, copied(page, "fetch"))]:
        assert reply["causes"][0]["cause"] == "pad_fill"
    control(page, "Your output").fill(
        "array([[-1.  6. -1.]\n [ 3. -2. -3.]\n [ 3. -2. -3.]], dtype=float32)"
    )
    expect(verdict).to_contain_text("Your output is right.")
    control(page, "Input").fill(f"1 2\n3 {MARKUP}")
    expect(
        page.locator(".field", has=control(page, "Input")).get_by_role("alert")
    ).not_to_be_empty()


def test_the_grids_call_can_be_checked(page, server):
    visit(page, server, "view=check")
    press(page, "Use the grid's call")
    expect(page.locator("#stage")).to_contain_text("Give the call")
    control(page, "Your output").fill("18 36 48 81 135 153 153 243 261")
    expect(page.get_by_role("status")).to_contain_text("pads 1 before and 0 after")


def test_dropped_files_and_a_heat_map(page, server, tmp_path):
    random = np.random.default_rng(1)
    x, w = (random.normal(size=s).astype("float32") for s in [(1, 3, 40, 60), (4, 3, 3, 3)])
    line = "nn.Conv2d(3, 4, 3, padding=1)"
    y = server.post("layer", layer=line, input=x, filter=w).output.copy()
    y[..., -1] = 0
    files = {"x.npy": as_npy(x), "weights.npy": as_npy(w), f'out"{MARKUP}.bin': y.tobytes()}
    visit(page, server, "view=check")
    control(page, "The call").fill(line)
    drop(page, files)
    expect(page.get_by_role("status")).to_contain_text("only in the last column")
    expect(page.locator(".file", has_text=MARKUP)).to_be_visible()
    wrong = canvas(page, ".heat")[..., 3] > 0
    assert wrong.shape == (40, 60) and wrong[:, -1].all() and not wrong[:, :-1].any()
    expect(page.locator(".arithmetic")).to_contain_text("column 59: 4 wrong cells")
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    for language in ("curl", "Python"):
        assert json.loads(run_script(page, language, cwd=tmp_path))["mismatches"] == 160
