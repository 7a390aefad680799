"""Suites catch the bugs of real kernels, in C and in Verilog, and pass the right ones."""

import re
import subprocess

import pytest

from support import planted, suites, twin
from support.server import ROOT, commands_environment

MANUAL = (ROOT / "docs/vectors.md").read_text()
STRICT = ["-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Wconversion", "-Werror"]


def uncaught(cases_by_op, output, op_by_bug):
    """Checks that the right kernel passes, and returns the bugs that pass too."""
    for cases in cases_by_op.values():
        assert len(cases) == 100
        assert [case.request for case in cases if not case.accepts(output(case))] == []
    return [
        bug
        for bug, op in op_by_bug.items()
        if all(case.accepts(output(case, bug)) for case in cases_by_op[op])
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_suite_catches_every_bug_of_the_float_kernel(server, seed):
    cases = {"conv2d": suites.draw(server, "conv2d", seed=seed)}
    for op in ("max_pool2d", "avg_pool2d"):  # TensorFlow's pools have no ceil mode.
        cases[op] = suites.draw(server, op, seed=seed, dialect="onnx", dilation=1)
    ops = {bug.name: bug.options.get("kind", "conv") + "2d" for bug in planted.BUGS}
    assert uncaught(cases, suites.float_output, ops) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_suite_catches_every_bug_of_the_int8_twin(server, seed):
    ops = {name: bug.op for name, bug in twin.BUGS.items()}
    request = {"dialect": "tflite", "dtype": "int8", "seed": seed}
    cases = {op: suites.draw(server, op, **request) for op in set(ops.values())}
    assert uncaught(cases, twin.output, ops) == []


def test_the_manual_counts_the_bugs():
    counts = len(planted.BUGS), len(twin.BUGS), len(twin.OWN_BUGS)
    pattern = r"all (\d+) bugs of the float kernel, and all (\d+) of\sits int8 twin, of which (\d+)"
    assert tuple(map(int, re.search(pattern, MANUAL).groups())) == counts


def test_the_manual_prints_what_it_says(tmp_path):
    for language, name in [("c", "test.c"), ("verilog", "bench.v")]:
        (tmp_path / name).write_text(re.search(rf"```{language}\n(.*?)```", MANUAL, re.S)[1])
    examples = re.findall(r"```sh\n(.*?)```\n(?:```text\n(.*?)```)?", MANUAL, re.S)
    assert len(examples) == 7
    for script, answer in examples:
        result = subprocess.run(
            ["bash", "-c", script],
            cwd=tmp_path,
            env=commands_environment(),
            capture_output=True,
            text=True,
        )
        assert (result.stdout, result.stderr) == (answer, ""), script


DUMP = """#include <stdio.h>
#include "cases.h"
int main(void)
{
    for (int i = 0; i < SAMEPAD_CASE_COUNT; i++) {
        const struct samepad_case *c = &samepad_cases[i];
        fputs(c->label, stdout);
        fwrite(c->input, sizeof *c->input, c->input_count, stdout);
        fwrite(c->output, sizeof *c->output, c->output_count, stdout);
    }
    return 0;
}
"""


@pytest.mark.parametrize(
    ("op", "arguments"),
    [
        ("conv2d", {"name": '*/ "\\\n#error ??/ é %s'}),
        ("conv_transpose1d", {"dtype": "float64", "dialect": "pytorch"}),
        ("avg_pool3d", {"dtype": "bfloat16"}),
        ("dilation2d", {"dtype": "uint64"}),
        ("max_pool2d", {"dtype": "int64", "input": {"fill": -(2**63)}}),
        ("max_pool1d", {"dialect": "pytorch", "input": [[["NaN", "-Infinity", 1e-45, -0.0]]]}),
        ("depthwise_conv2d", {"dtype": "int16", "dialect": "tflite"}),
        ("conv2d", {"dtype": "uint8", "dialect": "pytorch"}),
    ],
)
def test_headers_are_strict_c_with_the_exact_bits(server, tmp_path, op, arguments):
    def files(format):
        return suites.files_of(server.post(f"{op}/vectors", count=3, format=format, **arguments))

    for name, contents in files("c").items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(contents)
    (tmp_path / "dump.c").write_text(DUMP)
    subprocess.run(["cc", *STRICT, "dump.c", "-o", "dump"], cwd=tmp_path, check=True)
    raw, label = files("raw"), arguments.get("name", "").encode()
    assert subprocess.run([tmp_path / "dump"], capture_output=True).stdout == b"".join(
        label + raw[f"case_000{i}/input.bin"] + raw[f"case_000{i}/output.bin"] for i in range(3)
    )
