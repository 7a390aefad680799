"""The .deb and the tarball of make dist, unpacked and run without installing them."""

import io
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

from deploy.making import files_in, make, output
from support import server

POOL = ["run", "max_pool2d", "--input", "@-", "--ksize=2", "--strides=2", "--padding=same"]


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    make("run-dist", f"DIST={folder}/out", f"STAGE={folder}/stage", "LIBDIR=/ignored")
    return folder / "out"


@pytest.fixture(scope="module")
def unpacked(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball") / "bin" / "a b:c"
    folder.mkdir(parents=True)
    output("tar", "-xf", next(dist.glob("*.tar.gz")), "--strip-components=1", cwd=folder)
    return folder


def assert_pools(program, **options):
    result = subprocess.run(
        [program, *POOL, "--format=npy"], input=b"[[1,2,3],[4,5,6]]", capture_output=True, **options
    )
    assert result.returncode == 0, result.stderr
    assert np.load(io.BytesIO(result.stdout)).tolist() == [[5, 6]]
    return result.stderr.decode()


def test_the_deb(dist, tmp_path):
    deb = next(dist.glob("*.deb"))
    output("dpkg-deb", "--raw-extract", deb, tmp_path / "root")
    root = tmp_path / "root"
    assert_pools(root / "usr/bin/samepad")
    output("md5sum", "--check", "DEBIAN/md5sums", cwd=root)
    names = {Path(path).name for path in files_in(root / "usr")}
    assert {"samepad.h", "libsamepad.so", "libsamepad.a", "samepad.pc", "samepad.1.gz"} <= names
    assert {"_samepad", "samepad.fish", "copyright", "changelog.gz"} <= names
    assert [path.name for path in root.iterdir() if path.name != "DEBIAN"] == ["usr"]
    depends = output("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ["libc6 (>=", "libmicrohttpd", "libprotobuf-c"])
    assert set(re.findall(r"^\S+ (\S+)", output("dpkg-deb", "-c", deb), re.M)) == {"root/root"}


def test_the_tarball_runs_through_links_with_its_own_libraries(unpacked, tmp_path):
    (tmp_path / "first").symlink_to(os.path.relpath(unpacked / "bin/samepad", tmp_path))
    (tmp_path / "samepad").symlink_to("first")
    (tmp_path / "readlink").symlink_to(shutil.which("readlink"))
    log = assert_pools("samepad", cwd="/", env={"PATH": str(tmp_path), "LD_DEBUG": "libs"})
    loaded = re.findall(r"calling init: (.*)", log[log.rindex("find library=libmicrohttpd") :])
    assert len(loaded) > 10
    assert {Path(path).parent for path in loaded} == {unpacked / "lib/samepad"}


def test_the_tarball_serves(unpacked, monkeypatch):
    monkeypatch.setattr(server, "BINARY", unpacked / "bin/samepad")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with server.Server(f"--port={port}") as running:
        output(unpacked / "bin/samepad", "--check-health", f"--flags-of={running.process.pid}")


def test_the_tarball_has_its_libraries_notices(unpacked):
    folder = unpacked / "share/doc/samepad/licenses"
    assert {"samepad", "libc6", "libfast-float-dev", "common-licenses/LGPL-2.1"} <= files_in(folder)
    sources = re.findall(r"^    (\S+)=\d", (folder / "README").read_text(), re.M)
    assert {"glibc", "gnutls28", "libmicrohttpd", "libunistring"} <= set(sources)
