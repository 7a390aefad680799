import shutil

import pytest
from playwright.sync_api import sync_playwright

from browser.pages import NAME
from support.server import Server


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    """The distribution's Chromium, or else the one that `playwright install chromium` fetches."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--no-proxy-server", f"--host-resolver-rules=MAP {NAME} 127.0.0.1"],
        )


@pytest.fixture
def page(browser):
    """Fails the test if the page throws, breaks its security policy or loads from elsewhere."""
    context = browser.new_context(
        viewport={"width": 1366, "height": 768},
        permissions=["clipboard-read", "clipboard-write"],
        ignore_https_errors=True,
    )
    context.set_default_timeout(15_000)
    opened, faults = context.new_page(), []
    own = ("//127.0.0.1:", "//localhost:", f"//{NAME}:")
    opened.on("pageerror", faults.append)
    opened.on(
        "console",
        lambda m: m.type == "error" and "status of 4" not in m.text and faults.append(m.text),
    )
    opened.on("request", lambda r: any(host in r.url for host in own) or faults.append(r.url))
    yield opened
    context.close()
    assert faults == []
