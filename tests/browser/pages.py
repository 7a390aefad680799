"""What a user does with the page, and reads from it."""

import base64
import re
import subprocess
import sys

import numpy as np
from playwright.sync_api import expect

from support import pictures
from support.server import ROOT

MANUAL = (ROOT / "docs/web.md").read_text()
NAME = "samepad.example"  # Chromium is told that it is this machine
SUMS = [72, 90, 69, 180, 198, 141, 174, 186, 130]  # of 1..36, by TensorFlow's SAME with stride 2
MARKUP = "<img src=x onerror=alert(1)>'$(id)"

expect.set_options(timeout=8_000)


def manual(language):
    """The manual's one block of code in that language."""
    (code,) = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.S)
    return code


def settle(page):
    page.wait_for_function("() => document.querySelector('main').ariaBusy === 'false'")


def visit(page, server, fragment=""):
    if page.url.startswith(f"http://127.0.0.1:{server.port}/#"):
        change = "text => { location.hash = text; dispatchEvent(new Event('hashchange')) }"
        page.evaluate(change, fragment)
    else:
        page.goto(f"http://127.0.0.1:{server.port}/#{fragment}")
    settle(page)


def control(page, label):
    return page.get_by_label(label, exact=True).locator("visible=true")


def choose(page, label, word):
    control(page, label).select_option(word)
    settle(page)


def offered(page, label):
    return control(page, label).evaluate("select => [...select.options].map(o => o.value)")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def board(page, name):
    return page.get_by_role("group", name=name, exact=True)


def texts(page, name):
    """Of a board's cells, but for those of its padding."""
    settle(page)
    read = "cells => cells.map(cell => cell.value || cell.textContent)"
    return board(page, name).locator(".real, .result, .source").evaluate_all(read)


def outputs(page, name="output"):
    return [float(text) for text in texts(page, name)]


def paste(page, field, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    field.focus()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("ControlOrMeta+v")


def upload(page, label, name, data, media_type="application/octet-stream"):
    file = {"name": name, "mimeType": media_type, "buffer": data}
    page.get_by_label(label, exact=True).set_input_files(file)
    settle(page)


def drop(page, files, media_type=""):
    """Drops files, which are given by name, on the page."""
    make = """([files, type]) => {
        const transfer = new DataTransfer();
        for (const [name, text] of files)
            transfer.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], name, { type }));
        return transfer;
    }"""
    encoded = [[name, base64.b64encode(data).decode()] for name, data in files.items()]
    transfer = page.evaluate_handle(make, [encoded, media_type])
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})
    settle(page)


def canvas(page, selector):
    """Its pixels, as (H, W, 4)."""
    settle(page)
    url = page.locator(selector).evaluate("canvas => canvas.toDataURL()")
    return np.asarray(pictures.load(base64.b64decode(url.split(",")[1])).convert("RGBA"))


def copied(page, language):
    press(page, language)
    settle(page)
    press(page, "Copy the call")
    page.get_by_text("Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def run_in_page(page, code, result="logged"):
    start = "let logged; const key = 'sesame', console = { log: (value) => (logged = value) };"
    return page.evaluate(f"async () => {{ {start}\n{code}\nreturn {result} }}")


def run_script(page, language, **options):
    command = {"curl": ["sh", "-c"], "Python": [sys.executable, "-c"]}[language]
    return subprocess.check_output(
        [*command, copied(page, language)], stderr=subprocess.DEVNULL, **options
    )
