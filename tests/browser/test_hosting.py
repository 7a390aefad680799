"""The manual's recipe for hosting, behind nginx and 60 ms of latency, and the page about the API."""

import contextlib
import re
import socket
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from browser import proxy
from browser.pages import (
    MANUAL,
    NAME,
    SUMS,
    control,
    manual,
    outputs,
    settle,
    texts,
    upload,
)
from support import pictures
from support.server import Server, commands_environment

BARE = (
    "location /bare/ { proxy_pass http://127.0.0.1:8080/; }\n"  # with none of the recipe's advice
)


@contextlib.contextmanager
def on_its_port():
    """Runs the manual's command, on a free port in place of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (command,) = re.findall(r"^PORT=8080 (samepad.*)", MANUAL, re.M)
    environment = commands_environment() | {"PORT": str(port)}
    with subprocess.Popen(
        command.split(), env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            assert f":{port} " in process.stdout.readline().decode()
            yield port
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def site():
    with on_its_port() as port, tempfile.TemporaryDirectory() as folder:
        recipe = manual("nginx").replace("location", BARE + "location")
        with (
            proxy.nginx(Path(folder), recipe.replace(":8080", f":{port}")) as address,
            proxy.slow_link(address, 0.06) as front,
        ):
            yield f"https://{NAME}:{front}"


def test_the_recipe_works_and_nothing_typed_is_lost(page, site):
    page.goto(f"{site}/samepad/")
    assert outputs(page) == SUMS
    control(page, "input 0, 0").click()
    for text in ("123", "456", "789"):
        page.keyboard.type(text, delay=70)
        page.keyboard.press("Tab")
    control(page, "Input width").fill("7")
    control(page, "input 1, 0").focus()
    page.keyboard.type("31.25\n", delay=70)
    cells = texts(page, "input")
    assert len(cells) == 42 and cells[:3] + cells[7:8] == ["123", "456", "789", "31.25"]
    expect(page.locator("#snippets")).to_contain_text(f"{site}/samepad/v1/conv2d")
    page.get_by_role("link", name="API").click()
    page.locator(".route").first.get_by_role("button", name="Send").click()
    expect(page.locator(".answer")).to_contain_text("Status 200")


def test_a_photograph_passes_a_proxy_with_no_settings(page, site):
    random = np.random.default_rng(1)
    smooth = Image.fromarray(random.integers(0, 236, (12, 18, 3), "uint8")).resize((1800, 1200))
    photo = np.asarray(smooth) + random.integers(0, 20, (1200, 1800, 3), "uint8")
    page.goto(f"{site}/bare/#view=image&effect=sharpen")
    settle(page)
    with page.expect_response(lambda reply: "format=jpeg" in reply.url) as exchange:
        upload(
            page, "Picture file", "a.jpg", pictures.save(photo, "JPEG", quality=98), "image/jpeg"
        )
    assert exchange.value.ok and int(exchange.value.headers["content-length"]) < 1_500_000
    expect(page.locator("#after")).to_have_attribute("width", "1600")
    assert page.locator(".stale").count() == 0


def test_a_name_without_https_is_told_the_flag(page, server):
    origin = f"http://{NAME}:{server.port}"
    page.goto(origin)
    expect(page.locator("#notice")).to_contain_text(f"--cors-origin {origin}")


def test_the_api_can_be_read_without_its_key_and_tried_with_it(page):
    with Server(env={"SAMEPAD_API_KEY": "sesame"}) as server:
        page.goto(f"http://127.0.0.1:{server.port}/docs#explain")
        route = page.locator("#explain")
        route.get_by_text("Arguments", exact=True).click()
        expect(route.get_by_role("row").filter(has_text="or pool_size")).to_contain_text("ksize")
        expect(route.get_by_role("row").nth(1)).to_contain_text("cell")
        route.get_by_role("button", name="Send").click()
        expect(route).to_contain_text("Status 401")
        page.get_by_label("API key").fill("sesame")
        route.get_by_role("button", name="Send").click()
        expect(route.locator("pre")).to_contain_text('"value": 6')
        page.evaluate("document.querySelectorAll('.route').forEach(route => route.open = true)")
        paths = server.send("/openapi.json").json["paths"]
        expect(page.locator("form")).to_have_count(sum(map(len, paths.values())))
