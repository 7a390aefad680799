import os
import re
import subprocess

import pytest

from support.server import BINARY, ROOT, Server, wait_until


def run(*flags, **env):
    command = [BINARY, *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | env, timeout=20)


def test_version_is_the_changelogs():
    version = re.match(r"samepad (\S+) ", run("--version").stdout)[1]
    assert f"## {version}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_the_manual_has_every_flag():
    manual = (ROOT / "docs/operations.md").read_text()
    flags = re.findall(r"^  (--[\w-]+)", run("--help").stdout, re.M)
    assert len(flags) > 10 and [flag for flag in flags if f"`{flag}" not in manual] == []


def test_the_greeting_has_a_command_that_works(server):
    command = wait_until(lambda: re.search(r"Try: (.*)\n", server.stdout))[1]
    assert "12  16  9" in subprocess.run(command, shell=True, capture_output=True, text=True).stdout


def test_a_taken_port(server):
    result = run("--port", server.port)
    assert result.returncode == 1 and f"port {server.port} is already in use" in result.stderr


@pytest.mark.parametrize(
    "flags, env, words",
    [
        (["--prot", 1], {}, "try --port"),
        (["--port"], {}, "needs a value"),
        (["--port", 70000], {}, '65535, got "70000"'),
        (["--max-body=lots"], {}, "--max-body must be a size"),
        ([], {"SAMEPAD_THREADS": "1.5"}, "SAMEPAD_THREADS must be a whole number"),
        ([], {"SAMEPAD_ISA": "sse9"}, "SAMEPAD_ISA"),
        (["--cors-origin", "example.com"], {}, "https://"),
        ([], {"SAMEPAD_PORT": "", "PORT": "http"}, ": PORT must be a whole number"),
        (["--flags-of=1"], {}, "goes with --check-health"),
        (["--tls-key", "key.pem"], {}, "go together"),
        (["--api-key-file", "/no/such"], {}, "/no/such: No such file"),
        (["--api-key-file", "/dev/null"], {}, "must hold one key"),
        ([], {"SAMEPAD_API_KEY": ""}, "must hold one key"),
    ],
)
def test_a_wrong_setting_stops_start_up(flags, env, words):
    result = run(*flags, **env)
    assert result.returncode != 0 and words in result.stderr


def test_a_flag_overrides_its_variable():
    with Server("--threads", 3, env={"SAMEPAD_THREADS": "5", "SAMEPAD_MEMORY": "1.5G"}) as server:
        assert server.metric("threads") == 3
        assert server.metric("memory_budget_bytes") == 3 << 29


def test_check_health():
    with Server() as server:
        assert run("--check-health", SAMEPAD_PORT=str(server.port)).returncode == 0
    assert run("--check-health", "--port", server.port).returncode == 1


def test_check_health_with_the_flags_of_the_server():
    """The image's health check does this with process 1, which may be an init."""
    with Server() as server:
        arguments = ["--threads=1", "--port", str(server.port)]
        init = ["sh", "-c", "read line", BINARY, *arguments]
        with subprocess.Popen(init, stdin=subprocess.PIPE) as holder:
            result = run("--check-health", "--flags-of", holder.pid, SAMEPAD_PORT="0")
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "ours, theirs",
    [("{port}", "0"), ("", "{port}"), ("tcp://10.0.0.1:8080", "{port}")],
)
def test_the_port_from_the_environment(server, ours, theirs):
    ours, theirs = (value.format(port=server.port) for value in (ours, theirs))
    assert f"port {server.port} is already in use" in run(SAMEPAD_PORT=ours, PORT=theirs).stderr
