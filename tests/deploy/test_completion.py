"""Types at each real shell on a terminal, presses Tab, and sees which command it then runs."""

import os
import pty
import select
import shlex
import subprocess

import pytest

from support.server import BINARY

SHELLS = {
    "bash": (["--norc"], ". /usr/share/bash-completion/bash_completion"),
    "zsh": (
        ["-f"],
        "fpath[1,0]=$XDG_DATA_DIRS/zsh/site-functions; autoload compinit; compinit -uD",
    ),
    "fish": ([], "set fish_autosuggestion_enabled 0"),
}
# Answers --help as the real program does, and otherwise reports its arguments.
RECORDER = f"""#!/bin/sh
case " $* " in *" --help "*) exec {shlex.quote(BINARY)} "$@" ;; esac
printf '<%s>' "$@" && echo ran
"""


def read_until(terminal, ending):
    seen = b""
    while ending not in seen:
        assert select.select([terminal], [], [], 30)[0], seen
        seen += os.read(terminal, 4096)
    return seen.decode()


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, prefix, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in ["bin/samepad", "weights/first.npy", "two words.npy", "call.json", "web.txt"]:
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).touch()
    (home / "bin/samepad").write_text(RECORDER)
    (home / "bin/samepad").chmod(0o755)
    # fish would otherwise start a job that reads every man page.
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    environment = {
        "HOME": str(home),
        "PATH": f"{home}/bin:/usr/bin:/bin",
        "TERM": "dumb",
        "XDG_DATA_DIRS": f"{prefix}/share",
    }
    flags, setup = SHELLS[request.param]
    terminal, other_end = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    command = ["setsid", "--ctty", request.param, *flags, "-i"]
    with subprocess.Popen(command, cwd=home, env=environment, **streams) as process:
        os.close(other_end)
        try:
            os.write(terminal, f"{setup}; samepad\n".encode())
            read_until(terminal, b">ran\r\n")
            yield terminal
        finally:
            process.kill()
            os.close(terminal)


@pytest.mark.parametrize(
    "typed, completed",
    [
        ("diag\t", "diagnose"),
        ("--max-conn\t", "--max-connections"),
        ("serve --port 1 --tls-c\t", "serve --port 1 --tls-cert"),
        ("serve --tls-key web\t", "serve --tls-key web.txt"),
        ("run erosion2\t", "run erosion2d"),
        ("run --threads 1 erosion2\t", "run --threads 1 erosion2d"),
        ("run cal\t", "run call.json"),
        ("run max_pool2d --ksi\t", "run max_pool2d --ksize"),
        ("run max_pool2d --bia\t", "run max_pool2d --bia"),
        ("run conv2d --dialect onnx --gr\t", "run conv2d --dialect onnx --group"),
        ("run conv2d --dialect=pytorch --gr\t", "run conv2d --dialect=pytorch --groups"),
        ("run conv2d --dialect a/b --pad_f\t", "run conv2d --dialect a/b --pad_fill"),
        ("run conv2d --dialect mi\t", "run conv2d --dialect mindspore"),
        ("translate conv2d --to=py\t", "translate conv2d --to=pytorch"),
        ("diagnose 'nn.Conv2d(3, 4, 3)' --cand\t", "diagnose 'nn.Conv2d(3, 4, 3)' --candidate"),
        ("run conv2d --input @wei\t\t", "run conv2d --input @weights/first.npy"),
        ("run conv2d --input=@wei\t\t", "run conv2d --input=@weights/first.npy"),
        ("run conv2d --input @tw\t", "run conv2d --input '@two words.npy'"),
        ("run conv2d --input web\t", "run conv2d --input web"),
        ("run conv2d -o wei\t\t", "run conv2d -o weights/first.npy"),
        ("run edges --models we\t.", "run edges --models weights/."),
    ],
)
def test_tab(shell, typed, completed):
    os.write(shell, f"samepad {typed}\n".encode())
    expected = "".join(f"<{word}>" for word in shlex.split(completed))
    assert f"{expected}ran" in read_until(shell, b">ran\r\n")
