"""Compares the cases of support/family.py with the real frameworks, and runs their translations."""

import argparse
import collections
import random
import sys
import textwrap

import numpy as np

from support import family, porting
from support.server import Server

from .frameworks import Framework, Refusal

ONNX_NODE = """
import onnxruntime
from onnx import helper

def node(kind, arrays, **attributes):
    feeds = {f"x{i}": array for i, array in enumerate(arrays)}
    types = {name: helper.np_dtype_to_tensor_dtype(array.dtype) for name, array in feeds.items()}
    graph = helper.make_graph(
        [helper.make_node(kind, list(feeds), ["y"], **attributes)],
        kind,
        [helper.make_tensor_value_info(name, types[name], feeds[name].shape) for name in feeds],
        [helper.make_empty_tensor_value_info("y")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]
"""
PREAMBLES = {
    "tensorflow": "import keras",
    "mindspore": "import mindspore as ms\nT = ms.Tensor",
    "pytorch": "import torch\nimport torch.nn.functional as F\nT = torch.tensor",
    "onnx": ONNX_NODE,
}
FULL_NAMES = {"keras": "tensorflow", "torch": "pytorch"}


def arrays_of(case, request):
    return [request[name] for name in case.tensors]


def ask_framework(frameworks, case):
    """Returns the outputs by name. The child process stacks two outputs into one array."""
    dialect = FULL_NAMES.get(case.dialect, case.dialect)
    code = f"import numpy as np\n{PREAMBLES[dialect]}\ndef run({', '.join(case.tensors)}):\n"
    code += textwrap.indent(case.body, "    ")
    got = frameworks[dialect].ask("run_code", code, *arrays_of(case, case.request))
    if isinstance(got, Refusal):
        return got
    return dict(zip(case.expected, got)) if len(case.expected) > 1 else {"output": got}


def fault_of_answer(server, frameworks, case):
    ours, theirs = server.post(case.route, **case.request), ask_framework(frameworks, case)
    if ours.status != 200:
        return f"samepad refuses: {ours.json['error']}"
    if isinstance(theirs, Refusal):
        return f"the framework refuses: {theirs[:300]}"
    for who, tensors in (("samepad", ours.tensors), ("the framework", theirs)):
        for name in case.expected:
            if not case.agrees(tensors[name], name):
                return f"{who}'s {name} differs from NumPy's"
    return None


def with_another_size(r, case, holds_for):
    """The request, with an input of some size that the translation claims to hold for."""
    request = case.request
    x, rules = request["input"], holds_for["axes"]
    is_last = FULL_NAMES.get(case.dialect, case.dialect) == "tensorflow"
    first = 0 if x.ndim == len(rules) else 1 if is_last else 2
    shape = list(x.shape)
    for axis, rule in enumerate(rules, first):
        shape[axis] = r.choice([n for n in range(1, shape[axis] + 7) if porting.allows(rule, n)])
    if "indices" in request or "output_size" in request and "conv" in case.route:
        return request
    return request | {"input": family.whole(r, *shape).astype(x.dtype)}


def fault_of_translation(server, framework, case, request, code):
    request = request | {"input": np.nan_to_num(request["input"])}  # Its rule is not carried over.
    expected = server.post(case.route, **request).output
    got = framework.ask("run_code", code, *arrays_of(case, request))
    if isinstance(got, Refusal):
        return got[:300]
    if got.shape != expected.shape or not np.allclose(got, expected, 1e-4, 1e-4, True):
        return "another answer"
    return None


def check_translations(server, frameworks, r, case, tally):
    """Yields the faults. A translation does not carry `precision` over."""
    reply = server.post(f"{case.route}/translate", **case.request).json
    for target in porting.TARGETS:
        made = reply[target]
        if not made["code"] or "precision" in case.arguments:
            continue
        runs_old = (target, case.route) == ("mindspore", "dilation2d")
        framework = frameworks["old" if runs_old else target]
        tally[f"translations run in {target}"] += 1
        for request in (case.request, with_another_size(r, case, made["holds_for"])):
            if fault := fault_of_translation(server, framework, case, request, made["code"]):
                yield f"to {target} at {request['input'].shape}: {fault!r}\n{made['code']}"


def check(server, seed, count, old_mindspore):
    """Draws `count` cases of each kind, and returns the faults."""
    r, tally, faults = random.Random(seed), collections.Counter(), []
    frameworks = {name: Framework(sys.executable) for name in porting.TARGETS}
    frameworks["old"] = Framework(old_mindspore)
    for draw in family.DRAWS:
        for _ in range(count):
            case = draw(r)
            found = list(check_translations(server, frameworks, r, case, tally))
            if case.body:
                tally[f"cases of {draw.__name__}"] += 1
                found.append(fault_of_answer(server, frameworks, case))
            shape = case.tensors["input"].shape
            faults += [
                f"{case.dialect} {case.route} {shape} {case.arguments}: {fault}"
                for fault in filter(None, found)
            ]
    for framework in frameworks.values():
        framework.close()
    print("\nlayers' keywords and the rest of the family")
    for what, number in sorted(tally.items()):
        print(f"{number:8} {what}")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--old-mindspore", required=True, help="a Python that runs Dilation2D")
    options = parser.parse_args()
    with Server() as server:
        faults = check(server, options.seed, options.cases, options.old_mindspore)
    print("", *faults, f"{len(faults)} unexplained differences", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
