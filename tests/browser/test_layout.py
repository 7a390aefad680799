"""What is in view on a small laptop and on a phone, and what a screen reader is told."""

import numpy as np
import pytest
from playwright.sync_api import expect

from browser.pages import (
    visit,
)
from support import pictures

RESULTS = {
    "view=grid": ".result.lit",
    "view=grid&size=12,12": ".result.lit",
    "view=compare": ".result.lit",
    "view=check": ".result.lit",
    "view=model": ".drop",
    "view=image": "#after",
}


@pytest.mark.parametrize(("width", "height"), [(1366, 768), (360, 700)])
def test_the_result_is_in_view_and_every_field_has_a_name(page, server, width, height):
    page.set_viewport_size({"width": width, "height": height})
    for fragment, result in RESULTS.items():
        visit(page, server, fragment)
        expect(page.locator(result).first).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, fragment
        nameless = """() => [...document.querySelectorAll("input, select, textarea, button, canvas")]
            .filter((n) => !n.ariaLabel && !n.labels?.length && !(n.matches("button") && n.textContent))
            .map((n) => n.outerHTML)"""
        assert page.evaluate(nameless) == []


def test_the_page_follows_a_dark_scheme(page, server):
    visit(page, server)
    light = np.mean(pictures.load(page.screenshot()))
    page.emulate_media(color_scheme="dark")
    assert np.mean(pictures.load(page.screenshot())) < light / 2
