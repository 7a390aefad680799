"""Runs make and other programs for the tests of installing and packaging."""

import os
import subprocess
from pathlib import Path

from support.server import BINARY, ROOT


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make(*arguments):
    build = os.path.relpath(Path(BINARY).parent, ROOT)
    environment = os.environ | {"MAKEFLAGS": "", "MAKELEVEL": "0"}
    return output("make", f"BUILD={build}", *arguments, cwd=ROOT, env=environment)


def files_in(folder):
    found = [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
    return {str(path.relative_to(folder)) for path in found}
