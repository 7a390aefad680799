"""make install, make uninstall and make help, and what they install."""

import os
import re

import pytest

from deploy.making import files_in, make, output
from support.server import BINARY, ROOT

FLAG = r"(?<![\w-])--[a-z][\w.-]*\w"
FOLDERS = {
    "BINDIR": "samepad",
    "INCLUDEDIR": "samepad.h",
    "LIBDIR": "libsamepad.so",
    "PKGCONFIGDIR": "samepad.pc",
    "MANDIR": "man1/samepad.1",
    "DOCDIR": "docs/install.md",
    "BASHCOMPDIR": "samepad",
    "ZSHCOMPDIR": "_samepad",
    "FISHCOMPDIR": "samepad.fish",
}


def test_each_folder_can_be_moved(tmp_path):
    variables = [f"DESTDIR={tmp_path}", *(f"{name}=/{name}" for name in FOLDERS)]
    make("install", *variables)
    assert {f"{name}/{file}" for name, file in FOLDERS.items()} <= files_in(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(FOLDERS)
    flags = output("pkg-config", "--cflags", "--libs", tmp_path / "PKGCONFIGDIR/samepad.pc")
    assert flags.split() == ["-I/INCLUDEDIR", "-L/LIBDIR", "-lsamepad"]
    make("uninstall", *variables)
    assert files_in(tmp_path) == set()


def test_uninstall_removes_what_is_ours_and_no_more(tmp_path):
    root = tmp_path / "a root"
    make("install", f"DESTDIR={root}")
    (root / "usr/local/bin/other").touch()
    for _ in range(2):
        make("uninstall", f"DESTDIR={root}")
        assert files_in(root) == {"usr/local/bin/other"}
        assert list(root.rglob("*samepad*")) == []


@pytest.mark.parametrize("shared", [True, False])
def test_the_manuals_ways_to_link(prefix, tmp_path, shared):
    program = re.search(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1]
    (tmp_path / "example.c").write_text(program)
    commands = re.findall(r"^cc .*", (ROOT / "docs/install.md").read_text(), re.M)
    environment = os.environ | {
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    command = commands[0 if shared else 1].replace("pkg-config", "pkg-config --define-prefix")
    printed = output("sh", "-c", f"{command}\n./a.out", cwd=tmp_path, env=environment)
    assert printed == "21 43 5\n"
    assert ("libsamepad" in output("readelf", "--dynamic", tmp_path / "a.out")) == shared


def test_help_lists_the_targets_that_the_manual_names():
    listed = set(re.findall(r"^  make (\w[\w-]*)", make("help"), re.M)) | {"help"}
    rules = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("mk/*.mk")])
    assert listed <= set(re.findall(r"^([\w-]+):", rules, re.M))
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    assert set(re.findall(r"`make ([a-z][\w-]*)", manual)) - {"check"} <= listed


@pytest.fixture(scope="module")
def man_page(prefix):
    path = prefix / "share/man/man1/samepad.1"
    page = output("mandoc", "-Wwarning", "-Tascii", "-Owidth=1000", path)
    return re.sub(".\b", "", page)


@pytest.fixture(scope="module")
def help_pages():
    overview = output(BINARY, "--help")
    verbs = re.findall(r"^  ([a-z]+) ", overview, re.M)
    return {verb: output(BINARY, verb, "--help") for verb in verbs}


def test_the_man_page_has_the_verbs_and_flags_of_help(man_page, help_pages):
    verbs, options = re.search(r"\nVERBS(.*)\nOPTIONS(.*)\nENVIRONMENT", man_page, re.S).groups()
    assert re.findall(r"^ {7}([a-z]+)\b", verbs, re.M) == list(help_pages)
    described = re.sub(r"^  samepad .*", "", "".join(help_pages.values()), flags=re.M)
    headings = re.findall(rf"^ {{7}}({FLAG})", options, re.M)
    assert set(headings) == set(re.findall(FLAG, described))


def test_the_man_page_has_the_defaults_and_variables_of_help(man_page, help_pages):
    defaults = re.findall(rf"^  ({FLAG}) .*(\(.*\))$", help_pages["serve"], re.M)
    assert len(defaults) > 10
    for flag, default in defaults:
        assert default in re.search(rf"^ {{7}}{flag} .*\n.*", man_page, re.M)[0]
    assert set(re.findall(r"SAMEPAD_\w+", man_page)) == set(
        re.findall(r"SAMEPAD_\w+", help_pages["serve"])
    )


def test_the_man_pages_examples_are_those_of_help_which_other_tests_run(man_page, help_pages):
    section = re.sub(r"\\\n +", "", man_page.split("\nEXAMPLES")[1])
    examples = re.findall(r"^ +(samepad .*\n)", section, re.M)
    assert examples and [e for e in examples if e not in "".join(help_pages.values())] == []
