"""The command line's verbs. test_cli.py has the server's flags."""

import contextlib
import json
import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest

from support import onnx, pictures
from support.server import BINARY, ROOT, commands_environment

VERBS = ["run", "padding", "explain", "translate", "diagnose", "vectors"]
X = np.arange(48, dtype="float32").reshape(1, 4, 4, 3) - 20
W = np.arange(54, dtype="float32").reshape(3, 3, 3, 2) % 7
CALL = {"input": X.tolist(), "filter": W.tolist(), "padding": "same"}
CONV = ["conv2d", "--input", "@x.npy", "--filter", "@w.npy", "--padding", "same"]
MODEL = ROOT / "tests/http/format-1/smooth"


@pytest.fixture(autouse=True)
def truth(server, tmp_path, monkeypatch):
    """Moves to a folder with the files that the examples name, and returns the call's output."""
    monkeypatch.chdir(tmp_path)
    output = server.post("conv2d", **CALL).output
    for name, values in {"x": X, "w": W, "y": output}.items():
        np.save(f"{name}.npy", values)
    output.tofile("out.bin")
    (tmp_path / "call.json").write_text(json.dumps({"op": "conv2d", **CALL}))
    (tmp_path / "photo.jpg").write_bytes(pictures.save(np.eye(16, dtype="uint8") * 255, "JPEG"))
    net = onnx.Network()
    model = net.write([net.op("MaxPool", [net.input("x", [1, 3, 8, 8])], kernel_shape=[3, 3])])
    for name in "net.onnx", "port.onnx":
        (tmp_path / name).write_bytes(model)
    return output


def samepad(*words, stdin=b"", **env):
    command = [BINARY, *map(str, words)]
    return subprocess.run(command, input=stdin, capture_output=True, env=os.environ | env)


def reply(*words, **options):
    result = samepad(*words, **options)
    assert (result.returncode, result.stderr) == (0, b"")
    return json.loads(result.stdout)


@contextlib.contextmanager
def on_terminal(*words):
    """Yields a function that reads the terminal up to a pattern, or up to the program's end."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([BINARY, *words], stdout=theirs, stderr=theirs) as process:
        os.close(theirs)

        def read(pattern="(?!)"):
            seen = b""
            with contextlib.suppress(OSError):  # Linux reports a closed terminal as an error.
                while not re.search(pattern.encode(), seen):
                    seen += os.read(ours, 4096)
            return seen.decode()

        yield read
        process.kill()
    os.close(ours)


@pytest.mark.parametrize(
    "verb, route, more",
    [
        ("run", "", {}),
        ("padding", "/padding", {}),
        ("explain", "/explain", {"cell": [0, 1, 2, 1]}),
        ("translate", "/translate", {"to": "pytorch"}),
    ],
)
def test_a_verb_replies_as_its_route_does(server, verb, route, more):
    flags = [f"--{name}={value}" for name, value in more.items()]
    expected = server.post("conv2d" + route, **CALL, **more).json
    assert reply(verb, *CONV, *flags) == expected
    assert reply(verb, "call.json", *flags) == expected


@pytest.mark.parametrize("verb", VERBS)
def test_the_examples_in_the_help_work(verb):
    examples = re.findall(
        r"^  (samepad (?:.*\\\n)*.*)", samepad(verb, "--help").stdout.decode(), re.M
    )
    assert examples and verb in samepad("--help").stdout.decode()
    for example in examples:
        subprocess.run(example, shell=True, env=commands_environment(), check=True)


@pytest.mark.parametrize("page", ["README.md", "docs/command-line.md"])
def test_the_commands_in_the_manual_print_what_it_shows(page):
    pattern = r"```sh\n(samepad [^`]*)```\n(?:```sh\ncurl [^`]*```\n)?```text\n([^`]*)```"
    examples = re.findall(pattern, (ROOT / page).read_text())
    assert examples
    for script, answer in examples:
        printed = subprocess.check_output(script, shell=True, env=commands_environment(), text=True)
        assert printed == answer


def test_help_lists_the_arguments_of_an_op():
    listed = samepad("run", "max_pool2d", "-h").stdout.decode().split("Arguments of max_pool2d")
    (pytorch,) = (part for part in listed[1:] if "--dialect pytorch" in part)
    assert "--ceil_mode" in pytorch and "--ksize" not in pytorch


def test_the_exit_status_is_that_of_diff(truth):
    np.save("wrong.npy", np.maximum(truth, 0))
    statuses = [
        samepad("diagnose", *CONV, "--candidate", f"@{name}.npy", "--format", form).returncode
        for form in ("json", "text")
        for name in ("y", "wrong", "absent")
    ]
    assert statuses == [0, 1, 2] * 2


def test_the_format_is_the_flags_then_the_extensions(tmp_path, truth):
    assert samepad("run", *CONV, "-o", "a.npy").stdout == b""
    assert np.array_equal(np.load("a.npy"), truth)
    samepad("run", *CONV, "-o", "a.txt")
    assert "padding same" in (tmp_path / "a.txt").read_text()
    samepad("run", *CONV, "-o", "b.npy", "--format", "json")
    assert json.loads((tmp_path / "b.npy").read_text()) == reply("run", *CONV, "-o", "-")


def test_an_archive_is_the_same_in_a_file_and_in_a_pipe(tmp_path, truth):
    samepad("run", *CONV, "-o", "a.npz")
    assert np.array_equal(np.load("a.npz")["output"], truth)
    for target in "-", "/dev/stdout":
        piped = samepad("run", *CONV, "--format", "npz", "-o", target).stdout
        assert piped == (tmp_path / "a.npz").read_bytes()


def test_two_suites_never_mix_in_a_folder(tmp_path):
    def write(count):
        return samepad("vectors", "max_pool2d", "--count", count, "-o", "new/suite")

    assert [write(count).returncode for count in (2, 2, 3)] == [0, 0, 0]
    before = {path: path.read_bytes() for path in tmp_path.glob("new/suite/*/*")}
    assert len({path.parent for path in before}) == 3
    assert b"new/suite holds files that are not part of this suite" in write(2).stderr
    assert {path: path.read_bytes() for path in tmp_path.glob("new/suite/*/*")} == before


def test_a_terminal_gets_text_and_no_binary():
    with on_terminal("run", *CONV) as read:
        assert read().startswith("conv2d in tensorflow: padding same")
    with on_terminal("run", *CONV, "--format", "npy") as read:
        assert read() == "samepad: npy is binary, and would garble the terminal; add -o FILE\r\n"


def test_long_work_shows_its_progress():
    sizes = "--input.shape 1,512,512,64 --input.random 1 --filter.shape 63,63,64,64 --filter.fill 1"
    with on_terminal("run", "conv2d", *sizes.split(), "--threads=1", "-o", "big.npy") as read:
        assert re.search(r"\d+% computed after \d+ s", read(r"computed after \d+ s"))


def test_threads_change_no_result():
    call = "conv2d --input.shape 1,96,96,48 --input.random 1 --filter.shape 5,5,48,48"
    outputs = [
        samepad(
            "run", *call.split(), "--filter.random=2", "--format=npy", "--threads", count
        ).stdout
        for count in (1, 3)
    ]
    assert len(outputs[0]) > 1e6 and outputs[0] == outputs[1]


def test_standard_input(tmp_path):
    expected = reply("run", *CONV)
    assert reply("run", "-", stdin=(tmp_path / "call.json").read_bytes()) == expected
    piped = [word.replace("x.npy", "-") for word in CONV]
    assert reply("run", *piped, stdin=(tmp_path / "x.npy").read_bytes()) == expected


def test_a_flag_takes_the_place_of_a_files_member():
    assert reply("padding", "call.json", "--padding", "valid")["output"]["shape"] == [1, 2, 2, 2]
    larger = reply("padding", "call.json", "--input.shape", "1,9,9,3")
    assert larger["output"]["shape"] == [1, 9, 9, 2]


def test_a_file_is_not_taken_for_code(tmp_path):
    (tmp_path / "call (1).json").write_text((tmp_path / "call.json").read_text(), "utf-8-sig")
    assert reply("run", "call (1).json") == reply("run", *CONV)


def test_switches_hyphens_and_negative_values():
    words = "max_pool1d --ceil-mode --dialect pytorch --input -1,-2,-3 --kernel-size 2"
    assert reply("run", *words.split())["output"]["data"] == [-1, -3]


@pytest.mark.parametrize(
    "subject",
    [[MODEL], [f"{MODEL}/"], [MODEL / "model.json"], ["smooth", "--models", MODEL.parent]],
)
def test_a_model_is_a_subject(subject):
    declared = json.loads((MODEL / "model.json").read_text())["input"]
    shape = [5 if size == -1 else size for size in declared["shape"]]
    np.save("in.npy", np.ones(shape, declared["dtype"]))
    assert reply("run", *subject, "--input", "@in.npy")["steps"]


def test_the_servers_own_variables_are_ignored():
    assert reply("run", *CONV, PORT="http", SAMEPAD_TLS_KEY="alone")
    assert b"(--max-work)" in samepad("run", *CONV, SAMEPAD_MAX_WORK="10").stderr


@pytest.mark.parametrize(
    "words, message",
    [
        (["diagnos"], 'there is no command "diagnos"; did you mean diagnose?'),
        (["run"], "run needs an op, a line of code"),
        (["run", "con2d"], "did you mean conv2d?"),
        (["run", "conv2d_transpose"], "did you mean conv_transpose2d?"),
        (["conv2d"], "as in samepad run 'conv2d'"),
        (["--threads", "1", "run"], "a verb comes before all flags"),
        (["run", *CONV, "--strides=1", "--strides=2"], "--strides is given twice"),
        (["padding", "MaxPool2D()", "--input-shape", "1,4,4,1"], "is written --input.shape"),
        (["padding", "nn.Conv2d(2, 4, 3)", "--input.shape", "1,3,8,8"], "input's 3, got 2\n"),
        (["padding", "MaxPool2D()", "--input.shape", "1 4 4 1"], "--input.shape must be an"),
        (["padding", "MaxPool2D()", "--input.shape=N,4,3", "--data_format=HWC"], "HWC have none"),
        (["run", MODEL, "--input", "@x.npy"], "must have the axes NWC for a 1-D pipeline"),
        (["padding", *CONV, "-o", "y.npy"], "-o y.npy: "),
        (["run", "absent.json"], "there is no op, model or file absent.json"),
        (["run", "x.npy"], "x.npy: it is not a request"),
        (["explain", "edges"], "explain takes one op or one line of code, not a model"),
        (["run", *CONV, "--strides", "x"], "--strides must be an integer"),
        (["run", *CONV, "--strides", "2", "2"], "write a list with commas"),
        (["run", *CONV, "--strides"], "--strides needs a value"),
        (["run", *CONV, "--strides", ""], "--strides needs a value"),
        (["run", *CONV, "--threads", "0"], "--threads must be a whole number"),
        (["run", *CONV[:3]], "(--filter)"),
        (["run", "call.json", "--input", "x.npy"], "to read that file, write --input @x.npy"),
        (["run", "call.json", "--input", "@absent"], "cannot read absent: No such file"),
        (["run", "call.json", "--input", "@/dev/null"], "--input @/dev/null is empty"),
        (["run", "call.json", "--input", "@photo.jpg", "--dialect", "x"], "--dialect must be"),
        (["run", "-", "--input", "@-"], "standard input can be read only once"),
        (["run", "\x1b[2J\u009b"], "file  [2J  ;"),
        (["run", *CONV, "-o", "y.dat"], "the extension of y.dat names no format"),
        (["run", *CONV, "-o", "absent/y.npy"], "cannot write absent/y.npy: No such file"),
        (["run", *CONV, "-o", "/dev/full"], "No space left"),
    ],
)
def test_an_error_names_its_cause(words, message):
    result = samepad(*words, stdin=b'{"op": "conv2d"}')
    complaint = result.stderr.decode()
    assert (result.returncode, result.stdout) == (2, b"")
    assert message in complaint and not re.search("curl|/v1|query", complaint)


def test_a_failure_leaves_the_output_file_alone(truth):
    assert samepad("run", *CONV, "--strides", "0", "-o", "y.npy").returncode == 2
    assert np.array_equal(np.load("y.npy"), truth)


@pytest.mark.parametrize(
    "files, command, right, wrong, cause",
    [
        ({"c": "test_conv.c", "make": "Makefile"}, ["make", "check"], "PAD = 1", "PAD = 0", "pad_"),
        ({"python": "test_pool.py"}, [sys.executable, "-m", "pytest"], "-np.inf", "9", "fill"),
    ],
    ids=["make", "pytest"],
)
def test_a_recipe_passes_and_catches_a_fault(tmp_path, files, command, right, wrong, cause):
    blocks = dict(
        re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/command-line.md").read_text(), re.S)
    )
    results = []
    for text in (right, wrong):
        folder = tmp_path / str(len(results))
        folder.mkdir()
        for language, name in files.items():
            (folder / name).write_text(blocks[language].replace(right, text))
        environment = commands_environment()
        results.append(subprocess.run(command, cwd=folder, env=environment, capture_output=True))
    assert results[0].returncode == 0, results[0]
    assert results[1].returncode != 0 and cause.encode() in results[1].stdout, results[1]
