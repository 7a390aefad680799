"""Runs each curl block of the manual. If a text or json block follows, it is the answer."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import pictures
from support.server import BINARY, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"```sh\n((?:(?!```).)*)```\n(?:\n?```(text|json)\n((?:(?!```).)*)```)?", re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "localhost:8080/v" in page.read_text()], ids=lambda p: p.name
)
def test_curl_examples(server, tmp_path, page):
    (tmp_path / "photo.jpg").write_bytes(pictures.save(np.eye(16, dtype="uint8") * 255, "JPEG"))
    for script, language, answer in BLOCK.findall(page.read_text()):
        if "curl" not in script or "localhost:8080/" not in script:
            continue
        script = script.replace("localhost:8080", f"127.0.0.1:{server.port}")
        script = script.replace("python3 ", f"{sys.executable} ")
        if '"error"' not in answer:
            script = script.replace("curl ", "curl --fail ")
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True, cwd=tmp_path
        )
        assert result.returncode == 0, script + result.stderr
        if language == "json":
            assert json.loads(result.stdout) == json.loads(answer)
        elif language == "text":
            assert result.stdout == answer


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"]\(([^)#:]+)[)#]", page.read_text())
    ]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "program",
    [
        program
        for page in ("library.md", "graphs.md")
        for program in re.findall(r"```c\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    ],
    ids=["op", "quantized", "network"],
)
def test_c_examples_print_what_their_comments_say(tmp_path, program):
    (tmp_path / "example.c").write_text(program)
    library = Path(BINARY).with_name("libsamepad.a")
    flags = [
        "-std=c11",
        "-Wall",
        "-Werror",
        f"-I{ROOT}/core/include",
        *os.environ.get("SANITIZE", "").split(),
    ]
    subprocess.run(
        ["cc", *flags, "example.c", library, "-pthread", "-lm"], cwd=tmp_path, check=True
    )
    printed = subprocess.run(
        [tmp_path / "a.out"], capture_output=True, text=True, check=True
    ).stdout
    assert f"/* {printed.strip()} */" in program
